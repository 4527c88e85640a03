//! The signals of one of Gardener's Seeds.

use jiff::Timestamp;

use super::{
    conditions,
    level::{Attention, Level, Reach},
};
use crate::resources::{
    annotations::EMERGENCY_STOP_ANNOTATION,
    gardener::{
        OperationState, Seed,
        conditions::{BACKUP_BUCKETS_READY, GARDENLET_READY},
        shoot_status::{ConditionReport, reports},
    },
};

/// The most urgent of a Seed's signals.
pub fn judge(seed: &Seed, reach: Reach, now: Timestamp) -> Attention {
    let Seed { metadata, status, .. } = seed;
    let mut signals = Vec::new();
    if let Reach::Silent(since) = reach {
        signals.push(Attention::new(Level::Failing, "Its API server does not answer", since));
    }
    if let Some(end) = status.client_certificate_expiration_timestamp.filter(|end| *end < now) {
        signals.push(Attention::new(Level::Failing, "Its gardenlet's certificate has expired", Some(end)));
    }
    let mut amiss = reports(&status.conditions).into_vec();
    amiss.sort_by_key(|report| *report.r#type != *GARDENLET_READY);
    signals.extend(amiss.iter().filter_map(|report| condition(seed, report, now)));
    if metadata.is_annotated_true(EMERGENCY_STOP_ANNOTATION) {
        signals.push(Attention::new(
            Level::Stuck,
            "It has an emergency stop, so none of its Shoots is reconciled",
            None,
        ));
    }
    signals.extend(status.last_operation.as_ref().and_then(|last| match last.state {
        OperationState::Succeeded => None,
        OperationState::Error | OperationState::Failed => {
            Some(Attention::new(Level::Failing, last.description.clone(), last.last_update_time))
        }
        _ => Some(Attention::under_way(last.description.clone(), last.last_update_time, now)),
    }));
    if metadata.is_deleting() {
        let cause = format!("Its deletion waits for {}", metadata.finalizers.join(", "));
        signals.push(Attention::under_way(cause, metadata.deletion_timestamp, now));
    }
    if status.conditions.iter().all(|condition| condition.r#type != GARDENLET_READY) {
        signals.push(Attention::new(Level::Unknown, "No gardenlet has reported on it", metadata.creation_timestamp));
    }
    match Attention::most_urgent(signals) {
        Some(most_urgent) => most_urgent,
        None if reach == Reach::NotConnected => {
            Attention::new(Level::Unknown, "It is not connected, so only its gardenlet's report was checked", None)
        }
        None => Attention::default(),
    }
}

/// Judges one condition that is not as it should be. `None` if that means nothing for this Seed.
pub fn condition(seed: &Seed, report: &ConditionReport, now: Timestamp) -> Option<Attention> {
    let reconciled = seed.status.last_operation.as_ref().and_then(|last| last.last_update_time);
    let judged = conditions::judge(report, reconciled, now);
    match &*report.r#type {
        BACKUP_BUCKETS_READY if seed.spec.backup.is_none() => None,
        // Gardener never calls it False. Unknown means that the heartbeat has stopped.
        GARDENLET_READY if judged.level == Level::Unknown => Some(Attention { level: Level::Failing, ..judged }),
        _ => Some(judged),
    }
}
