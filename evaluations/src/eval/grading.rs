//! Whether a reply has the answer.

mod assertion;

use assertion::asserts;

use super::questions::Question;

pub const GIVES_UP: &str = "NOT_FOUND";
pub const EXACT: &str = "exact";

/// The text of the last such tag.
pub fn tagged<'a>(reply: &'a str, tag: &str) -> Option<&'a str> {
    let (before, _) = reply.rsplit_once(&format!("</{tag}>"))?;
    Some(before.rsplit_once(&format!("<{tag}>"))?.1.trim())
}

fn bare(text: &str) -> String {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`*_\u{201c}\u{201d}".contains(c))
        .to_lowercase()
}

/// How it matched: `exact`, `contained` in the response, or in the `prose` of a reply without one.
pub fn grade(reply: &str, question: &Question, is_strict: bool) -> Option<&'static str> {
    let is_asserted_by = |text| asserts(text, &question.answer, &question.question);
    match tagged(reply, "response") {
        Some(response) if bare(response) == bare(&question.answer) => Some(EXACT),
        _ if is_strict => None,
        Some(response) => (!bare(response).starts_with(&bare(GIVES_UP))
            && is_asserted_by(response))
        .then_some("contained"),
        None => (!reply.contains(GIVES_UP) && is_asserted_by(reply)).then_some("prose"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_quotes_do_not_count_and_only_whole_words_are_contained() {
        for (reply, answer, expected) in [
            (
                "<response>no</response> <response> **`cve-1`** </response>",
                "CVE-1",
                Some("exact"),
            ),
            ("<response>It is 7.5.</response>", "7.5", Some("contained")),
            ("The score is 7.5, I think", "7.5", Some("prose")),
            (
                "<summary>saw 7.5</summary><response>9.8</response>",
                "7.5",
                None,
            ),
            (
                "<response>17, 7.5, -7, 7,024 or CVE-7</response>",
                "7",
                None,
            ),
            ("I tried 7 tools. NOT_FOUND", "7", None),
            ("<response>NOT_FOUND: perhaps 7</response>", "7", None),
        ] {
            let question = Question {
                question: "Which?".to_owned(),
                answer: answer.to_owned(),
                calls: Vec::new(),
            };
            assert_eq!(grade(reply, &question, false), expected, "{reply}");
            assert_eq!(
                grade(reply, &question, true),
                expected.filter(|how| *how == "exact")
            );
        }
    }
}
