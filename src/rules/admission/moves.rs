//! What keeps a Shoot from moving to another seed: the API server's refusals, and what the seeds' agents wait for.

use ipnet::Ipv6Net;

use crate::{
    resources::{
        annotations::EMERGENCY_STOP_ANNOTATION,
        gardener::{
            OperationType, Seed, Shoot,
            cloud_profile::SeedSelector,
            conditions::{GARDENLET_READY, SYSTEM_COMPONENTS_HEALTHY, Status, find},
            references::Taint,
        },
    },
    rules::fleet::facets::capacity,
};

/// A control plane that tolerates the loss of a zone needs this many.
const ZONES_FOR_TOLERANCE: usize = 3;

/// What keeps a Shoot from moving between two of Espalier's seeds, or two gardenlets. `to` is the Seed of that `name`.
pub fn obstacles_to_move(shoot: &Shoot, from: &Seed, name: &str, to: Option<&Seed>) -> Vec<String> {
    let Some(to) = to else { return vec![format!("Seed {name:.100} does not exist")] };
    let without_backups = [from, to].into_iter().filter(|seed| seed.spec.backup.is_none());
    let mut obstacles: Vec<String> = without_backups
        .map(|seed| format!("Seed {} has no spec.backup, so etcd's data could not be moved", seed.metadata.name))
        .collect();
    obstacles.extend(shoot.is_unfinished(OperationType::Create).then(|| "its creation has not succeeded".into()));
    obstacles.extend(unfit_agents(from, to));
    obstacles.extend(unfit_domains(shoot, from, to));
    obstacles.extend(unmet_demands(shoot, to));
    obstacles
}

/// Says so if a Seed that hosts this many Shoots takes no more.
pub fn lack_of_room(seed: &Seed, hosted: usize) -> Option<String> {
    let limit = capacity(seed).filter(|limit| u32::try_from(hosted).is_ok_and(|hosted| hosted >= *limit))?;
    Some(format!("Seed {} is full, at its limit of {limit} Shoots", seed.metadata.name))
}

/// Says so if the Shoot's CloudProfile, which has this `selector`, keeps it off the Seed.
pub fn exclusion_by_profile(selector: &SeedSelector, seed: &Seed) -> Option<String> {
    let lists_provider = |types: &Vec<String>| types.iter().any(|it| it == "*" || *it == seed.spec.provider.r#type);
    let unmatched = if !selector.labels.matches(&seed.metadata) {
        "labels"
    } else if !selector.provider_types.as_ref().is_none_or(lists_provider) {
        "provider"
    } else {
        return None;
    };
    Some(format!("the seedSelector of its CloudProfile does not match the {unmatched} of Seed {}", seed.metadata.name))
}
/// Says so if the Seed that a Shoot would leave cannot hand it over.
pub fn unready_source(seed: &Seed) -> Option<String> {
    let name = &seed.metadata.name;
    if seed.metadata.is_annotated_true(EMERGENCY_STOP_ANNOTATION) {
        return Some(format!("its Seed {name} has an emergency stop"));
    }
    (has_failed_a_check(seed) && !seed.metadata.is_deleting()).then(|| format!("its Seed {name} is not ready"))
}

/// Whether a Seed's agent reports that it is well.
pub fn is_ready(seed: &Seed) -> bool {
    has_ready_agent(seed) && !has_failed_a_check(seed)
}

/// Whether a Seed's agent is alive. The scheduler asks no more than that for a new Shoot.
pub fn has_ready_agent(seed: &Seed) -> bool {
    find(&seed.status.conditions, GARDENLET_READY).is_some_and(|it| it.status == Status::True)
        && !seed.metadata.is_deleting()
}

fn has_failed_a_check(seed: &Seed) -> bool {
    let has_failed = |r#type| find(&seed.status.conditions, r#type).is_some_and(|it| it.status != Status::True);
    has_failed(GARDENLET_READY) || has_failed(SYSTEM_COMPONENTS_HEALTHY)
}

fn unfit_agents(from: &Seed, to: &Seed) -> Vec<String> {
    let name = &to.metadata.name;
    let old = &from.status.gardener;
    let new = &to.status.gardener;
    let mut obstacles = Vec::new();
    if !is_ready(to) {
        obstacles.push(format!("Seed {name} is not ready"));
    }
    if old.is_espalier() && !new.is_espalier() {
        obstacles.push(format!("Seed {name} is not served by Espalier's controller shoot"));
    }
    if !old.is_espalier() && old.version != new.version {
        obstacles.push(format!("Seed {name} runs Gardener {:?}, and its present one {:?}", new.version, old.version));
    }
    obstacles
}

fn unfit_domains(shoot: &Shoot, from: &Seed, to: &Seed) -> Vec<String> {
    let name = &to.metadata.name;
    let internal = |seed: &Seed| seed.spec.dns.internal.as_ref().map(|internal| internal.domain.clone());
    let has_default = |seed: &Seed| {
        seed.spec.dns.defaults.iter().any(|default| shoot.spec.dns.domain.ends_with(&format!(".{}", default.domain)))
    };
    let mut obstacles = Vec::new();
    if internal(from) != internal(to) {
        obstacles.push(format!(
            "Seed {name} has another internal domain, which the cluster's tokens and nodes would not follow"
        ));
    }
    if has_default(from) && !has_default(to) {
        obstacles.push(format!("Seed {name} lacks the default domain that the Shoot's name is in"));
    }
    obstacles
}

/// What the Shoot asks of any seed, and this one does not give.
pub fn unmet_demands(shoot: &Shoot, to: &Seed) -> Vec<String> {
    let name = &to.metadata.name;
    let spec = &shoot.spec;
    let is_tolerated = |taint: &Taint| {
        spec.tolerations.iter().any(|it| it.key == taint.key && (taint.value.is_none() || it.value == taint.value))
    };
    let mut obstacles = Vec::new();
    for taint in to.spec.taints.iter().filter(|taint| !is_tolerated(taint)) {
        obstacles.push(format!("it does not tolerate the taint {:.100} of Seed {name}", taint.key));
    }
    let is_supported = |wanted: &str| to.spec.access_restrictions.iter().any(|it| it.name == wanted);
    if let Some(restriction) = spec.access_restrictions.iter().find(|it| !is_supported(&it.name)) {
        obstacles.push(format!("Seed {name} does not support its access restriction {:.100}", restriction.name));
    }
    if spec.control_plane.high_availability.failure_tolerance.r#type == "zone"
        && to.spec.provider.zones.len() < ZONES_FOR_TOLERANCE
    {
        obstacles
            .push(format!("it must survive the loss of a zone, and Seed {name} has fewer than {ZONES_FOR_TOLERANCE}"));
    }
    let overlaps = |ours: &&Ipv6Net| to.spec.networks.0.iter().any(|its| its.contains(*ours) || ours.contains(its));
    if let Some(range) = spec.networking.ipv6_ranges.0.iter().find(overlaps) {
        obstacles.push(format!("its range {range} overlaps one of Seed {name}"));
    }
    obstacles
}
