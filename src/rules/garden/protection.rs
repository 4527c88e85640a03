//! The labels and finalizers that a binding puts on its credentials and Quotas.

use serde_json::Value;

use crate::{
    resources::{
        Meta, Object,
        gardener::bindings::{Binding, CredentialsBinding, SecretBinding, WorkloadIdentity},
        is_valid_name,
    },
    rules::metadata::MetaPatch,
};

const PROVIDER_LABEL_PREFIX: &str = "provider.shoot.gardener.cloud/";
/// What Gardener once put on the Secret of a SecretBinding.
const OLD_FINALIZER: &str = "gardener.cloud/gardener";
const BINDING_LABELS: [&str; 2] = [SecretBinding::LABEL, CredentialsBinding::LABEL];

pub fn hold_credentials<B: Binding>(binding: &B, credentials: &Meta) -> Option<Value> {
    let mut patch = MetaPatch::of(credentials).add_finalizer(B::FINALIZER).label(B::LABEL, Some("true"));
    // On an object that is being deleted, the new finalizer cannot take the old one's place.
    if !credentials.is_deleting() {
        patch = patch.remove_finalizer(OLD_FINALIZER);
    }
    if binding.credentials().0 != WorkloadIdentity::KIND.name {
        for provider in binding.provider_types().split(',').map(str::trim).filter(|provider| is_label_name(provider)) {
            patch = patch.label(&format!("{PROVIDER_LABEL_PREFIX}{provider}"), Some("true"));
        }
    }
    patch.build()
}

/// A label that Kubernetes refuses would cost the credentials their finalizer too.
fn is_label_name(name: &str) -> bool {
    name.len() <= 63 && is_valid_name(&name.to_ascii_lowercase().replace('_', "-"))
}

/// What both kinds of binding share stays while the other kind holds the credentials.
pub fn release_credentials<B: Binding>(credentials: &Meta) -> Option<Value> {
    let mut patch = MetaPatch::of(credentials).remove_finalizer(B::FINALIZER).label(B::LABEL, None);
    if !BINDING_LABELS.iter().any(|label| *label != B::LABEL && credentials.labels.get(label).is_some()) {
        patch = patch.remove_finalizer(OLD_FINALIZER);
        for (label, _) in credentials.labels.iter().filter(|(label, _)| label.starts_with(PROVIDER_LABEL_PREFIX)) {
            patch = patch.label(label, None);
        }
    }
    patch.build()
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
}
