//! What Gardener's API server makes of a change to a Shoot: refusals, and requests in annotations.

use serde_json::{Value, json};

use crate::{
    error::{Error, Result},
    resources::{
        extensions::FORCE_DELETION_ANNOTATION,
        gardener::{
            OPERATION_ANNOTATION, OperationType, Shoot,
            conditions::{ShootCondition, ShootConditionType, Status},
        },
        json,
    },
    rules::commands::{RECONCILE, RETRY},
};

/// A webhook cannot set the generation, but a change to any field outside `metadata` raises it.
const REQUEST_COUNT: &str = "simulatedRequestCount";

pub fn check(old: &Shoot, new: &Shoot) -> Result<()> {
    let is_under_way =
        old.operation_type() == Some(OperationType::Migrate) || old.is_unfinished(OperationType::Restore);
    if is_under_way && ![old.spec.seed_name.as_str(), ""].contains(&new.spec.seed_name.as_str()) {
        return Err(Error::invalid(
            "spec.seedName",
            "cannot change during a migration; wait for the restore to succeed",
        ));
    }
    let impossible = ShootCondition { r#type: ShootConditionType::HibernationPossible, status: Status::False };
    if new.spec.hibernation.enabled && !old.spec.hibernation.enabled && old.status.constraints.contains(&impossible) {
        return Err(Error::invalid(
            "spec.hibernation.enabled",
            "cannot be set while constraint HibernationPossible is False",
        ));
    }
    Ok(())
}

/// Turns `reconcile`, `retry` and a forced deletion into a new generation. One that does not apply stays.
pub fn take_requests(shoot: Value, new: &Shoot, old: &Shoot, old_json: &Value) -> Value {
    let applying = old.status.last_operation.map(|_| if old.has_failed() { RETRY } else { RECONCILE });
    let (taken, left): (Vec<&str>, Vec<&str>) = new.requested_operations().partition(|it| Some(*it) == applying);
    let is_forced = |shoot: &Shoot| shoot.metadata.is_annotated_true(FORCE_DELETION_ANNOTATION);
    let is_request = !taken.is_empty() || (is_forced(new) && !is_forced(old));
    let count = json::number(old_json, &format!("/{REQUEST_COUNT}")).saturating_add(is_request.into());
    let shoot = json::merged(shoot, &json!({REQUEST_COUNT: (count > 0).then_some(count)}));
    if taken.is_empty() {
        return shoot;
    }
    json::merged(
        shoot,
        &json!({"metadata": {"annotations": {OPERATION_ANNOTATION: (!left.is_empty()).then(|| left.join(";"))}}}),
    )
}
