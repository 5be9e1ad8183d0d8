//! The file of questions.

use std::path::Path;

use serde::Deserialize;

use crate::{Fatal, text};

#[derive(Deserialize)]
struct Evaluation {
    #[serde(default)]
    qa_pair: Vec<Question>,
}

#[derive(Deserialize)]
pub struct Question {
    pub question: String,
    pub answer: String,
    /// The reference sequence. A model never sees it.
    #[serde(default, rename = "call")]
    pub calls: Vec<Call>,
}

#[derive(Deserialize)]
pub struct Call {
    #[serde(rename = "@tool")]
    pub tool: String,
    /// A JSON Pointer into the result. What is there replaces `$FOUND` in the next call; in the last, it is the answer.
    #[serde(rename = "@finds")]
    pub finds: String,
    #[serde(rename = "$text")]
    pub arguments: String,
}

pub fn read(file: &Path) -> Result<Vec<Question>, Fatal> {
    let invalid = |problem: String| {
        format!(
            "{} is not valid: {problem}. Each <qa_pair> in <evaluation> needs one <question> and one <answer>.",
            file.display()
        )
    };
    let Evaluation {
        qa_pair: mut questions,
    } = quick_xml::de::from_str(&text::read(file)?).map_err(|error| invalid(error.to_string()))?;
    for Question {
        question, answer, ..
    } in &mut questions
    {
        (*question, *answer) = (question.trim().to_owned(), answer.trim().to_owned());
    }
    match questions
        .iter()
        .position(|pair| pair.question.is_empty() || pair.answer.is_empty())
    {
        Some(index) => Err(invalid(format!("pair {} is empty", index + 1))),
        None if questions.is_empty() => Err(invalid("it has no pair".into())),
        None => Ok(questions),
    }
}
