//! Lines: an expression, a time zone, and seconds since 1970.

#![no_main]

use espalier_fuzz::{lines, rules::cron::Cron, time};
use jiff::tz::TimeZone;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [expression, zone, start] = lines(text);
    let Ok(cron) = expression.parse::<Cron>() else { return };
    let (zone, start) = (TimeZone::get(zone).unwrap_or(TimeZone::UTC), time(start));
    assert_eq!(cron.latest(start, start, &zone), None);
    if let Some(next) = cron.next(start, &zone) {
        assert!(next > start);
        // Otherwise a controller would wake for a firing and find nothing due.
        assert_eq!(cron.latest(start, next, &zone), Some(next));
    }
});
