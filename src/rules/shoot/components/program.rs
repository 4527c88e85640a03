//! The Deployment of one of Kubernetes' own programs.

use std::sync::Arc;

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec},
        core::v1::{
            Container, EmptyDirVolumeSource, HTTPGetAction, PodSecurityContext, PodSpec, PodTemplateSpec, Probe,
            ResourceRequirements, SecretVolumeSource, SecurityContext, Sysctl, TopologySpreadConstraint, Volume,
            VolumeMount,
        },
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};

use super::{
    deployment::{self, pod_selector, replicas},
    spread::Spread,
};
use crate::{
    error::Result,
    resources::{
        annotations::MELTDOWN_ANNOTATION,
        full::{ObjectMeta, Typed},
        gardener::ROLE_LABEL,
    },
    rules::{
        apply::{Component, Desired, Health, LiveObjects, deployment_health, string_map},
        manifests::operator::disruption_budget,
        mcm::WEBHOOK_LABEL,
        shoot::{
            blueprint::Hosting,
            endpoint::Endpoint,
            flags::{Flags, MOUNTS},
            pass::Pass,
            plan::Progress,
        },
    },
};

const NONROOT: i64 = 65532;

/// How one of Kubernetes' own programs is run.
#[derive(Debug)]
pub struct Program {
    pub name: &'static str,
    pub flags: Flags,
    /// Providers' webhooks edit a program's flags only in the list in which Gardener has them.
    pub flags_go_into: FlagList,
    pub sidecar: Option<Sidecar>,
    pub replicas: i32,
    pub spread: Option<Spread>,
    pub hosting: Hosting,
    /// The port of its health checks.
    pub port: u16,
    pub liveness_path: &'static str,
    pub readiness_path: &'static str,
    pub cpu: &'static str,
    pub memory: &'static str,
}

/// A second container in a program's Pods. The two talk through a socket in [`SOCKETS`].
#[derive(Debug)]
pub struct Sidecar {
    /// It names the container and its image.
    pub name: &'static str,
    pub flags: Flags,
    /// The port of its `/healthz`.
    pub health_port: u16,
}

/// The directory that a program shares with its sidecar.
pub const SOCKETS: &str = "/run/sockets";
const SOCKETS_VOLUME: &str = "sockets";

impl Program {
    /// The Secrets that any of its containers mounts.
    fn secrets(&self) -> impl Iterator<Item = &String> {
        let of_sidecar = self.sidecar.iter().flat_map(|sidecar| &sidecar.flags.secrets);
        self.flags.secrets.iter().chain(of_sidecar.filter(|secret| !self.flags.secrets.contains(secret)))
    }
}

/// The two lists that make up a container's command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagList {
    Command,
    Args,
}

/// Applies a program's Deployment, and waits until it has rolled out.
pub fn deploy(pass: Pass<'_>, program: Program) -> Progress {
    let image = deployment::image(pass, program.name)?;
    let checksum = deployment::checksum_of_secrets(pass, program.secrets().cloned())?;
    let sidecar_image = program.sidecar.as_ref().map(|sidecar| deployment::image(pass, sidecar.name)).transpose()?;
    let stays_asleep = pass.blueprint.stays_asleep;
    pass.seed().apply(Arc::new(ProgramDeployment { program, image, sidecar_image, checksum, stays_asleep }))
}

/// A program with all that its Deployment needs.
struct ProgramDeployment {
    program: Program,
    image: String,
    sidecar_image: Option<String>,
    /// The checksum of the mounted Secrets, so that a change to them restarts the Pods.
    checksum: String,
    stays_asleep: bool,
}

impl Component for ProgramDeployment {
    fn name(&self) -> &str {
        self.program.name
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let running: Option<Deployment> = live.get(self.program.name)?;
        let constraints = self.program.spread.map(|spread| self.spread_constraints(spread, running.as_ref()));
        let mut deployment = Desired::new(&self.deployment(self.replicas(&running.unwrap_or_default()), constraints));
        if self.program.flags_go_into == FlagList::Command {
            // The first release has put the flags there, where they would override a provider's.
            deployment = deployment.without(&["spec", "template", "spec", "containers", self.program.name, "args"]);
        }
        let name = self.program.name;
        let budget = self.program.spread.map(|_| Desired::new(&disruption_budget(name, pod_selector(name))));
        Ok([deployment].into_iter().chain(budget).collect())
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        deployment_health(live, self.program.name)
    }
}

impl ProgramDeployment {
    /// Only the last steps of a flow stop anything, and what dependency-watchdog holds down stays down.
    fn replicas(&self, live: &Deployment) -> i32 {
        let is_held = self.stays_asleep || live.annotation(MELTDOWN_ANNOTATION).is_some();
        if is_held { replicas(live) } else { replicas(live).max(self.program.replicas) }
    }

    fn deployment(&self, replicas: i32, constraints: Option<Vec<TopologySpreadConstraint>>) -> Deployment {
        let name = self.program.name;
        let mut labels = pod_selector(name);
        labels.insert(ROLE_LABEL.into(), "controlplane".into());
        let template = PodTemplateSpec {
            metadata: Some(ObjectMeta {
                labels: Some(labels.clone().into_iter().chain(self.program.hosting.labels.clone()).collect()),
                annotations: Some(string_map(&[(deployment::CHECKSUM_ANNOTATION, &self.checksum)])),
                ..ObjectMeta::default()
            }),
            spec: Some(PodSpec { topology_spread_constraints: constraints, ..self.pod() }),
        };
        labels.insert(WEBHOOK_LABEL.into(), "true".into());
        Deployment {
            metadata: ObjectMeta { name: Some(name.into()), labels: Some(labels), ..ObjectMeta::default() },
            spec: Some(DeploymentSpec {
                replicas: Some(replicas),
                selector: LabelSelector { match_labels: Some(pod_selector(name)), ..LabelSelector::default() },
                revision_history_limit: Some(2),
                template,
                ..DeploymentSpec::default()
            }),
            status: None,
        }
    }

    fn spread_constraints(&self, spread: Spread, running: Option<&Deployment>) -> Vec<TopologySpreadConstraint> {
        // Otherwise the Pods that a rollout replaces would count, and the new ones could end up together.
        let of_one_revision = |constraint| TopologySpreadConstraint {
            match_label_keys: Some(vec!["pod-template-hash".into()]),
            ..constraint
        };
        let constraints = spread.constraints(&pod_selector(self.program.name), running.map(constraints_of));
        constraints.into_iter().map(of_one_revision).collect()
    }

    fn pod(&self) -> PodSpec {
        let volume = |secret: &String| Volume {
            name: secret.clone(),
            secret: Some(SecretVolumeSource {
                secret_name: Some(secret.clone()),
                default_mode: Some(0o640),
                ..SecretVolumeSource::default()
            }),
            ..Volume::default()
        };
        let low_ports =
            Sysctl { name: "net.ipv4.ip_unprivileged_port_start".into(), value: Endpoint::HTTPS.to_string() };
        let sidecar = self.program.sidecar.as_ref();
        let sockets = Volume {
            name: SOCKETS_VOLUME.into(),
            empty_dir: Some(EmptyDirVolumeSource::default()),
            ..Volume::default()
        };
        PodSpec {
            containers: [self.container()].into_iter().chain(sidecar.map(|it| self.sidecar_container(it))).collect(),
            volumes: Some(self.program.secrets().map(volume).chain(sidecar.map(|_| sockets)).collect()),
            automount_service_account_token: Some(false),
            priority_class_name: self.program.hosting.priority_class.clone(),
            security_context: Some(PodSecurityContext {
                run_as_non_root: Some(true),
                run_as_user: Some(NONROOT),
                fs_group: Some(NONROOT),
                sysctls: Some(vec![low_ports]),
                ..PodSecurityContext::default()
            }),
            ..PodSpec::default()
        }
    }

    fn mounts(&self, flags: &Flags) -> Vec<VolumeMount> {
        let mount = |name: &str, mount_path| VolumeMount { name: name.into(), mount_path, ..VolumeMount::default() };
        let secret = |name: &String| VolumeMount { read_only: Some(true), ..mount(name, format!("{MOUNTS}/{name}")) };
        let sockets = self.program.sidecar.is_some().then(|| mount(SOCKETS_VOLUME, SOCKETS.into()));
        flags.secrets.iter().map(secret).chain(sockets).collect()
    }

    /// It has no readiness probe, so that its trouble does not take the program out of its Service.
    fn sidecar_container(&self, sidecar: &Sidecar) -> Container {
        let port = IntOrString::Int(sidecar.health_port.into());
        let health = HTTPGetAction { path: Some("/healthz".into()), port, ..HTTPGetAction::default() };
        Container {
            name: sidecar.name.into(),
            image: self.sidecar_image.clone(),
            args: Some(sidecar.flags.args.clone()),
            volume_mounts: Some(self.mounts(&sidecar.flags)),
            liveness_probe: Some(Probe { http_get: Some(health), timeout_seconds: Some(15), ..Probe::default() }),
            resources: Some(requests("10m", "32Mi")),
            security_context: Some(SecurityContext { allow_privilege_escalation: Some(false), ..Default::default() }),
            ..Container::default()
        }
    }

    fn container(&self) -> Container {
        let program = &self.program;
        let probe = |path: &str, failures: i32| Probe {
            http_get: Some(HTTPGetAction {
                path: Some(path.into()),
                port: IntOrString::Int(program.port.into()),
                scheme: Some("HTTPS".into()),
                ..HTTPGetAction::default()
            }),
            timeout_seconds: Some(15),
            failure_threshold: Some(failures),
            ..Probe::default()
        };
        let binary = format!("/usr/local/bin/{}", program.name);
        let flags_in = |list| (program.flags_go_into == list).then(|| program.flags.args.clone());
        Container {
            name: program.name.into(),
            image: Some(self.image.clone()),
            command: Some([binary].into_iter().chain(flags_in(FlagList::Command).into_iter().flatten()).collect()),
            args: flags_in(FlagList::Args),
            volume_mounts: Some(self.mounts(&program.flags)),
            startup_probe: Some(probe(program.liveness_path, 30)),
            liveness_probe: Some(probe(program.liveness_path, 3)),
            readiness_probe: Some(probe(program.readiness_path, 3)),
            resources: Some(requests(program.cpu, program.memory)),
            security_context: Some(SecurityContext { allow_privilege_escalation: Some(false), ..Default::default() }),
            ..Container::default()
        }
    }
}

fn requests(cpu: &str, memory: &str) -> ResourceRequirements {
    let requests = [("cpu", cpu), ("memory", memory)].map(|(name, amount)| (name.to_owned(), Quantity(amount.into())));
    ResourceRequirements { requests: Some(requests.into()), ..ResourceRequirements::default() }
}

fn constraints_of(deployment: &Deployment) -> &[TopologySpreadConstraint] {
    let pod = deployment.spec.as_ref().and_then(|spec| spec.template.spec.as_ref());
    pod.and_then(|pod| pod.topology_spread_constraints.as_deref()).unwrap_or_default()
}
