//! Which installations a Seed gets, and which it loses.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    facts::SeedFacts,
    host::{Host, is_only_for_seed},
    needs::{self, Need},
};
use crate::{
    error::{Error, Refusal, Result},
    resources::gardener::{
        Seed, conditions,
        installations::{ControllerInstallation, ControllerRegistration, DeploymentPolicy},
        seed::SELF_HOSTED_LABEL,
    },
    rules::{conditions::name_some, garden::protection},
};

/// The reasons of this controller's Events.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
#[strum(prefix = "Installation")]
pub enum Reason {
    Created,
    Updated,
    Deleted,
    Duplicated,
}

/// What is to be done about the installations on one cluster.
#[derive(Debug, Default)]
pub struct InstallationPlan {
    pub install: Vec<Wanted>,
    pub remove: Vec<Arc<ControllerInstallation>>,
    /// Those that a self-hosted Shoot keeps, and that are to stop naming the Seed on the same cluster.
    pub take_from_seed: Vec<Arc<ControllerInstallation>>,
    /// Why the plan leaves out the Seed that runs on a self-hosted Shoot, if it does.
    pub seed_refusal: Option<Error>,
}

/// An extension whose installation is to exist and be current.
#[derive(Debug)]
pub struct Wanted {
    pub host: Host,
    pub registration: Arc<ControllerRegistration>,
    /// The installations that the host has of it.
    pub installed: Vec<Arc<ControllerInstallation>>,
}

impl InstallationPlan {
    /// Warns of an extension that is installed twice. Which installation can go is for a person to say.
    pub fn duplicates(&self) -> Option<String> {
        let names = self.install.iter().find_map(|wanted| {
            let standing = wanted.installed.iter().filter(|it| !it.metadata.is_deleting());
            Some(standing.map(|it| &it.metadata.name).collect::<Vec<_>>()).filter(|names| names.len() > 1)
        })?;
        Some(format!(
            "The ControllerInstallations {} install the same extension, and only the last by name is kept current. \
             Deleting another one also deletes the objects that its chart shares with that one, such as CRDs.",
            name_some(&names)
        ))
    }

    /// Whether an installation passes between a self-hosted Shoot and its Seed, which can last and deploys it again.
    pub fn changes_an_owner(&self) -> bool {
        self.install.iter().any(|Wanted { host, installed, .. }| {
            installed.iter().any(|installation| is_only_for_seed(installation) != matches!(host, Host::SeedOnShoot(..)))
        })
    }

    pub(super) fn remove_all(&mut self, installed: Vec<Arc<ControllerInstallation>>) {
        self.remove.extend(installed.into_iter().filter(|it| !it.metadata.is_deleting()));
    }
}

/// Whether the Seed runs on a self-hosted Shoot, whose installations serve the Seed too.
pub fn runs_on_self_hosted_shoot(seed: &Seed) -> bool {
    seed.metadata.labels.get(SELF_HOSTED_LABEL).is_some()
}

/// Decides on every registration. With one missing the picture is incomplete, so nothing is created or deleted.
pub fn plan(facts: &SeedFacts) -> Result<InstallationPlan> {
    let needs = needs::collect(facts);
    check_registered(&protection::describe(&*facts.seed), &facts.registrations, &facts.installations, &needs)?;
    let mut plan = InstallationPlan::default();
    for registration in &facts.registrations {
        let installed = installations_of(registration, &facts.installations);
        let is_needed = is_wanted_by_policy(facts, registration)
            || installed.iter().any(|installation| is_required(installation))
            || needs.iter().any(|need| need.is_met_by(registration));
        let selects_seed = registration.spec.deployment.seed_selector.matches(&facts.seed.metadata);
        if !is_needed || !selects_seed {
            plan.remove_all(installed);
        } else if !registration.metadata.is_deleting() {
            let host = Host::Seed(Arc::clone(&facts.seed));
            plan.install.push(Wanted { host, registration: Arc::clone(registration), installed });
        }
    }
    Ok(plan)
}

pub(super) fn installations_of(
    registration: &ControllerRegistration,
    all: &[Arc<ControllerInstallation>],
) -> Vec<Arc<ControllerInstallation>> {
    all.iter().filter(|it| it.spec.registration_ref.name == registration.metadata.name).cloned().collect()
}

/// Refuses if a need or an installation has no registration.
pub(super) fn check_registered(
    cluster: &str,
    registrations: &[Arc<ControllerRegistration>],
    installations: &[Arc<ControllerInstallation>],
    needs: &BTreeSet<Need>,
) -> Result<()> {
    let mut missing = Vec::new();
    for need in needs {
        if !registrations.iter().any(|registration| need.is_met_by(registration)) {
            missing.push(format!("one for {}/{:.60}", need.kind, need.r#type));
        }
    }
    for installation in installations {
        let name = &installation.spec.registration_ref.name;
        if !registrations.iter().any(|registration| registration.metadata.name == *name) {
            missing.push(format!("{name:.60}, which is installed"));
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    Err(Refusal::ExtensionNotRegistered.because(format!(
        "the installations of {cluster} stay as they are until these ControllerRegistrations exist: {}",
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
pub(super) fn is_required(installation: &ControllerInstallation) -> bool {
    conditions::is_true(&installation.status.conditions, "Required")
}
