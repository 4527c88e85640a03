//! Writes to objects that a pass has just listed.

use crate::{
    error::Result,
    landscape::{Client, writer::Part},
    resources::{
        Kind,
        full::{self, Resource, Typed},
    },
};

/// Changes an object in place.
type Edit<'a, T> = dyn Fn(&mut T) + Sync + 'a;

/// Edits the live object, unless another has taken its name since.
///
/// Most passes find nothing to do, so no request is sent if `edit` would not change `listed`.
pub async fn edit<T: Resource>(client: Client<'_>, listed: &T, part: Part, edit: &Edit<'_, T>) -> Result<()> {
    edit_of(client, &T::KIND, listed, part, edit).await
}

/// Like [`edit`], for a type that serves several kinds.
pub async fn edit_of<T: Typed>(
    client: Client<'_>,
    kind: &Kind,
    listed: &T,
    part: Part,
    edit: &Edit<'_, T>,
) -> Result<()> {
    let mut edited = listed.clone();
    edit(&mut edited);
    if full::to_json(&edited) == full::to_json(listed) {
        return Ok(());
    }
    let edit_if_same = |live: &mut T| {
        if is_same(live, listed) {
            edit(live);
        }
        Ok(())
    };
    client.object_of(kind, listed.name()).edit(part, &edit_if_same).await.map(drop)
}

/// Deletes the live object, unless another has taken its name since.
pub async fn delete<T: Resource>(client: Client<'_>, listed: &T) -> Result<()> {
    if !listed.is_deleting() {
        client.object(listed.name()).delete_if(&|live| Ok(is_same(live, listed))).await?;
    }
    Ok(())
}

fn is_same<T: Typed>(live: &T, listed: &T) -> bool {
    live.metadata().uid == listed.metadata().uid
}
