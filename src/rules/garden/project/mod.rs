//! A Project's namespace, its members' rights, and whether anyone still uses it.

pub mod namespace;
pub mod rbac;
pub mod stale;

use serde_json::{Value, json};

use crate::resources::gardener::project::Project;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pending,
    Ready,
    Failed,
    Terminating,
}

/// `generation` is the one that was acted on. `None` if the status says all that already.
pub fn phase_patch(project: &Project, phase: Phase, generation: i64) -> Option<Value> {
    let (name, status) = (format!("{phase:?}"), &project.status);
    let is_news = match phase {
        Phase::Pending => status.phase.is_empty(),
        _ => status.phase != name || status.observed_generation != generation,
    };
    is_news.then(|| json!({"status": {"phase": name, "observedGeneration": generation}}))
}
