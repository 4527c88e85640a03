//! Runs the steps of a graph side by side, and says what each one is.

use std::collections::BTreeSet;

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use jiff::Timestamp;

use crate::{
    landscape::writer::Mode,
    operations::{Context, objects::Objects},
    resources::{
        Object,
        etcd::Etcd,
        extensions::{ContainerRuntime, ControlPlane, DNSRecord, Infrastructure, Network, OperatingSystemConfig},
        workloads::MCM_DEPLOYMENT_NAME as MCM,
    },
    rules::shoot::{
        Stepped,
        attempt::Attempt,
        blueprint::Blueprint,
        cleanup,
        components::{API_SERVER, CONTROLLER_MANAGER, ETCD_MAIN, SCHEDULER},
        extension,
        flows::Step,
        requests::{self, AFTER_API_SERVER, AFTER_WORKER, BEFORE_API_SERVER},
    },
};

/// What a step works with.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub context: &'a Context,
    pub blueprint: &'a Blueprint,
    /// The control plane's namespace on the seed.
    pub plane: Objects<'a>,
    /// The Shoot's namespace in the garden.
    pub garden: Objects<'a>,
}

impl<'a> Job<'a> {
    /// Tries each step once, as soon as those before it are done.
    pub async fn run(self, attempt: &mut Attempt) {
        let (mut tried, mut running) = (BTreeSet::new(), FuturesUnordered::new());
        loop {
            for step in attempt.runnable().into_iter().filter(|step| tried.insert(*step)) {
                running.push(self.perform(step).map(move |result| (step, result)));
            }
            let Some((step, result)) = running.next().await else { return };
            attempt.record(step, result, Timestamp::now());
        }
    }

    fn perform(self, step: Step) -> BoxFuture<'a, Stepped> {
        match step {
            Step::Cluster => async move { Ok(self.write_cluster().await?) }.boxed(),
            Step::Namespace => self.create_namespace().boxed(),
            Step::Credentials => self.copy_credentials().boxed(),
            Step::Keys => self.provide_keys().boxed(),
            Step::Infrastructure => self.request_all(vec![requests::infrastructure(self.blueprint)]).boxed(),
            Step::Service => self.expose().boxed(),
            Step::Certificates => self.issue_certificates().boxed(),
            Step::DnsRecords => self.dns_records().boxed(),
            Step::CopyBackups => self.copy_backups().boxed(),
            Step::Backups => self.prepare_backups().boxed(),
            Step::Etcd => self.deploy_etcds(false).boxed(),
            Step::EarlyExtensions => self.extensions(BEFORE_API_SERVER).boxed(),
            Step::ApiServer => self.deploy_api_server().boxed(),
            Step::EtcdMembers => self.deploy_etcds(true).boxed(),
            Step::Access => self.grant_access().boxed(),
            Step::Publish => self.publish().boxed(),
            Step::Controllers => self.deploy_controllers().boxed(),
            Step::ControlPlane => self.providers_control_plane().boxed(),
            Step::Extensions => self.extensions(AFTER_API_SERVER).boxed(),
            Step::OperatingSystems => self.operating_systems().boxed(),
            Step::Network => self.request_all(vec![requests::network(self.blueprint)]).boxed(),
            Step::Mcm => self.deploy_mcm().boxed(),
            Step::Worker => self.worker().boxed(),
            Step::LateExtensions => self.extensions(AFTER_WORKER).boxed(),
            Step::Prune => self.prune().boxed(),
            Step::DeleteSourceBackups => self.delete_source_backups().boxed(),

            Step::NoNodes => self.wait_for_no_nodes().boxed(),
            Step::StopControllers => self.stop(&[CONTROLLER_MANAGER, SCHEDULER, MCM]).boxed(),
            Step::StopApiServer => self.stop(&[API_SERVER]).boxed(),
            Step::StopEtcd => self.stop_etcds().boxed(),

            Step::WakeEtcd => self.wake_etcd(ETCD_MAIN).boxed(),
            Step::WakeControlPlane => self.wake_control_plane().boxed(),
            Step::CleanWebhooks => self.clean(&cleanup::WEBHOOKS).boxed(),
            Step::CleanApis => self.clean(&cleanup::APIS).boxed(),
            Step::CleanWorkloads => self.clean(&cleanup::WORKLOADS).boxed(),
            Step::DeleteWorker => self.delete_worker().boxed(),
            Step::DeleteNetwork => self.remove_kinds(vec![Network::KIND, ContainerRuntime::KIND]).boxed(),
            Step::DeleteOperatingSystems => self.remove_kinds(vec![OperatingSystemConfig::KIND]).boxed(),
            Step::DeleteExtensions => self.delete_early_extensions().boxed(),
            Step::DeleteControlPlane => self.remove_kinds(vec![ControlPlane::KIND]).boxed(),
            Step::DeleteApiServer => self.delete_deployments().boxed(),
            Step::DeleteInfrastructure => self.remove_kinds(vec![Infrastructure::KIND]).boxed(),
            Step::DeleteOtherExtensions => self.remove_all_extensions().boxed(),
            Step::DeleteDnsRecords => self.remove_where(DNSRecord::KIND, extension::is_ours).boxed(),
            Step::DeleteEtcd => self.remove_kinds(vec![Etcd::KIND]).boxed(),
            Step::DeleteBackups => self.delete_backups().boxed(),
            Step::DeleteNamespace => self.delete_namespace().boxed(),
            Step::DeleteGardenObjects => self.delete_garden_objects().boxed(),
            Step::DeleteCluster => self.delete_cluster().boxed(),

            Step::TrySaving => self.save(Mode::DryRun).boxed(),
            Step::StopMcm => self.stop(&[MCM]).boxed(),
            Step::MigrateExtensions => self.migrate_extensions().boxed(),
            Step::Save => self.save(Mode::Send).boxed(),
            Step::Snapshot => self.take_final_snapshot().boxed(),
            Step::HandOverBackups => self.hand_over_backups().boxed(),
            Step::ReleaseMachines => self.release_machines().boxed(),
            Step::ReleaseBackups => self.release_backups().boxed(),
        }
    }
}
