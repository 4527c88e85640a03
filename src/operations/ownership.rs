//! Looks up whether a gardenlet owns a job on a seed. A shadow writes nothing, so it need not ask.

use jiff::Timestamp;

use crate::{
    error::Result,
    landscape::{Landscape, writer::WritePolicy},
    resources::{
        Key,
        gardener::{SEED_LEASE_NAMESPACE, SeedLease},
    },
    rules::ownership::{self, GardenletJob},
};

/// Where a seed's heartbeat Lease is in the garden.
pub fn lease_key(seed: &str) -> Key {
    Key::new(SEED_LEASE_NAMESPACE, seed)
}

/// Refuses a job that a gardenlet owns, by the live Lease. It must precede each write.
pub async fn check_live(landscape: &Landscape, job: GardenletJob, seed: &str) -> Result<()> {
    if landscape.write_policy == WritePolicy::Shadow {
        return Ok(());
    }
    let lease = landscape.garden.get::<SeedLease>(&lease_key(seed)).await?;
    ownership::check(job, lease.as_ref().map(|lease| &lease.typed), Timestamp::now())
}

/// Whether a gardenlet holds the seed's live Lease, or may have it back.
pub async fn has_gardenlet(landscape: &Landscape, seed: &str) -> Result<bool> {
    let lease = landscape.garden.get::<SeedLease>(&lease_key(seed)).await?;
    Ok(lease.is_some_and(|lease| ownership::is_gardenlets(&lease.typed)))
}

/// Like [`check_live`], by the cache. It spares a controller the live reads for a job that is not ours.
pub fn check_cached(landscape: &Landscape, job: GardenletJob, seed: &str) -> Result<()> {
    if landscape.write_policy == WritePolicy::Shadow {
        return Ok(());
    }
    let lease = landscape.garden.cache::<SeedLease>().fresh()?.get(&lease_key(seed))?;
    ownership::check(job, lease.as_deref(), Timestamp::now())
}
