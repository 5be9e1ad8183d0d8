//! The portfolio's tools. Those that answer from a run share its header, and a size limit.

pub mod advisory;
mod artifacts;
pub mod exposure;
mod fit;
mod freshness;
pub mod history;
pub mod names;
mod pager;
pub mod plan;
pub mod runs;

use std::sync::Arc;

use serde::Serialize;

use self::{freshness::freshness, pager::Pager};
use super::{Answer, Call};
use crate::{
    model::{catalog::Effect, error::ToolError, generated::records::Step, records::object},
    portfolio::{PortfolioStore, StateAccess, not_found, runs::Run},
    report::{Report, Service},
};

/// The arguments by which a call says which run it is about.
struct RunSelector {
    profile: Option<String>,
    run_id: Option<String>,
    /// A cursor names the run that it walks, and overrides `run_id`.
    cursor: Option<String>,
}

impl RunSelector {
    /// Without a run's id, it selects the profile's last good run.
    fn new(profile: Option<String>, run_id: Option<String>) -> Self {
        Self {
            profile,
            run_id,
            cursor: None,
        }
    }

    fn with_cursor(self, cursor: Option<String>) -> Self {
        Self { cursor, ..self }
    }

    fn find(&self, store: &PortfolioStore) -> Result<Run, ToolError> {
        let run_of_cursor = self.cursor.as_deref().and_then(Pager::run_of_cursor);
        let run_id = run_of_cursor.or(self.run_id.as_deref());
        store.run(run_id, self.profile.as_deref())
    }
}

/// One good run with its report, for a handler to answer from.
struct OpenRun<'a> {
    store: &'a PortfolioStore<'a>,
    run: Run,
    report: Arc<Report>,
}

impl OpenRun<'_> {
    /// Returns the run's service of this name, in any case.
    fn service(&self, name: &str) -> Result<&Service, ToolError> {
        let services = &self.report.services;
        let found = services
            .iter()
            .find(|service| service.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let noun = format!("service in {} named", self.run.id);
            let known_names = services.iter().map(|service| service.name.as_str());
            not_found(&noun, name, known_names)
        })
    }

    /// Returns the service that an optional filter names, or `None` if it was not given.
    fn service_filter(&self, name: Option<&str>) -> Result<Option<&Service>, ToolError> {
        name.map(|name| self.service(name)).transpose()
    }

    /// Returns the run's plan, with the decisions and statuses that apply to it.
    fn marked_steps(&self) -> Result<Vec<Step>, ToolError> {
        let marks = self.store.marks(&self.run)?;
        Ok(marks.apply_to_plan(&self.report.steps))
    }
}

/// Answers a call from a good run. `answer` makes the tool's own record, on a thread that may
/// block. The run's freshness is then added, and the whole is cut to the tool's size limit.
async fn answer_from_run<T: Serialize>(
    call: &Call<'_>,
    selector: RunSelector,
    answer: impl FnOnce(&OpenRun, &mut Pager) -> Result<T, ToolError> + Send + 'static,
) -> Result<Answer, ToolError> {
    let tool = call.tool;
    let access = if tool.effect == Effect::Write {
        StateAccess::Write
    } else {
        StateAccess::Read
    };
    let job = move |store: &PortfolioStore| {
        let run = selector.find(store)?;
        let loaded = store.load_report(&run)?;
        let header = object(&freshness(store, &run, &loaded)?);
        let mut pager = Pager::new(tool, &run.id.to_string(), selector.cursor.as_deref())?;
        pager.reserve_for_header(&header);

        let open_run = OpenRun {
            store,
            run,
            report: loaded.report,
        };
        let mut fields = object(&answer(&open_run, &mut pager)?);
        fields.extend(header);
        pager.fit(fields)
    };
    let fields = call
        .service
        .portfolio
        .with_store(&call.caller.actor(), access, job)
        .await?;
    Ok(Answer::plain(fields))
}

/// Answers a call that only reads the state file, and needs no good run. `answer` makes the tool's
/// record, on a thread that may block.
async fn answer_from_store<T: Serialize>(
    call: &Call<'_>,
    answer: impl FnOnce(&PortfolioStore) -> Result<T, ToolError> + Send + 'static,
) -> Result<Answer, ToolError> {
    let job = move |store: &PortfolioStore| Ok(object(&answer(store)?));
    let portfolio = &call.service.portfolio;
    let fields = portfolio
        .with_store(&call.caller.actor(), StateAccess::Read, job)
        .await?;
    Ok(Answer::plain(fields))
}
