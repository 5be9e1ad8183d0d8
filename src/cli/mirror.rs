//! `nvd-mcp sync`, `import` and `export`: the commands that fill the mirror or copy it out.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{Args, Subcommand};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::{
    error::{CommandError, CommandResult},
    status,
    team_client::{self, TeamError},
};
use crate::{
    feeds::{
        bundle, export, import,
        sync::{self, RuntimeBridge, TeamServer},
    },
    host::{
        config::{BaseUrl, Config, Mode},
        progress::Progress::Terminal,
        store::StoreError,
    },
    mirror::{DamageCheck, LoadError, Mirror, Writer},
    model::Ecosystem,
    portfolio::{Portfolio, StateAccess},
    scan,
    text::words::distinct,
    tools::Service,
    upstream::limiter::RequestPriority,
};

const SYNC_AFTER_HELP: &str = "Examples:
  nvd-mcp sync
  nvd-mcp sync --osv npm,PyPI
  nvd-mcp sync --from https://nvd.example.org";

const IMPORT_AFTER_HELP: &str = "Example:
  nvd-mcp import feeds/ known_exploited_vulnerabilities.json npm/all.zip";

const EXPORT_AFTER_HELP: &str = "Example:
  nvd-mcp export /media/stick/nvd";

/// The ecosystems in one value of `--osv`. Without this alias, clap would take the `Vec` for
/// several values.
type EcosystemList = Vec<Ecosystem>;

#[derive(Subcommand)]
pub enum MirrorCommand {
    /// Download all CVEs, the CPE dictionary, KEV and EPSS into a local mirror, or update it
    #[command(after_help = SYNC_AFTER_HELP)]
    Sync(SyncFlags),

    /// Load files into the mirror, without a network
    #[command(after_help = IMPORT_AFTER_HELP)]
    Import {
        /// NVD feeds or API replies, JSON Lines of records, KEV, EPSS or OSV's all.zip; plain, gz,
        /// zip or tar.gz; or a folder of them
        #[arg(id = "path", value_name = "FILE", required = true)]
        paths: Vec<PathBuf>,
    },

    /// Write the mirror as files for import
    #[command(after_help = EXPORT_AFTER_HELP)]
    Export {
        /// Made if it does not exist
        #[arg(id = "path", value_name = "DIR")]
        folder: PathBuf,
    },
}

#[derive(Args)]
pub struct SyncFlags {
    /// Also mirror the CPE match criteria (a download of about 900 MB), from now on
    #[arg(long)]
    matches: bool,

    /// Also mirror OSV's advisories for these, such as Go,Maven,npm, from now on
    #[arg(long, value_name = "A,B", value_parser = Ecosystem::parse_list)]
    osv: Vec<EcosystemList>,

    /// Check the mirror for damage, and load every feed again
    #[arg(long)]
    full: bool,

    /// Take everything from this team server, with the key in NVD_MCP_KEY
    #[arg(long, value_name = "URL", value_parser = parse_team_url)]
    from: Option<BaseUrl>,
}

/// Reads a team server's address, also as an MCP client's configuration has it.
fn parse_team_url(typed: &str) -> Result<BaseUrl, String> {
    let typed = typed.trim().trim_end_matches('/');
    let root = ["/v1/mcp", bundle::PATH, "/v1"]
        .iter()
        .find_map(|path| typed.strip_suffix(path));
    BaseUrl::parse(root.unwrap_or(typed))
        .map_err(|reason| format!("it {reason}, such as https://nvd.example.org"))
}

#[derive(Debug, thiserror::Error)]
enum MirrorCommandError {
    #[error(transparent)]
    Team(#[from] TeamError),
    #[error("The sample cannot be changed. Leave out --demo.")]
    DemoIsReadOnly,
    #[error(
        "sync needs the network. Leave out --offline and unset NVD_MCP_OFFLINE, or use import."
    )]
    SyncWhileOffline,
    #[error("Stopped: {cause}. What was loaded before is kept.")]
    Stopped { cause: String },
    #[error("There is no mirror to export. Run `nvd-mcp sync` first.")]
    NothingToExport,
    #[error("The export to {folder} failed: {cause}. Check the folder and its disk.")]
    ExportUnwritable { folder: PathBuf, cause: String },
    #[error("The export failed: {cause}.")]
    ExportFailed { cause: String },
}

/// How a sync or an import went that ran to its end.
#[derive(Clone, Copy, PartialEq)]
enum Loaded {
    Everything,
    /// Some feed or file was not loaded, and the user has been told why.
    Partly,
}

impl MirrorCommand {
    /// Runs the command. A sync or an import ends by showing the mirror's status.
    pub async fn run(self, service: &Service) -> CommandResult {
        self.check_mode(service.config.mode)
            .map_err(CommandError::wrong_usage)?;
        let loaded = match self {
            Self::Sync(flags) => sync_mirror(service, flags).await?,
            Self::Import { paths } => import_paths(service, paths).await?,
            Self::Export { folder } => {
                let mirror = service.source.mirror.clone();
                let exported = run_blocking(move || Ok(export_to(&mirror, &folder))).await?;
                exported?;
                return Ok(ExitCode::SUCCESS);
            }
        };
        let printed = status::print(service).await?;
        match loaded {
            Loaded::Everything => Ok(printed),
            Loaded::Partly => Ok(ExitCode::FAILURE),
        }
    }

    fn check_mode(&self, mode: Mode) -> Result<(), MirrorCommandError> {
        match (self, mode) {
            (Self::Sync(_) | Self::Import { .. }, Mode::Demo) => {
                Err(MirrorCommandError::DemoIsReadOnly)
            }
            (Self::Sync(_), Mode::Offline) => Err(MirrorCommandError::SyncWhileOffline),
            _ => Ok(()),
        }
    }
}

/// Runs `work` on a thread of its own, which leaves the runtime free for its downloads.
async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, MirrorCommandError> {
    let outcome = spawn_blocking(work)
        .await
        .unwrap_or(Err(LoadError::Interrupted));
    outcome.map_err(|cause| MirrorCommandError::Stopped {
        cause: cause.to_string(),
    })
}

async fn sync_mirror(service: &Service, flags: SyncFlags) -> Result<Loaded, MirrorCommandError> {
    let upstream = service.source.upstream.clone();
    let portfolio = service.portfolio.clone();
    let bridge = RuntimeBridge::new(CancellationToken::new());
    let from = flags
        .from
        .map(|url| team_server(url, &service.config))
        .transpose()?;
    run_blocking(move || {
        let mut ecosystems = flags.osv.concat();
        ecosystems.extend(ecosystems_of_profiles(&portfolio));
        let options = sync::SyncOptions {
            keeps_imports: false,
            priority: RequestPriority::Call,
            adds_matches: flags.matches,
            is_full: flags.full,
            ecosystems: distinct(ecosystems),
            from,
        };
        let damage_check = if flags.full {
            DamageCheck::WholeFile
        } else {
            DamageCheck::StateOnly
        };
        let mut writer = Writer::wait_for(&upstream.config, damage_check, Terminal)?;
        let failures = sync::run(&mut writer, &upstream, &bridge, options)?;
        if failures.is_empty() {
            Ok(Loaded::Everything)
        } else {
            Ok(Loaded::Partly)
        }
    })
    .await
}

fn team_server(url: BaseUrl, config: &Config) -> Result<TeamServer, TeamError> {
    let authorization = team_client::authorization(config)?;
    Ok(TeamServer { url, authorization })
}

/// Lists the ecosystems that the profiles' files use. If the profiles cannot be read, it says so
/// and lists none, so that the rest is still synced.
fn ecosystems_of_profiles(portfolio: &Portfolio) -> Vec<Ecosystem> {
    let all_targets = portfolio.with_store_blocking(StateAccess::Read, |store| {
        let mut all_targets = Vec::new();
        for profile in store.profiles()? {
            all_targets.push(store.inputs_of(&profile)?);
        }
        Ok(all_targets)
    });
    match all_targets {
        Ok(all_targets) => all_targets
            .iter()
            .flat_map(|(targets, stored)| scan::ecosystems(targets, stored))
            .collect(),
        Err(error) => {
            Terminal.fail(&error.message);
            Vec::new()
        }
    }
}

async fn import_paths(
    service: &Service,
    paths: Vec<PathBuf>,
) -> Result<Loaded, MirrorCommandError> {
    let config = service.config.clone();
    run_blocking(move || {
        let mut writer = Writer::wait_for(&config, DamageCheck::StateOnly, Terminal)?;
        let mut loaded = Loaded::Everything;
        for path in &paths {
            if import_path(&mut writer, path)? == Loaded::Partly {
                loaded = Loaded::Partly;
            }
        }
        Ok(loaded)
    })
    .await
}

/// Imports a file, or each file in a folder. A bad file does not stop the others, but a failure of
/// the mirror does.
fn import_path(writer: &mut Writer, path: &Path) -> Result<Loaded, LoadError> {
    let files = match import::files_at(path) {
        Ok(files) => files,
        Err(error) => {
            say_not_loaded(path, format!("the folder cannot be read ({error})"));
            return Ok(Loaded::Partly);
        }
    };
    if files.is_empty() {
        say_not_loaded(path, "the folder has no files");
        return Ok(Loaded::Partly);
    }
    let mut loaded = Loaded::Everything;
    for file in files {
        let name = file.display().to_string();
        // The bar goes at the end of this statement, before anything else is printed.
        let outcome = import::file(writer, &file, &Terminal.bar(&name));
        match outcome {
            Ok(summary) => Terminal.say(&format!("{name}: {summary}")),
            Err(LoadError::Refused(reason)) => {
                say_not_loaded(&file, reason);
                loaded = Loaded::Partly;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(loaded)
}

fn say_not_loaded(path: &Path, reason: impl Display) {
    Terminal.fail(&format!("{} was not loaded: {reason}.", path.display()));
}

fn export_to(mirror: &Mirror, folder: &Path) -> Result<(), MirrorCommandError> {
    let say_written = |name: &str, count| {
        Terminal.say(&format!("{}: {count} records", folder.join(name).display()));
    };
    let has_exported = mirror.read(|snapshot| {
        // The file exists, but nothing was ever loaded into it.
        if snapshot.state.generation == 0 {
            return Ok(false);
        }
        for notice in snapshot.state.notices_of_unused() {
            Terminal.say(&notice);
        }
        export::run(snapshot, folder, &say_written)?;
        Ok(true)
    });
    match has_exported {
        Ok(Some(true)) => Ok(()),
        Ok(Some(false) | None) => Err(MirrorCommandError::NothingToExport),
        Err(StoreError::Io(error)) => Err(MirrorCommandError::ExportUnwritable {
            folder: folder.to_owned(),
            cause: error.to_string(),
        }),
        Err(error) => Err(MirrorCommandError::ExportFailed {
            cause: LoadError::Store(error).to_string(),
        }),
    }
}
