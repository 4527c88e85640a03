//! Marks a Project that nobody uses, and in the end deletes it.

use jiff::Timestamp;

use super::{Garden, Read, bindings::shoots_using, deletion, edits};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{Outcome, events::Event},
    resources::{
        Key, View,
        annotations::SKIP_STALE_CHECK_ANNOTATION,
        full,
        gardener::{
            Shoot,
            bindings::{Binding, CredentialsBinding, SecretBinding},
            plant::Plant,
            project::Project,
            seed::BackupEntry,
        },
        kubernetes::Namespace,
    },
    rules::garden::project_stale::{self, Exemption, Reason, Staleness},
};

/// Checks one Project, and comes back for the next check.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(project) = garden.cached::<Project>(key)? else { return Ok(Outcome::gone()) };
    if project.metadata.is_deleting() {
        return Ok(Outcome::quiet("the Project is being deleted"));
    }
    deletion::withdraw_leftover_confirmation::<Project>(garden, key).await?;

    let policy = &garden.policy().project;
    let use_found = find_use(garden, Read::Cached, &project).await?;
    let now = Timestamp::now();
    let judge = |project: &Project| project_stale::judge(project, use_found, policy, now);
    let staleness = judge(&project);
    if staleness.is_due(&project, now)
        && deletion::confirm_and_delete_if(garden, key, &|live| Box::pin(is_due(garden, live, now))).await?
    {
        let message = "Deleting the Project, which nobody has used in time.";
        return Ok(Outcome::acted(Reason::StaleProjectDeleted, message.into()));
    }

    let is_needed = |project: &Project| !judge(project).is_in(project);
    let record = |project: &Project, live: &mut full::gardener::Project| judge(project).record(live);
    let has_changed = edits::edit_if(garden, key, Part::Status, &is_needed, &record).await?;
    let mut outcome = Outcome::quiet(staleness.message());
    if has_changed && matches!(staleness, Staleness::Stale { .. }) {
        outcome = outcome.with_event(Event::warning(Reason::ProjectStale, staleness.message()));
    }
    Ok(outcome.requeue_after(policy.stale_sync_period.0))
}

/// What the Project's namespace is still used for, if anything.
pub async fn find_use(garden: &Garden, read: Read, project: &Project) -> Result<Option<Exemption>> {
    let Some(namespace) = project.owned_namespace() else { return Ok(Some(Exemption::NoNamespace)) };
    let own = garden.get::<Namespace>(read, &Key::cluster_scoped(namespace)).await?;
    Ok(if own.is_some_and(|own| own.metadata.is_annotated_true(SKIP_STALE_CHECK_ANNOTATION)) {
        Some(Exemption::SkipRequested)
    } else if has_any::<Shoot>(garden, read, namespace).await? {
        Some(Exemption::Shoots)
    } else if has_any::<BackupEntry>(garden, read, namespace).await? {
        Some(Exemption::Backups)
    } else if has_any::<Plant>(garden, read, namespace).await? {
        Some(Exemption::Plants)
    } else if is_drawn_on::<SecretBinding>(garden, read, namespace).await?
        || is_drawn_on::<CredentialsBinding>(garden, read, namespace).await?
    {
        Some(Exemption::SharedCredentials)
    } else {
        None
    })
}

/// Whether the Project is to be deleted, by live reads alone.
async fn is_due(garden: &Garden, project: Project, now: Timestamp) -> Result<bool> {
    let use_found = find_use(garden, Read::Live, &project).await?;
    Ok(project_stale::judge(&project, use_found, &garden.policy().project, now).is_due(&project, now))
}

async fn has_any<K: View>(garden: &Garden, read: Read, namespace: &str) -> Result<bool> {
    Ok(!garden.list::<K>(read, Some(namespace), |_| true).await?.is_empty())
}

/// Whether a Shoot uses credentials or a Quota of this namespace through a binding of kind `B`.
///
/// It asks the bindings themselves, since the labels on their targets may be missing. A reference that is not
/// followed counts too, so that no Project is deleted before its namespace has been declared as shared.
async fn is_drawn_on<B: Binding>(garden: &Garden, read: Read, namespace: &str) -> Result<bool> {
    for binding in garden.list(read, None, |binding: &B| project_stale::draws_on(binding, namespace)).await? {
        if !shoots_using(garden, read, &*binding).await?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
