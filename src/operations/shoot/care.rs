//! Checks a Shoot's health, and writes its conditions and constraints.

use std::time::Duration;

use futures::{
    FutureExt,
    future::{OptionFuture, try_join_all},
};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;

use super::{connections::ShootConnections, node_care::NodeInspection};
use crate::{
    error::{Error, Result},
    landscape::{Client, Connection, Filter, writer::Part},
    operations::{Context, Outcome, ownership},
    resources::{
        Key, View,
        extensions::namespaced_kinds,
        full::{Resource, extensions::AnyExtension},
        gardener::{Shoot, installations::ControllerRegistration},
        json,
        kubernetes::Secret,
        webhooks::{MutatingWebhooks, ValidatingWebhooks},
    },
    rules::{
        care::{
            checks::{self, ExtensionReport},
            heartbeat,
            report::{ApiServerFailure, ClusterChecks, Examination, Report, calls_for_check},
            webhooks,
            workloads::Workloads,
        },
        conditions::Finding,
        ownership::GardenletJob,
        resource_manager,
        shoot::live_shoot::LiveShoot,
    },
};

/// An API server that hangs must not hold up the checks of other Shoots for long.
const PROBE_DEADLINE: Duration = Duration::from_secs(5);
const INSIDE_DEADLINE: Duration = Duration::from_secs(20);

/// Checks one Shoot of a seed, and says when to check it again.
pub async fn check(
    context: &Context,
    seed_name: &str,
    seed: &Connection,
    connections: &ShootConnections,
    key: &Key,
) -> Result<Outcome> {
    let garden = &context.landscape.garden;
    let is_ours = |shoot: &Shoot| {
        let is_built = shoot.status.gardener.is_espalier() && shoot.owned_namespace().is_some();
        is_built && shoot.status.seed_name == seed_name
    };
    if !garden.cache::<Shoot>().fresh()?.get(key)?.is_some_and(|shoot| is_ours(&shoot)) {
        connections.forget(key);
        return Ok(Outcome::quiet("Espalier has built no such Shoot on this seed"));
    }
    ownership::check_cached(&context.landscape, GardenletJob::Shoot, seed_name)?;
    let handle = context.client(garden).within(&key.namespace).object_of::<LiveShoot>(&Shoot::KIND, &key.name);
    let Some(shoot) = handle.get().await?.filter(|shoot| is_ours(&shoot.view)) else { return Ok(Outcome::gone()) };

    let report = if shoot.view.spec.hibernation.enabled || shoot.view.status.hibernated {
        if shoot.view.status.hibernated {
            connections.forget(key);
        }
        Report::hibernated(&shoot.view)
    } else {
        let plane = context.client(seed).within(&shoot.view.status.technical_id);
        let examination = examine(context, plane, connections, &shoot).boxed().await;
        Report::combining(&shoot.view, examination, Timestamp::now())
    };
    let policy = &context.settings.policy.shoot_care;
    let write = |live: &LiveShoot| {
        // What was found before an operation ended says nothing about the time after. Its end brings a new check.
        if !is_ours(&live.view) || calls_for_check(&shoot.view, &live.view) {
            return Ok(None);
        }
        let written = live.edited(&|shoot| report.write(shoot, &live.view, policy, Timestamp::now()));
        Ok(json::merge_diff(&live.json, &written))
    };
    if handle.patch(Part::Status, &write).await?.object.is_none() {
        return Ok(Outcome::gone());
    }
    let jitter = 0.9 + fastrand::f64() / 5.0;
    Ok(Outcome::quiet("the Shoot was checked").requeue_after(policy.sync_period.0.mul_f64(jitter)))
}

/// Makes all checks side by side.
async fn examine(
    context: &Context,
    plane: Client<'_>,
    connections: &ShootConnections,
    shoot: &LiveShoot,
) -> Examination {
    let secrets = plane.cluster().scan(Some(plane.namespace()), |_: &Secret| true).await;
    let metadata = secrets.as_ref().map(|secrets| secrets.iter().map(|secret| secret.meta())).map_err(Clone::clone);
    let is_prepared = metadata.clone().map(|mut all| all.any(resource_manager::is_its_certificate));
    let expiring_authorities = metadata.map(|all| checks::expiring_authorities(all, Timestamp::now()));
    let (api_server, control_plane, extensions) = tokio::join!(
        inside(context, plane, connections, shoot, is_prepared.clone()).boxed(),
        control_plane(plane, shoot, is_prepared).boxed(),
        extension_reports(context, plane).boxed(),
    );
    Examination { api_server, control_plane, expiring_authorities, extensions }
}

async fn control_plane(plane: Client<'_>, shoot: &LiveShoot, is_prepared: Result<bool>) -> Result<Finding> {
    let (deployments, etcds) = tokio::try_join!(plane.list(Filter::None), plane.list(Filter::None))?;
    Ok(checks::control_plane(&shoot.full, &Workloads { deployments, etcds, is_prepared: is_prepared? }))
}

async fn inside(
    context: &Context,
    plane: Client<'_>,
    connections: &ShootConnections,
    shoot: &LiveShoot,
    is_prepared: Result<bool>,
) -> Result<ClusterChecks, ApiServerFailure> {
    let key = shoot.view.metadata.key();
    let cluster = connections.get(&key, plane).await.map_err(ApiServerFailure::NoConnection)?;
    let answer = match tokio::time::timeout(PROBE_DEADLINE, cluster.probe("/healthz")).await {
        Ok(answer) => answer.map_err(|error| error.to_string()),
        Err(_) => Err(format!("/healthz has not answered within {PROBE_DEADLINE:?}")),
    };
    if let Err(cause) = answer {
        // It may be the connection that hangs, and not the server.
        connections.forget(&key);
        return Err(ApiServerFailure::NoAnswer(cause));
    }
    let has_agents = is_prepared.map(|is_prepared| is_prepared && !shoot.view.is_workerless());
    let inspection = promptly(NodeInspection::begin(context.client(&cluster), plane, has_agents.clone())).await;
    let inspection = || inspection.as_ref().map_err(Clone::clone);
    let (nodes, system_components, webhooks) = tokio::join!(
        promptly(async { inspection()?.nodes(&shoot.full).await }),
        OptionFuture::from(
            has_agents.unwrap_or(true).then(|| promptly(async { inspection()?.system_components(&shoot.full).await }))
        ),
        promptly(webhooks(&cluster)),
    );
    Ok(ClusterChecks { nodes, system_components, webhooks })
}

async fn webhooks(cluster: &Connection) -> Result<Vec<Finding>> {
    let (validating, mutating) = tokio::try_join!(
        cluster.scan(None, |_: &ValidatingWebhooks| true),
        cluster.scan(None, |_: &MutatingWebhooks| true)
    )?;
    let validating = validating.iter().map(|it| (&it.metadata, it.webhooks.as_slice()));
    let mutating = mutating.iter().map(|it| (&it.metadata, it.webhooks.as_slice()));
    Ok(webhooks::constraints(validating.chain(mutating)))
}

/// The reports of the extension objects that have conditions.
async fn extension_reports(context: &Context, plane: Client<'_>) -> Result<Vec<ExtensionReport>> {
    let lists: Vec<_> = namespaced_kinds().map(|kind| plane.list_of::<AnyExtension>(kind, Filter::None)).collect();
    let lists = try_join_all(lists).await?;
    let mut reporting = Vec::new();
    for (kind, objects) in namespaced_kinds().zip(lists) {
        reporting.extend(objects.into_iter().filter(|it| !it.status.conditions.is_empty()).map(|it| (kind, it)));
    }
    if reporting.is_empty() {
        return Ok(Vec::new());
    }
    let leases = heartbeats(plane.cluster()).await?;
    let registrations = context.landscape.garden.cache::<ControllerRegistration>().fresh()?.list("")?;
    let reports = reporting.into_iter();
    Ok(reports.map(|(kind, object)| ExtensionReport::new(&kind.name, object, &registrations, &leases)).collect())
}

/// The Leases by which the extensions on a seed say that they run.
pub async fn heartbeats(seed: &Connection) -> Result<Vec<Lease>> {
    let leases = seed.list_everywhere(&Lease::KIND, Filter::Name(heartbeat::LEASE)).await?;
    Ok(leases.into_iter().map(Lease::decode).collect::<Result<_, _>>()?)
}

async fn promptly<T>(check: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Err(Error::unavailable(format!("the API server has not answered within {INSIDE_DEADLINE:?}")));
    tokio::time::timeout(INSIDE_DEADLINE, check).await.unwrap_or_else(late)
}
