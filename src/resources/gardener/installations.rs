//! Extensions: what each offers, how it is deployed, and where it is installed.

use std::ops::Deref;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error, IgnoredAny},
};
use serde_json::Value;

use super::{CORE, Shoot, conditions::Condition, references::NamedResource};
use crate::resources::{
    Key, Kind, Reference, View,
    annotations::{MIGRATED_CONFIG_ANNOTATION, MIGRATED_TYPE_ANNOTATION},
    hash::sha256,
    selector::Selector,
    view,
};

/// Holds a ControllerRegistration, Seed or Shoot until no installation refers to it.
pub const FINALIZER: &str = "core.gardener.cloud/controllerregistration";

/// A view of an object's member, with Gardener's hash of the whole member.
#[derive(Clone, Debug, PartialEq)]
pub struct Hashed<T> {
    view: T,
    pub hash: String,
}

impl<T: Default> Default for Hashed<T> {
    fn default() -> Self {
        Self { view: T::default(), hash: sha256("") }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Hashed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let whole = Value::deserialize(deserializer)?;
        Ok(Self { view: T::deserialize(&whole).map_err(D::Error::custom)?, hash: hash(&whole) })
    }
}

impl<T> Deref for Hashed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.view
    }
}

/// Gardener's hash of a JSON value. Names, numbers and lists add nothing to it.
pub(super) fn hash(value: &Value) -> String {
    match value {
        Value::String(text) => sha256(text),
        Value::Bool(flag) => sha256(&flag.to_string()),
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(name, _)| *name);
            sha256(&members.into_iter().map(|(_, member)| hash(member)).collect::<String>())
        }
        Value::Null | Value::Number(_) | Value::Array(_) => String::new(),
    }
}

view! {
    /// The kinds and types of resource that one extension handles.
    ControllerRegistration { spec: Hashed<RegistrationSpec> }
}

impl View for ControllerRegistration {
    const KIND: Kind = Kind::cluster_scoped(CORE, "ControllerRegistration", "controllerregistrations");
    const KEEPS_VERSION: bool = true;
}

impl ControllerRegistration {
    /// The ControllerDeployments that it names.
    pub fn deployments(&self) -> Vec<Key> {
        self.spec.deployment.deployment_refs.iter().map(|deployment| Key::cluster_scoped(&deployment.name)).collect()
    }
}

/// What an extension handles, and where it is installed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct RegistrationSpec {
    pub resources: Vec<Handled>,
    pub deployment: DeploymentSettings,
}

/// A kind and type of resource that an extension handles.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Handled {
    pub kind: String,
    pub r#type: String,
    /// `shoot`, `seed` or both.
    pub auto_enable: Vec<String>,
    /// The older way to enable it for every Shoot.
    pub globally_enabled: bool,
    pub workerless_supported: bool,
    pub lifecycle: Lifecycle,
}

/// When an Extension is handled: `BeforeKubeAPIServer`, `AfterKubeAPIServer` or `AfterWorker`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Lifecycle {
    pub reconcile: String,
    pub delete: String,
}

impl Handled {
    /// Whether the Shoot gets this Extension without listing it.
    pub fn is_automatic_for(&self, shoot: &Shoot) -> bool {
        (self.globally_enabled || self.auto_enable.iter().any(|on| on == "shoot"))
            && (self.workerless_supported || !shoot.is_workerless())
    }

    /// Whether every Seed gets this Extension without listing it.
    pub fn is_automatic_for_seeds(&self) -> bool {
        self.auto_enable.iter().any(|on| on == "seed")
    }
}

/// On which Seeds an extension is installed, and from which ControllerDeployment.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeploymentSettings {
    pub policy: DeploymentPolicy,
    pub seed_selector: Selector,
    pub deployment_refs: Vec<Reference>,
}

/// When an extension is installed on a Seed that its selector matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum DeploymentPolicy {
    Always,
    AlwaysExceptNoShoots,
    /// Only while something on the Seed needs it.
    #[default]
    #[serde(other)]
    OnDemand,
}

view! {
    /// An extension's Helm chart and values. Only their hash is kept, as values can be secret.
    ControllerDeployment {
        helm: Option<Hashed<Helm>>,
        resources: Vec<NamedResource>
    }
}

impl ControllerDeployment {
    /// The hash that Gardener labels the deployment's installations with.
    pub fn hash(&self) -> String {
        let migrated = [MIGRATED_CONFIG_ANNOTATION, MIGRATED_TYPE_ANNOTATION];
        let [config, r#type] = migrated.map(|name| sha256(self.metadata.annotation(name).unwrap_or_default()));
        sha256(&[self.helm.as_ref().map_or("", |helm| &helm.hash), &config, &r#type].concat())
    }
}

impl View for ControllerDeployment {
    const KIND: Kind = Kind::cluster_scoped("core.gardener.cloud/v1", "ControllerDeployment", "controllerdeployments");
    const KEEPS_VERSION: bool = true;
}

/// How an extension is deployed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Helm {
    pub oci_repository: OciRepository,
}

/// The Secrets in namespace `garden` with which a chart is pulled.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OciRepository {
    pub pull_secret_ref: Option<Reference>,
    pub ca_bundle_secret_ref: Option<Reference>,
}

view! {
    /// A ControllerDeployment where the garden does not serve v1.
    OldControllerDeployment {
        r#type: String,
        provider_config: Option<Hashed<IgnoredAny>>
    }
}

impl OldControllerDeployment {
    /// The hash that Gardener labels the deployment's installations with.
    pub fn hash(&self) -> String {
        sha256(&[self.provider_config.as_ref().map_or("", |config| &config.hash), &sha256(&self.r#type)].concat())
    }
}

impl View for OldControllerDeployment {
    const KIND: Kind = Kind::cluster_scoped(CORE, "ControllerDeployment", "controllerdeployments");
    const KEEPS_VERSION: bool = true;
}

view! {
    /// Tells one seed's gardenlet to deploy one extension.
    ControllerInstallation { spec: InstallationSpec, status: InstallationStatus }
}

impl ControllerInstallation {
    /// The ControllerRegistration of the extension.
    pub fn registration(&self) -> Key {
        self.spec.registration_ref.key("")
    }

    /// The Seed that it is installed on.
    pub fn seed(&self) -> Key {
        self.spec.seed_ref.key("")
    }

    /// The self-hosted Shoot that it is installed for, if any.
    pub fn shoot(&self) -> Option<Key> {
        self.spec.shoot_ref.as_ref().map(|shoot| shoot.key(""))
    }
}

impl View for ControllerInstallation {
    const KIND: Kind = Kind::cluster_scoped(CORE, "ControllerInstallation", "controllerinstallations");

    fn references(&self) -> Vec<Key> {
        [self.seed()].into_iter().chain(self.shoot()).collect()
    }
}

/// Which version of which extension is installed where.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InstallationSpec {
    pub registration_ref: Reference,
    pub seed_ref: Reference,
    pub shoot_ref: Option<Reference>,
    pub deployment_ref: Option<Reference>,
    pub resource_refs: Vec<Reference>,
}

/// What the gardenlet reports about an installation.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct InstallationStatus {
    pub conditions: Vec<Condition>,
}
