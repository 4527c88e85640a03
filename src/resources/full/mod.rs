//! Full types, for building objects and for editing live ones.
//!
//! Kubernetes' own kinds come from k8s-openapi, and the others are declared here. No type can know every field that a
//! newer cluster sends, so an edit is never written back as it is: [`Parsed::edited`] makes the same change to the JSON
//! that was read. A field that is `None` is left out.

mod edit;
pub mod etcd;
pub mod extensions;
pub mod gardener;
pub mod kubermatic;
mod kubernetes;
pub mod machines;
pub mod monitoring;
pub mod resource_manager;
pub mod shoot_state;
pub mod status;

pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use super::kind::read;
use super::{FromJson, Key, Kind, Parsed, Unreadable, json};

/// A full type. It may serve several kinds that share a layout.
pub trait Typed: FromJson + Serialize + Clone + Default {
    /// The object's metadata.
    fn metadata(&self) -> &ObjectMeta;

    /// The object's metadata, for editing.
    fn metadata_mut(&mut self) -> &mut ObjectMeta;

    /// An object that has nothing but its name.
    fn named(key: &Key) -> Self {
        let mut object = Self::default();
        *object.metadata_mut() = metadata(key);
        object
    }

    /// The object's namespace and name.
    fn key(&self) -> Key {
        Key::new(self.metadata().namespace.as_deref().unwrap_or_default(), self.name())
    }

    /// The object's name, which is empty until it has one.
    fn name(&self) -> &str {
        self.metadata().name.as_deref().unwrap_or_default()
    }

    /// Whether the object's deletion has begun.
    fn is_deleting(&self) -> bool {
        self.metadata().deletion_timestamp.is_some()
    }

    /// The value of one label.
    fn label(&self, name: &str) -> Option<&str> {
        self.metadata().labels.as_ref()?.get(name).map(String::as_str)
    }

    /// The value of one annotation.
    fn annotation(&self, name: &str) -> Option<&str> {
        self.metadata().annotations.as_ref()?.get(name).map(String::as_str)
    }

    /// Adds a label, or changes its value.
    fn set_label(&mut self, name: &str, value: &str) {
        self.metadata_mut().labels.get_or_insert_default().insert(name.to_owned(), value.to_owned());
    }

    /// Adds an annotation, or changes its value.
    fn set_annotation(&mut self, name: &str, value: &str) {
        self.metadata_mut().annotations.get_or_insert_default().insert(name.to_owned(), value.to_owned());
    }

    /// Removes a label, if the object has it.
    fn remove_label(&mut self, name: &str) {
        if let Some(labels) = &mut self.metadata_mut().labels {
            labels.remove(name);
        }
    }

    /// Removes an annotation, if the object has it.
    fn remove_annotation(&mut self, name: &str) {
        if let Some(annotations) = &mut self.metadata_mut().annotations {
            annotations.remove(name);
        }
    }

    /// Whether the object has this finalizer.
    fn has_finalizer(&self, name: &str) -> bool {
        self.metadata().finalizers.iter().flatten().any(|finalizer| finalizer == name)
    }

    /// Adds a finalizer, unless the object is being deleted: Kubernetes accepts no new one then.
    fn add_finalizer(&mut self, name: &str) {
        if !self.is_deleting() && !self.has_finalizer(name) {
            self.metadata_mut().finalizers.get_or_insert_default().push(name.to_owned());
        }
    }

    /// Removes one finalizer, and leaves the others.
    fn remove_finalizer(&mut self, name: &str) {
        if let Some(finalizers) = &mut self.metadata_mut().finalizers {
            finalizers.retain(|finalizer| finalizer != name);
        }
    }
}

/// The full type of one kind.
pub trait Resource: Typed {
    /// Where a cluster serves it.
    const KIND: Kind;

    /// Reads an object of this kind.
    fn decode(object: Value) -> Result<Self, Unreadable> {
        Self::from_json(&Self::KIND, object)
    }

    /// The object as JSON, with its `apiVersion` and `kind`.
    fn to_manifest(&self) -> Value {
        json::merged(to_json(self), &empty_manifest(&Self::KIND))
    }
}

/// Implements [`Typed`] for structs that have `metadata: ObjectMeta`.
macro_rules! typed {
    ($($type:ty),* $(,)?) => {$(
        impl $crate::resources::FromJson for $type {
            fn from_json(
                kind: &$crate::resources::Kind,
                object: serde_json::Value,
            ) -> Result<Self, $crate::resources::Unreadable> {
                $crate::resources::full::from_json(kind, object)
            }
        }

        impl $crate::resources::full::Typed for $type {
            fn metadata(&self) -> &$crate::resources::full::ObjectMeta {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut $crate::resources::full::ObjectMeta {
                &mut self.metadata
            }
        }
    )*};
}
pub(crate) use typed;

/// Implements [`Resource`] for structs that are named after their kind, as in `Shoot: namespaced(CORE, "shoots");`.
macro_rules! resources {
    ($($type:ident: $scope:ident($api_version:expr, $plural:literal);)*) => {$(
        $crate::resources::full::typed!($type);

        impl $crate::resources::full::Resource for $type {
            const KIND: $crate::resources::Kind =
                $crate::resources::Kind::$scope($api_version, stringify!($type), $plural);
        }
    )*};
}
pub(crate) use resources;

/// An object of any kind, for work that concerns only its metadata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AnyObject {
    pub metadata: ObjectMeta,
}

typed!(AnyObject);

impl<T: Typed> Parsed<T> {
    /// The JSON that was read, with every change that leads from the object to `edited`.
    ///
    /// A field that is absent and stays at its type's default stays absent. So make a field an `Option` if a schema
    /// requires it even where it is zero or empty.
    pub fn edited(&self, edited: &T) -> Value {
        edit::replay(&self.json, &to_json(&self.typed), &to_json(edited))
    }
}

/// Metadata that holds nothing but a name.
pub fn metadata(key: &Key) -> ObjectMeta {
    let namespace = Some(key.namespace.clone()).filter(|namespace| !namespace.is_empty());
    ObjectMeta { namespace, name: Some(key.name.clone()), ..ObjectMeta::default() }
}

/// An object that has nothing but its `apiVersion` and `kind`.
pub fn empty_manifest(kind: &Kind) -> Value {
    json!({"apiVersion": kind.api_version, "kind": kind.name})
}

/// An object or a part of one as JSON, without the fields that are `None`.
pub fn to_json(value: &impl Serialize) -> Value {
    json::without_nulls(json::to_value(value))
}

/// Like [`read`], for JSON that is not needed afterwards.
#[expect(clippy::needless_pass_by_value, reason = "it implements `FromJson`")]
pub fn from_json<T: DeserializeOwned>(kind: &Kind, object: Value) -> Result<T, Unreadable> {
    read(kind, &object)
}
