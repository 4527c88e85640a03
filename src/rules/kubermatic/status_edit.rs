//! A change to a KKP status, and the merge patch that it amounts to.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use strum::VariantNames;

use crate::{
    error::{Error, Result},
    resources::{
        full, is_valid_name, json,
        kubermatic::{ClusterPhase, ClusterStatus, ComponentHealth, Condition, Conditions},
    },
};

/// Kubernetes' own bounds for a condition's type and reason, and for its message.
const MAX_NAME_BYTES: usize = 316;
const MAX_MESSAGE_BYTES: usize = 32 * 1024;

/// The phases that a caller may give a Cluster.
pub const CLUSTER_PHASES: &[&str] = ClusterPhase::VARIANTS;
/// The phases that a caller may give a Seed.
pub const SEED_PHASES: &[&str] = &["", "Healthy", "Unhealthy", "Invalid", "Terminating", "Paused"];

/// A change to a status. Conditions are apart from the rest, because KKP has rules for their times.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StatusEdit {
    pub set_conditions: Vec<ConditionUpdate>,
    pub remove_conditions: Vec<String>,
    /// A JSON merge patch of the rest of the status.
    pub patch: Map<String, Value>,
}

/// What one condition is to say. Its times and its version stamp follow from that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConditionUpdate {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

impl ConditionUpdate {
    /// An update that sets a condition to True or False.
    pub fn new(r#type: &str, holds: bool, reason: &str, message: &str) -> Self {
        let status = if holds { "True" } else { "False" };
        Self { r#type: r#type.into(), status: status.into(), reason: reason.into(), message: message.into() }
    }

    /// The condition after this update, or `None` if nothing changes. So the heartbeat moves only
    /// with a change, and the transition time only when an existing status flips.
    fn applied_to(&self, old: Option<&Condition>, version: &str, now: Timestamp) -> Option<Condition> {
        let mut new = Condition {
            status: self.status.clone(),
            reason: self.reason.clone(),
            message: self.message.clone(),
            kubermatic_version: version.to_owned(),
            last_heartbeat_time: old.and_then(|old| old.last_heartbeat_time),
            last_transition_time: old.and_then(|old| old.last_transition_time),
        };
        if old == Some(&new) {
            return None;
        }
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        new.last_heartbeat_time = Some(now);
        if old.is_some_and(|old| old.status != new.status) {
            new.last_transition_time = Some(now);
        }
        Some(new)
    }
}

impl StatusEdit {
    /// Checks an edit that a caller sent. `phases` are the kind's; `None` if it has no phase.
    pub fn validate(&self, phases: Option<&[&str]>) -> Result<()> {
        self.validate_conditions()?;
        self.validate_patch(phases)
    }

    fn validate_conditions(&self) -> Result<()> {
        let mut types = BTreeSet::new();
        for (index, update) in self.set_conditions.iter().enumerate() {
            let field = |name: &str| format!("conditions[{index}].{name}");
            validate_condition_type(&field("type"), &update.r#type)?;
            if !types.insert(&update.r#type) {
                return Err(Error::invalid(field("type"), "is given twice"));
            }
            one_of(&field("status"), &update.status.as_str().into(), &["True", "False", "Unknown"])?;
            for (name, text, limit) in
                [("reason", &update.reason, MAX_NAME_BYTES), ("message", &update.message, MAX_MESSAGE_BYTES)]
            {
                if text.len() > limit {
                    return Err(Error::invalid(field(name), format!("must be at most {limit} bytes")));
                }
            }
        }
        for (index, r#type) in self.remove_conditions.iter().enumerate() {
            let field = format!("removeConditions[{index}]");
            validate_condition_type(&field, r#type)?;
            if types.contains(r#type) {
                return Err(Error::invalid(field, "is also in conditions; either set it or remove it"));
            }
        }
        Ok(())
    }

    /// The patch is open, since a status can have any field. Only those that KKP's own code relies on are checked.
    fn validate_patch(&self, phases: Option<&[&str]>) -> Result<()> {
        if self.patch.contains_key("conditions") {
            return Err(Error::invalid("patch.conditions", "use the fields conditions and removeConditions"));
        }
        if self.patch.contains_key("status") {
            return Err(Error::invalid("patch.status", "the patch applies to the status itself; leave this level out"));
        }
        if let Some((name, _)) = self.patch.iter().find(|(_, value)| has_inexact_number(value)) {
            return Err(Error::invalid(
                format!("patch.{name}"),
                "holds a number of 2^53 or more, which proto cannot carry exactly",
            ));
        }
        if self.patch.get("namespaceName").and_then(Value::as_str).is_some_and(|name| !is_valid_name(name)) {
            return Err(Error::invalid("patch.namespaceName", "must be the name of a namespace"));
        }
        if let Some((phase, phases)) = self.patch.get("phase").zip(phases) {
            one_of("patch.phase", phase, phases)?;
        }
        let healths = [ComponentHealth::Up, ComponentHealth::Down, ComponentHealth::Provisioning].map(String::from);
        for (component, health) in self.patch.get("extendedHealth").and_then(Value::as_object).into_iter().flatten() {
            one_of(&format!("patch.extendedHealth.{component}"), health, &healths.each_ref().map(String::as_str))?;
        }
        Ok(())
    }

    /// Takes `other` into this edit if one write can do both: they touch different conditions, and nothing else.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let is_shared = |r#type| self.condition_types().any(|own| own == r#type);
        if !self.patch.is_empty() || !other.patch.is_empty() || other.condition_types().any(is_shared) {
            return false;
        }
        self.set_conditions.extend_from_slice(&other.set_conditions);
        self.remove_conditions.extend_from_slice(&other.remove_conditions);
        true
    }

    fn condition_types(&self) -> impl Iterator<Item = &String> {
        self.set_conditions.iter().map(|update| &update.r#type).chain(&self.remove_conditions)
    }

    /// The merge patch of a status with these `conditions`. `version` stamps those that change;
    /// it is empty for a Seed, whose conditions carry none.
    pub fn merge_patch(&self, conditions: &Conditions, version: &str, now: Timestamp) -> Map<String, Value> {
        let removed = (self.remove_conditions.iter())
            .filter(|r#type| conditions.contains_key(*r#type))
            .map(|r#type| (r#type.clone(), Value::Null));
        let changed = self.set_conditions.iter().filter_map(|update| {
            let new = update.applied_to(conditions.get(&update.r#type), version, now)?;
            // In a merge patch only `null` clears a member.
            let or_null = |text: String| Some(text).filter(|text| !text.is_empty());
            let patch = json!({
                "status": new.status,
                "reason": or_null(new.reason),
                "message": or_null(new.message),
                "kubermaticVersion": or_null(new.kubermatic_version),
                "lastHeartbeatTime": new.last_heartbeat_time,
                "lastTransitionTime": new.last_transition_time,
            });
            Some((update.r#type.clone(), patch))
        });
        let conditions: Map<String, Value> = removed.chain(changed).collect();
        let mut patch = self.patch.clone();
        if !conditions.is_empty() {
            patch.insert("conditions".into(), conditions.into());
        }
        patch
    }

    /// Whether a Cluster's status already is what this edit would make it.
    pub fn changes_nothing(&self, status: &ClusterStatus, version: &str) -> bool {
        let before = full::to_json(status);
        let patch = self.merge_patch(&status.conditions, version, Timestamp::UNIX_EPOCH);
        let after = json::merged(before.clone(), &patch.into());
        json::merge_diff(&before, &after).is_none()
    }
}

/// Checks the type of a condition, which a caller has sent in `field`.
pub fn validate_condition_type(field: &str, r#type: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte);
    if r#type.is_empty() || r#type.len() > MAX_NAME_BYTES || !r#type.bytes().all(is_allowed) {
        return Err(Error::invalid(field, format!("must be 1 to {MAX_NAME_BYTES} letters, digits or any of -_./")));
    }
    Ok(())
}

fn has_inexact_number(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().any(has_inexact_number),
        Value::Array(items) => items.iter().any(has_inexact_number),
        other => other.as_f64().is_some_and(|number| number.abs() >= 2_f64.powi(53)),
    }
}

/// `null` passes, since it removes the member.
fn one_of(field: &str, value: &Value, allowed: &[&str]) -> Result<()> {
    if value.is_null() || value.as_str().is_some_and(|text| allowed.contains(&text)) {
        return Ok(());
    }
    Err(Error::invalid(field, format!("must be one of {allowed:?}")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn times_follow_kkp_through_any_history(steps in prop::collection::vec(any::<[bool; 3]>(), 1..12)) {
            let mut status = json!({"conditions": {}});
            let mut previous: Option<[bool; 3]> = None;
            let mut heartbeat = None;
            let mut transition = None;
            for (second, step @ [holds, has_reason, upgraded]) in (0..).zip(steps) {
                let now = Timestamp::new(second, 123).unwrap();
                let update = ConditionUpdate::new("A", holds, if has_reason { "Why" } else { "" }, "");
                let edit = StatusEdit { set_conditions: vec![update.clone()], ..StatusEdit::default() };
                let conditions = serde_json::from_value(status["conditions"].clone()).unwrap();
                let patch = edit.merge_patch(&conditions, if upgraded { "v2" } else { "v1" }, now);
                prop_assert_eq!(patch.is_empty(), previous == Some(step));
                json_patch::merge(&mut status, &patch.into());

                if previous != Some(step) {
                    heartbeat = Timestamp::from_second(second).ok();
                }
                if previous.is_some_and(|[held, ..]| held != holds) {
                    transition = heartbeat;
                }
                let stored: Condition = serde_json::from_value(status["conditions"]["A"].clone()).unwrap();
                prop_assert_eq!((stored.last_heartbeat_time, stored.last_transition_time), (heartbeat, transition));
                prop_assert_eq!((stored.status, stored.reason), (update.status, update.reason));
                previous = Some(step);
            }
        }
    }

    #[test]
    fn only_edits_of_different_conditions_share_a_write() {
        let set = |r#type| StatusEdit {
            set_conditions: vec![ConditionUpdate::new(r#type, true, "", "")],
            ..StatusEdit::default()
        };
        let remove = |r#type: &str| StatusEdit { remove_conditions: vec![r#type.into()], ..StatusEdit::default() };
        let patch = StatusEdit { patch: Map::from_iter([("phase".into(), "Running".into())]), ..StatusEdit::default() };
        for (first, second, is_shared) in [
            (set("A"), set("B"), true),
            (set("A"), remove("B"), true),
            (set("A"), set("A"), false),
            (remove("A"), set("A"), false),
            (set("A"), patch.clone(), false),
            (patch, set("A"), false),
        ] {
            let mut both = first.clone();
            assert_eq!(both.absorb(&second), is_shared, "{first:?} {second:?}");
            assert_eq!(both != first, is_shared);
        }
    }
}
