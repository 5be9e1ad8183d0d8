//! Joins what the sentences of a description say into ranges.

use super::versions::Versions;
use crate::matching::{
    assigner::{Status, StatusRange},
    inference::RangeInference,
    prose::Span,
    range::{Bound, Range},
};

/// Returns the affected ranges, then the fixes, then the versions whose meaning is unknown. It returns
/// none unless some version is said to be affected or fixed.
pub fn join(found: Versions) -> Vec<StatusRange> {
    let mut affected = Vec::new();
    let mut starts = Vec::new();
    let mut fixes = Vec::new();
    for span in found.spans {
        match (span, span.range()) {
            (Span::Fix(_), Ok(range)) => fixes.extend(range.exact().cloned().map(Bound::excluded)),
            (
                _,
                Ok(Range::Between {
                    lower: Some(start),
                    upper: None,
                }),
            ) => starts.push(start),
            (_, Ok(range)) => affected.push(range),
            // Half of a list must not clear the versions of its other half.
            (_, Err(_)) => return Vec::new(),
        }
    }
    let mut ends = fixes.clone();
    ends.extend(affected.iter().filter_map(Range::upper).cloned());
    // In "24.x before 24.2", the branch only says where the range starts.
    let headings = affected.extract_if(.., |range| is_heading_of(range, &ends));
    starts.extend(
        Vec::from_iter(headings)
            .iter()
            .filter_map(Range::start)
            .cloned(),
    );

    if affected.iter().all(|range| range.upper().is_none()) {
        let before = |fix: &Bound| Range::Between {
            lower: None,
            upper: Some(fix.clone()),
        };
        affected.extend(fixes.iter().map(before));
    }
    // A start without an end, as in "2.0 and later", keeps the versions after it from being cleared.
    starts.retain(|start| !give_start(&mut affected, start));
    // A later sentence that names a range's end again says what that version does about the flaw.
    let is_new = |range: &Range| {
        let is_fix = |single: &Bound| {
            ends.iter()
                .any(|end| !end.is_included() && end.version == single.version)
        };
        !range.exact().is_some_and(is_fix)
    };
    affected.retain(is_new);
    if affected.is_empty() {
        return Vec::new();
    }

    let single = |text: &str| Span::Single(text).range().ok();
    let fixed = fixes.iter().filter_map(|fix| single(&fix.text));
    let unread = found.unread.into_iter().filter_map(single).filter(is_new);
    let open = found
        .disputed
        .into_iter()
        .chain(starts.iter().map(|start| start.text.as_str()));
    let unread = unread.chain(open.filter_map(single));
    let with_status = |status| {
        move |range| StatusRange {
            range,
            status,
            inference: Some(RangeInference::Description),
        }
    };
    let affected = affected.into_iter().map(with_status(Status::Affected));
    affected
        .chain(fixed.map(with_status(Status::Unaffected)))
        .chain(unread.map(with_status(Status::Unknown)))
        .collect()
}

/// Returns whether a range ends in a whole branch, inside which one of the `ends` lies.
fn is_heading_of(range: &Range, ends: &[Bound]) -> bool {
    let Some(branch) = range.upper().filter(|upper| upper.is_branch()) else {
        return false;
    };
    let numbers = branch.numbers();
    ends.iter()
        .any(|end| !end.is_branch() && end.numbers().shared_with(&numbers) >= numbers.len())
}

/// Makes `start`, as of "introduced in 1.2", the start of the first range after it that has none.
/// Returns whether there was such a range.
fn give_start(ranges: &mut [Range], start: &Bound) -> bool {
    let open = ranges.iter_mut().filter_map(|range| match range {
        Range::Between {
            lower: lower @ None,
            upper: Some(end),
        } if end.version > start.version => Some((end.version.clone(), lower)),
        _ => None,
    });
    let Some((_, lower)) = open.min_by(|left, right| left.0.cmp(&right.0)) else {
        return false;
    };
    *lower = Some(start.clone());
    true
}
