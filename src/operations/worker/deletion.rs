//! Deletes a Worker's machines.

use super::Job;
use crate::{
    error::{Error, Result},
    landscape::Filter,
    operations::machine_objects::read_machines,
    resources::{
        Meta, Object, decode,
        extensions::Worker,
        kubernetes::Secret,
        machines::{MACHINE_CLASS, Machine, MachineSet},
        pools::WorkerPools,
    },
    rules::worker::{Failure, Progress, adoption, plan, provider::Provider, readiness},
};

impl Job<'_> {
    pub(super) async fn delete_machines(&self, provider: &dyn Provider) -> Result<Progress, Failure> {
        let plane = self.plane;
        let pools: WorkerPools = decode(self.worker.json.clone()).map_err(Error::from)?;
        // One that was made by mistake must not take the machines of the namespace's own Worker with it.
        if !adoption::is_adopted(&self.worker.view) && plane.list(&Worker::KIND, Filter::None).await?.len() > 1 {
            return Ok(Progress::Done);
        }
        let objects = read_machines(plane.cluster, plane.namespace).await?;
        if let Err(failure) = self.refresh_classes(provider).await {
            tracing::info!(cause = failure.description, "machines are deleted with their classes as they are");
        }
        let with_vms: Vec<&Meta> = (objects.machines.iter().filter(|it| !it.view.spec.provider_id.is_empty()))
            .map(|it| &it.view.metadata)
            .collect();
        let key = pools.spec.secret_ref.key(plane.namespace);
        let credentials = plane.cluster.get::<Secret>(&key).await?;
        if credentials.is_none() && !with_vms.is_empty() {
            return Err(Failure::new(format!(
                "cannot delete the machines: Secret {key} with the cloud's credentials does not exist"
            )));
        }
        let is_held = credentials.is_some_and(|secret| is_held_by_mcm(&secret.view.metadata));
        // Without MCM's finalizer a Machine would vanish, and its VM run on.
        if with_vms.iter().any(|machine| !is_held_by_mcm(machine) || !(is_held || machine.is_deleting())) {
            return Ok(Progress::Waiting("MCM does not hold the machines and their credentials yet".into()));
        }
        self.force_deletions().await?;
        let (deployments, others) = self.delete_all_but(&[]).await?;
        // A restore that was given up leaves objects that no deployment takes with it.
        let sets = objects.sets.iter().map(|set| (MachineSet::KIND, &set.view.metadata));
        let machines = objects.machines.iter().map(|machine| (Machine::KIND, &machine.view.metadata));
        let ownerless: Vec<_> = sets.chain(machines).filter(|(_, meta)| meta.owner_references.is_empty()).collect();
        for (kind, meta) in ownerless {
            self.confirm().await?;
            plane.delete(&kind, &meta.name).await?;
        }
        readiness::check_failures(&objects.deployments)?;
        Ok(match deployments + others + objects.sets.len() + objects.machines.len() {
            0 if is_held => Progress::Waiting("MCM still holds the credentials".into()),
            0 => Progress::Done,
            left => Progress::Waiting(format!("{left} machine object(s) are being deleted")),
        })
    }

    /// The classes may name credentials that have since been replaced.
    async fn refresh_classes(&self, provider: &dyn Provider) -> Result<(), Failure> {
        if adoption::is_adopted(&self.worker.view) {
            let mut zones = plan::zones(provider, &self.worker.json, &self.cluster)?;
            let existing = self.plane.list(&MACHINE_CLASS, Filter::None).await?;
            zones.retain(|zone| existing.contains_key(&zone.class_name));
            self.put_classes(&zones).await?;
        }
        Ok(())
    }
}

fn is_held_by_mcm(object: &Meta) -> bool {
    object.finalizers.iter().any(|finalizer| finalizer.starts_with("machine.sapcloud.io/"))
}
