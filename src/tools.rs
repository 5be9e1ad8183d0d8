//! A tool call from end to end: arguments, handler, envelope. Nothing here knows MCP.

mod answer;
mod budget;
mod caveats;
pub mod check;
pub mod count;
pub mod cpe;
pub mod cursor;
mod dispatch;
mod downloads;
pub mod feeds;
pub mod guidance;
pub mod lookup;
mod mirrored;
mod paging;
pub mod portfolio;
pub mod search;
pub mod status;
pub mod triage;

use std::{panic::AssertUnwindSafe, sync::Arc};

pub use answer::{Answer, Payload, Projection};
pub use budget::IS_LARGE;
use downloads::Downloads;
use futures_util::FutureExt;
use nvd_mcp_arguments::{Checked, Moment, check};
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use crate::{
    host::{
        awaited::Awaited,
        config::{Config, Setting},
    },
    model::{
        catalog::{TOOLS, Tool},
        error::{Code, ToolError},
    },
    portfolio::{Portfolio, runs::RunId},
    report::formats::Format,
    source::{Source, Trace},
    tools::{cursor::Secret, dispatch::dispatch},
    upstream::limiter::ShareId,
};

const PORTFOLIO: &str = "portfolio";

/// Who makes a call. The default is the local user.
#[derive(Default)]
pub struct Caller {
    /// Set if others are owed a part of NVD's allowance.
    pub share: Option<ShareId>,
    pub progress: Option<mpsc::Sender<String>>,
    /// Its key's.
    pub name: Option<String>,
    pub lender: Option<Lender>,
    /// It polls the call once, and may block on the mirror.
    pub is_in_a_hurry: bool,
}

/// Gives a URL for a run's file, and when it expires.
pub type Lender = Arc<dyn Fn(RunId, Format) -> Result<(String, Moment), ToolError> + Send + Sync>;

/// With a colon, which no key's name has.
pub fn local_user() -> String {
    let name = ["USER", "USERNAME"]
        .into_iter()
        .find_map(|variable| std::env::var(variable).ok());
    format!("local:{:.64}", name.as_deref().unwrap_or("unknown"))
}

/// What all calls share.
pub struct Service {
    pub config: Arc<Config>,
    pub source: Source,
    pub portfolio: Arc<Portfolio>,
    secret: Secret,
    downloads: Downloads,
}

/// What a handler works with.
pub struct Call<'a> {
    pub tool: &'static Tool,
    pub view: Projection,
    service: &'a Service,
    trace: Trace,
    caller: Caller,
}

impl Service {
    pub fn new(config: Config) -> Self {
        let config = Arc::new(config);
        Self {
            source: Source::new(&config),
            secret: Secret::new(&config),
            downloads: Downloads::new(&config),
            portfolio: Arc::new(Portfolio::new(config.clone())),
            config,
        }
    }

    pub fn offers(&self, tool: &Tool) -> bool {
        self.config
            .toolsets
            .as_ref()
            .is_none_or(|chosen| chosen.contains(&tool.toolset))
    }

    /// Unless they were asked for, the portfolio's tools take up a model's context only once there is a profile.
    pub async fn listed(&self) -> impl Iterator<Item = &'static Tool> {
        let has_portfolio = self.config.toolsets.is_some() || self.portfolio.is_in_use().await;
        TOOLS
            .iter()
            .filter(move |tool| self.offers(tool) && (has_portfolio || tool.toolset != PORTFOLIO))
    }

    pub fn tool(&self, name: &str) -> Result<&'static Tool, ToolError> {
        let tool = Tool::named(name)?;
        let problem = || {
            format!(
                "{} is in the toolset {}, which --toolsets or NVD_MCP_TOOLSETS leaves out.",
                tool.name, tool.toolset
            )
        };
        self.offers(tool)
            .then_some(tool)
            .ok_or_else(|| ToolError::new(Code::UnknownTool, problem()))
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

    /// `None` unless it is a lookup that succeeds with nothing to wait for. It starts no request.
    pub fn call_at_once(&self, name: &str, arguments: &Map<String, Value>) -> Option<Payload> {
        let tool = self
            .tool(Some(name).filter(|name| lookup::OF_ONE_CVE.contains(name))?)
            .ok()?;
        self.call(
            tool,
            arguments.clone(),
            Caller {
                is_in_a_hurry: true,
                ..Caller::default()
            },
        )
        .now_or_never()?
        .ok()
    }

    async fn answer(
        &self,
        tool: &'static Tool,
        arguments: Map<String, Value>,
        mut caller: Caller,
    ) -> Result<Payload, ToolError> {
        let Checked {
            arguments,
            warnings,
            needs_mirror,
        } = check(tool.params, arguments, &self.config.numbers)?;
        // The tests need a handler that panics. Release builds have no such switch.
        debug_assert!(std::env::var_os("NVD_MCP_PANIC_IN").is_none_or(|name| name != tool.name));
        let time_limit = self.config.millis(Setting::McpToolTimeoutMs);
        let mut call = Call {
            tool,
            view: Projection::default(),
            service: self,
            trace: Trace::new(
                tool.ttl
                    .map(|ttl| self.config.seconds(ttl))
                    .unwrap_or_default(),
                time_limit,
                caller.share,
                caller.progress.take(),
            ),
            caller,
        };
        (call.trace.warnings, call.trace.needs_mirror) =
            (warnings, needs_mirror.map(ToolError::from));
        call.trace.warnings.extend(self.config.provenance());
        call.trace.is_in_a_hurry = call.caller.is_in_a_hurry;
        let Ok(outcome) = tokio::time::timeout(time_limit, dispatch(&mut call, arguments)).await
        else {
            // Waits for NVD, the mirror and downloads end a little earlier, each with its own error.
            let awaited = if tool.toolset == PORTFOLIO {
                Awaited::State
            } else {
                Awaited::Work
            };
            return Err(call.trace.with_real_cause(call.trace.out_of_time(awaited)));
        };
        let mut answer = outcome.ok_or_else(ToolError::internal)?.map_err(|error| {
            let mut error = call.trace.with_real_cause(error);
            let advice = call
                .trace
                .mirror_advice
                .take()
                .filter(|_| error.code == Code::NotAvailableOffline);
            error.message.extend(
                advice
                    .into_iter()
                    .chain(self.config.provenance())
                    .map(|warning| format!(" {warning}")),
            );
            error
        })?;
        answer.meta = call.trace.describe(answer.meta);
        answer.meta.ordering = answer.meta.ordering.or(tool.ordering.map(str::to_owned));
        budget::render(
            answer,
            &call.view,
            tool,
            self.config.number(Setting::McpMaxOutputBytes) as usize,
        )
    }
}

impl Call<'_> {
    fn who(&self) -> String {
        self.caller.name.clone().unwrap_or_else(local_user)
    }

    fn warn(&mut self, warning: impl Into<String>) {
        self.trace.warnings.push(warning.into());
    }
}
