//! Views of the objects of the machine-controller-manager (MCM), which live on a seed.

use jiff::Timestamp;
use serde::Deserialize;

use super::{
    Excerpt, Kind, View, Watch,
    full::{
        Resource,
        machines::{self as full, MachineOperationState},
    },
    view,
};

/// On a MachineSet or Machine: its MachineDeployment. It counts only where there is no owner.
pub const DEPLOYMENT_LABEL: &str = "name";
/// On a Machine: the name of its Node.
pub const NODE_LABEL: &str = "node";
/// If it is `True`, MCM drains the Machine's Node for a minute at most, whatever its disruption budgets say.
pub const FORCE_DELETION_LABEL: &str = "force-deletion";
/// MCM holds its own objects with this, and the Secrets that they need.
pub const MCM_FINALIZER: &str = "machine.sapcloud.io/machine-controller-manager";

view! {
    /// How to make a machine.
    MachineClass {}
}

impl View for MachineClass {
    const KIND: Kind = full::MachineClass::KIND;
    const WATCH: Watch = Watch::MetadataOnly;
}

view! {
    /// The machines of one worker pool in one zone.
    MachineDeployment { spec: Scale, status: MachineDeploymentStatus }
}

/// The count in the spec of a MachineDeployment or a MachineSet.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Scale {
    /// How many machines there should be.
    pub replicas: i32,
}

/// How far MCM has got with a MachineDeployment.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineDeploymentStatus {
    /// How many machines there are.
    pub replicas: i32,
    pub updated_replicas: i32,
    pub ready_replicas: i32,
    pub available_replicas: i32,
    pub failed_machines: Vec<FailedMachine>,
    pub conditions: Vec<MachineCondition>,
}

/// One condition of a MachineDeployment.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineCondition {
    pub r#type: full::DeploymentConditionType,
    pub status: full::ConditionStatus,
    pub message: Excerpt,
    pub last_transition_time: Option<Timestamp>,
}

/// A Machine whose last operation has failed, as its MachineDeployment lists it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FailedMachine {
    pub name: String,
    pub last_operation: MachineOperation,
}

impl View for MachineDeployment {
    const KIND: Kind = full::MachineDeployment::KIND;
}

view! {
    /// The machines of one revision of a MachineDeployment.
    MachineSet { spec: Scale }
}

impl View for MachineSet {
    const KIND: Kind = full::MachineSet::KIND;
}

view! {
    /// One virtual machine.
    Machine { spec: MachineSpec, status: MachineStatus }
}

/// The one field of a Machine's spec that shows whether it has a VM.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct MachineSpec {
    /// The cloud's name for the machine, once it exists there.
    #[serde(rename = "providerID")]
    pub provider_id: String,
}

/// What MCM knows of a Machine.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    /// Set by old releases of MCM; newer ones use the label `node`.
    pub node: String,
    pub current_status: CurrentStatus,
    pub last_operation: MachineOperation,
}

/// A Machine's phase. It stays text, since the API shows whatever MCM reports.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CurrentStatus {
    pub phase: String,
    pub last_update_time: Option<Timestamp>,
}

/// What MCM last did with a Machine.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineOperation {
    pub r#type: String,
    pub state: MachineOperationState,
    /// After a failure, the provider's own message.
    pub description: String,
    pub error_code: String,
}

impl Machine {
    /// Whether it has a VM or a Node. One that has neither would only churn a saved state.
    pub fn is_worth_saving(&self) -> bool {
        !self.spec.provider_id.is_empty()
            || self.metadata.labels.get(NODE_LABEL).is_some()
            || !self.status.node.is_empty()
    }

    /// Where it is in its life. A new one has no phase yet.
    pub fn phase(&self) -> Option<full::MachinePhase> {
        let text = &self.status.current_status.phase;
        (!text.is_empty()).then(|| text.parse().unwrap_or(full::MachinePhase::Other))
    }

    /// Since when it has been in its phase. MCM's own time moves with each attempt to create or drain it.
    pub fn in_phase_since(&self) -> Option<Timestamp> {
        let is_retried = self.phase() == Some(full::MachinePhase::CrashLoopBackOff);
        let reported = self.status.current_status.last_update_time.filter(|_| !is_retried);
        self.metadata.deletion_timestamp.or(reported).or(self.metadata.creation_timestamp)
    }
    /// The name of its Node, which is empty until it has one.
    pub fn node(&self) -> &str {
        self.metadata.labels.get(NODE_LABEL).unwrap_or(&self.status.node)
    }
}

impl View for Machine {
    const KIND: Kind = full::Machine::KIND;
}
