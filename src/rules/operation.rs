//! Which operation a Shoot's seed runs next.

use crate::resources::gardener::{OperationState, OperationType, Shoot};

pub fn next(shoot: &Shoot) -> OperationType {
    use OperationType::{Create, Delete, Migrate, Reconcile, Restore};
    match shoot.status.last_operation {
        _ if shoot.seed_names().count() > 1 => Migrate,
        Some(last)
            if last.r#type == Migrate && matches!(last.state, OperationState::Succeeded | OperationState::Aborted) =>
        {
            Restore
        }
        _ if shoot.metadata.is_deleting() => Delete,
        None => Create,
        Some(last) => [Create, Migrate, Restore].into_iter().find(|it| last.is_unfinished(*it)).unwrap_or(Reconcile),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{vectors, view};

    #[test]
    fn vectors_of_shoots_pass() {
        let mut cases = vectors("operation-type");
        cases.retain(|case| case["input"].get("shoot").is_some());
        assert_eq!(cases.len(), 82);
        for case in cases {
            let expected = &case.get("expectedToday").unwrap_or(&case["expected"])["operationType"];
            assert_eq!(&format!("{:?}", next(&view(case["input"]["shoot"].clone()))), expected, "{}", case["name"]);
        }
    }
}
