//! Keeps a ShootState from deletion while its Shoot moves.

use super::{Garden, Read, finalizers, protection};
use crate::{
    error::Result,
    operations::Outcome,
    resources::{
        Key,
        gardener::{Shoot, ShootState},
    },
    rules::garden::shoot_state_finalizer::{FINALIZER, Step, step},
};

/// Adds or removes the finalizer of one ShootState.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(state) = garden.cached::<ShootState>(key)? else { return Ok(Outcome::gone()) };
    let mut next = step(&state, garden.cached::<Shoot>(key)?.as_deref());
    if next == Some(Step::Remove) {
        // The cache may not show yet that another move has begun.
        next = step(&state, garden.get::<Shoot>(Read::Live, key).await?.as_deref());
    }
    match next {
        Some(Step::Add) => finalizers::add::<ShootState>(garden, key, FINALIZER).await?,
        Some(Step::Remove) => {
            finalizers::remove(garden, &*state, FINALIZER).await?;
            return Ok(Outcome::released());
        }
        None if !state.metadata.has_finalizer(FINALIZER) => return Ok(Outcome::quiet("no finalizer is needed")),
        None => {}
    }
    Ok(protection::protected())
}
