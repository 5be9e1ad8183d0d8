//! Makes text from outside safe to show on a terminal or in Markdown.

/// An invisible character that keeps GitHub from seeing a link or a mention.
const WORD_JOINER: char = '\u{2060}';
const MAX_QUOTED_CHARACTERS: usize = 100;

/// Escapes every character that steers a terminal, breaks a line or reorders one.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let changes_layout = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || changes_layout {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Returns Markdown that shows just this text, with no markup, link, mention or break in a table.
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in escape_controls(text).chars() {
        match character {
            '@' | '#' | ':' => escaped.extend(['\\', character, WORD_JOINER]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '!' | '$' => {
                escaped.extend(['\\', character]);
            }
            _ => escaped.push(character),
        }
    }
    escaped.replace("www.", &format!("www{WORD_JOINER}."))
}

/// Cuts the text after `max_characters`, and marks a cut with three dots.
pub fn truncate(text: &str, max_characters: usize) -> String {
    match text.char_indices().nth(max_characters) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Returns the start of the text in double quotes, escaped as a Rust string is.
pub fn quoted(text: &str) -> String {
    format!("{:?}", truncate(text, MAX_QUOTED_CHARACTERS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(convert: fn(&str) -> String, cases: &[(&str, &str)]) {
        for (text, expected) in cases {
            assert_eq!(convert(text), *expected);
        }
    }

    #[test]
    fn nothing_is_left_that_steers_a_terminal() {
        let cases = [
            ("plain é", "plain é"),
            ("a\nb", r"a\nb"),
            ("\u{1b}[2J", r"\u{1b}[2J"),
            ("a\u{202e}b", r"a\u{202e}b"),
        ];
        check(escape_controls, &cases);
    }

    #[test]
    fn markdown_shows_no_markup_link_or_mention() {
        let cases = [
            ("<b>|*", r"\<b\>\|\*"),
            ("@all", "\\@\u{2060}all"),
            ("www.example.org", "www\u{2060}.example.org"),
        ];
        check(escape_markdown, &cases);
    }

    #[test]
    fn a_text_is_cut_by_characters_and_only_if_it_is_too_long() {
        check(|text| truncate(text, 2), &[("éé", "éé"), ("ééé", "éé...")]);
    }
}
