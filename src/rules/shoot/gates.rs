//! Whether a Shoot is ours to work on, by which flow, and whether now.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{flows::Flow, live_shoot::LiveShoot};
use crate::{
    error::{Refusal, Result},
    resources::{
        Meta,
        annotations::{
            EMERGENCY_STOP_ANNOTATION, FORCE_DELETION_ANNOTATION, IGNORE_ANNOTATION, OPERATION_ANNOTATION,
            SYNC_PERIOD_ANNOTATION,
        },
        full::{self, Typed},
        gardener::{Agent, FINALIZER, GARDEN_NAMESPACE, Operation, OperationState, OperationType, Seed, Shoot},
    },
    rules::{
        maintenance::{schedule, window::Window},
        operation,
        policy::{ShootPolicy, time_left},
        rotation::{self, Request, phases},
    },
};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_mins(5);
/// On a Shoot whose forced deletion has had its first attempt.
const FORCED_ANNOTATION: &str = "espalier.dev/force-deletion-begun";

/// What the first gate that applies to a Shoot says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Nothing is written.
    Idle(Hold),
    /// Only the Cluster is kept current.
    Held(Hold),
    DueIn(Duration),
    Run,
    /// The deletion has succeeded, and only the finalizer is left.
    Release,
}

/// Why a Shoot's flow does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Hold {
    #[strum(to_string = "the Seed has an emergency stop")]
    EmergencyStop,
    #[strum(to_string = "the Shoot is released")]
    Released,
    #[strum(to_string = "the Shoot is to be ignored")]
    Ignored,
    #[strum(to_string = "the Shoot has failed, and waits for a change or a retry")]
    Failed,
}

/// The requests in a Shoot's annotations that call for a new attempt.
///
/// Gardener's API server turns them into a new generation. Where Shoots are a CRD, nobody does, so the controller
/// takes them itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserRequests {
    /// `retry` for a Shoot that has failed, and `reconcile` for any other. The other of the two stays where it is.
    operation: Option<Operation>,
    is_newly_forced: bool,
    /// Only a reconcile takes these, so they wait through a creation or a move.
    rotations: Vec<Request>,
    /// A Shoot that has failed takes its rotations along with a retry, and is not retried for them.
    has_failed: bool,
}

impl UserRequests {
    /// The requests that no attempt has taken yet.
    pub fn pending(shoot: &LiveShoot) -> Self {
        let view = &shoot.view;
        let applying = if view.has_failed() { Operation::Retry } else { Operation::Reconcile };
        let is_asked = view.requested_operations().any(|operation| operation == applying.as_str());
        let is_reconcile = dispatch(view).1 == OperationType::Reconcile;
        Self {
            rotations: view.requested_operations().filter(|_| is_reconcile).filter_map(|it| it.parse().ok()).collect(),
            has_failed: view.has_failed(),
            operation: is_asked.then_some(applying),
            is_newly_forced: dispatch(view).0 == Flow::ForceDelete
                && shoot.full.annotation(FORCED_ANNOTATION).is_none(),
        }
    }

    /// Whether there is any.
    pub fn any(&self) -> bool {
        self.operation.is_some() || self.is_newly_forced || (!self.rotations.is_empty() && !self.has_failed)
    }

    /// Writes the rotations that apply into the status of the Shoot whose `view` this is. Gives why the others do not.
    pub fn begin_rotations(&self, shoot: &mut full::gardener::Shoot, view: &Shoot, now: Timestamp) -> Vec<String> {
        let mut refusals = Vec::new();
        for request in &self.rotations {
            match rotation::check(shoot, view, request) {
                Ok(()) => phases::take(shoot, request, now),
                Err(cause) => refusals.push(format!("The operation {:.100} is dropped: {cause}.", request.to_string())),
            }
        }
        refusals
    }

    /// Marks them as taken. The status must say first that the attempt has begun, or a crash would lose them.
    pub fn take_from(&self, shoot: &mut full::gardener::Shoot) {
        if self.is_newly_forced {
            shoot.set_annotation(FORCED_ANNOTATION, "true");
        }
        let rotations = self.rotations.iter().map(Request::to_string);
        let taken: Vec<String> = rotations.chain(self.operation.map(|operation| operation.to_string())).collect();
        if taken.is_empty() {
            return;
        }
        let listed = shoot.annotation(OPERATION_ANNOTATION).unwrap_or_default().split(';').map(str::trim);
        let left: Vec<&str> = listed.filter(|it| !it.is_empty() && !taken.iter().any(|taken| taken == it)).collect();
        match left.join(";").as_str() {
            "" => shoot.remove_annotation(OPERATION_ANNOTATION),
            left => shoot.set_annotation(OPERATION_ANNOTATION, left),
        }
    }
}

/// Refuses a control plane that has parts of which Espalier knows nothing.
pub fn check_builder(shoot: &Shoot) -> Result<()> {
    if shoot.status.technical_id.is_empty() || shoot.status.gardener.is_espalier() {
        return Ok(());
    }
    Err(Refusal::OwnedByGardenlet.because(format!(
        "Shoot {} was built by a gardenlet, and Espalier would keep only part of it running; leave it to a gardenlet",
        shoot.metadata.key()
    )))
}

/// The flow that a Shoot needs next, and the operation that its status calls that.
///
/// A move that has begun ends before a deletion begins, since the machines are known to neither seed meanwhile.
pub fn dispatch(shoot: &Shoot) -> (Flow, OperationType) {
    let is_deleting = shoot.metadata.is_deleting();
    if is_deleting && shoot.metadata.is_annotated_true(FORCE_DELETION_ANNOTATION) {
        return (Flow::ForceDelete, OperationType::Delete);
    }
    let has_left = shoot.status.last_operation.is_some_and(|last| {
        last.r#type == OperationType::Migrate
            && matches!(last.state, OperationState::Succeeded | OperationState::Aborted)
    });
    let r#type = if has_left || shoot.is_unfinished(OperationType::Restore) {
        OperationType::Restore
    } else if shoot.is_unfinished(OperationType::Migrate) {
        OperationType::Migrate
    } else if is_deleting {
        OperationType::Delete
    } else {
        // Without its annotations, by which a user could ask for what only an extension resource may be asked.
        operation::next(&Shoot { metadata: Meta::default(), ..shoot.clone() })
    };
    (Flow::for_operation(r#type), r#type)
}

/// Says whether a Shoot's flow runs now. `random`, from 0 to 1, spreads the Shoots that share a maintenance window.
pub fn judge(shoot: &LiveShoot, seed: &Seed, policy: &ShootPolicy, random: f64, now: Timestamp) -> Gate {
    let Shoot { metadata, status, .. } = &shoot.view;
    let may_override = policy.respect_sync_period_overwrite || metadata.namespace == GARDEN_NAMESPACE;
    if seed.metadata.is_annotated_true(EMERGENCY_STOP_ANNOTATION) {
        return Gate::Idle(Hold::EmergencyStop);
    }
    if metadata.is_deleting() && !metadata.has_finalizer(FINALIZER) {
        return Gate::Idle(Hold::Released);
    }
    if may_override && metadata.is_annotated_true(IGNORE_ANNOTATION) {
        return Gate::Held(Hold::Ignored);
    }

    let last = shoot.full.status.last_operation.clone().unwrap_or_default();
    let ended = last.last_update_time.map_or(Timestamp::UNIX_EPOCH, |time| time.0);
    let after = |span| time_left(ended, span, now).map_or(Gate::Run, Gate::DueIn);
    let (_, r#type) = dispatch(&shoot.view);
    let is_new_request = status.observed_generation != metadata.generation
        || (r#type != last.r#type && r#type != OperationType::Reconcile)
        || UserRequests::pending(shoot).any();
    match last.state {
        OperationState::Succeeded if metadata.is_deleting() && last.r#type == OperationType::Delete => Gate::Release,
        _ if is_new_request => Gate::Run,
        OperationState::Failed if status.gardener.version == Agent::ESPALIER => Gate::Held(Hold::Failed),
        // The pause grows with the time for which the Shoot has been failing, so a restart does not shorten it.
        OperationState::Error => {
            let began = shoot.full.status.retry_cycle_start_time.as_ref().map_or(ended, |time| time.0);
            after((ended.duration_since(began).unsigned_abs() / 4).clamp(FIRST_RETRY, LONGEST_RETRY))
        }
        OperationState::Succeeded if phases::completes_by_itself(&shoot.full) => Gate::Run,
        OperationState::Succeeded if r#type == OperationType::Reconcile => {
            let is_confined = shoot.full.spec.maintenance.confine_spec_update_rollout == Some(true);
            if policy.reconcile_in_maintenance_only || is_confined {
                return once_per_window(&shoot.view, ended, random, now);
            }
            let own = metadata.annotation(SYNC_PERIOD_ANNOTATION).filter(|_| may_override);
            let own = own.and_then(|text| text.parse::<SignedDuration>().ok()?.try_into().ok());
            after(policy.sync_period.0.max(own.unwrap_or_default()))
        }
        _ => Gate::Run,
    }
}

fn once_per_window(shoot: &Shoot, ended: Timestamp, random: f64, now: Timestamp) -> Gate {
    let window = Window::parse(&shoot.spec.maintenance.time_window).map_or(Window::ALL_DAY, Window::effective);
    if window.contains(now) && Some(ended) < window.last_begin(now) {
        return Gate::Run;
    }
    schedule::wait(shoot, random, now).map_or(Gate::Run, Gate::DueIn)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        resources::{FromJson, View, json},
        testing::view,
    };

    /// Created at noon, and judged ten minutes later.
    fn shoot(patches: &[&Value]) -> LiveShoot {
        let last = json!({"type": "Create", "state": "Succeeded", "lastUpdateTime": "2026-01-01T12:00:00Z"});
        let base = json!({
            "metadata": {"namespace": "garden-a", "generation": 1, "finalizers": [FINALIZER]},
            "spec": {"seedName": "a"},
            "status": {
                "seedName": "a", "observedGeneration": 1, "lastOperation": last,
                "gardener": {"version": Agent::ESPALIER},
            },
        });
        LiveShoot::from_json(&Shoot::KIND, patches.iter().fold(base, |shoot, patch| json::merged(shoot, patch)))
            .unwrap()
    }

    fn last(r#type: &str, state: &str) -> Value {
        json!({"status": {"lastOperation": {"type": r#type, "state": state}}})
    }

    fn annotated(name: &str, value: &str) -> Value {
        json!({"metadata": {"annotations": {name: value}}})
    }

    fn deleting() -> Value {
        json!({"metadata": {"deletionTimestamp": "2026-01-01T12:00:00Z"}})
    }

    #[test]
    fn a_move_that_has_begun_is_finished_first() {
        let (moved, forced) = (json!({"spec": {"seedName": "b"}}), annotated(FORCE_DELETION_ANNOTATION, "true"));
        for (patches, expected) in [
            (&[&moved][..], Flow::Migrate),
            (&[&moved, &deleting()], Flow::Delete),
            (&[&moved, &deleting(), &last("Migrate", "Error")], Flow::Migrate),
            (&[&deleting(), &last("Migrate", "Succeeded")], Flow::Restore),
            (&[&moved, &last("Migrate", "Succeeded")], Flow::Restore),
            (&[&moved, &last("Restore", "Processing")], Flow::Restore),
            (&[&deleting(), &forced, &last("Restore", "Failed")], Flow::ForceDelete),
            (&[&forced], Flow::Reconcile),
            (&[&annotated("gardener.cloud/operation", "migrate")], Flow::Reconcile),
        ] {
            assert_eq!(dispatch(&shoot(patches).view).0, expected, "{patches:?}");
        }
    }

    #[test]
    fn the_gates_apply_in_order() {
        let verdict = |patches: &[&Value], seed: &Value| {
            let now = "2026-01-01T12:10:00Z".parse().unwrap();
            match judge(&shoot(patches), &view(seed.clone()), &ShootPolicy::default(), 0.0, now) {
                Gate::DueIn(left) => format!("{}m", left.as_secs() / 60),
                other => format!("{other:?}").split('(').next().unwrap().to_owned(),
            }
        };
        let (edited, own) = (json!({"metadata": {"generation": 2}}), json!({"metadata": {"namespace": "garden"}}));
        let (ignored, failed) = (annotated(IGNORE_ANNOTATION, "true"), last("Create", "Failed"));
        let confined = |begin: &str| {
            let window = json!({"begin": begin, "end": "130000+0000"});
            json!({"spec": {"maintenance": {"confineSpecUpdateRollout": true, "timeWindow": window}}})
        };
        let erring = json!({"status": {
            "retryCycleStartTime": "2026-01-01T00:00:00Z",
            "lastOperation": {"state": "Error", "lastUpdateTime": "2026-01-01T12:09:00Z"},
        }});
        for (patches, expected) in [
            (&[][..], "50m"),
            (&[&edited], "Run"),
            (&[&edited, &ignored], "Run"),
            (&[&edited, &ignored, &own, &deleting()], "Held"),
            (&[&failed], "Held"),
            (&[&failed, &edited], "Run"),
            (&[&failed, &json!({"status": {"gardener": {"version": "v1.149.3+espalier-0"}}})], "Run"),
            (&[&erring], "4m"),
            (&[&last("Create", "Processing")], "Run"),
            (&[&last("Migrate", "Succeeded")], "Run"),
            (&[&last("Delete", "Succeeded"), &deleting()], "Release"),
            (&[&annotated(SYNC_PERIOD_ANNOTATION, "2h")], "50m"),
            (&[&annotated(SYNC_PERIOD_ANNOTATION, "2h"), &own], "110m"),
            (&[&annotated(SYNC_PERIOD_ANNOTATION, "1s"), &own], "50m"),
            (&[&confined("120500+0000")], "Run"),
            (&[&confined("120000+0000")], "1430m"),
        ] {
            assert_eq!(verdict(patches, &json!({})), expected, "{patches:?}");
        }
        assert_eq!(verdict(&[&edited], &annotated(EMERGENCY_STOP_ANNOTATION, "true")), "Idle");
    }

    #[test]
    fn each_request_runs_once_without_a_new_generation() {
        let asks = |operations: &str| annotated(OPERATION_ANNOTATION, operations);
        let forced = json::merged(deleting(), &annotated(FORCE_DELETION_ANNOTATION, "true"));
        for (request, state, is_taken, left) in [
            (asks("reconcile"), last("Reconcile", "Succeeded"), true, None),
            (asks("reconcile;rollout-workers=a"), last("Reconcile", "Succeeded"), true, Some("rollout-workers=a")),
            (asks("rotate-ca-start; rotate-ssh-keypair"), last("Reconcile", "Succeeded"), true, None),
            (asks("rotate-ca-start"), last("Create", "Failed"), false, Some("rotate-ca-start")),
            (asks("retry"), last("Create", "Failed"), true, None),
            (json::merged(deleting(), &asks("retry")), last("Delete", "Failed"), true, None),
            (forced, last("Delete", "Failed"), true, None),
            (asks("reconcile"), last("Create", "Failed"), false, Some("reconcile")),
            (asks("retry"), last("Reconcile", "Succeeded"), false, Some("retry")),
        ] {
            let runs = |shoot: &LiveShoot| {
                let now = "2026-01-01T12:10:00Z".parse().unwrap();
                judge(shoot, &Seed::default(), &ShootPolicy::default(), 0.0, now) == Gate::Run
            };
            let asking = shoot(&[&request, &state]);
            let pending = UserRequests::pending(&asking);
            let taken = LiveShoot::from_json(&Shoot::KIND, asking.edited(&|it| pending.take_from(it))).unwrap();
            assert_eq!([runs(&asking), runs(&taken)], [is_taken, false], "{request} {state}");
            assert_eq!(taken.full.annotation(OPERATION_ANNOTATION), left);
        }
    }
}
