//! `sync`, `import` and `export`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::switch;
use crate::{
    feeds::{
        export, import,
        sync::{self, Bridge, Options},
    },
    host::{
        config::{Config, Mode},
        progress::Progress::Terminal,
        store::StoreError,
    },
    mirror::{Mirror, Problem, Writer},
    model::Ecosystem,
    portfolio::Portfolio,
    scan,
    tools::Service,
    upstream::{Upstream, limiter::Priority},
};

pub enum Job {
    Sync(Options),
    Import(Vec<PathBuf>),
    Export(PathBuf),
}

pub fn commands() -> [Command; 3] {
    let path = |name: &'static str| {
        Arg::new("path")
            .value_name(name)
            .required(true)
            .value_parser(value_parser!(PathBuf))
    };
    [
        Command::new("sync")
            .about("Download all CVEs, the CPE dictionary, KEV and EPSS into a local mirror, or update it")
            .after_help("Examples:\n  nvd-mcp sync\n  nvd-mcp sync --osv npm,PyPI")
            .arg(switch("matches", "Also mirror the CPE match criteria (a download of about 900 MB), from now on"))
            .arg(Arg::new("osv").long("osv").value_name("A,B").action(ArgAction::Append).value_parser(Ecosystem::listed).help("Also mirror OSV's advisories for these, such as Go,Maven,npm, from now on"))
            .arg(switch("full", "Check the mirror for damage, and load every feed again")),
        Command::new("import")
            .about("Load files into the mirror, without a network")
            .after_help("Example:\n  nvd-mcp import feeds/ known_exploited_vulnerabilities.json npm/all.zip")
            .arg(path("FILE").num_args(1..).help(
                "NVD feeds or API replies, JSON Lines of records, KEV, EPSS or OSV's all.zip; plain, gz, zip or tar.gz; or a folder of them",
            )),
        Command::new("export").about("Write the mirror as files for import").after_help("Example:\n  nvd-mcp export /media/stick/nvd").arg(path("DIR").help("Made if it does not exist")),
    ]
}

impl Job {
    pub fn requested(name: &str, given: &ArgMatches) -> Self {
        let paths = || {
            given
                .get_many::<PathBuf>("path")
                .into_iter()
                .flatten()
                .cloned()
        };
        match name {
            "import" => Self::Import(paths().collect()),
            "export" => Self::Export(paths().collect()),
            _ => Self::Sync(Options {
                priority: Priority::Call,
                adds_matches: given.get_flag("matches"),
                is_full: given.get_flag("full"),
                ecosystems: given
                    .get_many::<Vec<Ecosystem>>("osv")
                    .into_iter()
                    .flatten()
                    .flatten()
                    .copied()
                    .collect(),
            }),
        }
    }

    pub async fn run(self, service: &Service) -> ExitCode {
        let refusal = match (&self, service.config.mode) {
            (Self::Sync(_) | Self::Import(_), Mode::Demo) => {
                Some("The sample cannot be changed. Leave out --demo.")
            }
            (Self::Sync(_), Mode::Offline) => Some(
                "sync needs the network. Leave out --offline and unset NVD_MCP_OFFLINE, or use import.",
            ),
            _ => None,
        };
        if let Some(refusal) = refusal {
            Terminal.fail(refusal);
            return ExitCode::from(super::WRONG_USAGE);
        }
        let shows_status = !matches!(self, Self::Export(_));
        let (mirror, upstream) = (
            service.source.mirror.clone(),
            service.source.upstream.clone(),
        );
        let (bridge, portfolio) = (
            Bridge::new(CancellationToken::new()),
            service.portfolio.clone(),
        );
        let work = move || match self {
            Self::Sync(mut options) => {
                options.ecosystems.extend(needed_by_profiles(&portfolio));
                sync_now(&upstream, &bridge, options)
            }
            Self::Import(paths) => import_all(&upstream.config, &paths),
            Self::Export(folder) => Ok(export_to(&mirror, &folder)),
        };
        let is_done = match spawn_blocking(work).await.unwrap_or(Err(Problem::Stopped)) {
            Ok(is_done) => is_done,
            Err(problem) => {
                Terminal.fail(&format!(
                    "Stopped: {problem}. What was loaded before is kept."
                ));
                return ExitCode::FAILURE;
            }
        };
        let shown = if shows_status {
            super::status::print(service).await
        } else {
            ExitCode::SUCCESS
        };
        if is_done { shown } else { ExitCode::FAILURE }
    }
}

fn needed_by_profiles(portfolio: &Portfolio) -> Vec<Ecosystem> {
    let targets = portfolio.at_desk(false, |desk| {
        desk.profiles()?
            .iter()
            .map(|profile| desk.targets(profile))
            .collect::<Result<Vec<_>, _>>()
    });
    targets
        .inspect_err(|error| Terminal.fail(&error.message))
        .iter()
        .flatten()
        .flat_map(scan::ecosystems)
        .collect()
}

fn sync_now(upstream: &Arc<Upstream>, bridge: &Bridge, options: Options) -> Result<bool, Problem> {
    let problems = sync::run(
        &mut Writer::wait_for(&upstream.config, options.is_full, Terminal)?,
        upstream,
        bridge,
        options,
    )?;
    Ok(problems.is_empty())
}

/// A bad file does not stop the others.
fn import_all(config: &Config, paths: &[PathBuf]) -> Result<bool, Problem> {
    let (mut writer, mut is_done) = (Writer::wait_for(config, false, Terminal)?, true);
    let mut refuse = |path: &Path, problem: &str| {
        Terminal.fail(&format!("{} was not loaded: {problem}.", path.display()));
        is_done = false;
    };
    for path in paths {
        let files = import::files_at(path)
            .inspect_err(|error| refuse(path, &format!("the folder cannot be read ({error})")));
        if files.as_ref().is_ok_and(Vec::is_empty) {
            refuse(path, "the folder has no files");
        }
        for file in files.unwrap_or_default() {
            let name = file.display().to_string();
            let outcome = import::file(&mut writer, &file, &Terminal.bar(&name));
            match outcome {
                Ok(account) => Terminal.say(&format!("{name}: {account}")),
                Err(Problem::Input(problem)) => refuse(&file, &problem),
                Err(other) => return Err(other),
            }
        }
    }
    Ok(is_done)
}

fn export_to(mirror: &Mirror, folder: &Path) -> bool {
    let written = |name: &str, count| {
        Terminal.say(&format!("{}: {count} records", folder.join(name).display()))
    };
    let exported = mirror.read(|snapshot| match snapshot.state.generation {
        0 => Ok(None),
        _ => {
            snapshot
                .state
                .notices_of_unused()
                .iter()
                .for_each(|notice| Terminal.say(notice));
            export::run(snapshot, folder, &written).map(Some)
        }
    });
    Terminal.fail(&match exported.map(Option::flatten) {
        Ok(Some(())) => return true,
        Ok(None) => "There is no mirror to export. Run `nvd-mcp sync` first.".to_owned(),
        Err(StoreError::Io(error)) => {
            format!(
                "The export to {} failed: {error}. Check the folder and its disk.",
                folder.display()
            )
        }
        Err(error) => format!("The export failed: {}.", Problem::Store(error)),
    });
    false
}
