//! Settings that Gardener's API server rejects from some Kubernetes version on. An update across
//! that version has to drop them, or it would be refused.

use std::ops::Range;

use crate::{
    resources::full::gardener::{Shoot, kubernetes::FeatureGates, pool::Pool, shoot::ShootSpec},
    rules::versions,
};

/// Removes one setting from a spec, and says whether it was there.
type Remove = fn(&mut ShootSpec) -> bool;

/// Each setting has the first minor version that rejects it, and its path below `spec`.
const SETTINGS: [(u64, &str, Remove); 6] = [
    (33, "kubernetes.kubeControllerManager.podEvictionTimeout", |spec| {
        spec.kubernetes.kube_controller_manager.pod_eviction_timeout.take().is_some()
    }),
    (33, "kubernetes.clusterAutoscaler.maxEmptyBulkDelete", |spec| {
        spec.kubernetes.cluster_autoscaler.max_empty_bulk_delete.take().is_some()
    }),
    (35, "kubernetes.kubeAPIServer.enableAnonymousAuthentication", |spec| {
        spec.kubernetes.kube_api_server.enable_anonymous_authentication.take().is_some()
    }),
    (35, "kubernetes.kubeAPIServer.watchCacheSizes.default", |spec| {
        spec.kubernetes.kube_api_server.watch_cache_sizes.default.take().is_some()
    }),
    (35, "kubernetes.kubeScheduler.kubeMaxPDVols", |spec| {
        spec.kubernetes.kube_scheduler.kube_max_pd_vols.take().is_some()
    }),
    (35, "addons", |spec| spec.addons.take().is_some()),
];
/// The first minor version that rejects the `secretName` of a DNS provider.
const DNS_SECRET_NAME: u64 = 35;
/// The first minor version that rejects a SecretBinding.
const SECRET_BINDING: u64 = 34;
const ADMISSION_PLUGINS: [(u64, &str); 1] = [(31, "PersistentVolumeLabel")];
const FEATURE_GATES: [(u64, &str); 6] = [
    (
        31,
        "APIPriorityAndFairness CSIMigrationRBD CSINodeExpandSecret ConsistentHTTPGetHandlers \
         CustomResourceValidationExpressions DefaultHostNetworkHostPortsInPodTemplates InTreePluginAWSUnregister \
         InTreePluginAzureDiskUnregister InTreePluginAzureFileUnregister InTreePluginGCEUnregister \
         InTreePluginOpenStackUnregister InTreePluginRBDUnregister InTreePluginvSphereUnregister JobReadyPods \
         ReadWriteOncePod ServiceNodePortStaticSubrange SkipReadOnlyValidationGCE",
    ),
    (
        32,
        "CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF \
         LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction \
         NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply ServerSideFieldValidation \
         StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares",
    ),
    (
        33,
        "APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields \
         CPUManager DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption \
         JobPodFailurePolicy KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy \
         PersistentVolumeLastPhaseTransitionTime RemainingItemCount VolumeCapacityPriority WatchBookmark",
    ),
    (
        34,
        "DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions \
         StatefulSetStartOrdinal",
    ),
    (
        35,
        "AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode PodIndexLabel \
         ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StrictCostEnforcementForVAP \
         StrictCostEnforcementForWebhooks UserNamespacesPodSecurityStandards",
    ),
    (
        36,
        "CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus \
         InTreePluginPortworxUnregister MemoryManager ServiceTrafficDistribution \
         StructuredAuthorizationConfiguration TopologyAwareHints WatchFromStorageWithoutResourceVersion",
    ),
];

/// The minor versions that an update enters. There are none if one of its versions cannot be read.
fn entered(from: &str, to: &str) -> Range<u64> {
    let next_minor = |text| versions::parse(text).map(|version| version.minor.saturating_add(1));
    next_minor(from).zip(next_minor(to)).map_or(0..0, |(from, to)| from..to)
}

/// Whether the update is one that a Shoot with a SecretBinding cannot make.
pub fn needs_credentials_binding(before: &Shoot, after: &Shoot) -> bool {
    entered(&before.spec.kubernetes.version, &after.spec.kubernetes.version).contains(&SECRET_BINDING)
        && !after.spec.secret_binding_name.is_empty()
}

/// Removes from `after` what its new versions reject, and returns the paths.
pub fn drop_rejected(before: &Shoot, after: &mut Shoot) -> Vec<String> {
    let minors = entered(&before.spec.kubernetes.version, &after.spec.kubernetes.version);
    let mut paths = drop_settings(&mut after.spec, &minors);
    paths.extend(drop_shared_gates(&mut after.spec, &minors));
    paths.extend(drop_pool_gates(before, after));
    paths.extend(drop_admission_plugins(&mut after.spec, &minors));
    paths
}

fn drop_settings(spec: &mut ShootSpec, minors: &Range<u64>) -> Vec<String> {
    let mut paths = Vec::new();
    for (minor, path, remove) in SETTINGS {
        if minors.contains(&minor) && remove(spec) {
            paths.push(format!("spec.{path}"));
        }
    }
    if minors.contains(&DNS_SECRET_NAME) {
        for (index, provider) in spec.dns.providers.iter_mut().enumerate() {
            paths.extend(provider.secret_name.take().map(|_| format!("spec.dns.providers.{index}.secretName")));
        }
    }
    paths
}

/// Drops feature gates from the components in `spec.kubernetes`.
fn drop_shared_gates(spec: &mut ShootSpec, minors: &Range<u64>) -> Vec<String> {
    let kubernetes = &mut spec.kubernetes;
    let components = [
        ("spec.kubernetes.kubeAPIServer", &mut kubernetes.kube_api_server.feature_gates),
        ("spec.kubernetes.kubeControllerManager", &mut kubernetes.kube_controller_manager.feature_gates),
        ("spec.kubernetes.kubeScheduler", &mut kubernetes.kube_scheduler.feature_gates),
        ("spec.kubernetes.kubeProxy", &mut kubernetes.kube_proxy.feature_gates),
        ("spec.kubernetes.kubelet", &mut kubernetes.kubelet.feature_gates),
    ];
    components.into_iter().flat_map(|(component, gates)| drop_gates(component, gates.as_mut(), minors)).collect()
}

/// Drops feature gates from the kubelet of each pool, whose version can move apart from the control plane's.
fn drop_pool_gates(before: &Shoot, after: &mut Shoot) -> Vec<String> {
    let entered_by = |(old, new): (&Pool, &Pool)| entered(before.kubelet_version(old), after.kubelet_version(new));
    let pools = before.spec.provider.workers.iter().zip(&after.spec.provider.workers);
    let minors: Vec<Range<u64>> = pools.map(entered_by).collect();
    let mut paths = Vec::new();
    for (index, (pool, minors)) in after.spec.provider.workers.iter_mut().zip(minors).enumerate() {
        let kubelet = pool.kubernetes.as_mut().and_then(|kubernetes| kubernetes.kubelet.as_mut());
        let gates = kubelet.and_then(|kubelet| kubelet.feature_gates.as_mut());
        paths.extend(drop_gates(&format!("spec.provider.workers.{index}.kubernetes.kubelet"), gates, &minors));
    }
    paths
}

fn drop_gates(component: &str, gates: Option<&mut FeatureGates>, minors: &Range<u64>) -> Vec<String> {
    let Some(gates) = gates else { return Vec::new() };
    let lists = FEATURE_GATES.iter().filter(|(minor, _)| minors.contains(minor));
    let retired = lists.flat_map(|(_, names)| names.split(' '));
    retired.filter_map(|name| gates.remove(name).map(|_| format!("{component}.featureGates.{name}"))).collect()
}

fn drop_admission_plugins(spec: &mut ShootSpec, minors: &Range<u64>) -> Vec<String> {
    let Some(plugins) = &mut spec.kubernetes.kube_api_server.admission_plugins else { return Vec::new() };
    let is_retired = |name: &str| ADMISSION_PLUGINS.iter().any(|(minor, it)| minors.contains(minor) && *it == name);
    let dropped = plugins.extract_if(.., |plugin| is_retired(&plugin.name));
    dropped.map(|plugin| format!("spec.kubernetes.kubeAPIServer.admissionPlugins.{}", plugin.name)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::resources::{FromJson, Parsed, full::Resource, json::merged};

    #[test]
    fn only_the_update_that_crosses_a_version_drops_its_settings() {
        let shoot = |version: &str| {
            let gates = json!({"featureGates": {"CPUManager": true, "Future": true}});
            let api_server = json!({"admissionPlugins": [{"name": "PersistentVolumeLabel"}]});
            let pinned = json!({"kubernetes": {"version": "1.30.1", "kubelet": gates}});
            let shoot = json!({"spec": {
                "addons": {},
                "dns": {"providers": [{"type": "a"}, {"secretName": "b"}]},
                "kubernetes": {"version": version, "kubelet": gates, "kubeAPIServer": api_server},
                "provider": {"workers": [pinned, {"kubernetes": {"kubelet": gates}}]},
            }});
            Shoot::decode(shoot).unwrap()
        };
        for (from, to, expected) in [
            ("1.33.1", "1.33.2", &[][..]),
            ("1.33.1", "1.34.0", &[]),
            ("1.30.1", "1.31.0", &["spec.kubernetes.kubeAPIServer.admissionPlugins.PersistentVolumeLabel"]),
            (
                "1.32.1",
                "1.33.0",
                &[
                    "spec.kubernetes.kubelet.featureGates.CPUManager",
                    "spec.provider.workers.1.kubernetes.kubelet.featureGates.CPUManager",
                ],
            ),
            ("1.34.1", "1.35.0", &["spec.addons", "spec.dns.providers.1.secretName"]),
        ] {
            let mut after = shoot(to);
            assert_eq!(drop_rejected(&shoot(from), &mut after), expected, "{to}");
            assert_eq!(after == shoot(to), expected.is_empty(), "{to}");
        }
    }

    #[test]
    fn each_setting_goes_from_the_path_that_is_reported_and_its_neighbours_stay() {
        let values = [json!("2m"), json!(10), json!(false), json!(100), json!("30"), json!({})];
        for ((minor, path, _), value) in SETTINGS.into_iter().zip(values) {
            let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
            let shoot = |block| {
                let spec = parents.rsplit_terminator('.').fold(block, |inner, parent| json!({parent: inner}));
                json!({"spec": merged(spec, &json!({"kubernetes": {"version": format!("1.{minor}.0")}}))})
            };
            let stored = Parsed::<Shoot>::from_json(&Shoot::KIND, shoot(json!({name: value, "future": 1}))).unwrap();
            let mut before = stored.typed.clone();
            before.spec.kubernetes.version = format!("1.{}.0", minor - 1);
            let mut after = stored.typed.clone();
            assert_eq!(drop_rejected(&before, &mut after), [format!("spec.{path}")]);
            assert_eq!(stored.edited(&after), shoot(json!({"future": 1})));
        }
    }
}
