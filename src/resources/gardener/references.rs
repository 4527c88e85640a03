//! The small blocks by which Shoots, Seeds and bindings name a provider, an extension or another object.

use ipnet::Ipv6Net;
use serde::Deserialize;
use serde_json::Value;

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

/// The IPv6 ranges of a cluster's nodes, Pods and Services. Those of IPv4 may overlap between a Shoot and its seed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Ranges")]
pub struct Ipv6Ranges(pub Box<[Ipv6Net]>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ranges {
    nodes: Value,
    pods: Value,
    services: Value,
}

impl From<Ranges> for Ipv6Ranges {
    fn from(Ranges { nodes, pods, services }: Ranges) -> Self {
        Self([nodes, pods, services].iter().filter_map(|range| range.as_str()?.parse().ok()).collect())
    }
}
