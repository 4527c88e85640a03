//! Gathers a Shoot's tree: the Shoot and its control plane live, and its machines from the caches.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use jiff::Timestamp;

use super::{
    Context,
    forecast::{self, Request, Row},
    lists::{PageRequest, Query, Visibility},
    mcm,
    placement::Placement,
    worker_state,
};
use crate::{
    error::{Error, Result},
    landscape::{Connection, Filter},
    resources::{
        Key, Object,
        extensions::{Worker, namespaced_kinds},
        gardener::{Shoot, ShootState},
        workloads::{Deployment, MCM_DEPLOYMENT_NAME, McmDeployment},
    },
    rules::{
        describe::{Node, machines, shoot as nodes},
        fleet::{self, Health},
        policy::roughly,
    },
};

/// For the reads that the tree can do without.
const DETAIL_DEADLINE: Duration = Duration::from_secs(2);
const NEXT_EVENTS: i32 = 5;

#[derive(Debug)]
pub struct Description {
    pub tree: Node,
    pub next: Vec<Row>,
    pub simulated: bool,
}

pub async fn shoot(context: &Arc<Context>, key: &Key) -> Result<Description> {
    let shoot = context.landscape.garden.require::<Shoot>(key).await?;
    let filter =
        fleet::filter::Filter { namespace: key.namespace.clone(), name: key.name.clone(), ..Default::default() };
    // As for a tenant, so that no gap names Espalier's own account.
    let visibility = Visibility::In([key.namespace.clone()].into());
    let request = Request { query: Query { filter, visibility, only: None }, ..Request::default() };
    let next = forecast::forecast(context, request, PageRequest::parse(NEXT_EVENTS, "")?);
    let (plane, backup, next) = tokio::join!(control_plane(context, &shoot.view), backup(context, key), promptly(next));
    let gap =
        next.as_ref().map_or(Some("it has not answered in time"), |it| it.gaps.first().map(|(_, gap)| gap.as_str()));
    let gap = gap.map(|gap| Node::new("Forecast", "", Health::Healthy, format!("incomplete: {gap}")));
    Ok(Description {
        tree: nodes::shoot(&shoot).with([plane, backup]).with(gap),
        next: next.map(|forecast| forecast.page.items).unwrap_or_default(),
        simulated: shoot.view.metadata.is_simulated(),
    })
}

async fn backup(context: &Context, key: &Key) -> Node {
    let states = context.landscape.garden.scan(Some(&key.namespace), |it: &ShootState| it.metadata.name == key.name);
    match promptly(states).await {
        Some(states) => {
            nodes::backup(states.first().map(|it| it.meta()), context.settings.backup_period, Timestamp::now())
        }
        None => Node::new("Backup", "", Health::Healthy, "not shown: this server cannot list ShootStates"),
    }
}

async fn control_plane(context: &Context, shoot: &Shoot) -> Node {
    let Placement { seed, seed_name, namespace } = match Placement::of(&context.landscape, shoot) {
        Ok(placement) => placement,
        // A seed that this server does not know says nothing about the Shoot.
        Err(error) => return Node::new("ControlPlane", "", Health::Healthy, "not shown").saying(&error.to_string()),
    };
    let worker = worker_state::last_known(context, &Arc::new(shoot.clone())).ok();
    let machines = worker.as_ref().map(|worker| machines::nodes(&worker.tree())).unwrap_or_default();
    let plane = |health, summary: String| Node::new("ControlPlane", &namespace, health, summary);
    if let Some(silence) = seed.cache::<McmDeployment>().staleness() {
        let age = silence
            .since
            .map(|since| format!(" for {}", roughly(Timestamp::now().duration_since(since).unsigned_abs())));
        return plane(Health::Unknown, format!("seed {seed_name} has not answered{}", age.unwrap_or_default()))
            .saying("What is shown below it is what was last seen.")
            .with(machines);
    }

    let (deployments, (mut parts, mut missing)) =
        tokio::join!(promptly(seed.list::<Deployment>(&namespace)), extensions(&seed, &namespace));
    match parts.iter_mut().find(|part| part.kind == Worker::KIND.name) {
        Some(worker) => *worker = std::mem::take(worker).with(machines),
        None => parts.extend(machines),
    }
    let (health, deployments) = deployments.map_or((Health::Unknown, Vec::new()), |all| (Health::Healthy, all));
    missing.extend((health == Health::Unknown).then_some("deployments"));
    let mcm_pods = deployments
        .iter()
        .find(|it| it.view.metadata.name == MCM_DEPLOYMENT_NAME)
        .map(|it| it.view.status.available_replicas);
    let mcm = mcm::get(context, &shoot.metadata.key()).ok().filter(|it| !it.facts.workerless);
    let unreadable = worker.iter().flat_map(|worker| &worker.unreadable);
    let gaps =
        if missing.is_empty() { String::new() } else { format!("This server cannot list its {}.", missing.join(", ")) };
    plane(health, format!("on seed {seed_name}"))
        .saying(&gaps)
        .with(nodes::deployments(&deployments))
        .with(mcm.map(|mcm| nodes::mcm(&mcm.facts, mcm_pods)))
        .with(parts)
        .with(
            unreadable.map(|it| Node::new(&it.kind, &it.key.name, Health::Unknown, "unreadable").saying(&it.message())),
        )
}

/// Also returns the kinds that could not be listed.
async fn extensions(seed: &Connection, namespace: &str) -> (Vec<Node>, Vec<&'static str>) {
    let lists = join_all(namespaced_kinds().map(|kind| promptly(seed.list_json(kind, namespace, Filter::None)))).await;
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for (kind, objects) in namespaced_kinds().zip(lists) {
        missing.extend(objects.is_none().then_some(&*kind.plural));
        found.extend(objects.iter().flatten().map(|object| nodes::extension(&kind.name, object)));
    }
    (found, missing)
}

/// The cause stays in the log, since it can name Espalier's own account.
async fn promptly<T>(read: impl Future<Output = Result<T>>) -> Option<T> {
    let late = |_| Err(Error::Unavailable(format!("no answer within {DETAIL_DEADLINE:?}")));
    let result = tokio::time::timeout(DETAIL_DEADLINE, read).await.unwrap_or_else(late);
    result.inspect_err(|error| tracing::debug!(error = error.to_string(), "a description lacks a part")).ok()
}
