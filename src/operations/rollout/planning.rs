//! Plans a rollout from the caches.

use k8s_openapi::api::authentication::v1::UserInfo;

use super::{drain, mandate::Mandate, sightings::Shelf};
use crate::{
    error::{Error, Result},
    operations::{
        Context,
        fleet::{
            members::{self, FleetQuery},
            verdicts::FleetJudge,
        },
        lists::wait_for_caches,
        offers::Offers,
    },
    resources::rollout::{ClusterKind, RolloutSpec, RolloutState, RolloutStatus},
    rules::rollout::{self, Candidate, Order},
};

/// The first status of a rollout. `visible` is what its creator may see of the order's selection.
pub async fn first_status(
    context: &Context,
    spec: &RolloutSpec,
    order: &Order,
    mut visible: FleetQuery,
    creator: Option<&UserInfo>,
) -> Result<RolloutStatus> {
    wait_for_caches(Offers::start_caches(&context.landscape.garden)).await;
    visible.clusters.take_if(|_| !order.may_select(ClusterKind::Cluster));
    if order.kind == Some(ClusterKind::Cluster) && visible.clusters.is_none() {
        return Err(Error::forbidden("cannot plan the rollout: it needs list on KKP's clusters"));
    }
    let mut selected = members::select(context, &visible)?;
    selected.require_complete("plan the rollout")?;
    selected.all.retain(|member| order.selects(member));
    rollout::check_size(selected.all.len())?;

    let judge = FleetJudge::new(context);
    let mut shelf = Shelf::new(context, order, judge.now());
    let mut mandate = Mandate::new(context, creator, order);
    drain::prepare(context, order, &mandate).await?;
    let mut candidates = Vec::new();
    for member in &selected.all {
        let may_patch = mandate.covers(member).await?;
        let attention = judge.attention_by_reports(member);
        candidates.push(Candidate::new(member, order, shelf.offered_to(member), &attention, may_patch, judge.now()));
    }
    let mut status = RolloutStatus {
        state: if spec.paused { RolloutState::Paused } else { RolloutState::Running },
        wave: 1,
        creator: creator.cloned(),
        observed_resume_count: spec.resume_count,
        clusters: rollout::plan(candidates, order),
        ..RolloutStatus::default()
    };
    rollout::explain(&mut status, None);
    Ok(status)
}
