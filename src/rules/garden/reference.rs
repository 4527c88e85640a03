//! Which objects get the finalizer of controllers `shoot-reference`, `seed-reference` and
//! `controllerdeployment-reference`.
//!
//! A *referrer* names *targets*. A target has the finalizer so that it cannot vanish while it is needed. The referrer
//! has it too, so that it stays until its targets are released.

use serde_json::Value;

use crate::{
    resources::{
        Key, Meta, View,
        gardener::{self, referrers::Referrer},
    },
    rules::{conditions::name_some, metadata::MetaPatch},
};

/// All three controllers use this one finalizer, so none may remove it without asking the kinds of the others.
pub const FINALIZER: &str = "gardener.cloud/reference-protection";

/// The reason of the Event on a referrer.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    ReferenceMissing,
}

/// Whether a referrer needs its targets no more: it is being deleted, and no gardenlet still works on that.
pub fn has_let_go(referrer: &Meta) -> bool {
    referrer.is_deleting() && !referrer.has_finalizer(gardener::FINALIZER)
}

/// Whether `referrer` keeps the `T` with this key from being released.
pub fn needs<T: View>(referrer: &impl Referrer, target: &Key) -> bool {
    !has_let_go(referrer.meta()) && referrer.named::<T>().contains(target)
}

/// Whether a target has the finalizer or can still get it.
pub fn can_be_protected(target: &Meta) -> bool {
    !target.is_deleting() || target.has_finalizer(FINALIZER)
}

/// Whether there can be anything to do for a referrer.
pub fn is_concerned(referrer: &impl Referrer) -> bool {
    referrer.mentions().next().is_some() || referrer.meta().has_finalizer(FINALIZER)
}

/// Whether a change of a referrer can alter what is to be done for it.
pub fn referrer_differs<R: Referrer>(old: &R, new: &R) -> bool {
    protection_differs(old.meta(), new.meta())
        || has_let_go(old.meta()) != has_let_go(new.meta())
        || !old.mentions().eq(new.mentions())
}

/// Whether an object has got or lost the finalizer, or its deletion has begun.
pub fn protection_differs(old: &Meta, new: &Meta) -> bool {
    old.has_finalizer(FINALIZER) != new.has_finalizer(FINALIZER) || old.is_deleting() != new.is_deleting()
}

/// The patch for the referrer's own finalizer. As under Gardener, it gets that only once all its targets exist.
pub fn own_finalizer(referrer: &impl Referrer, has_all_targets: bool) -> Option<Value> {
    let patch = MetaPatch::new(referrer);
    if has_let_go(referrer.meta()) || referrer.mentions().next().is_none() {
        return patch.remove_finalizer(FINALIZER).build();
    }
    if has_all_targets { patch.add_finalizer(FINALIZER).build() } else { None }
}

/// Tells a user which targets, such as "Secret garden/a", cannot be protected.
pub fn explain_missing(targets: &[String]) -> String {
    format!(
        "These are named here but are missing or being deleted, so they cannot be protected: {}. Create them, or \
         correct their names",
        name_some(targets)
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{
            gardener::Shoot,
            kubernetes::{ConfigMap, Secret},
        },
        testing::view,
    };

    fn shoot(secrets: &[&str], finalizers: &[&str], is_deleting: bool) -> Shoot {
        let resources: Value =
            secrets.iter().map(|name| json!({"resourceRef": {"kind": "Secret", "name": name}})).collect();
        let deleted = is_deleting.then_some("2030-01-01T00:00:00Z");
        let metadata = json!({"namespace": "n", "finalizers": finalizers, "deletionTimestamp": deleted});
        view(json!({"metadata": metadata, "spec": {"resources": resources}}))
    }

    #[test]
    fn a_target_is_needed_until_the_gardenlet_has_deleted_the_referrer() {
        let target = Key::new("n", "a");
        assert!(needs::<Secret>(&shoot(&["a"], &[], false), &target));
        assert!(needs::<Secret>(&shoot(&["a"], &["gardener"], true), &target));
        assert!(!needs::<Secret>(&shoot(&["a"], &[FINALIZER, "example.com/own"], true), &target));
        assert!(!needs::<ConfigMap>(&shoot(&["a"], &[], false), &target));
        assert!(!needs::<Secret>(&shoot(&["a"], &[], false), &Key::new("garden", "a")));
    }

    #[test]
    fn a_referrer_has_the_finalizer_while_it_needs_targets() {
        for (referrer, has_all_targets, expected) in [
            (shoot(&["a"], &[], false), true, json!([FINALIZER])),
            (shoot(&["a"], &[], false), false, Value::Null),
            (shoot(&["a"], &[FINALIZER], false), false, Value::Null),
            (shoot(&[], &[], false), true, Value::Null),
            (shoot(&[], &[FINALIZER, "gardener"], false), true, json!(["gardener"])),
            (shoot(&["a"], &["gardener"], true), true, Value::Null),
            (shoot(&["a"], &[FINALIZER, "gardener"], true), true, Value::Null),
            (shoot(&["a"], &[FINALIZER], true), false, json!([])),
        ] {
            let patch = own_finalizer(&referrer, has_all_targets).unwrap_or_default();
            assert_eq!(patch["metadata"]["finalizers"], expected, "{referrer:?}");
        }
    }
}
