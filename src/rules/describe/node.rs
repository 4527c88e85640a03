//! The tree itself, and how it finds its root cause.

use std::cmp::Reverse;

use crate::rules::fleet::Health;

const MAX_MESSAGE_CHARS: usize = 1000;

/// One object or condition in the tree, with what is below it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub kind: String,
    pub name: String,
    /// How many alike objects it stands for.
    pub count: usize,
    pub health: Health,
    pub summary: String,
    pub message: String,
    pub children: Vec<Self>,
}

impl Node {
    /// A leaf for one object. `summary` says in a few words how it is doing.
    pub fn new(kind: &str, name: &str, health: Health, summary: impl Into<String>) -> Self {
        Self { kind: kind.into(), name: name.into(), count: 1, health, summary: summary.into(), ..Self::default() }
    }

    /// Adds a longer message, such as an error, cut to a length that can be shown.
    pub fn saying(self, message: &str) -> Self {
        Self { message: message.chars().take(MAX_MESSAGE_CHARS).collect(), ..self }
    }

    /// Adds children, and puts first those that lead to the root cause.
    pub fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self.children.sort_by_cached_key(|child| Reverse(child.worst()));
        self
    }

    /// The deepest of the worst nodes: a machine's error explains its Worker's, and that the Shoot's.
    pub fn root_cause(&self) -> Option<&Self> {
        let below = self.children.first().and_then(Self::root_cause).filter(|cause| cause.health >= self.health);
        below.or((self.health != Health::Healthy).then_some(self))
    }

    /// The worst health in this tree, and how far down it is.
    fn worst(&self) -> (Health, usize) {
        let below = self.children.first().map(Self::worst).filter(|(health, _)| *health != Health::Healthy);
        below.map_or((self.health, 0), |(health, depth)| (health, depth + 1)).max((self.health, 0))
    }
}

/// Makes one of all the leaves that differ only in their name.
pub fn fold(leaves: impl IntoIterator<Item = Node>) -> Vec<Node> {
    let mut folded: Vec<Node> = Vec::new();
    for leaf in leaves {
        let is_alike = |it: &&mut Node| {
            (&it.kind, it.health, &it.summary, &it.message) == (&leaf.kind, leaf.health, &leaf.summary, &leaf.message)
        };
        match folded.iter_mut().find(is_alike) {
            Some(alike) => alike.count += 1,
            None => folded.push(leaf),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_cause_is_the_deepest_of_the_worst() {
        let node = |name: &str, health| Node::new("", name, health, "");
        let machines = node("worker", Health::Healthy)
            .with([node("slow", Health::Progressing), node("broken", Health::Unhealthy)]);
        let tree = node("shoot", Health::Unhealthy).with([node("condition", Health::Unhealthy), machines]);
        assert_eq!(tree.root_cause().unwrap().name, "broken");
        let tree = node("shoot", Health::Unhealthy).with([node("slow", Health::Progressing)]);
        assert_eq!(tree.root_cause().unwrap().name, "shoot");
        assert_eq!(node("shoot", Health::Healthy).with([node("a", Health::Healthy)]).root_cause(), None);
    }
}
