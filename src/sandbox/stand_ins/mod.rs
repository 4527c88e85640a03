//! Plays what a seed would run in Pods: the machine-controller-manager (MCM) with its cloud, and
//! the readiness of Deployments. It touches only the namespaces of Shoots, in the sandbox's own cluster.

mod cloud;
mod deployments;
mod machines;
mod round;
mod sets;
mod workloads;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use tokio::sync::mpsc;

use self::cloud::Cloud;
use crate::{
    error::Result,
    landscape::{Connection, Update, writer::Writer},
    operations::worker::namespace::ControlPlane,
    resources::{
        Object,
        kubernetes::Namespace,
        machines::{Machine, MachineClass, MachineDeployment, MachineSet},
        workloads::Deployment,
    },
    tasks::Tasks,
};

const CONCURRENCY: usize = 4;
/// For what no watch reports: a machine that boots, or a call that failed.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// `cloud` is the directory that holds the VMs.
pub fn start(seed: &Arc<Connection>, cloud: PathBuf, tasks: &Tasks) {
    let (wake, mut woken) = mpsc::unbounded_channel();
    follow::<Namespace>(seed, &wake);
    follow::<Deployment>(seed, &wake);
    follow::<MachineDeployment>(seed, &wake);
    follow::<MachineClass>(seed, &wake);
    follow::<MachineSet>(seed, &wake);
    follow::<Machine>(seed, &wake);
    let (seed, cloud) = (Arc::clone(seed), Cloud::new(cloud));
    tasks.spawn("the stand-ins".into(), async move {
        seed.caches_synced().await;
        let mut due = seed.cache::<Deployment>().last_known().map(|all| all.namespaces()).unwrap_or_default();
        loop {
            due.retain(|namespace| namespace.starts_with("shoot--"));
            let passes = stream::iter(due).map(|namespace| is_unsettled(&seed, &cloud, namespace));
            due = passes.buffer_unordered(CONCURRENCY).filter_map(std::future::ready).collect::<BTreeSet<_>>().await;
            tokio::select! {
                namespace = woken.recv() => due.extend(namespace),
                () = tokio::time::sleep(POLL_INTERVAL), if !due.is_empty() => {}
            }
            due.extend(std::iter::from_fn(|| woken.try_recv().ok()));
        }
    });
}

fn follow<K: Object>(seed: &Arc<Connection>, wake: &mpsc::UnboundedSender<String>) {
    let wake = wake.clone();
    seed.cache::<K>().on_update(move |Update { key, .. }| {
        drop(wake.send(if K::KIND.namespaced { key.namespace.clone() } else { key.name.clone() }));
    });
}

/// Returns the namespace if it needs another pass though nothing changes.
async fn is_unsettled(seed: &Connection, cloud: &Cloud, namespace: String) -> Option<String> {
    let plane = ControlPlane { writer: Writer::default(), seed, namespace: &namespace };
    let pass = async {
        let is_mcm_running = workloads::report_ready(plane).await?;
        Result::<bool>::Ok(is_mcm_running && round::play(plane, cloud).await?)
    };
    let again = pass.await.inspect_err(|error| tracing::info!(error = error.to_string(), "a stand-in tries again"));
    again.unwrap_or(true).then_some(namespace)
}
