//! The hash from which names and labels are derived.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::Value;

/// The SHA-256 of a text, in hex.
pub fn sha256(text: &str) -> String {
    sha256_of_bytes(text.as_bytes())
}

/// The SHA-256 of bytes, in hex.
pub fn sha256_of_bytes(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// The SHA-256 of what an object has at these JSON pointers. The order of an object's members does not count.
pub fn sha256_of_members(object: &Value, pointers: &[&str]) -> String {
    let mut members: Value = pointers.iter().map(|pointer| object.pointer(pointer).cloned()).collect();
    members.sort_all_objects();
    sha256(&members.to_string())
}
