//! Describes a KKP Cluster: the Cluster from the cache, and its workloads and its machines live.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use tokio::time::timeout;

use super::{description::Description, reads};
use crate::{
    error::Result,
    landscape::{Client, outside::ExternalCluster},
    operations::{
        Context,
        forecast::{AffectedObject, ForecastEntry},
        kubermatic::{
            self,
            clusters::{self, ClusterName, OnSeed},
        },
    },
    resources::{View, user_machines::UserMachine},
    rules::{
        describe::{self, Node, cluster::Surroundings, user_machines},
        fleet::Member,
        forecast::{self, EditEffect},
        garden::plant::vet_kubeconfig,
    },
};

const VIEWER_SECRET: &str = "viewer-kubeconfig";
const USER_CLUSTER_DEADLINE: Duration = Duration::from_secs(4);

/// Describes a Cluster. If its seed does not answer, the tree has what was last seen.
pub async fn cluster(context: &Context, target: ClusterName<'_>) -> Result<Description> {
    let OnSeed { seed, value: cluster } = clusters::last_known(context, target)?;
    let kkp_version = kubermatic::version(context).ok();
    let (workloads, machines) = match cluster.owned_namespace() {
        Some(namespace) => {
            let connection = context.landscape.seed(&seed)?;
            let client = context.client(&connection).within(namespace);
            let (workloads, machines) = tokio::join!(workloads(client), machines(client));
            (workloads, Some(machines))
        }
        None => (Vec::new(), None),
    };
    let now = Timestamp::now();
    let listed = clusters::attention(context, &seed, &cluster, kkp_version.as_deref(), now);
    let around = Surroundings { seed: &seed, kkp_version: kkp_version.as_deref(), workloads };
    let tree = describe::cluster::tree(&cluster, &around, &listed, now).with(machines);
    let settings = kubermatic::version_settings(context).unwrap_or_default();
    let object = AffectedObject::cluster(Member::Cluster { seed: seed.clone(), cluster: Arc::clone(&cluster) });
    let entry = |event| ForecastEntry { object: Arc::clone(&object), event, effect: EditEffect::None };
    let next = forecast::cluster_upgrades(&cluster, &settings, now).into_iter().map(entry).collect();
    Ok(Description { next, ..Description::new(&cluster.metadata, tree, listed) })
}

async fn workloads(client: Client<'_>) -> Vec<Node> {
    let reads::Workloads { deployments, stateful_sets, pods } = reads::workloads(client).await;
    let deployments = deployments.iter().flatten().map(|it| describe::workloads::deployment(it, &pods));
    deployments.chain(stateful_sets.iter().map(|it| describe::workloads::stateful_set(it, &pods))).collect()
}

async fn machines(client: Client<'_>) -> Node {
    let late = |_| Err("The user cluster has not answered in time.".to_owned());
    match timeout(USER_CLUSTER_DEADLINE, read_machines(client)).await.unwrap_or_else(late) {
        Ok(machines) => user_machines::tree(&machines, Timestamp::now()),
        Err(reason) => user_machines::not_read(&reason),
    }
}

/// Asks the user cluster, with the read-only kubeconfig that KKP keeps for its viewers.
async fn read_machines(client: Client<'_>) -> Result<Vec<UserMachine>, String> {
    let secret = reads::promptly(Box::pin(client.object::<Secret>(VIEWER_SECRET).require())).await;
    let kubeconfig = secret.and_then(|secret| secret.data?.remove("kubeconfig"));
    let kubeconfig =
        kubeconfig.ok_or_else(|| format!("Its Secret {VIEWER_SECRET} is missing, or Espalier may not read it."))?;
    let cluster = ExternalCluster::connect(vet_kubeconfig(&kubeconfig.0)?).await;
    let cluster = cluster.ok_or_else(|| format!("The kubeconfig in its Secret {VIEWER_SECRET} cannot be used."))?;
    cluster.machines().await.map_err(|error| format!("The user cluster does not list them: {error}."))
}
