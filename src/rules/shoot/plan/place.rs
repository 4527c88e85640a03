//! The reads and writes that a step can plan in one namespace of one cluster.

use std::sync::Arc;

use serde_json::Value;

use super::{
    action::{Action, Intent, Material, Recipe, Task},
    next::{Progress, wait_for},
    observed::Observed,
    query::{Query, Selection, Site, Target},
};
use crate::{
    error::Error,
    resources::{
        FromJson, Key, Kind, Parsed,
        full::{self, AnyObject, Resource, Typed},
        json,
    },
    rules::apply::{self, Component},
};

/// Stands in a [`Target`] for the objects of a component, which are of several kinds.
const COMPONENT: Kind = Kind::namespaced("", "component", "components");
/// Stands in a [`Target`] for a resource whose kind only its cluster knows.
const RESOURCE: Kind = Kind::cluster_scoped("", "resource", "resources");
const SECRET: Kind = <k8s_openapi::api::core::v1::Secret as Resource>::KIND;

/// One namespace of one cluster, as far as it has been observed.
///
/// Each method gives its result once the reads and writes behind it have happened, and until then plans them.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    observed: &'a Observed,
    site: Site,
    namespace: &'a str,
}

impl<'a> Place<'a> {
    /// A namespace of a cluster. Cluster-scoped kinds ignore it.
    pub fn new(observed: &'a Observed, site: Site, namespace: &'a str) -> Self {
        Self { observed, site, namespace }
    }

    /// Another namespace of the same cluster.
    pub fn within(self, namespace: &'a str) -> Self {
        Self { namespace, ..self }
    }

    /// The name of the namespace.
    pub fn namespace(self) -> &'a str {
        self.namespace
    }

    fn target(self, kind: &Kind, name: &str) -> Target {
        let key = Key::new(if kind.namespaced { self.namespace } else { "" }, name);
        Target { site: self.site, kind: kind.clone(), key }
    }

    /// The object of this name, if it exists.
    pub fn get<T: Resource>(self, name: &str) -> Progress<Option<T>> {
        self.get_of(&T::KIND, name)
    }

    /// Like [`Self::get`], for a kind that is chosen at run time.
    pub fn get_of<T: FromJson>(self, kind: &Kind, name: &str) -> Progress<Option<T>> {
        let object = self.observed.object(&self.target(kind, name))?;
        Ok(object.map(|object| T::from_json(kind, object.clone())).transpose()?)
    }

    /// Whether there is an object of this kind and name.
    pub fn has(self, kind: &Kind, name: &str) -> Progress<bool> {
        Ok(self.observed.object(&self.target(kind, name))?.is_some())
    }

    /// The object of this name, which must exist.
    pub fn require<T: Resource>(self, name: &str) -> Progress<T> {
        self.require_of(&T::KIND, name)
    }

    /// Like [`Self::require`], for a kind that is chosen at run time.
    pub fn require_of<T: FromJson>(self, kind: &Kind, name: &str) -> Progress<T> {
        self.get_of(kind, name)?.ok_or_else(|| self.not_found(kind, name).into())
    }

    fn not_found(self, kind: &Kind, name: &str) -> Error {
        Error::not_found(format!("{} {} does not exist in {}", kind.name, self.target(kind, name).key, self.site))
    }

    /// The objects of a kind. A kind that the cluster does not serve has none.
    pub fn list<T: FromJson>(self, kind: &Kind, selection: Selection) -> Progress<Vec<T>> {
        let mut objects = Vec::new();
        for object in self.observed.list(self.target(kind, ""), selection)? {
            objects.push(T::from_json(kind, object.clone())?);
        }
        Ok(objects)
    }

    /// Makes the object, as it was last observed, into `after`. One that does not exist is created.
    pub fn store(self, kind: &Kind, name: &str, intent: Intent, after: Value) -> Progress {
        let target = self.target(kind, name);
        let before = self.observed.object(&target)?;
        let after = match before {
            Some(before) if json::merge_diff(before, &after).is_none() => return Ok(()),
            Some(_) => after,
            None => json::merged(after, &full::to_json(&AnyObject::named(&target.key))),
        };
        let task = Task::Store { before: before.cloned(), after };
        self.observed.once(Action { target, intent, task }).map(drop)
    }

    /// Creates an object. One that exists stays as it is.
    pub fn create(self, kind: &Kind, name: &str, intent: Intent, object: Value) -> Progress {
        if self.has(kind, name)? {
            return Ok(());
        }
        self.store(kind, name, intent, json::without_nulls(object))
    }

    /// Edits an object, and gives it as it is afterwards. One that does not exist stays so.
    pub fn edit<T: Resource>(self, name: &str, intent: Intent, edit: &dyn Fn(&mut T)) -> Progress<Option<T>> {
        self.edit_of(&T::KIND, name, intent, edit)
    }

    /// Like [`Self::edit`], for a kind that is chosen at run time.
    pub fn edit_of<T: Typed>(
        self,
        kind: &Kind,
        name: &str,
        intent: Intent,
        edit: &dyn Fn(&mut T),
    ) -> Progress<Option<T>> {
        let Some(live) = self.get_of::<Parsed<T>>(kind, name)? else { return Ok(None) };
        let mut edited = live.typed.clone();
        edit(&mut edited);
        self.store(kind, name, intent, live.edited(&edited))?;
        Ok(Some(live.typed))
    }

    /// Like [`Self::edit`]. An object that does not exist is created, from one that has only its name.
    pub fn create_or_edit<T: Resource>(self, name: &str, intent: Intent, edit: &dyn Fn(&mut T)) -> Progress<T> {
        self.create_or_edit_of(&T::KIND, name, intent, edit)
    }

    /// Like [`Self::create_or_edit`], for a kind that is chosen at run time.
    pub fn create_or_edit_of<T: Typed>(
        self,
        kind: &Kind,
        name: &str,
        intent: Intent,
        edit: &dyn Fn(&mut T),
    ) -> Progress<T> {
        if let Some(object) = self.edit_of(kind, name, intent, edit)? {
            return Ok(object);
        }
        let mut object = T::default();
        edit(&mut object);
        self.store(kind, name, intent, full::to_json(&object))?;
        self.require_of(kind, name)
    }

    /// Begins the deletion of an object, unless it is gone or that has begun.
    pub fn delete(self, kind: &Kind, name: &str) -> Progress {
        let target = self.target(kind, name);
        let Some(before) = self.observed.object(&target)?.filter(|live| !json::is_deleting(live)) else {
            return Ok(());
        };
        let task = Task::Delete { before: before.clone() };
        self.observed.once(Action { target, intent: Intent::Delete, task }).map(drop)
    }

    /// Applies and prunes the objects of a component, and waits until it is healthy.
    pub fn apply(self, component: Arc<dyn Component>) -> Progress {
        let target = self.target(&COMPONENT, component.name());
        let live = self.observed.component(&target, Query::Component(target.clone(), Arc::clone(&component)))?;
        let plan = apply::plan(&*component, live)?;
        let health = component.health(live);
        if !plan.steps.is_empty() {
            self.observed.once(Action { target, intent: Intent::Apply, task: Task::Apply { component, plan } })?;
        }
        wait_for(health?.pending())
    }

    /// Makes the content of a Secret, which the caller then has to store.
    pub fn generate(self, secret: &str, recipe: Recipe) -> Progress<&'a Material> {
        let target = self.target(&SECRET, secret);
        self.observed.once(Action { target, intent: Intent::Generate, task: Task::Generate(recipe) })
    }

    /// Has every object of a resource, such as `configmaps` or `shoots.core.gardener.cloud`, stored again.
    pub fn rewrite(self, resource: &str) -> Progress {
        self.delegate(&RESOURCE, resource, Intent::Rewrite, Task::Rewrite)
    }

    /// Leaves an object to an operation that plans its own writes.
    pub fn delegate(self, kind: &Kind, name: &str, intent: Intent, task: Task) -> Progress {
        self.observed.once(Action { target: self.target(kind, name), intent, task }).map(drop)
    }
}
