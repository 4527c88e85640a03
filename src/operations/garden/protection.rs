//! Finalizers that keep an object for as long as others refer to it.

use futures::future::BoxFuture;

use super::{Garden, Read, cluster::Listing, finalizers};
use crate::{
    error::Result,
    operations::{Outcome, events::Event},
    resources::{Key, Kind, View},
    rules::garden::protection::{self, Reason},
};

/// The names of the objects that a list will find, such as "Shoot garden-dev/a".
pub type Names<'a> = BoxFuture<'a, Result<Vec<String>>>;

/// Finds what refers to an object, with one list for each kind that can.
pub type Referrers<'a> = dyn Fn(Read) -> Vec<Names<'a>> + Sync + 'a;

/// Gives an object its finalizer, and takes it off when the object is being deleted and nothing refers to it.
pub async fn reconcile<K: View>(
    garden: &Garden,
    key: &Key,
    finalizer: &str,
    referrers: &Referrers<'_>,
) -> Result<Outcome> {
    let Some(object) = garden.cached::<K>(key)? else { return Ok(Outcome::gone()) };
    if object.meta().is_deleting() {
        return release(garden, &*object, finalizer, referrers).await;
    }
    finalizers::add::<K>(garden, key, finalizer).await?;
    Ok(protected())
}

/// Takes the finalizer off an object that is being deleted, unless something still refers to it.
pub async fn release<K: View>(
    garden: &Garden,
    object: &K,
    finalizer: &str,
    referrers: &Referrers<'_>,
) -> Result<Outcome> {
    if object.meta().has_finalizer(finalizer) {
        if let Some(message) = obstacle(&K::KIND, referrers).await? {
            return Ok(Outcome::unsettled(Event::normal(Reason::ResourceReferenced, message)));
        }
        finalizers::remove(garden, object, finalizer).await?;
    }
    Ok(Outcome::released())
}

/// Why an object of `kind` cannot go yet. Only a live read can say that nothing refers to it.
pub async fn obstacle(kind: &Kind, referrers: &Referrers<'_>) -> Result<Option<String>> {
    for read in [Read::Cached, Read::Live] {
        let mut names = Vec::new();
        for list in referrers(read) {
            names.extend(list.await?);
        }
        if let Some(message) = protection::obstacle(kind, &names) {
            return Ok(Some(message));
        }
    }
    Ok(None)
}

/// Turns a list of one kind into names, so that it can stand beside lists of other kinds.
pub fn names<K: View>(listing: Listing<'_, K>) -> Names<'_> {
    Box::pin(async { Ok(listing.await?.iter().map(|object| protection::describe(&**object)).collect()) })
}

/// The outcome for an object that has its finalizer.
pub fn protected() -> Outcome {
    Outcome::quiet("the object is protected")
}
