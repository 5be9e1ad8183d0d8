//! The edition that a range is for, such as Jenkins's `lts`, against the one that the user runs.

use super::{cpe::ANY, name_key, platform::Condition};

/// In a CPE name, the product as such, in no special edition.
const PLAIN: &str = "-";
/// Names of the edition that is free of charge, which some records write as the plain one.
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
    /// `None` if the user has not said.
    users: Option<&'a str>,
    listed: Vec<&'a str>,
}

fn is_free(edition: &str) -> bool {
    FREE.contains(&name_key(edition).as_str())
}

fn is_same(one: &str, other: &str) -> bool {
    let spelt_out = |edition: &str| {
        Some(name_key(edition))
            .filter(|key| key != "ee")
            .unwrap_or("enterprise".to_owned())
    };
    spelt_out(one) == spelt_out(other) || is_free(one) && is_free(other)
}

impl<'a> Editions<'a> {
    pub fn new(users: Option<&'a str>, listed: impl Iterator<Item = &'a str>) -> Self {
        let mut listed: Vec<&str> = listed.filter(|edition| *edition != ANY).collect();
        listed.sort_unstable();
        listed.dedup();
        Self { users, listed }
    }

    /// A range is ruled out only if the CVE is known to tell its edition from the user's. The user's may be spelt
    /// in a way that NVD does not use, and an edition that costs money usually has the flaws of the plain one.
    pub fn condition(&self, edition: &str) -> Condition {
        let Some(users) = self
            .users
            .filter(|users| edition != ANY && !is_same(users, edition))
        else {
            return Condition::Met;
        };
        let is_basic = |edition: &str| edition == PLAIN || is_free(edition);
        let lists_users = self.listed.iter().any(|listed| is_same(listed, users));
        let needs = if edition == PLAIN {
            "the plain edition".to_owned()
        } else {
            format!("the edition {edition}")
        };
        if is_basic(users) && is_basic(edition) && !lists_users {
            Condition::Met
        } else if lists_users || is_basic(users) && self.listed.len() == 1 {
            Condition::Refuted(needs)
        } else {
            Condition::Open(needs)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_ruled_out_only_where_the_cve_tells_the_editions_apart() {
        // The first edition that is listed is the range's.
        for (users, listed, expected) in [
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
            let outcome = match Editions::new(users, listed.iter().copied()).condition(listed[0]) {
                Condition::Met => "applies",
                Condition::Open(_) => "open",
                Condition::Refuted(_) => "ruled out",
            };
            assert_eq!(outcome, expected, "{users:?} {listed:?}");
        }
    }
}
