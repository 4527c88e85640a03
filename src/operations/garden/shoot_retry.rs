//! Retries a Shoot that has failed on its provider's rate limit.

use jiff::Timestamp;

use super::Garden;
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::Outcome,
    resources::{Key, gardener::Shoot},
    rules::{
        commands::{self, Command},
        garden::shoot_retry,
    },
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    if !garden.cached::<Shoot>(key)?.is_some_and(|shoot| shoot_retry::is_wanted(&shoot)) {
        return Ok(Outcome::quiet("no retry is wanted"));
    }
    let plan = || async {
        let shoot = garden.cluster().get::<Shoot>(key).await?.filter(|shoot| shoot_retry::is_wanted(&shoot.view));
        let Some(shoot) = shoot else { return Ok((None, None)) };
        let now = Timestamp::now();
        let wait = shoot_retry::wait(&shoot, &garden.policy().shoot_retry, fastrand::f64(), now);
        let patch = if wait.is_none() { commands::patch(&shoot.view, Command::Retry, now)? } else { None };
        Ok((garden.change(shoot, Part::Main, patch), wait))
    };
    let done = garden.write(plan).await?;
    Ok(match done.write {
        Some(_) => Outcome::acted("RetryRequested", "Retrying, as the provider's rate limit may have passed.".into()),
        None => Outcome::quiet("the retry is not due").again_after(done.value),
    })
}
