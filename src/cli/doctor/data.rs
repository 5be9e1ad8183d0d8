//! The files, and how old what they hold is.

use std::path::Path;

use nvd_mcp_arguments::Moment;

use super::{Diagnosis, State};
use crate::{
    host::{
        config::{Config, Mode},
        state::StateFile,
    },
    mirror::{self, Snapshot, Table},
    model::age::is_in_future,
    text::words::counted,
    tools::Service,
};

pub async fn all(service: &Service) -> Vec<(&'static str, Diagnosis)> {
    let (config, places) = (&service.config, &service.config.places);
    if config.mode == Mode::Demo {
        return vec![(
            "Files and data",
            (
                State::Skipped,
                "The demo answers from its built-in sample.".into(),
            ),
        )];
    }
    let mut checks = vec![(
        "Data directory",
        folder(places.mirror.as_deref().and_then(Path::parent)),
    )];
    let mut troubles = Vec::new();
    if places.cache.as_ref().is_some_and(|file| file.exists()) {
        troubles = service.source.cache_troubles().await;
    }
    checks.push((
        "Cache",
        file(places.cache.as_deref(), troubles.into_iter().next()),
    ));
    let quick_check = |state: &mut rusqlite::Connection| {
        state.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))
    };
    let verdict = config
        .require_state()
        .and_then(|()| StateFile::new(config).read(quick_check));
    let damage = |verdict: Option<String>| {
        verdict
            .filter(|said| said != "ok")
            .map(|_| "It is damaged. Restore it from a backup.".into())
    };
    checks.push((
        "State file",
        file(places.state.as_deref(), verdict.map_or_else(Some, damage)),
    ));
    match service
        .source
        .read_mirror(|snapshot: &Snapshot| snapshot.verify().map(|()| snapshot.state.clone()))
        .await
    {
        Ok(state) => checks.extend(
            ages(&state.unwrap_or_default(), config)
                .into_iter()
                .map(|diagnosis| ("Mirror", diagnosis)),
        ),
        Err(problem) => checks.push(("Mirror", (State::Failed, problem))),
    }
    checks
}

fn folder(folder: Option<&Path>) -> Diagnosis {
    let Some(folder) = folder else {
        return (
            State::Failed,
            "There is none, so nothing is kept. Set DATA_DIRECTORY.".into(),
        );
    };
    match folder
        .ancestors()
        .find(|nearest| nearest.exists())
        .map(tempfile::tempfile_in)
    {
        Some(Ok(_)) => (State::Fine, format!("{} can be written.", folder.display())),
        failure => {
            let cause = failure
                .and_then(Result::err)
                .map_or(String::new(), |error| format!(" ({})", error.kind()));
            (
                State::Failed,
                format!(
                    "{} cannot be written{cause}. Check its owner, or set DATA_DIRECTORY.",
                    folder.display()
                ),
            )
        }
    }
}

fn file(file: Option<&Path>, trouble: Option<String>) -> Diagnosis {
    match (trouble, file.filter(|file| file.exists())) {
        (Some(trouble), _) => (State::Failed, trouble),
        (_, Some(file)) => (State::Fine, format!("{} opens.", file.display())),
        _ => (State::Fine, "There is none yet.".into()),
    }
}

fn ages(state: &mirror::State, config: &Config) -> Vec<Diagnosis> {
    let remedy = if config.mode == Mode::Online {
        "Run `nvd-mcp sync`."
    } else {
        "Run `nvd-mcp import` with current files."
    };
    let aged = |what: String, as_of: Moment, is_old: bool| match is_old {
        true if is_in_future(as_of) => {
            let day = as_of.day();
            (
                State::Failed,
                format!(
                    "{what} as of {day}, in the future, so the age is unknown. Check the clock. {remedy}"
                ),
            )
        }
        true => (
            State::Failed,
            format!(
                "{what} as of {}, so anything newer is missing. {remedy}",
                as_of.day()
            ),
        ),
        false => (State::Fine, format!("{what} as of {}.", as_of.day())),
    };
    let cves = state.holding(Table::Cves);
    let mut found = vec![match (cves.whole, counted(cves.records, "CVE")) {
        (Some(whole), count) => aged(count, whole.as_of, config.is_old(whole.as_of)),
        (None, _) if cves.records == 0 && config.mode == Mode::Online => (
            State::Fine,
            "It has no CVEs, so NVD is asked. `nvd-mcp sync` loads them, for speed and offline use.".into(),
        ),
        (None, count) => (State::Doubtful, format!("It is incomplete, with {count}. {remedy}")),
    }];
    for (name, edition) in [("KEV", &state.kev), ("EPSS", &state.epss)] {
        let lacking = || {
            cves.whole
                .map(|_| (State::Doubtful, format!("{name} is not loaded. {remedy}")))
        };
        found.extend(
            edition
                .as_ref()
                .map(|held| aged(name.into(), held.released, held.is_old()))
                .or_else(lacking),
        );
    }
    found.extend(state.archives.iter().map(|(name, held)| {
        let (verdict, text) = aged(
            format!("OSV's {name} advisories"),
            held.as_of,
            config.is_old(held.as_of),
        );
        // A scan refreshes them by itself.
        (
            if verdict == State::Failed && config.mode == Mode::Online {
                State::Doubtful
            } else {
                verdict
            },
            text,
        )
    }));
    found.extend(
        state
            .notices_of_unused()
            .into_iter()
            .map(|notice| (State::Failed, notice)),
    );
    let left_out = Table::ALL
        .into_iter()
        .filter_map(|table| state.notice_of_left_out(table));
    found.extend(left_out.map(|notice| (State::Doubtful, notice)));
    let problems = state.last_sync.iter().flat_map(|last| &last.problems);
    found.extend(problems.map(|problem| (State::Doubtful, format!("In the last sync: {problem}"))));
    found
}
