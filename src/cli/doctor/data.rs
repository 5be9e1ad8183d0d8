//! Checks the program's files, and the age of the data in the mirror.

use std::path::Path;

use super::{Check, Outcome};
use crate::{
    feeds::providers::{Freshness, PROVIDERS, Provider},
    host::{
        config::{Config, Mode},
        state::StateFile,
    },
    mirror::{Snapshot, State, Table},
    model::age::is_in_future,
    text::words::counted,
    tools::Service,
};

/// The name of every row about the mirror.
const MIRROR: &str = "Mirror";

/// Checks the data directory, the cache, the state file and the mirror.
pub async fn checks(service: &Service) -> Vec<Check> {
    let config = &service.config;
    if config.mode == Mode::Demo {
        let details = "The demo answers from its built-in sample.";
        return vec![Check::new("Files and data", Outcome::Skipped, details)];
    }
    let mut checks = vec![
        check_data_directory(config),
        check_cache(service).await,
        check_state_file(config),
    ];
    let verified_state = service.source.read_snapshot(|snapshot: &Snapshot| {
        snapshot.verify()?;
        Ok(snapshot.state.clone())
    });
    match verified_state.await {
        Ok(state) => checks.extend(check_mirror(&state.unwrap_or_default(), config)),
        Err(error) => checks.push(Check::new(MIRROR, Outcome::Failed, error)),
    }
    checks
}

/// Checks that the data directory can be written, without creating it.
fn check_data_directory(config: &Config) -> Check {
    const NAME: &str = "Data directory";
    let Some(folder) = config.paths.mirror.as_deref().and_then(Path::parent) else {
        let details = "There is none, so nothing is kept. Set DATA_DIRECTORY.";
        return Check::new(NAME, Outcome::Failed, details);
    };
    let path = folder.display();
    let nearest_existing = folder.ancestors().find(|ancestor| ancestor.exists());
    let cause = match nearest_existing.map(tempfile::tempfile_in) {
        Some(Ok(_)) => return Check::new(NAME, Outcome::Ok, format!("{path} can be written.")),
        Some(Err(error)) => format!(" ({})", error.kind()),
        None => String::new(),
    };
    let details =
        format!("{path} cannot be written{cause}. Check its owner, or set DATA_DIRECTORY.");
    Check::new(NAME, Outcome::Failed, details)
}

async fn check_cache(service: &Service) -> Check {
    const NAME: &str = "Cache";
    let path = service.config.paths.cache.as_deref();
    // Reading a cache that does not exist would create it.
    if path.is_some_and(Path::exists)
        && let Some(warning) = service.source.cache_warnings().await.first()
    {
        return Check::new(NAME, Outcome::Failed, warning);
    }
    sound_file(NAME, path)
}

fn check_state_file(config: &Config) -> Check {
    const NAME: &str = "State file";
    if let Err(error) = config.check_state_location() {
        return Check::new(NAME, Outcome::Failed, error);
    }
    let integrity: Result<Option<String>, _> = StateFile::new(config)
        .read(|state| state.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)));
    match integrity {
        Err(error) => Check::new(NAME, Outcome::Failed, error),
        Ok(Some(verdict)) if verdict != "ok" => Check::new(
            NAME,
            Outcome::Failed,
            "It is damaged. Restore it from a backup.",
        ),
        Ok(_) => sound_file(NAME, config.paths.state.as_deref()),
    }
}

/// Returns the row for a file in which no fault was found, or which does not exist yet.
fn sound_file(name: &'static str, path: Option<&Path>) -> Check {
    match path.filter(|path| path.exists()) {
        Some(path) => Check::new(name, Outcome::Ok, format!("{} opens.", path.display())),
        None => Check::new(name, Outcome::Ok, "There is none yet."),
    }
}

/// Checks the age of each source, and lists the mirror's own notices.
fn check_mirror(state: &State, config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    for provider in PROVIDERS.iter().filter(|each| !each.is_skipped(config)) {
        for freshness in (provider.freshness)(state, config) {
            checks.extend(check_freshness(provider, freshness, state, config.mode));
        }
    }
    for notice in state.notices_of_unused() {
        checks.push(Check::new(MIRROR, Outcome::Failed, notice));
    }
    for table in Table::ALL {
        if let Some(notice) = state.notice_of_left_out(table) {
            checks.push(Check::new(MIRROR, Outcome::Warning, notice));
        }
    }
    for failure in state.last_sync.iter().flat_map(|last| &last.problems) {
        let details = format!("In the last sync: {failure}");
        checks.push(Check::new(MIRROR, Outcome::Warning, details));
    }
    checks
}

/// Returns the row for one part of a source, or `None` if there is nothing to say about it.
fn check_freshness(
    provider: &Provider,
    freshness: Freshness,
    state: &State,
    mode: Mode,
) -> Option<Check> {
    let is_online = mode == Mode::Online;
    let remedy = if is_online {
        "Run `nvd-mcp sync`."
    } else {
        "Run `nvd-mcp import` with current files."
    };
    let check = match freshness {
        Freshness::Loaded {
            label,
            as_of,
            is_old,
            is_refreshed_by_scans,
        } => {
            let consequence = if is_in_future(as_of) {
                "in the future, so the age is unknown. Check the clock"
            } else {
                "so anything newer is missing"
            };
            let dated = format!("{label} as of {}", as_of.day());
            if !is_old {
                return Some(Check::new(MIRROR, Outcome::Ok, format!("{dated}.")));
            }
            let mends_itself = is_refreshed_by_scans && is_online;
            let outcome = if mends_itself || provider.catalog().is_some() {
                Outcome::Warning
            } else {
                Outcome::Failed
            };
            Check::new(MIRROR, outcome, format!("{dated}, {consequence}. {remedy}"))
        }
        // Until the CVEs are whole, their own row already says to sync.
        Freshness::NotLoaded if state.table_summary(Table::Cves).whole.is_none() => return None,
        Freshness::NotLoaded => Check::new(
            MIRROR,
            Outcome::Warning,
            format!("{} is not loaded. {remedy}", provider.name),
        ),
        Freshness::IncompleteCves { records: 0 } if is_online => {
            let details = "It has no CVEs, so NVD is asked. `nvd-mcp sync` loads them, for speed \
                and offline use.";
            Check::new(MIRROR, Outcome::Ok, details)
        }
        Freshness::IncompleteCves { records } => {
            let details = format!(
                "It is incomplete, with {}. {remedy}",
                counted(records, "CVE")
            );
            Check::new(MIRROR, Outcome::Warning, details)
        }
    };
    Some(check)
}
