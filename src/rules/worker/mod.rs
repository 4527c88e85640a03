//! How a Worker's pools become machines, and the handshake with the gardenlet around that.

pub mod adoption;
pub mod handshake;
pub mod plan;
pub mod predicates;
pub mod readiness;
mod zones;

/// Why an operation has failed, as the gardenlet shows it to the Shoot's users.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub description: String,
    /// One of Gardener's error codes. Most of them fail the Shoot at once.
    pub code: Option<&'static str>,
}

impl Failure {
    pub fn configuration(description: String) -> Self {
        Self { description, code: Some("ERR_CONFIGURATION_PROBLEM") }
    }
}

impl From<crate::error::Error> for Failure {
    fn from(error: crate::error::Error) -> Self {
        Self { description: error.to_string(), code: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// With what for.
    Waiting(String),
}
