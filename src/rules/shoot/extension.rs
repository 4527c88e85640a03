//! The seed agent's side of the contract with an extension: how to ask, and how to read the answer.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Fault, Halt, PATIENCE, Stepped, wait_for};
use crate::{
    resources::{
        Kind, Object,
        gardener::{CONFIRMATION_ANNOTATION, OPERATION_ANNOTATION, TIMESTAMP_ANNOTATION},
        hash::sha256,
        json,
        kubernetes::{CONFIG_MAP, Secret},
    },
    rules::commands::RECONCILE,
};

pub const WAIT_FOR_STATE: &str = "wait-for-state";
pub const RESTORE: &str = "restore";
pub const MIGRATE: &str = "migrate";
/// Of the spec that we asked for. The stored one may differ, as webhooks add to it.
const CHECKSUM_ANNOTATION: &str = "espalier.dev/spec-checksum";

/// One extension resource as it should be.
#[derive(Clone, Debug)]
pub struct Request {
    pub kind: Kind,
    pub name: String,
    pub spec: Value,
    /// Whether it is left alone while it is unchanged and well, as each run costs calls to the cloud.
    pub is_costly: bool,
}

impl Request {
    pub fn new(kind: Kind, name: impl Into<String>, spec: Value) -> Self {
        Self { kind, name: name.into(), spec: json::without_nulls(spec), is_costly: false }
    }

    pub fn costly_if(self, is_costly: bool) -> Self {
        Self { is_costly, ..self }
    }

    /// `live` as it should be, or just its name if it does not exist. It is asked once in the attempt that `began`.
    pub fn asked(&self, live: Value, is_restoring: bool, began: Timestamp, now: Timestamp) -> Value {
        let checksum = sha256(&self.spec.to_string());
        let is_changed = json::annotation(&live, CHECKSUM_ANNOTATION) != checksum;
        let is_asked = requested_at(&live) >= Some(began);
        let operation = match json::annotation(&live, OPERATION_ANNOTATION) {
            _ if json::is_deleting(&live) => None,
            _ if json::member(&live, "/metadata/uid").is_none() => {
                Some(if is_restoring { WAIT_FOR_STATE } else { RECONCILE })
            }
            // These stay until they are done, and the extension retries them by itself.
            WAIT_FOR_STATE => is_changed.then_some(WAIT_FOR_STATE),
            RESTORE => is_changed.then_some(RESTORE),
            _ if !is_changed && (is_asked || (self.is_costly && self.judge(&live).is_ok())) => None,
            _ => Some(RECONCILE),
        };
        let Some(operation) = operation else { return live };
        let marked = json::merged(live, &json!({"metadata": {"annotations": {CHECKSUM_ANNOTATION: checksum}}}));
        json::with(json::merged(marked, &ask(operation, now)), "spec", self.spec.clone())
    }

    pub fn judge(&self, live: &Value) -> Stepped {
        judge(&self.kind, live)
    }
}

/// Whether it was made from a [`Request`], and not by an extension for its own needs.
pub fn is_ours(live: &Value) -> bool {
    !json::annotation(live, CHECKSUM_ANNOTATION).is_empty()
}

/// The merge patch that asks for an operation.
pub fn ask(operation: &str, now: Timestamp) -> Value {
    json!({"metadata": {"annotations": {OPERATION_ANNOTATION: operation, TIMESTAMP_ANNOTATION: now}}})
}

/// Like [`ask`] for `reconcile`, unless that was done in the attempt that `began`.
pub fn ask_again(live: &Value, began: Timestamp, now: Timestamp) -> Option<Value> {
    (requested_at(live) < Some(began)).then(|| ask(RECONCILE, now))
}

/// Whether the extension has done what it was last asked.
pub fn judge(kind: &Kind, live: &Value) -> Stepped {
    check_error(kind, live)?;
    let is_done = !json::is_deleting(live)
        && json::annotation(live, OPERATION_ANNOTATION).is_empty()
        && json::number(live, "/status/observedGeneration") == json::number(live, "/metadata/generation")
        && json::member(live, "/status/lastError").is_none()
        && json::text(live, "/status/lastOperation/state") == "Succeeded"
        && is_since_request(live, "/status/lastOperation/lastUpdateTime");
    wait_for((!is_done).then(|| cause(kind, live)))
}

/// The kind of a saved object that an extension's state names. Whoever can write a ShootState must not thereby get a
/// workload, a right or a token on the seed.
pub fn restorable(reference: &Value, object: &Value) -> Stepped<Kind> {
    let [api_version, kind, name] = ["/apiVersion", "/kind", "/name"].map(|field| json::text(reference, field));
    let is_token = json::text(object, "/type") == "kubernetes.io/service-account-token";
    let known = [Secret::KIND, CONFIG_MAP].into_iter().find(|it| it.api_version == api_version && it.name == kind);
    known.filter(|_| !is_token).ok_or_else(|| {
        Halt::fault(format!(
            "the ShootState holds {kind:.60} {name:.100}, and only ConfigMaps and Secrets that are no tokens are \
             restored; create it yourself, and remove it from spec.resources there"
        ))
    })
}

pub fn is_migrated(live: &Value) -> bool {
    ["type", "state"].map(|it| json::text(live, &format!("/status/lastOperation/{it}"))) == ["Migrate", "Succeeded"]
}

/// Has the extension let go of the object and keep what is behind it, unless it has done so or been asked to.
pub fn ask_to_migrate(live: &Value, now: Timestamp) -> Option<Value> {
    (!is_migrated(live) && json::annotation(live, OPERATION_ANNOTATION) != MIGRATE).then(|| ask(MIGRATE, now))
}

/// An extension removes the request last, after its finalizer.
pub fn judge_migration(kind: &Kind, live: &Value) -> Stepped {
    if is_migrated(live) && json::annotation(live, OPERATION_ANNOTATION) != MIGRATE {
        return Ok(());
    }
    check_error(kind, live)?;
    Err(Halt::Waiting(cause(kind, live)))
}

/// A seed's webhook refuses a deletion without this. A request that is still there would come before it.
pub fn confirm_deletion(live: &Value, now: Timestamp) -> Option<Value> {
    let annotations = json!({CONFIRMATION_ANNOTATION: "true", TIMESTAMP_ANNOTATION: now, OPERATION_ANNOTATION: null});
    let is_in_the_way = [WAIT_FOR_STATE, MIGRATE].contains(&json::annotation(live, OPERATION_ANNOTATION));
    (!json::is_deleting(live) || is_in_the_way).then(|| json!({"metadata": {"annotations": annotations}}))
}

/// For an object that is still there.
pub fn judge_deletion(kind: &Kind, live: &Value) -> Stepped {
    check_error(kind, live)?;
    Err(Halt::Waiting(format!("{} {} is being deleted", kind.name, json::key(live).name)))
}

/// An error from before the request says nothing about it, and its code must not fail the Shoot again.
fn check_error(kind: &Kind, live: &Value) -> Stepped {
    let Some(error) = json::member(live, "/status/lastError") else { return Ok(()) };
    if error.get("lastUpdateTime").is_some() && !is_since_request(live, "/status/lastError/lastUpdateTime") {
        return Ok(());
    }
    Err(Halt::Fault(Fault {
        description: format!("{} {}: {}", kind.name, json::key(live).name, json::text(error, "/description")),
        codes: json::items(error, "/codes").iter().filter_map(Value::as_str).map(Into::into).collect(),
        patience: match &*kind.name {
            "Infrastructure" => Duration::from_mins(3),
            "DNSRecord" => Duration::from_secs(15),
            _ => PATIENCE,
        },
    }))
}

fn cause(kind: &Kind, live: &Value) -> String {
    let name = format!("{} {}", kind.name, json::key(live).name);
    match json::text(live, "/status/lastOperation/state") {
        _ if json::is_deleting(live) => format!("{name} is being deleted, and is made anew after that"),
        "Processing" => format!("{name}: {}", json::text(live, "/status/lastOperation/description")),
        _ => format!("{name} waits for the extension of type {}", json::text(live, "/spec/type")),
    }
}

pub fn requested_at(live: &Value) -> Option<Timestamp> {
    json::annotation(live, TIMESTAMP_ANNOTATION).parse().ok()
}

/// A status counts in whole seconds.
fn is_since_request(live: &Value, pointer: &str) -> bool {
    json::time_at(live, pointer).map(Timestamp::as_second) >= requested_at(live).map(Timestamp::as_second)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::extensions::Network;

    fn at(second: f32) -> Timestamp {
        format!("2026-01-01T12:00:{second:04.1}Z").parse().unwrap()
    }

    fn request() -> Request {
        Request::new(Network::KIND, "a", json!({"type": "calico"}))
    }

    /// Asked for at 10.5 and answered within that second.
    fn answered() -> Value {
        let created = request().asked(json!({"metadata": {"name": "a"}}), false, at(10.0), at(10.5));
        let status =
            json!({"observedGeneration": 1, "lastOperation": {"state": "Succeeded", "lastUpdateTime": at(10.0)}});
        let metadata = json!({"uid": "1", "generation": 1, "annotations": {OPERATION_ANNOTATION: null}});
        json::merged(created, &json!({"metadata": metadata, "status": status}))
    }

    #[test]
    fn only_an_answer_to_the_latest_request_counts() {
        let error = |second| json!({"status": {"lastError": {"codes": ["ERR_A"], "lastUpdateTime": at(second)}}});
        assert_eq!(request().judge(&answered()), Ok(()));
        for patch in [
            json!({"metadata": {"generation": 2}}),
            json!({"metadata": {"annotations": {OPERATION_ANNOTATION: RECONCILE}}}),
            json!({"status": {"lastOperation": {"state": "Processing"}}}),
            json!({"status": {"lastOperation": {"lastUpdateTime": at(9.0)}}}),
            error(9.0),
        ] {
            assert!(matches!(request().judge(&json::merged(answered(), &patch)), Err(Halt::Waiting(_))), "{patch}");
        }
        let verdict = request().judge(&json::merged(answered(), &error(10.0)));
        assert!(matches!(verdict, Err(Halt::Fault(fault)) if fault.codes == ["ERR_A"]));
    }

    #[test]
    fn a_migration_is_over_once_the_request_has_gone() {
        let migrated = json::merged(answered(), &json!({"status": {"lastOperation": {"type": "Migrate"}}}));
        assert_eq!(judge_migration(&Network::KIND, &migrated), Ok(()));
        assert!(judge_migration(&Network::KIND, &json::merged(migrated, &ask(MIGRATE, at(10.0)))).is_err());
    }

    #[test]
    fn only_plain_data_is_restored() {
        for (kind, r#type, expected) in [
            ("Secret", "Opaque", true),
            ("ConfigMap", "", true),
            ("Secret", "kubernetes.io/service-account-token", false),
            ("Pod", "", false),
        ] {
            assert_eq!(
                restorable(&json!({"apiVersion": "v1", "kind": kind}), &json!({"type": r#type})).is_ok(),
                expected
            );
        }
    }

    #[test]
    fn each_attempt_asks_once_and_a_costly_one_only_with_cause() {
        let is_asked =
            |request: Request, live: Value, began| request.asked(live.clone(), true, at(began), at(30.0)) != live;
        let changed = || Request::new(Network::KIND, "a", json!({"type": "cilium"}));
        let failing = || json::merged(answered(), &json!({"status": {"lastOperation": {"state": "Error"}}}));
        assert!(!is_asked(request(), answered(), 10.0) && !is_asked(request(), failing(), 10.0));
        assert!(is_asked(request(), answered(), 20.0) && is_asked(changed(), answered(), 10.0));
        assert!(!is_asked(request().costly_if(true), answered(), 20.0));
        assert!(
            is_asked(request().costly_if(true), failing(), 20.0)
                && is_asked(changed().costly_if(true), answered(), 20.0)
        );
        for pending in [WAIT_FOR_STATE, RESTORE] {
            let live = json::merged(answered(), &ask(pending, at(10.5)));
            let live = changed().asked(live, true, at(20.0), at(30.0));
            assert_eq!(json::annotation(&live, OPERATION_ANNOTATION), pending, "it would start without its state");
        }
    }
}
