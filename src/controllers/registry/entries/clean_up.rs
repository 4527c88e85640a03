//! The garden's controllers that delete what is meant to be short-lived.

use super::defaults::{IN_GARDEN, in_garden};
use crate::controllers::{
    garden,
    registry::{
        entry::{Entry, Requirement},
        rights::{Feature, GARDENER, KUBERNETES, Verb::Delete, allow, cache},
    },
};

const OPERATIONS: &str = "operations.gardener.cloud";

pub const BASTION: Entry = Entry {
    feature: Feature {
        name: "bastion",
        help: "Deletes Bastions that have expired, or whose Shoot goes or moves",
        garden: &[
            cache(OPERATIONS, &["bastions"]),
            cache(GARDENER, &["shoots"]),
            allow(&[Delete], OPERATIONS, &["bastions"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("bastion", garden::bastion::controller)],
    ..IN_GARDEN
};

pub const EVENT: Entry = Entry {
    feature: Feature {
        name: "event",
        help: "Deletes old Events that are not about a Shoot",
        garden: &[cache(KUBERNETES, &["events"]), allow(&[Delete], KUBERNETES, &["events"])],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("event", garden::event::controller)],
    requires: Some(Requirement::EventSettings),
    ..IN_GARDEN
};
