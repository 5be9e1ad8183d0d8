//! Decides whether a model's reply gives the answer.

mod assertion;
mod words;

use assertion::asserts;
use strum::Display;

use super::questions::Question;

/// The response with which a model gives up.
pub const NOT_FOUND: &str = "NOT_FOUND";

/// How a reply gives the answer.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Match {
    /// The `<response>` is the answer, apart from case, quotes and emphasis.
    Exact,
    /// The `<response>` asserts the answer among other words.
    Contained,
    /// The reply has no `<response>`, but asserts the answer.
    Prose,
}

/// Which kinds of match count as correct.
#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    ExactOnly,
    AnyAssertion,
}

/// Returns how the reply gives the question's answer, or `None` if it does not.
pub fn find_match(reply: &str, question: &Question, strictness: Strictness) -> Option<Match> {
    let response = last_tagged(reply, "response");
    if response.is_some_and(|response| normalize(response) == normalize(&question.answer)) {
        return Some(Match::Exact);
    }
    if strictness == Strictness::ExactOnly {
        return None;
    }
    let asserts_answer = |text| asserts(text, &question.answer, &question.text);
    match response {
        Some(response) => {
            let gives_up = normalize(response).starts_with(&normalize(NOT_FOUND));
            (!gives_up && asserts_answer(response)).then_some(Match::Contained)
        }
        None => (!reply.contains(NOT_FOUND) && asserts_answer(reply)).then_some(Match::Prose),
    }
}

/// Returns the text between the last `<tag>` and `</tag>` in a reply.
pub fn last_tagged<'a>(reply: &'a str, tag: &str) -> Option<&'a str> {
    let (before_end, _) = reply.rsplit_once(&format!("</{tag}>"))?;
    let (_, text) = before_end.rsplit_once(&format!("<{tag}>"))?;
    Some(text.trim())
}

/// Returns the text in lower case, without the quotes, emphasis and space around it.
fn normalize(text: &str) -> String {
    let is_wrapping =
        |character: char| character.is_whitespace() || "\"'`*_\u{201c}\u{201d}".contains(character);
    text.trim_matches(is_wrapping).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(reply: &str, answer: &str, expected: Option<Match>) {
        let question = Question {
            text: "Which?".to_owned(),
            answer: answer.to_owned(),
            reference_calls: Vec::new(),
        };
        assert_eq!(
            find_match(reply, &question, Strictness::AnyAssertion),
            expected
        );
        let if_exact = expected.filter(|matched| *matched == Match::Exact);
        assert_eq!(
            find_match(reply, &question, Strictness::ExactOnly),
            if_exact
        );
    }

    #[test]
    fn the_last_response_counts_without_its_case_and_quotes() {
        let reply = "<response>no</response> <response> **`cve-1`** </response>";
        check(reply, "CVE-1", Some(Match::Exact));
        check(
            "<summary>saw 7.5</summary><response>9.8</response>",
            "7.5",
            None,
        );
    }

    #[test]
    fn an_answer_among_other_words_counts_only_as_a_whole_word() {
        check(
            "<response>It is 7.5.</response>",
            "7.5",
            Some(Match::Contained),
        );
        check("The score is 7.5, I think", "7.5", Some(Match::Prose));
        check(
            "<response>17, 7.5, -7, 7,024 or CVE-7</response>",
            "7",
            None,
        );
    }

    #[test]
    fn a_model_that_gives_up_is_wrong() {
        check("I tried 7 tools. NOT_FOUND", "7", None);
        check("<response>NOT_FOUND: perhaps 7</response>", "7", None);
    }
}
