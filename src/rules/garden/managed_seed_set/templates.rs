//! Makes the Shoot and the ManagedSeed of a replica from its set's templates.
//!
//! The specs are carried over as JSON, so that no field is lost.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    error::Result,
    resources::{
        Key, Parsed, View,
        full::{self, ObjectMeta},
        gardener::managed_seed_set::ManagedSeedSet,
        json,
    },
    rules::metadata::controlled_by,
};

/// In a template's domain, this stands for the replica's name.
const PLACEHOLDER: &str = "replica-name";

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithTemplates {
    spec: Templates,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Templates {
    template: Template,
    shoot_template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: ObjectMeta,
    spec: Value,
}

/// The Shoot of the replica with this name.
pub fn shoot(set: &Parsed<ManagedSeedSet>, name: &str) -> Result<Value> {
    Ok(templates(set)?.shoot_template.build(&set.typed, name, "/dns/domain"))
}

/// The ManagedSeed of the replica with this name.
pub fn managed_seed(set: &Parsed<ManagedSeedSet>, name: &str) -> Result<Value> {
    let managed_seed =
        templates(set)?.template.build(&set.typed, name, "/gardenlet/config/seedConfig/spec/ingress/domain");
    Ok(json::merged(managed_seed, &json!({"spec": {"shoot": {"name": name}}})))
}

fn templates(set: &Parsed<ManagedSeedSet>) -> Result<Templates> {
    Ok(full::read::<WithTemplates>(&ManagedSeedSet::KIND, &set.json)?.spec)
}

impl Template {
    /// `domain` points to the one field of the spec that may hold the placeholder.
    fn build(mut self, set: &ManagedSeedSet, name: &str, domain: &str) -> Value {
        if let Some(Value::String(domain)) = self.spec.pointer_mut(domain) {
            *domain = domain.replace(PLACEHOLDER, name);
        }
        let metadata = ObjectMeta {
            labels: self.metadata.labels,
            annotations: self.metadata.annotations,
            owner_references: Some(vec![controlled_by(set, true)]),
            ..full::metadata(&Key::new(&set.metadata.namespace, name))
        };
        json!({"metadata": full::to_json(&metadata), "spec": self.spec})
    }
}
