//! etcd-druid, the operator that runs each Shoot's etcd.

use k8s_openapi::api::rbac::v1::{ClusterRole, PolicyRule};
use serde_json::{Value, json};

use crate::{
    error::Result,
    resources::gardener::ROLE_LABEL,
    rules::{
        apply::{Component, Desired, Health, LiveObjects, deployment_health, string_map},
        manifests::{
            network::Destination,
            operator::{Invocation, Operator, named},
            priority::Priority,
            rbac::{CORE_GROUP, account, cluster_binding, rule},
        },
        shoot::components::ETCD_SIDECAR_PORT,
    },
};

/// It names the Deployment, its image and its account.
pub const NAME: &str = "etcd-druid";
/// The labels that a gardenlet and etcd-druid's own chart give to its Deployment.
pub const SELECTORS: [&str; 2] = ["gardener.cloud/role=etcd-druid", "app.kubernetes.io/name=etcd-druid"];
const ROLE: &str = "espalier.dev:etcd-druid";

/// A component of the seed's namespace `garden`.
pub struct Druid {
    pub image: String,
}

impl Component for Druid {
    fn name(&self) -> &'static str {
        NAME
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let operator = Operator {
            name: NAME,
            image: self.image.clone(),
            replicas: 1,
            priority: Priority::SEED_OPERATOR,
            selector: string_map(&[(ROLE_LABEL, NAME)]),
            // It asks the sidecar for the final snapshot of a move.
            destinations: vec![Destination::ServiceOfAllShoots("etcd-main-client", ETCD_SIDECAR_PORT)],
            invocation: Invocation::Config(config()),
            volumes: Vec::new(),
            health_port: None,
        };
        let role = ClusterRole { metadata: named(ROLE), rules: Some(rights()), aggregation_rule: None };
        let binding = cluster_binding(ROLE, ROLE, account(live.namespace(), NAME));
        Ok([Desired::new(&role), Desired::new(&binding)].into_iter().chain(operator.objects()).collect())
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        deployment_health(live, NAME)
    }
}

/// It acts on an Etcd only when it is asked to, so an upgrade of it restarts no etcd outside a Shoot's reconcile.
fn config() -> Value {
    json!({
        "apiVersion": "config.druid.gardener.cloud/v1alpha1",
        "kind": "OperatorConfiguration",
        "leaderElection": {"enabled": true},
        "controllers": {
            "etcd": {"concurrentSyncs": 20, "enableEtcdSpecAutoReconcile": false},
            "etcdCopyBackupsTask": {"enabled": true},
        },
    })
}

fn rights() -> Vec<PolicyRule> {
    const READ: &[&str] = &["get", "list", "watch"];
    const EDIT: &[&str] = &["get", "list", "watch", "patch", "update"];
    const OWN: &[&str] = &["get", "list", "watch", "patch", "update", "create", "delete", "deletecollection"];
    vec![
        rule(&["druid.gardener.cloud"], &["*"], OWN),
        rule(&[CORE_GROUP], &["configmaps", "events", "serviceaccounts", "services"], OWN),
        rule(&[CORE_GROUP], &["secrets"], EDIT),
        rule(&[CORE_GROUP], &["persistentvolumeclaims", "pods"], READ),
        rule(&[CORE_GROUP], &["pods"], &["delete", "deletecollection"]),
        rule(&["apps"], &["statefulsets"], OWN),
        rule(&["batch"], &["jobs"], OWN),
        rule(&["coordination.k8s.io"], &["leases"], OWN),
        rule(&["policy"], &["poddisruptionbudgets"], OWN),
        rule(&["rbac.authorization.k8s.io"], &["roles", "rolebindings"], OWN),
    ]
}
