//! Reads the YAML or JSON that a user gives to a command.

use std::{fs, io, path::Path};

use serde_json::{Map, Value};

use super::exit::CommandError;
use crate::resources::json::without_nulls;

/// Reads one mapping from a file, or from standard input if the path is `-`.
pub fn read(path: &Path) -> Result<Map<String, Value>, CommandError> {
    let text = if path == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(path) };
    let document = text.map_err(|error| error.to_string()).and_then(|text| parse(&text));
    document.map_err(|problem| CommandError::usage(format!("cannot read {}: {problem}", path.display())))
}

/// Reads one mapping, without its members that are `null`. The error says what is wrong with the text.
pub fn parse(text: &str) -> Result<Map<String, Value>, String> {
    // Comments that the parser keeps count against a small budget.
    let options = serde_saphyr::options! { emit_comments: false };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| error.to_string())?;
    let [document] = <[Value; 1]>::try_from(documents)
        .map_err(|documents| format!("it holds {} YAML documents, and must hold one", documents.len()))?;
    match without_nulls(document) {
        Value::Object(members) => Ok(members),
        _ => Err("it must be a mapping".into()),
    }
}
