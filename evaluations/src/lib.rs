//! Two programs that judge any MCP server from outside: `mcp-verify` and `mcp-eval`.
//!
//! Their flags and reports are the stable interface. Both talk to a server through `client`.

mod choice;
mod client;
mod eval;
mod files;
mod http_client;
mod json;
mod output;
mod process;
mod program;
mod secrets;
mod text;
mod verify;

use std::process::ExitCode;

/// Runs `mcp-verify` with the process's arguments.
#[doc(hidden)]
pub fn verify() -> ExitCode {
    program::run(verify::main())
}

/// Runs `mcp-eval` with the process's arguments.
#[doc(hidden)]
pub fn eval() -> ExitCode {
    program::run(eval::main())
}
