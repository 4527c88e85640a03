//! Reconciles the cloud's networks, and tells the garden and the extensions which address ranges the cluster has.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    resources::{
        full::{
            self, ObjectMeta,
            extensions::Cluster,
            gardener::{Shoot, shoot_status::NetworkingStatus},
            typed,
        },
        json,
    },
    rules::shoot::{
        blueprint::Blueprint,
        flags,
        nodes::ssh,
        pass::Pass,
        plan::{Intent, Progress},
        requests,
    },
};

/// Of an Infrastructure, only the ranges that the cloud has assigned.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Assigned {
    metadata: ObjectMeta,
    status: AssignedRanges,
}

typed!(Assigned);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct AssignedRanges {
    #[serde(rename = "nodesCIDR")]
    nodes_cidr: Option<String>,
    #[serde(rename = "egressCIDRs")]
    egress_cidrs: Vec<String>,
    networking: NetworkingStatus,
}

/// The provider's later steps read the ranges in the Cluster, so this does not wait for the next attempt to copy them.
pub fn reconcile(pass: Pass<'_>) -> Progress {
    let blueprint = pass.blueprint;
    let infrastructure: Assigned = requests::infrastructure(blueprint, ssh::public_key(pass)?).fulfil(pass)?;
    let ranges = ranges(blueprint, infrastructure.status);
    let report = |shoot: &mut Shoot| {
        if shoot.status.uid == blueprint.uid() {
            shoot.status.networking = Some(ranges.clone());
        }
    };
    pass.garden().edit(blueprint.name(), Intent::WriteStatus, &report)?;
    let patch = json!({"status": {"networking": full::to_json(&ranges)}});
    let pass_on = |cluster: &mut Cluster| cluster.spec.shoot = json::merged(cluster.spec.shoot.take(), &patch);
    pass.seed().edit(&blueprint.namespace, Intent::Write, &pass_on).map(drop)
}

/// The ranges that the control plane is given come first, and then any others that the cloud has assigned.
fn ranges(blueprint: &Blueprint, assigned: AssignedRanges) -> NetworkingStatus {
    let both = |own: Option<&str>, mut of_cloud: Vec<String>| {
        of_cloud.retain(|range| Some(range.as_str()) != own);
        own.map(str::to_owned).into_iter().chain(of_cloud).collect()
    };
    let nodes = blueprint.spec().networking.nodes.as_deref().or(assigned.nodes_cidr.as_deref());
    NetworkingStatus {
        nodes: both(nodes, assigned.networking.nodes),
        pods: both(Some(flags::pod_range(blueprint)), assigned.networking.pods),
        services: both(Some(flags::service_range(blueprint)), assigned.networking.services),
        egress_cidrs: assigned.egress_cidrs,
    }
}
