//! The objects of the machine-controller-manager (MCM), which live on a seed.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Kind, Object, Watch, view};

const MACHINE: &str = "machine.sapcloud.io/v1alpha1";

pub const MACHINE_CLASS: Kind = Kind::namespaced(MACHINE, "MachineClass", "machineclasses");

/// On a MachineSet or Machine: its MachineDeployment. It counts only where there is no owner.
pub const DEPLOYMENT_LABEL: &str = "name";
pub const NODE_LABEL: &str = "node";
pub const MCM_FINALIZER: &str = "machine.sapcloud.io/machine-controller-manager";

view! {
    /// How to make a machine.
    MachineClass {}
}

impl Object for MachineClass {
    const KIND: Kind = MACHINE_CLASS;
    const WATCH: Watch = Watch::MetadataOnly;
}

view! {
    /// The machines of one worker pool in one zone.
    MachineDeployment { spec: Scale, status: MachineDeploymentStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scale {
    /// How many machines there should be.
    pub replicas: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineDeploymentStatus {
    /// How many machines there are.
    pub replicas: i32,
    pub updated_replicas: i32,
    pub ready_replicas: i32,
    pub available_replicas: i32,
    pub failed_machines: Vec<FailedMachine>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FailedMachine {
    pub name: String,
    pub last_operation: MachineOperation,
}

impl Object for MachineDeployment {
    const KIND: Kind = Kind::namespaced(MACHINE, "MachineDeployment", "machinedeployments");
}

view! {
    /// The machines of one revision of a MachineDeployment.
    MachineSet { spec: Scale }
}

impl Object for MachineSet {
    const KIND: Kind = Kind::namespaced(MACHINE, "MachineSet", "machinesets");
}

view! {
    /// One virtual machine.
    Machine { spec: MachineSpec, status: MachineStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MachineSpec {
    /// The cloud's name for the machine, once it exists there.
    #[serde(rename = "providerID")]
    pub provider_id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    /// Set by old releases of MCM; newer ones use the label `node`.
    pub node: String,
    pub current_status: CurrentStatus,
    pub last_operation: MachineOperation,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CurrentStatus {
    pub phase: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineOperation {
    pub r#type: String,
    pub state: String,
    /// After a failure, the provider's own message.
    pub description: String,
    pub error_code: String,
}

impl Machine {
    /// One that has neither a VM nor a Node would only churn a saved state.
    pub fn is_worth_saving(&self) -> bool {
        !self.spec.provider_id.is_empty()
            || self.metadata.labels.get(NODE_LABEL).is_some()
            || !self.status.node.is_empty()
    }

    pub fn node(&self) -> &str {
        self.metadata.labels.get(NODE_LABEL).unwrap_or(&self.status.node)
    }
}

impl Object for Machine {
    const KIND: Kind = Kind::namespaced(MACHINE, "Machine", "machines");
}
