//! Answers one request for a forecast, within bounds of time and of cores.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    collector::Collector,
    query::{Forecast, ForecastEntry, ForecastQuery},
};
use crate::{
    error::{Error, Result},
    landscape::Connection,
    operations::{
        Context,
        garden::Garden,
        lists::{PageRequest, Source},
    },
    resources::{
        gardener::{
            Shoot,
            bindings::{CredentialsBinding, Quota, SecretBinding},
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
            plant::Plant,
            project::Project,
            seed::BackupEntry,
        },
        kubernetes::Namespace,
    },
    rules::{
        forecast::Period,
        policy::{days, end_of},
    },
};

const DEFAULT_DAYS: u32 = 7;
const MAX_DAYS: u32 = 366;
const WORK_DEADLINE: Duration = Duration::from_secs(20);
const CACHE_DEADLINE: Duration = Duration::from_secs(10);
/// Two forecasts are worked out at a time. More would only take the cores from other calls.
static TURNS: Semaphore = Semaphore::const_new(2);

/// Works out all events that `query` asks for, and returns one page of them.
pub async fn forecast(context: &Arc<Context>, query: ForecastQuery, page: PageRequest) -> Result<Forecast> {
    let period = period_until(query.until)?;
    let garden = &context.landscape.garden;
    load_caches(garden).await;
    let cache = garden.cache::<Shoot>();
    let mut collector = Collector::new(Garden::new(Arc::clone(context)), query, period);
    let shoots = collector.select_shoots(&cache)?;
    collector.add_projects().await;

    let turn = TURNS.acquire().await;
    let abandoned = CancellationToken::new();
    let _abandon_on_drop = abandoned.clone().drop_guard();
    let deadline = Instant::now() + WORK_DEADLINE;
    let work = move || {
        let _turn = turn;
        collector.add_shoots(&shoots, &|| check_wanted(&abandoned, deadline))?;
        let Collector { query, period, entries, gaps, .. } = collector;
        let positions = entries.iter().map(|entry| (entry.position(*period.start()), entry));
        let source = query.objects.visibility.shown(vec![Source::from_cache("garden", &cache)]).remove(0);
        Ok(Forecast { page: page.cut(positions, ForecastEntry::clone), until: *period.end(), gaps, source })
    };
    // A large fleet takes long enough to hold up other calls.
    let finished = tokio::task::spawn_blocking(work).await;
    finished.map_err(|error| Error::internal(format!("the forecast failed: {error}")).caused_by(error))?
}

fn period_until(until: Option<Timestamp>) -> Result<Period> {
    let now = end_of(Timestamp::now(), Duration::ZERO);
    let until = until.unwrap_or(end_of(now, days(DEFAULT_DAYS)));
    if !(now..=end_of(now, days(MAX_DAYS + 1))).contains(&until) {
        return Err(Error::invalid("until", format!("must be within the next {MAX_DAYS} days")));
    }
    Ok(now..=until)
}

/// Fails once the caller has gone or the time is up. A blocking task cannot be stopped from outside.
fn check_wanted(abandoned: &CancellationToken, deadline: Instant) -> Result<()> {
    if abandoned.is_cancelled() || Instant::now() >= deadline {
        let problem = format!("takes over {WORK_DEADLINE:?} to reach; choose an earlier time or a namespace");
        return Err(Error::invalid("until", problem));
    }
    Ok(())
}

/// Waits for the caches that only forecasts need. They start with the first one, so that a server that is never asked
/// needs neither their memory nor their rights.
async fn load_caches(garden: &Arc<Connection>) {
    let tried = [
        garden.cache::<CloudProfile>().tried(),
        garden.cache::<NamespacedCloudProfile>().tried(),
        garden.cache::<Project>().tried(),
        garden.cache::<Quota>().tried(),
        garden.cache::<SecretBinding>().tried(),
        garden.cache::<CredentialsBinding>().tried(),
        garden.cache::<Namespace>().tried(),
        garden.cache::<BackupEntry>().tried(),
        garden.cache::<Plant>().tried(),
    ];
    // One that has not loaded by then shows as a gap.
    drop(tokio::time::timeout(CACHE_DEADLINE, futures::future::join_all(tried)).await);
}
