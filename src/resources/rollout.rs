//! Espalier's own kind, which brings many clusters to a version in waves.
//!
//! One type serves the cache and the edits, because no field of it is unknown.

use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde::{Deserialize, Serialize};

use super::{Key, Kind, Meta, View, annotations::ROLLOUT_ANNOTATION, is_valid_name, view};

view! {
    /// A change to many clusters, and how far it has come.
    Rollout { spec: RolloutSpec, status: RolloutStatus }
}

impl View for Rollout {
    const KIND: Kind = Kind::cluster_scoped("espalier.dev/v1alpha1", "Rollout", "rollouts");
}

/// What is to change, where, and how carefully. The CRD lets only the fields from `paused` on be edited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutSpec {
    pub label_selector: Option<String>,
    pub namespace: Option<String>,
    pub seed: Option<String>,
    pub kind: Option<ClusterKind>,
    pub from: Option<String>,
    pub all: Option<bool>,
    pub kubernetes_version: Option<String>,
    pub image: Option<String>,
    pub image_version: Option<String>,
    pub operation: Option<String>,
    pub drain: Option<bool>,
    pub to_seed: Option<String>,
    pub wave_sizes: Option<Vec<i32>>,
    pub soak: Option<String>,
    pub max_failures: Option<i32>,
    pub fail_after: Option<String>,
    pub timeout: Option<String>,
    pub ignore_windows: Option<bool>,
    pub include_unhealthy: Option<bool>,
    /// Set by Espalier's API. It proves nothing, and only tells the admission policy that `status.creator` will follow.
    pub creator: Option<String>,
    pub paused: bool,
    pub cancelled: bool,
    /// Raising it resumes a halted rollout.
    pub resume_count: i32,
    /// Each is `NAMESPACE/NAME`, or `NAME` for a KKP Cluster.
    pub skip: Vec<String>,
}

/// The two sorts of cluster in a fleet.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(ascii_case_insensitive)]
pub enum ClusterKind {
    #[default]
    Shoot,
    /// KKP's.
    Cluster,
}

/// The plan and its progress. It is all that the controller knows after a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutStatus {
    pub state: RolloutState,
    pub message: String,
    /// The wave that is under way, from 1. It is 0 until the rollout is planned.
    pub wave: usize,
    /// Such as `3/10`, for kubectl's table.
    pub progress: String,
    /// The user whose rights the rollout has. A planned rollout without one was admitted by the admission policy.
    pub creator: Option<UserInfo>,
    pub observed_resume_count: i32,
    /// In the order of their turns.
    pub clusters: Vec<Turn>,
}

/// How a rollout is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::IntoStaticStr)]
pub enum RolloutState {
    Running,
    #[default]
    Paused,
    /// It has met more failures than it allows, and waits for a person.
    Halted,
    Succeeded,
    Cancelled,
}

impl RolloutState {
    /// Whether nothing more will happen.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cancelled)
    }
}

/// One cluster's part in a rollout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Turn {
    pub kind: ClusterKind,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    pub seed: String,
    /// A later cluster of the same name was never planned for.
    pub uid: String,
    /// From 1, and 0 for one that is skipped.
    pub wave: usize,
    pub state: TurnState,
    /// What will change, or why it has failed or is skipped.
    pub message: String,
    /// How often it has got another try.
    pub retries: Option<u32>,
    /// What the rollout has written on it.
    pub claim: Option<Claim>,
    /// When it entered its state.
    pub since: Option<Timestamp>,
    /// Since when it has been failing or stuck without a break, or its turn has been unable to begin.
    pub trouble_since: Option<Timestamp>,
    /// Whether it was hibernated when its turn came or for all of its soak, so that it shows nothing of the change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hibernated: bool,
}

impl Turn {
    /// The cluster's namespace and name.
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

/// How far one cluster has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
pub enum TurnState {
    #[default]
    Waiting,
    /// It has been changed, and has not yet carried that out and become well.
    Updating,
    Soaking,
    Succeeded,
    Failed,
    Skipped,
}

/// The annotation that a rollout writes on a cluster, in the same patch as its change.
///
/// It keeps other rollouts off the cluster. It also tells a controller that has died just after the patch that the
/// change was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Claim {
    /// The rollout's name.
    pub name: String,
    /// The rollout's UID.
    pub uid: String,
    pub time: Option<Timestamp>,
    /// The cluster's generation before the change. Only an operation on a later one is the rollout's.
    pub generation: i64,
    /// The turn's `retries` at that time.
    pub retries: Option<u32>,
    /// Whether the cluster needed attention before, so that trouble afterwards need not be the rollout's fault.
    pub was_unhealthy: bool,
}

impl Claim {
    /// The claim on a cluster. Its user can edit it, and one that cannot be read counts as none.
    pub fn on(cluster: &Meta) -> Option<Self> {
        let claim: Self = serde_json::from_str(cluster.annotation(ROLLOUT_ANNOTATION)?).ok()?;
        is_valid_name(&claim.name).then_some(claim)
    }
}

view! {
    /// The admission policy that vouches for rollouts which kubectl creates.
    AdmissionPolicy {}
}

impl View for AdmissionPolicy {
    const KIND: Kind = Kind::cluster_scoped(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
}

view! {
    /// Puts that policy into force.
    AdmissionPolicyBinding {}
}

impl View for AdmissionPolicyBinding {
    const KIND: Kind =
        Kind::cluster_scoped(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings");
}

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
/// The name of the policy and of its binding.
pub const POLICY_NAME: &str = "rollouts.espalier.dev";
