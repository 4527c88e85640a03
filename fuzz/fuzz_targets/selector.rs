//! Lines: two selectors, in kubectl's syntax or as objects, and labels as JSON.

#![no_main]

use std::collections::BTreeMap;

use espalier_fuzz::{
    lines,
    resources::{Meta, selector::Selector},
};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [first, second, labels] = lines(text);
    let labels: BTreeMap<String, String> = serde_json::from_str(labels).unwrap_or_default();
    let Ok(meta) = serde_json::from_value::<Meta>(json!({"labels": labels})) else { return };
    let _ = serde_json::from_str::<Selector>(first).map(|selector| selector.matches(&meta));
    let matches = |text: &str| text.parse::<Selector>().map(|selector| selector.matches(&meta));
    if let (Ok(a), Ok(b)) = (matches(first), matches(second))
        && !first.trim().is_empty()
        && !second.trim().is_empty()
    {
        assert_eq!(matches(&format!("{first},{second}")), Ok(a && b));
    }
});
