//! Gives a Project its namespace and its members their rights, and winds it up when it is deleted.

mod deletion;
mod phase;
mod rbac;
mod setup;

use super::Garden;
use crate::{
    error::Result,
    operations::Outcome,
    resources::{
        Key,
        gardener::project::{Phase, Project},
    },
    rules::garden::project::status::Reason,
};

/// Reconciles one Project. A failure shows in its phase.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(project) = garden.cached::<Project>(key)? else { return Ok(Outcome::gone()) };
    let is_deleting = project.metadata.is_deleting();
    let result =
        if is_deleting { deletion::wind_up(garden, &project).await } else { setup::set_up(garden, &project).await };
    let Err(error) = result else { return result };
    // If this fails too, the first error is still the one to tell.
    drop(phase::set(garden, &project, Phase::Failed).await);
    Ok(Outcome::failed(if is_deleting { Reason::DeletionFailed } else { Reason::ReconcileFailed }, error))
}
