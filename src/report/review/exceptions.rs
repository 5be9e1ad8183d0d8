//! Exceptions: the findings and the gaps that a team accepts for a while.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use nvd_mcp_arguments::{DAY_MS, Moment};
use serde::Serialize;

use super::PolicyFile;
use crate::{
    inventory::{Extractor, PathPatterns},
    model::{Ecosystem, Gap, generated::records::Suppression},
    report::{Exposure, Flaw, Package, Report},
    text::words::{counted, first_few},
};

/// The `status` of a suppression that is an exception. No VEX statement that suppresses has it.
pub const EXCEPTED: &str = "excepted";
/// A report gives notice of an exception that ends within this many days.
const NOTICE_DAYS: i64 = 14;

/// One exception. It holds for what agrees with all that it states.
#[derive(Default)]
pub struct Exception {
    pub id: Option<String>,
    /// With this it is about gaps, and without it about findings.
    pub gap: Option<Gap>,
    pub package: Option<String>,
    pub version: Option<String>,
    pub ecosystem: Option<Ecosystem>,
    pub paths: Option<PathPatterns>,
    pub is_only_for_development: bool,
    /// Whether its writer knows that the finding is in KEV.
    pub accepts_kev: bool,
    pub reason: String,
    /// Only another scanner's list can have an exception without an end.
    pub expires: Option<Moment>,
}

/// What has become of an exception.
#[derive(Serialize)]
pub struct ExceptionOutcome {
    /// What it is about, in a few words.
    subject: String,
    source: String,
    reason: String,
    expires: Option<String>,
    state: State,
    /// How many findings or gaps it lets pass.
    excepted: usize,
    /// How many findings it would let pass if they were not in KEV.
    stopped_by_kev: usize,
    #[serde(skip)]
    ends_soon: bool,
    #[serde(skip)]
    is_of_profile: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Active,
    Expired,
    Unmatched,
}

/// Returns whether a suppression is an accepted risk, and no claim that the flaw does not apply.
pub fn is_exception(suppression: &Suppression) -> bool {
    suppression.status == EXCEPTED
}

impl Exception {
    fn subject(&self) -> String {
        let gap = self.gap.map(|gap| format!("the gap {gap}"));
        let package = self
            .package
            .as_ref()
            .map(|name| [name].into_iter().chain(&self.version).join(" "));
        let parts = [self.id.clone(), gap, package]
            .into_iter()
            .flatten()
            .join(" in ");
        if parts.is_empty() {
            "a group of packages".to_owned()
        } else {
            parts
        }
    }

    fn is_about(&self, package: &Package) -> bool {
        let ecosystem = package.ecosystem.as_deref().and_then(Ecosystem::from_osv);
        let key_of =
            |name: &str| ecosystem.map_or(name.to_lowercase(), |ecosystem| ecosystem.key(name));
        let has_name = |name: &String| {
            let mut names = package
                .components()
                .map(|(name, _)| name)
                .chain([&package.name]);
            names.any(|own| key_of(own) == key_of(name))
        };
        let has_version = |version: &String| {
            package
                .version
                .as_ref()
                .is_some_and(|own| own.trim_start_matches('v') == version.trim_start_matches('v'))
        };
        self.package.as_ref().is_none_or(has_name) && self.version.as_ref().is_none_or(has_version)
    }

    fn covers(&self, site: &Site) -> bool {
        (site.is_for_development || !self.is_only_for_development)
            && self
                .ecosystem
                .is_none_or(|wanted| site.ecosystem == Some(wanted))
            && self
                .paths
                .as_ref()
                .is_none_or(|paths| site.real_path.ancestors().any(|path| paths.matches(path)))
    }

    /// Whoever accepts all of a package's flaws has not meant a later release that is malware.
    fn is_for_flaw(&self, flaw: &Flaw) -> bool {
        let mut ids = flaw.finding.ids.iter().chain(&flaw.finding.advisories);
        match &self.id {
            Some(id) => ids.any(|own| own.eq_ignore_ascii_case(id)),
            None => self.gap.is_none() && !flaw.is_malware(),
        }
    }
}

/// Where and how a package is used.
struct Site<'a> {
    real_path: &'a Path,
    /// For a gap that is no package, such as a POM's transitive dependencies, this is its file's.
    ecosystem: Option<Ecosystem>,
    is_for_development: bool,
}

/// An exception with its file, and what it has done so far.
struct Candidate<'a> {
    exception: &'a Exception,
    file: &'a PolicyFile,
    outcome: ExceptionOutcome,
}

impl<'a> Candidate<'a> {
    fn new(exception: &'a Exception, file: &'a PolicyFile, now: Moment) -> Self {
        let time_left = exception.expires.map(|expires| expires.since(now));
        let outcome = ExceptionOutcome {
            subject: exception.subject(),
            source: file.path.clone(),
            reason: exception.reason.clone(),
            expires: exception.expires.map(Moment::day),
            state: if time_left.is_some_and(|left| left <= 0) {
                State::Expired
            } else {
                State::Unmatched
            },
            excepted: 0,
            stopped_by_kev: 0,
            ends_soon: time_left.is_some_and(|left| left <= NOTICE_DAYS * DAY_MS),
            is_of_profile: file.is_profile,
        };
        Self {
            exception,
            file,
            outcome,
        }
    }

    /// Returns the suppression, if the exception holds for this use of a package that it is about.
    fn accept(&mut self, site: &Site, is_in_kev: bool) -> Option<Suppression> {
        let is_in_scope = self
            .file
            .scope
            .as_ref()
            .is_none_or(|folder| site.real_path.starts_with(folder));
        let outcome = &mut self.outcome;
        if outcome.state == State::Expired || !is_in_scope || !self.exception.covers(site) {
            return None;
        }
        outcome.state = State::Active;
        if is_in_kev && !self.exception.accepts_kev {
            outcome.stopped_by_kev += 1;
            return None;
        }
        outcome.excepted += 1;
        Some(Suppression {
            source: outcome.source.clone(),
            status: EXCEPTED.to_owned(),
            reason: outcome.reason.clone(),
            expires: outcome.expires.clone(),
        })
    }
}

/// Suppresses the findings and accepts the gaps that the files' exceptions hold for.
pub(super) fn apply(
    files: &[PolicyFile],
    report: &mut Report,
    real_path_of: &dyn Fn(&str) -> PathBuf,
) -> Vec<ExceptionOutcome> {
    let now = report.scanned_at;
    let of_files = files.iter().flat_map(|file| {
        file.exceptions
            .iter()
            .map(move |exception| Candidate::new(exception, file, now))
    });
    let mut candidates: Vec<Candidate> = of_files.collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let real_paths: HashMap<&String, PathBuf> = report
        .inputs()
        .map(|input| (&input.path, real_path_of(&input.path)))
        .collect();
    // Many files use the same packages, so each is compared with the exceptions only once.
    let exceptions = candidates
        .iter()
        .map(|candidate| candidate.exception)
        .collect_vec();
    let positions_for = |package: &Package, is_for_it: &dyn Fn(&Exception) -> bool| {
        exceptions
            .iter()
            .positions(|exception| is_for_it(exception) && exception.is_about(package))
            .collect_vec()
    };
    let mut by_flaw: HashMap<(usize, usize), Vec<usize>> = HashMap::default();
    let mut by_gap: HashMap<usize, Vec<usize>> = HashMap::default();

    let mut excepted_findings = Vec::new();
    let mut excepted_gaps = Vec::new();
    for (place, service, used) in report.uses() {
        let package = &report.packages[used.package];
        let input = &service.inputs[used.input];
        let site = Site {
            real_path: &real_paths[&input.path],
            ecosystem: match &package.ecosystem {
                Some(name) => Ecosystem::from_osv(name),
                None => input
                    .format
                    .as_deref()
                    .and_then(Extractor::named)
                    .and_then(Extractor::ecosystem),
            },
            is_for_development: used.is_for_development,
        };
        let mut accept = |positions: &[usize], is_in_kev: bool| {
            longest_lasting(
                positions
                    .iter()
                    .filter_map(|&position| candidates[position].accept(&site, is_in_kev)),
            )
        };
        for Exposure {
            flaw, flaw_index, ..
        } in report
            .exposures_in(service, used)
            .filter(|exposure| !exposure.is_suppressed())
        {
            let positions = by_flaw
                .entry((used.package, flaw_index))
                .or_insert_with(|| {
                    positions_for(package, &|exception| exception.is_for_flaw(flaw))
                });
            excepted_findings.extend(
                accept(positions, flaw.finding.kev)
                    .map(|suppression| (place, flaw_index, suppression)),
            );
        }
        if let Some(gap) = package.gap() {
            let positions = by_gap
                .entry(used.package)
                .or_insert_with(|| positions_for(package, &|exception| exception.gap == Some(gap)));
            excepted_gaps.extend(accept(positions, false).map(|suppression| (place, suppression)));
        }
    }

    for (place, flaw_index, suppression) in excepted_findings {
        report
            .use_at(place)
            .suppressed
            .push((flaw_index, suppression));
    }
    for (place, suppression) in excepted_gaps {
        report.use_at(place).gap_exception = Some(suppression);
    }
    // Most of a profile's accepted risks are those of its other services.
    let matched: HashSet<usize> = by_flaw.into_values().flatten().collect();
    candidates
        .into_iter()
        .enumerate()
        .filter(|(position, candidate)| !candidate.file.is_profile || matched.contains(position))
        .map(|(_, candidate)| candidate.outcome)
        .collect()
}

fn longest_lasting(suppressions: impl Iterator<Item = Suppression>) -> Option<Suppression> {
    suppressions
        .max_by_key(|suppression| (suppression.expires.is_none(), suppression.expires.clone()))
}

/// Says which exceptions have stopped, will soon, or match nothing, and how much the others let pass.
pub(super) fn sentences(outcomes: &[ExceptionOutcome]) -> Vec<String> {
    let mut sentences = Vec::new();
    for outcome in outcomes {
        let exception = format!(
            "The exception for {} in {}",
            outcome.subject, outcome.source
        );
        let day = outcome.expires.as_deref().unwrap_or_default();
        if outcome.state == State::Expired {
            sentences.push(format!(
                "{exception} expired on {day}, and no longer holds."
            ));
        } else if outcome.stopped_by_kev > 0 {
            let remedy = if outcome.is_of_profile {
                "accept its step again, with a reason"
            } else {
                "add kev = true to it in nvd-mcp.toml"
            };
            sentences.push(format!(
                "{exception} does not hold for {} in KEV. To accept that too, {remedy}.",
                counted(outcome.stopped_by_kev, "finding")
            ));
        } else if outcome.state == State::Active && outcome.ends_soon {
            sentences.push(format!("{exception} expires on {day}."));
        }
    }
    let subjects_where = |test: fn(&&ExceptionOutcome) -> bool| {
        outcomes
            .iter()
            .filter(test)
            .map(|outcome| outcome.subject.clone())
            .collect_vec()
    };
    for (subjects, start) in [
        (
            subjects_where(|outcome| outcome.excepted > 0),
            "Exceptions in force",
        ),
        (
            subjects_where(|outcome| outcome.state == State::Unmatched && !outcome.is_of_profile),
            "Exceptions that match nothing, and can be removed",
        ),
    ] {
        if !subjects.is_empty() {
            sentences.push(format!(
                "{start}: {} ({}).",
                subjects.len(),
                first_few(&subjects)
            ));
        }
    }
    sentences
}
