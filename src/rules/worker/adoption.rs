//! Keeps Espalier from replacing machines that another provider's controller has made.

use serde_json::{Value, json};

use super::{Failure, plan::Zone, readiness::CLASS_NAME};
use crate::{
    resources::{
        Whole,
        extensions::{ADOPTED_ANNOTATION, Worker},
        json,
        machines::MachineDeployment,
    },
    rules::{conditions::name_some, machine_state::MachineState},
};

pub fn is_adopted(worker: &Worker) -> bool {
    worker.metadata.is_annotated_true(ADOPTED_ANNOTATION)
}

/// For a Worker that is not ours yet. `saved` is what a restore would bring back.
pub fn check<'a>(
    zones: &[Zone],
    existing: &[Whole<MachineDeployment>],
    class_of: impl Fn(&Zone) -> Option<&'a Value>,
    saved: &MachineState,
) -> Result<(), Failure> {
    let zone_of = |name: &str| zones.iter().find(|zone| zone.name == name);
    let live = existing.iter().filter_map(|deployment| {
        let name = &deployment.view.metadata.name;
        let Some(zone) = zone_of(name) else { return Some(format!("delete {name}")) };
        (json::text(&deployment.json, CLASS_NAME) != zone.class_name).then(|| format!("roll {name}"))
    });
    // No class is saved, so nothing shows that ours would find another provider's VMs.
    let is_ours =
        |set: &Value| set.pointer("/metadata/annotations").is_some_and(|all| all.get(ADOPTED_ANNOTATION).is_some());
    let saved = (saved.deployments().filter(|it| !it.machines.is_empty() && !it.sets.iter().any(is_ours))).map(|it| {
        format!("{} {}", if zone_of(it.name).is_some() { "give another MachineClass to" } else { "delete" }, it.name)
    });
    // Another provider's hash may equal ours, while its class holds what MCM needs to find the VMs.
    let rewritten = zones.iter().filter_map(|zone| {
        let (theirs, ours) = (class_of(zone)?, zone.class(json!({})));
        let differs = ["provider", "providerSpec"].iter().any(|field| theirs.get(field) != ours.get(field));
        differs.then(|| format!("rewrite the MachineClass {}", zone.class_name))
    });
    let harms: Vec<String> = live.chain(saved).chain(rewritten).collect();
    if harms.is_empty() {
        return Ok(());
    }
    let description = format!(
        "Espalier has not made these machines, and taking them over would {}; to allow that, annotate the Worker with \
         {ADOPTED_ANNOTATION}=true",
        name_some(&harms)
    );
    Err(Failure::new(description))
}
