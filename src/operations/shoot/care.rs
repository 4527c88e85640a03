//! Checks a Shoot's health, and writes its conditions and constraints.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::try_join_all;
use jiff::Timestamp;
use serde_json::Value;

use super::target;
use crate::{
    error::{Error, Result},
    landscape::{
        Connection, Filter,
        writer::{Change, Mode, Part},
    },
    operations::{Context, Outcome, objects::Objects, ownership},
    resources::{
        Key, Kind, Object, Whole,
        etcd::Etcd,
        extensions::namespaced_kinds,
        gardener::{SeedLease, Shoot, conditions::Status, installations::ControllerRegistration},
        json,
        kubernetes::{LEASE, NODE_LEASE_NAMESPACE, Node, Secret},
        webhooks::{MutatingWebhooks, ValidatingWebhooks},
    },
    rules::{
        care::{
            API_SERVER_AVAILABLE, CA_VALIDITIES, CONTROL_PLANE_HEALTHY, EVERY_NODE_READY, OF_EXTENSIONS_ALONE,
            REQUIRED_CONSTRAINTS, Report,
            checks::{self, ExtensionReport},
            webhooks,
        },
        conditions::Finding,
        ownership::Job,
    },
};

/// An API server that hangs must not hold up the checks of other Shoots for long.
const PROBE_DEADLINE: Duration = Duration::from_secs(5);
const INSIDE_DEADLINE: Duration = Duration::from_secs(20);
const HEARTBEAT: &str = "gardener-extension-heartbeat";

pub async fn check(context: &Context, seed_name: &str, seed: &Connection, key: &Key) -> Result<Outcome> {
    let (garden, policy) = (&context.landscape.garden, &context.settings.policy.shoot_care);
    let is_ours = |shoot: &Shoot| {
        let is_built = shoot.status.gardener.is_espalier() && shoot.owned_namespace().is_some();
        is_built && shoot.status.seed_name == seed_name
    };
    if !garden.cache::<Shoot>().fresh()?.get(key)?.is_some_and(|shoot| is_ours(&shoot)) {
        return Ok(Outcome::quiet("Espalier has built no such Shoot on this seed"));
    }
    ownership::check_cached(&context.landscape, Job::Shoot, seed_name)?;
    let Some(shoot) = garden.get::<Shoot>(key).await?.filter(|shoot| is_ours(&shoot.view)) else {
        return Ok(Outcome::gone());
    };
    let report = if shoot.view.spec.hibernation.enabled || shoot.view.status.hibernated {
        Report::hibernated(&shoot.view)
    } else {
        Box::pin(examine(context, context.objects(seed, &shoot.view.status.technical_id), &shoot)).await
    };
    let plan = || async {
        // What was found before an operation ended says nothing about the time after. Its end brings a new check.
        let live =
            garden.get::<Shoot>(key).await?.filter(|live| is_ours(&live.view) && !is_news(&shoot.view, &live.view));
        let patch = live.as_ref().map(|live| report.status_patch(live, policy, Timestamp::now()));
        Ok((live.zip(patch).map(|(live, patch)| Change::merge(garden, live, Part::Status, &patch)), ()))
    };
    context.landscape.writer.write(Mode::Send, plan).await?;
    Ok(Outcome::quiet("the Shoot was checked").again_after(policy.sync_period.0.mul_f64(0.9 + fastrand::f64() / 5.0)))
}

/// Whether a change of a Shoot calls for a check at once.
pub fn is_news(old: &Shoot, new: &Shoot) -> bool {
    fn stage(shoot: &Shoot) -> impl PartialEq {
        let operation = shoot.status.last_operation.map(|last| (last.r#type, last.state));
        (&shoot.metadata.uid, &shoot.status.seed_name, operation, shoot.spec.hibernation.enabled)
    }
    stage(old) != stage(new)
}

async fn examine(context: &Context, plane: Objects<'_>, shoot: &Whole<Shoot>) -> Report {
    let control_plane = async {
        let etcds: Vec<Value> = plane.list(&Etcd::KIND, Filter::None).await?.into_values().collect();
        Ok(checks::control_plane(&shoot.view, &plane.cluster.list(plane.namespace).await?, &etcds))
    };
    let authorities = plane.cluster.scan(Some(plane.namespace), |_: &Secret| true);
    let (reached, control_plane, authorities, reported) =
        tokio::join!(reach(plane), control_plane, authorities, extension_reports(context, plane));

    let (available, nodes, mut constraints) = match reached {
        Ok(cluster) => {
            let (nodes, hooks) = tokio::join!(promptly(nodes(&cluster, plane, shoot)), promptly(webhooks(&cluster)));
            let hooks = hooks.unwrap_or_else(|error| REQUIRED_CONSTRAINTS.map(|it| unknown(it, &error)).into());
            (
                Finding::new(API_SERVER_AVAILABLE, Status::True, "HealthzRequestSucceeded", "/healthz answers."),
                nodes,
                hooks,
            )
        }
        Err(down) => {
            let unchecked =
                |it| Finding::new(it, Status::Unknown, "ConstraintNotChecked", "The API server does not answer.");
            (
                down,
                Err(Error::Unavailable("the API server does not answer".into())),
                REQUIRED_CONSTRAINTS.map(unchecked).into(),
            )
        }
    };
    let mut own = vec![(CONTROL_PLANE_HEALTHY, Some(control_plane))];
    own.extend((!shoot.view.is_workerless()).then_some((EVERY_NODE_READY, Some(nodes))));
    own.extend(OF_EXTENSIONS_ALONE.map(|r#type| (r#type, None)));
    let combined = own.into_iter().filter_map(|(r#type, own): (_, Option<Result<Finding>>)| {
        let theirs = reported.as_ref().map(|reports| checks::extensions(r#type, reports, Timestamp::now()));
        let theirs = theirs.unwrap_or_else(|error| own.is_some().then(|| unknown(r#type, error)));
        let own = own.map(|own| own.unwrap_or_else(|error| unknown(r#type, &error)));
        theirs.into_iter().chain(own).max_by_key(|finding| finding.status)
    });
    constraints.extend(match authorities {
        Ok(secrets) => checks::expiring_authorities(secrets.iter().map(|it| it.meta()), Timestamp::now()),
        Err(error) => Some(unknown(CA_VALIDITIES, &error)),
    });
    Report { conditions: [available].into_iter().chain(combined).collect(), constraints }
}

/// The error is the finding for `APIServerAvailable`.
async fn reach(plane: Objects<'_>) -> Result<Arc<Connection>, Finding> {
    let down = |reason, message: String| Finding::new(API_SERVER_AVAILABLE, Status::False, reason, message);
    let cluster = target::connect(plane).await.map_err(|error| match error {
        Error::NotFound(message) => down("APIServerDown", message),
        other => unknown(API_SERVER_AVAILABLE, &other),
    })?;
    // One reason for every way to fail, since each new reason would start the threshold again.
    match tokio::time::timeout(PROBE_DEADLINE, cluster.probe("/healthz")).await {
        Ok(Ok(())) => Ok(cluster),
        Ok(Err(error)) => Err(down("HealthzRequestFailed", format!("{:.500}", error.to_string()))),
        Err(_) => Err(down("HealthzRequestFailed", format!("/healthz has not answered within {PROBE_DEADLINE:?}"))),
    }
}

async fn nodes(cluster: &Connection, plane: Objects<'_>, shoot: &Whole<Shoot>) -> Result<Finding> {
    let (nodes, leases, machines) = tokio::try_join!(
        cluster.scan(None, |_: &Node| true),
        cluster.scan(Some(NODE_LEASE_NAMESPACE), |_: &SeedLease| true),
        plane.cluster.list(plane.namespace),
    )?;
    let names: BTreeSet<&str> = nodes.iter().map(|node| node.metadata.name.as_str()).collect();
    let of_nodes = leases.iter().filter(|lease| names.contains(lease.metadata.name.as_str()));
    let renewals: Vec<_> = of_nodes.map(|lease| lease.spec.renew_time).collect();
    Ok(checks::nodes(shoot, &nodes, &renewals, &machines, Timestamp::now()))
}

async fn webhooks(cluster: &Connection) -> Result<Vec<Finding>> {
    let (validating, mutating) = tokio::try_join!(
        cluster.scan(None, |_: &ValidatingWebhooks| true),
        cluster.scan(None, |_: &MutatingWebhooks| true)
    )?;
    let validating = validating.iter().map(|it| (&it.metadata, it.webhooks.as_slice()));
    Ok(webhooks::constraints(validating.chain(mutating.iter().map(|it| (&it.metadata, it.webhooks.as_slice())))))
}

/// Of the extension resources that have conditions.
async fn extension_reports(context: &Context, plane: Objects<'_>) -> Result<Vec<ExtensionReport>> {
    let list = async |kind: &'static Kind| Result::<_>::Ok((kind, plane.list(kind, Filter::None).await?));
    let lists: Vec<_> = namespaced_kinds().map(&list).collect();
    let resources =
        try_join_all(lists).await?.into_iter().flat_map(|(kind, all)| all.into_values().map(move |it| (kind, it)));
    let reporting: Vec<_> = resources.filter(|(_, it)| !json::items(it, "/status/conditions").is_empty()).collect();
    if reporting.is_empty() {
        return Ok(Vec::new());
    }
    let leases = plane.cluster.list_everywhere(&LEASE, Filter::Name(HEARTBEAT)).await?;
    let registrations = context.landscape.garden.cache::<ControllerRegistration>().fresh()?.list("")?;
    Ok(reporting
        .into_iter()
        .map(|(kind, resource)| ExtensionReport::new(&kind.name, resource, &registrations, &leases))
        .collect())
}

async fn promptly<T>(check: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Err(Error::Unavailable(format!("the API server has not answered within {INSIDE_DEADLINE:?}")));
    tokio::time::timeout(INSIDE_DEADLINE, check).await.unwrap_or_else(late)
}

fn unknown(r#type: &str, error: &Error) -> Finding {
    Finding::new(
        r#type,
        Status::Unknown,
        "ConditionCheckError",
        format!("It was not checked: {:.500}", error.to_string()),
    )
}
