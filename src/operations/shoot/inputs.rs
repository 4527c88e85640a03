//! What is read and checked before an attempt begins.

use jiff::Timestamp;
use serde_json::Value;

use super::{SeedAgent, heartbeat};
use crate::{
    error::{Error, Result},
    landscape::Filter,
    operations::objects::Objects,
    resources::{
        Key, Object, Whole,
        etcd::Etcd,
        extensions::{BackupBucket, Extension, Worker},
        gardener::{
            BASTION, Seed, Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
            installations::ControllerRegistration,
            project::Project,
            seed::BackupEntry,
        },
        json,
        kubernetes::{CONFIG_MAP, Namespace, SYSTEM_NAMESPACE},
        machines::Machine,
        workloads::Deployment,
    },
    rules::shoot::{
        Fault, Halt, Stepped, backups,
        blueprint::{self, Blueprint},
        components::{self, API_SERVER, ETCD_MAIN},
        flags,
        flows::Flow,
        gates, seed,
    },
};

pub const IDENTITY: &str = "cluster-identity";

impl SeedAgent {
    /// The inner error is the Shoot's own, and goes into its status. The outer one is the landscape's.
    pub(super) async fn blueprint(&self, shoot: Whole<Shoot>) -> Result<Result<Blueprint, Fault>> {
        let checked = async {
            let blueprint = self.gather(shoot).await?;
            match blueprint.flow {
                Flow::Reconcile | Flow::Restore => self.check_buildable(&blueprint).await?,
                Flow::Delete => self.check_no_bastion(&blueprint).await?,
                Flow::Migrate => self.check_movable(&blueprint).await?,
                Flow::ForceDelete => {}
            }
            Ok(blueprint)
        };
        match checked.await {
            Ok(blueprint) => heartbeat::check_served(&self.context, &blueprint.seed).await.map(|()| Ok(blueprint)),
            Err(Halt::Fault(fault)) if fault.patience.is_zero() => Ok(Err(fault)),
            Err(Halt::Fault(Fault { description, .. }) | Halt::Waiting(description)) => {
                Err(Error::Unavailable(description))
            }
        }
    }

    pub(super) async fn gather(&self, shoot: Whole<Shoot>) -> Stepped<Blueprint> {
        let (view, (flow, operation)) = (&shoot.view, gates::dispatch(&shoot.view));
        let cluster = &self.context.landscape.garden;
        let (garden, project) = (self.context.objects(cluster, &view.metadata.namespace), self.project_of(view)?);
        let namespace = blueprint::namespace_of(view, &project)?;
        let plane = self.context.objects(&self.seed, &namespace);
        let existing = plane.get(&Namespace::KIND, &namespace).await?;
        blueprint::check_namespace(view, existing.as_ref())?;

        let seed = cluster.require::<Seed>(&Key::cluster_scoped(&self.seed_name)).await?;
        let (profile, stays_asleep) = tokio::try_join!(profile(garden, view), stays_asleep(plane, view))?;
        let entry = garden.get(&BackupEntry::KIND, &backups::entry_name(&namespace, view)).await?;
        let identity = garden.within(SYSTEM_NAMESPACE).get(&CONFIG_MAP, IDENTITY).await?;
        let landscape = json::text(identity.as_ref().unwrap_or(&Value::Null), "/data/cluster-identity");
        let cluster_identity = match json::text(&shoot.json, "/status/clusterIdentity") {
            "" => format!("{namespace}-{}-{landscape}", blueprint::uid_of(view)).trim_end_matches('-').to_owned(),
            given => given.to_owned(),
        };
        let registrations = cluster.cache::<ControllerRegistration>().fresh()?.list("")?;
        let registered = registrations.iter().flat_map(|registration| &registration.spec.resources);
        Ok(Blueprint {
            registered: registered.filter(|it| it.kind == Extension::KIND.name).cloned().collect(),
            is_saved: entry.is_some_and(|entry| json::annotation(&entry, backups::SAVED_ANNOTATION) == self.seed_name),
            began: Timestamp::now(),
            flow,
            operation,
            shoot,
            seed,
            profile,
            project,
            namespace,
            cluster_identity,
            stays_asleep,
        })
    }

    fn project_of(&self, shoot: &Shoot) -> Stepped<String> {
        let (projects, namespace) = (self.context.landscape.garden.cache::<Project>(), &shoot.metadata.namespace);
        let name = projects.fresh()?.owners_of(namespace).next().map(|project| project.name.clone());
        name.ok_or_else(|| Halt::fault(format!("no Project has namespace {namespace}; create one")))
    }

    async fn check_no_bastion(&self, blueprint: &Blueprint) -> Stepped {
        let home = &blueprint.shoot.view.metadata.namespace;
        let bastions = self.context.landscape.garden.list_json(&BASTION, home, Filter::None).await?;
        match bastions.iter().find(|it| json::text(it, "/spec/shootRef/name") == blueprint.name()) {
            Some(bastion) => Err(Halt::fault(format!("Bastion {} still uses it; delete that", json::key(bastion)))),
            None => Ok(()),
        }
    }

    /// The new seed will have to build it.
    async fn check_movable(&self, blueprint: &Blueprint) -> Stepped {
        let (shoot, from, plane) = (&blueprint.shoot.view, &blueprint.seed.view, self.job(blueprint).plane);
        let to = self.context.landscape.garden.get::<Seed>(&Key::cluster_scoped(&shoot.spec.seed_name)).await?;
        seed::check_move(shoot, from, to.as_ref().map(|seed| &seed.view))?;
        if blueprint.is_saved {
            return Ok(());
        }
        let etcd = plane.get(&Etcd::KIND, ETCD_MAIN).await?.unwrap_or_default();
        backups::check_movable(&etcd, &plane.get(&BackupBucket::KIND, &from.metadata.uid).await?.unwrap_or_default())?;
        self.check_no_bastion(blueprint).await?;
        self.check_buildable(blueprint).await
    }

    async fn check_buildable(&self, blueprint: &Blueprint) -> Stepped {
        if blueprint.profile.is_null() {
            let name = blueprint.shoot.view.profile().unwrap_or_default().name;
            return Err(Halt::fault(format!(
                "its CloudProfile {name:?} does not exist; correct spec.cloudProfile.name"
            )));
        }
        if !blueprint.has_workers() && self.job(blueprint).plane.get(&Worker::KIND, blueprint.name()).await?.is_some() {
            return Err(Halt::configuration("a Shoot with machines cannot become workerless; keep one pool".into()));
        }
        flags::check(blueprint)
    }
}

/// `null` if there is none.
async fn profile(garden: Objects<'_>, shoot: &Shoot) -> Result<Value> {
    let (kind, spec) = if shoot.has_namespaced_profile() {
        (NamespacedCloudProfile::KIND, "/status/cloudProfileSpec")
    } else {
        (CloudProfile::KIND, "/spec")
    };
    let profile = garden.get(&kind, &shoot.profile().unwrap_or_default().name).await?;
    Ok(profile.and_then(|mut profile| profile.pointer_mut(spec).map(Value::take)).unwrap_or_default())
}

/// A hibernation that was interrupted after the API server had stopped need not start it again.
async fn stays_asleep(plane: Objects<'_>, shoot: &Shoot) -> Result<bool> {
    if !shoot.spec.hibernation.enabled || shoot.status.hibernated {
        return Ok(shoot.spec.hibernation.enabled);
    }
    let is_stopped = plane.get(&Deployment::KIND, API_SERVER).await?.is_some_and(|it| components::replicas(&it) == 0);
    Ok(is_stopped && plane.list(&Machine::KIND, Filter::None).await?.is_empty())
}
