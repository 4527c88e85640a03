//! The first line is a query, as `name=value&...` without escapes. The rest is the body.

#![no_main]

use espalier_fuzz::{
    api::{json, request::Encoding},
    requests,
};
use prost::Message;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (query, body) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').unwrap_or_default());
    let query = String::from_utf8_lossy(query);
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let url_fields: Vec<_> = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let has_query = !url_fields.is_empty();
    let encoding = Encoding::Json { url_fields };
    for input in requests::all() {
        let Some(read) = requests::read(input, &encoding, body) else { continue };
        // What is accepted means the same as to prost-reflect, which reads the whole body at once.
        if let Some(whole) = serde_json::from_slice(body).ok().filter(|_| !has_query)
            && let Ok(expected) = json::to_dynamic(input.clone(), whole)
        {
            let expected = prost_reflect::DynamicMessage::decode(input.clone(), &*expected.encode_to_vec()).unwrap();
            assert_eq!(json::from_dynamic(&read).ok(), json::from_dynamic(&expected).ok());
        }
    }
});
