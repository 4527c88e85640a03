//! The objects inside a Shoot that say which cluster it is, and let its administrators and extensions in.

use k8s_openapi::api::core::v1::{ConfigMap, ServiceAccount};

use super::names::{CLUSTER_IDENTITY, EXTERNAL_ACCESS, INTERNAL_ACCESS};
use crate::{
    error::Result,
    resources::{Key, full::Typed, kubernetes::SYSTEM_NAMESPACE},
    rules::{
        apply::{Component, Desired, LiveObjects, string_map},
        manifests::rbac::{CLUSTER_ADMIN, account, cluster_binding, group},
        shoot::kubeconfig::ADMIN_GROUPS,
    },
};

/// A component of the Shoot's `kube-system`.
pub struct ClusterAccess {
    pub cluster_identity: String,
}

impl Component for ClusterAccess {
    fn name(&self) -> &'static str {
        "cluster-access"
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let identity = ConfigMap {
            data: Some(string_map(&[(CLUSTER_IDENTITY, &self.cluster_identity)])),
            ..ConfigMap::named(&Key::new(live.namespace(), CLUSTER_IDENTITY))
        };
        let mut objects = vec![Desired::new(&identity)];
        objects.extend(ADMIN_GROUPS.map(|name| Desired::new(&cluster_binding(name, CLUSTER_ADMIN, group(name)))));
        objects.extend([INTERNAL_ACCESS, EXTERNAL_ACCESS].into_iter().flat_map(admin_account));
        Ok(objects)
    }
}

/// A ServiceAccount of the Shoot's `kube-system` that may do everything, for a program that runs outside.
pub fn admin_account(name: &str) -> [Desired; 2] {
    let service_account = ServiceAccount {
        automount_service_account_token: Some(false),
        ..ServiceAccount::named(&Key::new(SYSTEM_NAMESPACE, name))
    };
    let subject = account(SYSTEM_NAMESPACE, name);
    let binding = cluster_binding(&format!("gardener.cloud:system:{name}"), CLUSTER_ADMIN, subject);
    [Desired::new(&service_account), Desired::new(&binding)]
}
