//! How old the backups of KKP Clusters are.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;

use super::clusters::{self, ClusterName, OnSeed};
use crate::{
    error::Result,
    landscape::{Cache, Connection},
    operations::{
        Context,
        lists::{Query, wait_for_caches},
    },
    resources::{View, etcd_backups::EtcdBackupConfig, kubermatic::Cluster},
    rules::kubermatic::backups::{self, EtcdReadiness},
};

/// A Cluster with the verdict on its backups.
#[derive(Debug)]
pub struct ClusterBackups {
    pub seed: String,
    pub cluster: Arc<Cluster>,
    pub readiness: EtcdReadiness,
}

/// An installation from before they were read lacks the right to watch them.
fn configs(seed: &Arc<Connection>) -> Arc<Cache<EtcdBackupConfig>> {
    seed.optional_cache_of(&EtcdBackupConfig::KIND)
}

fn caches(context: &Context) -> impl Iterator<Item = Arc<Cache<EtcdBackupConfig>>> + use<> {
    let seeds = context.landscape.distinct_seeds().into_iter();
    seeds.filter(|(_, seed)| seed.cache::<Cluster>().fresh().is_ok()).map(|(_, seed)| configs(&seed))
}

/// Starts the caches on the seeds that serve Clusters. Each future ends once its cache has loaded, or has failed to.
pub fn start_caches(context: &Context) -> Vec<BoxFuture<'static, ()>> {
    caches(context).map(|cache| cache.tried()).collect()
}

/// Whether the backups on a seed that answers cannot be read.
pub fn is_any_stale(context: &Context) -> bool {
    caches(context).any(|cache| cache.staleness().is_some())
}

/// Judges one Cluster from its seed's cache.
pub fn readiness(context: &Context, seed: &str, cluster: &Cluster, now: Timestamp) -> EtcdReadiness {
    let read = || match cluster.owned_namespace() {
        Some(namespace) => configs(&context.landscape.seed(seed)?).fresh_or_unserved()?.list(namespace),
        None => Ok(Vec::new()),
    };
    read().map_or_else(|_| EtcdReadiness::unknown(), |configs| backups::judge(cluster, &configs, now))
}

/// Judges the Cluster of this name.
pub async fn get(context: &Context, target: ClusterName<'_>) -> Result<ClusterBackups> {
    let OnSeed { seed, value: cluster } = clusters::get(context, target)?;
    wait_for_caches(start_caches(context)).await;
    let readiness = readiness(context, &seed, &cluster, Timestamp::now());
    Ok(ClusterBackups { seed, cluster, readiness })
}

/// Judges each Cluster that the query selects.
pub async fn list(context: &Context, query: &Query) -> Result<Vec<ClusterBackups>> {
    wait_for_caches(start_caches(context)).await;
    let now = Timestamp::now();
    let (found, _) = clusters::find(context, query)?;
    let judge = |(_, seed, cluster): (_, String, Arc<Cluster>)| ClusterBackups {
        readiness: readiness(context, &seed, &cluster, now),
        seed,
        cluster,
    };
    Ok(found.into_iter().map(judge).collect())
}
