//! Decides when each key is reconciled.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use tokio::{sync::mpsc, task::JoinSet, time::sleep};
use tracing::Instrument;

use super::{
    gate::Gate,
    queue::Queue,
    unsettled::{FIRST_RETRY_AFTER_FAILURE, Unsettled},
};
use crate::{
    controllers::triggers::Wake,
    error::Result,
    operations::controller_status::{ControllerState, Load},
    resources::Key,
};

/// The keys cannot be listed while their cache has lost its watch.
const RETRY_LISTING_AFTER: Duration = Duration::from_secs(1);

/// The work that the loop drives.
pub trait Reconciler: Send + Sync {
    /// All keys that the controller answers for.
    fn keys(&self) -> Result<Vec<Arc<Key>>>;

    /// Reconciles one key. `earlier` is what its last attempt has left.
    fn attempt<'a>(&'a self, key: &'a Key, earlier: Option<Unsettled>) -> BoxFuture<'a, Attempted>;

    /// Is told how the controller is doing, whenever that may have changed.
    fn report(&self, state: ControllerState, load: Load);
}

/// What follows from one attempt.
pub struct Attempted {
    pub requeue_after: Option<Duration>,
    pub unsettled: Option<Unsettled>,
}

struct Finished {
    key: Arc<Key>,
    was_failing: bool,
    /// [`EventLoop::recoveries`] when the attempt began.
    recoveries: u64,
    attempted: Attempted,
}

/// The state of one running controller.
pub struct EventLoop {
    reconciler: Arc<dyn Reconciler>,
    gate: Gate,
    workers: usize,
    is_open: bool,
    /// Whether every key is due, and has yet to be listed.
    must_list_keys: bool,
    queue: Queue,
    running: JoinSet<Finished>,
    /// A key's entry is with its attempt while that runs.
    unsettled: HashMap<Arc<Key>, Unsettled>,
    /// How many keys have failed in their last attempt that has ended.
    failing: usize,
    /// How often the unsettled keys were woken. An attempt that was running then has missed it.
    recoveries: u64,
}

impl EventLoop {
    /// A loop that runs at most `workers` attempts at once, and only while `gate` is open.
    pub fn new(reconciler: Arc<dyn Reconciler>, gate: Gate, workers: usize) -> Self {
        Self {
            reconciler,
            gate,
            workers,
            is_open: false,
            must_list_keys: false,
            queue: Queue::default(),
            running: JoinSet::new(),
            unsettled: HashMap::new(),
            failing: 0,
            recoveries: 0,
        }
    }

    /// Returns only if a reconcile panics.
    pub async fn run(mut self, wakes: &mut mpsc::UnboundedReceiver<Wake>) {
        loop {
            let state = self.gate.state();
            self.set_open(matches!(state, ControllerState::Running | ControllerState::NotServed(_)));
            self.list_keys_if_due();
            self.start_attempts();
            self.reconciler.report(state, self.load());

            tokio::select! {
                Some(wake) = wakes.recv() => self.wake(wake),
                Some(finished) = self.running.join_next() => match finished {
                    Ok(finished) => self.finish(finished),
                    Err(_) => return,
                },
                Some(()) = self.queue.next_timer() => {}
                () = self.gate.changed() => {}
                () = sleep(RETRY_LISTING_AFTER), if self.must_list_keys => {}
            }
        }
    }

    fn set_open(&mut self, is_open: bool) {
        if !is_open {
            // They would pile up in a standby, and a new leader starts with every key anyway.
            self.queue.forget_waiting();
            self.must_list_keys = false;
        } else if !self.is_open {
            tracing::info!(kind = &*self.gate.kind.name, concurrency = self.workers, "controller started");
            self.must_list_keys = true;
            for key in self.unsettled.keys() {
                self.queue.add(Arc::clone(key));
            }
        }
        self.is_open = is_open;
    }

    fn list_keys_if_due(&mut self) {
        if self.must_list_keys
            && let Ok(keys) = self.reconciler.keys()
        {
            for key in keys {
                self.queue.add(key);
            }
            self.must_list_keys = false;
        }
    }

    fn start_attempts(&mut self) {
        while self.is_open
            && self.running.len() < self.workers
            && let Some(key) = self.queue.start_next()
        {
            self.start(key);
        }
    }

    fn start(&mut self, key: Arc<Key>) {
        let earlier = self.unsettled.remove(&key);
        let was_failing = earlier.as_ref().is_some_and(Unsettled::is_failure);
        let recoveries = self.recoveries;
        let lease = Arc::clone(&self.gate.lease);
        let reconciler = Arc::clone(&self.reconciler);
        let task = async move {
            let attempted = lease.while_leading(reconciler.attempt(&key, earlier)).await;
            // An abandoned attempt is retried, as a late renewal can restore a leadership that the clock has ended.
            let abandoned = Attempted { requeue_after: Some(FIRST_RETRY_AFTER_FAILURE), unsettled: None };
            Finished { key, was_failing, recoveries, attempted: attempted.unwrap_or(abandoned) }
        };
        self.running.spawn(task.in_current_span());
    }

    fn finish(&mut self, Finished { key, was_failing, recoveries, attempted }: Finished) {
        if let Some(mut unsettled) = attempted.unsettled {
            if recoveries != self.recoveries {
                unsettled.reset_backoff();
                self.queue.add(Arc::clone(&key));
            }
            self.failing += usize::from(unsettled.is_failure());
            self.unsettled.insert(Arc::clone(&key), unsettled);
        }
        self.failing -= usize::from(was_failing);
        self.queue.finish(key, attempted.requeue_after);
    }

    fn wake(&mut self, wake: Wake) {
        match wake {
            Wake::One(key) => self.queue.add(key),
            Wake::Within(key, delay) => self.queue.add_within(key, delay),
            Wake::Unsettled => self.retry_unsettled(),
            Wake::All => {
                self.must_list_keys = true;
                self.retry_unsettled();
            }
        }
    }

    fn retry_unsettled(&mut self) {
        self.recoveries += 1;
        for (key, unsettled) in &mut self.unsettled {
            unsettled.reset_backoff();
            self.queue.add(Arc::clone(key));
        }
    }

    fn load(&self) -> Load {
        Load { workers: self.workers, active: self.running.len(), queued: self.queue.depth(), failing: self.failing }
    }
}
