//! Turns a failed Kubernetes call into an [`Error`] that is safe to show.

use std::time::Duration;

use kube::core::{Status, response::StatusCause};

use crate::error::{Error, Refusal, Result};

/// For one call, kube's own retries included.
const CALL_DEADLINE: Duration = Duration::from_secs(10);

/// Awaits one call. `action` completes "cannot ...", such as "get Shoot a/b in the garden".
pub async fn call<T>(action: impl Fn() -> String, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    match tokio::time::timeout(CALL_DEADLINE, request).await {
        Ok(result) => result.map_err(|error| explain(&action(), &error)),
        Err(_) => Err(no_answer(&action(), CALL_DEADLINE)),
    }
}

pub fn no_answer(action: &str, deadline: Duration) -> Error {
    Error::Unavailable(format!("cannot {action}: no answer within {deadline:?}; check that cluster's API server"))
}

pub fn explain(action: &str, error: &kube::Error) -> Error {
    match error {
        kube::Error::Api(status) => explain_status(action, status),
        other => {
            Error::Unavailable(format!("cannot {action}: {}; check that cluster's API server", with_causes(other)))
        }
    }
}

pub fn explain_status(action: &str, status: &Status) -> Error {
    let message = format!("cannot {action}: {}", status.message);
    // etcd's limits surface as internal errors.
    let is_too_large = ["request is too large", "larger than max"].iter().any(|text| message.contains(text));
    match status.code {
        404 => Error::NotFound(message),
        409 | 410 => Error::Conflict(message),
        413 | 500 if status.code == 413 || is_too_large => Refusal::TooLarge.because(message),
        422 => {
            let mut causes: Vec<String> =
                status.details.iter().flat_map(|details| &details.causes).map(cause).collect();
            causes.dedup();
            Refusal::RejectedByCluster.because(format!("cannot {action}: it would be invalid: {}", causes.join("; ")))
        }
        _ if lacks_right(status) => {
            Error::Unavailable(format!("{message}; check Espalier's own credentials and rights there"))
        }
        // A body that cannot be decoded is quoted whole.
        400 => Refusal::RejectedByCluster.because(message.split('{').next().unwrap_or_default()),
        403 => Refusal::RejectedByCluster.because(message),
        _ => Error::Unavailable(message),
    }
}

/// Authorisation and admission both answer 403. Only the wording tells them apart.
pub fn lacks_right(status: &Status) -> bool {
    let says = |text| status.message.contains(text);
    let is_admission =
        (says("is forbidden: ") || says("denied")) && !says("forbidden: User \"") && !says("forbidden: user \"");
    status.code == 401 || (status.code == 403 && !is_admission)
}

/// A cause quotes the offending value, which for a patch is the whole object with its secrets.
/// So only the field and the parts that describe the schema are kept.
fn cause(StatusCause { field, reason, message }: &StatusCause) -> String {
    if matches!(reason.as_str(), "FieldValueForbidden" | "FieldValueRequired") {
        // These two quote no value.
        return format!("{field}: {message}");
    }
    let schema_part = ["strict decoding error: ", "supported values: ", "must be of type "]
        .iter()
        .find_map(|marker| message.get(message.rfind(marker)?..))
        // Escaped quotes show that the marker was found within the quoted object.
        .filter(|part| !part.contains("\\\""))
        .map(|part| part.split_once(": \"").filter(|_| part.starts_with("must")).map_or(part, |(head, _)| head));
    format!("{field}: {}", schema_part.unwrap_or(reason))
}

/// An error and its sources on one line. Many errors repeat their source, which is said once.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |source| source.source()).map(ToString::to_string) {
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_keeps_the_schema_and_drops_the_value() {
        let object = r#""{\"note\":\"strict decoding error: \",\"token\":\"secret\"}""#;
        for (message, expected) in [
            (
                format!(r#"Invalid value: {object}: strict decoding error: unknown field "a""#),
                r#"strict decoding error: unknown field "a""#,
            ),
            (format!("Invalid value: {object}: cannot unmarshal"), "Reason"),
            (r#"Unsupported value: "secret": supported values: "a""#.to_owned(), r#"supported values: "a""#),
            (r#"Invalid value: "secret": a in body must be of type date: "secret""#.to_owned(), "must be of type date"),
        ] {
            assert_eq!(
                cause(&StatusCause { field: "f".into(), reason: "Reason".into(), message }),
                format!("f: {expected}")
            );
        }
    }
}
