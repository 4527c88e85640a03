//! The hash from which names and labels are derived.

use aws_lc_rs::digest::{SHA256, digest};

/// In hex.
pub fn sha256(text: &str) -> String {
    sha256_of_bytes(text.as_bytes())
}

pub fn sha256_of_bytes(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}
