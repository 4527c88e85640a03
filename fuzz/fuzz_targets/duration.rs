//! A duration, in Go's syntax and in that of the configuration file.

#![no_main]

use espalier_fuzz::rules::{
    cron::parse_duration,
    policy::{Period, Span, roughly},
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let duration = parse_duration(text);
    let span = serde_json::from_value::<Span>(text.into()).ok().map(|span| span.0);
    // The file takes whatever Go's syntax does, unless it is negative.
    if let Some(duration) = duration {
        assert_eq!(span, duration.try_into().ok());
    }
    let period = serde_json::from_value::<Period>(text.into()).ok().map(|period| period.0);
    assert_eq!(period, span.filter(|span| !span.is_zero()));
    let _ = span.map(roughly);
});
