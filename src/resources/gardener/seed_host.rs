//! Which Shoot a seed runs on.

use serde::Deserialize;

use super::ManagedSeed;
use crate::resources::{Key, Kind, Reference, View, Watch, view};

view! {
    /// A ManagedSeed, with the Shoot that it makes into the Seed of its own name.
    SeedHost { spec: SeedHostSpec }
}

/// What a ManagedSeed is made from.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SeedHostSpec {
    pub shoot: Option<Reference>,
}

impl View for SeedHost {
    const KIND: Kind = ManagedSeed::KIND;
    const WATCH: Watch = ManagedSeed::WATCH;

    fn references(&self) -> Vec<Key> {
        self.spec.shoot.iter().map(|shoot| Key::new(&self.metadata.namespace, &shoot.name)).collect()
    }
}
