//! What one ControllerInstallation holds.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;

use super::host::{Host, Stamp, Versions, shorten};
use crate::resources::{
    Reference,
    annotations::POD_SECURITY_ANNOTATION,
    full::{self, Typed},
    gardener::installations::{ControllerInstallation, ControllerRegistration, FINALIZER},
    hash::sha256,
};

const REGISTRATION_HASH: &str = "registration-spec-hash";
const DEPLOYMENT_HASH: &str = "deployment-hash";
/// About one name in a million is taken by each other installation of the same extension.
const NAMES_TO_TRY: u8 = 8;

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
    pub host: &'a Host,
    pub registration: &'a ControllerRegistration,
    pub deployment: Option<Deployment>,
}

/// Which of a host's installations of one extension is kept current. If there are several, it is the one that
/// Gardener's manager would choose.
pub fn one_to_keep_current(existing: &[Arc<ControllerInstallation>]) -> Option<&ControllerInstallation> {
    existing.iter().map(Arc::as_ref).filter(|it| !it.metadata.is_deleting()).max_by_key(|it| &it.metadata.name)
}

impl InstallationSources<'_> {
    /// Whether an installation may be written yet.
    ///
    /// Without its finalizer, the host or the registration could vanish from under the installation. Getting the
    /// finalizer wakes the controller again.
    pub fn may_install(&self) -> bool {
        self.host.deployer().has_finalizer(FINALIZER)
            && self.host.seed().is_none_or(|seed| seed.metadata.has_finalizer(FINALIZER))
            && self.registration.metadata.has_finalizer(FINALIZER)
            && !self.registration.metadata.is_deleting()
    }

    /// Whether the installation is one of this extension on this host.
    pub fn is_installed_by(&self, installation: &ControllerInstallation) -> bool {
        self.host.runs(installation) && installation.spec.registration_ref.name == self.registration.metadata.name
    }

    /// Whether the installation is made from these sources, so that the gardenlet has nothing to deploy.
    ///
    /// `assumed` counts for an installation that has no valid stamp of its own.
    pub fn is_current(&self, installation: &ControllerInstallation, assumed: Option<&Stamp>) -> bool {
        let ControllerInstallation { metadata, spec, .. } = installation;
        let registration = &self.registration.metadata;
        self.host.is_current_in(installation, assumed)
            && self.hashes().iter().all(|(label, hash)| metadata.labels.get(label) == hash.as_deref())
            && metadata.annotation(POD_SECURITY_ANNOTATION) == registration.annotation(POD_SECURITY_ANNOTATION)
            && spec.registration_ref.resource_version == *registration.resource_version
            && spec.deployment_ref.as_ref() == self.deployment.as_ref().map(|deployment| &deployment.reference)
            && spec.resource_refs == self.resources()
    }

    /// The names that a new installation may have, of which the first free one is taken.
    ///
    /// They look like the ones that the API server generates. But they follow from the sources, so a request that is
    /// sent twice cannot create two installations.
    pub fn names(&self) -> impl Iterator<Item = String> {
        (0..NAMES_TO_TRY).map(|attempt| {
            let suffix = sha256(&format!("{} {} {attempt}", self.host.deployer().uid, self.registration.metadata.uid));
            format!("{:.58}{suffix:.5}", self.name_prefix())
        })
    }

    /// A new installation with one of [`Self::names`].
    pub fn new_installation(&self, name: String, versions: &Versions) -> full::gardener::ControllerInstallation {
        let mut installation = full::gardener::ControllerInstallation::default();
        installation.metadata.name = Some(name);
        installation.metadata.generate_name = Some(self.name_prefix());
        self.update(&mut installation, versions);
        installation
    }

    /// Makes an installation current.
    pub fn update(&self, installation: &mut full::gardener::ControllerInstallation, versions: &Versions) {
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
        self.host.write_into(installation, versions);

        let spec = &mut installation.spec;
        point_at(&mut spec.registration_ref, &registration.name, &registration.resource_version);
        match &self.deployment {
            Some(Deployment { reference, .. }) => {
                point_at(spec.deployment_ref.get_or_insert_default(), &reference.name, &reference.resource_version);
            }
            None => spec.deployment_ref = None,
        }
        spec.resource_refs = self.resources().iter().map(resource_reference).collect();
    }

    fn resources(&self) -> &[Reference] {
        self.deployment.as_ref().map_or(&[], |deployment| &deployment.resources)
    }

    fn name_prefix(&self) -> String {
        format!("{}-", self.registration.metadata.name)
    }

    /// The labels that hold the hashes of the registration and the deployment.
    fn hashes(&self) -> [(&'static str, Option<String>); 2] {
        [
            (REGISTRATION_HASH, Some(shorten(&self.registration.spec.hash))),
            (DEPLOYMENT_HASH, self.deployment.as_ref().map(|deployment| shorten(&deployment.hash))),
        ]
    }
}

fn point_at(reference: &mut ObjectReference, name: &str, version: &str) {
    reference.name = Some(name.to_owned());
    reference.resource_version = Some(version.to_owned());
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
