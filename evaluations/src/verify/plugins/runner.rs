//! Runs the user's code in a process of its own, without this one's keys and under a time limit.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use crate::{
    process::{ExitReport, Pipes, Process},
    text::truncate,
};

/// The script that loads a JavaScript module and calls it.
const NODE_HOST: &str = include_str!("../host.mjs");
/// These are the only variables that a plugin inherits.
const INHERITED_VARIABLES: [&str; 7] = [
    "PATH",
    "HOME",
    "LANG",
    "TMPDIR",
    "SystemRoot",
    "USERPROFILE",
    "TEMP",
];
const MAX_OUTPUT_BYTES: u64 = 8 << 20;

/// Why a plugin or a JavaScript configuration gave no answer. The text is a clause about it.
#[derive(Debug, thiserror::Error)]
pub enum PluginError {
    #[error("its command is empty")]
    EmptyCommand,
    #[error("{program} cannot be started ({cause}). Is it installed?")]
    NotStarted { program: String, cause: io::Error },
    #[error("it timed out after {} ms", .0.as_millis())]
    TimedOut(Duration),
    #[error("it failed ({}): {}", .0.status, truncate(&.0.stderr, 300))]
    Failed(ExitReport),
    #[error("it printed no JSON")]
    NoJson,
    #[error("it gave no list of findings ({})", truncate(&.0.to_string(), 200))]
    InvalidFindings(serde_json::Error),
}

/// Gives a request to the host script, which host.mjs describes, and returns its answer.
pub async fn run_in_node(
    folder: &Path,
    request: &Value,
    timeout: Duration,
) -> Result<Value, PluginError> {
    let words = ["node", "--input-type=module", "--eval", NODE_HOST].map(str::to_owned);
    run_command(&words, folder, request, timeout).await
}

/// Runs a command in `folder` with `input` on its stdin, and returns the JSON that it prints.
pub async fn run_command(
    words: &[String],
    folder: &Path,
    input: &Value,
    timeout: Duration,
) -> Result<Value, PluginError> {
    let (program, arguments) = words.split_first().ok_or(PluginError::EmptyCommand)?;
    let mut command = Command::new(locate(program, folder));
    command.args(arguments).current_dir(folder).env_clear();
    for name in INHERITED_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    let (mut process, pipes) =
        Process::start(&mut command).map_err(|cause| PluginError::NotStarted {
            program: program.clone(),
            cause,
        })?;

    let run_to_end = async {
        let output = communicate(pipes, input).await;
        let has_succeeded = process.wait().await.is_ok_and(|status| status.success());
        has_succeeded.then_some(output)
    };
    match tokio::time::timeout(timeout, run_to_end).await {
        Ok(Some(output)) => parse_output(&String::from_utf8_lossy(&output)),
        Ok(None) => Err(PluginError::Failed(process.exit_report().await)),
        Err(_) => Err(PluginError::TimedOut(timeout)),
    }
}

/// Resolves a program that is given as a path against `folder`. A bare name is left to `PATH`.
fn locate(program: &str, folder: &Path) -> PathBuf {
    let file = folder.join(program);
    if program.contains(['/', '\\']) && file.is_file() {
        file
    } else {
        PathBuf::from(program)
    }
}

/// Writes the input and reads the output at the same time, so that neither pipe can fill up.
///
/// Errors are ignored, because a plugin need not read its input and its exit status tells the rest.
async fn communicate(pipes: Pipes, input: &Value) -> Vec<u8> {
    let Pipes { mut stdin, stdout } = pipes;
    // The block owns stdin, and so closes it as soon as the input is written.
    let write = async move {
        let _ = stdin.write_all(input.to_string().as_bytes()).await;
    };
    let mut stdout = stdout.take(MAX_OUTPUT_BYTES);
    let mut output = Vec::new();
    let _ = tokio::join!(write, stdout.read_to_end(&mut output));
    output
}

/// Parses all of the output, or else its last line, since a plugin may log before it answers.
fn parse_output(output: &str) -> Result<Value, PluginError> {
    let last_line = output.trim_end().lines().last().unwrap_or_default();
    serde_json::from_str(output)
        .or_else(|_| serde_json::from_str(last_line))
        .map_err(|_| PluginError::NoJson)
}
