//! Rolls a simulated MachineDeployment from set to set.

use serde_json::{Value, json};

use super::{
    machines::{failures, is_available},
    round::{Round, belongs_to},
};
use crate::{
    error::Result,
    landscape::writer::Part,
    resources::{
        Object, Whole,
        hash::sha256,
        json,
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::metadata::controller_reference,
};

const HASH_LABEL: &str = "machine-template-hash";
const REVISION_ANNOTATION: &str = "deployment.kubernetes.io/revision";
const REVISION: &str = "/metadata/annotations/deployment.kubernetes.io~1revision";

impl Round<'_> {
    pub async fn run_deployment(&self, deployment: &Whole<MachineDeployment>) -> Result<()> {
        let sets: Vec<_> = self.objects.sets.iter().filter(|set| belongs_to(set, deployment)).collect();
        let is_deleting = deployment.view.metadata.is_deleting();
        if is_deleting && sets.is_empty() {
            return self.release(deployment).await;
        }
        self.hold(deployment).await?;
        let owned = json!({"metadata": {"ownerReferences": [controller_reference(&deployment.view, true)]}});
        for set in &sets {
            self.patch(set, Part::Main, &owned).await?;
        }

        let current = sets.iter().copied().find(|set| template_hash(&set.json) == template_hash(&deployment.json));
        let updated = current.map(|set| self.machines_of(set)).unwrap_or_default();
        let rollout = Rollout::of(deployment);
        match current {
            _ if is_deleting => {
                for set in &sets {
                    self.plane.delete(&MachineSet::KIND, &set.view.metadata.name).await?;
                }
            }
            Some(current) => {
                let inherited = json!({"metadata": {"annotations": json::member(&deployment.json, "/metadata/annotations").unwrap_or(&json!({}))}});
                self.patch(current, Part::Main, &inherited).await?;
                self.roll(rollout, current, &sets, available(&updated)).await?;
            }
            None => {
                let (name, set) = new_set(deployment, &sets);
                self.plane.create(&MachineSet::KIND, &name, &json::merged(set, &owned)).await?;
            }
        }

        let machines: Vec<_> = sets.iter().flat_map(|set| self.machines_of(set)).collect();
        let (available, total) = (available(&machines), i32::try_from(machines.len()).unwrap_or(i32::MAX));
        let (status, reason) = if available >= rollout.wanted - rollout.unavailable {
            ("True", "MinimumReplicasAvailable")
        } else {
            ("False", "MinimumReplicasUnavailable")
        };
        let status = json!({
            "observedGeneration": deployment.view.metadata.generation, "failedMachines": failures(&machines),
            "replicas": total, "updatedReplicas": updated.len(), "readyReplicas": available,
            "availableReplicas": available, "unavailableReplicas": total.max(rollout.wanted) - available,
            "conditions": [{"type": "Available", "status": status, "reason": reason, "message": "Simulated"}],
        });
        self.patch(deployment, Part::Status, &json!({"status": status})).await
    }

    async fn roll(
        &self,
        rollout: Rollout,
        current: &Whole<MachineSet>,
        sets: &[&Whole<MachineSet>],
        available: i32,
    ) -> Result<()> {
        let scale = async |set, replicas| self.patch(set, Part::Main, &json!({"spec": {"replicas": replicas}})).await;
        let old = || sets.iter().copied().filter(|set| set.view.metadata.uid != current.view.metadata.uid);
        let old_total = old().map(|set| set.view.spec.replicas).fold(0, i32::saturating_add);
        let (replicas, mut spare) = rollout.step(current.view.spec.replicas, available, old_total);
        scale(current, replicas).await?;
        for set in old() {
            let (has, cut) = (set.view.spec.replicas, spare.min(set.view.spec.replicas));
            spare -= cut;
            if has == 0 && self.machines_of(set).is_empty() {
                self.plane.delete(&MachineSet::KIND, &set.view.metadata.name).await?;
            } else {
                scale(set, has - cut).await?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug)]
struct Rollout {
    wanted: i32,
    surge: i32,
    unavailable: i32,
}

impl Rollout {
    fn of(deployment: &Whole<MachineDeployment>) -> Self {
        let wanted = deployment.view.spec.replicas.max(0);
        let amount = |name: &str, rounding: i32| {
            let value = deployment.json.pointer("/spec/strategy/rollingUpdate")?.get(name)?;
            let Some(text) = value.as_str() else { return value.as_u64()?.try_into().ok() };
            let percent: u16 = text.strip_suffix('%')?.parse().ok()?;
            Some(wanted.saturating_mul(percent.into()).saturating_add(rounding) / 100)
        };
        let (surge, unavailable) = (amount("maxSurge", 99).unwrap_or(1), amount("maxUnavailable", 0).unwrap_or(0));
        // With neither, nothing could ever move.
        Self { wanted, surge, unavailable: unavailable.max(i32::from(surge == 0)) }
    }

    /// The next count of the current set, and how many old machines may go.
    fn step(self, current: i32, available: i32, old: i32) -> (i32, i32) {
        let room = self.wanted.saturating_add(self.surge).saturating_sub(old);
        let spare = old.saturating_add(available.min(current)).saturating_sub(self.wanted - self.unavailable);
        (current.max(room).min(self.wanted), spare.max(0))
    }
}

fn available(machines: &[&Whole<Machine>]) -> i32 {
    machines.iter().map(|machine| i32::from(is_available(&machine.view))).sum()
}

/// Of what needs new machines. Labels, taints and timeouts do not.
fn template_hash(owner: &Value) -> String {
    let parts = ["/spec/template/spec/class/name", "/spec/template/metadata/annotations"];
    format!("{:.5}", sha256(&json!(parts.map(|part| owner.pointer(part))).to_string()))
}

fn new_set(deployment: &Whole<MachineDeployment>, earlier: &[&Whole<MachineSet>]) -> (String, Value) {
    let (hash, part) = (template_hash(&deployment.json), |pointer| deployment.json.pointer(pointer));
    let revision = earlier.iter().filter_map(|set| json::text(&set.json, REVISION).parse::<u32>().ok()).max();
    let revision = revision.unwrap_or_default().saturating_add(1).to_string();
    let set = json!({
        "metadata": {"labels": part("/spec/template/metadata/labels"), "annotations": {REVISION_ANNOTATION: revision}},
        "spec": {"replicas": 0, "selector": part("/spec/selector"), "template": part("/spec/template")},
    });
    let (label, labelled) = (json!({HASH_LABEL: hash}), json!({"labels": {HASH_LABEL: hash}}));
    let hashed =
        json!({"metadata": labelled, "spec": {"selector": {"matchLabels": label}, "template": {"metadata": labelled}}});
    (format!("{}-{hash}", deployment.view.metadata.name), json::merged(set, &hashed))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_rollout_ends_and_keeps_its_bounds(wanted in 0..20, surge in 0..4, unavailable in 0..4_i32) {
            let rollout = Rollout { wanted, surge, unavailable: unavailable.max(i32::from(surge == 0)) };
            let (mut current, mut old) = (0, wanted);
            for _ in 0..=2 * wanted {
                let (next, spare) = rollout.step(current, current, old);
                prop_assert!(next + old <= wanted + surge);
                old -= spare.min(old);
                prop_assert!(current + old >= wanted - rollout.unavailable);
                current = next;
            }
            prop_assert_eq!((current, old), (wanted, 0));
        }
    }
}
