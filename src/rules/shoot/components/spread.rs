//! Keeps the replicas of a highly available control plane apart.
//!
//! In Gardener, a webhook of gardener-resource-manager adds such constraints. Ours hold on a seed without one.

use std::collections::BTreeMap;

use k8s_openapi::{api::core::v1::TopologySpreadConstraint, apimachinery::pkg::apis::meta::v1::LabelSelector};

use crate::rules::shoot::blueprint::Blueprint;

const NODE: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// What the scheduler does with a Pod that it cannot place evenly.
const MUST: &str = "DoNotSchedule";
const SHOULD: &str = "ScheduleAnyway";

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

    /// The constraints for the Pods with these labels. `running` has those of a component that exists already.
    ///
    /// Only a new component gets a constraint that must be met. One that was placed without it may have its volumes in
    /// one zone, or a seed with only one. Its Pods would then never run again, not even for a move or a deletion.
    pub fn constraints(
        self,
        pods: &BTreeMap<String, String>,
        running: Option<&[TopologySpreadConstraint]>,
    ) -> Vec<TopologySpreadConstraint> {
        let across = |topology: &str| {
            let is_demanded =
                |it: &TopologySpreadConstraint| it.topology_key == topology && it.when_unsatisfiable == MUST;
            let is_strict = running.is_none_or(|running| running.iter().any(is_demanded));
            TopologySpreadConstraint {
                topology_key: topology.into(),
                label_selector: Some(LabelSelector { match_labels: Some(pods.clone()), ..LabelSelector::default() }),
                max_skew: 1,
                // Without this, all replicas in the only zone that has nodes would count as evenly spread.
                min_domains: (is_strict && topology == ZONE).then_some(self.replicas),
                when_unsatisfiable: if is_strict { MUST } else { SHOULD }.into(),
                ..TopologySpreadConstraint::default()
            }
        };
        [NODE].into_iter().chain(self.across_zones.then_some(ZONE)).map(across).collect()
    }
}
