//! Brings a Worker's saved machines back on a new seed.

use super::machines::MachinePass;
use crate::{
    error::{Error, Result},
    landscape::Filter,
    operations::mcm,
    resources::full::{Typed, machines::MachineDeployment},
    resources::gardener::ShootState,
    rules::{
        backup::content::Content,
        extension::{Failure, Progress},
        machine_state::MachineState,
        worker::restore,
    },
};

/// Creates the saved MachineSets and Machines, and then reconciles.
///
/// MCM deletes every VM that has no Machine, so it stays down until all of them are back.
pub async fn restore(machines: &MachinePass<'_>) -> Result<Progress, Failure> {
    let client = machines.client;
    let saved = read_saved(machines).await?;
    let zones = machines.zones()?;
    machines.adopt(&zones, &saved).await?;

    let worker_uid = machines.worker.typed.metadata.uid.as_deref().unwrap_or_default();
    let deployments: Vec<MachineDeployment> = client.list(Filter::None).await?;
    let pending = restore::pending(&saved, &zones, &deployments, worker_uid)?;
    if !pending.is_empty() {
        mcm::set_running(client, false).await?;
        if mcm::pod_count(client).await? > 0 {
            return Ok(Progress::Waiting("MCM must stop before machines are restored".into()));
        }
    }
    machines.apply_classes(&zones).await?;
    for zone in &pending {
        machines.apply_classes(&zone.old_revisions).await?;
        for (kind, object) in &zone.objects {
            client.object_of(kind, object.name()).create_if_absent(object).await?;
        }
    }
    for restored in &pending {
        let edit = |live: &mut _| restored.apply_to_deployment(live, worker_uid, machines.is_hibernating());
        machines.apply(&restored.zone.name, &[], &edit).await?;
    }
    machines.apply_deployments(&zones).await?;

    let stays_asleep = machines.is_hibernating() && machines.inputs.shoot.status.hibernated;
    if !stays_asleep {
        mcm::set_running(client, true).await?;
    }
    machines.converge(&zones).await
}

/// The machines in the Worker's state, or else in the ShootState.
///
/// A state that cannot be found or read is never taken for "no machines".
async fn read_saved(machines: &MachinePass<'_>) -> Result<MachineState> {
    let context = machines.inputs.context;
    let max_bytes = context.settings.limits.machine_state_bytes.get();
    let worker = &machines.worker.typed;
    if let Some(state) = &worker.status.state {
        let blame = |error: Error| error.in_object(&format!("the state of Worker {}", worker.key()));
        if let Some(saved) = MachineState::read(state, max_bytes).map_err(blame)? {
            return Ok(saved);
        }
    }
    let key = machines.inputs.shoot.metadata.key();
    let backup = context.client(&context.landscape.garden).view::<ShootState>(&key).require().await?;
    let saved = restore::saved_in(Content::saved_in(&backup.json)?.spec(), max_bytes);
    saved.map_err(|error| error.in_object(&format!("ShootState {key}")))
}
