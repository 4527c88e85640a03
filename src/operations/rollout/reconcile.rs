//! One pass of controller `rollout`.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    drain, mandate, planning,
    sightings::{self, Shelf},
    turns,
};
use crate::{
    error::{Error, Result},
    landscape::writer::Part,
    operations::{
        Context, Outcome,
        events::Event,
        fleet::{members::FleetQuery, verdicts::FleetJudge},
        lists::{Query, Visibility},
    },
    resources::{
        Key, Parsed, full, json,
        rollout::{Rollout, RolloutState, RolloutStatus, TurnState},
    },
    rules::{
        policy::time_left,
        rollout::{self, Order, Start, Step},
    },
};

/// A pass that finds nothing to do reads only caches. Attention also changes with time alone, which no watch shows.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The API writes the status of a rollout that it has created within this time.
const TIME_TO_ATTEST: Duration = Duration::from_secs(5);
/// The status is saved, and the changed clusters are looked at, at least after this many changes.
const CHANGES_PER_PASS: usize = 10;
/// The cause stays in the log, because it can name Espalier's own account.
const NOT_SENT: &str = "until its change can be sent; Espalier's log says why it cannot";
const UNVERIFIED: &str = "It is not known whose rights it has, because no admission policy has checked its creator. Resume \
                          it with `espalier rollout resume`, which gives it your own rights";

/// Takes a rollout one step further.
pub async fn reconcile(context: &Context, key: &Key) -> Result<Outcome> {
    let garden = &context.landscape.garden;
    let Some(cached) = garden.cache::<Rollout>().fresh()?.get(key)? else { return Ok(Outcome::gone()) };
    if cached.status.state.is_final() {
        return Ok(Outcome::quiet("the rollout has ended"));
    }
    if cached.status.wave == 0 {
        return plan(context, &cached).await;
    }
    let order = Order::parse(&cached.spec).map_err(|error| error.in_object(&format!("Rollout {key}")))?;
    if rollout::state(&cached) == RolloutState::Running {
        drain::hide_seed(context, &cached, &order).await?;
    }
    let foreseen = Pass::foresee(context, &cached, &order);
    if foreseen.ready.is_empty() && foreseen.status == cached.status {
        return Ok(Outcome::quiet(foreseen.status.message).requeue_after(POLL_INTERVAL));
    }

    let Some(live) = garden.get::<Rollout>(key).await?.filter(|live| live.typed.metadata.uid == cached.metadata.uid)
    else {
        return Ok(Outcome::gone());
    };
    let live = live.typed;
    let mut pass = Pass::foresee(context, &live, &order);
    // A cluster is changed only once the stored status says that its wave has come, which other rollouts go by too.
    let began = if pass.status == live.status { pass.begin_turns(context, &live, &order).await } else { Ok(()) };
    save(context, &live, &pass.status).await?;
    began?;
    let events = events(&live.status, &pass.status);
    Ok(Outcome::quiet(pass.status.message).with_events(events).requeue_after(POLL_INTERVAL))
}

/// The status after a step, and the turns that can begin.
struct Pass {
    status: RolloutStatus,
    ready: Vec<usize>,
    /// What the first of the other due turns waits for.
    waiting: Option<String>,
}

impl Pass {
    fn foresee(context: &Context, rollout: &Rollout, order: &Order) -> Self {
        let judge = FleetJudge::new(context);
        let Step { status, due } =
            rollout::step(rollout, order, &|turn| sightings::look_at(context, &judge, turn), judge.now());
        let mut pass = Self { status, ready: Vec::new(), waiting: None };
        let mut shelf = Shelf::new(context, order, judge.now());
        for place in due {
            let Some(turn) = pass.status.clusters.get_mut(place) else { continue };
            let start = turns::foresee(context, &judge, &mut shelf, rollout, order, turn);
            let (Start::Wait(reason) | Start::Delay(reason)) = &start else {
                pass.ready.push(place);
                continue;
            };
            pass.waiting.get_or_insert_with(|| format!("{} {} waits {reason}", turn.kind, turn.key()));
            start.record(turn, order, judge.now());
        }
        // Those that have failed to begin must not use up every pass.
        pass.ready.sort_by_key(|place| pass.status.clusters.get(*place).and_then(|turn| turn.trouble_since));
        rollout::explain(&mut pass.status, pass.waiting.as_deref());
        pass
    }

    /// Stops at the first refusal, and when the rollout is paused or cancelled meanwhile.
    async fn begin_turns(&mut self, context: &Context, rollout: &Rollout, order: &Order) -> Result<()> {
        let mut result = Ok(());
        for &place in self.ready.iter().take(CHANGES_PER_PASS) {
            let Some(turn) = self.status.clusters.get_mut(place).filter(|_| !is_edited(context, rollout)) else {
                break;
            };
            match turns::begin(context, rollout, order, turn).await {
                Ok(start) => start.record(turn, order, Timestamp::now()),
                // One cluster whose API server is down must not hold up the rest of its wave.
                Err(error) => {
                    Start::Delay(NOT_SENT.into()).record(turn, order, Timestamp::now());
                    result = Err(error);
                }
            }
            if turn.state == TurnState::Failed {
                break;
            }
        }
        rollout::explain(&mut self.status, self.waiting.as_deref());
        result
    }
}

/// Whether the cache has a later spec than the one that this pass acts on.
fn is_edited(context: &Context, rollout: &Rollout) -> bool {
    let meta = &rollout.metadata;
    let cached = context.landscape.garden.cache::<Rollout>().fresh().and_then(|all| all.get(&meta.key()));
    !cached.is_ok_and(|cached| {
        cached.is_some_and(|it| it.metadata.uid == meta.uid && it.metadata.generation <= meta.generation)
    })
}

/// Plans a rollout that kubectl has created, if the admission policy vouches for it.
async fn plan(context: &Context, rollout: &Rollout) -> Result<Outcome> {
    let without_plan =
        |state, message: &str| RolloutStatus { state, message: message.into(), ..RolloutStatus::default() };
    let created = rollout.metadata.creation_timestamp.filter(|_| rollout.spec.creator.is_some());
    if let Some(left) = created.and_then(|created| time_left(created, TIME_TO_ATTEST, Timestamp::now())) {
        return Ok(Outcome::quiet("the API is about to plan it").requeue_after(left));
    }
    let status = if rollout.spec.cancelled {
        without_plan(RolloutState::Cancelled, "It was cancelled before it was planned")
    } else {
        match plan_if_admitted(context, rollout).await {
            Ok(Some(status)) => status,
            Ok(None) => without_plan(RolloutState::Paused, UNVERIFIED),
            Err(error @ Error::Invalid { .. }) => {
                without_plan(RolloutState::Halted, &format!("It cannot be planned: spec.{error}"))
            }
            Err(error) => return Err(error),
        }
    };
    save(context, rollout, &status).await?;
    Ok(if status.wave == 0 && !status.state.is_final() {
        Outcome::warning("RolloutNotPlanned", status.message)
    } else {
        Outcome::quiet(status.message)
    })
}

async fn plan_if_admitted(context: &Context, rollout: &Rollout) -> Result<Option<RolloutStatus>> {
    let order = Order::parse(&rollout.spec)?;
    if !mandate::was_admitted_by_policy(&context.landscape.garden, rollout).await? {
        return Ok(None);
    }
    let everything = Query::new(order.filter.clone(), Visibility::Everywhere);
    let visible = FleetQuery { shoots: everything.clone(), clusters: Some(everything) };
    planning::first_status(context, &rollout.spec, &order, visible, None).await.map(Some)
}

/// Replaces the status that `read` has. If the live rollout has another, or is another, it stays as it is.
pub async fn save(context: &Context, read: &Rollout, status: &RolloutStatus) -> Result<()> {
    let replace = |live: &Parsed<Rollout>| {
        let is_as_read = live.typed.status == read.status || (live.typed.status.wave == 0 && status.wave > 0);
        let may_replace = is_as_read && live.typed.metadata.uid == read.metadata.uid;
        let replaced = json::with(live.json.clone(), "status", full::to_json(status));
        Ok(json::merge_diff(&live.json, &replaced).filter(|_| may_replace))
    };
    let garden = &context.landscape.garden;
    context.client(garden).view::<Rollout>(&read.metadata.key()).patch(Part::Status, &replace).await.map(drop)
}

fn events(before: &RolloutStatus, after: &RolloutStatus) -> Option<Event> {
    let message = after.message.clone();
    match after.state {
        _ if (before.state, before.wave) == (after.state, after.wave) => None,
        RolloutState::Halted => Some(Event::warning("RolloutHalted", message)),
        state => Some(Event::normal(format!("Rollout{state}"), message)),
    }
}
