//! The edition that a range is for, such as Jenkins's `lts`, against the one that the user runs.

use std::collections::BTreeMap;

use super::{condition::Condition, cpe::ANY, name_key};

/// In a CPE name, this is the product as such, in no special edition.
pub const PLAIN: &str = "-";
/// These name the edition that is free of charge, which some records write as the plain one.
const FREE: [&str; 7] = [
    "ce",
    "community",
    "community_edition",
    "free",
    "open_source",
    "opensource",
    "oss",
];

/// The editions that one CVE lists for one product.
pub struct Editions<'a> {
    /// The edition that the user runs, if they have said.
    installed: Option<&'a str>,
    listed: Vec<&'a str>,
}

fn is_free(edition: &str) -> bool {
    FREE.contains(&name_key(edition).as_str())
}

fn is_plain_or_free(edition: &str) -> bool {
    edition == PLAIN || is_free(edition)
}

fn edition_key(edition: &str) -> String {
    let key = name_key(edition);
    if key == "ee" {
        "enterprise".to_owned()
    } else {
        key
    }
}

fn is_same(left: &str, right: &str) -> bool {
    edition_key(left) == edition_key(right) || (is_free(left) && is_free(right))
}

fn requirement_of(edition: &str) -> String {
    match edition {
        PLAIN => "the plain edition".to_owned(),
        _ => format!("the edition {edition}"),
    }
}

/// The edition of a range, for a user who has not said which they run.
pub struct OpenEdition {
    name: String,
    pub condition: Condition,
}

impl OpenEdition {
    pub fn new(edition: &str) -> Self {
        Self {
            name: edition.to_owned(),
            condition: Condition::Open(requirement_of(edition)),
        }
    }
}

/// Returns whether the user's edition decides a CVE. `ranges` has the edition of each of its ranges,
/// and whether that range has the user's version.
///
/// It does not if the version is in range for every edition that is listed, unless that is one
/// special edition alone.
pub fn decides<'a>(ranges: impl Iterator<Item = (&'a OpenEdition, bool)>) -> bool {
    let mut is_in_range_by_edition: BTreeMap<&str, bool> = BTreeMap::new();
    for (edition, has_version) in ranges {
        *is_in_range_by_edition.entry(&edition.name).or_default() |= has_version;
    }
    let is_one_special_edition = is_in_range_by_edition.len() == 1
        && !is_in_range_by_edition
            .keys()
            .any(|edition| is_plain_or_free(edition));
    is_one_special_edition
        || is_in_range_by_edition
            .values()
            .any(|is_in_range| !is_in_range)
}

/// Returns the edition that a word at the end of a name or a version stands for, as CPE names write
/// it.
pub fn named_by(word: &str) -> Option<&'static str> {
    match word {
        "lts" => Some("lts"),
        "esr" => Some("esr"),
        "ee" | "ent" | "enterprise" => Some("enterprise"),
        "ce" | "community" | "oss" => Some("community"),
        "weekly" => Some(PLAIN),
        _ => None,
    }
}

impl<'a> Editions<'a> {
    /// `installed` is the user's edition, and `listed` has that of each of the CVE's ranges.
    pub fn new(installed: Option<&'a str>, listed: impl Iterator<Item = &'a str>) -> Self {
        let mut listed: Vec<&str> = listed.filter(|edition| *edition != ANY).collect();
        listed.sort_unstable();
        listed.dedup();
        Self { installed, listed }
    }

    /// Judges whether a range for `edition` applies to the user.
    ///
    /// It is ruled out only if the CVE is known to tell that edition from the user's. The user's
    /// may be spelt in a way that NVD does not use, and an edition that costs money usually has the
    /// flaws of the plain one.
    pub fn condition(&self, edition: &str) -> Condition {
        let Some(installed) = self.installed else {
            return Condition::Met;
        };
        if edition == ANY || installed == ANY || is_same(installed, edition) {
            return Condition::Met;
        }
        let lists_installed = self.listed.iter().any(|listed| is_same(listed, installed));
        if is_plain_or_free(installed) && is_plain_or_free(edition) && !lists_installed {
            return Condition::Met;
        }
        let requirement = requirement_of(edition);
        let is_only_for_special_edition = is_plain_or_free(installed) && self.listed.len() == 1;
        if lists_installed || is_only_for_special_edition {
            Condition::Refuted(requirement)
        } else {
            Condition::Open(requirement)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_ruled_out_only_where_the_cve_tells_the_editions_apart() {
        // The first edition that is listed is the range's.
        for (installed, listed, expected) in [
            (None, &["enterprise"][..], "applies"),
            (Some("lts"), &["*", "lts"], "applies"),
            (Some("lts"), &["-", "lts"], "ruled out"),
            (Some("-"), &["lts", "-"], "ruled out"),
            (Some("-"), &["enterprise"], "ruled out"),
            (Some("CE"), &["enterprise", "community"], "ruled out"),
            (Some("ee"), &["enterprise", "community"], "applies"),
            (Some("-"), &["community", "enterprise"], "applies"),
            (Some("enterprise"), &["-"], "open"),
            (Some("-"), &["classic", "continuous"], "open"),
            (Some("pro"), &["professional"], "open"),
        ] {
            let outcome =
                match Editions::new(installed, listed.iter().copied()).condition(listed[0]) {
                    Condition::Met => "applies",
                    Condition::Open(_) => "open",
                    Condition::Refuted(_) => "ruled out",
                };
            assert_eq!(outcome, expected, "{installed:?} {listed:?}");
        }
    }
}
