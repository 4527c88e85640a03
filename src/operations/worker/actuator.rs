//! Brings a Worker's machine objects to what its pools ask for.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use super::Job;
use crate::{
    error::{Error, Result},
    landscape::{Filter, writer::Part},
    operations::machine_objects::read_machines,
    resources::{
        Key, Kind, Object,
        extensions::ADOPTED_ANNOTATION,
        json,
        kubernetes::Secret,
        machines::{MACHINE_CLASS, Machine, MachineDeployment},
        pools::SecretKey,
    },
    rules::{
        machine_state::MachineState,
        metadata::MetaPatch,
        worker::{
            Failure, Progress, adoption, handshake,
            plan::{self, CLASS_SECRETS, Zone},
            provider::Provider,
            readiness,
        },
    },
};

/// Has MCM drain a node for a minute at most, whatever its disruption budgets say.
const FORCE_DELETION_LABEL: &str = "force-deletion";

impl Job<'_> {
    pub(super) async fn reconcile_machines(&self, provider: &dyn Provider) -> Result<Progress, Failure> {
        let zones = self.plan(provider, &MachineState::default()).await?;
        self.put_classes(&zones).await?;
        self.converge(&zones).await
    }

    /// Nothing is written before the whole plan stands and the Worker is ours.
    pub(super) async fn plan(&self, provider: &dyn Provider, saved: &MachineState) -> Result<Vec<Zone>, Failure> {
        let zones = plan::zones(provider, &self.worker.json, &self.cluster)?;
        if !adoption::is_adopted(&self.worker.view) {
            let deployments = self.plane.cluster.list(self.plane.namespace).await?;
            let classes = self.plane.list(&MACHINE_CLASS, Filter::None).await?;
            adoption::check(&zones, &deployments, |zone| classes.get(&zone.class_name), saved)?;
            self.edit(Part::Main, |live| MetaPatch::of(live).annotation(ADOPTED_ANNOTATION, Some("true")).build())
                .await?;
        }
        Ok(zones)
    }

    pub(super) async fn put_classes(&self, zones: &[Zone]) -> Result<()> {
        let plane = self.plane;
        let secrets = plane.list(&Secret::KIND, Filter::Labels(CLASS_SECRETS)).await?;
        let classes = plane.list(&MACHINE_CLASS, Filter::None).await?;
        let mut sources: HashMap<&str, Option<Value>> = HashMap::new();
        for zone in zones {
            let SecretKey { name, key } = &zone.user_data;
            if !sources.contains_key(name.as_str()) {
                sources.insert(name, plane.cluster.get_json(&Secret::KIND, &Key::new(plane.namespace, name)).await?);
            }
            let user_data =
                sources.get(name.as_str()).and_then(|secret| secret.as_ref()?.get("data")?.get(key)?.as_str());
            let missing = || {
                Error::NotFound(format!(
                    "cannot read the user data of {}: there is no Secret {name:?} with the key {key:?}",
                    zone.name
                ))
            };
            let user_data = user_data.ok_or_else(missing)?;
            plane.put(&Secret::KIND, &zone.class_name, &secrets, |live| Zone::secret(live, user_data)).await?;
            plane.put(&MACHINE_CLASS, &zone.class_name, &classes, |live| zone.class(live)).await?;
        }
        Ok(())
    }

    pub(super) async fn put_deployments(&self, zones: &[Zone]) -> Result<()> {
        let (listed, is_hibernating) =
            (self.plane.list(&MachineDeployment::KIND, Filter::None).await?, self.shoot.spec.hibernation.enabled);
        for zone in zones {
            self.plane
                .put(&MachineDeployment::KIND, &zone.name, &listed, |live| zone.deployment(live, is_hibernating))
                .await?;
        }
        Ok(())
    }

    /// What is no longer wanted goes only once its replacement is ready.
    pub(super) async fn converge(&self, zones: &[Zone]) -> Result<Progress, Failure> {
        let (plane, is_hibernating) = (self.plane, self.shoot.spec.hibernation.enabled);
        if is_hibernating {
            self.force_deletions().await?;
        }
        self.put_deployments(zones).await?;
        self.edit(Part::Status, |live| handshake::deployments(live, Some(zones), Timestamp::now())).await?;
        let progress = readiness::judge(zones, &read_machines(plane.cluster, plane.namespace).await?, is_hibernating)?;
        if progress != Progress::Done {
            return Ok(progress);
        }
        let classes = plane.list(&MACHINE_CLASS, Filter::None).await?;
        if let Some(cause) = readiness::doomed_class(zones, |zone| classes.get(&zone.class_name)) {
            return Ok(Progress::Waiting(cause));
        }
        let (deployments_left, _) = self.delete_all_but(zones).await?;
        if deployments_left > 0 && plane.mcm_pods().await? > 0 {
            return Ok(Progress::Waiting(format!(
                "{deployments_left} MachineDeployment(s) of removed pools are being deleted"
            )));
        }
        if is_hibernating {
            self.confirm().await?;
            plane.set_mcm_running(false).await?;
        }
        Ok(Progress::Done)
    }

    pub(super) async fn force_deletions(&self) -> Result<()> {
        let forced = serde_json::json!({"metadata": {"labels": {FORCE_DELETION_LABEL: "True"}}});
        for machine in self.plane.list(&Machine::KIND, Filter::None).await?.values() {
            self.plane.patch(&Machine::KIND, machine, Part::Main, &forced).await?;
        }
        Ok(())
    }

    /// Returns how many MachineDeployments, and how many classes and Secrets, were still there.
    pub(super) async fn delete_all_but(&self, zones: &[Zone]) -> Result<(usize, usize)> {
        let deployments = self
            .delete_unless(&MachineDeployment::KIND, Filter::None, |name| zones.iter().any(|it| it.name == name))
            .await?;
        let is_class = |name: &str| zones.iter().any(|zone| zone.class_name == name);
        let classes = self.delete_unless(&MACHINE_CLASS, Filter::None, is_class).await?;
        Ok((deployments, classes + self.delete_unless(&Secret::KIND, Filter::Labels(CLASS_SECRETS), is_class).await?))
    }

    async fn delete_unless(&self, kind: &Kind, filter: Filter<'_>, is_wanted: impl Fn(&str) -> bool) -> Result<usize> {
        let mut unwanted = self.plane.list(kind, filter).await?;
        unwanted.retain(|name, _| !is_wanted(name));
        for (name, _) in
            unwanted.iter().filter(|(_, object)| json::member(object, "/metadata/deletionTimestamp").is_none())
        {
            // The pool may be back, or a migration may have begun.
            self.confirm().await?;
            self.plane.delete(kind, name).await?;
        }
        Ok(unwanted.len())
    }
}
