//! Profiles and runs themselves.

use std::{fs, io::Write};

use serde_json::Map;

use super::{at_desk, fit::Pages};
use crate::{
    host::progress::Progress,
    model::{
        error::{Code, ToolError},
        generated::{arguments::*, records::*},
        records::object,
    },
    portfolio::{
        Desk,
        runs::{self, RUNNING, RunId},
    },
    report::formats::Format,
    scan::Scanner,
    tools::{Answer, Call},
};

const INLINE_BYTES: usize = 32 << 10;

impl From<runs::Run> for Run {
    fn from(run: runs::Run) -> Self {
        let (totals, coverage) = run
            .outline
            .map(|outline| (outline.totals, outline.coverage))
            .unzip();
        Self {
            run_id: run.id.to_string(),
            profile: run.profile.name,
            status: run.status,
            started_at: run.started_at.to_string(),
            started_by: run.started_by,
            finished_at: run.finished_at.map(|at| at.to_string()),
            error: run.error,
            artifacts: Format::all()
                .into_iter()
                .filter(|_| totals.is_some())
                .map(|format| format.file_name().to_owned())
                .collect(),
            totals,
            coverage,
            running_run_id: None,
        }
    }
}

pub async fn list_profiles(call: &mut Call<'_>, _: ListProfilesArgs) -> Result<Answer, ToolError> {
    at_desk(call, |desk| {
        let brief = |profile| {
            let latest_run_id = desk
                .good_runs(&profile, None, 1)?
                .pop()
                .map(|run| run.id.to_string());
            Ok(ProfileBrief {
                service_count: desk.targets(&profile)?.services.len() as u64,
                name: profile.name,
                latest_run_id,
            })
        };
        Ok(ProfileList {
            profiles: desk
                .profiles()?
                .into_iter()
                .map(brief)
                .collect::<Result<_, ToolError>>()?,
        })
    })
    .await
}

pub async fn get_profile(call: &mut Call<'_>, args: GetProfileArgs) -> Result<Answer, ToolError> {
    let mut pages = Pages::new(call.tool, &Map::new(), "services", args.cursor.as_deref())?;
    at_desk(call, move |desk| {
        let profile = desk.profile(Some(&args.name))?;
        let targets = desk.targets(&profile)?;
        let service_count = targets.services.len() as u64;
        let (services, next_cursor) =
            pages.take(targets.services.into_iter().enumerate(), u64::MAX);
        Ok(ProfileDetail {
            name: profile.name,
            service_count,
            services,
            vex: targets.vex,
            next_cursor,
        })
    })
    .await
}

pub async fn list_runs(call: &mut Call<'_>, args: ListRunsArgs) -> Result<Answer, ToolError> {
    let pages = Pages::new(call.tool, &Map::new(), "runs", args.cursor.as_deref())?;
    at_desk(call, move |desk| {
        let profile = args
            .profile
            .as_deref()
            .map(|name| desk.profile(Some(name)))
            .transpose()?;
        let mut runs = desk.runs(
            profile.as_ref(),
            args.cursor.map(|_| RunId(pages.start as i64)),
            args.limit.value + 1,
        )?;
        let next_cursor = (runs.len() as u64 > args.limit.value)
            .then(|| runs.pop())
            .flatten()
            .map(|next| pages.cursor(next.id.0 as usize));
        Ok(RunList {
            runs: runs.into_iter().map(Run::from).collect(),
            next_cursor,
        })
    })
    .await
}

pub async fn get_latest_run(
    call: &mut Call<'_>,
    args: GetLatestRunArgs,
) -> Result<Answer, ToolError> {
    at_desk(call, move |desk| {
        let profile = desk.profile(args.profile.as_deref())?;
        let newest = desk.runs(Some(&profile), None, 1)?.pop();
        let running_run_id = newest
            .as_ref()
            .filter(|run| run.status == RUNNING)
            .map(|run| run.id.to_string());
        let run = newest
            .filter(|_| args.include_unfinished)
            .map_or_else(|| desk.run(None, Some(&profile.name)), Ok)?;
        Ok(Run {
            running_run_id,
            ..run.into()
        })
    })
    .await
}

pub async fn get_run(call: &mut Call<'_>, args: GetRunArgs) -> Result<Answer, ToolError> {
    at_desk(call, move |desk| {
        desk.run(Some(&args.run_id), None).map(Run::from)
    })
    .await
}

pub async fn start_run(call: &mut Call<'_>, args: StartRunArgs) -> Result<Answer, ToolError> {
    let run = call
        .service
        .portfolio
        .start_run(
            args.profile,
            call.who(),
            Scanner::new(&call.service.source, Progress::Log),
        )
        .await?;
    Ok(Answer::plain(object(&Run::from(run))))
}

pub async fn list_events(call: &mut Call<'_>, args: ListEventsArgs) -> Result<Answer, ToolError> {
    let mut pages = Pages::new(call.tool, &Map::new(), "events", None)?;
    at_desk(call, move |desk| {
        let profile = args
            .profile
            .as_deref()
            .map(|name| desk.profile(Some(name)))
            .transpose()?;
        let later = desk.events(profile.as_ref(), args.after.value, args.limit.value + 1)?;
        let (events, more) = pages.take(later.into_iter().enumerate(), args.limit.value);
        Ok(EventList {
            next_after: events.last().map_or(args.after.value, |event| event.id),
            has_more: more.is_some(),
            events,
        })
    })
    .await
}

pub async fn get_run_logs(call: &mut Call<'_>, args: GetRunLogsArgs) -> Result<Answer, ToolError> {
    let tool = call.tool;
    at_desk(call, move |desk| {
        let (run, limit) = (desk.run(Some(&args.run_id), None)?, args.limit.value);
        let mut pages = Pages::new(
            tool,
            &Map::new(),
            &run.id.to_string(),
            args.cursor.as_deref(),
        )?;
        let start = pages.start;
        let (lines, next_cursor) = pages.take(
            (start..).zip(desk.log_lines(run.id, start as u64, limit + 1)?),
            limit,
        );
        let prev_cursor = (start > 0).then(|| pages.cursor(start.saturating_sub(limit as usize)));
        Ok(RunLog {
            run_id: run.id.to_string(),
            status: run.status,
            lines,
            next_cursor,
            prev_cursor,
        })
    })
    .await
}

pub async fn download_artifact(
    call: &mut Call<'_>,
    args: DownloadArtifactArgs,
) -> Result<Answer, ToolError> {
    let (format, lender) = (
        Format::named(&args.path).ok_or_else(ToolError::internal)?,
        call.caller.lender.clone(),
    );
    at_desk(call, move |desk| {
        let run = desk.run(Some(&args.run_id), None)?;
        let bytes = desk.file(&run, &args.path)?;
        let (content, (url, expires_at)) = match lender {
            _ if bytes.len() <= INLINE_BYTES => (
                Some(String::from_utf8_lossy(&bytes).into_owned()),
                (None, None),
            ),
            Some(lender) => (
                None,
                lender(run.id, format).map(|(url, until)| (Some(url), Some(until.to_string())))?,
            ),
            None => (None, (Some(saved(desk, run.id, &args.path, &bytes)?), None)),
        };
        let (run_id, media_type, size_bytes) = (
            run.id.to_string(),
            format.media_type().to_owned(),
            bytes.len() as u64,
        );
        Ok(Artifact {
            run_id,
            path: args.path,
            media_type,
            size_bytes,
            content,
            url,
            expires_at,
        })
    })
    .await
}

/// As a file's URL.
fn saved(desk: &Desk, run: RunId, name: &str, bytes: &[u8]) -> Result<String, ToolError> {
    let state = desk
        .config()
        .places
        .portfolio
        .as_ref()
        .ok_or_else(ToolError::internal)?;
    let folder = state.with_extension("artifacts");
    let (file, save) = (folder.join(format!("{run}-{name}")), |file| {
        fs::create_dir_all(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(bytes)?;
        draft.persist(file).map_err(std::io::Error::from)
    });
    save(&file).map_err(|error| {
        ToolError::new(
            Code::StateUnavailable,
            format!(
                "{} cannot be written ({error}). Check its disk.",
                file.display()
            ),
        )
    })?;
    url::Url::from_file_path(&file)
        .map(String::from)
        .map_err(|()| ToolError::internal())
}
