//! How a MachineDeployment or a MachineSet finds, adopts and makes the objects below it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, OwnerReference};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::Result,
    landscape::{
        Client,
        writer::{Change, Part},
    },
    resources::{
        FromJson, Key, Parsed,
        full::{self, Resource, Typed},
    },
};

/// The parts of an owner's spec that it hands down. They stay JSON, so that a copy loses no field.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Templated {
    pub spec: TemplatedSpec,
}

/// The fields that the specs of a MachineDeployment and a MachineSet share.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TemplatedSpec {
    pub replicas: i32,
    pub selector: Value,
    pub template: Value,
}

impl Templated {
    /// Takes those parts from an owner.
    pub fn read<T: Resource>(owner: &Parsed<T>) -> Result<Self> {
        Ok(full::from_json(&T::KIND, owner.json.clone())?)
    }
}

/// Whether `owner` owns `object`, or would adopt it by `selector`.
pub fn belongs_to(object: &impl Typed, owner: &impl Typed, selector: &LabelSelector) -> bool {
    match object.metadata().owner_references.as_deref().unwrap_or_default() {
        [] => selector
            .match_labels
            .as_ref()
            .is_some_and(|labels| labels.iter().all(|(name, value)| object.label(name) == Some(value.as_str()))),
        references => references.iter().any(|reference| Some(&reference.uid) == owner.metadata().uid.as_ref()),
    }
}

/// Makes `owner` the only owner of `object`.
pub fn adopt<Owner: Resource>(object: &mut impl Typed, owner: &Owner) {
    object.metadata_mut().owner_references = Some(vec![OwnerReference {
        api_version: Owner::KIND.api_version.into_owned(),
        kind: Owner::KIND.name.into_owned(),
        name: owner.name().into(),
        uid: owner.metadata().uid.clone().unwrap_or_default(),
        controller: Some(true),
        block_owner_deletion: Some(true),
    }]);
}

/// Creates an object from JSON that its owner hands down, with the changes of `edit`. One that exists stays as it is.
pub async fn create_from<T: Resource>(
    client: Client<'_>,
    name: &str,
    inherited: Value,
    edit: &(dyn Fn(&mut T) + Sync),
) -> Result<()> {
    let key = Key::new(client.namespace(), name);
    let inherited = Parsed::<T>::from_json(&T::KIND, inherited)?;
    let mut object = inherited.typed.clone();
    object.metadata_mut().namespace = Some(key.namespace.clone());
    object.metadata_mut().name = Some(key.name.clone());
    edit(&mut object);
    let manifest = inherited.edited(&object);

    let plan = async || {
        let is_absent = client.cluster().get_json(&T::KIND, &key).await?.is_none();
        Ok((is_absent.then(|| Change::new(T::KIND, Part::Main, None, manifest.clone())), ()))
    };
    client.write(&|| Box::pin(plan())).await.map(drop)
}
