//! Whether a Shoot is ours to work on, by which flow, and whether now.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::flows::Flow;
use crate::{
    error::{Refusal, Result},
    resources::{
        Meta, Whole,
        extensions::FORCE_DELETION_ANNOTATION,
        gardener::{
            Agent, FINALIZER, GARDEN_NAMESPACE, OperationState, OperationType, Seed, Shoot,
            seed::EMERGENCY_STOP_ANNOTATION,
            shoot::{IGNORE_ANNOTATION, SYNC_PERIOD_ANNOTATION},
        },
        json,
    },
    rules::{
        maintenance::{schedule, window::Window},
        operation,
        policy::{ShootPolicy, time_left},
    },
};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing is written, for this reason.
    Idle(&'static str),
    /// Only the Cluster is kept current, for this reason.
    Held(&'static str),
    DueIn(Duration),
    Run,
    /// The deletion has succeeded, and only the finalizer is left.
    Release,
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
    (Flow::of(r#type), r#type)
}

/// `random`, from 0 to 1, spreads the Shoots that share a maintenance window.
pub fn judge(whole: &Whole<Shoot>, seed: &Seed, policy: &ShootPolicy, random: f64, now: Timestamp) -> Verdict {
    let Shoot { metadata, status, .. } = &whole.view;
    let last = status.last_operation.unwrap_or_default();
    let may_override = policy.respect_sync_period_overwrite || metadata.namespace == GARDEN_NAMESPACE;
    let (_, r#type) = dispatch(&whole.view);
    let is_observed = status.observed_generation == metadata.generation;
    let ended = json::time_at(&whole.json, "/status/lastOperation/lastUpdateTime").unwrap_or(Timestamp::UNIX_EPOCH);
    let after = |span| time_left(ended, span, now).map_or(Verdict::Run, Verdict::DueIn);

    if seed.metadata.is_annotated_true(EMERGENCY_STOP_ANNOTATION) {
        return Verdict::Idle("the Seed has an emergency stop");
    }
    if metadata.is_deleting() && !metadata.has_finalizer(FINALIZER) {
        return Verdict::Idle("the Shoot is released");
    }
    if may_override && metadata.is_annotated_true(IGNORE_ANNOTATION) {
        return Verdict::Held("the Shoot is to be ignored");
    }
    match last.state {
        OperationState::Succeeded if metadata.is_deleting() && last.r#type == OperationType::Delete => Verdict::Release,
        _ if !is_observed || (r#type != last.r#type && r#type != OperationType::Reconcile) => Verdict::Run,
        OperationState::Failed if status.gardener.version == Agent::ESPALIER => {
            Verdict::Held("the Shoot has failed, and waits for a change or a retry")
        }
        // The pause grows with the time for which the Shoot has been failing, so a restart does not shorten it.
        OperationState::Error => {
            let began = json::time_at(&whole.json, "/status/retryCycleStartTime").unwrap_or(ended);
            after((ended.duration_since(began).unsigned_abs() / 4).clamp(FIRST_RETRY, LONGEST_RETRY))
        }
        OperationState::Succeeded if r#type == OperationType::Reconcile => {
            if policy.reconcile_in_maintenance_only
                || json::is_true(&whole.json, "/spec/maintenance/confineSpecUpdateRollout")
            {
                return once_per_window(&whole.view, ended, random, now);
            }
            let own = metadata.annotation(SYNC_PERIOD_ANNOTATION).filter(|_| may_override);
            let own = own.and_then(|text| text.parse::<SignedDuration>().ok()?.try_into().ok());
            after(policy.sync_period.0.max(own.unwrap_or_default()))
        }
        _ => Verdict::Run,
    }
}

fn once_per_window(shoot: &Shoot, ended: Timestamp, random: f64, now: Timestamp) -> Verdict {
    let window = Window::parse(&shoot.spec.maintenance.time_window).map_or(Window::ALL_DAY, Window::effective);
    if window.contains(now) && Some(ended) < window.last_begin(now) {
        return Verdict::Run;
    }
    schedule::wait(shoot, random, now).map_or(Verdict::Run, Verdict::DueIn)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::view;

    /// Created at noon, and judged ten minutes later.
    fn shoot(patches: &[&Value]) -> Whole<Shoot> {
        let last = json!({"type": "Create", "state": "Succeeded", "lastUpdateTime": "2026-01-01T12:00:00Z"});
        let base = json!({
            "metadata": {"namespace": "garden-a", "generation": 1, "finalizers": [FINALIZER]},
            "spec": {"seedName": "a"},
            "status": {"seedName": "a", "observedGeneration": 1, "lastOperation": last, "gardener": {"version": Agent::ESPALIER}},
        });
        Whole::decode(patches.iter().fold(base, |shoot, patch| json::merged(shoot, patch))).unwrap()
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
                Verdict::DueIn(left) => format!("{}m", left.as_secs() / 60),
                other => format!("{other:?}").split('(').next().unwrap().to_owned(),
            }
        };
        let (edited, own) = (json!({"metadata": {"generation": 2}}), json!({"metadata": {"namespace": "garden"}}));
        let (ignored, failed) = (annotated(IGNORE_ANNOTATION, "true"), last("Create", "Failed"));
        let confined = |begin: &str| json!({"spec": {"maintenance": {"confineSpecUpdateRollout": true, "timeWindow": {"begin": begin, "end": "130000+0000"}}}});
        let erring = json!({"status": {"retryCycleStartTime": "2026-01-01T00:00:00Z", "lastOperation": {"state": "Error", "lastUpdateTime": "2026-01-01T12:09:00Z"}}});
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
}
