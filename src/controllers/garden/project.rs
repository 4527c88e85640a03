//! Controller `project`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers, wake_project_of_namespace, wake_project_on_creation_or_deletion};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, project},
    resources::{
        Key, View,
        gardener::{Shoot, project::Project},
        rbac::{ClusterRole, ClusterRoleBinding, RoleBinding},
    },
};

/// Keeps the namespace and the members' rights of each Project.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change::<Project>()
        .on(wake_project_of_namespace(garden))
        .on_reference(owning_projects::<ClusterRole>)
        .on_reference(owning_projects::<ClusterRoleBinding>)
        .on_reference(owning_projects::<RoleBinding>)
        .on(wake_project_on_creation_or_deletion::<Shoot>(garden));
    for_each::<Project>(garden, triggers, |garden, key| project::reconcile(garden, key).boxed())
}

fn owning_projects<K: View>(object: &K) -> Vec<Key> {
    let projects = object.meta().owner_references.iter().filter(|owner| owner.kind == Project::KIND.name);
    projects.map(|project| Key::cluster_scoped(&project.name)).collect()
}
