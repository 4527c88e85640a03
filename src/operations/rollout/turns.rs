//! Begins the turns that have come: it decides for each from the live cluster, and patches that.

use jiff::Timestamp;

use super::{
    mandate::Mandate,
    sightings::{self, Shelf},
};
use crate::{
    error::{Refusal, Result},
    landscape::writer::{Change, Part},
    operations::{Context, fleet::verdicts::FleetJudge, seeds_for_shoots},
    resources::{
        Key,
        gardener::Shoot,
        json,
        rollout::{Claim, Rollout, Turn},
    },
    rules::{
        fleet::Member,
        rollout::{self, Circumstances, Offered, Order, Sighting, Start},
    },
};

/// What the caches say of a turn. Only one that need not wait is worth live reads.
pub fn foresee(
    context: &Context,
    judge: &FleetJudge<'_>,
    shelf: &mut Shelf<'_>,
    rollout: &Rollout,
    order: &Order,
    turn: &Turn,
) -> Start {
    let sighting = sightings::look_at(context, judge, turn);
    let (offered, holder) = match &sighting {
        Sighting::Seen { member, .. } => {
            (shelf.offered_to(member), cached_holder(context, rollout, member).ok().flatten())
        }
        _ => (Offered::Unreadable, None),
    };
    let around = Circumstances { offered, may_patch: true, holder: holder.as_deref() };
    rollout::start(rollout, order, turn, &sighting, around, judge.now())
}

/// Decides from live reads, and sends the change. It is tied to the cluster as read, and so to the claim on it.
pub async fn begin(context: &Context, rollout: &Rollout, order: &Order, turn: &Turn) -> Result<Start> {
    let (home, _) = sightings::home(context, turn)?;
    match context.client(&home).write(&|| Box::pin(plan(context, rollout, order, turn))).await {
        Ok(done) => {
            // The next Shoot's seed is chosen by how many each has.
            if order.drained_seed().is_some() {
                home.cache::<Shoot>().catch_up(done.resource_version()).await;
            }
            Ok(done.value)
        }
        Err(error) if matches!(error.refusal(), Some(Refusal::RejectedByCluster | Refusal::UnreadableObject)) => {
            Ok(Start::Fail(error.to_string()))
        }
        Err(error) => Err(error),
    }
}

async fn plan(context: &Context, rollout: &Rollout, order: &Order, turn: &Turn) -> Result<(Option<Change>, Start)> {
    let Some((member, live)) = sightings::live(context, turn).await? else {
        return Ok((None, Start::gone()));
    };
    let may_patch = Mandate::new(context, rollout.status.creator.as_ref(), order).covers(&member).await?;
    let holder = holder(context, rollout, &member).await?;
    let mut shelf = Shelf::new(context, order, Timestamp::now());
    let around = Circumstances { offered: shelf.offered_to(&member), may_patch, holder: holder.as_deref() };
    let judge = FleetJudge::new(context);
    let start = rollout::start(rollout, order, turn, &sightings::seen(&judge, member.clone()), around, judge.now());
    let Start::Change(claim, _) = &start else { return Ok((None, start)) };
    let (_, kind) = sightings::home(context, turn)?;
    let mut changed = rollout::changed(live.clone(), &member, order, claim)?;
    let mut part = Part::Main;
    if let Some(seed) = rollout::destination(&member, order, around.offered) {
        changed = json::merged(changed, &serde_json::json!({"spec": {"seedName": seed}}));
        part = seeds_for_shoots::binding(context)?;
    }
    Ok((Some(Change::new(kind, part, Some(live), changed)), start))
}

/// The name of another rollout that holds the cluster. The one that has claimed it is read live.
async fn holder(context: &Context, own: &Rollout, member: &Member) -> Result<Option<String>> {
    if let Some(claim) = Claim::on(member.meta()).filter(|claim| claim.uid != own.metadata.uid) {
        let claimant = context.landscape.garden.get::<Rollout>(&Key::cluster_scoped(&claim.name)).await?;
        if claimant.is_some_and(|it| it.typed.metadata.uid == claim.uid && rollout::holds(&it.typed, member.meta())) {
            return Ok(Some(claim.name));
        }
    }
    cached_holder(context, own, member)
}

fn cached_holder(context: &Context, own: &Rollout, member: &Member) -> Result<Option<String>> {
    let cache = context.landscape.garden.cache::<Rollout>();
    let rollouts = cache.fresh()?;
    let holder =
        rollouts.readable().find(|it| it.metadata.uid != own.metadata.uid && rollout::holds(it, member.meta()));
    Ok(holder.map(|it| it.metadata.name.clone()))
}
