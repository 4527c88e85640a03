//! What a Cluster's conditions and health say about it.
//!
//! `version` is the running KKP's. Where it is `None`, no condition counts as current.

use crate::resources::{
    annotations::{CCM_MIGRATION_ANNOTATION, CSI_MIGRATION_ANNOTATION},
    kubermatic::{
        Cluster, ClusterPhase,
        ComponentHealth::{Down, Provisioning, Up},
        ExtendedHealth,
    },
};

/// The condition that becomes True once, when the Cluster first has all that it needs.
pub const INITIALIZED: &str = "ClusterInitialized";
/// The condition that says whether every workload of the control plane has finished its rollout.
pub const SEED_RESOURCES_UP_TO_DATE: &str = "SeedResourcesUpToDate";
/// The condition whose reason says how far an update of Kubernetes has come.
pub const UPDATE_PROGRESS: &str = "UpdateProgress";
/// The condition that says whether every machine uses the external cloud provider.
pub const CCM_MIGRATED: &str = "CSIKubeletMigrationCompleted";
/// The condition of KKP's cloud controller.
pub const CLOUD_RECONCILED: &str = "CloudControllerReconciledSuccessfully";

/// The conditions of a successful reconciliation, in the order in which KKP reports them.
pub const REQUIRED_CONDITIONS: [&str; 5] = [
    "ClusterControllerReconciledSuccessfully",
    "AddonControllerReconciledSuccessfully",
    CLOUD_RECONCILED,
    "UpdateControllerReconciledSuccessfully",
    "MonitoringControllerReconciledSuccessfully",
];

const REQUIRED_COMPONENTS: [&str; 7] = [
    "apiserver",
    "scheduler",
    "controller",
    "etcd",
    "machineController",
    "cloudProviderInfrastructure",
    "userClusterControllerManager",
];

/// The required conditions that are not True, or were set by another version of KKP.
pub fn missing_conditions(cluster: &Cluster, version: Option<&str>) -> Vec<&'static str> {
    let is_current = |r#type: &str| {
        (cluster.status.conditions.get(r#type))
            .is_some_and(|condition| condition.is_true() && Some(condition.kubermatic_version.as_str()) == version)
    };
    REQUIRED_CONDITIONS.into_iter().filter(|r#type| !is_current(r#type)).collect()
}

/// The required components that are not up. Clusters at the edge have no machine controller.
pub fn unhealthy_components(cluster: &Cluster) -> Vec<&'static str> {
    let is_healthy = |component: &str| match cluster.status.extended_health.get(component) {
        Some(health) => *health == Up,
        None => component == "machineController",
    };
    REQUIRED_COMPONENTS.into_iter().filter(|component| !is_healthy(component)).collect()
}

/// Whether KKP keeps this component's health current. It leaves that of one that was switched off as it was.
pub fn is_in_use(cluster: &Cluster, component: &str) -> bool {
    let spec = &cluster.spec;
    match component {
        "konnectivity" => spec.cluster_network.konnectivity_enabled,
        "openvpn" => !spec.cluster_network.konnectivity_enabled,
        "kubernetesDashboard" => spec.kubernetes_dashboard.is_none_or(|feature| feature.enabled),
        "kubelb" => spec.kubelb.is_some_and(|feature| feature.enabled),
        "kyverno" => spec.kyverno.is_some_and(|feature| feature.enabled),
        _ => true,
    }
}

/// Whether a condition of this type turns True when its controller has succeeded.
///
/// KKP writes False whenever a controller asks to run again, which that of the CNI does after each success.
pub fn reports_success(r#type: &str) -> bool {
    r#type.ends_with("Successfully") && r#type != "CNIControllerReconciledSuccessfully"
}

/// The names of the Deployments or StatefulSets in the Cluster's namespace that stand behind a component.
pub fn workloads_of(component: &str) -> &'static [&'static str] {
    match component {
        "etcd" => &["etcd"],
        "apiserver" | "konnectivity" => &["apiserver"],
        "controller" => &["controller-manager"],
        "scheduler" => &["scheduler"],
        "machineController" => &["machine-controller", "machine-controller-webhook"],
        "userClusterControllerManager" => &["usercluster-controller"],
        "applicationController" => &["usercluster-controller", "usercluster-webhook"],
        "openvpn" => &["openvpn-server"],
        "operatingSystemManager" => &["operating-system-manager"],
        "kubernetesDashboard" => &["kubernetes-dashboard"],
        "kubelb" => &["kubelb-ccm"],
        "mlaGateway" => &["mla-gateway"],
        _ => &[],
    }
}

/// What keeps the Cluster from being initialised. Once it has been, nothing does.
pub fn waiting_for(cluster: &Cluster, version: Option<&str>) -> Vec<String> {
    if cluster.is_true(INITIALIZED) {
        return Vec::new();
    }
    let conditions = missing_conditions(cluster, version).into_iter().map(|r#type| {
        match (cluster.status.conditions.get(r#type).filter(|condition| condition.is_true()), version) {
            (None, _) => format!("condition {type} is not True"),
            (Some(_), None) => format!("condition {type} cannot be judged without KKP's version"),
            (Some(old), Some(version)) => format!("condition {type} is from {}, not {version}", old.kubermatic_version),
        }
    });
    let resources = (!cluster.is_true(SEED_RESOURCES_UP_TO_DATE))
        .then(|| format!("condition {SEED_RESOURCES_UP_TO_DATE} is not True"));
    let components = unhealthy_components(cluster).into_iter().map(|name| format!("component {name} is not up"));
    conditions.chain(resources).chain(components).collect()
}

/// Whether the Cluster has been initialised, or has all that this takes.
pub fn is_initialized(cluster: &Cluster, version: Option<&str>) -> bool {
    waiting_for(cluster, version).is_empty()
}

/// Health as users should see it: a component that has never been up is not broken.
pub fn shown_health(mut health: ExtendedHealth, initialized: bool) -> ExtendedHealth {
    for status in health.values_mut().filter(|status| !initialized && **status == Down) {
        *status = Provisioning;
    }
    health
}

/// The phase that KKP derives for the Cluster.
pub fn phase(cluster: &Cluster, initialized: bool) -> ClusterPhase {
    if cluster.metadata.is_deleting() {
        ClusterPhase::Terminating
    } else if !initialized {
        ClusterPhase::Creating
    } else if cluster.status.conditions.get(UPDATE_PROGRESS).is_some_and(|update| update.reason != "UpToDate") {
        ClusterPhase::Updating
    } else {
        ClusterPhase::Running
    }
}

/// Whether the Cluster has moved to the external cloud controller manager (CCM) and CSI driver.
pub fn ccm_migration_completed(cluster: &Cluster) -> bool {
    cluster.is_true(CCM_MIGRATED)
}

/// Whether that move was asked for, and has not ended.
pub fn needs_ccm_migration(cluster: &Cluster) -> bool {
    let is_requested = |annotation: &str| cluster.metadata.annotation(annotation).is_some();
    is_requested(CCM_MIGRATION_ANNOTATION)
        && is_requested(CSI_MIGRATION_ANNOTATION)
        && !ccm_migration_completed(cluster)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::view;

    /// A Cluster that just meets every requirement, changed by `patch`.
    fn cluster(patch: &Value) -> Cluster {
        let mut object = json!({"status": {"conditions": {SEED_RESOURCES_UP_TO_DATE: {"status": "True"}}}});
        for r#type in REQUIRED_CONDITIONS {
            object["status"]["conditions"][r#type] = json!({"status": "True", "kubermaticVersion": "v2"});
        }
        for component in REQUIRED_COMPONENTS {
            object["status"]["extendedHealth"][component] = json!(Up);
        }
        json_patch::merge(&mut object, patch);
        view(object)
    }

    #[test]
    fn initialisation_needs_every_requirement_and_never_reverts() {
        for (status, expected) in [
            (json!({}), true),
            (json!({"extendedHealth": {"machineController": null, "logging": Down}}), true),
            (json!({"extendedHealth": {"machineController": Provisioning}}), false),
            (json!({"extendedHealth": {"etcd": null}}), false),
            (json!({"conditions": {SEED_RESOURCES_UP_TO_DATE: {"status": "False"}}}), false),
            (json!({"conditions": {CLOUD_RECONCILED: {"kubermaticVersion": "v1"}}}), false),
            (json!({"conditions": {CLOUD_RECONCILED: null, INITIALIZED: {"status": "True"}}}), true),
        ] {
            assert_eq!(is_initialized(&cluster(&json!({"status": status})), Some("v2")), expected, "{status}");
        }
        assert_eq!(missing_conditions(&cluster(&json!({})), None), REQUIRED_CONDITIONS);
    }

    #[test]
    fn the_first_matching_phase_wins() {
        let updating = |reason| json!({"status": {"conditions": {"UpdateProgress": {"reason": reason}}}});
        let deleting = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
        assert_eq!(phase(&cluster(&deleting), false), ClusterPhase::Terminating);
        assert_eq!(phase(&cluster(&updating("Progressing")), false), ClusterPhase::Creating);
        assert_eq!(phase(&cluster(&updating("Progressing")), true), ClusterPhase::Updating);
        assert_eq!(phase(&cluster(&updating("UpToDate")), true), ClusterPhase::Running);
    }

    #[test]
    fn ccm_migration_needs_both_annotations_and_ends_with_its_condition() {
        let both = json!({CCM_MIGRATION_ANNOTATION: "", CSI_MIGRATION_ANNOTATION: ""});
        for (annotations, completed, expected) in
            [(&both, "False", true), (&both, "True", false), (&json!({CCM_MIGRATION_ANNOTATION: ""}), "False", false)]
        {
            let status = json!({"conditions": {"CSIKubeletMigrationCompleted": {"status": completed}}});
            let cluster = cluster(&json!({"metadata": {"annotations": annotations}, "status": status}));
            assert_eq!(needs_ccm_migration(&cluster), expected);
        }
    }
}
