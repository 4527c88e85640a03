//! Deletes a Bastion when its time is up, or when it stands in the way of its Shoot.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{Garden, Read, deletion};
use crate::{
    error::Result,
    operations::Outcome,
    resources::{
        Key,
        gardener::{Shoot, bastion::Bastion},
    },
    rules::garden::bastion::{self, Cause, Reason},
};

/// How soon a Bastion is looked at again after the caches have turned out to lag.
const RECHECK_AFTER: Duration = Duration::from_secs(10);

/// Deletes one Bastion if that is due, and otherwise comes back at its deadline.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(cached) = garden.cached::<Bastion>(key)? else { return Ok(Outcome::gone()) };
    if cached.metadata.is_deleting() {
        return Ok(Outcome::quiet("the Bastion is being deleted"));
    }
    if cause(garden, Read::Cached, &cached).await?.is_none() {
        let deadline = bastion::deadline(&cached, &garden.policy().bastion).map(|(time, _)| time);
        return Ok(Outcome::quiet("the Bastion may stay").requeue_at(deadline));
    }
    let live_cause = &Mutex::new(None);
    let is_due = async |live: Bastion| -> Result<bool> {
        let found = cause(garden, Read::Live, &live).await?;
        *live_cause.lock() = found;
        Ok(found.is_some())
    };
    let is_deleted = deletion::delete_if::<Bastion>(garden, key, &|live| Box::pin(is_due(live))).await?;
    let cause = live_cause.lock().filter(|_| is_deleted);
    Ok(match cause {
        Some(cause) => Outcome::acted(Reason::BastionDeleted, format!("Deleted the Bastion, because {cause}")),
        None => Outcome::quiet("a live read shows nothing to delete").requeue_after(RECHECK_AFTER),
    })
}

/// The time comes first, so that a Shoot that cannot be read keeps no jump host open.
async fn cause(garden: &Garden, read: Read, bastion: &Bastion) -> Result<Option<Cause>> {
    if let Some(cause) = bastion::cause_in_time(bastion, &garden.policy().bastion, Timestamp::now()) {
        return Ok(Some(cause));
    }
    let shoot = garden.get::<Shoot>(read, &bastion.shoot()).await?;
    Ok(bastion::cause_in_shoot(bastion, shoot.as_deref()))
}
