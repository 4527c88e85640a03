//! Seeing the fleet: lists, watches, descriptions and the command line.

mod attention;
mod causes;
mod cli;
mod describe;
mod kubermatic;
mod lists;
mod on_call;
mod on_call_cli;
mod questions;
mod watch;

use serde_json::{Value, json};

fn reading_shoots() -> Value {
    json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shoots"], "verbs": ["list"]}])
}

fn names(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}
