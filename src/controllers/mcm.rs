//! Controller `mcm`. Its keys are Shoots.

use std::sync::Arc;

use futures::FutureExt;

use super::{Controller, Scope, Triggers};
use crate::{
    error::Result,
    operations::{
        Outcome,
        mcm::{self, Steered},
    },
    resources::{Key, extensions::Worker, gardener::Shoot, machines::MachineDeployment, workloads::McmDeployment},
};

/// Scales the machine-controller-manager of each Shoot on the seed.
pub fn controller(scope: &Arc<Scope>) -> Controller {
    let triggers = Triggers::within(scope.garden())
        .on_shoots(scope)
        .on_hand_over(scope)
        .and_within(&scope.seed)
        .on_owned_namespace::<McmDeployment, Shoot>(scope.garden().cache())
        .on_owned_namespace::<MachineDeployment, Shoot>(scope.garden().cache())
        .on_owned_namespace::<Worker, Shoot>(scope.garden().cache());
    Controller::new(scope.garden(), scope.hosts(), triggers, scope, |scope, key| reconcile(scope, key).boxed())
}

async fn reconcile(scope: &Scope, key: &Key) -> Result<Outcome> {
    Ok(match mcm::steer(&scope.context, &scope.seed_name, key).await? {
        Steered::NoControlPlane => Outcome::quiet("the Shoot has no control plane on this seed"),
        Steered::NoDeployment => Outcome::quiet("the Shoot has no Deployment to scale"),
        Steered::Left { replicas, explanation } => {
            Outcome::quiet(format!("Left machine-controller-manager at {replicas}. {explanation}"))
        }
        Steered::Scaled { replicas, explanation } => {
            Outcome::acted("McmScaled", format!("Scaled machine-controller-manager to {replicas}. {explanation}"))
        }
    })
}
