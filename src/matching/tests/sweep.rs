//! Every range of the real corpus, each by itself, against its own bounds. `--nocapture` shows the
//! shares in docs/triage.md.

use std::{
    fs::File,
    io::{BufRead, BufReader},
};

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::{
    matching::{
        InstalledVersion, Platforms, Version, assigner::AssignerEntry, configurations::range_of,
        cpe, range::Leniency, version::is_commit, windows::are_different_releases,
    },
    model::{
        Verdict,
        nvd::lean::{Cve, Match, Product, matches},
    },
};

#[derive(Default, Debug)]
struct Tally {
    entries: u64,
    /// These entries have `-` or `n/a`, and so no version at all.
    without_version: u64,
    commits: u64,
    decidable: u64,
    bounds: u64,
}

#[derive(Default)]
struct Sweep {
    nvd: Tally,
    assigners: Tally,
    wrong: Vec<String>,
}

/// Reads a bound as if a user had typed it as their version.
fn as_typed(bound: Option<&str>) -> Option<InstalledVersion> {
    InstalledVersion::parse(&bound?.replace('\\', "")).filter(|installed| !installed.is_packaged)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl Sweep {
    fn check_record(&mut self, json: &str) {
        let cve: Cve = serde_json::from_str(json).unwrap();
        for cpe_match in matches(&cve.configurations).filter(|entry| entry.is_vulnerable()) {
            self.check_cpe_match(&cve.id, cpe_match);
        }
        if cve.affected.is_empty() {
            return;
        }
        let record: Value = serde_json::from_str(json).unwrap();
        for list in items(&record["affected"]) {
            for product in items(&list["affectedData"]) {
                for item in items(&product["versions"]) {
                    self.check_assigner_item(&cve.id, &product["product"], item.clone());
                }
            }
        }
    }

    fn check_cpe_match(&mut self, id: &str, cpe_match: &Match) {
        let range = range_of(cpe_match);
        let attributes: Vec<&str> = cpe::attributes(&cpe_match.criteria).collect();
        let version = attributes[3];
        let update = attributes[4];
        self.nvd.entries += 1;
        self.nvd.without_version += u64::from(version == "-");
        if range.doubt().is_some() {
            return;
        }
        self.nvd.decidable += 1;
        let single_version = match update {
            "*" | "-" => version.to_owned(),
            _ => format!("{version}-{update}"),
        };
        for (bound, is_included) in [
            (cpe_match.version_start_including.given(), true),
            (cpe_match.version_start_excluding.given(), false),
            (cpe_match.version_end_including.given(), true),
            (cpe_match.version_end_excluding.given(), false),
            (Some(single_version.as_str()), true),
        ] {
            let Some(installed) = as_typed(bound) else {
                continue;
            };
            self.nvd.bounds += 1;
            if range.contains(Some(&installed), Leniency::Generous) != Ok(is_included) {
                self.wrong.push(format!("{id} {range}: {}", installed.text));
            }
        }
    }

    /// Checks one item of `versions` as if it were affected, and its product had no other.
    fn check_assigner_item(&mut self, id: &str, product_name: &Value, mut item: Value) {
        item["status"] = "affected".into();
        item["changes"].take();
        let json =
            json!({"product": product_name, "defaultStatus": "unaffected", "versions": [item]})
                .to_string();
        let product: Product = serde_json::from_str(&json).unwrap();
        let entry = AssignerEntry::new("", &product, &Platforms::default());
        let start = item["version"].as_str();
        let below = item["lessThan"].as_str();
        let through = item["lessThanOrEqual"].as_str();

        let tally = &mut self.assigners;
        tally.entries += 1;
        tally.without_version += u64::from(start == Some("n/a") && below.or(through).is_none());
        tally.commits += u64::from([start, below, through].into_iter().flatten().any(is_commit));
        if !entry.is_decidable() {
            return;
        }
        tally.decidable += 1;

        let is_real_start = |start: &&str| {
            !start.trim_matches(['0', '.']).is_empty()
                && below.map(Version::new) != Some(Version::new(start))
        };
        let is_plain_version = |bound: &&str| {
            let starts_with_name = product_name
                .as_str()
                .is_some_and(|name| bound.to_lowercase().starts_with(&name.to_lowercase()));
            // FreeBSD's limit `p16` is only the end of a version.
            let is_tag = bound.contains("-v") || bound.contains('@') || bound.starts_with('p');
            // A range from one release of Windows into another decides nothing for the first.
            let is_of_other_release = below.is_some_and(|end| are_different_releases(end, bound));
            !starts_with_name && !is_tag && !is_of_other_release && !bound.ends_with(['x', 'X'])
        };
        for (bound, expected) in [
            (start.filter(is_real_start), Verdict::Affected),
            (below, Verdict::NotAffected),
            (through, Verdict::Affected),
        ] {
            let Some(installed) = as_typed(bound.filter(is_plain_version)) else {
                continue;
            };
            tally.bounds += 1;
            if entry.verdict_alone(Some(&installed)) != expected {
                self.wrong.push(format!("{id} {item}: {}", installed.text));
            }
        }
    }
}

#[test]
#[ignore = "needs real data"]
fn included_bounds_match_and_excluded_ones_do_not() {
    let path = std::env::var("NVD_MCP_SHARED").unwrap() + "/nvd/corpus/cves.jsonl.gz";
    let corpus = BufReader::new(GzDecoder::new(File::open(path).unwrap()));
    let mut sweep = Sweep::default();
    for line in corpus.lines() {
        sweep.check_record(&line.unwrap());
    }
    let Sweep {
        nvd,
        assigners,
        wrong,
    } = sweep;
    println!("configurations: {nvd:?}\naffected: {assigners:?}");
    let examples: Vec<_> = wrong.iter().step_by(wrong.len() / 20 + 1).collect();
    assert!(
        wrong.is_empty(),
        "{} wrong, such as {examples:#?}",
        wrong.len()
    );
    assert!(nvd.bounds > 100_000 && assigners.bounds > 10_000);
}
