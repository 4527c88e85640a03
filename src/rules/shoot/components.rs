//! The objects that run a Shoot's etcd and Kubernetes on its seed.

use serde_json::{Value, json};

use super::{
    blueprint::{Blueprint, Endpoint},
    flags::Flags,
    flows::Flow,
    keys,
};
use crate::{
    resources::{
        Key,
        gardener::{OPERATION_ANNOTATION, ROLE_LABEL},
        json,
        workloads::MELTDOWN_ANNOTATION,
    },
    rules::{commands::RECONCILE, mcm_objects::WEBHOOK_LABEL, overlay::overlaid},
};

/// Each names a Deployment, its container, its image and its certificate's Secret.
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub const SCHEDULER: &str = "kube-scheduler";
pub const ETCD_MAIN: &str = "etcd-main";
pub const ETCDS: [&str; 2] = [ETCD_MAIN, "etcd-events"];
/// Each Secret is mounted below this, under its name.
pub const MOUNTS: &str = "/srv/kubernetes";
const NONROOT: u32 = 65532;

/// Of a component's Pods, as Gardener's extensions know them.
fn selector(name: &str) -> Value {
    json!({"app": "kubernetes", "role": name.trim_start_matches("kube-")})
}

pub fn pod_selector(name: &str) -> String {
    format!("app=kubernetes,role={}", name.trim_start_matches("kube-"))
}

pub fn service() -> Value {
    let port = json!({"name": API_SERVER, "port": Endpoint::HTTPS, "targetPort": Endpoint::HTTPS, "protocol": "TCP"});
    json!({
        "metadata": {"labels": selector(API_SERVER)},
        "spec": {"type": "LoadBalancer", "selector": selector(API_SERVER), "ports": [port]},
    })
}

/// Without its count. `checksum` is of the mounted Secrets, so that a change to them restarts the Pods.
pub fn deployment(name: &str, image: &str, flags: &Flags, checksum: &str) -> Value {
    let mount = |secret: &String| json!({"name": secret, "mountPath": format!("{MOUNTS}/{secret}"), "readOnly": true});
    let volume = |secret: &String| json!({"name": secret, "secret": {"secretName": secret, "defaultMode": 0o640}});
    let (port, live, ready, cpu, memory) = match name {
        API_SERVER => (Endpoint::HTTPS, "/livez", "/readyz", "250m", "512Mi"),
        CONTROLLER_MANAGER => (10257, "/healthz", "/healthz", "10m", "64Mi"),
        _ => (10259, "/healthz", "/healthz", "5m", "32Mi"),
    };
    let probe = |path: &str, failures: u32| json!({"httpGet": {"path": path, "port": port, "scheme": "HTTPS"}, "timeoutSeconds": 15, "failureThreshold": failures});
    let container = json!({
        "name": name, "image": image, "command": [format!("/usr/local/bin/{name}")], "args": flags.args,
        "volumeMounts": flags.secrets.iter().map(mount).collect::<Value>(),
        "startupProbe": probe(live, 30), "livenessProbe": probe(live, 3), "readinessProbe": probe(ready, 3),
        "resources": {"requests": {"cpu": cpu, "memory": memory}},
        "securityContext": {"allowPrivilegeEscalation": false},
    });
    let low_ports = json!({"name": "net.ipv4.ip_unprivileged_port_start", "value": Endpoint::HTTPS.to_string()});
    let pod = json!({
        "containers": [container],
        "volumes": flags.secrets.iter().map(volume).collect::<Value>(),
        "automountServiceAccountToken": false,
        "securityContext": {"runAsNonRoot": true, "runAsUser": NONROOT, "fsGroup": NONROOT, "sysctls": [low_ports]},
    });
    let labels = json::merged(selector(name), &json!({ROLE_LABEL: "controlplane"}));
    json!({
        "metadata": {"labels": json::merged(json!({WEBHOOK_LABEL: "true"}), &labels)},
        "spec": {
            "selector": {"matchLabels": selector(name)},
            "revisionHistoryLimit": 2,
            "template": {"metadata": {"labels": labels, "annotations": {"checksum/secrets": checksum}}, "spec": pod},
        },
    })
}

/// Without its count. Only the main one has a `store`.
pub fn etcd(blueprint: &Blueprint, name: &str, store: Option<&Value>) -> Value {
    let secret = |name: &str| json!(Key::new(&blueprint.namespace, name));
    let tls = |authority: &str, server: &str| {
        let ca = json::with(secret(&keys::bundle_name(authority)), "dataKey", json!("bundle.crt"));
        json!({"tlsCASecretRef": ca, "serverTLSSecretRef": secret(&format!("{name}-{server}"))})
    };
    let client = json::with(tls(keys::CA_ETCD, "server"), "clientTLSSecretRef", secret(keys::ETCD_CLIENT));
    let labels =
        json!({"app": "etcd-statefulset", "role": name.trim_start_matches("etcd-"), ROLE_LABEL: "controlplane"});
    let schedule = json!({"fullSnapshotSchedule": "0 0 * * *", "deltaSnapshotPeriod": "5m0s", "garbageCollectionPolicy": "Exponential"});
    let backup = store.map_or(json!({}), |store| json::with(schedule, "store", store.clone()));
    json!({
        "metadata": {"labels": labels},
        "spec": {
            "labels": labels,
            "etcd": {"clientUrlTls": client, "peerUrlTls": tls(keys::CA_ETCD_PEER, "peer"), "quota": "8Gi"},
            "backup": json::with(backup, "tls", client),
            "storageCapacity": if name == ETCD_MAIN { "25Gi" } else { "10Gi" },
        },
    })
}

/// `live` with `ours` laid over it. etcd-druid applies a change only when it is asked to.
pub fn changed_etcd(live: &Value, ours: &Value) -> Value {
    let changed = overlaid(live.clone(), ours);
    if changed.get("spec") == live.get("spec") {
        return changed;
    }
    json::merged(changed, &json!({"metadata": {"annotations": {OPERATION_ANNOTATION: RECONCILE}}}))
}

/// What an Etcd still waits for, if anything.
pub fn etcd_pending(etcd: &Value) -> Option<String> {
    let is_observed = json::number(etcd, "/status/observedGeneration") == json::number(etcd, "/metadata/generation")
        && json::annotation(etcd, OPERATION_ANNOTATION).is_empty();
    let is_updated = json::text(json::condition(etcd, "AllMembersUpdated"), "/status") == "True";
    let cause = match json::items(etcd, "/status/lastErrors").first() {
        Some(error) => json::text(error, "/description"),
        None if !is_observed => "etcd-druid has not acted on its latest change",
        None if replicas(etcd) == 0 => (json::number(etcd, "/status/readyReplicas") > 0).then_some("it is stopping")?,
        None => (!is_updated || !json::is_true(etcd, "/status/ready")).then_some("it is not ready")?,
    };
    Some(format!("Etcd {}: {cause}", json::key(etcd).name))
}

/// For a Deployment that is `live`. One that dependency-watchdog holds down stays down.
pub fn count(live: &Value, blueprint: &Blueprint, wanted: i64) -> i64 {
    let is_held = live.pointer("/metadata/annotations").is_some_and(|all| all.get(MELTDOWN_ANNOTATION).is_some());
    if is_held { replicas(live) } else { blueprint.replicas(replicas(live), wanted) }
}

/// Only a single member can be restored from backups, so the others join `after_restore`. That holds for a
/// sleeping Shoot too, whose members would otherwise wake together on empty volumes.
pub fn etcd_count(live: &Value, blueprint: &Blueprint, after_restore: bool) -> i64 {
    match blueprint.flow {
        Flow::Restore => replicas(live).max(if after_restore { blueprint.members() } else { 1 }),
        _ => blueprint.replicas(replicas(live), blueprint.members()),
    }
}

/// Of a Deployment or an Etcd. One that does not exist has none.
pub fn replicas(object: &Value) -> i64 {
    json::number(object, "/spec/replicas")
}

pub fn scaled(count: i64) -> Value {
    json!({"spec": {"replicas": count}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restored_etcd_starts_alone_whether_its_shoot_sleeps_or_not() {
        let available = Blueprint::sample(&json!({"spec": {"controlPlane": {"highAvailability": {}}}}));
        for (flow, stays_asleep, expected) in [
            (Flow::Restore, true, [1, 3]),
            (Flow::Restore, false, [1, 3]),
            (Flow::Reconcile, true, [0, 0]),
            (Flow::Reconcile, false, [3, 3]),
        ] {
            let blueprint = Blueprint { flow, stays_asleep, ..available.clone() };
            assert_eq!([false, true].map(|after| etcd_count(&Value::Null, &blueprint, after)), expected);
        }
    }
}
