//! Begins one cluster's turn.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    change::{self, Offered},
    order::{Change, Order},
    plan::{self, NO_RIGHT},
    progress::{Sighting, delay, enter},
    state::state,
};
use crate::{
    error::Result,
    resources::{
        FromJson, Meta, Parsed, View,
        annotations::ROLLOUT_ANNOTATION,
        full,
        gardener::{Operation, Shoot},
        json,
        rollout::{Claim, Rollout, Turn, TurnState},
    },
    rules::{
        attention::{Attention, Level},
        commands,
        fleet::Member,
    },
};

/// What becomes of a cluster whose turn has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    /// It is to be patched. The text says what changes.
    Change(Claim, String),
    /// It has the change already, under this claim.
    Follow(Claim),
    /// It cannot be changed yet. The text completes "it waits ...".
    Wait(String),
    /// Like `Wait`, for something that may never come, and so only until the order's timeout.
    Delay(String),
    Skip(String),
    /// The change is refused.
    Fail(String),
}

/// Whether `rollout` has changed this cluster, and may still be following it.
///
/// The status says so even if the cluster's user has removed the claim. The claim says so even if the controller has not
/// yet recorded the change.
pub fn holds(rollout: &Rollout, cluster: &Meta) -> bool {
    let is_claimed = || Claim::on(cluster).is_some_and(|claim| claim.uid == rollout.metadata.uid);
    let is_open = |turn: &Turn| match turn.state {
        TurnState::Waiting => is_claimed(),
        state => state <= TurnState::Soaking,
    };
    !state(rollout).is_final() && rollout.status.clusters.iter().any(|turn| turn.uid == cluster.uid && is_open(turn))
}

/// What is known of a cluster beside the cluster itself.
#[derive(Clone, Copy, Debug)]
pub struct Circumstances<'a> {
    pub offered: Offered<'a>,
    pub may_patch: bool,
    /// The name of another rollout that [`holds`] the cluster.
    pub holder: Option<&'a str>,
}

/// Decides about a turn that is waiting.
pub fn start(
    rollout: &Rollout,
    order: &Order,
    turn: &Turn,
    sighting: &Sighting,
    around: Circumstances<'_>,
    now: Timestamp,
) -> Start {
    let (member, attention) = match sighting {
        Sighting::Seen { member, attention } => (member, attention),
        Sighting::Gone => return Start::gone(),
        Sighting::Hidden(reason) => return Start::Delay(format!("until it can be read: {reason}")),
    };
    let is_retry = turn.retries.is_some();
    let own_claim = Claim::on(member.meta()).filter(|claim| claim.uid == rollout.metadata.uid);
    if let Some(claim) = own_claim.filter(|claim| claim.retries == turn.retries) {
        return Start::Follow(claim);
    }
    if let Some(holder) = around.holder {
        return Start::Wait(format!("for rollout {holder}, which is changing it"));
    }

    let has_failed = matches!(member, Member::Shoot(shoot) if shoot.has_failed());
    let has_the_change =
        turn.claim.is_some() && !change::is_behind(member, order) && change::runs_the_target(member, order);
    let verdict = match &turn.claim {
        Some(_) if has_the_change && has_failed => Ok("Its failed operation is retried".to_owned()),
        Some(claim) if has_the_change && !matches!(order.change, Change::Operation(_)) => {
            return Start::Follow(claim.clone());
        }
        // It could move when the drain was planned. Skipping it would leave it behind unnoticed.
        _ if change::is_behind(member, order)
            && let Offered::Destination(Err(cause)) = around.offered =>
        {
            return Start::Delay(format!("until it can move: {cause}"));
        }
        _ if matches!(around.offered, Offered::Unreadable) && change::is_behind(member, order) => {
            return Start::Delay("until the versions that are offered to it can be read".into());
        }
        _ => change::check(member, order, around.offered, now),
    };
    let checked = verdict.and_then(|words| {
        (is_retry || order.filter.labels.matches(member.meta())).then_some(()).ok_or("Its labels no longer match")?;
        Ok((words, plan::opening(member, order)?))
    });
    let (words, opening) = match checked {
        Ok(checked) => checked,
        Err(reason) => return Start::Skip(reason),
    };
    if !around.may_patch {
        // It had the right when it was planned. Skipping all that are left would pass for a success.
        return Start::Fail(NO_RIGHT.into());
    }
    if opening.first_from(now) > now {
        return Start::Wait(format!("for its window at {}", opening.first_from(now)));
    }
    if let Some(not_now) = hindrance(member, attention, order, is_retry) {
        return not_now;
    }
    let claim = Claim {
        name: rollout.metadata.name.clone(),
        uid: rollout.metadata.uid.clone(),
        time: Timestamp::from_second(now.as_second()).ok(),
        generation: member.meta().generation,
        retries: turn.retries,
        was_unhealthy: turn.claim.as_ref().map_or(attention.level > Level::Working, |first| first.was_unhealthy),
    };
    Start::Change(claim, words)
}

/// What in the cluster's present state stands against a change.
fn hindrance(member: &Member, attention: &Attention, order: &Order, is_retry: bool) -> Option<Start> {
    if let Member::Shoot(shoot) = member
        && let Some(operation) = commands::pending(shoot).next()
    {
        let is_lasting = commands::unserved(shoot).next().is_some();
        let skip = || Start::Skip(format!("It asks for the operation {operation:.60}, which nothing will take up"));
        return Some(if is_lasting {
            skip()
        } else {
            Start::Delay(format!("for its operation {operation:.60} to begin"))
        });
    }
    match attention.level {
        Level::Ok => None,
        // An outage of a seed must not have all its clusters skipped, nor changed blindly.
        Level::Working | Level::Unknown => Some(Start::Delay(format!("until it is at rest: {}", attention.cause))),
        Level::Stuck | Level::Failing if is_retry => None,
        Level::Stuck | Level::Failing => plan::check_health(attention, order).err().map(Start::Skip),
    }
}

impl Start {
    /// For a cluster that was deleted before its turn.
    pub fn gone() -> Self {
        Self::Skip("It no longer exists".into())
    }

    /// Records the decision in its turn, once any patch has been stored.
    pub fn record(&self, turn: &mut Turn, order: &Order, now: Timestamp) {
        match self {
            Self::Change(claim, words) => {
                turn.claim = Some(claim.clone());
                turn.hibernated = false;
                enter(turn, TurnState::Updating, words, Some(now));
            }
            Self::Follow(claim) => {
                turn.claim = Some(claim.clone());
                enter(turn, TurnState::Updating, &turn.message.clone(), Some(now));
            }
            Self::Wait(_) => {}
            Self::Delay(reason) => delay(turn, reason, order, now),
            Self::Skip(reason) => enter(turn, TurnState::Skipped, reason, None),
            Self::Fail(refusal) => enter(turn, TurnState::Failed, refusal, Some(now)),
        }
    }
}

/// The seed that a turn moves its Shoot to, if it moves one.
pub fn destination<'a>(member: &Member, order: &Order, offered: Offered<'a>) -> Option<&'a str> {
    let Offered::Destination(Ok(seed)) = offered else { return None };
    change::is_behind(member, order).then_some(seed)
}

/// The cluster's JSON with the order's change and the claim. `member` is the view of `live`.
pub fn changed(live: Value, member: &Member, order: &Order, claim: &Claim) -> Result<Value> {
    let changed = match (member, &order.change) {
        (Member::Shoot(shoot), _) => changed_shoot(live, shoot, order)?,
        (Member::Cluster { .. }, Change::Kubernetes(version)) => {
            json::merged(live, &json!({"spec": {"version": version}}))
        }
        (Member::Cluster { .. }, _) => live,
    };
    let annotations = json!({ROLLOUT_ANNOTATION: full::to_json(claim).to_string()});
    Ok(json::merged(changed, &json!({"metadata": {"annotations": annotations}})))
}

fn changed_shoot(mut live: Value, shoot: &Shoot, order: &Order) -> Result<Value> {
    let updated = change::updated(shoot, order);
    // Gardener takes such a change as a retry, and would leave a request for one behind.
    let starts_by_itself = updated.is_some() && !shoot.spec.maintenance.confine_spec_update_rollout;
    if let Some(updated) = updated {
        let stored = Parsed::<full::gardener::Shoot>::from_json(&Shoot::KIND, live)?;
        let mut edited = stored.typed.clone();
        edited.spec.kubernetes.version = updated.spec.kubernetes.version.unwrap_or_default();
        for (pool, versions) in edited.spec.provider.workers.iter_mut().zip(updated.spec.provider.workers) {
            pool.machine.image.version = versions.machine.image.version;
            if let Some(own) = &mut pool.kubernetes {
                own.version = versions.kubernetes.version;
            }
        }
        live = stored.edited(&edited);
    }
    let operation = match order.change {
        _ if starts_by_itself => None,
        _ if shoot.has_failed() => Some(Operation::Retry),
        Change::Drain { .. } => None,
        Change::Operation(operation) => Some(operation),
        // Its gardenlet would otherwise leave the new spec until the next window.
        _ => Some(Operation::Reconcile),
    };
    let request = operation.map(|operation| commands::request(shoot, operation)).transpose()?.flatten();
    Ok(request.iter().fold(live, json::merged))
}
