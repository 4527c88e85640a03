//! The labels on a seed's namespaces by which controllers `seed` and `shoot` tell each other how far they are.

use crate::resources::{
    full::{AnyObject, Typed},
    gardener::ROLE_LABEL,
};

/// On the namespace `garden`, once the seed has had all that a complete control plane needs. It is never removed, so
/// that a passing fault of the seed does not rebuild every control plane on it.
pub const PREPARED_LABEL: &str = "espalier.dev/prepared";
/// On a namespace, once its network policies are there. Only then may its Pods get labels that policies select.
pub const POLICIES_LABEL: &str = "espalier.dev/network-policies";
/// On a control plane's namespace, once all its Pods have such labels. Only then is other traffic denied.
pub const ISOLATED_LABEL: &str = "espalier.dev/isolated";

/// The label and value by which an operator marks the namespace of an extension. No control plane can reach another.
pub const EXTENSION_LABEL: (&str, &str) = (ROLE_LABEL, "extension");

/// Whether a seed has been prepared, according to its namespace `garden`.
pub fn is_prepared(garden_namespace: Option<&AnyObject>) -> bool {
    garden_namespace.is_some_and(|namespace| has(namespace, PREPARED_LABEL))
}

/// Whether a namespace has one of these labels.
pub fn has(namespace: &impl Typed, label: &str) -> bool {
    namespace.label(label) == Some("true")
}
