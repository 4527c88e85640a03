//! kube-controller-manager.

use super::{
    lifecycle::{ControlPlaneComponent, Tier},
    names::{CONTROLLER_MANAGER, TO_API_SERVER},
    program::{self, FlagList, Program},
};
use crate::rules::manifests::priority::Priority;
use crate::rules::shoot::{
    blueprint::Blueprint,
    certificates::Certificate,
    endpoint::Endpoint,
    flags::{Flags, pod_range, service_range},
    keyring::Keyring,
    keys,
    pass::Pass,
    plan::Progress,
};

/// The signers of CertificateSigningRequests, each with its CA.
const SIGNERS: [(&str, &str); 3] = [
    ("kube-apiserver-client", keys::CA_CLIENT),
    ("kubelet-client", keys::CA_CLIENT),
    ("kubelet-serving", keys::CA_KUBELET),
];

/// Runs Kubernetes' built-in controllers for the Shoot.
pub struct ControllerManager;

impl ControlPlaneComponent for ControllerManager {
    fn name(&self) -> &'static str {
        CONTROLLER_MANAGER
    }

    fn tier(&self) -> Tier {
        Tier::Controllers
    }

    fn certificates(&self, _: &Blueprint, _: &Endpoint) -> Vec<Certificate> {
        vec![Certificate::kubeconfig(CONTROLLER_MANAGER)]
    }

    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let program = Program {
            name: CONTROLLER_MANAGER,
            flags: flags(pass.blueprint, &Keyring::read(pass.seed())?),
            flags_go_into: FlagList::Command,
            sidecar: None,
            spread: None,
            hosting: pass.blueprint.hosting(Priority::CONTROLLER, &TO_API_SERVER),
            replicas: 1,
            port: 10257,
            liveness_path: "/healthz",
            readiness_path: "/healthz",
            cpu: "10m",
            memory: "64Mi",
        };
        program::deploy(pass, program)
    }
}

/// The controller manager's command line.
pub fn flags(blueprint: &Blueprint, keyring: &Keyring) -> Flags {
    let settings = &blueprint.spec().kubernetes.kube_controller_manager;
    // A provider's webhook has ranges allocated to Nodes in any Shoot, and without a range for Pods that is a crash.
    let without_ranges = (!blueprint.has_workers()).then_some("-node-ipam-controller");
    let mut flags = Flags::default()
        .file("kubeconfig", CONTROLLER_MANAGER, "kubeconfig")
        .set("cluster-name", &blueprint.namespace)
        .list("controllers", ["*", "bootstrapsigner", "tokencleaner"].into_iter().chain(without_ranges))
        .set("use-service-account-credentials", true)
        .file(
            "service-account-private-key-file",
            keyring.secret_name(keys::SERVICE_ACCOUNT_KEY),
            keys::PRIVATE_KEY_FILE,
        )
        .trust("root-ca-file", keys::CA);
    for (signer, authority) in SIGNERS {
        let authority = keyring.secret_name(authority);
        flags = flags.file(&format!("cluster-signing-{signer}-cert-file"), authority, "ca.crt");
        flags = flags.file(&format!("cluster-signing-{signer}-key-file"), authority, "ca.key");
    }
    let flags = flags
        .set("service-cluster-ip-range", service_range(blueprint))
        .set("profiling", false)
        .switches("feature-gates", settings.feature_gates.as_ref())
        .optional("node-monitor-grace-period", settings.node_monitor_grace_period.as_ref());
    if !blueprint.has_workers() {
        return flags;
    }
    flags
        .set("allocate-node-cidrs", true)
        .set("cluster-cidr", pod_range(blueprint))
        .optional("node-cidr-mask-size", settings.node_cidr_mask_size.as_ref())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ranges_are_allocated_to_nodes_only_if_there_is_a_range_for_pods() {
        for workers in [json!([]), json!([{}])] {
            let blueprint = Blueprint::sample(&json!({"spec": {"provider": {"workers": workers}}}));
            let args = flags(&blueprint, &Keyring::default()).args.join(" ");
            assert_ne!(args.contains("--cluster-cidr="), args.contains(",-node-ipam-controller"), "{args}");
        }
    }
}
