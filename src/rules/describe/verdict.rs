//! Joins the attention that a list shows with what the closer look has found.

use super::node::{Node, Role, health_at};
use crate::rules::{
    attention::{Attention, Level, with_codes},
    fleet::Health,
};

/// The verdict on a tree, and its root cause without children. They never disagree on whether all is well.
pub fn verdict(tree: &Node, listed: Attention) -> (Attention, Option<Node>) {
    let cause = tree.root_cause().map(|cause| Node { children: Vec::new(), ..cause.clone() });
    // What is stuck looks, from close by, like what is under way.
    let least = health_at(if listed.level == Level::Stuck { Level::Working } else { listed.level });
    let explains_the_list = |cause: &Node| cause.health >= least || cause.role == Role::Origin;
    let Some(cause) = cause.filter(explains_the_list) else {
        let stand_in = Node { name: tree.name.clone(), ..Node::for_signal(&tree.kind, &listed) };
        let cause = (listed.level != Level::Ok).then_some(stand_in);
        return (listed, cause);
    };
    let level = match cause.health {
        // While a cluster is being built or woken, parts of it are down without any fault.
        Health::Unhealthy if listed.level == Level::Working && cause.role == Role::Symptom => Level::Working,
        Health::Unhealthy if listed.level < Level::Stuck || cause.role == Role::Origin => Level::Failing,
        Health::Unknown => Level::Unknown,
        Health::Progressing => Level::Working,
        Health::Unhealthy | Health::Healthy => listed.level,
    };
    if level <= listed.level {
        return (listed, Some(cause));
    }
    let title = format!("{} {}", cause.kind, cause.name);
    let words = [title.trim_end(), &cause.summary, &cause.message].into_iter().filter(|part| !part.is_empty());
    let words = with_codes(&words.collect::<Vec<_>>().join(": "), &cause.codes);
    (Attention::new(level, words, cause.since), Some(cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_that_is_down_fails_a_cluster_under_way_only_if_it_says_why() {
        let level = |listed, words: &str| {
            let listed = Attention::new(listed, "", None);
            let part = Node::new("Deployment", "api", Health::Unhealthy, "0/1 available").explained_by(words);
            verdict(&Node::root("Shoot", "a", &listed, String::new()).with([part]), listed).0.level
        };
        assert_eq!(level(Level::Working, ""), Level::Working);
        assert_eq!(level(Level::Working, "unrecognized feature gate"), Level::Failing);
        assert_eq!(level(Level::Ok, ""), Level::Failing);
    }
}
