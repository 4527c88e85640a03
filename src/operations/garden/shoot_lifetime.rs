//! Dates a Shoot whose Quota has a lifetime, and deletes it on that date.

use std::sync::Arc;

use futures::FutureExt;
use jiff::Timestamp;

use super::{Garden, Read};
use crate::{
    error::{Error, Result},
    landscape::writer::Part,
    operations::Outcome,
    resources::{
        Key, Object,
        gardener::{
            Shoot,
            bindings::{Binding, CredentialsBinding, Quota, SecretBinding},
            shoot::EXPIRATION_ANNOTATION,
        },
        json,
    },
    rules::{garden::shoot_lifetime, metadata::MetaPatch},
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let shoot = garden.cached::<Shoot>(key)?.filter(|shoot| !shoot.metadata.is_deleting());
    let Some(shoot) = shoot else { return Ok(Outcome::gone()) };
    let date = expiry(garden, Read::Cached, &shoot).await?;
    if date.is_some() != shoot.metadata.annotation(EXPIRATION_ANNOTATION).is_some() {
        annotate(garden, key).await?;
    }
    let period = garden.policy().shoot_quota.sync_period.0;
    let Some(date) = date else { return Ok(Outcome::quiet("the Shoot has no lifetime").again_after(period)) };
    if let Ok(left) = std::time::Duration::try_from(date.duration_since(Timestamp::now())) {
        return Ok(Outcome::quiet(format!("the Shoot expires at {date}")).again_after(left.min(period)));
    }
    let has_expired = |shoot: Shoot| async move {
        Ok(expiry(garden, Read::Live, &shoot).await?.is_some_and(|date| date < Timestamp::now()))
    };
    Ok(if garden.confirm_and_delete(key, has_expired).await? {
        Outcome::acted("LifetimeExpired", format!("Deleting the Shoot, whose lifetime ended at {date}."))
    } else {
        Outcome::quiet("the Shoot has not expired after all").again_after(period)
    })
}

/// Removing the date would lose an extension that the user was given, so this too rests on live reads.
async fn annotate(garden: &Garden, key: &Key) -> Result<()> {
    let plan = || async {
        let shoot = garden.cluster().require::<Shoot>(key).await?;
        let date = expiry(garden, Read::Live, &shoot.view).await?.map(json::time);
        let is_dated = shoot.view.metadata.annotation(EXPIRATION_ANNOTATION).is_some();
        let patch = MetaPatch::of(&shoot).annotation(EXPIRATION_ANNOTATION, date.as_deref()).build();
        Ok((garden.change(shoot, Part::Main, patch.filter(|_| is_dated != date.is_some())), ()))
    };
    garden.write(plan).await.map(drop)
}

async fn expiry(garden: &Garden, read: Read, shoot: &Shoot) -> Result<Option<Timestamp>> {
    shoot_lifetime::expiry(shoot, &quotas(garden, read, shoot).await?)
        .map_err(|error| error.in_object(&format!("Shoot {}", shoot.metadata.key())))
}

pub fn cached_quotas(garden: &Garden, shoot: &Shoot) -> Result<Vec<Arc<Quota>>> {
    let waited = || Err(Error::Internal("a read from the caches had to wait".into()));
    quotas(garden, Read::Cached, shoot).now_or_never().unwrap_or_else(waited)
}

async fn quotas(garden: &Garden, read: Read, shoot: &Shoot) -> Result<Vec<Arc<Quota>>> {
    let old = quotas_of::<SecretBinding>(garden, read, shoot).await?;
    Ok([old, quotas_of::<CredentialsBinding>(garden, read, shoot).await?].concat())
}

async fn quotas_of<B: Binding>(garden: &Garden, read: Read, shoot: &Shoot) -> Result<Vec<Arc<Quota>>> {
    async fn require<K: Object>(garden: &Garden, read: Read, key: &Key) -> Result<Arc<K>> {
        let missing =
            || Error::NotFound(format!("cannot tell the Shoot's lifetime: {} {key} does not exist", K::KIND.name));
        garden.get(read, key).await?.ok_or_else(missing)
    }
    let mut quotas = Vec::new();
    if !B::name_in(shoot).is_empty() {
        for key in require::<B>(garden, read, &Key::new(&shoot.metadata.namespace, B::name_in(shoot))).await?.quotas() {
            quotas.push(require(garden, read, &key).await?);
        }
    }
    Ok(quotas)
}
