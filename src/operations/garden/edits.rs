//! Edits that cost no request while the cache shows that there is nothing to change.
//!
//! Each returns whether it has changed the object, and leaves an object that does not exist alone.

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::Value;

use super::Garden;
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    resources::{
        FromJson, Key, Kind, Meta, Parsed, View,
        full::{self, Typed},
    },
};

/// Gives the merge patch that an object's metadata needs, if any.
pub type MetadataRule<'a> = dyn Fn(&Meta) -> Option<Value> + Sync + 'a;

/// Applies the patch that `rule` gives for the live object, if it has one for the cached object.
pub async fn patch_metadata<K: View>(garden: &Garden, key: &Key, rule: &MetadataRule<'_>) -> Result<bool> {
    let Some(cached) = garden.cached::<K>(key)? else { return Ok(false) };
    if rule(cached.meta()).is_none() {
        return Ok(false);
    }
    patch_live_metadata(garden, &K::KIND, key, rule).await
}

/// Like [`patch_metadata`], but it asks no cache, for a patch that a lagging cache must not skip.
pub fn patch_live_metadata<'a>(
    garden: &'a Garden,
    kind: &'a Kind,
    key: &'a Key,
    rule: &'a MetadataRule<'a>,
) -> BoxFuture<'a, Result<bool>> {
    #[derive(Deserialize)]
    struct MetadataOnly {
        metadata: Meta,
    }
    Box::pin(async move {
        let patch = |live: &Value| Ok(rule(&full::from_json::<MetadataOnly>(kind, live.clone())?.metadata));
        let object = garden.client().within(&key.namespace).object_of::<Value>(kind, &key.name);
        Ok(object.patch(Part::Main, &patch).await?.changed())
    })
}

/// Edits the live object as its full type `T`, if `is_needed` holds for its cached view and then for its live one.
pub async fn edit_if<K: View, T: Typed>(
    garden: &Garden,
    key: &Key,
    part: Part,
    is_needed: &(dyn Fn(&K) -> bool + Sync),
    edit: &(dyn Fn(&K, &mut T) + Sync),
) -> Result<bool> {
    if !garden.cached::<K>(key)?.is_some_and(|cached| is_needed(&cached)) {
        return Ok(false);
    }
    let plan = || async {
        let live = garden.client().view::<K>(key).get().await?;
        let Some(live) = live.filter(|live| is_needed(&live.typed)) else { return Ok((None, ())) };
        Ok((Some(change(&live, part, &|object| edit(&live.typed, object))?), ()))
    };
    Ok(garden.client().write(&|| Box::pin(plan())).await?.write.is_some())
}

/// The change that `edit` makes to an object that was just read as its view. No field that `T` lacks is lost.
pub fn change<K: View, T: Typed>(live: &Parsed<K>, part: Part, edit: &dyn Fn(&mut T)) -> Result<Change> {
    let before = Parsed::<T>::from_json(&K::KIND, live.json.clone())?;
    let mut object = before.typed.clone();
    edit(&mut object);
    let after = before.edited(&object);
    Ok(Change::new(K::KIND, part, Some(before.json), after))
}
