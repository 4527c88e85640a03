//! Previews a Shoot's hibernation schedules, and acts when one fires.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Context, Outcome, garden::Garden};
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    resources::{Key, gardener::Shoot},
    rules::{
        commands,
        hibernation::{self, Decision, HibernationReason, ScheduleState},
        policy::Policy,
    },
};

/// Says what a cached Shoot's schedules ask for at `now`, and gives that Shoot too.
pub fn preview(context: &Context, key: &Key, now: Timestamp) -> Result<(Decision, Arc<Shoot>)> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(key)?;
    Ok((decide(&shoot, &context.settings.policy, now)?, shoot))
}

/// Acts on a schedule that has fired, and asks to be called again when the next one does.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    let now = Timestamp::now();
    let Decision { state, next } = decide(&shoot, garden.policy(), now)?;
    let outcome = if state.is_unrecorded() {
        act(garden, key, now).await?
    } else if state.has_missed_a_change(&shoot) {
        Outcome::warning(HibernationReason::HibernationScheduleMissed, state.explanation())
    } else {
        Outcome::quiet(state.explanation())
    };
    Ok(outcome.requeue_at(next.map(|firing| firing.time)))
}

/// The first write marks the firing as handled too, so a failure of the second cannot repeat it.
async fn act(garden: &Garden, key: &Key, now: Timestamp) -> Result<Outcome> {
    let client = garden.client();
    let done = client.write(&|| Box::pin(plan_action(garden, key, now))).await?;
    let shoot = client.view::<Shoot>(key);
    shoot.patch(Part::Status, &|live| Ok(live_state(garden, &live.typed, now).record(now))).await?;
    let state = done.value;
    Ok(match done.write.and(state.action()) {
        Some(action) => Outcome::acted(action.event_reason(), state.explanation()),
        None => Outcome::quiet(state.explanation()),
    })
}

/// The write that hibernates or wakes the live Shoot, and why.
async fn plan_action(garden: &Garden, key: &Key, now: Timestamp) -> Result<(Option<Change>, ScheduleState)> {
    let Some(shoot) = garden.cluster().get::<Shoot>(key).await? else { return Ok((None, ScheduleState::NothingDue)) };
    let state = live_state(garden, &shoot.typed, now);
    if let Some(action) = state.action() {
        commands::check_hibernation(&shoot.typed, action.hibernates())?;
    }
    let patch = state.action().and_then(|action| commands::set_hibernation(&shoot.typed, action.hibernates(), now));
    Ok((patch.map(|patch| Change::merge(shoot, Part::Main, &patch)), state))
}

/// A schedule that has just become unreadable asks for nothing. The reconcile that this change causes reports it.
fn live_state(garden: &Garden, shoot: &Shoot, now: Timestamp) -> ScheduleState {
    decide(shoot, garden.policy(), now).map_or(ScheduleState::NothingDue, |decision| decision.state)
}

fn decide(shoot: &Shoot, policy: &Policy, now: Timestamp) -> Result<Decision> {
    hibernation::decide(shoot, hibernation::deadline(policy), None, now)
        .map_err(|error| error.in_object(&format!("Shoot {}", shoot.metadata.key())))
}
