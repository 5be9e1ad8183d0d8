//! Counts, lists and excerpts for people to read.

const NAMES_IN_SENTENCE: usize = 3;

/// `noun` takes an s in the plural.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few, and how many more there are.
pub fn some(names: &[String]) -> String {
    let more = names.len().saturating_sub(NAMES_IN_SENTENCE);
    names[..names.len() - more].join(", ")
        + &if more > 0 {
            format!(" and {more} more")
        } else {
            String::new()
        }
}

/// The first of each value, in order. For short lists.
pub fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for value in values {
        if !kept.contains(&value) {
            kept.push(value);
        }
    }
    kept
}

/// Its start, on one line.
pub fn excerpt(text: &str, characters: usize) -> String {
    // Every description of the kernel's opens with this.
    let text = text
        .strip_prefix("In the Linux kernel, the following vulnerability has been resolved:")
        .unwrap_or(text);
    let mut line = text[..text.floor_char_boundary(characters * 5)]
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    if let Some((cut, _)) = line.char_indices().nth(characters) {
        line.replace_range(cut.., "...");
    }
    line
}
