//! The garden cluster as its controllers see it: cached and live reads, and a client that guards every write.

use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use jiff::Timestamp;

use crate::{
    error::Result,
    landscape::{Cache, Client, Connection, Guard, writer::Change},
    operations::Context,
    resources::{Key, View, gardener::ManagerLease},
    rules::{ownership, policy::Policy},
};

/// Where a read gets its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// From the watch cache, which costs no request and may lag.
    Cached,
    /// From the API server.
    Live,
}

/// What every garden controller works with.
///
/// A kind that the garden does not serve has no objects. The exception is a live read of a kind that
/// [must be served](View::MUST_BE_SERVED), which fails instead.
#[derive(Debug)]
pub struct Garden {
    context: Arc<Context>,
    /// Set once gardener-operator is known to have installed the manager.
    operators_policy: OnceLock<Policy>,
}

/// Selects objects. It is boxed so that a list is compiled once for each kind, and not once for each caller.
type Predicate<'a, K> = Box<dyn Fn(&K) -> bool + Send + Sync + 'a>;

/// The objects that a list will find.
pub type Listing<'a, K> = BoxFuture<'a, Result<Vec<Arc<K>>>>;

impl Garden {
    /// The garden of this context. Its caches start when they are first read.
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, operators_policy: OnceLock::new() }
    }

    /// What the garden controllers share with all other operations.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The connection to the garden cluster.
    pub fn cluster(&self) -> &Arc<Connection> {
        &self.context().landscape.garden
    }

    /// The settings for the controllers.
    pub fn policy(&self) -> &Policy {
        self.operators_policy.get().unwrap_or(&self.context.settings.policy)
    }

    /// Goes on with gardener-operator's settings if that has installed the manager, as the place of its Lease shows.
    ///
    /// The manager's own configuration file has those settings and more, so with that file nothing changes.
    pub fn look_for_operator(&self) {
        let settings = &self.context.settings;
        if settings.is_from_managers_file || self.operators_policy.get().is_some() {
            return;
        }
        let key = settings.manager_election.operators_lease();
        if matches!(self.manager_leases().fresh().and_then(|leases| leases.get(&key)), Ok(Some(_))) {
            tracing::warn!(
                "gardener-operator has installed Gardener's manager, so its fixed settings apply. The Garden's \
                 defaultProjectQuotas and feature gates are unknown here, and controller event is off unless it is \
                 configured; pass the manager's file with --config"
            );
            self.operators_policy.get_or_init(|| settings.policy.clone().with_operators_defaults());
        }
    }

    /// The client for every write of a garden controller. It refuses while Gardener's manager owns the garden.
    pub fn client(&self) -> Client<'_> {
        self.context().client(self.cluster()).guarded_by(self)
    }

    /// The cache of the Leases by which Gardener's manager elects its leader.
    pub fn manager_leases(&self) -> Arc<Cache<ManagerLease>> {
        self.cluster().cache_named(Some(&self.context().settings.manager_election.resource_name))
    }

    /// Refuses while Gardener's manager owns the garden. A shadow writes nothing, so it need not ask.
    pub async fn check_ownership(&self, read: Read) -> Result<()> {
        if self.context().is_shadow() {
            return Ok(());
        }
        for key in self.context().settings.manager_election.leases() {
            let lease = match read {
                Read::Cached => self.manager_leases().fresh()?.get(&key)?,
                Read::Live => self.get(read, &key).await?,
            };
            if let Some(lease) = lease {
                ownership::check_manager(&lease, Timestamp::now())?;
            }
        }
        Ok(())
    }

    /// One object, from its cache.
    pub fn cached<K: View>(&self, key: &Key) -> Result<Option<Arc<K>>> {
        self.cluster().cache::<K>().fresh_or_unserved()?.get(key)
    }

    /// One object, or `None` if it does not exist.
    pub async fn get<K: View>(&self, read: Read, key: &Key) -> Result<Option<Arc<K>>> {
        match read {
            Read::Cached => self.cached(key),
            Read::Live => {
                let live = self.client().view::<K>(key).get().await?;
                if live.is_none() && K::MUST_BE_SERVED {
                    self.cluster().require_served::<K>().await?;
                }
                Ok(live.map(|live| Arc::new(live.typed)))
            }
        }
    }

    /// The objects that `keep` accepts, of one namespace or of all.
    pub fn list<'a, K: View>(
        &'a self,
        read: Read,
        namespace: Option<&'a str>,
        keep: impl Fn(&K) -> bool + Send + Sync + 'a,
    ) -> Listing<'a, K> {
        self.select(read, namespace, Box::new(keep))
    }

    /// The objects that have `target` among their [`View::references`]. From the cache, this takes no scan.
    ///
    /// A reference has no kind. So this is exact only for a `K` that refers to one kind, as a Shoot does to Seeds.
    pub fn referring<'a, K: View>(&'a self, read: Read, target: &'a Key) -> Listing<'a, K> {
        match read {
            Read::Cached => {
                Box::pin(
                    async move { self.cluster().cache::<K>().fresh_or_unserved()?.select_referring(target, |_| true) },
                )
            }
            Read::Live => self.list(read, None, |object: &K| object.references().contains(target)),
        }
    }

    /// Like [`Self::referring`]. A live read asks only for the objects that have the target's name in one of `fields`.
    pub fn referring_by<'a, K: View>(&'a self, read: Read, target: &'a Key, fields: &'a [&str]) -> Listing<'a, K> {
        let refers_to_it = |object: &K| object.references().contains(target);
        match read {
            Read::Cached => self.referring(read, target),
            Read::Live => Box::pin(self.cluster().scan_by_fields(fields, &target.name, refers_to_it)),
        }
    }

    fn select<'a, K: View>(&'a self, read: Read, namespace: Option<&'a str>, keep: Predicate<'a, K>) -> Listing<'a, K> {
        match read {
            Read::Cached => Box::pin(async move {
                self.cluster().cache::<K>().fresh_or_unserved()?.select(namespace.unwrap_or_default(), keep)
            }),
            Read::Live => Box::pin(self.cluster().scan(namespace, keep)),
        }
    }
}

impl Guard for Garden {
    /// A deletion cannot be taken back, so the manager's Lease is read live before one.
    fn check<'a>(&'a self, change: Option<&'a Change>) -> BoxFuture<'a, Result<()>> {
        let read = if change.is_some_and(Change::deletes) { Read::Live } else { Read::Cached };
        Box::pin(self.check_ownership(read))
    }
}
