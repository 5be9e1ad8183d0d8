//! `nvd-mcp doctor`: what is wrong, and what to do about it.

mod data;
mod network;

use std::process::ExitCode;

use clap::Command;

use super::output::{print_lines, table};
use crate::{host::config::Mode, tools::Service};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Fine,
    Skipped,
    Doubtful,
    Failed,
}

/// What is doubtful or has failed ends with its remedy.
type Diagnosis = (State, String);

pub fn command() -> Command {
    Command::new("doctor")
        .about("Check the settings, the key, the network, the files and the data's age")
        .after_help("Exits with 1 if a check fails. It sends NVD one request, and reads the whole mirror.\n\nExamples:\n  nvd-mcp doctor\n  nvd-mcp --offline doctor")
}

fn print(checks: Vec<(&str, Diagnosis)>) -> ExitCode {
    let row = |(name, (state, details)): &(&str, Diagnosis)| {
        [
            name,
            ["ok", "skipped", "warning", "FAILED"][*state as usize],
            details,
        ]
        .map(str::to_owned)
    };
    let printed = print_lines(&table(
        ["Check", "State", "Details"],
        checks.iter().map(row),
    ));
    if checks.iter().any(|(_, (state, _))| *state == State::Failed) {
        ExitCode::FAILURE
    } else {
        printed
    }
}

/// Nothing else can be checked without the settings.
pub fn print_bad_settings(problem: impl ToString) -> ExitCode {
    let problem = problem.to_string();
    print(vec![
        ("Settings", (State::Failed, problem)),
        (
            "The rest",
            (State::Skipped, "It needs valid settings.".into()),
        ),
    ])
}

pub async fn run(service: &Service) -> ExitCode {
    let notices = service
        .config
        .notices
        .iter()
        .map(|notice| ("Settings", (State::Doubtful, notice.clone())));
    let mut checks: Vec<_> = notices.collect();
    if checks.is_empty() {
        checks.push(("Settings", (State::Fine, "All are valid.".into())));
    }
    match service.config.mode {
        Mode::Online => checks.extend(network::all(service).await),
        _ => checks.push((
            "Key and network",
            (State::Skipped, "Nothing is asked offline.".into()),
        )),
    }
    checks.extend(data::all(service).await);
    print(checks)
}
