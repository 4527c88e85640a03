//! The names, labels and ports that MCM's objects share.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

pub(super) use crate::resources::workloads::MCM_DEPLOYMENT_NAME as NAME;
use crate::{
    resources::full::ObjectMeta,
    rules::{apply::string_map, manifests::operator::named},
};

/// Has the provider's webhook edit an object. Into MCM's Deployment it injects the container that talks to the cloud.
pub const WEBHOOK_LABEL: &str = "provider.extensions.gardener.cloud/mutated-by-controlplane-webhook";

/// A named port on which metrics are served.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub name: &'static str,
    pub number: i32,
}

pub(super) const OWN_PORT: Port = Port { name: "metrics", number: 10258 };
/// The second port belongs to the container that the provider injects.
pub(super) const PORTS: [Port; 2] = [OWN_PORT, Port { name: "providermetrics", number: 10259 }];

/// The labels that identify MCM's Pods and Service, together with `more`.
pub(super) fn labels(more: &[(&str, &str)]) -> BTreeMap<String, String> {
    string_map(&[&[("app", "kubernetes"), ("role", NAME)], more].concat())
}

/// Selects MCM's Pods and Service.
pub(super) fn selector() -> LabelSelector {
    LabelSelector { match_labels: Some(labels(&[])), ..LabelSelector::default() }
}

/// Metadata with a name and labels.
pub(super) fn labelled(name: &str, labels: BTreeMap<String, String>) -> ObjectMeta {
    ObjectMeta { labels: Some(labels), ..named(name) }
}
