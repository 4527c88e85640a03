//! Which Workers are ours, and which of their changes ask for an operation.

use super::adoption::is_adopted;
use crate::{
    resources::{
        annotations::OPERATION_ANNOTATION,
        extensions::{ShootCluster, Worker},
        gardener::{Operation, OperationState},
    },
    rules::extension::handshake,
};

/// Judges Workers by the little that a cache holds of them, so that one at rest costs no request.
#[derive(Clone, Debug, Default)]
pub struct WorkerFilter {
    /// The values of `spec.type` that this process serves.
    pub types: Vec<String>,
    /// Act on changes of the spec and of the Cluster, instead of waiting for the gardenlet's annotation.
    pub ignore_operation_annotation: bool,
}

impl WorkerFilter {
    /// Whether this process answers for the Worker.
    pub fn is_ours(&self, worker: &Worker) -> bool {
        self.types.contains(&worker.spec.r#type) && handshake::is_shoot_class(&worker.spec.class)
    }

    /// Whether the change from `old` to `new` calls for a pass. `old` is `None` for a Worker that is new to us.
    pub fn admits(&self, old: Option<&Worker>, new: &Worker) -> bool {
        if !self.is_ours(new) {
            return false;
        }
        if self.ignore_operation_annotation {
            return old.is_none_or(|old| old.metadata.generation != new.metadata.generation);
        }
        match old {
            None => is_busy(new),
            // Our own status writes must not start the next pass.
            Some(old) => has_request(new) || (new.metadata.is_deleting() && old.status == new.status),
        }
    }

    /// Like [`Self::admits`], and also for the changes by which an operator lifts a refusal or a predicate.
    pub fn wakes(&self, old: Option<&Worker>, new: &Worker) -> bool {
        let old = old.filter(|old| old.metadata.uid == new.metadata.uid);
        let is_marked_anew =
            |old: &Worker| is_adopted(old) != is_adopted(new) || old.metadata.labels != new.metadata.labels;
        self.admits(old, new) || (old.is_some_and(is_marked_anew) && self.admits(None, new))
    }
}

/// Whether an operation is asked for or under way.
pub fn is_busy(worker: &Worker) -> bool {
    has_request(worker) || worker.metadata.is_deleting() || is_under_way(worker)
}

/// Whether the Worker's last operation has yet to succeed.
pub fn is_under_way(worker: &Worker) -> bool {
    worker.status.last_operation.is_none_or(|operation| operation.state != OperationState::Succeeded)
}

fn has_request(worker: &Worker) -> bool {
    handshake::is_request(Operation::from_annotation(worker.metadata.annotation(OPERATION_ANNOTATION)))
}

/// Why nothing may be done in a namespace, not even a deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Obstacle {
    #[strum(to_string = "the Shoot's Cluster does not exist")]
    NoCluster,
    #[strum(to_string = "the Shoot has failed")]
    ShootFailed,
}

/// What keeps the Workers of `namespace` from being acted on, given the Cluster of that name.
pub fn obstacle(namespace: &str, cluster: Option<&ShootCluster>) -> Option<Obstacle> {
    match cluster {
        None => namespace.starts_with("shoot-").then_some(Obstacle::NoCluster),
        Some(cluster) => cluster.spec.shoot.has_failed().then_some(Obstacle::ShootFailed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        testing::text,
        testing::{vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let mut cases = vectors("worker-predicates");
        cases.retain(|case| case.get("changedSince").is_none() || case.get("expectedToday").is_some());
        assert_eq!(cases.len(), 109);
        for case in cases {
            let input = &case["input"];
            let filter = WorkerFilter {
                types: vec![text(input, "/extensionType").into()],
                ignore_operation_annotation: input["ignoreOperationAnnotation"] == true,
            };
            let new: Worker = view(input["object"].clone());
            let old: Option<Worker> = input.get("oldObject").cloned().map(view);
            let cluster = input.get("cluster").cloned().map(view);
            // A watch has no generic events, and for a Worker that is gone there is nothing to ask.
            let admitted = matches!(text(input, "/event"), "create" | "update")
                && filter.admits(old.as_ref(), &new)
                && obstacle(&new.metadata.namespace, cluster.as_ref()).is_none();
            assert_eq!(admitted, case.get("expectedToday").unwrap_or(&case["expected"])["admit"], "{}", case["name"]);
        }
    }
}
