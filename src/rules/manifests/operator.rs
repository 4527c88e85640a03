//! The objects that run one of Gardener's controller programs.

use std::collections::BTreeMap;

use k8s_openapi::{
    ByteString,
    api::{
        apps::v1::{Deployment, DeploymentSpec},
        core::v1::{
            Container, EnvVar, HTTPGetAction, PodSecurityContext, PodSpec, PodTemplateSpec, Probe,
            ResourceRequirements, Secret, SecretVolumeSource, SecurityContext, ServiceAccount,
            TopologySpreadConstraint, Volume, VolumeMount,
        },
        policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use serde_json::Value;

use super::{
    network::{self, Destination},
    priority::Priority,
};
use crate::{
    resources::{full::ObjectMeta, hash::sha256},
    rules::apply::{Desired, string_map},
};

const NONROOT: i64 = 65532;
const CONFIG_DIRECTORY: &str = "/etc/config";
const CONFIG_FILE: &str = "config.yaml";
/// Keeps gardener-resource-manager's webhook from being asked about a Pod that has its token anyway.
pub const OWN_TOKEN_LABEL: &str = "projected-token-mount.resources.gardener.cloud/skip";

/// A program that works on the cluster that it runs in, as the ServiceAccount of its name.
#[derive(Debug)]
pub struct Operator {
    pub name: &'static str,
    pub image: String,
    pub replicas: i32,
    pub priority: Priority,
    /// The labels that identify its Pods.
    pub selector: BTreeMap<String, String>,
    /// Where it connects to, apart from DNS and the seed's API server.
    pub destinations: Vec<Destination>,
    pub invocation: Invocation,
    /// Its other files.
    pub volumes: Vec<(Volume, VolumeMount)>,
    /// The port of `/healthz` and `/readyz`, if it serves them.
    pub health_port: Option<u16>,
}

/// How a program gets its settings.
#[derive(Debug)]
pub enum Invocation {
    /// From a file with this content, which its flag `--config` names.
    Config(Value),
    /// From its command line and its environment.
    Command { program: &'static str, args: Vec<String>, env: Vec<EnvVar> },
}

/// Mounts a Secret as a directory.
pub fn secret_volume(secret: &str, directory: &str) -> (Volume, VolumeMount) {
    let source = SecretVolumeSource { secret_name: Some(secret.into()), ..SecretVolumeSource::default() };
    let name = secret.to_owned();
    let volume = Volume { name: name.clone(), secret: Some(source), ..Volume::default() };
    (volume, VolumeMount { name, mount_path: directory.into(), read_only: Some(true), ..VolumeMount::default() })
}

/// Keeps a drain of the seed's nodes from taking several of the selected Pods at once.
pub fn disruption_budget(name: &str, pods: BTreeMap<String, String>) -> PodDisruptionBudget {
    let spec = PodDisruptionBudgetSpec {
        max_unavailable: Some(IntOrString::Int(1)),
        min_available: None,
        selector: Some(LabelSelector { match_labels: Some(pods), ..LabelSelector::default() }),
        unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
    };
    PodDisruptionBudget { metadata: named(name), spec: Some(spec), status: None }
}

/// Metadata with a name alone. A component gives its objects their namespace.
pub fn named(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.to_owned()), ..ObjectMeta::default() }
}

impl Operator {
    /// Its account, configuration, Deployment and disruption budget. Its rights are not among them.
    pub fn objects(&self) -> Vec<Desired> {
        let mut objects =
            vec![Desired::new(&ServiceAccount { metadata: named(self.name), ..ServiceAccount::default() })];
        if let Some(config) = self.config() {
            let data = Some([(CONFIG_FILE.to_owned(), ByteString(config.into_bytes()))].into());
            objects.push(Desired::new(&Secret { metadata: named(&self.config_secret()), data, ..Secret::default() }));
        }
        objects.push(Desired::new(&self.deployment()));
        objects.push(Desired::new(&disruption_budget(self.name, self.selector.clone())));
        objects
    }

    fn config(&self) -> Option<String> {
        match &self.invocation {
            Invocation::Config(config) => Some(config.to_string()),
            Invocation::Command { .. } => None,
        }
    }

    fn config_secret(&self) -> String {
        format!("{}-config", self.name)
    }

    fn label_selector(&self) -> LabelSelector {
        LabelSelector { match_labels: Some(self.selector.clone()), ..LabelSelector::default() }
    }

    fn deployment(&self) -> Deployment {
        let mut labels = self.selector.clone();
        labels.extend(network::labels(&[Destination::Dns, Destination::SeedApiServer]));
        labels.extend(network::labels(&self.destinations));
        labels.insert(OWN_TOKEN_LABEL.into(), "true".into());
        // The program reads its configuration only once.
        let annotations = self.config().map(|config| string_map(&[("checksum/config", &sha256(&config))]));
        let metadata = ObjectMeta { labels: Some(labels), annotations, ..ObjectMeta::default() };
        let spec = DeploymentSpec {
            replicas: Some(self.replicas),
            revision_history_limit: Some(2),
            selector: self.label_selector(),
            template: PodTemplateSpec { metadata: Some(metadata), spec: Some(self.pod()) },
            ..DeploymentSpec::default()
        };
        let metadata = ObjectMeta { labels: Some(self.selector.clone()), ..named(self.name) };
        Deployment { metadata, spec: Some(spec), status: None }
    }

    fn pod(&self) -> PodSpec {
        let config = self.config().map(|_| secret_volume(&self.config_secret(), CONFIG_DIRECTORY));
        let (volumes, mounts) = config.into_iter().chain(self.volumes.clone()).unzip();
        let apart = TopologySpreadConstraint {
            topology_key: "kubernetes.io/hostname".into(),
            label_selector: Some(self.label_selector()),
            max_skew: 1,
            when_unsatisfiable: "ScheduleAnyway".into(),
            ..TopologySpreadConstraint::default()
        };
        PodSpec {
            containers: vec![self.container(mounts)],
            volumes: Some(volumes),
            service_account_name: Some(self.name.into()),
            priority_class_name: Some(self.priority.name()),
            topology_spread_constraints: Some(vec![apart]),
            security_context: Some(PodSecurityContext {
                run_as_non_root: Some(true),
                run_as_user: Some(NONROOT),
                ..PodSecurityContext::default()
            }),
            ..PodSpec::default()
        }
    }

    fn container(&self, mounts: Vec<VolumeMount>) -> Container {
        let probe = |path: &str, period: i32, failures: i32| {
            let port = IntOrString::Int(self.health_port?.into());
            Some(Probe {
                http_get: Some(HTTPGetAction { path: Some(path.into()), port, ..HTTPGetAction::default() }),
                period_seconds: Some(period),
                timeout_seconds: Some(5),
                failure_threshold: Some(failures),
                ..Probe::default()
            })
        };
        let requests = [("cpu".to_owned(), Quantity("10m".into())), ("memory".to_owned(), Quantity("64Mi".into()))];
        let (command, args, env) = match &self.invocation {
            Invocation::Config(_) => (None, vec![format!("--config={CONFIG_DIRECTORY}/{CONFIG_FILE}")], None),
            Invocation::Command { program, args, env } => {
                (Some(vec![(*program).into()]), args.clone(), Some(env.clone()))
            }
        };
        Container {
            name: self.name.into(),
            image: Some(self.image.clone()),
            command,
            args: Some(args),
            env,
            volume_mounts: Some(mounts),
            liveness_probe: probe("/healthz", 10, 8),
            readiness_probe: probe("/readyz", 5, 3),
            resources: Some(ResourceRequirements { requests: Some(requests.into()), ..Default::default() }),
            security_context: Some(SecurityContext { allow_privilege_escalation: Some(false), ..Default::default() }),
            ..Container::default()
        }
    }
}
