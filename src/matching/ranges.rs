//! Which versions of one package an advisory affects.

use super::Release;
use crate::model::{Ecosystem, Verdict, advisory::Affected};

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Introduced,
    Fixed,
    LastAffected,
    Limit,
}

/// Its events need not be in order.
struct Range {
    is_from_the_start: bool,
    events: Vec<(Edge, Release)>,
}

pub struct Ranges {
    ecosystem: Ecosystem,
    ranges: Vec<Range>,
    listed: Vec<String>,
    /// Some entry has only commits, or a bound that cannot be ordered.
    is_unclear: bool,
}

impl Range {
    fn read(ecosystem: Ecosystem, written: &crate::model::advisory::Range) -> Option<Self> {
        let mut range = Self {
            is_from_the_start: false,
            events: Vec::new(),
        };
        // A version need only be below one of the limits, and every version is below `*`.
        let is_unlimited = written.events.iter().any(|event| event.limit.contains('*'));
        for event in written.events.iter() {
            for (edge, text) in [
                (Edge::Introduced, &event.introduced),
                (Edge::Fixed, &event.fixed),
                (Edge::LastAffected, &event.last_affected),
                (Edge::Limit, &event.limit),
            ] {
                match (edge, &**text) {
                    (_, "") => {}
                    (Edge::Limit, _) if is_unlimited => {}
                    (Edge::Introduced, "0") => range.is_from_the_start = true,
                    (_, text) => range.events.push((edge, Release::bound(ecosystem, text)?)),
                }
            }
        }
        Some(range)
            .filter(|range| range.is_from_the_start || range.at(Edge::Introduced).next().is_some())
    }

    fn at(&self, wanted: Edge) -> impl Iterator<Item = &Release> {
        self.events
            .iter()
            .filter(move |(edge, _)| *edge == wanted)
            .map(|(_, release)| release)
    }

    /// If `version` is in the range, the release where that stretch begins, if it has one.
    fn start_for(&self, version: &Release) -> Option<Option<&Release>> {
        if self
            .at(Edge::Limit)
            .map(|limit| version.compare(limit).is_ge())
            .min()
            == Some(true)
        {
            return None;
        }
        let passed = self.events.iter().filter(|(edge, at)| match edge {
            Edge::Introduced | Edge::Fixed => at.compare(version).is_le(),
            Edge::LastAffected => at.compare(version).is_lt(),
            Edge::Limit => false,
        });
        // One stretch may end where the next begins, in either order.
        let count = |opens| {
            passed
                .clone()
                .filter(|(edge, _)| (*edge == Edge::Introduced) == opens)
                .count()
        };
        let rank = |edge: &Edge| match edge {
            Edge::Introduced
                if count(true) + usize::from(self.is_from_the_start) > count(false) =>
            {
                2
            }
            _ => u8::from(*edge != Edge::Introduced),
        };
        match passed.clone().max_by(|(one, at), (other, other_at)| {
            at.compare(other_at)
                .then_with(|| rank(one).cmp(&rank(other)))
        }) {
            Some((edge, at)) => (*edge == Edge::Introduced).then_some(Some(at)),
            None => self.is_from_the_start.then_some(None),
        }
    }

    fn described_for(&self, version: &Release) -> Option<String> {
        let start = self
            .start_for(version)?
            .map(|start| format!(">= {}", start.text));
        let ends = self.events.iter().filter(|(edge, at)| match edge {
            Edge::Introduced => false,
            Edge::LastAffected => at.compare(version).is_ge(),
            _ => at.compare(version).is_gt(),
        });
        let end = ends.min_by(|(_, one), (_, other)| one.compare(other));
        let end = end.map(|(edge, at)| {
            format!(
                "{} {}",
                if *edge == Edge::LastAffected {
                    "<="
                } else {
                    "<"
                },
                at.text
            )
        });
        Some(
            start
                .into_iter()
                .chain(end)
                .reduce(|start, end| format!("{start}, {end}"))
                .unwrap_or("all versions".into()),
        )
    }
}

/// `1` of `v1.0.0+cpu`.
fn bare(version: &str) -> &str {
    version
        .split('+')
        .next()
        .unwrap_or(version)
        .trim_start_matches(['v', 'V'])
        .trim_end_matches(".0")
}

impl Ranges {
    pub fn new(ecosystem: Ecosystem, entries: &[&Affected]) -> Self {
        let mut all = Self {
            ecosystem,
            ranges: Vec::new(),
            listed: Vec::new(),
            is_unclear: false,
        };
        for entry in entries {
            let written = entry.ranges.iter().filter(|range| &*range.r#type != "GIT");
            let ranges: Vec<_> = written.map(|range| Range::read(ecosystem, range)).collect();
            all.is_unclear |= entry.versions.is_empty() && ranges.is_empty()
                || ranges.iter().any(Option::is_none);
            all.ranges.extend(ranges.into_iter().flatten());
            all.listed.extend(
                entry
                    .versions
                    .iter()
                    .map(|version| ecosystem.plain_version(version).to_owned()),
            );
        }
        all
    }

    pub fn verdict(&self, version: &Release) -> Verdict {
        // Parsing every listed version is slow, so beside ranges only the usual other spellings count.
        let is_equal = |listed: &String| {
            Release::bound(self.ecosystem, listed)
                .is_some_and(|listed| listed.compare(version).is_eq())
        };
        let own = bare(&version.text);
        let is_listed = || {
            self.listed
                .iter()
                .any(|listed| bare(listed) == own || self.ranges.is_empty() && is_equal(listed))
        };
        match self
            .ranges
            .iter()
            .any(|range| range.start_for(version).is_some())
            || is_listed()
        {
            true => Verdict::Affected,
            false if self.is_unclear => Verdict::Unknown,
            false => Verdict::NotAffected,
        }
    }

    /// Whether no version at all is outside the ranges.
    pub fn has_every_version(&self) -> bool {
        let is_endless = |range: &Range| {
            range
                .events
                .iter()
                .all(|(edge, _)| *edge == Edge::Introduced)
        };
        self.ranges
            .iter()
            .any(|range| range.is_from_the_start && is_endless(range))
    }

    /// The stretch that `version` is in.
    pub fn described_for(&self, version: &Release) -> Option<String> {
        self.ranges
            .iter()
            .find_map(|range| range.described_for(version))
    }

    pub fn fixes(&self) -> impl Iterator<Item = &Release> {
        self.ranges.iter().flat_map(|range| range.at(Edge::Fixed))
    }
}
