//! The one table of controllers. Flags, help, configuration and start-up all follow from it.

use std::sync::Arc;

use super::{
    Scope, backup, cluster_status,
    garden::{bindings, csr, hibernation, installations, maintenance, plant, project, protection, seeds, shoots},
    mcm,
    runner::Controller,
    shoot, worker, worker_state,
};
use crate::operations::garden::Garden;

/// The name that stands for every entry that is `in_group`.
pub const GROUP: &str = "garden";

/// One queue of a controller. A controller that keeps several kinds has an entry for each.
#[derive(Debug)]
pub struct Entry {
    pub name: &'static str,
    /// Its block below `controllers` in the configuration file.
    pub config_key: &'static str,
    in_group: bool,
    pub(super) place: Place,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Garden(fn(&Arc<Garden>) -> Controller),
    EachSeed(fn(&Arc<Scope>) -> Controller),
    /// KKP Clusters do not name their seed, so two names for one cluster count once.
    EachSeedCluster(fn(&Arc<Scope>) -> Controller),
}

const fn alone(name: &'static str, config_key: &'static str, place: Place) -> Entry {
    Entry { name, config_key, in_group: false, place }
}

const fn garden(name: &'static str, config_key: &'static str, build: fn(&Arc<Garden>) -> Controller) -> Entry {
    Entry { name, config_key, in_group: true, place: Place::Garden(build) }
}

pub static ENTRIES: &[Entry] = &[
    alone("mcm", "mcm", Place::EachSeed(mcm::controller)),
    alone("worker", "worker", Place::EachSeed(worker::controller)),
    alone("worker-state", "workerState", Place::EachSeed(worker_state::controller)),
    alone("shoot", "shoot", Place::EachSeed(shoot::controller)),
    alone("shoot", "shoot", Place::EachSeed(shoot::lease)),
    alone("shoot-care", "shootCare", Place::EachSeed(shoot::care)),
    alone("shoot-state", "shootState", Place::EachSeed(backup::shoot_state)),
    alone("shoot-archive", "shootArchive", Place::EachSeed(backup::shoot_archive)),
    alone("cluster-status", "clusterStatus", Place::EachSeedCluster(cluster_status::controller)),
    garden("cloudprofile", "cloudProfile", protection::cloud_profiles),
    garden("controllerregistration", "controllerRegistration", installations::controller),
    garden("controllerregistration", "controllerRegistration", protection::registrations),
    garden("controllerregistration", "controllerRegistration", protection::seeds),
    garden("controllerregistration", "controllerRegistration", protection::shoots),
    garden("credentialsbinding", "credentialsBinding", bindings::credentials_bindings),
    garden("csr", "certificateSigningRequest", csr::controller),
    garden("plant", "plant", plant::controller),
    garden("project", "project", project::controller),
    garden("project-activity", "project", project::activity),
    garden("quota", "quota", protection::quotas),
    garden("secretbinding", "secretBinding", bindings::secret_bindings),
    garden("seed-extensions", "seedExtensionsCheck", seeds::extensions),
    garden("seed-lifecycle", "seed", seeds::lifecycle),
    garden("seed-lifecycle", "seedBackupBucketsCheck", seeds::backup_buckets),
    garden("seed-secrets", "seedSecrets", seeds::secrets),
    garden("shoot-hibernation", "shootHibernation", hibernation::controller),
    garden("shoot-maintenance", "shootMaintenance", maintenance::controller),
    garden("shoot-retry", "shootRetry", shoots::retry),
    garden("shoot-status-label", "shootStatusLabel", shoots::status_label),
    // These two delete users' things, so they must be named.
    alone("project-stale", "project", Place::Garden(project::stale)),
    alone("shoot-quota", "shootQuota", Place::Garden(shoots::lifetime)),
];

impl Entry {
    pub fn needs_seeds(&self) -> bool {
        !matches!(self.place, Place::Garden(_))
    }
}

/// What `--controllers` accepts.
pub fn names() -> Vec<&'static str> {
    let mut names: Vec<&str> = [GROUP].into_iter().chain(ENTRIES.iter().map(|entry| entry.name)).collect();
    names.dedup();
    names
}

pub fn select(names: &[String]) -> Vec<&'static Entry> {
    ENTRIES
        .iter()
        .filter(|entry| names.iter().any(|name| name == entry.name || (entry.in_group && name == GROUP)))
        .collect()
}
