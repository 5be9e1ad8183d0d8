//! Ranges of versions in the `vers` notation, such as `vers:npm/>=4.0.0|<4.17.19`.

use std::cmp::Ordering;

use percent_encoding::percent_decode_str;

use super::Release;
use crate::model::Ecosystem;

/// The longer signs come first, as each starts with a shorter one.
const SIGNS: [&str; 6] = [">=", "<=", "!=", ">", "<", "="];

/// A bound of the range, and whether the versions above it are inside.
struct Bound {
    release: Release,
    opens: bool,
}

/// Whether the range has the version. `None` if the range or the version cannot be read.
pub fn contains(range: &str, ecosystem: Ecosystem, version: &str) -> Option<bool> {
    let range = range.replace(char::is_whitespace, "");
    let (_scheme, constraints) = range.strip_prefix("vers:")?.split_once('/')?;
    if constraints == "*" {
        return Some(true);
    }
    let version = Release::installed(ecosystem, version)?;
    let mut nearest_below: Option<Bound> = None;
    let mut nearest_above: Option<Bound> = None;
    let mut has_only_exceptions = true;
    let mut at_a_bound = None;
    for constraint in constraints.trim_matches('|').split('|') {
        let sign = SIGNS
            .into_iter()
            .find(|sign| constraint.starts_with(sign))
            .unwrap_or("");
        let release = Release::installed(
            ecosystem,
            &percent_decode_str(&constraint[sign.len()..]).decode_utf8_lossy(),
        )?;
        has_only_exceptions &= sign == "!=";
        let side = release.compare(&version);
        let nearest = match side {
            Ordering::Equal => {
                at_a_bound = Some(matches!(sign, "" | "=" | ">=" | "<="));
                continue;
            }
            _ if !sign.starts_with(['<', '>']) => continue,
            Ordering::Less => &mut nearest_below,
            Ordering::Greater => &mut nearest_above,
        };
        if nearest
            .as_ref()
            .is_none_or(|held| held.release.compare(&release) == side)
        {
            *nearest = Some(Bound {
                release,
                opens: sign.starts_with('>'),
            });
        }
    }
    match (nearest_below, nearest_above) {
        _ if at_a_bound.is_some() => at_a_bound,
        // Bounds must open and close in turn.
        (Some(below), Some(above)) if below.opens == above.opens => None,
        (Some(below), _) => Some(below.opens),
        (None, Some(above)) => Some(!above.opens),
        (None, None) => Some(has_only_exceptions),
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
