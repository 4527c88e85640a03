//! KKP's contract for a Cluster controller: whom it may touch, and how it reports.

use super::{
    lifecycle::CLOUD_RECONCILED,
    status_edit::{ConditionUpdate, StatusEdit},
};
use crate::resources::kubermatic::{Cluster, WORKER_NAME_LABEL};

/// An old release of KKP wrote the cloud condition under this key.
const MISSPELT_CLOUD_RECONCILED: &str = "CloudControllerReconcilledSuccessfully";

/// Why a controller leaves a Cluster alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Skip {
    /// The Cluster's `worker-name` label is not the controller's worker name.
    OtherWorker,
    /// The Cluster has `spec.pause` set.
    Paused,
}

/// Why the controllers with this worker name must leave the Cluster alone, if they must.
pub fn reason_to_skip(cluster: &Cluster, worker_name: &str) -> Option<Skip> {
    if cluster.metadata.labels.get(WORKER_NAME_LABEL).unwrap_or_default() == worker_name {
        cluster.spec.pause.then_some(Skip::Paused)
    } else {
        Some(Skip::OtherWorker)
    }
}

/// The edit that reports a reconcile. It succeeded only if it neither failed nor asked to run again.
pub fn report(condition_type: &str, succeeded: bool) -> StatusEdit {
    let mut edit = StatusEdit::default();
    if !condition_type.is_empty() {
        edit.set_conditions.push(ConditionUpdate::new(condition_type, succeeded, "", ""));
    }
    if condition_type == CLOUD_RECONCILED {
        edit.remove_conditions.push(MISSPELT_CLOUD_RECONCILED.to_owned());
    }
    edit
}
