//! Writes to standard output.

use std::io::{self, Write};

use anyhow::Result;

/// Unlike `print!`, this does not panic when the reader has gone, as `head` does.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
