//! Finds the fields of a spec that are set and that Espalier neither carries out nor refuses.
//!
//! It works from a list of what is handled, so a field that a newer Gardener adds counts as ignored.

use serde_json::Value;

/// The most paths that one message names.
const MAX_NAMED: usize = 30;

/// What Espalier does with the fields of an object, or of each item in a list. It ignores any that is not named here.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    /// Carried out or refused, with all that is below them.
    pub handled: &'static [&'static str],
    pub others: &'static [(&'static str, Handling)],
}

/// What Espalier does with a field that it does not handle as a whole.
#[derive(Clone, Copy, Debug)]
pub enum Handling {
    /// It has fields of its own.
    Within(Fields),
    /// It is not read, but these values, written as JSON, ask for what happens anyway.
    Only(&'static [&'static str]),
    /// It sets up something that Espalier does not build, so it is met only with `enabled: false`.
    OnlyDisabled,
    /// It is ignored, and asks for something even when it is empty.
    Never,
}

impl Handling {
    /// A field of which these parts are handled, and no other.
    pub const fn parts(handled: &'static [&'static str]) -> Self {
        Self::Within(Fields { handled, others: &[] })
    }
}

impl Fields {
    /// The paths of what is ignored in `value`, which is at `path`. An item of a list goes by its name or its index.
    pub fn ignored_in(&self, path: &str, value: &Value) -> Vec<String> {
        match value {
            Value::Array(items) => {
                let in_item = |(index, item): (usize, &Value)| {
                    let name = item.get("name").and_then(Value::as_str).map_or_else(|| index.to_string(), printable);
                    self.ignored_in(&format!("{path}[{name}]"), item)
                };
                items.iter().enumerate().flat_map(in_item).collect()
            }
            Value::Object(members) => {
                members.iter().flat_map(|(name, member)| self.ignored_in_field(path, name, member)).collect()
            }
            other => is_set(other).then(|| path.to_owned()).into_iter().collect(),
        }
    }

    /// Like [`Self::ignored_in`], for one field of the object at `parent`.
    pub fn ignored_in_field(&self, parent: &str, name: &str, value: &Value) -> Vec<String> {
        if self.handled.contains(&name) {
            return Vec::new();
        }
        let path = format!("{parent}.{}", printable(name));
        let is_ignored = match self.others.iter().find(|(other, _)| *other == name).map(|(_, handling)| handling) {
            Some(Handling::Within(fields)) => return fields.ignored_in(&path, value),
            Some(Handling::Only(values)) => is_set(value) && !values.contains(&value.to_string().as_str()),
            Some(Handling::OnlyDisabled) => is_set(value) && value.get("enabled") != Some(&Value::Bool(false)),
            Some(Handling::Never) => !value.is_null(),
            None => is_set(value),
        };
        is_ignored.then_some(path).into_iter().collect()
    }
}

/// The paths, separated by commas. A spec can have any number of unknown fields, so a long list is cut.
pub fn list(paths: &[String]) -> String {
    let (named, others) = paths.split_at(paths.len().min(MAX_NAMED));
    match others.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// Whether there is more than empty lists, objects and texts.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => members.values().any(is_set),
        Value::Bool(_) | Value::Number(_) => true,
    }
}

/// A name is a user's text, and ends up in a status.
fn printable(name: &str) -> String {
    format!("{name:.60}").replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_stays_short_and_on_one_line_whatever_a_spec_holds() {
        let spec: Value = (0..1000).map(|index| (format!("{index:04}\n{}", "x".repeat(500)), true)).collect();
        let message = list(&Fields { handled: &[], others: &[] }.ignored_in("spec", &spec));
        assert!(message.len() < 2100 && !message.contains('\n') && message.ends_with(" and 970 more"), "{message}");
    }

    #[test]
    fn a_value_of_the_wrong_shape_is_ignored_and_an_empty_one_is_not_set() {
        const FIELDS: Fields = Fields { handled: &[], others: &[("block", Handling::parts(&["a"]))] };
        assert_eq!(FIELDS.ignored_in("spec", &json!({"block": 1})), ["spec.block"]);
        assert_eq!(FIELDS.ignored_in("spec", &json!({"block": [{"a": 1}, {"b": 0}]})), ["spec.block[1].b"]);
        let empty = json!({"block": null, "a": {"b": {}}, "c": [], "d": ""});
        assert_eq!(FIELDS.ignored_in("spec", &empty), [""; 0]);
    }
}
