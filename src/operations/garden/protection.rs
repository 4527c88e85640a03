//! Finalizers that keep an object for as long as others refer to it.

use jiff::Timestamp;

use super::{Garden, Read};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{Outcome, events::Event},
    resources::{
        Key, Object,
        gardener::{
            FINALIZER, Seed, Shoot,
            bindings::{Binding, CredentialsBinding, Quota, SecretBinding},
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
            installations::{self, ControllerInstallation, ControllerRegistration},
        },
    },
    rules::{conditions::name_some, garden::cloud_profile},
};

pub const REFERENCED: &str = "ResourceReferenced";

pub async fn cloud_profile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(profile) = garden.cached::<CloudProfile>(key)? else { return Ok(Outcome::gone()) };
    let referrers = |read| async move {
        let children = names(garden, read, None, |it: &NamespacedCloudProfile| it.spec.parent.name == key.name).await?;
        Ok([children, names(garden, read, None, |shoot: &Shoot| shoot.profile().as_ref() == Some(key)).await?].concat())
    };
    if profile.metadata.is_deleting() {
        return release(garden, &*profile, FINALIZER, referrers).await;
    }
    garden.add_finalizer::<CloudProfile>(key, FINALIZER).await?;
    let now = Timestamp::now();
    // Older Gardeners have no status for it.
    if cloud_profile::status_patch(&profile, now).is_some()
        && garden.cluster().serves(&CloudProfile::KIND, "/status").await?
    {
        garden.patch(key, Part::Status, |profile| cloud_profile::status_patch(profile, now)).await?;
    }
    Ok(protected().again_at(cloud_profile::next_change(&profile, now)))
}

pub async fn quota(garden: &Garden, key: &Key) -> Result<Outcome> {
    let referrers = |read| async move {
        let old = names(garden, read, None, |it: &SecretBinding| it.quotas().contains(key)).await?;
        Ok([old, names(garden, read, None, |it: &CredentialsBinding| it.quotas().contains(key)).await?].concat())
    };
    protect::<Quota, _>(garden, key, FINALIZER, referrers).await
}

pub async fn registration(garden: &Garden, key: &Key) -> Result<Outcome> {
    let referrers =
        |read| names(garden, read, None, |it: &ControllerInstallation| it.spec.registration_ref.name == key.name);
    protect::<ControllerRegistration, _>(garden, key, installations::FINALIZER, referrers).await
}

pub async fn seed(garden: &Garden, key: &Key) -> Result<Outcome> {
    let referrers = |read| names(garden, read, None, |it: &ControllerInstallation| it.spec.seed_ref.name == key.name);
    protect::<Seed, _>(garden, key, installations::FINALIZER, referrers).await
}

/// Gardener's manager puts this finalizer on every Shoot, though only a self-hosted one has
/// installations. We add none, and release those that it has left.
pub async fn shoot(garden: &Garden, key: &Key) -> Result<Outcome> {
    let shoot = garden.cached::<Shoot>(key)?.filter(|shoot| shoot.metadata.is_deleting());
    let Some(shoot) = shoot else { return Ok(Outcome::quiet("the Shoot is not being deleted")) };
    let is_own = |it: &ControllerInstallation| it.spec.shoot_ref.as_ref().is_some_and(|shoot| shoot.key("") == *key);
    release(garden, &*shoot, installations::FINALIZER, |read| names(garden, read, None, is_own)).await
}

async fn protect<K: Object, Found: Future<Output = Result<Vec<String>>>>(
    garden: &Garden,
    key: &Key,
    finalizer: &str,
    referrers: impl Fn(Read) -> Found,
) -> Result<Outcome> {
    match garden.cached::<K>(key)? {
        None => Ok(Outcome::gone()),
        Some(object) if object.meta().is_deleting() => release(garden, &*object, finalizer, referrers).await,
        Some(_) => garden.add_finalizer::<K>(key, finalizer).await.map(|_| protected()),
    }
}

async fn release<K: Object, Found: Future<Output = Result<Vec<String>>>>(
    garden: &Garden,
    object: &K,
    finalizer: &str,
    referrers: impl Fn(Read) -> Found,
) -> Result<Outcome> {
    if object.meta().has_finalizer(finalizer) {
        if let Some(message) = obstacle::<K, _>(referrers).await? {
            return Ok(Outcome::lasting(Event::normal(REFERENCED, message)));
        }
        garden.remove_finalizer(object, finalizer).await?;
    }
    Ok(Outcome::released())
}

/// Why a `K` cannot go yet. Only a live read can say that nothing refers to it.
pub async fn obstacle<K: Object, Found: Future<Output = Result<Vec<String>>>>(
    referrers: impl Fn(Read) -> Found,
) -> Result<Option<String>> {
    for read in [Read::Cached, Read::Live] {
        let names = referrers(read).await?;
        if !names.is_empty() {
            return Ok(Some(format!(
                "The {} is deleted once these no longer need it: {}",
                K::KIND.name,
                name_some(&names)
            )));
        }
    }
    Ok(None)
}

/// Such as "Shoot garden-dev/a".
pub async fn names<K: Object>(
    garden: &Garden,
    read: Read,
    namespace: Option<&str>,
    keep: impl Fn(&K) -> bool,
) -> Result<Vec<String>> {
    let objects = garden.list(read, namespace, keep).await?;
    Ok(objects.iter().map(|object| format!("{} {}", K::KIND.name, object.meta().key())).collect())
}

pub fn protected() -> Outcome {
    Outcome::quiet("the object is protected")
}
