//! Controller `project-stale`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers, wake_project_of_namespace, wake_project_on_creation_or_deletion};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, project_stale},
    resources::gardener::{
        Shoot,
        bindings::{CredentialsBinding, SecretBinding},
        plant::Plant,
        project::Project,
        seed::BackupEntry,
    },
    rules::garden::confirmation,
};

/// Marks each Project that nobody uses, and in the end deletes it.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change_if::<Project>(|old, new| !confirmation::is_own_change(&old.metadata, &new.metadata))
        .on(wake_project_of_namespace(garden))
        .on(wake_project_on_creation_or_deletion::<Shoot>(garden))
        .on(wake_project_on_creation_or_deletion::<BackupEntry>(garden))
        .on(wake_project_on_creation_or_deletion::<Plant>(garden))
        .reading::<SecretBinding>()
        .reading::<CredentialsBinding>();
    for_each::<Project>(garden, triggers, |garden, key| project_stale::reconcile(garden, key).boxed())
}
