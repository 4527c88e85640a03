//! Copies credentials and other data from the garden to the seed.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use crate::{
    resources::{
        Key, Kind,
        full::{Resource, Typed, gardener::InternalSecret},
        gardener::bindings::{Binding, CredentialsBinding, SecretBinding},
    },
    rules::{
        references::{self, Trust},
        shoot::{
            components::namespace,
            fault::Fault,
            pass::Pass,
            plan::{Intent, Next, Place, Progress},
            requests::CLOUD_CREDENTIALS,
        },
    },
};

/// Copies the cloud's credentials, and the objects that the Shoot lists in `spec.resources`.
pub fn copy_all(pass: Pass<'_>) -> Progress {
    if namespace::get(pass)?.is_none_or(|namespace| namespace.is_deleting()) {
        return Ok(());
    }
    let copied = copy_cloud_credentials(pass);
    if !pass.blueprint.flow.builds() {
        // The cloud may refuse the old ones. If there are no new ones, the extensions try those and report.
        return if matches!(copied, Err(Next::Blocked(_))) { Ok(()) } else { copied };
    }
    copied?;
    for reference in pass.blueprint.spec().resources.iter().map(|resource| &resource.resource_ref) {
        let copy = format!("ref-{}", reference.name);
        if kind_among([Secret::KIND, ConfigMap::KIND], &reference.kind, "spec.resources")? == ConfigMap::KIND {
            let source: ConfigMap = pass.garden().require(&reference.name)?;
            let fill = |copy: &mut ConfigMap| {
                copy.data.clone_from(&source.data);
                copy.binary_data.clone_from(&source.binary_data);
            };
            pass.seed().create_or_edit(&copy, Intent::Copy, &fill)?;
        } else {
            copy_secret(pass, &Key::new(pass.garden().namespace(), &reference.name), pass.seed(), &copy)?;
        }
    }
    Ok(())
}

fn copy_cloud_credentials(pass: Pass<'_>) -> Progress {
    if !pass.blueprint.has_workers() {
        return Ok(());
    }
    let unbound = || Fault::configuration("a Shoot with worker pools needs spec.credentialsBindingName");
    let (kind, key) = match bound_by::<CredentialsBinding>(pass)? {
        Some(credentials) => credentials,
        None => bound_by::<SecretBinding>(pass)?.ok_or_else(unbound)?,
    };
    let home = pass.garden().namespace();
    let unadmitted = Trust { is_admitted: false, shared_namespaces: pass.blueprint.shared_namespaces.clone() };
    // Only Gardener's API server checks that a binding's author may read what it names.
    if !unadmitted.allows(home, &key) && !pass.observed.is_gardener_api_server()? {
        return Err(Fault::configuration(format!("its binding {}", references::objection(home, &key))).into());
    }
    let place = pass.garden().within(&key.namespace);
    let credentials: Secret = if kind == InternalSecret::KIND {
        place.require::<InternalSecret>(&key.name)?.into()
    } else {
        place.require(&key.name)?
    };
    let fill = |copy: &mut Secret| {
        // The provider's webhook selects it by this, and adds the credentials in the form that its Pods mount.
        copy.set_label("gardener.cloud/purpose", CLOUD_CREDENTIALS);
        copy.data.clone_from(&credentials.data);
    };
    pass.seed().create_or_edit(CLOUD_CREDENTIALS, Intent::Copy, &fill).map(drop)
}

/// The credentials behind the Shoot's binding of this kind, if it names one.
fn bound_by<B: Binding>(pass: Pass<'_>) -> Progress<Option<(Kind, Key)>> {
    let name = B::name_in(&pass.blueprint.shoot.view);
    if name.is_empty() {
        return Ok(None);
    }
    let binding: B = pass.garden().require_of(&B::KIND, name)?;
    let (kind, key) = binding.credentials();
    Ok(Some((kind_among([Secret::KIND, InternalSecret::KIND], kind, "its binding")?, key)))
}

/// Copies the data of a Secret in the garden into a Secret of this name.
pub fn copy_secret(pass: Pass<'_>, source: &Key, to: Place<'_>, name: &str) -> Progress {
    let Secret { data, .. } = pass.garden().within(&source.namespace).require(&source.name)?;
    to.create_or_edit(name, Intent::Copy, &|copy: &mut Secret| copy.data.clone_from(&data)).map(drop)
}

fn kind_among([one, other]: [Kind; 2], name: &str, place: &str) -> Result<Kind, Fault> {
    let problem = format!("{place} names a {name:.40}; Espalier can use only a {} or a {}", one.name, other.name);
    [one, other].into_iter().find(|kind| kind.name == name).ok_or_else(|| Fault::configuration(problem))
}
