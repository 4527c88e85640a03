//! Brings a Worker's saved machines back on a new seed.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Job;
use crate::{
    error::{Error, Result},
    landscape::Filter,
    operations::objects::Listed,
    resources::{
        Object,
        gardener::ShootState,
        is_valid_name, json,
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::{
        machine_state::{MachineState, restorable},
        worker::{Failure, Progress, provider::Provider, readiness::CLASS_NAME},
    },
};

/// On a MachineDeployment: the UID of the Worker for which its machines were restored.
const RESTORED_ANNOTATION: &str = "espalier.dev/restored-for";

impl Job<'_> {
    /// MCM deletes every VM that has no Machine, so it stays down until all of them are back.
    pub(super) async fn restore_machines(&self, provider: &dyn Provider) -> Result<Progress, Failure> {
        let (plane, saved) = (self.plane, self.saved_machines().await?);
        let zones = self.plan(provider, &saved).await?;
        // A deployment is marked last. Then its machines are back, and MCM may have replaced some since.
        let (existing, uid) =
            (plane.list(&MachineDeployment::KIND, Filter::None).await?, &self.worker.view.metadata.uid);
        let mark = |deployment: &Value| deployment.pointer("/metadata/annotations")?.get(RESTORED_ANNOTATION).cloned();
        let missing: Vec<_> = (saved.deployments())
            .filter(|saved| existing.get(saved.name).and_then(mark) != Some(json!(uid)))
            .filter_map(|saved| Some((saved, zones.iter().find(|zone| zone.name == saved.name)?)))
            .collect();
        if !missing.is_empty() {
            plane.set_mcm_running(false).await?;
            if plane.mcm_pods().await? > 0 {
                return Ok(Progress::Waiting("MCM must stop before machines are restored".into()));
            }
        }
        self.put_classes(&zones).await?;
        for (saved, zone) in &missing {
            // After a move in mid-rollout, MCM needs a class of the old name to delete the old machines.
            let of_machines = saved.machines.iter().map(|machine| json::text(machine, "/spec/class/name"));
            let classes: BTreeSet<&str> =
                saved.sets.iter().map(|set| json::text(set, CLASS_NAME)).chain(of_machines).collect();
            let old: Vec<_> = (classes.into_iter().filter(|name| is_valid_name(name) && *name != zone.class_name))
                .map(|name| zone.with_class_name(name))
                .collect();
            self.put_classes(&old).await?;
            for (kind, objects) in [(MachineSet::KIND, saved.sets), (Machine::KIND, saved.machines)] {
                for object in objects {
                    plane.create(&kind, &json::key(object).name, &restorable(object)).await?;
                }
            }
        }
        for (saved, zone) in missing {
            let restored =
                json!({"metadata": {"annotations": {RESTORED_ANNOTATION: uid}}, "spec": {"replicas": saved.replicas}});
            let deployment = |live| zone.deployment(json::merged(live, &restored), self.shoot.spec.hibernation.enabled);
            plane.put(&MachineDeployment::KIND, &zone.name, &Listed::new(), deployment).await?;
        }
        self.put_deployments(&zones).await?;
        if !(self.shoot.spec.hibernation.enabled && self.shoot.status.hibernated) {
            plane.set_mcm_running(true).await?;
        }
        self.converge(&zones).await
    }

    /// A state that cannot be found or read is never taken for "no machines".
    async fn saved_machines(&self) -> Result<MachineState> {
        let worker = self.worker.view.metadata.key();
        let read = |holder| MachineState::read(holder, self.context.settings.limits.machine_state_bytes.get());
        let unreadable = |source: String| move |error: Error| error.in_object(&source);
        if let Some(state) = json::member(&self.worker.json, "/status/state")
            && let Some(machines) = read(state).map_err(unreadable(format!("the state of Worker {worker}")))?
        {
            return Ok(machines);
        }
        let key = self.shoot.metadata.key();
        let backup = self.context.landscape.garden.require::<ShootState>(&key).await?.json;
        let mut entries = json::items(&backup, "/spec/gardener").iter();
        let Some(entry) = entries.find(|entry| json::text(entry, "/type") == "machine-state") else {
            return Ok(MachineState::default());
        };
        let unknown = || Error::invalid("spec.gardener", "must hold its machine-state in a form that Gardener writes");
        let machines = entry.get("data").map_or(Ok(None), read);
        machines.and_then(|machines| machines.ok_or_else(unknown)).map_err(unreadable(format!("ShootState {key}")))
    }
}
