//! Spans of time in flags.

use std::time::Duration;

use jiff::SignedDuration;

/// Reads a span such as `90s` or `10m`.
pub fn parse_span(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse::<SignedDuration>().ok().and_then(|span| span.try_into().ok());
    span.ok_or("it must be a span such as 90s or 10m")
}
