//! The portfolio's tools. Those that answer from a run share its header, and a size limit.

pub mod advisory;
mod artifacts;
pub mod decisions;
pub mod exposure;
mod fit;
mod freshness;
pub mod history;
pub mod names;
mod pager;
pub mod plan;
pub mod runs;

use serde::Serialize;

use self::{freshness::freshness, pager::Pager};
use super::{Answer, Call};
use crate::{
    model::{catalog::Effect, error::ToolError, records::object},
    portfolio::{PortfolioStore, StateAccess, runs::Run, view::RunView},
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

/// Answers a call from a good run. `answer` makes the tool's own record, on a thread that may
/// block. The run's freshness is then added, and the whole is cut to the tool's size limit.
async fn answer_from_run<T: Serialize>(
    call: &Call<'_>,
    selector: RunSelector,
    answer: impl FnOnce(&RunView, &mut Pager) -> Result<T, ToolError> + Send + 'static,
) -> Result<Answer, ToolError> {
    let tool = call.tool;
    let access = if tool.effect == Effect::Write {
        StateAccess::Write
    } else {
        StateAccess::Read
    };
    let job = move |store: &PortfolioStore| {
        let view = store.view(selector.find(store)?)?;
        let header = object(&freshness(&view)?);
        let mut pager = Pager::new(tool, &view.run.id.to_string(), selector.cursor.as_deref())?;
        pager.reserve_for_header(&header);

        let mut fields = object(&answer(&view, &mut pager)?);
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
