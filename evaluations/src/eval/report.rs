//! The Markdown report.

use super::{
    agent::Task,
    grading::{EXACT, tagged},
};
use crate::text::{markdown, short};

const SHOWN_CHARACTERS: usize = 4000;

fn shown(text: &str) -> String {
    markdown(&short(
        &text.split_whitespace().collect::<Vec<_>>().join(" "),
        SHOWN_CHARACTERS,
    ))
}

fn costs(tasks: &[Task]) -> String {
    let calls = || tasks.iter().flat_map(|task| &task.calls);
    let tokens =
        tasks
            .iter()
            .filter_map(|task| task.tokens)
            .reduce(|[one, two], [more, further]| {
                [one.saturating_add(more), two.saturating_add(further)]
            });
    format!(
        "- **Tool calls**: {}, of which {} failed\n- **Reply bytes**: {}\n- **Tokens**: {}\n- **Time**: {:.1} s",
        calls().count(),
        calls().filter(|call| call.has_failed).count(),
        calls().map(|call| call.reply_bytes).sum::<usize>(),
        tokens.map_or("not counted".to_owned(), |[prompt, completion]| format!(
            "{prompt} of prompts, {completion} of completions"
        )),
        tasks
            .iter()
            .map(|task| task.took.as_secs_f64())
            .sum::<f64>(),
    )
}

fn section(number: usize, task: &Task) -> String {
    let response = tagged(&task.reply, "response").unwrap_or(&task.reply);
    let mut parts = vec![format!(
        "## Task {number}\n\n- **Question**: {}\n- **Expected**: {}\n- **Actual**: {}\n- **Result**: {}\n- **Turns**: {}\n{}",
        shown(&task.question.question),
        shown(&task.question.answer),
        shown(response),
        shown(&task.verdict()),
        task.turns,
        costs(std::slice::from_ref(task)),
    )];
    let rows = task.calls.iter().map(|call| {
        let outcome = if call.has_failed { "error" } else { "ok" };
        format!(
            "\n| {} | {} | {} | {} | {outcome} |",
            shown(&call.tool),
            shown(&call.arguments),
            call.reply_bytes,
            call.took.as_millis()
        )
    });
    parts.extend((!task.calls.is_empty()).then(|| {
        format!(
            "| Tool | Arguments | Reply bytes | ms | Outcome |\n|---|---|--:|--:|---|{}",
            String::from_iter(rows)
        )
    }));
    parts.extend(
        [("Summary", "summary"), ("Feedback", "feedback")].map(|(title, tag)| {
            format!(
                "**{title}**: {}",
                shown(tagged(&task.reply, tag).unwrap_or("none"))
            )
        }),
    );
    parts.join("\n\n")
}

pub fn render(model: Option<&String>, tasks: &[Task]) -> String {
    let correct = tasks.iter().filter(|task| task.matched.is_some()).count();
    let score = format!(
        "{correct}/{} ({:.1}%)",
        tasks.len(),
        correct as f64 * 100.0 / tasks.len() as f64
    );
    let exact = tasks
        .iter()
        .filter(|task| task.matched == Some(EXACT))
        .count();
    let head = match model {
        Some(model) => format!(
            "# Evaluation Report\n\n- **Model**: {}\n- **Accuracy**: {score}, of which {exact} exact and {} in a longer reply",
            shown(model),
            correct - exact,
        ),
        None => format!(
            "# Replay Report\n\nNo model took part, so this is no model's score.\n\n- **Answers reached**: {score}"
        ),
    };
    let ungraded = tasks.iter().filter(|task| task.error.is_some()).count();
    let head = format!(
        "{head}\n- **Not graded, after an error**: {ungraded}\n{}",
        costs(tasks)
    );
    [head]
        .into_iter()
        .chain((1..).zip(tasks).map(|(number, task)| section(number, task)))
        .collect::<Vec<_>>()
        .join("\n\n")
}
