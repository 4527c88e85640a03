//! Builds a merge patch of an object's metadata that holds only what differs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::{Map, Value, json};

use crate::resources::{Meta, View};

/// Collects changes to the metadata of one object, as it was read.
#[derive(Debug)]
#[must_use]
pub struct MetaPatch<'a> {
    meta: &'a Meta,
    labels: Map<String, Value>,
    annotations: Map<String, Value>,
    finalizers: Vec<&'a str>,
}

impl<'a> MetaPatch<'a> {
    /// A patch that changes nothing yet.
    pub fn new(object: &'a impl AsRef<Meta>) -> Self {
        let meta = object.as_ref();
        let finalizers = meta.finalizers.iter().map(|finalizer| &**finalizer).collect();
        Self { meta, labels: Map::new(), annotations: Map::new(), finalizers }
    }

    /// Sets a label, or with `None` removes it.
    pub fn label(mut self, name: &str, value: Option<&str>) -> Self {
        if self.meta.labels.get(name) != value {
            self.labels.insert(name.to_owned(), value.into());
        }
        self
    }

    /// Sets an annotation, or with `None` removes it. It must be one that views keep.
    pub fn annotation(mut self, name: &str, value: Option<&str>) -> Self {
        if self.meta.annotation(name) != value {
            self.annotations.insert(name.to_owned(), value.into());
        }
        self
    }

    /// Adds a finalizer, unless the object is being deleted: Kubernetes accepts no new one then.
    pub fn add_finalizer(mut self, name: &'a str) -> Self {
        if !self.meta.is_deleting() && !self.finalizers.contains(&name) {
            self.finalizers.push(name);
        }
        self
    }

    /// Removes one finalizer, and leaves the others.
    pub fn remove_finalizer(mut self, name: &str) -> Self {
        self.finalizers.retain(|finalizer| *finalizer != name);
        self
    }

    /// The merge patch, or `None` if nothing differs.
    pub fn build(self) -> Option<Value> {
        let mut metadata = Map::new();
        for (name, entries) in [("labels", self.labels), ("annotations", self.annotations)] {
            metadata.extend((!entries.is_empty()).then(|| (name.to_owned(), entries.into())));
        }
        if !self.finalizers.iter().copied().eq(self.meta.finalizers.iter().map(|finalizer| &**finalizer)) {
            metadata.insert("finalizers".into(), self.finalizers.into());
        }
        (!metadata.is_empty()).then(|| json!({"metadata": metadata}))
    }
}

/// The reference by which `owner` controls an object.
pub fn controlled_by<K: View>(owner: &K, blocks_deletion: bool) -> OwnerReference {
    OwnerReference {
        api_version: K::KIND.api_version.into_owned(),
        kind: K::KIND.name.into_owned(),
        name: owner.meta().name.clone(),
        uid: owner.meta().uid.clone(),
        controller: Some(true),
        block_owner_deletion: Some(blocks_deletion),
    }
}
