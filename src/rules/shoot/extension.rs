//! The seed agent's side of the contract with an extension: how to ask, and how to read the answer.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    fault::{Blocker, Fault, PATIENCE},
    flows::Flow,
    pass::Pass,
    plan::{Intent, Next, Place, Progress, Selection, all},
};
use crate::{
    resources::{
        Kind, Parsed, View,
        annotations::{CONFIRMATION_ANNOTATION, OPERATION_ANNOTATION, TIMESTAMP_ANNOTATION},
        full::{
            self, AnyObject, Resource, Time, Typed,
            extensions::{AnyExtension, DNSRecord, Infrastructure, ResourceReference},
        },
        gardener::{Operation, OperationState, OperationType, ShootState},
        hash::sha256,
        json,
    },
    rules::backup::content::Content,
};

/// The checksum of the spec that we asked for. The stored spec may differ, as webhooks add to it.
const CHECKSUM_ANNOTATION: &str = "espalier.dev/spec-checksum";
/// The time of the extension's last answer before the request, or the beginning of 1970 if there was none.
const EARLIER_ANSWER_ANNOTATION: &str = "espalier.dev/answered-before";

/// One extension object as it should be.
#[derive(Clone, Debug)]
#[must_use]
pub struct ExtensionRequest {
    pub kind: Kind,
    pub name: String,
    spec: Value,
    labels: BTreeMap<String, String>,
    /// Whether it is left alone while it is unchanged and well, as each run costs calls to the cloud.
    is_costly: bool,
    /// Whether a restore gives it a saved state before its extension may start.
    has_state: bool,
}

impl ExtensionRequest {
    /// A request that is made again in each attempt.
    pub fn new(kind: Kind, name: impl Into<String>, spec: &impl Serialize) -> Self {
        Self {
            kind,
            name: name.into(),
            spec: full::to_json(spec),
            labels: BTreeMap::new(),
            is_costly: false,
            has_state: true,
        }
    }

    /// The same request, which if it `is_costly` is made again only after a change or a failure.
    pub fn costly_if(self, is_costly: bool) -> Self {
        Self { is_costly, ..self }
    }

    /// The same request, for an object that has these labels among others.
    pub fn labelled(self, labels: BTreeMap<String, String>) -> Self {
        Self { labels, ..self }
    }

    /// The same request for an object that no ShootState has anything about.
    pub fn stateless(self) -> Self {
        Self { has_state: false, ..self }
    }

    /// Writes the object and asks its extension to act. Gives the object once that is done.
    pub fn fulfil<T: Typed>(&self, pass: Pass<'_>) -> Progress<T> {
        self.ask_and_wait(pass)?;
        pass.seed().require_of(&self.kind, &self.name)
    }

    /// Like [`Self::fulfil`], without the object.
    pub fn ask_and_wait(&self, pass: Pass<'_>) -> Progress {
        let live: Option<Parsed<AnyExtension>> = pass.seed().get_of(&self.kind, &self.name)?;
        let is_restoring = self.has_state && pass.blueprint.flow == Flow::Restore;
        if let Some(operation) =
            self.operation_due(live.as_ref().map(|it| &it.typed), is_restoring, pass.blueprint.began)
        {
            pass.seed().store(&self.kind, &self.name, Intent::Request, self.written(live, operation, pass.now))?;
        }
        let live: AnyExtension = pass.seed().require_of(&self.kind, &self.name)?;
        if live.requested_operation() == Some(Operation::WaitForState) {
            restore_state(pass, &self.kind, &self.name)?;
        }
        Ok(judge(&self.kind, &live)?)
    }

    fn checksum(&self) -> String {
        sha256(&self.spec.to_string())
    }

    /// What to ask for, if anything. An object is asked once in the attempt that `began`.
    fn operation_due(&self, live: Option<&AnyExtension>, is_restoring: bool, began: Timestamp) -> Option<Operation> {
        let Some(live) = live else {
            return Some(if is_restoring { Operation::WaitForState } else { Operation::Reconcile });
        };
        let is_changed = live.annotation(CHECKSUM_ANNOTATION) != Some(&self.checksum());
        let is_settled = live.requested_at() >= Some(began) || (self.is_costly && judge(&self.kind, live).is_ok());
        match live.requested_operation() {
            _ if live.is_deleting() => None,
            // These stay until they are done, and the extension retries them by itself.
            Some(pending @ (Operation::WaitForState | Operation::Restore)) => is_changed.then_some(pending),
            _ => (is_changed || !is_settled).then_some(Operation::Reconcile),
        }
    }

    /// The object with our spec in place of its own, and with the request for `operation`.
    fn written(&self, live: Option<Parsed<AnyExtension>>, operation: Operation, now: Timestamp) -> Value {
        let mut marks = AnyObject::default();
        self.labels.iter().for_each(|(label, value)| marks.set_label(label, value));
        marks.set_annotation(CHECKSUM_ANNOTATION, &self.checksum());
        mark_request(&mut marks, operation, live.as_ref().map(|live| &live.typed), now);
        let marked = json::merged(live.map(|live| live.json).unwrap_or_default(), &full::to_json(&marks));
        json::with(marked, "spec", self.spec.clone())
    }
}

/// Whether an object was made from an [`ExtensionRequest`], and not by an extension for its own needs.
pub fn was_requested(live: &impl Typed) -> bool {
    live.annotation(CHECKSUM_ANNOTATION).is_some_and(|checksum| !checksum.is_empty())
}

fn ask(live: &mut AnyExtension, operation: Operation, now: Timestamp) {
    let before = live.clone();
    mark_request(live, operation, Some(&before), now);
}

fn mark_request(object: &mut impl Typed, operation: Operation, before: Option<&AnyExtension>, now: Timestamp) {
    object.set_annotation(OPERATION_ANNOTATION, operation.as_str());
    object.set_annotation(TIMESTAMP_ANNOTATION, &now.to_string());
    object.set_annotation(EARLIER_ANSWER_ANNOTATION, &before.and_then(answered_at).unwrap_or_default().to_string());
}

/// When the extension has last written its status, by the seed's clock.
fn answered_at(live: &AnyExtension) -> Option<Timestamp> {
    let of_operation = live.last_operation().and_then(|last| last.last_update_time.as_ref());
    let of_error = live.status.last_error.as_ref().and_then(|error| error.last_update_time.as_ref());
    of_operation.into_iter().chain(of_error).map(|time| time.0).max()
}

/// Has an object reconciled with the spec that it has, unless it is gone or being deleted.
pub fn reconcile_as_it_is(pass: Pass<'_>, kind: &Kind, name: &str) -> Progress {
    let ask_once = |live: &mut AnyExtension| {
        if !live.is_deleting() && live.requested_at() < Some(pass.blueprint.began) {
            ask(live, Operation::Reconcile, pass.now);
        }
    };
    let live = pass.seed().edit_of(kind, name, Intent::Request, &ask_once)?;
    Ok(live.filter(|live| !live.is_deleting()).map_or(Ok(()), |live| judge(kind, &live))?)
}

/// The extension is asked only once its state and all that the state refers to are there.
fn restore_state(pass: Pass<'_>, kind: &Kind, name: &str) -> Progress {
    let saved = Content::saved_in(&pass.garden().require_of(&ShootState::KIND, pass.blueprint.name())?)?;
    let saved_state = saved.extension_state(kind, name);
    let restore = |live: &mut AnyExtension| {
        live.status.state.clone_from(&saved_state.state);
        live.status.resources.clone_from(&saved_state.resources);
    };
    if !saved_state.is_empty() {
        pass.seed().edit_of(kind, name, Intent::RestoreState, &restore)?;
    }
    for reference in saved_state.resources.iter().map(|named| &named.resource_ref) {
        let Some(object) = saved.saved_resource(reference) else { continue };
        pass.seed().create(&restorable(reference, object)?, &reference.name, Intent::Restore, object.clone())?;
    }
    let start = |live: &mut AnyExtension| {
        if live.requested_operation() == Some(Operation::WaitForState) {
            ask(live, Operation::Restore, pass.now);
        }
    };
    pass.seed().edit_of(kind, name, Intent::RequestRestore, &start).map(drop)
}

/// The kind of a saved object that an extension's state names.
///
/// Whoever can write a ShootState must not thereby get a workload, a right or a token on the seed.
fn restorable(reference: &ResourceReference, object: &Value) -> Result<Kind, Fault> {
    #[derive(Deserialize)]
    struct SecretType {
        r#type: String,
    }
    let ResourceReference { api_version, kind, name } = reference;
    let is_token = SecretType::deserialize(object).is_ok_and(|it| it.r#type == "kubernetes.io/service-account-token");
    let known =
        [Secret::KIND, ConfigMap::KIND].into_iter().find(|it| it.api_version == *api_version && it.name == *kind);
    known.filter(|_| !is_token).ok_or_else(|| {
        Fault::new(format!(
            "the ShootState holds {kind:.60} {name:.100}, and only ConfigMaps and Secrets that are no tokens are \
             restored; create it yourself, and remove it from spec.resources there"
        ))
    })
}

/// Whether the extension has done what it was last asked.
pub fn judge(kind: &Kind, live: &AnyExtension) -> Result<(), Blocker> {
    check_error(kind, live)?;
    let has_succeeded = live.last_operation().is_some_and(|last| {
        last.state == OperationState::Succeeded && is_since_request(live, last.last_update_time.as_ref())
    });
    let is_done = has_succeeded
        && !live.is_deleting()
        && live.annotation(OPERATION_ANNOTATION).is_none_or(str::is_empty)
        && live.is_observed()
        && live.status.last_error.is_none();
    if is_done { Ok(()) } else { Err(waiting(kind, live)) }
}

/// Has the extension let go of an object and keep what is behind it, and waits until it has.
pub fn migrate(pass: Pass<'_>, kind: &Kind, name: &str) -> Progress {
    let ask_once = |live: &mut AnyExtension| {
        if !is_migrated(live) && live.requested_operation() != Some(Operation::Migrate) {
            ask(live, Operation::Migrate, pass.now);
        }
    };
    let live = pass.seed().edit_of(kind, name, Intent::RequestMigration, &ask_once)?;
    Ok(live.map_or(Ok(()), |live| judge_migration(kind, &live))?)
}

fn is_migrated(live: &AnyExtension) -> bool {
    live.last_operation().is_some_and(|it| it.r#type == OperationType::Migrate && it.state == OperationState::Succeeded)
}

/// An extension removes the request last, after its finalizer.
fn judge_migration(kind: &Kind, live: &AnyExtension) -> Result<(), Blocker> {
    if is_migrated(live) && live.requested_operation() != Some(Operation::Migrate) {
        return Ok(());
    }
    check_error(kind, live)?;
    Err(waiting(kind, live))
}

/// Deletes an object, and waits until it is gone.
pub fn remove(pass: Pass<'_>, kind: &Kind, name: &str) -> Progress {
    remove_from(pass.seed(), kind, name, pass.now)
}

/// Like [`remove`], outside a flow.
pub fn remove_from(seed: Place<'_>, kind: &Kind, name: &str, now: Timestamp) -> Progress {
    seed.edit_of(kind, name, Intent::ConfirmDeletion, &|live| confirm_deletion(live, now))?;
    seed.delete(kind, name)?;
    let Some(live) = seed.get_of(kind, name)? else { return Ok(()) };
    // An Etcd's status need not have an extension's layout, which must not hold up its deletion.
    if let Ok(live) = full::from_json(kind, live) {
        check_error(kind, &live)?;
    }
    Err(Next::wait(format!("{} {name} is being deleted", kind.name)))
}

/// Like [`remove`], for each object of a kind that `is_unwanted` accepts.
pub fn remove_where(pass: Pass<'_>, kind: &Kind, is_unwanted: &dyn Fn(&AnyExtension) -> bool) -> Progress {
    let listed: Vec<AnyExtension> = pass.seed().list(kind, Selection::All)?;
    all(listed.iter().filter(|live| is_unwanted(live)).map(|live| remove(pass, kind, live.name())))
}

/// A seed's webhook refuses a deletion without this. A request that is still there would come before the deletion.
fn confirm_deletion(live: &mut AnyObject, now: Timestamp) {
    let requested = Operation::from_annotation(live.annotation(OPERATION_ANNOTATION));
    let is_in_the_way = matches!(requested, Some(Operation::WaitForState | Operation::Migrate));
    if !live.is_deleting() || is_in_the_way {
        live.set_annotation(CONFIRMATION_ANNOTATION, "true");
        live.set_annotation(TIMESTAMP_ANNOTATION, &now.to_string());
        live.remove_annotation(OPERATION_ANNOTATION);
        live.remove_annotation(EARLIER_ANSWER_ANNOTATION);
    }
}

/// An error from before the request says nothing about it, and its code must not fail the Shoot again.
fn check_error(kind: &Kind, live: &AnyExtension) -> Result<(), Blocker> {
    let Some(error) = &live.status.last_error else { return Ok(()) };
    if error.last_update_time.is_some() && !is_since_request(live, error.last_update_time.as_ref()) {
        return Ok(());
    }
    let patience = if *kind == Infrastructure::KIND {
        Duration::from_mins(3)
    } else if *kind == DNSRecord::KIND {
        Duration::from_secs(15)
    } else {
        PATIENCE
    };
    let description = format!("{} {}: {}", kind.name, live.name(), error.description);
    Err(Blocker::Fault(Fault { description, codes: error.codes.clone(), patience }))
}

fn waiting(kind: &Kind, live: &AnyExtension) -> Blocker {
    let name = format!("{} {}", kind.name, live.name());
    Blocker::Waiting(match live.last_operation() {
        _ if live.is_deleting() => format!("{name} is being deleted, and is made anew after that"),
        Some(last) if last.state == OperationState::Processing => format!("{name}: {}", last.description),
        _ => format!("{name} waits for the extension of type {}", live.spec.r#type),
    })
}

/// Whether the extension has written a status with this time after the request.
///
/// The seed's clock may be behind ours, so it is enough that the time is later than that of the answer before.
fn is_since_request(live: &AnyExtension, time: Option<&Time>) -> bool {
    // A status counts in whole seconds.
    let second = time.map(|time| time.0.as_second());
    let earlier_answer = live.annotation(EARLIER_ANSWER_ANNOTATION).and_then(|time| time.parse::<Timestamp>().ok());
    earlier_answer.is_some_and(|earlier| second > Some(earlier.as_second()))
        || second >= live.requested_at().map(Timestamp::as_second)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::resources::full::extensions::Network;

    fn at(second: f32) -> Timestamp {
        format!("2026-01-01T12:00:{second:04.1}Z").parse().unwrap()
    }

    fn request() -> ExtensionRequest {
        ExtensionRequest::new(Network::KIND, "a", &json!({"type": "calico"}))
    }

    /// Answered at 9, asked again at 10.5, and answered within that second. Then `patch` is applied.
    fn answered(patch: &Value) -> AnyExtension {
        let earlier = json!({"status": {"lastOperation": {"lastUpdateTime": at(9.0)}}});
        let earlier = crate::resources::FromJson::from_json(&Network::KIND, earlier).unwrap();
        let created = request().written(Some(earlier), Operation::Reconcile, at(10.5));
        let status =
            json!({"observedGeneration": 1, "lastOperation": {"state": "Succeeded", "lastUpdateTime": at(10.0)}});
        let metadata = json!({"uid": "1", "generation": 1, "annotations": {OPERATION_ANNOTATION: null}});
        let answered = json::merged(created, &json!({"metadata": metadata, "status": status}));
        full::from_json(&Network::KIND, json::merged(answered, patch)).unwrap()
    }

    #[test]
    fn only_an_answer_to_the_latest_request_counts() {
        let error = |second| json!({"status": {"lastError": {"codes": ["ERR_A"], "lastUpdateTime": at(second)}}});
        let verdict = |patch: &Value| judge(&Network::KIND, &answered(patch));
        assert_eq!(verdict(&json!({})), Ok(()));
        for patch in [
            json!({"metadata": {"generation": 2}}),
            json!({"metadata": {"annotations": {OPERATION_ANNOTATION: "reconcile"}}}),
            json!({"status": {"lastOperation": {"state": "Processing"}}}),
            json!({"status": {"lastOperation": {"lastUpdateTime": at(9.0)}}}),
            error(9.0),
        ] {
            assert!(matches!(verdict(&patch), Err(Blocker::Waiting(_))), "{patch}");
        }
        assert!(matches!(verdict(&error(10.0)), Err(Blocker::Fault(fault)) if fault.codes == ["ERR_A"]));
    }

    #[test]
    fn an_answer_counts_although_the_seeds_clock_is_behind() {
        let hour_later = at(10.5) + jiff::SignedDuration::from_hours(1);
        let asked_by_a_fast_clock = json!({"metadata": {"annotations": {TIMESTAMP_ANNOTATION: hour_later}}});
        let verdict = |status: Value| {
            judge(&Network::KIND, &answered(&json::with(asked_by_a_fast_clock.clone(), "status", status)))
        };
        assert_eq!(verdict(json!({})), Ok(()));
        assert!(matches!(verdict(json!({"lastError": {"lastUpdateTime": at(10.0)}})), Err(Blocker::Fault(_))));
        assert!(matches!(verdict(json!({"lastOperation": {"lastUpdateTime": at(9.0)}})), Err(Blocker::Waiting(_))));
    }

    #[test]
    fn a_migration_is_over_once_the_request_has_gone() {
        let mut migrated = answered(&json!({"status": {"lastOperation": {"type": "Migrate"}}}));
        assert_eq!(judge_migration(&Network::KIND, &migrated), Ok(()));
        ask(&mut migrated, Operation::Migrate, at(10.0));
        assert!(judge_migration(&Network::KIND, &migrated).is_err());
    }

    #[test]
    fn only_plain_data_is_restored() {
        for (kind, r#type, expected) in [
            ("Secret", "Opaque", true),
            ("ConfigMap", "", true),
            ("Secret", "kubernetes.io/service-account-token", false),
            ("Pod", "", false),
        ] {
            let reference = ResourceReference { api_version: "v1".into(), kind: kind.into(), name: "a".into() };
            assert_eq!(restorable(&reference, &json!({"type": r#type})).is_ok(), expected);
        }
    }

    #[test]
    fn each_attempt_asks_once_and_a_costly_one_only_with_cause() {
        let is_asked =
            |request: ExtensionRequest, live, began| request.operation_due(Some(live), true, at(began)).is_some();
        let changed = || ExtensionRequest::new(Network::KIND, "a", &json!({"type": "cilium"}));
        let well = &answered(&json!({}));
        let failing = &answered(&json!({"status": {"lastOperation": {"state": "Error"}}}));
        assert!(!is_asked(request(), well, 10.0) && !is_asked(request(), failing, 10.0));
        assert!(is_asked(request(), well, 20.0) && is_asked(changed(), well, 10.0));
        assert!(!is_asked(request().costly_if(true), well, 20.0));
        assert!(is_asked(request().costly_if(true), failing, 20.0) && is_asked(changed().costly_if(true), well, 20.0));
        for pending in [Operation::WaitForState, Operation::Restore] {
            let mut live = well.clone();
            ask(&mut live, pending, at(10.5));
            let asked = changed().operation_due(Some(&live), true, at(20.0));
            assert_eq!(asked, Some(pending), "it would start without its state");
        }
    }
}
