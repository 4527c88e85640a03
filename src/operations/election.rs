//! Holds this replica's Leases in the garden: one for the garden's controllers, and one for each seed.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures::future::join_all;
use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    error::{Error, Result},
    landscape::{
        Client, Connection, Filter,
        leadership::{LeaderLease, Leadership},
        writer::{self, Change, Part, WritePolicy},
    },
    resources::{
        Key, Parsed,
        full::{Resource, Typed},
    },
    rules::election::{self, ObservedLease, RENEW_DEADLINE, SUCCESSOR_ANNOTATION, Step},
};

const ROUND: Duration = Duration::from_secs(1);
/// Short, so that one lost request does not cost the leadership.
const CALL_DEADLINE: Duration = Duration::from_secs(3);

/// The leader election of this replica, for all of its Leases at once.
#[derive(Debug)]
pub struct Election {
    garden: Arc<Connection>,
    namespace: String,
    prefix: String,
    /// It cannot be taken for the holder of a gardenlet's or of Gardener's manager's Lease.
    identity: String,
    /// By the name of the Lease.
    tracked: Mutex<BTreeMap<String, TrackedLease>>,
    /// How often this replica has begun or ceased to lead.
    pub transitions: AtomicU64,
}

/// What is remembered of one Lease from round to round.
#[derive(Debug)]
struct TrackedLease {
    lease: Arc<LeaderLease>,
    last_renewal: Renewal,
    /// When this replica first saw that renewal.
    seen_since: Instant,
    /// Whether the Lease may name this replica, as its holder or its successor.
    may_name_us: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Renewal {
    holder: String,
    time: Option<Timestamp>,
}

/// One Lease in one round.
struct Turn<'a> {
    name: String,
    lease: Arc<LeaderLease>,
    live: Option<&'a Parsed<Lease>>,
}

impl Election {
    /// An election whose Leases are in `namespace`, with names that start with `prefix`.
    pub fn new(garden: Arc<Connection>, namespace: String, prefix: String) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_default();
        let identity = format!("espalier/{host}/{:012x}", fastrand::u64(..1 << 48));
        Self { garden, namespace, prefix, identity, tracked: Mutex::default(), transitions: AtomicU64::new(0) }
    }

    /// The Lease for `job`, which is `garden` or `seed-<name>`. Nothing is written until this replica is a candidate.
    pub fn lease(&self, job: &str) -> Arc<LeaderLease> {
        let mut tracked = self.tracked.lock();
        Arc::clone(&tracked.entry(format!("{}-{job}", self.prefix)).or_insert_with(TrackedLease::new).lease)
    }

    /// Who leads each Lease for which this replica is a candidate.
    pub fn leaderships(&self) -> Vec<Leadership> {
        let tracked = self.tracked.lock();
        let wanted = tracked.values().filter(|it| it.lease.is_candidate());
        wanted.map(|it| it.lease.leadership.borrow().clone()).collect()
    }

    /// Holds a round each second, until it is dropped.
    pub async fn run(&self) {
        loop {
            tokio::join!(self.round(), sleep(ROUND));
        }
    }

    /// Releases every Lease. This is for the shutdown, when the controllers have stopped.
    pub async fn resign(&self) {
        // A release can lose a race against a renewal that was under way, or against a peer's request.
        let until_free = async {
            loop {
                for (name, tracked) in &*self.tracked.lock() {
                    tracked.lease.set_candidate(false);
                    self.announce(name, &tracked.lease, Leadership::Vacant("this replica is stopping".into()));
                }
                self.round().await;
                if self.is_idle() {
                    return;
                }
                sleep(ROUND / 10).await;
            }
        };
        drop(timeout(CALL_DEADLINE, until_free).await);
    }

    fn is_idle(&self) -> bool {
        self.tracked.lock().values().all(TrackedLease::is_idle)
    }

    async fn round(&self) {
        forget_unused(&mut self.tracked.lock());
        if self.is_idle() {
            return;
        }
        let client = Client::new(&self.garden, WritePolicy::Sending).within(&self.namespace);
        // By no label, since a Lease that had lost it would pass for free.
        let live_leases: Vec<Parsed<Lease>> = match promptly(client.list_of(&Lease::KIND, Filter::None)).await {
            Ok(leases) => leases,
            Err(error) => {
                for (name, tracked) in &*self.tracked.lock() {
                    self.note_failure(name, &tracked.lease, &error);
                }
                return;
            }
        };
        let mut turns = Vec::new();
        let mut observations = Vec::new();
        for (name, tracked) in &mut *self.tracked.lock() {
            let live = live_leases.iter().find(|live| live.typed.name() == name);
            observations.push(tracked.observe(live.map(|live| &live.typed), &self.identity));
            turns.push(Turn { name: name.clone(), lease: Arc::clone(&tracked.lease), live });
        }
        let steps = election::steps(&self.identity, &observations);
        let mut all = Vec::new();
        for ((turn, observed), step) in turns.iter().zip(&observations).zip(steps) {
            all.push(async move {
                if let Err(error) = self.take_step(turn, observed, step).await {
                    self.note_failure(&turn.name, &turn.lease, &error);
                }
            });
        }
        join_all(all).await;
    }

    async fn take_step(&self, turn: &Turn<'_>, observed: &ObservedLease, step: Step) -> Result<()> {
        let started = Instant::now();
        let now = now_in_microseconds();
        if step == Step::StopActing || !turn.lease.is_leader() {
            self.announce_standby(turn, observed, &step);
        }
        let current = turn.live.map(|live| live.typed.clone());
        let current = current.unwrap_or_else(|| Lease::named(&Key::new(&self.namespace, &turn.name)));
        let Some(wanted) = election::lease_after(current, observed, &step, &self.identity, now) else { return Ok(()) };
        let change = match turn.live {
            Some(live) => Change::edit(live, Part::Main, &wanted),
            None => Change::create(&wanted),
        };
        promptly(writer::send_once(&self.garden, change)).await?;
        if step == Step::Take {
            // Should the Lease vanish before the next round, it is known to have been ours.
            if let Some(tracked) = self.tracked.lock().get_mut(&turn.name) {
                tracked.last_renewal = Renewal { holder: self.identity.clone(), time: Some(now) };
                tracked.seen_since = started;
            }
            self.announce(&turn.name, &turn.lease, Leadership::Leading { until: Some(started + RENEW_DEADLINE) });
        }
        Ok(())
    }

    /// Says why this replica does not lead.
    fn announce_standby(&self, Turn { name, lease, .. }: &Turn<'_>, observed: &ObservedLease, step: &Step) {
        let leadership = if !observed.holder.is_empty() && observed.holder != self.identity {
            Leadership::Elsewhere(observed.holder.clone())
        } else if *step == Step::Take {
            // A cause that was given stays until somebody leads.
            return;
        } else if observed.is_candidate {
            Leadership::Vacant(format!("Lease {name} is changing hands"))
        } else {
            Leadership::Vacant(format!("this replica cannot do the job of Lease {name}; the log says why"))
        };
        self.announce(name, lease, leadership);
    }

    /// A leader goes on until its deadline. A candidate that has only lost a race reports nothing.
    fn note_failure(&self, name: &str, lease: &LeaderLease, error: &Error) {
        let was_leading = matches!(*lease.leadership.borrow(), Leadership::Leading { .. });
        if lease.is_leader() || (!was_leading && matches!(error, Error::Conflict(_))) {
            return;
        }
        let vacant =
            Leadership::Vacant(format!("{error}; Leases are kept in the namespace that --lease-namespace names"));
        if *lease.leadership.borrow() != vacant {
            tracing::warn!(lease = name, error = error.to_string(), "the election has failed");
        }
        self.announce(name, lease, vacant);
    }

    /// Tells the controllers who leads, and logs it if that is a change for this replica.
    fn announce(&self, name: &str, lease: &LeaderLease, leadership: Leadership) {
        let is_leading = matches!(leadership, Leadership::Leading { .. });
        let was_leading = matches!(lease.leadership.send_replace(leadership), Leadership::Leading { .. });
        if was_leading != is_leading {
            self.transitions.fetch_add(1, Ordering::Relaxed);
            let what = if is_leading { "leading" } else { "no longer leading" };
            tracing::info!(lease = format!("{}/{name}", self.namespace), identity = self.identity, "{what}");
        }
    }
}

/// Forgets each Lease that no controller uses any more, as after its seed was removed, once it has been released.
fn forget_unused(tracked: &mut BTreeMap<String, TrackedLease>) {
    tracked.retain(|_, it| Arc::strong_count(&it.lease) > 1 || !it.is_idle());
}

impl TrackedLease {
    fn new() -> Self {
        Self {
            lease: LeaderLease::new(Leadership::Vacant("the election has not been held yet".into())),
            last_renewal: Renewal::default(),
            seen_since: Instant::now(),
            may_name_us: false,
        }
    }

    /// Whether there is nothing to acquire and nothing to release.
    fn is_idle(&self) -> bool {
        !self.lease.is_candidate() && !self.may_name_us
    }

    fn observe(&mut self, live: Option<&Lease>, identity: &str) -> ObservedLease {
        if let Some(renewal) = live.map(last_renewal).filter(|renewal| *renewal != self.last_renewal) {
            self.last_renewal = renewal;
            self.seen_since = Instant::now();
        }
        let successor = live.and_then(|live| live.annotation(SUCCESSOR_ANNOTATION)).unwrap_or_default();
        let is_candidate = self.lease.is_candidate();
        let is_holder = live.is_some() && self.last_renewal.holder == identity;
        // A candidate may take the Lease or ask for it in this round.
        self.may_name_us = is_candidate || is_holder || successor == identity;
        ObservedLease {
            exists: live.is_some(),
            holder: self.last_renewal.holder.clone(),
            successor: successor.to_owned(),
            unchanged_for: self.seen_since.elapsed(),
            is_candidate,
            is_leading: self.lease.is_leader(),
        }
    }
}

fn last_renewal(lease: &Lease) -> Renewal {
    let Some(spec) = &lease.spec else { return Renewal::default() };
    Renewal {
        holder: spec.holder_identity.clone().unwrap_or_default(),
        time: spec.renew_time.as_ref().map(|MicroTime(time)| *time),
    }
}

/// The time as a Lease stores it, so that this replica knows its own renewal when it reads it back.
fn now_in_microseconds() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

async fn promptly<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Err(Error::unavailable(format!("the garden has not answered for a Lease within {CALL_DEADLINE:?}")));
    timeout(CALL_DEADLINE, call).await.unwrap_or_else(late)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::coordination::v1::LeaseSpec;

    use super::*;

    fn held_by(holder: &str) -> Lease {
        let spec = LeaseSpec { holder_identity: Some(holder.to_owned()), ..LeaseSpec::default() };
        Lease { spec: Some(spec), ..Lease::default() }
    }

    #[test]
    fn the_lease_of_a_removed_seed_is_forgotten_once_it_is_released() {
        let mut tracked = BTreeMap::from([("seed".to_owned(), TrackedLease::new())]);
        let controllers = Arc::clone(&tracked["seed"].lease);
        let mut is_kept_after = |holder: &str| {
            tracked.get_mut("seed").unwrap().observe(Some(&held_by(holder)), "me");
            forget_unused(&mut tracked);
            tracked.contains_key("seed")
        };
        assert!(is_kept_after("other"), "a controller may yet stand for it");
        drop(controllers);
        assert!(is_kept_after("me"), "it must be released first");
        assert!(!is_kept_after(""));
    }
}
