//! Controller `mcm`. Its keys are Shoots.

use super::{
    Scope,
    runner::{Controller, Outcome},
    triggers::Triggers,
};
use crate::{
    error::Result,
    operations::{
        events::Subject,
        mcm::{self, Scaled},
    },
    resources::{Key, extensions::Worker, gardener::Shoot, machines::MachineDeployment, workloads::McmDeployment},
    rules,
};

pub struct Mcm;

impl Controller for Mcm {
    const NAME: &'static str = "mcm";

    fn watch(scope: &Scope, triggers: &mut Triggers) {
        triggers.on_shoots(scope);
        triggers.on_hand_over(scope);
        triggers.on_control_plane::<McmDeployment, Shoot>(&scope.seed, scope.garden().cache());
        triggers.on_control_plane::<MachineDeployment, Shoot>(&scope.seed, scope.garden().cache());
        triggers.on_control_plane::<Worker, Shoot>(&scope.seed, scope.garden().cache());
    }

    fn keys(scope: &Scope) -> Result<Vec<Key>> {
        scope.shoots()
    }

    fn subject(scope: &Scope, key: &Key) -> Option<Subject> {
        Subject::cached::<Shoot>(scope.garden(), key)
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
}
