//! Controller `shoot-state`. Its keys are Shoots.

use super::{
    Scope,
    runner::{Controller, Outcome},
    triggers::{Triggers, Wake},
};
use crate::{
    error::Result,
    landscape::Update,
    operations::{
        backup::{self, Periodic},
        events::Subject,
    },
    resources::{
        Key,
        gardener::{ManagedSeed, Shoot, ShootState},
    },
    rules::backup::schedule,
};

pub struct ShootStateBackup;

impl Controller for ShootStateBackup {
    const NAME: &'static str = "shoot-state";

    fn watch(scope: &Scope, triggers: &mut Triggers) {
        triggers.on_shoots(scope);
        triggers.on_hand_over(scope);
        triggers.on_seed_object::<ManagedSeed>(scope);
        let (shoots, seed) = (scope.garden().cache::<Shoot>(), scope.seed_name.clone());
        triggers.on(scope.garden(), move |update: &Update<ShootState>| {
            let shoot = shoots.last_known().ok()?.get(&update.key).ok()??;
            (shoot.seed_name() == Some(&seed)).then(|| Wake::One(update.key.clone()))
        });
    }

    fn keys(scope: &Scope) -> Result<Vec<Key>> {
        scope.shoots()
    }

    fn subject(scope: &Scope, key: &Key) -> Option<Subject> {
        Subject::cached::<Shoot>(scope.garden(), key)
    }

    async fn reconcile(scope: &Scope, key: &Key) -> Result<Outcome> {
        let period = scope.context.settings.backup_period;
        let (outcome, left) = match backup::take_if_due(&scope.context, &scope.seed_name, key).await? {
            Periodic::Skipped(reason) => return Ok(Outcome::quiet(reason)),
            Periodic::DueIn(left) => (Outcome::quiet("the backup is not due"), left),
            Periodic::Taken(backup) => match backup.summary.warning {
                Some(warning) => (Outcome::warning("GardenletTooOld", warning), period),
                None => (Outcome::quiet("the backup was taken"), period),
            },
        };
        Ok(outcome.again_after(schedule::jittered(left, period, fastrand::f64())))
    }
}
