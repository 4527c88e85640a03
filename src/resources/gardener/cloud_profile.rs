//! The versions and machines that a CloudProfile offers.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::CORE;
use crate::{
    error::{Error, Result},
    resources::{Kind, Object, Reference, view},
};

pub const DEFAULT_RUNTIME: &str = "containerd";
/// Each worker pool is checked against each of these, so they bound the work that a request can cause.
const MAX_RELEASES: usize = 5000;
const MAX_CAPABILITY_VALUES: usize = 200;

view! {
    /// The versions, images and machine types that Shoots may use.
    CloudProfile { spec: Offer, status: serde_json::Map<String, serde_json::Value> }
}

impl CloudProfile {
    pub fn into_offer(self) -> Result<Offer> {
        self.spec.checked("spec")
    }
}

impl Object for CloudProfile {
    const KIND: Kind = Kind::cluster_scoped(CORE, "CloudProfile", "cloudprofiles");
}

view! {
    /// A project's extension of a CloudProfile, which may postpone expiry dates.
    NamespacedCloudProfile { spec: Additions, status: MergedOffer }
}

impl NamespacedCloudProfile {
    pub fn into_offer(self) -> Result<Offer> {
        // An expiry date that its owner has just postponed would still count as passed.
        if self.status.observed_generation.is_some_and(|observed| observed < self.metadata.generation) {
            let problem = "is behind the spec; Gardener's manager has not merged the latest change yet";
            return Err(Error::invalid("status.cloudProfileSpec", problem));
        }
        self.status.cloud_profile_spec.checked("status.cloudProfileSpec")
    }
}

impl Object for NamespacedCloudProfile {
    const KIND: Kind = Kind::namespaced(CORE, "NamespacedCloudProfile", "namespacedcloudprofiles");
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Additions {
    pub parent: Reference,
    /// The versions that it adds or whose dates it overrides.
    pub kubernetes: KubernetesOffer,
    pub machine_images: Vec<Image>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MergedOffer {
    pub cloud_profile_spec: Offer,
    pub observed_generation: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Offer {
    pub kubernetes: KubernetesOffer,
    pub machine_images: Vec<Image>,
    pub machine_types: Vec<MachineType>,
    pub machine_capabilities: Vec<CapabilityDefinition>,
}

impl Offer {
    /// The first time from `time` on at which a version changes its stage.
    pub fn next_date(&self, time: Timestamp) -> Option<Timestamp> {
        let dates = self
            .releases()
            .flat_map(|it| it.lifecycle.iter().map(|stage| stage.start_time).chain([it.expiration_date]));
        dates.flatten().filter(|date| *date >= time).min()
    }

    fn releases(&self) -> impl Iterator<Item = &Release> {
        self.machine_images.iter().flat_map(|image| &image.versions).chain(&self.kubernetes.versions)
    }

    /// A profile without versions is not ready. It does not mean that every version is withdrawn.
    fn checked(self, field: &str) -> Result<Self> {
        if self.kubernetes.versions.is_empty() {
            return Err(Error::invalid(format!("{field}.kubernetes.versions"), "must not be empty"));
        }
        if self.releases().map(|release| release.capability_flavors.len().max(1)).sum::<usize>() > MAX_RELEASES {
            return Err(Error::invalid(field, format!("must have at most {MAX_RELEASES} versions and flavors")));
        }
        if self.machine_capabilities.iter().map(|it| it.values.len().max(1)).sum::<usize>() > MAX_CAPABILITY_VALUES {
            let problem = format!("must have at most {MAX_CAPABILITY_VALUES} values");
            return Err(Error::invalid(format!("{field}.machineCapabilities"), problem));
        }
        Ok(self)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct KubernetesOffer {
    pub versions: Vec<Release>,
}

/// One version of Kubernetes or of a machine image. Only an image's has the fields from `architectures` on.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Release {
    pub version: String,
    pub classification: Option<String>,
    pub expiration_date: Option<Timestamp>,
    /// Replaces `classification` and `expirationDate`.
    pub lifecycle: Vec<Stage>,
    pub architectures: Vec<String>,
    pub cri: Vec<ContainerInterface>,
    pub kubelet_version_constraint: Option<String>,
    pub in_place_updates: InPlaceUpdates,
    pub capability_flavors: Vec<Capabilities>,
}

impl Release {
    pub fn expire_at(&mut self, time: Timestamp) {
        if self.lifecycle.is_empty() {
            self.expiration_date = Some(time);
        } else {
            self.lifecycle.retain(|stage| stage.classification != "expired");
            self.lifecycle.push(Stage { classification: "expired".into(), start_time: Some(time) });
        }
    }

    pub fn classification_at(&self, now: Timestamp) -> &str {
        if !self.lifecycle.is_empty() {
            let started = self.lifecycle.iter().rfind(|stage| stage.start_time.is_none_or(|start| start < now));
            started.map_or("unavailable", |stage| &stage.classification)
        } else if self.expiration_date.is_some_and(|date| date < now) {
            "expired"
        } else {
            self.classification.as_deref().unwrap_or("supported")
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Stage {
    pub classification: String,
    pub start_time: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerInterface {
    pub name: String,
    pub container_runtimes: BTreeSet<ContainerRuntime>,
}

impl Default for ContainerInterface {
    fn default() -> Self {
        Self { name: DEFAULT_RUNTIME.into(), container_runtimes: BTreeSet::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ContainerRuntime {
    pub r#type: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InPlaceUpdates {
    pub supported: bool,
    pub min_version_for_update: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    pub name: String,
    /// `patch`, `minor`, or by default `major`.
    pub update_strategy: String,
    pub versions: Vec<Release>,
}

/// The supported values by capability. One that is not named has all the values of its definition.
pub type Capabilities = BTreeMap<String, BTreeSet<String>>;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MachineType {
    pub name: String,
    pub capabilities: Capabilities,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CapabilityDefinition {
    pub name: String,
    pub values: BTreeSet<String>,
}
