//! The record of one attempt at a question, and the tool calls that add to it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{
    grading::Match,
    model::{EndpointError, TokenUsage},
    questions::Question,
};
use crate::{
    client::{Client, ClientError},
    json::{items, str_or_empty},
};

/// Why a task has no grade.
#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    #[error(transparent)]
    ServerLost(#[from] ClientError),
    #[error("It has no <call> to replay.")]
    NothingToReplay,
}

/// How a task that could be graded came out.
pub enum Grade {
    Correct(Match),
    Wrong,
    /// The model was still calling tools when its turns were used up.
    OutOfTurns,
    /// The reply is wrong, and the endpoint cut it off at its limit of tokens.
    CutOff,
}

/// One finished attempt at a question.
pub struct Task<'a> {
    pub question: &'a Question,
    pub result: Result<Grade, TaskError>,
    pub trace: Trace,
    pub duration: Duration,
}

/// What happened during an attempt.
#[derive(Default)]
pub struct Trace {
    /// The model's final reply. It is empty if there was none.
    pub reply: String,
    pub calls: Vec<ToolCall>,
    /// The number of the model's replies.
    pub turns: u32,
    /// The tokens of all the turns, if the endpoint counts them.
    pub tokens: Option<TokenUsage>,
}

/// One call of a tool.
pub struct ToolCall {
    pub tool: String,
    /// The arguments as they were written, which may not be valid JSON.
    pub arguments: String,
    /// The size of the text that a model is shown of the reply.
    pub reply_bytes: usize,
    pub has_failed: bool,
    pub duration: Duration,
}

impl Task<'_> {
    /// Returns how the reply matched the answer, or `None` if the task was not solved.
    pub fn matched(&self) -> Option<Match> {
        match self.result {
            Ok(Grade::Correct(matched)) => Some(matched),
            _ => None,
        }
    }

    /// Returns the error that kept the task from being graded.
    pub fn error(&self) -> Option<&TaskError> {
        self.result.as_ref().err()
    }

    /// Returns whether the next task needs a new connection.
    pub fn has_lost_the_server(&self) -> bool {
        matches!(self.result, Err(TaskError::ServerLost(_)))
    }

    /// Describes the result in a few words.
    pub fn verdict(&self) -> String {
        match &self.result {
            Ok(Grade::Correct(matched)) => format!("correct ({matched})"),
            Ok(Grade::Wrong) => "wrong".to_owned(),
            Ok(Grade::OutOfTurns) => {
                format!("wrong, with no answer after {} turns", self.trace.turns)
            }
            Ok(Grade::CutOff) => "wrong, and cut off at the endpoint's limit".to_owned(),
            Err(error) => format!("not graded. {error}"),
        }
    }
}

impl Trace {
    /// Calls a tool, records the call, and returns the text that a model is shown of the reply.
    ///
    /// Bad arguments and a tool's own errors are such texts too. Only a lost server is an error.
    pub async fn call_tool(
        &mut self,
        client: &mut Client,
        tool: &str,
        arguments: &str,
    ) -> Result<String, ClientError> {
        let start = Instant::now();
        let reply = match parse_arguments(arguments) {
            Some(parsed) => client.call_tool(tool, &parsed).await,
            None => Ok(json!({"error": {"message": "The arguments are not a JSON object."}})),
        };
        client.clear_transcript();
        let reply = reply?;
        let text = text_for_model(&reply);
        self.calls.push(ToolCall {
            tool: tool.to_owned(),
            arguments: arguments.to_owned(),
            reply_bytes: text.len(),
            has_failed: reply.get("error").is_some() || reply["result"]["isError"] == true,
            duration: start.elapsed(),
        });
        Ok(text)
    }
}

/// Returns `None` unless the text is a JSON object or is blank, which stands for an empty one.
fn parse_arguments(text: &str) -> Option<Value> {
    if text.trim().is_empty() {
        return Some(json!({}));
    }
    serde_json::from_str(text).ok().filter(Value::is_object)
}

/// Returns a reply's error, or else its text, or else its structured content.
fn text_for_model(reply: &Value) -> String {
    if let Some(error) = reply.get("error") {
        return format!("Error: {}", str_or_empty(&error["message"]));
    }
    let result = &reply["result"];
    let blocks: Vec<String> = items(&result["content"]).iter().map(block_text).collect();
    let text = blocks.join("\n");
    if text.is_empty() {
        result["structuredContent"].to_string()
    } else {
        text
    }
}

/// Returns the text of a block of content, or a placeholder such as `[image]`.
fn block_text(block: &Value) -> String {
    match block["text"].as_str() {
        Some(text) => text.to_owned(),
        None => format!("[{}]", str_or_empty(&block["type"])),
    }
}
