//! Carries out the subcommands of `mcp-verify`.

use serde_json::json;

use super::{
    RunOptions, Verification,
    action::{self, ActionError},
    cli::{self, Command, ExportFlags, HistoryCommand, VerifyFlags},
    dashboard::{self, DashboardError},
    formats::{self, Styling},
    history::{History, HistoryError, Record},
    report::Report,
    settings::{self, CallFileError, Format, Settings, SettingsError},
    timestamp, verify,
};
use crate::{
    client::{ClientError, Target, TargetError, Transport},
    output::{self, OutputError},
    program::Outcome,
};

/// Why a subcommand could not do its work.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    CallFile(#[from] CallFileError),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    History(#[from] HistoryError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(transparent)]
    Dashboard(#[from] DashboardError),
    #[error(transparent)]
    Action(#[from] ActionError),
    #[error("There is no run of {target}. Leave out --existing.")]
    NoRunToPin { target: String },
}

/// Runs the subcommand that the process's arguments name.
pub async fn main() -> Result<Outcome, CommandError> {
    match cli::parse() {
        Some(Command::Verify(flags)) => check(&flags).await,
        Some(Command::Baseline {
            flags,
            existing: false,
        }) => check_and_pin(&flags).await,
        Some(Command::Baseline {
            flags,
            existing: true,
        }) => pin_latest_run(&flags).await,
        Some(Command::History(HistoryCommand::Export(flags))) => export(&flags),
        Some(Command::Serve { port }) => match dashboard::serve(port).await? {},
        Some(Command::GithubAction) => Ok(action::run().await?),
        None => Ok(Outcome::Failed),
    }
}

/// A run as the flags and the configuration files describe it.
struct Run {
    target: Target,
    settings: Settings,
    options: RunOptions,
}

impl Run {
    async fn prepare(flags: &VerifyFlags) -> Result<Self, CommandError> {
        let settings = Settings::load(&flags.config, flags.overrides()).await?;
        let calls = match &flags.call {
            Some(file) => settings::read_calls(file)?,
            None => Vec::new(),
        };
        let options = RunOptions {
            calls,
            saves_to_history: !flags.no_history,
            replaces_baseline: false,
            compare_with: flags.compare_with(),
        };
        let target = settings::parse_target(&flags.target, settings.transport, &flags.header)?;
        Ok(Self {
            target,
            settings,
            options,
        })
    }

    async fn verify_and_show(&self, flags: &VerifyFlags) -> Result<Verification, CommandError> {
        let verification = verify(&self.target, &self.settings, &self.options).await?;
        show(&verification.report, self.settings.format, flags)?;
        Ok(verification)
    }
}

async fn check(flags: &VerifyFlags) -> Result<Outcome, CommandError> {
    let run = Run::prepare(flags).await?;
    let verification = run.verify_and_show(flags).await?;
    Ok(verification.report.outcome())
}

/// Checks a server, and pins the result even if it fails, provided that a handshake succeeded.
async fn check_and_pin(flags: &VerifyFlags) -> Result<Outcome, CommandError> {
    let mut run = Run::prepare(flags).await?;
    run.options.replaces_baseline = true;
    let Verification { report, record } = run.verify_and_show(flags).await?;
    if !report.meta.protocol_versions.is_empty() {
        pin(&record)?;
    }
    Ok(report.outcome())
}

async fn pin_latest_run(flags: &VerifyFlags) -> Result<Outcome, CommandError> {
    let target = Run::prepare(flags).await?.target.label;
    let mut ignored_warnings = Vec::new();
    let latest = History::of_user()
        .runs(Some(&target), &mut ignored_warnings)
        .pop();
    pin(&latest.ok_or(CommandError::NoRunToPin { target })?)?;
    Ok(Outcome::Passed)
}

fn pin(record: &Record) -> Result<(), HistoryError> {
    History::of_user().set_baseline(record)?;
    output::log(&format!(
        "Pinned the run of {}, with the score {}, as the baseline.",
        record.timestamp, record.conformance_score
    ));
    Ok(())
}

/// Prints the report. If it goes to a file, stdout gets the terminal's form of it.
fn show(report: &Report, format: Format, flags: &VerifyFlags) -> Result<(), OutputError> {
    let styling = if flags.allows_colour() {
        Styling::Coloured
    } else {
        Styling::Plain
    };
    match &flags.output {
        Some(file) => {
            output::write(Some(file), &formats::render(report, format, Styling::Plain))?;
            output::print(&formats::render(report, Format::Terminal, styling))
        }
        None => output::print(&formats::render(report, format, styling)),
    }
}

fn export(flags: &ExportFlags) -> Result<Outcome, CommandError> {
    let label = flags.target.as_deref().map(history_label);
    let mut warnings = Vec::new();
    let runs = History::of_user().runs(label.as_deref(), &mut warnings);
    for warning in &warnings {
        output::warn(warning);
    }
    if runs.is_empty() {
        output::warn("There are no such runs.");
    }
    let export = json!({
        "exportedAt": timestamp(),
        "toolVersion": env!("CARGO_PKG_VERSION"),
        "runs": runs,
    });
    output::write(flags.output.as_deref(), &format!("{export:#}"))?;
    Ok(Outcome::Passed)
}

/// Returns the name under which the history has a target, which may be a command without a scheme.
fn history_label(typed: &str) -> String {
    settings::parse_target(typed, None, &[])
        .or_else(|_| settings::parse_target(typed, Some(Transport::Stdio), &[]))
        .map_or_else(|_| typed.to_owned(), |target| target.label)
}
