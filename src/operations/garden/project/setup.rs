//! Gives a Project its namespace, its limits and its members' rights.

use k8s_openapi::api::core::v1::ResourceQuota;

use super::{phase, rbac};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{
        Outcome,
        garden::{Garden, edits, finalizers},
    },
    resources::{
        Key, View,
        full::{self, AnyObject},
        gardener::{
            FINALIZER,
            project::{Phase, Project},
        },
        kubernetes::Namespace,
    },
    rules::garden::project::{namespace, resource_quota, status::Reason},
};

/// Brings a Project that is not being deleted to phase `Ready`.
pub async fn set_up(garden: &Garden, project: &Project) -> Result<Outcome> {
    let name = namespace::name(project);
    finalizers::add::<Project>(garden, &project.metadata.key(), FINALIZER).await?;
    phase::set(garden, project, Phase::Pending).await?;
    let mut has_written = assign_namespace(garden, project, &name).await?;
    record_namespace(garden, project, &name).await?;
    has_written |= apply_resource_quota(garden, project, &name).await?;
    has_written |= rbac::grant(garden, project).await?;
    phase::set(garden, project, Phase::Ready).await?;
    Ok(if has_written {
        Outcome::acted(Reason::ReconcileSuccessful, format!("Namespace {name} and the members' rights are current."))
    } else {
        Outcome::quiet("the Project is ready")
    })
}

/// Creates or adopts the namespace, and returns whether that changed it.
async fn assign_namespace(garden: &Garden, project: &Project, name: &str) -> Result<bool> {
    let cached = garden.cached::<Namespace>(&Key::cluster_scoped(name))?;
    if cached.is_some_and(|cached| namespace::is_assigned(project, &cached)) {
        return Ok(false);
    }
    let namespace = garden.client().object_of::<AnyObject>(&Namespace::KIND, name);
    Ok(namespace.create_or_edit(&|live| namespace::assign(project, live)).await?.changed())
}

/// Writes the default name into the spec of a Project that names no namespace.
async fn record_namespace(garden: &Garden, project: &Project, name: &str) -> Result<()> {
    let is_needed = |now: &Project| now.metadata.uid == project.metadata.uid && now.spec.namespace.is_empty();
    let edit = |_: &Project, live: &mut full::gardener::Project| live.spec.namespace = Some(name.to_owned());
    edits::edit_if(garden, &project.metadata.key(), Part::Main, &is_needed, &edit).await.map(drop)
}

/// Applies the configured ResourceQuota, and returns whether that changed it. These are not cached.
async fn apply_resource_quota(garden: &Garden, project: &Project, namespace: &str) -> Result<bool> {
    let Some(template) = resource_quota::template(project, &garden.policy().project)? else { return Ok(false) };
    let apply = |live: &mut ResourceQuota| {
        template.apply(project, live);
        Ok(())
    };
    let quota = garden.client().within(namespace).object::<ResourceQuota>(resource_quota::NAME);
    Ok(quota.create_or_edit(&apply).await?.changed())
}
