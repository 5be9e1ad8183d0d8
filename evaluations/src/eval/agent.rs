//! Puts one question to a model, and makes the tool calls that the model asks for.

use std::time::Instant;

use serde_json::{Value, json};

use super::{
    grading::{self, NOT_FOUND, Strictness},
    model::{Completion, Model},
    questions::Question,
    task::{Grade, Task, TaskError, Trace},
};
use crate::{
    client::Client,
    json::{str_or_empty, unquoted},
};

const SYSTEM_PROMPT: &str = "\
Answer the user's question with the tools. Do not answer from memory. When you are done, reply \
with three tags:
<summary>the steps that you took</summary>
<feedback>what about the tools' names, descriptions, arguments, results or errors helped or \
hindered</feedback>
<response>the answer alone, in the form that the question asks for</response>";

/// A model, with all that it is told and allowed for every question.
pub struct Agent {
    pub model: Model,
    /// The tools as the server lists them.
    pub tools: Vec<Value>,
    /// The server's instructions, which end the system prompt.
    pub instructions: String,
    /// The most replies that the model may give to one question.
    pub max_turns: u32,
    pub strictness: Strictness,
}

impl Agent {
    /// Has the model answer a question in a new conversation, and grades its reply.
    pub async fn attempt<'a>(&self, client: &mut Client, question: &'a Question) -> Task<'a> {
        let start = Instant::now();
        let mut trace = Trace::default();
        let result = self.converse(client, question, &mut trace).await;
        Task {
            question,
            result,
            trace,
            duration: start.elapsed(),
        }
    }

    /// Takes turns until the model calls no more tools. `trace` is kept up even if this fails.
    async fn converse(
        &self,
        client: &mut Client,
        question: &Question,
        trace: &mut Trace,
    ) -> Result<Grade, TaskError> {
        let mut messages = self.opening_messages(question);
        while trace.turns < self.max_turns {
            let completion = self.model.complete(&messages, &self.tools).await?;
            trace.turns += 1;
            if let Some(usage) = completion.usage() {
                trace.tokens = Some(usage.plus(trace.tokens.unwrap_or_default()));
            }
            if completion.tool_calls().is_empty() {
                trace.reply = completion.text();
                return Ok(self.grade(&completion, question));
            }
            messages.push(completion.message().clone());
            for call in completion.tool_calls() {
                let function = &call["function"];
                let tool = str_or_empty(&function["name"]);
                // Some endpoints give the arguments as an object, not as its text.
                let arguments = function.get("arguments").map(unquoted).unwrap_or_default();
                let content = trace.call_tool(client, tool, &arguments).await?;
                messages
                    .push(json!({"role": "tool", "tool_call_id": call["id"], "content": content}));
            }
        }
        Ok(Grade::OutOfTurns)
    }

    fn opening_messages(&self, question: &Question) -> Vec<Value> {
        let system_prompt = format!(
            "{SYSTEM_PROMPT}\nIf you cannot find the answer, respond {NOT_FOUND}.\n\n{}",
            self.instructions
        );
        vec![
            json!({"role": "system", "content": system_prompt.trim_end()}),
            json!({"role": "user", "content": question.text}),
        ]
    }

    fn grade(&self, completion: &Completion, question: &Question) -> Grade {
        match grading::find_match(&completion.text(), question, self.strictness) {
            Some(matched) => Grade::Correct(matched),
            None if completion.is_cut_off() => Grade::CutOff,
            None => Grade::Wrong,
        }
    }
}
