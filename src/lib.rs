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

mod access;
mod awaited;
mod cache;
mod cli;
mod config;
mod cursor;
mod demo;
mod disk_queue;
mod encoding;
mod error;
mod export;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod generated;
mod guidance;
mod http;
mod import;
mod inventory;
mod keys;
mod limiter;
mod locks;
mod log;
mod matching;
mod mcp;
mod metrics;
mod mirror;
mod nvd;
mod outbound;
mod packages;
mod portfolio;
mod progress;
mod records;
mod scan;
mod secret_file;
mod signals;
mod source;
mod state;
mod store;
mod sync;
mod terminal;
mod tools;
mod words;

use std::{ffi::OsString, process::ExitCode};

/// Runs the program with these command-line arguments, the first being its name.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    cli::run(arguments.into_iter().map(Into::into).collect())
}
