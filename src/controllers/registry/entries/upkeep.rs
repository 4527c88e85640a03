//! The garden's controllers that keep an object in step with others: profiles, quotas, and Shoots that move or are seeds.

use super::defaults::{IN_GARDEN, in_garden};
use crate::controllers::{
    garden,
    registry::{
        entry::Entry,
        features::MANAGED_SEEDS,
        rights::{Feature, GARDENER, KUBERNETES, Verb::Patch, allow, cache},
    },
};

pub const NAMESPACEDCLOUDPROFILE: Entry = Entry {
    feature: Feature {
        name: "namespacedcloudprofile",
        help: "Merges each NamespacedCloudProfile with its parent, and protects those that are in use",
        garden: &[
            cache(GARDENER, &["namespacedcloudprofiles", "cloudprofiles", "shoots"]),
            allow(&[Patch], GARDENER, &["namespacedcloudprofiles", "namespacedcloudprofiles/status"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("namespacedCloudProfile", garden::namespaced_cloud_profile::controller)],
    ..IN_GARDEN
};

pub const PROJECT_RESOURCEQUOTA: Entry = Entry {
    feature: Feature {
        name: "project-resourcequota",
        help: "Raises each Project's ResourceQuota to fit the Secrets and ConfigMaps of its Shoots",
        garden: &[
            cache(GARDENER, &["projects", "shoots"]),
            cache(KUBERNETES, &["resourcequotas"]),
            allow(&[Patch], KUBERNETES, &["resourcequotas"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("project", garden::project_resource_quota::controller)],
    ..IN_GARDEN
};

pub const SHOOT_CONDITIONS: Entry = Entry {
    feature: Feature {
        name: "shoot-conditions",
        help: "Copies each managed Seed's conditions to its Shoot",
        garden: &[cache(GARDENER, &["shoots", "seeds"]), MANAGED_SEEDS, allow(&[Patch], GARDENER, &["shoots/status"])],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("shootConditions", garden::shoot_conditions::controller)],
    ..IN_GARDEN
};

pub const SHOOT_MIGRATION: Entry = Entry {
    feature: Feature {
        name: "shoot-migration",
        help: "Tells a gardenlet when a Shoot's new Seed is ready for it",
        garden: &[cache(GARDENER, &["shoots", "seeds"]), allow(&[Patch], GARDENER, &["shoots/status"])],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("shootMigration", garden::shoot_migration::controller)],
    ..IN_GARDEN
};

pub const SHOOTSTATE_FINALIZER: Entry = Entry {
    feature: Feature {
        name: "shootstate-finalizer",
        help: "Protects the ShootState of each Shoot that moves to another Seed",
        garden: &[cache(GARDENER, &["shoots", "shootstates"]), allow(&[Patch], GARDENER, &["shootstates"])],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("shootStateFinalizer", garden::shoot_state_finalizer::controller)],
    ..IN_GARDEN
};
