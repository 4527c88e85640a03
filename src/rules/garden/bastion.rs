//! When a Bastion is deleted.

use jiff::Timestamp;

use crate::{
    resources::gardener::{Shoot, bastion::Bastion},
    rules::policy::{BastionPolicy, end_of},
};

/// The reason of the Event on a Bastion.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    BastionDeleted,
}

/// Why a Bastion has to go. Its text completes "because ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Cause {
    #[strum(to_string = "its user has sent no heartbeat before its expiry")]
    Expired,
    #[strum(to_string = "it has reached the longest lifetime that this garden allows")]
    TooOld,
    #[strum(to_string = "its Shoot does not exist")]
    ShootGone,
    #[strum(to_string = "its Shoot is being deleted")]
    ShootDeleting,
    #[strum(to_string = "its Shoot is assigned to another seed")]
    ShootMoved,
}

/// The time at which a Bastion has to go, whatever becomes of its Shoot.
pub fn deadline(bastion: &Bastion, policy: &BastionPolicy) -> Option<(Timestamp, Cause)> {
    let expiry = bastion.status.expiration_timestamp.map(|time| (time, Cause::Expired));
    let created = bastion.metadata.creation_timestamp;
    let end_of_life = created.map(|created| (end_of(created, policy.max_lifetime.0), Cause::TooOld));
    expiry.into_iter().chain(end_of_life).min_by_key(|(time, _)| *time)
}

/// Why the Bastion's time is up, if it is.
pub fn cause_in_time(bastion: &Bastion, policy: &BastionPolicy, now: Timestamp) -> Option<Cause> {
    deadline(bastion, policy).filter(|(time, _)| *time <= now).map(|(_, cause)| cause)
}

/// Why the state of its Shoot ends a Bastion, if it does. A Bastion that names no seed cannot be on the wrong one.
pub fn cause_in_shoot(bastion: &Bastion, shoot: Option<&Shoot>) -> Option<Cause> {
    let Some(shoot) = shoot else { return Some(Cause::ShootGone) };
    if shoot.metadata.is_deleting() {
        return Some(Cause::ShootDeleting);
    }
    let seed = &bastion.spec.seed_name;
    (!seed.is_empty() && *seed != shoot.spec.seed_name).then_some(Cause::ShootMoved)
}

/// Whether a change of a Shoot can alter [`cause_in_shoot`].
pub fn shoot_differs(old: &Shoot, new: &Shoot) -> bool {
    old.metadata.is_deleting() != new.metadata.is_deleting() || old.spec.seed_name != new.spec.seed_name
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn the_earlier_of_expiry_and_lifetime_ends_it() {
        for (expiry, now, expected) in [
            (Some("2030-01-01T01:00:00Z"), "2030-01-01T00:59:59Z", None),
            (Some("2030-01-01T01:00:00Z"), "2030-01-01T01:00:00Z", Some(Cause::Expired)),
            (Some("2030-01-02T00:30:00Z"), "2030-01-02T00:00:00Z", Some(Cause::TooOld)),
            (None, "2030-01-01T23:59:59Z", None),
            (None, "2030-01-02T00:00:00Z", Some(Cause::TooOld)),
        ] {
            let metadata = json!({"creationTimestamp": "2030-01-01T00:00:00Z"});
            let bastion = view(json!({"metadata": metadata, "status": {"expirationTimestamp": expiry}}));
            assert_eq!(cause_in_time(&bastion, &BastionPolicy::default(), now.parse().unwrap()), expected, "{now}");
        }
    }

    #[test]
    fn it_goes_when_its_shoot_goes_or_moves() {
        let on = |seed: &str| json!({"spec": {"seedName": seed}});
        let deleting = json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}, "spec": {"seedName": "a"}});
        for (seed, shoot, expected) in [
            ("a", Some(on("a")), None),
            ("", Some(on("a")), None),
            ("a", Some(on("b")), Some(Cause::ShootMoved)),
            ("a", Some(deleting), Some(Cause::ShootDeleting)),
            ("a", None, Some(Cause::ShootGone)),
        ] {
            assert_eq!(cause_in_shoot(&view(on(seed)), shoot.map(view::<Shoot>).as_ref()), expected);
        }
    }
}
