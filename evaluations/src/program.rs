//! Runs either program to its end, and turns its result into an exit code.

use std::{fmt::Display, io, process::ExitCode};

use crate::{output, process::OrphanReaper};

/// The exit code of a program that could not do its work.
const ERROR_EXIT_CODE: u8 = 2;

/// The result of a program that did its work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
}

impl Outcome {
    /// Returns `Passed` if the condition holds, and otherwise `Failed`.
    pub fn passed_if(condition: bool) -> Self {
        if condition {
            Self::Passed
        } else {
            Self::Failed
        }
    }

    /// Returns the code with which the process exits.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
        }
    }
}

/// Why a program has no outcome.
#[derive(Debug, thiserror::Error)]
enum RunError<E: Display> {
    #[error("{0}")]
    NoRuntime(io::Error),
    #[error("Interrupted.")]
    Interrupted,
    #[error("{0}")]
    Program(E),
}

/// Runs `program` until it ends or is interrupted, and then ends the processes that it left.
///
/// An error is printed on stderr, so its text should give the cause and then the remedy.
pub fn run<E: Display>(program: impl Future<Output = Result<Outcome, E>>) -> ExitCode {
    let reaper = OrphanReaper::install();
    let result = block_on(program);
    drop(reaper);
    match result {
        Ok(outcome) => ExitCode::from(outcome.exit_code()),
        Err(error) => {
            output::log(&format!("Error: {error}"));
            ExitCode::from(ERROR_EXIT_CODE)
        }
    }
}

fn block_on<E: Display>(
    program: impl Future<Output = Result<Outcome, E>>,
) -> Result<Outcome, RunError<E>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(RunError::NoRuntime)?;
    let result = runtime.block_on(async {
        tokio::select! {
            // The signal handlers must be in place before the program starts a process.
            biased;
            () = stop_requested() => Err(RunError::Interrupted),
            result = program => result.map_err(RunError::Program),
        }
    });
    runtime.shutdown_background();
    result
}

/// Waits for a signal to stop. It waits for ever if no signal can be listened for.
async fn stop_requested() {
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated() => {}
        else => std::future::pending().await,
    }
}

/// Waits for SIGTERM or SIGHUP. Returns `None` if they cannot be listened for.
#[cfg(unix)]
async fn terminated() -> Option<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate()).ok()?;
    let mut hang_up = signal(SignalKind::hangup()).ok()?;
    tokio::select! {
        received = terminate.recv() => received,
        received = hang_up.recv() => received,
    }
}

#[cfg(not(unix))]
async fn terminated() -> Option<()> {
    None
}
