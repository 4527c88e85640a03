//! The next step of a ManagedSeedSet, and the status that it has afterwards.

use jiff::Timestamp;

use super::replica::{Replica, Stage};
use crate::{
    resources::{
        full::Time,
        gardener::managed_seed_set::{ManagedSeedSet, PendingReason, PendingReplica, SetStatus, replica_name},
    },
    rules::{
        fleet::Health,
        policy::{ManagedSeedSetPolicy, time_left},
    },
};

/// A write to one replica. Each is also the reason of the Event about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
pub enum Action {
    #[strum(serialize = "CreatingShoot")]
    CreateShoot,
    #[strum(serialize = "RetryingShoot")]
    RetryShoot,
    #[strum(serialize = "DeletingShoot")]
    DeleteShoot,
    #[strum(serialize = "CreatingManagedSeed")]
    CreateManagedSeed,
    #[strum(serialize = "DeletingManagedSeed")]
    DeleteManagedSeed,
}

/// Why a set cannot go on. Each is the reason of a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
pub enum Reason {
    NoDeletableReplica,
    NotRetryingShoot,
    TemplateNotSelected,
}

/// What a set does next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// It has as many replicas as it should, and all are ready.
    Done,
    /// It waits for the pending replica.
    Wait,
    /// It writes to the replica of this name.
    Act(Action, String),
    /// It cannot go on, and says why.
    Blocked(Reason, String),
}

/// A step, and the set's status once that is taken.
#[derive(Debug)]
pub struct Plan {
    pub step: Step,
    pub status: SetStatus,
}

/// Finishes with the pending replica first, then adds or removes one, and then sees to the others that are not ready.
pub fn plan(set: &ManagedSeedSet, replicas: &[Replica], policy: &ManagedSeedSetPolicy, now: Timestamp) -> Plan {
    let wanted = set.wanted_replicas();
    let status = SetStatus {
        observed_generation: set.metadata.generation,
        replicas: replicas.len(),
        ready_replicas: replicas.iter().filter(|replica| replica.is_ready(set)).count(),
        ..set.status.clone()
    };
    let mut planner = Planner { set, policy, now, status };
    let pending = replicas.iter().find(|replica| planner.pending_of(replica).is_some());
    let step = if replicas.len() > wanted {
        planner.scale_in(replicas, pending)
    } else if let Some(step) = pending.and_then(|replica| planner.advance(replica)) {
        step
    } else if replicas.len() < wanted {
        planner.scale_out(replicas)
    } else {
        let mut in_order: Vec<&Replica> = replicas.iter().collect();
        in_order.sort_by_key(|replica| replica.number);
        in_order.into_iter().find_map(|replica| planner.advance(replica)).unwrap_or(Step::Done)
    };
    if step == Step::Done {
        planner.status.pending_replica = None;
    }
    Plan { step, status: planner.status }
}

struct Planner<'a> {
    set: &'a ManagedSeedSet,
    policy: &'a ManagedSeedSetPolicy,
    now: Timestamp,
    status: SetStatus,
}

impl Planner<'_> {
    fn scale_out(&mut self, replicas: &[Replica]) -> Step {
        let spec = &self.set.spec;
        if !spec.selector.matches(&spec.shoot_template.metadata) {
            let message = "No Shoot is created, since spec.selector does not select the labels of spec.shootTemplate.";
            return Step::Blocked(Reason::TemplateNotSelected, message.into());
        }
        let after_each = replicas.iter().map(|replica| replica.number.saturating_add(1));
        let number = after_each.fold(self.status.next_replica_number, u32::max);
        let name = replica_name(&self.set.metadata.name, number);
        self.status.replicas += 1;
        self.status.next_replica_number = number.saturating_add(1);
        self.set_pending(&name, PendingReason::ShootReconciling, None);
        Step::Act(Action::CreateShoot, name)
    }

    fn scale_in(&mut self, replicas: &[Replica], pending: Option<&Replica>) -> Step {
        // A replica that is on its way out still counts, so deleting another now could remove one too many.
        let is_leaving = |replica: &&Replica| {
            matches!(replica.stage(), Stage::ShootDeleting | Stage::ShootDeleteFailed | Stage::ManagedSeedDeleting)
        };
        if let Some(step) = pending.into_iter().chain(replicas).find(is_leaving).and_then(|it| self.advance(it)) {
            return step;
        }
        let set = self.set;
        let half_deleted = pending.filter(|it| it.stage() == Stage::ShootReconciled && it.may_be_deleted(set));
        let least = || replicas.iter().filter(|it| it.may_be_deleted(set)).min_by_key(|it| it.worth(set));
        let Some(replica) = half_deleted.or_else(least) else {
            let message =
                "The set has more replicas than it should, but each hosts Shoots or is protected from deletion.";
            return Step::Blocked(Reason::NoDeletableReplica, message.into());
        };
        self.status.ready_replicas -= usize::from(replica.is_ready(set));
        match replica.managed_seed {
            Some(_) => self.act(replica, Action::DeleteManagedSeed, PendingReason::ManagedSeedDeleting),
            None => self.act(replica, Action::DeleteShoot, PendingReason::ShootDeleting),
        }
    }

    /// The step that brings a replica closer to being ready, or closer to being gone if its deletion has begun.
    fn advance(&mut self, replica: &Replica) -> Option<Step> {
        use PendingReason as Why;
        Some(match replica.stage() {
            Stage::ShootReconcileFailed => self.retry(replica, Why::ShootReconciling, Why::ShootReconcileFailed),
            Stage::ShootDeleteFailed => self.retry(replica, Why::ShootDeleting, Why::ShootDeleteFailed),
            Stage::ShootReconciling => self.wait(replica, Why::ShootReconciling),
            Stage::ShootDeleting => self.wait(replica, Why::ShootDeleting),
            Stage::ShootReconciled => self.act(replica, Action::CreateManagedSeed, Why::ManagedSeedPreparing),
            Stage::ManagedSeedPreparing => self.wait(replica, Why::ManagedSeedPreparing),
            Stage::ManagedSeedDeleting => self.wait(replica, Why::ManagedSeedDeleting),
            Stage::Registered if !replica.is_seed_ready(self.set) => self.wait(replica, Why::SeedNotReady),
            Stage::Registered if replica.health() != Health::Healthy => self.wait(replica, Why::ShootNotHealthy),
            Stage::Registered => return None,
        })
    }

    /// Retries a failed Shoot a few times, and then pauses for one sync period before it starts counting anew.
    fn retry(&mut self, replica: &Replica, retrying: PendingReason, given_up: PendingReason) -> Step {
        let is_pausing = |pending: &PendingReplica| {
            let since = pending.since.as_ref();
            pending.reason == given_up
                && since.is_some_and(|since| time_left(since.0, self.policy.sync_period.0, self.now).is_some())
        };
        let pending = self.pending_of(replica).filter(|it| it.reason == retrying || is_pausing(it));
        let retries = pending.and_then(|pending| pending.retries).unwrap_or_default();
        let name = replica.name();
        if retries < self.policy.max_shoot_retries {
            self.set_pending(name, retrying, Some(retries + 1));
            return Step::Act(Action::RetryShoot, name.to_owned());
        }
        self.set_pending(name, given_up, Some(retries));
        let message =
            format!("The set waits for Shoot {name}, which has failed after {retries} retries. See its status.");
        Step::Blocked(Reason::NotRetryingShoot, message)
    }

    /// The count of retries stays while the retried operation runs.
    fn wait(&mut self, replica: &Replica, reason: PendingReason) -> Step {
        let retries = self.pending_of(replica).filter(|it| it.reason == reason).and_then(|it| it.retries);
        self.set_pending(replica.name(), reason, retries);
        Step::Wait
    }

    fn act(&mut self, replica: &Replica, action: Action, reason: PendingReason) -> Step {
        self.set_pending(replica.name(), reason, None);
        Step::Act(action, replica.name().to_owned())
    }

    fn pending_of(&self, replica: &Replica) -> Option<&PendingReplica> {
        self.status.pending_replica.as_ref().filter(|pending| pending.name == replica.name())
    }

    /// The time moves only with a change.
    fn set_pending(&mut self, name: &str, reason: PendingReason, retries: Option<u32>) {
        let is_same = |old: &PendingReplica| (old.name.as_str(), old.reason, old.retries) == (name, reason, retries);
        if !self.status.pending_replica.as_ref().is_some_and(is_same) {
            let since = Some(Time(self.now));
            self.status.pending_replica = Some(PendingReplica { name: name.to_owned(), reason, since, retries });
        }
    }
}
