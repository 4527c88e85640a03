//! Dates a Shoot whose Quota has a lifetime, and deletes it on that date.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{Garden, Read, deletion};
use crate::{
    error::{Error, Result},
    landscape::writer::{Change, Part},
    operations::{Outcome, references},
    resources::{
        Key, View,
        gardener::{
            Shoot,
            bindings::{Binding, CredentialsBinding, Quota, SecretBinding},
        },
    },
    rules::{
        garden::shoot_quota::{self, Reason},
        references::Trust,
    },
};

/// Checks the lifetime of one Shoot, and comes back at its end at the latest.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    if shoot.metadata.is_deleting() {
        return Ok(Outcome::quiet("the Shoot is being deleted"));
    }
    deletion::withdraw_leftover_confirmation::<Shoot>(garden, key).await?;

    let trust = references::trust(garden.context()).await?;
    let date = expiry(&shoot, &cached_quotas(garden, &trust, &shoot)?)?;
    if shoot_quota::date_patch(&shoot, date).is_some() {
        garden.client().write(&|| Box::pin(plan_date(garden, key))).await?;
    }
    let period = garden.policy().shoot_quota.sync_period.0;
    let Some(date) = date else { return Ok(Outcome::quiet("the Shoot has no lifetime").requeue_after(period)) };
    if let Ok(left) = Duration::try_from(date.duration_since(Timestamp::now())) {
        return Ok(Outcome::quiet(format!("the Shoot expires at {date}")).requeue_after(left.min(period)));
    }
    Ok(if deletion::confirm_and_delete_if(garden, key, &|live| Box::pin(has_expired(garden, live))).await? {
        Outcome::acted(Reason::LifetimeExpired, format!("Deleting the Shoot, whose lifetime ended at {date}."))
    } else {
        Outcome::quiet("the Shoot has not expired after all").requeue_after(period)
    })
}

/// The Quotas that the Shoot's bindings list, from the caches.
///
/// A binding or Quota that is missing is an error, and so is a Quota that the binding may not use. To leave that out
/// would remove the Shoot's date, and with it any extension.
pub fn cached_quotas(garden: &Garden, trust: &Trust, shoot: &Shoot) -> Result<Vec<Arc<Quota>>> {
    let mut keys = Vec::new();
    if let Some(binding) = SecretBinding::key_in(shoot) {
        keys.extend(quotas_of(trust, garden.cached::<SecretBinding>(&binding)?, &binding)?);
    }
    if let Some(binding) = CredentialsBinding::key_in(shoot) {
        keys.extend(quotas_of(trust, garden.cached::<CredentialsBinding>(&binding)?, &binding)?);
    }
    keys.iter().map(|key| require(garden.cached(key)?, key)).collect()
}

/// Like [`cached_quotas`], from live reads.
async fn live_quotas(garden: &Garden, shoot: &Shoot) -> Result<Vec<Arc<Quota>>> {
    let trust = references::trust(garden.context()).await?;
    let mut keys = Vec::new();
    if let Some(binding) = SecretBinding::key_in(shoot) {
        keys.extend(quotas_of(&trust, garden.get::<SecretBinding>(Read::Live, &binding).await?, &binding)?);
    }
    if let Some(binding) = CredentialsBinding::key_in(shoot) {
        keys.extend(quotas_of(&trust, garden.get::<CredentialsBinding>(Read::Live, &binding).await?, &binding)?);
    }
    let mut quotas = Vec::new();
    for key in &keys {
        quotas.push(require(garden.get(Read::Live, key).await?, key)?);
    }
    Ok(quotas)
}

fn quotas_of<B: Binding>(trust: &Trust, binding: Option<Arc<B>>, key: &Key) -> Result<Vec<Key>> {
    let binding = require(binding, key)?;
    let quotas = binding.quotas();
    trust.check(&*binding, &quotas)?;
    Ok(quotas)
}

fn require<K: View>(object: Option<Arc<K>>, key: &Key) -> Result<Arc<K>> {
    let kind = K::KIND.name;
    object.ok_or_else(|| Error::not_found(format!("cannot tell the Shoot's lifetime: {kind} {key} does not exist")))
}

/// Removing the date would lose an extension that the user was given, so this too rests on live reads.
async fn plan_date(garden: &Garden, key: &Key) -> Result<(Option<Change>, ())> {
    let shoot = garden.cluster().require::<Shoot>(key).await?;
    let date = expiry(&shoot.typed, &live_quotas(garden, &shoot.typed).await?)?;
    let patch = shoot_quota::date_patch(&shoot.typed, date);
    Ok((patch.map(|patch| Change::merge(shoot, Part::Main, &patch)), ()))
}

/// Whether the Shoot is to be deleted, by live reads alone.
async fn has_expired(garden: &Garden, shoot: Shoot) -> Result<bool> {
    let date = expiry(&shoot, &live_quotas(garden, &shoot).await?)?;
    Ok(date.is_some_and(|date| date < Timestamp::now()))
}

fn expiry(shoot: &Shoot, quotas: &[Arc<Quota>]) -> Result<Option<Timestamp>> {
    shoot_quota::expiry(shoot, quotas).map_err(|error| error.in_object(&format!("Shoot {}", shoot.metadata.key())))
}
