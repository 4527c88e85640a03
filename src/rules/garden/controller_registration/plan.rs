//! Which installations a Seed gets, and which it loses.

use std::sync::Arc;

use super::{
    facts::SeedFacts,
    needs::{self, Need},
};
use crate::{
    error::{Refusal, Result},
    resources::gardener::{
        Seed,
        conditions::{self, Status},
        installations::{ControllerInstallation, ControllerRegistration, DeploymentPolicy},
        seed::SELF_HOSTED_LABEL,
    },
    rules::conditions::name_some,
};

/// The reasons of this controller's Events.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
#[strum(prefix = "Installation")]
pub enum Reason {
    Created,
    Updated,
    Deleted,
}

/// What is to be done about a Seed's installations.
#[derive(Debug, Default)]
pub struct InstallationPlan {
    /// The registrations whose installation is to exist and be current.
    pub install: Vec<Arc<ControllerRegistration>>,
    pub remove: Vec<Arc<ControllerInstallation>>,
}

/// Whether the Seed runs on a self-hosted Shoot, whose installations serve the Seed too.
pub fn is_self_hosted(seed: &Seed) -> bool {
    seed.metadata.labels.get(SELF_HOSTED_LABEL).is_some()
}

/// Decides on every registration. With one missing the picture is incomplete, so nothing is created or deleted.
pub fn plan(facts: &SeedFacts) -> Result<InstallationPlan> {
    let needs = Vec::from_iter(needs::collect(facts));
    check_registered(facts, &needs)?;
    let mut plan = InstallationPlan::default();
    for registration in &facts.registrations {
        let installed: Vec<&Arc<ControllerInstallation>> = facts
            .installations
            .iter()
            .filter(|it| it.spec.registration_ref.name == registration.metadata.name)
            .collect();
        let is_needed = is_wanted_by_policy(facts, registration)
            || installed.iter().any(|installation| is_required(installation))
            || needs.iter().any(|need| need.is_met_by(registration));
        let selects_seed = registration.spec.deployment.seed_selector.matches(&facts.seed.metadata);
        if !is_needed || !selects_seed {
            plan.remove.extend(installed.into_iter().filter(|it| !it.metadata.is_deleting()).cloned());
        } else if !registration.metadata.is_deleting() {
            plan.install.push(Arc::clone(registration));
        }
    }
    Ok(plan)
}

/// Refuses if a need or an installation has no registration.
fn check_registered(facts: &SeedFacts, needs: &[Need]) -> Result<()> {
    let mut missing = Vec::new();
    for need in needs {
        if !facts.registrations.iter().any(|registration| need.is_met_by(registration)) {
            missing.push(format!("one for {}/{:.60}", need.kind, need.r#type));
        }
    }
    for installation in &facts.installations {
        let name = &installation.spec.registration_ref.name;
        if !facts.registrations.iter().any(|registration| registration.metadata.name == *name) {
            missing.push(format!("{name:.60}, which is installed"));
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    Err(Refusal::ExtensionNotRegistered.because(format!(
        "the installations of Seed {} stay as they are until these ControllerRegistrations exist: {}",
        facts.seed.metadata.name,
        name_some(&missing)
    )))
}

fn is_wanted_by_policy(facts: &SeedFacts, registration: &ControllerRegistration) -> bool {
    if registration.metadata.is_deleting() {
        return false;
    }
    match registration.spec.deployment.policy {
        DeploymentPolicy::Always => !facts.seed.metadata.is_deleting(),
        DeploymentPolicy::AlwaysExceptNoShoots => !facts.shoots.is_empty(),
        DeploymentPolicy::OnDemand => false,
    }
}

/// The gardenlet says so while objects of that extension are left on the seed.
fn is_required(installation: &ControllerInstallation) -> bool {
    conditions::find(&installation.status.conditions, "Required").is_some_and(|it| it.status == Status::True)
}
