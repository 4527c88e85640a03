//! The few words by which every list of the fleet is filtered, sorted and counted.

pub mod facets;
pub mod filter;
pub mod order;

use jiff::Timestamp;

use crate::resources::{Meta, Pairs, gardener::conditions::Status};

/// From best to worst. The names are those of Gardener's status label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    #[default]
    Healthy,
    Progressing,
    Unknown,
    Unhealthy,
}

impl Health {
    pub const ALL: [Self; 4] = [Self::Healthy, Self::Progressing, Self::Unknown, Self::Unhealthy];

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

/// What the rows of all lists have in common. What does not apply to a kind is empty.
#[derive(Clone, Copy, Debug)]
pub struct Facets<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub labels: &'a Pairs,
    pub created: Option<Timestamp>,
    pub simulated: bool,
    /// A second name, for people.
    pub title: &'a str,
    pub seed: &'a str,
    pub provider: &'a str,
    pub version: &'a str,
    pub health: Health,
    pub state: &'a str,
    pub hibernated: bool,
}

impl<'a> From<&'a Meta> for Facets<'a> {
    fn from(meta: &'a Meta) -> Self {
        Self {
            namespace: &meta.namespace,
            name: &meta.name,
            labels: &meta.labels,
            created: meta.creation_timestamp,
            simulated: meta.is_simulated(),
            title: "",
            seed: "",
            provider: "",
            version: "",
            health: Health::Healthy,
            state: "",
            hibernated: false,
        }
    }
}
