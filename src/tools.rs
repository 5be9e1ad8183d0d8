//! A tool call from end to end: arguments, handler, envelope. Nothing here knows MCP.

mod answer;
mod budget;
pub mod check;
pub mod count;
pub mod cpe;
pub mod feeds;
pub mod lookup;
mod mirrored;
mod paging;
pub mod search;
pub mod status;
pub mod triage;

use std::{panic::AssertUnwindSafe, sync::Arc};

pub use answer::{Answer, Payload, Projection};
use futures_util::FutureExt;
use nvd_mcp_arguments::{Checked, Group, check, nearest, quoted};
pub use paging::Paging;
use serde_json::{Map, Value};
use tokio::sync::mpsc;

pub use crate::generated::tools::TOOLS;
use crate::{
    config::{Config, Mode, Setting},
    cursor::Secret,
    demo,
    error::{Code, ToolError},
    generated::tools::dispatch,
    limiter::ShareId,
    source::{Source, Trace},
};

/// A tool as the spec declares it. Schemas and examples are JSON text.
pub struct Tool {
    pub name: &'static str,
    pub toolset: &'static str,
    pub scope: &'static str,
    pub effect: Effect,
    pub title: &'static str,
    pub description: &'static str,
    pub params: &'static Group,
    pub input_schema: &'static str,
    pub output_schema: &'static str,
    pub ordering: Option<&'static str>,
    pub ttl: Option<Setting>,
    pub examples: &'static [&'static str],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Records something, and doing it twice is the same as once.
    Write,
    /// Starts a job.
    Run,
}

impl Effect {
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Run];

    pub fn plural(self) -> &'static str {
        ["reads", "writes", "runs"][self as usize]
    }
}

/// Who makes a call. The default is the local user.
#[derive(Default)]
pub struct Caller {
    /// Set if others are owed a part of NVD's allowance.
    pub share: Option<ShareId>,
    pub progress: Option<mpsc::Sender<String>>,
}

impl Tool {
    pub fn named(name: &str) -> Result<&'static Self, ToolError> {
        TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let hint = nearest(name, TOOLS.iter().map(|tool| tool.name)).unwrap_or_default();
            ToolError::new(Code::UnknownTool, format!("Unknown tool {}. Did you mean {hint}?", quoted(name)))
        })
    }
}

/// Those in a list with commas, or all if there is none.
pub fn toolsets(list: Option<&str>) -> Result<Vec<&'static str>, String> {
    let known = crate::nvd::distinct(TOOLS.iter().map(|tool| tool.toolset));
    let Some(list) = list.filter(|list| !list.eq_ignore_ascii_case("all")) else { return Ok(known) };
    let find = |name: &str| known.iter().copied().find(|known| known.eq_ignore_ascii_case(name));
    let found: Option<Vec<_>> = list.split([',', ' ']).filter(|name| !name.is_empty()).map(find).collect();
    found.filter(|found| !found.is_empty()).ok_or_else(|| format!("must list some of {}", known.join(", ")))
}

/// What all calls share.
pub struct Service {
    pub config: Arc<Config>,
    pub source: Source,
    secret: Secret,
}

/// What a handler works with.
pub struct Call<'a> {
    pub tool: &'static Tool,
    pub view: Projection,
    service: &'a Service,
    trace: Trace,
}

impl Service {
    pub fn new(config: Config) -> Self {
        let config = Arc::new(config);
        Self { source: Source::new(&config), secret: Secret::new(&config), config }
    }

    pub fn offers(&self, tool: &Tool) -> bool {
        self.config.toolsets.contains(&tool.toolset)
    }

    pub fn tool(&self, name: &str) -> Result<&'static Tool, ToolError> {
        let tool = Tool::named(name)?;
        let problem = || {
            format!(
                "{} is in the toolset {}, which --toolsets or NVD_MCP_TOOLSETS leaves out.",
                tool.name, tool.toolset
            )
        };
        self.offers(tool).then_some(tool).ok_or_else(|| ToolError::new(Code::UnknownTool, problem()))
    }

    /// Always ends within the time limit, and never panics. Dropping the future cancels the call.
    pub async fn call(
        &self,
        tool: &'static Tool,
        arguments: Map<String, Value>,
        caller: Caller,
    ) -> Result<Payload, ToolError> {
        AssertUnwindSafe(self.answer(tool, arguments, caller))
            .catch_unwind()
            .await
            .unwrap_or_else(|_| Err(ToolError::internal()))
    }

    fn provenance(&self) -> Option<String> {
        if self.config.mode == Mode::Demo {
            return Some(demo::NOTICE.to_owned());
        }
        let url = self.config.untrusted_url.as_ref()?;
        Some(format!("This is from {url}, which the working directory's .env names, not from NVD itself."))
    }

    async fn answer(
        &self,
        tool: &'static Tool,
        arguments: Map<String, Value>,
        caller: Caller,
    ) -> Result<Payload, ToolError> {
        let Checked { arguments, warnings, needs_mirror } = check(tool.params, arguments, &self.config.numbers)?;
        // The tests need a handler that panics. Release builds have no such switch.
        debug_assert!(std::env::var_os("NVD_MCP_PANIC_IN").is_none_or(|name| name != tool.name));
        let time_limit = self.config.millis(Setting::McpToolTimeoutMs);
        let mut call = Call {
            tool,
            view: Projection::default(),
            service: self,
            trace: Trace::new(
                tool.ttl.map(|ttl| self.config.seconds(ttl)).unwrap_or_default(),
                time_limit,
                caller.share,
                caller.progress,
            ),
        };
        (call.trace.warnings, call.trace.needs_mirror) = (warnings, needs_mirror.map(ToolError::from));
        call.trace.warnings.extend(self.provenance());
        let Ok(outcome) = tokio::time::timeout(time_limit, dispatch(&mut call, arguments)).await else {
            return Err(call.trace.out_of_time());
        };
        let mut answer = outcome.ok_or_else(ToolError::internal)?.map_err(|mut error| {
            let advice = call.trace.mirror_advice.take().filter(|_| error.code == Code::NotAvailableOffline);
            error.message.extend(advice.into_iter().chain(self.provenance()).map(|warning| format!(" {warning}")));
            error
        })?;
        answer.meta = call.trace.describe(answer.meta);
        answer.meta.ordering = answer.meta.ordering.or(tool.ordering.map(str::to_owned));
        budget::render(answer, &call.view, tool, self.config.number(Setting::McpMaxOutputBytes) as usize)
    }
}

impl Call<'_> {
    fn warn(&mut self, warning: impl Into<String>) {
        self.trace.warnings.push(warning.into());
    }
}
