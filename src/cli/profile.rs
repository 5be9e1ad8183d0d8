//! `nvd-mcp profile`.

use std::{path::Path, process::ExitCode};

use clap::{Arg, ArgMatches, Command, builder::PossibleValuesParser};
use hashlink::LinkedHashMap;
use serde_json::json;

use super::{
    output::{done, print_bytes, print_json, print_lines, table},
    plain_name,
    scan::{summary, texts, vex_flag},
    switch,
};
use crate::{
    host::progress::Progress::Terminal,
    inventory::{self, Input, Outcome, Vex},
    model::{
        error::{Code, ToolError},
        generated::records::ProfileService,
    },
    portfolio::{Desk, not_found},
    report::formats::Format,
    scan::Scanner,
    text::{terminal::plain_lines, words::counted},
    tools::{Service, local_user},
};

const MAX_SERVICE_CHARACTERS: usize = 64;

pub fn command() -> Command {
    let name = Arg::new("name").value_name("NAME").value_parser(plain_name);
    let (required, services) = (
        name.clone().required(true),
        Arg::new("services").num_args(1..),
    );
    let artifact = Arg::new("artifact")
        .value_name("FILE")
        .required(true)
        .value_parser(PossibleValuesParser::new(
            Format::all().map(Format::file_name),
        ));
    Command::new("profile")
        .about("Register services for the portfolio tools, and scan them")
        .after_help("Example:\n  nvd-mcp profile add shop web=web/package-lock.json api=api/\n  nvd-mcp profile run shop\n  nvd-mcp profile artifact report.html > report.html")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            Command::new("add").about("Make a profile, or add or replace services in one").arg(&required).arg(vex_flag()).arg(
                services.clone().value_name("SERVICE=PATH").required_unless_present("vex").value_parser(service).help("A lock file, an SBOM or a folder. Repeat a service to give it several"),
            ),
            Command::new("list").about("Show the profiles and their services").arg(switch("json", "As JSON")),
            Command::new("remove")
                .about("Remove a profile, or only some of its services or VEX files")
                .args([required, services.value_name("SERVICE"), vex_flag().help("A VEX file to remove")])
                .arg(switch("purge", "Also delete its runs and decisions, which otherwise come back with the name").conflicts_with_all(["services", "vex"])),
            Command::new("run").about("Scan a profile, and wait. Exits with 1 if any file or download fails").arg(&name),
            Command::new("artifact")
                .about("Print a file of a run")
                .args([artifact, name.long("profile"), Arg::new("run").long("run").value_name("ID").help("Without it, the last good run")]),
        ])
}

/// A bare path is named after its folder.
fn service(typed: &str) -> Result<(String, String), String> {
    let (name, path) = typed
        .split_once('=')
        .filter(|_| !Path::new(typed).exists())
        .map_or((None, typed), |(name, path)| (Some(name.trim()), path));
    let path = crate::host::config::expanded(path);
    let real = path.canonicalize().map_err(|error| {
        format!(
            "{} cannot be opened ({error}). Write SERVICE=PATH",
            path.display()
        )
    })?;
    let folder = if real.is_dir() {
        Some(&*real)
    } else {
        real.parent()
    };
    let name = name
        .or(folder
            .and_then(Path::file_name)
            .and_then(|name| name.to_str()))
        .unwrap_or_default();
    if !(1..=MAX_SERVICE_CHARACTERS).contains(&name.chars().count())
        || name.contains(char::is_control)
    {
        return Err(format!(
            "give the service a name of 1 to {MAX_SERVICE_CHARACTERS} characters, as SERVICE=PATH"
        ));
    }
    Ok((
        name.to_owned(),
        path.to_str().ok_or("its path is not UTF-8")?.to_owned(),
    ))
}

fn vex_files(given: &ArgMatches) -> Vec<String> {
    texts(given, "vex")
        .iter()
        .map(|file| crate::host::config::expanded(file).display().to_string())
        .collect()
}

fn invalid(message: String) -> ToolError {
    ToolError::new(Code::InvalidInput, message)
}

pub async fn run(service: &Service, given: &ArgMatches) -> Result<ExitCode, String> {
    let Some((action, given)) = given.subcommand() else {
        return Ok(ExitCode::FAILURE);
    };
    let (portfolio, name) = (
        &service.portfolio,
        given
            .try_get_one::<String>("name")
            .ok()
            .flatten()
            .map(String::as_str),
    );
    let outcome = match (action, name) {
        ("add", Some(name)) => portfolio
            .at_desk(true, |desk| add(desk, name, given))
            .map(|line| done(&line)),
        ("remove", Some(name)) => portfolio
            .at_desk(true, |desk| remove(desk, name, given))
            .map(|line| done(&line)),
        ("run", _) => scan(service, name).await.map(Ok),
        ("artifact", _) => portfolio.at_desk(false, |desk| {
            let [run, file] =
                ["run", "artifact"].map(|key| given.get_one::<String>(key).map(String::as_str));
            let bytes = desk.file(&desk.run(run, name)?, file.unwrap_or_default())?;
            // An earlier release may have stored it with characters that steer a terminal.
            Ok(Ok(print_bytes(
                plain_lines(&String::from_utf8_lossy(&bytes)).as_bytes(),
            )))
        }),
        _ => portfolio.at_desk(false, |desk| list(desk, given.get_flag("json"))),
    };
    outcome.map_err(|error| error.message)?
}

fn add(desk: &Desk, name: &str, given: &ArgMatches) -> Result<String, ToolError> {
    let mut added: LinkedHashMap<String, ProfileService> = LinkedHashMap::new();
    for (service, path) in given
        .get_many::<(String, String)>("services")
        .into_iter()
        .flatten()
    {
        added
            .entry(service.to_ascii_lowercase())
            .or_insert_with(|| ProfileService {
                name: service.clone(),
                paths: Vec::new(),
            })
            .paths
            .push(path.clone());
    }
    for ProfileService {
        name: service,
        paths,
    } in added.values()
    {
        inventory::read_all(paths, |Input { path, outcome }| {
            if let Outcome::Failed(problem) = outcome {
                Terminal.fail(&format!(
                    "{service} will fail in a run, as {} cannot be read: {problem}.",
                    path.display()
                ));
            }
        });
    }
    let vex = vex_files(given);
    for file in &vex {
        Vex::default().add(Path::new(file)).map_err(|problem| {
            invalid(format!(
                "{file} cannot be read: {problem}. Nothing was changed."
            ))
        })?;
    }
    let targets = desk.change_profile(name, |targets| {
        // A replaced service keeps its spelling, by which runs are compared.
        for held in &mut targets.services {
            held.paths = added
                .remove(&held.name.to_ascii_lowercase())
                .map_or(held.paths.clone(), |new| new.paths);
        }
        targets
            .services
            .extend(added.into_iter().map(|(_, service)| service));
        targets.vex = crate::text::words::distinct(targets.vex.drain(..).chain(vex));
        if targets.services.is_empty() {
            Err(invalid("A new profile needs a SERVICE=PATH.".into()))
        } else {
            Ok(())
        }
    })?;
    Ok(format!(
        "{name} has {}. Scan it with `nvd-mcp profile run {name}`, or the tool start_run.",
        counted(targets.services.len(), "service")
    ))
}

fn remove(desk: &Desk, name: &str, given: &ArgMatches) -> Result<String, ToolError> {
    let (services, vex, purges) = (
        texts(given, "services"),
        vex_files(given),
        given.get_flag("purge"),
    );
    if services.is_empty() && vex.is_empty() {
        desk.remove_profile(name, purges)?;
        return Ok(format!(
            "Removed {name}{}.",
            if purges {
                " and its history"
            } else {
                ". Its runs and decisions are kept, and come back with the name"
            }
        ));
    }
    let targets = desk.change_profile(&desk.profile(Some(name))?.name, |targets| {
        for service in &services {
            let at = targets
                .services
                .iter()
                .position(|held| held.name.eq_ignore_ascii_case(service));
            let at = at.ok_or_else(|| {
                not_found(
                    "service",
                    service,
                    targets.services.iter().map(|held| held.name.as_str()),
                )
            })?;
            targets.services.remove(at);
        }
        for file in &vex {
            let at = targets
                .vex
                .iter()
                .position(|held| held == file)
                .ok_or_else(|| {
                    not_found("VEX file", file, targets.vex.iter().map(String::as_str))
                })?;
            targets.vex.remove(at);
        }
        if targets.services.is_empty() {
            Err(invalid(
                "That would leave no service. Remove the whole profile instead.".into(),
            ))
        } else {
            Ok(())
        }
    })?;
    Ok(format!(
        "{name} has {}.",
        counted(targets.services.len(), "service")
    ))
}

fn list(desk: &Desk, as_json: bool) -> Result<Result<ExitCode, String>, ToolError> {
    let all = desk
        .profiles()?
        .into_iter()
        .map(|profile| Ok((desk.targets(&profile)?, profile.name)))
        .collect::<Result<Vec<_>, ToolError>>()?;
    let rows = all.iter().flat_map(|(targets, name)| {
        let services = targets
            .services
            .iter()
            .map(|service| [name.clone(), service.name.clone(), service.paths.join(", ")]);
        services.chain(
            targets
                .vex
                .iter()
                .map(|file| [name.clone(), "(VEX)".to_owned(), file.clone()]),
        )
    });
    Ok(match (as_json, all.is_empty()) {
        (true, _) => Ok(print_json(
            &all.iter()
                .map(|(targets, name)| json!({"name": name, "services": targets.services, "vex": targets.vex}))
                .collect(),
        )),
        (_, true) => done("There are no profiles. Make one with `nvd-mcp profile add NAME SERVICE=PATH`."),
        _ => Ok(print_lines(&table(["Profile", "Service", "Paths"], rows))),
    })
}

async fn scan(service: &Service, name: Option<&str>) -> Result<ExitCode, ToolError> {
    let run = service
        .portfolio
        .start_run(
            name.map(str::to_owned),
            local_user(),
            Scanner::new(&service.source, Terminal),
        )
        .await?;
    service.portfolio.settled().await;
    service.portfolio.at_desk(false, |desk| {
        let (run, log) = (
            desk.run(Some(&run.id.to_string()), None)?,
            desk.log_lines(run.id, 0, u32::MAX.into())?,
        );
        let errors: Vec<_> = log.iter().filter(|line| line.level == "error").collect();
        let found = run
            .outline
            .as_ref()
            .map(|_| desk.report(&run))
            .transpose()?
            .map(|(report, _)| summary(&report));
        let printed = print_lines(
            &[
                vec![format!(
                    "{} of {}: {}",
                    run.id, run.profile.name, run.status
                )],
                found.unwrap_or_default(),
            ]
            .concat(),
        );
        errors.iter().for_each(|line| Terminal.fail(&line.message));
        Ok(if errors.is_empty() && run.outline.is_some() {
            printed
        } else {
            ExitCode::FAILURE
        })
    })
}
