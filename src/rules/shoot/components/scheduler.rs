//! kube-scheduler.

use super::{
    lifecycle::{ControlPlaneComponent, Tier},
    names::{SCHEDULER, TO_API_SERVER},
    program::{self, FlagList, Program},
};
use crate::resources::full::gardener::Shoot;
use crate::rules::manifests::priority::Priority;
use crate::rules::shoot::{
    blueprint::Blueprint, certificates::Certificate, endpoint::Endpoint, flags::Flags, pass::Pass, plan::Progress,
};

/// Assigns the Shoot's Pods to its Nodes.
pub struct Scheduler;

impl ControlPlaneComponent for Scheduler {
    fn name(&self) -> &'static str {
        SCHEDULER
    }

    fn tier(&self) -> Tier {
        Tier::Controllers
    }

    fn is_wanted_by(&self, shoot: &Shoot) -> bool {
        !shoot.is_workerless()
    }

    fn is_needed_for_cleanup(&self) -> bool {
        false
    }

    fn certificates(&self, _: &Blueprint, _: &Endpoint) -> Vec<Certificate> {
        vec![Certificate::kubeconfig(SCHEDULER)]
    }

    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let settings = &pass.blueprint.spec().kubernetes.kube_scheduler;
        let flags = Flags::default()
            .file("kubeconfig", SCHEDULER, "kubeconfig")
            .set("profiling", false)
            .switches("feature-gates", settings.feature_gates.as_ref());
        let program = Program {
            name: SCHEDULER,
            flags,
            flags_go_into: FlagList::Command,
            sidecar: None,
            spread: None,
            hosting: pass.blueprint.hosting(Priority::CONTROLLER, &TO_API_SERVER),
            replicas: 1,
            port: 10259,
            liveness_path: "/healthz",
            readiness_path: "/healthz",
            cpu: "5m",
            memory: "32Mi",
        };
        program::deploy(pass, program)
    }
}
