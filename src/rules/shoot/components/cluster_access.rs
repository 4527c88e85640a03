//! The objects inside a Shoot that say which cluster it is, and let its administrators and extensions in.

use k8s_openapi::api::{
    core::v1::{ConfigMap, ServiceAccount},
    rbac::v1::{ClusterRole, ClusterRoleBinding, RoleRef, Subject},
};

use super::names::{CLUSTER_IDENTITY, EXTERNAL_ACCESS, INTERNAL_ACCESS};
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
        let mut objects = vec![Desired::new(&identity)];
        for group in ADMIN_GROUPS {
            let subject =
                Subject { api_group: Some(GROUP.into()), kind: "Group".into(), name: group.into(), namespace: None };
            objects.push(Desired::new(&admin_binding(group, subject)));
        }
        for name in [INTERNAL_ACCESS, EXTERNAL_ACCESS] {
            let account = ServiceAccount {
                automount_service_account_token: Some(false),
                ..ServiceAccount::named(&Key::new(live.namespace(), name))
            };
            let namespace = Some(live.namespace().into());
            let subject =
                Subject { api_group: None, kind: ServiceAccount::KIND.name.into(), name: name.into(), namespace };
            objects.push(Desired::new(&account));
            objects.push(Desired::new(&admin_binding(&format!("gardener.cloud:system:{name}"), subject)));
        }
        Ok(objects)
    }
}

fn admin_binding(name: &str, subject: Subject) -> ClusterRoleBinding {
    ClusterRoleBinding {
        metadata: full::metadata(&Key::cluster_scoped(name)),
        role_ref: RoleRef {
            api_group: GROUP.into(),
            kind: ClusterRole::KIND.name.into(),
            name: "cluster-admin".into(),
        },
        subjects: Some(vec![subject]),
    }
}
