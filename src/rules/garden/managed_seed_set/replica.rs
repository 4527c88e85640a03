//! One replica of a ManagedSeedSet: how far it has come, and whether it may be deleted.

use std::{cmp::Reverse, sync::Arc};

use crate::{
    resources::{
        Meta,
        annotations::PROTECTED_REPLICA_ANNOTATION,
        gardener::{
            Operation, OperationState, OperationType, Seed, Shoot,
            conditions::{self, BACKUP_BUCKETS_READY, GARDENLET_READY, SYSTEM_COMPONENTS_HEALTHY, Status, is_true},
            managed_seed_set::{ManagedSeedReport, ManagedSeedSet, parse_replica_name},
            shoot::STATUS_LABEL,
        },
    },
    rules::fleet::Health,
};

/// The number of the replica that this Shoot is, if it is one of the set's.
///
/// The labels alone do not make it one, since the set would then delete a stranger that happens to have them.
pub fn number_in(set: &ManagedSeedSet, shoot: &Shoot) -> Option<u32> {
    let (owner, number) = parse_replica_name(&shoot.metadata.name)?;
    (owner == set.metadata.key() && set.spec.selector.matches(&shoot.metadata)).then_some(number)
}

/// A replica's Shoot, and the objects of the same name. Those may have labels that the set does not select.
#[derive(Debug)]
pub struct Replica {
    pub number: u32,
    pub shoot: Arc<Shoot>,
    pub managed_seed: Option<Arc<ManagedSeedReport>>,
    pub seed: Option<Arc<Seed>>,
    /// Whether any Shoot runs on its Seed, or is moving to it or from it.
    pub hosts_shoots: bool,
}

/// How far a replica has come. Scaling in takes the earliest stage first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    ShootReconcileFailed,
    ShootDeleteFailed,
    ShootReconciling,
    ShootDeleting,
    ShootReconciled,
    ManagedSeedPreparing,
    ManagedSeedDeleting,
    Registered,
}

impl Replica {
    pub(super) fn name(&self) -> &str {
        &self.shoot.metadata.name
    }

    pub(super) fn stage(&self) -> Stage {
        let Some(ManagedSeedReport { metadata, status }) = self.managed_seed.as_deref() else {
            return self.stage_of_shoot();
        };
        if metadata.is_deleting() {
            Stage::ManagedSeedDeleting
        } else if metadata.generation == status.observed_generation && is_true(&status.conditions, "SeedRegistered") {
            Stage::Registered
        } else {
            Stage::ManagedSeedPreparing
        }
    }

    fn stage_of_shoot(&self) -> Stage {
        let shoot = &self.shoot;
        let is_answered = shoot.metadata.generation == shoot.status.observed_generation;
        let operation = shoot.status.last_operation.filter(|_| is_answered).unwrap_or_default();
        let has_failed = operation.state == OperationState::Failed && !shoot.requests(Operation::Retry);
        if shoot.metadata.is_deleting() {
            let is_deletion = operation.r#type == OperationType::Delete;
            return if is_deletion && has_failed { Stage::ShootDeleteFailed } else { Stage::ShootDeleting };
        }
        match operation.r#type {
            OperationType::Create | OperationType::Reconcile if has_failed => Stage::ShootReconcileFailed,
            OperationType::Create | OperationType::Reconcile if operation.state == OperationState::Succeeded => {
                Stage::ShootReconciled
            }
            _ => Stage::ShootReconciling,
        }
    }

    pub(super) fn is_seed_ready(&self, set: &ManagedSeedSet) -> bool {
        let Some(Seed { metadata, status, .. }) = self.seed.as_deref() else { return false };
        let buckets = conditions::find(&status.conditions, BACKUP_BUCKETS_READY);
        set.spec.selector.matches(metadata)
            && !metadata.is_deleting()
            && status.observed_generation == Some(metadata.generation)
            && is_true(&status.conditions, GARDENLET_READY)
            && is_true(&status.conditions, SYSTEM_COMPONENTS_HEALTHY)
            && buckets.is_none_or(|condition| condition.status == Status::True)
    }

    /// The health in the Shoot's status label.
    pub(super) fn health(&self) -> Health {
        let Some(label) = self.shoot.metadata.labels.get(STATUS_LABEL) else { return Health::Progressing };
        Health::ALL.into_iter().find(|health| health.name() == label).unwrap_or(Health::Unknown)
    }

    pub(super) fn is_ready(&self, set: &ManagedSeedSet) -> bool {
        self.stage() == Stage::Registered && self.is_seed_ready(set) && self.health() == Health::Healthy
    }

    /// A ManagedSeed that the set does not select is someone else's, and protects the Shoot too.
    pub(super) fn may_be_deleted(&self, set: &ManagedSeedSet) -> bool {
        let is_free = |object: &Meta| {
            set.spec.selector.matches(object) && !object.is_annotated_true(PROTECTED_REPLICA_ANNOTATION)
        };
        !self.hosts_shoots
            && is_free(&self.shoot.metadata)
            && self.managed_seed.as_ref().is_none_or(|managed_seed| is_free(&managed_seed.metadata))
    }

    /// The replica for which this is least is deleted first.
    pub(super) fn worth(&self, set: &ManagedSeedSet) -> impl Ord + use<> {
        (self.stage(), self.is_seed_ready(set), Reverse(self.health()), self.number)
    }
}
