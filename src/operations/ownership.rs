//! Looks up whether a gardenlet owns a job on a seed. A shadow writes nothing, so it need not ask.

use jiff::Timestamp;

use crate::{
    error::Result,
    landscape::{Landscape, writer::Writer},
    resources::{
        Key,
        gardener::{SEED_LEASE_NAMESPACE, SeedLease},
    },
    rules::ownership::{self, Job},
};

pub fn lease_key(seed: &str) -> Key {
    Key::new(SEED_LEASE_NAMESPACE, seed)
}

/// The check that must precede a write.
pub async fn check_live(landscape: &Landscape, job: Job, seed: &str) -> Result<()> {
    if landscape.writer == Writer::Shadow {
        return Ok(());
    }
    let lease = landscape.garden.get::<SeedLease>(&lease_key(seed)).await?;
    ownership::check(job, lease.as_ref().map(|lease| &lease.view), Timestamp::now())
}

pub async fn has_gardenlet(landscape: &Landscape, seed: &str) -> Result<bool> {
    let lease = landscape.garden.get::<SeedLease>(&lease_key(seed)).await?;
    Ok(lease.is_some_and(|lease| ownership::is_gardenlets(&lease.view)))
}

/// Spares a controller the live reads for a job that is not ours.
pub fn check_cached(landscape: &Landscape, job: Job, seed: &str) -> Result<()> {
    if landscape.writer == Writer::Shadow {
        return Ok(());
    }
    let lease = landscape.garden.cache::<SeedLease>().fresh()?.get(&lease_key(seed))?;
    ownership::check(job, lease.as_deref(), Timestamp::now())
}
