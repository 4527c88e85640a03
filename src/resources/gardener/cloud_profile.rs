//! The versions and machines that a CloudProfile offers.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::CORE;
use crate::{
    error::{Error, Result},
    resources::{Key, Kind, Reference, View, Watch, selector::Selector, view},
};

/// The container runtime of a pool that names none.
pub const DEFAULT_RUNTIME: &str = "containerd";
/// Each worker pool is checked against each of these, so they bound the work that a request can cause.
const MAX_RELEASES: usize = 5000;
const MAX_CAPABILITY_VALUES: usize = 200;

view! {
    /// The versions, images and machine types that Shoots may use.
    CloudProfile { spec: Offer, status: serde_json::Map<String, serde_json::Value> }
}

impl CloudProfile {
    /// What the profile offers. It fails if that is nothing, or too much to work through.
    pub fn into_offer(self) -> Result<Offer> {
        self.spec.checked("spec")
    }
}

impl View for CloudProfile {
    const KIND: Kind = Kind::cluster_scoped(CORE, "CloudProfile", "cloudprofiles");
}

view! {
    /// Changes with every write to a CloudProfile. Gardener gives those no generation, and their view lacks most fields.
    CloudProfileRevision {}
}

impl View for CloudProfileRevision {
    const KIND: Kind = CloudProfile::KIND;
    const WATCH: Watch = Watch::MetadataOnly;
    const KEEPS_VERSION: bool = true;
}

view! {
    /// A project's extension of a CloudProfile, which may postpone expiry dates.
    NamespacedCloudProfile { spec: Additions, status: MergedOffer }
}

impl NamespacedCloudProfile {
    /// What the profile offers together with its parent. It also fails while that is out of date.
    pub fn into_offer(self) -> Result<Offer> {
        // The start of a deletion raises the generation too, and nothing is merged after it.
        let last_edit = self.metadata.generation.saturating_sub(self.metadata.is_deleting().into());
        // An expiry date that its owner has just postponed would still count as passed.
        if self.status.observed_generation.is_some_and(|observed| observed < last_edit) {
            let problem = "is behind the spec; neither controller namespacedcloudprofile nor Gardener's manager has \
                           merged the latest change";
            return Err(Error::invalid("status.cloudProfileSpec", problem));
        }
        self.status.cloud_profile_spec.checked("status.cloudProfileSpec")
    }
}

impl View for NamespacedCloudProfile {
    const KIND: Kind = Kind::namespaced(CORE, "NamespacedCloudProfile", "namespacedcloudprofiles");

    fn references(&self) -> Vec<Key> {
        vec![Key::cluster_scoped(&self.spec.parent.name)]
    }
}

/// What a project adds to a CloudProfile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Additions {
    pub parent: Reference,
    /// The versions that it adds or whose dates it overrides.
    pub kubernetes: KubernetesOffer,
    pub machine_images: Vec<Image>,
    pub machine_types: Vec<MachineType>,
}

/// The parent's offer with the additions, as they were last merged.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MergedOffer {
    pub cloud_profile_spec: Offer,
    pub observed_generation: Option<i64>,
}

/// The versions and machines that a profile offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Offer {
    pub kubernetes: KubernetesOffer,
    pub machine_images: Vec<Image>,
    pub machine_types: Vec<MachineType>,
    pub machine_capabilities: Vec<CapabilityDefinition>,
    #[serde(skip_serializing)]
    pub seed_selector: SeedSelector,
}

/// The Seeds on which a profile's Shoots may run. By default, that is all.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeedSelector {
    #[serde(flatten)]
    pub labels: Selector,
    /// `*` stands for any provider.
    pub provider_types: Option<Vec<String>>,
}

impl Offer {
    /// The first time from `time` on at which a version changes its stage.
    pub fn next_date(&self, time: Timestamp) -> Option<Timestamp> {
        self.releases().flat_map(Release::dates).filter(|date| *date >= time).min()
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

/// The versions of Kubernetes on offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KubernetesOffer {
    pub versions: Vec<Release>,
}

/// One version of Kubernetes or of a machine image. Only an image's has the fields from `architectures` on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// Makes the version expire at `time`, in whichever of the two forms it has its dates.
    pub fn expire_at(&mut self, time: Timestamp) {
        if self.lifecycle.is_empty() {
            self.expiration_date = Some(time);
        } else {
            let expired = Classification::Expired.as_str();
            self.lifecycle.retain(|stage| stage.classification != expired);
            self.lifecycle.push(Stage { classification: expired.into(), start_time: Some(time) });
        }
    }

    /// The stage of life that the version is in, or `None` if the profile names one that we do not know.
    pub fn stage_at(&self, now: Timestamp) -> Option<Classification> {
        self.classification_at(now).parse().ok()
    }

    /// Like [`Self::stage_at`], in the profile's own word, for repeating it in a status.
    pub fn classification_at(&self, now: Timestamp) -> &str {
        if !self.lifecycle.is_empty() {
            let started = self.lifecycle.iter().rfind(|stage| stage.start_time.is_none_or(|start| start < now));
            started.map_or(Classification::Unavailable.as_str(), |stage| &stage.classification)
        } else if self.expiration_date.is_some_and(|date| date < now) {
            Classification::Expired.as_str()
        } else {
            self.classification.as_deref().unwrap_or(Classification::Supported.as_str())
        }
    }

    /// When the version expires or has expired, if it has such a date.
    pub fn expiry(&self) -> Option<Timestamp> {
        if self.lifecycle.is_empty() {
            return self.expiration_date;
        }
        self.lifecycle.iter().find(|stage| stage.classification == Classification::Expired.as_str())?.start_time
    }

    /// The times at which the version enters another stage.
    pub fn dates(&self) -> impl Iterator<Item = Timestamp> {
        self.lifecycle.iter().filter_map(|stage| stage.start_time).chain(self.expiration_date)
    }
}

/// The stages in the life of a version, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Classification {
    Unavailable,
    Preview,
    Supported,
    Deprecated,
    Expired,
}

impl Classification {
    /// The stage as a profile spells it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// One stage in a version's life, and when it begins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stage {
    pub classification: String,
    pub start_time: Option<Timestamp>,
}

/// A container runtime, with the further runtimes that go with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

/// A further runtime, such as gVisor.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct ContainerRuntime {
    pub r#type: String,
}

/// Whether a running machine can be updated to this version, and from which one on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InPlaceUpdates {
    pub supported: bool,
    pub min_version_for_update: String,
}

/// An operating system, with its versions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    pub name: String,
    /// `patch`, `minor`, or by default `major`.
    pub update_strategy: String,
    pub versions: Vec<Release>,
}

/// The supported values by capability. One that is not named has all the values of its definition.
pub type Capabilities = BTreeMap<String, BTreeSet<String>>;

/// A size of machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineType {
    pub name: String,
    pub architecture: Option<String>,
    pub capabilities: Capabilities,
}

/// A property in which machines and images differ, with all its values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CapabilityDefinition {
    pub name: String,
    pub values: BTreeSet<String>,
}
