//! MITRE's names for the weaknesses that CVEs are classed as.

use std::sync::LazyLock;

/// After the lines of MITRE's notice, each line has a number, a tab and a name, in ascending order.
const TABLE: &str = include_str!("cwe_names.tsv");

static NAMES: LazyLock<Vec<(u32, &str)>> = LazyLock::new(|| {
    let rows = TABLE.lines().filter_map(|line| line.split_once('\t'));
    rows.filter_map(|(number, name)| Some((number.parse().ok()?, name)))
        .collect()
});

/// Returns the name of a weakness such as `CWE-79`, or `None` if it is newer than the table.
pub fn name_of(id: &str) -> Option<&'static str> {
    let number: u32 = id.strip_prefix("CWE-")?.parse().ok()?;
    let position = NAMES.binary_search_by_key(&number, |row| row.0).ok()?;
    Some(NAMES[position].1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weaknesses_and_the_categories_of_old_cves_have_names() {
        assert_eq!(name_of("CWE-416"), Some("Use After Free"));
        assert_eq!(name_of("CWE-310"), Some("Cryptographic Issues"));
        assert_eq!(name_of("CWE-99999"), None);
        assert!(NAMES.is_sorted());
    }
}
