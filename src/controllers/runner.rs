//! The loop that every controller shares: a queue, a limit on concurrency, retries and Events.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use tokio::{sync::watch, task::JoinSet, time::Instant};
use tracing::Instrument;

use super::{
    monitor::Monitor,
    queue::Queue,
    triggers::{Triggers, Wake},
};
use crate::{
    error::{Error, Refusal, Result},
    landscape::{
        CacheState, Connection,
        term::{Standing, Term},
        writer,
    },
    operations::{
        Outcome,
        board::{Load, State},
        events::{self, Event, Subject},
        outcome::REPEAT_STATE_AFTER,
    },
    resources::{Key, Kind, Object},
    tasks::Tasks,
};

/// A failure may pass by itself. A refusal waits for a person, or for a change that wakes us anyway.
const FIRST_RETRY_AFTER_FAILURE: Duration = Duration::from_millis(500);
const FIRST_RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_mins(10);
const RETRY_LISTING_AFTER: Duration = Duration::from_secs(1);

/// Works from the current state alone; what caused the call is not known.
pub type Reconcile<S> = for<'a> fn(&'a S, &'a Key) -> BoxFuture<'a, Result<Outcome>>;

pub struct Controller {
    /// Must name every cache that the work reads.
    triggers: Triggers,
    work: Work,
}

type Keys = Box<dyn Fn() -> Result<Vec<Key>> + Send + Sync>;
type ByKey<T> = Box<dyn Fn(&Key) -> T + Send + Sync>;

struct Work {
    kind: Kind,
    cache_state: watch::Receiver<CacheState>,
    keys: Keys,
    subject: ByKey<Option<Subject>>,
    reconcile: ByKey<BoxFuture<'static, Result<Outcome>>>,
}

impl Controller {
    /// Reconciles the `K`s of a cluster that `answers_for` accepts, and whatever key is woken.
    pub fn new<K: Object, S: Send + Sync + 'static>(
        cluster: &Arc<Connection>,
        answers_for: impl Fn(&K) -> bool + Send + Sync + 'static,
        triggers: Triggers,
        scope: &Arc<S>,
        reconcile: Reconcile<S>,
    ) -> Self {
        let (cache, cluster, scope) = (cluster.cache::<K>(), Arc::clone(cluster), Arc::clone(scope));
        let work = Work {
            kind: K::KIND,
            cache_state: cache.states(),
            keys: Box::new(move || Ok(cache.fresh_or_unserved()?.keys(&answers_for))),
            subject: Box::new(move |key| Subject::cached::<K>(&cluster, key)),
            reconcile: Box::new(move |key| {
                let (scope, key) = (Arc::clone(&scope), key.clone());
                async move { reconcile(&scope, &key).await }.boxed()
            }),
        };
        Self { triggers, work }
    }
}

pub struct Runner {
    pub triggers: Triggers,
    instance: Arc<Instance>,
    workers: usize,
}

struct Instance {
    work: Work,
    monitor: Monitor,
}

/// A state that has held for a key since its last reconcile without one.
#[derive(Debug)]
struct Trouble {
    state: Event,
    is_failure: bool,
    repeats: u32,
    announced: Option<Instant>,
}

impl Runner {
    pub fn new(Controller { triggers, work }: Controller, monitor: Monitor, workers: usize) -> Self {
        monitor.set_load(Load { workers, ..Load::default() });
        Self { triggers, instance: Arc::new(Instance { work, monitor }), workers }
    }

    /// It reconciles only during `term`, and with a `gate` only while that says `Running`.
    pub fn spawn(mut self, tasks: &Tasks, term: Arc<Term>, gate: Option<watch::Receiver<State>>) {
        let Monitor { controller, seed, .. } = &self.instance.monitor;
        let span = tracing::info_span!("controller", controller, seed);
        let name = format!("controller {controller}{}{seed}", if seed.is_empty() { "" } else { " of seed " });
        let task = async move {
            self.triggers.caches_synced().await;
            self.run(&term, gate.unwrap_or_else(|| watch::channel(State::Running).1)).await;
        };
        tasks.spawn(name, task.instrument(span));
    }

    /// Returns only if a reconcile panics.
    async fn run(mut self, term: &Arc<Term>, mut gate: watch::Receiver<State>) {
        let Instance { work, monitor } = &*self.instance;
        let (mut queue, mut running) = (Queue::default(), JoinSet::new());
        let mut troubles: HashMap<Key, Trouble> = HashMap::new();
        let (mut cache_state, mut standing) = (work.cache_state.clone(), term.standing.subscribe());
        let (mut was_open, mut wake_all, mut failing) = (false, false, 0);
        loop {
            let state = match (gate.borrow_and_update().clone(), &*standing.borrow_and_update()) {
                (State::Running | State::Standby(_), Standing::Elsewhere(holder)) => {
                    State::Standby(format!("{holder} leads"))
                }
                (State::Running | State::Standby(_), Standing::Vacant(cause)) => State::Standby(cause.clone()),
                (state, _) => state,
            };
            let is_open = state == State::Running;
            if is_open && !was_open {
                tracing::info!(kind = &*work.kind.name, concurrency = self.workers, "controller started");
                wake_all = true;
                for key in troubles.keys() {
                    queue.add(key.clone());
                }
            } else if !is_open {
                // They would pile up in a standby, and a term starts with every key anyway.
                queue.forget_waiting();
                wake_all = false;
            }
            was_open = is_open;
            if wake_all && let Ok(keys) = (work.keys)() {
                for key in keys {
                    queue.add(key);
                }
                wake_all = false;
            }
            while is_open
                && running.len() < self.workers
                && let Some(key) = queue.start_next()
            {
                let trouble = troubles.remove(&key);
                let was_failing = trouble.as_ref().is_some_and(|trouble| trouble.is_failure);
                let (term, attempt) = (Arc::clone(term), Arc::clone(&self.instance).attempt(key.clone(), trouble));
                // A late renewal may go on with a term that the clock has ended.
                let abandoned = (key, Some(FIRST_RETRY_AFTER_FAILURE), None);
                running.spawn(
                    async move { (term.run(attempt).await.unwrap_or(abandoned), was_failing) }.in_current_span(),
                );
            }
            let is_served = *cache_state.borrow_and_update() != CacheState::NotServed;
            monitor.set_state(if is_open && !is_served {
                State::NotServed(work.kind.plural.to_string())
            } else {
                state
            });
            monitor.set_load(Load { workers: self.workers, active: running.len(), queued: queue.depth(), failing });

            tokio::select! {
                Some(wake) = self.triggers.next() => match wake {
                    Wake::One(key) => queue.add(key),
                    Wake::Within(key, delay) => queue.add_within(key, delay),
                    // What they ran into has changed, so their backoff starts over.
                    Wake::All | Wake::Troubled => {
                        wake_all |= matches!(wake, Wake::All);
                        for (key, trouble) in &mut troubles {
                            trouble.repeats = 0;
                            queue.add(key.clone());
                        }
                    }
                },
                Some(()) = queue.next_timer() => {}
                Ok(()) = gate.changed() => {}
                Ok(()) = standing.changed() => {}
                Ok(()) = cache_state.changed() => {}
                // The keys could not be listed, because a cache has lost its watch.
                () = tokio::time::sleep(RETRY_LISTING_AFTER), if wake_all => {}
                Some(finished) = running.join_next() => {
                    let Ok(((key, again_after, trouble), was_failing)) = finished else { return };
                    failing += usize::from(trouble.as_ref().is_some_and(|trouble| trouble.is_failure));
                    failing -= usize::from(was_failing);
                    troubles.extend(trouble.map(|trouble| (key.clone(), trouble)));
                    queue.finish(key, again_after);
                }
            }
        }
    }
}

impl Instance {
    async fn attempt(self: Arc<Self>, key: Key, earlier: Option<Trouble>) -> (Key, Option<Duration>, Option<Trouble>) {
        let started = Instant::now();
        let (outcome, withheld) = writer::with_withheld((self.work.reconcile)(&key)).await;
        let outcome = self.monitor.record_withheld(&key, outcome.unwrap_or_else(Outcome::from), withheld);
        let (duration, is_retry) = (started.elapsed(), earlier.as_ref().is_some_and(|earlier| earlier.is_failure));
        let refusal = outcome.error.as_ref().and_then(Error::refusal);
        for event in &outcome.news {
            self.announce(&key, event, false, None).await;
        }

        let state = outcome.state.as_ref();
        let same_reason = earlier.filter(|earlier| state.is_some_and(|it| it.reason == earlier.state.reason));
        let repeats = same_reason.as_ref().map_or(0, |earlier| earlier.repeats.saturating_add(1));
        let mut announced = (same_reason.filter(|earlier| Some(&earlier.state) == state))
            .and_then(|earlier| earlier.announced)
            .filter(|time| time.elapsed() < REPEAT_STATE_AFTER);
        if let Some(state) = state.filter(|_| announced.is_none()) {
            announced = self.announce(&key, state, true, refusal).await.then(Instant::now);
        }
        self.monitor.record(&key, &outcome, is_retry, duration);

        let retry = outcome.error.map(|_| {
            let first = if refusal.is_some() { FIRST_RETRY_AFTER_REFUSAL } else { FIRST_RETRY_AFTER_FAILURE };
            LONGEST_RETRY.min(first.saturating_mul(2_u32.saturating_pow(repeats))).mul_f64(1.0 + fastrand::f64() / 4.0)
        });
        let trouble = outcome.state.map(|state| Trouble { state, is_failure: retry.is_some(), repeats, announced });
        (key, retry.or(outcome.again_after), trouble)
    }

    /// Returns whether the word got out.
    async fn announce(&self, key: &Key, event: &Event, is_lasting: bool, refusal: Option<Refusal>) -> bool {
        if event.is_warning {
            tracing::warn!(object = key.to_string(), reason = event.reason, detail = event.message, "not reconciled");
        }
        // What another program owns gets no Events from us either.
        let is_foreign =
            matches!(refusal, Some(Refusal::OwnedByGardenlet | Refusal::OwnedByGardener | Refusal::OwnedByKubermatic));
        let Some(subject) = (self.work.subject)(key).filter(|_| !is_foreign) else { return true };
        let recorded =
            events::record(&self.monitor.context, self.monitor.controller, &subject, event, is_lasting).await;
        recorded.inspect_err(|error| tracing::warn!(error = error.to_string(), "an Event was not recorded")).is_ok()
    }
}
