//! An outside cluster that is registered for monitoring. Gardener served the kind until v1.53.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CORE, conditions::Condition};
use crate::resources::{Key, Kind, Object, Reference, view};

/// On a Plant and on its Secret.
pub const FINALIZER: &str = "core.gardener.cloud/plant";

view! {
    /// An outside cluster that is registered for monitoring.
    Plant { spec: PlantSpec, status: PlantStatus }
}

impl Plant {
    pub fn secret(&self) -> Key {
        Key::new(&self.metadata.namespace, &self.spec.secret_ref.name)
    }
}

impl Object for Plant {
    const KIND: Kind = Kind::namespaced(CORE, "Plant", "plants");
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PlantSpec {
    /// A Secret of the same namespace, with the key `kubeconfig`.
    pub secret_ref: Reference,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PlantStatus {
    pub conditions: Vec<Condition>,
    pub observed_generation: i64,
    pub cluster_info: Option<serde_json::Value>,
}
