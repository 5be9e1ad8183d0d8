//! Makes a question's reference calls without a model, to show that they lead to its answer.

use std::time::Instant;

use serde_json::Value;

use super::{
    grading::{self, Strictness},
    questions::Question,
    task::{Grade, Task, TaskError, Trace},
};
use crate::{client::Client, json::unquoted};

/// Makes the question's reference calls, and grades what the last one finds.
pub async fn replay<'a>(client: &mut Client, question: &'a Question) -> Task<'a> {
    let start = Instant::now();
    let mut trace = Trace::default();
    let mut found = String::new();
    let made = make_calls(client, question, &mut trace, &mut found).await;
    trace.reply = format!("<response>{found}</response>");
    let matched = grading::find_match(&trace.reply, question, Strictness::ExactOnly);
    Task {
        question,
        result: made.map(|()| matched.map_or(Grade::Wrong, Grade::Correct)),
        trace,
        duration: start.elapsed(),
    }
}

/// Makes the calls in order. `found` is left at what the last completed one found.
async fn make_calls(
    client: &mut Client,
    question: &Question,
    trace: &mut Trace,
    found: &mut String,
) -> Result<(), TaskError> {
    if question.reference_calls.is_empty() {
        return Err(TaskError::NothingToReplay);
    }
    for call in &question.reference_calls {
        let arguments = call.arguments.trim().replace("$FOUND", found);
        let text = trace.call_tool(client, &call.tool, &arguments).await?;
        let result = serde_json::from_str(&text).unwrap_or(Value::String(text));
        *found = unquoted(result.pointer(&call.pointer).unwrap_or(&Value::Null));
    }
    Ok(())
}
