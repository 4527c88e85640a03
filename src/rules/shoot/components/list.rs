//! The one list of a control plane's parts.

use super::{
    api_server::ApiServer,
    autoscaler::Autoscaler,
    controller_manager::ControllerManager,
    etcd::{EVENTS_ETCD, MAIN_ETCD},
    lifecycle::{ControlPlaneComponent, Tier},
    mcm::Mcm,
    resource_manager::ResourceManager,
    scheduler::Scheduler,
};
use crate::resources::full::gardener::Shoot;

/// Every part that a control plane can have. A health check reports the first that has a problem.
pub static COMPONENTS: [&dyn ControlPlaneComponent; 8] =
    [&ApiServer, &ControllerManager, &Scheduler, &Mcm, &ResourceManager, &Autoscaler, &MAIN_ETCD, &EVENTS_ETCD];

/// The parts that this Shoot should have.
pub fn wanted_by(shoot: &Shoot) -> impl Iterator<Item = &'static dyn ControlPlaneComponent> {
    COMPONENTS.into_iter().filter(|component| component.is_wanted_by(shoot))
}

/// All parts of these tiers. What is stopped or deleted must not depend on a spec, which may have changed.
pub fn in_tiers(tiers: &[Tier]) -> impl Iterator<Item = &'static dyn ControlPlaneComponent> {
    COMPONENTS.into_iter().filter(|component| tiers.contains(&component.tier()))
}

/// The arguments of kube-apiserver and kube-controller-manager for a Shoot that has every setting.
#[cfg(test)]
pub fn every_flag() -> Vec<String> {
    use crate::rules::shoot::{blueprint::Blueprint, keyring::Keyring};

    let settings = serde_json::json!({
        "featureGates": {"A": true}, "runtimeConfig": {"a": true}, "apiAudiences": ["a"], "eventTTL": "1h",
        "tlsMinVersion": "VersionTLS13",
        "admissionPlugins": [{"name": "A", "disabled": true}, {"name": "B", "config": {}}], "auditConfig": {"auditPolicy": {}},
        "serviceAccountConfig": {"maxTokenExpiration": "1h"}, "logging": {"verbosity": 1},
        "requests": {"maxNonMutatingInflight": 1, "maxMutatingInflight": 1},
        "defaultNotReadyTolerationSeconds": 1, "defaultUnreachableTolerationSeconds": 1,
        "nodeMonitorGracePeriod": "1s", "nodeCIDRMaskSize": 24,
    });
    let kubernetes = serde_json::json!({"kubeAPIServer": settings, "kubeControllerManager": settings});
    let shoot = serde_json::json!({"spec": {"kubernetes": kubernetes, "provider": {"workers": [{}]}}});
    let key = serde_json::json!({"metadata": {"name": "key", "labels": {"name": "service-account-key"}}});
    let keyring = Keyring::new(vec![serde_json::from_value(key).unwrap()]);
    let flags = |is_seed_prepared| {
        let blueprint = Blueprint { is_seed_prepared, ..Blueprint::sample(&shoot) };
        [super::api_server::flags, super::controller_manager::flags].map(|of| of(&blueprint, &keyring).args).concat()
    };
    [flags(false), flags(true)].concat()
}
