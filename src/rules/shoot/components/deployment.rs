//! What the components that run as a Deployment have in common.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec},
        core::v1::{
            Container, HTTPGetAction, Pod, PodSecurityContext, PodSpec, PodTemplateSpec, Probe, ResourceRequirements,
            Secret, SecretVolumeSource, SecurityContext, Sysctl, Volume, VolumeMount,
        },
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use serde::Deserialize;

use crate::{
    error::Result,
    resources::{
        annotations::MELTDOWN_ANNOTATION,
        full::{self, ObjectMeta, Resource, Typed, typed},
        gardener::ROLE_LABEL,
        hash::sha256,
    },
    rules::{
        apply::{Component, Desired, Health, LiveObjects, deployment_health, rollout_pending, string_map},
        care::{
            names::CareReason,
            workloads::{Problem, Workloads},
        },
        images::Query,
        mcm::WEBHOOK_LABEL,
        shoot::{
            endpoint::Endpoint,
            flags::{Flags, MOUNTS},
            pass::Pass,
            plan::{Intent, Progress, Selection, collect, wait_for},
        },
    },
};

const NONROOT: i64 = 65532;

/// How one of Kubernetes' own programs is run.
#[derive(Debug)]
pub struct Program {
    pub name: &'static str,
    pub flags: Flags,
    pub replicas: i32,
    /// The port of its health checks.
    pub port: u16,
    pub liveness_path: &'static str,
    pub readiness_path: &'static str,
    pub cpu: &'static str,
    pub memory: &'static str,
}

/// Applies a program's Deployment, and waits until it has rolled out.
pub fn deploy(pass: Pass<'_>, program: Program) -> Progress {
    let seed_version = pass.blueprint.seed.typed.status.kubernetes_version.as_deref();
    let image = pass.images.resolve(Query {
        name: program.name,
        runtime_version: seed_version.filter(|version| !version.is_empty()),
        target_version: Some(&pass.blueprint.spec().kubernetes.version),
        architecture: None,
    })?;
    let mounted = collect(program.flags.secrets.iter().map(|name| Ok(pass.seed().require::<Secret>(name)?.data)))?;
    let checksum = sha256(&full::to_json(&mounted).to_string());
    let stays_asleep = pass.blueprint.stays_asleep;
    pass.seed().apply(Arc::new(ProgramDeployment { program, image, checksum, stays_asleep }))
}

/// A program with all that its Deployment needs.
struct ProgramDeployment {
    program: Program,
    image: String,
    /// The checksum of the mounted Secrets, so that a change to them restarts the Pods.
    checksum: String,
    stays_asleep: bool,
}

impl Component for ProgramDeployment {
    fn name(&self) -> &str {
        self.program.name
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let replicas = self.replicas(&live.get(self.program.name)?.unwrap_or_default());
        Ok(vec![Desired::new(&self.deployment(replicas))])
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

    fn deployment(&self, replicas: i32) -> Deployment {
        let name = self.program.name;
        let mut labels = pod_selector(name);
        labels.insert(ROLE_LABEL.into(), "controlplane".into());
        let template = PodTemplateSpec {
            metadata: Some(ObjectMeta {
                labels: Some(labels.clone()),
                annotations: Some(string_map(&[("checksum/secrets", &self.checksum)])),
                ..ObjectMeta::default()
            }),
            spec: Some(self.pod()),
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
        PodSpec {
            containers: vec![self.container()],
            volumes: Some(self.program.flags.secrets.iter().map(volume).collect()),
            automount_service_account_token: Some(false),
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

    fn container(&self) -> Container {
        let program = &self.program;
        let mount = |secret: &String| VolumeMount {
            name: secret.clone(),
            mount_path: format!("{MOUNTS}/{secret}"),
            read_only: Some(true),
            ..VolumeMount::default()
        };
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
        let requests = [("cpu", program.cpu), ("memory", program.memory)];
        let requests = requests.map(|(resource, amount)| (resource.to_owned(), Quantity(amount.into())));
        Container {
            name: program.name.into(),
            image: Some(self.image.clone()),
            command: Some(vec![format!("/usr/local/bin/{}", program.name)]),
            args: Some(program.flags.args.clone()),
            volume_mounts: Some(program.flags.secrets.iter().map(mount).collect()),
            startup_probe: Some(probe(program.liveness_path, 30)),
            liveness_probe: Some(probe(program.liveness_path, 3)),
            readiness_probe: Some(probe(program.readiness_path, 3)),
            resources: Some(ResourceRequirements { requests: Some(requests.into()), ..Default::default() }),
            security_context: Some(SecurityContext { allow_privilege_escalation: Some(false), ..Default::default() }),
            ..Container::default()
        }
    }
}

/// The labels of a component's Pods, as Gardener's extensions know them.
pub fn pod_selector(name: &str) -> BTreeMap<String, String> {
    string_map(&[("app", "kubernetes"), ("role", name.trim_start_matches("kube-"))])
}

/// How many Pods a Deployment asks for.
pub fn replicas(deployment: &Deployment) -> i32 {
    deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or_default()
}

fn available_replicas(deployment: &Deployment) -> i32 {
    deployment.status.as_ref().and_then(|status| status.available_replicas).unwrap_or_default()
}

fn scale(pass: Pass<'_>, name: &str, count: fn(i32) -> i32) -> Progress<Option<Deployment>> {
    let scale = |it: &mut Deployment| it.spec.get_or_insert_default().replicas = Some(count(replicas(it)));
    pass.seed().edit(name, Intent::Scale, &scale)
}

/// Starts a Deployment that is stopped, without waiting for it. Gives it if it exists.
pub fn scale_to_at_least_one(pass: Pass<'_>, name: &str) -> Progress<Option<Deployment>> {
    scale(pass, name, |live| live.max(1))
}

fn wait_for_rollout(deployment: &Deployment) -> Progress {
    wait_for(rollout_pending(deployment).map(|cause| format!("Deployment {}: {cause}", deployment.name())))
}

/// Waits for one Pod only, since a rollout that hangs can no longer be corrected.
pub fn wake(pass: Pass<'_>, name: &str) -> Progress {
    let starting = scale_to_at_least_one(pass, name)?.filter(|deployment| available_replicas(deployment) == 0);
    starting.as_ref().map_or(Ok(()), wait_for_rollout)
}

/// Of a Pod, only whether it still runs.
#[derive(Clone, Default, serde::Serialize, Deserialize)]
#[serde(default)]
struct PodPhase {
    metadata: ObjectMeta,
    status: PhaseStatus,
}

typed!(PodPhase);

#[derive(Clone, Default, serde::Serialize, Deserialize)]
#[serde(default)]
struct PhaseStatus {
    phase: Phase,
}

#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, Deserialize)]
enum Phase {
    Succeeded,
    Failed,
    #[default]
    #[serde(other)]
    NotEnded,
}

/// Waits for the Pods too: one that is terminating still runs, and a Deployment's status does not count it.
pub fn stop(pass: Pass<'_>, name: &str) -> Progress {
    scale(pass, name, |_| 0)?.as_ref().map_or(Ok(()), wait_for_rollout)?;
    let labels: Vec<_> = pod_selector(name).iter().map(|(label, value)| format!("{label}={value}")).collect();
    let pods: Vec<PodPhase> = pass.seed().list(&Pod::KIND, Selection::Labelled(labels.join(",")))?;
    let running = pods.iter().find(|pod| pod.status.phase == Phase::NotEnded);
    wait_for(running.map(|pod| format!("Pod {} still runs", pod.name())))
}

/// Deletes a Deployment without waiting for its Pods.
pub fn delete(pass: Pass<'_>, name: &str) -> Progress {
    pass.seed().delete(&Deployment::KIND, name)
}

/// What is wrong with a Deployment that should be running, if anything.
pub fn problem(workloads: &Workloads, name: &str) -> Option<Problem> {
    let Some(deployment) = workloads.deployments.iter().find(|deployment| deployment.name() == name) else {
        return Some(Problem::new(CareReason::DeploymentMissing, format!("Deployment {name} does not exist.")));
    };
    let wanted = replicas(deployment);
    if wanted == 0 && deployment.annotation(MELTDOWN_ANNOTATION).is_some() {
        let message = format!("dependency-watchdog has stopped Deployment {name}.");
        return Some(Problem::new(CareReason::ControllersScaledDown, message));
    }
    let mut conditions = deployment.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let is_available = conditions.any(|condition| condition.type_ == "Available" && condition.status == "True");
    let available = available_replicas(deployment);
    let message = format!("Deployment {name} has {available} of {wanted} pod(s) available.");
    (!is_available || available == 0).then(|| Problem::new(CareReason::DeploymentUnhealthy, message))
}
