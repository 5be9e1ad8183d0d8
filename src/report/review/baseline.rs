//! An earlier report, whose findings and gaps no longer fail the gate.
//!
//! Each of its entries stands for one of today's, so a flaw that has spread to another file or another
//! version is new there.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

use foldhash::HashSet;
use itertools::Itertools;
use serde::Deserialize;

use crate::{
    model::{Ecosystem, Severity},
    report::{Package, Report, exposure::UsePlace, policy::Policy},
    text::words::counted,
};

pub struct Baseline {
    pub(super) path: String,
    entries: Vec<Entry>,
    /// The positions of the entries about each package, under each id or reason that they have.
    positions: HashMap<(String, String), Vec<usize>>,
}

#[derive(Debug, thiserror::Error)]
#[error("it is no report of `scan --format json` ({0}). Write it again")]
pub struct InvalidBaseline(#[from] serde_json::Error);

#[derive(Deserialize)]
struct Document {
    findings: Vec<Written>,
    unchecked: Vec<Written>,
}

/// What is read of a finding or a gap.
#[derive(Deserialize)]
struct Written {
    package: String,
    version: Option<String>,
    ecosystem: Option<String>,
    #[serde(default)]
    file: String,
    #[serde(default)]
    ids: Vec<String>,
    reason: Option<String>,
    severity: Option<Severity>,
    #[serde(default)]
    kev: bool,
    excepted: Option<serde::de::IgnoredAny>,
}

struct Entry {
    file: PathBuf,
    version: Option<String>,
    is_in_kev: bool,
}

/// One of today's findings or gaps.
struct Current {
    place: UsePlace,
    /// This is `None` for a gap.
    flaw_index: Option<usize>,
    entry: Entry,
    /// The positions of the baseline's entries about the same package and flaw.
    candidates: Vec<usize>,
}

/// Returns what a package is known by. A gap that is a whole file has that file's path as its name, and so gets none.
fn package_key(ecosystem: Option<&str>, name: &str, file: &str) -> String {
    match ecosystem.and_then(Ecosystem::from_osv) {
        Some(ecosystem) => format!("{ecosystem}:{}", ecosystem.key(name)),
        None if name == file => String::new(),
        None => name.to_lowercase(),
    }
}

/// Returns one spelling of a path, however the scan was called and on whichever system.
fn plain_path(written: &str) -> PathBuf {
    let with_slashes = written.replace('\\', "/");
    Path::new(&with_slashes)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

impl Baseline {
    pub fn parse(path: &str, text: &str) -> Result<Self, InvalidBaseline> {
        let Document {
            findings,
            unchecked,
        } = serde_json::from_str(text)?;
        let mut baseline = Self {
            path: path.to_owned(),
            entries: Vec::new(),
            positions: HashMap::new(),
        };
        // What did not fail the gate then was not accepted by taking the baseline.
        let has_counted = |written: &Written| {
            written.severity != Some(Severity::Informational) && written.excepted.is_none()
        };
        for written in findings.into_iter().chain(unchecked).filter(has_counted) {
            let package = package_key(
                written.ecosystem.as_deref(),
                &written.package,
                &written.file,
            );
            for id in written.ids.into_iter().chain(written.reason) {
                let positions = baseline.positions.entry((package.clone(), id)).or_default();
                positions.push(baseline.entries.len());
            }
            baseline.entries.push(Entry {
                file: plain_path(&written.file),
                version: written.version,
                is_in_kev: written.kev,
            });
        }
        Ok(baseline)
    }

    /// Marks the findings and the gaps of the report that the baseline has too.
    pub(super) fn mark(&self, report: &mut Report) {
        let mut unmatched = self.current_entries(report);
        let current_files: HashSet<PathBuf> = report
            .inputs()
            .map(|input| plain_path(&input.path))
            .collect();
        let has_moved = |old: &Entry| !current_files.contains(&old.file);
        // The closest pairs are made first. A file that is gone may have moved, or have been named in another way.
        let rounds: [&dyn Fn(&Entry, &Entry) -> bool; 4] = [
            &|old, new| old.file == new.file && old.version == new.version,
            &|old, new| old.file == new.file,
            &|old, new| {
                has_moved(old)
                    && old.file.file_name() == new.file.file_name()
                    && old.version == new.version
            },
            &|old, new| has_moved(old) && old.file.file_name() == new.file.file_name(),
        ];
        let mut is_taken = vec![false; self.entries.len()];
        for is_pair in rounds {
            unmatched.retain(|current| {
                let is_free_pair = |position: &&usize| {
                    !is_taken[**position] && is_pair(&self.entries[**position], &current.entry)
                };
                let Some(&position) = current.candidates.iter().find(is_free_pair) else {
                    return true;
                };
                is_taken[position] = true;
                let used = report.use_at(current.place);
                match current.flaw_index {
                    None => used.is_gap_in_baseline = true,
                    Some(_) if current.entry.is_in_kev && !self.entries[position].is_in_kev => {}
                    Some(flaw_index) => used.in_baseline.extend([flaw_index]),
                }
                false
            });
        }
    }

    fn current_entries(&self, report: &Report) -> Vec<Current> {
        let mut entries = Vec::new();
        for (place, service, used) in report.uses() {
            let package: &Package = &report.packages[used.package];
            let file = &service.inputs[used.input].path;
            let mut add =
                |flaw_index, name: &str, version: Option<&String>, ids: &[String], is_in_kev| {
                    let key = package_key(package.ecosystem.as_deref(), name, file);
                    let candidates = ids
                        .iter()
                        .filter_map(|id| self.positions.get(&(key.clone(), id.clone())));
                    entries.push(Current {
                        place,
                        flaw_index,
                        entry: Entry {
                            file: plain_path(file),
                            version: version.cloned(),
                            is_in_kev,
                        },
                        candidates: candidates.flatten().copied().unique().collect(),
                    });
                };
            for exposure in report
                .exposures_in(service, used)
                .filter(|exposure| exposure.counts())
            {
                let finding = &exposure.flaw.finding;
                add(
                    Some(exposure.flaw_index),
                    &finding.package,
                    Some(&finding.version),
                    &finding.ids,
                    finding.kev,
                );
            }
            if let Some((gap, (name, version))) = package.gap().zip(package.components().next()) {
                add(None, name, version, &[gap.to_string()], false);
            }
        }
        entries
    }

    /// Says how much of a marked report is new.
    pub(super) fn sentence(&self, report: &Report, policy: &Policy) -> String {
        let findings = report.exposures().filter(|exposure| exposure.counts());
        let findings = findings.counts_by(|exposure| exposure.is_in_baseline());
        let with_gap = report
            .uses()
            .filter(|(_, _, used)| report.packages[used.package].unchecked.is_some());
        let gaps = with_gap.counts_by(|(_, _, used)| used.is_gap_in_baseline);
        let both = |is_known: bool| {
            let count_in =
                |counts: &HashMap<bool, usize>| counts.get(&is_known).copied().unwrap_or(0);
            format!(
                "{} and {}",
                counted(count_in(&findings), "finding"),
                counted(count_in(&gaps), "gap")
            )
        };
        let advice = if policy.can_fail() {
            ""
        } else {
            " Nothing fails without --fail-on."
        };
        format!(
            "New since the baseline {}: {}. It has {}.{advice}",
            self.path,
            both(false),
            both(true)
        )
    }
}
