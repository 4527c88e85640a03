//! Which operation is run next for a Shoot or an extension resource.

use crate::resources::{
    Meta,
    annotations::OPERATION_ANNOTATION,
    full::{Typed, extensions::AnyExtension},
    gardener::{
        LastOperation, Operation,
        OperationState::{Aborted, Succeeded},
        OperationType::{self, Create, Delete, Migrate, Reconcile, Restore},
        Shoot,
    },
};

/// The operation that a Shoot is in, or would run next.
pub fn next(shoot: &Shoot) -> OperationType {
    match shoot.status.last_operation {
        _ if shoot.seed_names().count() > 1 => Migrate,
        Some(last) if last.is(Migrate, Succeeded) || last.is(Migrate, Aborted) => Restore,
        last => after(&shoot.metadata, last),
    }
}

/// The operation that an extension object is in, or would run next.
pub fn for_extension(object: &AnyExtension) -> OperationType {
    let last = object.last_operation();
    let last = last.map(|last| LastOperation { r#type: last.r#type, state: last.state, progress: last.progress });
    choose(object.requested_operation(), object.is_deleting(), last)
}

/// The operation that follows `last` for an object with this metadata.
pub fn after(object: &Meta, last: Option<LastOperation>) -> OperationType {
    choose(Operation::from_annotation(object.annotation(OPERATION_ANNOTATION)), object.is_deleting(), last)
}

fn choose(requested: Option<Operation>, is_deleting: bool, last: Option<LastOperation>) -> OperationType {
    match (requested, last) {
        (Some(Operation::Migrate), _) => Migrate,
        _ if is_deleting => Delete,
        (Some(Operation::Restore), _) => Restore,
        (_, None) => Create,
        (_, Some(last)) => {
            [Create, Migrate, Restore].into_iter().find(|it| last.is_unfinished(*it)).unwrap_or(Reconcile)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        resources::{FromJson, View, extensions::Worker},
        testing::{vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let cases = vectors("operation-type");
        assert!(cases.len() > 130);
        for case in cases {
            let of_extension =
                || for_extension(&AnyExtension::from_json(&Worker::KIND, case["input"]["extension"].clone()).unwrap());
            let actual = case["input"].get("shoot").map_or_else(of_extension, |shoot| next(&view(shoot.clone())));
            assert_eq!(actual.to_string(), case["expected"]["operationType"], "{}", case["name"]);
        }
    }
}
