//! A program written against a release must work with every later one.
//!
//! Each contract is a text file that lists, one to a line, what such a program can rely on. Lines may be added to it,
//! and never changed or removed.

mod command_line;
mod configuration;
mod library;
mod proto;

use std::{collections::BTreeSet, fs, path::Path};

fn promises(file: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
    text.lines().map(str::to_owned).collect()
}

/// Fails if `current` lacks a promise of the contract in `file`, or has one that is not recorded there.
fn hold_to(file: &str, current: &BTreeSet<String>) {
    let promised = promises(file);
    let broken: Vec<_> = promised.difference(current).collect();
    assert!(broken.is_empty(), "this change breaks promises of {file}; add beside these instead:\n{broken:#?}");
    if std::env::var_os("ESPALIER_RECORD_CONTRACT").is_some() {
        let lines: Vec<&str> = current.iter().map(String::as_str).collect();
        fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(file), lines.join("\n") + "\n").unwrap();
    }
    let recorded = promises(file);
    let new: Vec<_> = current.difference(&recorded).collect();
    assert!(new.is_empty(), "record these with ESPALIER_RECORD_CONTRACT=1 cargo test contract:\n{new:#?}");
}
