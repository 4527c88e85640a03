//! Installs what is missing on a seed, and leaves alone what someone else has installed.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Namespace, Secret},
    scheduling::v1::PriorityClass,
};
use serde_json::Value;

use super::{
    druid::{self, Druid},
    marks::PREPARED_LABEL,
    resource_manager::{SeedResourceManager, SeedWebhooks},
};
use crate::{
    pki::{Algorithm, Pair},
    resources::{
        Key, crds,
        full::{AnyObject, Resource, Typed},
        gardener::{GARDEN_NAMESPACE, conditions::Status},
        json,
    },
    rules::{
        apply::{COMPONENT_LABEL, rollout_pending},
        conditions::Finding,
        images::{Query, Vector},
        manifests::priority::Priority,
        policy::end_of,
        resource_manager,
        shoot::{
            fault::Blocker,
            keys,
            plan::{Intent, KeyType, Observed, Place, Progress, Recipe, Selection, Site, all, collect, wait_for},
        },
    },
};

/// The Seed's condition that says how the preparation stands.
pub const CONDITION: &str = "SeedSystemComponentsHealthy";
/// The Secret with the CA of the seed's webhooks.
const AUTHORITY: &str = "espalier-ca-seed";
/// Selects the Secret in which a gardenlet keeps such a CA.
const GARDENLETS_AUTHORITY: &str = "name=ca-seed,manager-identity=gardenlet";

/// What a seed is prepared from.
#[derive(Clone, Copy)]
pub struct Preparation<'a> {
    pub images: &'a Vector,
    /// The seed's version of Kubernetes.
    pub version: &'a str,
    pub now: Timestamp,
}

/// Who runs one of the seed's programs.
#[derive(Debug, PartialEq, Eq)]
pub enum Installation {
    Own,
    /// Someone else has installed the Deployment of this namespace and name.
    Adopted(String),
    /// The same, and that was a gardenlet. Only it renews the CA of the program's webhooks, which lasts 30 days.
    Abandoned(String),
}

impl Preparation<'_> {
    /// Prepares the seed, and waits until its programs run. Gives who runs them.
    pub fn plan(self, observed: &Observed) -> Progress<Vec<Installation>> {
        let seed = Place::new(observed, Site::Seed, GARDEN_NAMESPACE);
        seed.create_or_edit_of::<AnyObject>(&Namespace::KIND, GARDEN_NAMESPACE, Intent::Create, &|_| {})?;
        all([create_crds(seed), create_priority_classes(seed)])?;
        let installations = collect([self.resource_manager(seed), self.druid(seed)])?;
        let mark = |namespace: &mut AnyObject| namespace.set_label(PREPARED_LABEL, "true");
        seed.edit_of(&Namespace::KIND, GARDEN_NAMESPACE, Intent::Write, &mark)?;
        Ok(installations)
    }

    fn image(self, name: &str) -> Progress<String> {
        Ok(self.images.resolve(Query { name, runtime_version: Some(self.version), ..Query::default() })?)
    }

    fn resource_manager(self, seed: Place<'_>) -> Progress<Installation> {
        if let Some(foreign) = seed.get(resource_manager::NAME)?.filter(is_foreign) {
            return adopt(seed, &foreign);
        }
        let authority = self.authority(seed)?;
        let trusted = authority.certificate.clone();
        resource_manager::certificate(GARDEN_NAMESPACE, AUTHORITY).provide_by(seed, authority, &trusted, self.now)?;
        seed.apply(Arc::new(SeedResourceManager { image: self.image(resource_manager::NAME)? }))?;
        // A webhook that nothing serves yet would refuse other programs' requests.
        seed.apply(Arc::new(SeedWebhooks { authority: trusted }))?;
        Ok(Installation::Own)
    }

    /// The CA of the webhooks. Nothing else trusts it, so one that is lost or near its end is simply made anew.
    fn authority(self, seed: Place<'_>) -> Progress<Pair> {
        if seed.get(AUTHORITY)?.is_none_or(|stored| keys::is_due_for_renewal(&stored, self.now)) {
            let until = end_of(self.now, keys::VALIDITY);
            let made =
                seed.generate(AUTHORITY, Recipe::Key { key_type: KeyType::Authority(Algorithm::Ecdsa), until })?;
            let store = |secret: &mut Secret| {
                let files = [("ca.crt", made.certificate.as_bytes()), ("ca.key", &made.secret)];
                secret.data = Some(keys::secret_data(&files));
                keys::note_validity(secret, self.now);
            };
            seed.create_or_edit(AUTHORITY, Intent::Write, &store)?;
        }
        Ok(keys::authority_in(&seed.require(AUTHORITY)?)?)
    }

    /// Two of them would work on the same Etcds, so one in any namespace counts.
    fn druid(self, seed: Place<'_>) -> Progress<Installation> {
        let lists =
            druid::SELECTORS.map(|labels| seed.list::<Deployment>(&Deployment::KIND, Selection::FirstPage(labels)));
        let mut found = collect(lists)?.into_iter().flatten().chain(seed.get(druid::NAME)?);
        if let Some(foreign) = found.find(is_foreign) {
            return adopt(seed, &foreign);
        }
        seed.apply(Arc::new(Druid { image: self.image(druid::NAME)? }))?;
        Ok(Installation::Own)
    }
}

fn create_crds(seed: Place<'_>) -> Progress {
    all(crds::of_a_prepared_seed()?.into_iter().map(|crd| create_crd(seed, crd)))
}

/// A CRD that is there stays as it is, since its makers' own has a schema that ours would take away.
///
/// Only one that describes no field at all gets our schema, which may have defaults that a program needs.
fn create_crd(seed: Place<'_>, ours: Value) -> Progress {
    let name = json::key(&ours).name;
    match seed.get_of::<Value>(&crds::CRD, &name)? {
        None => seed.create(&crds::CRD, &name, Intent::Create, ours),
        Some(live) => {
            crds::with_schema_of(&live, &ours).map_or(Ok(()), |crd| seed.store(&crds::CRD, &name, Intent::Write, crd))
        }
    }
}

/// The value of a class cannot change, so one that is there stays as it is.
fn create_priority_classes(seed: Place<'_>) -> Progress {
    all(Priority::all()
        .map(|it| seed.create(&PriorityClass::KIND, &it.name(), Intent::Create, it.class().to_manifest())))
}

fn is_foreign(deployment: &Deployment) -> bool {
    deployment.label(COMPONENT_LABEL).is_none()
}

fn adopt(seed: Place<'_>, deployment: &Deployment) -> Progress<Installation> {
    let name = deployment.key().to_string();
    let is_stopped = deployment.spec.as_ref().and_then(|spec| spec.replicas) == Some(0);
    let cause = if is_stopped { Some("it is scaled to zero".into()) } else { rollout_pending(deployment) };
    wait_for(cause.map(|cause| {
        format!("Deployment {name}, which someone else has installed: {cause}; mend it, or delete it to get Espalier's")
    }))?;
    let gardenlets: Vec<AnyObject> = seed.list(&Secret::KIND, Selection::Labelled(GARDENLETS_AUTHORITY.into()))?;
    let is_gardenlets = !gardenlets.is_empty() && deployment.key().namespace == GARDEN_NAMESPACE;
    Ok(if is_gardenlets { Installation::Abandoned(name) } else { Installation::Adopted(name) })
}

/// Whether a Deployment may be one that [`Preparation::plan`] waits for.
pub fn may_be_a_program(deployment: &Key) -> bool {
    deployment.namespace == GARDEN_NAMESPACE || deployment.name.contains(druid::NAME)
}

/// The Seed's condition for what [`Preparation::plan`] has come to.
pub fn finding(result: &Result<Vec<Installation>, Blocker>) -> Finding {
    match result {
        Ok(installations) => running(installations),
        Err(Blocker::Waiting(cause)) => {
            Finding::new(CONDITION, Status::False, "SystemComponentsNotRunning", format!("Waiting for {cause}."))
        }
        Err(Blocker::Fault(fault)) => {
            let message = format!("The seed cannot be prepared: {:.1000}", fault.description);
            Finding::new(CONDITION, Status::False, "PreparationFailed", message)
        }
    }
}

fn running(installations: &[Installation]) -> Finding {
    let mut sentences = vec!["gardener-resource-manager and etcd-druid are running.".to_owned()];
    sentences.extend(installations.iter().filter_map(|installation| match installation {
        Installation::Own => None,
        Installation::Adopted(name) => {
            Some(format!("Espalier has not installed Deployment {name}, and does not update it."))
        }
        Installation::Abandoned(name) => Some(format!(
            "Deployment {name} is a gardenlet's, and its webhooks fail within 30 days of that gardenlet's end, after \
             which no control plane can start; remove it with its webhook configurations to get Espalier's."
        )),
    }));
    if installations.iter().any(|installation| matches!(installation, Installation::Abandoned(_))) {
        return Finding::new(CONDITION, Status::False, "CertificateNotRenewed", sentences.join(" "));
    }
    Finding::new(CONDITION, Status::True, "SystemComponentsRunning", sentences.join(" "))
}
