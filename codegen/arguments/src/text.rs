//! Cleans up text as people type and paste it, and quotes it safely in messages.

/// The most characters of outside text that a message repeats.
const MAX_QUOTED_CHARACTERS: usize = 120;

/// Drops the invisible characters that pasting brings along, makes spaces and true hyphens plain
/// ones, and trims the ends. Dashes stay, because in free text they may be meant.
pub(crate) fn tidy(text: &str) -> String {
    let tidied: String = text.chars().filter_map(tidy_character).collect();
    if tidied.starts_with(' ') || tidied.ends_with(' ') {
        tidied.trim().to_owned()
    } else {
        tidied
    }
}

/// Drops the invisible characters of a pasted document, and makes its spaces and true hyphens plain
/// ones. Its tabs stay, and each line ends in a line feed alone.
pub fn tidy_document(text: &str) -> String {
    let keep_layout = |c| match c {
        '\r' | '\n' | '\u{2028}' => Some('\n'),
        '\t' => Some(c),
        _ => tidy_character(c),
    };
    text.replace("\r\n", "\n")
        .chars()
        .filter_map(keep_layout)
        .collect()
}

fn tidy_character(c: char) -> Option<char> {
    match c {
        // These are zero-width spaces, the soft hyphen and the marks of writing direction.
        '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{ad}' | '\u{200e}' | '\u{200f}' => None,
        '\u{2010}' | '\u{2011}' => Some('-'),
        _ if c.is_whitespace() => Some(' '),
        _ => Some(c),
    }
}

/// Does what [`tidy`] does, and also turns dashes into hyphens, for text that has a fixed syntax.
pub(crate) fn tidy_with_plain_hyphens(text: &str) -> String {
    tidy(text).chars().map(plain_hyphen).collect()
}

/// Turns the dashes and minus signs that word processors make of a hyphen back into one.
fn plain_hyphen(c: char) -> char {
    match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe63}' | '\u{ff0d}' => '-',
        _ => c,
    }
}

/// Drops case and separators, so that `Awaiting Analysis` equals `awaiting_analysis`.
pub(crate) fn folded(text: &str) -> String {
    text.chars()
        .map(plain_hyphen)
        .filter(|c| !matches!(c, ' ' | '_' | '-'))
        .flat_map(char::to_lowercase)
        .collect()
}

/// Prepares outside text for a message: it is cut short, escaped and put in quotes.
pub fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text))
}

/// Cuts text to the length that a message repeats, and marks the cut.
pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

/// Returns the name that `typed` most resembles, however little. Of equally near names it takes
/// the first, and it returns `None` only if there are no names.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = folded(&shortened(typed));
    let mut best_name = None;
    let mut best_likeness = 0.0;
    for name in names {
        let candidate = folded(name);
        let likeness =
            strsim::jaro_winkler(&typed, &candidate) + strsim::sorensen_dice(&typed, &candidate);
        if best_name.is_none() || likeness > best_likeness {
            best_name = Some(name);
            best_likeness = likeness;
        }
    }
    best_name
}
