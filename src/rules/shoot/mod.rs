//! How a Shoot becomes a control plane on its seed: when, in which steps, and with which objects.

pub mod access;
pub mod attempt;
pub mod backups;
pub mod blueprint;
pub mod cleanup;
pub mod components;
pub mod extension;
pub mod flags;
pub mod flows;
pub mod gates;
pub mod keys;
pub mod requests;
pub mod seed;
pub mod status;

use std::time::Duration;

use crate::error::{Error, Refusal};

/// For an error that may pass by itself.
const PATIENCE: Duration = Duration::from_secs(30);
const CONFIGURATION_PROBLEM: &str = "ERR_CONFIGURATION_PROBLEM";

pub type Stepped<T = ()> = Result<T, Halt>;

/// Why a step is not done yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    Waiting(String),
    Fault(Fault),
}

/// Users read the description, so it must hold no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub description: String,
    pub codes: Vec<String>,
    /// How long it may last before it ends the attempt.
    pub patience: Duration,
}

impl Halt {
    /// Ends the attempt at once. Another one follows.
    pub fn fault(description: String) -> Self {
        Self::Fault(Fault { description, codes: Vec::new(), patience: Duration::ZERO })
    }

    /// Fails the Shoot until its spec changes or it is retried.
    pub fn configuration(description: String) -> Self {
        Self::Fault(Fault { description, codes: vec![CONFIGURATION_PROBLEM.into()], patience: Duration::ZERO })
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        let is_lasting = matches!(error.refusal(), Some(Refusal::NamespaceTaken | Refusal::TooLarge));
        let patience = if is_lasting { Duration::ZERO } else { PATIENCE };
        Self::Fault(Fault { description: error.to_string(), codes: Vec::new(), patience })
    }
}

/// Done unless there is a `cause` to wait.
pub fn wait_for(cause: Option<impl Into<String>>) -> Stepped {
    cause.map_or(Ok(()), |cause| Err(Halt::Waiting(cause.into())))
}

/// The result of things that were done side by side. A fault outranks a wait.
pub fn all<T>(results: impl IntoIterator<Item = Stepped<T>>) -> Stepped {
    let halts = results.into_iter().filter_map(Result::err);
    halts.min_by_key(|halt| matches!(halt, Halt::Waiting(_))).map_or(Ok(()), Err)
}
