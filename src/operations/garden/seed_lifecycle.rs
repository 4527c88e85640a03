//! Marks a Seed, and later its Shoots, as unknown when its gardenlet stops renewing its Lease.

use jiff::Timestamp;

use super::{Garden, Read};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{Outcome, events::Event, ownership::lease_key},
    resources::{
        Key, Whole,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Seed, SeedLease, Shoot},
    },
    rules::garden::seed_lifecycle::{self, Verdict},
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(seed) = garden.cached::<Seed>(key)? else { return Ok(Outcome::gone()) };
    let period = garden.policy().seed.sync_period.0;
    let verdict = judge(garden, Read::Cached, &seed).await?;
    if matches!(verdict, Verdict::InGrace(_) | Verdict::Lost) {
        let managed = Key::new(GARDEN_NAMESPACE, &key.name);
        let rule = |managed: &ManagedSeed| seed_lifecycle::managed_seed_patch(&seed, managed, Timestamp::now());
        garden.patch(&managed, Part::Main, rule).await?;
    }
    Ok(match verdict {
        Verdict::NeverReported => Outcome::quiet("no gardenlet has reported on the Seed"),
        Verdict::Alive(left) => Outcome::quiet("the gardenlet is alive").again_after(left.min(period)),
        Verdict::Silent => mark_seed(garden, key).await?.again_after(period),
        Verdict::InGrace(left) => Outcome::quiet("the Shoots are in their grace period").again_after(left.min(period)),
        Verdict::Lost => mark_shoots(garden, key).await?.again_after(period),
    })
}

async fn judge(garden: &Garden, read: Read, seed: &Seed) -> Result<Verdict> {
    let lease = garden.get::<SeedLease>(read, &lease_key(&seed.metadata.name)).await?;
    Ok(seed_lifecycle::judge(seed, lease.as_deref(), &garden.policy().seed, Timestamp::now()))
}

/// A watch that lags looks just like a gardenlet that is gone, so the Lease is read live.
async fn mark_seed(garden: &Garden, key: &Key) -> Result<Outcome> {
    let plan = || async {
        let seed = garden.cluster().require::<Seed>(key).await?;
        let is_silent = judge(garden, Read::Live, &seed.view).await? == Verdict::Silent;
        let patch = is_silent.then(|| seed_lifecycle::seed_patch(&seed, Timestamp::now()));
        Ok((garden.change(seed, Part::Status, patch), ()))
    };
    let message = format!("The gardenlet no longer renews Lease {}.", lease_key(&key.name));
    let news = garden.write(plan).await?.write.map(|_| Event::warning("GardenletSilent", message));
    Ok(Outcome { news: news.into_iter().collect(), ..Outcome::quiet("the Lease has lapsed") })
}

async fn mark_shoots(garden: &Garden, key: &Key) -> Result<Outcome> {
    let needs_marking = |shoot: &Shoot| seed_lifecycle::needs_marking(shoot, &key.name);
    let mut first_error = None;
    for shoot in garden.referring(Read::Cached, key, needs_marking).await? {
        // With many Shoots this takes long enough for the gardenlet to return.
        let seed = garden.cluster().require::<Seed>(key).await?.view;
        if judge(garden, Read::Live, &seed).await? != Verdict::Lost {
            return Ok(Outcome::quiet("the gardenlet is back"));
        }
        let rule = |live: &Whole<Shoot>| {
            needs_marking(&live.view).then(|| seed_lifecycle::shoot_patch(live, Timestamp::now()))
        };
        first_error = first_error.or(garden.edit(&shoot.metadata.key(), Part::Status, rule).await.err());
    }
    first_error.map_or(Ok(Outcome::quiet("the Shoots are marked as unknown")), Err)
}
