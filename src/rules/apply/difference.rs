//! The fields in which two versions of an object differ, and which of their values may be shown.

use std::fmt;

use serde_json::Value;

/// The kinds that may hold private keys anywhere outside their metadata.
pub const SECRET_KINDS: [&str; 4] = ["Secret", "InternalSecret", "ShootState", "MachineClass"];
/// Stands in the place of a value that may be secret.
pub const WITHHELD: &str = "(withheld)";

/// One field that a write changes. An absent side is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// A JSON pointer.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Every field in which `after` differs from `before`, with its values, secret or not.
pub fn differences(before: &Value, after: &Value) -> Vec<Difference> {
    let difference = |operation: &json_patch::PatchOperation| {
        let path = operation.path().to_string();
        Difference { before: before.pointer(&path).cloned(), after: after.pointer(&path).cloned(), path }
    };
    json_patch::diff(before, after).iter().map(difference).collect()
}

impl Difference {
    /// Whether the field is part of the object's metadata.
    pub fn is_in_metadata(&self) -> bool {
        self.path.split('/').nth(1) == Some("metadata")
    }

    /// The same difference in an object of `kind`, without any value that may be secret.
    pub(super) fn redacted(mut self, kind: &str) -> Self {
        for side in [&mut self.before, &mut self.after].into_iter().flatten() {
            redact(kind, &self.path, side);
        }
        self
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |side: &Option<Value>| side.as_ref().map_or("(absent)".to_owned(), Value::to_string);
        write!(f, "{}: {} -> {}", self.path, show(&self.before), show(&self.after))
    }
}

/// Replaces each value that may be secret in `value`, which is at `path` in an object of `kind`. Names stay.
pub(super) fn redact(kind: &str, path: &str, value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.iter_mut().for_each(|(name, member)| redact(kind, &format!("{path}/{name}"), member));
        }
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| redact(kind, &format!("{path}/{index}"), item));
        }
        _ if may_be_secret(kind, path) => *value = WITHHELD.into(),
        _ => {}
    }
}

fn may_be_secret(kind: &str, path: &str) -> bool {
    let fields: Vec<&str> = path.split('/').skip(1).collect();
    match fields.as_slice() {
        ["metadata", ..] | ["type" | "immutable"] => false,
        ["spec", "providerConfig", ..] | [.., "env", _, "value"] => true,
        _ => SECRET_KINDS.contains(&kind),
    }
}
