//! Plays what a seed would run: extensions, etcd-druid, a load balancer, a kubelet, and the
//! machine-controller-manager (MCM) with its cloud. It touches only what belongs to Shoots, in the sandbox's own clusters.

mod cloud;
mod deployments;
mod druid;
mod extensions;
mod kubelet;
mod launch;
mod machines;
mod nodes;
mod plane;
mod pods;
mod round;
mod sets;
mod workloads;

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc};

use self::{
    cloud::Cloud,
    plane::Next,
    pods::{MAX_CONTROL_PLANES, Pods},
};
use super::programs::Programs;
use crate::{
    landscape::{Connection, Update, writer::Writer},
    operations::objects::Objects,
    resources::{
        Object,
        etcd::{Etcd, EtcdCopyBackupsTask, EtcdOpsTask},
        extensions::{
            BackupBucket, BackupEntry, ContainerRuntime, ControlPlane, DNSRecord, Extension, Infrastructure, Network,
            OperatingSystemConfig,
        },
        kubernetes::{Namespace, Service},
        machines::{Machine, MachineClass, MachineDeployment, MachineSet},
        workloads::Deployment,
    },
    tasks::Tasks,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// What the seeds of one sandbox share.
#[derive(Debug)]
pub struct Host {
    programs: Programs,
    /// Has a folder for each seed, and in that one for each control plane.
    dir: PathBuf,
    cloud: Cloud,
    control_planes: Arc<Semaphore>,
}

impl Host {
    pub fn new(programs: Programs, dir: PathBuf, cloud: PathBuf) -> Self {
        Self { programs, dir, cloud: Cloud::new(cloud), control_planes: Arc::new(Semaphore::new(MAX_CONTROL_PLANES)) }
    }
}

/// Each namespace has a task of its own. The empty one stands for the backups, which have none.
struct Seed {
    name: &'static str,
    cluster: Arc<Connection>,
    host: Arc<Host>,
    tasks: Tasks,
    wakers: Mutex<HashMap<String, mpsc::Sender<()>>>,
}

pub fn start<'a>(host: Host, seeds: impl Iterator<Item = (&'static str, &'a Arc<Connection>)>, tasks: &Tasks) {
    let host = Arc::new(host);
    for (name, cluster) in seeds {
        let (cluster, host, wakers) = (Arc::clone(cluster), Arc::clone(&host), Mutex::default());
        let seed = Arc::new(Seed { name, cluster, host, tasks: tasks.clone(), wakers });
        macro_rules! follow {
            ($($kind:ty),*) => { $(seed.follow::<$kind>();)* };
        }
        follow!(Namespace, Deployment, Service, MachineDeployment, MachineClass, MachineSet, Machine);
        follow!(Etcd, EtcdOpsTask, EtcdCopyBackupsTask, BackupBucket, BackupEntry);
        follow!(ContainerRuntime, ControlPlane, DNSRecord, Extension, Infrastructure, Network, OperatingSystemConfig);
        tasks.spawn(format!("the stand-ins of seed {name}"), async move {
            seed.cluster.caches_synced().await;
            let namespaces = seed.cluster.cache::<Namespace>().last_known().map(|all| all.keys(|_| true));
            for name in namespaces.iter().flatten().map(|key| key.name.as_str()).chain([""]) {
                seed.wake(name);
            }
            std::future::pending::<()>().await;
        });
    }
}

impl Seed {
    fn follow<K: Object>(self: &Arc<Self>) {
        let seed = Arc::clone(self);
        self.cluster.cache::<K>().on_update(move |Update { key, .. }| {
            seed.wake(if K::KIND == Namespace::KIND { &key.name } else { &key.namespace });
        });
    }

    fn wake(self: &Arc<Self>, namespace: &str) {
        if !namespace.is_empty() && !namespace.starts_with("shoot--") {
            return;
        }
        let mut wakers = self.wakers.lock();
        let waker = wakers.entry(namespace.to_owned()).or_insert_with(|| {
            let (waker, woken) = mpsc::channel(1);
            let tend = Arc::clone(self).tend(namespace.to_owned(), waker.clone(), woken);
            self.tasks.spawn_finite(format!("a stand-in of seed {}", self.name), Box::pin(tend));
            waker
        });
        // A full channel has a wake in it already.
        let _: Result<(), _> = waker.try_send(());
    }

    /// Returns once the namespace is gone.
    async fn tend(self: Arc<Self>, namespace: String, waker: mpsc::Sender<()>, mut woken: mpsc::Receiver<()>) {
        let plane = Objects { writer: Writer::default(), cluster: &self.cluster, namespace: &namespace };
        let (mut pods, mut pause) =
            (Pods::new(Arc::clone(&self.host), self.host.dir.join(self.name).join(&namespace), waker), None);
        loop {
            tokio::select! {
                _ = woken.recv() => {}
                Some(()) = OptionFuture::from(pause.map(tokio::time::sleep)) => {}
            }
            let next = if namespace.is_empty() {
                extensions::answer_for_backups(plane, &self.host.cloud).await.map(|()| Next::After(None))
            } else {
                plane::play(plane, &self.host.cloud, &mut pods).await
            };
            pause = match next {
                Ok(Next::After(pause)) => pause,
                Ok(Next::Gone) => {
                    let mut wakers = self.wakers.lock();
                    if woken.is_empty() {
                        wakers.remove(&namespace);
                        return;
                    }
                    None
                }
                Err(error) => {
                    tracing::info!(namespace, error = error.to_string(), "a stand-in tries again");
                    Some(RETRY_AFTER)
                }
            };
        }
    }
}
