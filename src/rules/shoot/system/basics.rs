//! The objects of a Shoot that run nothing: who may join, what the cluster is, and its priorities.

use std::collections::BTreeMap;

use k8s_openapi::api::scheduling::v1::PriorityClass;
use serde_json::Value;

use super::workload::config_map;
use crate::{
    resources::{
        Key,
        full::{Resource, Typed},
    },
    rules::{
        apply::string_map,
        manifests::rbac::{cluster_binding, group, user},
        shoot::{blueprint::Blueprint, components::KUBELET_CLIENT_USER, flags, pass::Pass, requests},
    },
};

/// All of them.
pub fn manifests(pass: Pass<'_>) -> Vec<Value> {
    let mut manifests = vec![config_map("shoot-info", info(pass.blueprint))];
    manifests.extend(node_rights());
    manifests.extend((6..=9).map(|hundreds| priority_class(hundreds * 100).to_manifest()));
    manifests
}

/// A new machine may ask for a certificate, a kubelet may renew its own, and the API server may call the kubelets.
fn node_rights() -> [Value; 4] {
    const REQUESTS: &str = "system:certificates.k8s.io:certificatesigningrequests";
    [
        ("system:node-bootstrapper".to_owned(), group("system:bootstrappers")),
        (format!("{REQUESTS}:nodeclient"), group("system:bootstrappers")),
        (format!("{REQUESTS}:selfnodeclient"), group("system:nodes")),
        ("system:kubelet-api-admin".to_owned(), user(KUBELET_CLIENT_USER)),
    ]
    .map(|(role, subject)| cluster_binding(&format!("gardener.cloud:{role}"), &role, subject).to_manifest())
}

/// The Pods of extensions name these classes.
fn priority_class(rank: i32) -> PriorityClass {
    let name = Key::cluster_scoped(format!("gardener-shoot-system-{rank}"));
    PriorityClass { value: 999_999_000 + rank, ..PriorityClass::named(&name) }
}

/// What programs in the cluster can learn about it, under Gardener's keys.
fn info(blueprint: &Blueprint) -> BTreeMap<String, String> {
    let shoot = &blueprint.shoot;
    let spec = blueprint.spec();
    let window = spec.maintenance.time_window.clone().unwrap_or_default();
    let extensions: Vec<String> = requests::extensions(blueprint).into_iter().map(|(_, it)| it.name).collect();
    let assigned = shoot.full.status.networking.clone().unwrap_or_default();
    let nodes = spec.networking.nodes.as_ref().or(assigned.nodes.first()).cloned().unwrap_or_default();
    let mut info = string_map(&[
        ("projectName", &blueprint.project),
        ("shootNamespace", &shoot.view.metadata.namespace),
        ("shootName", blueprint.name()),
        ("uid", &shoot.view.metadata.uid),
        ("statusUID", blueprint.uid()),
        ("provider", &spec.provider.r#type),
        ("region", &spec.region),
        ("kubernetesVersion", &spec.kubernetes.version),
        ("domain", &spec.dns.domain),
        ("maintenanceBegin", &window.begin),
        ("maintenanceEnd", &window.end),
        ("extensions", &extensions.join(",")),
        ("podNetwork", flags::pod_range(blueprint)),
        ("podNetworks", flags::pod_range(blueprint)),
        ("serviceNetwork", flags::service_range(blueprint)),
        ("serviceNetworks", flags::service_range(blueprint)),
        ("nodeNetwork", &nodes),
        ("nodeNetworks", &nodes),
        ("egressCIDRs", &assigned.egress_cidrs.join(",")),
    ]);
    info.retain(|_, value| !value.is_empty());
    info
}
