//! Keeps Espalier from replacing machines that another provider's controller has made.

use serde_json::Value;

use super::zone::Zone;
use crate::{
    resources::{
        FromJson,
        annotations::ADOPTED_ANNOTATION,
        extensions::Worker,
        full::{
            AnyObject, Resource, Typed,
            machines::{MachineClass, MachineDeployment, MachineSet},
        },
        json,
    },
    rules::{
        conditions::name_some,
        extension::Failure,
        machine_state::{MachineState, SavedDeployment},
    },
};

/// Whether the machines in the Worker's namespace are Espalier's to replace and delete.
pub fn is_adopted(worker: &Worker) -> bool {
    worker.metadata.is_annotated_true(ADOPTED_ANNOTATION)
}

/// Fails if adopting a Worker would harm the objects that exist, or the `saved` ones that a restore brings back.
pub fn check(
    zones: &[Zone],
    deployments: &[MachineDeployment],
    classes: &[MachineClass],
    saved: &MachineState,
) -> Result<(), Failure> {
    let mut harms: Vec<String> = deployments.iter().filter_map(|it| harm_to_deployment(zones, it)).collect();
    harms.extend(saved.deployments().filter_map(|it| harm_to_saved(zones, it)));
    harms.extend(zones.iter().filter_map(|zone| harm_to_class(zone, classes)));
    if harms.is_empty() {
        return Ok(());
    }
    Err(Failure::new(format!(
        "Espalier has not made these machines, and taking them over would {}; to allow that, annotate the Worker with \
         {ADOPTED_ANNOTATION}=true",
        name_some(&harms)
    )))
}

fn harm_to_deployment(zones: &[Zone], deployment: &MachineDeployment) -> Option<String> {
    let name = deployment.name();
    match zones.iter().find(|zone| zone.name == name) {
        None => Some(format!("delete {name}")),
        Some(zone) if deployment.spec.template.spec.class.name != zone.class_name => Some(format!("roll {name}")),
        Some(_) => None,
    }
}

/// No class is saved, so nothing shows that ours would find another provider's VMs.
fn harm_to_saved(zones: &[Zone], SavedDeployment { name, sets, machines, .. }: SavedDeployment) -> Option<String> {
    let is_ours = |set: &Value| {
        AnyObject::from_json(&MachineSet::KIND, set.clone())
            .is_ok_and(|set| set.annotation(ADOPTED_ANNOTATION).is_some())
    };
    if machines.is_empty() || sets.iter().any(is_ours) {
        None
    } else if zones.iter().any(|zone| zone.name == name) {
        Some(format!("give another MachineClass to {name}"))
    } else {
        Some(format!("delete {name}"))
    }
}

/// Another provider's hash may equal ours, while its class holds what MCM needs to find the VMs.
fn harm_to_class(zone: &Zone, classes: &[MachineClass]) -> Option<String> {
    let theirs = classes.iter().find(|class| class.name() == zone.class_name)?;
    // A merge patch treats a `null` as absent, and so must this.
    let has_another_spec = json::merge_diff(&theirs.provider_spec, &zone.class.provider_spec).is_some();
    let differs = theirs.provider != zone.class.provider || has_another_spec;
    differs.then(|| format!("rewrite the MachineClass {}", zone.class_name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::resources::{
        Key,
        full::{extensions::WorkerPool, machines::RollingUpdate},
    };

    #[test]
    fn a_class_differs_by_its_values_and_not_by_its_nulls() {
        let class = |spec| MachineClass { provider_spec: spec, ..MachineClass::named(&Key::new("a", "class")) };
        let zone = Zone {
            pool: &WorkerPool::default(),
            name: "zone".into(),
            class_name: "class".into(),
            minimum: 0,
            maximum: 0,
            namespace: "a",
            rollout: RollingUpdate::default(),
            preserved: 0,
            class: class(json!({"disks": [{}]})),
        };
        for (theirs, is_harmed) in
            [(json!({"disks": [{"iops": null}]}), false), (json!({"disks": [{"iops": 1}]}), true)]
        {
            assert_eq!(harm_to_class(&zone, &[class(theirs)]).is_some(), is_harmed);
        }
    }
}
