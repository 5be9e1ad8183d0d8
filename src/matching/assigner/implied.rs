//! Decides when the rules of `unlisted` apply to an entry, by its `defaultStatus` and its form.

use super::{
    AssignerEntry, Context, Status, StatusRange,
    unlisted::{self, Past},
};
use crate::matching::{
    InstalledVersion,
    inference::RangeInference,
    outcome::Outcome,
    range::Doubt,
    supported::{older_release, release_of_listed_line},
};

impl AssignerEntry {
    /// Returns whether a version inside the range `listed` has a fix that was made for its line.
    pub(super) fn is_fixed_by_backport(
        &self,
        listed: &StatusRange,
        installed: Option<&InstalledVersion>,
        context: Context,
    ) -> bool {
        // Apple and Microsoft have the fixes of one product's lines in several entries, whose ranges
        // all start at the same version.
        let start = |listed: &StatusRange| listed.range.start().map(|start| start.version.clone());
        let is_same_product = |other: &&Self| {
            !std::ptr::eq(*other, self)
                && other.source == self.source
                && other.build == self.build
                && other.condition == self.condition
        };
        let of_others = context
            .entries
            .iter()
            .filter(is_same_product)
            .flat_map(|entry| &entry.ranges)
            .filter(|other| start(other) == start(listed));
        let ranges = || Vec::from_iter(self.ranges.iter().chain(of_others.clone()));
        listed.status == Status::Affected
            && installed.is_some_and(|installed| {
                unlisted::has_backport(&listed.range, &ranges(), installed)
            })
    }

    /// Returns what the ranges imply for a version that none of them has, or `None` if that is left
    /// to `defaultStatus`.
    pub(super) fn implied_outcome(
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
}
