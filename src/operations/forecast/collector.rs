//! Collects the events of a forecast from the caches.

use std::{collections::HashMap, sync::Arc};

use super::query::{AffectedObject, ForecastEntry, ForecastQuery, Gap};
use crate::{
    error::{Error, Result},
    landscape::Cache,
    operations::{
        garden::{Garden, Read, project_stale::find_use, shoot_quota},
        kubermatic::{self, clusters},
        lists::{Page, PageRequest, Query},
        long_work::Budget,
        offers::Offers,
    },
    resources::{
        Key, View,
        gardener::{Shoot, project::Project},
    },
    rules::{
        admission,
        fleet::{Member, facets, filter::is_wanted},
        forecast::{self, EditEffect, EventKind, ForecastEvent, Period},
        hibernation,
        references::Trust,
    },
};

/// Once there are this many events, those that cannot be on the page are only counted.
const EVENTS_KEPT: usize = 10_000;
/// The versions and terms that are checked for one namespace, unless the query is about that alone. This is about
/// half a second of work, and hundreds of times what a large project needs.
const NAMESPACE_SHARE: usize = 50_000_000;
const ASK_FOR_LESS: &str = "choose an earlier time or a namespace";

/// A forecast that is being worked out. What fails for one object becomes a gap, and the rest goes on.
pub struct Collector {
    garden: Garden,
    trust: Result<Trust>,
    pub query: ForecastQuery,
    pub period: Period,
    pub entries: Vec<ForecastEntry>,
    /// How many events are no longer in `entries`.
    dropped: usize,
    pub gaps: Vec<Gap>,
    /// How much of its share each namespace has used.
    spent: HashMap<String, usize>,
}

impl Collector {
    /// A forecast that has no events yet.
    pub fn new(garden: Garden, trust: Result<Trust>, query: ForecastQuery, period: Period) -> Self {
        Self { garden, trust, query, period, entries: Vec::new(), dropped: 0, gaps: Vec::new(), spent: HashMap::new() }
    }

    /// The Shoots that the query is about. Each that is unreadable becomes a gap.
    pub fn select_shoots(&mut self, cache: &Cache<Shoot>) -> Result<Vec<Arc<Shoot>>> {
        let query = &self.query.objects;
        let is_asked_for =
            |shoot: &Shoot| !shoot.metadata.is_deleting() && query.filter.matches(&facets::of_shoot(shoot));
        let mut unreadable = Vec::new();
        let snapshot = cache.last_known()?;
        let candidates = query.candidates(&snapshot, &mut unreadable).map(|(_, shoot)| shoot);
        let shoots = candidates.filter(|shoot| is_asked_for(shoot)).cloned().collect();
        self.gaps.extend(unreadable.iter().map(|object| Gap { key: object.key.clone(), problem: object.message() }));
        Ok(shoots)
    }

    /// Adds the events of each Shoot, as far as `page` needs them.
    pub fn add_shoots(&mut self, shoots: &[Arc<Shoot>], page: &PageRequest, budget: &Budget) -> Result<()> {
        let mut live = Offers::live(self.garden.cluster(), &self.period);
        let edit = self.query.edit.as_ref();
        let mut edited = edit.map(|edit| Offers::edited(self.garden.cluster(), &self.period, edit)).transpose()?;
        for shoot in shoots {
            self.add_shoot(shoot, &mut live, edited.as_mut(), budget);
            budget.check(ASK_FOR_LESS)?;
            if self.entries.len() > EVENTS_KEPT {
                let kept = self.cut(&page.with_next_row()).items;
                self.dropped += self.entries.len() - kept.len();
                self.entries = kept;
            }
        }
        Ok(())
    }

    /// One page of the events so far.
    pub fn cut(&self, page: &PageRequest) -> Page<ForecastEntry> {
        let positions = self.entries.iter().map(|entry| (entry.position(*self.period.start()), entry));
        let page = page.cut(positions, ForecastEntry::clone);
        Page { total: page.total + self.dropped, ..page }
    }

    fn add_shoot(&mut self, shoot: &Arc<Shoot>, live: &mut Offers, edited: Option<&mut Offers>, budget: &Budget) {
        let object = AffectedObject::cluster(Member::Shoot(Arc::clone(shoot)));
        let trust = self.trust.as_ref().map_err(Error::clone);
        let quotas = trust.and_then(|trust| shoot_quota::cached_quotas(&self.garden, trust, shoot));
        let expiry = quotas.and_then(|quotas| forecast::expiry(shoot, &quotas, &self.period));
        let expiry = self.or_gap(&object.key, expiry);
        // Nothing happens to a Shoot after it has expired.
        let lifetime = *self.period.start()..=expiry.as_ref().map_or(*self.period.end(), |expiry| expiry.time);
        let hibernations = self.hibernations(&object.key, shoot, &lifetime);
        for event in hibernations.into_iter().chain(forecast::credentials(shoot, &lifetime)).chain(expiry) {
            self.add(&object, event, EditEffect::None);
        }

        let is_shared = self.query.objects.filter.namespace.is_empty();
        let used = self.spent.entry(object.key.namespace.clone()).or_default();
        let mut spend = |cost: usize| {
            *used = used.saturating_add(cost);
            if is_shared && *used > NAMESPACE_SHARE {
                return Err(Error::too_many("its namespace takes too long to foresee with others; ask for it alone"));
            }
            budget.check(ASK_FOR_LESS)
        };
        let mut upgrades = |offers: &mut Offers| {
            spend(0)?;
            let catalog = offers.offer_for(shoot, &mut spend)?;
            forecast::upgrades(shoot, catalog, &lifetime, &mut spend)
        };
        let before = upgrades(live);
        let after = edited.map(&mut upgrades);
        let after = after.map(|after| if before.is_ok() { self.or_gap(&object.key, after) } else { Vec::new() });
        let before = self.or_gap(&object.key, before);

        for (event, effect) in forecast::compare(&before, after.as_ref().unwrap_or(&before)) {
            self.add(&object, event, effect);
        }
    }

    /// Follows the Shoot's schedules, unless the query has no use for them.
    fn hibernations(&mut self, key: &Key, shoot: &Shoot, lifetime: &Period) -> Vec<ForecastEvent> {
        let is_wanted = |kind| self.query.wants(kind, EditEffect::None);
        if !is_wanted(EventKind::Hibernate) && !is_wanted(EventKind::Wake) {
            return Vec::new();
        }
        let deadline = hibernation::deadline(self.garden.policy());
        let (mut events, cut_off) = self.or_gap(key, forecast::hibernations(shoot, deadline, lifetime));
        if let Some(time) = cut_off {
            let problem = format!("its schedules fire too often to follow beyond {time}");
            self.gaps.push(Gap { key: key.clone(), problem });
        }
        // A Shoot that is asleep can still be woken. From its first hibernation on, nothing would happen.
        let first_hibernation = events.iter().position(|event| event.detail.kind() == EventKind::Hibernate);
        if let Some(first) = first_hibernation
            && let Some(obstacle) = admission::hibernation::obstacle(shoot).filter(|obstacle| obstacle.is_lasting)
        {
            let problem = format!("its hibernation would be refused, because {}", obstacle.reason);
            self.gaps.push(Gap { key: key.clone(), problem });
            events.truncate(first);
        }
        events
    }

    /// Adds the automatic updates of each KKP Cluster.
    pub fn add_clusters(&mut self) {
        let Some(query) = self.query.clusters.clone() else { return };
        let context = Arc::clone(self.garden.context());
        let (found, unreadable) = self.or_gap(&Key::default(), clusters::find(&context, &query));
        self.gaps.extend(unreadable.iter().map(|object| Gap { key: object.key.clone(), problem: object.message() }));
        for source in clusters::sources(&context, &query).into_iter().filter(|source| source.stale) {
            let has_clusters = found.iter().any(|(_, seed, _)| *seed == source.name);
            let problem = format!("the KKP Clusters of seed {} are out of date, as it does not answer", source.name);
            self.gaps.extend(has_clusters.then(|| Gap { key: Key::default(), problem }));
        }
        if found.is_empty() {
            return;
        }
        let settings = self.or_gap(&Key::default(), kubermatic::version_settings(&context));
        for (_, seed, cluster) in found.into_iter().filter(|(.., cluster)| !cluster.metadata.is_deleting()) {
            let events = forecast::cluster_upgrades(&cluster, &settings, *self.period.start());
            let object = AffectedObject::cluster(Member::Cluster { seed, cluster });
            for event in events {
                self.add(&object, event, EditEffect::None);
            }
        }
    }

    /// Adds the deletion of each Project that nothing uses.
    pub async fn add_projects(&mut self) {
        let is_asked_for = |project: &Project| is_about(&self.query.objects, project);
        let projects = self.garden.list(Read::Cached, None, is_asked_for).await;
        for project in self.or_gap(&Key::default(), projects) {
            let deletion = forecast::project_deletion(&project, &self.garden.policy().project, &self.period);
            let Some(deletion) = deletion else { continue };
            let key = Key::new(&project.spec.namespace, &project.metadata.name);
            let is_unused = find_use(&self.garden, Read::Cached, &project).await.map(|found| found.is_none());
            if self.or_gap(&key, is_unused) {
                let object = AffectedObject { key, member: None, simulated: project.metadata.is_simulated() };
                self.add(&Arc::new(object), deletion, EditEffect::None);
            }
        }
    }

    fn add(&mut self, object: &Arc<AffectedObject>, event: ForecastEvent, effect: EditEffect) {
        if self.query.wants(event.detail.kind(), effect) {
            self.entries.push(ForecastEntry { object: Arc::clone(object), event, effect });
        }
    }

    /// Turns an error into a gap, and goes on as if there were nothing.
    fn or_gap<T: Default>(&mut self, key: &Key, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.gaps.push(Gap { key: key.clone(), problem: self.query.objects.visibility.explain(&error) });
            T::default()
        })
    }
}

/// Whether the query selects this Project. A Project is on no seed.
fn is_about(Query { filter, visibility, .. }: &Query, project: &Project) -> bool {
    let namespace = project.owned_namespace().filter(|namespace| visibility.includes(namespace));
    namespace.is_some_and(|namespace| is_wanted(&filter.namespace, namespace))
        && is_wanted(&filter.name, &project.metadata.name)
        && filter.seed.is_empty()
        && !project.metadata.is_deleting()
}
