//! Builds a merge patch of an object's metadata that holds only what differs.

use serde_json::{Map, Value, json};

use crate::resources::{Meta, Object};

#[derive(Debug)]
#[must_use]
pub struct MetaPatch<'a> {
    meta: &'a Meta,
    labels: Map<String, Value>,
    annotations: Map<String, Value>,
    finalizers: Vec<&'a str>,
}

impl<'a> MetaPatch<'a> {
    pub fn of(object: &'a impl AsRef<Meta>) -> Self {
        let meta = object.as_ref();
        let finalizers = meta.finalizers.iter().map(|finalizer| &**finalizer).collect();
        Self { meta, labels: Map::new(), annotations: Map::new(), finalizers }
    }

    /// `None` removes it.
    pub fn label(mut self, name: &str, value: Option<&str>) -> Self {
        if self.meta.labels.get(name) != value {
            self.labels.insert(name.to_owned(), value.into());
        }
        self
    }

    /// `None` removes it.
    pub fn annotation(mut self, name: &str, value: Option<&str>) -> Self {
        if self.meta.annotation(name) != value {
            self.annotations.insert(name.to_owned(), value.into());
        }
        self
    }

    /// Kubernetes accepts no new finalizer on an object that is being deleted.
    pub fn add_finalizer(mut self, name: &'a str) -> Self {
        if !self.meta.is_deleting() && !self.finalizers.contains(&name) {
            self.finalizers.push(name);
        }
        self
    }

    pub fn remove_finalizer(mut self, name: &str) -> Self {
        self.finalizers.retain(|finalizer| *finalizer != name);
        self
    }

    /// `None` if nothing differs.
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
pub fn controller_reference<K: Object>(owner: &K, blocks_deletion: bool) -> Value {
    json!({
        "apiVersion": K::KIND.api_version, "kind": K::KIND.name, "name": owner.meta().name, "uid": owner.meta().uid,
        "controller": true, "blockOwnerDeletion": blocks_deletion,
    })
}
