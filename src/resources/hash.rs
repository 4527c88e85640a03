//! The hash from which Gardener derives names and labels.

use aws_lc_rs::digest::{SHA256, digest};

/// In hex.
pub fn sha256(text: &str) -> String {
    hex::encode(digest(&SHA256, text.as_bytes()))
}
