//! What is due in the fleet, from the caches.

pub mod profiles;

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::sync::CancellationToken;

use self::profiles::{Edit, Offers};
use super::{
    Context,
    garden::{Garden, Read, project::stale::find_use, shoot_lifetime},
    lists::{Page, PageRequest, Position, Query, Source},
};
use crate::{
    error::{Error, Result},
    landscape::Connection,
    resources::{
        Key, Object,
        gardener::{
            Shoot,
            bindings::{CredentialsBinding, Quota, SecretBinding},
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
            plant::Plant,
            project::Project,
            seed::BackupEntry,
        },
        kubernetes::Namespace,
    },
    rules::{
        fleet::{facets, filter::is_wanted},
        forecast::{self, Event, Period, What},
        policy::{days, end_of},
    },
};

const DEFAULT_DAYS: u32 = 7;
const MAX_DAYS: u32 = 366;
/// About 100 MB while a request lasts.
const MAX_EVENTS: usize = 500_000;
const WORK_DEADLINE: Duration = Duration::from_secs(20);
/// More would only take the cores from other calls.
static TURNS: Semaphore = Semaphore::const_new(2);
const CACHE_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Request {
    pub query: Query,
    pub until: Option<Timestamp>,
    /// Empty for all.
    pub kinds: Vec<String>,
    pub edit: Option<Edit>,
    pub changes_only: bool,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub subject: Arc<Subject>,
    pub event: Event,
    pub effect: Effect,
}

#[derive(Debug)]
pub struct Subject {
    /// A Project's is its namespace and its name.
    pub key: Key,
    pub shoot: Option<Arc<Shoot>>,
    pub simulated: bool,
}

/// Of the edit on an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Added,
    Removed,
}

#[derive(Debug)]
pub struct Forecast {
    pub page: Page<Row>,
    pub until: Timestamp,
    /// What could not be foreseen, and why.
    pub gaps: Vec<(Key, String)>,
    pub source: Source,
}

pub async fn forecast(context: &Arc<Context>, request: Request, page: PageRequest) -> Result<Forecast> {
    let now = end_of(Timestamp::now(), Duration::ZERO);
    let until = request.until.unwrap_or(end_of(now, days(DEFAULT_DAYS)));
    if !(now..=end_of(now, days(MAX_DAYS + 1))).contains(&until) {
        return Err(Error::invalid("until", format!("must be within the next {MAX_DAYS} days")));
    }
    let garden = Garden(Arc::clone(context));
    load_caches(garden.cluster()).await;
    let cache = garden.cluster().cache::<Shoot>();
    let mut unreadable = Vec::new();
    let shoots: Vec<Arc<Shoot>> = (request.query.candidates(&cache.last_known()?, &mut unreadable))
        .filter(|(_, shoot)| !shoot.metadata.is_deleting() && request.query.filter.matches(&facets::of_shoot(shoot)))
        .map(|(_, shoot)| Arc::clone(shoot))
        .collect();
    let gaps = unreadable.iter().map(|object| (object.key.clone(), object.message())).collect();
    let mut outlook = Outlook { garden, request, period: now..=until, rows: Vec::new(), gaps };
    outlook.add_projects().await;

    // A large fleet takes long enough to hold up other calls.
    let (turn, abandoned, deadline) = (TURNS.acquire().await, CancellationToken::new(), Instant::now() + WORK_DEADLINE);
    let _while_wanted = abandoned.clone().drop_guard();
    let go_on = move || {
        let late = || {
            Error::invalid(
                "until",
                format!("takes over {WORK_DEADLINE:?} to reach; choose an earlier time or a namespace"),
            )
        };
        (!abandoned.is_cancelled() && Instant::now() < deadline).then_some(()).ok_or_else(late)
    };
    let work = move || {
        let _turn = turn;
        outlook.add_shoots(&shoots, &go_on)?;
        let rows = outlook.rows.iter().map(|row| (row.position(now), row));
        let source = outlook.request.query.visibility.shown(vec![Source::of("garden", &cache)]).remove(0);
        Ok(Forecast { page: page.cut(rows, Row::clone), until, gaps: outlook.gaps, source })
    };
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Internal(format!("the forecast failed: {error}")))?
}

/// These start with the first forecast, so a server that is never asked needs neither their memory nor their rights.
async fn load_caches(garden: &Arc<Connection>) {
    let tried = [
        garden.cache::<CloudProfile>().tried(),
        garden.cache::<NamespacedCloudProfile>().tried(),
        garden.cache::<Project>().tried(),
        garden.cache::<Quota>().tried(),
        garden.cache::<SecretBinding>().tried(),
        garden.cache::<CredentialsBinding>().tried(),
        garden.cache::<Namespace>().tried(),
        garden.cache::<BackupEntry>().tried(),
        garden.cache::<Plant>().tried(),
    ];
    // One that has not loaded by then shows as a gap.
    drop(tokio::time::timeout(CACHE_DEADLINE, futures::future::join_all(tried)).await);
}

struct Outlook {
    garden: Garden,
    request: Request,
    period: Period,
    rows: Vec<Row>,
    gaps: Vec<(Key, String)>,
}

impl Outlook {
    fn add_shoots(&mut self, shoots: &[Arc<Shoot>], go_on: &dyn Fn() -> Result<()>) -> Result<()> {
        let (garden, period) = (Garden(Arc::clone(&self.garden.0)), self.period.clone());
        let mut offers = Offers::new(&garden, &period);
        let mut edited =
            self.request.edit.as_ref().map(|edit| Offers::new(&garden, &period).after(edit)).transpose()?;
        let deadline = SignedDuration::try_from(garden.policy().shoot_hibernation.trigger_deadline_duration.0).ok();
        let wants_schedules = !self.request.changes_only && (self.wants("HIBERNATE") || self.wants("WAKE"));
        for shoot in shoots {
            let key = shoot.metadata.key();
            let expiry = shoot_lifetime::cached_quotas(&garden, shoot)
                .and_then(|quotas| forecast::expiry(shoot, &quotas, &period));
            let expiry = self.or_gap(&key, expiry);
            let lifetime = *period.start()..=expiry.as_ref().map_or(*period.end(), |expiry| expiry.time);

            let schedules = wants_schedules.then(|| forecast::hibernations(shoot, deadline, &lifetime)).transpose();
            let (schedules, cut_off) = self.or_gap(&key, schedules).unwrap_or_default();
            self.gaps.extend(
                cut_off.map(|time| (key.clone(), format!("its schedules fire too often to follow beyond {time}"))),
            );
            let upgrades = |offers: &mut Offers| forecast::upgrades(shoot, offers.of(shoot)?, &lifetime, go_on);
            let before = self.or_gap(&key, upgrades(&mut offers));
            let after = edited.as_mut().map_or_else(|| before.clone(), |offers| upgrades(offers).unwrap_or_default());

            let subject =
                Arc::new(Subject { key, shoot: Some(Arc::clone(shoot)), simulated: shoot.metadata.is_simulated() });
            for event in schedules.into_iter().chain(expiry) {
                self.add(&subject, event, Effect::None);
            }
            for event in &after {
                self.add(&subject, event.clone(), if before.contains(event) { Effect::None } else { Effect::Added });
            }
            for event in before.into_iter().filter(|event| !after.contains(event)) {
                self.add(&subject, event, Effect::Removed);
            }
            go_on()?;
            if self.rows.len() > MAX_EVENTS {
                let problem =
                    format!("gives more than {MAX_EVENTS} events; choose an earlier time, fewer kinds or a namespace");
                return Err(Error::invalid("until", problem));
            }
        }
        Ok(())
    }

    async fn add_projects(&mut self) {
        let Query { filter, visibility, .. } = &self.request.query;
        let is_asked_for = |project: &Project| {
            let namespace = project.owned_namespace().filter(|namespace| visibility.includes(namespace));
            namespace.is_some_and(|namespace| is_wanted(&filter.namespace, namespace))
                && is_wanted(&filter.name, &project.metadata.name)
                && filter.seed.is_empty()
                && !project.metadata.is_deleting()
        };
        let projects = self.garden.list(Read::Cached, None, is_asked_for).await;
        for project in self.or_gap(&Key::default(), projects) {
            let Some(event) = forecast::project_deletion(&project, &self.garden.policy().project, &self.period) else {
                continue;
            };
            let key = Key::new(&project.spec.namespace, &project.metadata.name);
            let is_unused = find_use(&self.garden, Read::Cached, &project).await.map(|found| found.is_none());
            if self.or_gap(&key, is_unused) {
                self.add(
                    &Arc::new(Subject { key, shoot: None, simulated: project.metadata.is_simulated() }),
                    event,
                    Effect::None,
                );
            }
        }
    }

    fn add(&mut self, subject: &Arc<Subject>, event: Event, effect: Effect) {
        if self.wants(event.what.kind()) && !(self.request.changes_only && effect == Effect::None) {
            self.rows.push(Row { subject: Arc::clone(subject), event, effect });
        }
    }

    fn wants(&self, kind: &str) -> bool {
        self.request.kinds.is_empty() || self.request.kinds.iter().any(|wanted| wanted == kind)
    }

    fn or_gap<T: Default>(&mut self, key: &Key, result: Result<T>) -> T {
        result
            .map_err(|error| self.gaps.push((key.clone(), self.request.query.visibility.explain(&error))))
            .unwrap_or_default()
    }
}

impl Row {
    /// What is due already has the time of each request, and must keep its place from page to page.
    fn position(&self, now: Timestamp) -> Position<'_> {
        let position = match &self.event.what {
            What::Upgrade(change) => Position::new(&self.subject.key, format!("{} {:?}", change.target, self.effect)),
            What::BlockedUpgrade(failure) => {
                Position::new(&self.subject.key, format!("{} {:?}", failure.0, self.effect))
            }
            other => Position::new(&self.subject.key, other.kind()),
        };
        position.ranked(if self.event.time > now { self.event.time.as_second() } else { 0 })
    }
}
