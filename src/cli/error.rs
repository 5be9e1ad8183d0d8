//! The one form in which a command fails.

use std::{error::Error, fmt, process::ExitCode};

use crate::{host::progress::Progress::Terminal, model::error::ToolError};

/// The exit code for arguments that are wrong, or that do not go together.
pub const WRONG_USAGE: u8 = 2;

type Cause = Box<dyn Error + Send + Sync>;

/// How a command ends. `Ok` can hold a failing code too, once the command has printed the reason.
pub type CommandResult = Result<ExitCode, CommandError>;

/// Why a command stopped. Any error converts into it with `?`, and keeps its text.
///
/// It does not implement [`Error`] itself, because that would rule out the conversion.
#[derive(Debug)]
pub struct CommandError {
    cause: Cause,
    exit_code: ExitCode,
}

impl CommandError {
    /// Makes an error that ends the program with [`WRONG_USAGE`].
    pub fn wrong_usage(cause: impl Into<Cause>) -> Self {
        Self {
            cause: cause.into(),
            exit_code: ExitCode::from(WRONG_USAGE),
        }
    }

    /// Takes the message of a tool's error. Its code and details are for programs.
    pub fn of_tool(error: ToolError) -> Self {
        error.message.into()
    }

    /// Prints the error on stderr for a person, and returns the code to exit with.
    pub fn print(self) -> ExitCode {
        Terminal.fail(&self.to_string());
        self.exit_code
    }

    /// Logs the error as a failure to start, and returns the code to exit with.
    pub fn log(self) -> ExitCode {
        tracing::error!(name: "startup_failed", message = self.to_string());
        self.exit_code
    }
}

impl<E: Into<Cause>> From<E> for CommandError {
    fn from(cause: E) -> Self {
        Self {
            cause: cause.into(),
            exit_code: ExitCode::FAILURE,
        }
    }
}

impl fmt::Display for CommandError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.cause.fmt(formatter)
    }
}
