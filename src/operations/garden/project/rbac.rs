//! Writes a Project's roles and bindings.

use crate::{
    error::Result,
    operations::garden::{Garden, Read, cluster::Listing, deletion},
    resources::{
        View,
        gardener::project::Project,
        rbac::{ClusterRole, RoleBinding},
    },
    rules::garden::project::{
        namespace,
        rbac::{self, Grant, Grants},
    },
};

/// Makes the members' rights current, and returns whether anything changed.
///
/// Everything is tried before the first error is returned, so that one object that cannot be written keeps no member
/// from losing a right.
pub async fn grant(garden: &Garden, project: &Project) -> Result<bool> {
    let Grants { cluster_roles, cluster_role_bindings, role_bindings } = rbac::grants(project);
    let mut results = Vec::new();
    for role in &cluster_roles {
        results.push(apply(garden, role).await);
    }
    for binding in &cluster_role_bindings {
        results.push(apply(garden, binding).await);
    }
    for binding in &role_bindings {
        results.push(apply(garden, binding).await);
    }
    let namespace = namespace::name(project);
    let key = project.metadata.key();
    results.push(prune::<RoleBinding>(garden, project, garden.list(Read::Cached, Some(&namespace), |_| true)).await);
    results.push(prune::<ClusterRole>(garden, project, garden.referring(Read::Cached, &key)).await);
    let changes: Vec<bool> = results.into_iter().collect::<Result<_>>()?;
    Ok(changes.contains(&true))
}

async fn apply<G: Grant>(garden: &Garden, wanted: &G) -> Result<bool> {
    let key = wanted.key();
    if let Some(cached) = garden.cached::<G::View>(&key)?
        && wanted.is_satisfied_by(&cached)?
    {
        return Ok(false);
    }
    let edit = |live: &mut G| {
        wanted.apply_to(live);
        Ok(())
    };
    Ok(garden.client().object_at::<G>(&key).create_or_edit(&edit).await?.changed())
}

/// Deletes those of `candidates` that are left over, by the live Project as well as by the cached one.
async fn prune<K: View>(garden: &Garden, project: &Project, candidates: Listing<'_, K>) -> Result<bool> {
    let is_left_over = |object: K| async move {
        let live = garden.get::<Project>(Read::Live, &project.metadata.key()).await?;
        Ok(live.is_some_and(|project| rbac::is_left_over(&project, object.meta())))
    };
    let mut has_deleted = false;
    for candidate in candidates.await? {
        if rbac::is_left_over(project, candidate.meta()) {
            let key = candidate.meta().key();
            has_deleted |= deletion::delete_if(garden, &key, &|object| Box::pin(is_left_over(object))).await?;
        }
    }
    Ok(has_deleted)
}
