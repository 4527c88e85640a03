//! A Shoot that runs its control plane on its own nodes. It has no seed, and a gardenlet of its own.

use serde::Deserialize;
use serde_json::Value;

use super::{GARDEN_NAMESPACE, Shoot, conditions::Condition, installations, references::Typed, seed::Backup, shoot};
use crate::resources::{Key, Kind, View, Watch, hash::sha256_of_members, view};

/// The parts of a Shoot's spec whose change has Gardener deploy the Shoot's extensions again.
const DEPLOYED_FOR: [&str; 5] = ["/provider/type", "/provider/workers", "/networking/type", "/dns", "/extensions"];

view! {
    /// A Shoot in the namespace `garden`, the only one in which Gardener admits self-hosted Shoots.
    ///
    /// It holds what would be too costly to keep for the whole fleet.
    GardenShoot { spec: GardenShootSpec, status: GardenShootStatus }
}

impl View for GardenShoot {
    const KIND: Kind = Shoot::KIND;
    const WATCH: Watch = Watch::InNamespace(GARDEN_NAMESPACE);
    const MUST_BE_SERVED: bool = true;
}

impl GardenShoot {
    /// Whether one of its pools runs its control plane.
    pub fn is_self_hosted(&self) -> bool {
        self.spec.control_plane.is_some()
    }

    /// The Shoot's usual view, without its status.
    pub fn as_shoot(&self) -> Shoot {
        Shoot { metadata: self.metadata.clone(), spec: self.spec.usual.clone(), ..Shoot::default() }
    }
}

/// The self-hosted Shoot that a Seed of this name would run on.
pub fn shoot_of(seed: &str) -> Key {
    Key::new(GARDEN_NAMESPACE, seed)
}

/// The Lease that the gardenlet of a self-hosted Shoot renews.
pub fn lease_of(shoot: &Key) -> Key {
    Key::new(&shoot.namespace, format!("self-hosted-shoot-{}", shoot.name))
}

/// A Shoot's spec, with its hashes and the settings of the pool that runs the control plane.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct GardenShootSpec {
    usual: shoot::ShootSpec,
    pub control_plane: Option<ControlPlanePool>,
    /// Gardener's hash of the whole spec.
    pub hash: String,
    /// A hash of the parts for which extensions are deployed. Unlike Gardener's, it covers lists and numbers.
    pub deployed_for: String,
}

impl TryFrom<Value> for GardenShootSpec {
    type Error = serde_json::Error;

    fn try_from(spec: Value) -> Result<Self, Self::Error> {
        Ok(Self {
            usual: shoot::ShootSpec::deserialize(&spec)?,
            control_plane: Pools::deserialize(&spec)?.provider.workers.into_iter().find_map(|pool| pool.control_plane),
            hash: installations::hash(&spec),
            deployed_for: sha256_of_members(&spec, &DEPLOYED_FOR),
        })
    }
}

/// What a seed would otherwise do for the control plane.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ControlPlanePool {
    pub backup: Option<Backup>,
    pub exposure: Exposure,
}

/// How the API server is reached from outside.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Exposure {
    /// Without a type, it is the extension of the Shoot's provider.
    pub extension: Option<Typed>,
}

/// What the Shoot's own gardenlet reports.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct GardenShootStatus {
    pub conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pools {
    provider: Provider,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    workers: Vec<Pool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pool {
    control_plane: Option<ControlPlanePool>,
}
