//! Keeps the replicas of a highly available control plane apart.
//!
//! In Gardener, a webhook of gardener-resource-manager adds such constraints. Ours hold on a seed without one.

use std::collections::BTreeMap;

use k8s_openapi::{api::core::v1::TopologySpreadConstraint, apimachinery::pkg::apis::meta::v1::LabelSelector};

use crate::rules::shoot::blueprint::Blueprint;

const NODE: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// What the scheduler does with a Pod for which there is no node or zone of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Strictness {
    DoNotSchedule,
    ScheduleAnyway,
}

/// How far apart a component's replicas run.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    replicas: i32,
    across_zones: bool,
}

impl Spread {
    /// `None` for a Shoot that is not highly available.
    pub fn of(blueprint: &Blueprint) -> Option<Self> {
        let replicas = blueprint.members();
        (replicas > 1).then(|| Self { replicas, across_zones: blueprint.tolerates_a_lost_zone() })
    }

    /// The constraints for the Pods with these labels.
    pub fn constraints(self, pods: &BTreeMap<String, String>, strictness: Strictness) -> Vec<TopologySpreadConstraint> {
        let across = |topology: &str| TopologySpreadConstraint {
            topology_key: topology.into(),
            label_selector: Some(LabelSelector { match_labels: Some(pods.clone()), ..LabelSelector::default() }),
            max_skew: 1,
            // Without this, all replicas on a seed's only node would count as evenly spread.
            min_domains: (strictness == Strictness::DoNotSchedule).then_some(self.replicas),
            when_unsatisfiable: strictness.to_string(),
            ..TopologySpreadConstraint::default()
        };
        [NODE].into_iter().chain(self.across_zones.then_some(ZONE)).map(across).collect()
    }
}
