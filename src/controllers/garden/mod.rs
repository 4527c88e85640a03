//! The controllers that do the job of gardener-controller-manager. They start and stop together.

pub mod bindings;
pub mod csr;
pub mod hibernation;
pub mod installations;
pub mod maintenance;
pub mod plant;
pub mod project;
pub mod protection;
pub mod seeds;
pub mod shoots;

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use super::{
    runner::{Controller, Reconcile, Runner},
    triggers::Triggers,
};
use crate::{
    error::{Error, Refusal, Result},
    landscape::{CacheState, term::Term},
    operations::{
        board::State,
        garden::{Garden, Read, start_up},
    },
    resources::Object,
    tasks::Tasks,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// A controller of every `K` in the garden.
fn of<K: Object>(garden: &Arc<Garden>, triggers: Triggers, reconcile: Reconcile<Garden>) -> Controller {
    Controller::new(garden.cluster(), |_: &K| true, triggers, garden, reconcile)
}

fn triggers(garden: &Garden) -> Triggers {
    Triggers::within(garden.cluster())
}

/// A start-up that fails ends the process, so that it never looks like a garden that is looked after.
pub fn start(garden: Arc<Garden>, runners: Vec<Runner>, tasks: &Tasks) {
    let (gate, term) = (watch::Sender::new(State::Starting), garden.0.term("garden"));
    let mut caches = BTreeMap::from([("the manager's leases".to_owned(), garden.manager_leases().states())]);
    for runner in runners {
        caches.extend(runner.triggers.caches.clone());
        runner.spawn(tasks, Arc::clone(&term), Some(gate.subscribe()));
    }
    let all_tasks = tasks.clone();
    tasks.spawn("the start-up of the garden controllers".into(), async move {
        let run = async {
            persist(&garden, || start_up::check_version(&garden)).await?;
            sync(&garden, caches).await?;
            persist(&garden, || start_up::check_secrets(&garden)).await?;
            follow_ownership(&garden, &term, &gate).await
        };
        let Err(error) = run.await;
        all_tasks.fail(format!("cannot start the garden controllers: {error}"));
    });
}

/// Outlasts a garden that is briefly down.
async fn persist<F: Future<Output = Result<()>>>(garden: &Garden, step: impl Fn() -> F) -> Result<()> {
    let started = Instant::now();
    loop {
        match step().await {
            Err(Error::Unavailable(_)) if started.elapsed() < garden.policy().cache_sync_timeout.0 => {
                sleep(RETRY_AFTER).await;
            }
            result => return result,
        }
    }
}

async fn sync(garden: &Garden, mut caches: BTreeMap<String, watch::Receiver<CacheState>>) -> Result<()> {
    let deadline = garden.policy().cache_sync_timeout.0;
    let all = futures::future::join_all(
        caches.values_mut().map(|state| async { drop(state.wait_for(CacheState::is_settled).await) }),
    );
    if timeout(deadline, all).await.is_ok() {
        return Ok(());
    }
    // Many fail for one reason, so only the first is explained.
    let mut is_explained = false;
    let problems = caches.iter().filter_map(|(plural, state)| match &*state.borrow() {
        CacheState::Syncing => Some(format!("{plural} (still loading)")),
        CacheState::Broken { .. } if std::mem::replace(&mut is_explained, true) => Some(plural.clone()),
        CacheState::Broken { cause, .. } => Some(format!("{plural} ({cause})")),
        CacheState::Fresh | CacheState::NotServed => None,
    });
    Err(Error::Unavailable(format!(
        "these caches did not sync within {deadline:?}, which controllers.cacheSyncTimeout sets: {}",
        problems.collect::<Vec<_>>().join(", ")
    )))
}

/// Holds the gate open for as long as Gardener's manager does not own the garden.
async fn follow_ownership(garden: &Garden, term: &Arc<Term>, gate: &watch::Sender<State>) -> Result<Infallible> {
    let lease_changed = Arc::new(Notify::new());
    let listener = Arc::clone(&lease_changed);
    garden.manager_leases().on_update(move |_| listener.notify_one());
    let mut is_bootstrapped = false;
    loop {
        let allowed = garden.check_ownership(Read::Cached).await;
        // Beside the manager not even a Lease is written. A cache that stumbles is no reason to give it up.
        if !matches!(allowed, Err(Error::Unavailable(_))) {
            term.want(allowed.is_ok());
        }
        if allowed.is_ok() && !is_bootstrapped && term.is_held() {
            match term.run(persist(garden, || start_up::bootstrap(garden))).await {
                Some(Err(error)) if error.refusal() == Some(Refusal::OwnedByGardener) => continue,
                result => is_bootstrapped = result.transpose()?.is_some(),
            }
        }
        let state = match allowed {
            Err(error) => State::Refused(error.to_string()),
            Ok(()) if is_bootstrapped => State::Running,
            Ok(()) => State::Standby("it is about to lead".into()),
        };
        if *gate.borrow() != state {
            if let State::Refused(detail) = &state {
                tracing::warn!(detail, "the garden controllers do not act");
            }
            gate.send_replace(state);
        }
        // A Lease also changes its meaning by lapsing, which no watch shows.
        drop(timeout(RETRY_AFTER, lease_changed.notified()).await);
    }
}
