//! What the objects of a control plane and a cluster's Nodes say about its health. The first failure wins.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;

use super::{
    heartbeat,
    names::{CA_VALIDITIES, CONTROL_PLANE_HEALTHY, CareReason, EVERY_NODE_READY},
    workloads::{Problem, Workloads},
};
use crate::{
    resources::{
        Meta,
        full::{
            Typed,
            extensions::AnyExtension,
            gardener::{Shoot, pool::Pool},
        },
        gardener::{conditions::Status, installations::ControllerRegistration},
        kubernetes::Node,
        machines::MachineDeployment,
    },
    rules::{
        conditions::{Finding, name_some},
        policy::{days, time_left},
        shoot::{
            components,
            keys::{PERSIST_LABEL, VALID_UNTIL_LABEL},
            pools::POOL_LABEL,
        },
        versions,
    },
};

const NODE_LEASE_LIFETIME: Duration = Duration::from_secs(40);

/// A condition that is true for this `reason` and with this `message`, unless there is a problem.
pub fn finding(r#type: &str, problem: Option<Problem>, reason: CareReason, message: &str) -> Finding {
    match problem {
        Some(problem) => Finding::new(r#type, Status::False, problem.reason, problem.message),
        None => Finding::new(r#type, Status::True, reason, message),
    }
}

/// Whether every component that the Shoot should have is running.
pub fn control_plane(shoot: &Shoot, workloads: &Workloads) -> Finding {
    let problem = components::wanted_by(shoot).find_map(|component| component.problem(workloads));
    let message = "The control plane's Deployments and Etcds are ready.";
    finding(CONTROL_PLANE_HEALTHY, problem, CareReason::ControlPlaneRunning, message)
}

/// What each check of a Shoot's Nodes has found.
#[derive(Default)]
pub struct NodeProblems {
    /// Why a machine has not become a Node.
    pub joining: Option<Problem>,
    /// From [`node_problem`].
    pub of_nodes: Option<Problem>,
    pub of_agents: Option<Problem>,
}

/// The condition about the Shoot's Nodes. A machine that does not join comes first, since it explains a missing Node.
pub fn nodes(problems: NodeProblems) -> Finding {
    let problem = problems.joining.or(problems.of_nodes).or(problems.of_agents);
    finding(EVERY_NODE_READY, problem, CareReason::EveryNodeReady, "Every Node is ready.")
}

/// Whether the Shoot lacks Nodes that it should have, or they are unwell. `renewals` are those of their Leases.
pub fn node_problem(
    shoot: &Shoot,
    nodes: &[Arc<Node>],
    renewals: &[Option<Timestamp>],
    machines: &[MachineDeployment],
    now: Timestamp,
) -> Option<Problem> {
    let in_pool = shoot.spec.provider.workers.iter().find_map(|pool| pool_problem(shoot, pool, nodes));
    in_pool.or_else(|| count_problem(nodes, machines)).or_else(|| lease_problem(renewals, now))
}

fn pool_problem(shoot: &Shoot, pool: &Pool, nodes: &[Arc<Node>]) -> Option<Problem> {
    let name = pool.name.as_str();
    let members: Vec<_> = nodes.iter().filter(|node| node.metadata.labels.get(POOL_LABEL) == Some(name)).collect();
    if let Some((node, problem)) = members.iter().find_map(|node| Some((&node.metadata.name, node.problem()?))) {
        return Some(Problem::new(CareReason::NodeUnhealthy, format!("Node {node} of pool {name} reports {problem}.")));
    }
    let wanted = versions::parse(shoot.kubelet_version(pool));
    let lags = |node: &Node| {
        let pair = versions::parse(&node.status.node_info.kubelet_version).zip(wanted.as_ref());
        pair.is_some_and(|(has, wanted)| has.minor == wanted.minor && has.patch != wanted.patch)
    };
    if let Some(node) = members.iter().find(|node| lags(node)) {
        let message = format!("Node {} has another patch version than its pool.", node.metadata.name);
        return Some(Problem::new(CareReason::KubeletVersionMismatch, message));
    }
    let minimum = usize::try_from(pool.minimum.unwrap_or_default()).unwrap_or_default();
    let message = format!("Pool {name} has {} of at least {minimum} Node(s).", members.len());
    (members.len() < minimum).then(|| Problem::new(CareReason::MissingNodes, message))
}

fn count_problem(nodes: &[Arc<Node>], machines: &[MachineDeployment]) -> Option<Problem> {
    let count = nodes.iter().filter(|node| node.metadata.labels.get(POOL_LABEL).is_some()).count();
    let wanted = machines.iter().filter_map(|it| usize::try_from(it.spec.replicas).ok()).sum();
    let reason = if count < wanted { CareReason::NodesScalingUp } else { CareReason::NodesScalingDown };
    (count != wanted)
        .then(|| Problem::new(reason, format!("There are {count} Node(s) for {wanted} wanted machine(s).")))
}

fn lease_problem(renewals: &[Option<Timestamp>], now: Timestamp) -> Option<Problem> {
    let is_expired = |time: &&Option<Timestamp>| time.and_then(|it| time_left(it, NODE_LEASE_LIFETIME, now)).is_none();
    let expired = renewals.iter().filter(is_expired).count();
    let message = format!("{expired} of {} Nodes no longer renew their Lease.", renewals.len());
    (expired > 0 && expired * 5 >= renewals.len()).then(|| Problem::new(CareReason::TooManyExpiredNodeLeases, message))
}

/// What an extension says of its object under one of a Shoot's condition types.
#[derive(Debug)]
pub struct ExtensionReport {
    kind: &'static str,
    resource: AnyExtension,
    /// When the extension last renewed its Lease.
    heartbeat: Option<Timestamp>,
}

impl ExtensionReport {
    /// Finds the heartbeat of the object's extension.
    pub fn new(
        kind: &'static str,
        resource: AnyExtension,
        registrations: &[Arc<ControllerRegistration>],
        heartbeats: &[Lease],
    ) -> Self {
        let heartbeat = heartbeat::latest(kind, &resource.spec.r#type, registrations, heartbeats);
        Self { kind, resource, heartbeat }
    }

    fn finding(&self, r#type: &str, now: Timestamp) -> Option<Finding> {
        let kind = self.kind;
        let name = self.resource.name();
        let said = self.resource.status.conditions.iter().find(|condition| condition.r#type == r#type)?;
        let quoting = |status, reason: &str| {
            let message = format!("{kind} {name} reports: {:.500}", said.message.as_deref().unwrap_or_default());
            Finding { codes: said.codes.clone(), ..Finding::new(r#type, status, format!("{kind}{reason}"), message) }
        };
        Some(match said.status? {
            _ if !heartbeat::is_current(self.heartbeat, now) => {
                let message = format!("The extension of {kind} {name} has no current Lease {}.", heartbeat::LEASE);
                Finding::new(r#type, Status::Unknown, format!("{kind}OutdatedHealthCheckReport"), message)
            }
            Status::True => {
                let message = "Only what extensions report is checked.";
                Finding::new(r#type, Status::True, CareReason::ExtensionsHealthy, message)
            }
            Status::Progressing => quoting(Status::Progressing, said.reason.as_deref().unwrap_or_default()),
            Status::Unknown | Status::False => quoting(Status::False, "UnhealthyReport"),
        })
    }
}

/// The worst that any extension reports under a condition type, if any does.
pub fn extensions(r#type: &str, reports: &[ExtensionReport], now: Timestamp) -> Option<Finding> {
    reports.iter().filter_map(|report| report.finding(r#type, now)).rev().max_by_key(|finding| finding.status)
}

/// The constraint that names the CAs which have less than a year left, if there are any.
pub fn expiring_authorities<'a>(secrets: impl IntoIterator<Item = &'a Meta>, now: Timestamp) -> Option<Finding> {
    let is_expiring = |secret: &&Meta| {
        let until = secret.labels.get(VALID_UNTIL_LABEL).and_then(|it| Timestamp::from_second(it.parse().ok()?).ok());
        secret.labels.get(PERSIST_LABEL) == Some("true")
            && until.is_some_and(|until| time_left(now, days(365), until).is_some())
    };
    let names: Vec<&str> = secrets.into_iter().filter(is_expiring).map(|secret| secret.name.as_str()).collect();
    let message = format!("These CAs expire within a year, so rotate them: {}.", name_some(&names));
    (!names.is_empty()).then(|| Finding::new(CA_VALIDITIES, Status::False, CareReason::ExpiringCACertificates, message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::kubernetes::Secret, testing::view};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn nodes_are_judged_by_pool_then_by_count_then_by_their_leases() {
        let provider = json!({"workers": [{"name": "a", "minimum": 1}]});
        let shoot = json!({"spec": {"kubernetes": {"version": "1.34.3"}, "provider": provider}});
        let shoot = serde_json::from_value(shoot).unwrap();
        let node = |ready: &str, version: &str| {
            let status =
                json!({"conditions": [{"type": "Ready", "status": ready}], "nodeInfo": {"kubeletVersion": version}});
            vec![Arc::new(view::<Node>(json!({"metadata": {"labels": {POOL_LABEL: "a"}}, "status": status})))]
        };
        for (present, wanted, renewed, reason) in [
            (node("True", "v1.34.3"), 1, 99, "EveryNodeReady"),
            (node("True", "v1.33.1"), 1, 99, "EveryNodeReady"),
            (node("Unknown", "v1.34.3"), 1, 99, "NodeUnhealthy"),
            (node("True", "v1.34.1"), 1, 99, "KubeletVersionMismatch"),
            (Vec::new(), 1, 99, "MissingNodes"),
            (node("True", "v1.34.3"), 2, 99, "NodesScalingUp"),
            (node("True", "v1.34.3"), 1, 50, "TooManyExpiredNodeLeases"),
        ] {
            let machines = [view(json!({"spec": {"replicas": wanted}}))];
            let of_nodes = node_problem(&shoot, &present, &[Some(at(renewed))], &machines, at(100));
            assert_eq!(nodes(NodeProblems { of_nodes, ..NodeProblems::default() }).reason, reason);
        }
    }

    #[test]
    fn a_report_counts_only_while_its_extension_is_alive() {
        for (status, heartbeat, expected) in [
            ("True", Some(900), (Status::True, "ExtensionsHealthy")),
            ("False", Some(900), (Status::False, "WorkerUnhealthyReport")),
            ("Progressing", Some(900), (Status::Progressing, "WorkerRolling")),
            ("True", Some(600), (Status::Unknown, "WorkerOutdatedHealthCheckReport")),
            ("True", None, (Status::Unknown, "WorkerOutdatedHealthCheckReport")),
        ] {
            let resource = json!({"status": {"conditions": [{"type": "A", "status": status, "reason": "Rolling"}]}});
            let resource = serde_json::from_value(resource).unwrap();
            let reports = [ExtensionReport { kind: "Worker", resource, heartbeat: heartbeat.map(at) }];
            let finding = extensions("A", &reports, at(1000)).unwrap();
            assert_eq!((finding.status, finding.reason.as_str()), expected);
            assert_eq!(extensions("B", &reports, at(1000)), None);
        }
    }

    #[test]
    fn a_ca_is_reported_in_its_last_year_and_after() {
        for (days_left, is_reported) in [(366, false), (364, true), (-1, true)] {
            let labels = json!({"persist": "true", VALID_UNTIL_LABEL: (days_left * 86_400).to_string()});
            let secret: Secret = view(json!({"metadata": {"labels": labels}}));
            assert_eq!(expiring_authorities([&secret.metadata], at(0)).is_some(), is_reported, "{days_left}");
        }
    }
}
