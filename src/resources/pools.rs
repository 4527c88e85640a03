//! The whole spec of a Worker. It is read live when the Worker is acted on, and never cached.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Kind, Object, Reference, extensions::Worker, view};

view! {
    WorkerPools { spec: PoolsSpec }
}

impl Object for WorkerPools {
    const KIND: Kind = Worker::KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolsSpec {
    pub r#type: String,
    pub region: String,
    /// The cloud's credentials.
    pub secret_ref: Reference,
    pub pools: Vec<Pool>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Pool {
    pub name: String,
    pub machine_type: String,
    pub architecture: Option<String>,
    pub zones: Vec<String>,
    pub minimum: u32,
    pub maximum: u32,
    /// These two are a count or a percentage.
    pub max_surge: Value,
    pub max_unavailable: Value,
    pub priority: Option<i32>,
    pub update_strategy: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub taints: Vec<Value>,
    /// The gardenlet puts into this name a hash of all that needs new nodes.
    pub node_agent_secret_name: String,
    pub user_data_secret_ref: SecretKey,
    pub node_template: Option<Value>,
    pub provider_config: Option<Map<String, Value>>,
    pub machine_controller_manager: Map<String, Value>,
    pub cluster_autoscaler: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SecretKey {
    pub name: String,
    pub key: String,
}
