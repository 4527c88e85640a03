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

/// The stable reasons of a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::VariantNames))]
pub enum Refusal {
    ReadOnly,
    OwnedByGardenlet,
    OwnedByGardener,
    OwnedByKubermatic,
    NoControlPlane,
    UnknownSeed,
    UnreadableObject,
    RejectedByCluster,
    TooLarge,
    ShootNotCreated,
    ShootMigrating,
    ShootDeleting,
    WouldDropSecrets,
    GardenletTooOld,
    UnknownKubermaticVersion,
    ShootNotFailed,
    ShootWorkerless,
    MachinesExist,
    OperationPending,
    NamespaceTaken,
    ExtensionNotRegistered,
    CredentialsMissing,
    ReferenceNotFollowed,
    InvalidGardenSecret,
    UnsupportedVersion,
    SeedNotHidden,
    MigrationImpossible,
    NoHistory,
    NoMatchingKey,
    BackupDamaged,
    NotSigned,
    BadSignature,
    AnotherShoot,
    PlanChanged,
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
