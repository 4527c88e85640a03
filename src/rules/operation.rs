//! Which operation is run next for a Shoot or an extension resource.

use crate::resources::{
    Meta,
    gardener::{
        LastOperation, OPERATION_ANNOTATION,
        OperationState::{Aborted, Succeeded},
        OperationType::{self, Create, Delete, Migrate, Reconcile, Restore},
        Shoot,
    },
};

pub fn next(shoot: &Shoot) -> OperationType {
    match shoot.status.last_operation {
        _ if shoot.seed_names().count() > 1 => Migrate,
        Some(last) if last.is(Migrate, Succeeded) || last.is(Migrate, Aborted) => Restore,
        last => after(&shoot.metadata, last),
    }
}

pub fn after(object: &Meta, last: Option<LastOperation>) -> OperationType {
    match (object.annotation(OPERATION_ANNOTATION), last) {
        (Some("migrate"), _) => Migrate,
        _ if object.is_deleting() => Delete,
        (Some("restore"), _) => Restore,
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
        resources::extensions::Worker,
        testing::{vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let cases = vectors("operation-type");
        assert!(cases.len() > 130);
        for case in cases {
            let of_extension = || {
                let worker: Worker = view(case["input"]["extension"].clone());
                after(&worker.metadata, worker.status.last_operation)
            };
            let actual = case["input"].get("shoot").map_or_else(of_extension, |shoot| next(&view(shoot.clone())));
            assert_eq!(format!("{actual:?}"), case["expected"]["operationType"], "{}", case["name"]);
        }
    }
}
