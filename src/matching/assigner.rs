//! What an assigner's `affected` list says about one product.
//!
//! By the CVE Program's rules, the first range that has the version gives its status, and otherwise
//! `defaultStatus` does. `unlisted` has the rules for lists that do not keep to that.

mod unlisted;
mod versions;
mod words;

use std::borrow::Cow;

use unlisted::Past;
pub use versions::{Status, StatusRange};
pub use words::split_label;

use super::{
    InstalledVersion, Platforms,
    condition::Condition,
    inference::{NameInference, RangeInference},
    name_key,
    outcome::Outcome,
    platform::System,
    range::{Bound, Doubt, Leniency, Range},
    supported::{Coverage, older_release, release_of_listed_line},
};
use crate::{
    model::nvd::lean::{Product, Versions},
    text::words::distinct,
};

/// A list of this many systems is all that the product runs on, and no condition.
const MANY_SYSTEMS: usize = 3;

/// One product of an assigner's list, ready to be asked about any version.
pub struct AssignerEntry {
    /// Who wrote the list, as NVD identifies them.
    pub source: String,
    /// Why the entry was taken for the product, unless it has one of the product's own names.
    pub name_inference: Option<NameInference>,
    /// The ranges are in the assigner's order, which decides between them.
    ranges: Vec<StatusRange>,
    /// This is `None` if the assigner gives none.
    default_status: Option<Status>,
    /// Whether the ranges are in GitHub's form, in which they are all the affected versions.
    is_complete: bool,
    follows_semver: bool,
    /// What the entry's `platforms` require.
    condition: Condition,
    /// Whether the entry lists a platform that the user has named.
    pub names_users_platform: bool,
}

/// What an entry is read together with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// All of the record's entries for the product. Some assigners give each line its own.
    pub entries: &'a [AssignerEntry],
    pub coverage: Coverage,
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
        Self::of_items(
            source,
            product,
            &Vec::from_iter(&*product.versions),
            platforms,
        )
    }

    /// Does the same from just some `items` of the product's `versions`.
    pub fn of_items(
        source: &str,
        product: &Product,
        items: &[&Versions],
        platforms: &Platforms,
    ) -> Self {
        let default_status = product.default_status.given().map(Status::read);
        let mut ranges: Vec<StatusRange> = items
            .iter()
            .flat_map(|item| versions::read(item, &product.product))
            .collect();
        drop_redundant_commits(&mut ranges, default_status);
        unlisted::drop_odd_builds(&mut ranges);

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
        let is_complete = items
            .iter()
            .all(|item| versions::is_written_with_signs(item))
            && ranges
                .iter()
                .all(|listed| listed.status == Status::Affected)
            && ranges.iter().any(|listed| listed.range.upper().is_some());
        Self {
            source: source.to_owned(),
            name_inference: None,
            ranges,
            default_status,
            is_complete,
            follows_semver: items.iter().any(|item| versions::follows_semver(item)),
            condition,
            names_users_platform,
        }
    }

    /// Makes an entry of the ranges that were found in a description.
    pub fn of_description(source: &str, ranges: Vec<StatusRange>) -> Self {
        Self {
            source: source.to_owned(),
            name_inference: None,
            ranges,
            default_status: None,
            is_complete: false,
            follows_semver: false,
            condition: Condition::Met,
            names_users_platform: false,
        }
    }

    /// Adds a condition that the entry's name implies, as "Teams for Android" does.
    pub fn require(&mut self, condition: Condition) {
        self.condition = self.condition.clone().and(condition);
    }

    /// Returns what the entry says about a version.
    pub fn outcome(&self, installed: Option<&InstalledVersion>, context: Context) -> Outcome<'_> {
        let installed = installed.map(|installed| self.as_ordered_here(installed));
        let installed = installed.as_deref();
        let mut undecided: Vec<Undecided> = Vec::new();
        let mut has_backport = false;
        for listed in &self.ranges {
            match self.applies(listed, installed) {
                Ok(false) => {}
                Ok(true) if self.is_fixed_by_backport(listed, installed) => has_backport = true,
                Ok(true) => return self.outcome_in(listed, &undecided),
                Err(doubt) => undecided.push(Undecided { listed, doubt }),
            }
        }
        // A product that has changed its numbering has ranges in both, and one of them is enough.
        if undecided.len() < self.ranges.len() {
            let is_other_numbering =
                |doubt| matches!(doubt, Doubt::OtherScheme | Doubt::OtherBuild);
            undecided.retain(|range| !is_other_numbering(range.doubt));
        }
        if undecided.is_empty()
            && let Some(installed) = installed
        {
            if has_backport {
                return Outcome::not_affected().inferred_from(RangeInference::Backport);
            }
            if let Some(outcome) = self.implied_outcome(installed, context) {
                return outcome.under(&self.condition);
            }
        }
        // A range that cannot be read matters only if it could change the answer.
        let default_status = self.default_status.unwrap_or(Status::Unknown);
        let could_differ = |range: &&Undecided| {
            range.listed.status != default_status
                || range.listed.status == Status::Unknown
                // Whoever gives the affected versions an end does not mean that all others are too.
                || range.listed.range.upper().is_some()
        };
        match undecided.iter().find(could_differ) {
            Some(range) => range.outcome(),
            None => Outcome::without_range(default_status.is_affected()).under(&self.condition),
        }
    }

    fn as_ordered_here<'a>(&self, installed: &'a InstalledVersion) -> Cow<'a, InstalledVersion> {
        match self.follows_semver.then(|| installed.under_semver()) {
            Some(Some(respelt)) => Cow::Owned(respelt),
            _ => Cow::Borrowed(installed),
        }
    }

    fn is_fixed_by_backport(
        &self,
        listed: &StatusRange,
        installed: Option<&InstalledVersion>,
    ) -> bool {
        listed.status == Status::Affected
            && installed.is_some_and(|installed| {
                unlisted::has_backport(&listed.range, &self.ranges, installed)
            })
    }

    /// Returns what the ranges imply for a version that none of them has, or `None` if that is left
    /// to `defaultStatus`.
    fn implied_outcome(
        &self,
        installed: &InstalledVersion,
        context: Context,
    ) -> Option<Outcome<'_>> {
        if self.default_status == Some(Status::Unaffected) {
            return None;
        }
        let is_default_affected = self.default_status == Some(Status::Affected);
        let cleared = |inference| Some(Outcome::not_affected().inferred_from(inference));
        if self.is_complete && self.default_status.is_none() {
            return cleared(RangeInference::CompleteList);
        }
        if !is_default_affected
            && let Some(outcome) = older_release(
                self.ranges_with(Status::Affected),
                installed,
                context.coverage,
            )
        {
            return Some(outcome);
        }
        match self.past_the_end(installed, context) {
            // A version that is far beyond all that are listed may be in another numbering.
            Some(Past::Fix)
                if is_default_affected && unlisted::is_far_beyond(&self.ranges, installed) =>
            {
                return Some(Outcome::without_range(Err(Doubt::OtherScheme)));
            }
            Some(Past::Fix) => return cleared(RangeInference::PastTheEnd),
            Some(Past::LastAffected) if self.default_status.is_none() => {
                return cleared(RangeInference::PastTheEnd);
            }
            // The end of the range says no, and the default does not agree.
            Some(Past::LastAffected) => return Some(Outcome::without_range(Err(Doubt::Unlisted))),
            None if is_default_affected => return None,
            None => {}
        }
        if let Some(next) = unlisted::between_listed(&self.ranges, installed) {
            return Some(Outcome::new(next, Ok(true)).inferred_from(RangeInference::BetweenListed));
        }
        let in_listed_line = release_of_listed_line(self.ranges_with(Status::Affected), installed);
        if let Some(range) = in_listed_line.and_then(|outcome| outcome.range) {
            return Some(Outcome::new(range, Err(Doubt::OnlyLineListed)));
        }
        let lists_only_fixes = self
            .ranges
            .iter()
            .all(|listed| listed.status == Status::Unaffected);
        let is_before_a_fix = self
            .unaffected_starts()
            .any(|fix| fix.version > installed.version);
        (lists_only_fixes && is_before_a_fix).then(|| {
            Outcome::without_range(Ok(true)).inferred_from(RangeInference::OnlyFixesListed)
        })
    }

    fn past_the_end(&self, installed: &InstalledVersion, context: Context) -> Option<Past> {
        // An entry that names no end, such as "all versions", is not ended by another's.
        let has_own_end = self.ranges.iter().any(|listed| match listed.status {
            Status::Affected => listed.range.upper().is_some(),
            _ => listed.range.exact().is_some(),
        });
        // Whoever lists whole unaffected ranges, as the kernel does, means the default.
        let is_default_meant = self.default_status == Some(Status::Affected)
            && self
                .ranges_with(Status::Unaffected)
                .any(|range| range.exact().is_none());
        if !has_own_end || is_default_meant {
            return None;
        }
        let entries = context
            .entries
            .iter()
            .filter(|entry| entry.source == self.source);
        let ranges: Vec<&StatusRange> = entries.flat_map(|entry| &entry.ranges).collect();
        unlisted::past_the_end(&ranges, installed)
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
        let mut outcome = Outcome::new(&listed.range, listed.status.is_affected());
        outcome.inference = listed.inference;
        outcome.under(&self.condition)
    }

    /// Returns whether the entry has a range with a bound, and so more than a description could add.
    pub fn has_bounded_range(&self) -> bool {
        let mut ranges = self.ranges.iter().map(|listed| &listed.range);
        ranges.any(|range| range.exact().is_none() && range.bounds().next().is_some())
    }

    /// Returns whether every range could be read.
    #[cfg(test)]
    pub fn is_decidable(&self) -> bool {
        self.ranges
            .iter()
            .all(|listed| listed.range.doubt().is_none())
    }

    fn ranges_with(&self, status: Status) -> impl Iterator<Item = &Range> + Clone {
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

    /// Returns the verdict of an entry that is its record's only one.
    #[cfg(test)]
    pub fn verdict_alone(&self, installed: Option<&InstalledVersion>) -> crate::model::Verdict {
        let context = Context {
            entries: std::slice::from_ref(self),
            coverage: Coverage::NotStated,
        };
        self.outcome(installed, context).verdict
    }
}

/// Drops ranges of commits that stand beside ranges of versions, as they say the same in another
/// form. They stay if only they say what is affected.
fn drop_redundant_commits(ranges: &mut Vec<StatusRange>, default_status: Option<Status>) {
    let versions_say_what_is_affected = ranges.iter().any(|listed| {
        let only_clears =
            listed.status == Status::Unaffected && default_status == Some(Status::Unaffected);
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
            entry.verdict_alone(installed.as_ref()),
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
    }

    #[test]
    fn a_version_past_the_fix_is_clear_whatever_the_default() {
        let lines = [
            span("affected", "8.2", "8.2.31"),
            span("affected", "8.4", "8.4.21"),
        ];
        for (default_status, unlisted) in [(json!(null), Unknown), (json!("affected"), Affected)] {
            let product = json!({"defaultStatus": default_status, "versions": lines});
            for (version, expected) in [
                ("8.2.30", Affected),
                ("8.2.31", NotAffected),
                ("8.2.40", NotAffected),
                ("9.0", NotAffected),
                // These lines may be missing only because they are no longer supported.
                ("8.1.5", unlisted),
                ("8.3.5", unlisted),
            ] {
                check(product.clone(), version, expected);
            }
        }
    }

    #[test]
    fn a_version_after_the_last_affected_one_is_clear_only_if_no_default_says_otherwise() {
        let through = json!({"status": "affected", "version": "0", "lessThanOrEqual": "2.0"});
        check(json!({"versions": [through]}), "2.1", NotAffected);
        check(list("affected", &[&through]), "2.1", Unknown);
        check(list("unknown", &[&through]), "2.1", Unknown);
    }

    #[test]
    fn each_line_has_its_own_fix() {
        let two_lines = [
            span("affected", "0", "1.9.5"),
            span("affected", "0", "2.3.1"),
        ];
        let fixed_at = |at| json!({"at": at, "status": "unaffected"});
        let mut hotfixes = span("affected", "12.1.0", "12.1.4-h8");
        hotfixes["changes"] = json!(["12.1.4-h8", "12.1.8"].map(fixed_at));
        for (versions, version, expected) in [
            (json!(two_lines), "1.9.4", Affected),
            (json!(two_lines), "1.9.6", NotAffected),
            (json!(two_lines), "2.0", Affected),
            (json!([hotfixes]), "12.1.4-h7", Affected),
            (json!([hotfixes]), "12.1.4-h9", NotAffected),
            (json!([hotfixes]), "12.1.5", Affected),
            (json!([hotfixes]), "12.1.8", NotAffected),
        ] {
            check(json!({"versions": versions}), version, expected);
        }
    }

    #[test]
    fn the_form_of_a_list_says_what_it_leaves_out() {
        let affected = |version| json!({"status": "affected", "version": version});
        let github = json!([affected(">= 2.1.0, < 2.1.9"), affected(">= 2.3.0, < 2.3.2")]);
        let releases = json!(["7.0.1", "7.0.4", "7.2.1"].map(affected));
        let fixes = json!([{"status": "unaffected", "version": "149", "lessThanOrEqual": "*"}]);
        for (versions, version, expected) in [
            (&github, "2.2.0", NotAffected),
            (&github, "1.0", NotAffected),
            (&releases, "7.0.2", Affected),
            (&releases, "7.0.1.1", Unknown),
            (&releases, "7.0.5", Unknown),
            (&fixes, "148.0.2", Affected),
            (&fixes, "149", NotAffected),
        ] {
            check(json!({"versions": versions}), version, expected);
        }
    }

    #[test]
    fn under_semver_whatever_follows_a_hyphen_comes_before_the_release() {
        let mut range = span("affected", "1.0.0", "2.0.0");
        check(list("unaffected", &[&range]), "2.0.0-next.3", NotAffected);
        range["versionType"] = "semver".into();
        check(list("unaffected", &[&range]), "2.0.0-next.3", Affected);
        check(list("unaffected", &[&range]), "2.0.0-p1", NotAffected);
        range["lessThan"] = "2.0.0-next.5".into();
        check(list("unaffected", &[&range]), "2.0.0-next.3", Affected);
        check(list("unaffected", &[&range]), "2.0.0", NotAffected);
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
