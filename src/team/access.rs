//! Who may call what on the team server, and the account of what they called. MCP and REST both go
//! through a [`Visitor`].

mod allowance;
mod recorder;
mod verifier;

use std::{sync::Arc, time::Instant};

use allowance::Allowances;
use nvd_mcp_arguments::Moment;
use recorder::Recorder;
use serde_json::{Map, Value};
use verifier::{Verified, Verifier};

use crate::{
    host::{config::Config, state::StateFile},
    model::{
        catalog::{Effect, Tool},
        error::{Code, ToolError},
    },
    team::{
        keys::{
            self, Standing,
            activity::{self, Entry},
        },
        metrics::Metrics,
    },
    tools::{Caller, Lender, Payload, Service},
    upstream::limiter::ShareId,
};

const MAX_LOGGED_CHARACTERS: usize = 500;

pub struct Access {
    /// `None` under `--no-auth`.
    accounts: Option<Accounts>,
    pub metrics: Arc<Metrics>,
}

struct Accounts {
    verifier: Verifier,
    allowances: Allowances,
    recorder: Recorder,
}

/// One request's sender, once its key has been checked.
#[derive(Clone)]
pub struct Visitor {
    access: Arc<Access>,
    verified: Option<Arc<Verified>>,
    /// `mcp` or `rest`.
    via: &'static str,
    pub lender: Option<Lender>,
}

impl Access {
    pub fn for_anyone(metrics: Arc<Metrics>) -> Self {
        Self {
            accounts: None,
            metrics,
        }
    }

    /// Fails if the state file cannot be used. This blocks.
    pub fn by_key(config: &Config, metrics: Arc<Metrics>) -> Result<Self, String> {
        let (mut state, now) = (StateFile::new(config), Moment::now());
        let (keys, usage) =
            state.write(|state| Ok((keys::all(state)?, activity::usage(state, now)?)))?;
        if keys.iter().all(|key| key.standing(now) != Standing::Active) {
            let message = format!(
                "{} has no active key, so every request is refused. Make one with `nvd-mcp keys create NAME`; it works at once.",
                state.place()
            );
            tracing::warn!(name: "no_keys", "{message}");
        }
        let accounts = Accounts {
            verifier: Verifier::start(state),
            allowances: Allowances::new(usage, now),
            recorder: Recorder::start(config, metrics.clone()),
        };
        Ok(Self {
            accounts: Some(accounts),
            metrics,
        })
    }

    /// Reads the state file every time, so that a revoked key fails at once.
    pub async fn identify(
        self: &Arc<Self>,
        secret: Option<&[u8]>,
        via: &'static str,
    ) -> Result<Visitor, ToolError> {
        let visitor = |verified| Visitor {
            access: self.clone(),
            verified,
            via,
            lender: None,
        };
        let Some(accounts) = &self.accounts else {
            return Ok(visitor(None));
        };
        let refuse = |message: String| Err(ToolError::new(Code::Unauthorized, message));
        let Some(secret) = secret else {
            return refuse(
                "This needs a key. Send the header `Authorization: Bearer KEY`; `nvd-mcp keys create` makes one."
                    .into(),
            );
        };
        let Some(verified) = accounts.verifier.verify(keys::hash(secret)).await? else {
            return refuse(match secret.starts_with(keys::PREFIX.as_bytes()) {
                true => "This server has no such key. Check that it was copied whole, or ask for a new one.".into(),
                false => format!(
                    "That is not a key of nvd-mcp, which starts with {}. If a variable should hold it, check that the client expands it.",
                    keys::PREFIX
                ),
            });
        };
        is_active(&verified.key).map(|()| visitor(Some(verified)))
    }

    /// That a key which was checked earlier still stands.
    pub async fn confirm(&self, key: Option<keys::Hash>) -> Result<(), ToolError> {
        let Some((accounts, key)) = self.accounts.as_ref().zip(key) else {
            return Ok(());
        };
        is_active(
            &accounts
                .verifier
                .verify(key)
                .await?
                .ok_or_else(|| {
                    ToolError::new(Code::Unauthorized, "Its key is gone. Ask for a new one.")
                })?
                .key,
        )
    }

    /// Waits until the calls that have ended are in the state file.
    pub async fn flush(&self) {
        if let Some(accounts) = &self.accounts {
            accounts.recorder.flush().await;
        }
    }
}

fn is_active(key: &keys::Key) -> Result<(), ToolError> {
    let (what, at) = match key.standing(Moment::now()) {
        Standing::Active => return Ok(()),
        Standing::Expired(at) => ("expired", at),
        Standing::Revoked(at) => ("was revoked", at),
    };
    Err(ToolError::new(
        Code::Unauthorized,
        format!("This key {what} at {at}. Ask for a new one."),
    ))
}

impl Visitor {
    pub fn has(&self, scope: &str) -> bool {
        self.verified
            .as_ref()
            .is_none_or(|verified| verified.key.has(scope))
    }

    /// Whatever becomes of the call, it is in the key's activity.
    pub async fn call(
        &self,
        service: &Service,
        name: &str,
        arguments: Result<Map<String, Value>, ToolError>,
    ) -> Result<Payload, ToolError> {
        let mut account = Account::open(self, name, arguments.as_ref().ok());
        let outcome = async {
            let tool = service.tool(name)?;
            account.known_tool = tool.name;
            self.charge(tool, account.at)?;
            account.charged = Some(tool.effect);
            let verified = self.verified.as_deref();
            let share = verified
                .filter(|verified| verified.has_peers)
                .map(|verified| ShareId(verified.key.id));
            let (name, lender) = (
                verified.map(|verified| verified.key.name.clone()),
                self.lender.clone(),
            );
            service
                .call(
                    tool,
                    arguments?,
                    Caller {
                        share,
                        name,
                        lender,
                        ..Caller::default()
                    },
                )
                .await
        };
        let outcome = outcome.await;
        account.failure = outcome.as_ref().err().map(|error| error.code);
        outcome
    }

    fn charge(&self, tool: &Tool, now: Moment) -> Result<(), ToolError> {
        let (Some(accounts), Some(verified)) = (&self.access.accounts, &self.verified) else {
            return Ok(());
        };
        if !verified.key.has(tool.scope) {
            let message = format!(
                "this key cannot use {}: missing scope {}",
                tool.name, tool.scope
            );
            return Err(ToolError::new(Code::MissingScope, message).with("scope", tool.scope));
        }
        accounts.allowances.charge(&verified.key, tool.effect, now)
    }
}

/// Written when it is dropped, so that a call whose client has left is counted too.
struct Account<'a> {
    visitor: &'a Visitor,
    at: Moment,
    started: Instant,
    name: &'a str,
    /// A metric's label must not be the client's own text.
    known_tool: &'static str,
    arguments: String,
    charged: Option<Effect>,
    failure: Option<Code>,
}

impl<'a> Account<'a> {
    fn open(visitor: &'a Visitor, name: &'a str, arguments: Option<&Map<String, Value>>) -> Self {
        Self {
            visitor,
            at: Moment::now(),
            started: Instant::now(),
            name,
            known_tool: "unknown",
            arguments: cut(&serde_json::to_string(&arguments).unwrap_or_default()),
            charged: None,
            failure: Some(Code::RequestCancelled),
        }
    }
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        let Visitor {
            access,
            verified,
            via,
            ..
        } = self.visitor;
        let (outcome, took) = (
            self.failure.map_or("ok".to_owned(), Code::name),
            self.started.elapsed(),
        );
        access
            .metrics
            .count_call(self.known_tool, via, &outcome, took);
        if let (Some(accounts), Some(verified)) = (&access.accounts, verified) {
            access.metrics.count_call_by(&verified.key.name);
            accounts.recorder.add(Entry {
                key: verified.key.id,
                at: self.at,
                millis: took.as_millis() as i64,
                via: (*via).to_owned(),
                tool: cut(self.name),
                outcome,
                arguments: std::mem::take(&mut self.arguments),
                charged: self.charged,
            });
        }
    }
}

fn cut(text: &str) -> String {
    text.char_indices()
        .nth(MAX_LOGGED_CHARACTERS)
        .map_or(text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
