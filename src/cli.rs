//! The command line.

mod backup;
mod check;
mod doctor;
mod flags;
mod gate;
mod keys;
mod mirror;
mod output;
mod profile;
mod scan;
mod serve;
mod setup;
mod status;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
};

use clap::{Arg, ArgAction, ArgMatches, Command, error::ErrorKind, value_parser};
use clap_complete::Shell;
use output::{print_bytes, print_outcome};
use serde_json::{Map, Value};

use crate::{
    feeds::sync,
    host::{
        config::{Config, Mode, Setting},
        disk_queue::BLOCKING_THREADS,
        log,
        progress::Progress::Terminal,
        signals,
        state::StateFile,
    },
    http, mcp,
    model::{
        catalog::{self, Tool},
        nvd::NOTICE,
    },
    tools::{self, Caller, Service},
};

const EXAMPLES: &str = "Examples:
  nvd-mcp --demo check log4j 2.14.1
  nvd-mcp call nvd_get_cve_summary --cveId CVE-2021-44228
  nvd-mcp scan .
  nvd-mcp setup claude-desktop --write";
const COMPLETION_EXAMPLES: &str = "Examples:
  nvd-mcp completions bash > ~/.local/share/bash-completion/completions/nvd-mcp
  nvd-mcp completions fish > ~/.config/fish/completions/nvd-mcp.fish
  source <(nvd-mcp completions zsh)";
const MAX_NAME_LENGTH: usize = 64;
const WRONG_USAGE: u8 = 2;

fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name)
        .long(name)
        .help(help)
        .action(ArgAction::SetTrue)
}

/// Of a key or a profile.
fn plain_name(typed: &str) -> Result<String, String> {
    let name = typed.trim();
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "._@+-".contains(c));
    let problem = || {
        format!(
            "use up to {MAX_NAME_LENGTH} letters, digits and . _ @ + -, starting with a letter or digit"
        )
    };
    (is_plain && name.chars().count() <= MAX_NAME_LENGTH)
        .then(|| name.to_owned())
        .ok_or_else(problem)
}

/// The flags of all the tools take longer to build than most commands take to run.
fn command(has_tools: bool) -> Command {
    let toolsets = Arg::new("toolsets")
        .long("toolsets")
        .value_name("A,B")
        .value_parser(catalog::toolsets);
    let env_file = Arg::new("env-file")
        .long("env-file")
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf));
    let everywhere = [
        switch("demo", "Answer from a small built-in sample, without the network or your mirror"),
        switch("offline", "Open no connection; answer from the mirror and the cache"),
        env_file.help("Read settings from this file, and not from the working directory's .env, which sets only some"),
        toolsets.help("Offer only these: nvd (the ten NVD tools), triage, portfolio"),
    ];
    let status = Command::new("status")
        .about("Show what the mirror holds, how old it is, and the quota")
        .after_help("Example:\n  nvd-mcp status --json");
    let shell = Arg::new("shell")
        .value_name("SHELL")
        .required(true)
        .ignore_case(true)
        .value_parser(value_parser!(Shell));
    let completions = Command::new("completions")
        .about("Print a shell's completion script")
        .after_help(COMPLETION_EXAMPLES);
    Command::new("nvd-mcp")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Ask NIST's National Vulnerability Database. Without a command, serves MCP on stdin and stdout.")
        .after_help(format!("{EXAMPLES}\n\nSettings, such as NVD_API_KEY, are environment variables.\n{NOTICE}"))
        .args(everywhere.map(|flag| flag.global(true)))
        .subcommands([
            flags::call_command(if has_tools { catalog::TOOLS } else { &[] }),
            check::command(),
            scan::command(),
            profile::command(),
        ])
        .subcommands(mirror::commands())
        .subcommands([
            status.arg(switch("json", "As nvd_status gives it")),
            serve::command(),
            keys::command(),
            backup::command(),
            setup::command(),
            doctor::command(),
            completions.arg(shell),
        ])
}

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    log::start();
    // A plain start builds no flags, so that the server is up sooner.
    let given = (arguments.len() > 1)
        .then(|| {
            command(arguments.iter().any(|word| word == "call")).try_get_matches_from(arguments)
        })
        .transpose();
    // These two need no settings, so they work when those are wrong.
    match given.iter().flatten().find_map(ArgMatches::subcommand) {
        Some(("setup", given)) => return setup::run(given).unwrap_or_else(failed),
        Some(("completions", given)) => {
            return print_completions(given.get_one("shell").copied().unwrap_or(Shell::Bash));
        }
        _ => {}
    }
    let request = match given.and_then(|given| given.as_ref().map(requested).transpose()) {
        Ok(requested) => requested.unwrap_or(Request {
            mode: Mode::Online,
            env_file: None,
            toolsets: None,
            task: Task::Serve,
        }),
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { WRONG_USAGE } else { 0 });
        }
    };
    let code = start(request).unwrap_or_else(|message| {
        tracing::error!(name: "startup_failed", message = message);
        ExitCode::FAILURE
    });
    log::flush();
    code
}

type ToolCall = (&'static Tool, Map<String, Value>);

struct Request {
    mode: Mode,
    env_file: Option<PathBuf>,
    toolsets: Option<Vec<&'static str>>,
    task: Task,
}

enum Task {
    Serve,
    ServeHttp(http::Options),
    Keys(ArgMatches),
    Scan(ArgMatches),
    Profile(ArgMatches),
    Backup(PathBuf),
    Check(&'static Tool, check::Check),
    Call(ToolCall),
    Status,
    Doctor,
    Mirror(mirror::Job),
}

fn requested(given: &ArgMatches) -> Result<Request, clap::Error> {
    let mode = match (given.get_flag("demo"), given.get_flag("offline")) {
        (true, _) => Mode::Demo,
        (_, true) => Mode::Offline,
        _ => Mode::Online,
    };
    let named = |name| {
        Tool::named(name).map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, error.message))
    };
    let task = match given.subcommand() {
        None => Task::Serve,
        Some(("serve", given)) => Task::ServeHttp(serve::options(given)?),
        Some(("backup", given)) => Task::Backup(given.get_one("file").cloned().unwrap_or_default()),
        Some(("scan", given)) => Task::Scan(given.clone()),
        Some(("profile", given)) => Task::Profile(given.clone()),
        Some(("doctor", _)) => Task::Doctor,
        Some(("keys", given)) => Task::Keys(given.clone()),
        Some(("call", call)) => Task::Call(flags::tool_call(call)?),
        Some(("check", given)) => Task::Check(named(check::TOOL)?, check::Check::requested(given)),
        Some(("status", given)) if given.get_flag("json") => {
            Task::Call((named(tools::status::TOOL)?, Map::new()))
        }
        Some(("status", _)) => Task::Status,
        Some((name, job)) => Task::Mirror(mirror::Job::requested(name, job)),
    };
    Ok(Request {
        mode,
        env_file: given.get_one("env-file").cloned(),
        toolsets: given.get_one("toolsets").cloned(),
        task,
    })
}

fn start(
    Request {
        mode,
        env_file,
        toolsets,
        task,
    }: Request,
) -> Result<ExitCode, String> {
    let mut config = match Config::load(mode, env_file.as_deref()) {
        Err(problem) if matches!(task, Task::Doctor) => {
            return Ok(doctor::print_bad_settings(problem));
        }
        config => config?,
    };
    config.toolsets = toolsets.or(config.toolsets);
    let mut runtime = match task {
        Task::ServeHttp(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = runtime
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build()
        .map_err(|error| error.to_string())?;
    if !config.has_found_log_level {
        log::set_threshold(config.log_level);
    }
    if !matches!(task, Task::Doctor) {
        config
            .notices
            .iter()
            .for_each(|notice| tracing::warn!(name: "setting_ignored", "{notice}"));
    }
    match (&task, config.require_state()) {
        (Task::ServeHttp(_), Err(refusal)) => return Err(refusal),
        (Task::Keys(_) | Task::Profile(_) | Task::Backup(_), Err(refusal)) => {
            return Ok(failed(refusal));
        }
        _ => {}
    }
    log::set_threshold(config.log_level);
    std::panic::set_hook(Box::new(
        |panic| tracing::error!(name: "panic", message = panic.to_string()),
    ));
    let may_be_syncing = matches!(task, Task::Serve | Task::ServeHttp(_));
    let code = runtime.block_on(async {
        signals::survive_file_size_limit();
        if let Task::Doctor = task {
            // The first failure is the diagnosis.
            config.numbers[Setting::NvdMaxRetries as usize] = 0;
        }
        let service = Arc::new(Service::new(config));
        Ok(match task {
            Task::Serve => while_keeping_fresh(&service, serve_stdio(service.clone())).await?,
            Task::ServeHttp(options) => {
                while_keeping_fresh(&service, http::serve(service.clone(), options)).await?
            }
            Task::Keys(given) => {
                keys::run(&mut StateFile::new(&service.config), &given).unwrap_or_else(failed)
            }
            Task::Scan(given) => scan::run(&service, &given).await.unwrap_or_else(failed),
            Task::Profile(given) => profile::run(&service, &given).await.unwrap_or_else(failed),
            Task::Backup(file) => {
                backup::run(&mut StateFile::new(&service.config), &file).unwrap_or_else(failed)
            }
            Task::Call((tool, _)) | Task::Check(tool, _)
                if let Err(error) = service.tool(tool.name) =>
            {
                Terminal.fail(&error.message);
                ExitCode::from(WRONG_USAGE)
            }
            Task::Check(tool, check) => check.run(&service, tool).await,
            Task::Call((tool, arguments)) => call_and_print(&service, tool, arguments).await,
            Task::Status => status::print(&service).await,
            Task::Mirror(job) => job.run(&service).await,
            Task::Doctor => doctor::run(&service).await,
        })
    });
    // Work that nobody waits for any more, such as a write to a hung disk, must not delay the exit.
    if may_be_syncing {
        // A sync's thread may be in the middle of a timer, which panics if the runtime shuts down under it.
        std::mem::forget(runtime);
    } else {
        runtime.shutdown_background();
    }
    code
}

fn print_completions(shell: Shell) -> ExitCode {
    // Not straight to stdout, where the generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(true), "nvd-mcp", &mut script);
    // Its script for bash spells the hyphen of the program's name in two ways, and then matches no subcommand.
    print_bytes(
        String::from_utf8_lossy(&script)
            .replace("nvd__subcmd__mcp", "nvd__mcp")
            .as_bytes(),
    )
}

fn failed(problem: String) -> ExitCode {
    Terminal.fail(&problem);
    ExitCode::FAILURE
}

async fn serve_stdio(service: Arc<Service>) -> Result<(), String> {
    if io::stdin().is_terminal() {
        tracing::warn!(name: "waiting_for_client", "This is an MCP server, waiting for JSON-RPC on stdin. To ask from a terminal, see nvd-mcp call --help.");
    }
    mcp::serve_stdio(service).await;
    Ok(())
}

async fn while_keeping_fresh(
    service: &Service,
    server: impl Future<Output = Result<(), String>>,
) -> Result<ExitCode, String> {
    let upkeep = sync::keep_fresh(
        service.source.mirror.clone(),
        service.source.upstream.clone(),
    );
    tokio::select! {
        served = server => served?,
        () = upkeep => {}
    }
    // A run that takes longer shows as failed.
    let _ = tokio::time::timeout(
        service.config.millis(Setting::HttpShutdownGraceMs),
        service.portfolio.settled(),
    )
    .await;

    Ok(ExitCode::SUCCESS)
}

async fn call_and_print(
    service: &Service,
    tool: &'static Tool,
    arguments: Map<String, Value>,
) -> ExitCode {
    let (sender, mut progress) = tokio::sync::mpsc::channel::<String>(1);
    let report = async {
        while let Some(message) = progress.recv().await {
            // Only long waits are announced with a time, and only they are worth a line.
            if message.contains(char::is_numeric) {
                tracing::info!(name: "waiting", message = message);
            }
        }
    };
    let caller = Caller {
        progress: Some(sender),
        ..Caller::default()
    };
    let code = print_outcome(tokio::join!(service.call(tool, arguments, caller), report).0);
    // A run that the call started would end with the process.
    service.portfolio.settled().await;
    code
}
