//! Which installations a self-hosted Shoot gets. They also serve the Seed that may run on the same cluster.

use std::sync::Arc;

use super::{
    facts::ShootFacts,
    host::{Host, is_only_for_seed},
    needs,
    plan::{InstallationPlan, Wanted, check_registered, installations_of, is_required},
};
use crate::{
    error::Result,
    resources::gardener::installations::{ControllerRegistration, DeploymentPolicy},
    rules::garden::protection,
};

/// Decides for the Shoot and its Seed together, so that neither removes what the other needs.
pub fn plan_self_hosted(facts: &ShootFacts) -> Result<InstallationPlan> {
    let of_shoot = needs::collect_self_hosted(facts);
    let of_seed = facts.seed.as_ref().map(|seed| needs::collect_beside(seed, &of_shoot)).unwrap_or_default();
    let check = |needs| {
        check_registered(&protection::describe(&*facts.shoot), &facts.registrations, &facts.installations, needs)
    };
    check(&of_shoot)?;
    let mut plan = InstallationPlan::default();
    for registration in &facts.registrations {
        let installed = installations_of(registration, &facts.installations);
        let is_for_shoot =
            is_wanted_by_policy(facts, registration) || of_shoot.iter().any(|need| need.is_met_by(registration));
        let seed = facts.seed.as_ref().map(|facts| Arc::clone(&facts.seed)).filter(|seed| {
            of_seed.iter().any(|need| need.is_met_by(registration))
                && registration.spec.deployment.seed_selector.matches(&seed.metadata)
        });
        let required = installed.iter().find(|installation| is_required(installation));
        let shoot = Arc::clone(&facts.shoot);
        let host = match seed {
            Some(seed) if is_for_shoot || required.is_some_and(|it| !is_only_for_seed(it)) => Host::Shared(shoot, seed),
            Some(seed) => Host::SeedOnShoot(shoot, seed),
            None if is_for_shoot || required.is_some() => Host::Shoot(shoot),
            None => {
                plan.remove_all(installed);
                continue;
            }
        };
        if host.seed().is_none() {
            let with_seed = installed.iter().filter(|it| !it.spec.seed_ref.name.is_empty());
            plan.take_from_seed.extend(with_seed.filter(|it| !it.metadata.is_deleting()).cloned());
        }
        if !registration.metadata.is_deleting() {
            plan.install.push(Wanted { host, registration: Arc::clone(registration), installed });
        }
    }
    // What a Shoot on the Seed asks for must not hold up the extensions of the cluster itself.
    if let Err(refusal) = check(&of_seed) {
        plan.install.retain(|wanted| !matches!(wanted.host, Host::SeedOnShoot(..)));
        return Ok(InstallationPlan {
            install: plan.install,
            seed_refusal: Some(refusal),
            ..InstallationPlan::default()
        });
    }
    Ok(plan)
}

/// The cluster is a Shoot itself, so `AlwaysExceptNoShoots` means the same as `Always`.
fn is_wanted_by_policy(facts: &ShootFacts, registration: &ControllerRegistration) -> bool {
    registration.spec.deployment.policy != DeploymentPolicy::OnDemand
        && !registration.metadata.is_deleting()
        && !facts.shoot.metadata.is_deleting()
}
