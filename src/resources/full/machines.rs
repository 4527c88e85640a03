//! The kinds of the machine-controller-manager (MCM).
//!
//! They mirror Kubernetes' Deployment, ReplicaSet and Pod: a [`MachineDeployment`] has a [`MachineSet`] for each
//! revision, and that has a [`Machine`] for each VM. A [`MachineClass`] says how the cloud makes one.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::Taint,
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ObjectMeta, Time, extensions::SecretReference, resources};

/// The `apiVersion` of MCM's kinds.
pub const MACHINES: &str = "machine.sapcloud.io/v1alpha1";

resources! {
    Machine: namespaced(MACHINES, "machines");
    MachineClass: namespaced(MACHINES, "machineclasses");
    MachineDeployment: namespaced(MACHINES, "machinedeployments");
    MachineSet: namespaced(MACHINES, "machinesets");
}

/// How to make a machine. Unlike most kinds, it has no `spec`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineClass {
    pub metadata: ObjectMeta,
    pub provider: Option<String>,
    /// What the cloud's MCM container reads.
    pub provider_spec: Value,
    /// The Secret with the machines' user data.
    pub secret_ref: Option<SecretReference>,
    /// The Secret with the cloud's credentials.
    pub credentials_secret_ref: Option<SecretReference>,
    pub node_template: Option<ClassNodeTemplate>,
}

/// What the Node of a new machine will be like, so that cluster-autoscaler can scale from zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassNodeTemplate {
    /// The quantities are only carried, and may be numbers or text.
    pub capacity: BTreeMap<String, Value>,
    pub virtual_capacity: Option<BTreeMap<String, Value>>,
    pub instance_type: String,
    pub region: String,
    pub zone: String,
    pub architecture: Option<String>,
}

/// The machines of one worker pool in one zone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineDeployment {
    pub metadata: ObjectMeta,
    pub spec: MachineDeploymentSpec,
    pub status: MachineDeploymentStatus,
}

/// The machines that a MachineDeployment wants, and how it replaces them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineDeploymentSpec {
    pub replicas: i32,
    pub selector: LabelSelector,
    pub template: MachineTemplate,
    pub strategy: Strategy,
    /// How long a machine must have been ready to count as available.
    pub min_ready_seconds: Option<i32>,
    /// How many empty MachineSets are kept.
    pub revision_history_limit: Option<i32>,
    /// How many failed machines MCM may keep, for someone to look at. MCM leaves out a count of zero.
    pub auto_preserve_failed_machine_max: Option<i32>,
}

/// How a MachineDeployment replaces its machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Strategy {
    pub r#type: Option<StrategyType>,
    pub rolling_update: Option<RollingUpdate>,
}

/// The ways in which MCM can replace machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StrategyType {
    RollingUpdate,
    Recreate,
    InPlaceUpdate,
    #[serde(other)]
    Other,
}

/// The bounds of a rollout, each a count or a percentage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RollingUpdate {
    pub max_surge: Option<IntOrString>,
    pub max_unavailable: Option<IntOrString>,
}

/// How far MCM has got with a MachineDeployment. MCM leaves out a count of zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineDeploymentStatus {
    pub observed_generation: Option<i64>,
    /// How many machines there are, of every revision.
    pub replicas: Option<i32>,
    pub updated_replicas: Option<i32>,
    pub ready_replicas: Option<i32>,
    pub available_replicas: Option<i32>,
    pub unavailable_replicas: Option<i32>,
    /// How many failed machines are kept on purpose, for someone to look at.
    pub preserved_failed_replicas: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<DeploymentCondition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_machines: Vec<FailedMachine>,
}

impl MachineDeploymentStatus {
    /// Whether there is a condition of this type with this status.
    pub fn has_condition(&self, r#type: DeploymentConditionType, status: ConditionStatus) -> bool {
        self.conditions.iter().any(|condition| condition.r#type == r#type && condition.status == status)
    }
}

/// One condition of a MachineDeployment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeploymentCondition {
    pub r#type: DeploymentConditionType,
    pub status: ConditionStatus,
    pub reason: Option<String>,
    pub message: Option<String>,
}

/// The conditions that MCM reports for a MachineDeployment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum DeploymentConditionType {
    Available,
    Progressing,
    ReplicaFailure,
    /// MCM has stopped scaling, because there are far too many machines.
    Frozen,
    #[default]
    #[serde(other)]
    Other,
}

/// Whether a condition holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum ConditionStatus {
    True,
    False,
    #[default]
    #[serde(other)]
    Unknown,
}

/// A Machine whose last operation has failed, as its MachineSet and MachineDeployment list it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FailedMachine {
    pub name: String,
    pub last_operation: MachineOperation,
}

/// The machines of one revision of a MachineDeployment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineSet {
    pub metadata: ObjectMeta,
    pub spec: MachineSetSpec,
    pub status: MachineSetStatus,
}

/// The machines that a MachineSet wants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineSetSpec {
    pub replicas: i32,
    pub selector: LabelSelector,
    pub template: MachineTemplate,
}

/// How far MCM has got with a MachineSet. MCM leaves out a count of zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSetStatus {
    pub observed_generation: Option<i64>,
    pub replicas: Option<i32>,
    pub ready_replicas: Option<i32>,
    pub available_replicas: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_machines: Vec<FailedMachine>,
}

/// What each new Machine of a MachineDeployment or MachineSet starts as.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineTemplate {
    pub metadata: ObjectMeta,
    pub spec: MachineSpec,
}

/// One virtual machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub metadata: ObjectMeta,
    pub spec: MachineSpec,
    pub status: MachineStatus,
}

impl Machine {
    /// The cloud's name for the VM, once there is one.
    pub fn provider_id(&self) -> Option<&str> {
        self.spec.provider_id.as_deref().filter(|id| !id.is_empty())
    }

    /// Where the Machine is in its life. A new one has no phase yet.
    pub fn phase(&self) -> Option<MachinePhase> {
        self.status.current_status.as_ref()?.phase
    }
}

/// How a Machine is made and treated. The timeouts are in Go's form, such as `1h30m`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSpec {
    pub class: ClassReference,
    /// The cloud's name for the VM, once there is one.
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
    pub node_template: NodeTemplate,
    pub drain_timeout: Option<String>,
    pub health_timeout: Option<String>,
    pub creation_timeout: Option<String>,
    pub machine_preserve_timeout: Option<String>,
    pub disable_health_timeout: Option<bool>,
    pub max_evict_retries: Option<i32>,
    /// The conditions of a Node that count as unhealthy while they are true, separated by commas.
    pub node_conditions: Option<String>,
}

/// Names the MachineClass of a Machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClassReference {
    pub kind: String,
    pub name: String,
}

/// The labels, annotations and taints that MCM keeps on a Machine's Node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeTemplate {
    pub metadata: ObjectMeta,
    pub spec: NodeTemplateSpec,
}

/// The part of a Node's spec that MCM keeps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeTemplateSpec {
    pub taints: Option<Vec<Taint>>,
}

/// What MCM knows of a Machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    /// The name of its Node, in old releases of MCM. Newer ones use the label `node`.
    pub node: Option<String>,
    pub current_status: Option<CurrentStatus>,
    pub last_operation: Option<MachineOperation>,
}

/// A Machine's phase, and since when it has had it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CurrentStatus {
    pub phase: Option<MachinePhase>,
    pub last_update_time: Option<Time>,
}

/// Where a Machine is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
pub enum MachinePhase {
    /// Its VM exists, and its Node has not joined yet.
    Pending,
    Available,
    Running,
    Terminating,
    /// Its Node has become unhealthy.
    Unknown,
    /// It has been unhealthy for too long, and will be replaced.
    Failed,
    /// Its VM could not be created, and MCM tries again.
    CrashLoopBackOff,
    #[serde(other)]
    Other,
}

/// What MCM last did with a Machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineOperation {
    pub r#type: Option<MachineOperationType>,
    pub state: Option<MachineOperationState>,
    /// After a failure, this is the provider's own message.
    pub description: String,
    /// The name of a gRPC status code, such as `PermissionDenied`.
    pub error_code: Option<String>,
    pub last_update_time: Option<Time>,
}

/// The things that MCM does with a Machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MachineOperationType {
    Create,
    Update,
    HealthCheck,
    Delete,
    #[serde(other)]
    Other,
}

/// How an operation on a Machine has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MachineOperationState {
    Processing,
    Failed,
    Successful,
    #[default]
    #[serde(other)]
    Other,
}
