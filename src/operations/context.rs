//! What every operation works with.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::{
    backup::{history::History, losses::Losses, outlines::Outlines},
    controller_status::ControllerStatuses,
    election::Election,
    fleet::{feeds::Feeds, index::Index},
    kubermatic::batches::Batches,
    long_work::LongWork,
    settings::Settings,
    shadow::Ledger,
};
use crate::{
    error::{Refusal, Result},
    landscape::{
        Client, Connection, Landscape,
        leadership::{LeaderLease, Leadership},
        writer::WritePolicy,
    },
    resources::{
        View,
        gardener::Shoot,
        kubermatic::{ResourceQuota, Seed, UserProjectBinding},
        rbac::{ClusterRole, ClusterRoleBinding, RoleBinding},
        workloads::McmDeployment,
    },
};

/// The clusters, the settings, and the state that the operations of one process share.
#[derive(Clone, Debug)]
pub struct Context {
    pub landscape: Landscape,
    pub settings: Settings,
    pub controllers: Arc<ControllerStatuses>,
    /// What the shadows would write.
    pub shadow: Arc<Ledger>,
    pub feeds: Feeds,
    pub shoot_index: Arc<Index>,
    pub backup_outlines: Arc<Outlines>,
    pub lost_keys: Arc<Losses>,
    pub long_work: Arc<LongWork>,
    pub status_batches: Arc<Batches>,
    /// Set once discovery has told.
    pub(super) is_gardener_api_server: Arc<OnceCell<bool>>,
    /// `None` where this process acts alone, or not at all.
    pub election: Option<Arc<Election>>,
}

impl Context {
    /// Starts the caches that reads answer from. Controllers start any others they need.
    pub fn new(landscape: Landscape, settings: Settings, election: Option<Election>) -> Self {
        let garden = &landscape.garden;
        // The index comes first, so that it has a change before any watch hears of it.
        let shoot_index = Index::new(&garden.cache());
        let feeds = Feeds::new(garden);
        garden.cache::<RoleBinding>();
        garden.cache::<Seed>();
        garden.cache::<ResourceQuota>();
        if settings.kubermatic.asks_seeds {
            garden.optional_cache_of::<UserProjectBinding>(&UserProjectBinding::KIND);
        }
        Self {
            landscape,
            settings,
            controllers: Arc::default(),
            shadow: Arc::default(),
            feeds,
            shoot_index,
            backup_outlines: Arc::default(),
            lost_keys: Arc::default(),
            long_work: Arc::default(),
            status_batches: Arc::default(),
            is_gardener_api_server: Arc::default(),
            election: election.map(Arc::new),
        }
    }

    /// Starts the seed's caches. Returns false if its cluster is known under another name.
    pub fn add_seed(&self, name: &str, seed: &Arc<Connection>) -> bool {
        let is_new = !self.landscape.seeds().values().any(|known| Arc::ptr_eq(known, seed));
        if is_new {
            seed.cache::<McmDeployment>();
            if self.settings.kubermatic.asks_seeds {
                seed.optional_cache_of::<ClusterRole>(&ClusterRole::KIND);
                seed.optional_cache_of::<ClusterRoleBinding>(&ClusterRoleBinding::KIND);
            }
            self.feeds.add_seed(seed, &self.landscape.garden.cache::<Shoot>());
        }
        self.landscape.add_seed(name, seed);
        is_new
    }

    /// The Lease for `job`, which is `garden`, `rollout` or `seed-<name>`. Without an election, this process always leads.
    pub fn leader_lease(&self, job: &str) -> Arc<LeaderLease> {
        match &self.election {
            Some(election) => election.lease(job),
            None => LeaderLease::new(Leadership::Leading { until: None }),
        }
    }

    /// The same context with a writer that sends nothing.
    pub fn for_shadows(&self) -> Self {
        Self { landscape: self.landscape.with_write_policy(WritePolicy::Shadow), election: None, ..self.clone() }
    }

    /// The client by which an operation reads and writes `cluster`.
    pub fn client<'a>(&self, cluster: &'a Connection) -> Client<'a> {
        self.landscape.client(cluster)
    }

    /// The history of backups, or a refusal that says how to turn it on.
    pub fn history(&self) -> Result<&History> {
        let off = || Refusal::NoHistory.because("this server keeps no history of backups; start it with --backup-url");
        self.settings.history.as_deref().ok_or_else(off)
    }

    /// Whether this is the context of the controllers that only report what they would write.
    pub fn is_shadow(&self) -> bool {
        self.landscape.write_policy == WritePolicy::Shadow
    }
}
