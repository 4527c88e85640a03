//! Every controller, with what it watches, may do and needs.

mod clean_up;
mod extensions;
mod garden;
mod protection;
mod seeds;
mod upkeep;

use std::sync::Arc;

use super::{
    entry::{Entry, Place, QueueSpec},
    features::START_UP,
    rights::Feature,
};
use crate::{
    controllers::{controller::Controller, scope::Scope},
    operations::garden::Garden,
};

/// The name that stands for every entry that is `in_group`.
pub const GROUP: &str = "garden";

/// The entries that these names stand for, in the registry's order.
pub fn select(names: &[String]) -> Vec<&'static Entry> {
    let is_named = |entry: &&Entry| names.iter().any(|name| name == entry.name() || (entry.in_group && name == GROUP));
    ENTRIES.iter().filter(is_named).collect()
}

/// The defaults of a controller that works on seeds.
const ON_SEEDS: Entry = Entry {
    feature: Feature { name: "", help: "", includes: &[], garden: &[], seed: &[] },
    queues: &[],
    in_group: false,
    requires: None,
    job: None,
    accompanies: None,
};

/// The defaults of a controller that does a job of Gardener's manager.
const IN_GARDEN: Entry =
    Entry { feature: Feature { includes: &[&START_UP], ..ON_SEEDS.feature }, in_group: true, ..ON_SEEDS };

const fn on_seeds(config_key: &'static str, build: fn(&Arc<Scope>) -> Controller) -> QueueSpec {
    QueueSpec { config_key, place: Place::EachSeed(build), runs_in_shadow: true, waits_for_rights: false }
}

const fn in_garden(config_key: &'static str, build: fn(&Arc<Garden>) -> Controller) -> QueueSpec {
    QueueSpec { config_key, place: Place::Garden(build), runs_in_shadow: true, waits_for_rights: true }
}

/// A garden queue of the first release. It starts without asking, since an installation may have narrowed its rights to
/// those that its landscape uses.
const fn from_the_start(config_key: &'static str, build: fn(&Arc<Garden>) -> Controller) -> QueueSpec {
    QueueSpec { waits_for_rights: false, ..in_garden(config_key, build) }
}

/// All controllers, in the order in which help and docs list them.
pub static ENTRIES: &[Entry] = &[
    seeds::MCM_SCALER,
    seeds::WORKER,
    seeds::WORKER_STATE,
    seeds::SHOOT,
    seeds::SHOOT_CARE,
    seeds::SHOOT_STATE,
    seeds::SHOOT_ARCHIVE,
    seeds::CLUSTER_STATUS,
    clean_up::BASTION,
    garden::CLOUDPROFILE,
    protection::CONTROLLERDEPLOYMENT,
    protection::CONTROLLERDEPLOYMENT_REFERENCE,
    garden::CONTROLLERREGISTRATION,
    garden::CREDENTIALSBINDING,
    garden::CSR,
    clean_up::EVENT,
    protection::EXPOSURECLASS,
    extensions::EXTENSION_CLUSTERROLE,
    extensions::MANAGEDSEEDSET,
    upkeep::NAMESPACEDCLOUDPROFILE,
    garden::PLANT,
    garden::PROJECT,
    garden::PROJECT_ACTIVITY,
    upkeep::PROJECT_RESOURCEQUOTA,
    garden::QUOTA,
    garden::SECRETBINDING,
    garden::SEED_EXTENSIONS,
    garden::SEED_LIFECYCLE,
    protection::SEED_REFERENCE,
    garden::SEED_SECRETS,
    upkeep::SHOOT_CONDITIONS,
    garden::SHOOT_HIBERNATION,
    garden::SHOOT_MAINTENANCE,
    upkeep::SHOOT_MIGRATION,
    protection::SHOOT_REFERENCE,
    garden::SHOOT_RETRY,
    garden::SHOOT_STATUS_LABEL,
    upkeep::SHOOTSTATE_FINALIZER,
    garden::PROJECT_STALE,
    garden::SHOOT_QUOTA,
];
