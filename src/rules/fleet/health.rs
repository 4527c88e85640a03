//! One scale for the health of everything in the fleet.

use crate::resources::gardener::conditions::Status;

/// How well something is doing, from best to worst. The names are those of Gardener's status label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    #[default]
    Healthy,
    Progressing,
    Unknown,
    Unhealthy,
}

impl Health {
    /// Every value, from best to worst.
    pub const ALL: [Self; 4] = [Self::Healthy, Self::Progressing, Self::Unknown, Self::Unhealthy];

    /// The word that the API and the label have for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Healthy => "healthy",
            Self::Progressing => "progressing",
            Self::Unknown => "unknown",
            Self::Unhealthy => "unhealthy",
        }
    }
}

impl From<Status> for Health {
    fn from(status: Status) -> Self {
        match status {
            Status::True => Self::Healthy,
            Status::Progressing => Self::Progressing,
            Status::Unknown => Self::Unknown,
            Status::False => Self::Unhealthy,
        }
    }
}
