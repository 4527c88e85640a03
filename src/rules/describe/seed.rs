//! The tree of one of Gardener's Seeds.

use jiff::Timestamp;

use super::node::{Node, Role, fold, health_at};
use crate::{
    resources::gardener::{Seed, conditions::Condition, shoot_status::reports},
    rules::{
        attention::{self, Attention, Reach},
        fleet::{Health, facets},
    },
};

/// The whole tree of a Seed. `attention` is what its row says.
pub fn tree(seed: &Seed, reach: Reach, attention: &Attention, now: Timestamp) -> Node {
    let facets = facets::of_seed(seed);
    let agent = match seed.status.gardener.version.as_str() {
        "" => "no gardenlet".to_owned(),
        version => format!("Gardener {version}"),
    };
    let summary = format!("{} in {}, Kubernetes {}, {agent}", facets.provider, facets.region, facets.version);
    Node::root("Seed", &seed.metadata.name, attention, summary)
        .with([connection(reach)])
        .with(fold(seed.status.conditions.iter().map(|it| condition(seed, it, now))))
}

fn connection(reach: Reach) -> Node {
    let node = |health, summary| Node::new("Connection", "", health, summary);
    match reach {
        Reach::Answering => node(Health::Healthy, "its API server answers"),
        Reach::NotConnected => node(Health::Unknown, "this server has no kubeconfig for it").in_role(Role::Aside),
        Reach::Silent(since) => {
            node(Health::Unhealthy, "its API server does not answer").since(since).in_role(Role::Origin)
        }
    }
}

fn condition(seed: &Seed, condition: &Condition, now: Timestamp) -> Node {
    let amiss = reports(std::slice::from_ref(condition));
    let Some(report) = amiss.first() else {
        return Node::new("Condition", &condition.r#type, Health::Healthy, condition.status.to_string());
    };
    let summary = format!("{}, {}", condition.status, condition.reason);
    let node = |health| Node::new("Condition", &condition.r#type, health, &summary);
    match attention::seed::condition(seed, report, now) {
        Some(judged) => node(health_at(judged.level)).explained_by(&condition.message),
        None => node(Health::Unknown).saying(&condition.message).in_role(Role::Aside),
    }
    .with_codes(&condition.codes)
    .since(condition.last_transition_time)
}
