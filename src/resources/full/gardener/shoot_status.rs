//! What is known about a Shoot.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::maintenance::LastMaintenance;
use crate::resources::full::{
    Time,
    status::{Agent, Condition, LastError, LastOperation},
};

/// A Shoot's `status`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ShootStatus {
    /// The seed that hosts the control plane now.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub seed_name: String,
    /// The control plane's namespace on the seed.
    #[serde(rename = "technicalID", skip_serializing_if = "String::is_empty")]
    pub technical_id: String,
    /// The UID that the Shoot was first built under. It outlives a restore of the garden.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster_identity: String,
    pub gardener: Option<Agent>,
    pub observed_generation: Option<i64>,
    pub hibernated: Option<bool>,
    pub last_operation: Option<LastOperation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub last_errors: Vec<LastError>,
    /// When the attempts at the present operation began.
    pub retry_cycle_start_time: Option<Time>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Conditions that say what can be done to the Shoot now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<Condition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub advertised_addresses: Vec<AdvertisedAddress>,
    pub last_hibernation_trigger_time: Option<Time>,
    pub last_maintenance: Option<LastMaintenance>,
    pub credentials: Credentials,
    pub networking: Option<NetworkingStatus>,
}

/// The address ranges that a cluster really has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NetworkingStatus {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pods: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<String>,
    /// Where the cluster's traffic comes from, as others see it.
    #[serde(rename = "egressCIDRs", skip_serializing_if = "Vec::is_empty")]
    pub egress_cidrs: Vec<String>,
}

/// One address of the Shoot's API server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AdvertisedAddress {
    /// Such as `external` or `internal`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
}

/// The state of the Shoot's credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Credentials {
    pub rotation: Rotations,
    pub encryption_at_rest: Option<EncryptionAtRest>,
}

/// What is encrypted in etcd besides Secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EncryptionAtRest {
    /// Every object of these has been written with the key.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    pub provider: EncryptionProvider,
}

/// The cipher, such as `aescbc`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EncryptionProvider {
    pub r#type: String,
}

/// The last rotation of each kind of credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rotations {
    pub certificate_authorities: Rotation,
    pub service_account_key: Rotation,
    pub ssh_keypair: Rotation,
    pub observability: Rotation,
    pub etcd_encryption_key: Rotation,
}

/// The last rotation of one kind of credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rotation {
    /// Only a rotation in two steps has one.
    pub phase: Option<RotationPhase>,
    /// It tells the new keys from the old ones, and is part of their names.
    pub last_initiation_time: Option<Time>,
    pub last_initiation_finished_time: Option<Time>,
    pub last_completion_triggered_time: Option<Time>,
    pub last_completion_time: Option<Time>,
    /// The pools whose machines keep the old credentials until their user asks for new ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pending_workers_rollouts: Vec<PendingPool>,
    /// Only the encryption key's rotation has it.
    pub auto_complete_after_prepared: Option<bool>,
}

impl Rotation {
    /// Whether new keys are being brought into use.
    pub fn is_preparing(&self) -> bool {
        matches!(self.phase, Some(RotationPhase::Preparing | RotationPhase::PreparingWithoutWorkersRollout))
    }

    /// Whether none has begun, or the last one is complete.
    pub fn is_at_rest(&self) -> bool {
        match self.phase {
            None => self.began() <= self.last_completion_time.as_ref().map(|time| time.0),
            Some(phase) => matches!(phase, RotationPhase::NotStarted | RotationPhase::Completed),
        }
    }

    /// When the last one began.
    pub fn began(&self) -> Option<Timestamp> {
        self.last_initiation_time.as_ref().map(|time| time.0)
    }
}

/// A pool that a rotation has left out so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PendingPool {
    pub name: String,
    /// That of the rotation before, from which the pool's machines have their credentials.
    pub last_initiation_time: Option<Time>,
}

/// How far a rotation in two steps has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum RotationPhase {
    /// Gardener writes an empty phase before the first rotation.
    #[serde(rename = "")]
    NotStarted,
    Preparing,
    PreparingWithoutWorkersRollout,
    WaitingForWorkersRollout,
    Prepared,
    Completing,
    Completed,
    #[serde(other)]
    Unknown,
}
