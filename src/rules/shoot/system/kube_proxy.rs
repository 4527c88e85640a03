//! kube-proxy, which makes the addresses of Services work on each node.

use std::collections::BTreeSet;

use k8s_openapi::{
    api::{
        apps::v1::{DaemonSet, DaemonSetSpec},
        core::v1::{
            Container, EnvVar, EnvVarSource, HostPathVolumeSource, Node, ObjectFieldSelector, PodSpec, SecurityContext,
            Toleration, Volume, VolumeMount,
        },
    },
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde_json::Value;

use super::workload::{Workload, config_map, config_volume, container, in_system, mounted, probe, service_account};
use crate::{
    resources::{
        full::{AnyObject, Resource, Typed, gardener::kubernetes::Setting},
        hash::sha256,
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        apply::string_map,
        manifests::rbac::{account, cluster_binding},
        shoot::{
            components,
            flags::{Flags, pod_range},
            keys,
            kubeconfig::{Kubeconfig, User},
            nodes::kubelet::CRITICAL_LABEL,
            pass::Pass,
            plan::{Progress, Selection},
            pools::{POOL_LABEL, VERSION_LABEL},
        },
        versions,
    },
};

/// It names the container, its image, its account and its ConfigMap.
pub const NAME: &str = "kube-proxy";
const CONFIG_DIRECTORY: &str = "/var/lib/kube-proxy";

/// None if the Shoot's network does without it.
pub fn manifests(pass: Pass<'_>) -> Progress<Vec<Value>> {
    if pass.blueprint.spec().kubernetes.kube_proxy.enabled.as_ref().and_then(Setting::as_bool) == Some(false) {
        return Ok(Vec::new());
    }
    // It cannot use Service `kubernetes`, which works only once it runs.
    let server = pass.blueprint.endpoint_for_nodes(components::endpoint(pass)?).url();
    let user = User::TokenFile { token_file: "/var/run/secrets/kubernetes.io/serviceaccount/token".into() };
    let kubeconfig = Kubeconfig::new(NAME, &[("shoot", &server)], &keys::bundle(pass.seed(), keys::CA)?, user);
    let kubeconfig = kubeconfig.to_json().to_string();
    let binding =
        cluster_binding("gardener.cloud:target:node-proxier", "system:node-proxier", account(SYSTEM_NAMESPACE, NAME));
    let mut manifests = vec![
        service_account(NAME),
        binding.to_manifest(),
        config_map(NAME, string_map(&[("kubeconfig", &kubeconfig)])),
    ];
    for (pool, version) in pools_and_versions(pass)? {
        manifests.push(daemon_set(pass, &pool, &version, sha256(&kubeconfig))?.to_manifest());
    }
    Ok(manifests)
}

/// kube-proxy has the version of its kubelet. Nodes of an earlier spec keep theirs until they are gone.
fn pools_and_versions(pass: Pass<'_>) -> Progress<BTreeSet<(String, String)>> {
    let shoot = &pass.blueprint.shoot.full;
    let nodes: Vec<AnyObject> = pass.cluster().list(&Node::KIND, Selection::Labelled(POOL_LABEL.into()))?;
    // Whoever can label a Node must not be able to stop the reconcile with a name that no DaemonSet can have.
    let is_usable = |(pool, version): &(&str, &str)| {
        versions::parse(version).is_some() && crate::resources::is_valid_name(&daemon_set_name(pool, version))
    };
    let present = nodes.iter().filter_map(|node| node.label(POOL_LABEL).zip(node.label(VERSION_LABEL)));
    let wanted = shoot.spec.provider.workers.iter().map(|pool| (pool.name.as_str(), shoot.kubelet_version(pool)));
    Ok(present.filter(is_usable).chain(wanted).map(|(pool, version)| (pool.to_owned(), version.to_owned())).collect())
}

fn daemon_set_name(pool: &str, version: &str) -> String {
    format!("{NAME}-{pool}-v{version}")
}

fn daemon_set(pass: Pass<'_>, pool: &str, version: &str, checksum: String) -> Progress<DaemonSet> {
    let selector = string_map(&[("app", "kubernetes"), ("role", "proxy"), ("pool", pool), ("version", version)]);
    let matching = LabelSelector { match_labels: Some(selector.clone()), ..LabelSelector::default() };
    let (lock, lock_mount) = from_host("xtables-lock", "/run/xtables.lock", "FileOrCreate");
    let volumes = vec![
        config_volume(NAME, CONFIG_DIRECTORY, false),
        from_host("kernel-modules", "/lib/modules", ""),
        (lock, VolumeMount { read_only: None, ..lock_mount }),
    ];
    let container = proxy_container(pass, version)?;
    let mut workload = Workload { name: NAME, selector, container, volumes, checksum: Some(checksum) };
    workload.selector.insert(CRITICAL_LABEL.into(), "true".into());
    let template = workload.template(PodSpec {
        host_network: Some(true),
        priority_class_name: Some("system-node-critical".into()),
        node_selector: Some(string_map(&[(POOL_LABEL, pool), (VERSION_LABEL, version)])),
        tolerations: Some(vec![Toleration { operator: Some("Exists".into()), ..Toleration::default() }]),
        ..PodSpec::default()
    });
    let spec = DaemonSetSpec { selector: matching, template, revision_history_limit: Some(2), ..Default::default() };
    let mut set = DaemonSet { metadata: in_system(&daemon_set_name(pool, version)), spec: Some(spec), status: None };
    set.set_label(CRITICAL_LABEL, "true");
    Ok(set)
}

fn proxy_container(pass: Pass<'_>, version: &str) -> Progress<Container> {
    let settings = &pass.blueprint.spec().kubernetes.kube_proxy;
    let mode = settings.mode.as_ref().map_or("iptables".into(), |mode| mode.to_string().to_lowercase());
    let flags = Flags::default()
        .set("kubeconfig", format!("{CONFIG_DIRECTORY}/kubeconfig"))
        .set("proxy-mode", mode)
        .set("cluster-cidr", pod_range(pass.blueprint))
        .set("hostname-override", "$(NODE_NAME)")
        .switches("feature-gates", settings.feature_gates.as_ref());
    let node_name = ObjectFieldSelector { field_path: "spec.nodeName".into(), api_version: None };
    let node_name = EnvVarSource { field_ref: Some(node_name), ..EnvVarSource::default() };
    Ok(Container {
        image: Some(pass.node_image(NAME, version, None)?),
        command: Some(vec!["/usr/local/bin/kube-proxy".into()]),
        env: Some(vec![EnvVar { name: "NODE_NAME".into(), value_from: Some(node_name), value: None }]),
        readiness_probe: Some(probe("HTTP", 10256, "/livez", 2)),
        security_context: Some(SecurityContext { privileged: Some(true), ..SecurityContext::default() }),
        ..container(pass, NAME, flags.args, "64Mi")?
    })
}

fn from_host(name: &str, path: &str, r#type: &str) -> (Volume, VolumeMount) {
    let source = HostPathVolumeSource { path: path.into(), type_: Some(r#type.into()) };
    mounted(Volume { name: name.into(), host_path: Some(source), ..Volume::default() }, path)
}
