//! The generations of a control plane's persistent keys, and which of them is used for what.
//!
//! A rotation must never use a key before everyone trusts it. So a new key is [`Standing::Staged`] while the control
//! plane restarts once, and only then becomes the current one. The standing is a label of the key's Secret, and so it
//! survives a crash, and travels in the ShootState.

use k8s_openapi::api::core::v1::Secret;

use super::{
    keys::{self, PersistentKey, ROLE_LABEL, ROTATION_LABEL},
    plan::{Place, Progress, Selection},
};
use crate::{
    error::{Error, Result},
    resources::{
        full::{
            Resource, Typed,
            gardener::shoot_status::{Rotation, RotationPhase},
        },
        kubernetes::PERSISTED_SECRETS,
    },
};

const STANDING_LABEL: &str = "espalier.dev/key-standing";

/// Where one generation of a key is in its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::AsRefStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    /// It is trusted, and signs or encrypts nothing yet.
    Staged,
    /// It has no label, so that a key at rest has only Gardener's.
    #[default]
    Current,
    /// It has a successor, and is still trusted.
    Previous,
    /// It is no longer trusted, and is deleted once no Pod mounts it.
    Retired,
}

impl Standing {
    /// The standing of a key's Secret.
    pub fn of(key: &Secret) -> Self {
        key.label(STANDING_LABEL).and_then(|label| label.parse().ok()).unwrap_or_default()
    }

    /// Gives a key's Secret this standing.
    pub fn give_to(self, key: &mut Secret) {
        match self {
            Self::Current => key.remove_label(STANDING_LABEL),
            other => key.set_label(STANDING_LABEL, other.as_ref()),
        }
    }
}

/// When the rotation began that has made a key, in seconds since 1970. It is 0 for a key from the creation.
pub fn generation(key: &Secret) -> i64 {
    key.label(ROTATION_LABEL).and_then(|seconds| seconds.parse().ok()).unwrap_or_default()
}

/// A generation of a key that the Shoot's status speaks of, and that a keyring does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    /// That of a rotation which has just begun. Nothing has used it, so it can be made.
    Successor,
    /// That of the last rotation, or else of the creation.
    Newest,
    /// The one that a rotation replaces, and that must still be trusted.
    Predecessor,
}

/// The persistent Secrets of one control plane, the newest first. It has no `Debug`, because they are secret.
#[derive(Default)]
pub struct Keyring(Vec<Secret>);

impl Keyring {
    /// A keyring of these Secrets.
    pub fn new(mut secrets: Vec<Secret>) -> Self {
        secrets.sort_by_key(|key| std::cmp::Reverse(generation(key)));
        Self(secrets)
    }

    /// The keys in a control plane's namespace.
    pub fn read(seed: Place<'_>) -> Progress<Self> {
        Ok(Self::new(seed.list(&Secret::KIND, Selection::Labelled(PERSISTED_SECRETS.into()))?))
    }

    /// Every generation of one key, the newest first.
    pub fn generations<'k>(&'k self, role: &'k str) -> impl DoubleEndedIterator<Item = &'k Secret> {
        self.0.iter().filter(move |key| key.label(ROLE_LABEL) == Some(role))
    }

    /// Those that are accepted, the newest first.
    pub fn trusted<'k>(&'k self, role: &'k str) -> impl DoubleEndedIterator<Item = &'k Secret> {
        self.generations(role).filter(|key| Standing::of(key) != Standing::Retired)
    }

    /// The one that signs or encrypts.
    pub fn current<'k>(&'k self, role: &'k str) -> Result<&'k Secret> {
        self.trusted(role).find(|key| Standing::of(key) != Standing::Staged).ok_or_else(|| missing(role))
    }

    /// The one that even those trust who have learnt nothing since a rotation began.
    pub fn oldest<'k>(&'k self, role: &'k str) -> Result<&'k Secret> {
        self.trusted(role).next_back().ok_or_else(|| missing(role))
    }

    /// The name of the current one's Secret. A missing key gives its role, for whoever reads the Secret to report.
    pub fn secret_name<'k>(&'k self, role: &'k str) -> &'k str {
        self.current(role).map_or(role, Typed::name)
    }

    /// What it lacks of one key, given the last rotation of that key.
    pub fn lack(&self, key: PersistentKey, rotation: &Rotation) -> Option<Lack> {
        let wanted = rotation.began().unwrap_or_default().as_second();
        let Some(newest) = self.generations(key.role).next() else { return Some(Lack::Newest) };
        if generation(newest) < wanted {
            let is_unused = rotation.is_preparing() && Standing::of(newest) == Standing::Current;
            return Some(if is_unused { Lack::Successor } else { Lack::Newest });
        }
        let trusts_both =
            rotation.phase.is_some_and(|phase| phase != RotationPhase::Completing) && !rotation.is_at_rest();
        (trusts_both && self.trusted(key.role).count() < 2).then_some(Lack::Predecessor)
    }

    /// Whether this key has ever been rotated.
    pub fn is_rotated(&self, role: &str) -> bool {
        self.generations(role).any(|key| generation(key) > 0)
    }

    /// The certificates by which a CA is trusted, in PEM.
    pub fn bundle(&self, authority: &str) -> Result<String> {
        self.current(authority)?;
        self.trusted(authority).map(|key| keys::text_in(key, "ca.crt")).collect()
    }
}

fn missing(role: &str) -> Error {
    Error::not_found(format!("the control plane has no Secret with the label {ROLE_LABEL}={role}; reconcile the Shoot"))
}
