//! Asks a Shoot's gardener-resource-manager to keep objects in that Shoot.

use k8s_openapi::{
    ByteString,
    api::core::v1::{LocalObjectReference, Secret},
};
use serde_json::Value;

use crate::{
    error::Result,
    resources::{
        full::{
            AnyObject, Resource, Typed,
            resource_manager::{ManagedResource, ManagedResourceSpec},
        },
        hash::sha256,
    },
    rules::apply::{Desired, LiveObjects, string_map},
};

/// An annotation that starts like this keeps the Secret that it names from being collected as garbage.
const REFERENCE_ANNOTATION_PREFIX: &str = "reference.resources.gardener.cloud/";

/// The ManagedResource of this name, after the Secret that has its `manifests`.
///
/// The Secret cannot change, so it is named after a hash of them.
pub fn in_shoot(name: &str, manifests: &[Value], live: &LiveObjects) -> Result<[Desired; 2]> {
    let documents = manifests.iter().map(Value::to_string).collect::<Vec<_>>().join("\n---\n");
    let secret_name = format!("managedresource-{name}-{:.8}", sha256(&sha256(&documents)));
    Ok([Desired::new(&secret(&secret_name, documents)), managed_resource(name, &secret_name, live)?])
}

fn secret(name: &str, documents: String) -> Secret {
    let mut secret = Secret {
        type_: Some("Opaque".into()),
        immutable: Some(true),
        data: Some([("data.yaml".to_owned(), ByteString(documents.into_bytes()))].into()),
        ..Secret::default()
    };
    secret.metadata.name = Some(name.into());
    secret.set_label("resources.gardener.cloud/garbage-collectable-reference", "true");
    secret
}

fn managed_resource(name: &str, secret_name: &str, live: &LiveObjects) -> Result<Desired> {
    let reference = format!("{REFERENCE_ANNOTATION_PREFIX}secret-{:.8}", sha256(secret_name));
    let spec = ManagedResourceSpec {
        class: None,
        secret_refs: vec![LocalObjectReference { name: secret_name.to_owned() }],
        inject_labels: Some(string_map(&[("shoot.gardener.cloud/no-cleanup", "true")])),
        keep_objects: Some(false),
    };
    let mut resource = ManagedResource { spec, ..ManagedResource::default() };
    resource.metadata.name = Some(name.into());
    resource.set_label("origin", "gardener");
    resource.set_annotation(&reference, secret_name);

    let mut desired = Desired::new(&resource).optional();
    // A gardenlet's reference would keep its old Secret for ever.
    let current = live.get_of::<AnyObject>(&ManagedResource::KIND, name)?.unwrap_or_default();
    for annotation in current.metadata.annotations.unwrap_or_default().keys() {
        if annotation.starts_with(REFERENCE_ANNOTATION_PREFIX) && *annotation != reference {
            desired = desired.without(&["metadata", "annotations", annotation]);
        }
    }
    Ok(desired)
}
