//! Protects a SecretBinding or CredentialsBinding while Shoots use it, and with it what it names.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Garden, Read,
    protection::{REFERENCED, names, obstacle, protected},
};
use crate::{
    error::{Error, Refusal, Result},
    landscape::writer::Part,
    operations::Outcome,
    resources::{
        Key, Meta, Object,
        gardener::{
            FINALIZER, Shoot,
            bindings::{Binding, InternalSecret, Quota, WorkloadIdentity},
        },
        kubernetes::Secret,
    },
    rules::{garden::protection, metadata::MetaPatch},
};

pub async fn reconcile<B: Binding>(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(binding) = garden.cached::<B>(key)? else { return Ok(Outcome::gone()) };
    let meta = binding.meta();
    if !meta.is_deleting() {
        if !meta.has_finalizer(FINALIZER) {
            return garden.claim::<B>(key, FINALIZER).await;
        }
        return hold(garden, &*binding).await.map(|()| protected());
    }
    if meta.has_finalizer(FINALIZER) {
        if let Some(message) = obstacle::<B, _>(|read| shoots_of(garden, read, &*binding)).await? {
            return Ok(Outcome::warning(REFERENCED, message));
        }
        release(garden, &*binding).await?;
        garden.remove_finalizer(&*binding, FINALIZER).await?;
    }
    Ok(Outcome::released())
}

/// Such as "Shoot garden-dev/a".
pub async fn shoots_of<B: Binding>(garden: &Garden, read: Read, binding: &B) -> Result<Vec<String>> {
    let Meta { namespace, name, .. } = binding.meta();
    names(garden, read, Some(namespace), |shoot: &Shoot| B::name_in(shoot) == name).await
}

async fn hold<B: Binding>(garden: &Garden, binding: &B) -> Result<()> {
    for quota in binding.quotas() {
        garden.patch(&quota, Part::Main, |it: &Quota| MetaPatch::of(it).label(B::LABEL, Some("true")).build()).await?;
    }
    if mark_credentials(garden, Read::Cached, binding, |meta| protection::hold_credentials(binding, meta)).await? {
        return Ok(());
    }
    let (kind, key) = binding.credentials();
    Err(Refusal::CredentialsMissing.because(format!(
        "{} {} names the {kind:.40} {key}, which does not exist; create it",
        B::KIND.name,
        binding.meta().key()
    )))
}

async fn release<B: Binding>(garden: &Garden, binding: &B) -> Result<()> {
    let (credentials, quotas) = (binding.credentials(), binding.quotas());
    let shares = |other: &B| other.credentials() == credentials || other.quotas().iter().any(|it| quotas.contains(it));
    let mut others: Vec<Arc<B>> = Vec::new();
    for other in
        garden.list(Read::Live, None, |other: &B| other.meta().uid != binding.meta().uid && shares(other)).await?
    {
        // One that is being deleted counts for as long as a Shoot uses it.
        if !other.meta().is_deleting() || !shoots_of(garden, Read::Live, &*other).await?.is_empty() {
            others.push(other);
        }
    }
    if !others.iter().any(|other| other.credentials() == credentials) {
        mark_credentials(garden, Read::Live, binding, protection::release_credentials::<B>).await?;
    }
    for quota in quotas.iter().filter(|quota| !others.iter().any(|other| other.quotas().contains(quota))) {
        garden.edit::<Quota>(quota, Part::Main, |it| MetaPatch::of(it).label(B::LABEL, None).build()).await?;
    }
    Ok(())
}

/// Returns whether the credentials exist.
async fn mark_credentials<B: Binding>(
    garden: &Garden,
    read: Read,
    binding: &B,
    rule: impl Fn(&Meta) -> Option<Value>,
) -> Result<bool> {
    async fn mark<K: Object>(
        garden: &Garden,
        read: Read,
        key: &Key,
        rule: impl Fn(&Meta) -> Option<Value>,
    ) -> Result<bool> {
        let known = match garden.get::<K>(read, key).await? {
            // The binding's watch may be ahead of that of its credentials.
            None if read == Read::Cached => garden.get::<K>(Read::Live, key).await?,
            known => known,
        };
        if known.as_ref().is_some_and(|known| rule(known.meta()).is_some()) {
            garden.edit::<K>(key, Part::Main, |live| rule(live.view.meta())).await?;
        }
        Ok(known.is_some())
    }
    let (kind, key) = binding.credentials();
    let marked = if kind == Secret::KIND.name {
        mark::<Secret>(garden, read, &key, rule).await
    } else if kind == InternalSecret::KIND.name {
        mark::<InternalSecret>(garden, read, &key, rule).await
    } else if kind == WorkloadIdentity::KIND.name {
        mark::<WorkloadIdentity>(garden, read, &key, rule).await
    } else {
        Ok(false)
    };
    // A namespace that cannot exist holds nothing, and must not block the binding's deletion.
    if matches!(marked, Err(Error::Invalid { .. })) { Ok(false) } else { marked }
}
