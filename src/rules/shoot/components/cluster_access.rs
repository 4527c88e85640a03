//! The objects inside a Shoot that say which cluster it is, and let its administrators in.

use k8s_openapi::api::{
    core::v1::ConfigMap,
    rbac::v1::{ClusterRole, ClusterRoleBinding, RoleRef, Subject},
};

use super::names::CLUSTER_IDENTITY;
use crate::{
    error::Result,
    resources::{
        Key,
        full::{self, Resource, Typed},
        rbac::GROUP,
    },
    rules::{
        apply::{Component, Desired, LiveObjects, string_map},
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
        let bindings = ADMIN_GROUPS.map(|group| Desired::new(&admin_binding(group)));
        Ok([Desired::new(&identity)].into_iter().chain(bindings).collect())
    }
}

fn admin_binding(group: &str) -> ClusterRoleBinding {
    let subject = Subject { api_group: Some(GROUP.into()), kind: "Group".into(), name: group.into(), namespace: None };
    ClusterRoleBinding {
        metadata: full::metadata(&Key::cluster_scoped(group)),
        role_ref: RoleRef {
            api_group: GROUP.into(),
            kind: ClusterRole::KIND.name.into(),
            name: "cluster-admin".into(),
        },
        subjects: Some(vec![subject]),
    }
}
