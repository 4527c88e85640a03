//! Which extensions are installed on a Seed or a self-hosted Shoot, and what their ControllerInstallations hold.

mod facts;
mod host;
mod installation;
pub mod needs;
mod plan;
mod self_hosted;
#[cfg(test)]
mod tests;

pub use self::{
    facts::{SeedFacts, ShootFacts, is_on},
    host::{Host, Stamp, Versions},
    installation::{Deployment, InstallationSources, one_to_keep_current},
    plan::{InstallationPlan, Reason, Wanted, plan, runs_on_self_hosted_shoot},
    self_hosted::plan_self_hosted,
};
