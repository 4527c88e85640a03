//! Controller `seed-lifecycle`: one queue each for the gardenlets of Seeds and of self-hosted Shoots, and one
//! for the backup buckets.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::Update,
    operations::garden::{Garden, seed_lifecycle, self_hosted_lifecycle},
    resources::{
        Key,
        gardener::{ManagedSeed, Seed, SeedLease, Shoot, seed::BackupBucket, self_hosted::GardenShoot},
    },
};

/// Notices when the gardenlet of a Seed falls silent.
///
/// A heartbeat wakes nothing, as the timer ends when the Lease would.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers =
        triggers(garden).on_change::<Seed>().reading::<SeedLease>().reading::<Shoot>().reading::<ManagedSeed>();
    for_each::<Seed>(garden, triggers, |garden, key| seed_lifecycle::reconcile(garden, key).boxed())
}

/// Notices when the gardenlet of a self-hosted Shoot falls silent.
pub fn self_hosted_shoots(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).reading::<Shoot>().on(|update: &Update<GardenShoot>| {
        update.sides().any(GardenShoot::is_self_hosted).then(|| Wake::One(update.key.clone()))
    });
    Controller::new(garden.cluster(), GardenShoot::is_self_hosted, triggers, garden, |garden, key| {
        self_hosted_lifecycle::reconcile(garden, key).boxed()
    })
}

/// Sums up the BackupBuckets of each Seed in its condition `BackupBucketsReady`.
pub fn backup_buckets(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change::<Seed>()
        .on_reference(|bucket: &BackupBucket| Some(Key::cluster_scoped(&bucket.spec.seed_name)));
    for_each::<Seed>(garden, triggers, |garden, key| seed_lifecycle::reconcile_backup_buckets(garden, key).boxed())
}
