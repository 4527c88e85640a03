//! Protects a SecretBinding or CredentialsBinding while Shoots use it, and with it what it names.

use std::sync::Arc;

use super::{
    Garden, Read,
    cluster::Listing,
    edits::{self, MetadataRule},
    finalizers,
    protection::{self, names},
};
use crate::{
    error::{Error, Refusal, Result},
    operations::Outcome,
    resources::{
        Key, Meta, View,
        gardener::{
            FINALIZER, Shoot,
            bindings::{Binding, InternalSecret, Quota, WorkloadIdentity},
        },
        kubernetes::Secret,
    },
    rules::garden::{bindings, protection::Reason},
};

/// Reconciles one binding of kind `B`.
pub async fn reconcile<B: Binding>(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(binding) = garden.cached::<B>(key)? else { return Ok(Outcome::gone()) };
    let has_finalizer = binding.meta().has_finalizer(FINALIZER);
    if binding.meta().is_deleting() {
        return if has_finalizer { finalize(garden, &*binding).await } else { Ok(Outcome::released()) };
    }
    if !has_finalizer {
        return finalizers::add_and_return::<B>(garden, key, FINALIZER).await;
    }
    hold(garden, &*binding).await?;
    Ok(protection::protected())
}

/// The Shoots that use a binding.
pub(super) fn shoots_using<'a, B: Binding>(garden: &'a Garden, read: Read, binding: &'a B) -> Listing<'a, Shoot> {
    let Meta { namespace, name, .. } = binding.meta();
    garden.list(read, Some(namespace), move |shoot: &Shoot| B::name_in(shoot) == name)
}

/// Marks the binding's Quotas and credentials.
async fn hold<B: Binding>(garden: &Garden, binding: &B) -> Result<()> {
    for quota in binding.quotas() {
        edits::patch_metadata::<Quota>(garden, &quota, &bindings::hold_quota::<B>).await?;
    }
    let kind = binding.credentials_kind();
    let key = binding.credentials_key();
    let rule = |credentials: &Meta| bindings::hold_credentials(binding, credentials);
    if patch_credentials(garden, Read::Cached, kind, &key, &rule).await? {
        return Ok(());
    }
    Err(Refusal::CredentialsMissing.because(format!(
        "{} {} names the {kind:.40} {key}, which does not exist; create it",
        B::KIND.name,
        binding.meta().key()
    )))
}

/// Lets the binding go once no Shoot uses it, and first takes off the marks that no other binding needs.
async fn finalize<B: Binding>(garden: &Garden, binding: &B) -> Result<Outcome> {
    let referrers = |read| vec![names(shoots_using(garden, read, binding))];
    if let Some(message) = protection::obstacle(&B::KIND, &referrers).await? {
        return Ok(Outcome::warning(Reason::ResourceReferenced, message));
    }
    let remaining = remaining_bindings(garden, binding).await?;
    if !bindings::are_credentials_shared(binding, &remaining) {
        let rule = bindings::release_credentials::<B>;
        patch_credentials(garden, Read::Live, binding.credentials_kind(), &binding.credentials_key(), &rule).await?;
    }
    for quota in bindings::unshared_quotas(binding, &remaining) {
        edits::patch_live_metadata(garden, &Quota::KIND, &quota, &bindings::release_quota::<B>).await?;
    }
    finalizers::remove(garden, binding, FINALIZER).await?;
    Ok(Outcome::released())
}

/// The other bindings that name something that `binding` does. One that is being deleted counts while a Shoot uses it.
async fn remaining_bindings<B: Binding>(garden: &Garden, binding: &B) -> Result<Vec<Arc<B>>> {
    let mut remaining = Vec::new();
    for other in garden.list(Read::Live, None, |other: &B| bindings::overlaps(binding, other)).await? {
        if !other.meta().is_deleting() || !shoots_using(garden, Read::Live, &*other).await?.is_empty() {
            remaining.push(other);
        }
    }
    Ok(remaining)
}

/// Patches the metadata of credentials of whichever kind, and returns whether they exist.
async fn patch_credentials(
    garden: &Garden,
    read: Read,
    kind: &str,
    key: &Key,
    rule: &MetadataRule<'_>,
) -> Result<bool> {
    let exists = if kind == Secret::KIND.name {
        patch_if_present::<Secret>(garden, read, key, rule).await
    } else if kind == InternalSecret::KIND.name {
        patch_if_present::<InternalSecret>(garden, read, key, rule).await
    } else if kind == WorkloadIdentity::KIND.name {
        patch_if_present::<WorkloadIdentity>(garden, read, key, rule).await
    } else {
        Ok(false)
    };
    match exists {
        // A namespace that cannot exist holds nothing, and must not block the binding's deletion.
        Err(Error::Invalid { .. }) => Ok(false),
        other => other,
    }
}

async fn patch_if_present<K: View>(garden: &Garden, read: Read, key: &Key, rule: &MetadataRule<'_>) -> Result<bool> {
    let mut credentials = garden.get::<K>(read, key).await?;
    if credentials.is_none() && read == Read::Cached {
        // The binding's watch may be ahead of that of its credentials.
        credentials = garden.get::<K>(Read::Live, key).await?;
    }
    let Some(credentials) = credentials else { return Ok(false) };
    if rule(credentials.meta()).is_some() {
        edits::patch_live_metadata(garden, &K::KIND, key, rule).await?;
    }
    Ok(true)
}
