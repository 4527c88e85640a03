//! Looks up how a registered extension is deployed.

use crate::{
    error::{Error, Result},
    operations::garden::{Garden, Read},
    resources::{
        Key, Meta, Reference, View,
        gardener::{
            GARDEN_NAMESPACE,
            installations::{ControllerDeployment, ControllerRegistration, OldControllerDeployment},
            references::NamedResource,
        },
        kubernetes::{GardenConfigMap, Secret},
    },
    rules::garden::controller_registration::Deployment,
};

/// The ControllerDeployment that the registration names, if it names one. It and all its resources must exist.
pub async fn find(garden: &Garden, read: Read, registration: &ControllerRegistration) -> Result<Option<Deployment>> {
    let Some(named) = registration.spec.deployment.deployment_refs.first() else { return Ok(None) };
    let key = Key::cluster_scoped(&named.name);
    let is_missing = || missing(registration, &ControllerDeployment::KIND.name, &key);
    if !garden.cluster().cache::<ControllerDeployment>().is_served() {
        let old = garden.get::<OldControllerDeployment>(read, &key).await?.ok_or_else(is_missing)?;
        return Ok(Some(Deployment {
            reference: reference_to(&old.metadata),
            hash: old.hash(),
            resources: Vec::new(),
        }));
    }
    let deployment = garden.get::<ControllerDeployment>(read, &key).await?.ok_or_else(is_missing)?;
    let mut resources = Vec::new();
    for NamedResource { resource_ref: Reference { kind, name, .. } } in &deployment.resources {
        let key = Key::new(GARDEN_NAMESPACE, name);
        let resource = find_resource(garden, read, kind, &key).await?;
        resources.push(resource.ok_or_else(|| missing(registration, kind, &key))?);
    }
    Ok(Some(Deployment { reference: reference_to(&deployment.metadata), hash: deployment.hash(), resources }))
}

async fn find_resource(garden: &Garden, read: Read, kind: &str, key: &Key) -> Result<Option<Reference>> {
    let found = if kind == Secret::KIND.name {
        garden.get::<Secret>(read, key).await?.map(|secret| reference_to(&secret.metadata))
    } else if kind == GardenConfigMap::KIND.name {
        garden.get::<GardenConfigMap>(read, key).await?.map(|config_map| reference_to(&config_map.metadata))
    } else {
        None
    };
    Ok(found.map(|reference| Reference { kind: kind.to_owned(), ..reference }))
}

/// A reference to the present version of an object.
fn reference_to(object: &Meta) -> Reference {
    Reference {
        kind: String::new(),
        namespace: object.namespace.clone(),
        name: object.name.clone(),
        resource_version: object.resource_version.to_string(),
    }
}

fn missing(registration: &ControllerRegistration, kind: &str, key: &Key) -> Error {
    let name = &registration.metadata.name;
    Error::not_found(format!("cannot install {name}: it needs the {kind:.40} {key}, which does not exist"))
}
