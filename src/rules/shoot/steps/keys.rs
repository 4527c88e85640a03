//! Makes a cluster's CAs and keys, and the certificates that follow from them.

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Secret};

use crate::{
    resources::{
        View,
        full::{
            AnyObject, Resource, Typed,
            gardener::shoot_status::{Rotation, RotationPhase},
        },
        gardener::{OperationType, ShootState, shoot::BUILT_FOR_LABEL},
    },
    rules::{
        backup::content::Content,
        rotation::Subject,
        shoot::{
            components::{self, API_SERVER, COMPONENTS, SharedSecrets},
            fault::Fault,
            flows::Flow,
            keyring::{Keyring, Lack, Standing, generation},
            keys::{CLUSTER_KEYS, METRICS_SERVER_KEY, PersistentKey, ROLE_LABEL, SSH_KEY},
            nodes::ssh,
            pass::Pass,
            plan::{Intent, Progress, Selection, all},
        },
    },
};

/// Sees to it that every key of the cluster is there.
///
/// A new key would lock everyone out of a cluster that has run. So keys are made only during the creation, before there
/// is an API server, and at the start of a rotation. Any other that is missing comes from the ShootState or fails the
/// step.
pub fn provide(pass: Pass<'_>) -> Progress {
    if pass.blueprint.flow == Flow::Restore {
        // A restore brings the extensions' Secrets along.
        restore_saved(pass, &|_| true)?;
    }
    let is_new =
        pass.blueprint.operation == OperationType::Create && !pass.seed().has(&Deployment::KIND, API_SERVER)?;
    all(CLUSTER_KEYS.map(|key| provide_one(pass, key, is_new)))
}

/// Sees to the keys that only a Shoot with nodes has. A new one locks nobody out, so one that is not saved is made.
pub fn provide_for_nodes(pass: Pass<'_>) -> Progress {
    let wanted = ssh::is_enabled(pass.blueprint).then_some(SSH_KEY).into_iter().chain([METRICS_SERVER_KEY]);
    all(wanted.map(|key| provide_one(pass, key, true)))
}

fn provide_one(pass: Pass<'_>, key: PersistentKey, may_be_new: bool) -> Progress {
    let rotation = key.subject.of(&pass.blueprint.shoot.full.status.credentials.rotation);
    if Keyring::read(pass.seed())?.lack(key, rotation).is_some() {
        restore_saved(pass, &|role| role == key.role)?;
    }
    match Keyring::read(pass.seed())?.lack(key, rotation) {
        None => settle(pass, key, rotation),
        Some(Lack::Successor) => make(pass, key, rotation, Standing::Staged),
        Some(Lack::Newest) if may_be_new => make(pass, key, rotation, Standing::Current),
        Some(Lack::Predecessor) if may_be_new => settle(pass, key, rotation),
        Some(Lack::Newest | Lack::Predecessor) => Err(Fault::new(format!(
            "Secret {} is neither on the seed nor in this Shoot's ShootState, and a new one would lock everyone out; \
             restore it from a backup",
            key.role
        ))
        .into()),
    }
}

/// Creates the saved Secrets that the seed lacks, and whose role `is_wanted`. No key of an earlier Shoot is among them.
fn restore_saved(pass: Pass<'_>, is_wanted: &dyn Fn(&str) -> bool) -> Progress {
    let state = pass.garden().get_of(&ShootState::KIND, pass.blueprint.name())?;
    let saved = Content::saved_in(&state.unwrap_or_default())?;
    let is_a_key = |role: &str| PersistentKey::all().any(|key| key.role == role);
    let wanted = saved.saved_secrets().filter(|secret| {
        let role = secret.label(ROLE_LABEL);
        is_wanted(role) && (!is_a_key(role) || secret.label(BUILT_FOR_LABEL) == pass.blueprint.uid())
    });
    all(wanted.map(|it| pass.seed().create(&Secret::KIND, it.name, Intent::Restore, it.to_secret()?.to_manifest())))
}

fn make(pass: Pass<'_>, key: PersistentKey, rotation: &Rotation, standing: Standing) -> Progress {
    let mut secret = key.generate(pass.seed(), rotation.began(), pass.blueprint.uid(), pass.now)?;
    standing.give_to(&mut secret);
    pass.seed().create(&Secret::KIND, secret.name(), Intent::Create, secret.to_manifest())
}

/// Gives each generation the standing that the phase calls for. A restored one may still have that of an earlier phase.
///
/// A status that does not speak of the newest key, as after a restore of the garden, retires nothing.
fn settle(pass: Pass<'_>, key: PersistentKey, rotation: &Rotation) -> Progress {
    let keyring = Keyring::read(pass.seed())?;
    let newest = keyring.generations(key.role).next().map(generation);
    if rotation.is_preparing() || newest != rotation.began().map(jiff::Timestamp::as_second) {
        return Ok(());
    }
    let trusted = match rotation.phase {
        _ if key.subject == Subject::SshKeypair => 2,
        Some(RotationPhase::Completing | RotationPhase::Completed) => 1,
        _ => usize::MAX,
    };
    rank(pass, &keyring, key, trusted)
}

/// Makes the newest generation of a key the current one, and retires all but the newest that are `trusted`.
pub fn rank(pass: Pass<'_>, keyring: &Keyring, key: PersistentKey, trusted: usize) -> Progress {
    // One after the other, so that there is a current one at every moment.
    keyring.generations(key.role).enumerate().try_for_each(|(age, secret)| {
        let standing = match age {
            0 => Standing::Current,
            _ if age >= trusted || Standing::of(secret) == Standing::Retired => Standing::Retired,
            _ => Standing::Previous,
        };
        pass.seed().edit(secret.name(), Intent::Write, &|secret| standing.give_to(secret)).map(drop)
    })
}

/// Writes all Secrets that follow from the persistent keys, for every component that a Shoot can have.
pub fn issue_certificates(pass: Pass<'_>) -> Progress {
    let endpoint = components::endpoint(pass)?;
    // One list spares a request for each Secret.
    pass.seed().list::<AnyObject>(&Secret::KIND, Selection::All)?;
    let keyring = Keyring::read(pass.seed())?;
    SharedSecrets::provide(pass, &keyring)?;
    let certificates = COMPONENTS.iter().flat_map(|component| component.certificates(pass.blueprint, &endpoint));
    all(certificates.map(|certificate| certificate.provide(pass.seed(), &keyring, pass.now)))
}
