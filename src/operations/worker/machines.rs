//! Brings a Worker's machine objects to what its pools ask for.

use std::collections::HashMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;

use super::plugin::Request;
use crate::resources::machines::FORCE_DELETION_LABEL;
use crate::{
    error::{Error, Result},
    landscape::{Client, Filter, writer::Part},
    operations::{Context, extension::Pass, mcm},
    resources::{
        Kind, Parsed,
        annotations::ADOPTED_ANNOTATION,
        full::{
            AnyObject, ObjectMeta, Resource, Typed,
            extensions::{SecretKeySelector, Worker},
            machines::{Machine, MachineClass, MachineDeployment},
        },
        gardener::Shoot,
    },
    rules::{
        extension::{Failure, Progress},
        machine_state::MachineState,
        worker::{
            adoption, autoscaling, plan,
            provider::Provider,
            readiness::{self, LiveMachines},
            zone::{self, CLASS_SECRETS, Zone},
        },
    },
};

/// What was read for one pass over a Worker.
pub struct WorkerInputs<'a> {
    pub context: &'a Context,
    /// See [`adoption::is_adopted`].
    pub is_adopted: bool,
    /// The Shoot as the Cluster has it.
    pub shoot: Shoot,
    /// The whole Worker and Cluster, as a plugin is shown them.
    pub request: Request,
}

/// One pass over a Worker whose machines MCM makes.
pub struct MachinePass<'a> {
    pub pass: &'a Pass<'a>,
    /// For the Worker's namespace.
    pub client: Client<'a>,
    pub inputs: &'a WorkerInputs<'a>,
    pub worker: Parsed<Worker>,
    pub provider: &'a dyn Provider,
}

/// How many unwanted objects were still there when their deletion was asked for.
#[derive(Clone, Copy, Debug)]
pub struct Leftovers {
    pub deployments: usize,
    pub classes_and_secrets: usize,
}

impl<'a> MachinePass<'a> {
    /// Fails if the Worker's pools cannot be read.
    pub fn new(pass: &'a Pass<'a>, inputs: &'a WorkerInputs<'a>, provider: &'a dyn Provider) -> Result<Self> {
        Ok(Self { pass, client: pass.client, inputs, worker: plan::read_worker(&inputs.request.worker)?, provider })
    }

    /// Whether the Shoot is to have no machines.
    pub fn is_hibernating(&self) -> bool {
        self.inputs.shoot.spec.hibernation.enabled
    }

    /// Plans the Worker's pools. It writes nothing.
    pub fn zones(&self) -> Result<Vec<Zone<'_>>, Failure> {
        plan::zones(self.provider, &self.worker, &self.inputs.request.cluster)
    }

    /// Creates the machines, or brings them to what the pools ask for.
    pub async fn reconcile(&self) -> Result<Progress, Failure> {
        let zones = self.zones()?;
        self.adopt(&zones, &MachineState::default()).await?;
        self.apply_classes(&zones).await?;
        self.converge(&zones).await
    }

    /// Makes the Worker ours, unless that would harm a machine. No machine object may be written before this.
    pub async fn adopt(&self, zones: &[Zone<'_>], saved: &MachineState) -> Result<(), Failure> {
        if !self.inputs.is_adopted {
            let deployments = self.client.list(Filter::None).await?;
            let classes = self.client.list(Filter::None).await?;
            adoption::check(zones, &deployments, &classes, saved)?;
            self.pass.edit(Part::Main, &|live: &mut AnyObject| live.set_annotation(ADOPTED_ANNOTATION, "true")).await?;
        }
        Ok(())
    }

    /// Writes each zone's MachineClass, after the Secret that it names.
    pub async fn apply_classes(&self, zones: &[Zone<'_>]) -> Result<()> {
        let secrets: Vec<Secret> = self.client.list(Filter::Labels(CLASS_SECRETS)).await?;
        let classes: Vec<MachineClass> = self.client.list(Filter::None).await?;
        let mut sources: HashMap<&str, Option<Secret>> = HashMap::new();
        for zone in zones {
            let SecretKeySelector { name, key } = &zone.pool.user_data_secret_ref;
            if !sources.contains_key(name.as_str()) {
                sources.insert(name, self.client.object(name).get().await?);
            }
            let source = sources.get(name.as_str()).and_then(Option::as_ref);
            let Some(user_data) = source.and_then(|secret| secret.data.as_ref()?.get(key)) else {
                return Err(Error::not_found(format!(
                    "cannot read the user data of {}: there is no Secret {name:?} with the key {key:?}",
                    zone.name
                )));
            };
            self.apply(&zone.class_name, &secrets, &|secret| zone::apply_to_secret(secret, user_data)).await?;
            self.apply(&zone.class_name, &classes, &|class| zone.apply_to_class(class)).await?;
        }
        Ok(())
    }

    /// Writes each zone's MachineDeployment.
    pub async fn apply_deployments(&self, zones: &[Zone<'_>]) -> Result<()> {
        let listed: Vec<MachineDeployment> = self.client.list(Filter::None).await?;
        for zone in zones {
            self.apply(&zone.name, &listed, &|live| zone.apply_to_deployment(live, self.is_hibernating())).await?;
        }
        Ok(())
    }

    /// Creates or edits an object. If `edit` changes nothing in the one that was `listed`, no request is sent.
    pub async fn apply<T: Resource + PartialEq>(
        &self,
        name: &str,
        listed: &[T],
        edit: &(dyn Fn(&mut T) + Sync),
    ) -> Result<()> {
        if let Some(listed) = listed.iter().find(|object| object.name() == name) {
            let mut edited = listed.clone();
            edit(&mut edited);
            if edited == *listed {
                return Ok(());
            }
        }
        let edit_live = |live: &mut T| {
            edit(live);
            Ok(())
        };
        self.client.object(name).create_or_edit(&edit_live).await.map(drop)
    }

    /// Writes the MachineDeployments and waits for them. What is no longer wanted goes only once they are ready.
    pub async fn converge(&self, zones: &[Zone<'_>]) -> Result<Progress, Failure> {
        if self.is_hibernating() {
            self.force_drains().await?;
        }
        self.apply_deployments(zones).await?;
        publish_deployments(self.pass, Some(zones)).await?;
        let progress = readiness::judge(self.provider, zones, &self.read_machines().await?, self.is_hibernating())?;
        if progress != Progress::Done {
            return Ok(progress);
        }
        if let Some(cause) = readiness::doomed_class(zones, &self.client.list(Filter::None).await?) {
            return Ok(Progress::Waiting(cause));
        }
        let left = self.delete_all_but(zones).await?.deployments;
        if left > 0 && mcm::pod_count(self.client).await? > 0 {
            return Ok(Progress::Waiting(format!("{left} MachineDeployment(s) of removed pools are being deleted")));
        }
        if self.is_hibernating() {
            self.pass.confirm().await?;
            mcm::set_running(self.client, false).await?;
        }
        Ok(Progress::Done)
    }

    /// The live machine objects in the Worker's namespace.
    pub async fn read_machines(&self) -> Result<LiveMachines> {
        // Owners come last: one that appears meanwhile is then known for each Machine that was read.
        let machines = self.client.list(Filter::None).await?;
        let sets = self.client.list(Filter::None).await?;
        let deployments = self.client.list(Filter::None).await?;
        Ok(LiveMachines { deployments, sets, machines })
    }

    /// Labels every Machine so that no disruption budget holds up its deletion.
    pub async fn force_drains(&self) -> Result<()> {
        let force = |machine: &mut AnyObject| {
            machine.set_label(FORCE_DELETION_LABEL, "True");
            Ok(())
        };
        let machines: Vec<AnyObject> = self.client.list_of(&Machine::KIND, Filter::None).await?;
        for machine in machines.iter().filter(|machine| machine.label(FORCE_DELETION_LABEL) != Some("True")) {
            self.client.object_of(&Machine::KIND, machine.name()).edit(Part::Main, &force).await?;
        }
        Ok(())
    }

    /// Deletes the MachineDeployments, MachineClasses and their Secrets that belong to none of `zones`.
    pub async fn delete_all_but(&self, zones: &[Zone<'_>]) -> Result<Leftovers> {
        let deployment_names: Vec<&str> = zones.iter().map(|zone| zone.name.as_str()).collect();
        let class_names: Vec<&str> = zones.iter().map(|zone| zone.class_name.as_str()).collect();
        let deployments = self.prune(&MachineDeployment::KIND, Filter::None, &deployment_names).await?;
        let classes = self.prune(&MachineClass::KIND, Filter::None, &class_names).await?;
        let secrets = self.prune(&Secret::KIND, Filter::Labels(CLASS_SECRETS), &class_names).await?;
        Ok(Leftovers { deployments, classes_and_secrets: classes + secrets })
    }

    /// Deletes the objects whose names are not `wanted`, and counts them.
    async fn prune(&self, kind: &Kind, filter: Filter<'_>, wanted: &[&str]) -> Result<usize> {
        let mut unwanted: Vec<AnyObject> = self.client.list_of(kind, filter).await?;
        unwanted.retain(|object| !wanted.contains(&object.name()));
        for object in unwanted.iter().filter(|object| !object.is_deleting()) {
            self.delete(kind, &object.metadata).await?;
        }
        Ok(unwanted.len())
    }

    /// Deletes an object that was listed, and not a later one of the same name.
    pub async fn delete(&self, kind: &Kind, listed: &ObjectMeta) -> Result<()> {
        // The pool may be back, or a migration may have begun.
        self.pass.confirm().await?;
        let is_same = |live: &AnyObject| Ok(live.metadata.uid == listed.uid);
        let name = listed.name.as_deref().unwrap_or_default();
        self.client.object_of(kind, name).delete_if(&is_same).await.map(drop)
    }
}

/// Publishes the MachineDeployments in the Worker's status. See [`autoscaling::publish`].
pub async fn publish_deployments(pass: &Pass<'_>, zones: Option<&[Zone<'_>]>) -> Result<()> {
    pass.edit(Part::Status, &|live: &mut Worker| autoscaling::publish(&mut live.status, zones, Timestamp::now())).await
}
