//! Controllers `seed-lifecycle`, `seed-extensions` and `seed-secrets`. Their keys are Seeds.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::{runner::Controller, triggers::Wake},
    landscape::Update,
    operations::garden::{Garden, seed_checks, seed_lifecycle, seed_secrets},
    resources::{
        Key,
        gardener::{
            GARDEN_NAMESPACE, ManagedSeed, Seed, SeedLease, Shoot,
            installations::ControllerInstallation,
            seed::{BackupBucket, owner_of},
        },
        kubernetes::{Namespace, Secret},
    },
    rules::garden::secrets::is_shared,
};

/// A heartbeat wakes nothing. The timer ends when the Lease would.
pub fn lifecycle(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_own::<Seed>().reading::<SeedLease>().reading::<Shoot>().reading::<ManagedSeed>();
    of::<Seed>(garden, triggers, |garden, key| seed_lifecycle::reconcile(garden, key).boxed())
}

pub fn backup_buckets(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own::<Seed>()
        .on_naming(|bucket: &BackupBucket| Some(Key::cluster_scoped(&bucket.spec.seed_name)));
    of::<Seed>(garden, triggers, |garden, key| seed_checks::backup_buckets(garden, key).boxed())
}

pub fn extensions(garden: &Arc<Garden>) -> Controller {
    let triggers =
        triggers(garden).on_own::<Seed>().on_naming(|it: &ControllerInstallation| Some(it.spec.seed_ref.key("")));
    of::<Seed>(garden, triggers, |garden, key| seed_checks::extensions(garden, key).boxed())
}

pub fn secrets(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own_if::<Seed>(|old, new| old.metadata.uid != new.metadata.uid)
        .on_naming(|namespace: &Namespace| owner_of(&namespace.metadata.name))
        .on(|update: &Update<Secret>| {
            update.sides().find(|secret| is_shared(&secret.metadata))?;
            match update.key.namespace.as_str() {
                GARDEN_NAMESPACE => Some(Wake::All),
                other => owner_of(other).map(Wake::One),
            }
        });
    of::<Seed>(garden, triggers, |garden, key| seed_secrets::reconcile(garden, key).boxed())
}
