//! What each step of a flow does. Every one is a pure function, as [`super::plan`] explains.

mod access;
mod account_tokens;
mod backups;
mod cleanup;
mod credentials;
mod encryption;
mod extensions;
mod keys;
mod lifecycle;
mod networks;
mod nodes;
mod recovery;
mod rotation;

use std::sync::Arc;

use super::{
    components::{
        API_SERVER, ApiServerService, Autoscaler, ControlPlaneComponent, MAIN_ETCD, Tier, namespace, wait_for_old_pods,
    },
    extension::{self, was_requested},
    flows::Step,
    pass::Pass,
    plan::{Intent, Progress},
    requests::{self, Stage},
};
use crate::resources::full::{
    Resource,
    extensions::{ContainerRuntime, ControlPlane, DNSRecord, Infrastructure, Network, OperatingSystemConfig},
};

/// Says whether the pass's step is done, or else plans what must happen next.
pub fn plan(pass: Pass<'_>) -> Progress {
    let blueprint = pass.blueprint;
    match pass.step {
        Step::Cluster => namespace::write_cluster(pass),
        Step::Namespace => namespace::deploy(pass),
        Step::FenceOff => recovery::fence_off(pass),
        Step::CheckRestored => recovery::check_restored(pass),
        Step::EndRecovery => recovery::conclude(pass),
        Step::Credentials => credentials::copy_all(pass),
        Step::Keys => keys::provide(pass),
        Step::NodeKeys => keys::provide_for_nodes(pass),
        Step::Infrastructure => networks::reconcile(pass),
        Step::Service => pass.seed().apply(Arc::new(ApiServerService::of(blueprint))),
        Step::Certificates => encryption::note_changes(pass).and_then(|()| keys::issue_certificates(pass)),
        Step::DnsRecords => extensions::dns_records(pass),
        Step::CopyBackups => backups::copy(pass),
        Step::Backups => backups::prepare(pass),
        Step::Etcd | Step::EtcdMembers | Step::EtcdWithNewKeys => lifecycle::deploy(pass, Tier::Etcd),
        Step::EarlyExtensions => extensions::at_stage(pass, Stage::BeforeApiServer),
        Step::ApiServer => lifecycle::deploy(pass, Tier::ApiServer),
        Step::UseNewKeys => rotation::use_new_keys(pass),
        Step::NewCertificates => keys::issue_certificates(pass),
        Step::ApiServerWithNewKeys => {
            lifecycle::deploy(pass, Tier::ApiServer).and_then(|()| wait_for_old_pods(pass, API_SERVER))
        }
        Step::RenewCredentials => rotation::renew_credentials(pass),
        Step::RotationSnapshot => rotation::snapshot(pass),
        Step::DeleteOldKeys => rotation::delete_old_keys(pass),
        Step::Access => access::grant(pass),
        Step::Publish => access::publish(pass),
        Step::ResourceManager => lifecycle::deploy(pass, Tier::Resources),
        Step::Controllers => lifecycle::deploy(pass, Tier::Controllers),
        Step::ControlPlane => extensions::control_plane(pass),
        Step::Extensions => extensions::at_stage(pass, Stage::AfterApiServer),
        Step::OperatingSystems => extensions::request_all(pass, super::nodes::requests(pass)?),
        Step::Network => requests::network(blueprint).ask_and_wait(pass),
        Step::Mcm => lifecycle::deploy(pass, Tier::Machines),
        Step::Worker => extensions::worker(pass),
        Step::SystemComponents => nodes::deploy_system_components(pass),
        Step::NodeAgents => nodes::publish_configuration(pass),
        Step::NodesConfigured => nodes::wait_until_configured(pass),
        Step::PauseAutoscaler => Autoscaler::pause_unless_needed(pass),
        Step::Autoscaler => lifecycle::deploy(pass, Tier::Autoscaler),
        Step::Encryption => encryption::rewrite(pass),
        Step::LateExtensions => extensions::at_stage(pass, Stage::AfterWorker),
        Step::Prune => extensions::prune(pass),
        Step::Isolate => namespace::isolate(pass),
        Step::DeleteSourceBackups => backups::delete_source(pass),

        Step::NoNodes => cleanup::wait_for_no_nodes(pass),
        Step::StopControllers => {
            lifecycle::stop(pass, &[Tier::Resources, Tier::Controllers, Tier::Machines, Tier::Autoscaler])
        }
        Step::StopApiServer => lifecycle::stop(pass, &[Tier::ApiServer]),
        Step::StopEtcd => lifecycle::stop(pass, &[Tier::Etcd]),

        Step::WakeEtcd => MAIN_ETCD.wake(pass),
        Step::WakeControlPlane => lifecycle::wake_for_cleanup(pass),
        Step::WakeProvider => lifecycle::wake_provider(pass),
        Step::CleanWebhooks => cleanup::delete_inside(pass, &cleanup::WEBHOOKS),
        Step::CleanApis => cleanup::delete_inside(pass, &cleanup::APIS),
        Step::CleanWorkloads => cleanup::delete_inside(pass, &cleanup::WORKLOADS),
        Step::DeleteWorker => extensions::delete_worker(pass),
        Step::DeleteNetwork => extensions::remove_kinds(pass, &[Network::KIND, ContainerRuntime::KIND]),
        Step::DeleteOperatingSystems => extensions::remove_kinds(pass, &[OperatingSystemConfig::KIND]),
        Step::DeleteExtensions => extensions::remove_early(pass),
        Step::DeleteControlPlane => extensions::remove_kinds(pass, &[ControlPlane::KIND]),
        Step::StopResourceManager => cleanup::release_managed_resources(pass),
        Step::DeleteApiServer => lifecycle::delete(
            pass,
            &[Tier::Autoscaler, Tier::Machines, Tier::Controllers, Tier::Resources, Tier::ApiServer],
        ),
        Step::DeleteInfrastructure => extensions::remove_kinds(pass, &[Infrastructure::KIND]),
        Step::DeleteOtherExtensions => extensions::remove_all(pass),
        Step::DeleteDnsRecords => extension::remove_where(pass, &DNSRecord::KIND, &was_requested),
        Step::DeleteEtcd => lifecycle::delete_etcds(pass),
        Step::DeleteBackups => backups::delete(pass),
        Step::DeleteNamespace => namespace::delete(pass),
        Step::DeleteGardenObjects => access::delete_garden_objects(pass),
        Step::DeleteCluster => namespace::delete_cluster(pass),

        Step::TrySaving => backups::save_state(pass, Intent::TrySaving),
        Step::StopMcm => lifecycle::stop(pass, &[Tier::Autoscaler, Tier::Machines]),
        Step::MigrateExtensions => extensions::migrate_all(pass),
        Step::Save => backups::save_state(pass, Intent::Save),
        Step::Snapshot => backups::take_final_snapshot(pass),
        Step::HandOverBackups => backups::hand_over(pass),
        Step::ReleaseMachines => cleanup::release_machines(pass),
        Step::ReleaseBackups => backups::release(pass),
    }
}
