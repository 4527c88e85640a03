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
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    error::{Error, Result},
    landscape::{
        Connection, Filter,
        term::{Standing, Term},
        writer::{self, Change, Part},
    },
    resources::{Key, Object, gardener::SeedLease, json},
    rules::election::{self, LEASE_DURATION, Seat, Step, TERM},
};

const SUCCESSOR_ANNOTATION: &str = "espalier.dev/successor";
const ROUND: Duration = Duration::from_secs(1);
/// Short, so that one lost request does not cost the term.
const CALL_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Election {
    garden: Arc<Connection>,
    namespace: String,
    prefix: String,
    /// It cannot be taken for the holder of a gardenlet's or of Gardener's manager's Lease.
    identity: String,
    /// By the name of the Lease.
    candidacies: Mutex<BTreeMap<String, Candidacy>>,
    pub transitions: AtomicU64,
}

#[derive(Clone, Debug)]
struct Candidacy {
    term: Arc<Term>,
    /// The holder and its last renewal.
    seen: (String, String),
    seen_since: Instant,
    /// Whether the Lease may name this replica, as its holder or its successor.
    names_us: bool,
}

impl Election {
    pub fn new(garden: Arc<Connection>, namespace: String, prefix: String) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_default();
        let identity = format!("espalier/{host}/{:012x}", fastrand::u64(..1 << 48));
        Self { garden, namespace, prefix, identity, candidacies: Mutex::default(), transitions: AtomicU64::new(0) }
    }

    /// `job` is `garden` or `seed-<name>`. Nothing is written until the term is wanted.
    pub fn term(&self, job: &str) -> Arc<Term> {
        let new = || Candidacy {
            term: Term::new(Standing::Vacant("the election has not been held yet".into())),
            seen: Default::default(),
            seen_since: Instant::now(),
            names_us: false,
        };
        Arc::clone(&self.candidacies.lock().entry(format!("{}-{job}", self.prefix)).or_insert_with(new).term)
    }

    /// Of the terms that are wanted.
    pub fn standings(&self) -> Vec<Standing> {
        let candidacies = self.candidacies.lock();
        candidacies.values().filter(|it| it.term.is_wanted()).map(|it| it.term.standing.borrow().clone()).collect()
    }

    pub async fn run(&self) {
        loop {
            tokio::join!(self.round(), sleep(ROUND));
        }
    }

    /// For the shutdown, when the controllers have stopped.
    pub async fn resign(&self) {
        // A release can lose a race against a renewal that was under way, or against a peer's request.
        let until_free = async {
            loop {
                for (name, candidacy) in &*self.candidacies.lock() {
                    candidacy.term.want(false);
                    self.announce(name, &candidacy.term, Standing::Vacant("this replica is stopping".into()));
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
        self.candidacies.lock().values().all(|it| !it.term.is_wanted() && !it.names_us)
    }

    async fn round(&self) {
        if self.is_idle() {
            return;
        }
        // By no label, since a Lease that had lost it would pass for free.
        let leases = promptly(self.garden.list_json(&SeedLease::KIND, &self.namespace, Filter::None)).await;
        let leases = match leases {
            Ok(leases) => leases,
            Err(error) => {
                return self.candidacies.lock().iter().for_each(|(name, it)| self.note_failure(name, &it.term, &error));
            }
        };
        let (jobs, seats): (Vec<_>, Vec<Seat>) = (self.candidacies.lock().iter_mut())
            .map(|(name, candidacy)| {
                let lease = leases.iter().find(|lease| json::text(lease, "/metadata/name") == name);
                ((name.clone(), Arc::clone(&candidacy.term), lease), candidacy.look_at(lease, &self.identity))
            })
            .unzip();
        let steps = election::steps(&self.identity, &seats);
        let mut all = Vec::new();
        for ((name, term, lease), (seat, step)) in jobs.iter().zip(seats.iter().zip(steps)) {
            all.push(async move {
                if let Err(error) = self.take_step(name, term, *lease, seat, step).await {
                    self.note_failure(name, term, &error);
                }
            });
        }
        join_all(all).await;
    }

    async fn take_step(&self, name: &str, term: &Term, lease: Option<&Value>, seat: &Seat, step: Step) -> Result<()> {
        let (started, now) = (Instant::now(), format!("{:.6}", Timestamp::now()));
        if step == Step::StopActing || !term.is_held() {
            let standing = match seat.holder.as_str() {
                holder if holder.is_empty() || holder == self.identity => Standing::Vacant(if seat.is_wanted {
                    format!("Lease {name} is changing hands")
                } else {
                    format!("this replica cannot do the job of Lease {name}; the log says why")
                }),
                holder => Standing::Elsewhere(holder.to_owned()),
            };
            // A cause that was given stays until somebody leads.
            if matches!(standing, Standing::Elsewhere(_)) || step != Step::Take {
                self.announce(name, term, standing);
            }
        }
        let held_by = |holder: &str| {
            let mut patch = json!({"spec": {"holderIdentity": holder, "renewTime": now, "leaseDurationSeconds": LEASE_DURATION.as_secs()}});
            if holder != seat.holder {
                let anew =
                    json!({"metadata": {"annotations": {SUCCESSOR_ANNOTATION: null}}, "spec": {"acquireTime": now}});
                json_patch::merge(&mut patch, &anew);
            }
            patch
        };
        let patch = match &step {
            Step::Wait | Step::StopActing => return Ok(()),
            Step::Take => held_by(&self.identity),
            Step::Release(successor) => held_by(successor),
            Step::AskFor => json!({"metadata": {"annotations": {SUCCESSOR_ANNOTATION: self.identity}}}),
            Step::Withdraw => json!({"metadata": {"annotations": {SUCCESSOR_ANNOTATION: null}}}),
        };
        let new = || json!({"metadata": Key::new(&self.namespace, name)});
        let after = json::merged(lease.cloned().unwrap_or_else(new), &patch);
        promptly(writer::send_once(Change::new(&self.garden, SeedLease::KIND, Part::Main, lease.cloned(), after)))
            .await?;
        if step == Step::Take {
            // Should the Lease vanish before the next round, it is known to have been ours.
            if let Some(candidacy) = self.candidacies.lock().get_mut(name) {
                (candidacy.seen, candidacy.seen_since) = ((self.identity.clone(), now), started);
            }
            self.announce(name, term, Standing::Leading { until: Some(started + TERM) });
        }
        Ok(())
    }

    /// A leader goes on for as long as its term lasts. Losing a race is no news.
    fn note_failure(&self, name: &str, term: &Term, error: &Error) {
        let was_leading = matches!(*term.standing.borrow(), Standing::Leading { .. });
        if !term.is_held() && (was_leading || !matches!(error, Error::Conflict(_))) {
            let standing =
                Standing::Vacant(format!("{error}; Leases are kept in the namespace that --lease-namespace names"));
            if *term.standing.borrow() != standing {
                tracing::warn!(lease = name, error = error.to_string(), "the election has failed");
            }
            self.announce(name, term, standing);
        }
    }

    fn announce(&self, name: &str, term: &Term, standing: Standing) {
        let leads = |standing: &Standing| matches!(standing, Standing::Leading { .. });
        let is_leading = leads(&standing);
        if leads(&term.standing.send_replace(standing)) != is_leading {
            self.transitions.fetch_add(1, Ordering::Relaxed);
            let what = if is_leading { "leading" } else { "no longer leading" };
            tracing::info!(lease = format!("{}/{name}", self.namespace), identity = self.identity, "{what}");
        }
    }
}

impl Candidacy {
    fn look_at(&mut self, lease: Option<&Value>, identity: &str) -> Seat {
        let seen =
            lease.map(|it| (json::text(it, "/spec/holderIdentity").into(), json::text(it, "/spec/renewTime").into()));
        if let Some(seen) = seen.filter(|seen| *seen != self.seen) {
            (self.seen, self.seen_since) = (seen, Instant::now());
        }
        let successor =
            lease.and_then(|lease| lease.pointer("/metadata/annotations")?.get(SUCCESSOR_ANNOTATION)?.as_str());
        // One that is wanted may be taken or asked for in this round.
        self.names_us =
            self.term.is_wanted() || (lease.is_some() && self.seen.0 == identity) || successor == Some(identity);
        Seat {
            exists: lease.is_some(),
            holder: self.seen.0.clone(),
            successor: successor.unwrap_or_default().into(),
            unchanged_for: self.seen_since.elapsed(),
            is_wanted: self.term.is_wanted(),
            is_leading: self.term.is_held(),
        }
    }
}

async fn promptly<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Err(Error::Unavailable(format!("the garden has not answered for a Lease within {CALL_DEADLINE:?}")));
    timeout(CALL_DEADLINE, call).await.unwrap_or_else(late)
}
