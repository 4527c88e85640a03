//! The life of a simulated Machine.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::round::Round;
use crate::{
    error::Result,
    landscape::writer::Part,
    resources::{
        Object, SIMULATED_FAILURE_ANNOTATION, SIMULATED_STALL_ANNOTATION, Whole, json,
        machines::{Machine, NODE_LABEL},
    },
    rules::policy::time_left,
};

const BOOT_TIME: Duration = Duration::from_secs(1);
const REPLACE_FAILED_AFTER: Duration = Duration::from_mins(10);

impl Round<'_> {
    /// Returns whether the Machine waits for time to pass.
    pub async fn run_machine(&self, machine: &Whole<Machine>) -> Result<bool> {
        let (Machine { metadata, spec, status }, namespace) = (&machine.view, self.plane.namespace);
        let (vm, phase) = (self.vms.get(&metadata.name), status.current_status.phase.as_str());
        let lack = self.lack_of(machine);
        let refusal = self.namespace.annotation(SIMULATED_FAILURE_ANNOTATION).or(lack);
        let is_stalled = self.namespace.is_annotated_true(SIMULATED_STALL_ANNOTATION);
        let since = json::text(&machine.json, "/status/currentStatus/lastUpdateTime").parse().ok();
        let has_lasted = |span| since.is_some_and(|since| time_left(since, span, Timestamp::now()).is_none());
        self.hold(machine).await?;

        if metadata.is_deleting() {
            match (vm, refusal) {
                (None, _) => self.release(machine).await?,
                (Some(_), Some(refusal)) => self.report(machine, "Terminating", failed("Delete", refusal)).await?,
                _ if is_stalled || phase != "Terminating" => {
                    self.report(machine, "Terminating", operation("Delete", "Processing", "draining the node")).await?;
                }
                _ => {
                    self.cloud.destroy(namespace, &metadata.name)?;
                    self.release(machine).await?;
                }
            }
            return Ok(lack.is_some());
        }
        if spec.provider_id.is_empty() {
            let id = match (vm, refusal) {
                (Some(id), _) => id.clone(),
                (None, None) => self.cloud.create(namespace, &metadata.name)?,
                (None, Some(refusal)) => {
                    self.report(machine, "CrashLoopBackOff", failed("Create", refusal)).await?;
                    return Ok(lack.is_some());
                }
            };
            let patch = json!({"metadata": {"labels": {NODE_LABEL: metadata.name}}, "spec": {"providerID": id}});
            self.patch(machine, Part::Main, &patch).await?;
            self.report(machine, "Pending", operation("Create", "Processing", "waiting for the node to join")).await?;
            return Ok(false);
        }
        let has_joined = self.joined.as_ref().is_none_or(|joined| joined.contains(&metadata.name));
        let fault =
            metadata.annotation(SIMULATED_FAILURE_ANNOTATION).or(vm.is_none().then_some("NotFound: the VM is gone"));
        match (fault, phase) {
            (Some(_), "Failed") if has_lasted(REPLACE_FAILED_AFTER) => {
                self.plane.delete(&Machine::KIND, &metadata.name).await?;
            }
            (Some(fault), _) => self.report(machine, "Failed", failed("HealthCheck", fault)).await?,
            (None, "Pending") if is_stalled || !has_lasted(BOOT_TIME) || !has_joined => return Ok(!is_stalled),
            (None, _) => {
                self.report(machine, "Running", operation("Create", "Successful", "the node is ready")).await?;
            }
        }
        Ok(fault.is_some())
    }

    /// The times move only with the rest.
    async fn report(&self, machine: &Whole<Machine>, phase: &str, operation: Value) -> Result<()> {
        let status = json!({"status": {"currentStatus": {"phase": phase}, "lastOperation": operation}});
        if json::merged(machine.json.clone(), &status) == machine.json {
            return Ok(());
        }
        let time = json!({"lastUpdateTime": json::time(Timestamp::now())});
        let status = json::merged(status, &json!({"status": {"currentStatus": time, "lastOperation": time}}));
        self.patch(machine, Part::Status, &status).await
    }
}

pub fn is_available(machine: &Machine) -> bool {
    machine.status.current_status.phase == "Running" && !machine.metadata.is_deleting()
}

/// The `failedMachines` of a set or deployment.
pub fn failures(machines: &[&Whole<Machine>]) -> Option<Vec<Value>> {
    let failed: Vec<Value> = (machines.iter().filter(|it| it.view.status.last_operation.state == "Failed"))
        .map(|it| json!({"name": it.view.metadata.name, "lastOperation": it.json.pointer("/status/lastOperation")}))
        .collect();
    (!failed.is_empty()).then_some(failed)
}

fn operation(r#type: &str, state: &str, description: &str) -> Value {
    json!({"type": r#type, "state": state, "description": format!("Simulated: {description}"), "errorCode": null})
}

/// A `cause` may start with one of MCM's error codes, as in `PermissionDenied: the key is revoked`.
fn failed(r#type: &str, cause: &str) -> Value {
    let is_code = |code: &str| code.starts_with(char::is_uppercase) && code.chars().all(|it| it.is_ascii_alphabetic());
    let (code, message) = cause.split_once(": ").filter(|(code, _)| is_code(code)).unwrap_or(("Internal", cause));
    json::merged(operation(r#type, "Failed", &format!("{message:.500}")), &json!({"errorCode": code}))
}
