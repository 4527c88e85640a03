//! The objects that make up a Shoot's machine-controller-manager on its seed, as Gardener v1.149 has them.

mod access;
mod monitoring;

use serde_json::{Value, json};

pub use self::access::{TOKEN_SECRET, shoot_objects};
use super::overlay::overlay;
use crate::resources::{
    Kind, Object,
    gardener::ROLE_LABEL,
    json,
    kubernetes::Service,
    workloads::{Deployment, MCM_DEPLOYMENT_NAME as NAME},
};

const DISRUPTION_BUDGET: Kind = Kind::namespaced("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
const AUTOSCALER: Kind = Kind::namespaced("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "verticalpodautoscalers");

/// The second belongs to the container that the provider injects.
const PORTS: [(&str, u16); 2] = [("metrics", 10258), ("providermetrics", 10259)];
pub const KUBECONFIG_DIRECTORY: &str = "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig";
const KUBECONFIG_ANNOTATION: &str = "generic-token-kubeconfig.secret.gardener.cloud/name";
/// Has the provider's webhook inject the container that talks to the cloud.
pub const WEBHOOK_LABEL: &str = "provider.extensions.gardener.cloud/mutated-by-controlplane-webhook";
const REFERENCE_ANNOTATION_PREFIX: &str = "reference.resources.gardener.cloud/";

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub namespace: String,
    pub image: String,
    pub replicas: i32,
    /// The Secret that control-plane pods mount to reach the Shoot.
    pub kubeconfig_secret: String,
}

/// The fields of one object that are ours.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub kind: Kind,
    pub name: String,
    ours: Value,
}

impl Manifest {
    fn new(kind: Kind, name: impl Into<String>, ours: Value) -> Self {
        Self { kind, name: name.into(), ours }
    }

    pub fn is_deployment(&self) -> bool {
        self.kind == Deployment::KIND
    }

    /// The whole object as it should be.
    pub fn applied_to(&self, live: Option<&Value>, namespace: &str) -> Value {
        let mut object =
            live.cloned().unwrap_or_else(|| json!({"metadata": {"namespace": namespace, "name": self.name}}));
        // An old reference would keep the Secret that it names from being collected.
        if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations")
            && self.kind == access::MANAGED_RESOURCE
        {
            annotations.retain(|name, _| !name.starts_with(REFERENCE_ANNOTATION_PREFIX));
        }
        overlay(&mut object, &self.ours);
        object
    }
}

/// In the order of creation: what the pod needs comes before it.
pub fn manifests(inputs: &Inputs) -> Vec<Manifest> {
    let mut manifests = access::manifests(&inputs.namespace);
    manifests.extend([service(), deployment(inputs), disruption_budget(), autoscaler()]);
    manifests.extend(monitoring::manifests());
    manifests
}

/// `cluster` is the Shoot's Cluster on the seed, which names the current Secret.
pub fn kubeconfig_secret(cluster: Option<&Value>) -> String {
    let named =
        cluster.and_then(|cluster| cluster.pointer("/metadata/annotations")?.get(KUBECONFIG_ANNOTATION)?.as_str());
    named.unwrap_or("generic-token-kubeconfig").to_owned()
}

/// What a Deployment still waits for, if anything.
pub fn rollout_pending(deployment: &Value) -> Option<String> {
    let count = |pointer: &str| deployment.pointer(pointer).and_then(Value::as_i64).unwrap_or_default();
    let wanted = count("/spec/replicas");
    let [all, updated, available] =
        ["replicas", "updatedReplicas", "availableReplicas"].map(|it| count(&format!("/status/{it}")));
    if count("/status/observedGeneration") < count("/metadata/generation") {
        return Some("the seed has not acted on its latest change".into());
    }
    let mut conditions = json::items(deployment, "/status/conditions").iter();
    let failure =
        conditions.find(|it| json::text(it, "/type") == "ReplicaFailure" && json::text(it, "/status") == "True");
    let cause = failure.map(|failure| format!(": {:.300}", json::text(failure, "/message"))).unwrap_or_default();
    ([all, updated, available] != [wanted; 3]).then(|| {
        format!("it wants {wanted} pod(s) and has {all}, {updated} up to date and {available} available{cause}")
    })
}

fn selector() -> Value {
    json!({"app": "kubernetes", "role": NAME})
}

fn service() -> Manifest {
    let scraped = PORTS.map(|(_, port)| format!(r#"{{"protocol":"TCP","port":{port}}}"#)).join(",");
    let annotations =
        json!({"networking.resources.gardener.cloud/from-all-scrape-targets-allowed-ports": format!("[{scraped}]")});
    let ports = PORTS.map(|(name, port)| json!({"name": name, "port": port, "protocol": "TCP"}));
    let spec = json!({"type": "ClusterIP", "clusterIP": "None", "selector": selector(), "ports": ports});
    Manifest::new(
        Service::KIND,
        NAME,
        json!({"metadata": {"labels": selector(), "annotations": annotations}, "spec": spec}),
    )
}

pub fn deployment(inputs: &Inputs) -> Manifest {
    let labels = json::merged(selector(), &json!({ROLE_LABEL: "controlplane"}));
    let own_labels =
        json!({"high-availability-config.resources.gardener.cloud/type": "controller", WEBHOOK_LABEL: "true"});
    let pod_labels = json!({
        "maintenance.gardener.cloud/restart": "true",
        "networking.gardener.cloud/to-dns": "allowed",
        "networking.gardener.cloud/to-private-networks": "allowed",
        "networking.gardener.cloud/to-public-networks": "allowed",
        "networking.gardener.cloud/to-runtime-apiserver": "allowed",
        "networking.resources.gardener.cloud/to-kube-apiserver-tcp-443": "allowed",
    });
    let source = |secret: &str, key: &str| json!({"secret": {"name": secret, "optional": false, "items": [{"key": key, "path": key}]}});
    let sources = [source(&inputs.kubeconfig_secret, "kubeconfig"), source(access::TOKEN_SECRET, "token")];
    let pod = json!({
        "containers": [container(inputs)],
        "volumes": [{"name": "kubeconfig", "projected": {"defaultMode": 0o644, "sources": sources}}],
        "priorityClassName": "gardener-system-300",
        "serviceAccountName": NAME,
        "terminationGracePeriodSeconds": 5,
        "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
    });
    let spec = json!({
        "replicas": inputs.replicas,
        "revisionHistoryLimit": 2,
        "selector": {"matchLabels": selector()},
        "template": {"metadata": {"labels": json::merged(pod_labels, &labels)}, "spec": pod},
    });
    Manifest::new(
        Deployment::KIND,
        NAME,
        json!({"metadata": {"labels": json::merged(own_labels, &labels)}, "spec": spec}),
    )
}

fn container(Inputs { namespace, image, .. }: &Inputs) -> Value {
    let [(port_name, port), _] = PORTS;
    json!({
        "name": NAME,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": [
            format!("./{NAME}"),
            "--control-kubeconfig=inClusterConfig",
            "--machine-safety-overshooting-period=1m",
            format!("--namespace={namespace}"),
            format!("--port={port}"),
            "--safety-up=2",
            "--safety-down=1",
            format!("--target-kubeconfig={KUBECONFIG_DIRECTORY}/kubeconfig"),
            "--concurrent-syncs=30",
            "--kube-api-qps=150",
            "--kube-api-burst=200",
            "--v=3",
        ],
        "livenessProbe": {
            "httpGet": {"path": "/healthz", "port": port, "scheme": "HTTP"},
            "initialDelaySeconds": 30, "periodSeconds": 10, "timeoutSeconds": 5, "failureThreshold": 3, "successThreshold": 1,
        },
        "ports": [{"name": port_name, "containerPort": port, "protocol": "TCP"}],
        // Older Gardeners set a memory limit.
        "resources": {"requests": {"cpu": "10m", "memory": "20M"}, "limits": null},
        "securityContext": {"allowPrivilegeEscalation": false},
        "volumeMounts": [{"name": "kubeconfig", "mountPath": KUBECONFIG_DIRECTORY, "readOnly": true}],
    })
}

fn disruption_budget() -> Manifest {
    let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": selector()}, "unhealthyPodEvictionPolicy": "AlwaysAllow"});
    Manifest::new(DISRUPTION_BUDGET, NAME, json!({"metadata": {"labels": selector()}, "spec": spec}))
}

fn autoscaler() -> Manifest {
    let spec = json!({
        "targetRef": {"apiVersion": Deployment::KIND.api_version, "kind": Deployment::KIND.name, "name": NAME},
        "updatePolicy": {"updateMode": "InPlaceOrRecreate"},
        "resourcePolicy": {"containerPolicies": [
            {"containerName": NAME, "controlledValues": "RequestsOnly", "minAllowed": null, "maxAllowed": null},
            {"containerName": "*", "mode": "Off"},
        ]},
    });
    Manifest::new(
        AUTOSCALER,
        format!("{NAME}-vpa"),
        json!({"metadata": {"labels": {WEBHOOK_LABEL: "true"}}, "spec": spec}),
    )
}
