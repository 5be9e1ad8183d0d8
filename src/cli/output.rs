//! Answers on stdout.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::AnsiColor;
use serde_json::Value;

use crate::{
    host::progress::Progress::Terminal,
    model::error::ToolError,
    text::terminal::{escape_controls, plain_text},
    tools::Payload,
};

const GUTTER: &str = "  ";

pub fn print_outcome(outcome: Result<Payload, ToolError>) -> ExitCode {
    let is_error = outcome.is_err();
    let answer = outcome.map_or_else(|error| error.to_json(), |payload| payload.value);
    let printed = print_json(&answer);
    if is_error { ExitCode::FAILURE } else { printed }
}

pub fn print_json(value: &Value) -> ExitCode {
    print_line(&escape_controls(&if io::stdout().is_terminal() {
        format!("{value:#}")
    } else {
        value.to_string()
    }))
}

pub fn print_line(text: &str) -> ExitCode {
    print_bytes(format!("{text}\n").as_bytes())
}

/// A reader that has left is no failure.
pub fn print_bytes(bytes: &[u8]) -> ExitCode {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            tracing::error!(name: "output_failed", message = error.to_string());
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

pub fn print_lines(lines: &[String]) -> ExitCode {
    let text = lines
        .iter()
        .map(|line| plain_text(line.trim_end()))
        .collect::<Vec<_>>()
        .join("\n");
    // This asks whether stdout is a terminal that shows colour, and heeds NO_COLOR.
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Always if io::stdout().is_terminal() => print_line(
            &text
                .split(GUTTER)
                .map(painted)
                .collect::<Vec<_>>()
                .join(GUTTER),
        ),
        _ => print_line(&text),
    }
}

/// Only a table's cell that is one of these words and no more.
fn painted(cell: &str) -> String {
    let colour = match cell.trim().to_ascii_lowercase().as_str() {
        "failed" | "urgent" | "critical" => AnsiColor::Red,
        "warning" | "high" | "unknown" | "conditional" => AnsiColor::Yellow,
        "ok" => AnsiColor::Green,
        _ => return cell.to_owned(),
    };
    format!("{0}{cell}{0:#}", colour.on_default())
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = [head.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    // A format's width must fit 16 bits.
    let padded = |(cell, width): (&String, usize)| {
        format!("{cell}{}{GUTTER}", " ".repeat(width - cell.chars().count()))
    };
    rows.iter()
        .map(|row| row.iter().zip(widths).map(padded).collect())
        .collect()
}

/// For a command whose only result is a line for a person.
pub fn done(line: &str) -> Result<ExitCode, String> {
    Terminal.say(line);
    Ok(ExitCode::SUCCESS)
}
