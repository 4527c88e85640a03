//! One look of all stand-ins at one control plane's namespace. Each write wakes the next.

use std::time::Duration;

use super::{cloud::Cloud, druid, extensions, kubelet, nodes, pods::Pods, round, workloads};
use crate::{
    error::Result,
    operations::objects::Objects,
    resources::{
        Key,
        gardener::shoot::BUILT_FOR_LABEL,
        kubernetes::Namespace,
        workloads::{Deployment, MCM_DEPLOYMENT_NAME},
    },
};

/// For what no watch reports: a program that starts, a machine that boots, and a Node's Lease.
const WHILE_STARTING: Duration = Duration::from_millis(400);
const WHILE_BOOTING: Duration = Duration::from_secs(1);
const RENEW_LEASES: Duration = Duration::from_secs(10);

pub enum Next {
    After(Option<Duration>),
    Gone,
}

pub async fn play(plane: Objects<'_>, cloud: &Cloud, pods: &mut Pods) -> Result<Next> {
    let Some(namespace) = plane.cluster.get::<Namespace>(&Key::cluster_scoped(plane.namespace)).await? else {
        return pods.remove_all().await.map(|()| Next::Gone);
    };
    let (namespace, deployments) = (namespace.view.metadata, plane.cluster.list::<Deployment>(plane.namespace).await?);
    let (mut real, mut joined, mut pauses) = (workloads::Real::new(), None, Vec::new());
    // The demo's Shoots get no program and no Nodes.
    if let Some(uid) = namespace.labels.get(BUILT_FOR_LABEL) {
        extensions::answer(plane).await?;
        druid::play(plane, cloud, pods).await?;
        real = kubelet::play(plane, uid, &deployments, pods).await?;
        pauses.extend(pods.is_starting().then_some(WHILE_STARTING));
        joined = Some(nodes::Joined::new());
    }
    workloads::report(plane, &deployments, &real).await?;

    let is_mcm = |it: &Deployment| it.metadata.name == MCM_DEPLOYMENT_NAME && !it.metadata.is_deleting();
    let mcm = deployments.iter().map(|it| &it.view).find(|it| is_mcm(it));
    if pods.is_api_server_ready() && mcm.is_some() {
        joined = Some(nodes::register(plane, &namespace, cloud).await?);
        pauses.push(RENEW_LEASES);
    }
    if mcm.is_some_and(|mcm| mcm.spec.replicas > 0) && round::play(plane, namespace, cloud, joined).await? {
        pauses.push(WHILE_BOOTING);
    }
    Ok(Next::After(pauses.into_iter().min()))
}
