//! Runs the stand-ins of one namespace, one after the other.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use k8s_openapi::api::apps::v1::Deployment;
use tokio::time::{Instant, timeout};

use super::{
    deployments, druid, extensions,
    host::Host,
    kubelet, mcm, nodes,
    pods::{Pods, Probe, is_listening},
    real_machines::RealMachines,
    real_nodes, resource_manager,
    schedule::{Schedule, StandIn},
};
use crate::{
    error::{Error, Result},
    landscape::{Client, Connection, Filter},
    operations::shoot,
    resources::{
        Key, Meta,
        gardener::shoot::BUILT_FOR_LABEL,
        kubernetes::Namespace,
        workloads::{MCM_DEPLOYMENT_NAME, McmDeployment},
    },
    sandbox::install,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
// These are for what no watch reports: a program that starts, a machine that boots, and a Node's Lease.
const WHILE_STARTING: Duration = Duration::from_millis(250);
const WHILE_BOOTING: Duration = Duration::from_secs(1);
const WHILE_JOINING: Duration = Duration::from_millis(400);
const LOOK_AT_NODES_AFTER: Duration = Duration::from_secs(3);
const RENEW_LEASES_AFTER: Duration = Duration::from_secs(10);

/// Shorter than on a real seed, so that a drill of a recovery need not wait.
const SNAPSHOT_PERIOD: Duration = Duration::from_secs(10);
const PROBE_DEADLINE: Duration = Duration::from_secs(2);
/// Half the lifetime of the certificate that a connection to a Shoot has.
const RECONNECT_AFTER: Duration = Duration::from_mins(5);

/// Whether a namespace still exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    There,
    Gone,
}

/// What the stand-ins of one namespace keep from pass to pass.
pub struct NamespaceRunner<'a> {
    host: &'a Host,
    client: Client<'a>,
    schedule: &'a Schedule,
    pods: Pods<'a>,
    mcm_lease: mcm::lease::Leadership,
    /// To the Shoot's own API server, and when it was opened.
    shoot: Option<(Arc<Connection>, Instant)>,
}

impl<'a> NamespaceRunner<'a> {
    /// A runner for `namespace`, which is empty for the objects that have none. No program runs yet.
    pub fn new(
        host: &'a Host,
        seed: &str,
        cluster: &'a Connection,
        namespace: &'a str,
        schedule: &'a Arc<Schedule>,
    ) -> Self {
        let pods = Pods::new(host, host.dir.join(seed).join(namespace), schedule);
        Self {
            host,
            client: install::client(cluster).within(namespace),
            schedule,
            pods,
            mcm_lease: mcm::lease::Leadership::default(),
            shoot: None,
        }
    }

    /// Gives each of these stand-ins a pass. One that fails is tried again soon.
    pub async fn run(&mut self, due: Vec<StandIn>) -> Presence {
        match self.read_namespace().await {
            Ok(None) => return Presence::Gone,
            Ok(Some(namespace)) => {
                for stand_in in due {
                    if let Err(error) = self.pass(&stand_in, &namespace).await {
                        self.retry([stand_in], &error);
                    }
                }
            }
            Err(error) => self.retry(due, &error),
        }
        Presence::There
    }

    fn retry(&self, stand_ins: impl IntoIterator<Item = StandIn>, error: &Error) {
        tracing::info!(namespace = self.client.namespace(), error = error.to_string(), "a stand-in tries again");
        for stand_in in stand_ins {
            self.schedule.wake_after(stand_in, RETRY_AFTER);
        }
    }

    /// The live metadata of the namespace. If that is gone, its programs and files are removed too.
    async fn read_namespace(&mut self) -> Result<Option<Meta>> {
        if self.client.namespace().is_empty() {
            return Ok(Some(Meta::default()));
        }
        let namespace = self.client.cluster().get::<Namespace>(&Key::cluster_scoped(self.client.namespace())).await?;
        if namespace.is_none() {
            self.pods.remove_all().await?;
        }
        Ok(namespace.map(|namespace| namespace.typed.metadata))
    }

    fn pass<'p>(&'p mut self, stand_in: &'p StandIn, namespace: &'p Meta) -> BoxFuture<'p, Result<()>> {
        // The namespaces of the demo's Shoots lack this label, so they get no extensions, programs or Nodes.
        let shoot_uid = namespace.labels.get(BUILT_FOR_LABEL);
        match stand_in {
            StandIn::Extension(kind) if kind.namespaced && shoot_uid.is_none() => Box::pin(async { Ok(()) }),
            StandIn::Extension(kind) => Box::pin(extensions::answer(self.client, kind, &self.host.cloud)),
            StandIn::Programs => Box::pin(self.run_programs(shoot_uid)),
            StandIn::Snapshots => Box::pin(self.back_up_etcd()),
            StandIn::Probes => Box::pin(self.probe_programs()),
            StandIn::Resources => Box::pin(self.manage_resources()),
            StandIn::Machines => Box::pin(self.run_machines(namespace, shoot_uid.is_some())),
        }
    }

    async fn run_programs(&mut self, shoot_uid: Option<&str>) -> Result<()> {
        let deployments: Vec<Deployment> = self.client.list(Filter::None).await?;
        let mut states = deployments::ProgramStates::new();
        if let Some(shoot_uid) = shoot_uid {
            // What has caused this pass may have changed the API server's address or its CAs.
            self.shoot = None;
            self.schedule.wake_after(StandIn::Probes, WHILE_STARTING);
            self.schedule.wake_after(StandIn::Snapshots, SNAPSHOT_PERIOD);
            let is_an_etcd_failing = druid::run(self.client, &self.host.cloud, &mut self.pods).await?;
            let port = self.host.load_balancer.assign_port(self.client, shoot_uid).await?;
            states = kubelet::run(self.client, port, &deployments, &mut self.pods).await?;
            // No watch reports that a Secret has come, or that there is room for another control plane.
            if is_an_etcd_failing || states.values().any(|state| state.failure().is_some()) {
                self.schedule.wake_after(StandIn::Programs, RETRY_AFTER);
            }
        }
        deployments::report(self.client, &deployments, &states).await
    }

    async fn back_up_etcd(&mut self) -> Result<()> {
        if druid::take_regular_snapshots(self.client, &self.host.cloud, &self.pods).await? {
            self.schedule.wake_after(StandIn::Snapshots, SNAPSHOT_PERIOD);
        }
        Ok(())
    }

    async fn probe_programs(&mut self) -> Result<()> {
        for (name, probe) in self.pods.starting() {
            let is_ready = match probe {
                Probe::Listens(port) => is_listening(port).await,
                Probe::Readyz(_) => self.is_api_server_answering().await,
                Probe::WithApiServer => self.pods.is_api_server_ready(),
            };
            if is_ready {
                self.pods.set_ready(&name);
                self.schedule.wake(StandIn::Programs);
                self.schedule.wake(StandIn::Resources);
                self.schedule.wake(StandIn::Machines);
            } else {
                self.schedule.wake_after(StandIn::Probes, WHILE_STARTING);
            }
        }
        Ok(())
    }

    async fn is_api_server_answering(&mut self) -> bool {
        let probe = async { self.connect_to_shoot().await?.check_ready().await };
        matches!(timeout(PROBE_DEADLINE, probe).await, Ok(Ok(())))
    }

    async fn manage_resources(&mut self) -> Result<()> {
        if !self.pods.is_api_server_ready() || !resource_manager::is_running(self.client).await? {
            return Ok(());
        }
        let has_real_nodes = self.host.real_machines.is_some();
        let pause =
            if has_real_nodes { resource_manager::LOOK_AT_PODS_AFTER } else { resource_manager::LOOK_AT_TOKENS_AFTER };
        self.schedule.wake_after(StandIn::Resources, pause);
        let shoot = self.connect_to_shoot().await?;
        resource_manager::run(self.client, &shoot, has_real_nodes).await
    }

    async fn run_machines(&mut self, namespace: &Meta, has_nodes: bool) -> Result<()> {
        let key = Key::new(self.client.namespace(), MCM_DEPLOYMENT_NAME);
        let mcm = self.client.cluster().get::<McmDeployment>(&key).await?;
        let Some(mcm) = mcm.map(|mcm| mcm.typed).filter(|mcm| !mcm.metadata.is_deleting()) else { return Ok(()) };

        let cloud = &self.host.cloud;
        let real = self.host.real_machines.as_deref().filter(|_| has_nodes);
        let mut states = has_nodes.then(nodes::NodeStates::default);
        if self.pods.is_api_server_ready() {
            states = Some(self.run_nodes(namespace, real).await?);
        }
        if mcm.spec.replicas > 0 {
            self.mcm_lease.hold(self.client, namespace).await?;
            if mcm::run(self.client, namespace, cloud, states).await? {
                self.schedule.wake_after(StandIn::Machines, WHILE_BOOTING);
            }
        }
        if let Some(real) = real {
            real_nodes::power_off_destroyed(real, self.client.namespace(), cloud).await?;
        }
        Ok(())
    }

    async fn run_nodes(&mut self, namespace: &Meta, real: Option<&RealMachines>) -> Result<nodes::NodeStates> {
        let shoot = self.connect_to_shoot().await?;
        let cloud = &self.host.cloud;
        let Some(real) = real else {
            self.schedule.wake_after(StandIn::Machines, RENEW_LEASES_AFTER);
            return nodes::register(self.client, &shoot, namespace, cloud).await;
        };
        let (states, is_hurried) = Box::pin(real_nodes::operate(self.client, &shoot, namespace, cloud, real)).await?;
        self.schedule.wake_after(StandIn::Machines, if is_hurried { WHILE_JOINING } else { LOOK_AT_NODES_AFTER });
        Ok(states)
    }

    async fn connect_to_shoot(&mut self) -> Result<Arc<Connection>> {
        if let Some((connection, _)) = self.shoot.as_ref().filter(|(_, opened)| opened.elapsed() < RECONNECT_AFTER) {
            return Ok(Arc::clone(connection));
        }
        let connection = shoot::connect(self.client).await?;
        self.shoot = Some((Arc::clone(&connection), Instant::now()));
        Ok(connection)
    }
}
