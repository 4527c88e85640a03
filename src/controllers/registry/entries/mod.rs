//! Every controller, with what it watches, may do and needs.

mod clean_up;
mod defaults;
mod extensions;
mod fleet;
mod garden;
mod protection;
mod seed_sets;
mod seeds;
mod upkeep;

use super::entry::Entry;

/// The name that stands for every entry that is `in_group`.
pub const GROUP: &str = "garden";

/// The entries that these names stand for, in the registry's order.
pub fn select(names: &[String]) -> Vec<&'static Entry> {
    let is_named = |entry: &&Entry| names.iter().any(|name| name == entry.name() || (entry.in_group && name == GROUP));
    ENTRIES.iter().filter(is_named).collect()
}

/// All controllers, in the order in which help and docs list them.
pub static ENTRIES: &[Entry] = &[
    seeds::MCM_SCALER,
    seeds::WORKER,
    seeds::WORKER_STATE,
    seeds::SEED,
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
    seed_sets::MANAGEDSEEDSET,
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
    fleet::ROLLOUT,
];
