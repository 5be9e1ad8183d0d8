//! Keeps outside text from steering a terminal.

/// Escapes, inside JSON text, the control characters that JSON itself allows: DEL, the C1 range, and
/// those that reorder a line. The JSON value stays the same.
pub fn escape_controls(json: &str) -> String {
    if json.is_ascii() && !json.contains('\u{7f}') {
        return json.to_owned();
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            _ if ('\u{7f}'..='\u{9f}').contains(&c) || reorders_text(c) => {
                escaped += &format!("\\u{:04x}", u32::from(c))
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

/// The same for one line of plain text, where every control character is escaped.
pub fn plain_text(line: &str) -> String {
    let escaped = |c: char| {
        if c.is_ascii_control() {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    escape_controls(&line.chars().map(escaped).collect::<String>())
}

/// The same for text of several lines, such as a web page.
pub fn plain_lines(text: &str) -> String {
    text.split('\n')
        .map(plain_text)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Whether it breaks a line unseen, or changes the direction in which the text around it is shown.
pub fn reorders_text(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
