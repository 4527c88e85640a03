//! CoreDNS, which answers for the names of Services and passes other questions to the node's resolver.

use k8s_openapi::api::{
    core::v1::{Container, Service, ServiceSpec},
    rbac::v1::PolicyRule,
};
use serde_json::Value;

use super::workload::{Workload, config_map, config_volume, container, in_system, probe, service_port};
use crate::{
    resources::full::{Resource, Typed},
    rules::{
        apply::string_map,
        manifests::rbac::{CORE_GROUP, cluster_rights, rule},
        shoot::{flags, nodes::kubelet::CLUSTER_DOMAIN, pass::Pass, plan::Progress},
    },
};

/// It names the Deployment, its container, its image, its account and its ConfigMap.
pub const NAME: &str = "coredns";
/// Above 1023, so that it needs no privilege.
const PORT: i32 = 8053;

/// CoreDNS, and the Service at the address that every kubelet gives its Pods.
pub fn manifests(pass: Pass<'_>) -> Progress<Vec<Value>> {
    let selector = string_map(&[("k8s-app", "kube-dns")]);
    let container = Container {
        liveness_probe: Some(probe("HTTP", 8080, "/health", 10)),
        readiness_probe: Some(probe("HTTP", 8181, "/ready", 2)),
        ..container(pass, NAME, vec!["-conf".into(), "/etc/coredns/Corefile".into()], "32Mi")?
    };
    // The second is the users' own, and so is not among the manifests.
    let volumes =
        vec![config_volume(NAME, "/etc/coredns", false), config_volume("coredns-custom", "/etc/coredns-custom", true)];
    let spec = ServiceSpec {
        cluster_ip: flags::dns_address(pass.blueprint).map(|address| address.to_string()),
        selector: Some(selector.clone()),
        ports: Some(vec![service_port("dns", "UDP", 53, PORT), service_port("dns-tcp", "TCP", 53, PORT)]),
        ..ServiceSpec::default()
    };
    let mut service = Service { metadata: in_system("kube-dns"), spec: Some(spec), status: None };
    service.set_label("k8s-app", "kube-dns");

    let mut manifests = vec![service.to_manifest(), config_map(NAME, string_map(&[("Corefile", &corefile())]))];
    manifests.extend(cluster_rights("system:coredns", NAME, rights()));
    manifests.extend(Workload { name: NAME, selector, container, volumes, checksum: None }.deployed(pass, 2));
    Ok(manifests)
}

fn rights() -> Vec<PolicyRule> {
    vec![
        rule(&[CORE_GROUP], &["endpoints", "namespaces", "pods", "services"], &["list", "watch"]),
        rule(&["discovery.k8s.io"], &["endpointslices"], &["list", "watch"]),
    ]
}

fn corefile() -> String {
    format!(
        ".:{PORT} {{
  errors
  health {{
    lameduck 15s
  }}
  ready
  kubernetes {CLUSTER_DOMAIN} in-addr.arpa ip6.arpa {{
    pods insecure
    fallthrough in-addr.arpa ip6.arpa
    ttl 30
  }}
  prometheus :9153
  forward . /etc/resolv.conf
  cache 30
  loop
  reload
  loadbalance
  import /etc/coredns-custom/*.override
}}
import /etc/coredns-custom/*.server
"
    )
}
