//! Text as people type and paste it.

/// Drops the invisible characters that pasting brings along, and makes spaces and hyphens plain ones.
pub(crate) fn tidy(text: &str) -> String {
    let visible = text.chars().filter(|c| {
        !matches!(
            c,
            '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{ad}' | '\u{200e}' | '\u{200f}'
        )
    });
    let spaced: String = visible
        .map(|c| match c {
            '\u{2010}' | '\u{2011}' => '-',
            _ if c.is_whitespace() => ' ',
            _ => c,
        })
        .collect();
    if spaced.starts_with(' ') || spaced.ends_with(' ') {
        spaced.trim().to_owned()
    } else {
        spaced
    }
}

/// Undoes what word processors do to hyphens.
pub(crate) fn plain_hyphen(c: char) -> char {
    if matches!(
        c,
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe63}' | '\u{ff0d}'
    ) {
        '-'
    } else {
        c
    }
}

/// The form in which `Awaiting Analysis` equals `awaiting_analysis`.
pub(crate) fn folded(text: &str) -> String {
    let kept = text
        .chars()
        .map(plain_hyphen)
        .filter(|c| !matches!(c, ' ' | '_' | '-'));
    kept.flat_map(char::to_lowercase).collect()
}

/// Outside text for a message: in quotes, escaped, and short.
pub fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text))
}

pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

/// The name that `typed` most resembles.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = folded(&shortened(typed));
    let likeness = |name: &str| {
        let name = folded(name);
        strsim::jaro_winkler(&typed, &name) + strsim::sorensen_dice(&typed, &name)
    };
    let scored = names.into_iter().map(|name| (likeness(name), name));
    scored
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, name)| name)
}
