//! Controller `mcm`. Its keys are Shoots.

use std::sync::Arc;

use futures::FutureExt;

use super::{Scope, runner::Controller, triggers::Triggers};
use crate::{
    error::Result,
    operations::{
        Outcome,
        mcm::{self, Scaled},
    },
    resources::{Key, extensions::Worker, gardener::Shoot, machines::MachineDeployment, workloads::McmDeployment},
    rules,
};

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
    let Some(Scaled { before, write }) = mcm::reconcile(&scope.context, &scope.seed_name, key).await? else {
        return Ok(Outcome::quiet("the Shoot has no control plane on this seed"));
    };
    let Some(target) = rules::mcm::steer(&before.facts) else {
        return Ok(Outcome::quiet("the Shoot has no Deployment to scale"));
    };
    let (replicas, why) = (target.replicas, target.explanation(&before.facts));
    Ok(match write {
        Some(_) => Outcome::acted("McmScaled", format!("Scaled machine-controller-manager to {replicas}. {why}")),
        None => Outcome::quiet(format!("Left machine-controller-manager at {replicas}. {why}")),
    })
}
