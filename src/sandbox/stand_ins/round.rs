//! One look of the simulated MCM at its namespace. Each write wakes the next.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{cloud::Cloud, extensions::meta, nodes::Joined};
use crate::{
    error::Result,
    landscape::{Filter, writer::Part},
    operations::{
        machine_objects::read_machines,
        objects::{Listed, Objects},
    },
    resources::{
        Kind, Meta, Object, SIMULATED_LABEL, Whole, json,
        kubernetes::Secret,
        machines::{MACHINE_CLASS, MCM_FINALIZER, Machine},
    },
    rules::{machine_state::MachineObjects, metadata::MetaPatch},
};

const SECRET_FINALIZER: &str = "machine.sapcloud.io/machine-controller";

pub struct Round<'a> {
    pub plane: Objects<'a>,
    pub cloud: &'a Cloud,
    /// Its annotations say how the cloud behaves.
    pub namespace: Meta,
    pub objects: MachineObjects,
    classes: Listed,
    secrets: Listed,
    pub vms: BTreeMap<String, String>,
    /// `None` for a Shoot of the demo, which has no API server to join.
    pub joined: Option<Joined>,
}

/// Returns whether something waits for time to pass.
pub async fn play(plane: Objects<'_>, namespace: Meta, cloud: &Cloud, joined: Option<Joined>) -> Result<bool> {
    let round = Round {
        objects: read_machines(plane.cluster, plane.namespace).await?,
        classes: plane.list(&MACHINE_CLASS, Filter::None).await?,
        secrets: plane.list(&Secret::KIND, Filter::None).await?,
        vms: cloud.vms(plane.namespace)?,
        plane,
        cloud,
        namespace,
        joined,
    };
    round.hold_what_machines_need().await?;
    round.destroy_orphans()?;
    let mut is_waiting = false;
    for machine in &round.objects.machines {
        is_waiting |= round.run_machine(machine).await?;
    }
    for set in &round.objects.sets {
        round.run_set(set).await?;
    }
    for deployment in &round.objects.deployments {
        round.run_deployment(deployment).await?;
    }
    Ok(is_waiting)
}

impl Round<'_> {
    pub async fn patch<K: Object>(&self, object: &Whole<K>, part: Part, patch: &Value) -> Result<()> {
        self.plane.patch(&K::KIND, &object.json, part, patch).await
    }

    /// Marks an object as simulated, and keeps it until [`Self::release`].
    pub async fn hold<K: Object>(&self, object: &Whole<K>) -> Result<()> {
        let patch = MetaPatch::of(object).add_finalizer(MCM_FINALIZER).label(SIMULATED_LABEL, Some("true")).build();
        self.patch(object, Part::Main, &patch.unwrap_or(json!({}))).await
    }

    pub async fn release<K: Object>(&self, object: &Whole<K>) -> Result<()> {
        self.set_finalizer(&K::KIND, &object.json, MCM_FINALIZER, false).await
    }

    /// What keeps MCM from calling the cloud about this Machine.
    pub fn lack_of(&self, machine: &Whole<Machine>) -> Option<&'static str> {
        let Some(class) = self.class_of(machine) else { return Some("NotFound: the MachineClass does not exist") };
        let has_credentials = self.secrets.contains_key(json::text(class, "/credentialsSecretRef/name"));
        (!has_credentials).then_some("NotFound: the Secret with the credentials is not in this namespace")
    }

    fn class_of(&self, machine: &Whole<Machine>) -> Option<&Value> {
        self.classes.get(json::text(&machine.json, "/spec/class/name"))
    }

    /// A VM cannot be deleted without its class and that class's Secrets.
    async fn hold_what_machines_need(&self) -> Result<()> {
        let used: Vec<&Value> = self.objects.machines.iter().filter_map(|machine| self.class_of(machine)).collect();
        for class in self.classes.values() {
            self.set_finalizer(&MACHINE_CLASS, class, MCM_FINALIZER, used.contains(&class)).await?;
        }
        let named: BTreeSet<&str> = (used.iter())
            .flat_map(|class| ["/secretRef/name", "/credentialsSecretRef/name"].map(|name| json::text(class, name)))
            .collect();
        for (name, secret) in &self.secrets {
            self.set_finalizer(&Secret::KIND, secret, SECRET_FINALIZER, named.contains(name.as_str())).await?;
        }
        Ok(())
    }

    async fn set_finalizer(&self, kind: &Kind, object: &Value, name: &str, is_wanted: bool) -> Result<()> {
        let meta = meta(object);
        let patch = MetaPatch::of(&meta);
        let patch = if is_wanted { patch.add_finalizer(name) } else { patch.remove_finalizer(name) };
        self.plane.patch(kind, object, Part::Main, &patch.build().unwrap_or(json!({}))).await
    }

    /// This is why MCM must not run before a restore has brought every Machine back.
    fn destroy_orphans(&self) -> Result<()> {
        let is_orphan = |name: &&String| !self.objects.machines.iter().any(|it| it.view.metadata.name == **name);
        for name in self.vms.keys().filter(is_orphan) {
            tracing::warn!(vm = name, "the simulated MCM destroys a VM that has no Machine");
            self.cloud.destroy(self.plane.namespace, name)?;
        }
        Ok(())
    }
}

/// Whether `owner` owns `object`, or would adopt it by its selector.
pub fn belongs_to<K: Object, Owner: Object>(object: &Whole<K>, owner: &Whole<Owner>) -> bool {
    let meta = object.view.meta();
    let selector = owner.json.pointer("/spec/selector/matchLabels").and_then(Value::as_object);
    let is_selected =
        selector.is_some_and(|all| all.iter().all(|(name, value)| meta.labels.get(name) == value.as_str()));
    meta.is_owned_by(owner.view.meta()) || (meta.owner_references.is_empty() && is_selected)
}
