//! What one ControllerInstallation holds.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;

use crate::resources::{
    Key, Reference,
    annotations::{POD_SECURITY_ANNOTATION, SEED_GENERATION_ANNOTATION},
    full::{self, Typed},
    gardener::{
        Seed,
        installations::{ControllerInstallation, ControllerRegistration, FINALIZER},
    },
};

const SEED_HASH: &str = "seed-spec-hash";
const REGISTRATION_HASH: &str = "registration-spec-hash";
const DEPLOYMENT_HASH: &str = "deployment-hash";

/// A ControllerDeployment, and the ConfigMaps and Secrets that it names.
#[derive(Debug)]
pub struct Deployment {
    pub reference: Reference,
    pub hash: String,
    pub resources: Vec<Reference>,
}

/// What one installation is made from.
#[derive(Debug)]
pub struct InstallationSources<'a> {
    pub seed: &'a Seed,
    pub registration: &'a ControllerRegistration,
    pub deployment: Option<Deployment>,
}

/// The write that gives a Seed a current installation of one extension.
#[derive(Debug, PartialEq, Eq)]
pub enum InstallationStep {
    Create,
    Update(Key),
}

/// Whether an installation may be written yet.
///
/// Without its finalizer, the Seed or the registration could vanish from under the installation. Getting the finalizer
/// wakes the controller again.
pub fn may_install(seed: &Seed, registration: &ControllerRegistration) -> bool {
    seed.metadata.has_finalizer(FINALIZER)
        && registration.metadata.has_finalizer(FINALIZER)
        && !registration.metadata.is_deleting()
}

impl InstallationSources<'_> {
    /// Whether the installation is made from these sources, so that the gardenlet has nothing to deploy.
    ///
    /// A Seed's version moves with every write of its status, so its hash stands in, and its generation for what the
    /// hash misses.
    pub fn is_current(&self, installation: &ControllerInstallation) -> bool {
        let ControllerInstallation { metadata, spec, .. } = installation;
        let registration = &self.registration.metadata;
        let seed_generation = metadata.annotation(SEED_GENERATION_ANNOTATION);
        self.hashes().iter().all(|(label, hash)| metadata.labels.get(label) == hash.as_deref())
            && seed_generation.is_none_or(|generation| generation == self.seed.metadata.generation.to_string())
            && metadata.annotation(POD_SECURITY_ANNOTATION) == registration.annotation(POD_SECURITY_ANNOTATION)
            && spec.registration_ref.resource_version == *registration.resource_version
            && spec.deployment_ref.as_ref() == self.deployment.as_ref().map(|deployment| &deployment.reference)
            && spec.resource_refs == self.resources()
    }

    /// What to write, given the installations that the Seed has of this extension.
    pub fn next_step(&self, existing: &[Arc<ControllerInstallation>]) -> Option<InstallationStep> {
        match existing.iter().find(|installation| !installation.metadata.is_deleting()) {
            Some(installation) if self.is_current(installation) => None,
            Some(installation) => Some(InstallationStep::Update(installation.metadata.key())),
            // The gardenlet has to finish removing the old one first.
            None if !existing.is_empty() => None,
            None => Some(InstallationStep::Create),
        }
    }

    /// A new installation, which the API server names after the registration.
    pub fn new_installation(&self, seed_version: Option<&str>) -> full::gardener::ControllerInstallation {
        let mut installation = full::gardener::ControllerInstallation::default();
        installation.metadata.generate_name = Some(format!("{}-", self.registration.metadata.name));
        self.update(&mut installation, seed_version);
        installation
    }

    /// Makes an installation current. `seed_version` is the Seed's `resourceVersion`, which its view lacks.
    pub fn update(&self, installation: &mut full::gardener::ControllerInstallation, seed_version: Option<&str>) {
        let registration = &self.registration.metadata;
        for (label, hash) in self.hashes() {
            match hash {
                Some(hash) => installation.set_label(label, &hash),
                None => installation.remove_label(label),
            }
        }
        match registration.annotation(POD_SECURITY_ANNOTATION) {
            Some(level) => installation.set_annotation(POD_SECURITY_ANNOTATION, level),
            None => installation.remove_annotation(POD_SECURITY_ANNOTATION),
        }
        installation.set_annotation(SEED_GENERATION_ANNOTATION, &self.seed.metadata.generation.to_string());

        let spec = &mut installation.spec;
        point_at(&mut spec.seed_ref, &self.seed.metadata.name, seed_version);
        point_at(&mut spec.registration_ref, &registration.name, Some(&registration.resource_version));
        match &self.deployment {
            Some(Deployment { reference, .. }) => {
                point_at(
                    spec.deployment_ref.get_or_insert_default(),
                    &reference.name,
                    Some(&reference.resource_version),
                );
            }
            None => spec.deployment_ref = None,
        }
        spec.resource_refs = self.resources().iter().map(resource_reference).collect();
    }

    fn resources(&self) -> &[Reference] {
        self.deployment.as_ref().map_or(&[], |deployment| &deployment.resources)
    }

    /// The labels that hold the hashes of the sources, which Gardener shortens to 16 characters.
    fn hashes(&self) -> [(&'static str, Option<String>); 3] {
        let shorten = |hash: &str| format!("{hash:.16}");
        [
            (SEED_HASH, Some(shorten(&self.seed.spec.hash))),
            (REGISTRATION_HASH, Some(shorten(&self.registration.spec.hash))),
            (DEPLOYMENT_HASH, self.deployment.as_ref().map(|deployment| shorten(&deployment.hash))),
        ]
    }
}

fn point_at(reference: &mut ObjectReference, name: &str, version: Option<&str>) {
    reference.name = Some(name.to_owned());
    reference.resource_version = version.map(str::to_owned);
}

fn resource_reference(resource: &Reference) -> ObjectReference {
    ObjectReference {
        kind: Some(resource.kind.clone()),
        namespace: Some(resource.namespace.clone()),
        name: Some(resource.name.clone()),
        resource_version: Some(resource.resource_version.clone()),
        ..ObjectReference::default()
    }
}
