//! What is read and checked before an attempt begins.

use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Namespace},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    backups::{self, SAVED_ANNOTATION},
    blueprint::{Blueprint, entry_name, uid_of},
    components::{API_SERVER, CLUSTER_IDENTITY, ETCD_MAIN, namespace, replicas},
    fault::Fault,
    flows::Flow,
    gates,
    live_shoot::LiveShoot,
    plan::{Observed, Place, Progress, Selection, Site},
    seed, validation,
};
use crate::resources::{
    self, Key, Parsed,
    full::{
        self, AnyObject, Resource, Typed,
        etcd::Etcd,
        extensions::{BackupBucket, Worker},
        gardener::{BackupEntry, Bastion, CloudProfile, NamespacedCloudProfile, Seed},
        machines::Machine,
    },
    gardener::{self, GARDEN_NAMESPACE, Shoot, installations::Handled},
    kubernetes::SYSTEM_NAMESPACE,
};
use crate::rules::{
    fencing::{
        Epoch, Timing,
        marks::{RECOVERING_ANNOTATION, SUPERSEDED_ANNOTATION},
    },
    resource_manager,
    seed::marks,
};

/// What is known about a Shoot before anything is read for it.
#[derive(Debug)]
pub struct Inputs<'a> {
    pub shoot: &'a LiveShoot,
    pub seed_name: &'a str,
    /// The Project that has the Shoot's namespace, if there is one.
    pub project: Option<String>,
    /// The Extensions that are registered in the garden.
    pub registered: Vec<Handled>,
    /// See [`Blueprint::shared_namespaces`].
    pub shared_namespaces: &'a [String],
    /// See [`Blueprint::timing`].
    pub timing: Timing,
    pub now: Timestamp,
}

impl Inputs<'_> {
    /// Reads all that an attempt builds from.
    pub fn gather(&self, observed: &Observed) -> Progress<Blueprint> {
        let shoot = &self.shoot.view;
        let home = &shoot.metadata.namespace;
        let no_project = || Fault::new(format!("no Project has namespace {home}; create one"));
        let project = self.project.clone().ok_or_else(no_project)?;
        let namespace = namespace::name_for(shoot, &project)?;
        let garden = Place::new(observed, Site::Garden, home);
        let seed = Place::new(observed, Site::Seed, &namespace);
        let own_namespace: Option<AnyObject> = seed.get_of(&Namespace::KIND, &namespace)?;
        namespace::check_owner(shoot, own_namespace.as_ref())?;
        // Whatever has become of the seed's label, Pods without their labels would be cut off in such a namespace.
        let is_isolated = own_namespace.as_ref().is_some_and(|namespace| marks::has(namespace, marks::ISOLATED_LABEL));

        let entry: Option<BackupEntry> = garden.get(&entry_name(&namespace, shoot))?;
        let (flow, operation) = gates::dispatch(shoot);
        let latest = entry.as_ref().map(Epoch::of).unwrap_or_default();
        check_not_superseded(own_namespace.as_ref(), latest)?;
        let recovered =
            entry.as_ref().filter(|it| flow == Flow::Restore && it.annotation(RECOVERING_ANNOTATION).is_some());
        Ok(Blueprint {
            flow,
            operation,
            began: self.now,
            seed: garden.require_of::<Parsed<Seed>>(&Seed::KIND, self.seed_name)?,
            profile: profile_spec(garden, shoot)?,
            cluster_identity: cluster_identity(garden, self.shoot, &namespace)?,
            // Only a running API server shows that a recovery has found the cluster's data.
            stays_asleep: recovered.is_none() && stays_asleep(seed, shoot)?,
            is_seed_prepared: is_isolated
                || marks::is_prepared(seed.get_of(&Namespace::KIND, GARDEN_NAMESPACE)?.as_ref()),
            epoch: own_namespace.as_ref().map_or(latest, |namespace| latest.max(Epoch::of(namespace))),
            recovery: recovered.map(|entry| Timing::noted_on(entry).unwrap_or(self.timing)),
            timing: self.timing,
            is_saved: entry.as_ref().is_some_and(|entry| entry.annotation(SAVED_ANNOTATION) == Some(self.seed_name)),
            shoot: self.shoot.clone(),
            registered: self.registered.clone(),
            shared_namespaces: self.shared_namespaces.to_vec(),
            project,
            namespace,
        })
    }

    /// Like [`Self::gather`], and fails if the Shoot's flow must not begin.
    pub fn gather_and_check(&self, observed: &Observed) -> Progress<Blueprint> {
        let blueprint = self.gather(observed)?;
        let garden = Place::new(observed, Site::Garden, &blueprint.shoot.view.metadata.namespace);
        let seed = Place::new(observed, Site::Seed, &blueprint.namespace);
        match blueprint.flow {
            Flow::Reconcile | Flow::Restore => check_buildable(&blueprint, seed)?,
            Flow::Delete => check_no_bastion(&blueprint, garden)?,
            Flow::Migrate => check_movable(&blueprint, garden, seed)?,
            Flow::ForceDelete => {}
        }
        Ok(blueprint)
    }
}

/// What is left from before a recovery has old data and old machines, so no flow may take it up again.
fn check_not_superseded(namespace: Option<&AnyObject>, latest: Epoch) -> Result<(), Fault> {
    let is_superseded = |it: &&AnyObject| Epoch::of(*it) < latest || it.annotation(SUPERSEDED_ANNOTATION).is_some();
    namespace.filter(is_superseded).map_or(Ok(()), |leftover| {
        Err(Fault::new(format!(
            "namespace {} of this seed is left from before a recovery; wait for its removal, or if that recovery was \
             interrupted, ask for it again",
            leftover.name()
        )))
    })
}

/// A profile of either kind, whose spec is only carried into the Cluster.
#[derive(Default, Deserialize)]
#[serde(default)]
struct AnyProfile {
    spec: Value,
    status: ProfileStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProfileStatus {
    cloud_profile_spec: Value,
}

fn profile_spec(garden: Place<'_>, shoot: &Shoot) -> Progress<Value> {
    let is_namespaced = shoot.has_namespaced_profile();
    let kind = if is_namespaced { NamespacedCloudProfile::KIND } else { CloudProfile::KIND };
    let Some(object) = garden.get_of(&kind, &shoot.profile().unwrap_or_default().name)? else { return Ok(Value::Null) };
    let profile: AnyProfile = full::from_json(&kind, object)?;
    Ok(if is_namespaced { profile.status.cloud_profile_spec } else { profile.spec })
}

fn cluster_identity(garden: Place<'_>, shoot: &LiveShoot, namespace: &str) -> Progress<String> {
    if !shoot.full.status.cluster_identity.is_empty() {
        return Ok(shoot.full.status.cluster_identity.clone());
    }
    let identity: Option<ConfigMap> = garden.within(SYSTEM_NAMESPACE).get(CLUSTER_IDENTITY)?;
    let landscape = identity.and_then(|identity| identity.data?.remove(CLUSTER_IDENTITY)).unwrap_or_default();
    Ok(format!("{namespace}-{}-{landscape}", uid_of(&shoot.view)).trim_end_matches('-').to_owned())
}

/// A hibernation that was interrupted after the API server had stopped need not start it again.
fn stays_asleep(seed: Place<'_>, shoot: &Shoot) -> Progress<bool> {
    if !shoot.spec.hibernation.enabled || shoot.status.hibernated {
        return Ok(shoot.spec.hibernation.enabled);
    }
    let is_stopped = seed.get::<Deployment>(API_SERVER)?.is_some_and(|deployment| replicas(&deployment) == 0);
    Ok(is_stopped && seed.list::<AnyObject>(&Machine::KIND, Selection::All)?.is_empty())
}

fn check_buildable(blueprint: &Blueprint, seed: Place<'_>) -> Progress {
    if blueprint.profile.is_null() {
        let name = blueprint.shoot.view.profile().unwrap_or_default().name;
        return Err(
            Fault::new(format!("its CloudProfile {name:?} does not exist; correct spec.cloudProfile.name")).into()
        );
    }
    if !blueprint.has_workers() && seed.has(&Worker::KIND, blueprint.name())? {
        return Err(Fault::configuration("a Shoot with machines cannot become workerless; keep one pool").into());
    }
    Ok(validation::check(blueprint)?)
}

fn check_no_bastion(blueprint: &Blueprint, garden: Place<'_>) -> Progress {
    let bastions: Vec<Bastion> = garden.list(&Bastion::KIND, Selection::All)?;
    let user: Option<Key> = bastions.iter().find(|it| it.spec.shoot_ref.name == blueprint.name()).map(Typed::key);
    let fault = |key| Fault::new(format!("Bastion {key} still uses it; delete that, which ends its SSH sessions"));
    user.map_or(Ok(()), |key| Err(fault(key).into()))
}

fn check_movable(blueprint: &Blueprint, garden: Place<'_>, seed: Place<'_>) -> Progress {
    let shoot = &blueprint.shoot.view;
    let from: gardener::Seed = resources::decode(blueprint.seed.json.clone())?;
    let to: Option<gardener::Seed> = garden.get_of(&Seed::KIND, &shoot.spec.seed_name)?;
    seed::check_move(shoot, &from, to.as_ref())?;
    if blueprint.is_saved {
        return Ok(());
    }
    let etcd: Option<Etcd> = seed.get(ETCD_MAIN)?;
    let bucket: Option<BackupBucket> = seed.get(backups::bucket_name(blueprint))?;
    backups::check_movable(etcd.as_ref(), bucket.as_ref())?;
    if seed.has(&Deployment::KIND, resource_manager::NAME)? {
        seed::check_prepared(&shoot.spec.seed_name, to.as_ref())?;
    }
    check_no_bastion(blueprint, garden)?;
    // The new seed will have to build it.
    check_buildable(blueprint, seed)
}
