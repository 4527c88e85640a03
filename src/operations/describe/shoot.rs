//! Describes a Shoot: the Shoot and its control plane live, and its machines from the caches.

use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;

use super::{
    description::Description,
    reads::{self, Workloads, promptly},
};
use crate::{
    error::Result,
    operations::{
        Context,
        backup::inspect,
        fleet::attention::Judge,
        forecast::{self, ForecastQuery},
        lists::{PageRequest, Query, Visibility},
        mcm,
        placement::Placement,
        worker_state,
    },
    resources::{
        FromJson, Key, Parsed, View,
        extensions::namespaced_kinds,
        full::status::StatusOnly,
        gardener::{Shoot, ShootState},
    },
    rules::{
        attention::{self, Reach},
        backup::guards,
        describe::{
            self, Node,
            control_plane::{self, SeedObjects},
        },
        fleet::filter::Filter,
    },
};

const NEXT_EVENTS: i32 = 5;

/// Describes a Shoot. `caller` is whose turn its forecast takes.
pub async fn shoot(context: &Arc<Context>, caller: &str, key: &Key) -> Result<Description> {
    let live = context.landscape.garden.require::<Shoot>(key).await?;
    let status = StatusOnly::from_json(&Shoot::KIND, live.json.clone())?.status;
    let shoot = Arc::new(live.typed.clone());
    let judge = Judge::new(&context.landscape);
    let around = judge.surroundings(&shoot);
    let listed = attention::shoot::judge(&shoot, &around, judge.now);

    let forecast =
        Box::pin(forecast::forecast(context, caller, next_events(key), PageRequest::parse(NEXT_EVENTS, "")?));
    let (control_plane, backup, keys, forecast) = tokio::join!(
        control_plane(context, &shoot, around.reach),
        backup(context, key),
        keys(context, &live, around.reach),
        promptly(forecast)
    );
    let gap = match &forecast {
        Some(forecast) => forecast.gaps.first().map(|gap| gap.problem.as_str()),
        None => Some("it has not answered in time"),
    };
    let gap = gap.map(describe::shoot::incomplete_forecast);
    let root = describe::shoot::root(&shoot, &status, &around, &listed, judge.now);
    let tree = root.with([control_plane, backup]).with(keys).with(gap);
    let next = forecast.map(|forecast| forecast.page.items).unwrap_or_default();
    Ok(Description { next, ..Description::new(&shoot.metadata, tree, listed) })
}

/// Asks for one Shoot's forecast as a tenant would, so that no gap names Espalier's own account.
fn next_events(key: &Key) -> ForecastQuery {
    let Key { namespace, name } = key.clone();
    let visibility = Visibility::In([namespace.clone()].into());
    ForecastQuery::new(Query::new(Filter { namespace, name, ..Filter::default() }, visibility))
}

async fn backup(context: &Context, key: &Key) -> Node {
    let is_its_own = |state: &ShootState| state.metadata.name == key.name;
    let states = promptly(Box::pin(context.landscape.garden.scan(Some(&key.namespace), &is_its_own))).await;
    let Some(states) = states else { return describe::backup::unknown_age() };
    describe::backup::age(states.first().map(|state| state.meta()), context.settings.backups.period, Timestamp::now())
}

/// `None` while the seed is not expected to have all keys, or cannot be asked.
async fn keys(context: &Context, shoot: &Parsed<Shoot>, reach: Reach) -> Option<Node> {
    guards::check_shoot(&shoot.typed).ok().filter(|()| reach == Reach::Answering)?;
    Some(describe::backup::keys(promptly(Box::pin(inspect::lost_keys(context, shoot))).await.as_deref()))
}

async fn control_plane(context: &Context, shoot: &Arc<Shoot>, reach: Reach) -> Node {
    let Placement { seed, seed_name, namespace } = match Placement::find(&context.landscape, shoot) {
        Ok(placement) => placement,
        Err(error) => return control_plane::not_shown(&error),
    };
    let now = Timestamp::now();
    let worker = worker_state::last_known(context, shoot).ok();
    let machines = worker.as_ref().map(|worker| describe::machines::nodes(&worker.tree(), now)).unwrap_or_default();
    if let Reach::Silent(since) = reach {
        return control_plane::unreachable(&namespace, &seed_name, since, now, machines);
    }
    let client = context.client(&seed).within(&namespace);
    let extensions = namespaced_kinds().map(|kind| async move { (kind, reads::list(client, kind).await) });
    let (Workloads { deployments, stateful_sets, pods }, extensions) =
        tokio::join!(reads::workloads(client), join_all(extensions));
    // A seed that hangs looks well to the caches for a while.
    if deployments.is_none() && promptly(Box::pin(seed.version())).await.is_none() {
        return control_plane::unreachable(&namespace, &seed_name, None, now, machines);
    }
    let objects = SeedObjects {
        deployments,
        stateful_sets,
        pods,
        extensions,
        machines,
        mcm: mcm::get(context, &shoot.metadata.key()).ok().map(|mcm| mcm.facts),
        unreadable: worker.map(|worker| worker.unreadable).unwrap_or_default(),
    };
    control_plane::tree(&namespace, &seed_name, objects)
}
