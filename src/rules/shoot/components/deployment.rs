//! Starts, stops and judges the components that run as a Deployment.

use std::collections::BTreeMap;

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Pod, Secret},
};
use serde::Deserialize;

use crate::{
    resources::{
        annotations::MELTDOWN_ANNOTATION,
        full::{self, ObjectMeta, Resource, Typed, typed},
        hash::sha256,
    },
    rules::{
        apply::{rollout_pending, string_map},
        care::{
            names::CareReason,
            workloads::{Problem, Workloads},
        },
        images::Query,
        shoot::{
            pass::Pass,
            plan::{Intent, Progress, Selection, collect, wait_for},
        },
    },
};

/// On a Pod: the checksum of the Secrets that it mounts, so that a change to them replaces it.
pub const CHECKSUM_ANNOTATION: &str = "checksum/secrets";

/// The value of [`CHECKSUM_ANNOTATION`] for the Secrets of these names.
pub fn checksum_of_secrets(pass: Pass<'_>, names: impl Iterator<Item = String>) -> Progress<String> {
    let contents = collect(names.map(|name| Ok(pass.seed().require::<Secret>(&name)?.data)))?;
    Ok(sha256(&full::to_json(&contents).to_string()))
}

/// The labels of a component's Pods, as Gardener's extensions know them.
pub fn pod_selector(name: &str) -> BTreeMap<String, String> {
    string_map(&[("app", "kubernetes"), ("role", name.trim_start_matches("kube-"))])
}

/// The image of this name that fits the seed and the Shoot.
pub fn image(pass: Pass<'_>, name: &str) -> Progress<String> {
    let seed_version = pass.blueprint.seed.typed.status.kubernetes_version.as_deref();
    Ok(pass.images.resolve(Query {
        name,
        runtime_version: seed_version.filter(|version| !version.is_empty()),
        target_version: Some(&pass.blueprint.spec().kubernetes.version),
        architecture: None,
    })?)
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
    wait_for(running_pods(pass, name)?.first().map(|pod| format!("Pod {} still runs", pod.name())))
}

/// Waits for the Pods that a rollout has replaced, since those still work by the earlier settings.
pub fn wait_for_old_pods(pass: Pass<'_>, name: &str) -> Progress {
    let old = running_pods(pass, name)?.into_iter().find(Typed::is_deleting);
    wait_for(old.map(|pod| format!("Pod {} still runs", pod.name())))
}

fn running_pods(pass: Pass<'_>, name: &str) -> Progress<Vec<PodPhase>> {
    let labels: Vec<_> = pod_selector(name).iter().map(|(label, value)| format!("{label}={value}")).collect();
    let mut pods: Vec<PodPhase> = pass.seed().list(&Pod::KIND, Selection::Labelled(labels.join(",")))?;
    pods.retain(|pod| pod.status.phase == Phase::NotEnded);
    Ok(pods)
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
