//! The series about Seeds, Projects, gardenlets and rollouts, and about the scrape's own sources.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    exposition::{Family, Samples, gauge},
    values::{self, OPERATIONS, flag},
};
use crate::{
    resources::{
        gardener::{
            Seed,
            gardenlets::{Gardenlet, ManagedSeedShoot},
            project::{Phase, Project},
        },
        rollout::Rollout,
    },
    rules::{fleet::facets, rollout},
};

const PROTECTED_TAINT: &str = "seed.gardener.cloud/protected";
const SERVICE_ACCOUNT_PREFIX: &str = "system:serviceaccount";

/// A Seed with its load.
#[derive(Debug)]
pub struct SeedFacts {
    pub seed: Arc<Seed>,
    /// How many Shoots are scheduled on it. It is 0 if the caller sees only some Shoots.
    pub shoots: usize,
}

/// The garden's objects that are few. Those that the caller may not read are absent.
#[derive(Debug, Default)]
pub struct Garden {
    pub projects: Vec<Arc<Project>>,
    pub managed_seeds: Vec<Arc<ManagedSeedShoot>>,
    pub gardenlets: Vec<Arc<Gardenlet>>,
    pub rollouts: Vec<Arc<Rollout>>,
    /// Each cluster or kind that the scrape draws on, and whether it is out of date or missing.
    pub sources: Vec<(String, bool)>,
}

const OF_RESOURCE: &[&str] = &["name", "iaas", "region", "visible", "protected", "resource"];

pub static SEED_FAMILIES: &[Family<SeedFacts>] = &[
    gauge(
        "garden_seed_info",
        "Describes a Seed in its labels. It is always 0.",
        &["name", "iaas", "region", "visible", "protected", "version"],
        |facts, samples| samples.add(&facts.labels_with(&facts.seed.status.kubernetes_version), 0),
    ),
    gauge("garden_seed_usage", "How many Shoots are scheduled on a Seed.", OF_RESOURCE, |facts, samples| {
        if facts.shoots > 0 {
            samples.add(&facts.labels_with("shoot"), values::count(facts.shoots));
        }
    }),
    gauge("garden_seed_capacity", "How much of a resource a Seed has.", OF_RESOURCE, |facts, samples| {
        for (resource, quantity) in &facts.seed.status.capacity {
            if let Some(amount) = facets::whole_quantity(quantity) {
                samples.add(&facts.labels_with(resource), amount);
            }
        }
    }),
    gauge(
        "garden_seed_condition",
        "A Seed's condition: -1 is Unknown, 0 False, 1 True and 2 Progressing.",
        &["name", "condition", "iaas", "region"],
        |facts, samples| {
            let [name, provider, region, ..] = facts.labels_with("");
            for condition in &facts.seed.status.conditions {
                samples.add(&[name, &condition.r#type, provider, region], values::condition(condition.status));
            }
        },
    ),
    gauge(
        "garden_seed_operation_states",
        "The state of a Seed's last operation, in the numbers that a Shoot's has.",
        &["name", "operation"],
        |SeedFacts { seed, .. }, samples| {
            let Some(last) = &seed.status.last_operation else { return };
            for operation in OPERATIONS {
                let state = if operation == last.r#type { values::operation(last.state) } else { 0 };
                samples.add(&[&seed.metadata.name, operation.into()], state);
            }
        },
    ),
];

pub static GARDEN_FAMILIES: &[Family<Garden>] = &[
    gauge(
        "garden_projects_status",
        "A Project's phase: -1 is Failed, 0 Ready, 1 Pending or none yet, and 2 Terminating.",
        &["name", "phase"],
        projects,
    ),
    gauge("garden_users_total", "How many different members the Projects have.", &["kind"], users),
    gauge(
        "garden_managed_seed_info",
        "Names the Shoot of a ManagedSeed. It is always 0.",
        &["name", "shoot"],
        |garden, samples| {
            for seed in &garden.managed_seeds {
                samples.add(&[&seed.metadata.name, &seed.spec.shoot.name], 0);
            }
        },
    ),
    gauge(
        "garden_gardenlet_condition",
        "A Gardenlet's condition: -1 is Unknown, 0 False, 1 True and 2 Progressing.",
        &["name", "condition"],
        |garden, samples| {
            for gardenlet in &garden.gardenlets {
                for condition in &gardenlet.status.conditions {
                    samples.add(&[&gardenlet.metadata.name, &condition.r#type], values::condition(condition.status));
                }
            }
        },
    ),
    gauge("garden_gardenlet_generation_total", "A Gardenlet's generation.", &["name"], |garden, samples| {
        generations(garden, samples, |it| it.metadata.generation);
    })
    .counting(),
    gauge(
        "garden_gardenlet_observed_generation_total",
        "The generation of a Gardenlet that was last deployed.",
        &["name"],
        |garden, samples| generations(garden, samples, |it| it.status.observed_generation),
    )
    .counting(),
    gauge(
        "espalier_rollout_state",
        "Names the state of a rollout. It is always 1.",
        &["name", "state"],
        |garden, samples| {
            for it in &garden.rollouts {
                samples.add(&[&it.metadata.name, rollout::state(it).into()], 1);
            }
        },
    ),
    gauge(
        "espalier_fleet_source_stale",
        "1 if series that draw on this cluster or kind are out of date or missing.",
        &["source"],
        |garden, samples| {
            for (source, is_stale) in &garden.sources {
                samples.add(&[source], *is_stale);
            }
        },
    ),
];

impl SeedFacts {
    /// The labels that describe the Seed, and one more.
    fn labels_with<'a>(&'a self, last: &'a str) -> [&'a str; 6] {
        let Seed { metadata, spec, .. } = &*self.seed;
        let is_visible = spec.settings.scheduling.visible.unwrap_or(true);
        let is_protected = spec.taints.iter().any(|taint| taint.key == PROTECTED_TAINT);
        [&metadata.name, &spec.provider.r#type, &spec.provider.region, flag(is_visible), flag(is_protected), last]
    }
}

fn projects(garden: &Garden, samples: &mut Samples<'_>) {
    for project in &garden.projects {
        let value = match project.status.phase {
            Phase::Failed => -1,
            Phase::Ready => 0,
            Phase::Pending | Phase::New | Phase::Unknown => 1,
            Phase::Terminating => 2,
        };
        samples.add(&[&project.metadata.name, project.status.phase.into()], value);
    }
}

fn users(garden: &Garden, samples: &mut Samples<'_>) {
    let members = garden.projects.iter().flat_map(|project| &project.spec.members).map(|member| &member.subject);
    let sorted = members.filter_map(|subject| {
        let sort = match subject.kind.as_str() {
            _ if subject.name.starts_with(SERVICE_ACCOUNT_PREFIX) => "technical",
            "ServiceAccount" => "technical",
            "User" => "users",
            "Group" => "group",
            _ => return None,
        };
        Some((sort, subject.name.as_str()))
    });
    let distinct: BTreeSet<(&str, &str)> = sorted.collect();
    for wanted in ["users", "group", "technical"] {
        samples.add(&[wanted], values::count(distinct.iter().filter(|(sort, _)| *sort == wanted).count()));
    }
}

fn generations(garden: &Garden, samples: &mut Samples<'_>, generation: fn(&Gardenlet) -> i64) {
    for gardenlet in &garden.gardenlets {
        samples.add(&[&gardenlet.metadata.name], generation(gardenlet));
    }
}
