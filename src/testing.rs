//! Shared by the unit tests.

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::resources::{Object, decode};

/// Makes a property test quick and repeatable.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The cases in `tests/vectors/<family>.jsonl`.
pub fn vectors(family: &str) -> Vec<Value> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/vectors/{family}.jsonl"));
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn view<K: Object>(object: Value) -> K {
    decode(object).unwrap()
}
