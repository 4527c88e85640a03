//! Object names and the metadata that rules read.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::annotations::KEPT;

type Labels = BTreeMap<String, String>;

/// Marks what the sandbox made up: no real machine or control plane stands behind the object.
pub const SIMULATED_LABEL: &str = "espalier.dev/simulated";

/// Names an object within its kind. Keys sort by namespace first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl Key {
    /// The key of an object in a namespace.
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The key of an object that has no namespace.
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

/// One object's mention of another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub resource_version: String,
}

impl Reference {
    /// The key of the object that is meant. `home` is the namespace of the object that holds the reference.
    pub fn key(&self, home: &str) -> Key {
        Key::new(if self.namespace.is_empty() { home } else { &self.namespace }, &self.name)
    }
}

/// The metadata that a view keeps. Two views are equal unless something that we read has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    /// Empty unless the kind has `KEEPS_VERSION`.
    pub resource_version: Box<str>,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: Pairs,
    #[serde(deserialize_with = "read_annotations")]
    annotations: Pairs,
    pub finalizers: Box<[Box<str>]>,
    pub owner_references: Box<[Owner]>,
}

/// One entry of `ownerReferences`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl AsRef<Self> for Meta {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Meta {
    /// The object's namespace and name.
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// Whether the object's deletion has begun.
    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// Whether the sandbox made the object up.
    pub fn is_simulated(&self) -> bool {
        self.labels.get(SIMULATED_LABEL) == Some("true")
    }

    /// The value of an annotation that is declared in [`annotations`](super::annotations).
    pub fn annotation(&self, name: &str) -> Option<&str> {
        debug_assert!(KEPT.contains(&name), "declare {name} in resources/annotations.rs");
        self.annotations.get(name)
    }

    /// Drops an annotation from this copy, to judge the object as it will be without it.
    pub fn forget_annotation(&mut self, name: &str) {
        let others = self.annotations.iter().filter(|(key, _)| *key != name);
        self.annotations = others.map(|(key, value)| (key.to_owned(), value.to_owned())).collect::<Labels>().into();
    }

    /// Whether the annotation is one of the spellings that Go reads as true.
    pub fn is_annotated_true(&self, name: &str) -> bool {
        matches!(self.annotation(name), Some("true" | "True" | "TRUE" | "t" | "T" | "1"))
    }

    /// The time in an annotation. `None` if it is absent or holds no time.
    pub fn annotated_time(&self, name: &str) -> Option<Timestamp> {
        self.annotation(name)?.parse().ok()
    }

    /// Whether the object has this finalizer.
    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| &**finalizer == name)
    }

    /// Whether `owner` is among its owners.
    pub fn is_owned_by(&self, owner: &Self) -> bool {
        self.owner_references.iter().any(|reference| reference.uid == owner.uid)
    }
}

/// A small string map in one allocation. A `BTreeMap` takes over 500 bytes for a single entry, in every cached object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Labels")]
pub struct Pairs(Box<str>);

/// After each key and each value. No label can hold it.
const END: char = '\0';

impl Pairs {
    /// The value of one key.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    /// Each key with its value, in the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut parts = self.0.split_terminator(END);
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }
}

impl From<Labels> for Pairs {
    fn from(map: Labels) -> Self {
        let mut packed = String::with_capacity(map.iter().map(|(key, value)| key.len() + value.len() + 2).sum());
        for text in map.iter().flat_map(|(key, value)| [key, value]) {
            packed.push_str(&text.replace(END, " "));
            packed.push(END);
        }
        Self(packed.into())
    }
}

fn read_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Pairs, D::Error> {
    let mut annotations = Labels::deserialize(deserializer)?;
    annotations.retain(|name, _| KEPT.contains(&name.as_str()));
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

/// Whether Kubernetes accepts this as the value of a label. It may be empty.
pub fn is_valid_label_value(value: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    let has_good_ends = value.is_empty() || (value.starts_with(is_alphanumeric) && value.ends_with(is_alphanumeric));
    has_good_ends && value.len() <= 63 && value.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}

/// Whether Kubernetes accepts this as the key of a label, such as `tier` or `example.com/tier`.
pub fn is_valid_label_key(key: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_valid_label_value(name);
    key.split_once('/').map_or(is_name(key), |(prefix, name)| is_valid_name(prefix) && is_name(name))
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
