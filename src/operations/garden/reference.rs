//! Protects the Secrets, ConfigMaps and WorkloadIdentities that Shoots, Seeds and ControllerDeployments name.
//!
//! A referrer gives the finalizer to its targets. Whether a target loses it is decided for that target, from all
//! referrers. So a finalizer is also released if its referrer vanished while nobody was watching.

use std::time::Duration;

use super::{
    Garden, Read, finalizers,
    protection::{self, Names, names},
};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{Outcome, events::Event},
    resources::{
        Key, View,
        gardener::{Seed, Shoot, bindings::WorkloadIdentity, installations::ControllerDeployment, referrers::Referrer},
        kubernetes::{ConfigMap, Secret},
    },
    rules::garden::{
        self as rules,
        reference::{self, FINALIZER, Reason},
    },
};

/// How soon a target is looked at again if only a live read has shown its referrer. The cache may never see that one.
const RECHECK_AFTER: Duration = Duration::from_mins(1);

/// Protects one referrer and its targets, or releases both when it has let go of them.
pub async fn reconcile_referrer<R: Referrer>(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(referrer) = garden.cached::<R>(key)? else { return Ok(Outcome::gone()) };
    let (secrets, config_maps) = (referrer.named::<Secret>(), referrer.named::<ConfigMap>());
    let identities = referrer.named::<WorkloadIdentity>();
    if reference::has_let_go(referrer.meta()) {
        // The targets go first, since Gardener's manager would not find them without the referrer after a hand-back.
        release_each::<Secret>(garden, &secrets).await?;
        release_each::<ConfigMap>(garden, &config_maps).await?;
        release_each::<WorkloadIdentity>(garden, &identities).await?;
        set_own_finalizer(garden, &*referrer, false).await?;
        return Ok(Outcome::released());
    }
    let mut missing = protect_each::<Secret>(garden, &secrets).await?;
    missing.extend(protect_each::<ConfigMap>(garden, &config_maps).await?);
    missing.extend(protect_each::<WorkloadIdentity>(garden, &identities).await?);
    set_own_finalizer(garden, &*referrer, missing.is_empty()).await?;
    if !missing.is_empty() {
        return Ok(Outcome::warning(Reason::ReferenceMissing, reference::explain_missing(&missing)));
    }
    Ok(Outcome::quiet("all that it names is protected"))
}

/// Takes the finalizer off one target, unless a referrer of any kind needs it.
pub async fn reconcile_target<T: View>(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(target) = garden.cached::<T>(key)? else { return Ok(Outcome::gone()) };
    if !target.meta().has_finalizer(FINALIZER) {
        return Ok(Outcome::released());
    }
    for read in [Read::Cached, Read::Live] {
        let Some(obstacle) = rules::protection::obstacle(&T::KIND, &referrers::<T>(garden, read, key).await?) else {
            continue;
        };
        let outcome = if target.meta().is_deleting() {
            Outcome::unsettled(Event::normal(rules::protection::Reason::ResourceReferenced, obstacle))
        } else {
            protection::protected()
        };
        return Ok(if read == Read::Live { outcome.requeue_after(RECHECK_AFTER) } else { outcome });
    }
    finalizers::remove(garden, &*target, FINALIZER).await?;
    Ok(Outcome::released())
}

async fn release_each<T: View>(garden: &Garden, targets: &[Key]) -> Result<()> {
    for key in targets {
        reconcile_target::<T>(garden, key).await?;
    }
    Ok(())
}

/// Gives the finalizer to each target, and returns the names of those that cannot get it.
async fn protect_each<T: View>(garden: &Garden, targets: &[Key]) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for key in targets {
        // A target is often created just before its referrer, so only a live read can say that it is missing.
        let target = match garden.cached::<T>(key)? {
            None => garden.get::<T>(Read::Live, key).await?,
            cached => cached,
        };
        if target.is_some_and(|target| reference::can_be_protected(target.meta())) {
            finalizers::add::<T>(garden, key, FINALIZER).await?;
        } else {
            missing.push(format!("{} {key}", T::KIND.name));
        }
    }
    Ok(missing)
}

async fn set_own_finalizer<R: Referrer>(garden: &Garden, cached: &R, has_all_targets: bool) -> Result<()> {
    if reference::own_finalizer(cached, has_all_targets).is_none() {
        return Ok(());
    }
    // A referrer that has changed since is woken again, and then has its targets seen to first.
    let patch = |live: &R| {
        let is_unchanged = !reference::referrer_differs(cached, live);
        reference::own_finalizer(live, has_all_targets).filter(|_| is_unchanged)
    };
    let referrer = garden.client().view::<R>(&cached.meta().key());
    referrer.patch(Part::Main, &|live| Ok(patch(&live.typed))).await.map(drop)
}

/// The names of the objects of every kind that need the `T` with this key.
async fn referrers<T: View>(garden: &Garden, read: Read, target: &Key) -> Result<Vec<String>> {
    let mut found = referrers_of_kind::<Shoot, T>(garden, read, target).await?;
    found.extend(referrers_of_kind::<Seed, T>(garden, read, target).await?);
    found.extend(referrers_of_kind::<ControllerDeployment, T>(garden, read, target).await?);
    Ok(found)
}

fn referrers_of_kind<'a, R: Referrer, T: View>(garden: &'a Garden, read: Read, target: &'a Key) -> Names<'a> {
    if !R::reaches(&target.namespace) {
        return Box::pin(async { Ok(Vec::new()) });
    }
    let namespace = R::KIND.namespaced.then_some(target.namespace.as_str());
    names(garden.list(read, namespace, |referrer: &R| reference::needs::<T>(referrer, target)))
}
