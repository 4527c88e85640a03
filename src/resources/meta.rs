//! Object names and the metadata that rules read.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

type Labels = BTreeMap<String, String>;

/// Marks what the sandbox made up: no real machine or control plane stands behind the object.
pub const SIMULATED_LABEL: &str = "espalier.dev/simulated";

/// The annotations that rules read. The rest are dropped, since they can be large and
/// `kubectl apply` copies whole objects, secrets included, into one.
const READ_ANNOTATIONS: [&str; 6] = [
    super::gardener::OPERATION_ANNOTATION,
    super::gardener::TIMESTAMP_ANNOTATION,
    super::gardener::HAND_OVER_ANNOTATION,
    super::workloads::MELTDOWN_ANNOTATION,
    super::kubermatic::CCM_MIGRATION_ANNOTATION,
    super::kubermatic::CSI_MIGRATION_ANNOTATION,
];

/// Names an object within its kind. Keys sort by namespace first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn cluster_scoped(name: impl Into<String>) -> Self {
        Self::new("", name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => f.write_str(&self.name),
            namespace => write!(f, "{namespace}/{}", self.name),
        }
    }
}

/// It has no `resourceVersion`, so two views are equal unless something we read has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: Pairs,
    #[serde(deserialize_with = "read_annotations")]
    annotations: Pairs,
    pub owner_references: Box<[Owner]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: String,
    pub name: String,
}

impl Meta {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn is_simulated(&self) -> bool {
        self.labels.get(SIMULATED_LABEL) == Some("true")
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        debug_assert!(READ_ANNOTATIONS.contains(&name), "add {name} to READ_ANNOTATIONS");
        self.annotations.get(name)
    }
}

/// A small string map. A `BTreeMap` takes over 500 bytes for a single entry, in every cached object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Labels")]
pub struct Pairs(Box<[(Box<str>, Box<str>)]>);

impl Pairs {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| &**key == name).map(|(_, value)| &**value)
    }
}

impl From<Labels> for Pairs {
    fn from(map: Labels) -> Self {
        Self(map.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

fn read_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Pairs, D::Error> {
    let mut annotations = Labels::deserialize(deserializer)?;
    annotations.retain(|name, _| READ_ANNOTATIONS.contains(&name.as_str()));
    Ok(annotations.into())
}

/// Whether `name` is a DNS subdomain (RFC 1123), as the names of all kinds in the API are.
pub fn is_valid_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_their_place_in_a_url() {
        for name in ["a", "shoot--dev--a1", "a.b"] {
            assert!(is_valid_name(name), "{name}");
        }
        for name in ["", ".", "..", "a/../b", "a?b", "a%2f", "A", "-a", "a\n", &"a".repeat(254)] {
            assert!(!is_valid_name(name), "{name}");
        }
    }

    #[test]
    fn annotations_that_no_rule_reads_are_not_kept() {
        let meta: Meta = serde_json::from_value(serde_json::json!({"annotations": {
            "kubectl.kubernetes.io/last-applied-configuration": "private",
            "gardener.cloud/operation": "restore",
        }}))
        .unwrap();
        assert_eq!(meta.annotation("gardener.cloud/operation"), Some("restore"));
        assert!(!format!("{meta:?}").contains("private"));
    }
}
