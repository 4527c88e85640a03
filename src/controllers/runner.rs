//! The loop that every controller shares: a queue, a limit on concurrency, retries and Events.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{sync::mpsc, task::JoinSet, time::Instant};
use tracing::Instrument;

use super::{
    Scope,
    queue::Queue,
    triggers::{Triggers, Wake},
};
use crate::{
    error::{Error, Refusal, Result},
    metrics::Metrics,
    operations::events::{self, Event, Subject},
    resources::Key,
    tasks::Tasks,
};

/// A failure may pass by itself. A refusal waits for a person, or for a change that wakes us anyway.
const FIRST_RETRY_AFTER_FAILURE: Duration = Duration::from_millis(500);
const FIRST_RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_mins(10);
/// Events expire after an hour, so a warning that still holds is recorded again.
const REPEAT_WARNING_AFTER: Duration = Duration::from_mins(30);

pub trait Controller: 'static {
    const NAME: &'static str;

    /// Names every cache that `reconcile` reads, and what a change in it wakes.
    fn watch(scope: &Scope, triggers: &mut Triggers);

    /// Everything that this instance answers for.
    fn keys(scope: &Scope) -> Result<Vec<Key>>;

    /// The object that carries the Events of `key`.
    fn subject(scope: &Scope, key: &Key) -> Option<Subject>;

    /// Works from the current state alone; what caused the call is not known.
    fn reconcile(scope: &Scope, key: &Key) -> impl Future<Output = Result<Outcome>> + Send;
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// For the debug log.
    summary: String,
    event: Option<Event>,
    again_after: Option<Duration>,
}

impl Outcome {
    pub fn quiet(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    pub fn acted(reason: &str, message: String) -> Self {
        let event = Event { is_warning: false, reason: reason.to_owned(), message: message.clone() };
        Self { summary: message, event: Some(event), again_after: None }
    }

    pub fn warning(reason: &str, message: String) -> Self {
        let event = Event { is_warning: true, reason: reason.to_owned(), message: message.clone() };
        Self { summary: message, event: Some(event), again_after: Some(REPEAT_WARNING_AFTER) }
    }

    pub fn again_after(self, delay: Duration) -> Self {
        Self { again_after: Some(delay), ..self }
    }
}

pub struct Launch<'a> {
    pub scope: Scope,
    pub concurrency: usize,
    pub metrics: Arc<Metrics>,
    pub tasks: &'a Tasks,
}

impl Launch<'_> {
    pub fn start<C: Controller>(self) {
        let Self { scope, concurrency, metrics, tasks } = self;
        let (mut triggers, mut wakes) = Triggers::new();
        C::watch(&scope, &mut triggers);
        let span = tracing::info_span!("controller", controller = C::NAME, seed = scope.seed_name);
        let name = format!("controller {} of seed {}", C::NAME, scope.seed_name);
        let task = async move {
            triggers.caches_synced(&mut wakes).await;
            tracing::info!(concurrency, "controller started");
            run::<C>(Arc::new(scope), metrics, concurrency, wakes).await;
        };
        tasks.spawn(name, task.instrument(span));
    }
}

/// Returns only if a reconcile panics.
async fn run<C: Controller>(
    scope: Arc<Scope>,
    metrics: Arc<Metrics>,
    concurrency: usize,
    mut wakes: mpsc::UnboundedReceiver<Wake>,
) {
    let mut queue = Queue::default();
    let mut running = JoinSet::new();
    let mut troubles: HashMap<Key, Trouble> = HashMap::new();
    let mut wake_all = true;
    loop {
        if wake_all && let Ok(keys) = C::keys(&scope) {
            for key in keys {
                queue.add(key);
            }
            wake_all = false;
        }
        while running.len() < concurrency
            && let Some(key) = queue.start_next()
        {
            let trouble = troubles.remove(&key);
            running.spawn(attempt::<C>(Arc::clone(&scope), Arc::clone(&metrics), key, trouble).in_current_span());
        }
        tokio::select! {
            Some(wake) = wakes.recv() => match wake {
                Wake::One(key) => queue.add(key),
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
            // The keys could not be listed, because a cache has lost its watch.
            () = tokio::time::sleep(FIRST_RETRY_AFTER_REFUSAL), if wake_all => {}
            Some(finished) = running.join_next() => {
                let Ok((key, again_after, trouble)) = finished else { return };
                troubles.extend(trouble.map(|trouble| (key.clone(), trouble)));
                queue.finish(key, again_after);
            }
        }
    }
}

/// A warning that has held for a key since its last reconcile without one.
#[derive(Debug)]
struct Trouble {
    warning: Event,
    repeats: u32,
    announced: Option<Instant>,
}

async fn attempt<C: Controller>(
    scope: Arc<Scope>,
    metrics: Arc<Metrics>,
    key: Key,
    earlier: Option<Trouble>,
) -> (Key, Option<Duration>, Option<Trouble>) {
    let result = C::reconcile(&scope, &key).await;
    let refusal = result.as_ref().err().and_then(Error::refusal);
    let (label, first_retry) = match (&result, refusal) {
        (Ok(_), _) => ("success", None),
        (Err(_), Some(_)) => ("refused", Some(FIRST_RETRY_AFTER_REFUSAL)),
        (Err(_), None) => ("error", Some(FIRST_RETRY_AFTER_FAILURE)),
    };
    let Outcome { summary, event, again_after } = result.unwrap_or_else(|error| {
        Outcome::warning(&refusal.map_or("ReconcileFailed".to_owned(), Refusal::name), error.to_string())
    });

    let same_reason = earlier.filter(|earlier| event.as_ref().is_some_and(|it| it.reason == earlier.warning.reason));
    let repeats = same_reason.as_ref().map_or(0, |earlier| earlier.repeats.saturating_add(1));
    let mut announced = (same_reason.filter(|earlier| Some(&earlier.warning) == event.as_ref()))
        .and_then(|earlier| earlier.announced)
        .filter(|time| time.elapsed() < REPEAT_WARNING_AFTER);
    if let Some(event) = event.as_ref().filter(|_| announced.is_none()) {
        announced = announce::<C>(&scope, &key, event, refusal).await.then(Instant::now);
    }
    metrics.count_reconcile(C::NAME, label);
    tracing::debug!(object = key.to_string(), result = label, summary, "reconciled");

    let retry = first_retry.map(|first| {
        LONGEST_RETRY.min(first.saturating_mul(2_u32.saturating_pow(repeats))).mul_f64(1.0 + fastrand::f64() / 4.0)
    });
    let trouble = event.filter(|event| event.is_warning).map(|warning| Trouble { warning, repeats, announced });
    (key, retry.or(again_after), trouble)
}

/// Returns whether the word got out.
async fn announce<C: Controller>(scope: &Scope, key: &Key, event: &Event, refusal: Option<Refusal>) -> bool {
    if event.is_warning {
        tracing::warn!(object = key.to_string(), reason = event.reason, detail = event.message, "not reconciled");
    }
    // What another program owns gets no Events from us either.
    let is_foreign = matches!(refusal, Some(Refusal::OwnedByGardenlet | Refusal::OwnedByKubermatic));
    let Some(subject) = C::subject(scope, key).filter(|_| !is_foreign) else { return true };
    let recorded = events::record(&scope.context, C::NAME, &subject, event).await;
    recorded.inspect_err(|error| tracing::warn!(error = error.to_string(), "an Event was not recorded")).is_ok()
}
