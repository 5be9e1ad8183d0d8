//! `mcp-eval` has a model answer questions with a server's tools, and grades the answers.

mod agent;
mod cli;
mod grading;
mod model;
mod questions;
mod replay;
mod report;
mod task;

use std::{path::Path, time::Duration};

use agent::Agent;
use clap::Parser;
use cli::{Arguments, UsageError};
use model::ModelSetupError;
use questions::QuestionsError;
use serde_json::Value;
use task::Task;

use crate::{
    client::{Client, ClientError, ListKind, ProtocolVersion, Target},
    files::{self, FileError},
    json::str_or_empty,
    output::{self, OutputError},
    program::Outcome,
};

/// Why an evaluation could not be run.
#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    #[error(transparent)]
    Usage(#[from] UsageError),
    #[error(transparent)]
    Questions(#[from] QuestionsError),
    #[error(transparent)]
    ModelSetup(#[from] ModelSetupError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error("The server refuses the handshake. Check it with mcp-verify.")]
    HandshakeRefused,
    #[error("The server gives no whole list of tools. Check it with mcp-verify.")]
    IncompleteToolList,
}

/// A server that has accepted the handshake.
struct Server {
    client: Client,
    /// What the server asks a client to tell its model. It may be empty.
    instructions: String,
}

/// Runs the evaluation that the process's arguments describe.
///
/// It fails if a task could not be graded or a replay missed its answer, but not for a low score.
pub async fn main() -> Result<Outcome, EvalError> {
    let arguments = Arguments::parse();
    let questions = questions::read(&arguments.file)?;
    let model = arguments.model()?;
    let target = arguments.target()?;
    if let Some(file) = &arguments.output {
        // A wrong path must show before the model is paid for.
        files::check_writable(Path::new(file))?;
    }

    let Server {
        mut client,
        instructions,
    } = connect(&target, arguments.timeout()).await?;
    let tools = list_tools(&mut client).await?;
    let agent = model.map(|model| Agent {
        model,
        tools,
        instructions,
        max_turns: arguments.max_turns,
        strictness: arguments.strictness(),
    });

    let mut tasks = Vec::new();
    for (index, question) in questions.iter().enumerate() {
        let task = match &agent {
            Some(agent) => agent.attempt(&mut client, question).await,
            None => replay::replay(&mut client, question).await,
        };
        output::log(&format!(
            "Task {} of {}: {}",
            index + 1,
            questions.len(),
            task.verdict()
        ));
        if task.has_lost_the_server()
            && let Ok(server) = connect(&target, arguments.timeout()).await
        {
            client = server.client;
        }
        tasks.push(task);
    }
    client.close().await;

    let report = report::render(arguments.model.as_deref(), &tasks);
    output::write(arguments.output.as_deref(), &report)?;
    let is_acceptable = |task: &Task| match agent {
        Some(_) => task.error().is_none(),
        None => task.matched().is_some(),
    };
    Ok(Outcome::passed_if(tasks.iter().all(is_acceptable)))
}

/// Connects under the newest version that has `initialize`, or else under the stateless one.
async fn connect(target: &Target, timeout: Duration) -> Result<Server, EvalError> {
    for version in [ProtocolVersion::NEWEST_STATEFUL, ProtocolVersion::STATELESS] {
        let mut client = Client::connect(target, version, timeout)?;
        if let Some(result) = client.handshake().await?.get("result") {
            let instructions = str_or_empty(&result["instructions"]).to_owned();
            return Ok(Server {
                client,
                instructions,
            });
        }
    }
    Err(EvalError::HandshakeRefused)
}

/// Returns the server's tools, of which there is at least one.
async fn list_tools(client: &mut Client) -> Result<Vec<Value>, EvalError> {
    let listing = client.list(ListKind::Tools).await?;
    let has_failed_page = listing
        .replies
        .iter()
        .any(|reply| reply.get("error").is_some());
    if listing.items.is_empty() || has_failed_page {
        return Err(EvalError::IncompleteToolList);
    }
    Ok(listing.items)
}
