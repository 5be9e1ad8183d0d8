//! What is on this machine, and how much of the quota is in use.

use std::sync::Arc;

use nvd_mcp_arguments::Moment;

use super::{Answer, Call};
use crate::{
    host::config::Mode,
    mirror::{Edition, Snapshot, State, Table},
    model::{
        age::is_in_future,
        error::ToolError,
        generated::{
            arguments::NvdStatusArgs,
            records::{LastSync, SourceStatus, Status},
        },
        nvd::View,
        records::object,
    },
};

pub const TOOL: &str = "nvd_status";

pub async fn nvd_status(call: &mut Call<'_>, _: NvdStatusArgs) -> Result<Answer, ToolError> {
    let (source, config) = (&call.service.source, &call.service.config);
    let read = source
        .read_mirror(|snapshot: &Snapshot| Ok((snapshot.state.clone(), snapshot.size_bytes()?)))
        .await;
    let is_unreadable = read.is_err();
    let (state, size_bytes) = read
        .inspect_err(|warning| call.warn(warning))
        .ok()
        .flatten()
        .unwrap_or_default();
    let whole = state.holding(Table::Cves).whole;
    let mode = match config.mode {
        Mode::Demo => "demo",
        Mode::Offline => "offline",
        Mode::Online if whole.is_some() => "mirror",
        Mode::Online => "live",
    };
    match whole {
        _ if config.mode == Mode::Demo || is_unreadable => {}
        Some(whole) if config.is_old(whole.as_of) => {
            call.warn("The mirror is old. Run `nvd-mcp sync`, or import newer feeds.");
        }
        Some(_) => {}
        None if state.is_from_elsewhere(Table::Cves) => {}
        None if state.holding(Table::Cves).records == 0 => call.warn("There is no mirror. `nvd-mcp sync` makes one."),
        None => call.warn("The mirror is incomplete, so it answers only with --offline. `nvd-mcp sync` completes it."),
    }
    let sources = sources(&state, config.mode);
    let of_unknown_age = sources
        .iter()
        .filter(|source| source.as_of.is_some() && source.age_seconds.is_none());
    let of_unknown_age: Vec<&str> = of_unknown_age.map(|source| source.name.as_str()).collect();
    if !of_unknown_age.is_empty() {
        call.warn(format!(
            "Dated in the future, so of unknown age and taken as old: {}. Check the clock, then sync or import again.",
            of_unknown_age.join(", ")
        ));
    }
    state
        .notices_of_unused()
        .into_iter()
        .for_each(|notice| call.warn(notice));
    Table::ALL
        .into_iter()
        .filter_map(|table| state.notice_of_left_out(table))
        .for_each(|notice| call.warn(notice));
    let status = Status {
        mode: mode.to_owned(),
        sources,
        size_bytes,
        last_sync: state.last_sync.clone().map(|last| LastSync {
            started_at: last.started_at.to_string(),
            finished: last.finished,
            problems: last.problems,
        }),
        quota: source.upstream.limiter.quota().await?,
    };
    Ok(Answer::one(Arc::new(View {
        fields: object(&status),
        notes: Vec::new(),
    })))
}

fn sources(state: &State, mode: Mode) -> Vec<SourceStatus> {
    let source = |name: &str, records, complete, as_of: Option<Moment>| SourceStatus {
        name: name.to_owned(),
        records,
        complete: complete && mode != Mode::Demo,
        as_of: as_of.map(|time| time.to_string()),
        age_seconds: as_of
            .filter(|time| !is_in_future(*time))
            .map(|time| u64::try_from(Moment::now().since(time) / 1000).unwrap_or(0)),
        missing_years: None,
    };
    let table = |table: Table| {
        let holding = state.holding(table);
        let (is_whole, has_any) = (holding.whole.is_some(), holding.records > 0);
        let lacks_years = table == Table::Cves && has_any && !is_whole && mode != Mode::Demo;
        SourceStatus {
            missing_years: lacks_years
                .then(|| state.missing_years().into_iter().map(u64::from).collect()),
            ..source(
                table.name(),
                holding.records,
                is_whole,
                (is_whole || has_any).then(|| holding.stored_time()),
            )
        }
    };
    let edition = |(name, edition): (&str, &Option<Edition>)| {
        let edition = edition.as_ref();
        source(
            name,
            edition.map_or(0, |edition| edition.records),
            edition.is_some_and(|edition| !edition.is_extract),
            edition.map(|edition| edition.released),
        )
    };
    let archives = state
        .archives
        .iter()
        .map(|(name, held)| source(&format!("osv:{name}"), held.records, true, Some(held.as_of)));
    Table::ALL
        .map(table)
        .into_iter()
        .chain([("kev", &state.kev), ("epss", &state.epss)].map(edition))
        .chain(archives)
        .collect()
}
