//! machine-controller-manager. Its objects are in [`crate::rules::mcm`], because the API can deploy it alone.

use k8s_openapi::api::apps::v1::Deployment;

use super::lifecycle::{ControlPlaneComponent, Tier};
use crate::{
    resources::{
        full::{Resource, gardener::Shoot},
        workloads::MCM_DEPLOYMENT_NAME,
    },
    rules::shoot::{
        pass::Pass,
        plan::{Intent, Progress, Task},
    },
};

/// Makes and deletes the Shoot's machines.
pub struct Mcm;

impl ControlPlaneComponent for Mcm {
    fn name(&self) -> &'static str {
        MCM_DEPLOYMENT_NAME
    }

    fn tier(&self) -> Tier {
        Tier::Machines
    }

    fn is_wanted_by(&self, shoot: &Shoot) -> bool {
        !shoot.is_workerless()
    }

    fn is_needed_for_cleanup(&self) -> bool {
        false
    }

    /// It is not waited for, since the Worker's extension decides when it runs.
    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let task = Task::DeployMcm(pass.blueprint.shoot.view.metadata.key());
        pass.seed().delegate(&Deployment::KIND, MCM_DEPLOYMENT_NAME, Intent::Deploy, task)
    }

    /// Deploys it if it is missing, since no machine can be deleted without it.
    fn wake(&self, pass: Pass<'_>) -> Progress {
        if !pass.seed().has(&Deployment::KIND, MCM_DEPLOYMENT_NAME)? {
            self.deploy(pass)?;
        }
        super::deployment::scale_to_at_least_one(pass, MCM_DEPLOYMENT_NAME).map(drop)
    }
}
