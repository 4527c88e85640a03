//! Keeps the generated parts of the manual current. `UPDATE_EXPECT=1 cargo test --lib manual` rewrites them.

use std::{fs, path::Path};

use expect_test::expect_file;
use heck::ToLowerCamelCase;
use parking_lot::Mutex;
use serde_json::Value;

const END: &str = "<!-- End of the generated part. -->\n";

/// Fails unless the part of `docs/reference/<page>` that is generated from `source` is `text`.
pub fn assert_current(page: &str, source: &str, text: &str) {
    // Several tests write to one page.
    static PAGES: Mutex<()> = Mutex::new(());
    let _writing = PAGES.lock();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(page);
    let start = format!("<!-- Generated from {source}. -->\n");
    let current = replace_between(&fs::read_to_string(&path).unwrap(), &start, END, &format!("\n{text}\n"));
    expect_file![path].assert_eq(&current);
}

/// `text` with `middle` in place of what stands between `start` and the next `end`.
pub fn replace_between(text: &str, start: &str, end: &str, middle: &str) -> String {
    let (before, rest) = text.split_once(start).unwrap_or_else(|| panic!("the file lacks {start:?}"));
    let (_, after) = rest.split_once(end).unwrap();
    [before, start, middle, end, after].concat()
}

/// A Markdown table.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut lines = vec![format!("| {} |", headings.join(" | ")), format!("|{}", "---|".repeat(N))];
    for row in rows {
        let cells = row.map(|cell| cell.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|"));
        lines.push(format!("| {} |", cells.join(" | ")));
    }
    lines.join("\n") + "\n"
}

/// Names in code font, with commas between them.
pub fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// A value of the configuration file. A block has keys, and anything else overrides [`Setting::value`].
pub trait Setting {
    /// The keys of a block.
    fn keys(&self) -> Vec<Key<'_>> {
        Vec::new()
    }

    /// The value as the file would have it.
    fn value(&self) -> Value {
        self.keys().iter().map(|key| (key.name(), key.value.value())).collect()
    }
}

/// One key of a block of the configuration file.
pub struct Key<'a> {
    /// The name of its field in Rust.
    pub field: &'static str,
    /// The doc comment of that field.
    pub meaning: &'static str,
    pub value: &'a dyn Setting,
}

impl Key<'_> {
    /// Its name in the file.
    pub fn name(&self) -> String {
        self.field.trim_start_matches("r#").to_lower_camel_case()
    }
}
