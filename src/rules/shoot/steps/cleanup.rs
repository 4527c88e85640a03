//! Empties a Shoot before its machines go, so that no load balancer or disk is left in the cloud.

use std::time::Duration;

use k8s_openapi::api::{
    admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
    apps::v1::{DaemonSet, Deployment, StatefulSet},
    core::v1::{Node, PersistentVolumeClaim, Pod, Secret, Service},
};

use super::lifecycle::{self, is_api_server_wanted, may_hold_anything};
use crate::{
    resources::{
        Kind,
        full::{
            AnyObject, Resource, Typed,
            machines::{Machine, MachineClass, MachineDeployment, MachineSet},
            resource_manager::{self, ManagedResource},
        },
    },
    rules::{
        policy::time_left,
        shoot::{
            components::Tier,
            pass::Pass,
            plan::{Intent, Place, Progress, Selection, all, wait_for},
            pools::POOL_LABEL,
        },
    },
};

/// Leaves out what Gardener's extensions and the API server itself keep in a cluster.
///
/// gardener-resource-manager would put its objects back at once. They go when their extension is deleted.
const OF_USERS: &str = "shoot.gardener.cloud/no-cleanup!=true,gardener.cloud/role!=system-component,\
                        resources.gardener.cloud/managed-by!=gardener,\
                        provider!=kubernetes,!kube-aggregator.kubernetes.io/automanaged";
/// After this, whoever holds an object is taken to be gone.
const FINALIZE_AFTER: Duration = Duration::from_mins(5);
const VOLUME_ATTACHMENT: Kind = Kind::cluster_scoped("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments");

/// These go first, since they could refuse the deletion of the rest.
pub static WEBHOOKS: [Kind; 2] = [MutatingWebhookConfiguration::KIND, ValidatingWebhookConfiguration::KIND];
/// These go while the controllers that hold their objects still run.
pub static APIS: [Kind; 2] = [
    Kind::cluster_scoped("apiregistration.k8s.io/v1", "APIService", "apiservices"),
    Kind::cluster_scoped("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"),
];
/// Each comes before what it would make again.
pub static WORKLOADS: [Kind; 11] = [
    Kind::namespaced("batch/v1", "CronJob", "cronjobs"),
    Kind::namespaced("batch/v1", "Job", "jobs"),
    DaemonSet::KIND,
    Deployment::KIND,
    Kind::namespaced("apps/v1", "ReplicaSet", "replicasets"),
    StatefulSet::KIND,
    Kind::namespaced("v1", "ReplicationController", "replicationcontrollers"),
    Kind::namespaced("networking.k8s.io/v1", "Ingress", "ingresses"),
    Service::KIND,
    Pod::KIND,
    PersistentVolumeClaim::KIND,
];

/// Deletes the users' objects of these kinds, and waits until they are gone.
pub fn delete_inside(pass: Pass<'_>, kinds: &[Kind]) -> Progress {
    if !may_hold_anything(pass)? {
        return Ok(());
    }
    all(kinds.iter().map(|kind| {
        let listed: Vec<AnyObject> = pass.cluster().list(kind, Selection::FirstPage(OF_USERS))?;
        all(listed.iter().map(|object| delete_one(pass, kind, object)))
    }))
}

fn delete_one(pass: Pass<'_>, kind: &Kind, object: &AnyObject) -> Progress {
    let key = object.key();
    let place = pass.cluster().within(&key.namespace);
    match &object.metadata.deletion_timestamp {
        None => place.delete(kind, &key.name)?,
        Some(since) if time_left(since.0, FINALIZE_AFTER, pass.now).is_none() => {
            remove_finalizers(place, kind, &key.name, |_| true)?;
        }
        Some(_) => {}
    }
    // A Pod ends with its machine at the latest.
    let is_waited_for = *kind != Pod::KIND || !object.is_deleting();
    wait_for(is_waited_for.then(|| format!("{} {key} still exists", kind.name)))
}

/// Waits until the pools' Nodes are gone. Attachments to them would keep their volumes from the next ones.
pub fn wait_for_no_nodes(pass: Pass<'_>) -> Progress {
    if !pass.blueprint.has_workers() || !is_api_server_wanted(pass)? {
        return Ok(());
    }
    let cluster = pass.cluster();
    let nodes: Vec<AnyObject> = cluster.list(&Node::KIND, Selection::FirstPage(POOL_LABEL))?;
    wait_for(nodes.first().map(|node| format!("Node {} still exists", node.name())))?;
    let attachments: Vec<AnyObject> = cluster.list(&VOLUME_ATTACHMENT, Selection::FirstPage(""))?;
    all(attachments.iter().map(|attachment| {
        cluster.delete(&VOLUME_ATTACHMENT, attachment.name())?;
        remove_finalizers(cluster, &VOLUME_ATTACHMENT, attachment.name(), |_| true)
    }))?;
    wait_for((!attachments.is_empty()).then_some("their VolumeAttachments are being deleted"))
}

/// Removes MCM's finalizers. MCM has stopped, so its objects then go with the namespace and their VMs run on.
pub fn release_machines(pass: Pass<'_>) -> Progress {
    let is_mcms = |finalizer: &str| finalizer.starts_with("machine.sapcloud.io/");
    all([MachineDeployment::KIND, MachineSet::KIND, Machine::KIND, MachineClass::KIND, Secret::KIND].map(|kind| {
        let listed: Vec<AnyObject> = pass.seed().list(&kind, Selection::All)?;
        all(listed.iter().map(|object| remove_finalizers(pass.seed(), &kind, object.name(), is_mcms)))
    }))
}

/// Stops the Shoot's gardener-resource-manager, and then removes its finalizers.
///
/// An extension can now delete its ManagedResources, and all that they have put into the Shoot stays there. A move
/// needs that, or it would take the network and the disks' driver away from the running machines.
pub fn release_managed_resources(pass: Pass<'_>) -> Progress {
    lifecycle::stop(pass, &[Tier::Resources])?;
    let is_its = |finalizer: &str| finalizer == resource_manager::FINALIZER;
    let listed: Vec<AnyObject> = pass.seed().list(&ManagedResource::KIND, Selection::All)?;
    all(listed.iter().map(|object| remove_finalizers(pass.seed(), &ManagedResource::KIND, object.name(), is_its)))
}

fn remove_finalizers(place: Place<'_>, kind: &Kind, name: &str, is_removed: fn(&str) -> bool) -> Progress {
    let remove = |object: &mut AnyObject| {
        if let Some(finalizers) = &mut object.metadata.finalizers {
            finalizers.retain(|finalizer| !is_removed(finalizer));
        }
    };
    place.edit_of(kind, name, Intent::RemoveFinalizers, &remove).map(drop)
}
