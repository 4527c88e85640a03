//! Keeps one of the conditions that the garden sums up for a Seed.

use jiff::Timestamp;

use super::{Garden, edits};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::Outcome,
    resources::{Key, full::status::StatusOnly, gardener::Seed},
    rules::{
        conditions::{self, Finding},
        policy::CheckPolicy,
    },
};

/// Writes what `check` finds for the Seed. It comes back after the policy's period, or when a grace period ends.
pub async fn reconcile(
    garden: &Garden,
    key: &Key,
    policy: &CheckPolicy,
    check: &(dyn Fn(&Seed) -> Option<Finding> + Sync),
) -> Result<Outcome> {
    let Some(seed) = garden.cached::<Seed>(key)? else { return Ok(Outcome::gone()) };
    let Some(finding) = check(&seed) else { return Ok(Outcome::quiet("there is nothing to check")) };
    let threshold = policy.threshold(&finding.r#type);
    let now = Timestamp::now();

    let to_show = |seed: &Seed| Some(check(seed)?.with_grace_period(&seed.status.conditions, threshold, now));
    let is_needed = |seed: &Seed| to_show(seed).is_some_and(|finding| !finding.is_in(&seed.status.conditions));
    let record = |seed: &Seed, live: &mut StatusOnly| {
        conditions::record(&mut live.status.conditions, to_show(seed).as_slice(), now);
    };
    edits::edit_if(garden, key, Part::Status, &is_needed, &record).await?;

    let period = policy.sync_period.0;
    let grace_left = finding.grace_left(&seed.status.conditions, threshold, now);
    Ok(Outcome::quiet(finding.message).requeue_after(grace_left.map_or(period, |left| left.min(period))))
}
