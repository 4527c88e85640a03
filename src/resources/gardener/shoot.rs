//! A user's Kubernetes cluster. What is absent has the default that Gardener's API server gives it.

use serde::{Deserialize, de::IgnoredAny};

use super::references::Ipv6Ranges;
use super::{
    CORE, Operation, OperationState, OperationType,
    cloud_profile::{ContainerInterface, NamespacedCloudProfile},
    kubernetes::Kubernetes,
    maintenance::Maintenance,
    references::{Extension, NamedResource, Taint, Typed},
    shoot_status::ShootStatus,
};
use crate::resources::{
    Key, Kind, Reference, View,
    annotations::OPERATION_ANNOTATION,
    is_valid_name,
    lenient::{self, Length},
    view,
};
use crate::resources::{lenient::Names, selector::Selector};

/// The label that sums up a Shoot's health in one word.
pub const STATUS_LABEL: &str = "shoot.gardener.cloud/status";
/// The fields in which a Shoot names its seeds. Gardener's API server can select by them.
pub const SEED_FIELDS: &[&str] = &["spec.seedName", "status.seedName"];
/// The label with the Shoot's UID, on the objects that controller `shoot` creates.
pub const BUILT_FOR_LABEL: &str = "espalier.dev/shoot-uid";

view! {
    /// A user's Kubernetes cluster.
    Shoot { spec: ShootSpec, status: ShootStatus }
}

/// The cluster that the user asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ShootSpec {
    /// The seed that should host the control plane.
    pub seed_name: String,
    pub region: String,
    pub cloud_profile: ProfileReference,
    /// The older way to name a CloudProfile.
    pub cloud_profile_name: String,
    pub credentials_binding_name: String,
    pub secret_binding_name: String,
    pub kubernetes: Kubernetes,
    pub provider: Provider,
    pub networking: Networking,
    pub dns: Dns,
    pub exposure_class_name: Option<Box<str>>,
    pub resources: Box<[NamedResource]>,
    pub extensions: Box<[Extension]>,
    pub hibernation: Hibernation,
    pub maintenance: Maintenance,
    pub control_plane: ControlPlane,
    /// The taints of Seeds that the Shoot accepts.
    pub tolerations: Box<[Taint]>,
    pub access_restrictions: Box<[Reference]>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub seed_selector: Option<Box<Selector>>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub purpose: Purpose,
    #[serde(deserialize_with = "lenient::or_default")]
    pub addons: Addons,
}

/// What a Shoot is for, from what a fault harms least to what it harms most.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::EnumString, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Purpose {
    Evaluation,
    Testing,
    Development,
    #[default]
    #[strum(serialize = "")]
    Unstated,
    Production,
    Infrastructure,
}

/// The network between a Shoot's Pods.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Networking {
    pub r#type: String,
    #[serde(flatten)]
    pub ipv6_ranges: Ipv6Ranges,
}

/// The optional programs that a gardenlet runs in the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Addons {
    pub nginx_ingress: Addon,
    pub kubernetes_dashboard: Addon,
}

/// Something that is on or off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Addon {
    pub enabled: bool,
}

/// Names a CloudProfile or a NamespacedCloudProfile.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ProfileReference {
    pub kind: String,
    pub name: String,
}

/// The settings of the control plane as a whole.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ControlPlane {
    pub high_availability: HighAvailability,
}

/// What a control plane must survive.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HighAvailability {
    /// Its type is `node` or `zone`.
    pub failure_tolerance: Typed,
}

/// The cloud that the Shoot runs in, and its machines.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Provider {
    pub r#type: String,
    /// The worker pools. A Shoot with none is workerless.
    pub workers: Box<[Pool]>,
    #[serde(rename = "workersSettings", deserialize_with = "lenient::or_default")]
    pub workers_settings: WorkersSettings,
}

/// What holds for all pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkersSettings {
    /// Without it, the machines have SSH access.
    pub ssh_access: Option<Addon>,
}

/// A group of machines that are alike.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pool {
    pub name: String,
    pub machine: PoolMachine,
    pub cri: ContainerInterface,
    /// Without a version, the pool follows the control plane.
    pub kubernetes: Kubernetes,
    pub update_strategy: String,
    /// It is there in the pool that runs a self-hosted Shoot's control plane.
    pub control_plane: Option<IgnoredAny>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub minimum: i32,
    #[serde(deserialize_with = "lenient::or_default")]
    pub maximum: i32,
    pub zones: Names,
    pub taints: Length,
    pub labels: Length,
    pub annotations: Length,
}

/// The hardware and operating system of a pool's machines.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PoolMachine {
    pub r#type: String,
    pub architecture: Option<String>,
    pub image: PoolImage,
}

/// One of the CloudProfile's machine images.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PoolImage {
    pub name: String,
    pub version: String,
}

/// The cluster's external domain, and who keeps its records.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Dns {
    pub domain: String,
    pub providers: Box<[DnsProvider]>,
}

/// A DNS service of the user's own.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DnsProvider {
    pub r#type: String,
    pub primary: bool,
    pub credentials_ref: Option<Box<Reference>>,
    /// The older way to name the credentials.
    pub secret_name: Option<Box<str>>,
}

/// Whether the Shoot should be hibernated now, and when that changes by itself.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Hibernation {
    /// Whether the Shoot should be asleep.
    pub enabled: bool,
    pub schedules: Box<[Schedule]>,
}

/// When to hibernate and when to wake up.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// When to hibernate, in cron's syntax.
    pub start: Option<String>,
    /// When to wake up.
    pub end: Option<String>,
    /// An IANA time zone; UTC if empty.
    pub location: String,
}

impl Shoot {
    /// The seed that answers for the Shoot: where it runs, or else where it is scheduled.
    pub fn seed_name(&self) -> Option<&str> {
        self.seed_names().next()
    }

    /// The seeds that may hold parts of the Shoot; two during a migration.
    pub fn seed_names(&self) -> impl Iterator<Item = &str> {
        let current = self.status.seed_name.as_str();
        let wanted = self.spec.seed_name.as_str();
        [current].into_iter().chain((wanted != current).then_some(wanted)).filter(|name| !name.is_empty())
    }

    /// The profile's name, with the Shoot's namespace if it is a NamespacedCloudProfile.
    pub fn profile(&self) -> Option<Key> {
        let names = [&self.spec.cloud_profile.name, &self.spec.cloud_profile_name];
        let namespace = if self.has_namespaced_profile() { self.metadata.namespace.as_str() } else { "" };
        names.into_iter().find(|name| is_valid_name(name)).map(|name| Key::new(namespace, name))
    }

    /// Whether the profile is a NamespacedCloudProfile. Its parent must not stand in for it, since that could force an
    /// update that cannot be undone.
    pub fn has_namespaced_profile(&self) -> bool {
        self.spec.cloud_profile.kind == NamespacedCloudProfile::KIND.name
    }

    /// The ExposureClass that it names, if any.
    pub fn exposure_class(&self) -> Option<Key> {
        self.spec.exposure_class_name.as_deref().map(Key::cluster_scoped)
    }

    /// Whether the Shoot has a control plane and no nodes.
    pub fn is_workerless(&self) -> bool {
        self.spec.provider.workers.is_empty()
    }

    /// The version of Kubernetes on a pool's nodes: its own, or else the control plane's.
    pub fn kubelet_version<'a>(&'a self, pool: &'a Pool) -> &'a str {
        pool.kubernetes.version.as_deref().or(self.spec.kubernetes.version.as_deref()).unwrap_or_default()
    }

    /// The one-shot commands that wait in the operation annotation.
    pub fn requested_operations(&self) -> impl Iterator<Item = &str> {
        let list = self.metadata.annotation(OPERATION_ANNOTATION).unwrap_or_default();
        list.split(';').map(str::trim).filter(|operation| !operation.is_empty())
    }

    /// Whether this operation is among the requested ones.
    pub fn requests(&self, operation: Operation) -> bool {
        self.requested_operations().any(|requested| requested == operation.as_str())
    }

    /// Whether the gardenlet has given up on the last operation.
    pub fn has_failed(&self) -> bool {
        self.status.last_operation.is_some_and(|operation| operation.state == OperationState::Failed)
    }

    /// The type of the operation that is under way, or that ended last.
    pub fn operation_type(&self) -> Option<OperationType> {
        self.status.last_operation.map(|operation| operation.r#type)
    }

    /// Whether the last operation has this type and has not succeeded.
    pub fn is_unfinished(&self, r#type: OperationType) -> bool {
        self.status.last_operation.is_some_and(|operation| operation.is_unfinished(r#type))
    }

    /// Whether `spec.seedName` has changed, and the new seed has not started to restore.
    pub fn is_leaving_its_seed(&self) -> bool {
        self.seed_names().count() > 1 || self.operation_type() == Some(OperationType::Migrate)
    }

    /// Whether `spec.seedName` has changed, and the restore has not succeeded.
    pub fn is_migrating(&self) -> bool {
        self.is_leaving_its_seed() || self.is_unfinished(OperationType::Restore)
    }

    /// Whether it runs its control plane in one of its own pools. Such a Shoot never gets a seed.
    pub fn is_self_hosted(&self) -> bool {
        self.spec.provider.workers.iter().any(|pool| pool.control_plane.is_some())
    }

    /// Whether it waits to be scheduled.
    pub fn lacks_a_seed(&self) -> bool {
        self.seed_name().is_none() && !self.is_self_hosted()
    }
}

impl View for Shoot {
    const KIND: Kind = Kind::namespaced(CORE, "Shoot", "shoots");
    // While Gardener's API server is being reinstalled, its Shoots still exist.
    const MUST_BE_SERVED: bool = true;

    fn references(&self) -> Vec<Key> {
        self.seed_names().map(Key::cluster_scoped).collect()
    }

    fn owned_namespace(&self) -> Option<&str> {
        Some(self.status.technical_id.as_str()).filter(|namespace| !namespace.is_empty())
    }
}
