//! What a controller is made of: triggers that wake keys, and a function that reconciles one.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::triggers::Triggers;
use crate::{
    error::Result,
    landscape::{Cache, Connection, UntypedCache},
    operations::{Outcome, events::InvolvedObject},
    resources::{Key, View},
};

/// Reconciles one key, with the state `S` that its controller was given. It works from the current objects alone, and
/// is not told what has woken it.
pub type Reconcile<S> = for<'a> fn(&'a S, &'a Key) -> BoxFuture<'a, Result<Outcome>>;

/// One queue's worth of a controller, ready to be run.
pub struct Controller {
    pub(super) triggers: Triggers,
    pub(super) work: Work,
}

type ListKeys = Box<dyn Fn() -> Result<Vec<Arc<Key>>> + Send + Sync>;
type ByKey<T> = Box<dyn Fn(&Key) -> T + Send + Sync>;

/// A controller's work, with the types of its objects and its state erased.
pub(super) struct Work {
    /// The cache of the objects that the keys stand for.
    pub cache: Arc<UntypedCache>,
    /// Lists the keys that the controller answers for.
    pub keys: ListKeys,
    /// Finds the object that a key's Events are about.
    pub involved_object: ByKey<Option<InvolvedObject>>,
    pub reconcile: ByKey<BoxFuture<'static, Result<Outcome>>>,
}

impl Controller {
    /// Reconciles each `K` of `cluster` that `answers_for` accepts once, and then whatever key is woken.
    ///
    /// It starts only when the caches of its triggers have synced, so they must name every cache that the work reads.
    pub fn new<K: View, S: Send + Sync + 'static>(
        cluster: &Arc<Connection>,
        answers_for: impl Fn(&K) -> bool + Send + Sync + 'static,
        triggers: Triggers,
        state: &Arc<S>,
        reconcile: Reconcile<S>,
    ) -> Self {
        Self { triggers, work: Work::new(cluster, Box::new(answers_for), bind(state, reconcile)) }
    }

    /// The same controller, which tells what happens only in the log and the metrics.
    pub fn without_events(mut self) -> Self {
        self.work.involved_object = Box::new(|_| None);
        self
    }
}

impl Work {
    fn new<K: View>(
        cluster: &Arc<Connection>,
        answers_for: Box<dyn Fn(&K) -> bool + Send + Sync>,
        reconcile: ByKey<BoxFuture<'static, Result<Outcome>>>,
    ) -> Self {
        let cache: Arc<Cache<K>> = cluster.cache();
        let cluster = Arc::clone(cluster);
        Self {
            cache: cache.untyped(),
            keys: Box::new(move || Ok(cache.fresh_or_unserved()?.shared_keys(&answers_for))),
            involved_object: Box::new(move |key| InvolvedObject::cached::<K>(&cluster, key)),
            reconcile,
        }
    }
}

fn bind<S: Send + Sync + 'static>(
    state: &Arc<S>,
    reconcile: Reconcile<S>,
) -> ByKey<BoxFuture<'static, Result<Outcome>>> {
    let state = Arc::clone(state);
    Box::new(move |key| {
        let state = Arc::clone(&state);
        let key = key.clone();
        Box::pin(async move { reconcile(&state, &key).await })
    })
}
