//! Decides which of the selected clusters take part, and in which order.

use jiff::Timestamp;

use super::{
    change::{self, Offered},
    order::Order,
    progress::{enter, is_asleep},
    waves,
    window::Opening,
};
use crate::{
    error::{Error, Result},
    resources::{
        gardener::shoot::Purpose,
        rollout::{Turn, TurnState},
    },
    rules::{
        attention::{Attention, Level},
        fleet::Member,
    },
};

/// With this many, a rollout stays within what etcd stores as one object.
const MAX_CLUSTERS: usize = 2000;

pub const NO_RIGHT: &str = "The rollout's creator may not patch it";

/// A selected cluster, judged.
#[derive(Debug)]
pub struct Candidate {
    turn: Turn,
    /// What a fault harms least comes first. A hibernated cluster proves nothing, so it comes last.
    rank: (bool, Purpose, Timestamp),
}

impl Candidate {
    /// Judges whether the order can change a cluster.
    pub fn new(
        member: &Member,
        order: &Order,
        offered: Offered<'_>,
        attention: &Attention,
        may_patch: bool,
        now: Timestamp,
    ) -> Self {
        let meta = member.meta();
        let mut turn = Turn {
            kind: member.kind(),
            namespace: meta.namespace.clone(),
            name: meta.name.clone(),
            seed: member.seed().to_owned(),
            uid: meta.uid.clone(),
            hibernated: is_asleep(member),
            ..Turn::default()
        };
        let opening = opening(member, order);
        let verdict = change::check(member, order, offered, now).and_then(|change| {
            may_patch.then_some(()).ok_or(NO_RIGHT)?;
            opening.clone()?;
            check_health(attention, order)?;
            Ok(change)
        });
        match verdict {
            Ok(change) => enter(&mut turn, TurnState::Waiting, &change, None),
            Err(reason) => enter(&mut turn, TurnState::Skipped, &reason, None),
        }
        let opens = opening.unwrap_or_default().first_from(now);
        let rank = match member {
            Member::Shoot(shoot) => (turn.hibernated, shoot.spec.purpose, opens),
            Member::Cluster { .. } => (false, Purpose::Unstated, opens),
        };
        Self { turn, rank }
    }
}

/// Refuses a selection of so many clusters that their turns could not be stored.
pub fn check_size(selected: usize) -> Result<()> {
    if selected > MAX_CLUSTERS {
        let problem = format!(
            "selects {selected} clusters, and one rollout takes {MAX_CLUSTERS}; narrow it with from, seed or labels"
        );
        return Err(Error::invalid("labelSelector", problem));
    }
    Ok(())
}

/// Puts the candidates into waves, with those that are skipped at the end.
pub fn plan(mut candidates: Vec<Candidate>, order: &Order) -> Vec<Turn> {
    candidates.sort_by_key(|candidate| (candidate.turn.state, candidate.rank));
    let mut turns: Vec<Turn> = candidates.into_iter().map(|candidate| candidate.turn).collect();
    waves::assign(&mut turns, order, 1);
    turns
}

/// When the order may change this cluster.
pub fn opening(member: &Member, order: &Order) -> Result<Opening, String> {
    if order.ignores_windows {
        return Ok(Opening::Always);
    }
    Opening::of(member).ok_or_else(|| "Its window cannot be read".into())
}

/// A cluster that is unwell already could not show whether the change does harm.
pub fn check_health(attention: &Attention, order: &Order) -> Result<(), String> {
    if attention.level > Level::Working && !order.includes_unhealthy {
        return Err(format!("It needs attention: {}", attention.cause));
    }
    Ok(())
}
