//! Finds the clusters of a rollout's turns, and what is on offer to them.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::drain;
use crate::{
    error::Result,
    landscape::Connection,
    operations::{Context, fleet::verdicts::FleetJudge, kubermatic, offers::Offers},
    resources::{
        Kind, View, decode,
        gardener::Shoot,
        kubermatic::{Cluster, VersionSettings},
        rollout::{ClusterKind, Turn, TurnState},
    },
    rules::{
        fleet::Member,
        rollout::{Change, Offered, Order, Sighting},
    },
};

/// The turn's cluster as its cache has it. `None` if it is gone, or another has taken its name.
pub fn cached(context: &Context, turn: &Turn) -> Result<Option<Member>> {
    let (home, _) = home(context, turn)?;
    let member = match turn.kind {
        ClusterKind::Shoot => home.cache::<Shoot>().fresh()?.get(&turn.key())?.map(Member::Shoot),
        ClusterKind::Cluster => home.cache::<Cluster>().fresh()?.get(&turn.key())?.map(|it| on_its_seed(turn, it)),
    };
    Ok(member.filter(|member| member.meta().uid == turn.uid))
}

/// Like [`cached`], from a live read. The JSON is for a patch.
pub async fn live(context: &Context, turn: &Turn) -> Result<Option<(Member, Value)>> {
    let (home, kind) = home(context, turn)?;
    let Some(json) = home.get_json(&kind, &turn.key()).await? else { return Ok(None) };
    let member = match turn.kind {
        ClusterKind::Shoot => Member::Shoot(Arc::new(decode(json.clone())?)),
        ClusterKind::Cluster => on_its_seed(turn, Arc::new(decode(json.clone())?)),
    };
    Ok((member.meta().uid == turn.uid).then_some((member, json)))
}

/// The cluster that stores the turn's object, and the object's kind.
pub fn home(context: &Context, turn: &Turn) -> Result<(Arc<Connection>, Kind)> {
    Ok(match turn.kind {
        ClusterKind::Shoot => (Arc::clone(&context.landscape.garden), Shoot::KIND),
        ClusterKind::Cluster => (context.landscape.seed(&turn.seed)?, Cluster::KIND),
    })
}

/// What the caches know of a turn's cluster.
pub fn look_at(context: &Context, judge: &FleetJudge<'_>, turn: &Turn) -> Sighting {
    match cached(context, turn) {
        Ok(Some(member)) if turn.state == TurnState::Updating => {
            Sighting::Seen { attention: judge.attention_during_update(&member), member }
        }
        Ok(Some(member)) => seen(judge, member),
        Ok(None) => Sighting::Gone,
        Err(error) if error.refusal().is_some() => Sighting::Hidden(error.to_string()),
        // The cause can name Espalier's own account.
        Err(_) => Sighting::Hidden("the cluster that stores it does not answer".into()),
    }
}

/// A cluster with the attention that it needs.
pub fn seen(judge: &FleetJudge<'_>, member: Member) -> Sighting {
    Sighting::Seen { attention: judge.attention_by_reports(&member), member }
}

fn on_its_seed(turn: &Turn, cluster: Arc<Cluster>) -> Member {
    Member::Cluster { seed: turn.seed.clone(), cluster }
}

/// The versions that Gardener's profiles and KKP's configuration offer, or for a drain the seeds.
pub struct Shelf<'a> {
    context: &'a Context,
    order: &'a Order,
    profiles: Offers,
    kubermatic: Option<VersionSettings>,
    /// The last that was offered.
    destination: Option<Result<String, String>>,
}

impl<'a> Shelf<'a> {
    /// What the caches hold now.
    pub fn new(context: &'a Context, order: &'a Order, now: Timestamp) -> Self {
        Self {
            context,
            order,
            profiles: Offers::at(&context.landscape.garden, now),
            kubermatic: kubermatic::version_settings(context).ok(),
            destination: None,
        }
    }

    /// What is offered to one cluster.
    pub fn offered_to(&mut self, member: &Member) -> Offered<'_> {
        let offered = match member {
            Member::Shoot(shoot) if let Change::Drain { to, .. } = &self.order.change => {
                self.destination = drain::destination(self.context, shoot, to.as_deref().unwrap_or_default()).ok();
                self.destination.as_ref().map(Offered::Destination)
            }
            Member::Shoot(shoot) => self.profiles.of(shoot).ok().map(Offered::Profile),
            Member::Cluster { .. } => self.kubermatic.as_ref().map(Offered::Kubermatic),
        };
        offered.unwrap_or(Offered::Unreadable)
    }
}
