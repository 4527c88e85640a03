//! What a component is, and the objects that it is given and gives back.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;

use super::merge;
use crate::{
    error::Result,
    resources::{
        FromJson, Kind,
        full::{self, Resource, Typed},
        hash::sha256,
        json,
    },
};

/// A group of objects in one namespace that are deployed and removed together, such as one part of a control plane.
pub trait Component: Send + Sync {
    /// The name that marks its objects as its own. It must be a label's value, and must never change.
    ///
    /// No two components in a namespace may share a name, since each would prune the other's objects.
    fn name(&self) -> &str;

    /// The objects that it wants, in the order in which they are written.
    ///
    /// Their fields may depend on `live`, as a replica count does. Their kinds and names may not, because this is first
    /// called without any live objects, to learn which to read.
    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>>;

    /// The kinds that it may have had objects of, beside the kinds that it wants now. They are pruned too.
    fn former_kinds(&self) -> Vec<Kind> {
        Vec::new()
    }

    /// Whether the live objects do what was asked of them.
    fn health(&self, _live: &LiveObjects) -> Result<Health> {
        Ok(Health::Ready)
    }
}

/// Whether a component has reached its desired state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    /// It says what is still missing.
    Waiting(String),
}

impl Health {
    /// Ready, unless there is something to wait for.
    pub fn unless_pending(cause: Option<String>) -> Self {
        cause.map_or(Self::Ready, Self::Waiting)
    }

    /// What is still missing, if anything.
    pub fn pending(self) -> Option<String> {
        match self {
            Self::Ready => None,
            Self::Waiting(cause) => Some(cause),
        }
    }
}

/// Names one object of a component.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectId {
    pub kind: Kind,
    pub name: String,
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name, self.name)
    }
}

/// The fields that a component wants in one object. What it does not set is left to others.
///
/// A list whose items have no key, such as a Role's rules, is replaced whole. Spell out the defaults inside one, or it
/// will never equal the live list.
#[derive(Clone)]
#[must_use]
pub struct Desired {
    pub id: ObjectId,
    /// A `null` is a field that must be absent.
    pub(super) fields: Value,
    pub(super) is_optional: bool,
    pub(super) occasion: Option<String>,
}

impl Desired {
    /// The fields that are set in `object`. It needs a name, and gets its namespace from the component.
    pub fn new<T: Resource>(object: &T) -> Self {
        Self::with_kind(T::KIND, object)
    }

    /// Like [`Self::new`], for a type that serves several kinds.
    pub fn with_kind(kind: Kind, object: &impl Typed) -> Self {
        Self::from_json(ObjectId { kind, name: object.name().to_owned() }, full::to_json(object))
    }

    /// The part of [`Self::with_kind`] that is the same for every type.
    pub(super) fn from_json(id: ObjectId, mut fields: Value) -> Self {
        if let Value::Object(members) = &mut fields {
            members.retain(|name, _| !["apiVersion", "kind", "status"].contains(&name.as_str()));
        }
        Self { id, fields, is_optional: false, occasion: None }
    }

    /// Has the object skipped on a cluster that does not serve its kind.
    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// Whether the object is skipped on a cluster that does not serve its kind.
    pub fn is_optional(&self) -> bool {
        self.is_optional
    }

    /// Has a field removed even if another writer has set it. In `path`, a list's item is named by its key.
    ///
    /// The block that holds the field must be set. A field that only this component has set needs no such mention.
    pub fn without(mut self, path: &[&str]) -> Self {
        merge::forbid(&mut self.fields, path);
        self
    }

    /// Asks the object's controller to reconcile, once for each `occasion` and each spec that is wanted on it.
    ///
    /// It goes by what is wanted and not by what is stored. A webhook that overrides a field would otherwise cause a new
    /// request in every pass, and none would ever be seen as done.
    pub fn reconciled_once_for(self, occasion: &str) -> Self {
        let wanted = self.fields.get("spec").unwrap_or(&Value::Null);
        Self { occasion: Some(sha256(&format!("{occasion} {wanted}"))), ..self }
    }
}

/// Shows the name alone, because the fields may be secret.
impl fmt::Debug for Desired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

/// The objects that were found for a component: those that it wants, and those that carry its label.
#[derive(Clone)]
pub struct LiveObjects {
    namespace: String,
    objects: Vec<(ObjectId, Value)>,
}

impl LiveObjects {
    /// A namespace in which nothing has been found yet.
    pub fn new(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), objects: Vec::new() }
    }

    /// The component's namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The object of this name, if it exists.
    pub fn get<T: Resource>(&self, name: &str) -> Result<Option<T>> {
        self.get_of(&T::KIND, name)
    }

    /// Like [`Self::get`], for a kind that is chosen at run time.
    pub fn get_of<T: FromJson>(&self, kind: &Kind, name: &str) -> Result<Option<T>> {
        let object = self.json(&ObjectId { kind: kind.clone(), name: name.to_owned() });
        Ok(object.map(|object| T::from_json(kind, object.clone())).transpose()?)
    }

    /// The object as its cluster sent it, if it exists.
    pub fn json(&self, id: &ObjectId) -> Option<&Value> {
        self.iter().find(|(found, _)| *found == id).map(|(_, object)| object)
    }

    /// Adds an object, in place of any of the same kind and name.
    pub fn insert(&mut self, kind: &Kind, object: Value) {
        self.set(&ObjectId { kind: kind.clone(), name: json::key(&object).name }, Some(object));
    }

    /// Notes what a read or a write has found. `None` is an object that does not exist.
    pub fn set(&mut self, id: &ObjectId, object: Option<Value>) {
        self.objects.retain(|(found, _)| found != id);
        self.objects.extend(object.map(|object| (id.clone(), object)));
    }

    /// Every object that was found, in no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&ObjectId, &Value)> {
        self.objects.iter().map(|(id, object)| (id, object))
    }
}

/// Shows the names alone, because the objects may be secret.
impl fmt::Debug for LiveObjects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(id, _)| id.to_string())).finish()
    }
}

/// Labels, annotations or a selector, as the full types hold them.
pub fn string_map(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}
