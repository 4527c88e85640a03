//! What all extension kinds have in common.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::resources::{
    Key,
    annotations::{OPERATION_ANNOTATION, TIMESTAMP_ANNOTATION},
    full::{ObjectMeta, Typed, status::LastOperation, typed},
    gardener::Operation,
};

/// The `apiVersion` of every extension kind.
pub const EXTENSIONS: &str = "extensions.gardener.cloud/v1alpha1";

/// Declares a spec with the fields that every extension kind has, followed by its own.
macro_rules! extension_spec {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            /// Selects the extension that answers for the object, such as `aws` or `calico`.
            pub r#type: String,
            /// Whom the object is for: `shoot`, which is the default, `seed` or `garden`.
            pub class: Option<String>,
            /// Settings that only the extension understands.
            pub provider_config: Option<serde_json::Value>,
            $($(#[$attribute])* pub $field: $type,)*
        }
    };
}
pub(super) use extension_spec;

/// Declares a status with the fields that every extension kind has, followed by its own.
macro_rules! extension_status {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            pub last_operation: Option<$crate::resources::full::status::LastOperation>,
            pub last_error: Option<$crate::resources::full::status::LastError>,
            /// The generation for which an operation last succeeded or failed.
            pub observed_generation: Option<i64>,
            /// The results of the extension's health checks.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            pub conditions: Vec<$crate::resources::full::status::Condition>,
            /// What the extension needs to go on with its work on another seed.
            pub state: Option<serde_json::Value>,
            /// The objects that `state` refers to. They are saved and restored with it.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            pub resources: Vec<NamedResourceReference>,
            /// Results that only the provider's own extensions understand.
            pub provider_status: Option<serde_json::Value>,
            $($(#[$attribute])* pub $field: $type,)*
        }
    };
}
pub(super) use extension_status;

extension_spec! {
    /// The part of a spec that every extension kind has.
    ExtensionSpec {}
}

extension_status! {
    /// The part of a status that every extension kind has.
    ExtensionStatus {}
}

/// An object of any extension kind, with the fields that all of them share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AnyExtension {
    pub metadata: ObjectMeta,
    pub spec: ExtensionSpec,
    pub status: ExtensionStatus,
}

typed!(AnyExtension);

impl AnyExtension {
    /// The operation that the object's annotation asks for, if it is a known one.
    pub fn requested_operation(&self) -> Option<Operation> {
        Operation::from_annotation(self.annotation(OPERATION_ANNOTATION))
    }

    /// When the seed's agent last asked for an operation.
    pub fn requested_at(&self) -> Option<Timestamp> {
        self.annotation(TIMESTAMP_ANNOTATION)?.parse().ok()
    }

    /// The operation that is under way, or that ended last.
    pub fn last_operation(&self) -> Option<&LastOperation> {
        self.status.last_operation.as_ref()
    }

    /// Whether the status was written for the spec as it is now.
    pub fn is_observed(&self) -> bool {
        self.status.observed_generation.unwrap_or_default() == self.metadata.generation.unwrap_or_default()
    }
}

/// An object in the control plane's namespace, under the name by which an extension's state knows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamedResourceReference {
    pub name: String,
    pub resource_ref: ResourceReference,
}

/// Names an object of any kind in the namespace of the object that holds the reference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceReference {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    pub kind: String,
    pub name: String,
}

/// Names a Secret, which may be in another namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretReference {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

impl SecretReference {
    /// The Secret's key. `home` is the namespace of the object that holds the reference.
    pub fn key(&self, home: &str) -> Key {
        Key::new(if self.namespace.is_empty() { home } else { &self.namespace }, &self.name)
    }
}

impl From<Key> for SecretReference {
    fn from(Key { namespace, name }: Key) -> Self {
        Self { namespace, name }
    }
}
