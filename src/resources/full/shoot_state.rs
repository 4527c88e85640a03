//! The entries of Gardener's ShootState, which holds a backup. They hold private keys, so they have no `Debug`.
//!
//! Unlike other full types, these are written back as they are: a backup is copied, merged and hashed whole. So each
//! keeps the fields that it does not know, and a `null` inside an extension's state stays.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::extensions::{NamedResourceReference, ResourceReference};

/// The `type` of an entry that holds a Secret.
pub const SECRET: &str = "secret";
/// The `type` and the name of the entry that holds the machines.
pub const MACHINE_STATE: &str = "machine-state";

/// The three lists of a ShootState.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShootStateSpec {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gardener: Vec<GardenerEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<ExtensionEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceEntry>,
}

/// Something of Gardener's own: a Secret, or the machines.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GardenerEntry {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Such as [`SECRET`] or [`MACHINE_STATE`]. It says what `data` is.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<BTreeMap<String, String>>,
    pub data: Value,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// The `data` of a Secret's entry, as Gardener writes it from v1.141 on. Before that, it was the values alone.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretPayload {
    /// The Secret's values, in base64.
    pub data: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub immutable: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
}

/// What one extension object had in its status.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExtensionEntry {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
    /// The objects that `state` refers to. Each has a [`ResourceEntry`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Vec<NamedResourceReference>>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// An object that an extension's state refers to.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceEntry {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    pub kind: String,
    pub name: String,
    /// The whole object. `None` if it did not exist when it was to be saved.
    pub data: Option<Value>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

impl ResourceEntry {
    /// Whether this entry holds the object that `reference` names.
    pub fn is_for(&self, reference: &ResourceReference) -> bool {
        self.api_version == reference.api_version && self.kind == reference.kind && self.name == reference.name
    }
}
