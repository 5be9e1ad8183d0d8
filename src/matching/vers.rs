//! Ranges of versions in the `vers` notation, such as `vers:npm/>=4.0.0|<4.17.19`.

use std::cmp::Ordering;

use percent_encoding::percent_decode_str;

use super::Release;
use crate::model::Ecosystem;

#[derive(Clone, Copy, PartialEq)]
enum Comparator {
    AtLeast,
    AtMost,
    Not,
    Above,
    Below,
    Equal,
}

/// The longer signs come first, as each starts with a shorter one.
const SIGNS: [(&str, Comparator); 6] = [
    (">=", Comparator::AtLeast),
    ("<=", Comparator::AtMost),
    ("!=", Comparator::Not),
    (">", Comparator::Above),
    ("<", Comparator::Below),
    ("=", Comparator::Equal),
];

/// One item of a range, such as `>=4.0.0`.
struct Constraint {
    comparator: Comparator,
    release: Release,
}

impl Constraint {
    /// A version without a sign stands for itself.
    fn parse(text: &str, ecosystem: Ecosystem) -> Option<Self> {
        let (sign, comparator) = SIGNS
            .into_iter()
            .find(|(sign, _)| text.starts_with(sign))
            .unwrap_or(("", Comparator::Equal));
        let version = percent_decode_str(&text[sign.len()..]).decode_utf8_lossy();
        let release = Release::installed(ecosystem, &version)?;
        Some(Self {
            comparator,
            release,
        })
    }

    fn includes_own_version(&self) -> bool {
        matches!(
            self.comparator,
            Comparator::Equal | Comparator::AtLeast | Comparator::AtMost
        )
    }

    /// Returns whether the constraint starts or ends an interval, and is not about one version.
    fn is_bound(&self) -> bool {
        !matches!(self.comparator, Comparator::Equal | Comparator::Not)
    }

    /// Returns whether the versions just above this bound are in the range.
    fn opens(&self) -> bool {
        matches!(self.comparator, Comparator::AtLeast | Comparator::Above)
    }
}

/// Returns whether a range has a version, in the order of `ecosystem`. Returns `None` if the range
/// or the version cannot be read.
pub fn contains(range: &str, ecosystem: Ecosystem, version: &str) -> Option<bool> {
    let range = range.replace(char::is_whitespace, "");
    let (_scheme, constraints) = range.strip_prefix("vers:")?.split_once('/')?;
    if constraints == "*" {
        return Some(true);
    }
    let version = Release::installed(ecosystem, version)?;

    let mut at_version: Option<Constraint> = None;
    let mut nearest_below: Option<Constraint> = None;
    let mut nearest_above: Option<Constraint> = None;
    let mut has_only_exceptions = true;
    for text in constraints.trim_matches('|').split('|') {
        let constraint = Constraint::parse(text, ecosystem)?;
        has_only_exceptions &= constraint.comparator == Comparator::Not;
        match constraint.release.compare(&version) {
            Ordering::Equal => at_version = Some(constraint),
            _ if !constraint.is_bound() => {}
            Ordering::Less => keep_nearer(&mut nearest_below, constraint, Ordering::Less),
            Ordering::Greater => keep_nearer(&mut nearest_above, constraint, Ordering::Greater),
        }
    }

    if let Some(constraint) = at_version {
        return Some(constraint.includes_own_version());
    }
    match (nearest_below, nearest_above) {
        // Bounds must open and close in turn.
        (Some(below), Some(above)) if below.opens() == above.opens() => None,
        (Some(below), _) => Some(below.opens()),
        (None, Some(above)) => Some(!above.opens()),
        (None, None) => Some(has_only_exceptions),
    }
}

/// Replaces `nearest` by `bound` if that is nearer to the version. `side` is how both compare to
/// the version.
fn keep_nearer(nearest: &mut Option<Constraint>, bound: Constraint, side: Ordering) {
    if nearest
        .as_ref()
        .is_none_or(|so_far| so_far.release.compare(&bound.release) == side)
    {
        *nearest = Some(bound);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_has_the_versions_between_its_bounds_and_those_that_it_lists() {
        for (constraints, expected) in [
            ("*", Some(true)),
            (">=4.0.0|<4.17.19", Some(true)),
            ("<4.0.0", Some(false)),
            ("<5", Some(true)),
            (">=1|<2|>=4.17|<=4.17.15", Some(true)),
            (">=1|<2|>=5|<6", Some(false)),
            (">=4|!=4.17.15|<5", Some(false)),
            (">4.17.15", Some(false)),
            ("1.0.0 | 4.17.15", Some(true)),
            ("1.0.0", Some(false)),
            ("!=1.0.0", Some(true)),
            (">=1|>=5", None),
            (">=1|>=5|<4|>=4.1", None),
            ("<=4.17.15%2Bbuild", Some(true)),
            ("^4.0.0", None),
            ("", None),
        ] {
            assert_eq!(
                contains(
                    &format!("vers:npm/{constraints}"),
                    Ecosystem::Npm,
                    "4.17.15"
                ),
                expected,
                "{constraints}"
            );
        }
    }
}
