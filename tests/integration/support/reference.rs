//! Gardener's and KKP's own CRDs and examples, if `ESPALIER_REFERENCE_DIR` names a copy of them.

use std::{fs, path::PathBuf};

use serde_json::Value;

/// The documents in a file or directory below `upstream/`. None without the variable.
pub fn reference_documents(path: &str) -> Vec<Value> {
    documents(&format!("upstream/{path}"))
}

/// Objects as a real Gardener returned them. None without the variable.
pub fn observed(name: &str) -> Vec<Value> {
    documents(&format!("observed/{name}.yaml"))
}

pub fn reference_path(path: &str) -> Option<PathBuf> {
    let root = std::env::var_os("ESPALIER_REFERENCE_DIR").filter(|root| !root.is_empty())?;
    Some(PathBuf::from(root).join(path))
}

fn documents(path: &str) -> Vec<Value> {
    let Some(path) = reference_path(path) else { return Vec::new() };
    let files = if path.is_dir() {
        fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()).collect()
    } else {
        vec![path]
    };
    let read = |file: &PathBuf| {
        let text = fs::read_to_string(file)
            .unwrap_or_else(|error| panic!("ESPALIER_REFERENCE_DIR: {}: {error}", file.display()));
        serde_saphyr::from_multiple_with_options::<Value>(&text, serde_saphyr::options! { emit_comments: false })
            .unwrap()
    };
    files.iter().flat_map(read).collect()
}
