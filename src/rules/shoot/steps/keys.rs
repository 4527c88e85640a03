//! Makes a cluster's CAs and keys once, and the certificates that follow from them.

use std::sync::Arc;

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Secret};

use crate::{
    pki::Algorithm,
    resources::{
        View,
        full::{AnyObject, Resource, Typed},
        gardener::{OperationType, ShootState, shoot::BUILT_FOR_LABEL},
        kubernetes::PERSISTED_SECRETS,
    },
    rules::{
        backup::content::Content,
        policy::end_of,
        shoot::{
            components::{self, API_SERVER, COMPONENTS, SharedSecrets},
            fault::Fault,
            flows::Flow,
            keys::{self, PERSISTENT_KEYS},
            nodes::ssh,
            pass::Pass,
            plan::{Intent, KeyType, Progress, Recipe, Selection, all},
        },
    },
};

/// Sees to it that every persistent key is there.
///
/// A new key would lock everyone out of a cluster that has run. So keys are made only during the creation, before there
/// is an API server. Later, a missing one comes from the ShootState or fails the step.
pub fn provide(pass: Pass<'_>) -> Progress {
    let existing: Vec<AnyObject> = pass.seed().list(&Secret::KIND, Selection::Labelled(PERSISTED_SECRETS.into()))?;
    let is_missing = |name: &str| !existing.iter().any(|secret| secret.name() == name);
    let missing: Vec<_> = PERSISTENT_KEYS.into_iter().filter(|(name, _)| is_missing(name)).collect();
    if pass.blueprint.operation == OperationType::Create && !pass.seed().has(&Deployment::KIND, API_SERVER)? {
        return all(missing.into_iter().map(|(name, key_type)| make(pass, name, key_type)));
    }
    let is_restoring = pass.blueprint.flow == Flow::Restore;
    if missing.is_empty() && !is_restoring {
        return Ok(());
    }

    let state = pass.garden().get_of(&ShootState::KIND, pass.blueprint.name())?;
    let saved = Content::saved_in(&state.unwrap_or_default())?;
    let is_saved = |name: &str| {
        saved.saved_secrets().any(|it| it.name == name && it.label(BUILT_FOR_LABEL) == pass.blueprint.uid())
    };
    if let Some((name, _)) = missing.iter().find(|(name, _)| !is_saved(name)) {
        let lost = Fault::new(format!(
            "Secret {name} is neither on the seed nor in this Shoot's ShootState, and a new one would lock everyone \
             out; restore it from a backup"
        ));
        return Err(lost.into());
    }
    // A restore brings the extensions' Secrets along.
    let is_wanted = |name: &str| is_missing(name) && (is_restoring || missing.iter().any(|(key, _)| *key == name));
    let wanted = saved.saved_secrets().filter(|secret| is_wanted(secret.name));
    all(wanted.map(|it| pass.seed().create(&Secret::KIND, it.name, Intent::Restore, it.to_secret()?.to_manifest())))
}

/// Sees to the keys that only a Shoot with nodes has. A new one locks nobody out, so one that is not saved is made.
pub fn provide_for_nodes(pass: Pass<'_>) -> Progress {
    let ssh = ssh::is_enabled(pass.blueprint).then_some((keys::SSH_KEYPAIR, KeyType::Ssh));
    let wanted = ssh.into_iter().chain([(keys::CA_METRICS_SERVER, KeyType::Authority(Algorithm::Ecdsa))]);
    all(wanted.map(|(name, key_type)| restore_or_make(pass, name, key_type)))
}

fn restore_or_make(pass: Pass<'_>, name: &str, key_type: KeyType) -> Progress {
    if pass.seed().has(&Secret::KIND, name)? {
        return Ok(());
    }
    let state = pass.garden().get_of(&ShootState::KIND, pass.blueprint.name())?;
    let saved = Content::saved_in(&state.unwrap_or_default())?;
    let found = saved.saved_secrets().find(|it| it.name == name && it.label(BUILT_FOR_LABEL) == pass.blueprint.uid());
    match found {
        Some(secret) => pass.seed().create(&Secret::KIND, name, Intent::Restore, secret.to_secret()?.to_manifest()),
        None => make(pass, name, key_type),
    }
}

fn make(pass: Pass<'_>, name: &str, key_type: KeyType) -> Progress {
    if pass.seed().has(&Secret::KIND, name)? {
        return Ok(());
    }
    let until = end_of(pass.now, keys::VALIDITY);
    let made = pass.seed().generate(name, Recipe::Key { key_type, until })?;
    let secret = keys::persistent_secret(name, key_type, made, until, pass.blueprint.uid());
    pass.seed().create(&Secret::KIND, name, Intent::Create, secret.to_manifest())
}

/// Writes all Secrets that follow from the persistent keys, for every component that a Shoot can have.
pub fn issue_certificates(pass: Pass<'_>) -> Progress {
    let endpoint = components::endpoint(pass)?;
    // One list spares a request for each Secret.
    pass.seed().list::<AnyObject>(&Secret::KIND, Selection::All)?;
    let shared = Arc::new(SharedSecrets::derive(pass)?);
    pass.seed().apply(shared.clone())?;
    let certificates = COMPONENTS.iter().flat_map(|component| component.certificates(pass.blueprint, &endpoint));
    all(certificates.map(|certificate| certificate.provide(pass.seed(), &shared.cluster_ca, pass.now)))
}
