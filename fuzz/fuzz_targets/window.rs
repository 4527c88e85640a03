//! Lines: a maintenance window's begin and end, and seconds since 1970.

#![no_main]

use espalier_fuzz::{lines, resources::gardener::maintenance::TimeWindow, rules::maintenance::window::Window, time};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [begin, end, now] = lines(text);
    let Some(window) = Window::parse(&TimeWindow { begin: begin.into(), end: end.into() }) else { return };
    let now = time(now);
    for window in [window, window.effective()] {
        assert!(window.length().as_secs() < 24 * 3600);
        assert!(window.last_begin(now).is_none_or(|last| last <= now && window.contains(last)));
        assert!(window.next_begin(now).is_none_or(|next| next > now && window.contains(next)));
    }
});
