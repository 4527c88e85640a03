//! The work of the garden controllers, and the few ways in which they read and write.
//!
//! The caches say whether there is anything to do. A write rests on a live read of its object,
//! and a deletion also on a live read of everything that could speak against it.

pub mod bindings;
pub mod csr;
pub mod installations;
pub mod plant;
pub mod project;
pub mod protection;
pub mod seed_checks;
pub mod seed_lifecycle;
pub mod seed_secrets;
pub mod shoot_lifetime;
pub mod shoot_retry;
pub mod shoot_status;
pub mod start_up;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Context, Outcome};
use crate::{
    error::Result,
    landscape::{
        Cache, Connection,
        writer::{Change, Done, Mode, Part},
    },
    resources::{
        Key, Object, Whole,
        gardener::{CONFIRMATION_ANNOTATION, ManagerLease, TIMESTAMP_ANNOTATION},
        json,
    },
    rules::{metadata::MetaPatch, ownership, policy::Policy},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    Cached,
    Live,
}

#[derive(Debug)]
pub struct Garden(pub Arc<Context>);

impl Garden {
    pub fn cluster(&self) -> &Arc<Connection> {
        &self.0.landscape.garden
    }

    pub fn policy(&self) -> &Policy {
        &self.0.settings.policy
    }

    pub fn manager_leases(&self) -> Arc<Cache<ManagerLease>> {
        self.cluster().cache_named(Some(&self.0.settings.manager_election.resource_name))
    }

    /// Refuses while Gardener's manager owns the garden.
    pub async fn check_ownership(&self, read: Read) -> Result<()> {
        if self.0.is_shadow() {
            return Ok(());
        }
        for key in self.0.settings.manager_election.leases() {
            let lease = match read {
                Read::Cached => self.manager_leases().fresh()?.get(&key)?,
                Read::Live => self.get(read, &key).await?,
            };
            lease.map_or(Ok(()), |lease| ownership::check_manager(&lease, Timestamp::now()))?;
        }
        Ok(())
    }

    /// Here and below, a kind that the garden does not serve has no objects.
    pub fn cached<K: Object>(&self, key: &Key) -> Result<Option<Arc<K>>> {
        self.cluster().cache::<K>().fresh_or_unserved()?.get(key)
    }

    pub async fn get<K: Object>(&self, read: Read, key: &Key) -> Result<Option<Arc<K>>> {
        match read {
            Read::Cached => self.cached(key),
            Read::Live => Ok(self.cluster().get::<K>(key).await?.map(|whole| Arc::new(whole.view))),
        }
    }

    /// The objects that `keep` accepts, of one namespace or of all.
    pub async fn list<K: Object>(
        &self,
        read: Read,
        namespace: Option<&str>,
        keep: impl Fn(&K) -> bool,
    ) -> Result<Vec<Arc<K>>> {
        match read {
            Read::Cached => {
                self.cluster().cache::<K>().fresh_or_unserved()?.select(namespace.unwrap_or_default(), keep)
            }
            Read::Live => self.cluster().scan(namespace, keep).await,
        }
    }

    /// Like [`Self::list`], among those whose [`Object::references`] have `target`. It scans no cache.
    pub async fn referring<K: Object>(
        &self,
        read: Read,
        target: &Key,
        keep: impl Fn(&K) -> bool,
    ) -> Result<Vec<Arc<K>>> {
        match read {
            Read::Cached => self.cluster().cache::<K>().fresh_or_unserved()?.select_referring(target, keep),
            Read::Live => self.cluster().scan(None, |it: &K| it.references().contains(target) && keep(it)).await,
        }
    }

    /// Every write of a garden controller passes here.
    pub async fn write<T, Planned>(&self, plan: impl Fn() -> Planned) -> Result<Done<T>>
    where
        Planned: Future<Output = Result<(Option<Change>, T)>>,
    {
        let guarded = || async {
            let (change, value) = plan().await?;
            self.check_ownership(if change.as_ref().is_some_and(Change::deletes) { Read::Live } else { Read::Cached })
                .await?;
            Ok((change, value))
        };
        self.0.landscape.writer.write(Mode::Send, guarded).await
    }

    pub fn change<K: Object>(&self, live: Whole<K>, part: Part, patch: Option<Value>) -> Option<Change> {
        patch.map(|patch| Change::merge(self.cluster(), live, part, &patch))
    }

    /// Applies the merge patch that `rule` gives for the live object. Returns whether that changed it.
    pub async fn edit<K: Object>(
        &self,
        key: &Key,
        part: Part,
        rule: impl Fn(&Whole<K>) -> Option<Value>,
    ) -> Result<bool> {
        let plan = || async {
            let Some(live) = self.cluster().get::<K>(key).await? else { return Ok((None, ())) };
            let patch = rule(&live);
            Ok((self.change(live, part, patch), ()))
        };
        Ok(self.write(plan).await?.write.is_some())
    }

    /// Like [`Self::edit`], but sends no request unless `rule` has a patch for the cached object.
    pub async fn patch<K: Object>(&self, key: &Key, part: Part, rule: impl Fn(&K) -> Option<Value>) -> Result<bool> {
        if self.cached::<K>(key)?.is_none_or(|cached| rule(&cached).is_none()) {
            return Ok(false);
        }
        self.edit::<K>(key, part, |live| rule(&live.view)).await
    }

    /// Creates the object that `wanted` gives, or patches the live one into it.
    pub async fn put<K: Object>(&self, key: &Key, wanted: impl Fn(Option<&Whole<K>>) -> Result<Value>) -> Result<bool> {
        let plan = || async {
            let live = self.cluster().get::<K>(key).await?;
            let after = wanted(live.as_ref())?;
            Ok((Some(Change::new(self.cluster(), K::KIND, Part::Main, live.map(|live| live.json), after)), ()))
        };
        Ok(self.write(plan).await?.write.is_some())
    }

    pub async fn add_finalizer<K: Object>(&self, key: &Key, finalizer: &str) -> Result<bool> {
        self.patch::<K>(key, Part::Main, |object| MetaPatch::of(object).add_finalizer(finalizer).build()).await
    }

    /// Adds the finalizer and ends the reconcile, for an object that will put marks on others. If it
    /// is gone before that, nothing would remove them. The write wakes it again.
    pub async fn claim<K: Object>(&self, key: &Key, finalizer: &str) -> Result<Outcome> {
        self.add_finalizer::<K>(key, finalizer).await.map(|_| Outcome::quiet("the object gets its finalizer"))
    }

    /// Lets the deletion of this very object end, and not that of a later one of the same name.
    pub async fn remove_finalizer<K: Object>(&self, object: &K, finalizer: &str) -> Result<bool> {
        let rule = |live: &Whole<K>| {
            MetaPatch::of(live)
                .remove_finalizer(finalizer)
                .build()
                .filter(|_| live.view.meta().uid == object.meta().uid)
        };
        self.edit(&object.meta().key(), Part::Main, rule).await
    }

    /// Deletes the live object if `is_doomed` says so, which may take further live reads.
    pub async fn delete<K: Object, Doomed>(&self, key: &Key, is_doomed: impl Fn(K) -> Doomed) -> Result<bool>
    where
        Doomed: Future<Output = Result<bool>>,
    {
        let plan = || async {
            let live = self.get_if(key, &is_doomed).await?;
            Ok((live.map(|live| Change::delete(self.cluster(), K::KIND, live.json)), ()))
        };
        Ok(self.write(plan).await?.write.is_some())
    }

    /// Like [`Self::delete`], for the kinds that Gardener deletes only with a confirmation.
    pub async fn confirm_and_delete<K: Object, Doomed>(
        &self,
        key: &Key,
        is_doomed: impl Fn(K) -> Doomed,
    ) -> Result<bool>
    where
        Doomed: Future<Output = Result<bool>>,
    {
        let annotate = |confirmed: Option<&str>| json!({"metadata": {"annotations": {CONFIRMATION_ANNOTATION: confirmed, TIMESTAMP_ANNOTATION: json::time(Timestamp::now())}}});
        let is_confirmed = |object: &Whole<K>| object.view.meta().is_annotated_true(CONFIRMATION_ANNOTATION);
        let confirm = || async {
            let Some(live) = self.get_if(key, &is_doomed).await? else { return Ok((None, false)) };
            let patch = (!is_confirmed(&live)).then(|| annotate(Some("true")));
            Ok((self.change(live, Part::Main, patch), true))
        };
        let confirmed = self.write(confirm).await?;
        let deleted = if confirmed.value { self.delete(key, &is_doomed).await } else { Ok(false) };
        if confirmed.write.is_some() && deleted != Ok(true) {
            // It may yet be saved, so it gets its protection back.
            self.edit::<K>(key, Part::Main, |live| (!live.view.meta().is_deleting()).then(|| annotate(None))).await?;
        }
        deleted
    }

    async fn get_if<K: Object, Doomed>(&self, key: &Key, is_doomed: &impl Fn(K) -> Doomed) -> Result<Option<Whole<K>>>
    where
        Doomed: Future<Output = Result<bool>>,
    {
        let Some(live) = self.cluster().get::<K>(key).await? else { return Ok(None) };
        Ok((!live.view.meta().is_deleting() && is_doomed(live.view.clone()).await?).then_some(live))
    }
}
