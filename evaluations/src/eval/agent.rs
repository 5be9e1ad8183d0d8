//! One question, put to a model or replayed.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{
    grading::{GIVES_UP, grade},
    model::Model,
    questions::Question,
};
use crate::{
    client::Client,
    text::{items, string},
};

const BRIEF: &str =
    "Answer the user's question with the tools. Do not answer from memory. When you are done, reply with three tags:
<summary>the steps that you took</summary>
<feedback>what about the tools' names, descriptions, arguments, results or errors helped or hindered</feedback>
<response>the answer alone, in the form that the question asks for</response>";

pub struct Called {
    pub tool: String,
    pub arguments: String,
    pub reply_bytes: usize,
    pub has_failed: bool,
    pub took: Duration,
}

pub struct Task<'a> {
    pub question: &'a Question,
    /// The model's last words.
    pub reply: String,
    pub matched: Option<&'static str>,
    pub calls: Vec<Called>,
    pub turns: u32,
    /// Of the prompts and of the completions, if the endpoint counts them.
    pub tokens: Option<[u64; 2]>,
    pub took: Duration,
    pub has_run_out_of_turns: bool,
    pub was_cut: bool,
    /// Why it has no grade.
    pub error: Option<String>,
    pub has_lost_the_server: bool,
}

impl<'a> Task<'a> {
    fn new(question: &'a Question) -> Self {
        let (reply, calls, took) = Default::default();
        Self {
            question,
            reply,
            matched: None,
            calls,
            turns: 0,
            tokens: None,
            took,
            has_run_out_of_turns: false,
            was_cut: false,
            error: None,
            has_lost_the_server: false,
        }
    }

    pub fn verdict(&self) -> String {
        match (self.matched, &self.error) {
            (Some(how), _) => format!("correct ({how})"),
            (_, Some(error)) => format!("not graded. {error}"),
            _ if self.has_run_out_of_turns => {
                format!("wrong, with no answer after {} turns", self.turns)
            }
            _ if self.was_cut => "wrong, and cut off at the endpoint's limit".to_owned(),
            _ => "wrong".to_owned(),
        }
    }

    /// What a model is shown of the result. `None` if the server is lost.
    async fn call(&mut self, client: &mut Client, tool: &str, arguments: &str) -> Option<String> {
        let (start, parsed) = (
            Instant::now(),
            serde_json::from_str::<Value>(if arguments.trim().is_empty() {
                "{}"
            } else {
                arguments
            }),
        );
        let reply = match parsed.ok().filter(Value::is_object) {
            Some(parsed) => {
                client
                    .request("tools/call", json!({"name": tool, "arguments": parsed}))
                    .await
            }
            None => Ok(json!({"error": {"message": "The arguments are not a JSON object."}})),
        };
        client.forget();
        let reply = reply
            .inspect_err(|problem| {
                (self.error, self.has_lost_the_server) = (Some(problem.clone()), true)
            })
            .ok()?;
        let (result, error) = (&reply["result"], reply.get("error"));
        let texts = items(&result["content"]).iter().map(|block| {
            block["text"]
                .as_str()
                .map_or(format!("[{}]", string(&block["type"])), str::to_owned)
        });
        let shown = match (error, texts.collect::<Vec<_>>().join("\n")) {
            (Some(error), _) => format!("Error: {}", string(&error["message"])),
            (_, text) if text.is_empty() => result["structuredContent"].to_string(),
            (_, text) => text,
        };
        let has_failed = error.is_some() || result["isError"] == true;
        self.calls.push(Called {
            tool: tool.to_owned(),
            arguments: arguments.to_owned(),
            reply_bytes: shown.len(),
            has_failed,
            took: start.elapsed(),
        });
        Some(shown)
    }
}

pub async fn attempt<'a>(
    model: &Model,
    client: &mut Client,
    tools: &[Value],
    instructions: &Value,
    question: &'a Question,
    max_turns: u32,
    is_strict: bool,
) -> Task<'a> {
    let (start, mut task) = (Instant::now(), Task::new(question));
    let brief = format!(
        "{BRIEF}\nIf you cannot find the answer, respond {GIVES_UP}.\n\n{}",
        string(instructions)
    );
    let mut messages = vec![
        json!({"role": "system", "content": brief.trim_end()}),
        json!({"role": "user", "content": question.question}),
    ];
    while task.error.is_none() {
        task.has_run_out_of_turns = task.turns == max_turns;
        if task.has_run_out_of_turns {
            break;
        }
        let Ok(completion) = model
            .reply(&messages, tools)
            .await
            .map_err(|problem| task.error = Some(problem))
        else {
            break;
        };
        let (message, used) = (
            &completion["choices"][0]["message"],
            ["prompt_tokens", "completion_tokens"].map(|key| completion["usage"][key].as_u64()),
        );
        let [prompt, completed] = task.tokens.unwrap_or_default();
        (task.turns, task.tokens) = (
            task.turns + 1,
            used[0]
                .zip(used[1])
                .map(|(more, further)| {
                    [
                        prompt.saturating_add(more),
                        completed.saturating_add(further),
                    ]
                })
                .or(task.tokens),
        );
        if items(&message["tool_calls"]).is_empty() {
            let parts = items(&message["content"])
                .iter()
                .map(|part| string(&part["text"]));
            task.reply = parts.chain(message["content"].as_str()).collect();
            task.was_cut = completion["choices"][0]["finish_reason"] == "length";
            task.matched = grade(&task.reply, question, is_strict);
            break;
        }
        messages.push(message.clone());
        for asked in items(&message["tool_calls"]) {
            // Some endpoints give the arguments as an object, not as its text.
            let arguments = asked["function"]
                .get("arguments")
                .map_or(String::new(), |given| {
                    given.as_str().map_or(given.to_string(), str::to_owned)
                });
            let Some(shown) = task
                .call(client, string(&asked["function"]["name"]), &arguments)
                .await
            else {
                break;
            };
            messages.push(json!({"role": "tool", "tool_call_id": asked["id"], "content": shown}));
        }
    }
    Task {
        took: start.elapsed(),
        ..task
    }
}

pub async fn replay<'a>(client: &mut Client, question: &'a Question) -> Task<'a> {
    let (start, mut task, mut found) = (Instant::now(), Task::new(question), String::new());
    task.error = question
        .calls
        .is_empty()
        .then(|| "It has no <call> to replay.".to_owned());
    for call in &question.calls {
        let Some(shown) = task
            .call(
                client,
                &call.tool,
                &call.arguments.trim().replace("$FOUND", &found),
            )
            .await
        else {
            break;
        };
        let value = serde_json::from_str::<Value>(&shown)
            .unwrap_or(shown.into())
            .pointer(&call.finds)
            .cloned()
            .unwrap_or_default();
        found = value.as_str().map_or(value.to_string(), str::to_owned);
    }
    task.reply = format!("<response>{found}</response>");
    Task {
        matched: grade(&task.reply, question, true).filter(|_| task.error.is_none()),
        took: start.elapsed(),
        ..task
    }
}
