//! Keeps Espalier from replacing machines that another provider's controller has made.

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
pub fn check(zones: &[Zone], existing: &[Whole<MachineDeployment>], saved: &MachineState) -> Result<(), Failure> {
    let live = existing.iter().map(|it| (it.view.metadata.name.as_str(), vec![json::text(&it.json, CLASS_NAME)]));
    let saved =
        saved.deployments().map(|it| (it.name, it.sets.iter().map(|set| json::text(set, CLASS_NAME)).collect()));
    let harm = |(name, classes): (&str, Vec<&str>)| match zones.iter().find(|zone| zone.name == name) {
        None => Some(format!("delete {name}")),
        Some(zone) => (!classes.contains(&zone.class_name.as_str())).then(|| format!("roll {name}")),
    };
    let harms: Vec<String> = live.chain(saved).filter_map(harm).collect();
    if harms.is_empty() {
        return Ok(());
    }
    let description = format!(
        "Espalier has not made these machines, and taking them over would {}; to allow that, annotate the Worker with \
         {ADOPTED_ANNOTATION}=true",
        name_some(&harms)
    );
    Err(Failure { description, code: None })
}
