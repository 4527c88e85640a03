//! Whether a job is ours, a gardenlet's or that of Gardener's manager. Two owners would undo each other's work.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::policy::block;
use crate::{
    error::{Refusal, Result},
    resources::{
        Key, Meta,
        annotations::HAND_OVER_ANNOTATION,
        gardener::{GARDEN_NAMESPACE, ManagerLease, SEED_LEASE_NAMESPACE, SeedLease},
    },
};

/// How long Gardener itself waits for a heartbeat before it calls a gardenlet gone.
const LEASE_LIFETIME: SignedDuration = SignedDuration::from_secs(40);

/// Our holders of a seed's Lease. A gardenlet's is the seed's name, which has no colon.
const HOLDER: &str = "espalier:shoot";
const HEIR: &str = "espalier:shoot:handed-over";

/// A step that must never be advised without its price.
const STOP_GARDENLET: &str =
    "stop the gardenlet, after which nobody reconciles, checks, moves or deletes the Shoots that it has built,";

/// A job of the gardenlet's, named like the controller that would take it over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "kebab-case")]
pub enum GardenletJob {
    Mcm,
    /// All of the seed.
    Shoot,
    ShootState,
}

/// Whether a gardenlet holds the Lease, or may have it back. Removing the annotation undoes a hand-over.
pub fn is_gardenlets(lease: &SeedLease) -> bool {
    match lease.spec.holder_identity.as_str() {
        HOLDER => false,
        HEIR => !is_handed_over(&lease.metadata, GardenletJob::Shoot.as_ref()),
        _ => true,
    }
}

/// The holder as whom controller `shoot` renews this Lease.
pub fn holder(lease: Option<&SeedLease>) -> &'static str {
    if lease.is_none_or(|lease| lease.spec.holder_identity == HOLDER) { HOLDER } else { HEIR }
}

/// Refuses unless the seed has no gardenlet Lease or the job was handed over on it.
pub fn check(job: GardenletJob, lease: Option<&SeedLease>, now: Timestamp) -> Result<()> {
    let Some(lease) = lease.filter(|lease| is_gardenlets(lease)) else { return Ok(()) };
    let seed = &lease.metadata.name;
    let name: &str = job.as_ref();
    if !is_handed_over(&lease.metadata, name) {
        let first = match job {
            GardenletJob::Mcm | GardenletJob::Shoot => STOP_GARDENLET,
            GardenletJob::ShootState => {
                "set the gardenlet's controllers.shootState.concurrentSyncs to 0, which stops its periodic backups,"
            }
        };
        return Err(Refusal::OwnedByGardenlet.because(format!(
            "a gardenlet owns seed {seed}; to hand over, {first} and add {name} to the annotation \
             {HAND_OVER_ANNOTATION} of Lease {SEED_LEASE_NAMESPACE}/{seed}"
        )));
    }
    // A gardenlet can be told to stop taking backups, but not to leave MCM or its Shoots alone.
    let is_running = lease.spec.renew_time.is_some_and(|renewed| now.duration_since(renewed) < LEASE_LIFETIME);
    if job != GardenletJob::ShootState && is_running {
        return Err(Refusal::OwnedByGardenlet.because(format!(
            "the gardenlet of seed {seed} still renews its Lease and would do the job of {name} too; to complete \
             the hand-over, {STOP_GARDENLET} and wait 40 seconds"
        )));
    }
    Ok(())
}

block! {
    /// Where gardener-controller-manager elects its leader, by the keys of its own configuration.
    ManagerElection {
        /// The name of gardener-controller-manager's leader Lease, by which Espalier sees that the manager owns the
        /// garden. It is not the name of Espalier's own Leases.
        #[serde(alias = "lockObjectName")]
        resource_name: String = "gardener-controller-manager-leader-election".into(),
        /// A namespace in which Espalier looks for that Lease, beside `garden` and `kube-system`.
        #[serde(alias = "lockObjectNamespace")]
        resource_namespace: String = GARDEN_NAMESPACE.into(),
    }
}

impl ManagerElection {
    /// Where its Lease may be. Gardener's former Helm chart put it into `garden`.
    pub fn leases(&self) -> BTreeSet<Key> {
        let others = [&self.resource_namespace, GARDEN_NAMESPACE].map(|it| Key::new(it, &self.resource_name));
        others.into_iter().chain([self.operators_lease()]).collect()
    }

    /// Where its Lease is if gardener-operator has installed it.
    pub fn operators_lease(&self) -> Key {
        Key::new("kube-system", &self.resource_name)
    }
}

/// Refuses unless the garden controllers were handed over on this Lease, and its holder has stopped.
pub fn check_manager(lease: &ManagerLease, now: Timestamp) -> Result<()> {
    let ManagerLease { metadata, spec } = lease;
    let key = metadata.key();
    if !is_handed_over(metadata, "garden") {
        return Err(Refusal::OwnedByGardener.because(format!(
            "gardener-controller-manager owns this garden. Stopping it ends all of its jobs, and Espalier then does \
             only those of the controllers that it runs. To hand over, stop it and annotate Lease {key} with \
             {HAND_OVER_ANNOTATION}=garden"
        )));
    }
    let lifetime = spec.lease_duration_seconds.map_or(LEASE_LIFETIME, |it| SignedDuration::from_secs(it.into()));
    // A manager that shuts down in order clears the holder.
    if !spec.holder_identity.is_empty() && spec.renew_time.is_some_and(|time| now.duration_since(time) < lifetime) {
        return Err(Refusal::OwnedByGardener.because(format!(
            "gardener-controller-manager still renews Lease {key}; to complete the hand-over, stop it, which ends all of \
             its jobs"
        )));
    }
    Ok(())
}

fn is_handed_over(lease: &Meta, job: &str) -> bool {
    lease.annotation(HAND_OVER_ANNOTATION).unwrap_or_default().split(',').any(|handed| handed.trim() == job)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn only_a_hand_over_frees_a_job() {
        let now: Timestamp = "2026-01-01T12:00:00Z".parse().unwrap();
        let (live, lapsed) = ("2026-01-01T11:59:58.000000Z", "2025-01-01T00:00:00.000000Z");
        for (renewed, handed_over, expected) in [
            (live, "", [false, false]),
            (lapsed, "", [false, false]),
            (lapsed, "true", [false, false]),
            (lapsed, "mcm", [true, false]),
            (lapsed, "mcm, shoot-state", [true, true]),
            (live, "mcm,shoot-state", [false, true]),
        ] {
            let lease = view(json!({
                "metadata": {"annotations": {HAND_OVER_ANNOTATION: handed_over}},
                "spec": {"renewTime": renewed},
            }));
            let allowed =
                [GardenletJob::Mcm, GardenletJob::ShootState].map(|job| check(job, Some(&lease), now).is_ok());
            assert_eq!(allowed, expected, "{renewed} {handed_over:?}");
        }
        assert_eq!(check(GardenletJob::Mcm, None, now), Ok(()));
    }

    #[test]
    fn a_seed_that_was_a_gardenlets_is_ours_only_while_the_annotation_stands() {
        let now: Timestamp = "2026-01-01T12:00:00Z".parse().unwrap();
        for (held_by, handed_over, is_allowed, next) in [
            (HOLDER, "", true, HOLDER),
            (HEIR, "shoot", true, HEIR),
            (HEIR, "", false, HEIR),
            ("eu", "shoot", false, HEIR),
        ] {
            let lease = view(json!({
                "metadata": {"annotations": {HAND_OVER_ANNOTATION: handed_over}},
                "spec": {"holderIdentity": held_by, "renewTime": now},
            }));
            for job in [GardenletJob::Shoot, GardenletJob::Mcm] {
                assert_eq!(check(job, Some(&lease), now).is_ok(), is_allowed, "{held_by} {handed_over}");
            }
            assert_eq!(holder(Some(&lease)), next);
        }
    }
}
