//! KKP's conditions and status edits, which Clusters and the other kinds share.

use prost_types::Struct;

use crate::{
    api::{convert, proto},
    error::Result,
    resources::kubermatic::Conditions,
    rules::kubermatic::status_edit::{ConditionUpdate, StatusEdit},
};

/// The edit that the fields of a patch request stand for.
pub fn status_edit(set: Vec<proto::ConditionUpdate>, remove: Vec<String>, patch: Option<Struct>) -> Result<StatusEdit> {
    let update = |proto::ConditionUpdate { r#type, status, reason, message }| ConditionUpdate {
        r#type,
        status,
        reason,
        message,
    };
    Ok(StatusEdit {
        set_conditions: set.into_iter().map(update).collect(),
        remove_conditions: remove,
        patch: convert::to_json("patch", patch.unwrap_or_default())?,
    })
}

/// Conditions as the API sends them: a list, sorted by type.
pub fn conditions(conditions: &Conditions) -> Vec<proto::Condition> {
    (conditions.iter())
        .map(|(r#type, condition)| proto::Condition {
            r#type: r#type.clone(),
            status: condition.status.clone(),
            reason: condition.reason.clone(),
            message: condition.message.clone(),
            kubermatic_version: condition.kubermatic_version.clone(),
            last_heartbeat_time: convert::time(condition.last_heartbeat_time),
            last_transition_time: convert::time(condition.last_transition_time),
        })
        .collect()
}
