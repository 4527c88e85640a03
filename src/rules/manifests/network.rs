//! The labels and annotations that open paths through a seed's network policies.
//!
//! A Pod says by its labels where it needs to go. Controller `seed` keeps the policies for networks, such as that of
//! DNS. The seed's gardener-resource-manager derives the policies for each Service.

use std::collections::BTreeMap;

use serde_json::json;

use crate::resources::gardener::{GARDEN_NAMESPACE, ROLE_LABEL};

/// The value of each label that opens a path.
pub const ALLOWED: &str = "allowed";
/// The start of the labels and annotations that gardener-resource-manager reads.
const DERIVED: &str = "networking.resources.gardener.cloud";
/// Stands for any control plane's namespace, in the label of a Pod that is in none of them.
const ALL_SHOOTS: &str = "all-shoots";

/// Where a Pod may open connections to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Dns,
    /// The seed's own API server.
    SeedApiServer,
    PublicNetworks,
    /// Without the seed's own networks.
    PrivateNetworks,
    /// The networks that no other destination includes, such as that of a cloud's metadata service.
    BlockedNetworks,
    /// A port of the Pods behind a Service in the same namespace.
    Service(&'static str, u16),
    /// The same in every control plane.
    ServiceOfAllShoots(&'static str, u16),
    /// The Shoot's webhooks that run in its control plane.
    Webhooks,
    /// The Shoot's webhooks that an extension serves.
    ExtensionWebhooks,
}

impl Destination {
    /// The label that a Pod needs for it.
    pub fn label(self) -> String {
        let network = |name| format!("networking.gardener.cloud/to-{name}");
        match self {
            Self::Dns => network("dns"),
            Self::SeedApiServer => network("runtime-apiserver"),
            Self::PublicNetworks => network("public-networks"),
            Self::PrivateNetworks => network("private-networks"),
            Self::BlockedNetworks => network("blocked-cidrs"),
            Self::Service(name, port) => format!("{DERIVED}/to-{name}-tcp-{port}"),
            Self::ServiceOfAllShoots(name, port) => format!("{DERIVED}/to-{ALL_SHOOTS}-{name}-tcp-{port}"),
            Self::Webhooks => format!("{DERIVED}/to-all-webhook-targets"),
            Self::ExtensionWebhooks => format!("{DERIVED}/to-extensions-all-webhook-targets"),
        }
    }
}

/// The labels of a Pod that needs these destinations.
pub fn labels(destinations: &[Destination]) -> BTreeMap<String, String> {
    destinations.iter().map(|destination| (destination.label(), ALLOWED.to_owned())).collect()
}

/// Who may reach a Service, apart from the Pods beside it that have its label.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// Anyone, at these ports of its Pods.
    World(&'static [u16]),
    /// The Shoot's API server, which calls webhooks at this port of its Pods.
    ApiServer(u16),
    /// The Pods of extensions that have [`Destination::ServiceOfAllShoots`].
    Extensions,
    /// The same for the Pods in the namespace `garden`.
    SeedPrograms,
}

/// The annotations of a Service that admits these sources.
pub fn annotations(sources: &[Source]) -> BTreeMap<String, String> {
    let mut annotations = BTreeMap::new();
    let mut annotate = |name: &str, value: String| annotations.insert(format!("{DERIVED}/{name}"), value);
    let tcp = |port: &u16| json!({"protocol": "TCP", "port": port});
    let ports = |ports: &[u16]| ports.iter().map(tcp).collect::<serde_json::Value>().to_string();
    let mut namespaces = Vec::new();
    for source in sources {
        match source {
            Source::World(open) => drop(annotate("from-world-to-ports", ports(open))),
            Source::ApiServer(port) => drop(annotate("from-all-webhook-targets-allowed-ports", ports(&[*port]))),
            Source::Extensions => namespaces.push(json!({"matchLabels": {ROLE_LABEL: "extension"}})),
            Source::SeedPrograms => {
                namespaces.push(json!({"matchLabels": {"kubernetes.io/metadata.name": GARDEN_NAMESPACE}}));
            }
        }
    }
    if !namespaces.is_empty() {
        annotate("namespace-selectors", json!(namespaces).to_string());
        annotate("pod-label-selector-namespace-alias", ALL_SHOOTS.to_owned());
    }
    annotations
}
