//! Gathers a Shoot's tree: the Shoot and its control plane live, and its machines from the caches.

use std::{sync::Arc, time::Duration};

use futures::future::{BoxFuture, join_all};
use jiff::Timestamp;

use super::{
    Context,
    forecast::{self, ForecastEntry, ForecastQuery},
    lists::{PageRequest, Query, Visibility},
    mcm,
    placement::Placement,
    worker_state,
};
use crate::{
    error::{Error, Result},
    landscape::{Client, Filter},
    resources::{
        FromJson, Key, Kind, View,
        extensions::namespaced_kinds,
        full::status::StatusOnly,
        gardener::{Shoot, ShootState},
        workloads::{Deployment, McmDeployment},
    },
    rules::{
        describe::{
            self, Node,
            control_plane::{self, SeedObjects},
        },
        fleet,
    },
};

/// How long the reads may take that the tree can do without.
const DETAIL_DEADLINE: Duration = Duration::from_secs(2);
const NEXT_EVENTS: i32 = 5;

/// How a cluster is doing, and what will happen to it next.
#[derive(Debug)]
pub struct Description {
    pub tree: Node,
    pub next: Vec<ForecastEntry>,
    pub simulated: bool,
}

/// Describes a Shoot. Only the Shoot itself must be readable; any other part that is not says so in the tree.
pub async fn shoot(context: &Arc<Context>, key: &Key) -> Result<Description> {
    let shoot = context.landscape.garden.require::<Shoot>(key).await?;
    let status = StatusOnly::from_json(&Shoot::KIND, shoot.json)?.status;
    let shoot = Arc::new(shoot.typed);
    let forecast = Box::pin(forecast::forecast(context, next_events(key), PageRequest::parse(NEXT_EVENTS, "")?));
    let (control_plane, backup, forecast) =
        tokio::join!(control_plane(context, &shoot), backup(context, key), promptly(forecast));
    let gap = match &forecast {
        Some(forecast) => forecast.gaps.first().map(|gap| gap.problem.as_str()),
        None => Some("it has not answered in time"),
    };
    let gap = gap.map(describe::shoot::incomplete_forecast);
    Ok(Description {
        tree: describe::shoot::root(&shoot, &status).with([control_plane, backup]).with(gap),
        next: forecast.map(|forecast| forecast.page.items).unwrap_or_default(),
        simulated: shoot.metadata.is_simulated(),
    })
}

/// Asks for one Shoot's forecast as a tenant would, so that no gap names Espalier's own account.
fn next_events(key: &Key) -> ForecastQuery {
    let Key { namespace, name } = key.clone();
    let visibility = Visibility::In([namespace.clone()].into());
    let filter = fleet::filter::Filter { namespace, name, ..fleet::filter::Filter::default() };
    ForecastQuery::new(Query::new(filter, visibility))
}

async fn backup(context: &Context, key: &Key) -> Node {
    let is_its_own = |state: &ShootState| state.metadata.name == key.name;
    let states = promptly(Box::pin(context.landscape.garden.scan(Some(&key.namespace), &is_its_own))).await;
    let Some(states) = states else { return describe::shoot::unknown_backup() };
    describe::shoot::backup(states.first().map(|state| state.meta()), context.settings.backups.period, Timestamp::now())
}

async fn control_plane(context: &Context, shoot: &Arc<Shoot>) -> Node {
    let Placement { seed, seed_name, namespace } = match Placement::find(&context.landscape, shoot) {
        Ok(placement) => placement,
        Err(error) => return control_plane::not_shown(&error),
    };
    let worker = worker_state::last_known(context, shoot).ok();
    let machines = worker.as_ref().map(|worker| describe::machines::nodes(&worker.tree())).unwrap_or_default();
    if let Some(stale) = seed.cache::<McmDeployment>().staleness() {
        let silence = stale.since.map(|since| Timestamp::now().duration_since(since).unsigned_abs());
        return control_plane::unreachable(&namespace, &seed_name, silence, machines);
    }

    let client = context.client(&seed).within(&namespace);
    let extensions = namespaced_kinds().map(|kind| async move { (kind, list(client, kind).await) });
    let deployment_kind = Deployment::KIND;
    let (deployments, extensions) = tokio::join!(list(client, &deployment_kind), join_all(extensions));
    let objects = SeedObjects {
        deployments,
        extensions,
        machines,
        mcm: mcm::get(context, &shoot.metadata.key()).ok().map(|mcm| mcm.facts),
        unreadable: worker.map(|worker| worker.unreadable).unwrap_or_default(),
    };
    control_plane::tree(&namespace, &seed_name, objects)
}

async fn list<T: FromJson>(client: Client<'_>, kind: &Kind) -> Option<Vec<T>> {
    promptly(Box::pin(client.list_of(kind, Filter::None))).await
}

/// Gives up on a read that fails or is slow. The cause stays in the log, since it can name Espalier's own account.
async fn promptly<T>(read: BoxFuture<'_, Result<T>>) -> Option<T> {
    let late = |_| Err(Error::unavailable(format!("no answer within {DETAIL_DEADLINE:?}")));
    let result = tokio::time::timeout(DETAIL_DEADLINE, read).await.unwrap_or_else(late);
    result.inspect_err(|error| tracing::debug!(error = error.to_string(), "a description lacks a part")).ok()
}
