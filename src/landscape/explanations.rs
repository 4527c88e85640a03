//! Keeps the API server's explanation of an invalid value, without the value.
//!
//! An explanation is free text, which may repeat the value in any form. So it is kept only for kinds that hold no
//! secrets, and even there without what it quotes.

use kube::core::response::{StatusCause, StatusDetails};
use serde_json::Value;

const GROUP: &str = "core.gardener.cloud";
/// An admission policy names the resource, and validation names the kind.
const KINDS: [&str; 2] = ["Shoot", "shoots"];
/// Fields in which a user may keep anything. `patch` stands for the whole object.
const FREE_FORM: [&str; 3] = ["patch", "config", "annotations"];
/// The value is parsed once for each `: ` that could end it.
const MAX_SEPARATORS: usize = 10;
const MAX_CHARS: usize = 300;
const LEFT_OUT: &str = "…";

/// Whether the refusal is about a kind whose explanations may be shown.
pub fn may_be_shown(details: &StatusDetails) -> bool {
    details.group == GROUP && KINDS.contains(&details.kind.as_str())
}

/// The field and what is wrong with it. `None` unless the explanation can be told apart from the value.
pub fn of(StatusCause { field, reason, message }: &StatusCause) -> Option<String> {
    let path = field.to_lowercase();
    if FREE_FORM.iter().any(|name| path.contains(name)) {
        return None;
    }
    match reason.as_str() {
        "FieldValueInvalid" => Some(format!("{field}: {}", after_value(message)?)),
        // An admission policy names no field, and its message is its author's.
        "" if field.is_empty() => without_quotations(message),
        _ => None,
    }
}

/// Reads `Invalid value: VALUE: EXPLANATION`, where the value is JSON.
fn after_value(message: &str) -> Option<String> {
    let rest = message.strip_prefix("Invalid value: ")?;
    let (value, explanation) = rest.match_indices(": ").take(MAX_SEPARATORS).find_map(|(end, separator)| {
        let value: Value = serde_json::from_str(rest.get(..end)?).ok()?;
        Some((value, rest.get(end + separator.len()..)?))
    })?;
    let explanation = without_quotations(explanation)?;
    Some(match value.as_str().filter(|text| !text.is_empty()) {
        Some(text) => without_word(&explanation, text),
        None => explanation,
    })
}

/// Leaves out what is in double quotes, and all from the first object or further line on.
fn without_quotations(text: &str) -> Option<String> {
    let text = text.split(['{', '\n', '\\']).next()?;
    let outside: Vec<&str> = text.split('"').step_by(2).collect();
    Some(format!("{:.MAX_CHARS$}", outside.join(LEFT_OUT).trim())).filter(|kept| !kept.is_empty())
}

/// A short value, such as a pool's name `a`, is also a part of other words, which stay.
fn without_word(text: &str, word: &str) -> String {
    const SHORT: usize = 4;
    if word.len() >= SHORT {
        return text.replace(word, LEFT_OUT);
    }
    text.split(' ').map(|it| if it == word { LEFT_OUT } else { it }).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::landscape::failure::explain_status;

    fn shown(kind: &str, field: &str, reason: &str, message: &str) -> String {
        let causes = json!([{"field": field, "reason": reason, "message": message}]);
        let details = json!({"group": "core.gardener.cloud", "kind": kind, "causes": causes});
        let status = serde_json::from_value(json!({"code": 422, "message": message, "details": details})).unwrap();
        explain_status("act", &status).to_string().replace("cannot act: it would be invalid: ", "")
    }

    #[test]
    fn an_explanation_is_shown_and_no_value_is() {
        const INVALID: &str = "FieldValueInvalid";
        for (said, expected) in [
            (r#""secret": field is immutable"#, "field is immutable"),
            (r#""a: \"secret\": b": too long"#, "too long"),
            (r#"{"token":"secret"}: too short"#, "too short"),
            ("-1: must not be negative", "must not be negative"),
            (r#""secret": pool secret is unknown"#, "pool … is unknown"),
            (r#""a": pool a has a-b"#, "pool … has a-b"),
            (r#""x": cannot parse "secret" here"#, "cannot parse … here"),
            (r#""x": cannot parse "a\"secret" here"#, "cannot parse"),
            ("null: differs from {token:secret}", "differs from"),
            (r#"core.Pool{Token:"secret"}: too short"#, INVALID),
            (r#""secret""#, INVALID),
        ] {
            assert_eq!(shown("Shoot", "f", INVALID, &format!("Invalid value: {said}")), format!("f: {expected}"));
        }
        for (kind, field) in [("ShootState", "f"), ("Shoot", "patch"), ("Shoot", "spec.extensions[0].providerConfig")] {
            assert_eq!(shown(kind, field, INVALID, "Invalid value: 1: secret"), format!("{field}: {INVALID}"));
        }
        assert_eq!(shown("shoots", "", "", "policy 'a' denied request: frozen"), "policy 'a' denied request: frozen");
    }
}
