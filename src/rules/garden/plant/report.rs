//! Turns the answers of a Plant's cluster into the Plant's status.

use jiff::Timestamp;

use crate::{
    resources::{
        full,
        gardener::{
            conditions::Status,
            plant::{CloudInfo, ClusterInfo, KubernetesInfo, Plant},
        },
        kubernetes::Node,
    },
    rules::conditions::{self, Finding, name_some},
};

const API_SERVER_AVAILABLE: &str = "APIServerAvailable";
const EVERY_NODE_READY: &str = "EveryNodeReady";
const UNKNOWN: &str = "<unknown>";
/// The labels of a node that can stand for its region, from the best to the worst.
const REGION_LABELS: [&str; 4] = [
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/zone",
];

/// The reasons of a Plant's conditions, spelt as Gardener wrote them.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
enum Reason {
    #[strum(serialize = "APIServerDown")]
    ApiServerDown,
    HealthzRequestSucceeded,
    HealthzRequestError,
    HealthzRequestFailed,
    EveryNodeReady,
    NodesUnhealthy,
    #[strum(serialize = "Nodes not reachable")]
    NodesNotReachable,
}

/// What the cluster answered. Each cause is a sentence without its full stop.
#[derive(Debug)]
pub struct Probe {
    pub health: Result<(), HealthFailure>,
    pub version: Option<String>,
    pub nodes: Result<Vec<NodeSummary>, String>,
}

/// Why a cluster's health check has failed, with the cause.
#[derive(Debug)]
pub enum HealthFailure {
    NoAnswer(String),
    BadAnswer(String),
}

/// What is kept of one node. Its size is bounded, whatever the cluster sends.
#[derive(Debug)]
pub struct NodeSummary {
    name: String,
    is_healthy: bool,
    cloud: CloudInfo,
}

impl NodeSummary {
    /// Summarises a node.
    pub fn new(node: &Node) -> Self {
        Self { name: format!("{:.253}", node.metadata.name), is_healthy: node.problem().is_none(), cloud: cloud(node) }
    }
}

/// What a Plant's status is to say.
#[derive(Debug)]
pub struct Report {
    findings: [Finding; 2],
    cluster_info: Option<ClusterInfo>,
}

impl Report {
    /// The report on a Plant whose kubeconfig is missing or refused.
    pub fn unreachable(cause: &str) -> Self {
        let down = |r#type, reason| Finding::new(r#type, Status::False, reason, format!("Cannot connect: {cause}."));
        let findings =
            [down(API_SERVER_AVAILABLE, Reason::ApiServerDown), down(EVERY_NODE_READY, Reason::NodesNotReachable)];
        Self { findings, cluster_info: None }
    }

    /// The report on a cluster that was probed.
    pub fn from_probe(probe: &Probe) -> Self {
        Self { findings: [api_server_available(probe), every_node_ready(probe)], cluster_info: cluster_info(probe) }
    }

    /// The messages of the conditions, in one line.
    pub fn summary(&self) -> String {
        self.findings.each_ref().map(|finding| finding.message.as_str()).join(" ")
    }

    /// Whether the Plant's status says all this already.
    pub fn is_in(&self, plant: &Plant) -> bool {
        let shown_info = plant.status.cluster_info.as_ref().filter(|info| !info.kubernetes.version.is_empty());
        self.findings.iter().all(|finding| finding.is_in(&plant.status.conditions))
            && plant.status.observed_generation == plant.metadata.generation
            && shown_info == self.cluster_info.as_ref()
    }

    /// Writes the report into the Plant's status.
    pub fn record(&self, plant: &mut full::gardener::Plant, now: Timestamp) {
        conditions::record(&mut plant.status.conditions, &self.findings, now);
        plant.status.observed_generation = plant.metadata.generation;
        plant.status.cluster_info.clone_from(&self.cluster_info);
    }
}

fn api_server_available(probe: &Probe) -> Finding {
    let failed = |reason, cause| {
        Finding::new(API_SERVER_AVAILABLE, Status::False, reason, format!("/healthz has failed: {cause}."))
    };
    match &probe.health {
        Ok(()) => {
            Finding::new(API_SERVER_AVAILABLE, Status::True, Reason::HealthzRequestSucceeded, "/healthz has succeeded.")
        }
        Err(HealthFailure::BadAnswer(cause)) => failed(Reason::HealthzRequestError, cause),
        Err(HealthFailure::NoAnswer(cause)) => failed(Reason::HealthzRequestFailed, cause),
    }
}

fn every_node_ready(probe: &Probe) -> Finding {
    let failed = |reason, message| Finding::new(EVERY_NODE_READY, Status::False, reason, message);
    let nodes = match &probe.nodes {
        Ok(nodes) => nodes,
        Err(cause) => return failed(Reason::NodesNotReachable, format!("Cannot list the nodes: {cause}.")),
    };
    let unhealthy: Vec<&str> = nodes.iter().filter(|node| !node.is_healthy).map(|node| node.name.as_str()).collect();
    if unhealthy.is_empty() {
        Finding::new(EVERY_NODE_READY, Status::True, Reason::EveryNodeReady, "Every node is ready.")
    } else {
        failed(Reason::NodesUnhealthy, format!("These nodes are not healthy: {}", name_some(&unhealthy)))
    }
}

fn cluster_info(probe: &Probe) -> Option<ClusterInfo> {
    let version = probe.version.as_ref()?;
    let first_node = probe.nodes.as_ref().ok()?.first();
    Some(ClusterInfo {
        cloud: first_node.map_or_else(|| cloud(&Node::default()), |node| node.cloud.clone()),
        kubernetes: KubernetesInfo { version: format!("{version:.100}") },
    })
}

fn cloud(node: &Node) -> CloudInfo {
    let r#type = node.spec.provider_id.split_once("://").map_or(UNKNOWN, |(r#type, _)| r#type);
    let region = REGION_LABELS.into_iter().find_map(|label| node.metadata.labels.get(label)).unwrap_or(UNKNOWN);
    CloudInfo { r#type: format!("{type:.100}"), region: format!("{region:.100}") }
}
