//! Stops and removes a control plane that a recovery has superseded.
//!
//! Its objects name the same machines, networks and DNS records as those of the new control plane. So no extension may
//! ever see one of them being deleted.

use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Namespace, Secret},
};

use super::{
    backups::SOURCE,
    components::{API_SERVER, ETCDS},
    extension,
    plan::{Intent, Observed, Place, Progress, Selection, Site, all, wait_for},
};
use crate::{
    resources::{
        Kind,
        annotations::{CONFIRMATION_ANNOTATION, OPERATION_ANNOTATION},
        extensions::namespaced_kinds,
        full::{
            AnyObject, Resource, Typed,
            etcd::Etcd,
            extensions::{self, Cluster},
            gardener::BackupEntry,
            machines::{Machine, MachineClass, MachineDeployment, MachineSet},
            resource_manager::{IGNORE_ANNOTATION, ManagedResource},
        },
        gardener::Operation,
    },
    rules::{
        apply::rollout_pending,
        fencing::marks::{
            self, KEEP_LEFTOVERS_ANNOTATION, PERMIT_ANNOTATION, RECOVERING_ANNOTATION, SUPERSEDED_ANNOTATION,
        },
    },
};

/// Stops every program of the control plane in this namespace.
pub fn stop(observed: &Observed, namespace: &str, now: Timestamp) -> Progress {
    let seed = Place::new(observed, Site::Seed, namespace);
    let mark = |namespace: &mut AnyObject| namespace.set_annotation(SUPERSEDED_ANNOTATION, "true");
    let marked = seed.edit_of(&Namespace::KIND, namespace, Intent::Annotate, &mark)?;
    // Otherwise the seed's resource manager would start again what an extension has deployed through it.
    let resources: Vec<ManagedResource> = seed.list(&ManagedResource::KIND, Selection::All)?;
    let ignore = |resource: &mut AnyObject| resource.set_annotation(IGNORE_ANNOTATION, "true");
    let of_the_seed = resources.iter().filter(|resource| !resource.is_for_shoot());
    all(of_the_seed.map(|it| seed.edit_of(&ManagedResource::KIND, it.name(), Intent::Annotate, &ignore)))?;
    let deployments: Vec<AnyObject> = seed.list(&Deployment::KIND, Selection::All)?;
    let scale_down = |deployment: &mut Deployment| deployment.spec.get_or_insert_default().replicas = Some(0);
    all(deployments.iter().map(|deployment| seed.edit(deployment.name(), Intent::Scale, &scale_down)))?;

    // etcd-druid takes a snapshot of an etcd that it scales down, and none of one that it deletes. While the permit
    // lasts, the new seed has not copied the backups yet, so that snapshot still saves the last writes.
    let is_permitted = marked.and_then(|namespace| marks::time(&namespace, PERMIT_ANNOTATION)) > Some(now);
    if !is_permitted {
        return all(ETCDS.map(|name| extension::remove_from(seed, &Etcd::KIND, name, now)));
    }
    wait_for(seed.get(API_SERVER)?.as_ref().and_then(rollout_pending))?;
    all(ETCDS.map(|name| seed.edit(name, Intent::Scale, &scale_etcd_down)))
}

fn scale_etcd_down(etcd: &mut Etcd) {
    if etcd.spec.replicas > 0 {
        etcd.spec.replicas = 0;
        etcd.set_annotation(OPERATION_ANNOTATION, Operation::Reconcile.as_str());
    }
}

/// Why the leftovers on this seed must stay for now, according to the garden's BackupEntry.
pub fn reason_to_keep(entry: &BackupEntry, seed_name: &str) -> Option<String> {
    if entry.annotation(KEEP_LEFTOVERS_ANNOTATION) == Some("true") {
        return Some(format!("BackupEntry {} has the annotation {KEEP_LEFTOVERS_ANNOTATION}", entry.name()));
    }
    // A recovery that has come back to this seed needs the namespace.
    let is_recovering_elsewhere =
        entry.annotation(RECOVERING_ANNOTATION).is_some() && entry.spec.seed_name != seed_name;
    is_recovering_elsewhere.then(|| "the recovery has not succeeded yet".into())
}

/// Removes a control plane that has been stopped, and keeps all that it stands for in the cloud.
pub fn remove(observed: &Observed, namespace: &str, entry: &BackupEntry, now: Timestamp) -> Progress {
    let seed = Place::new(observed, Site::Seed, namespace);
    let deployments: Vec<Deployment> = seed.list(&Deployment::KIND, Selection::All)?;
    wait_for(deployments.iter().find_map(rollout_pending))?;
    all(ETCDS.map(|name| extension::remove_from(seed, &Etcd::KIND, name, now)))?;
    all(namespaced_kinds().map(|kind| {
        let listed: Vec<AnyObject> = seed.list(kind, Selection::All)?;
        all(listed.iter().map(|object| discard(seed, kind, object.name())))
    }))?;
    discard(seed, &extensions::BackupEntry::KIND, &format!("{SOURCE}{}", entry.name()))?;
    match seed.get::<extensions::BackupEntry>(entry.name())? {
        // This also deletes any snapshot that its etcd has written after the copy.
        Some(own) if own.spec.bucket_name != entry.spec.bucket_name => {
            extension::remove_from(seed, &extensions::BackupEntry::KIND, entry.name(), now)?;
        }
        _ => discard(seed, &extensions::BackupEntry::KIND, entry.name())?,
    }
    release_all(seed)?;
    seed.delete(&Cluster::KIND, namespace)?;
    seed.delete(&Namespace::KIND, namespace)
}

/// Deletes an object behind its extension's back. The deletion is tied to a version that has no finalizer.
fn discard(seed: Place<'_>, kind: &Kind, name: &str) -> Progress {
    let release = |object: &mut AnyObject| {
        object.metadata.finalizers = None;
        object.set_annotation(CONFIRMATION_ANNOTATION, "true");
        object.remove_annotation(OPERATION_ANNOTATION);
    };
    let released = seed.edit_of(kind, name, Intent::RemoveFinalizers, &release)?;
    let is_held = released.is_some_and(|object| object.metadata.finalizers.is_some_and(|all| !all.is_empty()));
    wait_for(is_held.then(|| format!("the extension of {} {name} holds on to it", kind.name)))?;
    seed.delete(kind, name)
}

/// Removes the finalizers of the programs that have been stopped.
fn release_all(seed: Place<'_>) -> Progress {
    let release = |kind: &Kind, name: &str| {
        seed.edit_of(kind, name, Intent::RemoveFinalizers, &|object: &mut AnyObject| object.metadata.finalizers = None)
    };
    all([MachineDeployment::KIND, MachineSet::KIND, Machine::KIND, MachineClass::KIND, Secret::KIND].map(|kind| {
        let listed: Vec<AnyObject> = seed.list(&kind, Selection::All)?;
        all(listed.iter().map(|object| release(&kind, object.name())))
    }))?;
    // The seed's own resource manager still runs, and removes what the others have put on the seed.
    let resources: Vec<ManagedResource> = seed.list(&ManagedResource::KIND, Selection::All)?;
    all(resources.iter().filter(|it| it.is_for_shoot()).map(|it| release(&ManagedResource::KIND, it.name())))
}
