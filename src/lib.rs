//! An MCP server and command line for NIST's National Vulnerability Database.
//!
//! ```
//! use std::process::ExitCode;
//!
//! // Prints the tool's flags, as `nvd-mcp call nvd_get_cve --help` does.
//! assert_eq!(nvd_mcp::run(["nvd-mcp", "call", "nvd_get_cve", "--help"]), ExitCode::SUCCESS);
//! ```
//!
//! The stable interface is the program's: its tools, flags and settings. `docs/architecture.md`
//! maps the modules.

// The layers, lowest first. Each uses only those before it, which `tests/suite/layers.rs` checks.
mod text;

mod model;

mod matching;

mod inventory;

mod host;

mod mirror;

mod upstream;

mod feeds;

mod source;

mod report;

mod scan;

mod portfolio;

mod tools;

mod team;

mod mcp;

mod http;

mod cli;

#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;

use std::{ffi::OsString, process::ExitCode};

/// Runs the program with these command-line arguments, the first being its name.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    cli::run(arguments.into_iter().map(Into::into).collect())
}
