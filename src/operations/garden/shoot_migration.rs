//! Keeps the constraint by which a gardenlet learns that it may move a Shoot.

use jiff::Timestamp;

use super::{Garden, Read, edits};
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    operations::Outcome,
    resources::{
        Key,
        full::status::StatusOnly,
        gardener::{
            Seed, Shoot,
            conditions::{READY_FOR_MIGRATION, Status},
        },
    },
    rules::{
        conditions::{self, Finding},
        garden::shoot_migration::{self, Step},
    },
};

/// Writes or removes the constraint of one Shoot.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    if let Step::Leave(why) = shoot_migration::step(&shoot) {
        return Ok(Outcome::quiet(why));
    }
    Ok(Outcome::quiet(garden.client().write(&|| Box::pin(plan(garden, key))).await?.value))
}

/// The change that the live Shoot needs, and what was found.
async fn plan(garden: &Garden, key: &Key) -> Result<(Option<Change>, String)> {
    let Some(shoot) = garden.client().view::<Shoot>(key).get().await? else {
        return Ok((None, "the Shoot has gone meanwhile".into()));
    };
    match shoot_migration::step(&shoot.typed) {
        Step::Leave(why) => Ok((None, why.into())),
        Step::Remove => {
            let remove = |live: &mut StatusOnly| live.status.constraints.retain(|it| it.r#type != READY_FOR_MIGRATION);
            Ok((Some(edits::change(&shoot, Part::Status, &remove)?), "the move needs no permission any more".into()))
        }
        Step::Judge => {
            let finding = judge(garden, &shoot.typed).await?;
            // A permission in another program's words stays, so that a hand-over rewrites nothing.
            if finding.status == Status::True && shoot_migration::constraint(&shoot.typed) == Some(Status::True) {
                return Ok((None, finding.message));
            }
            let record = |live: &mut StatusOnly| {
                conditions::record(&mut live.status.constraints, std::slice::from_ref(&finding), Timestamp::now());
            };
            Ok((Some(edits::change(&shoot, Part::Status, &record)?), finding.message))
        }
    }
}

/// A move cannot be called off, so both Seeds are read live.
async fn judge(garden: &Garden, shoot: &Shoot) -> Result<Finding> {
    let from = garden.get::<Seed>(Read::Live, &Key::cluster_scoped(&shoot.status.seed_name)).await?;
    let to = garden.get::<Seed>(Read::Live, &Key::cluster_scoped(&shoot.spec.seed_name)).await?;
    Ok(shoot_migration::judge(shoot, from.as_deref(), to.as_deref()))
}
