//! The garden's controller that keeps sets of seeds.

use super::defaults::{IN_GARDEN, in_garden};
use crate::{
    controllers::{
        garden,
        registry::{
            entry::Entry,
            features::MANAGED_SEEDS,
            rights::{
                Feature, GARDENER, KUBERNETES, SECURITY,
                Verb::{Create, Delete, Get, Patch, Update},
                allow, cache,
            },
        },
    },
    resources::gardener::GARDEN_NAMESPACE,
};

const SEED_MANAGEMENT: &str = "seedmanagement.gardener.cloud";

// It deletes Shoots, but only when an operator has lowered a set's replicas or deleted the set. So it is in the group.
pub const MANAGEDSEEDSET: Entry = Entry {
    feature: Feature {
        name: "managedseedset",
        help: "Creates and deletes the Shoots and ManagedSeeds of each ManagedSeedSet",
        garden: &[
            cache(GARDENER, &["shoots", "seeds"]),
            cache(SEED_MANAGEMENT, &["managedseedsets"]).within(GARDEN_NAMESPACE),
            MANAGED_SEEDS,
            allow(&[Patch], SEED_MANAGEMENT, &["managedseedsets", "managedseedsets/status"]).within(GARDEN_NAMESPACE),
            allow(&[Create, Delete], SEED_MANAGEMENT, &["managedseeds"]).within(GARDEN_NAMESPACE),
            allow(&[Create, Patch, Delete], GARDENER, &["shoots"]).within(GARDEN_NAMESPACE),
            // Gardener admits a new Shoot only from someone who may choose its seed, and may read what it names.
            allow(&[Update], GARDENER, &["shoots/binding"]).within(GARDEN_NAMESPACE),
            // Kubernetes can ask for this from someone who names the set as an owner.
            allow(&[Update], SEED_MANAGEMENT, &["managedseedsets/finalizers"]).within(GARDEN_NAMESPACE),
            allow(&[Get], KUBERNETES, &["secrets", "configmaps"]).within(GARDEN_NAMESPACE),
            allow(&[Get], SECURITY, &["workloadidentities"]).within(GARDEN_NAMESPACE),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("managedSeedSet", garden::managed_seed_set::controller)],
    ..IN_GARDEN
};
