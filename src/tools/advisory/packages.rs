//! Writes out the packages and the versions that an advisory names.

use hashlink::LinkedHashMap;
use itertools::Itertools;

use crate::{
    matching::Release,
    model::{
        Advisory, Ecosystem,
        advisory::{Affected, Event, Range},
        generated::{arguments::NvdGetAdvisoryArgs, records::AdvisoryPackage},
    },
};

/// Returns one item for each package, however many entries the advisory has for it.
pub fn of_advisory(advisory: &Advisory) -> Vec<AdvisoryPackage> {
    let mut packages: LinkedHashMap<(&str, &str), AdvisoryPackage> = LinkedHashMap::new();
    for entry in advisory.affected.iter() {
        let Some((ecosystem, name)) = entry.package_as_written() else {
            continue;
        };
        let package = packages
            .entry((ecosystem, name))
            .or_insert_with(|| AdvisoryPackage {
                advisory: advisory.id.to_owned(),
                ecosystem: ecosystem.to_owned(),
                name: name.to_owned(),
                ..AdvisoryPackage::default()
            });
        add_entry(entry, package);
    }
    packages.into_iter().map(|(_, package)| package).collect()
}

fn add_entry(entry: &Affected, package: &mut AdvisoryPackage) {
    let ecosystem = entry.package().map(|(ecosystem, _)| ecosystem);
    let ranges_before = package.ranges.len();
    for range in entry.ranges.iter().filter(|range| &*range.r#type != "GIT") {
        let events = in_order(range, ecosystem);
        package.ranges.extend(intervals(&events));
        let fixes = events.iter().filter_map(|event| event.fixed.given());
        package.fixes.extend(fixes.map(str::to_owned));
    }
    if package.ranges.len() > ranges_before {
        return;
    }
    let shown = NvdGetAdvisoryArgs::VERSIONS_SHOWN as usize;
    let mut versions = entry.versions.iter().take(shown).map(|version| &**version);
    package.ranges.push(match entry.versions.len() {
        0 => "unknown, as the advisory gives no versions".to_owned(),
        count if count > shown => format!("= {} and {} more", versions.join(", "), count - shown),
        _ => format!("= {}", versions.join(", ")),
    });
}

/// OSV allows any order of events. They are sorted if the ecosystem's order is known and fits them all.
fn in_order<'e, 'a>(range: &'e Range<'a>, ecosystem: Option<Ecosystem>) -> Vec<&'e Event<'a>> {
    let as_written = || range.events.iter().collect();
    let (from_start, others): (Vec<&Event>, Vec<&Event>) = range
        .events
        .iter()
        .partition(|event| &*event.introduced == "0");
    let mut sorted: Vec<(Release, &Event)> = Vec::new();
    for event in others {
        let texts = [
            &event.introduced,
            &event.fixed,
            &event.last_affected,
            &event.limit,
        ];
        let text = texts.into_iter().find_map(|text| text.given());
        let Some(release) = ecosystem
            .zip(text)
            .and_then(|(each, text)| Release::bound(each, text))
        else {
            return as_written();
        };
        // A sort may panic on an order of versions that is not transitive.
        let position = sorted.partition_point(|(other, _)| other.compare(&release).is_le());
        sorted.insert(position, (release, event));
    }
    from_start
        .into_iter()
        .chain(sorted.into_iter().map(|(_, event)| event))
        .collect()
}

/// Writes each unbroken run of affected versions, such as `>= 2.4, < 2.12.2`.
fn intervals(events: &[&Event]) -> Vec<String> {
    let mut intervals = Vec::new();
    let mut start = None;
    for event in events {
        start = start.or(event.introduced.given());
        let end = match (event.fixed.given(), event.last_affected.given()) {
            (Some(fixed), _) => format!("< {fixed}"),
            (None, Some(last)) => format!("<= {last}"),
            (None, None) => continue,
        };
        match start.take() {
            Some("0") => intervals.push(end),
            Some(start) => intervals.push(format!(">= {start}, {end}")),
            None => {}
        }
    }
    intervals.extend(start.map(|start| match start {
        "0" => "all versions".to_owned(),
        start => format!(">= {start}"),
    }));
    intervals
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[track_caller]
    fn check(versions: Value, expected: &str) {
        let mut entry = versions;
        entry["package"] = json!({"ecosystem": "PyPI", "name": "anvil"});
        let json = json!({"id": "A-1", "affected": [entry]}).to_string();
        let packages = of_advisory(&serde_json::from_str(&json).unwrap());
        assert_eq!(packages[0].ranges.join("; "), expected);
    }

    fn range(events: Value) -> Value {
        json!({"ranges": [{"type": "ECOSYSTEM", "events": events}]})
    }

    #[test]
    fn events_become_intervals_in_whatever_order_they_are_written() {
        let unordered = json!([{"introduced": "2.0"}, {"introduced": "0"}, {"fixed": "2.10"}, {"fixed": "1.9"}]);
        check(range(unordered), "< 1.9; >= 2.0, < 2.10");
        let open = json!([{"introduced": "1.0"}, {"last_affected": "1.5"}, {"introduced": "3.0"}]);
        check(range(open), ">= 1.0, <= 1.5; >= 3.0");
        check(range(json!([{"introduced": "0"}])), "all versions");
    }

    #[test]
    fn an_entry_without_a_range_never_reads_as_having_no_affected_version() {
        check(json!({"versions": ["1.0", "1.1"]}), "= 1.0, 1.1");
        let commits = json!({"ranges": [{"type": "GIT", "events": [{"introduced": "0"}]}]});
        check(commits, "unknown, as the advisory gives no versions");
    }
}
