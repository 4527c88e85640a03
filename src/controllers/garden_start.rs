//! Starts the garden's controllers together, and lets them act only while the garden is ours.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use super::runner::Runner;
use crate::{
    error::{Error, Refusal, Result},
    landscape::{CacheState, leadership::LeaderLease},
    operations::{
        controller_status::ControllerState,
        garden::{Garden, Read, start_up},
    },
    tasks::Tasks,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// The garden's controllers once they are started, to which a late one can be added.
#[derive(Clone)]
pub struct Started {
    lease: Arc<LeaderLease>,
    ownership: watch::Receiver<ControllerState>,
    tasks: Tasks,
}

impl Started {
    /// Runs one more queue, which acts whenever the others do.
    pub fn add(&self, runner: Runner) {
        runner.spawn(&self.tasks, Arc::clone(&self.lease), self.ownership.clone());
    }
}

/// Runs the start-up, and then the controllers.
///
/// A start-up that fails ends the process, so that it never looks like a garden that is looked after.
pub fn start(garden: Arc<Garden>, runners: Vec<Runner>, tasks: &Tasks) -> Started {
    let ownership = watch::Sender::new(ControllerState::Starting);
    let lease = garden.context().leader_lease("garden");
    let started = Started { lease: Arc::clone(&lease), ownership: ownership.subscribe(), tasks: tasks.clone() };
    let mut caches = BTreeMap::from([("the manager's leases".to_owned(), garden.manager_leases().states())]);
    for runner in runners {
        caches.extend(runner.caches().iter().map(|cache| (cache.kind().plural.to_string(), cache.states())));
        started.add(runner);
    }

    let all_tasks = tasks.clone();
    tasks.spawn("the start-up of the garden controllers".into(), async move {
        let run = async {
            retry_while_unavailable(&garden, |garden| Box::pin(start_up::check_version(garden))).await?;
            wait_for_caches(&garden, caches).await?;
            retry_while_unavailable(&garden, |garden| Box::pin(start_up::check_secrets(garden))).await?;
            follow_ownership(&garden, &lease, &ownership).await
        };
        let Err(error) = run.await;
        all_tasks.fail(format!("cannot start the garden controllers: {error}"));
    });
    started
}

type StartUpStep = for<'a> fn(&'a Garden) -> BoxFuture<'a, Result<()>>;

/// Repeats a step of the start-up while the garden is down, but not for long.
async fn retry_while_unavailable(garden: &Garden, step: StartUpStep) -> Result<()> {
    let started = Instant::now();
    loop {
        match step(garden).await {
            Err(Error::Unavailable(_)) if started.elapsed() < garden.policy().cache_sync_timeout.0 => {
                sleep(RETRY_AFTER).await;
            }
            result => return result,
        }
    }
}

async fn wait_for_caches(garden: &Garden, mut caches: BTreeMap<String, watch::Receiver<CacheState>>) -> Result<()> {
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
    Err(Error::unavailable(format!(
        "these caches did not sync within {deadline:?}, which controllers.cacheSyncTimeout sets: {}",
        problems.collect::<Vec<_>>().join(", ")
    )))
}

/// Lets the controllers act for as long as Gardener's manager does not own the garden.
async fn follow_ownership(
    garden: &Garden,
    lease: &Arc<LeaderLease>,
    ownership: &watch::Sender<ControllerState>,
) -> Result<Infallible> {
    let manager_lease_changed = Arc::new(Notify::new());
    let listener = Arc::clone(&manager_lease_changed);
    garden.manager_leases().on_update(move |_| listener.notify_one());
    let mut is_bootstrapped = false;
    loop {
        garden.look_for_operator();
        let allowed = garden.check_ownership(Read::Cached).await;
        // Beside the manager not even a Lease is written. A cache that stumbles is no reason to give it up.
        if !matches!(allowed, Err(Error::Unavailable(_))) {
            lease.set_candidate(allowed.is_ok());
        }
        if allowed.is_ok() && !is_bootstrapped && lease.is_leader() {
            match lease
                .while_leading(retry_while_unavailable(garden, |garden| Box::pin(start_up::bootstrap(garden))))
                .await
            {
                Some(Err(error)) if error.refusal() == Some(Refusal::OwnedByGardener) => continue,
                result => is_bootstrapped = result.transpose()?.is_some(),
            }
        }
        let state = match allowed {
            Err(error) => ControllerState::Refused(error.to_string()),
            Ok(()) if is_bootstrapped => ControllerState::Running,
            Ok(()) => ControllerState::Standby("it is about to lead".into()),
        };
        if *ownership.borrow() != state {
            if let ControllerState::Refused(detail) = &state {
                tracing::warn!(detail, "the garden controllers do not act");
            }
            ownership.send_replace(state);
        }
        // A Lease also changes its meaning by lapsing, which no watch shows.
        drop(timeout(RETRY_AFTER, manager_lease_changed.notified()).await);
    }
}
