//! `--fail-on`, for `scan` and `check`. A gate passes only if nothing crosses its threshold and that is known, so
//! gaps and old data close it too, unless the user accepts them.

use std::collections::BTreeMap;

use clap::{Arg, ArgAction, ArgMatches, builder::PossibleValuesParser};
use nvd_mcp_arguments::{DAY_MS, Moment};

use super::switch;
use crate::{
    model::{
        Gap, Severity,
        age::{dated, is_in_future},
    },
    text::words::{counted, some},
};
use strum::VariantArray;

const SEVERITIES: [Severity; 4] = [
    Severity::Low,
    Severity::Medium,
    Severity::High,
    Severity::Critical,
];
const KEV: &str = "kev";
const DEFAULT_MAX_AGE_DAYS: u32 = 7;

/// What a gate decides by.
#[derive(Default)]
pub struct Facts {
    /// The severity of each finding that counts, and whether it is known to be exploited.
    pub findings: Vec<(Severity, bool)>,
    /// For each reason, the names of what was not checked.
    pub unchecked: BTreeMap<Gap, Vec<String>>,
    /// Each source that the answer rests on, and its time.
    pub data: Vec<(String, Moment)>,
    /// The time up to which exploitation is known. `None` if it is not known at all.
    pub kev_as_of: Option<Moment>,
}

#[derive(Clone)]
pub struct Gate {
    /// The position of the lowest severity that fails.
    lowest: Option<usize>,
    on_kev: bool,
    allows_unscored: bool,
    /// The reasons for which something may stay unchecked.
    allowed_gaps: Vec<Gap>,
    max_age_days: Option<u32>,
}

pub fn flags() -> [Arg; 4] {
    let list = |name: &'static str, values: Vec<String>| {
        let parser = PossibleValuesParser::new(values);
        Arg::new(name)
            .long(name)
            .action(ArgAction::Append)
            .value_delimiter(',')
            .ignore_case(true)
            .value_parser(parser)
    };
    [
        list("fail-on", SEVERITIES.into_iter().map(<&str>::from).chain([KEV]).map(str::to_owned).collect())
            .value_name("LEVEL")
            .help("Fail on a finding of this severity or above or without one, or on a known exploited one. Also fail on anything unchecked, and on old data"),
        switch("allow-unscored", "Do not fail on a finding that has no severity").requires("fail-on"),
        list("allow-unchecked", Gap::VARIANTS.iter().map(Gap::to_string).collect())
            .value_name("REASON")
            .num_args(0..=1)
            .require_equals(true)
            .help("Do not fail on what was not checked for these reasons, or for any"),
        Arg::new("max-data-age")
            .long("max-data-age")
            .value_name("DAYS|unlimited")
            .value_parser(days)
            .help(format!("Fail on data that is older than this. With --fail-on, it is {DEFAULT_MAX_AGE_DAYS} unless given")),
    ]
}

fn days(typed: &str) -> Result<Option<u32>, &'static str> {
    match typed.trim().to_lowercase().as_str() {
        "unlimited" => Ok(None),
        days => days
            .trim_end_matches('d')
            .parse()
            .map(Some)
            .map_err(|_| "give a whole number of days, or unlimited"),
    }
}

fn lower_case(given: &ArgMatches, name: &str) -> Vec<String> {
    given
        .get_many::<String>(name)
        .into_iter()
        .flatten()
        .map(|value| value.to_lowercase())
        .collect()
}

impl Gate {
    /// `fails_on_gaps` makes gaps fail even without a threshold.
    pub fn new(given: &ArgMatches, fails_on_gaps: bool) -> Self {
        let levels = lower_case(given, "fail-on");
        let has_threshold = !levels.is_empty();
        let named_gaps: Vec<Gap> = lower_case(given, "allow-unchecked")
            .iter()
            .filter_map(|name| name.parse().ok())
            .collect();
        let allows_any_gap = !has_threshold && !fails_on_gaps
            || given.contains_id("allow-unchecked") && named_gaps.is_empty();
        let default_age = has_threshold.then_some(DEFAULT_MAX_AGE_DAYS);
        Self {
            lowest: SEVERITIES
                .iter()
                .position(|severity| levels.iter().any(|level| *level == severity.to_string())),
            on_kev: levels.iter().any(|level| level == KEV),
            allows_unscored: given.get_flag("allow-unscored"),
            allowed_gaps: if allows_any_gap {
                Gap::VARIANTS.to_vec()
            } else {
                named_gaps
            },
            max_age_days: given
                .get_one("max-data-age")
                .copied()
                .unwrap_or(default_age),
        }
    }

    /// Whether anything at all can fail it.
    pub fn is_set(&self) -> bool {
        self.lowest.is_some() || self.on_kev || self.max_age_days.is_some()
    }

    /// A sentence for each reason why it fails.
    pub fn failures(&self, facts: &Facts) -> Vec<String> {
        [
            self.on_findings(facts),
            self.on_gaps(facts),
            self.on_age(facts),
        ]
        .concat()
    }

    fn on_findings(&self, facts: &Facts) -> Vec<String> {
        let having = |severities: &[Severity]| {
            facts
                .findings
                .iter()
                .filter(|(its, _)| severities.contains(its))
                .count()
        };
        let mut crossed = Vec::new();
        if let Some(lowest) = self.lowest {
            crossed.push((
                having(&SEVERITIES[lowest..]),
                format!("at or above {}", SEVERITIES[lowest]),
            ));
            if !self.allows_unscored {
                crossed.push((
                    having(&[Severity::Unscored]),
                    "without a severity, which --allow-unscored would let pass".into(),
                ));
            }
        }
        if self.on_kev {
            let exploited = facts
                .findings
                .iter()
                .filter(|(_, is_exploited)| *is_exploited)
                .count();
            crossed.push((exploited, "known to be exploited".into()));
            if facts.kev_as_of.is_none() {
                crossed.push((
                    facts.findings.len(),
                    "that may be exploited, as the KEV catalog is not loaded".into(),
                ));
            }
        }
        crossed.retain(|(count, _)| *count > 0);
        crossed
            .into_iter()
            .map(|(count, what)| format!("Failed on findings {what}: {count}."))
            .collect()
    }

    fn on_gaps(&self, facts: &Facts) -> Vec<String> {
        let mut unchecked = Vec::from_iter(&facts.unchecked);
        unchecked.sort_by_key(|(reason, _)| <&str>::from(*reason));
        let refused: Vec<_> = unchecked
            .iter()
            .filter(|(reason, _)| !self.allowed_gaps.contains(reason))
            .collect();
        if refused.is_empty() {
            return Vec::new();
        }
        let count: usize = refused.iter().map(|(_, names)| names.len()).sum();
        let listed: Vec<String> = refused
            .iter()
            .map(|(reason, names)| format!("{reason}: {}", some(names)))
            .collect();
        let reasons: Vec<&str> = unchecked
            .iter()
            .map(|(reason, _)| <&str>::from(*reason))
            .collect();
        vec![format!(
            "Failed on components that were not checked: {count} ({}). Close those gaps, or accept them with --allow-unchecked={}.",
            listed.join("; "),
            reasons.join(",")
        )]
    }

    fn on_age(&self, facts: &Facts) -> Vec<String> {
        let Some(max_days) = self.max_age_days else {
            return Vec::new();
        };
        // With no finding, it does not matter what has been exploited since.
        let kev = facts
            .kev_as_of
            .filter(|_| self.on_kev && !facts.findings.is_empty());
        let sources = facts
            .data
            .iter()
            .map(|(name, as_of)| (name.as_str(), *as_of))
            .chain(kev.map(|as_of| ("KEV", as_of)));
        let is_old = |as_of: Moment| {
            is_in_future(as_of) || Moment::now().since(as_of) > i64::from(max_days) * DAY_MS
        };
        let old: Vec<String> = sources
            .filter(|(_, as_of)| is_old(*as_of))
            .map(|(name, as_of)| format!("{name}, {}", dated(as_of)))
            .collect();
        if old.is_empty() {
            return Vec::new();
        }
        vec![format!(
            "Failed on data that is older than {}: {}. Run `nvd-mcp sync` or import newer files, or accept it with --max-data-age DAYS or --max-data-age unlimited.",
            counted(max_days, "day"),
            old.join("; ")
        )]
    }
}
