//! Loads the settings, and runs a command or a server with the runtime and service that it needs.

use std::{io, process::ExitCode, sync::Arc};

use tokio::runtime::{Builder, Runtime};

use super::{
    arguments::GlobalFlags,
    doctor,
    error::{CommandError, CommandResult},
};
use crate::{
    host::{
        config::{Config, Setting},
        disk_queue::BLOCKING_THREADS,
        log, signals,
    },
    tools::Service,
};

/// What the process is started for, as far as that changes how it starts and ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Serves MCP to one client on stdin and stdout.
    StdioServer,
    /// Serves a team, or watches its profiles. It needs the state file, and uses every core.
    TeamServer,
    /// Does one job and exits.
    Command,
    /// Does one job that needs the state file.
    StateCommand,
    /// Shows wrong settings as its findings, where the others would log them.
    Doctor,
}

impl Role {
    fn is_server(self) -> bool {
        matches!(self, Self::StdioServer | Self::TeamServer)
    }

    fn needs_state_file(self) -> bool {
        matches!(self, Self::TeamServer | Self::StateCommand)
    }

    /// Reports an error in the log for a server, and as a plain line for a command.
    fn report(self, error: CommandError) -> ExitCode {
        if self.is_server() {
            error.log()
        } else {
            error.print()
        }
    }
}

/// Runs `job` under the settings that `flags` and the environment give, reports any error, and
/// returns the code to exit with.
pub fn start(
    flags: GlobalFlags,
    role: Role,
    job: impl AsyncFnOnce(Arc<Service>) -> CommandResult,
) -> ExitCode {
    let exit_code = try_start(flags, role, job).unwrap_or_else(CommandError::log);
    log::flush();
    exit_code
}

/// Returns an error only if the settings or the runtime fail. It reports any other error itself.
fn try_start(
    flags: GlobalFlags,
    role: Role,
    job: impl AsyncFnOnce(Arc<Service>) -> CommandResult,
) -> CommandResult {
    let mut config = match Config::load(flags.mode(), flags.env_file.as_deref()) {
        Ok(config) => config,
        Err(error) => {
            let error = CommandError::from(error);
            if role == Role::Doctor {
                return Ok(doctor::print_bad_settings(error.to_string()));
            }
            return Err(error);
        }
    };
    config.toolsets = flags.toolsets.or(config.toolsets);
    if role == Role::Doctor {
        // The first failure is the diagnosis.
        config.numbers[Setting::NvdMaxRetries as usize] = 0;
    }
    let runtime = build_runtime(role)?;

    // A log level from a `.env` that was merely found must not hide the warnings about that file.
    if !config.is_log_level_from_found_file {
        log::set_threshold(config.log_level);
    }
    if role != Role::Doctor {
        for notice in &config.notices {
            tracing::warn!(name: "setting_ignored", "{notice}");
        }
    }
    if role.needs_state_file()
        && let Err(refusal) = config.check_state_location()
    {
        return Ok(role.report(refusal.into()));
    }
    log::set_threshold(config.log_level);
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(name: "panic", message = panic.to_string());
    }));

    let outcome = runtime.block_on(async {
        signals::survive_file_size_limit();
        job(Arc::new(Service::new(config))).await
    });
    abandon(runtime, role);
    Ok(outcome.unwrap_or_else(|error| role.report(error)))
}

fn build_runtime(role: Role) -> io::Result<Runtime> {
    let mut builder = match role {
        Role::TeamServer => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    builder
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build()
}

/// Lets go of the runtime without waiting for it. Work that nobody waits for any more, such as a
/// write to a hung disk, must not delay the exit.
fn abandon(runtime: Runtime, role: Role) {
    if role.is_server() {
        // A server may be syncing. The sync's thread may be in the middle of a timer, which panics
        // if the runtime shuts down under it.
        std::mem::forget(runtime);
    } else {
        runtime.shutdown_background();
    }
}
