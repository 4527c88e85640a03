//! The annotation without which Gardener's API server deletes no Shoot and no Project.
//!
//! Espalier marks a confirmation that it gives as its own. If the deletion does not follow, it can then take that one
//! back, even after a restart, and leave a user's alone.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    resources::{
        Meta,
        annotations::{CONFIRMATION_ANNOTATION, OWN_CONFIRMATION_ANNOTATION, TIMESTAMP_ANNOTATION},
        json,
    },
    rules::metadata::MetaPatch,
};

/// The merge patch that confirms the object's deletion, unless someone has done so already.
pub fn confirm(object: &Meta, now: Timestamp) -> Option<Value> {
    if object.is_annotated_true(CONFIRMATION_ANNOTATION) {
        return None;
    }
    annotate(object, Some("true"), now)
}

/// Like [`confirm`], but it notes no time on the object.
pub fn confirm_undated(object: &Meta) -> Option<Value> {
    if object.is_annotated_true(CONFIRMATION_ANNOTATION) {
        return None;
    }
    let patch = MetaPatch::new(object).annotation(CONFIRMATION_ANNOTATION, Some("true"));
    patch.annotation(OWN_CONFIRMATION_ANNOTATION, Some("true")).build()
}

/// The merge patch that takes Espalier's own confirmation back from an object that still stands.
pub fn withdraw(object: &Meta, now: Timestamp) -> Option<Value> {
    if !is_ours(object) || object.is_deleting() {
        return None;
    }
    annotate(object, None, now)
}

/// Whether a change is Espalier's giving or withdrawing a confirmation.
///
/// Such a change must not wake the controller that made it, or a deletion that is refused would be tried without pause.
pub fn is_own_change(old: &Meta, new: &Meta) -> bool {
    is_ours(old) != is_ours(new)
}

fn is_ours(object: &Meta) -> bool {
    object.annotation(OWN_CONFIRMATION_ANNOTATION).is_some()
}

fn annotate(object: &Meta, value: Option<&str>, now: Timestamp) -> Option<Value> {
    MetaPatch::new(object)
        .annotation(CONFIRMATION_ANNOTATION, value)
        .annotation(OWN_CONFIRMATION_ANNOTATION, value)
        .annotation(TIMESTAMP_ANNOTATION, Some(&json::time(now)))
        .build()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::gardener::Shoot, testing::view};

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn meta(object: &Value) -> Meta {
        view::<Shoot>(object.clone()).metadata
    }

    #[test]
    fn only_our_own_confirmation_is_withdrawn() {
        let ours = confirm(&Meta::default(), NOW).unwrap();
        assert!(meta(&ours).is_annotated_true(CONFIRMATION_ANNOTATION));
        let withdrawn = json::merged(ours.clone(), &withdraw(&meta(&ours), NOW).unwrap());
        assert_eq!(withdrawn, json!({"metadata": {"annotations": {TIMESTAMP_ANNOTATION: NOW}}}));
        assert!(is_own_change(&meta(&ours), &meta(&withdrawn)));

        let users = meta(&json!({"metadata": {"annotations": {CONFIRMATION_ANNOTATION: "True"}}}));
        assert_eq!([confirm(&users, NOW), withdraw(&users, NOW)], [None, None]);
        assert!(!is_own_change(&Meta::default(), &users));

        let deleting = json::merged(ours, &json!({"metadata": {"deletionTimestamp": NOW}}));
        assert_eq!(withdraw(&meta(&deleting), NOW), None);
    }
}
