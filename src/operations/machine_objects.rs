//! Live reads of the machine objects that a backup and a Worker's state are made from.

use crate::{
    error::Result,
    landscape::Connection,
    resources::machines::{Machine, MachineDeployment, MachineSet},
    rules::machine_state::MachineObjects,
};

/// Reads whole objects, since the saved state needs more of them than the caches keep.
pub async fn read_machines(seed: &Connection, namespace: &str) -> Result<MachineObjects> {
    // Owners come last: one that appears meanwhile is then known for each Machine that was read.
    let machines = seed.list(namespace).await?;
    let sets = seed.list(namespace).await?;
    Ok(MachineObjects { deployments: seed.list(namespace).await?, sets, machines })
}

/// Fails if a list is empty only because its kind is not served. Call it before saved machines are replaced.
///
/// If MCM's CRDs were deleted, the VMs still run, and what is saved is the last record of them.
pub async fn confirm_absences(seed: &Connection, objects: &MachineObjects) -> Result<()> {
    if objects.deployments.is_empty() || objects.sets.is_empty() || objects.machines.is_empty() {
        seed.require_served::<MachineDeployment>().await?;
        seed.require_served::<MachineSet>().await?;
        seed.require_served::<Machine>().await?;
    }
    Ok(())
}
