//! What identifies a kind, and how an object becomes a view.

use std::{borrow::Cow, fmt::Debug};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Key, Meta, json,
    reader::{self, Mismatch},
};
use crate::error::{Error, Refusal};

/// Where a cluster serves a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    pub api_version: Cow<'static, str>,
    pub name: Cow<'static, str>,
    pub plural: Cow<'static, str>,
    pub namespaced: bool,
}

impl Kind {
    /// A kind whose objects live in namespaces.
    pub const fn namespaced(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self::new(api_version, name, plural, true)
    }

    /// A kind whose objects have no namespace.
    pub const fn cluster_scoped(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self::new(api_version, name, plural, false)
    }

    const fn new(api_version: &'static str, name: &'static str, plural: &'static str, namespaced: bool) -> Self {
        Self {
            api_version: Cow::Borrowed(api_version),
            name: Cow::Borrowed(name),
            plural: Cow::Borrowed(plural),
            namespaced,
        }
    }

    /// The group, empty for the core group, and the version.
    pub fn group_and_version(&self) -> (&str, &str) {
        self.api_version.split_once('/').unwrap_or(("", &self.api_version))
    }
}

/// Which objects of a kind its cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    All,
    Named(&'static str),
    InNamespace(&'static str),
    /// Those that this field selector matches.
    WithFields(&'static str),
    /// All of them, but the server sends nothing beyond `metadata`.
    MetadataOnly,
    /// The same, of those with these labels.
    MetadataOf(&'static str),
}

/// A view of one kind.
pub trait View: AsRef<Meta> + DeserializeOwned + Clone + Debug + PartialEq + Send + Sync + 'static {
    const KIND: Kind;
    const WATCH: Watch = Watch::All;
    /// Whether the view has the `resourceVersion`. Then every write to the object wakes its listeners.
    const KEEPS_VERSION: bool = false;
    /// Whether a live read of the garden fails where the kind is not served, instead of finding none.
    const MUST_BE_SERVED: bool = false;

    /// Removes secrets before anything is decoded.
    fn redact(_object: &mut Value) {}

    /// The namespace that belongs to this object, such as its control plane's. Caches are indexed by it.
    fn owned_namespace(&self) -> Option<&str> {
        None
    }

    /// The objects, of whatever kind, by which this one is looked up. Caches are indexed by them too.
    fn references(&self) -> Vec<Key> {
        Vec::new()
    }

    fn meta(&self) -> &Meta {
        self.as_ref()
    }
}

/// An object that exists but does not fit its view.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    pub kind: String,
    pub key: Key,
    /// The path of the field that does not fit. Its value is left out, as it may be secret.
    pub field: String,
    /// Such as "a boolean".
    pub expected: String,
}

impl Unreadable {
    /// Says that `field` of the `K` with this key is not what is `expected`.
    pub fn new<K: View>(key: Key, field: impl Into<String>, expected: &str) -> Self {
        Self { kind: K::KIND.name.into_owned(), key, field: field.into(), expected: expected.to_owned() }
    }

    /// The same fault in an object that a caller sent, where it is at `field`.
    pub fn in_request(&self, field: String) -> Error {
        Error::invalid(field, format!("expected {}", self.expected))
    }

    /// What an operator is told, with the way out.
    pub fn message(&self) -> String {
        let Self { kind, key, field, expected } = self;
        format!("cannot read {kind} {key}: at {field}, expected {expected}; correct it with kubectl")
    }
}

impl From<Unreadable> for Error {
    fn from(unreadable: Unreadable) -> Self {
        Refusal::UnreadableObject.because(unreadable.message())
    }
}

/// Decodes a whole object into its view.
pub fn decode<K: View>(mut object: Value) -> Result<K, Unreadable> {
    K::redact(&mut object);
    if let Some(version) = object.pointer_mut("/metadata/resourceVersion").filter(|_| !K::KEEPS_VERSION) {
        version.take();
    }
    // A view is compared with its predecessor, and a `null` inside an open field must not count as a change.
    json::remove_nulls(&mut object);
    read(&K::KIND, &object)
}

/// Reads an object of `kind`, or a part of one. The error names the field that does not fit, and never its value.
pub fn read<T: DeserializeOwned>(kind: &Kind, object: &Value) -> Result<T, Unreadable> {
    match reader::read(object) {
        Ok(read) => Ok(read),
        Err(mismatch) => Err(explain(kind, object, &mismatch)),
    }
}

fn explain(kind: &Kind, object: &Value, mismatch: &Mismatch) -> Unreadable {
    Unreadable {
        kind: kind.name.to_string(),
        key: json::key(object),
        field: mismatch.field().to_owned(),
        expected: mismatch.expected().to_owned(),
    }
}

/// What an object can be read as: a view, a [full type](super::full), either with its JSON, or the JSON alone.
pub trait FromJson: Sized + Send + Sync + 'static {
    /// Reads an object of `kind`, which the error names.
    fn from_json(kind: &Kind, object: Value) -> Result<Self, Unreadable>;
}

impl<K: View> FromJson for K {
    fn from_json(_: &Kind, object: Value) -> Result<Self, Unreadable> {
        decode(object)
    }
}

impl<T: FromJson> FromJson for Parsed<T> {
    fn from_json(kind: &Kind, json: Value) -> Result<Self, Unreadable> {
        Ok(Self { typed: T::from_json(kind, json.clone())?, json })
    }
}

impl FromJson for Value {
    fn from_json(_: &Kind, object: Value) -> Result<Self, Unreadable> {
        Ok(object)
    }
}

/// An object as its cluster sent it, together with the type that it was read as.
#[derive(Clone)]
pub struct Parsed<K> {
    /// A view or a full type.
    pub typed: K,
    pub json: Value,
}

impl<K: View> Parsed<K> {
    /// Reads the view, and keeps the JSON beside it.
    pub fn decode(json: Value) -> Result<Self, Unreadable> {
        Ok(Self { typed: decode(json.clone())?, json })
    }
}

impl<K: View> AsRef<Meta> for Parsed<K> {
    fn as_ref(&self) -> &Meta {
        self.typed.meta()
    }
}

impl<K> std::borrow::Borrow<K> for Parsed<K> {
    fn borrow(&self) -> &K {
        &self.typed
    }
}

/// Shows the typed part alone, because the rest is not redacted.
impl<K: Debug> Debug for Parsed<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.typed.fmt(f)
    }
}
