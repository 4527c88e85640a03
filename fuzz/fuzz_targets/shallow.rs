//! JSON, for the reader that cuts off deep nesting.

#![no_main]

use espalier_fuzz::shallow;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let actual = shallow::parse(text);
    // `Value` gives this key a meaning of its own.
    if text.contains("$serde_json") {
        return;
    }
    if let Ok(expected) = serde_json::from_str::<Value>(text) {
        let actual = actual.unwrap();
        // With fewer brackets than levels, nothing can have been cut off.
        if text.matches(['[', '{']).count() < 100 {
            assert_eq!(actual, expected);
        }
    }
});
