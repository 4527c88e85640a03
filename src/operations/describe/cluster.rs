//! Describes a KKP Cluster: the Cluster from the cache, and its workloads live.

use jiff::Timestamp;

use super::{description::Description, reads};
use crate::{
    error::Result,
    operations::{
        Context,
        kubermatic::{
            self,
            clusters::{self, ClusterName, OnSeed},
        },
    },
    resources::View,
    rules::describe::{self, Node, cluster::Surroundings},
};

/// Describes a Cluster. If its seed does not answer, the tree has what was last seen.
pub async fn cluster(context: &Context, target: ClusterName<'_>) -> Result<Description> {
    let OnSeed { seed, value: cluster } = clusters::last_known(context, target)?;
    let kkp_version = kubermatic::version(context).ok();
    let workloads = match cluster.owned_namespace() {
        Some(namespace) => workloads(context, &seed, namespace).await?,
        None => Vec::new(),
    };
    let now = Timestamp::now();
    let listed = clusters::attention(context, &seed, &cluster, kkp_version.as_deref(), now);
    let around = Surroundings { seed: &seed, kkp_version: kkp_version.as_deref(), workloads };
    Ok(Description::new(&cluster.metadata, describe::cluster::tree(&cluster, &around, &listed, now), listed))
}

async fn workloads(context: &Context, seed: &str, namespace: &str) -> Result<Vec<Node>> {
    let seed = context.landscape.seed(seed)?;
    let reads::Workloads { deployments, stateful_sets, pods } =
        reads::workloads(context.client(&seed).within(namespace)).await;
    let deployments = deployments.iter().flatten().map(|it| describe::workloads::deployment(it, &pods));
    Ok(deployments.chain(stateful_sets.iter().map(|it| describe::workloads::stateful_set(it, &pods))).collect())
}
