//! Deletions that rest on live reads of other objects, and those that Gardener wants confirmed first.

use futures::future::BoxFuture;
use jiff::Timestamp;

use super::{Garden, edits};
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    resources::{Key, Meta, Parsed, View},
    rules::garden::confirmation,
};

/// Says whether a live object is to be deleted. It may make further live reads.
pub type IsDue<'a, K> = dyn Fn(K) -> BoxFuture<'a, Result<bool>> + Sync + 'a;

/// Deletes the live object if it is due, and returns whether it did.
pub async fn delete_if<K: View>(garden: &Garden, key: &Key, is_due: &IsDue<'_, K>) -> Result<bool> {
    let plan = || async {
        let due = get_if_due(garden, key, is_due).await?;
        Ok((due.map(|live| Change::delete(K::KIND, live.json)), ()))
    };
    Ok(garden.client().write(&|| Box::pin(plan())).await?.write.is_some())
}

/// Like [`delete_if`], for the kinds that Gardener deletes only with a confirmation.
///
/// A controller that calls this must begin each reconcile with [`withdraw_leftover_confirmation`].
pub async fn confirm_and_delete_if<K: View>(garden: &Garden, key: &Key, is_due: &IsDue<'_, K>) -> Result<bool> {
    confirm_by_and_delete_if(garden, key, &|object| confirmation::confirm(object, Timestamp::now()), is_due).await
}

/// Like [`confirm_and_delete_if`], with the confirmation that `rule` gives.
pub async fn confirm_by_and_delete_if<K: View>(
    garden: &Garden,
    key: &Key,
    rule: &edits::MetadataRule<'_>,
    is_due: &IsDue<'_, K>,
) -> Result<bool> {
    let confirm = || async {
        let Some(live) = get_if_due(garden, key, is_due).await? else { return Ok((None, false)) };
        let patch = rule(live.typed.meta());
        Ok((patch.map(|patch| Change::merge(live, Part::Main, &patch)), true))
    };
    let was_due = garden.client().write(&|| Box::pin(confirm())).await?.value;
    if !was_due {
        return Ok(false);
    }
    let deleted = delete_if(garden, key, is_due).await;
    if deleted != Ok(true) {
        // The object may yet be saved, so it gets its protection back.
        edits::patch_live_metadata(garden, &K::KIND, key, &withdraw).await?;
    }
    deleted
}

/// Takes back a confirmation that no deletion has followed, as when the process or its term ended between the two.
pub async fn withdraw_leftover_confirmation<K: View>(garden: &Garden, key: &Key) -> Result<()> {
    edits::patch_metadata::<K>(garden, key, &withdraw).await.map(drop)
}

fn withdraw(object: &Meta) -> Option<serde_json::Value> {
    confirmation::withdraw(object, Timestamp::now())
}

async fn get_if_due<K: View>(garden: &Garden, key: &Key, is_due: &IsDue<'_, K>) -> Result<Option<Parsed<K>>> {
    let Some(live) = garden.client().view::<K>(key).get().await? else { return Ok(None) };
    let is_due = !live.typed.meta().is_deleting() && is_due(live.typed.clone()).await?;
    Ok(is_due.then_some(live))
}
