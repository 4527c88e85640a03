//! Gardener's kinds of which no cache holds more than the metadata.

use super::names::{CORE, GARDEN_NAMESPACE, SEED_MANAGEMENT};
use crate::resources::{Kind, View, Watch, opaque, view};

view! {
    /// What a Shoot needs to be restored on another seed, its private keys included.
    ShootState {}
}

impl View for ShootState {
    const KIND: Kind = Kind::namespaced(CORE, "ShootState", "shootstates");
    const WATCH: Watch = Watch::MetadataOnly;
    const KEEPS_VERSION: bool = true;
}

opaque! {
    /// A way of making Shoots' API servers reachable, such as only from a company's network.
    ExposureClass: cluster_scoped(CORE, "exposureclasses");
}

view! {
    /// Says that the seed of this name is itself a Shoot.
    ManagedSeed {}
}

impl View for ManagedSeed {
    const KIND: Kind = Kind::namespaced(SEED_MANAGEMENT, "ManagedSeed", "managedseeds");
    const WATCH: Watch = Watch::InNamespace(GARDEN_NAMESPACE);
}
