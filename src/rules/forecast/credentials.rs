//! Foresees what happens to a Shoot's credentials: the end of its CAs, and the rotations by maintenance.

use std::iter::successors;

use jiff::Timestamp;

use super::events::{EventDetail, ForecastEvent, Period};
use crate::{
    resources::gardener::{Shoot, maintenance::RotationPeriod},
    rules::{
        maintenance::{rotation_date, schedule},
        policy::end_of,
        rotation::Subject,
        shoot::keys::VALIDITY,
    },
};

/// The events of one Shoot. They follow from its status, since no key is read for a forecast.
pub fn credentials(shoot: &Shoot, period: &Period) -> Vec<ForecastEvent> {
    let Some(created) = shoot.metadata.creation_timestamp else { return Vec::new() };
    let times = shoot.status.rotation_times.as_deref().copied().unwrap_or_default();
    let mut events = Vec::new();

    let end = end_of(times.certificate_authorities.unwrap_or(created), VALIDITY);
    if end <= *period.end() {
        events.push(ForecastEvent { time: end.max(*period.start()), detail: EventDetail::AuthoritiesEnd(end) });
    }

    let Some(periods) = shoot.spec.maintenance.auto_rotation.as_ref().map(|auto| &auto.credentials) else {
        return events;
    };
    for (subject, allowed, rotated) in [
        (Subject::EncryptionKey, &periods.etcd_encryption_key, times.etcd_encryption_key),
        (Subject::SshKeypair, &periods.ssh_keypair, times.ssh_keypair),
        (Subject::Observability, &periods.observability, times.observability),
    ] {
        if is_rotated(shoot, subject) {
            let windows = rotations(shoot, allowed, rotated.unwrap_or(created), period);
            events.extend(windows.map(|time| ForecastEvent { time, detail: EventDetail::Rotation(subject) }));
        }
    }
    events
}

/// Whether the Shoot has these credentials, and maintenance can rotate them.
fn is_rotated(shoot: &Shoot, subject: Subject) -> bool {
    let spec = &shoot.spec;
    match subject {
        Subject::EncryptionKey => !spec.hibernation.enabled || !spec.hibernation.schedules.is_empty(),
        Subject::SshKeypair => {
            !shoot.is_workerless() && spec.provider.workers_settings.ssh_access.is_none_or(|it| it.enabled)
        }
        _ => !shoot.status.gardener.is_espalier(),
    }
}

/// The opening of each window in which credentials that were `issued` then have become too old.
fn rotations(
    shoot: &Shoot,
    allowed: &RotationPeriod,
    issued: Timestamp,
    period: &Period,
) -> impl Iterator<Item = Timestamp> {
    let next = move |issued: &Timestamp| {
        schedule::next_opening(shoot, rotation_date(&allowed.rotation_period, *issued)?.max(*period.start()))
    };
    successors(next(&issued), next).take_while(|time| period.contains(time))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{resources::json::merged, testing::view};

    fn foreseen(patch: &Value) -> Vec<String> {
        let window = json!({"begin": "030000+0000", "end": "040000+0000"});
        let shoot = json!({
            "metadata": {"creationTimestamp": "2017-01-10T00:00:00Z"},
            "spec": {"maintenance": {"timeWindow": window}, "provider": {"workers": [{"name": "a"}]}},
        });
        let period = "2027-01-01T00:00:00Z".parse().unwrap()..="2027-01-20T00:00:00Z".parse().unwrap();
        let events = credentials(&view(merged(shoot, patch)), &period);
        events.iter().map(|event| format!("{} {:?}", event.time.strftime("%d %H"), event.detail.kind())).collect()
    }

    #[test]
    fn the_oldest_trusted_cas_end_after_ten_years() {
        let rotated = |phase| {
            let rotation = json!({"phase": phase, "lastInitiationTime": "2026-01-01T00:00:00Z"});
            json!({"status": {"credentials": {"rotation": {"certificateAuthorities": rotation}}}})
        };
        assert_eq!(foreseen(&json!({})), ["08 00 CaExpiry"]);
        assert_eq!(foreseen(&rotated("Prepared")), ["08 00 CaExpiry"]);
        assert_eq!(foreseen(&rotated("Completed")), [""; 0]);
        assert_eq!(foreseen(&json!({"metadata": {"creationTimestamp": "2001-01-01T00:00:00Z"}})), ["01 00 CaExpiry"]);
    }

    #[test]
    fn credentials_are_rotated_in_the_first_window_in_which_they_are_too_old() {
        let every = |period| {
            json!({
                "metadata": {"creationTimestamp": "2026-12-28T12:00:00Z"},
                "spec": {"maintenance": {"autoRotation": {"credentials": {"sshKeypair": {"rotationPeriod": period}}}}},
            })
        };
        assert_eq!(foreseen(&every("168h")), ["05 03 Rotation", "13 03 Rotation"]);
        assert_eq!(foreseen(&every("1ns")).len(), 19);
        for never in ["0s", "-1h", "soon"] {
            assert_eq!(foreseen(&every(never)), [""; 0]);
        }
        assert_eq!(foreseen(&merged(every("168h"), &json!({"spec": {"provider": {"workers": []}}}))), [""; 0]);
    }
}
