//! Keeps outside text from steering a terminal.

use itertools::Itertools;

/// Escapes the control characters that JSON text may hold as they are: DEL, the C1 range, and those
/// that reorder a line. The JSON value stays the same.
pub fn escape_controls(json: &str) -> String {
    if json.is_ascii() && !json.contains('\u{7f}') {
        return json.to_owned();
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if ('\u{7f}'..='\u{9f}').contains(&c) || reorders_text(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Escapes every control character in one line of plain text, line breaks included.
pub fn plain_text(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    for c in line.chars() {
        if c.is_ascii_control() {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escape_controls(&escaped)
}

/// Escapes every control character but the line feed, for text of several lines such as a web page.
pub fn plain_lines(text: &str) -> String {
    text.split('\n').map(plain_text).join("\n")
}

/// Returns whether the character breaks a line unseen, or changes the direction in which the text
/// around it is shown.
pub fn reorders_text(c: char) -> bool {
    matches!(
        c,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_character_reaches_a_terminal() {
        for (text, expected) in [
            ("café", "café"),
            ("\u{1b}[2J", r"\u{1b}[2J"),
            ("a\r\nb", r"a\r\nb"),
            ("\u{9b}2J", r"\u009b2J"),
            ("\u{202e}exe", r"\u202eexe"),
        ] {
            assert_eq!(plain_text(text), expected);
        }
        assert_eq!(plain_lines("a\tb\nc"), "a\\tb\nc");
    }
}
