//! A Shoot as maintenance sees it. What is absent has the default that Gardener's API server gives it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Kind, Object,
    cloud_profile::ContainerInterface,
    gardener::{NAMESPACED_CLOUD_PROFILE, Shoot},
    is_valid_name, view,
};

view! {
    MaintainedShoot { spec: Spec }
}

impl Object for MaintainedShoot {
    const KIND: Kind = Shoot::KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub cloud_profile: ProfileReference,
    /// The older way to name a CloudProfile.
    pub cloud_profile_name: String,
    pub kubernetes: Kubernetes,
    pub maintenance: Maintenance,
    pub provider: Provider,
}

impl Spec {
    pub fn profile_name(&self) -> Option<&str> {
        [&self.cloud_profile.name, &self.cloud_profile_name]
            .into_iter()
            .map(String::as_str)
            .find(|name| is_valid_name(name))
    }

    /// If so, its parent must not stand in for it: that could force an update that cannot be undone.
    pub fn has_namespaced_profile(&self) -> bool {
        self.cloud_profile.kind == NAMESPACED_CLOUD_PROFILE.name
    }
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
#[serde(default, rename_all = "camelCase")]
pub struct Maintenance {
    pub auto_update: Option<AutoUpdate>,
    pub time_window: TimeWindow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoUpdate {
    kubernetes_version: bool,
    machine_image_version: Option<bool>,
}

impl Maintenance {
    pub fn updates_kubernetes(&self) -> bool {
        self.auto_update.is_none_or(|auto| auto.kubernetes_version)
    }

    pub fn updates_images(&self) -> bool {
        self.auto_update.and_then(|auto| auto.machine_image_version).unwrap_or(true)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TimeWindow {
    /// Such as `220000+0100`.
    pub begin: String,
    pub end: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provider {
    pub workers: Vec<Pool>,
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
