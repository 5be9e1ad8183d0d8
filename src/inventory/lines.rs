//! Goes through the lines of a text file.

/// Returns the lines that are not blank, without trailing spaces, each with its number from 1.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().map(str::trim_end))
        .filter(|(_, line)| !line.is_empty())
}

/// Returns whether the line is only a comment that starts with `#`.
pub fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

/// Returns whether any line of the text begins with `start`.
pub fn has_line(text: &str, start: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memmem::find_iter(bytes, start).any(|at| at == 0 || bytes[at - 1] == b'\n')
}
