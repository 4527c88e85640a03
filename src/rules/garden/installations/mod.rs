//! Which extensions are installed on a Seed, and what their ControllerInstallations hold.

pub mod needs;

use std::sync::Arc;

use serde_json::{Value, json};

use self::needs::Needs;
use crate::{
    error::{Refusal, Result},
    resources::{
        Reference,
        gardener::{
            Seed, Shoot,
            conditions::{self, Status},
            installations::{
                ControllerInstallation, ControllerRegistration, POD_SECURITY_ANNOTATION, SEED_GENERATION_ANNOTATION,
            },
            seed::{BackupBucket, BackupEntry},
        },
        kubernetes::Secret,
    },
    rules::conditions::name_some,
};

const SEED_HASH: &str = "seed-spec-hash";
const REGISTRATION_HASH: &str = "registration-spec-hash";
const DEPLOYMENT_HASH: &str = "deployment-hash";

#[derive(Debug)]
pub struct Facts {
    pub seed: Arc<Seed>,
    /// These two are the whole garden's, and the rest this Seed's.
    pub registrations: Vec<Arc<ControllerRegistration>>,
    pub buckets: Vec<Arc<BackupBucket>>,
    pub installations: Vec<Arc<ControllerInstallation>>,
    pub shoots: Vec<Arc<Shoot>>,
    pub entries: Vec<Arc<BackupEntry>>,
    pub domain_secrets: Vec<Arc<Secret>>,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// The registrations whose installation is to exist and be current.
    pub install: Vec<Arc<ControllerRegistration>>,
    pub remove: Vec<Arc<ControllerInstallation>>,
}

/// An installation with a `shootRef` belongs to a self-hosted Shoot, and is not ours.
pub fn is_on(installation: &ControllerInstallation, seed: &str) -> bool {
    installation.spec.seed_ref.name == seed && installation.spec.shoot_ref.is_none()
}

/// With a registration missing the picture is incomplete, so nothing is created or deleted.
pub fn plan(facts: &Facts) -> Result<Plan> {
    let Facts { seed, registrations, installations, .. } = facts;
    let offers = |registration: &ControllerRegistration, (kind, r#type): &(&str, String)| {
        registration.spec.resources.iter().any(|handled| handled.kind == *kind && handled.r#type == *r#type)
    };
    let Needs(needs) = Needs::of(facts);
    let unmet = needs.iter().filter(|need| !registrations.iter().any(|registration| offers(registration, need)));
    let orphans = (installations.iter().map(|installation| &installation.spec.registration_ref.name))
        .filter(|name| !registrations.iter().any(|registration| registration.metadata.name == **name));
    let missing: Vec<String> = (unmet.map(|(kind, r#type)| format!("one for {kind}/{type:.60}")))
        .chain(orphans.map(|name| format!("{name:.60}, which is installed")))
        .collect();
    if !missing.is_empty() {
        return Err(Refusal::ExtensionNotRegistered.because(format!(
            "the installations of Seed {} stay as they are until these ControllerRegistrations exist: {}",
            seed.metadata.name,
            name_some(&missing)
        )));
    }

    let mut plan = Plan::default();
    for registration in registrations {
        let (placement, is_deleting) = (&registration.spec.deployment, registration.metadata.is_deleting());
        let installed = installations.iter().filter(|it| it.spec.registration_ref.name == registration.metadata.name);
        let by_policy = match placement.policy.as_str() {
            "Always" => !seed.metadata.is_deleting(),
            "AlwaysExceptNoShoots" => !facts.shoots.is_empty(),
            _ => false,
        };
        // The gardenlet says so while objects of that extension are left on the seed.
        let is_required = installed.clone().any(|installation| {
            conditions::find(&installation.status.conditions, "Required").is_some_and(|it| it.status == Status::True)
        });
        let is_needed =
            (by_policy && !is_deleting) || is_required || needs.iter().any(|need| offers(registration, need));
        if !is_needed || !placement.seed_selector.matches(&seed.metadata) {
            plan.remove.extend(installed.filter(|installation| !installation.metadata.is_deleting()).cloned());
        } else if !is_deleting {
            plan.install.push(Arc::clone(registration));
        }
    }
    Ok(plan)
}

/// A ControllerDeployment, and the ConfigMaps and Secrets that it names.
#[derive(Debug)]
pub struct Deployment {
    pub reference: Reference,
    pub hash: String,
    pub resources: Vec<Reference>,
}

/// What one installation is made from.
#[derive(Debug)]
pub struct Sources<'a> {
    pub seed: &'a Seed,
    pub registration: &'a ControllerRegistration,
    pub deployment: Option<Deployment>,
}

impl Sources<'_> {
    /// The gardenlet deploys again whenever a reference changes. A Seed's version moves with every
    /// write of its status, so its hash stands in, and its generation for what the hash misses.
    pub fn is_current(&self, installation: &ControllerInstallation) -> bool {
        let ControllerInstallation { metadata, spec, .. } = installation;
        let (registration, deployment) = (&self.registration.metadata, self.deployment.as_ref());
        let generation = metadata.annotation(SEED_GENERATION_ANNOTATION);
        self.hashes().iter().all(|(label, hash)| metadata.labels.get(label) == hash.as_deref())
            && generation.is_none_or(|generation| generation == self.seed.metadata.generation.to_string())
            && metadata.annotation(POD_SECURITY_ANNOTATION) == registration.annotation(POD_SECURITY_ANNOTATION)
            && spec.registration_ref.resource_version == *registration.resource_version
            && spec.deployment_ref.as_ref() == deployment.map(|deployment| &deployment.reference)
            && spec.resource_refs == deployment.map_or(&[][..], |deployment| &deployment.resources)
    }

    /// A merge patch of the installation, or of nothing for a new one.
    pub fn patch(&self, seed_version: &str) -> Value {
        let (seed, registration, deployment) =
            (&self.seed.metadata, &self.registration.metadata, self.deployment.as_ref());
        json!({
            "metadata": {
                "labels": self.hashes().into_iter().collect::<Value>(),
                "annotations": {
                    POD_SECURITY_ANNOTATION: registration.annotation(POD_SECURITY_ANNOTATION),
                    SEED_GENERATION_ANNOTATION: seed.generation.to_string(),
                },
            },
            "spec": {
                "seedRef": {"name": seed.name, "resourceVersion": seed_version},
                "registrationRef": {"name": registration.name, "resourceVersion": registration.resource_version},
                "deploymentRef": deployment.map(|deployment| &deployment.reference),
                "resourceRefs": deployment.map(|deployment| &deployment.resources).filter(|list| !list.is_empty()),
            },
        })
    }

    fn hashes(&self) -> [(&'static str, Option<String>); 3] {
        let deployment = self.deployment.as_ref().map(|deployment| &deployment.hash);
        [
            (SEED_HASH, Some(&self.seed.spec.hash)),
            (REGISTRATION_HASH, Some(&self.registration.spec.hash)),
            (DEPLOYMENT_HASH, deployment),
        ]
        .map(|(label, hash)| (label, hash.map(|hash| format!("{hash:.16}"))))
    }
}

#[cfg(test)]
mod tests;
