//! Which Workers are ours, and which of their changes ask for an operation.

use crate::resources::{
    extensions::{ShootCluster, Worker},
    gardener::{OPERATION_ANNOTATION, OperationState},
};

#[derive(Clone, Debug, Default)]
pub struct Predicates {
    pub worker_type: String,
    /// Act on changes of the spec and of the Cluster, instead of waiting for the gardenlet's annotation.
    pub ignore_operation_annotation: bool,
}

impl Predicates {
    pub fn is_ours(&self, worker: &Worker) -> bool {
        worker.spec.r#type == self.worker_type && matches!(worker.spec.class.as_str(), "" | "shoot")
    }

    /// Whether an operation is asked for or under way.
    pub fn is_busy(&self, worker: &Worker) -> bool {
        Self { ignore_operation_annotation: false, ..self.clone() }.admits(None, worker)
    }

    /// `old` is `None` for a Worker that is seen for the first time.
    pub fn admits(&self, old: Option<&Worker>, new: &Worker) -> bool {
        let is_requested =
            matches!(new.metadata.annotation(OPERATION_ANNOTATION), Some("reconcile" | "migrate" | "restore"));
        self.is_ours(new)
            && match old {
                _ if self.ignore_operation_annotation => {
                    old.is_none_or(|old| old.metadata.generation != new.metadata.generation)
                }
                None => is_requested || new.metadata.is_deleting() || is_under_way(new),
                // Our own status writes must not start the next round.
                Some(old) => is_requested || (new.metadata.is_deleting() && old.status == new.status),
            }
    }
}

pub fn is_under_way(worker: &Worker) -> bool {
    worker.status.last_operation.is_none_or(|operation| operation.state != OperationState::Succeeded)
}

/// Why nothing may be done in a namespace, not even a deletion.
pub fn obstacle(namespace: &str, cluster: Option<&ShootCluster>) -> Option<&'static str> {
    match cluster {
        None => namespace.starts_with("shoot-").then_some("the Shoot's Cluster does not exist"),
        Some(cluster) => cluster.spec.shoot.has_failed().then_some("the Shoot has failed"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        resources::json::text,
        testing::{vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let mut cases = vectors("worker-predicates");
        cases.retain(|case| case.get("changedSince").is_none() || case.get("expectedToday").is_some());
        assert_eq!(cases.len(), 109);
        for case in cases {
            let input = &case["input"];
            let predicates = Predicates {
                worker_type: text(input, "/extensionType").into(),
                ignore_operation_annotation: input["ignoreOperationAnnotation"] == true,
            };
            let (new, old): (Worker, Option<Worker>) =
                (view(input["object"].clone()), input.get("oldObject").cloned().map(view));
            let cluster = input.get("cluster").cloned().map(view);
            // A watch has no generic events, and for a Worker that is gone there is nothing to ask.
            let admitted = matches!(text(input, "/event"), "create" | "update")
                && predicates.admits(old.as_ref(), &new)
                && obstacle(&new.metadata.namespace, cluster.as_ref()).is_none();
            assert_eq!(admitted, case.get("expectedToday").unwrap_or(&case["expected"])["admit"], "{}", case["name"]);
        }
    }
}
