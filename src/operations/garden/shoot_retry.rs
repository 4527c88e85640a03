//! Retries a Shoot that has failed on its provider's rate limit.

use std::time::Duration;

use jiff::Timestamp;

use super::Garden;
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    operations::Outcome,
    resources::{
        Key, View,
        full::{self, status::StatusOnly},
        gardener::Shoot,
    },
    rules::{
        commands::{self, Command},
        garden::shoot_retry::{self, Reason},
    },
};

/// Retries one Shoot if that is due, and otherwise comes back when it is.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    if !shoot_retry::is_wanted(&shoot) {
        return Ok(Outcome::quiet("no retry is wanted"));
    }
    let done = garden.client().write(&|| Box::pin(plan(garden, key))).await?;
    Ok(match done.write {
        Some(_) => {
            Outcome::acted(Reason::RetryRequested, "Retrying, as the provider's rate limit may have passed.".into())
        }
        None if done.value.is_some() => Outcome::quiet("the retry is not due").requeue_after(done.value),
        None => Outcome::quiet("no retry is wanted"),
    })
}

/// The request for a retry, or else how long to wait for it.
async fn plan(garden: &Garden, key: &Key) -> Result<(Option<Change>, Option<Duration>)> {
    let shoot = garden.client().view::<Shoot>(key).get().await?;
    let Some(shoot) = shoot.filter(|shoot| shoot_retry::is_wanted(&shoot.typed)) else { return Ok((None, None)) };
    // The view leaves the time of the failure out, as it moves with every step of an operation.
    let failure = full::read::<StatusOnly>(&Shoot::KIND, &shoot.json)?.status.last_operation.unwrap_or_default();
    let now = Timestamp::now();
    if let Some(wait) = shoot_retry::wait(&failure, &garden.policy().shoot_retry, fastrand::f64(), now) {
        return Ok((None, Some(wait)));
    }
    let patch = commands::patch(&shoot.typed, Command::Retry, now)?;
    Ok((patch.map(|patch| Change::merge(shoot, Part::Main, &patch)), None))
}
