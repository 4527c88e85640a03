//! Protects a SecretBinding or CredentialsBinding while Shoots use it, and with it what it names.

use std::sync::Arc;

use super::{
    Garden, Read,
    cluster::Listing,
    edits, finalizers,
    protection::{self, names},
};
use crate::{
    error::{Error, Refusal, Result},
    operations::{Outcome, references},
    resources::{
        Key, Kind, Meta, View,
        gardener::{
            FINALIZER, Shoot,
            bindings::{Binding, InternalSecret, Quota, WorkloadIdentity},
        },
        kubernetes::Secret,
    },
    rules::{
        garden::{bindings, protection::Reason},
        references::Trust,
    },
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

/// Marks those Quotas and credentials that the binding may use.
async fn hold<B: Binding>(garden: &Garden, binding: &B) -> Result<()> {
    let trust = references::trust(garden.context()).await?;
    withdraw_marks(garden, &trust, binding).await?;
    for quota in trust.quotas(binding) {
        edits::patch_metadata::<Quota>(garden, &quota, &bindings::hold_quota::<B>).await?;
    }
    let key = binding.credentials_key();
    if trust.follows(binding, &key) {
        hold_credentials(garden, binding, &key).await?;
    }
    trust.check(binding, &binding.references())
}

async fn hold_credentials<B: Binding>(garden: &Garden, binding: &B, key: &Key) -> Result<()> {
    let mut found = find_credentials(garden, Read::Cached, binding).await?;
    if found.is_none() {
        // The binding's watch may be ahead of that of its credentials.
        found = find_credentials(garden, Read::Live, binding).await?;
    }
    let Some((kind, credentials)) = found else {
        return Err(Refusal::CredentialsMissing.because(format!(
            "{} {} names the {:.40} {key}, which does not exist; create it",
            B::KIND.name,
            binding.meta().key(),
            binding.credentials_kind()
        )));
    };
    let rule = |credentials: &Meta| bindings::hold_credentials(binding, credentials);
    if rule(&credentials).is_some() {
        edits::patch_live_metadata(garden, &kind, key, &rule).await?;
    }
    Ok(())
}

/// Lets the binding go once no Shoot uses it, and first takes off the marks that no other binding needs.
async fn finalize<B: Binding>(garden: &Garden, binding: &B) -> Result<Outcome> {
    let referrers = |read| vec![names(shoots_using(garden, read, binding))];
    if let Some(message) = protection::obstacle(&B::KIND, &referrers).await? {
        return Ok(Outcome::warning(Reason::ResourceReferenced, message));
    }
    if !finalizers::is_still_on(garden, binding, FINALIZER).await? {
        return Ok(Outcome::released());
    }
    let trust = references::trust(garden.context()).await?;
    withdraw_marks(garden, &trust, binding).await?;
    let remaining = remaining_bindings(garden, Read::Live, binding).await?;
    let key = binding.credentials_key();
    if trust.follows(binding, &key)
        && !bindings::are_credentials_shared(binding, &remaining, &trust)
        && let Some((kind, _)) = find_credentials(garden, Read::Live, binding).await?
    {
        edits::patch_live_metadata(garden, &kind, &key, &bindings::release_credentials::<B>).await?;
    }
    for quota in bindings::unshared_quotas(binding, &remaining, &trust) {
        if trust.follows(binding, &quota) {
            edits::patch_live_metadata(garden, &Quota::KIND, &quota, &bindings::release_quota::<B>).await?;
        }
    }
    finalizers::remove(garden, binding, FINALIZER).await?;
    Ok(Outcome::released())
}

/// Takes the marks off what the binding names and may not use, so that they hold up no owner's deletion.
///
/// They are from an earlier release, or from a time when that namespace was shared.
async fn withdraw_marks<B: Binding>(garden: &Garden, trust: &Trust, binding: &B) -> Result<()> {
    if trust.check(binding, &binding.references()).is_ok()
        || wrongly_marked(garden, Read::Cached, trust, binding).await?.is_empty()
    {
        return Ok(());
    }
    for (kind, key) in wrongly_marked(garden, Read::Live, trust, binding).await? {
        let rule = if kind == Quota::KIND { bindings::release_quota::<B> } else { bindings::release_credentials::<B> };
        edits::patch_live_metadata(garden, &kind, &key, &rule).await?;
    }
    Ok(())
}

/// What the binding may not use, and has marks that no other binding accounts for. `read` is for those bindings.
async fn wrongly_marked<B: Binding>(
    garden: &Garden,
    read: Read,
    trust: &Trust,
    binding: &B,
) -> Result<Vec<(Kind, Key)>> {
    let remaining = remaining_bindings(garden, read, binding).await?;
    let mut unshared = Vec::new();
    if !bindings::are_credentials_shared(binding, &remaining, trust) {
        unshared.extend(find_credentials(garden, Read::Cached, binding).await?);
    }
    for quota in bindings::unshared_quotas(binding, &remaining, trust) {
        unshared.extend(find::<Quota>(garden, Read::Cached, &quota).await?);
    }
    unshared.retain(|(_, meta)| bindings::is_marked_by::<B>(meta) && !trust.follows(binding, &meta.key()));
    Ok(unshared.into_iter().map(|(kind, meta)| (kind, meta.key())).collect())
}

/// The other bindings that name something that `binding` does. One that is being deleted counts while a Shoot uses it.
async fn remaining_bindings<B: Binding>(garden: &Garden, read: Read, binding: &B) -> Result<Vec<Arc<B>>> {
    let mut remaining = Vec::new();
    for other in garden.list(read, None, |other: &B| bindings::overlaps(binding, other)).await? {
        if !other.meta().is_deleting() || !shoots_using(garden, read, &*other).await?.is_empty() {
            remaining.push(other);
        }
    }
    Ok(remaining)
}

/// The kind and the metadata of the binding's credentials, if they exist.
async fn find_credentials<B: Binding>(garden: &Garden, read: Read, binding: &B) -> Result<Option<(Kind, Meta)>> {
    let (kind, key) = binding.credentials();
    if kind == Secret::KIND.name {
        find::<Secret>(garden, read, &key).await
    } else if kind == InternalSecret::KIND.name {
        find::<InternalSecret>(garden, read, &key).await
    } else if kind == WorkloadIdentity::KIND.name {
        find::<WorkloadIdentity>(garden, read, &key).await
    } else {
        Ok(None)
    }
}

async fn find<K: View>(garden: &Garden, read: Read, key: &Key) -> Result<Option<(Kind, Meta)>> {
    match garden.get::<K>(read, key).await {
        // A namespace that cannot exist holds nothing, and must not block the binding's deletion.
        Err(Error::Invalid { .. }) => Ok(None),
        found => Ok(found?.map(|object| (K::KIND, object.meta().clone()))),
    }
}
