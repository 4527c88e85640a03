//! The hash from which names and labels are derived.

use aws_lc_rs::digest::{SHA256, digest};

/// The SHA-256 of a text, in hex.
pub fn sha256(text: &str) -> String {
    sha256_of_bytes(text.as_bytes())
}

/// The SHA-256 of bytes, in hex.
pub fn sha256_of_bytes(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}
