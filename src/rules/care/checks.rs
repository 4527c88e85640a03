//! What the objects of a control plane and a cluster's Nodes say about its health. The first failure wins.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;

use super::{CA_VALIDITIES, CONTROL_PLANE_HEALTHY, EVERY_NODE_READY};
use crate::{
    resources::{
        Meta, Whole,
        gardener::{
            Shoot,
            conditions::Status,
            installations::{ControllerRegistration, Handled},
        },
        json,
        kubernetes::Node,
        machines::MachineDeployment,
        workloads::{Deployment, MCM_DEPLOYMENT_NAME, MELTDOWN_ANNOTATION},
    },
    rules::{
        conditions::{Finding, name_some},
        policy::{days, time_left},
        shoot::{
            components::{self, API_SERVER, CONTROLLER_MANAGER, ETCDS, SCHEDULER},
            keys::VALID_UNTIL_LABEL,
            requests::POOL_LABEL,
        },
        versions,
    },
};

const HEARTBEAT_LIFETIME: Duration = Duration::from_mins(5);
const NODE_LEASE_LIFETIME: Duration = Duration::from_secs(40);

/// A reason and a message.
type Problem = (&'static str, String);

fn finding(r#type: &str, problem: Option<Problem>, reason: &str, message: &str) -> Finding {
    match problem {
        Some((reason, message)) => Finding::new(r#type, Status::False, reason, message),
        None => Finding::new(r#type, Status::True, reason, message),
    }
}

pub fn control_plane(shoot: &Shoot, deployments: &[Whole<Deployment>], etcds: &[Value]) -> Finding {
    let with_workers = [SCHEDULER, MCM_DEPLOYMENT_NAME].into_iter().filter(|_| !shoot.is_workerless());
    let of_deployment = |name: &str| {
        let Some(Whole { view, json }) = deployments.iter().find(|it| it.view.metadata.name == name) else {
            return Some(("DeploymentMissing", format!("Deployment {name} does not exist.")));
        };
        let is_available = json::text(json::condition(json, "Available"), "/status") == "True";
        if view.spec.replicas == 0 && view.metadata.annotation(MELTDOWN_ANNOTATION).is_some() {
            return Some(("ControllersScaledDown", format!("dependency-watchdog has stopped Deployment {name}.")));
        }
        let (available, wanted) = (view.status.available_replicas, view.spec.replicas);
        (!is_available || available == 0).then(|| {
            ("DeploymentUnhealthy", format!("Deployment {name} has {available} of {wanted} pod(s) available."))
        })
    };
    let of_etcd = |name: &str| {
        let Some(etcd) = etcds.iter().find(|it| json::key(it).name == name) else {
            return Some(("EtcdMissing", format!("Etcd {name} does not exist.")));
        };
        let backup = json::condition(etcd, "BackupReady");
        if components::replicas(etcd) == 0 || !json::is_true(etcd, "/status/ready") {
            return Some(("EtcdUnhealthy", format!("Etcd {name} is not ready.")));
        }
        (json::text(backup, "/status") == "False").then(|| {
            ("EtcdUnhealthy", format!("The backup of Etcd {name} fails: {:.500}", json::text(backup, "/message")))
        })
    };
    let problem = [API_SERVER, CONTROLLER_MANAGER].into_iter().chain(with_workers).find_map(of_deployment);
    let problem = problem.or_else(|| ETCDS.into_iter().find_map(of_etcd));
    finding(
        CONTROL_PLANE_HEALTHY,
        problem,
        "ControlPlaneRunning",
        "The control plane's Deployments and Etcds are ready.",
    )
}

/// `renewals` are those of the Nodes' Leases.
pub fn nodes(
    shoot: &Whole<Shoot>,
    nodes: &[Arc<Node>],
    renewals: &[Option<Timestamp>],
    machines: &[Whole<MachineDeployment>],
    now: Timestamp,
) -> Finding {
    let of_pool = |pool: &Value| {
        let name = json::text(pool, "/name");
        let members: Vec<_> = nodes.iter().filter(|node| node.metadata.labels.get(POOL_LABEL) == Some(name)).collect();
        if let Some((node, problem)) = members.iter().find_map(|node| Some((&node.metadata.name, node.problem()?))) {
            return Some(("NodeUnhealthy", format!("Node {node} of pool {name} reports {problem}.")));
        }
        let wanted = json::member(pool, "/kubernetes/version").or(shoot.json.pointer("/spec/kubernetes/version"));
        let wanted = wanted.and_then(Value::as_str).and_then(versions::parse);
        let lags = |node: &&&Arc<Node>| {
            let pair = versions::parse(&node.status.node_info.kubelet_version).zip(wanted.as_ref());
            pair.is_some_and(|(has, wanted)| has.minor == wanted.minor && has.patch != wanted.patch)
        };
        if let Some(node) = members.iter().find(lags) {
            return Some((
                "KubeletVersionMismatch",
                format!("Node {} has another patch version than its pool.", node.metadata.name),
            ));
        }
        let (count, minimum) = (members.len(), usize::try_from(json::number(pool, "/minimum")).unwrap_or_default());
        (count < minimum).then(|| ("MissingNodes", format!("Pool {name} has {count} of at least {minimum} Node(s).")))
    };
    let scaling = || {
        let count = nodes.iter().filter(|node| node.metadata.labels.get(POOL_LABEL).is_some()).count();
        let wanted = machines.iter().filter_map(|it| usize::try_from(it.view.spec.replicas).ok()).sum();
        let reason = if count < wanted { "NodesScalingUp" } else { "NodesScalingDown" };
        (count != wanted).then(|| (reason, format!("There are {count} Node(s) for {wanted} wanted machine(s).")))
    };
    let silence = || {
        let is_expired =
            |time: &&Option<Timestamp>| time.and_then(|it| time_left(it, NODE_LEASE_LIFETIME, now)).is_none();
        let expired = renewals.iter().filter(is_expired).count();
        (expired > 0 && expired * 5 >= renewals.len()).then(|| {
            ("TooManyExpiredNodeLeases", format!("{expired} of {} Nodes no longer renew their Lease.", renewals.len()))
        })
    };
    let problem = json::items(&shoot.json, "/spec/provider/workers").iter().find_map(of_pool);
    finding(EVERY_NODE_READY, problem.or_else(scaling).or_else(silence), EVERY_NODE_READY, "Every Node is ready.")
}

/// What an extension says of its resource under one of a Shoot's condition types.
#[derive(Debug)]
pub struct ExtensionReport {
    kind: &'static str,
    resource: Value,
    /// When the extension last renewed its Lease.
    heartbeat: Option<Timestamp>,
}

impl ExtensionReport {
    /// An extension runs in `extension-<its registration>`, to which an installation adds a suffix.
    pub fn new(
        kind: &'static str,
        resource: Value,
        registrations: &[Arc<ControllerRegistration>],
        heartbeats: &[Value],
    ) -> Self {
        let handles = |it: &Handled| it.kind == kind && it.r#type == json::text(&resource, "/spec/type");
        let is_its = |lease: &&Value| {
            let name = json::text(lease, "/metadata/namespace").strip_prefix("extension-").unwrap_or_default();
            let names = [name, name.rsplit_once('-').unwrap_or_default().0];
            registrations
                .iter()
                .any(|it| names.contains(&it.metadata.name.as_str()) && it.spec.resources.iter().any(handles))
        };
        let heartbeat =
            heartbeats.iter().filter(is_its).filter_map(|lease| json::time_at(lease, "/spec/renewTime")).max();
        Self { kind, resource, heartbeat }
    }
}

/// `None` if no extension reports on `type`.
pub fn extensions(r#type: &str, reports: &[ExtensionReport], now: Timestamp) -> Option<Finding> {
    let judge = |ExtensionReport { kind, resource, heartbeat }: &ExtensionReport| {
        let (said, name) = (json::condition(resource, r#type), json::key(resource).name);
        let message = format!("{kind} {name} reports: {:.500}", json::text(said, "/message"));
        let codes = json::items(said, "/codes").iter().filter_map(Value::as_str).map(Into::into).collect();
        let finding = |status, reason: &str| Finding {
            codes,
            ..Finding::new(r#type, status, &format!("{kind}{reason}"), message)
        };
        Some(match said.get("status")?.as_str()? {
            _ if heartbeat.and_then(|time| time_left(time, HEARTBEAT_LIFETIME, now)).is_none() => {
                let message =
                    format!("The extension of {kind} {name} has no current Lease gardener-extension-heartbeat.");
                Finding::new(r#type, Status::Unknown, &format!("{kind}OutdatedHealthCheckReport"), message)
            }
            "True" => {
                Finding::new(r#type, Status::True, "ExtensionsHealthy", "Only what extensions report is checked.")
            }
            "Progressing" => finding(Status::Progressing, json::text(said, "/reason")),
            _ => finding(Status::False, "UnhealthyReport"),
        })
    };
    reports.iter().filter_map(judge).rev().max_by_key(|finding| finding.status)
}

/// `None` unless a CA has less than a year left.
pub fn expiring_authorities<'a>(secrets: impl IntoIterator<Item = &'a Meta>, now: Timestamp) -> Option<Finding> {
    let is_expiring = |secret: &&Meta| {
        let until = secret.labels.get(VALID_UNTIL_LABEL).and_then(|it| Timestamp::from_second(it.parse().ok()?).ok());
        secret.labels.get("persist") == Some("true")
            && until.is_some_and(|until| time_left(now, days(365), until).is_some())
    };
    let names: Vec<&str> = secrets.into_iter().filter(is_expiring).map(|secret| secret.name.as_str()).collect();
    let message = format!("These CAs expire within a year, and Espalier cannot rotate them: {}.", name_some(&names));
    (!names.is_empty()).then(|| Finding::new(CA_VALIDITIES, Status::False, "ExpiringCACertificates", message))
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
        let shoot = json!({"spec": {"kubernetes": {"version": "1.34.3"}, "provider": {"workers": [{"name": "a", "minimum": 1}]}}});
        let shoot = Whole::decode(shoot).unwrap();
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
            let machines = [Whole::decode(json!({"spec": {"replicas": wanted}})).unwrap()];
            assert_eq!(nodes(&shoot, &present, &[Some(at(renewed))], &machines, at(100)).reason, reason);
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
