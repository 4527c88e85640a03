//! What is deleted inside a Shoot before its machines go, so that no load balancer or disk is left in the cloud.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    resources::{
        Kind, Object,
        crds::CRD,
        json,
        kubernetes::{POD, Service},
        webhooks::{MutatingWebhooks, ValidatingWebhooks},
        workloads::{Deployment, StatefulSet},
    },
    rules::policy::time_left,
};

/// Leaves out what Gardener's extensions and the API server itself keep there.
pub const OF_USERS: &str = "shoot.gardener.cloud/no-cleanup!=true,gardener.cloud/role!=system-component,\
                            provider!=kubernetes,!kube-aggregator.kubernetes.io/automanaged";
/// After this, whoever holds an object is taken to be gone.
const FINALIZE_AFTER: Duration = Duration::from_mins(5);

pub static WEBHOOKS: [Kind; 2] = [MutatingWebhooks::KIND, ValidatingWebhooks::KIND];
pub static APIS: [Kind; 2] = [Kind::cluster_scoped("apiregistration.k8s.io/v1", "APIService", "apiservices"), CRD];
pub static WORKLOADS: [Kind; 11] = [
    Kind::namespaced("batch/v1", "CronJob", "cronjobs"),
    Kind::namespaced("batch/v1", "Job", "jobs"),
    Kind::namespaced("apps/v1", "DaemonSet", "daemonsets"),
    Deployment::KIND,
    Kind::namespaced("apps/v1", "ReplicaSet", "replicasets"),
    StatefulSet::KIND,
    Kind::namespaced("v1", "ReplicationController", "replicationcontrollers"),
    Kind::namespaced("networking.k8s.io/v1", "Ingress", "ingresses"),
    Service::KIND,
    POD,
    Kind::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
];

/// The merge patch for an object that its finalizers have held for too long.
pub fn overdue_release(object: &Value, now: Timestamp) -> Option<Value> {
    let since = json::time_at(object, "/metadata/deletionTimestamp")?;
    time_left(since, FINALIZE_AFTER, now).is_none().then(no_finalizers)
}

pub fn no_finalizers() -> Value {
    json!({"metadata": {"finalizers": null}})
}

/// The merge patch that removes MCM's finalizers, if the object has any.
pub fn without_mcm(object: &Value) -> Option<Value> {
    let all = json::items(object, "/metadata/finalizers");
    let others: Vec<_> = all.iter().filter(|it| !json::text(it, "").starts_with("machine.sapcloud.io/")).collect();
    (others.len() < all.len()).then(|| json!({"metadata": {"finalizers": others}}))
}

/// A Pod ends with its machine at the latest.
pub fn is_waited_for(kind: &Kind, object: &Value) -> bool {
    *kind != POD || !json::is_deleting(object)
}
