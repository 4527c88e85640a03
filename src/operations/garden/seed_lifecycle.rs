//! Marks a Seed, and later its Shoots, as unknown when its gardenlet stops renewing its Lease. It also keeps the Seed's
//! condition `BackupBucketsReady`.

use jiff::Timestamp;

use super::{Garden, Read, edits, seed_conditions};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{Outcome, events::Event, ownership::lease_key},
    resources::{
        Key, Meta,
        full::status::StatusOnly,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Seed, SeedLease, Shoot, seed::BackupBucket},
    },
    rules::garden::seed_lifecycle::{
        backup_buckets,
        gardenlet::{self, Liveness, Reason},
    },
};

/// Checks the gardenlet of one Seed, and comes back when its Lease or a grace period would end.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(seed) = garden.cached::<Seed>(key)? else { return Ok(Outcome::gone()) };
    let period = garden.policy().seed.sync_period.0;
    let liveness = judge(garden, Read::Cached, &seed).await?;
    if matches!(liveness, Liveness::InGracePeriod(_) | Liveness::Lost) {
        let rule = |managed_seed: &Meta| gardenlet::managed_seed_patch(&seed, managed_seed, Timestamp::now());
        edits::patch_metadata::<ManagedSeed>(garden, &Key::new(GARDEN_NAMESPACE, &key.name), &rule).await?;
    }
    Ok(match liveness {
        Liveness::NeverReported => Outcome::quiet("no gardenlet has reported on the Seed"),
        Liveness::Alive(left) => Outcome::quiet("the gardenlet is alive").requeue_after(left.min(period)),
        Liveness::Silent => mark_seed(garden, key).await?.requeue_after(period),
        Liveness::InGracePeriod(left) => {
            Outcome::quiet("the Shoots are in their grace period").requeue_after(left.min(period))
        }
        Liveness::Lost => mark_shoots(garden, key).await?.requeue_after(period),
    })
}

/// Sums up the BackupBuckets of one Seed.
pub async fn reconcile_backup_buckets(garden: &Garden, key: &Key) -> Result<Outcome> {
    let buckets = garden.list(Read::Cached, None, |bucket: &BackupBucket| bucket.spec.seed_name == key.name).await?;
    let policy = &garden.policy().seed_backup_buckets_check;
    seed_conditions::reconcile(garden, key, policy, &|seed| backup_buckets::check(seed, &buckets)).await
}

async fn judge(garden: &Garden, read: Read, seed: &Seed) -> Result<Liveness> {
    let lease = garden.get::<SeedLease>(read, &lease_key(&seed.metadata.name)).await?;
    Ok(gardenlet::judge(&seed.status.conditions, lease.as_deref(), &garden.policy().seed, Timestamp::now()))
}

/// A watch that lags looks just like a gardenlet that is gone, so the Lease is read live.
async fn mark_seed(garden: &Garden, key: &Key) -> Result<Outcome> {
    let plan = || async {
        let seed = garden.cluster().require::<Seed>(key).await?;
        if judge(garden, Read::Live, &seed.typed).await? != Liveness::Silent {
            return Ok((None, ()));
        }
        let mark = |seed: &mut StatusOnly| gardenlet::mark_silent(&mut seed.status, Timestamp::now());
        let change = edits::change(&seed, Part::Status, &mark)?;
        Ok((Some(change), ()))
    };
    let write = garden.client().write(&|| Box::pin(plan())).await?.write;
    let message = format!("The gardenlet no longer renews Lease {}.", lease_key(&key.name));
    let event = write.map(|_| Event::warning(Reason::GardenletSilent, message));
    Ok(Outcome::quiet("the Lease has lapsed").with_events(event))
}

/// One Shoot that cannot be written holds up no other.
async fn mark_shoots(garden: &Garden, key: &Key) -> Result<Outcome> {
    let needs_marking = |shoot: &Shoot| gardenlet::needs_marking(shoot, &key.name);
    let mark = |shoot: &Shoot, live: &mut StatusOnly| gardenlet::mark_shoot(shoot, &mut live.status, Timestamp::now());
    let mut shoots = garden.referring::<Shoot>(Read::Cached, key).await?;
    shoots.retain(|shoot| needs_marking(shoot));
    let mut first_error = None;
    for shoot in shoots {
        // With many Shoots this takes long enough for the gardenlet to return.
        let seed = garden.cluster().require::<Seed>(key).await?.typed;
        if judge(garden, Read::Live, &seed).await? != Liveness::Lost {
            return Ok(Outcome::quiet("the gardenlet is back"));
        }
        let marked = edits::edit_if(garden, &shoot.metadata.key(), Part::Status, &needs_marking, &mark).await;
        first_error = first_error.or(marked.err());
    }
    first_error.map_or(Ok(Outcome::quiet("the Shoots are marked as unknown")), Err)
}
