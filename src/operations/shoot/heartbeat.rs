//! Tells the garden that a seed is served: by its Lease, and by its Seed's ready condition.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::{
    error::Result,
    landscape::{
        Connection,
        writer::{Change, Mode, Part},
    },
    operations::{Context, Outcome, ownership::lease_key},
    resources::{
        Key, Object, Whole,
        gardener::{Seed, SeedLease, Shoot},
        json,
    },
    rules::{
        ownership::{self, Job},
        shoot::seed,
    },
};

/// Gardener's manager waits 40 seconds.
const PERIOD: Duration = Duration::from_secs(10);

/// Only Gardener's own API server has `shoots/binding`, and with it a scheduler.
pub(super) async fn check_served(context: &Context, seed: &Whole<Seed>) -> Result<()> {
    match seed::check_hidden(seed) {
        Err(refusal) if context.landscape.garden.serves(&Shoot::KIND, "/binding").await? => Err(refusal),
        _ => Ok(()),
    }
}

pub async fn beat(context: &Context, cluster: &Connection, key: &Key) -> Result<Outcome> {
    let (garden, writer) = (&context.landscape.garden, context.landscape.writer);
    let Some(seed) = garden.get::<Seed>(key).await? else { return Ok(Outcome::gone()) };
    check_served(context, &seed).await?;
    // The backoff after an error would outlast the outage, and the Lease with it.
    let version = match cluster.version().await {
        Ok(version) => version,
        Err(error) => return Ok(Outcome::warning("SeedUnreachable", error.to_string()).again_after(PERIOD)),
    };

    let renew = || async {
        let (key, now) = (lease_key(&key.name), Timestamp::now());
        let (view, before) = garden.get::<SeedLease>(&key).await?.map(|lease| (lease.view, lease.json)).unzip();
        ownership::check(Job::Shoot, view.as_ref(), now)?;
        let spec = json!({"holderIdentity": ownership::holder(view.as_ref()), "renewTime": format!("{now:.6}")});
        let after = json::merged(before.clone().unwrap_or(json!({"metadata": key})), &json!({"spec": spec}));
        Ok((Some(Change::new(garden, SeedLease::KIND, Part::Main, before, after)), ()))
    };
    writer.write(Mode::Send, renew).await?;
    let report = || async {
        let seed = garden.require::<Seed>(key).await?;
        let patch = seed::ready(&seed, &version, Timestamp::now());
        Ok((Some(Change::merge(garden, seed, Part::Status, &patch)), ()))
    };
    writer.write(Mode::Send, report).await?;
    Ok(Outcome::quiet("the Lease is renewed").again_after(PERIOD))
}
