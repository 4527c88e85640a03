//! When a Shoot is maintained: once in each opening of its window, and on request.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::window::Window;
use crate::resources::{
    annotations::MAINTAINED_ANNOTATION,
    gardener::{Operation, OperationState, Shoot},
};

/// A record from further in the future is no replica's clock, and must not hold off forced updates.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// `None` if the window is absent or cannot be read, which means that it is always open.
fn window(shoot: &Shoot) -> Option<Window> {
    Window::parse(&shoot.spec.maintenance.time_window).map(Window::effective)
}

/// Whether a user has asked for maintenance outside the window.
pub fn is_requested(shoot: &Shoot) -> bool {
    shoot.requests(Operation::Maintain)
}

/// Whether maintenance is requested, or the window is open and it has not run since that opened.
pub fn is_due(shoot: &Shoot, now: Timestamp) -> bool {
    let window = window(shoot).unwrap_or(Window::ALL_DAY);
    // Gardener's manager leaves only its status, and only if it had something to report.
    let reported = shoot.status.last_maintenance.filter(|last| last.state != OperationState::Processing);
    let runs = [shoot.metadata.annotated_time(MAINTAINED_ANNOTATION), reported.and_then(|last| last.triggered_time)];
    let has_run = runs
        .into_iter()
        .flatten()
        .any(|time| Some(time) >= window.last_begin(now) && time.duration_since(now) < CLOCK_SKEW);
    !shoot.metadata.is_deleting() && (is_requested(shoot) || (window.contains(now) && !has_run))
}

/// Whether the versions were written, and the process ended before it could say so in the status.
pub fn is_unreported(shoot: &Shoot) -> bool {
    let last = shoot.status.last_maintenance.filter(|last| last.state == OperationState::Processing);
    let written = shoot.metadata.annotated_time(MAINTAINED_ANNOTATION);
    last.is_some_and(|last| written.is_some() && written >= last.triggered_time)
}

/// When the Shoot's window next opens, if it has one.
pub fn next_window(shoot: &Shoot, now: Timestamp) -> Option<Timestamp> {
    window(shoot)?.next_begin(now)
}

/// Like [`next_window`]. A window that is always open counts as opening at midnight.
pub fn next_opening(shoot: &Shoot, after: Timestamp) -> Option<Timestamp> {
    window(shoot).unwrap_or(Window::ALL_DAY).next_begin(after)
}

/// How long to wait for an instant in the next window. `random`, from 0 to 1, spreads the Shoots that share one.
pub fn wait(shoot: &Shoot, random: f64, now: Timestamp) -> Option<Duration> {
    let window = window(shoot).unwrap_or(Window::ALL_DAY);
    // The last tenth is left for a queue that runs late.
    Some(window.next_begin(now)?.duration_since(now).unsigned_abs() + window.length().mul_f64(random * 0.9))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{seeded, view};

    fn shoot(begin: u8, hours: u8, maintained: Option<Timestamp>) -> Shoot {
        let [begin, end] = [begin, (begin + hours) % 24].map(|hour| format!("{hour:02}0000+0100"));
        view(json!({
            "metadata": {"annotations": {MAINTAINED_ANNOTATION: maintained}},
            "spec": {"maintenance": {"timeWindow": {"begin": begin, "end": end}}},
        }))
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn each_window_is_used_exactly_once(
            begin in 0..24_u8,
            hours in 1..7_u8,
            second in 0..200_000_i64,
            random in 0.0..1.0,
        ) {
            let start = Timestamp::from_second(1_800_000_000 + second).unwrap();
            let first = start + wait(&shoot(begin, hours, None), random, start).unwrap();
            prop_assert!(is_due(&shoot(begin, hours, None), first));
            let maintained = shoot(begin, hours, Some(first));
            let next = next_window(&maintained, first).unwrap();
            let mut between = first.series(jiff::Span::new().minutes(7)).take_while(|time| *time < next);
            prop_assert!(!between.any(|time| is_due(&maintained, time)));
            prop_assert!(is_due(&maintained, first + wait(&maintained, random, first).unwrap()));
            prop_assert!(is_due(&shoot(begin, hours, Some(next)), first), "a date in the future holds nothing off");
        }
    }
}
