//! Whether a Shoot, or each in the fleet, has a backup to rely on. Anyone may have written its ShootState.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::join_all;
use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use super::{inspect, outlines::outline};
use crate::{
    error::{Error, Result},
    landscape::{Connection, Filter},
    operations::{
        Context,
        kubermatic::clusters,
        lists::{List, Page, PageRequest, Position, Query, Source},
        placement::Placement,
        seeds_for_shoots as seeds,
    },
    resources::{
        Key, Meta, Unreadable, View,
        annotations::TIMESTAMP_ANNOTATION,
        gardener::{
            GARDEN_NAMESPACE, ManagedSeed, Seed, Shoot, ShootState,
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
        },
        machines::Machine,
    },
    rules::backup::{
        content::Content,
        divergence, guards, keys,
        readiness::{self, Destination, Findings, Freshness, Outline},
        restore_mark::RestoreMark,
    },
};

/// For the ShootStates of one page. What has been read by then is remembered for the next call.
const PAGE_DEADLINE: Duration = Duration::from_secs(10);
const UNREADABLE_SEED: &str = "its state could not be read from its seed";

/// How fresh the backup of one Shoot is.
#[derive(Clone, Debug)]
pub struct BackupStatus {
    pub key: Key,
    pub shoot: Option<Arc<Shoot>>,
    pub state: Option<Arc<ShootState>>,
    pub findings: Findings,
    /// The verdict on the ShootState's age alone.
    by_age: (Freshness, &'static str),
}

/// Whether one Shoot has a backup to rely on, and whether it could move.
#[derive(Debug)]
pub struct Readiness {
    pub status: BackupStatus,
    /// The outline of the ShootState.
    pub saved: Option<Arc<Outline>>,
    /// The outline of what a backup would hold now. It is read only where one Shoot is asked about.
    pub live: Option<Outline>,
    pub unsaved_machines: Option<Vec<String>>,
    /// What stands against a move, if a seed to move to was named.
    pub obstacles: Option<Vec<String>>,
    /// Why a part is missing.
    pub gaps: Vec<Error>,
}

/// One page of the fleet's readiness.
#[derive(Debug)]
pub struct FleetReadiness {
    pub list: List<Readiness>,
    /// In the order of [`Freshness::ALL`], before the filter by it.
    pub counts: [usize; 4],
    pub sources: Vec<Source>,
}

impl BackupStatus {
    fn new(
        context: &Context,
        key: Key,
        shoot: Option<Arc<Shoot>>,
        state: Option<Arc<ShootState>>,
        is_managed: bool,
    ) -> Self {
        let meta = state.as_deref().map(View::meta);
        let period = context.settings.backups.period;
        let by_age = readiness::freshness(shoot.as_deref(), meta, is_managed, period, Timestamp::now());
        let findings = Findings {
            restored: meta.and_then(RestoreMark::on),
            divergence: None,
            lost_keys: meta.map(|meta| context.lost_keys.of(&key, meta)).unwrap_or_default(),
        };
        Self { key, shoot, state, findings, by_age }
    }

    /// How fresh it is, and why.
    pub fn verdict(&self) -> (Freshness, Cow<'static, str>) {
        let is_at_rest = || self.shoot.as_deref().is_some_and(|shoot| guards::check_shoot(shoot).is_ok());
        if self.findings.casts_doubt() {
            self.findings.weigh(self.by_age, is_at_rest())
        } else {
            (self.by_age.0, self.by_age.1.into())
        }
    }

    fn has(&self, freshness: Freshness) -> bool {
        self.verdict().0 == freshness
    }

    /// The Shoot's seed, or `""`.
    pub fn seed(&self) -> &str {
        self.shoot.as_deref().and_then(Shoot::seed_name).unwrap_or_default()
    }

    /// When the seed last held what the ShootState does. The time of a restore says nothing about that.
    pub fn save_time(&self) -> Option<Timestamp> {
        match self.findings.unconfirmed() {
            Some(restored) => restored.version_time(),
            None => self.state.as_ref()?.metadata.annotated_time(TIMESTAMP_ANNOTATION),
        }
    }

    /// Whether the sandbox made it up.
    pub fn is_simulated(&self) -> bool {
        self.shoot.as_deref().map(View::meta).or(self.state.as_deref().map(View::meta)).is_some_and(Meta::is_simulated)
    }
}

impl Readiness {
    fn new(context: &Context, status: BackupStatus, saved: Result<Option<Arc<Outline>>>, target: &str) -> Result<Self> {
        let obstacles = status.shoot.as_deref().filter(|_| !target.is_empty()).map(|shoot| {
            let seeds = context.landscape.garden.cache::<Seed>();
            let [from, to] = [status.seed(), target].map(|name| seeds.fresh()?.get(&Key::cluster_scoped(name)));
            let to = to?;
            let shoots = context.landscape.garden.cache::<Shoot>();
            let hosted = shoots.last_known()?.referrers(&Key::cluster_scoped(target)).count();
            let allowed = seeds::allowed_for(&context.landscape.garden, shoot)?;
            let destination = Destination { name: target, seed: to.as_deref(), hosted, allowed: &allowed };
            Result::<_>::Ok(readiness::obstacles(shoot, from?.as_deref(), destination))
        });
        let obstacles = obstacles.transpose()?;
        let (saved, gaps) = saved.map_or_else(|error| (None, vec![error]), |saved| (saved, Vec::new()));
        Ok(Self { status, saved, live: None, unsaved_machines: None, obstacles, gaps })
    }

    /// Notes the live machines that the backup lacks. That stays unknown if the ShootState could not be read.
    fn compare_machines<'a>(&mut self, live: impl Iterator<Item = &'a str>) {
        let is_unsaved = |name: &&str| self.saved.as_ref().is_none_or(|saved| !saved.machines.contains(*name));
        self.unsaved_machines = self.gaps.is_empty().then(|| live.filter(is_unsaved).map(str::to_owned).collect());
    }

    /// Adds the obstacles among the findings, once those are complete.
    fn concluded(mut self) -> Self {
        if let Some(obstacles) = &mut self.obstacles {
            obstacles.extend(self.status.findings.obstacles());
        }
        self
    }

    fn add_obstacle(&mut self, obstacle: Option<String>) {
        if let Some(obstacles) = &mut self.obstacles {
            obstacles.extend(obstacle);
        }
    }
}

/// Waits for the caches by which a move to `target` is judged. They start with their first use.
async fn load_profiles(garden: &Arc<Connection>, target: &str) {
    if !target.is_empty() {
        tokio::join!(garden.cache::<CloudProfile>().tried(), garden.cache::<NamespacedCloudProfile>().tried());
    }
}
/// The readiness of one Shoot, from live reads. `target` is the seed that it might move to, or `""`.
pub async fn for_shoot(context: &Context, key: &Key, target: &str) -> Result<Readiness> {
    let garden = &context.landscape.garden;
    let (shoot, state) = tokio::try_join!(garden.get::<Shoot>(key), garden.get::<ShootState>(key))?;
    if shoot.is_none() && state.is_none() {
        return Err(Error::not_found(format!("neither a Shoot nor a ShootState {key} exists in the garden")));
    }
    let seed = shoot.as_ref().and_then(|shoot| shoot.typed.seed_name()).unwrap_or_default();
    let is_managed = garden.get::<ManagedSeed>(&Key::new(GARDEN_NAMESPACE, seed)).await?.is_some();
    let shoot_view = shoot.as_ref().map(|shoot| Arc::new(shoot.typed.clone()));
    let state_view = state.as_ref().map(|state| Arc::new(state.typed.clone()));
    let status = BackupStatus::new(context, key.clone(), shoot_view, state_view, is_managed);
    let max_bytes = context.settings.limits.machine_state_bytes.get();
    let saved = state.as_ref().map(|state| outline(&state.json, max_bytes)).transpose();
    load_profiles(garden, target).await;
    let mut readiness = Readiness::new(context, status, saved, target)?;
    let Some(shoot) = shoot else { return Ok(readiness) };

    let with_outline = |live: Content| {
        let size_bytes = live.size_as_shoot_state(key, Timestamp::now());
        Ok((Outline::new(&live, size_bytes, max_bytes)?, live))
    };
    match inspect::on_seed(context, &shoot.typed).await.and_then(with_outline) {
        Ok((outline, live)) => {
            let saved = state.as_ref().and_then(|state| Content::saved_in(&state.json).ok()).unwrap_or_default();
            let findings = &mut readiness.status.findings;
            findings.lost_keys = if guards::check_shoot(&shoot.typed).is_ok() {
                keys::lost(&saved, &live, &shoot)
            } else {
                keys::dropped(&saved, &live, &shoot.json)
            };
            if findings.restored.is_some() {
                findings.divergence = divergence::from_seed(&saved, &live, max_bytes).ok();
            }
            if let Some(state) = &state {
                context.lost_keys.note(&state.typed.metadata, findings.lost_keys.clone());
            }
            readiness.add_obstacle(outline.excess(context.settings.backups.max_bytes));
            readiness.compare_machines(outline.machines.iter().map(AsRef::as_ref));
            readiness.live = Some(outline);
        }
        Err(error) => {
            readiness.add_obstacle(Some(UNREADABLE_SEED.into()));
            readiness.gaps.push(error);
        }
    }
    Ok(readiness.concluded())
}

/// The readiness of the fleet. It judges from the caches, and reads only the page's ShootStates that have changed.
///
/// The few Shoots with a restored version or with lost keys are compared with their seeds, as one Shoot would be.
pub async fn for_fleet(
    context: &Context,
    query: &Query,
    only: Option<Freshness>,
    page: &PageRequest,
    target: &str,
) -> Result<FleetReadiness> {
    let garden = &context.landscape.garden;
    if clusters::are_the_whole_fleet(context) {
        let list = List { page: Page { items: Vec::new(), next_token: None, total: 0 }, unreadable: Vec::new() };
        return Ok(FleetReadiness { list, counts: [0; 4], sources: Vec::new() });
    }
    if garden.started_cache::<ShootState>().is_none() || garden.started_cache::<ManagedSeed>().is_none() {
        // Without the right, a watch would fail for as long as the server runs.
        let states = ShootState::KIND;
        let seeds = ManagedSeed::KIND;
        tokio::try_join!(
            garden.list_everywhere(&states, Filter::Name("-")),
            garden.list_json(&seeds, GARDEN_NAMESPACE, Filter::Name("-"))
        )?;
    }
    tokio::join!(garden.cache::<ShootState>().tried(), garden.cache::<ManagedSeed>().tried());
    load_profiles(garden, target).await;
    let sources = vec![Source::from_cache("garden", &garden.cache::<Shoot>()).and(&garden.cache::<ShootState>())];
    let mut unreadable = Vec::new();
    let mut all = survey(context, query, &mut unreadable)?;
    let wanted = all.iter().filter(|status| only.is_none_or(|only| status.has(only)));
    let page = page.cut(wanted.map(|status| (Position::new(&status.key, ""), status)), Clone::clone);

    let deadline = Instant::now() + PAGE_DEADLINE;
    let rows = join_all(page.items.iter().map(|status| for_row(context, status.clone(), target, deadline))).await;
    let items: Vec<Readiness> = rows.into_iter().collect::<Result<_>>()?;
    // The counts must agree with the rows, of which some have been looked at more closely.
    for status in all.iter_mut().filter(|status| status.findings.casts_doubt()) {
        if let Some(row) = items.iter().find(|row| row.status.key == status.key) {
            status.clone_from(&row.status);
        }
    }
    let page = Page { items, next_token: page.next_token, total: page.total };
    Ok(FleetReadiness {
        list: List { page, unreadable },
        counts: count(&all),
        sources: query.visibility.shown(sources),
    })
}

/// Starts the watches that the fleet's readiness needs.
pub fn watch(garden: &Arc<Connection>) {
    garden.cache::<ShootState>();
    garden.cache::<ManagedSeed>();
}

/// How many backups have each [`Freshness`], for metrics. `None` unless this process watches ShootStates.
pub fn counts(context: &Context) -> Option<[usize; 4]> {
    let garden = &context.landscape.garden;
    garden.started_cache::<ShootState>().zip(garden.started_cache::<ManagedSeed>())?;
    survey(context, &Query::unrestricted(), &mut Vec::new()).ok().map(|all| count(&all))
}

fn count(all: &[BackupStatus]) -> [usize; 4] {
    Freshness::ALL.map(|freshness| all.iter().filter(|status| status.has(freshness)).count())
}

fn survey(context: &Context, query: &Query, unreadable: &mut Vec<Arc<Unreadable>>) -> Result<Vec<BackupStatus>> {
    let garden = &context.landscape.garden;
    let managed = garden.cache::<ManagedSeed>().fresh_or_unserved()?.keys(|_| true);
    let managed: BTreeSet<&str> = managed.iter().map(|key| key.name.as_str()).collect();
    let shoot_cache = garden.cache::<Shoot>();
    let state_cache = garden.cache::<ShootState>();
    let shoots = shoot_cache.last_known()?;
    let states = state_cache.last_known()?;
    let status_of = |(key, shoot): (&Key, &Arc<Shoot>)| {
        let is_managed = shoot.seed_name().is_some_and(|seed| managed.contains(seed));
        BackupStatus::new(context, key.clone(), Some(Arc::clone(shoot)), states.get(key).ok().flatten(), is_managed)
    };
    let mut all: Vec<_> = query.candidates(&shoots, unreadable).map(status_of).collect();
    let orphans = query.candidates(&states, unreadable).filter(|(key, _)| shoots.entry(key).is_none());
    all.extend(
        orphans.map(|(key, state)| BackupStatus::new(context, key.clone(), None, Some(Arc::clone(state)), false)),
    );
    all.retain(|status| query.is_about_seed(status.seed()));
    Ok(all)
}

async fn for_row(context: &Context, status: BackupStatus, target: &str, deadline: Instant) -> Result<Readiness> {
    if status.findings.casts_doubt() {
        let compare = async {
            let _turn = context.backup_outlines.turn().await;
            Box::pin(for_shoot(context, &status.key, target)).await
        };
        // If this fails, the row still has what the caches tell.
        if let Ok(Ok(compared)) = timeout_at(deadline, compare).await {
            return Ok(Readiness { live: None, ..compared });
        }
    }
    let late = |_| Err(Error::unavailable("its ShootState has not been read yet; ask again"));
    let saved = timeout_at(deadline, remembered_outline(context, &status)).await.unwrap_or_else(late);
    let mut readiness = Readiness::new(context, status, saved, target)?.concluded();
    readiness.add_obstacle(readiness.saved.as_ref().and_then(|saved| saved.excess(context.settings.backups.max_bytes)));
    // A seed that this server does not know leaves the machines open, and is no fault of the Shoot's.
    let placement = readiness.status.shoot.as_ref().and_then(|shoot| Placement::find(&context.landscape, shoot).ok());
    let Some(Placement { seed, namespace, .. }) = placement else {
        readiness.add_obstacle(Some(UNREADABLE_SEED.into()));
        return Ok(readiness);
    };
    match seed.cache::<Machine>().fresh_or_unserved().and_then(|all| all.select(&namespace, Machine::is_worth_saving)) {
        Ok(machines) => readiness.compare_machines(machines.iter().map(|machine| machine.metadata.name.as_str())),
        Err(error) => {
            readiness.add_obstacle(Some(UNREADABLE_SEED.into()));
            readiness.gaps.push(error);
        }
    }

    Ok(readiness)
}

async fn remembered_outline(context: &Context, status: &BackupStatus) -> Result<Option<Arc<Outline>>> {
    let Some(state) = &status.state else { return Ok(None) };
    let max_bytes = context.settings.limits.machine_state_bytes.get();
    context.backup_outlines.get(context.client(&context.landscape.garden), state, max_bytes).await
}
