//! The command line.

mod flags;

use std::{
    ffi::OsString,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use clap::Command;
use serde_json::{Map, Value, json};

use crate::{
    config::Config,
    log::{self, Level, log},
    mcp, signals,
    terminal::escape_controls,
    tools::{Service, Tool},
};

const NOTICE: &str = "This product uses the NVD API but is not endorsed or certified by the NVD.";
const WRONG_USAGE: u8 = 2;

fn command() -> Command {
    Command::new("nvd-mcp")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Ask NIST's National Vulnerability Database. Without a command, serves MCP on stdin and stdout.")
        .after_help(format!("Example:\n  nvd-mcp call nvd_get_cve_summary --cveId CVE-2021-44228\n\nSettings, such as NVD_API_KEY, are environment variables.\n{NOTICE}"))
        .subcommand(flags::call_command())
}

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    // A plain start builds no flags, so that the server is up sooner.
    let call = match (arguments.len() > 1).then(|| requested_call(arguments)).transpose() {
        Ok(call) => call.flatten(),
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { WRONG_USAGE } else { 0 });
        }
    };
    let code = start(call).unwrap_or_else(|message| {
        log(Level::Error, "startup_failed", json!({"message": message}));
        ExitCode::FAILURE
    });
    log::flush();
    code
}

type ToolCall = (&'static Tool, Map<String, Value>);

fn requested_call(arguments: Vec<OsString>) -> Result<Option<ToolCall>, clap::Error> {
    command().try_get_matches_from(arguments)?.subcommand().map(|(_, matches)| flags::tool_call(matches)).transpose()
}

fn start(call: Option<ToolCall>) -> Result<ExitCode, String> {
    let config = Config::load()?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(8)
        .enable_all()
        .build()
        .map_err(|error| error.to_string())?;
    log::set_threshold(config.log_level);
    config.notices.iter().for_each(|notice| log::warn("setting_ignored", notice));
    std::panic::set_hook(Box::new(|panic| log(Level::Error, "panic", json!({"message": panic.to_string()}))));
    let code = runtime.block_on(async {
        signals::survive_file_size_limit();
        let service = Service::new(config);
        let Some((tool, arguments)) = call else {
            if io::stdin().is_terminal() {
                log::warn(
                    "waiting_for_client",
                    "This is an MCP server, waiting for JSON-RPC on stdin. To ask from a terminal, see nvd-mcp \
                     call --help.",
                );
            }
            mcp::serve_stdio(service).await;
            return ExitCode::SUCCESS;
        };
        call_and_print(&service, tool, arguments).await
    });
    // Work that nobody waits for any more, such as a write to a hung disk, must not delay the exit.
    runtime.shutdown_background();
    Ok(code)
}

async fn call_and_print(service: &Service, tool: &'static Tool, arguments: Map<String, Value>) -> ExitCode {
    let (sender, mut progress) = tokio::sync::mpsc::channel::<String>(1);
    let report = async {
        while let Some(message) = progress.recv().await {
            // Only long waits are announced with a time, and only they are worth a line.
            if message.contains(char::is_numeric) {
                log(Level::Info, "waiting", json!({"message": message}));
            }
        }
    };
    let (answer, code) = match tokio::join!(service.call(tool, arguments, Some(sender)), report).0 {
        Ok(payload) => (payload.value, ExitCode::SUCCESS),
        Err(error) => (error.to_json(), ExitCode::FAILURE),
    };
    let mut stdout = io::stdout().lock();
    let json = if stdout.is_terminal() { format!("{answer:#}") } else { answer.to_string() };
    match writeln!(stdout, "{}", escape_controls(&json)).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            log(Level::Error, "output_failed", json!({"message": error.to_string()}));
            ExitCode::FAILURE
        }
        _ => code,
    }
}
