//! The one error type of operations. It knows nothing of HTTP or gRPC.

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Callers see these messages, so none may hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request is wrong, whatever state the landscape is in.
    #[error("{field}: {problem}")]
    Invalid { field: String, problem: String },
    #[error("{0}")]
    NotFound(String),
    /// The caller lacks a right.
    #[error("{0}")]
    Forbidden(String),
    /// Acting now would do harm. `reason` is stable, for programs and Events.
    #[error("{message}")]
    Refused { reason: Refusal, message: String },
    /// The object changed between the read and the write.
    #[error("{0}")]
    Conflict(String),
    /// A cluster cannot answer now, or does not serve the kind.
    #[error("{0}")]
    Unavailable(String),
    /// The caller has sent more than its share.
    #[error("{0}")]
    TooMany(String),
    /// A defect of ours.
    #[error("{0}")]
    Internal(String),
}

/// The stable reasons of a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

impl Refusal {
    /// The reason in Kubernetes' spelling, such as `ShootMigrating`.
    pub fn name(self) -> String {
        format!("{self:?}")
    }

    pub fn because(self, message: impl Into<String>) -> Error {
        Error::Refused { reason: self, message: message.into() }
    }
}

impl Error {
    pub fn invalid(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), problem: problem.into() }
    }

    /// Moves a fault in an object below the request field that holds the object.
    pub fn within(self, parent: &str) -> Self {
        match self {
            Self::Invalid { field, problem } => Self::Invalid { field: format!("{parent}.{field}"), problem },
            other => other,
        }
    }

    /// A fault in a live object is not the caller's.
    pub fn in_object(self, object: &str) -> Self {
        match self {
            Self::Invalid { .. } => Refusal::UnreadableObject.because(format!("cannot use {object}: {self}")),
            other => other,
        }
    }

    pub fn refusal(&self) -> Option<Refusal> {
        match self {
            Self::Refused { reason, .. } => Some(*reason),
            _ => None,
        }
    }
}
