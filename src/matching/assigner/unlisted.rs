//! What an assigner's ranges imply for a version that they do not state outright.
//!
//! Few assigners set `defaultStatus` with care, and many list one fix for each line of releases as
//! if each covered all earlier versions.

use super::versions::{Status, StatusRange};
use crate::matching::{
    InstalledVersion,
    line::Numbers,
    range::{Bound, Doubt, Range},
};

/// A list of this many single versions is meant to have every affected release.
const LONG_LIST: usize = 8;

/// Returns where affected versions stop: the upper bounds of affected ranges, and single
/// unaffected versions.
fn ends<'a>(ranges: impl Iterator<Item = &'a StatusRange>) -> impl Iterator<Item = Bound> {
    ranges.filter_map(|listed| match listed.status {
        Status::Affected => listed.range.upper().cloned(),
        Status::Unaffected => listed.range.exact().cloned().map(Bound::excluded),
        Status::Unknown => None,
    })
}

/// Returns whether the version, though inside the affected range `outer`, has a fix that was made
/// for its own line. "Before 1.9.5" and "before 2.3.1" together leave 1.9.6 unaffected.
pub fn has_backport(outer: &Range, ranges: &[&StatusRange], installed: &InstalledVersion) -> bool {
    /// No product has more lines than this, and each range would be compared with all the others.
    const MAX_RANGES: usize = 100;
    let Some(outer_end) = outer.upper().filter(|_| ranges.len() <= MAX_RANGES) else {
        return false;
    };
    // A range with a start of its own inside `outer` only repeats a part of it.
    let starts_alike = |listed: &&StatusRange| match (listed.range.start(), outer.start()) {
        (Some(inner), Some(outer)) if listed.range.exact().is_none() => {
            inner.version == outer.version
        }
        _ => true,
    };
    let ends: Vec<Bound> = ends(ranges.iter().copied().filter(starts_alike)).collect();
    // Beside fixes for 8.1 and 8.2, one for 7.10 is not for 7.11.
    let numbers: Vec<Numbers> = ends.iter().map(Bound::numbers).collect();
    let has_minor_lines = numbers
        .iter()
        .any(|one| numbers.iter().any(|other| one.shared_with(other) == 1));
    let least_depth = if has_minor_lines { 2 } else { 1 };

    let is_inside = |end: &Bound| {
        end.version < outer_end.version
            && outer
                .start()
                .is_none_or(|start| start.version < end.version)
    };
    ends.iter().zip(&numbers).any(|(end, fix)| {
        let line_depth = fix
            .shared_with(&outer_end.numbers())
            .saturating_add(1)
            .max(least_depth);
        // A release that starts a line, such as 2.0, is no backport.
        is_inside(end)
            && end.is_passed_by(installed)
            && fix.significant_len() > line_depth
            && fix.shared_with(&Numbers::of(&installed.text)) >= line_depth
    })
}

/// How a version stands to the last end of affected versions before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Past {
    /// It is the fix, or a later release of the fix's line or of a line after all that are listed.
    Fix,
    /// It comes after the last version that is said to be affected, but no fix is named.
    LastAffected,
}

/// Says whether a version that no range has comes after the affected ones. Returns `None` if it
/// comes before them, or is of a line between them, whose support may simply have ended.
pub fn past_the_end(ranges: &[&StatusRange], installed: &InstalledVersion) -> Option<Past> {
    let end = ends(ranges.iter().copied())
        .filter(|end| end.is_passed_by(installed))
        .max_by_key(|end| (end.version.clone(), !end.is_included()))?;
    let comparable_bounds = |listed: &&StatusRange| {
        let bounds = listed.range.bounds();
        Vec::from_iter(
            bounds
                .filter(|bound| bound.is_comparable_to(installed))
                .cloned(),
        )
    };

    let is_affected_again = ranges
        .iter()
        .filter(|listed| listed.status != Status::Unaffected)
        .filter_map(|listed| listed.range.exact())
        .any(|again| end.version < again.version && again.version < installed.version);
    let next = ranges
        .iter()
        .flat_map(comparable_bounds)
        .filter(|bound| bound.version > installed.version)
        .min_by(|left, right| left.version.cmp(&right.version));
    let numbers = Numbers::of(&installed.text);
    let is_on_ended_line = next.is_none_or(|next| {
        end.numbers().shared_with(&numbers) > next.numbers().shared_with(&numbers)
    });
    // "Through 11" may well mean all of 11.x.
    let last = end.numbers();
    let may_be_meant =
        end.is_included() && last.len() <= 2 && last.shared_with(&numbers) >= last.len();
    if is_affected_again || !is_on_ended_line || may_be_meant {
        return None;
    }
    Some(if end.is_included() {
        Past::LastAffected
    } else {
        Past::Fix
    })
}

/// Returns whether a version's first number is several times that of every listed one, as cPanel's
/// `110.0` is beside its own `11.110.0`.
pub fn is_far_beyond(ranges: &[StatusRange], installed: &InstalledVersion) -> bool {
    const FAR: u64 = 5;
    let bounds = ranges.iter().flat_map(|listed| listed.range.bounds());
    let highest = bounds.map(|bound| bound.numbers().at(0)).max().unwrap_or(0);
    Numbers::of(&installed.text).at(0) / FAR > highest.max(1)
}

fn is_long_list(ranges: &[StatusRange]) -> bool {
    let singles = ranges
        .iter()
        .filter(|listed| listed.range.exact().is_some());
    singles.count() >= LONG_LIST
}

/// Drops names such as `20.9.3_LI_ Images` from a long list of single versions. There they are
/// special builds, and no ranges in words that could have any version.
pub fn drop_odd_builds(ranges: &mut Vec<StatusRange>) {
    let is_odd = |listed: &StatusRange| listed.range.doubt() == Some(Doubt::Prose);
    if is_long_list(ranges)
        && ranges.iter().filter(|listed| is_odd(listed)).count() * LONG_LIST < ranges.len()
    {
        ranges.retain(|listed| !is_odd(listed));
    }
}

/// Returns the next listed version, if the list has single affected versions on both sides of this
/// one in its own line. Vendors that list every release leave some out. In a long list, the version
/// before may be of another line.
pub fn between_listed<'a>(
    ranges: &'a [StatusRange],
    installed: &InstalledVersion,
) -> Option<&'a Range> {
    let singles = || {
        let exact = |listed: &'a StatusRange| Some((listed, listed.range.exact()?));
        ranges
            .iter()
            .filter_map(exact)
            .filter(|(_, single)| single.is_comparable_to(installed))
    };
    let (before, lower) = singles()
        .filter(|(_, single)| single.version < installed.version)
        .max_by_key(|(_, single)| &single.version)?;
    let (after, higher) = singles()
        .filter(|(_, single)| single.version > installed.version)
        .min_by_key(|(_, single)| &single.version)?;
    // If the version has more numbers than they, it may be a patch of the lower one with the fix.
    let numbers = Numbers::of(&installed.text);
    let is_patch_of_lower = lower.numbers().shared_with(&numbers) >= lower.numbers().len();
    let is_in_one_line = lower.numbers().shared_with(&higher.numbers()) >= 2
        || (is_long_list(ranges) && numbers.shared_with(&higher.numbers()) >= 2);
    let are_affected = before.status == Status::Affected && after.status == Status::Affected;
    (are_affected && is_in_one_line && !is_patch_of_lower).then_some(&after.range)
}
