//! The portfolio's tools. Those that answer from a run share its header, and a size limit.

pub mod advisory;
pub mod exposure;
mod fit;
pub mod history;
pub mod names;
pub mod plan;
pub mod runs;

use std::sync::Arc;

use fit::Pages;
use nvd_mcp_arguments::{DAY_MS, Moment};
use serde::Serialize;

use super::{Answer, Call};
use crate::{
    model::{
        error::ToolError,
        generated::records::{Freshness, Step},
        records::object,
    },
    portfolio::{Desk, marks::Marks, not_found, runs::Run},
    report::{Report, Service},
    text::words::excerpt,
};

const WARNINGS_SHOWN: usize = 6;
const WARNING_CHARACTERS: usize = 330;

/// Which run a call is about.
#[derive(Default)]
struct Which {
    profile: Option<String>,
    run_id: Option<String>,
    cursor: Option<String>,
}

/// One good run, open for questions.
struct Sitting<'a> {
    desk: &'a Desk<'a>,
    run: Run,
    report: Arc<Report>,
    pages: Pages,
}

impl Sitting<'_> {
    fn service(&self, name: &str) -> Result<&Service, ToolError> {
        let services = &self.report.services;
        let found = services
            .iter()
            .find(|service| service.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            not_found(
                &format!("service in {} named", self.run.id),
                name,
                services.iter().map(|service| service.name.as_str()),
            )
        })
    }

    fn steps(&self) -> Result<Vec<Step>, ToolError> {
        let marks = Marks::read(self.desk, &self.run)?;
        Ok(self
            .report
            .steps
            .iter()
            .map(|planned| marks.apply(planned))
            .collect())
    }
}

fn freshness(
    desk: &Desk,
    run: &Run,
    report: &Report,
    cached: bool,
) -> Result<Freshness, ToolError> {
    let (now, coverage) = (Moment::now(), report.coverage_of(&report.services));
    let newest = desk
        .runs(Some(&run.profile), None, 1)?
        .pop()
        .filter(|newest| newest.id != run.id);
    let age = now.since(report.scanned_at);
    let own = [
        (desk.targets(&run.profile)? != report.targets).then(|| {
            "The profile has changed since this run, which knows nothing of what was added. Call start_run.".to_owned()
        }),
        newest.map(|newest| {
            format!("This is from {}. The newest run is {}, whose status is {}.", run.id, newest.id, newest.status)
        }),
        desk.config().is_old(report.scanned_at).then(|| {
            format!(
                "This run is {:.1} days old, so newer advisories and changes are missing. Call start_run.",
                age as f64 / DAY_MS as f64
            )
        }),
        (coverage.failed_service_count > 0).then(|| {
            "The services in coverage.failed_services could not be read, and are not clean. See get_run_logs."
                .to_owned()
        }),
    ];
    let all = own
        .into_iter()
        .flatten()
        .chain(report.failures.iter().chain(&report.warnings).cloned());
    let mut warnings: Vec<_> = all
        .map(|warning| excerpt(&warning, WARNING_CHARACTERS))
        .collect();
    if warnings.len() > WARNINGS_SHOWN {
        let more = warnings.drain(WARNINGS_SHOWN - 1..).count();
        warnings.push(format!("There are {more} more warnings. See get_run_logs."));
    }
    Ok(Freshness {
        profile: run.profile.name.clone(),
        run_id: run.id.to_string(),
        scanned_at: report.scanned_at.to_string(),
        data_as_of: report.data_as_of.to_string(),
        served_at: now.to_string(),
        cached,
        coverage,
        warnings,
        truncated: false,
    })
}

async fn about_run<T: Serialize>(
    call: &Call<'_>,
    which: Which,
    answer: impl FnOnce(&mut Sitting) -> Result<T, ToolError> + Send + 'static,
) -> Result<Answer, ToolError> {
    let (
        tool,
        Which {
            profile,
            run_id,
            cursor,
        },
    ) = (call.tool, which);
    let job = move |desk: &Desk| {
        let run = desk.run(
            cursor
                .as_deref()
                .and_then(Pages::subject_of)
                .or(run_id.as_deref()),
            profile.as_deref(),
        )?;
        let (report, cached) = desk.report(&run)?;
        let header = object(&freshness(desk, &run, &report, cached)?);
        let pages = Pages::new(tool, &header, &run.id.to_string(), cursor.as_deref())?;
        let mut sitting = Sitting {
            desk,
            run,
            report,
            pages,
        };
        let body = object(&answer(&mut sitting)?);
        sitting.pages.fit(body.into_iter().chain(header).collect())
    };
    call.service
        .portfolio
        .with(tool.effect == crate::model::catalog::Effect::Write, job)
        .await
        .map(Answer::plain)
}

/// For a tool that needs no good run.
async fn at_desk<T: Serialize>(
    call: &Call<'_>,
    answer: impl FnOnce(&Desk) -> Result<T, ToolError> + Send + 'static,
) -> Result<Answer, ToolError> {
    call.service
        .portfolio
        .with(false, move |desk| {
            answer(desk).map(|answer| object(&answer))
        })
        .await
        .map(Answer::plain)
}
