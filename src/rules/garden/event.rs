//! When an Event is deleted.

use jiff::Timestamp;

use crate::{
    resources::{View, gardener::Shoot, kubernetes::NonShootEvent},
    rules::policy::{EventPolicy, end_of},
};

/// The time from which an Event is to be deleted. One that does not say when it happened is due at once.
///
/// It is `None` for an Event about a Shoot. The watch leaves those out, but a live read can find one under a name that
/// was cached.
pub fn expiry(event: &NonShootEvent, policy: &EventPolicy) -> Option<Timestamp> {
    if *event.involved_object.kind == *Shoot::KIND.name {
        return None;
    }
    let last_seen = event.series.last_observed_time.or(event.event_time).or(event.last_timestamp);
    Some(last_seen.map_or(Timestamp::UNIX_EPOCH, |time| end_of(time, policy.ttl_non_shoot_events.0)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn the_lifetime_counts_from_the_last_occurrence_in_either_format() {
        let at = |hour: u8| format!("2030-01-01T0{hour}:00:00Z");
        for (event, expected) in [
            (json!({"series": {"lastObservedTime": at(5)}, "eventTime": at(3), "lastTimestamp": at(1)}), Some(at(6))),
            (json!({"eventTime": at(3), "lastTimestamp": at(1)}), Some(at(4))),
            (json!({"eventTime": null, "lastTimestamp": at(1)}), Some(at(2))),
            (json!({}), Some(Timestamp::UNIX_EPOCH.to_string())),
            (json!({"involvedObject": {"kind": "Shoot"}, "lastTimestamp": at(1)}), None),
        ] {
            assert_eq!(expiry(&view(event), &EventPolicy::default()).map(|time| time.to_string()), expected);
        }
    }
}
