//! What an actuator can answer when it has worked on an operation.

use std::borrow::Cow;

/// Why an operation has failed, as the gardenlet shows it to the Shoot's users.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{description}")]
pub struct Failure {
    pub(crate) description: String,
    pub(crate) code: Option<Cow<'static, str>>,
}

impl Failure {
    /// A failure that is retried until it passes. Users read `description`, so it must hold no secret.
    pub fn new(description: impl Into<String>) -> Self {
        Self { description: description.into(), code: None }
    }

    /// With one of Gardener's error codes, such as `ERR_INFRA_UNAUTHORIZED`. Most of them fail the Shoot at once.
    #[must_use]
    pub fn with_code(self, code: &'static str) -> Self {
        Self { code: Some(code.into()), ..self }
    }

    /// The code that [`Self::with_code`] has set.
    #[must_use]
    pub fn code(&self) -> Option<&str> {
        self.code.as_deref()
    }

    /// A failure that only a change of the Shoot can mend.
    pub(crate) fn configuration(description: String) -> Self {
        Self::new(description).with_code("ERR_CONFIGURATION_PROBLEM")
    }
}

#[doc(hidden)]
impl From<crate::error::Error> for Failure {
    fn from(error: crate::error::Error) -> Self {
        Self::new(error.to_string())
    }
}

/// How far an operation has got.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// It has succeeded.
    Done,
    /// It is looked at again in a few seconds. The text says what it waits for, and after 5 minutes is
    /// reported as an error while the retries go on.
    Waiting(String),
}
