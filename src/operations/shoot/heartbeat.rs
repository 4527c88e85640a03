//! Tells the garden that a seed is served: by its Lease, and by its Seed's ready condition.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};

use crate::{
    error::{Error, Refusal, Result},
    landscape::{Connection, writer::Part},
    operations::{Context, Outcome, ownership::lease_key, references::is_gardener_api_server},
    resources::{
        self, Key,
        full::{self, gardener::Seed},
        gardener::SeedLease,
    },
    rules::{
        ownership::{self, GardenletJob},
        shoot::seed,
    },
};

/// Gardener's manager waits 40 seconds.
const PERIOD: Duration = Duration::from_secs(10);

/// What has kept a beat from being whole.
#[derive(Clone, Copy, strum::AsRefStr)]
enum HeartbeatReason {
    SeedUnreachable,
    LeaseNotRenewed,
    SeedStatusNotWritten,
}

/// Refuses a Seed that Gardener's scheduler can choose. A garden of CRDs has no scheduler.
pub(super) async fn check_served(context: &Context, seed: &Seed) -> Result<()> {
    match seed::check_hidden(seed) {
        Err(refusal) if is_gardener_api_server(context).await? => Err(refusal),
        _ => Ok(()),
    }
}

/// Renews a seed's Lease while the seed answers, and then writes its Seed's status.
///
/// It returns an error only for a seed that is not ours to serve. The backoff after one would outlast the Lease, so any
/// other failure is a warning, and the next beat follows on time.
pub async fn beat(context: &Context, cluster: &Connection, key: &Key) -> Result<Outcome> {
    let warning = |reason, error: Error| match error.refusal() {
        Some(Refusal::SeedNotHidden | Refusal::OwnedByGardenlet) => Err(error),
        _ => Ok(Outcome::warning(reason, error.to_string()).requeue_after(PERIOD)),
    };
    match is_to_be_served(context, key).await {
        Ok(true) => {}
        Ok(false) => return Ok(Outcome::gone()),
        Err(error) => return warning(HeartbeatReason::LeaseNotRenewed, error),
    }
    let version = match cluster.version().await {
        Ok(version) => version,
        Err(error) => return warning(HeartbeatReason::SeedUnreachable, error),
    };
    if let Err(error) = renew_lease(context, &key.name).await {
        return warning(HeartbeatReason::LeaseNotRenewed, error);
    }
    if let Err(error) = report_ready(context, key, &version).await {
        return warning(HeartbeatReason::SeedStatusNotWritten, error);
    }
    Ok(Outcome::quiet("the Lease is renewed").requeue_after(PERIOD))
}

/// False if the Seed is gone.
async fn is_to_be_served(context: &Context, key: &Key) -> Result<bool> {
    let Some(seed) = context.client(&context.landscape.garden).object_at::<Seed>(key).get().await? else {
        return Ok(false);
    };
    check_served(context, &seed).await.map(|()| true)
}

async fn renew_lease(context: &Context, seed_name: &str) -> Result<()> {
    let renew = |lease: &mut Lease| {
        let now = Timestamp::now();
        let stored = lease.metadata.uid.is_some().then(|| resources::decode::<SeedLease>(full::to_json(lease)));
        let stored = stored.transpose()?;
        ownership::check(GardenletJob::Shoot, stored.as_ref(), now)?;
        let spec = lease.spec.get_or_insert_default();
        spec.holder_identity = Some(ownership::holder(stored.as_ref()).into());
        spec.renew_time = Some(MicroTime(now));
        Ok(())
    };
    let garden = context.client(&context.landscape.garden).unlogged();
    garden.object_at(&lease_key(seed_name)).create_or_edit(&renew).await.map(drop)
}

/// A write that hangs, as one behind a webhook can, must not hold up the next renewal either.
async fn report_ready(context: &Context, key: &Key, kubernetes_version: &str) -> Result<()> {
    let mark = |seed: &mut Seed| {
        seed::mark_ready(seed, kubernetes_version, Timestamp::now());
        Ok(())
    };
    let seed = context.client(&context.landscape.garden).object_at(key);
    let late = |_| Error::unavailable(format!("cannot write the status of Seed {key} within {PERIOD:?}"));
    tokio::time::timeout(PERIOD, seed.edit(Part::Status, &mark)).await.map_err(late)?.map(drop)
}
