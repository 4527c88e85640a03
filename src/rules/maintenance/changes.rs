//! The updates that maintenance makes or cannot make, and the words for them.

use std::fmt;

/// One of a Shoot's versions. The variants are in the order of their names in the API.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// The machine image of this pool.
    Image(String),
    /// Kubernetes in the control plane, and in the pools that follow it.
    ControlPlane,
    /// Kubernetes in this pool.
    Kubelet(String),
}

impl Target {
    /// Gardener's reason for an Event about this version.
    pub fn event_reason(&self) -> MaintenanceReason {
        match self {
            Self::Image(_) => MaintenanceReason::MachineImageVersionMaintenance,
            Self::ControlPlane | Self::Kubelet(_) => MaintenanceReason::KubernetesVersionMaintenance,
        }
    }

    fn in_words(&self) -> String {
        match self {
            Self::Image(pool) => format!("the image of pool {pool}"),
            Self::ControlPlane => "Kubernetes".to_owned(),
            Self::Kubelet(pool) => format!("Kubernetes in pool {pool}"),
        }
    }
}

/// Writes the name that the API has for it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Image(pool) => write!(f, "image/{pool}"),
            Self::ControlPlane => f.write_str("kubernetes"),
            Self::Kubelet(pool) => write!(f, "kubernetes/{pool}"),
        }
    }
}

/// The reasons of the Events that maintenance records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
pub enum MaintenanceReason {
    KubernetesVersionMaintenance,
    MachineImageVersionMaintenance,
    MaintenanceFailed,
}

/// Why a version is to be left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    AutoUpdate,
    Expired,
    NotOffered,
}

/// An update from one version to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionChange {
    pub target: Target,
    pub from: String,
    pub to: String,
    pub cause: Cause,
}

impl VersionChange {
    /// The sentence that reports the update once it is made.
    pub fn describe(&self) -> String {
        format!("Updated {}.", self.with_cause())
    }

    /// What is updated and why, as the object of a sentence.
    pub fn with_cause(&self) -> String {
        let Self { target, from, to, cause } = self;
        let why = match cause {
            Cause::AutoUpdate => "automatic updates are on".to_owned(),
            Cause::Expired => format!("{from} has expired"),
            Cause::NotOffered => format!("the profile does not offer {from}"),
        };
        format!("{} from {from} to {to}, because {why}", target.in_words())
    }
}

/// A version that must be left, and cannot be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockedUpdate {
    pub target: Target,
    /// Why there is no version to go to.
    pub message: String,
}

impl BlockedUpdate {
    /// The sentence that reports it.
    pub fn describe(&self) -> String {
        format!("Cannot update {}: {}.", self.target.in_words(), self.message)
    }
}
