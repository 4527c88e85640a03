//! A user's Kubernetes cluster. What is absent has the default that Gardener's API server gives it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Agent, CORE, LastOperation, OPERATION_ANNOTATION, OperationState, OperationType,
    cloud_profile::{ContainerInterface, NamespacedCloudProfile},
    conditions::ShootCondition,
    installations::{Extension, Typed},
    maintenance::{LastMaintenance, Maintenance},
};
use crate::resources::{Key, Kind, Object, is_valid_name, view};

pub const STATUS_LABEL: &str = "shoot.gardener.cloud/status";
pub const EXPIRATION_ANNOTATION: &str = "shoot.gardener.cloud/expiration-timestamp";
pub const OLD_EXPIRATION_ANNOTATION: &str = "shoot.garden.sapcloud.io/expirationTimestamp";
pub const IGNORE_ANNOTATION: &str = "shoot.gardener.cloud/ignore";
pub const SYNC_PERIOD_ANNOTATION: &str = "shoot.gardener.cloud/sync-period";
/// On a control plane's namespace: the Shoot that it belongs to.
pub const UID_ANNOTATION: &str = "shoot.gardener.cloud/uid";
/// The same as a label, on what controller `shoot` has made for it.
pub const BUILT_FOR_LABEL: &str = "espalier.dev/shoot-uid";
/// When Espalier last changed `spec.hibernation.enabled`. No earlier firing of a schedule applies.
pub const HIBERNATION_SET_ANNOTATION: &str = "espalier.dev/hibernation-set-at";

view! {
    /// A user's Kubernetes cluster.
    Shoot { spec: ShootSpec, status: ShootStatus }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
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
    pub networking: Typed,
    pub dns: Dns,
    pub extensions: Box<[Extension]>,
    pub hibernation: Hibernation,
    pub maintenance: Maintenance,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProfileReference {
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Kubernetes {
    pub version: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provider {
    pub r#type: String,
    /// The worker pools. A Shoot with none is workerless.
    pub workers: Box<[Pool]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Pool {
    pub name: String,
    pub machine: PoolMachine,
    pub cri: ContainerInterface,
    /// Without a version, the pool follows the control plane.
    pub kubernetes: Kubernetes,
    pub update_strategy: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PoolMachine {
    pub r#type: String,
    pub architecture: Option<String>,
    pub image: PoolImage,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PoolImage {
    pub name: String,
    pub version: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dns {
    pub domain: String,
    pub providers: Box<[DnsProvider]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DnsProvider {
    pub r#type: String,
    pub primary: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hibernation {
    /// Whether the Shoot should be asleep.
    pub enabled: bool,
    pub schedules: Box<[Schedule]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Schedule {
    /// When to hibernate, in cron's syntax.
    pub start: Option<String>,
    /// When to wake up.
    pub end: Option<String>,
    /// An IANA time zone; UTC if empty.
    pub location: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ShootStatus {
    /// The seed that hosts the control plane now.
    pub seed_name: String,
    /// The control plane's namespace on the seed.
    #[serde(rename = "technicalID")]
    pub technical_id: String,
    pub uid: String,
    /// Whether the Shoot is asleep.
    pub hibernated: bool,
    pub last_operation: Option<LastOperation>,
    pub last_errors: Box<[LastError]>,
    pub conditions: Box<[ShootCondition]>,
    pub constraints: Box<[ShootCondition]>,
    pub observed_generation: i64,
    pub last_hibernation_trigger_time: Option<Timestamp>,
    pub last_maintenance: Option<LastMaintenance>,
    pub gardener: Agent,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LastError {
    pub codes: Box<[String]>,
}

impl Shoot {
    /// The seed that answers for the Shoot: where it runs, or else where it is scheduled.
    pub fn seed_name(&self) -> Option<&str> {
        self.seed_names().next()
    }

    /// The seeds that may hold parts of the Shoot; two during a migration.
    pub fn seed_names(&self) -> impl Iterator<Item = &str> {
        let (current, wanted) = (self.status.seed_name.as_str(), self.spec.seed_name.as_str());
        [current].into_iter().chain((wanted != current).then_some(wanted)).filter(|name| !name.is_empty())
    }

    /// The profile's name, with the Shoot's namespace if it is a NamespacedCloudProfile.
    pub fn profile(&self) -> Option<Key> {
        let names = [&self.spec.cloud_profile.name, &self.spec.cloud_profile_name];
        let namespace = if self.has_namespaced_profile() { self.metadata.namespace.as_str() } else { "" };
        names.into_iter().find(|name| is_valid_name(name)).map(|name| Key::new(namespace, name))
    }

    /// If so, its parent must not stand in for it: that could force an update that cannot be undone.
    pub fn has_namespaced_profile(&self) -> bool {
        self.spec.cloud_profile.kind == NamespacedCloudProfile::KIND.name
    }

    pub fn is_workerless(&self) -> bool {
        self.spec.provider.workers.is_empty()
    }

    /// The one-shot commands that wait in the operation annotation.
    pub fn requested_operations(&self) -> impl Iterator<Item = &str> {
        let list = self.metadata.annotation(OPERATION_ANNOTATION).unwrap_or_default();
        list.split(';').map(str::trim).filter(|operation| !operation.is_empty())
    }

    /// Whether the gardenlet has given up on the last operation.
    pub fn has_failed(&self) -> bool {
        self.status.last_operation.is_some_and(|operation| operation.state == OperationState::Failed)
    }

    pub fn operation_type(&self) -> Option<OperationType> {
        self.status.last_operation.map(|operation| operation.r#type)
    }

    pub fn is_unfinished(&self, r#type: OperationType) -> bool {
        self.status.last_operation.is_some_and(|operation| operation.is_unfinished(r#type))
    }

    /// From the change of `spec.seedName` until the new seed starts to restore.
    pub fn is_leaving_its_seed(&self) -> bool {
        self.seed_names().count() > 1 || self.operation_type() == Some(OperationType::Migrate)
    }

    /// From the change of `spec.seedName` until the restore has succeeded.
    pub fn is_migrating(&self) -> bool {
        self.is_leaving_its_seed() || self.is_unfinished(OperationType::Restore)
    }
}

impl Object for Shoot {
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
