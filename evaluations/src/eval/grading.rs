//! Whether a reply has the answer.

pub const GIVES_UP: &str = "NOT_FOUND";
pub const EXACT: &str = "exact";

/// The text of the last such tag.
pub fn tagged<'a>(reply: &'a str, tag: &str) -> Option<&'a str> {
    let (before, _) = reply.rsplit_once(&format!("</{tag}>"))?;
    Some(before.rsplit_once(&format!("<{tag}>"))?.1.trim())
}

fn bare(text: &str) -> String {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`*_\u{201c}\u{201d}".contains(c)).to_lowercase()
}

/// As whole words, so that `7` is not in `17`, `7.5`, `-7` or `CVE-7`.
fn contains(text: &str, answer: &str) -> bool {
    fn goes_on(mut beside: impl Iterator<Item = char>) -> bool {
        beside.next().is_some_and(|c| {
            c.is_alphanumeric() || ".,-".contains(c) && beside.next().is_some_and(char::is_alphanumeric)
        })
    }
    text.match_indices(answer).any(|(at, _)| {
        !text[..at].ends_with('-') && !goes_on(text[..at].chars().rev()) && !goes_on(text[at + answer.len()..].chars())
    })
}

/// How it matched: `exact`, `contained` in the response, or in the `prose` of a reply without one.
pub fn grade(reply: &str, answer: &str, is_strict: bool) -> Option<&'static str> {
    let answer = bare(answer);
    match tagged(reply, "response").map(bare) {
        Some(response) if response == answer => Some(EXACT),
        _ if is_strict => None,
        Some(response) => {
            (!response.starts_with(&bare(GIVES_UP)) && contains(&response, &answer)).then_some("contained")
        }
        None => (!reply.contains(GIVES_UP) && contains(&bare(reply), &answer)).then_some("prose"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_quotes_do_not_count_and_only_whole_words_are_contained() {
        for (reply, answer, expected) in [
            ("<response>no</response> <response> **`cve-1`** </response>", "CVE-1", Some("exact")),
            ("<response>It is 7.5.</response>", "7.5", Some("contained")),
            ("The score is 7.5, I think", "7.5", Some("prose")),
            ("<summary>saw 7.5</summary><response>9.8</response>", "7.5", None),
            ("<response>17, 7.5, -7, 7,024 or CVE-7</response>", "7", None),
            ("I tried 7 tools. NOT_FOUND", "7", None),
            ("<response>NOT_FOUND: perhaps 7</response>", "7", None),
        ] {
            assert_eq!(grade(reply, answer, false), expected, "{reply}");
            assert_eq!(grade(reply, answer, true), expected.filter(|how| *how == "exact"));
        }
    }
}
