//! Deletes a Worker's machines.

use k8s_openapi::api::core::v1::Secret;

use super::machines::MachinePass;
use crate::{
    error::Result,
    landscape::Filter,
    resources::full::{
        AnyObject, Resource, Typed,
        extensions::Worker,
        machines::{Machine, MachineClass, MachineSet},
    },
    rules::{
        extension::{Failure, Progress},
        worker::deletion::{self, CloudCredentials},
    },
};

/// Deletes every machine object in the Worker's namespace, once that is sure to delete the VMs too.
pub async fn delete(machines: &MachinePass<'_>) -> Result<Progress, Failure> {
    let workers: Vec<AnyObject> = machines.client.list_of(&Worker::KIND, Filter::None).await?;
    if !deletion::owns_machines(machines.inputs.is_adopted, workers.len()) {
        return Ok(Progress::Done);
    }
    let live = machines.read_machines().await?;
    if let Err(failure) = refresh_classes(machines).await {
        tracing::info!(cause = failure.description, "machines are deleted with their classes as they are");
    }
    let credentials = read_credentials(machines).await?;
    if let Some(cause) = deletion::reason_to_wait(&live.machines, &credentials)? {
        return Ok(Progress::Waiting(cause.into()));
    }

    machines.force_drains().await?;
    let left = machines.delete_all_but(&[]).await?;
    for set in live.sets.iter().filter(|set| deletion::is_ownerless(&set.metadata)) {
        machines.delete(&MachineSet::KIND, &set.metadata).await?;
    }
    for machine in live.machines.iter().filter(|machine| deletion::is_ownerless(&machine.metadata)) {
        machines.delete(&Machine::KIND, &machine.metadata).await?;
    }
    deletion::judge(machines.provider, &live, left.deployments + left.classes_and_secrets, &credentials)
}

/// Rewrites the classes that exist, since they may name credentials that have been replaced.
async fn refresh_classes(machines: &MachinePass<'_>) -> Result<(), Failure> {
    if machines.inputs.is_adopted {
        let mut zones = machines.zones()?;
        let existing: Vec<AnyObject> = machines.client.list_of(&MachineClass::KIND, Filter::None).await?;
        zones.retain(|zone| existing.iter().any(|class| class.name() == zone.class_name));
        machines.apply_classes(&zones).await?;
    }
    Ok(())
}

async fn read_credentials(machines: &MachinePass<'_>) -> Result<CloudCredentials> {
    let key = machines.worker.typed.spec.secret_ref.key(machines.client.namespace());
    let secret = machines.client.within(&key.namespace).object_of(&Secret::KIND, &key.name).get().await?;
    Ok(CloudCredentials { key, secret })
}
