//! What a Plant's kubeconfig may hold, and what a probe of its cluster means.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    resources::{
        Whole,
        gardener::{conditions::Status, plant::Plant},
        json,
        kubernetes::Node,
    },
    rules::conditions::{self, Finding, name_some},
};

const API_SERVER_AVAILABLE: &str = "APIServerAvailable";
const EVERY_NODE_READY: &str = "EveryNodeReady";
const UNKNOWN: &str = "<unknown>";

/// Anything else would run a program, read a file of Espalier's or send its requests elsewhere.
const ALLOWED: [(&str, &str, &[&str]); 2] = [
    (
        "/clusters",
        "cluster",
        &["server", "certificate-authority-data", "insecure-skip-tls-verify", "tls-server-name", "disable-compression"],
    ),
    ("/users", "user", &["token", "username", "password", "client-certificate-data", "client-key-data"]),
];

/// A kubeconfig is a user's input. The error never quotes a value of it.
pub fn vet_kubeconfig(text: &[u8]) -> Result<Value, String> {
    // Aliases can make a short text very long.
    let budget = serde_saphyr::budget! { max_nodes: 10_000, max_total_scalar_bytes: 1 << 20 };
    let options = serde_saphyr::options! { emit_comments: false, budget: budget };
    let kubeconfig = serde_saphyr::from_slice_with_options(text, options).map(json::without_nulls);
    let kubeconfig = kubeconfig
        .ok()
        .filter(Value::is_object)
        .ok_or("the kubeconfig is not one YAML document of at most 10,000 values and 1 MiB")?;
    for (list, member, allowed) in ALLOWED {
        for entry in json::items(&kubeconfig, list) {
            let fields = entry.get(member).and_then(Value::as_object);
            let mut names = fields.ok_or(format!("the kubeconfig has an entry without a {member}"))?.keys();
            if let Some(name) = names.find(|name| *name != "extensions" && !allowed.contains(&name.as_str())) {
                return Err(format!(
                    "the kubeconfig sets {name:.40?} on a {member}, which is not allowed; embed a token or certificates"
                ));
            }
        }
    }
    let is_https = |cluster: &Value| json::text(cluster, "/cluster/server").starts_with("https://");
    if !json::items(&kubeconfig, "/clusters").iter().all(is_https) {
        return Err("the kubeconfig names a server that does not start with https://".into());
    }
    Ok(kubeconfig)
}

/// What the cluster answered. An error is a sentence without its full stop.
#[derive(Debug)]
pub struct Probe {
    /// The error also says whether the server answered at all.
    pub health: Result<(), (bool, String)>,
    pub version: Option<String>,
    pub nodes: Result<Vec<NodeSummary>, String>,
}

/// Its size is bounded, whatever the outside cluster sends.
#[derive(Debug)]
pub struct NodeSummary {
    name: String,
    is_healthy: bool,
    cloud: Value,
}

impl NodeSummary {
    pub fn of(node: &Node) -> Self {
        Self { name: format!("{:.253}", node.metadata.name), is_healthy: node.problem().is_none(), cloud: cloud(node) }
    }
}

#[derive(Debug)]
pub struct Report {
    pub findings: [Finding; 2],
    cluster_info: Option<Value>,
}

impl Report {
    /// For a Plant whose kubeconfig is missing or refused.
    pub fn unreachable(cause: &str) -> Self {
        let down = |r#type, reason| Finding::new(r#type, Status::False, reason, format!("Cannot connect: {cause}."));
        // The second reason is spelt as Gardener wrote it.
        let findings = [down(API_SERVER_AVAILABLE, "APIServerDown"), down(EVERY_NODE_READY, "Nodes not reachable")];
        Self { findings, cluster_info: None }
    }

    pub fn of(Probe { health, version, nodes }: &Probe) -> Self {
        let (status, reason, message) = match health {
            Ok(()) => (Status::True, "HealthzRequestSucceeded", "/healthz has succeeded.".to_owned()),
            Err((true, cause)) => (Status::False, "HealthzRequestError", format!("/healthz has failed: {cause}.")),
            Err((false, cause)) => (Status::False, "HealthzRequestFailed", format!("/healthz has failed: {cause}.")),
        };
        let available = Finding::new(API_SERVER_AVAILABLE, status, reason, message);
        let unhealthy = |nodes: &[NodeSummary]| -> Vec<String> {
            nodes.iter().filter(|node| !node.is_healthy).map(|node| node.name.clone()).collect()
        };
        let (status, reason, message) = match nodes.as_deref().map(unhealthy) {
            Err(cause) => (Status::False, "Nodes not reachable", format!("Cannot list the nodes: {cause}.")),
            Ok(names) if names.is_empty() => (Status::True, "EveryNodeReady", "Every node is ready.".to_owned()),
            Ok(names) => {
                (Status::False, "NodesUnhealthy", format!("These nodes are not healthy: {}", name_some(&names)))
            }
        };
        let cluster_info = version.as_ref().zip(nodes.as_ref().ok()).map(|(version, nodes)| {
            let cloud = nodes.first().map_or_else(|| cloud(&Node::default()), |node| node.cloud.clone());
            json!({"cloud": cloud, "kubernetes": {"version": format!("{version:.100}")}})
        });
        Self { findings: [available, Finding::new(EVERY_NODE_READY, status, reason, message)], cluster_info }
    }

    pub fn is_in(&self, plant: &Plant) -> bool {
        let version = |info: &Value| !json::text(info, "/kubernetes/version").is_empty();
        self.findings.iter().all(|finding| finding.is_in(&plant.status.conditions))
            && plant.status.observed_generation == plant.metadata.generation
            && plant.status.cluster_info.as_ref().filter(|info| version(info)) == self.cluster_info.as_ref()
    }

    pub fn status_patch(&self, plant: &Whole<Plant>, now: Timestamp) -> Value {
        json!({"status": {
            "conditions": conditions::apply(json::items(&plant.json, "/status/conditions"), &self.findings, now),
            "observedGeneration": plant.view.metadata.generation,
            "clusterInfo": self.cluster_info,
        }})
    }
}

fn cloud(node: &Node) -> Value {
    let r#type = node.spec.provider_id.split_once("://").map_or(UNKNOWN, |(r#type, _)| r#type);
    let labels = ["region", "zone"].into_iter().flat_map(|level| {
        ["topology.kubernetes.io", "failure-domain.beta.kubernetes.io"].map(|domain| format!("{domain}/{level}"))
    });
    let region = labels.into_iter().find_map(|label| node.metadata.labels.get(&label)).unwrap_or(UNKNOWN);
    json!({"type": format!("{type:.100}"), "region": format!("{region:.100}")})
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "clusters:\n- name: a\n  cluster:\n    server: https://a.example\nusers:\n- name: a\n  user:\n    token: private\n";

    #[test]
    fn a_kubeconfig_reads_the_same_however_it_was_saved() {
        let clean = vet_kubeconfig(CLEAN.as_bytes()).unwrap();
        for text in [CLEAN.replace('\n', "\r\n"), format!("\u{feff}# mine\n---\n{CLEAN}"), clean.to_string()] {
            assert_eq!(vet_kubeconfig(text.as_bytes()), Ok(clean.clone()), "{text:?}");
        }
    }

    #[test]
    fn aliases_count_as_what_they_stand_for() {
        let text = format!("{CLEAN}a: &a [{}]\nb: [{}]\n", ["x"; 200].join(","), ["*a"; 60].join(","));
        assert!(vet_kubeconfig(text.as_bytes()).unwrap_err().contains("10,000 values"));
    }

    #[test]
    fn a_kubeconfig_may_hold_nothing_that_acts_on_our_side() {
        let user = |field: &str| CLEAN.replace("token: private", field);
        let cluster = |field: &str| CLEAN.replace("    server", &format!("    {field}\n    server"));
        for (text, cause) in [
            (user("exec: {command: private}"), "exec"),
            (user("<<: {exec: {command: private}}"), "exec"),
            (user("auth-provider: {name: gcp, config: {cmd-path: private}}"), "auth-provider"),
            (user("tokenFile: /private"), "tokenFile"),
            (user("client-key: /private"), "client-key"),
            (user("client-certificate: /private"), "client-certificate"),
            (user("[private]"), "without a user"),
            (cluster("certificate-authority: /private"), "certificate-authority"),
            (cluster("proxy-url: http://private"), "proxy-url"),
            (CLEAN.replace("https", "http"), "https://"),
            (format!("{CLEAN}---\n{CLEAN}"), "one YAML document"),
            (format!("{CLEAN}  - private"), "one YAML document"),
        ] {
            let error = vet_kubeconfig(text.as_bytes()).unwrap_err();
            assert!(error.contains(cause) && !error.contains("private"), "{error}");
        }
    }
}
