//! A Cluster's status, derived from the workloads of its control plane.

use std::sync::Arc;

use serde_json::Map;

use super::{
    lifecycle::{self, INITIALIZED, SEED_RESOURCES_UP_TO_DATE},
    status_edit::{ConditionUpdate, StatusEdit},
};
use crate::resources::{
    full,
    kubermatic::{
        Cluster,
        ComponentHealth::{self, Down, Provisioning, Up},
        ExtendedHealth,
    },
    workloads::{Deployment, StatefulSet, WorkloadSpec, WorkloadStatus},
};

/// The workloads in a Cluster's namespace.
#[derive(Clone, Debug, Default)]
pub struct ControlPlane {
    pub deployments: Vec<Arc<Deployment>>,
    pub stateful_sets: Vec<Arc<StatefulSet>>,
}

impl ControlPlane {
    /// The health of the components that can be judged from the seed. Others have other writers.
    fn health(&self, konnectivity: bool) -> ExtendedHealth {
        let deployment = |name: &str| {
            let found = self.deployments.iter().find(|deployment| deployment.metadata.name == name)?;
            Some(workload_health(found.spec, found.status, 1))
        };
        let required = |name: &str| deployment(name).unwrap_or(Down);
        let etcd = self.stateful_sets.iter().find(|set| set.metadata.name == "etcd");
        let apiserver = required("apiserver");

        let mut health = vec![
            ("apiserver", apiserver.clone()),
            ("controller", required("controller-manager")),
            ("scheduler", required("scheduler")),
            ("userClusterControllerManager", required("usercluster-controller")),
            ("etcd", etcd.map_or(Down, |etcd| workload_health(etcd.spec, etcd.status, 2))),
            // The Konnectivity server runs in the API server's pods.
            if konnectivity { ("konnectivity", apiserver.clone()) } else { ("openvpn", required("openvpn-server")) },
        ];
        match [deployment("machine-controller"), deployment("machine-controller-webhook")] {
            [None, None] => {}
            [Some(Up), Some(Up)] if apiserver == Up => health.push(("machineController", Up)),
            [Some(Provisioning), _] | [_, Some(Provisioning)] if apiserver == Up => {
                health.push(("machineController", Provisioning));
            }
            _ => health.push(("machineController", Down)),
        }
        health.into_iter().map(|(component, status)| (component.to_owned(), status)).collect()
    }

    fn is_up_to_date(&self) -> bool {
        let all_equal = |spec: WorkloadSpec, status: WorkloadStatus, settled: i32| {
            [status.updated_replicas, status.ready_replicas, settled] == [spec.replicas; 3]
        };
        !(self.deployments.is_empty() && self.stateful_sets.is_empty())
            && self.deployments.iter().all(|it| all_equal(it.spec, it.status, it.status.available_replicas))
            && self.stateful_sets.iter().all(|it| all_equal(it.spec, it.status, it.status.current_replicas))
    }
}

fn workload_health(spec: WorkloadSpec, status: WorkloadStatus, minimum_ready: i32) -> ComponentHealth {
    if status.ready_replicas < minimum_ready {
        Down
    } else if [status.replicas, status.updated_replicas, status.ready_replicas] == [spec.replicas; 3] {
        Up
    } else {
        Provisioning
    }
}

/// The edit that brings health, the derived conditions and the phase up to date in one write.
/// The texts are KKP's, so that a hand-over in either direction changes nothing.
pub fn derive_status(cluster: &Cluster, control_plane: &ControlPlane, version: &str) -> StatusEdit {
    let health = control_plane.health(cluster.spec.cluster_network.konnectivity_enabled);
    let up_to_date = control_plane.is_up_to_date();
    let message = if up_to_date {
        "All control plane components are up to date"
    } else {
        "Some control plane components did not finish updating"
    };
    let resources = ConditionUpdate::new(SEED_RESOURCES_UP_TO_DATE, up_to_date, "ClusterUpdateSuccessful", message);

    let mut next = cluster.clone();
    next.status.extended_health.extend(health.clone());
    next.status.conditions.entry(resources.r#type.clone()).or_default().status.clone_from(&resources.status);
    let initialized = lifecycle::is_initialized(&next, Some(version));

    let mut set_conditions = vec![resources];
    if health.get("etcd").is_some_and(|etcd| *etcd == Up) {
        let message = "Etcd Cluster has been initialized successfully";
        set_conditions.push(ConditionUpdate::new("EtcdClusterInitialized", true, "", message));
    }
    if initialized {
        set_conditions.push(ConditionUpdate::new(INITIALIZED, true, "", "Cluster has been initialized successfully"));
    }
    let patch = Map::from_iter([
        ("extendedHealth".to_owned(), full::to_json(&lifecycle::shown_health(health, initialized))),
        ("phase".to_owned(), lifecycle::phase(cluster, initialized).as_str().into()),
    ]);
    StatusEdit { set_conditions, remove_conditions: Vec::new(), patch }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::View, testing::view};

    fn workload<K: View>(name: &str, wanted: i32, ready: i32) -> Arc<K> {
        Arc::new(view(json!({
            "metadata": {"name": name},
            "spec": {"replicas": wanted},
            "status": {
                "replicas": wanted, "updatedReplicas": wanted, "currentReplicas": wanted,
                "readyReplicas": ready, "availableReplicas": ready,
            },
        })))
    }

    #[test]
    fn etcd_needs_a_quorum_and_is_up_only_when_complete() {
        for (ready, expected) in [(1, Down), (2, Provisioning), (3, Up)] {
            let plane = ControlPlane { stateful_sets: vec![workload("etcd", 3, ready)], ..ControlPlane::default() };
            assert_eq!(plane.health(false)["etcd"], expected);
            assert_eq!(plane.is_up_to_date(), ready == 3);
        }
        assert!(!ControlPlane::default().is_up_to_date());
    }

    #[test]
    fn dependent_components_follow_the_api_server() {
        let plane = |apiserver_ready, with_webhook: bool| {
            let mut deployments = vec![workload("apiserver", 1, apiserver_ready), workload("machine-controller", 1, 1)];
            deployments.extend(with_webhook.then(|| workload("machine-controller-webhook", 1, 1)));
            ControlPlane { deployments, ..ControlPlane::default() }
        };
        assert_eq!(plane(1, true).health(true)["konnectivity"], Up);
        assert!(!plane(1, true).health(true).contains_key("openvpn"));
        assert_eq!(plane(1, true).health(false)["openvpn"], Down);
        assert_eq!(plane(1, true).health(true)["machineController"], Up);
        assert_eq!(plane(1, false).health(true)["machineController"], Down);
        assert_eq!(plane(0, true).health(true)["machineController"], Down);
        assert!(!ControlPlane::default().health(true).contains_key("machineController"));
    }
}
