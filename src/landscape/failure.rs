//! Turns a failed Kubernetes call into an [`Error`] that is safe to show.
//!
//! An `action` completes "cannot ...", as "get Shoot a/b in the garden" does.

use std::time::Duration;

use kube::{
    client::AuthError,
    core::{Status, response::StatusCause},
};

use super::{credentials::describe_auth_failure, explanations, throttle::Throttled};
use crate::{
    error::{Error, Refusal, with_causes},
    resources::{Key, Kind},
};

/// A request was not sent, since its exec plugin or OIDC issuer gave no credentials.
#[derive(Debug, thiserror::Error)]
#[error("Espalier has no credentials: {0}")]
pub struct NoCredentials(String);

/// Replaces kube's error for missing credentials, which quotes what the plugin has printed.
pub fn without_plugin_output(error: kube::Error) -> kube::Error {
    let cause = match &error {
        kube::Error::Auth(cause) => Some(cause),
        kube::Error::Service(cause) => cause.downcast_ref::<AuthError>(),
        _ => None,
    };
    match cause.map(describe_auth_failure) {
        Some(reason) => kube::Error::Service(NoCredentials(reason).into()),
        None => error,
    }
}

/// The error for an object that must exist, and does not.
pub fn not_found(kind: &Kind, key: &Key, cluster: &str) -> Error {
    Error::not_found(format!("{} {key} does not exist in {cluster}", kind.name))
}

/// The error for a kind that the cluster must serve, and does not.
pub fn not_served(kind: &Kind, cluster: &str) -> Error {
    Error::unavailable(format!("{cluster} does not serve {} of {}", kind.plural, kind.api_version))
}

/// Turns a 404 into `None`.
pub fn absent_if_not_found<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// The error for a request that was sent, and not answered in time.
pub fn no_answer(action: &str, deadline: Duration) -> Error {
    Error::unavailable(format!("cannot {action}: no answer within {deadline:?}; check that cluster's API server"))
}

/// The error for a failed call. An API server's answer is not kept as the source, as it can quote a whole object.
pub fn explain(action: &str, error: kube::Error) -> Error {
    match error {
        kube::Error::Api(status) => explain_status(action, &status),
        kube::Error::Service(cause) if cause.is::<Throttled>() || cause.is::<NoCredentials>() => {
            Error::unavailable(format!("cannot {action}: {cause}"))
        }

        other => {
            let message = format!("cannot {action}: {}; check that cluster's API server", with_causes(&other));
            Error::unavailable(message).caused_by(other)
        }
    }
}

/// The error for an API server's refusal.
pub fn explain_status(action: &str, status: &Status) -> Error {
    let message = format!("cannot {action}: {}", status.message);
    // etcd's limits surface as internal errors.
    let is_too_large = ["request is too large", "larger than max"].iter().any(|text| message.contains(text));
    match status.code {
        404 => Error::not_found(message),
        409 | 410 => Error::conflict(message),
        413 | 500 if status.code == 413 || is_too_large => Refusal::TooLarge.because(message),
        422 => {
            let is_open = status.details.as_ref().is_some_and(explanations::may_be_shown);
            let words = |it| explanations::of(it).filter(|_| is_open).unwrap_or_else(|| cause(it));
            let mut causes: Vec<String> =
                status.details.iter().flat_map(|details| &details.causes).map(words).collect();
            causes.dedup();
            Refusal::RejectedByCluster.because(format!("cannot {action}: it would be invalid: {}", causes.join("; ")))
        }
        _ if lacks_right(status) => {
            Error::unavailable(format!("{message}; check Espalier's own credentials and rights there"))
        }
        // A body that cannot be decoded is quoted whole.
        400 => Refusal::RejectedByCluster.because(message.split('{').next().unwrap_or_default()),
        // Admission says so until its caches have synced, after each start of an API server.
        403 if message.ends_with("not yet ready to handle request") => Error::unavailable(message),
        403 => Refusal::RejectedByCluster.because(message),
        _ => Error::unavailable(message),
    }
}

/// Whether a request was refused for its credentials or rights. Admission answers 403 too, in other words.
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
