//! The selector of a command that changes clusters.

/// Refuses an empty selector, such as an unset variable gives, since that would match every cluster.
pub fn parse_selector(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it must not be empty, as it would match everything") } else { Ok(text.to_owned()) }
}
