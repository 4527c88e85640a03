//! The numbers and the words by which gardener-metrics-exporter reports states.

use crate::resources::gardener::{OperationState, OperationType, conditions::Status};

/// An object that has a last operation gets a sample for each of these.
pub const OPERATIONS: [OperationType; 5] = [
    OperationType::Create,
    OperationType::Reconcile,
    OperationType::Delete,
    OperationType::Migrate,
    OperationType::Restore,
];

/// The value of a condition's sample.
pub fn condition(status: Status) -> i64 {
    match status {
        Status::Unknown => -1,
        Status::False => 0,
        Status::True => 1,
        Status::Progressing => 2,
    }
}

/// The value of an operation's sample.
pub fn operation(state: OperationState) -> i64 {
    match state {
        OperationState::Unknown => 0,
        OperationState::Succeeded => 1,
        OperationState::Processing => 2,
        OperationState::Pending => 3,
        OperationState::Aborted => 4,
        OperationState::Error => 5,
        OperationState::Failed => 6,
    }
}

/// A label's value for a flag.
pub fn flag(is_set: bool) -> &'static str {
    if is_set { "true" } else { "false" }
}

/// The value of a count's sample.
pub fn count(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
