//! Adds and removes the finalizers of the garden controllers.

use super::{Garden, Read, edits};
use crate::{
    error::Result,
    operations::Outcome,
    resources::{Key, Meta, View},
    rules::metadata::MetaPatch,
};

/// Adds a finalizer, unless the object has it or is being deleted.
pub async fn add<K: View>(garden: &Garden, key: &Key, finalizer: &str) -> Result<()> {
    let rule = |object: &Meta| MetaPatch::new(object).add_finalizer(finalizer).build();
    edits::patch_metadata::<K>(garden, key, &rule).await.map(drop)
}

/// Adds a finalizer and ends the reconcile, for an object that will put marks on others.
///
/// If the object were gone before it had the finalizer, nothing would remove those marks. The write wakes it again.
pub async fn add_and_return<K: View>(garden: &Garden, key: &Key, finalizer: &str) -> Result<Outcome> {
    add::<K>(garden, key, finalizer).await?;
    Ok(Outcome::quiet("the object gets its finalizer"))
}

/// Whether this very object still exists and has the finalizer, by a live read.
///
/// The cache can show an object that is gone already, and nothing may be cleaned up on behalf of such an object.
pub async fn is_still_on<K: View>(garden: &Garden, object: &K, finalizer: &str) -> Result<bool> {
    let live = garden.get::<K>(Read::Live, &object.meta().key()).await?;
    Ok(live.is_some_and(|live| live.meta().uid == object.meta().uid && live.meta().has_finalizer(finalizer)))
}

/// Removes a finalizer from this very object, and not from a later one of the same name.
pub async fn remove<K: View>(garden: &Garden, object: &K, finalizer: &str) -> Result<()> {
    let object = object.meta();
    let rule = |live: &Meta| {
        if live.uid != object.uid {
            return None;
        }
        MetaPatch::new(live).remove_finalizer(finalizer).build()
    };
    edits::patch_live_metadata(garden, &K::KIND, &object.key(), &rule).await.map(drop)
}
