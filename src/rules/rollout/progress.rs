//! Follows one cluster from its change to its success or its failure.

use std::time::Duration;

use jiff::Timestamp;

use super::{change, order::Order};
use crate::{
    resources::{
        Excerpt,
        gardener::{Operation, OperationState},
        rollout::{Claim, Turn, TurnState},
    },
    rules::{
        attention::{Attention, Level},
        fleet::Member,
        policy::{roughly, time_left},
        versions,
    },
};

/// After a resume, a cluster still shows the fault that was corrected. It has this long to lose it.
const TIME_TO_RECOVER: Duration = Duration::from_mins(10);
/// The status holds a message for each cluster. Only that of a failure is kept whole.
const MAX_MESSAGE_CHARS: usize = 200;

/// What is known of a turn's cluster now.
#[derive(Debug)]
pub enum Sighting {
    Seen {
        member: Member,
        attention: Attention,
    },
    /// It is known not to exist.
    Gone,
    /// It cannot be read, for this reason.
    Hidden(String),
}

/// Whether a cluster runs no nodes, or soon will not.
pub fn is_asleep(member: &Member) -> bool {
    matches!(member, Member::Shoot(shoot) if shoot.status.hibernated || shoot.spec.hibernation.enabled)
}

/// Moves a turn into a state.
pub fn enter(turn: &mut Turn, state: TurnState, message: &str, since: Option<Timestamp>) {
    let message = Excerpt::from(message);
    turn.message = match message.char_indices().nth(MAX_MESSAGE_CHARS) {
        Some((end, _)) if state != TurnState::Failed => format!("{}…", message.get(..end).unwrap_or_default()),
        _ => message.to_string(),
    };
    turn.state = state;
    turn.since = since;
    turn.trouble_since = None;
    if state == TurnState::Skipped {
        turn.wave = 0;
    }
}

/// Judges a cluster that was changed: one that is updating, is soaking, or has lately succeeded.
pub fn observe(turn: &mut Turn, sighting: &Sighting, order: &Order, now: Timestamp) {
    let claim = turn.claim.clone().unwrap_or_default();
    let (member, attention) = match sighting {
        Sighting::Seen { member, attention } if !member.meta().is_deleting() => (member, attention),
        Sighting::Hidden(reason) => return keep_waiting(turn, reason, order, now),
        _ if turn.state == TurnState::Succeeded => return,
        _ => return enter(turn, TurnState::Skipped, "It was deleted during its turn", None),
    };
    if let Some(failure) = failed_maintenance(member, &claim).filter(|_| turn.state == TurnState::Updating) {
        return enter(turn, TurnState::Failed, &failure, Some(now));
    }
    if member.meta().generation <= claim.generation {
        // The cache has not seen the change, or nothing has taken the request up.
        return keep_waiting(turn, "nothing has taken the change up", order, now);
    }
    let is_anothers = Claim::on(member.meta()).is_some_and(|other| other.uid != claim.uid);
    if turn.state == TurnState::Succeeded && is_anothers {
        return;
    }
    let undone = if order.drained_seed().is_some() { "seed" } else { "version" };
    if turn.state != TurnState::Succeeded && change::is_behind(member, order) {
        return enter(turn, TurnState::Failed, &format!("Someone has changed its {undone} back"), Some(now));
    }
    if turn.state != TurnState::Succeeded && !change::runs_the_target(member, order) {
        return enter(turn, TurnState::Skipped, "Someone has given it another version during its turn", None);
    }
    if attention.level >= Level::Stuck {
        return note_trouble(turn, member, attention, order, now);
    }
    turn.trouble_since = None;
    let is_well = attention.level == Level::Ok && has_carried_out(member);
    if is_well && turn.state != TurnState::Succeeded {
        turn.hibernated = is_asleep(member) && (turn.hibernated || turn.state == TurnState::Updating);
    }
    match turn.state {
        TurnState::Updating if is_well => move_on(turn, TurnState::Soaking, now),
        // A routine reconcile does not break a soak, but it ends only in a quiet moment.
        TurnState::Soaking if attention.level != Level::Unknown && !has_lasted(turn.since, order.soak, now) => {}
        TurnState::Soaking if is_well => move_on(turn, TurnState::Succeeded, now),
        TurnState::Soaking if attention.level == Level::Working => {
            time_out(turn, order.soak + order.timeout, &attention.cause, now);
        }
        _ if attention.level == Level::Ok => keep_waiting(turn, "it has not carried the change out", order, now),
        _ => keep_waiting(turn, &attention.cause, order, now),
    }
}

/// A maintenance that fails changes nothing in the Shoot's spec, so no later generation shows that it has run.
fn failed_maintenance(member: &Member, claim: &Claim) -> Option<String> {
    let Member::Shoot(shoot) = member else { return None };
    let last = shoot.status.last_maintenance?;
    let has_failed_since = last.state == OperationState::Failed && last.triggered_time >= claim.time;
    has_failed_since.then(|| format!("Its maintenance has failed: {}", shoot.status.maintenance_failure))
}

/// Whether the cluster's agent has finished an operation on its present spec, with success.
fn has_carried_out(member: &Member) -> bool {
    match member {
        Member::Shoot(shoot) => {
            let has_succeeded = shoot.status.last_operation.is_some_and(|last| last.state == OperationState::Succeeded);
            has_succeeded && is_taken_up(member) && !shoot.is_migrating() && !shoot.requests(Operation::Maintain)
        }
        Member::Cluster { cluster, .. } => {
            let running = cluster.running_versions();
            let components = [running.control_plane, running.apiserver, running.controller_manager, running.scheduler];
            components.iter().all(|version| versions::parse(version) == versions::parse(&cluster.spec.version))
        }
    }
}

fn is_taken_up(member: &Member) -> bool {
    matches!(member, Member::Shoot(shoot) if shoot.status.observed_generation >= shoot.metadata.generation)
}

fn note_trouble(turn: &mut Turn, member: &Member, attention: &Attention, order: &Order, now: Timestamp) {
    let since = *turn.trouble_since.get_or_insert(now);
    let is_updating = turn.state == TurnState::Updating;
    let patience = match member {
        Member::Shoot(shoot) if shoot.has_failed() && is_taken_up(member) => Duration::ZERO,
        _ if is_updating && turn.claim.as_ref().is_some_and(|claim| claim.was_unhealthy) => order.timeout,
        // Its API server is down during a move, and its health checks say so.
        _ if is_updating && order.drained_seed().is_some() => order.timeout,
        _ if is_updating && turn.retries.is_some() => order.fail_after.max(TIME_TO_RECOVER),
        _ => order.fail_after,
    };
    if has_lasted(Some(since), patience, now) {
        enter(turn, TurnState::Failed, &attention.cause, Some(now));
    } else {
        keep_waiting(turn, &attention.cause, order, now);
    }
}

/// The cluster is not known to be well, so a soak begins anew, and an update runs towards its timeout.
fn keep_waiting(turn: &mut Turn, cause: &str, order: &Order, now: Timestamp) {
    match turn.state {
        TurnState::Soaking => move_on(turn, TurnState::Updating, now),
        TurnState::Updating => time_out(turn, order.timeout, cause, now),
        _ => {}
    }
}

/// Notes that a turn which is due cannot begin. It fails once that has lasted too long.
pub fn delay(turn: &mut Turn, reason: &str, order: &Order, now: Timestamp) {
    let since = *turn.trouble_since.get_or_insert(now);
    if has_lasted(Some(since), order.timeout, now) {
        let message = format!("Its turn could not begin for {}. It waits {reason}", roughly(order.timeout));
        enter(turn, TurnState::Failed, &message, Some(now));
    }
}

fn time_out(turn: &mut Turn, allowed: Duration, cause: &str, now: Timestamp) {
    if has_lasted(turn.since, allowed, now) {
        enter(turn, TurnState::Failed, &format!("It is not done after {}: {cause}", roughly(allowed)), Some(now));
    }
}

fn move_on(turn: &mut Turn, state: TurnState, now: Timestamp) {
    turn.state = state;
    turn.since = Some(now);
}

fn has_lasted(since: Option<Timestamp>, span: Duration, now: Timestamp) -> bool {
    since.is_none_or(|since| time_left(since, span, now).is_none())
}
