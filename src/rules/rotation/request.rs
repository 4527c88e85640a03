//! The operations by which a rotation is asked for.

use std::{fmt, str::FromStr};

use crate::resources::full::gardener::shoot_status::{Rotation, Rotations};

/// The credentials that are rotated together. Each displays as users read it in a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Subject {
    #[strum(to_string = "the CAs")]
    Authorities,
    #[strum(to_string = "the service account key")]
    ServiceAccountKey,
    #[strum(to_string = "the encryption key")]
    EncryptionKey,
    #[strum(to_string = "the SSH key pair")]
    SshKeypair,
    /// The password of a gardenlet's dashboards. A Shoot of Espalier's has none.
    #[strum(to_string = "the observability password")]
    Observability,
}

impl Subject {
    /// In the order in which they are shown.
    pub const ALL: [Self; 5] =
        [Self::Authorities, Self::ServiceAccountKey, Self::EncryptionKey, Self::SshKeypair, Self::Observability];
    /// Those whose old keys stay valid between a start and a completion.
    pub const IN_TWO_STEPS: [Self; 3] = [Self::Authorities, Self::ServiceAccountKey, Self::EncryptionKey];
    /// Those that a machine gets only when it joins, so that their rotation replaces it.
    pub const ON_MACHINES: [Self; 2] = [Self::Authorities, Self::ServiceAccountKey];

    /// Its part of a Shoot's status.
    pub fn of(self, rotations: &Rotations) -> &Rotation {
        match self {
            Self::Authorities => &rotations.certificate_authorities,
            Self::ServiceAccountKey => &rotations.service_account_key,
            Self::EncryptionKey => &rotations.etcd_encryption_key,
            Self::SshKeypair => &rotations.ssh_keypair,
            Self::Observability => &rotations.observability,
        }
    }

    /// Like [`Self::of`], for a change.
    pub fn of_mut(self, rotations: &mut Rotations) -> &mut Rotation {
        match self {
            Self::Authorities => &mut rotations.certificate_authorities,
            Self::ServiceAccountKey => &mut rotations.service_account_key,
            Self::EncryptionKey => &mut rotations.etcd_encryption_key,
            Self::SshKeypair => &mut rotations.ssh_keypair,
            Self::Observability => &mut rotations.observability,
        }
    }

    /// Its word in the names of operations and in the API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Authorities => "ca",
            Self::ServiceAccountKey => "serviceaccount-key",
            Self::EncryptionKey => "etcd-encryption-key",
            Self::SshKeypair => "ssh-keypair",
            Self::Observability => "observability-credentials",
        }
    }
}

/// One value of the annotation `gardener.cloud/operation`. Without a subject, it is about all credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Start(Option<Subject>),
    /// Leaves the machines to [`Self::RollWorkers`].
    StartWithoutWorkers(Option<Subject>),
    /// Replaces the machines of these pools.
    RollWorkers(Vec<String>),
    Complete(Option<Subject>),
    /// Starts, and completes without being asked again.
    Whole(Subject),
}

const ROLL_WORKERS: &str = "rotate-rollout-workers=";

impl Request {
    /// Every request that Gardener has an operation for, apart from those that name pools.
    pub fn all() -> impl Iterator<Item = Self> {
        let on_machines = Subject::ON_MACHINES.map(Some).into_iter().chain([None]);
        let in_two_steps = Subject::IN_TWO_STEPS.map(Some).into_iter().chain([None]);
        let at_once = [Subject::EncryptionKey, Subject::SshKeypair, Subject::Observability];
        in_two_steps
            .flat_map(|subject| [Self::Start(subject), Self::Complete(subject)])
            .chain(on_machines.map(Self::StartWithoutWorkers))
            .chain(at_once.map(Self::Whole))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |subject: &Option<Subject>| subject.map_or("credentials", Subject::name);
        match self {
            Self::Start(subject) => write!(f, "rotate-{}-start", name(subject)),
            Self::StartWithoutWorkers(subject) => write!(f, "rotate-{}-start-without-workers-rollout", name(subject)),
            Self::RollWorkers(pools) => write!(f, "{ROLL_WORKERS}{}", pools.join(",")),
            Self::Complete(subject) => write!(f, "rotate-{}-complete", name(subject)),
            Self::Whole(subject) => write!(f, "rotate-{}", subject.name()),
        }
    }
}

impl FromStr for Request {
    type Err = ();

    fn from_str(operation: &str) -> Result<Self, ()> {
        if let Some(pools) = operation.strip_prefix(ROLL_WORKERS) {
            return Ok(Self::RollWorkers(pools.split(',').map(str::to_owned).collect()));
        }
        Self::all().find(|request| request.to_string() == operation).ok_or(())
    }
}
