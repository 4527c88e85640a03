//! Settings that a later Kubernetes rejects, and that maintenance does not remove. So they block the update.

use std::ops::RangeInclusive;

use crate::resources::gardener::kubernetes::Setting;

/// The minor version that locks these feature gates, and the value that it locks them to.
const LOCKED_GATES: [(u64, bool, &str); 9] = [
    (32, false, "AllowServiceLBStatusOnNonLB"),
    (
        32,
        true,
        "CronJobsScheduledAnnotation CustomResourceFieldSelectors LoadBalancerIPMode MemoryManager PodIndexLabel \
         RetryGenerateName ServiceAccountTokenJTI ServiceAccountTokenNodeBindingValidation \
         ServiceAccountTokenPodNodeInfo SizeMemoryBackedVolumes StatefulSetAutoDeletePVC \
         StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks StructuredAuthorizationConfiguration \
         TopologyManagerPolicyOptions",
    ),
    (33, false, "WatchFromStorageWithoutResourceVersion"),
    (
        33,
        true,
        "AnyVolumeDataSource BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting CSIMigrationPortworx \
         HonorPVReclaimPolicy JobBackoffLimitPerIndex JobSuccessPolicy MatchLabelKeysInPodAffinity \
         NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread RecursiveReadOnlyMounts \
         ServiceAccountTokenNodeBinding ServiceTrafficDistribution SidecarContainers TopologyAwareHints",
    ),
    (
        34,
        true,
        "APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors AuthorizeWithSelectors \
         ConsistentListFromCache JobPodReplacementPolicy KubeletCgroupDriverFromCRI KubeletTracing \
         MultiCIDRServiceAllocator NodeSwap OrderedNamespaceDeletion PodLifecycleSleepAction \
         PodLifecycleSleepActionAllowZero ProbeHostPodSecurityStandards RecoverVolumeExpansionFailure \
         RelaxedDNSSearchValidation RelaxedEnvironmentVariableValidation ResilientWatchCacheInitialization \
         SchedulerQueueingHints SeparateTaintEvictionController StreamingCollectionEncodingToJSON \
         StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration WinDSR WinOverlay",
    ),
    (35, false, "AllowOverwriteTerminationGracePeriodSeconds"),
    (
        35,
        true,
        "AggregatedDiscoveryRemoveBetaType DisableAllocatorDualWrite DynamicResourceAllocation ExecProbeTimeout \
         ImageMaximumGCAge InPlacePodVerticalScaling JobManagedBy PodObservedGenerationTracking \
         PreferSameTrafficDistribution SupplementalGroupsPolicy SystemdWatchdog",
    ),
    (36, false, "GitRepoVolumeDriver SeparateCacheWatchRPC"),
    (
        36,
        true,
        "CSIServiceAccountTokenSecrets DeclarativeValidation DisableNodeKubeProxyVersion DRAAdminAccess \
         ExternalServiceAccountTokenSigner ImageVolume KubeletFineGrainedAuthz KubeletPodResourcesDynamicResources \
         KubeletPodResourcesGet KubeletPSI MutableCSINodeAllocatableCount NodeLogQuery ProcMountType \
         SELinuxChangePolicy UserNamespacesSupport VolumeAttributesClass",
    ),
];

/// The minor version that removes these API versions, or single resources of them.
const REMOVED_APIS: [(u64, &str); 12] = [
    (32, "coordination.k8s.io/v1alpha1"),
    (32, "resource.k8s.io/v1alpha3/podschedulingcontexts"),
    (34, "networking.k8s.io/v1alpha1"),
    (34, "resource.k8s.io/v1alpha3/deviceclasses"),
    (34, "resource.k8s.io/v1alpha3/resourceclaims"),
    (34, "resource.k8s.io/v1alpha3/resourceclaimtemplates"),
    (34, "resource.k8s.io/v1alpha3/resourceslices"),
    (35, "storagemigration.k8s.io/v1alpha1"),
    (35, "certificates.k8s.io/v1alpha1/podcertificaterequests"),
    (36, "autoscaling/v2beta1"),
    (36, "autoscaling/v2beta2"),
    (36, "scheduling.k8s.io/v1alpha1"),
];

/// Why an update that enters these minor versions cannot keep the setting.
pub fn objection(setting: &Setting, entered: &RangeInclusive<u64>) -> Option<String> {
    match setting {
        Setting::FeatureGate { name, is_on, .. } => {
            let mut locks = LOCKED_GATES.iter().filter(|(minor, value, _)| entered.contains(minor) && value != is_on);
            let (minor, value, _) = locks.find(|(.., names)| names.split(' ').any(|locked| locked == name))?;
            Some(format!("Kubernetes 1.{minor} locks the feature gate {name} to {value}"))
        }
        Setting::ApiVersion(key) => {
            let covers = |api: &str| key.strip_prefix(api).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            let (minor, _) = REMOVED_APIS.iter().find(|(minor, api)| entered.contains(minor) && covers(api))?;
            Some(format!("Kubernetes 1.{minor} no longer has {key:.100}, which its runtimeConfig names"))
        }
        Setting::EncryptedResource(_) | Setting::AdmissionPlugin(_) => None,
    }
}
