//! What a cluster's own metadata and status record of its past.

use super::strand::{Entry, Source, Strand};
use crate::{
    resources::{
        full::{
            ObjectMeta, Time, Typed,
            status::{CommonStatus, Condition, StatusOnly},
        },
        gardener::{
            OperationState,
            conditions::{EMERGENCY_STOP, Status},
        },
        kubermatic::Cluster,
    },
    rules::{
        attention::{self, with_codes},
        kubermatic::lifecycle,
    },
};

/// Gardener's API server notes the creator of a Shoot here.
const CREATOR_ANNOTATION: &str = "gardener.cloud/created-by";
const CONDITIONS_NOTE: &str = "A condition keeps only its last change.";

/// The creation and the deletion of a Shoot.
pub fn shoot_lifecycle(shoot: &StatusOnly) -> Strand {
    lifecycle(&shoot.metadata, shoot.annotation(CREATOR_ANNOTATION).unwrap_or_default())
}

/// The creation and the deletion of any object.
pub fn lifecycle(metadata: &ObjectMeta, creator: &str) -> Strand {
    let created = entry(metadata.creation_timestamp.as_ref(), "It was created").map(|entry| entry.by(creator));
    let deleted = entry(metadata.deletion_timestamp.as_ref(), "Its deletion was asked for");
    Strand::new(Source::Lifecycle, created.into_iter().chain(deleted), "The object keeps these for its whole life.")
}

/// A Shoot's last operation, with its errors.
pub fn operation(status: &CommonStatus) -> Strand {
    let last = status.last_operation.as_ref().and_then(|last| {
        let message = format!("{} {} at {}%: {}", last.r#type, last.state, last.progress, last.description);
        Some(entry(last.last_update_time.as_ref(), &message)?.warning_if(is_bad(last.state)))
    });
    let errors = status.last_errors.iter().filter_map(|error| {
        Some(entry(error.last_update_time.as_ref(), &with_codes(&error.description, &error.codes))?.warning_if(true))
    });
    Strand::new(
        Source::Operation,
        last.into_iter().chain(errors),
        "A Shoot keeps only its last operation. Earlier ones show in its Events.",
    )
}

/// A Shoot's last maintenance.
pub fn maintenance(status: &CommonStatus) -> Strand {
    let last = status.last_maintenance.as_ref().and_then(|last| {
        let words = [last.description.as_str(), last.failure_reason.as_deref().unwrap_or_default()].join(" ");
        let message = format!("Maintenance {}: {words}", last.state);
        Some(entry(last.triggered_time.as_ref(), &message)?.warning_if(is_bad(last.state)))
    });
    Strand::new(Source::Maintenance, last, "A Shoot keeps only its last maintenance that had something to report.")
}

/// When each of a Shoot's conditions and constraints last changed.
pub fn shoot_conditions(status: &CommonStatus) -> Strand {
    let change = |Condition { r#type, status, message, codes, last_transition_time, .. }: &Condition| {
        let status = status.unwrap_or(Status::Unknown);
        let words = with_codes(message.as_deref().unwrap_or_default(), codes);
        let is_bad = if r#type == EMERGENCY_STOP { status == Status::True } else { status > Status::Progressing };
        Some(entry(last_transition_time.as_ref(), &format!("{type} became {status}: {words}"))?.warning_if(is_bad))
    };
    Strand::new(
        Source::Condition,
        status.conditions.iter().chain(&status.constraints).filter_map(change),
        CONDITIONS_NOTE,
    )
}

/// When each of a KKP Cluster's conditions last changed.
pub fn cluster_conditions(cluster: &Cluster) -> Strand {
    let others = cluster.status.conditions.iter().filter(|(r#type, _)| *r#type != lifecycle::UPDATE_PROGRESS);
    let changes = others.filter_map(|(r#type, condition)| {
        let message = format!("{type} became {}: {}", condition.status, condition.message);
        let is_bad = lifecycle::reports_success(r#type) && !condition.is_true();
        Some(Entry::at(attention::cluster::since(condition), &message)?.warning_if(is_bad))
    });
    Strand::new(Source::Condition, changes, CONDITIONS_NOTE)
}

/// The last step of a KKP Cluster's last update of Kubernetes.
pub fn cluster_update(cluster: &Cluster) -> Strand {
    let progress = cluster.status.conditions.get(lifecycle::UPDATE_PROGRESS);
    let step =
        progress.and_then(|it| Entry::at(it.last_heartbeat_time, &format!("Update {}: {}", it.reason, it.message)));
    Strand::new(Source::Operation, step, "A Cluster keeps only the last step of its last update.")
}

fn entry(time: Option<&Time>, message: &str) -> Option<Entry> {
    Entry::at(time.map(|time| time.0), message)
}

fn is_bad(state: OperationState) -> bool {
    matches!(state, OperationState::Error | OperationState::Failed | OperationState::Aborted)
}
