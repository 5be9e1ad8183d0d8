//! The command line.

use std::{ffi::OsString, io::IsTerminal, path::PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use serde_json::{Map, Value, json};

use super::{
    action, dashboard, formats,
    history::History,
    settings::{self, Format, Settings},
    verify,
};
use crate::{Fatal, client::VERSIONS, put, tell};

const COMMANDS: [&str; 6] = [
    "verify",
    "baseline",
    "history",
    "serve",
    "github-action",
    "help",
];

fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name)
        .long(name)
        .help(help)
        .action(ArgAction::SetTrue)
}

fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

fn command() -> Command {
    let target = Arg::new("target")
        .value_name("TARGET")
        .help("http(s)://HOST/PATH, or stdio://COMMAND");
    let (output, transport) = (
        option("output", "PATH", "Write to this file, not to stdout"),
        option("transport", "TYPE", "In place of the target's scheme"),
    );
    let flags = [
        target.clone().required(true),
        option("timeout", "MS", "For each request [default: 10000]")
            .value_parser(value_parser!(u64)),
        option("format", "TYPE", "[default: terminal]")
            .value_parser(["terminal", "json", "markdown"]),
        option(
            "config",
            "PATH",
            "JSON, or a JavaScript module. Only a file named here may run plugins",
        )
        .action(ArgAction::Append)
        .value_parser(value_parser!(PathBuf)),
        switch(
            "strict",
            "More checks, and error-handling violations fail the run",
        )
        .conflicts_with("lenient"),
        switch("lenient", "Fewer checks, and warnings cost nothing"),
        switch(
            "verbose",
            "Show on stderr each version that is tried, and the server's messages",
        ),
        output.clone(),
        transport.value_parser(["http", "stdio"]),
        option("fail-on-severity", "LEVEL", "[default: critical]")
            .value_parser(["critical", "high", "medium", "low", "none"]),
        option(
            "conformance-threshold",
            "N",
            "The lowest score that passes [default: 0]",
        )
        .value_parser(value_parser!(f64)),
        switch("no-color", "As NO_COLOR does"),
        switch("no-history", "Do not save this run"),
        switch(
            "compare-last",
            "Compare with the baseline, or else the run before",
        ),
        switch("compare-previous", "Compare with the run before"),
        option(
            "header",
            "NAME: VALUE",
            "For an HTTP target. Its value reaches no report",
        )
        .short('H')
        .action(ArgAction::Append),
        option(
            "call",
            "FILE",
            "Call the read-only tools on the arguments in this JSON file",
        )
        .value_parser(value_parser!(PathBuf)),
        option("protocol-version", "VERSION", "Only this one, not all five").value_parser(VERSIONS),
    ];
    let export = Command::new("export").about("Print runs as JSON").args([
        target.required_unless_present("all"),
        switch("all", "Of every target").conflicts_with("target"),
        output,
    ]);
    Command::new("mcp-verify")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Checks an MCP server's conformance and security. `mcp-verify TARGET` is `mcp-verify verify TARGET`.")
        .after_help("Exits with 0 for a pass, 1 for a failure, and 2 if the server could not be checked.")
        .arg_required_else_help(true)
        .subcommands([
            Command::new("verify").about("Check a server").args(&flags),
            Command::new("baseline")
                .about("Check a server, and pin the result")
                .args(&flags)
                .arg(switch("existing", "Pin its latest run instead")),
            Command::new("history").about("Earlier runs").subcommand_required(true).subcommand(export),
            Command::new("serve")
                .about("Show the history as a local dashboard")
                .arg(option("port", "N", "On loopback").default_value("4000").value_parser(value_parser!(u16))),
            Command::new("github-action").hide(true),
        ])
}

pub async fn main() -> Result<bool, Fatal> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| {
        !COMMANDS
            .iter()
            .chain(&["-h", "--help", "-V", "--version"])
            .any(|known| first == known)
    }) {
        arguments.insert(1, COMMANDS[0].into());
    }
    match command().get_matches_from(arguments).subcommand() {
        Some(("history", history)) => history
            .subcommand()
            .map_or(Ok(false), |(_, given)| export(given)),
        Some(("serve", given)) => {
            dashboard::serve(given.get_one("port").copied().unwrap_or_default()).await
        }
        Some(("github-action", _)) => action::run().await,
        Some((name, given)) => check(given, name == "baseline").await,
        None => Ok(false),
    }
}

/// Under the keys of the configuration file.
fn overrides(given: &ArgMatches) -> Map<String, Value> {
    let text = |name| json!(given.get_one::<String>(name));
    let all = [
        ("timeout", json!(given.get_one::<u64>("timeout"))),
        (
            "conformanceThreshold",
            json!(
                given
                    .get_one::<f64>("conformance-threshold")
                    .map(|number| if number.is_finite() { *number } else { -1.0 })
            ),
        ),
        (
            "checkMode",
            json!(
                ["strict", "lenient"]
                    .into_iter()
                    .find(|mode| given.get_flag(mode))
            ),
        ),
        ("verbose", json!(given.get_flag("verbose").then_some(true))),
        ("format", text("format")),
        ("transport", text("transport")),
        ("failOnSeverity", text("fail-on-severity")),
        ("protocolVersion", text("protocol-version")),
    ];
    all.into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

async fn check(given: &ArgMatches, sets_baseline: bool) -> Result<bool, Fatal> {
    let configs: Vec<PathBuf> = given
        .get_many("config")
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    let settings = Settings::load(&configs, overrides(given)).await?;
    let compares = if given.get_flag("compare-previous") {
        Some(false)
    } else {
        given.get_flag("compare-last").then_some(true)
    };
    let calls = given
        .get_one::<PathBuf>("call")
        .map(|file| settings::calls(file))
        .transpose()?
        .unwrap_or_default();
    let settings = settings.for_run(
        calls,
        !given.get_flag("no-history"),
        sets_baseline,
        compares,
    );
    let headers: Vec<String> = given
        .get_many("header")
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    let (target, history) = (
        settings.target(
            given.get_one::<String>("target").map_or("", String::as_str),
            &headers,
        )?,
        History::of_user(),
    );
    let pin = |record: &super::Record| {
        history.pin(record).map(|()| {
            tell(&format!(
                "Pinned the run of {}, with the score {}, as the baseline.",
                record.timestamp, record.conformance_score
            ))
        })
    };
    if sets_baseline && given.get_flag("existing") {
        let latest = history.runs(Some(&target.shown), &mut Vec::new()).pop();
        return pin(&latest.ok_or(format!(
            "There is no run of {}. Leave out --existing.",
            target.shown
        ))?)
        .map(|()| true);
    }
    let (report, record) = verify(&target, &settings).await?;
    let has_colour = std::io::stdout().is_terminal()
        && !given.get_flag("no-color")
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let file = given.get_one::<String>("output");
    if file.is_some() {
        put(file, &formats::render(&report, settings.format, false))?;
    }
    put(
        None,
        &formats::render(
            &report,
            if file.is_some() {
                Format::Terminal
            } else {
                settings.format
            },
            has_colour,
        ),
    )?;
    if sets_baseline && !report.meta.protocol_versions.is_empty() {
        pin(&record)?;
    }
    Ok(report.summary.pass)
}

fn export(given: &ArgMatches) -> Result<bool, Fatal> {
    let (typed, mut warnings) = (given.get_one::<String>("target"), Vec::new());
    let shown = typed.map(|typed| {
        settings::target(typed, None, &[])
            .or_else(|_| settings::target(typed, Some("stdio"), &[]))
            .map_or(typed.clone(), |target| target.shown)
    });
    let runs = History::of_user().runs(shown.as_deref(), &mut warnings);
    warnings.extend(
        runs.is_empty()
            .then(|| "There are no such runs.".to_owned()),
    );
    warnings
        .iter()
        .for_each(|warning| tell(&format!("Warning: {warning}")));
    let export =
        json!({"exportedAt": crate::now(), "toolVersion": env!("CARGO_PKG_VERSION"), "runs": runs});
    put(given.get_one("output"), &format!("{export:#}")).map(|()| true)
}
