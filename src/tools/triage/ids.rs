//! Finds the CVE ids to rank, in a list or in the pasted output of a scanner.

use std::collections::{BTreeMap, BTreeSet};

use hashlink::LinkedHashSet;
use itertools::Itertools;
use nvd_mcp_arguments::{CveId, quoted};

use crate::{
    model::{
        error::{Code, ToolError},
        generated::arguments::NvdTriageCvesArgs,
    },
    text::words::counted,
    tools::Call,
};

/// How the ids of other databases start, which scanners print beside or instead of a CVE's.
const OTHER_ID_PREFIXES: [&str; 5] = ["GHSA-", "RUSTSEC-", "PYSEC-", "GO-20", "SNYK-"];

/// Returns the ids that the call names, without repeats. Warns if the text has ids of other
/// databases. Fails if there is no id, or if there are too many.
pub fn requested(call: &mut Call, args: &NvdTriageCvesArgs) -> Result<Vec<CveId>, ToolError> {
    let text = args.text.as_deref().unwrap_or_default();
    let mentioned = match &args.cve_ids {
        Some(ids) => ids.clone(),
        None => cve_ids_in(text),
    };
    let ids: LinkedHashSet<CveId> = mentioned.into_iter().collect();

    let other_ids = other_ids_in(text);
    if let Some(example) = other_ids.first() {
        call.warn(format!(
            "Only CVE ids are ranked. The text also has {}, such as {}.",
            counted(other_ids.len(), "other id"),
            quoted(example)
        ));
    }

    let count = ids.len() as u64;
    let limit = NvdTriageCvesArgs::MOST_IDS;
    let message = if count == 0 {
        "text has no CVE id. Paste output that has ids such as CVE-2021-44228.".to_owned()
    } else if count > limit {
        format!("text has {count} CVE ids; the limit is {limit}. Split it over several calls.")
    } else {
        return Ok(ids.into_iter().collect());
    };
    Err(ToolError::new(Code::InvalidInput, message).with("field", "text"))
}

/// Returns, for each CVE id in a scanner's output, the starts of the lines that have it.
pub fn lines_by_id(text: &str) -> BTreeMap<CveId, String> {
    /// A line's package comes before its title, which may name other products.
    const MAX_WORDS: usize = 8;
    /// A CVE that is on more lines, or longer ones, is known by the first.
    const MAX_BYTES: usize = 1000;
    let mut lines: BTreeMap<CveId, String> = BTreeMap::new();
    for line in text.lines() {
        let words = line
            .split_whitespace()
            .filter(|word| word.contains(char::is_alphanumeric));
        let start = words.take(MAX_WORDS).join(" ");
        for id in cve_ids_in(line) {
            let known = lines.entry(id).or_default();
            if known.len() + start.len() < MAX_BYTES {
                *known += &format!("{start} ");
            }
        }
    }
    lines
}

/// Lists every mention of a CVE id, in any case and with any kind of hyphen.
fn cve_ids_in(text: &str) -> Vec<CveId> {
    let text = text.to_ascii_uppercase();
    text.match_indices("CVE")
        .filter_map(|(start, _)| cve_id_at_start(&text[start..]))
        .collect()
}

/// Reads the id at the start of `text`, if there is one, and ignores what follows it.
fn cve_id_at_start(text: &str) -> Option<CveId> {
    let after_prefix = text.strip_prefix("CVE")?;
    let after_year = skip_separator_and_digits(after_prefix)?;
    let after_number = skip_separator_and_digits(after_year)?;
    text[..text.len() - after_number.len()].parse().ok()
}

/// Skips one character that is no letter or digit, and then any digits.
fn skip_separator_and_digits(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(|character: char| !character.is_alphanumeric())?;
    Some(rest.trim_start_matches(|character: char| character.is_ascii_digit()))
}

/// Returns the ids of other databases in `text`.
fn other_ids_in(text: &str) -> BTreeSet<&str> {
    let is_other_id = |word: &&str| {
        let mut prefixes = OTHER_ID_PREFIXES.iter();
        prefixes.any(|prefix| word.starts_with(prefix))
    };
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '-')
        .filter(is_other_id)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cve_ids_are_found_wherever_a_scanner_or_a_document_puts_them() {
        for (text, expected) in [
            ("|CVE-2021-44228|HIGH|", "CVE-2021-44228"),
            (
                "cve-2014-0160,CVE-2014-6271.",
                "CVE-2014-0160 CVE-2014-6271",
            ),
            ("https://example.org/CVE-2023-4863#x", "CVE-2023-4863"),
            ("UBUNTU-CVE-2022-0778", "CVE-2022-0778"),
            ("CVE\u{2011}2021\u{2011}44228", "CVE-2021-44228"),
            ("3 CVEs, CVE-2021, CVE-21-1 and CVE", ""),
        ] {
            assert_eq!(cve_ids_in(text).iter().join(" "), expected, "{text}");
        }
    }

    #[test]
    fn ids_of_other_databases_are_noticed_once_each() {
        for (text, expected) in [
            ("(RUSTSEC-2020-0071) RUSTSEC-2020-0071", "RUSTSEC-2020-0071"),
            ("GO-2022-0969/PYSEC-2021-1", "GO-2022-0969 PYSEC-2021-1"),
            ("CVE-2021-44228 GO-AHEAD", ""),
        ] {
            assert_eq!(other_ids_in(text).iter().join(" "), expected, "{text}");
        }
    }
}
