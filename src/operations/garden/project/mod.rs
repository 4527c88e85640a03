//! Gives a Project its namespace and its members their rights, and winds it up when it is deleted.

pub mod activity;
mod deletion;
mod rbac;
pub mod stale;

use serde_json::json;

use super::Garden;
use crate::{
    error::{Error, Result},
    landscape::writer::{Change, Part},
    operations::Outcome,
    resources::{
        Key,
        gardener::{FINALIZER, project::Project},
        kubernetes::{Namespace, RESOURCE_QUOTA},
    },
    rules::garden::project::{self, Phase, namespace},
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(project) = garden.cached::<Project>(key)? else { return Ok(Outcome::gone()) };
    let (result, reason) = if project.metadata.is_deleting() {
        (deletion::wind_up(garden, &project).await, "NamespaceDeletionFailed")
    } else {
        (provide(garden, &project).await, "NamespaceReconcileFailed")
    };
    match result {
        Ok(outcome) => Ok(outcome),
        Err(error) => {
            // If this fails too, the first error is still the one to tell.
            drop(set_phase(garden, &project, Phase::Failed).await);
            Ok(Outcome::failed(reason, error))
        }
    }
}

async fn provide(garden: &Garden, project: &Project) -> Result<Outcome> {
    let (key, name) = (project.metadata.key(), namespace::name(project));
    garden.add_finalizer::<Project>(&key, FINALIZER).await?;
    set_phase(garden, project, Phase::Pending).await?;

    let namespace_key = Key::cluster_scoped(&name);
    let is_claimed = garden.cached::<Namespace>(&namespace_key)?.is_some_and(|it| namespace::is_claimed(project, &it));
    let mut has_written = !is_claimed && garden.put(&namespace_key, |live| namespace::claim(project, live)).await?;
    let fill_in = |live: &Project| {
        (live.spec.namespace.is_empty() && live.metadata.uid == project.metadata.uid)
            .then(|| json!({"spec": {"namespace": name}}))
    };
    garden.patch(&key, Part::Main, fill_in).await?;
    has_written |= limit(garden, project).await?;
    has_written |= rbac::grant(garden, project).await?;
    set_phase(garden, project, Phase::Ready).await?;
    Ok(if has_written {
        Outcome::acted("NamespaceReconcileSuccessful", format!("Namespace {name} and the members' rights are current."))
    } else {
        Outcome::quiet("the Project is ready")
    })
}

/// Applies the first configured ResourceQuota that selects the Project.
async fn limit(garden: &Garden, project: &Project) -> Result<bool> {
    let mut quotas = garden.policy().project.quotas.iter();
    let Some(quota) = quotas.find(|quota| quota.project_selector.matches(&project.metadata)) else { return Ok(false) };
    let key = Key::new(namespace::name(project), namespace::RESOURCE_QUOTA_NAME);
    let plan = || async {
        let live = garden.cluster().get_json(&RESOURCE_QUOTA, &key).await?;
        let wanted = namespace::resource_quota(project, quota, live.as_ref());
        Ok::<_, Error>((Some(Change::new(garden.cluster(), RESOURCE_QUOTA, Part::Main, live, wanted)), ()))
    };
    Ok(garden.write(plan).await?.write.is_some())
}

async fn set_phase(garden: &Garden, project: &Project, phase: Phase) -> Result<()> {
    let meta = &project.metadata;
    let rule =
        |live: &Project| project::phase_patch(live, phase, meta.generation).filter(|_| live.metadata.uid == meta.uid);
    garden.patch(&meta.key(), Part::Status, rule).await.map(drop)
}
