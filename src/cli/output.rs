//! Answers on stdout.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use serde_json::{Value, json};

use crate::{
    error::ToolError,
    generated::records::Tally,
    log::{Level, log},
    progress::Progress::Terminal,
    scan::Report,
    terminal::{escape_controls, plain_text},
    tools::Payload,
    words::counted,
};

pub fn print_outcome(outcome: Result<Payload, ToolError>) -> ExitCode {
    let is_error = outcome.is_err();
    let answer = outcome.map_or_else(|error| error.to_json(), |payload| payload.value);
    let printed = print_json(&answer);
    if is_error { ExitCode::FAILURE } else { printed }
}

pub fn print_json(value: &Value) -> ExitCode {
    print_line(&escape_controls(&if io::stdout().is_terminal() { format!("{value:#}") } else { value.to_string() }))
}

pub fn print_line(text: &str) -> ExitCode {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            log(Level::Error, "output_failed", json!({"message": error.to_string()}));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

pub fn print_lines(lines: &[String]) -> ExitCode {
    print_line(&lines.iter().map(|line| plain_text(line.trim_end())).collect::<Vec<_>>().join("\n"))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let rows: Vec<_> = [head.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().map(|row| row.iter().zip(widths).map(|(cell, width)| format!("{cell:<width$}  ")).collect()).collect()
}

/// For a command whose only result is a line for a person.
pub fn done(line: &str) -> Result<ExitCode, String> {
    Terminal.say(line);
    Ok(ExitCode::SUCCESS)
}

/// How a scan ends: its totals, and all that it could not tell.
pub fn summary(report: &Report) -> Vec<String> {
    let (Tally { findings, kev, critical, high, medium, low, unscored, informational, suppressed }, coverage) =
        (report.totals(), report.coverage_of(&report.services));
    let kev = if report.has_kev { kev.to_string() } else { "?".to_owned() };
    let totals = [
        format!(
            "{}: {kev} exploited; {critical} critical, {high} high, {medium} medium, {low} low, {unscored} unscored.",
            counted(findings, "finding")
        ),
        format!("Besides, {informational} informational and {suppressed} suppressed."),
        format!("Checked {} of {}.", coverage.checked, counted(coverage.components, "component")),
    ];
    let failed = Some(coverage.failed_service_count)
        .filter(|count| *count > 0)
        .map(|count| format!("{count} could not be read at all: {}.", coverage.failed_services.join(", ")));
    totals.into_iter().chain(report.gaps()).chain(failed).chain(report.warnings.iter().cloned()).collect()
}
