//! What the flows and the health checks can ask of any part of a control plane.

use super::deployment;
use crate::resources::full::gardener::Shoot;
use crate::rules::{
    care::workloads::{Problem, Workloads},
    shoot::{blueprint::Blueprint, certificates::Certificate, endpoint::Endpoint, pass::Pass, plan::Progress},
};

/// The groups in which components are started and stopped. Each needs those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Etcd,
    ApiServer,
    /// What applies the extensions' objects inside the Shoot.
    Resources,
    /// Kubernetes' own controllers.
    Controllers,
    /// What makes and deletes machines. It stops first in a migration, so that no two seeds do that at once.
    Machines,
    /// What decides how many machines there are.
    Autoscaler,
}

/// A program that runs on the seed for one Shoot. The provided methods suit one that runs as a Deployment.
pub trait ControlPlaneComponent: Sync {
    /// The name of the object that runs it.
    fn name(&self) -> &'static str;

    /// When it is started and stopped.
    fn tier(&self) -> Tier;

    /// Whether this Shoot should have it.
    fn is_wanted_by(&self, _shoot: &Shoot) -> bool {
        true
    }

    /// Whether it must run while a Shoot that is being deleted is emptied.
    fn is_needed_for_cleanup(&self) -> bool {
        true
    }

    /// The certificates that it mounts.
    fn certificates(&self, _blueprint: &Blueprint, _endpoint: &Endpoint) -> Vec<Certificate> {
        Vec::new()
    }

    /// Applies its objects, and waits until they have rolled out.
    fn deploy(&self, pass: Pass<'_>) -> Progress;

    /// Scales it to zero, and waits until it has stopped.
    fn stop(&self, pass: Pass<'_>) -> Progress {
        deployment::stop(pass, self.name())
    }

    /// Starts it as it is, if it exists. The spec of a Shoot that is leaving can no longer be corrected.
    fn wake(&self, pass: Pass<'_>) -> Progress {
        deployment::wake(pass, self.name())
    }

    /// Deletes the object that runs it. Its other objects go with the namespace.
    fn delete(&self, pass: Pass<'_>) -> Progress {
        deployment::delete(pass, self.name())
    }

    /// What is wrong with it in a Shoot that should be running, if anything.
    fn problem(&self, workloads: &Workloads) -> Option<Problem> {
        deployment::problem(workloads, self.name())
    }
}
