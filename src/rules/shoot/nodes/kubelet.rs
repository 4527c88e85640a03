//! The kubelet's unit and its configuration file. Providers' webhooks find both by their names, and edit them.

use k8s_openapi::api::core::v1::Taint;
use serde_json::{Value, json};

use super::{
    content::{Content, PRIVATE, PUBLIC, file, program},
    kubelet_settings::Settings,
};
use crate::{
    resources::{
        full::{self, gardener::pool::Pool},
        json,
    },
    rules::shoot::{blueprint::Blueprint, fault::Fault, flags, pools},
};

/// The name of the kubelet's unit.
pub const UNIT: &str = "kubelet.service";
/// The agent writes this kubeconfig from the bootstrap token, and the kubelet asks for its certificate with it.
pub const BOOTSTRAP_KUBECONFIG: &str = "/var/lib/kubelet/kubeconfig-bootstrap";
/// Keeps Pods off a new Node until the resource manager has seen its network and its drivers run.
pub const NOT_READY_TAINT: &str = "node.gardener.cloud/critical-components-not-ready";
/// It is `true` on the DaemonSets and Pods that this taint waits for.
pub const CRITICAL_LABEL: &str = "node.gardener.cloud/critical-component";
/// The domain below which the cluster's DNS knows its Services.
pub const CLUSTER_DOMAIN: &str = "cluster.local";
/// Who manages the cgroups of containers. containerd and the kubelet must agree on it.
pub const CGROUP_DRIVER: &str = "systemd";
const CONFIG_FILE: &str = "/var/lib/kubelet/config/kubelet";
const CA_FILE: &str = "/var/lib/kubelet/ca.crt";

/// The kubelet of a pool. It takes its program from `image`, and lets in the clients that `kubelet_ca` has signed.
pub fn content(blueprint: &Blueprint, pool: &Pool, image: &str, kubelet_ca: &str) -> Result<Content, Fault> {
    let files = vec![
        file(CA_FILE, PUBLIC, kubelet_ca),
        file(CONFIG_FILE, PRIVATE, &config(blueprint, pool)?.to_string()),
        program("kubelet", image),
    ];
    Ok(Content::service(UNIT, definition(blueprint, pool), files))
}

fn definition(blueprint: &Blueprint, pool: &Pool) -> String {
    let mut arguments = vec![
        format!("--bootstrap-kubeconfig={BOOTSTRAP_KUBECONFIG}"),
        "--kubeconfig=/var/lib/kubelet/kubeconfig-real".into(),
        format!("--config={CONFIG_FILE}"),
        "--v=2".into(),
    ];
    let labels = pools::node_labels(blueprint, pool).into_iter().filter(|(name, value)| may_set(name, value));
    arguments.extend(labels.map(|(name, value)| format!("--node-labels={name}={value}")));
    let arguments = arguments.join(" \\\n    ");
    // A connection that has died in silence must be noticed before the Node counts as lost, which takes 40 seconds.
    format!(
        "[Unit]\nDescription=Runs this machine's Pods\nAfter=containerd.service systemd-sysctl.service\n\
         [Service]\nRestart=always\nRestartSec=5\n\
         Environment=HTTP2_READ_IDLE_TIMEOUT_SECONDS=25 HTTP2_PING_TIMEOUT_SECONDS=12\n\
         EnvironmentFile=-/etc/environment\nEnvironmentFile=-/var/lib/kubelet/extra_args\n\
         ExecStart=/opt/bin/kubelet \\\n    {arguments} $KUBELET_EXTRA_ARGS\n\
         [Install]\nWantedBy=multi-user.target\n"
    )
}

/// Whether a kubelet may give its own Node this label, and the label is one plain word in a unit. MCM sets the others.
fn may_set(name: &str, value: &str) -> bool {
    let domain = name.split_once('/').map_or("", |(domain, _)| domain);
    let is_within = |parent: &str| domain == parent || domain.ends_with(&format!(".{parent}"));
    let is_reserved = is_within("kubernetes.io") || is_within("k8s.io");
    let is_plain = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it));
    (!is_reserved || is_within("node.kubernetes.io") || is_within("kubelet.kubernetes.io"))
        && is_plain(name)
        && is_plain(value)
}

fn config(blueprint: &Blueprint, pool: &Pool) -> Result<Value, Fault> {
    let not_ready = Taint { key: NOT_READY_TAINT.into(), effect: "NoSchedule".into(), ..Taint::default() };
    let taints: Vec<Taint> = pool.taints.iter().flatten().cloned().chain([not_ready]).collect();
    let fixed = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {
            "anonymous": {"enabled": false},
            "webhook": {"enabled": true},
            "x509": {"clientCAFile": CA_FILE},
        },
        "authorization": {"mode": "Webhook"},
        "cgroupDriver": CGROUP_DRIVER,
        "clusterDNS": Vec::from_iter(flags::dns_address(blueprint)),
        "clusterDomain": CLUSTER_DOMAIN,
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "registerWithTaints": taints,
        "resolvConf": "/etc/resolv.conf",
        "rotateCertificates": true,
        "serverTLSBootstrap": true,
        "volumePluginDir": "/var/lib/kubelet/volumeplugins",
    });
    Ok(json::merged(full::to_json(&Settings::of(blueprint, pool)?), &fixed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_that_would_stop_the_kubelet_or_change_its_unit_is_left_to_mcm() {
        for (name, value, expected) in [
            ("team", "a", true),
            ("example.com/team", "", true),
            ("node.kubernetes.io/role", "node", true),
            ("notkubernetes.io/role", "node", true),
            ("node-role.kubernetes.io/worker", "", false),
            ("a.node-restriction.kubernetes.io/b", "c", false),
            ("team", "a\nExecStartPre=/bin/sh", false),
            ("team", "a --anonymous-auth=true", false),
            ("%n", "$A", false),
        ] {
            assert_eq!(may_set(name, value), expected, "{name}={value}");
        }
    }
}
