//! The labels and finalizers that a binding puts on its credentials and Quotas.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    resources::{
        Key, Meta, View,
        gardener::bindings::{Binding, CredentialsBinding, SecretBinding, WorkloadIdentity},
        is_valid_name,
    },
    rules::{metadata::MetaPatch, references::Trust},
};

const PROVIDER_LABEL_PREFIX: &str = "provider.shoot.gardener.cloud/";
/// What Gardener once put on the Secret of a SecretBinding.
const OLD_FINALIZER: &str = "gardener.cloud/gardener";
const BINDING_LABELS: [&str; 2] = [SecretBinding::LABEL, CredentialsBinding::LABEL];

/// The merge patch that gives the credentials the binding's finalizer and labels, unless they have them.
pub fn hold_credentials<B: Binding>(binding: &B, credentials: &Meta) -> Option<Value> {
    let mut patch = MetaPatch::new(credentials).add_finalizer(B::FINALIZER).label(B::LABEL, Some("true"));
    // On an object that is being deleted, the new finalizer cannot take the old one's place.
    if !credentials.is_deleting() {
        patch = patch.remove_finalizer(OLD_FINALIZER);
    }
    if binding.credentials_kind() != WorkloadIdentity::KIND.name {
        let providers = binding.provider_types().split(',').map(str::trim);
        for provider in providers.filter(|provider| is_label_name(provider)) {
            patch = patch.label(&format!("{PROVIDER_LABEL_PREFIX}{provider}"), Some("true"));
        }
    }
    patch.build()
}

/// A label that Kubernetes refuses would cost the credentials their finalizer too.
fn is_label_name(name: &str) -> bool {
    name.len() <= 63 && is_valid_name(&name.to_ascii_lowercase().replace('_', "-"))
}

/// The merge patch that takes the marks of a binding of kind `B` off its credentials.
///
/// What both kinds of binding share stays while the other kind holds the credentials.
pub fn release_credentials<B: Binding>(credentials: &Meta) -> Option<Value> {
    let mut patch = MetaPatch::new(credentials).remove_finalizer(B::FINALIZER).label(B::LABEL, None);
    let is_held_by_other_kind =
        BINDING_LABELS.iter().any(|label| *label != B::LABEL && credentials.labels.get(label).is_some());
    if !is_held_by_other_kind {
        patch = patch.remove_finalizer(OLD_FINALIZER);
        for (label, _) in credentials.labels.iter().filter(|(label, _)| label.starts_with(PROVIDER_LABEL_PREFIX)) {
            patch = patch.label(label, None);
        }
    }
    patch.build()
}

/// The merge patch that marks a Quota as listed by a binding of kind `B`.
pub fn hold_quota<B: Binding>(quota: &Meta) -> Option<Value> {
    MetaPatch::new(quota).label(B::LABEL, Some("true")).build()
}

/// The merge patch that takes the mark of [`hold_quota`] off again.
pub fn release_quota<B: Binding>(quota: &Meta) -> Option<Value> {
    MetaPatch::new(quota).label(B::LABEL, None).build()
}

/// Whether `other` is another binding that names the same credentials as `binding`, or one of its Quotas.
pub fn overlaps<B: Binding>(binding: &B, other: &B) -> bool {
    other.meta().uid != binding.meta().uid
        && (has_same_credentials(binding, other) || other.quotas().iter().any(|it| binding.quotas().contains(it)))
}

/// Whether one of the bindings that remain names the credentials of `binding`, and may use them.
pub fn are_credentials_shared<B: Binding>(binding: &B, remaining: &[Arc<B>], trust: &Trust) -> bool {
    let key = binding.credentials_key();
    remaining.iter().any(|other| has_same_credentials(binding, other) && trust.follows(&**other, &key))
}

/// Those Quotas of `binding` that none of the bindings that remain lists and may use.
pub fn unshared_quotas<B: Binding>(binding: &B, remaining: &[Arc<B>], trust: &Trust) -> Vec<Key> {
    let mut quotas = binding.quotas();
    quotas.retain(|quota| !remaining.iter().any(|other| trust.quotas(&**other).contains(quota)));
    quotas
}

fn has_same_credentials<B: Binding>(binding: &B, other: &B) -> bool {
    binding.credentials_kind() == other.credentials_kind() && binding.credentials_key() == other.credentials_key()
}

/// Whether a change of credentials or of a Quota may have touched what a binding puts on them.
pub fn marks_differ(old: &Meta, new: &Meta) -> bool {
    old.labels != new.labels || old.finalizers != new.finalizers
}

/// Whether a binding of kind `B` has marked these credentials or this Quota.
pub fn is_marked_by<B: Binding>(meta: &Meta) -> bool {
    meta.labels.get(B::LABEL).is_some() || meta.has_finalizer(B::FINALIZER)
}

/// Whether some binding names these credentials or this Quota.
pub fn is_bound(meta: &Meta) -> bool {
    BINDING_LABELS.iter().any(|label| meta.labels.get(label).is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn only_providers_that_make_a_label_get_one() {
        let binding: SecretBinding =
            view(json!({"provider": {"type": format!("aws, My_Cloud,,<name>,a/b,-a,{}", "a".repeat(64))}}));
        let patch = hold_credentials(&binding, &Meta::default()).unwrap();
        let labels = patch["metadata"]["labels"].as_object().unwrap().keys();
        let providers: Vec<_> = labels.filter_map(|it| it.strip_prefix(PROVIDER_LABEL_PREFIX)).collect();
        assert_eq!(providers, ["My_Cloud", "aws"]);
    }

    #[test]
    fn credentials_of_another_kind_are_other_credentials_whatever_their_name() {
        let binding = |uid: &str, kind: &str, quota: &str| -> Arc<CredentialsBinding> {
            Arc::new(view(json!({
                "metadata": {"namespace": "garden-dev", "uid": uid},
                "credentialsRef": {"kind": kind, "name": "cloud"},
                "quotas": [{"name": quota}],
            })))
        };
        let leaving = binding("1", "Secret", "trial");
        for (other, shares_credentials, released_quotas) in [
            (binding("2", "Secret", "cloud"), true, 1),
            (binding("2", "InternalSecret", "trial"), false, 0),
            (binding("2", "WorkloadIdentity", "cloud"), false, 1),
        ] {
            assert_eq!(overlaps(&*leaving, &other), shares_credentials || released_quotas == 0);
            let remaining = [other];
            assert_eq!(are_credentials_shared(&*leaving, &remaining, &Trust::default()), shares_credentials);
            assert_eq!(unshared_quotas(&*leaving, &remaining, &Trust::default()).len(), released_quotas);
        }
        assert!(!overlaps(&*leaving, &leaving));
    }
}
