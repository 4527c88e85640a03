//! The garden's controllers that keep what Shoots, Seeds and extensions name from being deleted.

use super::defaults::{IN_GARDEN, in_garden};
use crate::{
    controllers::{
        garden::{controller_deployment, exposure_class, reference},
        registry::{
            entry::Entry,
            rights::{Feature, GARDENER, KUBERNETES, Right, SECURITY, Verb::Patch, allow, cache},
        },
    },
    resources::{
        gardener::{GARDEN_NAMESPACE, Seed, Shoot, bindings::WorkloadIdentity, installations::ControllerDeployment},
        kubernetes::{ConfigMap, Secret},
    },
};

/// An object in namespace `garden` can be named by all three kinds, so each reference controller reads them all.
const REFERRERS: Right = cache(GARDENER, &["shoots", "seeds", "controllerdeployments"]);

pub const CONTROLLERDEPLOYMENT: Entry = Entry {
    feature: Feature {
        name: "controllerdeployment",
        help: "Protects ControllerDeployments that a ControllerRegistration names",
        garden: &[
            cache(GARDENER, &["controllerdeployments", "controllerregistrations"]),
            allow(&[Patch], GARDENER, &["controllerdeployments"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("controllerDeployment", controller_deployment::controller)],
    ..IN_GARDEN
};

pub const CONTROLLERDEPLOYMENT_REFERENCE: Entry = Entry {
    feature: Feature {
        name: "controllerdeployment-reference",
        help: "Protects the Secrets and ConfigMaps that ControllerDeployments name",
        garden: &[
            REFERRERS,
            cache(KUBERNETES, &["secrets", "configmaps"]),
            allow(&[Patch], GARDENER, &["controllerdeployments"]),
            allow(&[Patch], KUBERNETES, &["secrets", "configmaps"]).within(GARDEN_NAMESPACE),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[
        in_garden("controllerDeploymentReference", reference::referrers::<ControllerDeployment>),
        in_garden("controllerDeploymentReference", reference::targets::<ControllerDeployment, Secret>),
        in_garden("controllerDeploymentReference", reference::targets::<ControllerDeployment, ConfigMap>),
    ],
    ..IN_GARDEN
};

pub const EXPOSURECLASS: Entry = Entry {
    feature: Feature {
        name: "exposureclass",
        help: "Protects ExposureClasses that are in use",
        garden: &[cache(GARDENER, &["exposureclasses", "shoots"]), allow(&[Patch], GARDENER, &["exposureclasses"])],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("exposureClass", exposure_class::controller)],
    ..IN_GARDEN
};

pub const SEED_REFERENCE: Entry = Entry {
    feature: Feature {
        name: "seed-reference",
        help: "Protects the Secrets, ConfigMaps and WorkloadIdentities that Seeds name",
        garden: &[
            REFERRERS,
            cache(KUBERNETES, &["secrets", "configmaps"]),
            cache(SECURITY, &["workloadidentities"]),
            allow(&[Patch], GARDENER, &["seeds"]),
            allow(&[Patch], KUBERNETES, &["secrets", "configmaps"]).within(GARDEN_NAMESPACE),
            allow(&[Patch], SECURITY, &["workloadidentities"]).within(GARDEN_NAMESPACE),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[
        in_garden("seedReference", reference::referrers_with_identities::<Seed>),
        in_garden("seedReference", reference::targets::<Seed, Secret>),
        in_garden("seedReference", reference::targets::<Seed, ConfigMap>),
        in_garden("seedReference", reference::targets::<Seed, WorkloadIdentity>),
    ],
    ..IN_GARDEN
};

pub const SHOOT_REFERENCE: Entry = Entry {
    feature: Feature {
        name: "shoot-reference",
        help: "Protects the Secrets, ConfigMaps and WorkloadIdentities that Shoots name",
        garden: &[
            REFERRERS,
            cache(KUBERNETES, &["secrets", "configmaps"]),
            cache(SECURITY, &["workloadidentities"]),
            allow(&[Patch], GARDENER, &["shoots"]),
            allow(&[Patch], KUBERNETES, &["secrets", "configmaps"]),
            allow(&[Patch], SECURITY, &["workloadidentities"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[
        in_garden("shootReference", reference::referrers_with_identities::<Shoot>),
        in_garden("shootReference", reference::targets::<Shoot, Secret>),
        in_garden("shootReference", reference::targets::<Shoot, ConfigMap>),
        in_garden("shootReference", reference::targets::<Shoot, WorkloadIdentity>),
    ],
    ..IN_GARDEN
};
