//! Whether a Shoot, or each in the fleet, has a backup to rely on. Anyone may have written its ShootState.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::join_all;
use jiff::Timestamp;
use serde_json::Value;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use super::inspect;
use crate::{
    error::{Error, Result},
    landscape::{Connection, Filter},
    operations::{
        Context,
        lists::{List, Page, PageRequest, Position, Query, Source},
        placement::Placement,
    },
    resources::{
        Key, Meta, Object, Unreadable,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Seed, Shoot, ShootState, TIMESTAMP_ANNOTATION},
        json,
        machines::Machine,
    },
    rules::backup::{
        content::Content,
        keys,
        readiness::{self, Freshness, Outline},
    },
};

/// For the ShootStates of one page. What has been read by then is remembered for the next call.
const PAGE_DEADLINE: Duration = Duration::from_secs(10);
/// Across all callers, since each takes several times its size in memory.
const CONCURRENT_READS: usize = 2;
const REMEMBERED: u64 = 50_000;

/// Each with the `resourceVersion` of its ShootState.
#[derive(Debug)]
pub struct Outlines {
    known: moka::future::Cache<Key, (Box<str>, Arc<Outline>)>,
    reads: Semaphore,
}

impl Default for Outlines {
    fn default() -> Self {
        Self { known: moka::future::Cache::new(REMEMBERED), reads: Semaphore::new(CONCURRENT_READS) }
    }
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub key: Key,
    pub shoot: Option<Arc<Shoot>>,
    pub state: Option<Arc<ShootState>>,
    pub freshness: Freshness,
    pub reason: &'static str,
}

#[derive(Debug)]
pub struct Readiness {
    pub standing: Standing,
    pub saved: Option<Arc<Outline>>,
    /// Only where one Shoot is asked about.
    pub live: Option<Outline>,
    pub lost_keys: Vec<String>,
    pub unsaved_machines: Option<Vec<String>>,
    /// If a seed to move to was named.
    pub obstacles: Option<Vec<String>>,
    /// Why a part is missing.
    pub gaps: Vec<Error>,
}

#[derive(Debug)]
pub struct Fleet {
    pub list: List<Readiness>,
    /// In the order of [`Freshness::ALL`], before the filter by it.
    pub counts: [usize; 4],
    pub sources: Vec<Source>,
}

impl Standing {
    fn new(
        context: &Context,
        key: Key,
        shoot: Option<Arc<Shoot>>,
        state: Option<Arc<ShootState>>,
        is_managed: bool,
    ) -> Self {
        let (meta, period) = (state.as_deref().map(Object::meta), context.settings.backup_period);
        let (freshness, reason) = readiness::freshness(shoot.as_deref(), meta, is_managed, period, Timestamp::now());
        Self { key, shoot, state, freshness, reason }
    }

    pub fn seed(&self) -> &str {
        self.shoot.as_deref().and_then(Shoot::seed_name).unwrap_or_default()
    }

    pub fn save_time(&self) -> Option<Timestamp> {
        self.state.as_ref()?.metadata.annotated_time(TIMESTAMP_ANNOTATION)
    }

    pub fn is_simulated(&self) -> bool {
        self.shoot
            .as_deref()
            .map(Object::meta)
            .or(self.state.as_deref().map(Object::meta))
            .is_some_and(Meta::is_simulated)
    }
}

impl Readiness {
    fn new(context: &Context, standing: Standing, saved: Result<Option<Arc<Outline>>>, target: &str) -> Result<Self> {
        let obstacles = standing.shoot.as_deref().filter(|_| !target.is_empty()).map(|shoot| {
            let seeds = context.landscape.garden.cache::<Seed>();
            let [from, to] = [standing.seed(), target].map(|name| seeds.fresh()?.get(&Key::cluster_scoped(name)));
            Result::<_>::Ok(readiness::obstacles(shoot, from?.as_deref(), target, to?.as_deref()))
        });
        let obstacles = obstacles.transpose()?;
        let (saved, gaps) = saved.map_or_else(|error| (None, vec![error]), |saved| (saved, Vec::new()));
        Ok(Self { standing, saved, live: None, lost_keys: Vec::new(), unsaved_machines: None, obstacles, gaps })
    }

    /// With a ShootState that could not be read, nothing is known.
    fn compare_machines<'a>(&mut self, live: impl Iterator<Item = &'a str>) {
        let is_unsaved = |name: &&str| self.saved.as_ref().is_none_or(|saved| !saved.machines.contains(*name));
        self.unsaved_machines = self.gaps.is_empty().then(|| live.filter(is_unsaved).map(str::to_owned).collect());
    }

    fn add_obstacle(&mut self, obstacle: Option<String>) {
        if let Some(obstacles) = &mut self.obstacles {
            obstacles.extend(obstacle);
        }
    }
}

/// Reads everything live, and also what a backup would hold now.
pub async fn of_shoot(context: &Context, key: &Key, target: &str) -> Result<Readiness> {
    let garden = &context.landscape.garden;
    let (shoot, state) = tokio::try_join!(garden.get::<Shoot>(key), garden.get::<ShootState>(key))?;
    if shoot.is_none() && state.is_none() {
        return Err(Error::NotFound(format!("neither a Shoot nor a ShootState {key} exists in the garden")));
    }
    let seed = shoot.as_ref().and_then(|shoot| shoot.view.seed_name()).unwrap_or_default();
    let is_managed = garden.get::<ManagedSeed>(&Key::new(GARDEN_NAMESPACE, seed)).await?.is_some();
    let views = (shoot.as_ref().map(|it| it.view.clone().into()), state.as_ref().map(|it| it.view.clone().into()));
    let standing = Standing::new(context, key.clone(), views.0, views.1, is_managed);
    let saved = state.as_ref().map(|state| outline(context, &state.json)).transpose();
    let mut readiness = Readiness::new(context, standing, saved, target)?;
    let Some(shoot) = shoot else { return Ok(readiness) };

    let max_bytes = context.settings.limits.machine_state_bytes.get();
    let live = inspect::on_seed(context, &shoot.view).await;
    match live.and_then(|live| Ok((Outline::of(&live, inspect::size_of(&live, key), max_bytes)?, live))) {
        Ok((outline, live)) => {
            let saved = state.and_then(|state| Content::saved_in(&state.json).ok()).unwrap_or_default();
            readiness.lost_keys = keys::dropped(&saved, &live, &shoot.json);
            let lost = readiness.lost_keys.join(", ");
            readiness.add_obstacle((!lost.is_empty()).then(|| format!("its seed has lost {lost}; restore that first")));
            readiness.add_obstacle(outline.excess(context.settings.max_backup_bytes));
            readiness.compare_machines(outline.machines.iter().map(AsRef::as_ref));
            readiness.live = Some(outline);
        }
        Err(error) => {
            readiness.add_obstacle(Some("its state could not be read from its seed".into()));
            readiness.gaps.push(error);
        }
    }
    Ok(readiness)
}

/// Judges all from the caches, and reads only the ShootStates on the page that have changed.
pub async fn of_fleet(
    context: &Context,
    query: &Query,
    only: Option<Freshness>,
    page: &PageRequest,
    target: &str,
) -> Result<Fleet> {
    let garden = &context.landscape.garden;
    if garden.started_cache::<ShootState>().is_none() || garden.started_cache::<ManagedSeed>().is_none() {
        // Without the right, a watch would fail for as long as the server runs.
        let (states, seeds) = (ShootState::KIND, ManagedSeed::KIND);
        tokio::try_join!(
            garden.list_everywhere(&states, Filter::Name("-")),
            garden.list_json(&seeds, GARDEN_NAMESPACE, Filter::Name("-"))
        )?;
    }
    tokio::join!(garden.cache::<ShootState>().tried(), garden.cache::<ManagedSeed>().tried());
    let sources = vec![Source::of("garden", &garden.cache::<Shoot>()).and(&garden.cache::<ShootState>())];
    let mut unreadable = Vec::new();
    let all = survey(context, query, &mut unreadable)?;
    let wanted = all.iter().filter(|standing| only.is_none_or(|only| standing.freshness == only));
    let page = page.cut(wanted.map(|standing| (Position::new(&standing.key, ""), standing)), Clone::clone);

    let deadline = Instant::now() + PAGE_DEADLINE;
    let rows = join_all(page.items.iter().map(|standing| of_row(context, standing.clone(), target, deadline))).await;
    let items = rows.into_iter().collect::<Result<_>>()?;
    let page = Page { items, next_token: page.next_token, total: page.total };
    Ok(Fleet { list: List { page, unreadable }, counts: count(&all), sources: query.visibility.shown(sources) })
}

/// Starts the watches that the fleet's readiness needs.
pub fn watch(garden: &Arc<Connection>) {
    garden.cache::<ShootState>();
    garden.cache::<ManagedSeed>();
}

/// For metrics. `None` unless this process watches ShootStates.
pub fn counts(context: &Context) -> Option<[usize; 4]> {
    let garden = &context.landscape.garden;
    garden.started_cache::<ShootState>().zip(garden.started_cache::<ManagedSeed>())?;
    survey(context, &Query::default(), &mut Vec::new()).ok().map(|all| count(&all))
}

fn count(all: &[Standing]) -> [usize; 4] {
    Freshness::ALL.map(|freshness| all.iter().filter(|standing| standing.freshness == freshness).count())
}

fn survey(context: &Context, query: &Query, unreadable: &mut Vec<Arc<Unreadable>>) -> Result<Vec<Standing>> {
    let garden = &context.landscape.garden;
    let managed = garden.cache::<ManagedSeed>().fresh_or_unserved()?.keys(|_| true);
    let managed: BTreeSet<&str> = managed.iter().map(|key| key.name.as_str()).collect();
    let (shoots, states) = (garden.cache::<Shoot>(), garden.cache::<ShootState>());
    let (shoots, states) = (shoots.last_known()?, states.last_known()?);
    let of_shoot = |(key, shoot): (&Key, &Arc<Shoot>)| {
        let is_managed = shoot.seed_name().is_some_and(|seed| managed.contains(seed));
        Standing::new(context, key.clone(), Some(Arc::clone(shoot)), states.get(key).ok().flatten(), is_managed)
    };
    let mut all: Vec<_> = query.candidates(&shoots, unreadable).map(of_shoot).collect();
    let orphans = query.candidates(&states, unreadable).filter(|(key, _)| shoots.entry(key).is_none());
    all.extend(orphans.map(|(key, state)| Standing::new(context, key.clone(), None, Some(Arc::clone(state)), false)));
    all.retain(|standing| query.is_about_seed(standing.seed()));
    Ok(all)
}

async fn of_row(context: &Context, standing: Standing, target: &str, deadline: Instant) -> Result<Readiness> {
    let late = |_| Err(Error::Unavailable("its ShootState has not been read yet; ask again".into()));
    let saved = timeout_at(deadline, remembered_outline(context, &standing)).await.unwrap_or_else(late);
    let mut readiness = Readiness::new(context, standing, saved, target)?;
    readiness.add_obstacle(readiness.saved.as_ref().and_then(|saved| saved.excess(context.settings.max_backup_bytes)));
    // A seed that this server does not know leaves the machines open, and is no fault of the Shoot's.
    let placement = readiness.standing.shoot.as_ref().and_then(|shoot| Placement::of(&context.landscape, shoot).ok());
    if let Some(Placement { seed, namespace, .. }) = placement {
        match seed
            .cache::<Machine>()
            .fresh_or_unserved()
            .and_then(|all| all.select(&namespace, Machine::is_worth_saving))
        {
            Ok(machines) => readiness.compare_machines(machines.iter().map(|machine| machine.metadata.name.as_str())),
            Err(error) => readiness.gaps.push(error),
        }
    }
    Ok(readiness)
}

async fn remembered_outline(context: &Context, Standing { key, state, .. }: &Standing) -> Result<Option<Arc<Outline>>> {
    let (Some(state), Outlines { known, reads }) = (state, &*context.backup_outlines) else { return Ok(None) };
    if let Some((_, outline)) = known.get(key).await.filter(|(version, _)| *version == state.metadata.resource_version)
    {
        return Ok(Some(outline));
    }
    let _turn = reads.acquire().await;
    let Some(whole) = context.landscape.garden.get_json(&ShootState::KIND, key).await? else { return Ok(None) };
    let (version, outline) = (json::text(&whole, "/metadata/resourceVersion").into(), outline(context, &whole)?);
    known.insert(key.clone(), (version, Arc::clone(&outline))).await;
    Ok(Some(outline))
}

fn outline(context: &Context, state: &Value) -> Result<Arc<Outline>> {
    let max_bytes = context.settings.limits.machine_state_bytes.get();
    Outline::of(&Content::saved_in(state)?, json::size(state), max_bytes).map(Arc::new)
}
