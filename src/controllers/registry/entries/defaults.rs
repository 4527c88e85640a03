//! What entries and their queues start from.

use std::sync::Arc;

use crate::{
    controllers::{
        controller::Controller,
        registry::{
            entry::{Entry, Place, QueueSpec},
            features::START_UP,
            rights::Feature,
        },
        scope::Scope,
    },
    operations::garden::Garden,
};

/// The defaults of a controller that works on seeds.
pub const ON_SEEDS: Entry = Entry {
    feature: Feature { name: "", help: "", includes: &[], garden: &[], seed: &[] },
    queues: &[],
    in_group: false,
    requires: None,
    job: None,
    accompanies: None,
};

/// The defaults of a controller that does a job of Gardener's manager.
pub const IN_GARDEN: Entry =
    Entry { feature: Feature { includes: &[&START_UP], ..ON_SEEDS.feature }, in_group: true, ..ON_SEEDS };

pub const fn on_seeds(config_key: &'static str, build: fn(&Arc<Scope>) -> Controller) -> QueueSpec {
    QueueSpec { config_key, place: Place::EachSeed(build), runs_in_shadow: true, waits_for_rights: false }
}

pub const fn in_garden(config_key: &'static str, build: fn(&Arc<Garden>) -> Controller) -> QueueSpec {
    QueueSpec { config_key, place: Place::Garden(build), runs_in_shadow: true, waits_for_rights: true }
}

/// A garden queue of the first release. It starts without asking, since an installation may have narrowed its rights to
/// those that its landscape uses.
pub const fn from_the_start(config_key: &'static str, build: fn(&Arc<Garden>) -> Controller) -> QueueSpec {
    QueueSpec { waits_for_rights: false, ..in_garden(config_key, build) }
}
