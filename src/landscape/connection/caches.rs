//! The caches of one cluster. Each starts when it is first asked for.

use std::sync::Arc;

use super::Connection;
use crate::{
    landscape::{
        cache::{Cache, CacheState, Stale, UntypedCache, ViewType},
        declared,
        watch::{Importance, Watcher},
    },
    resources::{Kind, View},
};

impl Connection {
    /// The cache of `K`. The first call starts its watch, which lasts as long as the connection's tasks.
    pub fn cache<K: View>(self: &Arc<Self>) -> Arc<Cache<K>> {
        self.cache_of(&K::KIND)
    }

    /// Like [`Self::cache`], for a view that fits several kinds. The view's own kind is ignored.
    pub fn cache_of<K: View>(self: &Arc<Self>, kind: &Kind) -> Arc<Cache<K>> {
        Cache::new(self.find_or_start(ViewType::new::<K>(), kind, None, Importance::Required))
    }

    /// Like [`Self::cache`]. With a name, it is a cache of its own, which holds only the objects of that name.
    pub fn cache_named<K: View>(self: &Arc<Self>, only: Option<&str>) -> Arc<Cache<K>> {
        Cache::new(self.find_or_start(ViewType::new::<K>(), &K::KIND, only, Importance::Required))
    }

    /// Like [`Self::cache_of`], for a cache that may fail. It counts neither for readiness nor as stale.
    pub fn optional_cache_of<K: View>(self: &Arc<Self>, kind: &Kind) -> Arc<Cache<K>> {
        Cache::new(self.find_or_start(ViewType::new::<K>(), kind, None, Importance::Optional))
    }

    /// Like [`Self::cache`], but it starts nothing.
    pub fn started_cache<K: View>(&self) -> Option<Arc<Cache<K>>> {
        find(&self.watchers.lock(), ViewType::new::<K>(), &K::KIND, None, Importance::Required).map(Cache::new)
    }

    /// How each required cache that has been started is doing.
    pub fn staleness(&self) -> Vec<Option<Stale>> {
        self.required_caches().iter().map(|cache| cache.staleness()).collect()
    }

    /// Waits until each required cache started so far has synced, or has found that its kind is not served.
    pub async fn caches_synced(&self) {
        for cache in self.required_caches() {
            // The sender lives as long as the cache.
            drop(cache.states().wait_for(CacheState::is_settled).await);
        }
    }

    /// Waits until each required cache started so far has synced or failed to.
    pub async fn caches_tried(&self) {
        for cache in self.required_caches() {
            cache.tried().await;
        }
    }

    /// The kind of each cache that has been started.
    #[cfg(test)]
    pub fn watched_kinds(&self) -> Vec<Kind> {
        self.watchers.lock().iter().map(|watcher| watcher.cache.kind().clone()).collect()
    }

    fn required_caches(&self) -> Vec<Arc<UntypedCache>> {
        let watchers = self.watchers.lock();
        let required = watchers.iter().filter(|watcher| watcher.importance == Importance::Required);
        required.map(|watcher| Arc::clone(&watcher.cache)).collect()
    }

    fn find_or_start(
        &self,
        view: ViewType,
        kind: &Kind,
        name: Option<&str>,
        importance: Importance,
    ) -> Arc<UntypedCache> {
        declared::check(&self.link.cluster, kind, view.watch);
        let mut watchers = self.watchers.lock();
        if let Some(cache) = find(&watchers, view, kind, name, importance) {
            return cache;
        }
        let cache = Arc::new(UntypedCache::new(self.link.cluster.clone(), kind.clone(), view));
        let watcher = Watcher {
            link: Arc::clone(&self.link),
            client: self.watch_client.clone(),
            cache: Arc::clone(&cache),
            view,
            name: name.map(str::to_owned),
            importance,
        };
        self.tasks.spawn(format!("the watch of {} in {self}", kind.plural), watcher.clone().keep_current());
        watchers.push(watcher);
        cache
    }
}

fn find(
    watchers: &[Watcher],
    view: ViewType,
    kind: &Kind,
    name: Option<&str>,
    importance: Importance,
) -> Option<Arc<UntypedCache>> {
    let is_wanted = |it: &&Watcher| {
        it.view.id == view.id && it.importance == importance && it.name.as_deref() == name && it.cache.kind() == kind
    };
    watchers.iter().find(is_wanted).map(|watcher| Arc::clone(&watcher.cache))
}
