//! Reads `modified_id.csv`, in which OSV lists a folder's advisories with the newest change first.

use nvd_mcp_arguments::Moment;

use crate::text::encoding::decoded;

pub const FILE_NAME: &str = "modified_id.csv";
/// OSV sorts the times as text, in which `…:05Z` comes before the later `…:05.5Z`.
const SORTING_TOLERANCE_MS: i64 = 1000;

/// One line of the list.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// When the advisory last changed. A placeholder for an unknown time is [`Moment::MIN`].
    pub modified: Moment,
    pub id: String,
}

/// Parses the start of a list, or all of it if it `is_whole`. Returns `None` if the text is anything
/// else or is out of order, because its start then does not have the newest changes.
pub fn parse(bytes: &[u8], is_whole: bool) -> Option<Vec<Change>> {
    let text = decoded(bytes);
    let end = if is_whole {
        text.len()
    } else {
        memchr::memrchr(b'\n', &text)?
    };
    let mut rows = csv::ReaderBuilder::new()
        .has_headers(false)
        .trim(csv::Trim::All)
        .from_reader(&text[..end]);
    let mut changes: Vec<Change> = Vec::new();
    for row in rows.deserialize() {
        let (time, id): (String, String) = row.ok()?;
        let modified = match Moment::parse(&time) {
            None if time.starts_with("0001-") => Moment::MIN,
            parsed => parsed?,
        };
        let is_out_of_order = changes
            .last()
            .is_some_and(|previous| modified.since(previous.modified) > SORTING_TOLERANCE_MS);
        if id.is_empty() || is_out_of_order {
            return None;
        }
        changes.push(Change { modified, id });
    }
    (!changes.is_empty()).then_some(changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, is_whole: bool, expected: Option<&[&str]>) {
        let changes = parse(text.as_bytes(), is_whole);
        let ids = changes
            .as_ref()
            .map(|changes| Vec::from_iter(changes.iter().map(|change| change.id.as_str())));
        assert_eq!(ids.as_deref(), expected, "{text}");
    }

    #[test]
    fn the_line_at_which_a_list_is_cut_is_left_out() {
        let text = "2024-05-02T10:00:00.123456789Z,MAL-2\n2024-05-01T00:00:00Z,MAL-1";
        check(text, true, Some(&["MAL-2", "MAL-1"]));
        check(text, false, Some(&["MAL-2"]));
    }

    #[test]
    fn osvs_own_order_and_placeholders_are_accepted_however_the_list_is_saved() {
        let text = "\u{feff}2024-05-01T00:00:05Z,A\r\n2024-05-01T00:00:05.5Z,\"B\"\r\n\r\n\
                    0001-01-01T00:00:00Z, C\r\n";
        check(text, true, Some(&["A", "B", "C"]));
    }

    #[test]
    fn anything_else_is_no_list() {
        for text in [
            "",
            "<html>Sign in, please</html>\n",
            "2024-05-01T00:00:00Z,A\n2024-05-02T00:00:00Z,B\n",
            "A,2024-05-01T00:00:00Z\n",
            "2024-05-01T00:00:00Z,\n",
            "2024-05-01T00:00:00Z\n",
        ] {
            check(text, true, None);
        }
    }
}
