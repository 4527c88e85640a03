//! What a cache keeps of a Shoot's status. Texts are kept only of what is not well, and only as excerpts.

use jiff::Timestamp;
use serde::Deserialize;

use super::{
    agent::Agent,
    conditions::{Condition, EMERGENCY_STOP, ShootCondition, ShootConditionType, Status},
    maintenance::LastMaintenance,
    operation::{LastOperation, OperationState, OperationType},
};
use crate::resources::Excerpt;

/// Gardener reports fewer. A Shoot on a garden of CRDs can have any number.
const MAX_REPORTS: usize = 20;

/// What is known about a Shoot.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Stored")]
pub struct ShootStatus {
    /// The seed that hosts the control plane now.
    pub seed_name: String,
    /// The control plane's namespace on the seed.
    pub technical_id: String,
    pub uid: String,
    /// Whether the Shoot is asleep.
    pub hibernated: bool,
    pub last_operation: Option<LastOperation>,
    pub operation_report: OperationReport,
    pub last_errors: Box<[LastError]>,
    pub conditions: Box<[ShootCondition]>,
    /// The types of the conditions whose type is `Other`, in their order.
    other_condition_types: Box<[Excerpt]>,

    pub constraints: Box<[ShootCondition]>,
    pub condition_reports: Box<[ConditionReport]>,
    pub constraint_reports: Box<[ConditionReport]>,
    pub observed_generation: i64,
    pub last_hibernation_trigger_time: Option<Timestamp>,
    pub last_maintenance: Option<LastMaintenance>,
    /// Why the last maintenance has failed, if it has.
    pub maintenance_failure: Excerpt,
    pub rotations: Rotations,
    /// It is boxed, and absent before the first rotation, since most Shoots have had none.
    pub rotation_times: Option<Box<RotationTimes>>,
    /// The resources that are encrypted in etcd, besides Secrets.
    pub encrypted_resources: Box<[String]>,
    /// The pools whose update in place has not ended.
    pub pools_updating_in_place: Box<[String]>,
    pub gardener: Agent,
}

impl ShootStatus {
    /// The type and the status of each condition.
    pub fn condition_statuses(&self) -> impl Iterator<Item = (&str, Status)> {
        let mut other_types = self.other_condition_types.iter();
        self.conditions.iter().filter_map(move |condition| match condition.r#type {
            ShootConditionType::Other => Some((&**other_types.next()?, condition.status)),
            known => Some((known.into(), condition.status)),
        })
    }
}

/// The times and the words of the last operation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OperationReport {
    /// When the attempts at it began. It is gone once it has succeeded or failed.
    pub began: Option<Timestamp>,
    /// When it last made progress, or ended.
    pub updated: Option<Timestamp>,
    /// Empty once it has succeeded.
    pub description: Excerpt,
}

/// One error of a Shoot's or an extension's last operation.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct LastError {
    pub description: Excerpt,
    /// Gardener's error codes, such as `ERR_INFRA_QUOTA_EXCEEDED`.
    pub codes: Box<[String]>,
}

/// The words of a condition or constraint that is not as it should be.
#[derive(Clone, Debug, PartialEq)]
pub struct ConditionReport {
    pub r#type: Excerpt,
    /// `True` only for a condition that should not hold.
    pub status: Status,
    pub reason: Excerpt,
    pub message: Excerpt,
    pub codes: Box<[String]>,
    pub since: Option<Timestamp>,
}

/// How far the rotations in two steps have come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rotations {
    pub certificate_authorities: Rotation,
    pub service_account_key: Rotation,
    pub etcd_encryption_key: Rotation,
}

/// One rotation in two steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rotation {
    pub phase: RotationPhase,
}

/// The times from which the age of a Shoot's credentials counts, where that is not its creation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RotationTimes {
    /// When the oldest CAs that are trusted were made, at the latest.
    pub certificate_authorities: Option<Timestamp>,
    pub etcd_encryption_key: Option<Timestamp>,
    pub ssh_keypair: Option<Timestamp>,
    pub observability: Option<Timestamp>,
}

/// The steps of a rotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display)]
pub enum RotationPhase {
    Preparing,
    PreparingWithoutWorkersRollout,
    WaitingForWorkersRollout,
    Prepared,
    Completing,
    /// None has begun, or the last one is complete.
    #[default]
    #[serde(other)]
    AtRest,
}

/// The status as Gardener stores it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stored {
    seed_name: String,
    #[serde(rename = "technicalID")]
    technical_id: String,
    uid: String,
    hibernated: bool,
    last_operation: Option<StoredOperation>,
    retry_cycle_start_time: Option<Timestamp>,
    last_errors: Box<[LastError]>,
    conditions: Vec<Condition>,
    constraints: Vec<Condition>,
    observed_generation: i64,
    last_hibernation_trigger_time: Option<Timestamp>,
    last_maintenance: Option<StoredMaintenance>,
    credentials: StoredCredentials,
    /// Where older Gardeners keep `credentials.encryptionAtRest.resources`.
    encrypted_resources: Box<[String]>,
    in_place_updates: StoredInPlaceUpdates,
    gardener: Agent,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredOperation {
    r#type: OperationType,
    state: OperationState,
    progress: i32,
    description: Excerpt,
    last_update_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredMaintenance {
    triggered_time: Option<Timestamp>,
    state: OperationState,
    failure_reason: Excerpt,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredCredentials {
    rotation: StoredRotations,
    encryption_at_rest: StoredEncryption,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredRotations {
    certificate_authorities: StoredRotation,
    service_account_key: StoredRotation,
    etcd_encryption_key: StoredRotation,
    ssh_keypair: StoredRotation,
    observability: StoredRotation,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredRotation {
    phase: RotationPhase,
    last_initiation_time: Option<Timestamp>,
    last_completion_time: Option<Timestamp>,
}

impl StoredRotations {
    fn phases(&self) -> Rotations {
        Rotations {
            certificate_authorities: Rotation { phase: self.certificate_authorities.phase },
            service_account_key: Rotation { phase: self.service_account_key.phase },
            etcd_encryption_key: Rotation { phase: self.etcd_encryption_key.phase },
        }
    }

    fn times(&self) -> Option<Box<RotationTimes>> {
        let authorities = &self.certificate_authorities;
        let times = RotationTimes {
            certificate_authorities: match authorities.phase {
                RotationPhase::AtRest => authorities.last_initiation_time,
                _ => authorities.last_completion_time,
            },
            etcd_encryption_key: self.etcd_encryption_key.last_completion_time,
            ssh_keypair: self.ssh_keypair.last_completion_time,
            observability: self.observability.last_completion_time,
        };
        (times != RotationTimes::default()).then(|| Box::new(times))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredEncryption {
    resources: Box<[String]>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredInPlaceUpdates {
    pending_worker_updates: StoredPendingPools,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredPendingPools {
    auto_in_place_update: Vec<String>,
    manual_in_place_update: Vec<String>,
}

impl From<Stored> for ShootStatus {
    fn from(stored: Stored) -> Self {
        let operation = stored.last_operation.as_ref();
        let unfinished = operation.filter(|it| it.state != OperationState::Succeeded);
        let maintenance = stored.last_maintenance.as_ref();
        let pending = stored.in_place_updates.pending_worker_updates;
        let encrypted = stored.credentials.encryption_at_rest.resources;
        Self {
            seed_name: stored.seed_name,
            technical_id: stored.technical_id,
            uid: stored.uid,
            hibernated: stored.hibernated,
            last_operation: operation.map(|it| LastOperation {
                r#type: it.r#type,
                state: it.state,
                progress: it.progress,
            }),
            operation_report: OperationReport {
                began: stored.retry_cycle_start_time,
                updated: operation.and_then(|it| it.last_update_time),
                description: unfinished.map(|it| it.description.clone()).unwrap_or_default(),
            },
            last_errors: stored.last_errors,
            conditions: stored.conditions.iter().map(ShootCondition::from).collect(),
            other_condition_types: other_types(&stored.conditions),
            constraints: stored.constraints.iter().map(ShootCondition::from).collect(),
            condition_reports: reports(&stored.conditions),
            constraint_reports: reports(&stored.constraints),
            observed_generation: stored.observed_generation,
            last_hibernation_trigger_time: stored.last_hibernation_trigger_time,
            last_maintenance: maintenance
                .map(|it| LastMaintenance { triggered_time: it.triggered_time, state: it.state }),
            maintenance_failure: maintenance.map(|it| it.failure_reason.clone()).unwrap_or_default(),
            rotations: stored.credentials.rotation.phases(),
            rotation_times: stored.credentials.rotation.times(),
            encrypted_resources: if encrypted.is_empty() { stored.encrypted_resources } else { encrypted },
            pools_updating_in_place: [pending.auto_in_place_update, pending.manual_in_place_update].concat().into(),
            gardener: stored.gardener,
        }
    }
}

fn other_types(conditions: &[Condition]) -> Box<[Excerpt]> {
    let others = conditions.iter().filter(|it| ShootCondition::from(*it).r#type == ShootConditionType::Other);
    others.take(MAX_REPORTS).map(|condition| condition.r#type.as_str().into()).collect()
}

/// A report for each of the conditions that is not as it should be.
pub fn reports(conditions: &[Condition]) -> Box<[ConditionReport]> {
    let is_amiss = |condition: &&Condition| (condition.status == Status::True) == (condition.r#type == EMERGENCY_STOP);
    let report = |condition: &Condition| ConditionReport {
        r#type: condition.r#type.as_str().into(),
        status: condition.status,
        reason: condition.reason.as_str().into(),
        message: condition.message.as_str().into(),
        codes: condition.codes.clone(),
        since: condition.last_transition_time,
    };
    conditions.iter().filter(is_amiss).take(MAX_REPORTS).map(report).collect()
}
