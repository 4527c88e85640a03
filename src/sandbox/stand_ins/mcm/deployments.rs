//! Rolls a simulated MachineDeployment from set to set.

use super::{
    machines::{count, count_available, failures},
    ownership::{Templated, adopt, belongs_to, create_from},
    pass::McmPass,
    rollout::Rollout,
};
use crate::{
    error::Result,
    landscape::writer::Part,
    resources::{
        Parsed,
        full::{
            self, Typed,
            machines::{
                ConditionStatus, DeploymentCondition, DeploymentConditionType, Machine, MachineDeployment, MachineSet,
                MachineTemplate,
            },
        },
        hash::sha256,
    },
    sandbox::stand_ins::listed,
};

const HASH_LABEL: &str = "machine-template-hash";
const REVISION_ANNOTATION: &str = "deployment.kubernetes.io/revision";

/// Gives the deployment a set for its template, moves its machines there step by step, and reports on them.
pub async fn reconcile(pass: &McmPass<'_>, parsed: &Parsed<MachineDeployment>) -> Result<()> {
    let deployment = &parsed.typed;
    let all_sets = pass.sets.iter().map(|set| &set.typed);
    let sets: Vec<&MachineSet> =
        all_sets.filter(|set| belongs_to(*set, deployment, &deployment.spec.selector)).collect();
    if deployment.is_deleting() && sets.is_empty() {
        return pass.release(deployment).await;
    }
    pass.claim(deployment).await?;
    for set in &sets {
        listed::edit(pass.client, *set, Part::Main, &|live| adopt(live, deployment)).await?;
    }

    let hash = template_hash(&deployment.spec.template);
    let current = sets.iter().copied().find(|set| template_hash(&set.spec.template) == hash);
    if deployment.is_deleting() {
        for set in &sets {
            listed::delete(pass.client, *set).await?;
        }
    } else if let Some(current) = current {
        listed::edit(pass.client, current, Part::Main, &|live| inherit_annotations(live, deployment)).await?;
        roll(pass, Rollout::new(&deployment.spec), current, &sets).await?;
    } else {
        create_set(pass, parsed, &hash, &sets).await?;
    }

    let machines: Vec<&Machine> = sets.iter().flat_map(|set| pass.machines_of(set)).collect();
    let updated = current.map_or(0, |set| count(&pass.machines_of(set)));
    listed::edit(pass.client, deployment, Part::Status, &|live| set_status(live, deployment, &machines, updated)).await
}

fn inherit_annotations(set: &mut MachineSet, deployment: &MachineDeployment) {
    for (name, value) in deployment.metadata.annotations.iter().flatten() {
        set.set_annotation(name, value);
    }
}

/// Grows the current set and shrinks the others as far as the bounds allow now, and deletes those that are empty.
async fn roll(pass: &McmPass<'_>, rollout: Rollout, current: &MachineSet, sets: &[&MachineSet]) -> Result<()> {
    let old_sets: Vec<&MachineSet> = sets.iter().copied().filter(|set| set.name() != current.name()).collect();
    let old_total = old_sets.iter().map(|set| set.spec.replicas).fold(0, i32::saturating_add);
    let available = count_available(&pass.machines_of(current));
    let (replicas, mut spare) = rollout.step(current.spec.replicas, available, old_total);
    scale(pass, current, replicas).await?;
    for set in old_sets {
        if set.spec.replicas == 0 && pass.machines_of(set).is_empty() {
            listed::delete(pass.client, set).await?;
        } else {
            let cut = spare.min(set.spec.replicas);
            spare -= cut;
            scale(pass, set, set.spec.replicas - cut).await?;
        }
    }
    Ok(())
}

async fn scale(pass: &McmPass<'_>, set: &MachineSet, replicas: i32) -> Result<()> {
    listed::edit(pass.client, set, Part::Main, &|live| live.spec.replicas = replicas).await
}

/// Creates the set for the deployment's template, with no machines yet.
async fn create_set(
    pass: &McmPass<'_>,
    deployment: &Parsed<MachineDeployment>,
    hash: &str,
    earlier: &[&MachineSet],
) -> Result<()> {
    let revisions = earlier.iter().filter_map(|set| set.annotation(REVISION_ANNOTATION)?.parse::<u32>().ok());
    let revision = revisions.max().unwrap_or_default().saturating_add(1).to_string();
    let complete = |set: &mut MachineSet| {
        set.spec.selector.match_labels.get_or_insert_default().insert(HASH_LABEL.into(), hash.into());
        set.spec.template.metadata.labels.get_or_insert_default().insert(HASH_LABEL.into(), hash.into());
        set.metadata.labels.clone_from(&set.spec.template.metadata.labels);
        set.set_annotation(REVISION_ANNOTATION, &revision);
        adopt(set, &deployment.typed);
    };
    let mut inherited = Templated::read(deployment)?;
    inherited.spec.replicas = 0;
    let name = format!("{}-{hash}", deployment.typed.name());
    create_from(pass.client, &name, full::to_json(&inherited), &complete).await
}

/// The status is for `observed`, the deployment that the pass has acted on. The live one may be newer.
fn set_status(live: &mut MachineDeployment, observed: &MachineDeployment, machines: &[&Machine], updated: i32) {
    let rollout = Rollout::new(&observed.spec);
    let total = count(machines);
    let available = count_available(machines);
    let has_enough = available >= rollout.minimum_available();

    let status = &mut live.status;
    status.observed_generation = observed.metadata.generation;
    status.replicas = Some(total);
    status.updated_replicas = Some(updated);
    status.ready_replicas = Some(available);
    status.available_replicas = Some(available);
    status.unavailable_replicas = Some(total.max(rollout.wanted) - available);
    status.failed_machines = failures(machines);
    status.conditions = vec![DeploymentCondition {
        r#type: DeploymentConditionType::Available,
        status: if has_enough { ConditionStatus::True } else { ConditionStatus::False },
        reason: Some(if has_enough { "MinimumReplicasAvailable" } else { "MinimumReplicasUnavailable" }.into()),
        message: Some("Simulated".into()),
    }];
}

/// A hash of what needs new machines. Labels, taints and timeouts do not. It is part of a set's name.
fn template_hash(template: &MachineTemplate) -> String {
    let parts = full::to_json(&(&template.spec.class.name, &template.metadata.annotations));
    format!("{:.5}", sha256(&parts.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Another hash would give the sets in an existing sandbox other names.
    #[test]
    fn the_hash_is_of_the_class_and_the_annotations() {
        let mut template = MachineTemplate::default();
        template.spec.class.name = "a".into();
        template.spec.drain_timeout = Some("1h".into());
        assert_eq!(template_hash(&template), sha256(r#"["a",null]"#)[..5]);
        template.metadata.annotations = Some([("b".into(), "c".into())].into());
        assert_eq!(template_hash(&template), sha256(r#"["a",{"b":"c"}]"#)[..5]);
    }
}
