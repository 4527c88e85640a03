//! A Shoot's Worker, and the names and labels of its pools. A change to them can replace every node.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Taint, Toleration};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{blueprint::Blueprint, extension::ExtensionRequest, nodes::kubelet_settings, requests::cloud_credentials};
use crate::{
    resources::{
        Unreadable,
        full::{
            self, Resource,
            extensions::{
                MachineImage, NodeCapacity, OperatingSystemConfigPurpose, SecretKeySelector, Volume, Worker,
                WorkerPool, WorkerSpec,
            },
            gardener::{
                CloudProfile,
                kubernetes::Setting,
                pool::{self, Pool},
            },
        },
        hash::sha256,
        json,
    },
    rules::{
        apply::string_map,
        images::DEFAULT_ARCHITECTURE,
        rotation::{Subject, phases},
    },
};

/// On a Node: the name of its pool.
pub const POOL_LABEL: &str = "worker.gardener.cloud/pool";
/// On a Node: the version of Kubernetes that its pool should have.
pub const VERSION_LABEL: &str = "worker.gardener.cloud/kubernetes-version";

/// On a Node: that the Pods of the cluster's own components may run there.
pub const SYSTEM_COMPONENTS_LABEL: &str = "worker.gardener.cloud/system-components";

/// On a Node and its Machine: the Secret from which its node agent takes its configuration.
pub const AGENT_SECRET_LABEL: &str = "worker.gardener.cloud/gardener-node-agent-secret-name";

/// The name of a pool's OperatingSystemConfig.
pub fn config_name(blueprint: &Blueprint, pool: &Pool, purpose: OperatingSystemConfigPurpose) -> String {
    let suffix = if purpose == OperatingSystemConfigPurpose::Provision { "init" } else { "original" };
    format!("{}-{suffix}", node_agent_secret(blueprint, pool))
}

/// The container runtime that a pool names, if it names one.
pub fn runtime_name(pool: &Pool) -> Option<&str> {
    pool.cri.as_ref()?.name.as_deref()
}

/// The part of a profile that says how large each type of machine is.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineTypes {
    machine_types: Vec<MachineType>,
}

impl MachineTypes {
    fn of(&self, pool: &Pool) -> Option<&MachineType> {
        self.machine_types.iter().find(|offered| offered.name == pool.machine.r#type)
    }
}

/// The quantities may be numbers or text, and reach the Worker as they are written.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineType {
    name: String,
    cpu: Option<Value>,
    gpu: Option<Value>,
    memory: Option<Value>,
    machine_controller_manager: MachineTypeSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineTypeSettings {
    machine_creation_timeout: Option<String>,
}

/// Asks for the machines. `user_data` names each pool's Secret, in the order of the pools.
pub fn worker(
    blueprint: &Blueprint,
    infrastructure_provider_status: Option<Value>,
    user_data: &[String],
    ssh_public_key: Option<String>,
) -> Result<ExtensionRequest, Unreadable> {
    let shoot = blueprint.spec();
    let offered: MachineTypes = full::from_json(&CloudProfile::KIND, blueprint.profile.clone())?;
    let requested = |(pool, user_data): (&Pool, &String)| {
        let requested = full::to_json(&worker_pool(blueprint, pool, &offered, user_data));
        json::with(requested, "machineControllerManager", mcm_settings(pool, &offered))
    };
    let spec = WorkerSpec {
        r#type: shoot.provider.r#type.clone(),
        region: shoot.region.clone(),
        secret_ref: cloud_credentials(blueprint),
        infrastructure_provider_status,
        ssh_public_key: ssh_public_key.map(|key| k8s_openapi::ByteString(key.into_bytes())),
        ..WorkerSpec::default()
    };
    let pools = shoot.provider.workers.iter().zip(user_data).map(requested).collect();
    Ok(ExtensionRequest::new(Worker::KIND, blueprint.name(), &json::with(full::to_json(&spec), "pools", pools)))
}

fn worker_pool(blueprint: &Blueprint, pool: &Pool, offered: &MachineTypes, user_data: &str) -> WorkerPool {
    let version = blueprint.shoot.full.kubelet_version(pool);
    let count = |count: Option<i32>| count.and_then(|count| count.try_into().ok()).unwrap_or_default();
    let machine = &pool.machine;
    WorkerPool {
        name: pool.name.clone(),
        machine_type: machine.r#type.clone(),
        machine_image: MachineImage { name: machine.image.name.clone(), version: machine.image.version.clone() },
        architecture: machine.architecture.clone(),
        kubernetes_version: Some(version.into()),
        zones: pool.zones.clone(),
        minimum: count(pool.minimum),
        maximum: count(pool.maximum),
        max_surge: pool.max_surge.clone().or(Some(IntOrString::Int(1))),
        max_unavailable: pool.max_unavailable.clone().or(Some(IntOrString::Int(0))),
        priority: pool.priority,
        update_strategy: pool.update_strategy.clone(),
        labels: Some(node_labels(blueprint, pool)),
        annotations: pool.annotations.clone(),
        taints: pool.taints.clone(),
        volume: pool.volume.as_ref().map(volume),
        data_volumes: (!pool.data_volumes.is_empty()).then(|| pool.data_volumes.iter().map(volume).collect()),
        node_agent_secret_name: Some(node_agent_secret(blueprint, pool)),
        user_data_secret_ref: SecretKeySelector { name: user_data.into(), key: "cloud_config".into() },
        node_template: offered.of(pool).map(capacity),
        provider_config: pool.provider_config.clone(),
        cluster_autoscaler: pool.cluster_autoscaler.as_ref().map(as_text),
        ..WorkerPool::default()
    }
}

/// The pool's own labels, and those by which Gardener's programs and extensions select Nodes.
pub fn node_labels(blueprint: &Blueprint, pool: &Pool) -> BTreeMap<String, String> {
    let mut labels = pool.labels.clone().unwrap_or_default();
    labels.extend(string_map(&[
        (POOL_LABEL, &pool.name),
        (VERSION_LABEL, blueprint.shoot.full.kubelet_version(pool)),
        ("kubernetes.io/arch", pool.machine.architecture.as_deref().unwrap_or(DEFAULT_ARCHITECTURE)),
        ("node.kubernetes.io/role", "node"),
        (AGENT_SECRET_LABEL, &node_agent_secret(blueprint, pool)),
    ]));
    if pool.allows_system_components() {
        labels.insert(SYSTEM_COMPONENTS_LABEL.into(), "true".into());
    }
    labels.extend(runtime_name(pool).map(|name| ("worker.gardener.cloud/cri-name".into(), name.into())));
    for runtime in pool.cri.iter().flat_map(|cri| &cri.container_runtimes) {
        labels.insert(format!("containerruntime.worker.gardener.cloud/{}", runtime.r#type), "true".into());
    }
    labels
}

/// What the Pods of the cluster's own components must tolerate, to run in every pool that allows them.
pub fn system_tolerations(blueprint: &Blueprint) -> Vec<Toleration> {
    let pools = blueprint.spec().provider.workers.iter().filter(|pool| pool.allows_system_components());
    let tolerate = |taint: &Taint| Toleration {
        key: Some(taint.key.clone()),
        value: taint.value.clone(),
        effect: Some(taint.effect.clone()),
        ..Toleration::default()
    };
    pools.flat_map(|pool| pool.taints.iter().flatten()).map(tolerate).collect()
}

/// MCM's settings are carried as they are, whether our type knows them or not. A type of machine can bring a timeout.
fn mcm_settings(pool: &Pool, offered: &MachineTypes) -> Value {
    let own = pool.machine_controller_manager.clone();
    let timeout = offered.of(pool).and_then(|it| it.machine_controller_manager.machine_creation_timeout.as_ref());
    match timeout {
        Some(timeout) => json::merged(json!({"machineCreationTimeout": timeout}), &own.unwrap_or_else(|| json!({}))),
        None => own.into(),
    }
}

fn as_text(options: &BTreeMap<String, Setting>) -> BTreeMap<String, String> {
    options.iter().map(|(name, value)| (name.clone(), value.to_string())).collect()
}

fn volume(disk: &pool::Volume) -> Volume {
    let pool::Volume { name, r#type, size, encrypted } = disk.clone();
    Volume { name, r#type, size: size.unwrap_or_default(), encrypted }
}

fn capacity(machine: &MachineType) -> NodeCapacity {
    let amounts = [("cpu", &machine.cpu), ("gpu", &machine.gpu), ("memory", &machine.memory)];
    let capacity: BTreeMap<_, _> =
        amounts.into_iter().filter_map(|(resource, amount)| Some((resource.to_owned(), amount.clone()?))).collect();
    NodeCapacity { capacity, virtual_capacity: None }
}

/// The name of the Secret that configures a pool's nodes.
///
/// Its hash is of all that needs new nodes. **A change to how it is made replaces every node.**
pub fn node_agent_secret(blueprint: &Blueprint, pool: &Pool) -> String {
    let disk = pool.volume.clone().unwrap_or_default();
    let mut inputs: Vec<&str> = blueprint.shoot.full.kubelet_version(pool).split('.').take(2).collect();
    inputs.extend([
        pool.machine.r#type.as_str(),
        &pool.machine.image.name,
        &pool.machine.image.version,
        disk.r#type.as_deref().unwrap_or_default(),
        disk.size.as_deref().unwrap_or_default(),
        runtime_name(pool).unwrap_or_default(),
    ]);
    let of_kubelet = blueprint.admits_nodes().then(|| kubelet_settings::needing_new_nodes(blueprint, pool)).flatten();
    inputs.extend(of_kubelet.as_deref());
    let rotation = |subject: Subject| {
        let began = phases::time_for_pool(&blueprint.shoot.full, subject, &pool.name)?;
        Some(format!("{} {}", subject.name(), began.as_second()))
    };
    let rotations = Subject::ON_MACHINES.map(rotation);
    inputs.extend(rotations.iter().flatten().map(String::as_str));
    format!("gardener-node-agent-{}-{:.16}", pool.name, sha256(&inputs.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_autoscalers_options_reach_the_worker_as_text_and_change_nothing_else() {
        let requested = |pool: Value| {
            let pool = serde_json::from_value(pool).unwrap();
            full::to_json(&worker_pool(&Blueprint::sample(&json!({})), &pool, &MachineTypes::default(), "data"))
        };
        let given = json!({"scaleDownUtilizationThreshold": 0.5, "scaleDownUnneededTime": "20m0s"});
        let expected = json!({"scaleDownUtilizationThreshold": "0.5", "scaleDownUnneededTime": "20m0s"});
        let expected = json::with(requested(json!({})), "clusterAutoscaler", expected);
        assert_eq!(requested(json!({"clusterAutoscaler": given})), expected);
    }

    #[test]
    fn a_type_of_machine_gives_its_timeout_to_a_pool_that_has_none() {
        let types = json!([{"name": "metal", "machineControllerManager": {"machineCreationTimeout": "1h"}}]);
        let offered = serde_json::from_value(json!({"machineTypes": types})).unwrap();
        let timeout = |time: &str| json!({"machineCreationTimeout": time});
        for (r#type, own, expected) in [
            ("metal", Value::Null, timeout("1h")),
            ("metal", timeout("5m"), timeout("5m")),
            ("other", Value::Null, Value::Null),
        ] {
            let pool = serde_json::from_value(json!({"machine": {"type": r#type}, "machineControllerManager": own}));
            assert_eq!(mcm_settings(&pool.unwrap(), &offered), expected);
        }
    }

    #[test]
    fn a_pool_can_keep_system_components_away() {
        for (allow, expected) in [(Value::Null, true), (json!(true), true), (json!(false), false)] {
            let pool = json!({"systemComponents": {"allow": allow}, "taints": [{"key": "a", "effect": "NoSchedule"}]});
            let blueprint = Blueprint::sample(&json!({"spec": {"provider": {"workers": [pool]}}}));
            assert_eq!(system_tolerations(&blueprint).len(), usize::from(expected));
            let labels = node_labels(&blueprint, &blueprint.spec().provider.workers[0]);
            assert_eq!(labels.contains_key(SYSTEM_COMPONENTS_LABEL), expected);
        }
    }

    #[test]
    fn only_what_needs_new_nodes_changes_the_hash() {
        let secret = |version: &str, patch: Value| {
            let pool =
                json!({"name": "a", "minimum": 1, "machine": {"type": "m", "image": {"name": "os", "version": "1"}}});
            let blueprint = Blueprint::sample(&json!({"spec": {"kubernetes": {"version": version}}}));
            node_agent_secret(&blueprint, &serde_json::from_value(json::merged(pool, &patch)).unwrap())
        };
        let released = "gardener-node-agent-a-fab159e32eb3a39f";
        assert_eq!(secret("1.34.3", json!({})), released);
        assert_eq!(secret("1.34.4", json!({"minimum": 2, "labels": {"a": "b"}})), released);
        assert_eq!(secret("1.35.0", json!({"kubernetes": {"version": "1.34.1"}})), released);
        assert_ne!(secret("1.35.0", json!({})), released);
        assert_ne!(secret("1.34.3", json!({"machine": {"image": {"version": "2"}}})), released);
    }
}
