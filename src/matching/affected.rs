//! What an assigner's `affected` list says about one product, by the CVE Program's rules: the first
//! entry that has the version gives its status, and otherwise `defaultStatus` does.

use super::{
    Installed, Platforms, Version, name_key,
    platform::{Condition, system_of},
    range::{Doubt, End, Range, branch_of},
    verdict::Outcome,
};
use crate::model::nvd::lean::{Product, Versions};

/// A list of this many systems is all that the product runs on, and no condition.
const MANY_SYSTEMS: usize = 3;

/// Whether affected; `None` is the status `unknown`.
type Status = Option<bool>;

pub struct Listing {
    pub source: String,
    /// An entry with `changes` is cut into one range for each status.
    ranges: Vec<(Range, Status)>,
    default: Status,
    condition: Condition,
    pub names_users_platform: bool,
}

fn status(text: &str) -> Status {
    match text.to_ascii_lowercase().as_str() {
        "affected" => Some(true),
        "unaffected" => Some(false),
        _ => None,
    }
}

/// `OpenSSL 1.1.1` under the product OpenSSL is `1.1.1`.
fn without_name<'a>(text: &'a str, product: &str) -> &'a str {
    let text = text.trim();
    let named = text.split_at_checked(product.len()).filter(|(name, rest)| {
        name.eq_ignore_ascii_case(product) && rest.starts_with([' ', '-', '_'])
    });
    named.map_or(text, |(_, rest)| &rest[1..])
}

/// GitHub's form: `>= 4.1.3, < 4.5.4`.
fn comparisons(text: &str) -> Result<Range, Doubt> {
    let (mut lower, mut upper, mut rest) = (None, None, text);
    while !rest.is_empty() {
        let after_sign = rest.trim_start_matches(['<', '>', '=']);
        let length = after_sign.find(['<', '>', '=']).unwrap_or(after_sign.len());
        let (sign, version) = (
            &rest[..rest.len() - after_sign.len()],
            after_sign[..length].trim_matches([' ', ',']),
        );
        match sign {
            "=" | "==" if rest.len() == text.len() && length == after_sign.len() => {
                return Range::single(version, false);
            }
            ">" | ">=" if lower.is_none() => lower = Some(End::lower(version, sign == ">=")?),
            "<" | "<=" if upper.is_none() => upper = Some(End::upper(version, sign == "<=")?),
            _ => return Err(Doubt::Prose),
        }
        rest = &after_sign[length..];
    }
    Range::between(lower, upper)
}

/// `1.0.0-4.7.1`.
fn hyphenated(text: &str) -> Option<(&str, &str)> {
    let is_dotted = |text: &str| {
        text.contains('.') && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
    };
    let ends = text
        .split_once('-')
        .map(|(first, last)| (first.trim(), last.trim()));
    ends.filter(|(first, last)| {
        is_dotted(first) && is_dotted(last) && Version::new(first) < Version::new(last)
    })
}

fn ranges(entry: &Versions, product: &str) -> Result<Vec<(Range, Status)>, Doubt> {
    let (version, mut current) = (without_name(&entry.version, product), status(&entry.status));
    let limit = entry
        .less_than
        .given()
        .map(|limit| (limit, false))
        .or(entry.less_than_or_equal.given().map(|limit| (limit, true)));
    let word = version.to_ascii_lowercase();
    if entry.version_type.eq_ignore_ascii_case("git")
        && !version.contains('.')
        && !limit.is_some_and(|(limit, _)| limit.contains('.'))
    {
        return Err(Doubt::Commit);
    }
    let Some((limit, is_included)) =
        limit.map(|(limit, is_included)| (without_name(limit, product), is_included))
    else {
        let range = match word.as_str() {
            "*" | "all" | "all versions" => Range::ALL,
            "0" => return Err(Doubt::Prose),
            _ if version.starts_with(['<', '>', '=']) => comparisons(version)?,
            _ => match hyphenated(version) {
                // It could be a version and its revision, which must not clear the versions between.
                Some(_) if current != Some(true) => return Err(Doubt::Prose),
                Some((first, last)) => {
                    Range::between(Some(End::new(first, true)?), Some(End::new(last, true)?))?
                }
                None => Range::single(version, false)?,
            },
        };
        return Ok(vec![(range, current)]);
    };
    let has_no_start = matches!(
        word.as_str(),
        "" | "0" | "0.0" | "0.0.0" | "*" | "-" | "n/a" | "unspecified" | "all"
    );
    // Google and others write "before X" as "from X, less than X".
    let has_no_start = has_no_start || version == limit && !is_included && current == Some(true);
    let mut lower = (!has_no_start)
        .then(|| End::lower(version, true))
        .transpose()?;
    // Editors write "no end" as the package's name and a star.
    let has_no_end = limit.ends_with('*') && branch_of(limit).is_none();
    let upper = (!has_no_end)
        .then(|| End::upper(limit, is_included))
        .transpose()?;
    let changes = entry.changes.iter().map(|change| {
        Ok((
            End::new(without_name(&change.at, product), true)?,
            status(&change.status),
        ))
    });
    let mut changes = changes.collect::<Result<Vec<_>, Doubt>>()?;
    changes.sort_by(|(one, _), (other, _)| one.version.cmp(&other.version));
    let mut pieces = Vec::new();
    for (at, next) in changes {
        let is_past =
            |upper: &End| at.version > upper.version || at.version == upper.version && !is_included;
        if upper.as_ref().is_some_and(is_past) {
            // It names the fix that an included end does not.
            pieces.extend((next == Some(false)).then_some((
                Range::Exact {
                    version: at,
                    has_updates: false,
                },
                next,
            )));
            continue;
        }
        if lower
            .as_ref()
            .is_none_or(|lower| lower.version < at.version)
        {
            pieces.push((
                Range::between(lower.replace(at.clone()), Some(at.excluded()))?,
                current,
            ));
        }
        current = next;
    }
    pieces.push((Range::between(lower, upper)?, current));
    Ok(pieces)
}

impl Listing {
    pub fn new(source: &str, entry: &Product, platforms: &Platforms) -> Self {
        let read = |versions: &Versions| {
            ranges(versions, &entry.product).unwrap_or_else(|doubt| {
                let texts = [
                    &versions.version,
                    &versions.less_than,
                    &versions.less_than_or_equal,
                ];
                let text = texts
                    .iter()
                    .filter_map(|text| text.given())
                    .collect::<Vec<_>>()
                    .join(" to ");
                // With changes, any status may hide in it.
                vec![(
                    Range::Unreadable(doubt, text),
                    status(&versions.status).filter(|_| versions.changes.is_empty()),
                )]
            })
        };
        let mut ranges: Vec<_> = entry.versions.iter().flat_map(read).collect();
        // Commits beside versions say the same in another form, unless only they say what is affected.
        let is_commit =
            |(range, _): &(Range, _)| matches!(range, Range::Unreadable(Doubt::Commit, _));
        let default = status(&entry.default_status);
        if ranges.iter().any(|(range, status)| {
            matches!(range, Range::Between { .. })
                && (*status, default) != (Some(false), Some(false))
        }) {
            ranges.retain(|range| !is_commit(range));
        }
        let systems: Option<Vec<usize>> = entry
            .platforms
            .iter()
            .map(|platform| system_of(&name_key(platform)))
            .collect();
        let is_condition = systems
            .is_some_and(|systems| crate::text::words::distinct(systems).len() < MANY_SYSTEMS);
        let needs = || {
            entry
                .platforms
                .iter()
                .map(|platform| platforms.against("", platform, &Range::ALL))
        };
        Self {
            source: source.to_owned(),
            ranges,
            default,
            condition: Condition::any(needs().take_while(|_| is_condition)),
            names_users_platform: !platforms.is_empty()
                && needs().any(|need| need == Condition::Met),
        }
    }

    pub fn outcome(&self, installed: Option<&Installed>) -> Outcome<'_> {
        let mut doubts: Vec<(&Range, Status, Doubt)> = Vec::new();
        for (range, status) in &self.ranges {
            match range.contains(installed, *status == Some(true)) {
                Ok(false) => {}
                // Being generous must not overrule an entry that has exactly this version.
                Ok(true)
                    if range.contains(installed, false) == Ok(false) && self.clears(installed) => {}
                // An earlier entry that cannot be read would come first.
                Ok(true)
                    if *status == Some(false)
                        && let Some((earlier, _, doubt)) = doubts
                            .iter()
                            .find(|(_, its, doubt)| its != status && *doubt != Doubt::Commit) =>
                {
                    return Outcome::new(earlier, Err(*doubt));
                }
                Ok(true) => {
                    return Outcome::new(range, status.ok_or(Doubt::Unlisted))
                        .under(&self.condition);
                }
                Err(doubt) => doubts.push((range, *status, doubt)),
            }
        }
        // An entry that cannot be read matters only if it could change the answer.
        match doubts
            .into_iter()
            .find(|(_, status, _)| *status != self.default || status.is_none())
        {
            Some((range, _, doubt)) => Outcome::new(range, Err(doubt)),
            None => Outcome::by_default(self.default.ok_or(Doubt::Unlisted)).under(&self.condition),
        }
    }

    #[cfg(test)]
    pub fn is_decidable(&self) -> bool {
        !self
            .ranges
            .iter()
            .any(|(range, _)| matches!(range, Range::Unreadable(..)))
    }

    fn clears(&self, installed: Option<&Installed>) -> bool {
        self.ranges.iter().any(|(range, status)| {
            *status == Some(false) && range.contains(installed, false) == Ok(true)
        })
    }

    /// The starts of unaffected ranges.
    pub fn cleared_from(&self) -> impl Iterator<Item = &End> {
        self.ranges
            .iter()
            .filter(|(_, status)| *status == Some(false))
            .filter_map(|(range, _)| range.start())
    }

    /// Those, and the ends of affected ranges.
    pub fn fixes(&self) -> impl Iterator<Item = &End> {
        let ends = self
            .ranges
            .iter()
            .filter(|(_, status)| *status == Some(true))
            .filter_map(|(range, _)| range.fix());
        ends.chain(self.cleared_from())
    }
}
