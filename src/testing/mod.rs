//! Shared by the unit tests.

pub mod manual;

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::resources::{View, decode};

/// Makes a property test quick and repeatable.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The cases in `tests/vectors/<family>.jsonl`.
pub fn vectors(family: &str) -> Vec<Value> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/vectors/{family}.jsonl"));
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// An object as a cache would keep it.
pub fn view<K: View>(object: Value) -> K {
    decode(object).unwrap()
}

/// The string at a JSON pointer, or `""`.
pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The list at a JSON pointer, or an empty one.
pub fn items<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    object.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
