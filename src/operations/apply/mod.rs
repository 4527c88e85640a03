//! The one executor, which reads, applies, prunes and deletes the objects of a component.
//!
//! It works in the client's cluster and namespace, and obeys the client's mode and guard. A plan only says which
//! objects are worth a write: each write reads its object again, and is decided from that.

use futures::future::{BoxFuture, join_all, try_join_all};
use serde_json::Value;

use crate::{
    error::Result,
    landscape::{
        Client, Filter, Handle,
        writer::{Change, Part, Write},
    },
    resources::Kind,
    rules::apply::{self, Action, Component, Desired, Difference, LiveObjects, ObjectId},
};

/// What [`apply()`] has done, or in a dry run would do.
#[derive(Debug)]
pub struct Applied {
    /// The writes in their order. An update comes with the fields that it changes.
    pub writes: Vec<(Write, Vec<Difference>)>,
    /// The optional objects whose kinds the cluster does not serve.
    pub skipped: Vec<ObjectId>,
    /// The objects afterwards. After writes that were withheld, they are the objects as they would be.
    pub live: LiveObjects,
}

/// Builds a component anew from fresh inputs, just before one of its objects is written. `None` keeps the old one.
pub type Rebuild<'a> = dyn Fn(&ObjectId) -> BoxFuture<'a, Result<Option<Box<dyn Component>>>> + Sync + 'a;

/// Reads the objects that a component wants, and those that it may have to prune.
///
/// A list that fails, as it does without the right to list, only puts pruning off: the wanted objects are then read by
/// their names.
pub fn observe<'a>(client: Client<'a>, component: &'a dyn Component) -> BoxFuture<'a, Result<LiveObjects>> {
    Box::pin(async move {
        let mut live = LiveObjects::new(client.namespace());
        let desired = component.desired(&live)?;
        let kinds = kinds(component, &desired);
        let selector = apply::selector(component.name());
        let lists = kinds.iter().map(|kind| client.list_of::<Value>(kind, Filter::Labels(&selector)));
        let mut list_failure = None;
        for (kind, listed) in kinds.iter().zip(join_all(lists).await) {
            match listed {
                Ok(objects) => objects.into_iter().for_each(|object| live.insert(kind, object)),
                Err(error) => list_failure = Some(error),
            }
        }
        // An object that another program has written lacks the label.
        let unlisted: Vec<&ObjectId> = desired.iter().map(|it| &it.id).filter(|id| live.json(id).is_none()).collect();
        let objects = try_join_all(unlisted.iter().map(|id| read(client, id))).await?;
        for (id, object) in unlisted.into_iter().zip(objects) {
            live.set(id, object);
        }
        if let Some(error) = list_failure {
            tracing::warn!(component = component.name(), %error, "cannot look for objects to prune");
        }
        Ok(live)
    })
}

/// Creates and updates the objects that a component wants, and then prunes those that it no longer wants.
///
/// It does not wait for the component to become ready.
pub fn apply<'a>(client: Client<'a>, component: &'a dyn Component) -> BoxFuture<'a, Result<Applied>> {
    Box::pin(async move { apply_rebuilding(client, component, &|_| Box::pin(async { Ok(None) })).await })
}

/// Like [`apply()`], for a component whose decisions rest on objects that are not its own.
///
/// `rebuild` runs after the object has been read, so a change to that object in between makes the write conflict.
pub async fn apply_rebuilding(client: Client<'_>, component: &dyn Component, rebuild: &Rebuild<'_>) -> Result<Applied> {
    let mut live = observe(client, component).await?;
    let skipped = unserved(client, component, &live).await?;
    let plan = apply::plan(component, &live)?;
    let mut writes = Vec::new();
    for id in plan.steps.iter().map(|step| &step.id).filter(|id| !skipped.contains(id)) {
        let done = client.write(&|| Box::pin(plan_again(client, component, rebuild, &live, id))).await?;
        let Expected { object, differences } = done.value;
        // The answer to a deletion is not the object.
        live.set(id, object.map(|expected| done.stored.unwrap_or(expected)));
        writes.extend(done.write.map(|write| (write, differences)));
    }
    Ok(Applied { writes, skipped, live })
}

/// Deletes a component's objects, the last one first, without waiting for them to go.
///
/// An object that the component wants is deleted whoever has written it, just as [`apply()`] would take it over.
pub fn delete<'a>(client: Client<'a>, component: &'a dyn Component) -> BoxFuture<'a, Result<Vec<Write>>> {
    Box::pin(async move {
        let live = observe(client, component).await?;
        let desired = component.desired(&live)?;
        let mut writes = Vec::new();
        for object in desired.iter().rev() {
            writes.extend(handle(client, &object.id).delete().await?);
        }
        for id in apply::prunable(component, &desired, &live) {
            let is_still_ours = |object: &Value| {
                let mut now = LiveObjects::new(client.namespace());
                now.set(&id, Some(object.clone()));
                Ok(!apply::prunable(component, &desired, &now).is_empty())
            };
            writes.extend(handle(client, &id).delete_if(&is_still_ours).await?);
        }
        Ok(writes)
    })
}

/// What a write is expected to leave behind.
struct Expected {
    /// `None` if the object will not exist.
    object: Option<Value>,
    differences: Vec<Difference>,
}

/// Reads one object again, and decides afresh what to do with it.
async fn plan_again(
    client: Client<'_>,
    component: &dyn Component,
    rebuild: &Rebuild<'_>,
    observed: &LiveObjects,
    id: &ObjectId,
) -> Result<(Option<Change>, Expected)> {
    let before = read(client, id).await?;
    let fresh = rebuild(id).await?;
    let mut live = observed.clone();
    live.set(id, before.clone());
    let Some(step) = apply::plan_object(fresh.as_deref().unwrap_or(component), &live, id)? else {
        return Ok((None, Expected { object: before, differences: Vec::new() }));
    };
    let change = match step.object.clone() {
        Some(after) => Some(Change::new(id.kind.clone(), Part::Main, before, after)),
        None => before.map(|before| Change::delete(id.kind.clone(), before)),
    };
    let differences = match step.action {
        Action::Update(differences) => differences,
        Action::Create | Action::Prune => Vec::new(),
    };
    Ok((change, Expected { object: step.object, differences }))
}

async fn unserved(client: Client<'_>, component: &dyn Component, live: &LiveObjects) -> Result<Vec<ObjectId>> {
    let mut unserved = Vec::new();
    for object in component.desired(live)? {
        let is_in_doubt = object.is_optional() && live.json(&object.id).is_none();
        if is_in_doubt && !client.cluster().serves(&object.id.kind, "").await? {
            unserved.push(object.id);
        }
    }
    Ok(unserved)
}

/// The kinds among which a component's objects are looked for, each once.
fn kinds(component: &dyn Component, desired: &[Desired]) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for kind in desired.iter().map(|object| object.id.kind.clone()).chain(component.former_kinds()) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    kinds
}

fn handle<'a>(client: Client<'a>, id: &ObjectId) -> Handle<'a, Value> {
    client.object_of(&id.kind, &id.name)
}

async fn read(client: Client<'_>, id: &ObjectId) -> Result<Option<Value>> {
    handle(client, id).get().await
}
