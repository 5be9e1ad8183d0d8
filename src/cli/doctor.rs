//! `nvd-mcp doctor`, which says what is wrong and what to do about it.

mod data;
mod network;

use std::{fmt::Display, process::ExitCode};

use super::output::{print_lines, table};
use crate::{host::config::Mode, tools::Service};

/// How a check ended. It displays as the word in the table's "State" column.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Outcome {
    Ok,
    Skipped,
    Warning,
    #[strum(serialize = "FAILED")]
    Failed,
}

/// One row of the table that `doctor` prints.
struct Check {
    name: &'static str,
    outcome: Outcome,
    /// What was found. For a warning or a failure, it ends with the remedy.
    details: String,
}

impl Check {
    fn new(name: &'static str, outcome: Outcome, details: impl Display) -> Self {
        Self {
            name,
            outcome,
            details: details.to_string(),
        }
    }
}

/// Runs every check and prints the results. The exit code is 1 if any check failed.
pub async fn run(service: &Service) -> ExitCode {
    let mut checks = Vec::new();
    for notice in &service.config.notices {
        checks.push(Check::new("Settings", Outcome::Warning, notice));
    }
    if checks.is_empty() {
        checks.push(Check::new("Settings", Outcome::Ok, "All are valid."));
    }
    if service.config.mode == Mode::Online {
        checks.extend(network::checks(service).await);
    } else {
        checks.push(Check::new(
            "Key and network",
            Outcome::Skipped,
            "Nothing is asked offline.",
        ));
    }
    checks.extend(data::checks(service).await);
    print(&checks)
}

/// Prints the results for settings that could not be loaded, without which nothing else can be
/// checked.
pub fn print_bad_settings(error: impl Display) -> ExitCode {
    print(&[
        Check::new("Settings", Outcome::Failed, error),
        Check::new("The rest", Outcome::Skipped, "It needs valid settings."),
    ])
}

fn print(checks: &[Check]) -> ExitCode {
    let rows = checks.iter().map(|check| {
        [
            check.name.to_owned(),
            check.outcome.to_string(),
            check.details.clone(),
        ]
    });
    let exit_code = print_lines(&table(["Check", "State", "Details"], rows));
    if checks.iter().any(|check| check.outcome == Outcome::Failed) {
        return ExitCode::FAILURE;
    }
    exit_code
}
