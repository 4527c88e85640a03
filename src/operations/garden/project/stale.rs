//! Marks a Project that nobody uses, and in the end deletes it.

use jiff::Timestamp;

use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{
        Outcome,
        events::Event,
        garden::{Garden, Read, bindings::shoots_of},
    },
    resources::{
        Key, Object,
        gardener::{
            Shoot,
            bindings::{Binding, CredentialsBinding, SecretBinding},
            plant::Plant,
            project::{Project, SKIP_STALE_CHECK_ANNOTATION},
            seed::BackupEntry,
        },
        kubernetes::Namespace,
    },
    rules::garden::project::stale::{self, Verdict},
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let project = garden.cached::<Project>(key)?.filter(|project| !project.metadata.is_deleting());
    let Some(project) = project else { return Ok(Outcome::gone()) };
    let policy = &garden.policy().project;
    let (use_found, now) = (find_use(garden, Read::Cached, &project).await?, Timestamp::now());
    let verdict = stale::judge(&project, use_found, policy, now);

    let is_due = |live: Project| async move {
        Ok(stale::judge(&live, find_use(garden, Read::Live, &live).await?, policy, now).is_due(&live, now))
    };
    if verdict.is_due(&project, now) && garden.confirm_and_delete(key, is_due).await? {
        return Ok(Outcome::acted(
            "StaleProjectDeleted",
            "Deleting the Project, which nobody has used in time.".into(),
        ));
    }
    let rule = |live: &Project| stale::judge(live, use_found, policy, now).status_patch(live);
    let is_news = garden.patch(key, Part::Status, rule).await?;
    let outcome = match verdict {
        Verdict::NotStale(reason) => Outcome::quiet(reason),
        Verdict::Stale { since, delete_at } => {
            let then =
                delete_at.map(|time| format!(" Unless that changes, it is deleted at {time}.")).unwrap_or_default();
            let message = format!("The Project has been unused since {since}.{then}");
            Outcome {
                news: Vec::from_iter(is_news.then(|| Event::warning("ProjectStale", message.clone()))),
                ..Outcome::quiet(message)
            }
        }
    };
    Ok(outcome.again_after(policy.stale_sync_period.0))
}

pub async fn find_use(garden: &Garden, read: Read, project: &Project) -> Result<Option<&'static str>> {
    let Some(namespace) = project.owned_namespace() else { return Ok(Some("the Project has no namespace")) };
    let own = garden.get::<Namespace>(read, &Key::cluster_scoped(namespace)).await?;
    Ok(if own.is_some_and(|own| own.metadata.is_annotated_true(SKIP_STALE_CHECK_ANNOTATION)) {
        Some("its namespace asks to skip the check")
    } else if holds::<Shoot>(garden, read, namespace).await? {
        Some("the Project has Shoots")
    } else if holds::<BackupEntry>(garden, read, namespace).await? {
        Some("the Project has backups")
    } else if holds::<Plant>(garden, read, namespace).await? {
        Some("the Project has Plants")
    } else if lends::<SecretBinding>(garden, read, namespace).await?
        || lends::<CredentialsBinding>(garden, read, namespace).await?
    {
        Some("a Shoot uses the Project's credentials or Quotas")
    } else {
        None
    })
}

async fn holds<K: Object>(garden: &Garden, read: Read, namespace: &str) -> Result<bool> {
    Ok(!garden.list::<K>(read, Some(namespace), |_| true).await?.is_empty())
}

/// It asks the bindings themselves, since the labels on their targets may be missing.
async fn lends<B: Binding>(garden: &Garden, read: Read, namespace: &str) -> Result<bool> {
    let draws_on =
        |binding: &B| binding.quotas().iter().chain([&binding.credentials().1]).any(|key| key.namespace == namespace);
    for binding in garden.list(read, None, draws_on).await? {
        if !shoots_of(garden, read, &*binding).await?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
