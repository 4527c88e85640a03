//! Moves a Shoot from its SecretBinding to a CredentialsBinding.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::ObjectReference;

use crate::{
    error::Error,
    resources::{
        Key,
        full::{self, Typed},
        gardener::{
            Shoot,
            bindings::{Binding, CredentialsBinding, SecretBinding},
        },
    },
};

/// Gardener's mark on a binding that maintenance has made, both as its label's value and as the start of its name.
const MIGRATED: &str = "force-migrated";
const STATUS_LABEL: &str = "credentialsbinding.gardener.cloud/status";

/// Whether a Shoot that moves from `old` to `new` keeps its credentials and its Quotas.
pub fn is_equivalent(old: &SecretBinding, new: &CredentialsBinding) -> bool {
    !new.metadata.is_deleting()
        && new.credentials() == old.credentials()
        && BTreeSet::from_iter(new.quotas()) == BTreeSet::from_iter(old.quotas())
}

/// The CredentialsBinding to create where no equivalent one exists.
pub fn migrated(old: &full::gardener::SecretBinding) -> full::gardener::CredentialsBinding {
    let Key { namespace, name } = old.key();
    let secret_namespace = old.secret_ref.namespace.clone().filter(|namespace| !namespace.is_empty());
    let mut new = full::gardener::CredentialsBinding {
        metadata: full::metadata(&Key::new(&namespace, format!("{MIGRATED}-{name}"))),
        provider: old.provider.clone().unwrap_or_default(),
        credentials_ref: ObjectReference {
            api_version: Some("v1".into()),
            kind: Some("Secret".into()),
            namespace: secret_namespace.or(Some(namespace)),
            name: old.secret_ref.name.clone(),
            ..ObjectReference::default()
        },
        quotas: old.quotas.clone(),
    };
    new.set_label(STATUS_LABEL, MIGRATED);
    new
}

/// Whether the API server has refused the Shoot's new CredentialsBinding only because its cache lacks that yet.
///
/// Maintenance has just read or made the binding, so this refusal passes. That of a binding which the Shoot named
/// before does not.
pub fn is_not_yet_seen(shoot: &Shoot, refusal: &Error) -> bool {
    let words = refusal.to_string().to_lowercase();
    shoot.spec.credentials_binding_name.is_empty()
        && words.contains("credentialsbinding")
        && words.contains("\" not found")
}
