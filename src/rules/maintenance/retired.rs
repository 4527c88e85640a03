//! Settings that Gardener's API server rejects from some Kubernetes version on. An update across
//! that version has to drop them, or it would be refused.

use serde_json::Value;

use crate::{resources::json, rules::versions};

/// By the minor version that no longer has them.
const FIELDS: [(u64, &str); 6] = [
    (33, "/spec/kubernetes/kubeControllerManager/podEvictionTimeout"),
    (33, "/spec/kubernetes/clusterAutoscaler/maxEmptyBulkDelete"),
    (35, "/spec/kubernetes/kubeAPIServer/enableAnonymousAuthentication"),
    (35, "/spec/kubernetes/kubeAPIServer/watchCacheSizes/default"),
    (35, "/spec/kubernetes/kubeScheduler/kubeMaxPDVols"),
    (35, "/spec/addons"),
];
const DNS_SECRET_NAME: u64 = 35;
const SECRET_BINDING: u64 = 34;
const ADMISSION_PLUGINS: [(u64, &str); 1] = [(31, "PersistentVolumeLabel")];
const COMPONENTS: [&str; 5] = ["kubeAPIServer", "kubeControllerManager", "kubeScheduler", "kubeProxy", "kubelet"];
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

/// The minor versions that the Kubernetes version at `pointer` enters, from `before` to `after`.
fn entered(before: &Value, after: &Value, pointer: &str) -> impl Fn(u64) -> bool + use<> {
    let [from, to] = [before, after].map(|shoot| {
        let version = json::member(shoot, pointer).or(shoot.pointer("/spec/kubernetes/version"));
        version.and_then(Value::as_str).and_then(versions::parse).map(|version| version.minor)
    });
    move |minor| from.zip(to).is_some_and(|(from, to)| from < minor && minor <= to)
}

/// Whether the update is one that a Shoot with a SecretBinding cannot make.
pub fn needs_credentials_binding(before: &Value, after: &Value) -> bool {
    entered(before, after, "/spec/kubernetes/version")(SECRET_BINDING)
        && !json::text(after, "/spec/secretBindingName").is_empty()
}

/// Removes from `after` what its new versions reject, and returns the paths.
pub fn drop_rejected(before: &Value, after: &mut Value) -> Vec<String> {
    let enters = entered(before, after, "/spec/kubernetes/version");
    let indices = |pointer| 0..json::items(before, pointer).len();
    let mut doomed: Vec<String> =
        FIELDS.iter().filter(|(minor, _)| enters(*minor)).map(|(_, it)| (*it).to_owned()).collect();
    if enters(DNS_SECRET_NAME) {
        doomed.extend(indices("/spec/dns/providers").map(|index| format!("/spec/dns/providers/{index}/secretName")));
    }
    let control_plane = COMPONENTS.map(|component| ("/spec/kubernetes".to_owned(), component));
    let pools = indices("/spec/provider/workers")
        .map(|index| (format!("/spec/provider/workers/{index}/kubernetes"), "kubelet"));
    for (block, component) in control_plane.into_iter().chain(pools) {
        let enters = entered(before, after, &format!("{block}/version"));
        let gates = FEATURE_GATES.iter().filter(|(minor, _)| enters(*minor)).flat_map(|(_, gates)| gates.split(' '));
        doomed.extend(gates.map(|gate| format!("{block}/{component}/featureGates/{gate}")));
    }
    doomed.retain(|pointer| remove(after, pointer).is_some());

    let plugins = "/spec/kubernetes/kubeAPIServer/admissionPlugins";
    if let Some(Value::Array(list)) = after.pointer_mut(plugins) {
        let is_retired = |plugin: &mut Value| {
            ADMISSION_PLUGINS.iter().any(|(minor, name)| enters(*minor) && json::text(plugin, "/name") == *name)
        };
        doomed.extend(
            list.extract_if(.., is_retired).map(|plugin| format!("{plugins}/{}", json::text(&plugin, "/name"))),
        );
    }
    doomed.iter().map(|pointer| pointer.trim_start_matches('/').replace('/', ".")).collect()
}

fn remove(object: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, name) = pointer.rsplit_once('/')?;
    object.pointer_mut(parent)?.as_object_mut()?.remove(name).filter(|value| !value.is_null())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_update_that_crosses_a_version_drops_its_settings() {
        let shoot = |version: &str| {
            let gates = json!({"featureGates": {"CPUManager": true, "Future": true}});
            json!({"spec": {
                "addons": {},
                "dns": {"providers": [{"type": "a"}, {"secretName": "b"}]},
                "kubernetes": {"version": version, "kubelet": gates, "kubeAPIServer": {"admissionPlugins": [{"name": "PersistentVolumeLabel"}]}},
                "provider": {"workers": [{"kubernetes": {"version": "1.30.1", "kubelet": gates}}, {"kubernetes": {"kubelet": gates}}]},
            }})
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
}
