//! The flows of a Shoot, as graphs. Every attempt runs a whole graph, so each step is idempotent.

use std::time::Duration;

#[allow(clippy::enum_glob_use, reason = "the graphs read as tables")]
use self::{Step::*, When::*};
use crate::resources::gardener::OperationType;

/// Declares the steps, each with its title.
macro_rules! steps {
    ($($step:ident: $title:literal,)*) => {
        /// One node of a flow's graph. It displays as the title that users see.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
        pub enum Step { $(#[strum(to_string = $title)] $step,)* }
    };
}

steps! {
    Cluster: "Writing the Cluster",
    Namespace: "Creating the namespace",
    FenceOff: "Waiting for the old control plane to stop",
    CheckRestored: "Checking that etcd has the cluster's data",
    EndRecovery: "Recording the recovery",
    Credentials: "Copying the credentials",
    Keys: "Providing the CAs and keys",
    NodeKeys: "Providing the keys for the nodes",
    Infrastructure: "Reconciling the infrastructure",
    Service: "Exposing kube-apiserver",
    Certificates: "Issuing the certificates",
    DnsRecords: "Reconciling the DNS records",
    CopyBackups: "Copying etcd's backups",
    Backups: "Preparing etcd's backups",
    Etcd: "Deploying etcd",
    EarlyExtensions: "Reconciling extensions before kube-apiserver",
    ApiServer: "Deploying kube-apiserver",
    EtcdMembers: "Adding etcd's other members",
    UseNewKeys: "Bringing the new keys into use",
    NewCertificates: "Issuing the certificates by the new CAs",
    EtcdWithNewKeys: "Giving etcd the new certificates",
    ApiServerWithNewKeys: "Giving kube-apiserver the new keys",
    RenewCredentials: "Renewing the tokens and CAs in the cluster",
    RotationSnapshot: "Taking a snapshot with the new encryption key",
    DeleteOldKeys: "Deleting the old keys",
    Access: "Granting access to the cluster",
    Encryption: "Rewriting what is encrypted differently",
    Publish: "Publishing the cluster's address",
    ResourceManager: "Deploying gardener-resource-manager",
    Controllers: "Deploying the Kubernetes controllers",
    ControlPlane: "Reconciling the provider's control plane",
    Extensions: "Reconciling extensions",
    OperatingSystems: "Reconciling the operating systems",
    Network: "Reconciling the network",
    SystemComponents: "Deploying the cluster's own components",
    NodeAgents: "Publishing the nodes' configuration",
    PauseAutoscaler: "Stopping cluster-autoscaler unless it is needed",
    Mcm: "Deploying machine-controller-manager",
    Worker: "Reconciling the machines",
    Autoscaler: "Deploying cluster-autoscaler",
    NodesConfigured: "Waiting for the nodes to take their configuration",
    LateExtensions: "Reconciling extensions after the machines",
    Prune: "Deleting what is no longer wanted",
    Isolate: "Isolating the control plane",
    DeleteSourceBackups: "Deleting the backups on the old seed",

    NoNodes: "Waiting for the Nodes to go",
    StopControllers: "Stopping the Kubernetes controllers",
    StopApiServer: "Stopping kube-apiserver",
    StopEtcd: "Stopping etcd",

    WakeEtcd: "Waking etcd",
    WakeControlPlane: "Waking the control plane",
    WakeProvider: "Waking the provider's control plane",
    CleanWebhooks: "Deleting the cluster's webhooks",
    CleanApis: "Deleting the cluster's extended APIs",
    CleanWorkloads: "Deleting the cluster's workloads",
    DeleteWorker: "Deleting the machines",
    DeleteNetwork: "Deleting the network",
    DeleteOperatingSystems: "Deleting the operating systems",
    DeleteExtensions: "Deleting extensions",
    DeleteControlPlane: "Deleting the provider's control plane",
    StopResourceManager: "Stopping gardener-resource-manager",
    DeleteApiServer: "Deleting kube-apiserver",
    DeleteInfrastructure: "Deleting the infrastructure",
    DeleteOtherExtensions: "Deleting the remaining extension resources",
    DeleteDnsRecords: "Deleting the DNS records",
    DeleteEtcd: "Deleting etcd",
    DeleteBackups: "Deleting etcd's backups",
    DeleteNamespace: "Deleting the namespace",
    DeleteGardenObjects: "Deleting the ShootState and the published CAs",
    DeleteCluster: "Deleting the Cluster",

    TrySaving: "Checking that the state can be saved",
    StopMcm: "Stopping machine-controller-manager",
    MigrateExtensions: "Having the extensions let go",
    Save: "Saving the ShootState",
    Snapshot: "Taking etcd's final snapshot",
    HandOverBackups: "Handing the backups to the new seed",
    ReleaseMachines: "Letting go of the machine objects",
    ReleaseBackups: "Letting go of the backups",
}

impl Step {
    /// How long it may wait before it ends the attempt.
    pub fn timeout(self) -> Duration {
        Duration::from_mins(match self {
            DnsRecords | DeleteDnsRecords => 2,
            EarlyExtensions | ControlPlane | Extensions | OperatingSystems | Network | LateExtensions => 3,
            FenceOff => 60,
            _ => 10,
        })
    }

    /// Whether all that it can wait for is in objects that the controller watches. Pods and the Shoot's own are not.
    pub fn is_woken_by_seed(self) -> bool {
        let waits_for_pods =
            matches!(self, PauseAutoscaler | StopControllers | StopApiServer | StopMcm | StopResourceManager);
        let waits_for_old_pods = matches!(self, UseNewKeys | ApiServerWithNewKeys);
        let waits_for_the_shoot = self.is_cleanup() || matches!(self, NoNodes | NodesConfigured | RenewCredentials);
        !waits_for_pods && !waits_for_old_pods && !waits_for_the_shoot && self != FenceOff
    }

    /// Whether it deletes what users have made. They decide how much there is, and how slowly their cluster answers.
    pub fn is_cleanup(self) -> bool {
        matches!(self, CleanWebhooks | CleanApis | CleanWorkloads)
    }
}

/// When a step applies. One that does not still passes on the order of those around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    Workers,
    /// On a seed that controller `seed` has prepared.
    Prepared,
    /// With worker pools, on such a seed.
    Nodes,
    Restoring,
    /// In a restore that the old seed has had no part in.
    Recovering,
    /// While the CAs, the service account key or the encryption key are being prepared or completed.
    Rotating,
    Sleeping,
    /// Until a migration has saved everything. From then on the old seed is being emptied, and has nothing to save.
    Unsaved,
}

/// A step, when it applies, and the steps that must be done before it.
pub type GraphNode = (Step, When, &'static [Step]);

/// The ways in which a control plane is built or taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Reconcile,
    Restore,
    Delete,
    ForceDelete,
    Migrate,
}

impl Flow {
    /// The flow that carries out an operation, unless it is a forced deletion.
    pub fn for_operation(operation: OperationType) -> Self {
        match operation {
            OperationType::Delete => Self::Delete,
            OperationType::Migrate => Self::Migrate,
            OperationType::Restore => Self::Restore,
            _ => Self::Reconcile,
        }
    }

    /// Its steps, each after those that it waits for.
    pub fn graph(self) -> &'static [GraphNode] {
        match self {
            Self::Reconcile | Self::Restore => RECONCILE,
            Self::Delete => DELETE,
            Self::ForceDelete => FORCE_DELETE,
            Self::Migrate => MIGRATE,
        }
    }

    /// Whether it leaves a control plane on this seed.
    pub fn builds(self) -> bool {
        matches!(self, Self::Reconcile | Self::Restore)
    }
}

#[rustfmt::skip]
const RECONCILE: &[GraphNode] = &[
    (Cluster,              Always,     &[]),
    (Namespace,            Always,     &[Cluster]),
    (FenceOff,             Recovering, &[Namespace]),
    (Credentials,          Always,     &[FenceOff]),
    (Keys,                 Always,     &[Namespace]),
    (Service,              Always,     &[FenceOff]),
    (NodeKeys,             Nodes,      &[Keys]),
    (Infrastructure,       Workers,    &[Credentials, NodeKeys]),
    (Certificates,         Always,     &[Keys, Service]),
    (DnsRecords,           Always,     &[Credentials, Service]),
    (CopyBackups,          Restoring,  &[FenceOff]),
    (Backups,              Always,     &[CopyBackups]),
    (Etcd,                 Always,     &[Certificates, Backups]),
    (EarlyExtensions,      Always,     &[Infrastructure]),
    (ApiServer,            Always,     &[Etcd, EarlyExtensions]),
    (CheckRestored,        Recovering, &[ApiServer]),
    (EtcdMembers,          Restoring,  &[CheckRestored]),
    (UseNewKeys,           Rotating,   &[EtcdMembers]),
    (NewCertificates,      Rotating,   &[UseNewKeys]),
    (EtcdWithNewKeys,      Rotating,   &[NewCertificates]),
    (ApiServerWithNewKeys, Rotating,   &[EtcdWithNewKeys]),
    (Access,               Always,     &[ApiServerWithNewKeys]),
    (Publish,              Always,     &[Access, DnsRecords]),
    (Controllers,          Always,     &[Access]),
    (ResourceManager,      Prepared,   &[Access]),
    (RenewCredentials,     Rotating,   &[Controllers, ResourceManager]),
    (ControlPlane,         Workers,    &[ResourceManager]),
    (Extensions,           Always,     &[ResourceManager]),
    (OperatingSystems,     Workers,    &[ControlPlane, Extensions]),
    (Network,              Workers,    &[ControlPlane, Extensions, Controllers]),
    (SystemComponents,     Nodes,      &[ResourceManager]),
    (NodeAgents,           Nodes,      &[OperatingSystems]),
    (PauseAutoscaler,      Nodes,      &[Namespace]),
    (Mcm,                  Workers,    &[OperatingSystems, RenewCredentials]),
    (Worker,               Workers,    &[Mcm, SystemComponents, NodeAgents, PauseAutoscaler]),
    (Autoscaler,           Nodes,      &[Mcm, SystemComponents, NodeAgents, PauseAutoscaler]),
    (NodesConfigured,      Nodes,      &[Worker]),
    (LateExtensions,       Always,     &[Worker]),
    (Encryption,           Always,     &[Worker]),
    (RotationSnapshot,     Rotating,   &[Encryption]),
    (Prune,                Always,     &[LateExtensions, Network, Publish, Autoscaler, NodesConfigured, RotationSnapshot]),
    (DeleteOldKeys,        Always,     &[Prune]),
    (Isolate,              Prepared,   &[DeleteOldKeys]),
    (DeleteSourceBackups,  Restoring,  &[Isolate]),
    (EndRecovery,          Recovering, &[DeleteSourceBackups]),
    (NoNodes,              Sleeping,   &[EndRecovery]),
    (StopControllers,      Sleeping,   &[NoNodes]),
    (StopApiServer,        Sleeping,   &[StopControllers]),
    (StopEtcd,             Sleeping,   &[StopApiServer]),
    (DeleteDnsRecords,     Sleeping,   &[StopEtcd]),
];

/// A deletion goes by what exists, since the spec may have lost its pools.
#[rustfmt::skip]
const DELETE: &[GraphNode] = &[
    (Cluster,                Always, &[]),
    (Credentials,            Always, &[Cluster]),
    (WakeControlPlane,       Always, &[Credentials]),
    (CleanWebhooks,          Always, &[WakeControlPlane]),
    (Access,                 Always, &[CleanWebhooks]),
    (WakeProvider,           Always, &[Access]),
    (CleanApis,              Always, &[WakeProvider]),
    (CleanWorkloads,         Always, &[CleanApis]),
    (DeleteNetwork,          Always, &[CleanWorkloads]),
    (DeleteWorker,           Always, &[CleanWorkloads]),
    (DeleteOperatingSystems, Always, &[DeleteWorker]),
    (DeleteExtensions,       Always, &[DeleteNetwork, DeleteOperatingSystems]),
    (DeleteControlPlane,     Always, &[DeleteExtensions]),
    (StopResourceManager,    Always, &[DeleteControlPlane]),
    (DeleteApiServer,        Always, &[StopResourceManager]),
    (DeleteInfrastructure,   Always, &[DeleteControlPlane]),
    (DeleteOtherExtensions,  Always, &[DeleteApiServer, DeleteInfrastructure]),
    (DeleteEtcd,             Always, &[DeleteOtherExtensions]),
    (DeleteBackups,          Always, &[DeleteEtcd]),
    (DeleteNamespace,        Always, &[DeleteBackups]),
    (DeleteGardenObjects,    Always, &[DeleteNamespace]),
    (DeleteCluster,          Always, &[DeleteGardenObjects]),
];

/// The Cluster tells the extensions to leave the cloud as it is.
#[rustfmt::skip]
const FORCE_DELETE: &[GraphNode] = &[
    (Cluster,               Always, &[]),
    (StopMcm,               Always, &[Cluster]),
    (StopResourceManager,   Always, &[Cluster]),
    (DeleteOtherExtensions, Always, &[StopMcm, StopResourceManager]),
    (ReleaseMachines,       Always, &[DeleteOtherExtensions]),
    (DeleteApiServer,       Always, &[DeleteOtherExtensions]),
    (DeleteEtcd,            Always, &[DeleteApiServer]),
    (DeleteBackups,         Always, &[DeleteEtcd]),
    (DeleteNamespace,       Always, &[DeleteBackups, ReleaseMachines]),
    (DeleteGardenObjects,   Always, &[DeleteNamespace]),
    (DeleteCluster,         Always, &[DeleteGardenObjects]),
];

/// Nothing is deleted before everything is saved.
#[rustfmt::skip]
const MIGRATE: &[GraphNode] = &[
    (Cluster,               Unsaved, &[]),
    (WakeEtcd,              Unsaved, &[Cluster]),
    (TrySaving,             Unsaved, &[Cluster]),
    (StopMcm,               Unsaved, &[WakeEtcd, TrySaving]),
    (StopResourceManager,   Unsaved, &[StopMcm]),
    (MigrateExtensions,     Unsaved, &[StopResourceManager]),
    (StopControllers,       Unsaved, &[MigrateExtensions]),
    (StopApiServer,         Unsaved, &[StopControllers]),
    (Save,                  Unsaved, &[StopApiServer]),
    (Snapshot,              Unsaved, &[StopApiServer]),
    (HandOverBackups,       Always,  &[Save, Snapshot]),
    (DeleteOtherExtensions, Always,  &[HandOverBackups]),
    (ReleaseMachines,       Always,  &[HandOverBackups]),
    (DeleteEtcd,            Always,  &[HandOverBackups]),
    (ReleaseBackups,        Always,  &[DeleteEtcd]),
    (DeleteNamespace,       Always,  &[DeleteOtherExtensions, ReleaseMachines, ReleaseBackups]),
    (DeleteCluster,         Always,  &[DeleteNamespace]),
];

#[cfg(test)]
mod tests {
    use super::*;

    fn is_after(graph: &[GraphNode], later: Step, earlier: Step) -> bool {
        let (.., before) = graph.iter().find(|(step, ..)| *step == later).unwrap();
        before.iter().any(|step| *step == earlier || is_after(graph, *step, earlier))
    }

    #[test]
    fn each_step_comes_once_and_after_what_it_waits_for() {
        for graph in [RECONCILE, DELETE, FORCE_DELETE, MIGRATE] {
            for (index, (step, _, before)) in graph.iter().enumerate() {
                let is_above = |it: &Step| graph[..index].iter().any(|(above, ..)| above == it);
                assert!(before.iter().all(is_above) && !is_above(step), "{step:?}");
                assert!(!step.to_string().contains(':'), "it separates a step from its cause");
            }
        }
    }

    #[test]
    fn nothing_is_removed_while_something_still_needs_it() {
        for (step, ..) in MIGRATE.iter().filter(|(_, when, _)| *when == Always) {
            assert!([Save, Snapshot].iter().all(|saving| is_after(MIGRATE, *step, *saving)), "{step:?}");
        }
        for (step, ..) in RECONCILE.iter().filter(|(_, when, _)| *when != Sleeping) {
            assert!(is_after(RECONCILE, NoNodes, *step), "{step:?}");
        }
        assert!(is_after(RECONCILE, Etcd, CopyBackups) && is_after(MIGRATE, Snapshot, StopApiServer));
        for step in [Infrastructure, DnsRecords, CopyBackups, ApiServer, Mcm] {
            assert!(is_after(RECONCILE, step, FenceOff), "{step:?}");
        }
        assert!(is_after(RECONCILE, Mcm, RenewCredentials) && is_after(RECONCILE, Controllers, CheckRestored));
        assert!(DELETE.iter().all(|(_, when, _)| *when == Always) && is_after(DELETE, DeleteWorker, Access));
        for step in [DeleteInfrastructure, DeleteApiServer, DeleteOtherExtensions, DeleteNamespace] {
            assert!(is_after(DELETE, step, DeleteWorker), "{step:?}");
        }
    }
}
