//! Controller `extension-clusterrole`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake},
    landscape::Update,
    operations::garden::{Garden, extension_cluster_role},
    resources::{
        gardener::extension_rights::{ExtensionRole, ServiceAccount},
        rbac::ClusterRoleBinding,
    },
};

/// Binds each ClusterRole for extensions to the ServiceAccounts that it selects.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let roles = garden.cluster().cache::<ExtensionRole>();
    let triggers = triggers(garden)
        .on_change::<ExtensionRole>()
        .on(|update: &Update<ServiceAccount>| update.sides().any(ServiceAccount::is_an_extensions).then_some(Wake::All))
        .on(move |update: &Update<ClusterRoleBinding>| {
            let has_role = roles.last_known().is_ok_and(|roles| roles.entry(&update.key).is_some());
            has_role.then(|| Wake::One(update.key.clone()))
        });
    for_each::<ExtensionRole>(garden, triggers, |garden, key| extension_cluster_role::reconcile(garden, key).boxed())
}
