//! The command line of `mcp-eval`.

use std::{path::PathBuf, time::Duration};

use clap::{Parser, value_parser};
use strum::{EnumString, VariantNames};

use super::{
    grading::Strictness,
    model::{Model, ModelSetupError, ReasoningEffort},
};
use crate::{
    choice::one_of,
    client::{EnvironmentChange, Target, TargetError},
};

const AFTER_HELP: &str = "\
Exits with 1 if the model's endpoint failed or a replay missed its answer, not for a low score.

Example:
  mcp-eval questions.xml -c 'nvd-mcp --demo' --base-url http://127.0.0.1:8080/v1 -m MODEL";

/// Why the flags name no server.
#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error("This transport needs --url.")]
    MissingUrl,
    #[error("Name the server with --command, or with --transport http and --url.")]
    MissingCommand,
    #[error("Write each --env as NAME=VALUE.")]
    InvalidVariable,
    #[error(transparent)]
    Target(#[from] TargetError),
}

/// The values of `--transport`. The client finds out by itself which kind of HTTP a server speaks.
#[derive(Clone, Copy, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum TransportFlag {
    Stdio,
    Sse,
    Http,
}

/// Has an OpenAI-compatible model answer questions with an MCP server's tools, and grades it
#[derive(Parser)]
#[command(name = "mcp-eval", version, after_help = AFTER_HELP)]
#[group(skip)]
pub struct Arguments {
    /// The questions, as XML
    pub file: PathBuf,

    /// The model's name at the endpoint
    #[arg(short, long, value_name = "model", required_unless_present = "replay")]
    pub model: Option<String>,

    /// Up to /chat/completions
    #[arg(long, value_name = "base-url", required_unless_present = "replay")]
    base_url: Option<String>,

    /// The variable that holds the endpoint's key
    #[arg(long, value_name = "api-key-env", default_value = "OPENAI_API_KEY")]
    api_key_env: String,

    /// How the server is reached
    #[arg(short, long, value_name = "transport", default_value = "stdio")]
    #[arg(value_parser = one_of::<TransportFlag>())]
    transport: TransportFlag,

    /// The server, for stdio
    #[arg(short, long, value_name = "command")]
    command: Option<String>,

    /// Its arguments. Write one that starts with a hyphen as --args=--flag
    #[arg(short, long, value_name = "args", num_args = 1..)]
    args: Vec<String>,

    /// Its variables, each NAME=VALUE
    #[arg(short, long, value_name = "env", num_args = 1..)]
    env: Vec<String>,

    /// The server, for sse and http
    #[arg(short, long, value_name = "url")]
    url: Option<String>,

    /// Each "Name: value"
    #[arg(short = 'H', long, value_name = "header", num_args = 1..)]
    header: Vec<String>,

    /// Write the Markdown report to this file, not to stdout
    #[arg(short, long, value_name = "output")]
    pub output: Option<String>,

    /// Without it, the temperature is 0
    #[arg(long, value_name = "reasoning-effort", value_parser = one_of::<ReasoningEffort>())]
    reasoning_effort: Option<ReasoningEffort>,

    /// Pass only a response that equals the answer
    #[arg(long)]
    strict_match: bool,

    /// The most replies of the model to one question
    #[arg(long, value_name = "N", default_value_t = 15)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_turns: u32,

    /// Milliseconds for each reply of the model or the server
    #[arg(long, value_name = "N", default_value_t = 300_000)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    timeout: u32,

    /// Use no model: make each question's reference calls, and look for the answer
    #[arg(long, conflicts_with_all = ["model", "base_url"])]
    replay: bool,
}

impl Arguments {
    /// Returns how long the model or the server has for each reply.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout.into())
    }

    /// Returns how closely a response must match the answer.
    pub fn strictness(&self) -> Strictness {
        if self.strict_match {
            Strictness::ExactOnly
        } else {
            Strictness::AnyAssertion
        }
    }

    /// Returns the model to evaluate, or `None` for a replay.
    pub fn model(&self) -> Result<Option<Model>, ModelSetupError> {
        let (Some(name), Some(base_url)) = (&self.model, &self.base_url) else {
            return Ok(None);
        };
        Model::new(
            name,
            base_url,
            &self.api_key_env,
            self.reasoning_effort,
            self.timeout(),
        )
        .map(Some)
    }

    /// Returns the server whose tools are used.
    pub fn target(&self) -> Result<Target, UsageError> {
        match self.transport {
            TransportFlag::Sse | TransportFlag::Http => {
                let url = self.url.as_deref().ok_or(UsageError::MissingUrl)?;
                Ok(Target::from_url(url, &self.header)?)
            }
            TransportFlag::Stdio => {
                let environment = self.server_environment()?;
                let command = self.command.as_deref().ok_or(UsageError::MissingCommand)?;
                Ok(Target::from_command(command, &self.args, environment)?)
            }
        }
    }

    /// The server does not get the model's key, unless `--env` sets that variable again.
    fn server_environment(&self) -> Result<Vec<EnvironmentChange>, UsageError> {
        let mut changes = vec![EnvironmentChange::Withhold {
            name: self.api_key_env.clone(),
        }];
        for pair in &self.env {
            let (name, value) = pair.split_once('=').ok_or(UsageError::InvalidVariable)?;
            changes.push(EnvironmentChange::Set {
                name: name.to_owned(),
                value: value.to_owned(),
            });
        }
        Ok(changes)
    }
}
