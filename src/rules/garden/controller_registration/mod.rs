//! Which extensions are installed on a Seed, and what their ControllerInstallations hold.

mod facts;
mod installation;
pub mod needs;
mod plan;
#[cfg(test)]
mod tests;

pub use self::{
    facts::{SeedFacts, is_on},
    installation::{Deployment, InstallationSources, InstallationStep, may_install},
    plan::{Reason, is_self_hosted, plan},
};
