//! What a description consists of.

use crate::{
    operations::forecast::ForecastEntry,
    resources::Meta,
    rules::{
        attention::Attention,
        describe::{Node, verdict},
    },
};

/// How an object is doing, and what will happen to it next.
#[derive(Debug)]
pub struct Description {
    pub attention: Attention,
    /// `None` if all is well.
    pub root_cause: Option<Node>,
    pub tree: Node,
    pub next: Vec<ForecastEntry>,
    pub simulated: bool,
}

impl Description {
    /// Describes an object by its tree and by the attention that its row has. It has no next events yet.
    pub(super) fn new(object: &Meta, tree: Node, listed: Attention) -> Self {
        let (attention, root_cause) = verdict(&tree, listed);
        Self { attention, root_cause, tree, next: Vec::new(), simulated: object.is_simulated() }
    }
}
