//! The loop on a paused clock, around work that takes one second.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
    time::{Instant, sleep},
};

use super::{
    event_loop::{Attempted, EventLoop, Reconciler},
    gate::Gate,
    unsettled::Unsettled,
};
use crate::{
    controllers::triggers::Wake,
    error::{Error, Refusal, Result},
    landscape::{
        CacheState,
        leadership::{LeaderLease, Leadership},
    },
    operations::{
        Outcome,
        controller_status::{ControllerState, Load},
    },
    resources::{Key, Kind},
};

const SECOND: Duration = Duration::from_secs(1);
const LEADING: Leadership = Leadership::Leading { until: None };

/// Work whose result follows from the name of its key.
struct Recorder {
    started: Instant,
    keys: Mutex<Result<Vec<Key>>>,
    /// Each attempt that has ended, as `name@second`.
    attempts: Mutex<Vec<String>>,
    status: Mutex<(ControllerState, Load)>,
}

impl Reconciler for Recorder {
    fn keys(&self) -> Result<Vec<Arc<Key>>> {
        Ok(self.keys.lock().clone()?.into_iter().map(Arc::new).collect())
    }

    fn attempt<'a>(&'a self, key: &'a Key, earlier: Option<Unsettled>) -> BoxFuture<'a, Attempted> {
        Box::pin(async move {
            sleep(SECOND).await;
            self.attempts.lock().push(format!("{}@{}", key.name, self.started.elapsed().as_secs()));
            let outcome = match key.name.as_str() {
                "refused" => Refusal::ReadOnly.because("no").into(),
                "periodic" => Outcome::quiet("done").requeue_after(SECOND * 9),
                "panics" => panic!("on purpose"),
                _ => Outcome::quiet("done"),
            };
            let unsettled = Unsettled::after(&outcome, earlier);
            let requeue_after = unsettled.as_ref().and_then(Unsettled::retry_delay).or(outcome.requeue_after);
            Attempted { requeue_after, unsettled }
        })
    }

    fn report(&self, state: ControllerState, load: Load) {
        *self.status.lock() = (state, load);
    }
}

struct Running {
    work: Arc<Recorder>,
    wakes: mpsc::UnboundedSender<Wake>,
    lease: Arc<LeaderLease>,
    ownership: watch::Sender<ControllerState>,
    cache_state: watch::Sender<CacheState>,
    other_cache: watch::Sender<CacheState>,
    task: JoinHandle<()>,
}

impl Running {
    fn start(names: &[&str], workers: usize) -> Self {
        let work = Arc::new(Recorder {
            started: Instant::now(),
            keys: Mutex::new(Ok(names.iter().copied().map(Key::cluster_scoped).collect())),
            attempts: Mutex::default(),
            status: Mutex::default(),
        });
        let (wakes, mut receiver) = mpsc::unbounded_channel();
        let lease = LeaderLease::new(LEADING);
        let ownership = watch::Sender::new(ControllerState::Running);
        let cache_state = watch::Sender::new(CacheState::Fresh);
        let kind = Kind::cluster_scoped("example.com/v1", "Thing", "things");
        let gate = Gate::new(Arc::clone(&lease), ownership.subscribe(), kind, cache_state.subscribe());
        let other_cache = watch::Sender::new(CacheState::Fresh);
        let gate = gate.waiting_for(vec![other_cache.subscribe()]);
        let event_loop = EventLoop::new(Arc::<Recorder>::clone(&work), gate, workers);
        let task = tokio::spawn(async move { event_loop.run(&mut receiver).await });
        Self { work, wakes, lease, ownership, cache_state, other_cache, task }
    }

    /// The attempts that end in the next seconds, in the order of their names. It stops just after a whole second.
    async fn attempts_within(&self, seconds: u32) -> String {
        sleep(SECOND * seconds + Duration::from_millis(10)).await;
        let mut attempts = std::mem::take(&mut *self.work.attempts.lock());
        attempts.sort();
        attempts.join(" ")
    }

    fn wake(&self, wake: Wake) {
        self.wakes.send(wake).unwrap();
    }

    fn state(&self) -> ControllerState {
        self.work.status.lock().0.clone()
    }

    fn load(&self) -> Load {
        self.work.status.lock().1
    }
}

#[tokio::test(start_paused = true)]
async fn every_key_is_reconciled_once_by_no_more_than_the_workers() {
    let running = Running::start(&["a", "b", "c"], 2);
    assert_eq!(running.attempts_within(0).await, "");
    assert_eq!(running.load(), Load { workers: 2, active: 2, queued: 1, failing: 0 });
    assert_eq!(running.attempts_within(3600).await, "a@1 b@1 c@2");
}

#[tokio::test(start_paused = true)]
async fn wakes_during_an_attempt_make_one_more_and_a_burst_is_folded() {
    let running = Running::start(&["a"], 5);
    running.attempts_within(0).await;
    for _ in 0..3 {
        running.wake(Wake::One(Key::cluster_scoped("a")));
        running.wake(Wake::Within(Key::cluster_scoped("b"), SECOND * 5));
    }
    assert_eq!(running.attempts_within(60).await, "a@1 a@2 b@6");
}

#[tokio::test(start_paused = true)]
async fn a_key_comes_back_when_it_has_asked_to() {
    let running = Running::start(&["periodic"], 1);
    assert_eq!(running.attempts_within(25).await, "periodic@1 periodic@11 periodic@21");
}

#[tokio::test(start_paused = true)]
async fn a_failing_key_is_counted_once_and_retried_early_when_its_cause_may_be_gone() {
    let running = Running::start(&["fine", "refused"], 2);
    assert_eq!(running.attempts_within(10).await, "fine@1 refused@1");
    running.wake(Wake::Unsettled);
    assert_eq!(running.attempts_within(10).await, "refused@11");
    assert!(running.attempts_within(70).await.starts_with("refused@"));
    assert_eq!(running.load().failing, 1);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_fails_during_a_recovery_is_retried_at_once() {
    let running = Running::start(&["fine", "refused"], 2);
    running.attempts_within(0).await;
    running.wake(Wake::Unsettled);
    assert_eq!(running.attempts_within(10).await, "fine@1 refused@1 refused@2");
}

#[tokio::test(start_paused = true)]
async fn a_standby_abandons_its_work_keeps_no_queue_and_starts_over_as_leader() {
    let running = Running::start(&["a", "b"], 1);
    running.attempts_within(0).await;
    running.lease.leadership.send_replace(Leadership::Elsewhere("other".into()));
    running.wake(Wake::One(Key::cluster_scoped("c")));
    assert_eq!(running.attempts_within(10).await, "");
    assert_eq!(running.state(), ControllerState::Standby("other leads".into()));
    assert_eq!(running.load(), Load { workers: 1, ..Load::default() });
    running.lease.leadership.send_replace(LEADING);
    assert_eq!(running.attempts_within(10).await, "a@11 b@12");
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_without_ownership_and_the_state_says_why() {
    let running = Running::start(&["a"], 1);
    let refused = ControllerState::Refused("another owner".into());
    running.ownership.send_replace(refused.clone());
    running.cache_state.send_replace(CacheState::NotServed);
    assert_eq!(running.attempts_within(10).await, "");
    assert_eq!(running.state(), refused);
    running.ownership.send_replace(ControllerState::Running);
    assert_eq!(running.attempts_within(10).await, "a@11");
    assert_eq!(running.state(), ControllerState::NotServed("things".into()));
}

#[tokio::test(start_paused = true)]
async fn a_new_round_waits_for_every_cache_whatever_had_shut_the_gate() {
    let broken = CacheState::Broken { cause: Error::unavailable("down"), has_synced: true };
    for has_lost_lease in [false, true] {
        let running = Running::start(&["a"], 1);
        assert_eq!(running.attempts_within(10).await, "a@1");
        running.other_cache.send_replace(broken.clone());
        if has_lost_lease {
            running.lease.leadership.send_replace(Leadership::Vacant("down".into()));
        } else {
            running.ownership.send_replace(ControllerState::Refused("down".into()));
        }
        running.attempts_within(0).await;
        running.lease.leadership.send_replace(LEADING);
        running.ownership.send_replace(ControllerState::Running);
        assert_eq!((running.attempts_within(10).await, running.state()), (String::new(), ControllerState::Starting));
        running.other_cache.send_replace(CacheState::Fresh);
        assert_eq!(running.attempts_within(10).await, "a@21");
    }
}

#[tokio::test(start_paused = true)]
async fn keys_that_cannot_be_listed_are_not_taken_for_none() {
    let running = Running::start(&["a"], 1);
    let keys = std::mem::replace(&mut *running.work.keys.lock(), Err(Error::unavailable("down")));
    assert_eq!(running.attempts_within(10).await, "");
    *running.work.keys.lock() = keys;
    assert_eq!(running.attempts_within(10).await, "a@12");
}

#[tokio::test(start_paused = true)]
async fn a_panic_ends_the_loop() {
    Running::start(&["panics"], 1).task.await.unwrap();
}
