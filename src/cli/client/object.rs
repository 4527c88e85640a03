//! The argument that names an object, with or without its kind.

/// An object as a user has named it.
#[derive(Debug)]
pub struct Object {
    /// In lower case and in the singular. Empty if none was given.
    pub kind: String,
    pub name: String,
}

impl Object {
    /// Reads `KIND/NAME` or `NAME`.
    pub fn parse(text: &str) -> Self {
        let (kind, name) = text.split_once('/').unwrap_or(("", text));
        Self { kind: kind.to_ascii_lowercase().trim_end_matches('s').to_owned(), name: name.to_owned() }
    }
}
