//! Writes a Project's phase.

use crate::{
    error::Result,
    landscape::writer::Part,
    operations::garden::{Garden, edits},
    resources::{
        full,
        gardener::project::{Phase, Project},
    },
    rules::garden::project::status,
};

/// Shows `phase` for the generation of `project` that was acted on, and never on a later Project of the same name.
pub async fn set(garden: &Garden, project: &Project, phase: Phase) -> Result<()> {
    let acted_on = &project.metadata;
    let is_needed =
        |now: &Project| now.metadata.uid == acted_on.uid && status::needs_phase(now, phase, acted_on.generation);
    let edit = |_: &Project, live: &mut full::gardener::Project| status::set_phase(live, phase, acted_on.generation);
    edits::edit_if(garden, &acted_on.key(), Part::Status, &is_needed, &edit).await.map(drop)
}
