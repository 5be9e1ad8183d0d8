//! `nvd-mcp profile`: lists profiles, runs them, and prints the files of their runs.

mod edit;
mod ownership;

use std::process::ExitCode;

use clap::Subcommand;
use edit::{AddFlags, RemoveFlags};
use itertools::Itertools;
pub use ownership::OwnershipFlags;
use serde_json::json;

use super::{
    error::{CommandError, CommandResult},
    output::{print_bytes, print_json, print_lines, succeed_with, table},
    scan::table::summary,
    values::one_of,
};
use crate::{
    host::progress::Progress::Terminal,
    model::{error::ToolError, generated::enums::LogLevel},
    portfolio::{Portfolio, PortfolioStore, StateAccess, runs::RunId},
    report::{ScanTargets, formats::ArtifactKind},
    scan::Scanner,
    text::{names::plain_name, terminal::plain_lines},
    tools::{Caller, Service},
};

const AFTER_HELP: &str = "Example:
  nvd-mcp profile add shop web=web/package-lock.json api=api/
  nvd-mcp profile run shop
  nvd-mcp profile artifact report.html > report.html";

/// Register services for the portfolio tools, and scan them
#[derive(Subcommand)]
#[command(after_help = AFTER_HELP)]
pub enum ProfileCommand {
    /// Make a profile, or add or replace services in one
    Add(AddFlags),

    /// Show the profiles and their services
    List {
        /// As JSON
        #[arg(long)]
        json: bool,
    },

    /// Remove a profile, or only some of its services or VEX files
    Remove(RemoveFlags),

    /// Scan a profile, and wait. Exits with 1 if any file or download fails
    Run {
        #[arg(value_parser = plain_name)]
        name: Option<String>,
    },

    /// Print a file of a run
    Artifact {
        #[arg(value_name = "FILE", value_parser = one_of(ArtifactKind::all(), ArtifactKind::file_name))]
        artifact: ArtifactKind,

        #[arg(long, value_name = "NAME", value_parser = plain_name)]
        profile: Option<String>,

        /// Without it, the last good run
        #[arg(long, value_name = "ID")]
        run: Option<String>,
    },
}

/// A profile's name, and what it scans.
struct NamedTargets {
    name: String,
    targets: ScanTargets,
}

impl ProfileCommand {
    /// Runs the subcommand. Where a profile's name may be left out, the only profile is meant.
    pub async fn run(self, service: &Service) -> CommandResult {
        let portfolio = &service.portfolio;
        match self {
            Self::Add(flags) => {
                let ownership = flags.ownership.checked()?;
                let message = write(portfolio, |store| flags.apply(store, &ownership))?;
                succeed_with(&message)
            }
            Self::Remove(flags) => {
                let message = write(portfolio, |store| flags.apply(store))?;
                succeed_with(&message)
            }
            Self::List { json: true } => Ok(list_as_json(&read(portfolio, all_profiles)?)),
            Self::List { json: false } => list_as_table(&read(portfolio, all_profiles)?),
            Self::Run { name } => run_and_wait(service, name).await,
            Self::Artifact {
                artifact,
                profile,
                run,
            } => {
                let bytes = read(portfolio, |store| {
                    let run = store.run(run.as_deref(), profile.as_deref())?;
                    store.artifact(&run, artifact)
                })?;
                // An earlier release may have stored it with characters that steer a terminal.
                let text = plain_lines(&String::from_utf8_lossy(&bytes));
                Ok(print_bytes(text.as_bytes()))
            }
        }
    }
}

/// Runs a job that reads the state file. It makes no file if there is none.
fn read<T>(
    portfolio: &Portfolio,
    job: impl FnOnce(&PortfolioStore) -> Result<T, ToolError>,
) -> Result<T, CommandError> {
    portfolio
        .with_store_blocking(StateAccess::Read, job)
        .map_err(CommandError::of_tool)
}

/// Runs a job that changes the state file.
fn write<T>(
    portfolio: &Portfolio,
    job: impl FnOnce(&PortfolioStore) -> Result<T, ToolError>,
) -> Result<T, CommandError> {
    portfolio
        .with_store_blocking(StateAccess::Write, job)
        .map_err(CommandError::of_tool)
}

fn all_profiles(store: &PortfolioStore) -> Result<Vec<NamedTargets>, ToolError> {
    let mut profiles = Vec::new();
    for profile in store.profiles()? {
        profiles.push(NamedTargets {
            targets: store.targets(&profile)?,
            name: profile.name,
        });
    }
    Ok(profiles)
}

fn list_as_json(profiles: &[NamedTargets]) -> ExitCode {
    let objects = profiles.iter().map(|NamedTargets { name, targets }| {
        json!({"name": name, "services": targets.services, "vex": targets.vex})
    });
    print_json(&objects.collect())
}

fn list_as_table(profiles: &[NamedTargets]) -> CommandResult {
    if profiles.is_empty() {
        return succeed_with(
            "There are no profiles. Make one with `nvd-mcp profile add NAME SERVICE=PATH`.",
        );
    }
    let mut rows = Vec::new();
    for NamedTargets { name, targets } in profiles {
        for service in &targets.services {
            let images = service
                .images
                .iter()
                .flatten()
                .map(|image| format!("{image} (image)"));
            let sources = service.paths.iter().cloned().chain(images).join(", ");
            rows.push([name.clone(), service.name.clone(), sources]);
        }
        for file in &targets.vex {
            rows.push([name.clone(), "(VEX)".to_owned(), file.clone()]);
        }
    }
    Ok(print_lines(&table(["Profile", "Service", "Paths"], rows)))
}

async fn run_and_wait(service: &Service, profile: Option<String>) -> CommandResult {
    let portfolio = &service.portfolio;
    let scanner = Scanner::new(&service.source, Terminal);
    let started = portfolio
        .start_run(profile, &Caller::default().actor(), scanner)
        .await
        .map_err(CommandError::of_tool)?;
    portfolio.wait_for_runs().await;
    read(portfolio, |store| print_finished_run(store, started.id))
}

/// Prints a run's status, its totals and its errors. The code is a failure unless the run has a
/// result and logged no error.
fn print_finished_run(store: &PortfolioStore, id: RunId) -> Result<ExitCode, ToolError> {
    let run = store.run(Some(&id.to_string()), None)?;
    let log = store.log_lines(id, 0, u32::MAX.into())?;
    let has_result = run.outline.is_some();

    let mut lines = vec![format!("{id} of {}: {}", run.profile.name, run.status)];
    if has_result {
        let report = store.load_report(&run)?.report;
        lines.extend(summary(&report));
    }
    let printed = print_lines(&lines);

    let mut has_errors = false;
    for line in log.iter().filter(|line| line.level == LogLevel::Error) {
        Terminal.fail(&line.message);
        has_errors = true;
    }
    if has_result && !has_errors {
        Ok(printed)
    } else {
        Ok(ExitCode::FAILURE)
    }
}
