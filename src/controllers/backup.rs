//! Controllers `shoot-state` and `shoot-archive`. Their keys are Shoots.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;

use super::{
    Scope,
    runner::Controller,
    triggers::{Triggers, Wake},
};
use crate::{
    error::Result,
    landscape::Update,
    operations::{
        Outcome,
        backup::{self, Backup, Periodic},
        outcome::REPEAT_STATE_AFTER,
    },
    resources::{
        Key, Kind, Object,
        extensions::{
            BackupEntry, ContainerRuntime, ControlPlane, DNSRecord, Extension, Infrastructure, Network,
            OperatingSystemConfig, SelfHostedShootExposure, Stateful, Worker,
        },
        gardener::{ManagedSeed, Shoot, ShootState},
        kubernetes::PersistedSecret,
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::backup::{guards, schedule},
};

/// Changes within this time make one backup. So it also bounds how often one Shoot is saved.
const FOLD_FOR: Duration = Duration::from_secs(2);

type HasNoState = Box<dyn Fn(&Key) -> bool + Send + Sync>;

/// A seed, with what its watches know of the extensions' states.
struct Watched {
    scope: Arc<Scope>,
    kinds: Vec<(Kind, HasNoState)>,
}

pub fn shoot_state(scope: &Arc<Scope>) -> Controller {
    let (triggers, watched) = Watched::start(scope);
    let (shoots, is_here) = (scope.garden().cache::<Shoot>(), scope.hosts());
    // Only a deletion: another write is ours, or a restore that the operator needs for a while.
    let on_deletion = move |update: &Update<ShootState>| {
        let shoot = shoots.last_known().ok()?.get(&update.key).ok()??;
        (update.new.is_none() && is_here(&shoot)).then(|| Wake::Within(update.key.clone(), FOLD_FOR))
    };
    let triggers = triggers.on_hand_over(scope).on_seed_object::<ManagedSeed>(scope).on(on_deletion);
    Controller::new(scope.garden(), scope.hosts(), triggers, &watched, |watched, key| watched.save(key).boxed())
}

pub fn shoot_archive(scope: &Arc<Scope>) -> Controller {
    let (triggers, watched) = Watched::start(scope);
    Controller::new(scope.garden(), scope.hosts(), triggers, &watched, |watched, key| watched.archive(key).boxed())
}

impl Watched {
    /// The triggers end within the garden.
    fn start(scope: &Arc<Scope>) -> (Triggers, Arc<Self>) {
        fn is_respecified<K: Object>(old: &K, new: &K) -> bool {
            old.meta().generation != new.meta().generation
        }
        fn identity(machine: &Machine) -> Option<(&str, &str)> {
            machine.is_worth_saving().then(|| (machine.spec.provider_id.as_str(), machine.node()))
        }
        let mut watched = Self { scope: Arc::clone(scope), kinds: Vec::new() };
        let mut triggers = Triggers::within(&scope.seed)
            .on(watched.waking(|_: &Update<PersistedSecret>| true))
            .on(watched.waking(|update: &Update<MachineDeployment>| update.is_news(is_respecified)))
            .on(watched.waking(|update: &Update<MachineSet>| update.is_news(is_respecified)))
            .on(watched.waking(|it: &Update<Machine>| {
                it.old.as_deref().and_then(identity) != it.new.as_deref().and_then(identity)
            }));
        macro_rules! follow {
            ($($kind:ty),*) => { $(triggers = watched.follow::<$kind>(triggers);)* };
        }
        follow!(BackupEntry, ContainerRuntime, ControlPlane, DNSRecord, Extension, Infrastructure, Network);
        follow!(OperatingSystemConfig, SelfHostedShootExposure, Worker);

        let is_here = scope.hosts();
        let triggers = triggers.and_within(scope.garden()).on(move |update: &Update<Shoot>| {
            let standing = |shoot: &Shoot| (is_here(shoot), guards::check_shoot(shoot).is_ok());
            let is_news = |old: &Shoot, new: &Shoot| standing(old) != standing(new);
            (update.sides().any(&is_here) && update.is_news(is_news)).then(|| Wake::One(update.key.clone()))
        });
        (triggers, Arc::new(watched))
    }

    fn follow<K: Object>(&mut self, triggers: Triggers) -> Triggers {
        let cache = self.scope.seed.cache::<Stateful<K>>();
        let has_no_state = move |scope: &Key| {
            cache.fresh_or_unserved().is_ok_and(|all| match scope.name.as_str() {
                "" => all.select(&scope.namespace, |it| it.state().is_some()).is_ok_and(|found| found.is_empty()),
                _ => all.get(scope).is_ok_and(|found| found.is_none_or(|it| it.state().is_none())),
            })
        };
        self.kinds.push((K::KIND, Box::new(has_no_state)));
        triggers.on(self.waking(|update: &Update<Stateful<K>>| {
            update.old.as_deref().and_then(Stateful::state) != update.new.as_deref().and_then(Stateful::state)
        }))
    }

    /// Wakes the Shoot to whose control plane the object belongs.
    fn waking<K: Object>(&self, is_news: fn(&Update<K>) -> bool) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
        let shoots = self.scope.garden().cache::<Shoot>();
        move |update| {
            let Key { namespace, name } = &update.key;
            // A BackupEntry is named `<namespace>--<UID>`.
            let namespace = if K::KIND.namespaced { namespace } else { name.rsplit_once("--").unwrap_or_default().0 };
            let shoots = is_news(update).then(|| shoots.last_known().ok()).flatten();
            shoots
                .iter()
                .flat_map(|all| all.owners_of(namespace))
                .map(|key| Wake::Within(key.clone(), FOLD_FOR))
                .collect()
        }
    }

    fn is_stateless(&self, kind: &Kind, scope: &Key) -> bool {
        self.kinds.iter().any(|(known, has_no_state)| known == kind && has_no_state(scope))
    }

    async fn save(&self, key: &Key) -> Result<Outcome> {
        let (Scope { context, seed_name, .. }, known) =
            (&*self.scope, |kind: &Kind, scope: &Key| self.is_stateless(kind, scope));
        Ok(self.outcome(backup::save_changes(context, seed_name, key, &known).await?))
    }

    async fn archive(&self, key: &Key) -> Result<Outcome> {
        let (Scope { context, seed_name, .. }, known) =
            (&*self.scope, |kind: &Kind, scope: &Key| self.is_stateless(kind, scope));
        Ok(self.outcome(backup::archive_changes(context, seed_name, key, &known).await?))
    }

    fn outcome(&self, periodic: Periodic) -> Outcome {
        let backup = match periodic {
            Periodic::Skipped(reason) => return Outcome::quiet(reason),
            Periodic::Taken(backup) => *backup,
        };
        let due = schedule::jittered(backup.due_in, self.scope.context.settings.backup_period, fastrand::f64());
        let warn = |reason, warning| Outcome::warning(reason, warning).again_after(due.min(REPEAT_STATE_AFTER));
        match backup {
            Backup { format_warning: Some(warning), .. } => warn("GardenletTooOld", warning),
            Backup { size_warning: Some(warning), .. } => warn("BackupNearLimit", warning),
            Backup { changed: false, write: None, .. } => Outcome::quiet("the backup is unchanged").again_after(due),
            _ => Outcome::quiet("the backup was taken").again_after(due),
        }
    }
}
