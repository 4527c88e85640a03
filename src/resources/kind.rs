//! What identifies a kind, and how an object becomes a view.

use std::{borrow::Cow, fmt::Debug};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Key, Meta, json, shallow};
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
    pub const fn namespaced(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self::new(api_version, name, plural, true)
    }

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
    /// All of them, but the server sends nothing beyond `metadata`.
    MetadataOnly,
    /// The same, of those with these labels.
    MetadataOf(&'static str),
}

/// A view of one kind.
pub trait Object: AsRef<Meta> + DeserializeOwned + Clone + Debug + PartialEq + Send + Sync + 'static {
    const KIND: Kind;
    const WATCH: Watch = Watch::All;
    /// Whether the view has the `resourceVersion`. Then every write to the object wakes its listeners.
    const KEEPS_VERSION: bool = false;
    /// Whether a scan fails where the kind is not served, instead of finding none.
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
    pub fn new<K: Object>(key: Key, field: impl Into<String>, expected: &str) -> Self {
        Self { kind: K::KIND.name.into_owned(), key, field: field.into(), expected: expected.to_owned() }
    }

    /// The same fault in an object that a caller sent, where it is at `field`.
    pub fn in_request(&self, field: String) -> Error {
        Error::invalid(field, format!("expected {}", self.expected))
    }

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
pub fn decode<K: Object>(mut object: Value) -> Result<K, Unreadable> {
    K::redact(&mut object);
    if let Some(version) = object.pointer_mut("/metadata/resourceVersion").filter(|_| !K::KEEPS_VERSION) {
        version.take();
    }
    // Go writes `null` for unset times and empty collections.
    json::remove_nulls(&mut object);
    serde_path_to_error::deserialize(&object).map_err(|error| {
        // serde quotes the value first, and says what it expected last.
        let message = error.inner().to_string();
        let is_mismatch = message.starts_with("invalid type") || message.starts_with("invalid value");
        let expected = match message.rsplit_once(", expected ").filter(|_| is_mismatch) {
            Some((_, "i32" | "i64")) => "an integer",
            Some((_, expected)) if expected.starts_with("struct ") => "an object",
            Some((_, expected)) => expected,
            None if message.contains("failed to parse") || message.contains("failed to find") => {
                "a time such as 2030-01-31T12:00:00Z"
            }
            None => "another format",
        };
        Unreadable::new::<K>(json::key(&object), error.path().to_string(), expected)
    })
}

/// Like [`decode`], for an object that has not been parsed. `key` is for the error.
pub fn decode_text<K: Object>(key: &Key, text: &str) -> Result<K, Unreadable> {
    let object = shallow::parse(text).map_err(|_| Unreadable::new::<K>(key.clone(), "one of its values", "valid JSON"));
    decode(object?)
}

/// An object as its cluster sent it, together with its view.
#[derive(Clone)]
pub struct Whole<K> {
    pub view: K,
    pub json: Value,
}

impl<K: Object> Whole<K> {
    pub fn decode(json: Value) -> Result<Self, Unreadable> {
        Ok(Self { view: decode(json.clone())?, json })
    }
}

impl<K: Object> AsRef<Meta> for Whole<K> {
    fn as_ref(&self) -> &Meta {
        self.view.meta()
    }
}

impl<K> std::borrow::Borrow<K> for Whole<K> {
    fn borrow(&self) -> &K {
        &self.view
    }
}

/// Shows the view alone, because the rest is not redacted.
impl<K: Debug> Debug for Whole<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.view.fmt(f)
    }
}
