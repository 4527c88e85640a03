//! Answers one request for a forecast, within bounds of time and of cores.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    collector::Collector,
    query::{Forecast, ForecastQuery},
};
use crate::{
    error::{Error, Result},
    landscape::Connection,
    operations::{
        Context,
        fleet::hints,
        garden::Garden,
        kubermatic::clusters,
        lists::{PageRequest, Source, wait_for_caches},
        long_work::Budget,
        references,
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

/// Works out all events that `query` asks for, and returns one page of them. `caller` is whose turn that takes.
pub async fn forecast(
    context: &Arc<Context>,
    caller: &str,
    query: ForecastQuery,
    page: PageRequest,
) -> Result<Forecast> {
    let period = period_until(query.until)?;
    let garden = &context.landscape.garden;
    load_caches(garden).await;
    let cache = garden.cache::<Shoot>();
    let trust = references::trust(context).await;
    let mut collector = Collector::new(Garden::new(Arc::clone(context)), trust, query, period);
    let mut shoots = Vec::new();
    if !clusters::are_the_whole_fleet(context) {
        shoots = collector.select_shoots(&cache)?;
        collector.add_projects().await;
    }
    collector.add_clusters();
    let is_about_nothing = shoots.is_empty() && collector.entries.is_empty();
    let hints = if is_about_nothing { hints::for_no_shoots(context, &collector.query.objects) } else { Vec::new() };
    let work = move |budget: &Budget| {
        collector.add_shoots(&shoots, &page, budget)?;
        let page = collector.cut(&page);
        let Collector { query, period, gaps, .. } = collector;
        let source = query.objects.visibility.shown(vec![Source::from_cache("garden", &cache)]).remove(0);
        Ok(Forecast { page, until: *period.end(), gaps, hints, source })
    };

    context.long_work.run(caller, work).await
}

fn period_until(until: Option<Timestamp>) -> Result<Period> {
    let now = end_of(Timestamp::now(), Duration::ZERO);
    let until = until.unwrap_or(end_of(now, days(DEFAULT_DAYS)));
    if !(now..=end_of(now, days(MAX_DAYS + 1))).contains(&until) {
        return Err(Error::invalid("until", format!("must be within the next {MAX_DAYS} days")));
    }
    Ok(now..=until)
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
    wait_for_caches(tried).await;
}
