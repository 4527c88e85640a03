//! Lines: a list's labelSelector, health, text, version, orderBy and decoded pageToken, and a row's words.

#![no_main]

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use espalier_fuzz::{
    lines,
    pages::PageRequest,
    resources::{Key, Meta},
    rules::fleet::{
        Facets,
        filter::{Filter, FilterText},
    },
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [labels, health, words, version, order, token, rows] = lines(text);
    let meta = Meta::default();
    let row = |word| Facets { name: word, version: word, seed: word, ..(&meta).into() };
    let rows: Vec<_> =
        rows.split(' ').take(8).zip(0..).map(|(word, n)| (Key::new(n.to_string(), word), row(word))).collect();
    let given =
        FilterText { label_selector: labels, version, pool_version: version, health, attention: "", text: words };
    if let Ok(filter) = Filter::parse(given) {
        let _ = rows.iter().filter(|(_, row)| filter.matches(row)).count();
    }
    let page = |token: &str| {
        let request = PageRequest::ordered(2, token, order).ok()?;
        Some(request.cut(rows.iter().map(|(key, row)| (request.position(key, "", row), key)), |key| key))
    };
    page(token);
    page(&BASE64_URL_SAFE_NO_PAD.encode(token));

    // The pages together hold each row once.
    let Some(mut current) = page("") else { return };
    let mut seen = current.items;
    while let Some(token) = current.next_token {
        current = page(&token).unwrap();
        seen.extend(current.items);
        assert!(seen.len() <= rows.len());
    }
    seen.sort();
    assert!(seen.into_iter().eq(rows.iter().map(|(key, _)| key)));
});
