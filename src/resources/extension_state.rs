//! The view by which a watch notices that an extension's part of a backup has changed.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde_json::Value;

use super::{Kind, Meta, View, extensions::Extension};

/// An extension object of any kind, reduced to a hash of what a backup takes from it.
///
/// Watching its metadata alone would not do, since that changes with each health report.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ExtensionStateHash {
    metadata: Meta,
    status: StatusHash,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Status")]
struct StatusHash(Option<u64>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    state: Option<Value>,
    resources: Vec<Value>,
    last_operation: Option<Value>,
}

impl From<Status> for StatusHash {
    fn from(Status { state, resources, last_operation }: Status) -> Self {
        if state.is_none() && resources.is_empty() {
            return Self(None);
        }
        let mut hasher = DefaultHasher::new();
        state.hash(&mut hasher);
        resources.hash(&mut hasher);
        // The objects that `resources` names are not watched, but an extension changes them only in an operation.
        if !resources.is_empty() {
            last_operation.hash(&mut hasher);
        }
        Self(Some(hasher.finish()))
    }
}

impl ExtensionStateHash {
    /// The hash. `None` if a backup takes nothing from the object.
    pub fn get(&self) -> Option<u64> {
        self.status.0.filter(|_| !self.metadata.is_deleting())
    }
}

impl AsRef<Meta> for ExtensionStateHash {
    fn as_ref(&self) -> &Meta {
        &self.metadata
    }
}

impl View for ExtensionStateHash {
    /// One of the kinds that it fits. Each of its caches names its own.
    const KIND: Kind = Extension::KIND;
}
