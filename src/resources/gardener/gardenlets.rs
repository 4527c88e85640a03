//! The objects by which gardenlets are deployed, as far as the fleet's metrics report them.

use serde::Deserialize;

use super::{ManagedSeed, conditions::Condition, names::SEED_MANAGEMENT};
use crate::resources::{Kind, Reference, View, Watch, view};

view! {
    /// Asks for a gardenlet on a cluster that is no Shoot.
    Gardenlet { status: GardenletStatus }
}

impl View for Gardenlet {
    const KIND: Kind = Kind::namespaced(SEED_MANAGEMENT, "Gardenlet", "gardenlets");
}

/// How far the gardenlet has been deployed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GardenletStatus {
    pub observed_generation: i64,
    pub conditions: Vec<Condition>,
}

view! {
    /// A ManagedSeed, with the Shoot that it makes a seed of.
    ManagedSeedShoot { spec: ManagedSeedSpec }
}

impl View for ManagedSeedShoot {
    const KIND: Kind = ManagedSeed::KIND;
    const WATCH: Watch = ManagedSeed::WATCH;
}

/// Names a Shoot in the ManagedSeed's namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ManagedSeedSpec {
    pub shoot: Reference,
}
