//! Gathers what a scrape of the fleet reports, from the caches.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    Context,
    fleet::{
        members::{self, FleetQuery, Members},
        projects::Projects,
        verdicts::FleetJudge,
    },
    kubermatic::backups,
    lists::wait_for_caches,
    offers::Offers,
};
use crate::{
    error::Result,
    landscape::{Cache, Connection},
    resources::{
        View,
        annotations::TIMESTAMP_ANNOTATION,
        gardener::{
            GARDEN_NAMESPACE, Seed, Shoot, ShootState,
            bindings::{Binding, CredentialsBinding, SecretBinding},
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
            gardenlets::{Gardenlet, ManagedSeedShoot},
            project::Project,
        },
        rollout::Rollout,
    },
    rules::{
        backup::{
            readiness::{self, Findings, Freshness},
            restore_mark::RestoreMark,
        },
        fleet::Member,
        fleet_metrics::{ClusterFacts, Garden, Scrape, SeedFacts, ShootFacts},
        inventory,
    },
};

/// What a caller may read beside clusters.
#[derive(Debug)]
pub struct Readable {
    pub projects: Projects,
    pub seeds: bool,
    pub managed_seeds: bool,
    pub gardenlets: bool,
    pub rollouts: bool,
}

/// Waits for the caches that a scrape needs. They start with the first one.
pub async fn load_caches(context: &Context) {
    let garden = &context.landscape.garden;
    let own = [
        garden.cache::<Project>().tried(),
        garden.cache::<SecretBinding>().tried(),
        garden.cache::<CredentialsBinding>().tried(),
        optional::<ManagedSeedShoot>(garden).tried(),
        optional::<Gardenlet>(garden).tried(),
        optional::<Rollout>(garden).tried(),
        optional::<ShootState>(garden).tried(),
    ];
    wait_for_caches(own.into_iter().chain(Offers::start_caches(garden)).chain(backups::start_caches(context))).await;
}

/// The cache of a kind that Espalier may lack the right to. One that a controller has started is shared.
fn optional<K: View>(garden: &Arc<Connection>) -> Arc<Cache<K>> {
    garden.started_cache().unwrap_or_else(|| garden.optional_cache_of(&K::KIND))
}

/// Takes all that the caller may see out of the caches.
pub fn gather(context: &Context, query: &FleetQuery, readable: &Readable) -> Result<Scrape> {
    let garden = &context.landscape.garden;
    let members = members::select(context, query)?;
    let managed_seeds = last_known(&optional::<ManagedSeedShoot>(garden), true);
    let seeds = last_known(&garden.cache::<Seed>(), readable.seeds);
    let mut joins = Joins {
        context,
        judge: FleetJudge::new(context),
        offers: Offers::at(garden, Timestamp::now()),
        projects: &readable.projects,
        seeds: seeds.iter().map(|seed| (seed.metadata.name.as_str(), seed)).collect(),
        managed_seeds: managed_seeds.iter().map(|seed| seed.metadata.name.as_str()).collect(),
        seed_shoots: managed_seeds.iter().map(|seed| seed.spec.shoot.name.as_str()).collect(),
        states: optional(garden),
        secret_bindings: garden.cache(),
        credentials_bindings: garden.cache(),
    };

    let count = members.all.len();
    let mut scrape =
        Scrape { clusters: Vec::with_capacity(count), shoots: Vec::with_capacity(count), ..Scrape::default() };
    let mut load: HashMap<&str, usize> = HashMap::new();
    for member in &members.all {
        scrape.clusters.push(joins.cluster_facts(member));
        if let Member::Shoot(shoot) = member {
            scrape.shoots.push(joins.shoot_facts(shoot));
            // A part of the count must not pass for the whole.
            *load.entry(&shoot.spec.seed_name).or_default() += usize::from(query.shoots.spans_the_fleet());
        }
    }
    let with_load = |seed: &Arc<Seed>| SeedFacts {
        seed: Arc::clone(seed),
        shoots: load.get(seed.metadata.name.as_str()).copied().unwrap_or_default(),
    };
    scrape.seeds = seeds.iter().map(with_load).collect();
    scrape.garden = Garden {
        projects: readable.projects.all_readable().cloned().collect(),
        managed_seeds: if readable.managed_seeds { managed_seeds.clone() } else { Vec::new() },
        gardenlets: last_known(&optional(garden), readable.gardenlets),
        rollouts: last_known(&optional(garden), readable.rollouts),
        sources: sources(context, query, &members),
    };
    Ok(scrape)
}

/// The objects of a cache, if the caller may read them. [`sources`] tells of a cache that has none because it fails.
fn last_known<K: View>(cache: &Cache<K>, may_read: bool) -> Vec<Arc<K>> {
    let objects = cache.last_known().ok().filter(|_| may_read);
    objects.map(|objects| objects.readable().cloned().collect()).unwrap_or_default()
}

/// Whether each cluster and each kind is stale. A cluster that cannot be decoded is missing from every series.
fn sources(context: &Context, query: &FleetQuery, members: &Members) -> Vec<(String, bool)> {
    let garden = &context.landscape.garden;
    let caches = [
        garden.cache::<Seed>().untyped(),
        garden.cache::<Project>().untyped(),
        garden.cache::<CloudProfile>().untyped(),
        garden.cache::<NamespacedCloudProfile>().untyped(),
        garden.cache::<SecretBinding>().untyped(),
        garden.cache::<CredentialsBinding>().untyped(),
        optional::<ManagedSeedShoot>(garden).untyped(),
        optional::<Gardenlet>(garden).untyped(),
        optional::<Rollout>(garden).untyped(),
        optional::<ShootState>(garden).untyped(),
    ];
    let clusters = members.sources.iter().map(|source| (format!("cluster/{}", source.name), source.stale));
    let kinds = caches.iter().map(|cache| (cache.kind().plural.to_string(), cache.staleness().is_some()));
    let of_kkp = query.clusters.as_ref().map(|_| ("etcdbackupconfigs".to_owned(), backups::is_any_stale(context)));
    clusters.chain(kinds).chain(of_kkp).chain([("unreadable".to_owned(), !members.unreadable.is_empty())]).collect()
}

/// Looks up the objects that belong to a cluster.
struct Joins<'a> {
    context: &'a Context,
    judge: FleetJudge<'a>,
    offers: Offers,
    projects: &'a Projects,
    seeds: HashMap<&'a str, &'a Arc<Seed>>,
    managed_seeds: BTreeSet<&'a str>,
    /// The names of the Shoots in the namespace `garden` that are seeds.
    seed_shoots: BTreeSet<&'a str>,
    states: Arc<Cache<ShootState>>,
    secret_bindings: Arc<Cache<SecretBinding>>,
    credentials_bindings: Arc<Cache<CredentialsBinding>>,
}

/// When a cluster was last backed up, and whether that is too long ago.
type BackupAge = (Option<Timestamp>, Option<Freshness>);

impl Joins<'_> {
    fn shoot_facts(&self, shoot: &Arc<Shoot>) -> ShootFacts {
        let meta = &shoot.metadata;
        let credentials = credentials_namespace(&self.secret_bindings, shoot)
            .or_else(|| credentials_namespace(&self.credentials_bindings, shoot));
        ShootFacts {
            shoot: Arc::clone(shoot),
            project: self.project_of(shoot).into(),
            payer: self.projects.readable_of(credentials.as_ref().unwrap_or(&meta.namespace)).cloned(),
            seed: self.seeds.get(shoot.spec.seed_name.as_str()).copied().cloned(),
            is_seed: meta.namespace == GARDEN_NAMESPACE && self.seed_shoots.contains(meta.name.as_str()),
        }
    }

    fn cluster_facts(&mut self, member: &Member) -> ClusterFacts {
        let now = self.judge.now();
        let (project, forced_upgrade, (last_backup, freshness)) = match member {
            Member::Shoot(shoot) => {
                let forced = self.offers.of(shoot).ok().and_then(|it| inventory::forced_upgrade(shoot, &it.offer, now));
                (self.project_of(shoot).into(), forced, self.backup_age(shoot).unwrap_or_default())
            }
            Member::Cluster { seed, cluster } => {
                let backups = backups::readiness(self.context, seed, cluster, now);
                (cluster.project().into(), None, (backups.last, backups.freshness))
            }
        };
        let expected = freshness.filter(|it| matches!(it, Freshness::Fresh | Freshness::Overdue));
        ClusterFacts {
            member: member.clone(),
            project,
            attention: self.judge.attention(member).level,
            forced_upgrade,
            last_backup,
            is_backup_overdue: expected.map(|freshness| freshness == Freshness::Overdue),
        }
    }

    fn project_of<'s>(&'s self, shoot: &'s Shoot) -> &'s str {
        self.projects.name_of(&shoot.metadata.namespace).unwrap_or(&shoot.metadata.namespace)
    }

    /// `None` if the ShootStates cannot be read.
    fn backup_age(&self, shoot: &Shoot) -> Option<BackupAge> {
        let state = self.states.fresh().ok()?.get(&shoot.metadata.key()).ok()?;
        let state = state.as_deref().map(View::meta);
        let is_managed = shoot.seed_name().is_some_and(|seed| self.managed_seeds.contains(seed));
        let period = self.context.settings.backups.period;
        let (by_age, _) = readiness::freshness(Some(shoot), state, is_managed, period, self.judge.now());
        let findings = Findings { restored: state.and_then(RestoreMark::on), ..Findings::default() };
        Some(match findings.unconfirmed() {
            Some(restored) => (restored.version_time(), Some(Freshness::Overdue)),
            None => (state.and_then(|state| state.annotated_time(TIMESTAMP_ANNOTATION)), Some(by_age)),
        })
    }
}

/// The namespace of the credentials that the Shoot's binding of this kind names.
fn credentials_namespace<B: Binding>(bindings: &Cache<B>, shoot: &Shoot) -> Option<String> {
    let key = B::key_in(shoot)?;
    let binding = bindings.last_known().ok()?.get(&key).ok()??;
    Some(binding.credentials_key().namespace)
}
