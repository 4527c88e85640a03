//! Text for a shell.

use std::ffi::OsStr;

/// A path or any other text as one word of a shell's command line.
pub fn shell_quote(text: impl AsRef<OsStr>) -> String {
    format!("'{}'", text.as_ref().to_string_lossy().replace('\'', r"'\''"))
}
