//! Gardener's cluster-autoscaler, which resizes the MachineDeployments of pools that have a range.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, EnvVar},
    rbac::v1::{PolicyRule, Role, RoleBinding},
};
use serde_json::Value;

use super::{
    deployment::{self, pod_selector},
    lifecycle::{ControlPlaneComponent, Tier},
    names::TO_API_SERVER,
};
use crate::{
    error::Result,
    resources::{
        Key,
        annotations::MELTDOWN_ANNOTATION,
        full::{
            self, Resource, Typed,
            extensions::{MachineDeploymentBounds, Worker},
            gardener::{Shoot, kubernetes::Setting},
            resource_manager::ManagedResource,
        },
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        apply::{Component, Desired, Health, LiveObjects, deployment_health, string_map},
        care::workloads::{Problem, Workloads},
        manifests::{
            managed,
            operator::{Invocation, Operator, named},
            priority::Priority,
            rbac::{CORE_GROUP, account, cluster_rights, leader_election, role_ref, rule},
            shoot_access::{self, GENERIC_KUBECONFIG},
        },
        shoot::{blueprint::Blueprint, flags::Flags, nodes::kubelet::NOT_READY_TAINT, pass::Pass, plan::Progress},
    },
};

const NAME: &str = "cluster-autoscaler";
const MANAGED_RESOURCE: &str = "shoot-core-cluster-autoscaler";
const READ: &[&str] = &["get", "list", "watch"];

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

/// A Shoot has it only on a prepared seed.
pub struct Autoscaler;

impl Autoscaler {
    /// Stops it before the machines change, if the Shoot is to sleep or has no pool with a range any more.
    pub fn pause_unless_needed(pass: Pass<'_>) -> Progress {
        let shoot = &pass.blueprint.shoot.full;
        if Self.is_wanted_by(shoot) {
            return if shoot.wants_hibernation() { Self.stop(pass) } else { Ok(()) };
        }
        Self.stop(pass)?;
        Self.delete(pass)?;
        pass.seed().delete(&ManagedResource::KIND, MANAGED_RESOURCE)
    }
}

impl ControlPlaneComponent for Autoscaler {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tier(&self) -> Tier {
        Tier::Autoscaler
    }

    fn is_wanted_by(&self, shoot: &Shoot) -> bool {
        shoot
            .spec
            .provider
            .workers
            .iter()
            .any(|pool| pool.maximum.unwrap_or_default() > pool.minimum.unwrap_or_default())
    }

    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let blueprint = pass.blueprint;
        let worker: Worker = pass.seed().require(blueprint.name())?;
        let groups = worker.status.machine_deployments.unwrap_or_default();
        pass.seed().apply(Arc::new(DesiredAutoscaler {
            image: deployment::image(pass, NAME)?,
            is_asleep: blueprint.shoot.full.wants_hibernation(),
            args: flags(blueprint, &groups).args,
            in_shoot: in_shoot(&blueprint.namespace, &groups),
        }))
    }

    fn problem(&self, workloads: &Workloads) -> Option<Problem> {
        deployment::problem(workloads, NAME).filter(|_| workloads.is_prepared)
    }
}

fn kubeconfig() -> String {
    format!("{}/kubeconfig", shoot_access::DIRECTORY)
}

fn has_priorities(groups: &[MachineDeploymentBounds]) -> bool {
    groups.iter().any(|group| group.priority.is_some())
}

fn flags(blueprint: &Blueprint, groups: &[MachineDeploymentBounds]) -> Flags {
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
        .set("startup-taint", NOT_READY_TAINT);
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

/// Its rights in the Shoot, and which pools it should prefer.
fn in_shoot(namespace: &str, groups: &[MachineDeploymentBounds]) -> Vec<Value> {
    let name = "gardener.cloud:target:cluster-autoscaler";
    let metadata = full::metadata(&Key::new(SYSTEM_NAMESPACE, name));
    let mut rules = vec![rule(&[CORE_GROUP], &["configmaps"], &["get", "list", "watch", "create", "update"])];
    rules.extend(leader_election(&[NAME]));
    let role = Role { metadata: metadata.clone(), rules: Some(rules) };
    let subjects = Some(vec![account(SYSTEM_NAMESPACE, NAME)]);
    let binding = RoleBinding { metadata, role_ref: role_ref(&Role::KIND, name), subjects };

    let mut manifests = vec![role.to_manifest(), binding.to_manifest()];
    manifests.extend(cluster_rights(name, NAME, rights_in_shoot()));
    manifests.extend(has_priorities(groups).then(|| priorities(namespace, groups).to_manifest()));
    manifests
}

/// It reads all that the scheduler reads, and empties a node before it removes it.
fn rights_in_shoot() -> Vec<PolicyRule> {
    let core = [
        "namespaces",
        "nodes",
        "persistentvolumeclaims",
        "persistentvolumes",
        "pods",
        "replicationcontrollers",
        "services",
    ];
    let storage = ["csidrivers", "csinodes", "csistoragecapacities", "storageclasses", "volumeattachments"];
    vec![
        rule(&[CORE_GROUP], &core, READ),
        rule(&["apps"], &["daemonsets", "replicasets", "statefulsets"], READ),
        rule(&["batch"], &["cronjobs", "jobs"], READ),
        rule(&["policy"], &["poddisruptionbudgets"], READ),
        rule(&["resource.k8s.io"], &["deviceclasses", "resourceclaims", "resourceslices"], READ),
        rule(&["storage.k8s.io"], &storage, READ),
        rule(&[CORE_GROUP], &["events"], &["create", "patch"]),
        rule(&[CORE_GROUP], &["nodes", "pods/status"], &["update"]),
        rule(&[CORE_GROUP], &["pods/eviction"], &["create"]),
    ]
}

fn priorities(namespace: &str, groups: &[MachineDeploymentBounds]) -> ConfigMap {
    let mut by_priority = BTreeMap::<i32, Vec<String>>::new();
    for group in groups {
        by_priority
            .entry(group.priority.unwrap_or_default())
            .or_default()
            .push(format!("^{namespace}.{}$", group.name));
    }
    // The keys must be numbers, which JSON would quote.
    let lines: Vec<String> =
        by_priority.iter().map(|(rank, names)| format!("{rank}: {}\n", full::to_json(names))).collect();
    ConfigMap {
        data: Some(string_map(&[("priorities", &lines.concat())])),
        ..ConfigMap::named(&Key::new(SYSTEM_NAMESPACE, "cluster-autoscaler-priority-expander"))
    }
}

struct DesiredAutoscaler {
    image: String,
    is_asleep: bool,
    args: Vec<String>,
    in_shoot: Vec<Value>,
}

impl Component for DesiredAutoscaler {
    fn name(&self) -> &'static str {
        NAME
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let running: Deployment = live.get(NAME)?.unwrap_or_default();
        let is_held_down = running.annotation(MELTDOWN_ANNOTATION).is_some() && deployment::replicas(&running) == 0;
        let variable = |name: &str, value: String| EnvVar { name: name.into(), value: Some(value), value_from: None };
        let operator = Operator {
            name: NAME,
            image: self.image.clone(),
            replicas: i32::from(!self.is_asleep && !is_held_down),
            priority: Priority::CONTROLLER,
            selector: pod_selector(NAME),
            destinations: TO_API_SERVER.into(),
            invocation: Invocation::Command {
                program: "/cluster-autoscaler",
                args: self.args.clone(),
                env: vec![
                    variable("CONTROL_NAMESPACE", live.namespace().into()),
                    variable("TARGET_KUBECONFIG", kubeconfig()),
                ],
            },
            volumes: vec![(shoot_access::volume(GENERIC_KUBECONFIG, NAME), shoot_access::mount())],
            health_port: None,
        };
        let machines = ["machineclasses", "machinedeployments", "machines", "machinesets"];
        let rules = vec![
            rule(&["machine.sapcloud.io"], &machines, &["get", "list", "watch", "patch", "update"]),
            // It does nothing while MCM is down.
            rule(&["apps"], &["deployments"], READ),
        ];
        let subjects = Some(vec![account(live.namespace(), NAME)]);
        let mut objects = vec![
            Desired::new(&Role { metadata: named(NAME), rules: Some(rules) }),
            Desired::new(&RoleBinding { metadata: named(NAME), role_ref: role_ref(&Role::KIND, NAME), subjects }),
            Desired::new(&shoot_access::token_request(NAME)),
        ];
        objects.extend(managed::in_shoot(MANAGED_RESOURCE, &self.in_shoot, live)?);
        objects.extend(operator.objects());
        Ok(objects)
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        deployment_health(live, NAME)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
        assert_eq!(priorities("n", &groups).data.unwrap()["priorities"], "7: [\"^n.z1$\"]\n");
    }
}
