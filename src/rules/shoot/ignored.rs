//! The settings and operations of a Shoot that Espalier neither carries out nor [refuses](super::validation).
//!
//! Whoever makes a flow read another field adds it here.

use jiff::Timestamp;

use super::{components::AUTOSCALER_SETTINGS, live_shoot::LiveShoot, nodes::kubelet_settings};
use crate::{
    resources::{
        annotations::OPERATION_ANNOTATION,
        full::gardener::{
            Shoot,
            kubernetes::{ClusterAutoscaler, Kubelet, Proxy},
            pool::Pool,
        },
        gardener::{self, conditions::Status},
    },
    rules::{
        commands,
        conditions::{self, Finding},
        fields::{
            self, Fields,
            Handling::{self, Never, Only, OnlyDisabled, Within},
        },
        worker::warnings::AUTOSCALER_OPTIONS,
    },
};

/// The constraint that is there, and false, while a setting is ignored.
const CONSTRAINT: &str = "AllSettingsApplied";
/// The reason of that constraint, and of the Event with the same message.
const REASON: &str = "SettingsIgnored";
/// The reason of the Event about [`operations`].
pub const OPERATION_REASON: &str = "OperationIgnored";

const TRUE: Handling = Only(&["true"]);
const FALSE: Handling = Only(&["false"]);

const SPEC: Fields = Fields {
    handled: &[
        "cloudProfile",
        "cloudProfileName",
        "credentialsBindingName",
        "region",
        "resources",
        "secretBindingName",
        "seedName",
        // These are checked before a move.
        "accessRestrictions",
        "seedSelector",
        "tolerations",
        // Extensions read this in the Cluster.
        "purpose",
    ],
    others: &[
        ("addons", only(&[("kubernetesDashboard", OnlyDisabled), ("nginxIngress", OnlyDisabled)])),
        ("controlPlane", only(&[("highAvailability", HIGH_AVAILABILITY)])),
        ("dns", Within(DNS)),
        ("extensions", Handling::parts(&["disabled", "providerConfig", "type"])),
        ("hibernation", Handling::parts(&["enabled", "schedules"])),
        ("kubernetes", Within(KUBERNETES)),
        ("maintenance", Within(MAINTENANCE)),
        ("networking", Within(NETWORKING)),
        ("provider", Within(PROVIDER)),
        ("schedulerName", Only(&[r#""default-scheduler""#])),
        ("systemComponents", only(&[("nodeLocalDNS", OnlyDisabled)])),
    ],
};

const HIGH_AVAILABILITY: Handling = only(&[("failureTolerance", only(&[("type", Only(&[r#""node""#, r#""zone""#]))]))]);

const DNS: Fields = Fields {
    handled: &["domain"],
    others: &[("providers", Handling::parts(&["credentialsRef", "primary", "secretName", "type", "zone"]))],
};

const KUBERNETES: Fields = Fields {
    handled: &["version"],
    others: &[
        ("allowPrivilegedContainers", TRUE),
        ("enableStaticTokenKubeconfig", FALSE),
        ("kubeAPIServer", Within(API_SERVER)),
        ("kubeControllerManager", Handling::parts(&["featureGates", "nodeCIDRMaskSize", "nodeMonitorGracePeriod"])),
        ("clusterAutoscaler", Handling::parts(&AUTOSCALER_SETTINGS)),
        ("kubeProxy", Handling::parts(&["enabled", "featureGates", "mode"])),
        ("kubeScheduler", Within(SCHEDULER)),
        ("kubelet", KUBELET),
        ("verticalPodAutoscaler", OnlyDisabled),
    ],
};

const API_SERVER: Fields = Fields {
    handled: &[
        "apiAudiences",
        "defaultNotReadyTolerationSeconds",
        "defaultUnreachableTolerationSeconds",
        "enableAnonymousAuthentication",
        "eventTTL",
        "featureGates",
        "oidcConfig",
        "runtimeConfig",
        "structuredAuthentication",
        "structuredAuthorization",
        "tlsMinVersion",
    ],
    others: &[
        ("admissionPlugins", Handling::parts(&["config", "disabled", "kubeconfigSecretName", "name"])),
        ("auditConfig", Handling::parts(&["auditPolicy"])),
        ("enableBasicAuthentication", FALSE),
        ("encryptionConfig", Within(ENCRYPTION)),
        ("logging", Handling::parts(&["verbosity"])),
        ("requests", Handling::parts(&["maxMutatingInflight", "maxNonMutatingInflight"])),
        ("serviceAccountConfig", Within(SERVICE_ACCOUNTS)),
    ],
};

const ENCRYPTION: Fields =
    Fields { handled: &["resources"], others: &[("provider", only(&[("type", Only(&[r#""aescbc""#]))]))] };

const SERVICE_ACCOUNTS: Fields = Fields {
    handled: &["acceptedIssuers", "issuer", "maxTokenExpiration"],
    others: &[("extendTokenExpiration", TRUE)],
};

const SCHEDULER: Fields = Fields { handled: &["featureGates"], others: &[("profile", Only(&[r#""balanced""#]))] };

const KUBELET: Handling = Handling::parts(kubelet_settings::NAMES);

const MAINTENANCE: Fields = Fields {
    handled: &["autoUpdate", "confineSpecUpdateRollout", "timeWindow"],
    others: &[("autoRotation", only(&[("credentials", ROTATIONS)]))],
};

const ROTATIONS: Handling =
    only(&[("etcdEncryptionKey", ROTATION), ("observability", NO_ROTATION), ("sshKeypair", ROTATION)]);
const ROTATION: Handling = Handling::parts(&["rotationPeriod"]);
const NO_ROTATION: Handling = only(&[("rotationPeriod", Only(&[r#""0s""#]))]);

/// The control plane has one range for Pods and one for Services. Extensions read `nodes` in the Cluster.
const NETWORKING: Fields = Fields {
    handled: &["nodes", "pods", "providerConfig", "services", "type"],
    others: &[("ipFamilies", Only(&[r#"["IPv4"]"#, r#"["IPv6"]"#]))],
};

const PROVIDER: Fields = Fields {
    handled: &["controlPlaneConfig", "infrastructureConfig", "type"],
    others: &[("workers", Within(POOL)), ("workersSettings", only(&[("sshAccess", Handling::parts(&["enabled"]))]))],
};

/// What is passed on to the Worker counts as handled. Its own controller says what it makes of that.
const POOL: Fields = Fields {
    handled: &[
        "annotations",
        "caBundle",
        "dataVolumes",
        "labels",
        "machineControllerManager",
        "maxSurge",
        "maxUnavailable",
        "maximum",
        "minimum",
        "name",
        "priority",
        "providerConfig",
        "sysctls",
        "taints",
        "updateStrategy",
        "volume",
        "zones",
    ],
    others: &[
        ("clusterAutoscaler", AUTOSCALER_OPTIONS),
        ("controlPlane", Never),
        ("cri", Handling::parts(&["containerRuntimes", "name"])),
        ("kubernetes", Within(Fields { handled: &["version"], others: &[("kubelet", KUBELET)] })),
        ("machine", Handling::parts(&["architecture", "image", "type"])),
        ("systemComponents", Handling::parts(&["allow"])),
    ],
};

/// A block of which no field is handled as a whole.
const fn only(others: &'static [(&'static str, Handling)]) -> Handling {
    Within(Fields { handled: &[], others })
}

/// The constraint that names the Shoot's ignored settings, if it has any.
pub fn finding(shoot: &LiveShoot, is_seed_prepared: bool) -> Option<Finding> {
    let mut paths = paths(shoot);
    if !is_seed_prepared {
        paths.extend(
            needing_preparation(&shoot.full)
                .map(|path| format!("{path} (until controller seed has prepared the seed)")),
        );
    }
    let message = format!("Espalier builds the cluster without these settings: {}.", fields::list(&paths));
    (!paths.is_empty()).then(|| Finding::new(CONSTRAINT, Status::False, REASON, message))
}

/// Puts a [`finding`] into the Shoot's status, or removes the last one.
pub fn record(shoot: &mut Shoot, finding: Option<&Finding>, now: Timestamp) {
    let constraints = &mut shoot.status.constraints;
    match finding {
        Some(finding) => conditions::record(constraints, std::slice::from_ref(finding), now),
        None => constraints.retain(|constraint| constraint.r#type != CONSTRAINT),
    }
}

/// Says which of the operations that the Shoot asks for nobody will take up, if there are any.
pub fn operations(shoot: &gardener::Shoot) -> Option<String> {
    let unserved: Vec<String> = commands::unserved(shoot).map(|operation| format!("{operation:.60}")).collect();
    let names = conditions::name_some(&unserved);
    (!unserved.is_empty()).then(|| {
        format!(
            "Espalier does not carry out the operation {names}; remove it from the annotation {OPERATION_ANNOTATION}."
        )
    })
}

/// The settings of nodes that the Shoot has. On a seed that is not prepared, no node is configured.
fn needing_preparation(shoot: &Shoot) -> impl Iterator<Item = &'static str> {
    let kubernetes = &shoot.spec.kubernetes;
    let in_a_pool = |has: fn(&Pool) -> bool| shoot.spec.provider.workers.iter().any(has);
    let settings = [
        ("spec.kubernetes.clusterAutoscaler", kubernetes.cluster_autoscaler != ClusterAutoscaler::default()),
        ("spec.kubernetes.kubeProxy", kubernetes.kube_proxy != Proxy::default()),
        ("spec.kubernetes.kubelet", kubernetes.kubelet != Kubelet::default()),
        ("spec.provider.workers.caBundle", in_a_pool(|pool| pool.ca_bundle.is_some())),
        (
            "spec.provider.workers.kubernetes.kubelet",
            in_a_pool(|it| it.kubernetes.iter().any(|it| it.kubelet.is_some())),
        ),
        ("spec.provider.workers.sysctls", in_a_pool(|pool| pool.sysctls.is_some())),
        (
            "spec.provider.workersSettings.sshAccess",
            shoot.spec.provider.workers_settings.ssh_access.enabled == Some(true),
        ),
    ];
    settings.into_iter().filter_map(|(path, is_set)| is_set.then_some(path))
}

fn paths(shoot: &LiveShoot) -> Vec<String> {
    shoot.json.get("spec").map(|spec| SPEC.ignored_in("spec", spec)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::rules::shoot::blueprint::Blueprint;

    fn ignored(spec: &Value) -> Vec<String> {
        paths(&Blueprint::sample(&json!({"spec": spec})).shoot)
    }

    #[test]
    fn the_example_and_a_default_that_changes_nothing_are_not_reported() {
        let example: Value = serde_saphyr::from_str(include_str!("../../../examples/shoot.yaml")).unwrap();
        assert_eq!(ignored(&example["spec"]), [""; 0]);
        let defaults = json!({
            "addons": {"kubernetesDashboard": {"enabled": false, "authenticationMode": "token"}},
            "controlPlane": {"highAvailability": {"failureTolerance": {"type": "node"}}},
            "kubernetes": {
                "kubeAPIServer": {"encryptionConfig": {"provider": {"type": "aescbc"}}, "logging": {"verbosity": 2}},
                "kubeScheduler": {"profile": "balanced"},
                "kubelet": {"failSwapOn": true, "imageMinimumGCAge": "2m0s"},
                "verticalPodAutoscaler": {"enabled": false, "evictionRateBurst": 1},
            },
            "monitoring": {},
            "networking": {"ipFamilies": ["IPv4"]},
            "provider": {"workers": [{"name": "a", "systemComponents": {"allow": true}}]},
            "schedulerName": "default-scheduler",
        });
        assert_eq!(ignored(&defaults), [""; 0]);
    }

    #[test]
    fn each_other_setting_is_named_by_its_path_even_one_that_nobody_knows() {
        let pool = json!({"name": "a", "controlPlane": {}, "kubernetes": {"kubelet": {"maxPods": 20, "novelty": 1}}});
        let spec = json!({
            "addons": {"nginxIngress": {"enabled": true}},
            "kubernetes": {"kubeAPIServer": {"logging": {"novelty": false}}, "kubeScheduler": {"profile": "bin-packing"}},
            "networking": {"ipFamilies": ["IPv4", "IPv6"]},
            "provider": {"workers": [pool]},
        });
        let expected = [
            "spec.addons.nginxIngress",
            "spec.kubernetes.kubeAPIServer.logging.novelty",
            "spec.kubernetes.kubeScheduler.profile",
            "spec.networking.ipFamilies",
            "spec.provider.workers[a].controlPlane",
            "spec.provider.workers[a].kubernetes.kubelet.novelty",
        ];
        assert_eq!(ignored(&spec), expected);
    }
}
