//! Deletes old Events that are not about a Shoot, so that the API server can keep those of Shoots for long.

use jiff::Timestamp;

use super::Garden;
use crate::{
    error::Result,
    operations::Outcome,
    resources::{Key, kubernetes::NonShootEvent},
    rules::garden::event,
};

/// Deletes one Event if that is due, and otherwise comes back when it is.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(cached) = garden.cached::<NonShootEvent>(key)? else { return Ok(Outcome::gone()) };
    let expiry = |event: &NonShootEvent| event::expiry(event, &garden.policy().event);
    let now = Timestamp::now();
    let is_due = |event: &NonShootEvent| expiry(event).is_some_and(|expiry| expiry <= now);
    if !is_due(&cached) {
        return Ok(Outcome::quiet("the Event may stay").requeue_at(expiry(&cached)));
    }
    // If the live Event has recurred, that change wakes it once the cache has it.
    let deleted = garden.client().view::<NonShootEvent>(key).delete_if(&|live| Ok(is_due(&live.typed))).await?;
    Ok(Outcome::quiet(if deleted.is_some() { "the Event is deleted" } else { "a live read shows nothing to delete" }))
}
