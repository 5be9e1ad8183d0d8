//! The tools about profiles and runs themselves, which need no good run to answer from.

use nvd_mcp_arguments::Moment;

use super::{
    answer_from_store,
    artifacts::artifact,
    pager::{Pager, UNTIL_FULL},
};
use crate::{
    host::progress::Progress,
    model::{
        error::ToolError,
        generated::{
            arguments::{
                DownloadArtifactArgs, GetLatestRunArgs, GetProfileArgs, GetRunArgs, GetRunLogsArgs,
                ListEventsArgs, ListProfilesArgs, ListRunsArgs, StartRunArgs,
            },
            enums::RunStatus,
            records::{
                EventList, ProfileBrief, ProfileDetail, ProfileList, Run as RunRecord, RunList,
                RunLog,
            },
        },
        records::object,
    },
    portfolio::{
        PortfolioStore,
        profiles::Profile,
        runs::{Run, RunId},
    },
    report::formats::ArtifactKind,
    scan::Scanner,
    tools::{Answer, Call},
};

impl From<Run> for RunRecord {
    fn from(run: Run) -> Self {
        let mut record = Self {
            run_id: run.id.to_string(),
            profile: run.profile.name,
            status: run.status,
            started_at: run.started_at.to_string(),
            started_by: run.started_by,
            finished_at: run.finished_at.map(|moment| moment.to_string()),
            error: run.error,
            ..Self::default()
        };
        if let Some(outline) = run.outline {
            record.totals = Some(outline.totals);
            record.coverage = Some(outline.coverage);
            record.artifacts = ArtifactKind::all()
                .filter(|_| !run.is_thinned)
                .map(|format| format.file_name().to_owned())
                .collect();
        }
        record
    }
}

/// Returns the profile that an optional filter names, or `None` if it was not given.
fn profile_filter(
    store: &PortfolioStore,
    name: Option<&str>,
) -> Result<Option<Profile>, ToolError> {
    name.map(|name| store.profile(Some(name))).transpose()
}

/// Lists the profiles, each with its last good run.
pub async fn list_profiles(call: &mut Call<'_>, _: ListProfilesArgs) -> Result<Answer, ToolError> {
    answer_from_store(call, |store| {
        let mut profiles = Vec::new();
        for profile in store.profiles()? {
            let last_good_run = store.last_good_run(&profile)?;
            profiles.push(ProfileBrief {
                service_count: store.targets(&profile)?.services.len() as u64,
                name: profile.name,
                latest_run_id: last_good_run.map(|run| run.id.to_string()),
            });
        }
        Ok(ProfileList { profiles })
    })
    .await
}

/// Gives a page of a profile's services, and its VEX files.
pub async fn get_profile(call: &mut Call<'_>, args: GetProfileArgs) -> Result<Answer, ToolError> {
    let mut pager = Pager::new(call.tool, "services", args.cursor.as_deref())?;
    answer_from_store(call, move |store| {
        let profile = store.profile(Some(&args.name))?;
        let targets = store.targets_with_pushes(&profile, Moment::now())?;
        let service_count = targets.services.len() as u64;
        let page = pager.page(targets.services, UNTIL_FULL);
        Ok(ProfileDetail {
            name: profile.name,
            service_count,
            services: page.items,
            vex: targets.vex,
            due_days: targets.schedule.due_days,
            stale_after_days: targets.schedule.stale_after_days,
            next_cursor: page.next_cursor,
        })
    })
    .await
}

/// Gives a page of runs, newest first.
pub async fn list_runs(call: &mut Call<'_>, args: ListRunsArgs) -> Result<Answer, ToolError> {
    let pager = Pager::new(call.tool, "runs", args.cursor.as_deref())?;
    answer_from_store(call, move |store| {
        let profile = profile_filter(store, args.profile.as_deref())?;
        let limit = args.limit.value;
        // A position in this list is a run's id, so that a new run shifts nothing.
        let first_id = args.cursor.is_some().then(|| RunId(pager.start() as i64));
        let mut runs = store.runs(profile.as_ref(), first_id, limit + 1)?;
        let first_of_next_page = if runs.len() as u64 > limit {
            runs.pop()
        } else {
            None
        };
        Ok(RunList {
            runs: runs.into_iter().map(RunRecord::from).collect(),
            next_cursor: first_of_next_page.map(|run| pager.cursor_at(run.id.0 as usize)),
        })
    })
    .await
}

/// Gives the last good run, or on request the newest, and says whether a scan is running.
pub async fn get_latest_run(
    call: &mut Call<'_>,
    args: GetLatestRunArgs,
) -> Result<Answer, ToolError> {
    answer_from_store(call, move |store| {
        let profile = store.profile(args.profile.as_deref())?;
        let newest = store.newest_run(&profile)?;
        let running_run_id = newest
            .as_ref()
            .filter(|run| run.status == RunStatus::Running)
            .map(|run| run.id.to_string());
        let run = match newest {
            Some(run) if args.include_unfinished => run,
            _ => store.run(None, Some(&profile.name))?,
        };
        Ok(RunRecord {
            running_run_id,
            ..run.into()
        })
    })
    .await
}

/// Gives one run, whatever its status.
pub async fn get_run(call: &mut Call<'_>, args: GetRunArgs) -> Result<Answer, ToolError> {
    answer_from_store(call, move |store| {
        let run = store.run(Some(&args.run_id), None)?;
        Ok(RunRecord::from(run))
    })
    .await
}

/// Starts a scan in the background, and gives its run at once.
pub async fn start_run(call: &mut Call<'_>, args: StartRunArgs) -> Result<Answer, ToolError> {
    let scanner = Scanner::new(&call.service.source, Progress::Log);
    let portfolio = &call.service.portfolio;
    let run = portfolio
        .start_run(args.profile, &call.caller.actor(), scanner)
        .await?;
    Ok(Answer::plain(object(&RunRecord::from(run))))
}

/// Gives a page of the events after a given one, oldest first.
pub async fn list_events(call: &mut Call<'_>, args: ListEventsArgs) -> Result<Answer, ToolError> {
    let mut pager = Pager::new(call.tool, "events", None)?;
    answer_from_store(call, move |store| {
        let profile = profile_filter(store, args.profile.as_deref())?;
        let after = args.after.value;
        let limit = args.limit.value;
        // One event beyond the limit shows whether there are more.
        let page = pager.page(store.events(profile.as_ref(), after, limit + 1)?, limit);
        Ok(EventList {
            next_after: page.items.last().map_or(after, |event| event.id),
            has_more: page.next_cursor.is_some(),
            events: page.items,
        })
    })
    .await
}

/// Gives a page of a run's log.
pub async fn get_run_logs(call: &mut Call<'_>, args: GetRunLogsArgs) -> Result<Answer, ToolError> {
    let tool = call.tool;
    answer_from_store(call, move |store| {
        let run = store.run(Some(&args.run_id), None)?;
        let mut pager = Pager::new(tool, &run.id.to_string(), args.cursor.as_deref())?;
        let start = pager.start();
        let limit = args.limit.value;
        // One line beyond the limit shows whether there are more.
        let lines = store.log_lines(run.id, start as u64, limit + 1)?;
        let page = pager.page_by_position((start..).zip(lines), limit);
        let previous_start = start.saturating_sub(limit as usize);
        Ok(RunLog {
            run_id: run.id.to_string(),
            status: run.status,
            lines: page.items,
            next_cursor: page.next_cursor,
            prev_cursor: (start > 0).then(|| pager.cursor_at(previous_start)),
        })
    })
    .await
}

/// Gives one of a run's files, inline or as a URL.
pub async fn download_artifact(
    call: &mut Call<'_>,
    args: DownloadArtifactArgs,
) -> Result<Answer, ToolError> {
    let format = ArtifactKind::named(&args.path).ok_or_else(ToolError::internal)?;
    let issue_url = call.caller.link_issuer.clone();
    answer_from_store(call, move |store| {
        let run = store.run(Some(&args.run_id), None)?;
        artifact(store, &run, format, issue_url)
    })
    .await
}
