//! The kubelet's settings that a Shoot's user can choose, with Gardener's defaults.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    resources::full::{
        self,
        gardener::{
            kubernetes::{Kubelet, Setting},
            pool::Pool,
        },
    },
    rules::shoot::{blueprint::Blueprint, fault::Fault},
};

/// Their names in a Shoot, which are also those in the kubelet's configuration file.
pub const NAMES: &[&str] = &[
    "containerLogMaxFiles",
    "containerLogMaxSize",
    "cpuCFSQuota",
    "cpuManagerPolicy",
    "evictionHard",
    "evictionMaxPodGracePeriod",
    "evictionMinimumReclaim",
    "evictionPressureTransitionPeriod",
    "evictionSoft",
    "evictionSoftGracePeriod",
    "failSwapOn",
    "featureGates",
    "imageGCHighThresholdPercent",
    "imageGCLowThresholdPercent",
    "imageMaximumGCAge",
    "imageMinimumGCAge",
    "imagePullCredentialsVerificationPolicy",
    "kubeReserved",
    "maxParallelImagePulls",
    "maxPods",
    "memorySwap",
    "podPidsLimit",
    "preloadedImagesVerificationAllowlist",
    "protectKernelDefaults",
    "registryBurst",
    "registryPullQPS",
    "seccompDefault",
    "serializeImagePulls",
    "singleProcessOOMKill",
    "streamingConnectionIdleTimeout",
];
/// A running kubelet cannot change these safely, since they decide which Pods fit and on which CPUs.
const NEEDING_NEW_NODES: [&str; 3] = ["cpuManagerPolicy", "evictionHard", "kubeReserved"];

/// It is read from a Shoot, and written into the kubelet's configuration file. A value of the wrong type is refused,
/// since it would stop the kubelet on every node at once.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    container_log_max_files: Option<i32>,
    container_log_max_size: Option<Quantity>,
    #[serde(rename = "cpuCFSQuota")]
    cpu_cfs_quota: Option<bool>,
    cpu_manager_policy: Option<String>,
    eviction_hard: Signals,
    eviction_max_pod_grace_period: Option<i32>,
    eviction_minimum_reclaim: Signals,
    eviction_pressure_transition_period: Option<String>,
    eviction_soft: Signals,
    eviction_soft_grace_period: Signals,
    fail_swap_on: Option<bool>,
    #[serde(skip_deserializing, skip_serializing_if = "BTreeMap::is_empty")]
    feature_gates: BTreeMap<String, bool>,
    #[serde(rename = "imageGCHighThresholdPercent")]
    image_gc_high_threshold_percent: Option<i32>,
    #[serde(rename = "imageGCLowThresholdPercent")]
    image_gc_low_threshold_percent: Option<i32>,
    #[serde(rename = "imageMaximumGCAge")]
    image_maximum_gc_age: Option<String>,
    #[serde(rename = "imageMinimumGCAge")]
    image_minimum_gc_age: Option<String>,
    image_pull_credentials_verification_policy: Option<String>,
    kube_reserved: Reserved,
    max_parallel_image_pulls: Option<i32>,
    max_pods: Option<i32>,
    memory_swap: Option<MemorySwap>,
    pod_pids_limit: Option<i64>,
    preloaded_images_verification_allowlist: Option<Vec<String>>,
    protect_kernel_defaults: Option<bool>,
    registry_burst: Option<i32>,
    #[serde(rename = "registryPullQPS")]
    registry_pull_qps: Option<i32>,
    seccomp_default: Option<bool>,
    serialize_image_pulls: Option<bool>,
    #[serde(rename = "singleProcessOOMKill")]
    single_process_oom_kill: Option<bool>,
    streaming_connection_idle_timeout: Option<String>,
}

/// A value for each of the shortages that make the kubelet evict Pods. A Shoot spells their names differently.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Signals {
    #[serde(rename(deserialize = "memoryAvailable", serialize = "memory.available"))]
    memory: Option<Quantity>,
    #[serde(rename(deserialize = "imageFSAvailable", serialize = "imagefs.available"))]
    image_space: Option<Quantity>,
    #[serde(rename(deserialize = "imageFSInodesFree", serialize = "imagefs.inodesFree"))]
    image_inodes: Option<Quantity>,
    #[serde(rename(deserialize = "nodeFSAvailable", serialize = "nodefs.available"))]
    node_space: Option<Quantity>,
    #[serde(rename(deserialize = "nodeFSInodesFree", serialize = "nodefs.inodesFree"))]
    node_inodes: Option<Quantity>,
}

impl Signals {
    fn default_to(&mut self, for_memory: &str, for_disks: &str) {
        self.memory.get_or_insert(Quantity(for_memory.into()));
        for disk in [&mut self.image_space, &mut self.image_inodes, &mut self.node_space, &mut self.node_inodes] {
            disk.get_or_insert(Quantity(for_disks.into()));
        }
    }
}

/// What is kept from Pods for the kubelet and the container runtime.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Reserved {
    cpu: Option<Quantity>,
    memory: Option<Quantity>,
    #[serde(rename(deserialize = "ephemeralStorage", serialize = "ephemeral-storage"))]
    storage: Option<Quantity>,
    pid: Option<Quantity>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MemorySwap {
    swap_behavior: Option<String>,
}

impl Settings {
    /// Those of a pool's nodes.
    pub fn of(blueprint: &Blueprint, pool: &Pool) -> Result<Self, Fault> {
        let chosen = chosen_for(blueprint, pool);
        let wrong = |problem: String| {
            Fault::configuration(format!("correct the kubelet's settings for pool {:.40}: {problem:.300}", pool.name))
        };
        let others = full::to_json(&chosen.others);
        let mut settings: Self = serde_path_to_error::deserialize(others).map_err(|it| wrong(it.to_string()))?;
        for (name, is_on) in chosen.feature_gates.iter().flatten() {
            let is_on =
                Setting::as_bool(is_on).ok_or_else(|| wrong(format!("feature gate {name} must be true or false")))?;
            settings.feature_gates.insert(name.clone(), is_on);
        }
        settings.fill_in_defaults();
        Ok(settings)
    }

    /// Only where Gardener's differ from the kubelet's own.
    fn fill_in_defaults(&mut self) {
        self.container_log_max_size.get_or_insert(Quantity("100Mi".into()));
        self.eviction_hard.default_to("100Mi", "5%");
        self.eviction_soft.default_to("200Mi", "10%");
        self.eviction_soft_grace_period.default_to("1m30s", "1m30s");
        self.eviction_minimum_reclaim.default_to("0Mi", "0Mi");
        self.eviction_max_pod_grace_period.get_or_insert(90);
        self.eviction_pressure_transition_period.get_or_insert("4m0s".into());
        self.image_gc_high_threshold_percent.get_or_insert(50);
        self.image_gc_low_threshold_percent.get_or_insert(40);
        self.kube_reserved.cpu.get_or_insert(Quantity("80m".into()));
        self.kube_reserved.memory.get_or_insert(Quantity("1Gi".into()));
        self.protect_kernel_defaults.get_or_insert(true);
        // The kubelet refuses to pull side by side and one at a time.
        self.serialize_image_pulls.get_or_insert(self.max_parallel_image_pulls.is_none_or(|count| count < 2));
    }
}

/// A pool's own settings take the place of the Shoot's as a whole, as in Gardener.
fn chosen_for<'a>(blueprint: &'a Blueprint, pool: &'a Pool) -> &'a Kubelet {
    let own = pool.kubernetes.as_ref().and_then(|kubernetes| kubernetes.kubelet.as_ref());
    own.unwrap_or(&blueprint.spec().kubernetes.kubelet)
}

/// The settings whose change replaces a pool's nodes, as text. There is none while all are left at their defaults.
pub fn needing_new_nodes(blueprint: &Blueprint, pool: &Pool) -> Option<String> {
    let chosen = &chosen_for(blueprint, pool).others;
    let values = NEEDING_NEW_NODES.map(|name| chosen.get(name).map(full::to_json).filter(|it| !it.is_null()));
    values.iter().any(Option::is_some).then(|| json!(values).to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn blueprint(of_shoot: &Value, of_pool: &Value) -> Blueprint {
        let pools = json!([{"name": "a", "kubernetes": {"kubelet": of_pool}}]);
        Blueprint::sample(&json!({"spec": {"kubernetes": {"kubelet": of_shoot}, "provider": {"workers": pools}}}))
    }

    fn written(of_shoot: &Value, of_pool: &Value) -> Result<Value, Fault> {
        let blueprint = blueprint(of_shoot, of_pool);
        Settings::of(&blueprint, &blueprint.spec().provider.workers[0]).map(|settings| full::to_json(&settings))
    }

    #[test]
    fn every_setting_that_counts_as_handled_has_a_field() {
        let fields =
            serde_json::to_value(Settings { feature_gates: [("A".into(), true)].into(), ..Settings::default() });
        let mut fields: Vec<String> = fields.unwrap().as_object().unwrap().keys().cloned().collect();
        fields.sort();
        assert_eq!(fields, NAMES);
    }

    #[test]
    fn settings_get_the_kubelets_spelling_and_a_pools_own_replace_the_shoots() {
        let of_shoot = json!({
            "maxPods": 20, "evictionHard": {"nodeFSInodesFree": "1%"}, "kubeReserved": {"cpu": 1, "ephemeralStorage": "1Gi"},
            "featureGates": {"A": "true"},
        });
        let config = written(&of_shoot, &Value::Null).unwrap();
        assert_eq!((&config["maxPods"], &config["featureGates"]), (&json!(20), &json!({"A": true})));
        assert_eq!(config["evictionHard"]["nodefs.inodesFree"], "1%");
        assert_eq!(config["evictionHard"]["memory.available"], "100Mi");
        assert_eq!(config["kubeReserved"], json!({"cpu": "1", "memory": "1Gi", "ephemeral-storage": "1Gi"}));
        let config = written(&of_shoot, &json!({"maxParallelImagePulls": 3})).unwrap();
        assert_eq!((&config["maxPods"], &config["serializeImagePulls"]), (&Value::Null, &json!(false)));
    }

    #[test]
    fn a_value_of_the_wrong_type_is_refused_by_its_name() {
        for (name, value) in [("maxPods", json!("many")), ("failSwapOn", json!("no")), ("evictionSoft", json!(1))] {
            assert!(written(&json!({name: value}), &Value::Null).unwrap_err().description.contains(name));
        }
    }

    #[test]
    fn only_three_settings_need_new_nodes() {
        for name in NAMES.iter().filter(|name| **name != "featureGates") {
            let blueprint = blueprint(&json!({*name: "a"}), &Value::Null);
            let text = needing_new_nodes(&blueprint, &blueprint.spec().provider.workers[0]);
            assert_eq!(text.is_some(), NEEDING_NEW_NODES.contains(name), "{name}");
        }
    }
}
