//! Keeps outside text from steering a terminal.

/// Escapes, inside JSON text, the control characters that JSON itself allows: DEL, the C1 range, and
/// those that reorder a line. The JSON value stays the same.
pub fn escape_controls(json: &str) -> String {
    if memchr::memchr3(0x7f, 0xc2, 0xe2, json.as_bytes()).is_none() {
        return json.to_owned();
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                escaped += &format!("\\u{:04x}", u32::from(c))
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

/// The same for one line of plain text, where every control character is escaped.
pub fn plain_text(line: &str) -> String {
    let escaped = |c: char| if c.is_ascii_control() { c.escape_default().to_string() } else { c.to_string() };
    escape_controls(&line.chars().map(escaped).collect::<String>())
}
