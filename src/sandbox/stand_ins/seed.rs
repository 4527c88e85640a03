//! Watches a seed, and wakes the stand-ins that a change concerns.

use std::{collections::HashMap, future::pending, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    host::Host,
    namespace::{NamespaceRunner, Presence},
    schedule::{Schedule, StandIn},
};
use crate::{
    landscape::{Connection, Update},
    resources::{
        Key, Kind, View,
        etcd::{Etcd, EtcdCopyBackupsTask, EtcdOpsTask},
        extensions::{
            BackupBucket, BackupEntry, ContainerRuntime, ControlPlane, DNSRecord, Extension, Infrastructure,
            ManagedResource, Network, OperatingSystemConfig,
        },
        kubernetes::{Namespace, Service, TokenRequest},
        machines::{Machine, MachineClass, MachineDeployment, MachineSet},
        workloads::{Deployment, MCM_DEPLOYMENT_NAME},
    },
    rules::{resource_manager, shoot::system::NODE_AGENT_RESOURCE},
    tasks::Tasks,
};

/// The extension kinds that live in a control plane's namespace, but for the Worker, which has a real controller.
const CONTROL_PLANE_EXTENSIONS: [Kind; 7] = [
    ContainerRuntime::KIND,
    ControlPlane::KIND,
    DNSRecord::KIND,
    Extension::KIND,
    Infrastructure::KIND,
    Network::KIND,
    OperatingSystemConfig::KIND,
];
/// The namespace in the key of a cluster-scoped object, such as a BackupEntry.
const CLUSTER_SCOPE: &str = "";
/// Machine objects change in bursts, MCM's own writes among them, and each pass lists them all.
const GATHER_MACHINE_CHANGES: Duration = Duration::from_millis(150);

/// Starts the stand-ins of the seed of this name. Their programs end with `tasks`.
pub fn start(host: &Arc<Host>, name: &'static str, cluster: &Arc<Connection>, tasks: &Tasks) {
    host.load_balancer.serve(name, cluster);
    let seed = Arc::new(Seed {
        name,
        cluster: Arc::clone(cluster),
        host: Arc::clone(host),
        tasks: tasks.clone(),
        schedules: Mutex::default(),
    });
    seed.watch_all();
    tasks.spawn(format!("the stand-ins of seed {name}"), async move {
        seed.cluster.caches_synced().await;
        seed.wake_all();
        pending::<()>().await;
    });
}

struct Seed {
    name: &'static str,
    cluster: Arc<Connection>,
    host: Arc<Host>,
    tasks: Tasks,
    /// By namespace. Each has a task that follows it.
    schedules: Mutex<HashMap<String, Arc<Schedule>>>,
}

impl Seed {
    fn watch_all(self: &Arc<Self>) {
        self.watch::<Namespace>(|seed, key| seed.wake_namespace(&key.name));
        self.watch::<Deployment>(|seed, key| {
            seed.wake(&key.namespace, StandIn::Programs);
            if key.name == MCM_DEPLOYMENT_NAME {
                seed.wake(&key.namespace, StandIn::Machines);
            } else if key.name == resource_manager::NAME {
                seed.wake(&key.namespace, StandIn::Resources);
            }
        });
        self.watch::<ManagedResource>(|seed, key| {
            seed.wake(&key.namespace, StandIn::Resources);
            seed.wake(&key.namespace, StandIn::Extension(ControlPlane::KIND));
            if key.name == NODE_AGENT_RESOURCE {
                seed.wake(&key.namespace, StandIn::Machines);
            }
        });

        self.watch::<TokenRequest>(|seed, key| seed.wake(&key.namespace, StandIn::Resources));
        let wake_programs = |seed: &Arc<Self>, key: &Key| seed.wake(&key.namespace, StandIn::Programs);
        self.watch::<Service>(wake_programs);
        self.watch::<Etcd>(wake_programs);
        self.watch::<EtcdOpsTask>(wake_programs);
        self.watch::<EtcdCopyBackupsTask>(wake_programs);

        let wake_machines = |seed: &Arc<Self>, key: &Key| seed.wake(&key.namespace, StandIn::Machines);
        self.watch::<MachineClass>(wake_machines);
        self.watch::<MachineDeployment>(wake_machines);
        self.watch::<MachineSet>(wake_machines);
        self.watch::<Machine>(wake_machines);

        self.watch_extension::<BackupBucket>();
        self.watch_extension::<BackupEntry>();
        self.watch_extension::<ContainerRuntime>();
        self.watch_extension::<ControlPlane>();
        self.watch_extension::<DNSRecord>();
        self.watch_extension::<Extension>();
        self.watch_extension::<Infrastructure>();
        self.watch_extension::<Network>();
        self.watch_extension::<OperatingSystemConfig>();
    }

    fn watch_extension<K: View>(self: &Arc<Self>) {
        self.watch::<K>(|seed, key| seed.wake(&key.namespace, StandIn::Extension(K::KIND)));
    }

    fn watch<K: View>(self: &Arc<Self>, on_change: fn(&Arc<Self>, &Key)) {
        let seed = Arc::clone(self);
        self.cluster.cache::<K>().on_update(move |update: &Update<K>| on_change(&seed, &update.key));
    }

    /// Gives everything that was there before the start its first pass.
    fn wake_all(self: &Arc<Self>) {
        let namespaces = self.cluster.cache::<Namespace>().last_known().map(|all| all.keys(|_| true));
        for key in namespaces.iter().flatten() {
            self.wake_namespace(&key.name);
        }
        for kind in [BackupBucket::KIND, BackupEntry::KIND] {
            self.wake(CLUSTER_SCOPE, StandIn::Extension(kind));
        }
    }

    fn wake_namespace(self: &Arc<Self>, namespace: &str) {
        let extensions = CONTROL_PLANE_EXTENSIONS.map(StandIn::Extension);
        for stand_in in extensions.into_iter().chain([StandIn::Programs, StandIn::Resources, StandIn::Machines]) {
            self.wake(namespace, stand_in);
        }
    }

    fn wake(self: &Arc<Self>, namespace: &str, stand_in: StandIn) {
        if namespace != CLUSTER_SCOPE && !namespace.starts_with("shoot--") {
            return;
        }
        let mut schedules = self.schedules.lock();
        let schedule = schedules.entry(namespace.to_owned()).or_insert_with(|| {
            let schedule = Arc::new(Schedule::default());
            let task = Arc::clone(self).follow(namespace.to_owned(), Arc::clone(&schedule));
            self.tasks.spawn_finite(format!("a stand-in of seed {}", self.name), Box::pin(task));
            schedule
        });
        let pause = if stand_in == StandIn::Machines { GATHER_MACHINE_CHANGES } else { Duration::ZERO };
        schedule.wake_after(stand_in, pause);
    }

    /// Runs the stand-ins of a namespace whenever they are due, until it is gone.
    async fn follow(self: Arc<Self>, namespace: String, schedule: Arc<Schedule>) {
        let mut runner = NamespaceRunner::new(&self.host, self.name, &self.cluster, &namespace, &schedule);
        loop {
            if runner.run(schedule.next().await).await == Presence::Gone {
                // Wakes come under this lock, so none is lost to a task that is ending.
                let mut schedules = self.schedules.lock();
                if schedule.is_empty() {
                    schedules.remove(&namespace);
                    return;
                }
            }
        }
    }
}
