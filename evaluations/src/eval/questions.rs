//! Reads the XML file of questions.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::files::{self, FileError};

/// Why a file gives no questions.
#[derive(Debug, thiserror::Error)]
pub enum QuestionsError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "{0} is not valid: {1}. Each <qa_pair> in <evaluation> needs one <question> and one \
         <answer>."
    )]
    Invalid(PathBuf, ParseError),
}

/// What is wrong with the text of a file of questions.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error(transparent)]
    Xml(#[from] quick_xml::DeError),
    #[error("pair {number} is empty")]
    EmptyPair { number: usize },
    #[error("it has no pair")]
    NoPairs,
}

/// The root element.
#[derive(Deserialize)]
struct Evaluation {
    #[serde(default, rename = "qa_pair")]
    questions: Vec<Question>,
}

/// A question with its right answer.
#[derive(Deserialize)]
pub struct Question {
    #[serde(rename = "question")]
    pub text: String,
    pub answer: String,
    /// The calls that lead to the answer. A model never sees them.
    #[serde(default, rename = "call")]
    pub reference_calls: Vec<ReferenceCall>,
}

/// One of the calls that lead to a question's answer.
#[derive(Deserialize)]
pub struct ReferenceCall {
    #[serde(rename = "@tool")]
    pub tool: String,
    /// A JSON Pointer into the result. What is there replaces `$FOUND` in the next call's
    /// arguments, or after the last call is the answer.
    #[serde(rename = "@finds")]
    pub pointer: String,
    /// The arguments, as the text of a JSON object.
    #[serde(rename = "$text")]
    pub arguments: String,
}

/// Returns the questions in a file. There is at least one, and each has a text and an answer.
pub fn read(file: &Path) -> Result<Vec<Question>, QuestionsError> {
    let xml = files::read_text(file)?;
    parse(&xml).map_err(|cause| QuestionsError::Invalid(file.to_owned(), cause))
}

fn parse(xml: &str) -> Result<Vec<Question>, ParseError> {
    let Evaluation { mut questions } = quick_xml::de::from_str(xml)?;
    if questions.is_empty() {
        return Err(ParseError::NoPairs);
    }
    for (index, question) in questions.iter_mut().enumerate() {
        question.text = question.text.trim().to_owned();
        question.answer = question.answer.trim().to_owned();
        if question.text.is_empty() || question.answer.is_empty() {
            return Err(ParseError::EmptyPair { number: index + 1 });
        }
    }
    Ok(questions)
}
