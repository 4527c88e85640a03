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
    let live = existing.iter().map(|it| (it.view.metadata.name.as_str(), vec![json::text(&it.json, CLASS_NAME)]));
    // While a Shoot sleeps its sets fall behind their deployment, but there is no machine to lose.
    let saved = saved
        .deployments()
        .filter(|it| it.replicas > 0 || !it.machines.is_empty())
        .map(|it| (it.name, it.sets.iter().map(|set| json::text(set, CLASS_NAME)).collect()));
    let harm = |(name, classes): (&str, Vec<&str>)| match zones.iter().find(|zone| zone.name == name) {
        None => Some(format!("delete {name}")),
        Some(zone) => (!classes.contains(&zone.class_name.as_str())).then(|| format!("roll {name}")),
    };
    // Another provider's hash may equal ours, while its class holds what MCM needs to find the VMs.
    let rewritten = zones.iter().filter_map(|zone| {
        let (theirs, ours) = (class_of(zone)?, zone.class(json!({})));
        let differs = ["provider", "providerSpec"].iter().any(|field| theirs.get(field) != ours.get(field));
        differs.then(|| format!("rewrite the MachineClass {}", zone.class_name))
    });
    let harms: Vec<String> = live.chain(saved).filter_map(harm).chain(rewritten).collect();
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
