//! The tree itself, and how it finds its root cause.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::rules::{
    attention::{Attention, Level},
    fleet::Health,
};

/// Far more than any program's error, and a bound on what a user's text can add to an answer.
const MAX_MESSAGE_BYTES: usize = 32 * 1024;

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
    pub codes: Vec<String>,
    pub since: Option<Timestamp>,
    pub role: Role,
    pub children: Vec<Self>,
}

/// How well a node that is not healthy explains the trouble, from least to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It is worth knowing, and never the root cause.
    Aside,
    /// It says that something is wrong, but not why.
    #[default]
    Symptom,
    /// It has the failing program's own words.
    Explanation,
    /// Whatever else is wrong may follow from it, even what looks worse.
    Origin,
}

/// Orders nodes by how likely each is the root cause. The last part is how deep it lies.
type Weight = (bool, Health, Role, usize);

impl Node {
    /// A leaf for one object. `summary` says in a few words how it is doing.
    pub fn new(kind: &str, name: &str, health: Health, summary: impl Into<String>) -> Self {
        Self { kind: kind.into(), name: name.into(), count: 1, health, summary: summary.into(), ..Self::default() }
    }

    /// The root of a tree. It repeats the verdict on the whole, so it explains nothing itself.
    pub fn root(kind: &str, name: &str, attention: &Attention, summary: String) -> Self {
        Self::new(kind, name, health_at(attention.level), summary).since(attention.since).in_role(Role::Aside)
    }
    /// A leaf for one signal of the rule for attention.
    pub fn for_signal(kind: &str, signal: &Attention) -> Self {
        Self::new(kind, "", health_at(signal.level), signal.level.name())
            .explained_by(&signal.cause)
            .since(signal.since)
    }

    /// Adds a longer message. Only one of absurd length loses its start, and that is marked.
    pub fn saying(self, message: &str) -> Self {
        let start = message.ceil_char_boundary(message.len().saturating_sub(MAX_MESSAGE_BYTES));
        let gap = if start > 0 { "[…] " } else { "" };
        Self { message: [gap, message.get(start..).unwrap_or_default()].concat(), ..self }
    }

    /// Like [`Self::saying`], for the words of a program about its own trouble. They may be empty.
    pub fn explained_by(self, message: &str) -> Self {
        let role = if message.is_empty() { self.role } else { Role::Explanation };
        self.saying(message).in_role(role)
    }

    /// Adds the error's codes.
    pub fn with_codes(self, codes: &[String]) -> Self {
        Self { codes: codes.iter().filter(|code| !code.is_empty()).cloned().collect(), ..self }
    }

    /// Says since when it has been so.
    pub fn since(self, since: Option<Timestamp>) -> Self {
        Self { since, ..self }
    }

    /// Says how well it explains the trouble.
    pub fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Adds children, and puts first those that lead to the root cause.
    pub fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self.children.sort_by_cached_key(|child| Reverse(child.heaviest().map(|(weight, _)| weight)));
        self
    }

    /// An origin, or else the worst node that explains most: a machine's error explains its Worker's, and that the
    /// Shoot's.
    pub fn root_cause(&self) -> Option<&Self> {
        self.heaviest().map(|(_, node)| node)
    }

    fn heaviest(&self) -> Option<(Weight, &Self)> {
        let is_trouble = self.health != Health::Healthy && self.role != Role::Aside;
        let own = is_trouble.then_some(((self.role == Role::Origin, self.health, self.role, 0), self));
        let below = self.children.first().and_then(Self::heaviest);
        let below = below.map(|((is_origin, health, role, depth), node)| ((is_origin, health, role, depth + 1), node));
        own.into_iter().chain(below).max_by_key(|(weight, _)| *weight)
    }
}

/// The health that a node has at this level of attention.
pub fn health_at(level: Level) -> Health {
    match level {
        Level::Ok => Health::Healthy,
        Level::Working => Health::Progressing,
        Level::Unknown => Health::Unknown,
        Level::Stuck | Level::Failing => Health::Unhealthy,
    }
}

/// Makes one of all the leaves that differ only in their name and their time. It keeps the earliest time.
pub fn fold(leaves: impl IntoIterator<Item = Node>) -> Vec<Node> {
    let mut folded: Vec<Node> = Vec::new();
    for leaf in leaves {
        let is_alike = |it: &&mut Node| {
            (&it.kind, it.health, &it.summary, &it.message) == (&leaf.kind, leaf.health, &leaf.summary, &leaf.message)
        };
        match folded.iter_mut().find(is_alike) {
            Some(alike) => {
                alike.count += 1;
                alike.since = alike.since.into_iter().chain(leaf.since).min();
            }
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
