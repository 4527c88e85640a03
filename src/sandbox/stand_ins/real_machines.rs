//! What the stand-ins of all seeds share about real machines.

use super::node_agent::Agent;
use crate::sandbox::nodes::Datacenter;

/// The real machines of a sandbox.
pub type RealMachines = Datacenter<OnMachine>;

/// What the stand-ins know of one machine.
#[derive(Debug, Default)]
pub struct OnMachine {
    pub(super) agent: Agent,
    /// The range that its Pods get their addresses from, once it has one.
    pub(super) pod_range: Option<String>,
}
