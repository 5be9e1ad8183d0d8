//! The run that the GitHub Action makes. Its inputs come as variables, so no shell reads them.

mod comment;

use std::{env, path::PathBuf};

use serde_json::{Map, Value};

use super::{
    RunOptions,
    formats::{Styling, render},
    report::Report,
    settings::{self, Format, Settings, SettingsError},
    verify,
};
use crate::{
    client::{ClientError, Target, TargetError},
    files::{self, FileError},
    output::{self, OutputError},
    program::Outcome,
    text::escape_markdown,
};

/// Each variable that holds a setting, with that setting's key in a configuration file.
const SETTING_INPUTS: [(&str, &str); 5] = [
    ("INPUT_FAIL_ON_SEVERITY", "failOnSeverity"),
    ("INPUT_CONFORMANCE_THRESHOLD", "conformanceThreshold"),
    ("INPUT_FORMAT", "format"),
    ("INPUT_TIMEOUT", "timeout"),
    ("INPUT_CHECK_MODE", "checkMode"),
];

/// Why the action could not check the server or report on it.
#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    #[error("The input target is required.")]
    MissingTarget,
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// What the workflow and the pull request are told.
struct StepResult {
    markdown: String,
    score: f64,
    finding_count: usize,
    passes: bool,
}

impl StepResult {
    fn of_report(report: &Report) -> Self {
        Self {
            markdown: render(report, Format::Markdown, Styling::Plain),
            score: report.conformance.score,
            finding_count: report.security.findings.len(),
            passes: report.summary.pass,
        }
    }

    fn of_error(target: &Target, error: &ClientError) -> Self {
        Self {
            markdown: format!(
                "# MCP Verify Report\n\n**Result: ERROR (exit code 2)**\n\n{}: {}",
                escape_markdown(&target.label),
                escape_markdown(&error.to_string())
            ),
            score: 0.0,
            finding_count: 0,
            passes: false,
        }
    }
}

/// Checks the server that the inputs name, and publishes the result.
pub async fn run() -> Result<Outcome, ActionError> {
    let config = variable("INPUT_CONFIG").map(PathBuf::from);
    let settings = Settings::load(config.as_slice(), setting_inputs()).await?;
    let target = target_input(&settings)?;
    match verify(&target, &settings, &RunOptions::default()).await {
        Ok(verification) => {
            let report = verification.report;
            publish(&target, &StepResult::of_report(&report)).await?;
            output::print(&render(&report, settings.format, Styling::Plain))?;
            Ok(report.outcome())
        }
        Err(error) => {
            // An earlier pass must not stay up when the server can no longer be checked.
            publish(&target, &StepResult::of_error(&target, &error)).await?;
            Err(error.into())
        }
    }
}

/// Returns a variable's trimmed value, or `None` if it is blank, as an input that is not given is.
fn variable(name: &str) -> Option<String> {
    let value = env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn setting_inputs() -> Map<String, Value> {
    let mut values = Map::new();
    for (name, key) in SETTING_INPUTS {
        if let Some(text) = variable(name) {
            let value = text.parse().unwrap_or(Value::String(text));
            values.insert(key.to_owned(), value);
        }
    }
    values
}

/// Returns the server that the inputs name. A target without a scheme is a command.
fn target_input(settings: &Settings) -> Result<Target, ActionError> {
    let mut typed = variable("INPUT_TARGET").ok_or(ActionError::MissingTarget)?;
    if !typed.contains("://") {
        typed = format!("stdio://{typed}");
    }
    let headers: Vec<String> = variable("INPUT_HEADERS")
        .unwrap_or_default()
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(str::to_owned)
        .collect();
    Ok(settings::parse_target(
        &typed,
        settings.transport,
        &headers,
    )?)
}

/// Writes the step's outputs and summary, and comments on the pull request if that is possible.
async fn publish(target: &Target, result: &StepResult) -> Result<(), FileError> {
    if let Some(file) = variable("GITHUB_OUTPUT") {
        let outputs = format!(
            "conformance-score={}\nsecurity-findings-count={}\npass={}",
            result.score, result.finding_count, result.passes
        );
        files::append_line(file.as_ref(), &outputs)?;
    }
    if let Some(file) = variable("GITHUB_STEP_SUMMARY") {
        files::append_line(file.as_ref(), &result.markdown)?;
    }
    if let Err(error) = comment::publish(&target.label, &result.markdown).await {
        output::warn(format!("the pull request got no comment: {error}."));
    }
    Ok(())
}
