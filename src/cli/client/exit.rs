//! Exit codes that a script can act on.

use tonic::{Code, Status};

use super::text::printable;

/// The exit codes, as `--help` lists them.
pub const HELP: &str = "Exit codes: 0 success, 1 any other failure, 2 a wrong request, 3 not found, \
                        4 not signed in or not allowed, 5 refused as harmful, \
                        6 the server or a cluster is unavailable, 7 --wait timed out";

/// A server's error, or one of ours in the same terms.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct CommandError {
    code: Code,
    message: String,
}

impl CommandError {
    /// An error that exits as a server's error of this code would.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// An error in the command's arguments.
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }
}

impl From<Status> for CommandError {
    fn from(status: Status) -> Self {
        // Only a connection that broke has a source.
        if std::error::Error::source(&status).is_none() {
            return Self::new(status.code(), printable(status.message()));
        }
        let cause = printable(status.message());
        let advice = "try again, and check that the server's URL has the right one of http and https";
        Self::new(Code::Unavailable, format!("the connection to Espalier broke: {cause}; {advice}"))
    }
}

/// Whether the server or a cluster did not answer, so that a later try may succeed.
pub fn is_unavailable(error: &anyhow::Error) -> bool {
    error.downcast_ref::<CommandError>().is_some_and(|failure| failure.code == Code::Unavailable)
}

/// The exit code for the error that ended a command.
pub fn code(error: &anyhow::Error) -> u8 {
    match error.downcast_ref::<CommandError>().map(|failure| failure.code) {
        Some(Code::InvalidArgument | Code::OutOfRange) => 2,
        Some(Code::NotFound) => 3,
        Some(Code::Unauthenticated | Code::PermissionDenied) => 4,
        Some(Code::FailedPrecondition) => 5,
        Some(Code::Unavailable | Code::ResourceExhausted | Code::Aborted) => 6,
        Some(Code::DeadlineExceeded) => 7,
        _ => 1,
    }
}
