//! The autoscaler's flags, from the Shoot's settings and its MachineDeployments.

use ipnet::Ipv4Net;
use serde::Deserialize;

use crate::{
    resources::full::{extensions::MachineDeploymentBounds, gardener::kubernetes::Setting},
    rules::{
        manifests::shoot_access,
        shoot::{
            blueprint::Blueprint,
            flags::{Flags, pod_range},
            nodes::kubelet::NOT_READY_TAINT,
        },
    },
};

/// Each setting's name in a Shoot, its flag, and Gardener's default where that is not the program's own.
const FLAGS: [(&str, &str, Option<&str>); 21] = [
    ("emitPerNodeGroupMetrics", "emit-per-nodegroup-metrics", None),
    ("ignoreDaemonsetsUtilization", "ignore-daemonsets-utilization", None),
    ("ignoreTaints", "startup-taint", None),
    ("initialNodeGroupBackoffDuration", "initial-node-group-backoff-duration", None),
    ("maxBinpackingTime", "max-binpacking-time", None),
    ("maxDrainParallelism", "max-drain-parallelism", None),
    ("maxGracefulTerminationSeconds", "max-graceful-termination-sec", None),
    ("maxNodeGroupBackoffDuration", "max-node-group-backoff-duration", None),
    ("maxNodeProvisionTime", "max-node-provision-time", Some("20m")),
    ("maxScaleDownParallelism", "max-scale-down-parallelism", None),
    ("newPodScaleUpDelay", "new-pod-scale-up-delay", None),
    ("nodeGroupBackoffResetTimeout", "node-group-backoff-reset-timeout", None),
    ("scaleDownDelayAfterAdd", "scale-down-delay-after-add", Some("1h")),
    ("scaleDownDelayAfterDelete", "scale-down-delay-after-delete", None),
    ("scaleDownDelayAfterFailure", "scale-down-delay-after-failure", None),
    ("scaleDownUnneededTime", "scale-down-unneeded-time", Some("30m")),
    ("scaleDownUtilizationThreshold", "scale-down-utilization-threshold", None),
    ("scanInterval", "scan-interval", None),
    ("startupTaints", "startup-taint", None),
    ("statusTaints", "status-taint", None),
    ("verbosity", "v", Some("2")),
];

/// The names of the settings that are carried out.
#[expect(clippy::indexing_slicing, reason = "a wrong index would fail the build")]
pub const SETTINGS: [&str; FLAGS.len() + 1] = {
    let mut names = ["expander"; FLAGS.len() + 1];
    let mut index = 0;
    while index < FLAGS.len() {
        names[index] = FLAGS[index].0;
        index += 1;
    }
    names
};

/// The file by which it enters the Shoot.
pub fn kubeconfig() -> String {
    format!("{}/kubeconfig", shoot_access::DIRECTORY)
}

/// Whether any pool is to be preferred to another.
pub fn has_priorities(groups: &[MachineDeploymentBounds]) -> bool {
    groups.iter().any(|group| group.priority.is_some())
}

/// All flags.
pub fn flags(blueprint: &Blueprint, groups: &[MachineDeploymentBounds]) -> Flags {
    let chosen = |name: &str| {
        let setting = blueprint.spec().kubernetes.cluster_autoscaler.others.get(name);
        setting.map(Setting::items).unwrap_or_default().iter().map(Setting::to_string).collect::<Vec<_>>()
    };
    let mut expander = chosen("expander").pop().unwrap_or("least-waste".into());
    if has_priorities(groups) && !expander.contains("priority") {
        expander.insert_str(0, "priority,");
    }
    let mut flags = Flags::default()
        .set("cloud-provider", "mcm")
        .set("kubeconfig", kubeconfig())
        .set("expander", expander)
        .set("balance-similar-node-groups", true)
        .set("skip-nodes-with-system-pods", false)
        .set("skip-nodes-with-local-storage", false)
        .set("startup-taint", NOT_READY_TAINT)
        .optional("max-nodes-total", max_nodes(blueprint));
    for (name, flag, default) in FLAGS {
        let values = chosen(name);
        flags = flags.optional(flag, default.filter(|_| values.is_empty()));
        flags = values.iter().fold(flags, |flags, value| flags.set(flag, value));
    }
    for MachineDeploymentBounds { name, minimum, maximum, .. } in groups {
        flags = flags.set("nodes", format!("{minimum}:{maximum}:{}.{name}", blueprint.namespace));
    }
    flags
}

/// Of a CloudProfile, the operator's limits.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Profile {
    limits: Limits,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limits {
    max_nodes_total: Option<u32>,
}

/// More machines than this would get no address or no range for their Pods, or exceed the CloudProfile's limit.
fn max_nodes(blueprint: &Blueprint) -> Option<u32> {
    let parts = |range: &str, length: u8| {
        let bits = length.checked_sub(range.parse::<Ipv4Net>().ok()?.prefix_len())?;
        1_u32.checked_shl(bits.into())
    };
    let mask = blueprint.spec().kubernetes.kube_controller_manager.node_cidr_mask_size.as_ref();
    let by_pods = parts(pod_range(blueprint), mask.and_then(|mask| mask.to_string().parse().ok()).unwrap_or(24));
    let addresses = blueprint.spec().networking.nodes.as_deref().and_then(|range| parts(range, 32));
    let by_profile = Profile::deserialize(&blueprint.profile).unwrap_or_default().limits.max_nodes_total;
    [by_pods, addresses.map(|count| count.saturating_sub(2)), by_profile].into_iter().flatten().min()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_tightest_of_the_ranges_and_the_profile_limits_the_nodes() {
        for (pods, nodes, limit, expected) in [
            ("10.0.0.0/20", "10.1.0.0/16", Value::Null, Some(16)),
            ("10.0.0.0/16", "10.1.0.0/28", Value::Null, Some(14)),
            ("10.0.0.0/16", "10.1.0.0/16", json!(5), Some(5)),
            ("fd00::/48", "fd01::/64", Value::Null, None),
        ] {
            let blueprint = Blueprint::sample(&json!({"spec": {"networking": {"pods": pods, "nodes": nodes}}}));
            assert_eq!(
                max_nodes(&Blueprint { profile: json!({"limits": {"maxNodesTotal": limit}}), ..blueprint }),
                expected
            );
        }
    }

    #[test]
    fn settings_replace_the_defaults_and_priorities_come_first() {
        let settings = json!({"scaleDownUnneededTime": "1m", "statusTaints": ["a", "b"], "expander": "random"});
        let blueprint = Blueprint::sample(&json!({"spec": {"kubernetes": {"clusterAutoscaler": settings}}}));
        let groups = [MachineDeploymentBounds { name: "z1".into(), minimum: 1, maximum: 3, priority: Some(7) }];
        let args = flags(&blueprint, &groups).args;
        let values = |flag: &str| args.iter().filter_map(|it| it.strip_prefix(flag)).collect::<Vec<_>>();
        assert_eq!(values("--scale-down-unneeded-time="), ["1m"]);
        assert_eq!(values("--scale-down-delay-after-add="), ["1h"]);
        assert_eq!(values("--status-taint="), ["a", "b"]);
        assert_eq!(values("--expander="), ["priority,random"]);
        assert_eq!(values("--nodes="), ["1:3:shoot--dev--a.z1"]);
    }
}
