//! Objects that are named by others or are short-lived, in forms that Gardener's own API server accepts.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Garden, Object, eventually, merged, operation};

pub const PROTECTION: &str = "gardener.cloud/reference-protection";
pub const KINDS: [&str; 3] = ["Secret", "ConfigMap", "WorkloadIdentity"];

fn api_version(kind: &str) -> &'static str {
    if kind == "WorkloadIdentity" { "security.gardener.cloud/v1alpha1" } else { "v1" }
}

/// The address of an object of one of the [`KINDS`].
pub fn target(garden: &Garden, kind: &str, namespace: &str, name: &str) -> Object {
    garden.kube.object(api_version(kind), kind, namespace, name)
}

/// Creates an object of one of the [`KINDS`], with the label that lets an extension read it.
pub async fn create_target(garden: &Garden, kind: &str, namespace: &str, name: &str) -> Object {
    let identity = json!({"spec": {"audiences": ["cloud"], "targetSystem": {"type": garden.id}}});
    let labelled = json!({"metadata": {"labels": {"gardener.cloud/role": "resource-reference"}}});
    target(garden, kind, namespace, name).create(if kind == "WorkloadIdentity" { identity } else { labelled }).await
}

/// A list for `resources` that has the object of this name for each kind.
pub fn resources(kinds: &[&str], name: &str) -> Value {
    let item = |kind: &&str| {
        let reference = json!({"apiVersion": api_version(kind), "kind": kind, "name": name});
        json!({"name": kind.to_lowercase(), "resourceRef": reference})
    };
    kinds.iter().map(item).collect()
}

/// Waits until the object has the finalizer of the reference controllers, or until it lacks it.
pub async fn protection_becomes(object: &Object, is_expected: bool) {
    eventually(async || {
        let finalizers = object.get().await["metadata"]["finalizers"].take();
        let has_it = finalizers.as_array().is_some_and(|all| all.contains(&json!(PROTECTION)));
        (has_it == is_expected).then_some(()).ok_or(format!("{is_expected} for {} with {finalizers}", object.path()))
    })
    .await;
}

/// Adds or removes the finalizer of a gardenlet, and leaves the others.
pub async fn hold_as_gardenlet(object: &Object, is_held: bool) {
    let mut live = object.get().await;
    if !is_held && live["kind"] == "Shoot" {
        object.set_status(json!({"lastOperation": operation("Delete", "Succeeded")})).await;
    }
    let mut finalizers: Vec<String> = serde_json::from_value(live["metadata"]["finalizers"].take()).unwrap_or_default();
    finalizers.retain(|finalizer| finalizer != "gardener");
    finalizers.extend(is_held.then(|| "gardener".to_owned()));
    object.patch(json!({"metadata": {"finalizers": finalizers}})).await;
}

/// The address of the ControllerDeployment that is named after the garden.
pub fn deployment(garden: &Garden) -> Object {
    garden.kube.object("core.gardener.cloud/v1", "ControllerDeployment", "", &garden.id)
}

/// Creates that ControllerDeployment, changed by `patch`. No program of these tests pulls its chart.
pub async fn create_deployment(garden: &Garden, patch: Value) -> Object {
    let helm = json!({"helm": {"ociRepository": {"ref": "registry.invalid/chart:1.0.0"}}});
    deployment(garden).create(merged(helm, &patch)).await
}

/// The address of a Bastion in the project's namespace.
pub fn bastion(garden: &Garden, name: &str) -> Object {
    garden.kube.object("operations.gardener.cloud/v1alpha1", "Bastion", &garden.namespace, name)
}

/// Creates a Bastion to a Shoot on the garden's seed.
pub async fn create_bastion(garden: &Garden, name: &str, shoot: &str) -> Object {
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
    let ingress = json!([{"ipBlock": {"cidr": "192.0.2.0/24"}}]);
    let spec = json!({"shootRef": {"name": shoot}, "seedName": garden.id, "sshPublicKey": key, "ingress": ingress});
    bastion(garden, name).create(json!({"spec": spec})).await
}

/// Gardener's API server puts the expiry an hour after the last heartbeat.
pub async fn expire_in(bastion: &Object, seconds: i64) {
    let at = |seconds| format!("{:.0}", Timestamp::now() + SignedDuration::from_secs(seconds));
    bastion.set_status(json!({"lastHeartbeatTimestamp": at(seconds - 3600), "expirationTimestamp": at(seconds)})).await;
}

/// Assigns a Shoot to a second Seed. Gardener allows that only between Seeds with backups.
pub async fn move_away(garden: &Garden, shoot: &Object) {
    let credentials =
        json!({"apiVersion": "v1", "kind": "Secret", "namespace": "garden", "name": format!("{}-dns", garden.id)});
    let backup = json!({"spec": {"backup": {"provider": garden.id, "credentialsRef": credentials}}});
    garden.seed.patch(backup.clone()).await;
    let patch = json!({"spec": {"seedName": garden.another_seed("-other", backup).await.name}});
    let subresource = if garden.kube.serves(super::CORE, "shoots/binding").await { "/binding" } else { "" };
    garden.kube.request(http::Method::PATCH, &format!("{}{subresource}", shoot.path()), &patch).await.unwrap();
}

/// Creates an Event about an object of `kind` in the project's namespace. `times` has the fields that date it.
pub async fn create_event(garden: &Garden, name: &str, kind: &str, times: Value) -> Object {
    let about = json!({"apiVersion": super::CORE, "kind": kind, "namespace": garden.namespace, "name": "a"});
    let event = json!({
        "involvedObject": about, "reason": "Test", "action": "Test", "type": "Normal",
        "reportingComponent": "example.com/test", "reportingInstance": "test",
    });
    garden.kube.object("v1", "Event", &garden.namespace, name).create(merged(event, &times)).await
}

/// The time of that many seconds ago, in the form that every field of an Event accepts.
pub fn seconds_ago(seconds: i64) -> String {
    format!("{:.6}", Timestamp::now() - SignedDuration::from_secs(seconds))
}
