//! Writes a Project's roles and bindings.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    error::Result,
    operations::garden::{Garden, Read},
    resources::{
        Whole, decode,
        gardener::project::Project,
        json,
        rbac::{ClusterRole, ClusterRoleBinding, RoleBinding},
    },
    rules::garden::project::{
        namespace,
        rbac::{self, Grant, Grants},
    },
};

/// Returns whether anything changed. One object that cannot be written keeps no member from losing a right.
pub async fn grant(garden: &Garden, project: &Project) -> Result<bool> {
    let Grants { cluster_roles, cluster_role_bindings, role_bindings } = rbac::grants(project);
    let mut results = put_all::<ClusterRole>(garden, &cluster_roles).await;
    results.extend(put_all::<ClusterRoleBinding>(garden, &cluster_role_bindings).await);
    results.extend(put_all::<RoleBinding>(garden, &role_bindings).await);
    let bindings = garden.list::<RoleBinding>(Read::Cached, Some(&namespace::name(project)), |_| true).await;
    results.push(prune(garden, project, bindings).await);
    let roles = garden.referring::<ClusterRole>(Read::Cached, &project.metadata.key(), |_| true).await;
    results.push(prune(garden, project, roles).await);
    results.into_iter().try_fold(false, |any, changed| Ok(any | changed?))
}

async fn put_all<K: Grant>(garden: &Garden, objects: &[Value]) -> Vec<Result<bool>> {
    let mut results = Vec::new();
    for object in objects {
        results.push(put::<K>(garden, object).await);
    }
    results
}

async fn put<K: Grant>(garden: &Garden, patch: &Value) -> Result<bool> {
    let (key, wanted) = (json::key(patch), decode::<K>(patch.clone())?);
    if garden.cached::<K>(&key)?.is_some_and(|cached| cached.satisfies(&wanted)) {
        return Ok(false);
    }
    let after =
        |live: Option<&Whole<K>>| Ok(json::merged(live.map(|live| live.json.clone()).unwrap_or_default(), patch));
    garden.put(&key, after).await
}

async fn prune<K: Grant>(garden: &Garden, project: &Project, existing: Result<Vec<Arc<K>>>) -> Result<bool> {
    let mut has_deleted = false;
    for left_over in existing?.into_iter().filter(|it| rbac::is_left_over(project, it.meta())) {
        let is_left_over = |live: K| async move {
            let project = garden.get::<Project>(Read::Live, &project.metadata.key()).await?;
            Ok(project.is_some_and(|project| rbac::is_left_over(&project, live.meta())))
        };
        has_deleted |= garden.delete(&left_over.meta().key(), is_left_over).await?;
    }
    Ok(has_deleted)
}
