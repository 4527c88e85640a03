//! The part of controller `seed-lifecycle` that marks a self-hosted Shoot as unknown when its own gardenlet falls silent.
//!
//! A garden has few such Shoots, so their Leases are read live and need no cache.

use jiff::Timestamp;

use super::{Garden, Read, edits};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{Outcome, events::Event},
    resources::{
        Key, decode,
        full::status::StatusOnly,
        gardener::{
            SeedLease, Shoot,
            self_hosted::{GardenShoot, lease_of},
        },
    },
    rules::garden::seed_lifecycle::gardenlet::{self, Liveness, Reason},
};

/// Checks the gardenlet of one self-hosted Shoot, and comes back when its Lease or a grace period would end.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let shoot = garden.cached::<GardenShoot>(key)?.filter(|shoot| shoot.is_self_hosted());
    let Some(shoot) = shoot else { return Ok(Outcome::gone()) };
    let period = garden.policy().seed.sync_period.0;
    Ok(match judge(garden, &shoot).await? {
        Liveness::NeverReported => Outcome::quiet("no gardenlet has reported on the Shoot"),
        Liveness::Alive(left) => Outcome::quiet("the gardenlet is alive").requeue_after(left.min(period)),
        Liveness::InGracePeriod(left) => {
            Outcome::quiet("the Shoot is in its grace period").requeue_after(left.min(period))
        }
        Liveness::Lost if garden.cached::<Shoot>(key)?.is_some_and(|shoot| gardenlet::is_marked(&shoot)) => {
            Outcome::quiet("the Shoot is marked as unknown").requeue_after(period)
        }
        Liveness::Silent | Liveness::Lost => mark(garden, key).await?.requeue_after(period),
    })
}

async fn judge(garden: &Garden, shoot: &GardenShoot) -> Result<Liveness> {
    let lease = garden.get::<SeedLease>(Read::Live, &lease_of(&shoot.metadata.key())).await?;
    Ok(gardenlet::judge(&shoot.status.conditions, lease.as_deref(), &garden.policy().seed, Timestamp::now()))
}

/// Makes the mark that the live Shoot and the live Lease call for.
async fn mark(garden: &Garden, key: &Key) -> Result<Outcome> {
    let plan = || async {
        let live = garden.cluster().require::<GardenShoot>(key).await?;
        let liveness = judge(garden, &live.typed).await?;
        let shoot: Shoot = decode(live.json.clone())?;
        let mark = |object: &mut StatusOnly| match liveness {
            Liveness::Silent => gardenlet::mark_silent(&mut object.status, Timestamp::now()),
            Liveness::Lost => gardenlet::mark_shoot(&shoot, &mut object.status, Timestamp::now()),
            Liveness::NeverReported | Liveness::Alive(_) | Liveness::InGracePeriod(_) => {}
        };
        Ok((Some(edits::change(&live, Part::Status, &mark)?), liveness))
    };
    let done = garden.client().write(&|| Box::pin(plan())).await?;
    let message = format!("The gardenlet no longer renews Lease {}.", lease_of(key));
    let is_news = done.write.is_some() && done.value == Liveness::Silent;
    let event = is_news.then(|| Event::warning(Reason::GardenletSilent, message));
    Ok(Outcome::quiet("the Lease has lapsed").with_events(event))
}
