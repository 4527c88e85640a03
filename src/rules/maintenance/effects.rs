//! A plan as the writes and the words that carry it out.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Cause, Change, Plan,
    requests::{self, Requests},
    schedule,
};
use crate::{
    resources::{
        Key, Whole,
        gardener::{
            OperationState, Shoot,
            bindings::{Binding, CredentialsBinding, SecretBinding},
            maintenance::{MAINTAINED_ANNOTATION, TASKS_ANNOTATION},
        },
        json,
    },
    rules::policy::MaintenancePolicy,
};

pub const IMAGE_REASON: &str = "MachineImageVersionMaintenance";

impl Plan {
    /// The whole Shoot afterwards. `binding` replaces its SecretBinding.
    pub fn maintained(&self, binding: Option<&str>, policy: &MaintenancePolicy, now: Timestamp) -> Value {
        let own =
            json!({TASKS_ANNOTATION: requests::tasks(&self.updated, policy), MAINTAINED_ANNOTATION: json::time(now)});
        let mut shoot = self.updated.clone();
        for annotations in [self.requests.annotations(), own] {
            json_patch::merge(&mut shoot, &json!({"metadata": {"annotations": annotations}}));
        }
        if let Some(name) = binding {
            json_patch::merge(
                &mut shoot,
                &json!({"spec": {"secretBindingName": null, "credentialsBindingName": name}}),
            );
        }
        shoot
    }

    /// `status.lastMaintenance` once the Shoot is written. With nothing to report, the last report
    /// stays, unless it is a failure that no longer holds.
    pub fn report(&self, shoot: &Shoot, now: Timestamp) -> Option<Value> {
        let lines: Vec<String> = self.changes.iter().map(Change::describe).chain(self.adjustments.clone()).collect();
        let failures: Vec<String> = self.failures.iter().map(describe_failure).collect();
        let was_fine = shoot.status.last_maintenance.is_none_or(|last| last.state == OperationState::Succeeded);
        let description = if lines.is_empty() { "Nothing was changed.".to_owned() } else { lines.join(" ") };
        let failure = (!failures.is_empty()).then(|| failures.join(" "));
        (!lines.is_empty() || failure.is_some() || !was_fine)
            .then(|| last_maintenance(&description, failure.as_deref(), now))
    }
}

pub fn last_maintenance(description: &str, failure: Option<&str>, now: Timestamp) -> Value {
    let state = if failure.is_some() { "Failed" } else { "Succeeded" };
    json!({"description": description, "triggeredTime": json::time(now), "state": state, "failureReason": failure})
}

/// Ends a report that was left in state `Processing`, though the Shoot was written.
pub fn finish_report(shoot: &Whole<Shoot>) -> Option<Value> {
    let has_failures = !json::text(&shoot.json, "/status/lastMaintenance/failureReason").is_empty();
    let state = if has_failures { "Failed" } else { "Succeeded" };
    schedule::is_unreported(&shoot.view).then(|| json!({"status": {"lastMaintenance": {"state": state}}}))
}

/// After the API server has refused the update, nothing tries again before the next window or request.
pub fn give_up(shoot: &Shoot, now: Timestamp) -> Value {
    let annotations =
        json::merged(Requests::none(shoot).annotations(), &json!({MAINTAINED_ANNOTATION: json::time(now)}));
    json!({"metadata": {"annotations": annotations}})
}

impl Change {
    pub fn describe(&self) -> String {
        format!("Updated {}.", self.with_cause())
    }

    pub fn with_cause(&self) -> String {
        let Self { target, from, to, cause } = self;
        let why = match cause {
            Cause::AutoUpdate => "automatic updates are on".to_owned(),
            Cause::Expired => format!("{from} has expired"),
            Cause::NotOffered => format!("the profile does not offer {from}"),
        };
        format!("{} from {from} to {to}, because {why}", describe_target(target))
    }
}

pub fn describe_failure((target, message): &(String, String)) -> String {
    format!("Cannot update {}: {message}.", describe_target(target))
}

fn describe_target(target: &str) -> String {
    match target.split_once('/') {
        Some(("image", pool)) => format!("the image of pool {pool}"),
        Some((_, pool)) => format!("Kubernetes in pool {pool}"),
        None => "Kubernetes".to_owned(),
    }
}

/// Gardener's reason for an Event about this target.
pub fn event_reason(target: &str) -> &'static str {
    if target.starts_with("image/") { IMAGE_REASON } else { "KubernetesVersionMaintenance" }
}

/// Whether a Shoot that moves from `old` to `new` keeps its credentials and its Quotas.
pub fn is_equivalent(old: &SecretBinding, new: &CredentialsBinding) -> bool {
    let sorted = |quotas: Vec<Key>| quotas.into_iter().collect::<BTreeSet<_>>();
    !new.metadata.is_deleting()
        && new.credentials() == old.credentials()
        && sorted(new.quotas()) == sorted(old.quotas())
}

/// The CredentialsBinding to create where no equivalent one exists.
pub fn migrated_binding(old: &Whole<SecretBinding>) -> Value {
    let (meta, (kind, secret)) = (&old.view.metadata, old.view.credentials());
    json::without_nulls(json!({
        "metadata": {
            "namespace": meta.namespace,
            "name": format!("force-migrated-{}", meta.name),
            "labels": {"credentialsbinding.gardener.cloud/status": "force-migrated"},
        },
        "provider": old.json.get("provider"),
        "credentialsRef": {"apiVersion": "v1", "kind": kind, "namespace": secret.namespace, "name": secret.name},
        "quotas": old.json.get("quotas"),
    }))
}
