//! Which versions of one package an OSV advisory affects.

use super::Release;
use crate::model::{
    Ecosystem, Verdict,
    advisory::{self, Affected},
};

#[derive(Clone, Copy, PartialEq)]
enum EventKind {
    Introduced,
    Fixed,
    LastAffected,
    Limit,
}

/// A release at which a range opens or closes.
struct Event {
    kind: EventKind,
    release: Release,
}

/// One of OSV's ranges. It may open and close several times, and its events need not be in order.
struct Timeline {
    /// Whether it has the event `introduced: 0`, which comes before every release.
    is_from_the_start: bool,
    events: Vec<Event>,
}

/// Where an unbroken interval of affected releases begins.
enum IntervalStart<'a> {
    FirstRelease,
    At(&'a Release),
}

/// All that one advisory says about the versions of one package.
pub struct AdvisoryRanges {
    timelines: Vec<Timeline>,
    /// The shortest spellings of the affected versions that the advisory lists one by one, each between
    /// two line breaks. There may be thousands, which are searched for every version that could be a fix.
    listed: String,
    /// Those versions, parsed, if the advisory has no range. Parsing them is slow, so beside ranges only
    /// the usual spellings count.
    only_listed: Vec<Release>,
    /// Whether some entry has only commits, or a bound that cannot be ordered.
    is_unclear: bool,
}

impl Event {
    fn opens(&self) -> bool {
        self.kind == EventKind::Introduced
    }

    /// Returns whether the event has taken effect by `version`. Limits are handled apart.
    fn is_passed_by(&self, version: &Release) -> bool {
        match self.kind {
            EventKind::Introduced | EventKind::Fixed => self.release.compare(version).is_le(),
            EventKind::LastAffected => self.release.compare(version).is_lt(),
            EventKind::Limit => false,
        }
    }

    /// Returns whether the event closes the range at some point after `version`.
    fn closes_after(&self, version: &Release) -> bool {
        match self.kind {
            EventKind::Introduced => false,
            EventKind::LastAffected => self.release.compare(version).is_ge(),
            EventKind::Fixed | EventKind::Limit => self.release.compare(version).is_gt(),
        }
    }
}

impl Timeline {
    /// Returns `None` if the range never opens, or has a bound that cannot be ordered.
    fn read(ecosystem: Ecosystem, range: &advisory::Range) -> Option<Self> {
        let mut is_from_the_start = false;
        let mut events = Vec::new();
        // A version need only be below one of the limits, and every version is below `*`.
        let is_unlimited = range.events.iter().any(|event| event.limit.contains('*'));
        for event in range.events.iter() {
            for (kind, text) in [
                (EventKind::Introduced, &*event.introduced),
                (EventKind::Fixed, &*event.fixed),
                (EventKind::LastAffected, &*event.last_affected),
                (EventKind::Limit, &*event.limit),
            ] {
                match (kind, text) {
                    (_, "") => {}
                    (EventKind::Limit, _) if is_unlimited => {}
                    (EventKind::Introduced, "0") => is_from_the_start = true,
                    _ => events.push(Event {
                        kind,
                        release: Release::bound(ecosystem, text)?,
                    }),
                }
            }
        }
        // Alpine's records may take their start from another branch than their fix. Read as it
        // stands, such a range would spare the versions before the fix, and never end.
        if let [start, fix] = &events[..]
            && ecosystem.distribution().is_some()
            && (start.kind, fix.kind) == (EventKind::Introduced, EventKind::Fixed)
            && start.release.compare(&fix.release).is_gt()
        {
            events.remove(0);
            is_from_the_start = true;
        }
        let ever_opens = is_from_the_start || events.iter().any(Event::opens);
        ever_opens.then_some(Self {
            is_from_the_start,
            events,
        })
    }

    fn releases(&self, kind: EventKind) -> impl Iterator<Item = &Release> {
        let events = self.events.iter();
        events
            .filter(move |event| event.kind == kind)
            .map(|event| &event.release)
    }

    fn is_past_every_limit(&self, version: &Release) -> bool {
        let mut limits = self.releases(EventKind::Limit).peekable();
        limits.peek().is_some() && limits.all(|limit| version.compare(limit).is_ge())
    }

    /// Returns where the interval that has `version` begins, or `None` if it is in no interval.
    fn interval_start(&self, version: &Release) -> Option<IntervalStart<'_>> {
        if self.is_past_every_limit(version) {
            return None;
        }
        let passed = || {
            self.events
                .iter()
                .filter(|event| event.is_passed_by(version))
        };
        // An interval may close at the release where the next opens, or open and close at the same
        // one. The order of the events does not tell which, but their numbers do.
        let wins_a_tie = |event: &Event| {
            let opened = passed().filter(|event| event.opens()).count();
            let closed = passed().filter(|event| !event.opens()).count();
            let stays_open = opened + usize::from(self.is_from_the_start) > closed;
            event.opens() == stays_open
        };
        let latest = passed().max_by(|left, right| {
            let by_release = left.release.compare(&right.release);
            by_release.then_with(|| wins_a_tie(left).cmp(&wins_a_tie(right)))
        });
        match latest {
            Some(event) => event.opens().then_some(IntervalStart::At(&event.release)),
            None => self
                .is_from_the_start
                .then_some(IntervalStart::FirstRelease),
        }
    }

    fn describe_interval(&self, version: &Release) -> Option<String> {
        let mut bounds = Vec::new();
        if let IntervalStart::At(start) = self.interval_start(version)? {
            bounds.push(format!(">= {}", start.text));
        }
        let ends = self
            .events
            .iter()
            .filter(|event| event.closes_after(version));
        if let Some(end) = ends.min_by(|left, right| left.release.compare(&right.release)) {
            let sign = if end.kind == EventKind::LastAffected {
                "<="
            } else {
                "<"
            };
            bounds.push(format!("{sign} {}", end.release.text));
        }
        if bounds.is_empty() {
            return Some("all versions".into());
        }
        Some(bounds.join(", "))
    }
}

/// Drops what the spellings of one version usually differ in: `v1.0.0+cpu` becomes `1`.
fn shortest_spelling(version: &str) -> &str {
    let without_build = version.split('+').next().unwrap_or(version);
    without_build
        .trim_start_matches(['v', 'V'])
        .trim_end_matches(".0")
}

impl AdvisoryRanges {
    /// Reads an advisory's `entries` about one package of `ecosystem`.
    pub fn new(ecosystem: Ecosystem, entries: &[&Affected]) -> Self {
        let mut timelines = Vec::new();
        let mut is_unclear = false;
        for entry in entries {
            let mut names_versions = !entry.versions.is_empty();
            for range in entry.ranges.iter().filter(|range| &*range.r#type != "GIT") {
                names_versions = true;
                match Timeline::read(ecosystem, range) {
                    Some(timeline) => timelines.push(timeline),
                    None => is_unclear = true,
                }
            }
            is_unclear |= !names_versions;
        }
        let versions = || entries.iter().flat_map(|entry| entry.versions.iter());
        let mut listed = String::from('\n');
        for version in versions() {
            listed.push_str(shortest_spelling(ecosystem.plain_version(version)));
            listed.push('\n');
        }
        let without_ranges = versions().take_while(|_| timelines.is_empty());
        let only_listed = without_ranges
            .filter_map(|version| Release::bound(ecosystem, version))
            .collect();
        Self {
            timelines,
            listed,
            only_listed,
            is_unclear,
        }
    }

    /// Returns whether the advisory affects a version. If part of the advisory cannot be read, a
    /// version outside the rest is unknown.
    pub fn verdict(&self, version: &Release) -> Verdict {
        let mut timelines = self.timelines.iter();
        if timelines.any(|timeline| timeline.interval_start(version).is_some())
            || self.lists(version)
        {
            Verdict::Affected
        } else if self.is_unclear {
            Verdict::Unknown
        } else {
            Verdict::NotAffected
        }
    }

    fn lists(&self, version: &Release) -> bool {
        let line = format!("\n{}\n", shortest_spelling(&version.text));
        self.listed.contains(&line)
            || self
                .only_listed
                .iter()
                .any(|listed| listed.compare(version).is_eq())
    }

    /// Returns whether a range opens before the first release and never closes.
    pub fn has_every_version(&self) -> bool {
        let mut timelines = self.timelines.iter();
        timelines
            .any(|timeline| timeline.is_from_the_start && timeline.events.iter().all(Event::opens))
    }

    /// Describes the interval that has `version`, such as `>= 1.0, < 1.2`. Returns `None` if no
    /// range has it.
    pub fn describe_interval_of(&self, version: &Release) -> Option<String> {
        self.timelines
            .iter()
            .find_map(|timeline| timeline.describe_interval(version))
    }

    /// Returns every release that the advisory names as a fix.
    pub fn fixes(&self) -> impl Iterator<Item = &Release> {
        self.timelines
            .iter()
            .flat_map(|timeline| timeline.releases(EventKind::Fixed))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(entry: Value) -> AdvisoryRanges {
        let json = entry.to_string();
        AdvisoryRanges::new(Ecosystem::Npm, &[&serde_json::from_str(&json).unwrap()])
    }

    /// Makes an entry with one range, from events such as `introduced=0 fixed=2`.
    fn entry_with(range_type: &str, events: &str) -> Value {
        let events = events
            .split(' ')
            .map(|event| event.split_once('=').unwrap());
        let events: Vec<Value> = events
            .map(|(kind, version)| json!({kind: version}))
            .collect();
        json!({"ranges": [{"type": range_type, "events": events}]})
    }

    fn release(version: &str) -> Release {
        Release::installed(Ecosystem::Npm, version).unwrap()
    }

    #[test]
    fn events_are_evaluated_as_the_osv_schema_says() {
        for (events, version, interval) in [
            ("introduced=0", "0.0.0-alpha", Some("all versions")),
            ("introduced=0 fixed=2", "1.9", Some("< 2")),
            ("introduced=0 fixed=2", "2", None),
            ("introduced=1 last_affected=2", "2", Some(">= 1, <= 2")),
            ("introduced=1 last_affected=2", "2.0.1", None),
            ("fixed=4 introduced=3 fixed=2 introduced=1", "2.5", None),
            (
                "fixed=4 introduced=3 fixed=2 introduced=1",
                "3",
                Some(">= 3, < 4"),
            ),
            (
                "introduced=1 introduced=2 fixed=2 fixed=3",
                "2",
                Some(">= 2, < 3"),
            ),
            ("fixed=2 introduced=2", "2", None),
            ("introduced=1 limit=2", "2", None),
            ("introduced=1 limit=2 limit=*", "5", Some(">= 1")),
        ] {
            let ranges = read(entry_with("SEMVER", events));
            let version = release(version);
            assert_eq!(
                ranges.describe_interval_of(&version).as_deref(),
                interval,
                "{events}"
            );
            let verdict = interval.map_or(Verdict::NotAffected, |_| Verdict::Affected);
            assert_eq!(ranges.verdict(&version), verdict, "{events}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_unknown_and_what_is_listed_is_affected() {
        for (entry, expected) in [
            (
                entry_with("GIT", "introduced=0 fixed=e27cca96cd68"),
                Verdict::Unknown,
            ),
            (
                entry_with("SEMVER", "introduced=0 fixed=soon"),
                Verdict::Unknown,
            ),
            (entry_with("SEMVER", "fixed=1"), Verdict::Unknown),
            (json!({"versions": ["v2.0"]}), Verdict::Affected),
            (json!({"versions": ["2.0.1"]}), Verdict::NotAffected),
        ] {
            assert_eq!(
                read(entry.clone()).verdict(&release("2.0.0")),
                expected,
                "{entry}"
            );
        }
    }
}
