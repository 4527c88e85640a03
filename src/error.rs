//! The one error type of operations. It knows nothing of HTTP or gRPC.

use std::{error::Error as StdError, fmt, sync::Arc};

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Callers see these messages, so none may hold a secret.
///
/// A message is complete by itself: it names the action, the object, the cause and the way out. The error that led to
/// it stays available as its [`source`](StdError::source).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request is wrong, whatever state the landscape is in.
    #[error("{field}: {problem}")]
    Invalid { field: String, problem: String },
    /// The object does not exist.
    #[error(transparent)]
    NotFound(Detail),
    /// The caller lacks a right.
    #[error(transparent)]
    Forbidden(Detail),
    /// Acting now would do harm. `reason` is stable, for programs and Events.
    #[error("{message}")]
    Refused { reason: Refusal, message: String, source: Option<Source> },
    /// The object changed between the read and the write.
    #[error(transparent)]
    Conflict(Detail),
    /// A cluster cannot answer now, or does not serve the kind.
    #[error(transparent)]
    Unavailable(Detail),
    /// The caller has sent more than its share.
    #[error(transparent)]
    TooMany(Detail),
    /// A defect of ours.
    #[error(transparent)]
    Internal(Detail),
}

/// The message of an [`Error`], and the error that led to it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Detail {
    message: String,
    source: Option<Source>,
}

impl Detail {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), source: None }
    }
}

/// The error that led to an [`Error`]. It is shared, because a cache gives one failure to many readers.
#[derive(Clone)]
pub struct Source(Arc<dyn StdError + Send + Sync>);

impl std::ops::Deref for Source {
    type Target = dyn StdError + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

impl Eq for Source {}

/// Shows the message alone, since other libraries' errors can hold the data that they failed on.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().fmt(f)
    }
}

/// The stable reasons of a refusal. The manual shows the comment of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::EnumMessage, strum::VariantArray, strum::VariantNames))]
pub enum Refusal {
    /// The server runs with `--read-only`. Send the write to a server that runs without it.
    ReadOnly,
    /// A gardenlet does this job on the Shoot's seed, or has built the Shoot. Leave the job to the gardenlet, or hand
    /// it over.
    OwnedByGardenlet,
    /// gardener-controller-manager owns the garden. Leave the job to the manager, or hand the garden over.
    OwnedByGardener,
    /// KKP's controllers own the Cluster, because it has no `worker-name` label. Leave its status to them. Only
    /// controllers give this reason.
    OwnedByKubermatic,
    /// The Shoot has no seed or no API server yet. Wait until its creation has got that far.
    NoControlPlane,
    /// The server is not connected to the Shoot's seed. Add the seed with `--seed`, or call the server that has it.
    UnknownSeed,
    /// An object that the answer depends on cannot be decoded. Correct the field that the message names.
    UnreadableObject,
    /// The cluster's schema or admission has refused the write, or would refuse it. The message says why.
    RejectedByCluster,
    /// A backup is larger than `backups.maxSizeBytes`, or than the garden or the history accepts. Shrink the entries
    /// that the message names.
    TooLarge,
    /// The Shoot is still being created, so a backup would be incomplete. Wait until the creation has succeeded.
    ShootNotCreated,
    /// The Shoot is moving to another seed. Wait until its restore on the new seed has succeeded.
    ShootMigrating,
    /// The Shoot is being deleted. Only a failed deletion can still be retried.
    ShootDeleting,
    /// The seed has lost a CA or a key that the last backup holds, and a new backup would overwrite that copy. Bring
    /// the key back, or set `force` if it is meant to go.
    WouldDropSecrets,
    /// The ShootState holds Secrets in the format of a gardenlet before v1.141, which could not restore from the format
    /// that Espalier writes. Upgrade the gardenlet, or set `force`.
    GardenletTooOld,
    /// A KKP condition carries KKP's version, and no KubermaticConfiguration reports one. Set `--kubermatic-version`.
    UnknownKubermaticVersion,
    /// Only a Shoot whose last operation is in the state `Failed` can be retried.
    ShootNotFailed,
    /// The Shoot has no worker pools, so it needs no machine-controller-manager.
    ShootWorkerless,
    /// The Shoot has machines, and nothing would look after them without its machine-controller-manager. Hibernate the
    /// Shoot first, or set `force`.
    MachinesExist,
    /// The Shoot's annotation `gardener.cloud/operation` holds another request, which would be lost. Let that request
    /// start, or remove the annotation.
    OperationPending,
    /// A namespace that a controller needs exists already, and was not made for this object. Delete it if it is a
    /// leftover, which destroys all that is in it. Only controllers give this reason.
    NamespaceTaken,
    /// A Seed needs an extension that no ControllerRegistration offers. Register the extension. Only controllers give
    /// this reason.
    ExtensionNotRegistered,
    /// A binding names credentials that do not exist. Create them. Only controllers give this reason.
    CredentialsMissing,
    /// In a garden of CRDs, a binding names an object in a namespace that is not in `controllers.sharedNamespaces`.
    /// Only controllers give this reason.
    ReferenceNotFollowed,
    /// A Secret in the namespace `garden` is invalid, or two have a role that only one may have. Correct the Secret
    /// that the message names. Espalier only logs this as a warning.
    InvalidGardenSecret,
    /// The garden's Kubernetes is too old for the garden controllers. Upgrade it. Only controllers give this reason.
    UnsupportedVersion,
    /// Controller `shoot` serves a Seed only while Gardener's scheduler does not use it. Set the Seed's
    /// `spec.settings.scheduling.visible` to `false`. Only controllers give this reason.
    SeedNotHidden,
    /// The Shoot cannot move to the seed in `spec.seedName`. Correct what the message names, or set the name back. Only
    /// controllers give this reason.
    MigrationImpossible,
    /// The Shoot's seed is alive, so it cannot be recovered. Move it instead.
    SeedAlive,
    /// A recovery would fail, or could lose more than it must. The message says why, and whether `force` waives that.
    RecoveryImpossible,
    /// The rotation does not apply to the Shoot as it is now. The message says why.
    RotationImpossible,
    /// The server keeps no history of backups. Start it with `--backup-url`, or call a server that has it.
    NoHistory,
    /// The server has no private key that opens this version. Add the key to the file in `--backup-identity`.
    NoMatchingKey,
    /// The version was truncated, altered or moved in the store, or one of its entries cannot be read. Use another
    /// version.
    BackupDamaged,
    /// The server checks signatures, and the version has none. If the version is from before signing began, set
    /// `allowUnsigned`.
    NotSigned,
    /// No key that the server trusts has signed the version. If an earlier key of yours signed it, add that key to
    /// `--backup-verify-key`.
    BadSignature,
    /// The version belongs to an earlier Shoot of the same name. If that was the same cluster, set `force`.
    AnotherShoot,
    /// The maintenance plan is no longer the one that `planId` names. Preview the maintenance again.
    PlanChanged,
    /// The rollout selects no cluster that it could change. A dry run says why each is skipped.
    NothingToRollOut,
    /// The rollout has succeeded or was cancelled, so it cannot be paused or resumed. Create another.
    RolloutEnded,
}

impl Refusal {
    /// The reason in Kubernetes' spelling, such as `ShootMigrating`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The error that refuses for this reason.
    pub fn because(self, message: impl Into<String>) -> Error {
        Error::Refused { reason: self, message: message.into(), source: None }
    }
}

impl Error {
    /// See [`Self::Invalid`].
    pub fn invalid(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), problem: problem.into() }
    }

    /// See [`Self::NotFound`].
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::NotFound(Detail::new(message))
    }

    /// See [`Self::Forbidden`].
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::Forbidden(Detail::new(message))
    }

    /// See [`Self::Conflict`].
    pub fn conflict(message: impl Into<String>) -> Self {
        Self::Conflict(Detail::new(message))
    }

    /// See [`Self::Unavailable`].
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::Unavailable(Detail::new(message))
    }

    /// See [`Self::TooMany`].
    pub fn too_many(message: impl Into<String>) -> Self {
        Self::TooMany(Detail::new(message))
    }

    /// See [`Self::Internal`].
    pub fn internal(message: impl Into<String>) -> Self {
        Self::Internal(Detail::new(message))
    }

    /// Keeps the error that led to this one. Leave out one whose text can quote a secret.
    ///
    /// An invalid request has no source, since its field and problem say all there is.
    #[must_use]
    pub fn caused_by(mut self, cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        let cause = Some(Source(cause.into().into()));
        match &mut self {
            Self::Invalid { .. } => {}
            Self::Refused { source, .. } => *source = cause,
            Self::NotFound(detail)
            | Self::Forbidden(detail)
            | Self::Conflict(detail)
            | Self::Unavailable(detail)
            | Self::TooMany(detail)
            | Self::Internal(detail) => detail.source = cause,
        }
        self
    }

    /// Moves a fault in an object below the request field that holds the object.
    pub fn within(self, parent: &str) -> Self {
        match self {
            Self::Invalid { field, problem } => Self::Invalid { field: format!("{parent}.{field}"), problem },
            other => other,
        }
    }

    /// Blames an invalid field on the live object that has it, and not on the caller.
    pub fn in_object(self, object: &str) -> Self {
        match self {
            Self::Invalid { .. } => {
                Refusal::UnreadableObject.because(format!("cannot use {object}: {self}")).caused_by(self)
            }
            other => other,
        }
    }

    /// The reason, if this is a refusal.
    pub fn refusal(&self) -> Option<Refusal> {
        match self {
            Self::Refused { reason, .. } => Some(*reason),
            _ => None,
        }
    }
}

/// An error and its sources on one line. Many errors repeat their source, which is said once.
pub fn with_causes(error: &dyn StdError) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |&source| source.source()).map(ToString::to_string) {
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    /// Programs match on the reasons. A new one is added to that file by hand.
    #[test]
    fn the_reasons_of_refusals_are_those_of_their_contract() {
        let mut reasons = <Refusal as strum::VariantNames>::VARIANTS.to_vec();
        reasons.sort_unstable();
        assert_eq!(reasons, include_str!("../tests/contracts/refusals.txt").lines().collect::<Vec<_>>());
    }

    #[test]
    fn an_error_keeps_its_source_and_says_it_once() {
        for error in [Error::unavailable("cannot save: disk full"), Refusal::TooLarge.because("cannot save: disk full")]
        {
            let error = error.caused_by(io::Error::other("disk full"));
            assert!(error.source().unwrap().is::<io::Error>());
            assert_eq!(with_causes(&error), "cannot save: disk full");
        }
    }
}
