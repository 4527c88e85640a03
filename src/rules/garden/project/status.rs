//! What controller `project` tells about a Project: its phase, and Events.

use crate::resources::{
    full,
    gardener::project::{Phase, Project},
};

/// The reasons of this controller's Events, which are Gardener's.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
#[strum(prefix = "Namespace")]
pub enum Reason {
    ReconcileSuccessful,
    ReconcileFailed,
    NotEmpty,
    MarkedForDeletion,
    DeletionFailed,
}

/// Whether the status has yet to show `phase` for the `generation` that was acted on.
///
/// Only a new Project becomes `Pending`, so that the phase of another does not flicker with each reconcile.
pub fn needs_phase(project: &Project, phase: Phase, generation: i64) -> bool {
    match phase {
        Phase::Pending => project.status.phase == Phase::New,
        _ => project.status.phase != phase || project.status.observed_generation != generation,
    }
}

/// Writes the phase, and the generation that was acted on, into the Project's status.
pub fn set_phase(project: &mut full::gardener::Project, phase: Phase, generation: i64) {
    let status = project.status.get_or_insert_default();
    status.phase = Some(phase);
    status.observed_generation = Some(generation);
}
