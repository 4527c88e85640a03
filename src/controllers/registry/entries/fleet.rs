//! The controllers that work on the whole fleet, and take over no job of Gardener's or KKP's.

use super::defaults::ON_SEEDS;
use crate::{
    controllers::{
        registry::{
            entry::{Entry, Place, QueueSpec},
            features::{EVENTS, READS, ROLLOUTS},
            rights::{
                ADMISSION, ESPALIER, Feature, GARDENER, KKP, POLICY_KINDS,
                Verb::{Create, Get, Patch},
                allow, cache,
            },
        },
        rollout,
    },
    resources::rollout::POLICY_NAME,
};

pub const ROLLOUT: Entry = Entry {
    feature: Feature {
        name: "rollout",
        help: "Carries out rollouts, through Gardener's and KKP's own agents",
        includes: &[&READS, &ROLLOUTS],
        garden: &[
            cache(ESPALIER, &["rollouts"]),
            cache(GARDENER, &["shoots", "seeds", "cloudprofiles", "namespacedcloudprofiles"]),
            cache(KKP, &["kubermaticconfigurations"]),
            EVENTS,
            allow(&[Patch], GARDENER, &["shoots", "shoots/binding", "seeds"]),
            // Only as a dry run, which shows whether the admission policy is enforced.
            allow(&[Create], ESPALIER, &["rollouts"]),
            allow(&[Get], ADMISSION, POLICY_KINDS).named(&[POLICY_NAME]),
        ],
        seed: &[allow(&[Patch], KKP, &["clusters"])],
    },
    queues: &[QueueSpec {
        config_key: "rollout",
        place: Place::Fleet(rollout::controller),
        runs_in_shadow: true,
        waits_for_rights: false,
    }],
    ..ON_SEEDS
};
