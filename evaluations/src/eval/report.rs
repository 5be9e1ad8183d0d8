//! Writes the results of an evaluation as Markdown.

use super::{
    grading::{Match, last_tagged},
    model::TokenUsage,
    task::{Task, ToolCall},
};
use crate::text::{escape_markdown, truncate};

const MAX_INLINE_CHARACTERS: usize = 4000;

/// Returns the whole report. `model` is the model's name, or `None` for a replay.
pub fn render(model: Option<&str>, tasks: &[Task]) -> String {
    let mut sections = vec![overview(model, tasks)];
    for (index, task) in tasks.iter().enumerate() {
        sections.push(task_section(index + 1, task));
    }
    sections.join("\n\n")
}

fn overview(model: Option<&str>, tasks: &[Task]) -> String {
    let total = tasks.len();
    let correct = tasks.iter().filter_map(Task::matched).count();
    let exact = tasks
        .iter()
        .filter(|task| task.matched() == Some(Match::Exact))
        .count();
    let ungraded = tasks.iter().filter_map(Task::error).count();
    let percent = correct as f64 * 100.0 / total as f64;
    let score = format!("{correct}/{total} ({percent:.1}%)");
    let heading = match model {
        Some(model) => format!(
            "# Evaluation Report\n\n\
             - **Model**: {}\n\
             - **Accuracy**: {score}, of which {exact} exact and {} in a longer reply",
            inline(model),
            correct - exact,
        ),
        None => format!(
            "# Replay Report\n\n\
             No model took part, so this is no model's score.\n\n\
             - **Answers reached**: {score}"
        ),
    };
    format!(
        "{heading}\n- **Not graded, after an error**: {ungraded}\n{}",
        costs(tasks)
    )
}

fn task_section(number: usize, task: &Task) -> String {
    let reply = &task.trace.reply;
    let mut paragraphs = vec![format!(
        "## Task {number}\n\n\
         - **Question**: {question}\n\
         - **Expected**: {expected}\n\
         - **Actual**: {actual}\n\
         - **Result**: {verdict}\n\
         - **Turns**: {turns}\n\
         {costs}",
        question = inline(&task.question.text),
        expected = inline(&task.question.answer),
        actual = inline(last_tagged(reply, "response").unwrap_or(reply)),
        verdict = inline(&task.verdict()),
        turns = task.trace.turns,
        costs = costs(std::slice::from_ref(task)),
    )];
    if !task.trace.calls.is_empty() {
        paragraphs.push(call_table(&task.trace.calls));
    }
    for (title, tag) in [("Summary", "summary"), ("Feedback", "feedback")] {
        let text = last_tagged(reply, tag).unwrap_or("none");
        paragraphs.push(format!("**{title}**: {}", inline(text)));
    }
    paragraphs.join("\n\n")
}

/// Returns the list items that sum up the calls, tokens and time of these tasks.
fn costs(tasks: &[Task]) -> String {
    let calls: Vec<&ToolCall> = tasks.iter().flat_map(|task| &task.trace.calls).collect();
    let failed = calls.iter().filter(|call| call.has_failed).count();
    let reply_bytes: usize = calls.iter().map(|call| call.reply_bytes).sum();
    let seconds: f64 = tasks.iter().map(|task| task.duration.as_secs_f64()).sum();
    let usage = tasks
        .iter()
        .filter_map(|task| task.trace.tokens)
        .reduce(TokenUsage::plus);
    let tokens = match usage {
        Some(usage) => format!(
            "{} of prompts, {} of completions",
            usage.prompt, usage.completion
        ),
        None => "not counted".to_owned(),
    };
    format!(
        "- **Tool calls**: {}, of which {failed} failed\n\
         - **Reply bytes**: {reply_bytes}\n\
         - **Tokens**: {tokens}\n\
         - **Time**: {seconds:.1} s",
        calls.len(),
    )
}

fn call_table(calls: &[ToolCall]) -> String {
    let mut lines = vec![
        "| Tool | Arguments | Reply bytes | ms | Outcome |".to_owned(),
        "|---|---|--:|--:|---|".to_owned(),
    ];
    for call in calls {
        lines.push(format!(
            "| {} | {} | {} | {} | {} |",
            inline(&call.tool),
            inline(&call.arguments),
            call.reply_bytes,
            call.duration.as_millis(),
            if call.has_failed { "error" } else { "ok" },
        ));
    }
    lines.join("\n")
}

/// Makes a text from outside fit on one line of Markdown.
fn inline(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    escape_markdown(&truncate(&words.join(" "), MAX_INLINE_CHARACTERS))
}
