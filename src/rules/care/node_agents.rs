//! Whether each Node's agent is alive, and has applied its pool's latest configuration.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;

use super::{names::CareReason, workloads::Problem};
use crate::{
    resources::{
        annotations::{APPLIED_CONFIG_ANNOTATION, NODE_CONFIG_ANNOTATION},
        full::Typed,
        kubernetes::{Node, Secret},
    },
    rules::{
        policy::time_left,
        shoot::{nodes::agent, pools::AGENT_SECRET_LABEL},
    },
};

/// The first problem among the pools' Nodes. `secrets` and `leases` are those of the Shoot's `kube-system`.
pub fn problem(nodes: &[Arc<Node>], secrets: &[Arc<Secret>], leases: &[Lease], now: Timestamp) -> Option<Problem> {
    nodes.iter().find_map(|node| {
        let name = &node.metadata.name;
        let secret_name = node.metadata.labels.get(AGENT_SECRET_LABEL)?;
        let lease_name = agent::lease_name(name);
        if !leases.iter().any(|lease| lease.name() == lease_name && is_current(lease, now)) {
            let message =
                format!("The node agent of Node {name} does not renew its Lease; read its unit's journal there.");
            return Some(Problem::new(CareReason::NodeAgentUnhealthy, message));
        }
        // A Node that is being replaced has no Secret any more.
        let secret = secrets.iter().find(|secret| secret.metadata.name == secret_name)?;
        let is_applied =
            node.metadata.annotation(APPLIED_CONFIG_ANNOTATION) == secret.metadata.annotation(NODE_CONFIG_ANNOTATION);
        let message = format!("Node {name} has not applied the configuration in Secret kube-system/{secret_name}.");
        (!is_applied).then(|| Problem::new(CareReason::OperatingSystemConfigOutdated, message))
    })
}

fn is_current(lease: &Lease, now: Timestamp) -> bool {
    let Some(spec) = &lease.spec else { return false };
    let lifetime =
        Duration::from_secs(spec.lease_duration_seconds.and_then(|it| it.try_into().ok()).unwrap_or_default());
    spec.renew_time.as_ref().is_some_and(|renewed| time_left(renewed.0, lifetime, now).is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn an_agent_must_be_alive_and_up_to_date() {
        let secrets =
            [Arc::new(view(json!({"metadata": {"name": "s", "annotations": {NODE_CONFIG_ANNOTATION: "new"}}})))];
        let spec = json!({"leaseDurationSeconds": 40, "renewTime": "1970-01-01T00:00:00.000000Z"});
        let leases =
            [serde_json::from_value(json!({"metadata": {"name": "gardener-node-agent-a"}, "spec": spec})).unwrap()];
        for (name, secret, applied, second, expected) in [
            ("a", "s", "new", 39, None),
            ("a", "of-an-earlier-spec", "old", 39, None),
            ("a", "s", "old", 39, Some(CareReason::OperatingSystemConfigOutdated)),
            ("a", "s", "new", 41, Some(CareReason::NodeAgentUnhealthy)),
            ("b", "s", "new", 0, Some(CareReason::NodeAgentUnhealthy)),
        ] {
            let metadata = json!({"name": name, "labels": {AGENT_SECRET_LABEL: secret}, "annotations": {APPLIED_CONFIG_ANNOTATION: applied}});
            let nodes = [Arc::new(view(json!({"metadata": metadata})))];
            let found = problem(&nodes, &secrets, &leases, Timestamp::from_second(second).unwrap());
            assert_eq!(found.map(|problem| problem.reason), expected, "{name} {secret} {applied} {second}");
        }
    }
}
