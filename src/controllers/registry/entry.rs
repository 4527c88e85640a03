//! What the registry knows of a controller.

use std::sync::Arc;

use super::{
    features::KUBERMATIC_RIGHTS,
    rights::{Feature, Right},
};
use crate::{
    controllers::{controller::Controller, scope::Scope},
    landscape::{Connection, DeclaredCache, DeclaredCaches},
    operations::{Context, garden::Garden},
    rules::ownership::GardenletJob,
};

/// One controller.
#[derive(Debug)]
pub struct Entry {
    /// Its name, help, caches and rights.
    pub feature: Feature,
    /// It has one queue for each kind of key.
    pub queues: &'static [QueueSpec],
    /// Whether the name `garden` selects it.
    pub in_group: bool,
    /// What must be configured before it can run, beside a seed.
    pub requires: Option<Requirement>,
    /// The gardenlet's job that it takes over.
    pub job: Option<GardenletJob>,
    /// It runs unasked beside the controller that does this job, if what it requires is there.
    pub accompanies: Option<GardenletJob>,
}

/// Something that a controller cannot run without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    /// `--seed`, `--seed-secrets` or `--kubermatic-seeds`.
    Seeds,
    /// `--worker-type`.
    WorkerType,
    /// `--backup-url`.
    History,
    /// The block `controllers.event` in the configuration file.
    EventSettings,
}

/// One work queue of a controller.
#[derive(Clone, Copy, Debug)]
pub struct QueueSpec {
    /// The block below `controllers` in the configuration file that has its `concurrentSyncs`.
    pub config_key: &'static str,
    pub(in crate::controllers) place: Place,
    /// Whether it runs when its controller is a shadow.
    pub runs_in_shadow: bool,
    /// Whether it starts only once Espalier has all its controller's rights. An upgrade adds such a queue to every
    /// installation that names the group `garden`, whose roles may be from before that.
    pub waits_for_rights: bool,
}

/// Where a queue runs, and what builds it there.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Garden(fn(&Arc<Garden>) -> Controller),
    EachSeed(fn(&Arc<Scope>) -> Controller),
    /// In every replica, since the Lease by which they share a seed's work is in the garden, which may be down.
    EachSeedUnelected(fn(&Arc<Scope>) -> Controller),
    /// KKP Clusters do not name their seed, so two names for one cluster count once.
    EachSeedCluster(fn(&Arc<Scope>) -> Controller),
    /// Once for the garden and all seeds together, whoever owns them.
    Fleet(fn(&Arc<Context>) -> Controller),
}

impl Entry {
    /// The name by which `--controllers` selects it.
    pub fn name(&self) -> &'static str {
        self.feature.name
    }

    /// Whether it cannot run without `requirement`.
    pub fn needs(&self, requirement: Requirement) -> bool {
        let works_on_seeds = self.queues.iter().any(|queue| !matches!(queue.place, Place::Garden(_) | Place::Fleet(_)));
        self.requires == Some(requirement) || (requirement == Requirement::Seeds && works_on_seeds)
    }

    /// The caches that it may use in these clusters: its own, and those of the features that it includes.
    pub fn declared_caches(&self, garden: &Connection, seed: Option<&Connection>) -> Arc<DeclaredCaches> {
        let mut caches = Vec::new();
        // Such a controller also asks about users' rights, which needs these caches if the seeds are asked.
        let spans_the_fleet = self.queues.iter().any(|queue| matches!(queue.place, Place::Fleet(_)));
        for feature in self.feature.with_included().chain(spans_the_fleet.then_some(&KUBERMATIC_RIGHTS)) {
            declare(&mut caches, Some(garden), feature.garden);
            if seed.is_some() || spans_the_fleet {
                declare(&mut caches, seed.filter(|_| !spans_the_fleet), feature.seed);
            }
        }
        Arc::new(DeclaredCaches { controller: self.name(), caches })
    }
}

fn declare(caches: &mut Vec<DeclaredCache>, cluster: Option<&Connection>, rights: &[Right]) {
    for &Right { group, resources, namespace, .. } in rights.iter().filter(|right| right.is_cache()) {
        caches.push(DeclaredCache { cluster: cluster.map(ToString::to_string), group, resources, namespace });
    }
}
