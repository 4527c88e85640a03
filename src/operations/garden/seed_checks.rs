//! Keeps a Seed's conditions `ExtensionsReady` and `BackupBucketsReady`.

use jiff::Timestamp;
use serde_json::json;

use super::{Garden, Read};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::Outcome,
    resources::{
        Key, Whole,
        gardener::{Seed, installations::ControllerInstallation, seed::BackupBucket},
        json,
    },
    rules::{
        conditions::{self, Finding},
        garden::seed_checks,
        policy::CheckPolicy,
    },
};

pub async fn extensions(garden: &Garden, key: &Key) -> Result<Outcome> {
    let installations = garden.referring(Read::Cached, key, |_: &ControllerInstallation| true).await?;
    check(garden, key, &garden.policy().seed_extensions_check, |seed| seed_checks::extensions(seed, &installations))
        .await
}

pub async fn backup_buckets(garden: &Garden, key: &Key) -> Result<Outcome> {
    let buckets = garden.list(Read::Cached, None, |it: &BackupBucket| it.spec.seed_name == key.name).await?;
    check(garden, key, &garden.policy().seed_backup_buckets_check, |seed| seed_checks::backup_buckets(seed, &buckets))
        .await
}

async fn check(
    garden: &Garden,
    key: &Key,
    policy: &CheckPolicy,
    find: impl Fn(&Seed) -> Option<Finding>,
) -> Result<Outcome> {
    let Some(seed) = garden.cached::<Seed>(key)? else { return Ok(Outcome::gone()) };
    let now = Timestamp::now();
    let judge = |seed: &Seed| {
        let finding = find(seed)?;
        let threshold = policy.threshold(&finding.r#type);
        Some(finding.softened(&seed.status.conditions, threshold, now))
    };
    let Some((finding, left)) = judge(&seed) else { return Ok(Outcome::quiet("there is nothing to check")) };
    if !finding.is_in(&seed.status.conditions) {
        let patch = |live: &Whole<Seed>| {
            let conditions =
                conditions::apply(json::items(&live.json, "/status/conditions"), &[judge(&live.view)?.0], now);
            Some(json!({"status": {"conditions": conditions}}))
        };
        garden.edit(key, Part::Status, patch).await?;
    }
    let period = policy.sync_period.0;
    Ok(Outcome::quiet(finding.message).again_after(left.map_or(period, |left| left.min(period))))
}
