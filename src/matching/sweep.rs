//! Every range of the real corpus, each by itself, against its own bounds. `--nocapture` shows the
//! shares in docs/triage.md.

use std::io::{BufRead, BufReader};

use super::{Installed, Platforms, affected::Listing, configurations::range_of, range::Range};
use crate::model::{
    Verdict,
    nvd::lean::{Cve, Product, matches},
};

#[derive(Default, Debug)]
struct Tally {
    entries: u64,
    /// `-` or `n/a`: no version at all.
    without_version: u64,
    commits: u64,
    decidable: u64,
    bounds: u64,
}

fn as_typed(bound: Option<&str>) -> Option<Installed> {
    Installed::parse(&bound?.replace('\\', "")).filter(|installed| !installed.is_packaged)
}

#[test]
#[ignore = "needs real data"]
fn included_bounds_match_and_excluded_ones_do_not() {
    let corpus =
        std::fs::File::open(std::env::var("NVD_MCP_SHARED").unwrap() + "/nvd/corpus/cves.jsonl.gz")
            .unwrap();
    let (mut nvd, mut assigners, mut wrong) = (Tally::default(), Tally::default(), Vec::new());
    for line in BufReader::new(flate2::read::GzDecoder::new(corpus))
        .lines()
        .map(Result::unwrap)
    {
        let cve: Cve = serde_json::from_str(&line).unwrap();
        for entry in matches(&cve.configurations).filter(|entry| entry.is_vulnerable()) {
            let (range, parts) = (
                range_of(entry),
                super::cpe::attributes(&entry.criteria).collect::<Vec<_>>(),
            );
            nvd.entries += 1;
            nvd.without_version += u64::from(parts[3] == "-");
            if matches!(range, Range::Unreadable(..)) {
                continue;
            }
            nvd.decidable += 1;
            let single = if matches!(parts[4], "*" | "-") {
                parts[3].to_owned()
            } else {
                parts[3..5].join("-")
            };
            let bounds = [
                (entry.version_start_including.given(), true),
                (entry.version_start_excluding.given(), false),
                (entry.version_end_including.given(), true),
                (entry.version_end_excluding.given(), false),
                (Some(single.as_str()), true),
            ];
            for (installed, is_in) in bounds
                .into_iter()
                .filter_map(|(bound, is_in)| Some((as_typed(bound)?, is_in)))
            {
                nvd.bounds += 1;
                if range.contains(Some(&installed), true) != Ok(is_in) {
                    wrong.push(format!("{} {range}: {}", &*cve.id, installed.text));
                }
            }
        }
        let record: serde_json::Value = if cve.affected.is_empty() {
            Default::default()
        } else {
            serde_json::from_str(&line).unwrap()
        };
        let items = |list: &serde_json::Value| list.as_array().cloned().unwrap_or_default();
        for product in items(&record["affected"])
            .iter()
            .flat_map(|list| items(&list["affectedData"]))
        {
            for mut entry in items(&product["versions"]) {
                entry["status"] = "affected".into();
                entry["changes"].take();
                let alone = serde_json::json!({"product": product["product"], "defaultStatus": "unaffected", "versions": [entry]}).to_string();
                let listing = Listing::new(
                    "",
                    &serde_json::from_str::<Product>(&alone).unwrap(),
                    &Platforms::default(),
                );
                let [start, below, through] =
                    ["version", "lessThan", "lessThanOrEqual"].map(|key| entry[key].as_str());
                assigners.entries += 1;
                assigners.without_version +=
                    u64::from(start == Some("n/a") && below.or(through).is_none());
                assigners.commits += u64::from(
                    [start, below, through]
                        .into_iter()
                        .flatten()
                        .any(super::version::is_commit),
                );
                if !listing.is_decidable() {
                    continue;
                }
                assigners.decidable += 1;
                let start = start.filter(|start| {
                    !start.trim_matches(['0', '.']).is_empty() && below != Some(start)
                });
                for (bound, expected) in [
                    (start, Verdict::Affected),
                    (below, Verdict::NotAffected),
                    (through, Verdict::Affected),
                ] {
                    let is_named =
                        bound
                            .zip(product["product"].as_str())
                            .is_some_and(|(bound, name)| {
                                bound.to_lowercase().starts_with(&name.to_lowercase())
                            });
                    let Some(installed) =
                        as_typed(bound.filter(|bound| !is_named && !bound.ends_with(['x', 'X'])))
                    else {
                        continue;
                    };
                    assigners.bounds += 1;
                    if listing.outcome(Some(&installed)).verdict != expected {
                        wrong.push(format!("{} {entry}: {}", &*cve.id, installed.text));
                    }
                }
            }
        }
    }
    println!("configurations: {nvd:?}\naffected: {assigners:?}");
    assert!(
        wrong.is_empty(),
        "{} wrong, such as {:#?}",
        wrong.len(),
        wrong
            .iter()
            .step_by(wrong.len() / 20 + 1)
            .collect::<Vec<_>>()
    );
    assert!(nvd.bounds > 100_000 && assigners.bounds > 10_000);
}
