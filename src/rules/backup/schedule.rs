//! When the next periodic backup is due.

use std::time::Duration;

use jiff::Timestamp;

use crate::resources::{Meta, annotations::TIMESTAMP_ANNOTATION};

const MAX_JITTER: Duration = Duration::from_mins(15);

/// How long until a backup is due, or `None` if it is due now.
pub fn time_left(shoot_state: &Meta, period: Duration, now: Timestamp) -> Option<Duration> {
    let saved = shoot_state.annotated_time(TIMESTAMP_ANNOTATION)?;
    // The distance counts both ways, so that a stamp from a wrong clock cannot stop backups for good.
    let age = now.duration_since(saved).unsigned_abs();
    period.checked_sub(age).filter(|left| !left.is_zero())
}

/// Delays a wake-up by a share of the period, so that Shoots saved together drift apart.
/// `random` is between 0 and 1.
pub fn jittered(left: Duration, period: Duration, random: f64) -> Duration {
    left.saturating_add(MAX_JITTER.min(period / 24).mul_f64(random))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        resources::gardener::ShootState,
        testing::{seeded, view},
    };

    #[test]
    fn a_backup_is_due_once_its_period_has_passed() {
        let period = Duration::from_hours(6);
        let left = |stamp: Option<&str>| {
            let state: ShootState = view(json!({"metadata": {"annotations": {TIMESTAMP_ANNOTATION: stamp}}}));
            time_left(&state.metadata, period, "2026-01-01T12:00:00Z".parse().unwrap())
        };
        assert_eq!(left(None), None);
        assert_eq!(left(Some("2026-01-01T06:00:00Z")), None);
        assert_eq!(left(Some("2026-01-01T09:00:00+02:00")), Some(Duration::from_hours(1)));
        assert_eq!(left(Some("2036-01-01T00:00:00Z")), None);
        assert_eq!(left(Some("yesterday")), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn jitter_is_never_early_and_stays_small(period in 1..1_000_000_u64, random in 0.0..1.0) {
            let period = Duration::from_secs(period);
            let delay = jittered(period, period, random);
            prop_assert!(delay >= period && delay <= period + MAX_JITTER && delay <= period.mul_f64(1.05));
        }
    }
}
