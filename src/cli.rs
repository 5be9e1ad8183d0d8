//! The command line.

mod check;
mod flags;
mod mirror;
mod status;

use std::{
    ffi::OsString,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use clap::{Arg, ArgAction, Command, error::ErrorKind};
use serde_json::{Map, Value, json};

use crate::{
    config::{Config, Mode},
    error::ToolError,
    log::{self, Level, log},
    mcp, signals, sync,
    terminal::{escape_controls, plain_text},
    tools::{self, Payload, Service, Tool},
};

const NOTICE: &str = "This product uses the NVD API but is not endorsed or certified by the NVD.";
const WRONG_USAGE: u8 = 2;

fn command() -> Command {
    let switch =
        |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    Command::new("nvd-mcp")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Ask NIST's National Vulnerability Database. Without a command, serves MCP on stdin and stdout.")
        .after_help(format!("Examples:\n  nvd-mcp --demo call nvd_search_cves --keyword log4j\n  nvd-mcp call nvd_get_cve_summary --cveId CVE-2021-44228\n\nSettings, such as NVD_API_KEY, are environment variables.\n{NOTICE}"))
        .arg(switch("demo", "Answer from a small built-in sample, without the network or your data").global(true))
.arg(switch("offline", "Open no connection; answer from the mirror and the cache").global(true))
.arg(Arg::new("toolsets").long("toolsets").value_name("A,B").global(true).help("Offer only these: nvd (the ten NVD tools), triage")
.value_parser(|list: &str| tools::toolsets(Some(list))))
.subcommand(flags::call_command()).subcommand(check::command()).subcommands(mirror::commands())
.subcommand(Command::new("status").about("Show what the mirror holds, how old it is, and the quota").arg(switch("json", "As nvd_status gives it")))
}

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    // A plain start builds no flags, so that the server is up sooner.
    let request = match (arguments.len() > 1).then(|| requested(arguments)).transpose() {
        Ok(requested) => requested.unwrap_or(Request { mode: Mode::Online, toolsets: None, task: Task::Serve }),
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { WRONG_USAGE } else { 0 });
        }
    };
    let code = start(request).unwrap_or_else(|message| {
        log(Level::Error, "startup_failed", json!({"message": message}));
        ExitCode::FAILURE
    });
    log::flush();
    code
}

type ToolCall = (&'static Tool, Map<String, Value>);

struct Request {
    mode: Mode,
    toolsets: Option<Vec<&'static str>>,
    task: Task,
}

enum Task {
    Serve,
    Check(ToolCall),
    Call(ToolCall),
    Status,
    Mirror(mirror::Job),
}

fn requested(arguments: Vec<OsString>) -> Result<Request, clap::Error> {
    let given = command().try_get_matches_from(arguments)?;
    let mode = match (given.get_flag("demo"), given.get_flag("offline")) {
        (true, _) => Mode::Demo,
        (_, true) => Mode::Offline,
        _ => Mode::Online,
    };
    let named = |name| Tool::named(name).map_err(|message| clap::Error::raw(ErrorKind::InvalidValue, message));
    let task = match given.subcommand() {
        None => Task::Serve,
        Some(("call", call)) => Task::Call(flags::tool_call(call)?),
        Some(("check", given)) => {
            let call = (named(check::TOOL)?, check::arguments(given));
            if given.get_flag("json") { Task::Call(call) } else { Task::Check(call) }
        }
        Some(("status", given)) if given.get_flag("json") => Task::Call((named(status::TOOL)?, Map::new())),
        Some(("status", _)) => Task::Status,
        Some((name, job)) => Task::Mirror(mirror::Job::requested(name, job)),
    };
    Ok(Request { mode, toolsets: given.get_one("toolsets").cloned(), task })
}

fn start(Request { mode, toolsets, task }: Request) -> Result<ExitCode, String> {
    let mut config = Config::load(mode)?;
    config.toolsets = toolsets.unwrap_or(config.toolsets);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(8)
        .enable_all()
        .build()
        .map_err(|error| error.to_string())?;
    log::set_threshold(config.log_level);
    config.notices.iter().for_each(|notice| log::warn("setting_ignored", notice));
    std::panic::set_hook(Box::new(|panic| log(Level::Error, "panic", json!({"message": panic.to_string()}))));
    let may_be_syncing = matches!(task, Task::Serve);
    let code = runtime.block_on(async {
        signals::survive_file_size_limit();
        let service = Service::new(config);
        match task {
            Task::Serve => serve(service).await,
            Task::Call((tool, _)) | Task::Check((tool, _)) if let Err(problem) = service.admit(tool) => {
                crate::progress::Progress::Terminal.fail(&problem);
                ExitCode::from(WRONG_USAGE)
            }
            Task::Check((tool, arguments)) => check::print(&service, tool, arguments).await,
            Task::Call((tool, arguments)) => call_and_print(&service, tool, arguments).await,
            Task::Status => status::print(&service).await,
            Task::Mirror(job) => job.run(&service).await,
        }
    });
    // Work that nobody waits for any more, such as a write to a hung disk, must not delay the exit.
    if may_be_syncing {
        // A sync's thread may be in the middle of a timer, which panics if the runtime shuts down under it.
        std::mem::forget(runtime);
    } else {
        runtime.shutdown_background();
    }
    Ok(code)
}

async fn serve(service: Service) -> ExitCode {
    if io::stdin().is_terminal() {
        log::warn(
            "waiting_for_client",
            "This is an MCP server, waiting for JSON-RPC on stdin. To ask from a terminal, see nvd-mcp call --help.",
        );
    }
    let upkeep = sync::keep_fresh(service.source.mirror.clone(), service.source.upstream.clone());
    tokio::select! {
        () = mcp::serve_stdio(service) => {}
        () = upkeep => {}
    }
    ExitCode::SUCCESS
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
    print_outcome(tokio::join!(service.call(tool, arguments, Some(sender)), report).0)
}

fn print_outcome(outcome: Result<Payload, ToolError>) -> ExitCode {
    let is_error = outcome.is_err();
    let answer = outcome.map_or_else(|error| error.to_json(), |payload| payload.value);
    let json = if io::stdout().is_terminal() { format!("{answer:#}") } else { answer.to_string() };
    let printed = print_line(&escape_controls(&json));
    if is_error { ExitCode::FAILURE } else { printed }
}

fn print_line(text: &str) -> ExitCode {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            log(Level::Error, "output_failed", json!({"message": error.to_string()}));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn print_lines(lines: &[String]) -> ExitCode {
    print_line(&lines.iter().map(|line| plain_text(line.trim_end())).collect::<Vec<_>>().join("\n"))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
