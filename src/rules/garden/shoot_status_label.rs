//! The one word for a Shoot's health that its status label carries.

use crate::{
    resources::gardener::{OperationState, OperationType, Shoot, conditions::Status},
    rules::fleet::Health,
};

/// The value that the Shoot's status label is to have.
pub fn label(shoot: &Shoot) -> &'static str {
    health(shoot).name()
}

/// Sums up the Shoot's last operation, its errors and its conditions.
pub fn health(shoot: &Shoot) -> Health {
    let Some(operation) = shoot.status.last_operation else { return Health::Healthy };
    // Conditions mean nothing while the cluster does not exist yet, or is being taken apart.
    let ignores_conditions =
        operation.r#type == OperationType::Delete || operation.is_unfinished(OperationType::Create);
    let has_errors = !shoot.status.last_errors.is_empty();
    let worst = match operation.state {
        _ if ignores_conditions => has_errors.then_some(Status::False),
        OperationState::Processing if has_errors => Some(Status::False),
        OperationState::Processing | OperationState::Succeeded => {
            shoot.status.conditions.iter().map(|it| it.status).max()
        }
        _ => Some(Status::False),
    };
    worst.map(Health::from).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{vectors, view};

    #[test]
    fn vectors_pass() {
        let cases = vectors("shoot-status");
        assert_eq!(cases.len(), 86);
        for case in cases {
            assert_eq!(label(&view(case["input"]["shoot"].clone())), case["expected"]["status"], "{}", case["name"]);
        }
    }
}
