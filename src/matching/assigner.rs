//! What an assigner's `affected` list says about one product, by the CVE Program's rules: the first
//! range that has the version gives its status, and otherwise `defaultStatus` does.

mod versions;

use versions::{Status, StatusRange};

use super::{
    InstalledVersion, Platforms,
    condition::Condition,
    name_key,
    outcome::Outcome,
    platform::System,
    range::{Bound, Doubt, Leniency, Range},
};
use crate::{model::nvd::lean::Product, text::words::distinct};

/// A list of this many systems is all that the product runs on, and no condition.
const MANY_SYSTEMS: usize = 3;

/// One product of an assigner's list, ready to be asked about any version.
pub struct AssignerEntry {
    /// Who wrote the list, as NVD identifies them.
    pub source: String,
    /// The ranges are in the assigner's order, which decides between them.
    ranges: Vec<StatusRange>,
    default_status: Status,
    /// What the entry's `platforms` require.
    condition: Condition,
    /// Whether the entry lists a platform that the user has named.
    pub names_users_platform: bool,
}

/// A range that cannot say whether it has the version.
struct Undecided<'a> {
    listed: &'a StatusRange,
    doubt: Doubt,
}

impl<'a> Undecided<'a> {
    fn outcome(&self) -> Outcome<'a> {
        Outcome::new(&self.listed.range, Err(self.doubt))
    }
}

impl AssignerEntry {
    /// Reads one `product` of the list of `source`, for a user on these `platforms`.
    pub fn new(source: &str, product: &Product, platforms: &Platforms) -> Self {
        let default_status = Status::read(&product.default_status);
        let mut ranges: Vec<StatusRange> = product
            .versions
            .iter()
            .flat_map(|item| versions::read(item, &product.product))
            .collect();
        drop_redundant_commits(&mut ranges, default_status);

        let listed_platforms = || {
            product
                .platforms
                .iter()
                .map(|name| platforms.judge_name(name))
        };
        let condition = if is_limited_to_systems(product) {
            Condition::any(listed_platforms())
        } else {
            Condition::Met
        };
        let names_users_platform =
            !platforms.is_empty() && listed_platforms().any(|listed| listed == Condition::Met);
        Self {
            source: source.to_owned(),
            ranges,
            default_status,
            condition,
            names_users_platform,
        }
    }

    /// Returns what the entry says about a version.
    pub fn outcome(&self, installed: Option<&InstalledVersion>) -> Outcome<'_> {
        let mut undecided: Vec<Undecided> = Vec::new();
        for listed in &self.ranges {
            match self.applies(listed, installed) {
                Ok(false) => {}
                Ok(true) => return self.outcome_in(listed, &undecided),
                Err(doubt) => undecided.push(Undecided { listed, doubt }),
            }
        }
        // A range that cannot be read matters only if it could change the answer.
        let could_differ = |range: &&Undecided| {
            range.listed.status != self.default_status || range.listed.status == Status::Unknown
        };
        match undecided.iter().find(could_differ) {
            Some(range) => range.outcome(),
            None => {
                Outcome::without_range(self.default_status.is_affected()).under(&self.condition)
            }
        }
    }

    /// Returns whether a range's status holds for the version. Only affected ranges are read
    /// generously, so that leniency never clears a version.
    fn applies(
        &self,
        listed: &StatusRange,
        installed: Option<&InstalledVersion>,
    ) -> Result<bool, Doubt> {
        if listed.status != Status::Affected {
            return listed.range.contains(installed, Leniency::Strict);
        }
        if !listed.range.contains(installed, Leniency::Generous)? {
            return Ok(false);
        }
        // Being generous must not overrule a range that has exactly this version.
        let has_exactly = |range: &Range| range.contains(installed, Leniency::Strict) == Ok(true);
        Ok(has_exactly(&listed.range) || !self.ranges_with(Status::Unaffected).any(has_exactly))
    }

    /// Returns the outcome for a version in the range `listed`, after some `earlier` ranges that
    /// could not be decided.
    fn outcome_in<'a>(&'a self, listed: &'a StatusRange, earlier: &[Undecided<'a>]) -> Outcome<'a> {
        // An earlier range would come first if it had the version, so it keeps this one from
        // clearing it.
        let may_be_affected = |range: &&Undecided| {
            range.listed.status != Status::Unaffected && range.doubt != Doubt::Commit
        };
        if listed.status == Status::Unaffected
            && let Some(range) = earlier.iter().find(may_be_affected)
        {
            return range.outcome();
        }
        Outcome::new(&listed.range, listed.status.is_affected()).under(&self.condition)
    }

    /// Returns whether every range could be read.
    #[cfg(test)]
    pub fn is_decidable(&self) -> bool {
        self.ranges
            .iter()
            .all(|listed| listed.range.doubt().is_none())
    }

    fn ranges_with(&self, status: Status) -> impl Iterator<Item = &Range> {
        let ranges = self.ranges.iter();
        ranges
            .filter(move |listed| listed.status == status)
            .map(|listed| &listed.range)
    }

    /// Returns the version at which each unaffected range starts.
    pub fn unaffected_starts(&self) -> impl Iterator<Item = &Bound> {
        self.ranges_with(Status::Unaffected)
            .filter_map(Range::start)
    }

    /// Returns the first version past each affected range, and the start of each unaffected one.
    pub fn fixes(&self) -> impl Iterator<Item = &Bound> {
        let affected_ends = self.ranges_with(Status::Affected).filter_map(Range::fix);
        affected_ends.chain(self.unaffected_starts())
    }
}

/// Drops ranges of commits that stand beside ranges of versions, as they say the same in another
/// form. They stay if only they say what is affected.
fn drop_redundant_commits(ranges: &mut Vec<StatusRange>, default_status: Status) {
    let versions_say_what_is_affected = ranges.iter().any(|listed| {
        let only_clears =
            listed.status == Status::Unaffected && default_status == Status::Unaffected;
        matches!(listed.range, Range::Between { .. }) && !only_clears
    });
    if versions_say_what_is_affected {
        ranges.retain(|listed| listed.range.doubt() != Some(Doubt::Commit));
    }
}

/// Returns whether the product's `platforms` are just a few operating systems. Only such a list is
/// a condition.
fn is_limited_to_systems(product: &Product) -> bool {
    let systems: Option<Vec<System>> = product
        .platforms
        .iter()
        .map(|name| System::named_in(&name_key(name)))
        .collect();
    systems.is_some_and(|systems| distinct(systems).len() < MANY_SYSTEMS)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::Verdict::{self, Affected, Conditional, NotAffected, Unknown};

    /// Checks the verdict on a version, for a user who has named no platform.
    fn check(product: Value, version: &str, expected: Verdict) {
        let json = product.to_string();
        let product = serde_json::from_str(&json).unwrap();
        let entry = AssignerEntry::new("", &product, &Platforms::default());
        let installed = InstalledVersion::parse(version);
        assert_eq!(
            entry.outcome(installed.as_ref()).verdict,
            expected,
            "{version} in {json}"
        );
    }

    fn span(status: &str, version: &str, less_than: &str) -> Value {
        json!({"status": status, "version": version, "lessThan": less_than})
    }

    fn list(default_status: &str, versions: &[&Value]) -> Value {
        json!({"defaultStatus": default_status, "versions": versions})
    }

    #[test]
    fn the_first_range_with_the_version_decides_and_else_the_default() {
        let affected = span("affected", "1.0", "2.0");
        let fixed = span("unaffected", "1.5", "1.6");
        check(list("unaffected", &[&affected, &fixed]), "1.5", Affected);
        check(list("unaffected", &[&fixed, &affected]), "1.5", NotAffected);
        check(list("unaffected", &[&affected]), "2.0", NotAffected);
        check(list("affected", &[&fixed]), "2.0", Affected);
        check(json!({"versions": [affected]}), "2.0", Unknown);
    }

    #[test]
    fn a_range_that_cannot_be_read_never_clears_a_version() {
        let prose = json!({"status": "affected", "version": "older releases"});
        let commits = span("affected", "e27cca96cd68", "f38ddba7de79");
        let fixed = span("unaffected", "1.5", "1.6");
        check(list("unaffected", &[&prose]), "1.5", Unknown);
        check(list("unaffected", &[&prose, &fixed]), "1.5", Unknown);
        check(list("unaffected", &[&commits, &fixed]), "1.0", Unknown);
        check(list("affected", &[&prose]), "1.5", Affected);
    }

    #[test]
    fn commits_beside_affected_versions_are_ignored() {
        let commits = span("affected", "e27cca96cd68", "f38ddba7de79");
        let affected = span("affected", "1.0", "2.0");
        check(
            list("unaffected", &[&commits, &affected]),
            "2.0",
            NotAffected,
        );
    }

    #[test]
    fn an_update_is_affected_with_its_release_unless_it_is_cleared_by_name() {
        let affected = json!({"status": "affected", "version": "0", "lessThanOrEqual": "7.9"});
        let fixed = json!({"status": "unaffected", "version": "7.9p2"});
        check(list("unaffected", &[&affected, &fixed]), "7.9p1", Affected);
        check(
            list("unaffected", &[&affected, &fixed]),
            "7.9p2",
            NotAffected,
        );
    }

    #[test]
    fn only_a_short_list_of_systems_is_a_condition() {
        for (platforms, expected) in [
            (json!(["Windows"]), Conditional),
            (json!(["Windows", "Linux", "macOS"]), Affected),
            (json!(["Windows", "x86"]), Affected),
        ] {
            check(
                json!({"defaultStatus": "affected", "platforms": platforms}),
                "1",
                expected,
            );
        }
    }
}
