//! The operations that are asked of an object, and the one that it went through last.

use serde::{Deserialize, Serialize};

/// A request in the annotation `gardener.cloud/operation`. Gardener knows more, which Espalier leaves as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Operation {
    Reconcile,
    /// Starts a Shoot's failed operation again.
    Retry,
    /// Maintains a Shoot outside its time window.
    Maintain,
    /// Makes an extension save its state and let go of the cloud's resources.
    Migrate,
    /// Holds an extension back until its state has been written.
    WaitForState,
    /// Makes an extension take over the resources in its state.
    Restore,
    RotateSshKeypair,
    RotateObservabilityCredentials,
    RotateEtcdEncryptionKey,
}

impl Operation {
    /// The one operation that the annotation's value names, if it is one of these.
    pub fn from_annotation(value: Option<&str>) -> Option<Self> {
        value?.parse().ok()
    }

    /// The operation as the annotation spells it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The operation that is under way or ended last, without its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct LastOperation {
    pub r#type: OperationType,
    pub state: OperationState,
    /// In percent.
    pub progress: i32,
}

/// What an operation does to its object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, strum::Display, strum::IntoStaticStr)]
pub enum OperationType {
    Create,
    Reconcile,
    Delete,
    #[serde(alias = "LiveMigrate")]
    Migrate,
    Restore,
    #[default]
    #[serde(other)]
    Unknown,
}

/// How far an operation has come. After `Error` it is tried again, and after `Failed` it is not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, strum::Display, strum::IntoStaticStr)]
pub enum OperationState {
    Pending,
    Processing,
    Succeeded,
    Error,
    Failed,
    Aborted,
    #[default]
    #[serde(other)]
    Unknown,
}

impl LastOperation {
    /// Whether the operation has this type and this state.
    pub fn is(self, r#type: OperationType, state: OperationState) -> bool {
        self.r#type == r#type && self.state == state
    }

    /// Whether the operation has this type and has not succeeded.
    pub fn is_unfinished(self, r#type: OperationType) -> bool {
        self.r#type == r#type && self.state != OperationState::Succeeded
    }
}
