//! The small blocks by which Shoots, Seeds and bindings name a provider, an extension or another object.

use serde::Deserialize;

use crate::resources::Reference;

/// Any block of which only the type matters.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Typed {
    pub r#type: String,
}

/// An extension that is turned on, or one that is turned off though it is on by default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Extension {
    pub r#type: String,
    pub disabled: bool,
}

/// A Seed's taint, or a Shoot's toleration of one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
}

/// An object that an extension's values or settings refer to.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamedResource {
    /// An object in the Shoot's namespace, or for a Seed or ControllerDeployment in namespace `garden`.
    pub resource_ref: Reference,
}
