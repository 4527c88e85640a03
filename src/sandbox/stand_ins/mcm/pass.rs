//! What one pass of the simulated MCM has read, and its work on the namespace as a whole.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Secret;

use super::ownership::belongs_to;
use crate::{
    error::Result,
    landscape::{Client, Filter, writer::Part},
    resources::{
        Meta, Parsed, SIMULATED_LABEL,
        full::{
            AnyObject, Resource, Typed,
            machines::{Machine, MachineClass, MachineDeployment, MachineSet},
        },
        machines::MCM_FINALIZER,
    },
    sandbox::stand_ins::{cloud::Cloud, listed, nodes::NodeStates},
};

const SECRET_FINALIZER: &str = "machine.sapcloud.io/machine-controller";

/// The live objects and the VMs of one namespace.
pub struct McmPass<'a> {
    pub client: Client<'a>,
    pub cloud: &'a Cloud,
    /// Its annotations say how the cloud behaves.
    pub namespace: &'a Meta,
    pub machines: Vec<Machine>,
    pub sets: Vec<Parsed<MachineSet>>,
    pub deployments: Vec<Parsed<MachineDeployment>>,
    classes: Vec<MachineClass>,
    secrets: Vec<AnyObject>,
    /// Provider IDs by the name of their Machine.
    pub vms: BTreeMap<String, String>,
    /// `None` where machines need not join.
    pub nodes: Option<NodeStates>,
}

impl<'a> McmPass<'a> {
    /// Lists the namespace's objects and VMs.
    pub async fn read(
        client: Client<'a>,
        namespace: &'a Meta,
        cloud: &'a Cloud,
        nodes: Option<NodeStates>,
    ) -> Result<Self> {
        Ok(Self {
            client,
            cloud,
            namespace,
            nodes,
            // Owners come last: one that appears meanwhile is then known for each Machine that was read.
            machines: client.list(Filter::None).await?,
            sets: client.list_of(&MachineSet::KIND, Filter::None).await?,
            deployments: client.list_of(&MachineDeployment::KIND, Filter::None).await?,
            classes: client.list(Filter::None).await?,
            secrets: client.list_of(&Secret::KIND, Filter::None).await?,
            vms: cloud.vms(client.namespace())?,
        })
    }

    /// The Machines that a set owns or would adopt.
    pub fn machines_of(&self, set: &MachineSet) -> Vec<&Machine> {
        self.machines.iter().filter(|machine| belongs_to(*machine, set, &set.spec.selector)).collect()
    }

    /// Labels an object as simulated, and gives it MCM's finalizer.
    pub async fn claim<T: Resource>(&self, object: &T) -> Result<()> {
        listed::edit(self.client, object, Part::Main, &claim).await
    }

    /// Removes MCM's finalizer.
    pub async fn release<T: Resource>(&self, object: &T) -> Result<()> {
        listed::edit(self.client, object, Part::Main, &|live| live.remove_finalizer(MCM_FINALIZER)).await
    }

    /// What is missing for MCM to call the cloud about this Machine, as the cloud's error.
    pub fn missing_for(&self, machine: &Machine) -> Option<&'static str> {
        let Some(class) = self.class_of(machine) else { return Some("NotFound: the MachineClass does not exist") };
        let credentials = class.credentials_secret_ref.as_ref().map(|reference| reference.name.as_str());
        let has_credentials = self.secrets.iter().any(|secret| Some(secret.name()) == credentials);
        (!has_credentials).then_some("NotFound: the Secret with the credentials is not in this namespace")
    }

    fn class_of(&self, machine: &Machine) -> Option<&MachineClass> {
        self.classes.iter().find(|class| class.name() == machine.spec.class.name)
    }

    /// Keeps finalizers on exactly the classes and Secrets in use, since a VM cannot be deleted without them.
    pub async fn protect_what_machines_need(&self) -> Result<()> {
        let used: Vec<&MachineClass> = self.machines.iter().filter_map(|machine| self.class_of(machine)).collect();
        for class in &self.classes {
            let is_used = used.iter().any(|used| used.name() == class.name());
            listed::edit(self.client, class, Part::Main, &|live| set_finalizer(live, MCM_FINALIZER, is_used)).await?;
        }
        let references = used.iter().flat_map(|class| class.secret_ref.iter().chain(&class.credentials_secret_ref));
        let used: BTreeSet<&str> = references.map(|reference| reference.name.as_str()).collect();
        for secret in &self.secrets {
            let protect = |live: &mut AnyObject| set_finalizer(live, SECRET_FINALIZER, used.contains(secret.name()));
            listed::edit_of(self.client, &Secret::KIND, secret, Part::Main, &protect).await?;
        }
        Ok(())
    }

    /// Destroys each VM that has no Machine. This is why MCM must not run before a restore has brought them all back.
    pub fn destroy_orphans(&self) -> Result<()> {
        for name in self.vms.keys() {
            if !self.machines.iter().any(|machine| machine.name() == name) {
                tracing::warn!(vm = name, "the simulated MCM destroys a VM that has no Machine");
                self.cloud.destroy(self.client.namespace(), name)?;
            }
        }
        Ok(())
    }
}

/// Marks an object as one that the simulated MCM looks after.
pub fn claim<T: Typed>(object: &mut T) {
    object.set_label(SIMULATED_LABEL, "true");
    object.add_finalizer(MCM_FINALIZER);
}

fn set_finalizer(object: &mut impl Typed, name: &str, is_wanted: bool) {
    if is_wanted { object.add_finalizer(name) } else { object.remove_finalizer(name) }
}
