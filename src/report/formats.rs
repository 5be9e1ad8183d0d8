//! A report as a file.

mod chart;
mod cyclonedx;
mod html;
mod sarif;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Report;
use crate::{
    model::{
        Gap,
        generated::records::{
            Coverage, Finding, InputFile, Step, Tally, TrendPoint, UncheckedComponent,
        },
    },
    text::{
        terminal::{escape_controls, plain_lines},
        words::some,
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Html,
    Json,
    Sarif,
    Vex,
}

/// Its value for `--format`, its name as an artifact, and its media type.
const NAMES: [(Format, &str, &str, &str); 4] = [
    (
        Format::Html,
        "html",
        "report.html",
        "text/html; charset=utf-8",
    ),
    (Format::Json, "json", "findings.json", "application/json"),
    (
        Format::Sarif,
        "sarif",
        "findings.sarif",
        "application/sarif+json",
    ),
    (
        Format::Vex,
        "cyclonedx-vex",
        "vex.cdx.json",
        "application/vnd.cyclonedx+json",
    ),
];

/// What only the page shows.
#[derive(Default)]
pub struct Setting<'a> {
    pub title: &'a str,
    /// Oldest first, and ending with this run.
    pub trend: &'a [TrendPoint],
    /// The plan with what has been recorded for it, if anything can be.
    pub steps: &'a [Step],
}

impl Format {
    pub fn all() -> [Self; 4] {
        NAMES.map(|(format, ..)| format)
    }

    /// By either of its names.
    pub fn named(name: &str) -> Option<Self> {
        Self::all()
            .into_iter()
            .find(|format| [format.flag(), format.file_name()].contains(&name))
    }

    pub fn flag(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn file_name(self) -> &'static str {
        NAMES[self as usize].2
    }

    pub fn media_type(self) -> &'static str {
        NAMES[self as usize].3
    }

    /// `findings` is [`Report::findings_by_service`].
    pub fn render(self, report: &Report, findings: &[Finding], setting: &Setting) -> String {
        let json = match self {
            Self::Html => return plain_lines(&html::page(report, setting)),
            Self::Json => serde_json::to_string(&Whole::new(report, findings)),
            Self::Sarif => sarif::log(report, findings),
            Self::Vex => serde_json::to_string(&cyclonedx::vex(report)),
        };
        escape_controls(&json.unwrap_or_default())
    }
}

#[derive(Serialize)]
struct Whole<'a> {
    scanned_at: String,
    data_as_of: String,
    totals: Tally,
    coverage: Coverage,
    errors: Vec<String>,
    warnings: &'a [String],
    inputs: Vec<&'a InputFile>,
    findings: Vec<&'a Finding>,
    suppressed: Vec<&'a Finding>,
    unchecked: Vec<UncheckedComponent>,
    plan: Vec<&'a Step>,
}

impl<'a> Whole<'a> {
    fn new(report: &'a Report, findings: &'a [Finding]) -> Self {
        let (suppressed, findings) = findings
            .iter()
            .partition(|finding| finding.suppressed.is_some());
        Self {
            scanned_at: report.scanned_at.to_string(),
            data_as_of: report.data_as_of.to_string(),
            totals: report.totals(),
            coverage: report.coverage_of(&report.services),
            errors: report.problems().collect(),
            warnings: &report.warnings,
            inputs: report
                .services
                .iter()
                .flat_map(|service| &service.inputs)
                .collect(),
            findings,
            suppressed,
            unchecked: report
                .services
                .iter()
                .flat_map(|service| report.unchecked_of(service))
                .collect(),
            plan: report.steps.iter().map(|planned| &planned.step).collect(),
        }
    }
}

impl Report {
    /// For each cause of a gap, a sentence with its count and the first few that it concerns.
    pub fn gaps(&self) -> Vec<String> {
        let mut causes = BTreeMap::<_, (u64, BTreeSet<&String>)>::new();
        for used in self.services.iter().flat_map(|service| &service.uses) {
            let package = &self.packages[used.package];
            if let Some(gap) = &package.gap {
                let (count, names) = causes.entry(gap).or_default();
                *count += 1;
                names.insert(&package.name);
            }
        }
        let sentence =
            |((gap, detail), (count, names)): (&(Gap, String), (u64, BTreeSet<&String>))| {
                let names = some(&Vec::from_iter(names.into_iter().cloned()));
                format!("{count} not checked: {detail} ({gap}: {names}).")
            };
        causes.into_iter().map(sentence).collect()
    }
}

/// Where a person can read about it.
pub fn link(finding: &Finding) -> String {
    let site = if finding.id.starts_with("CVE-") {
        "https://nvd.nist.gov/vuln/detail/"
    } else {
        "https://osv.dev/vulnerability/"
    };
    const ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-');
    format!(
        "{site}{}",
        percent_encoding::utf8_percent_encode(&finding.id, ESCAPED)
    )
}

fn remedy(finding: &Finding) -> String {
    finding
        .fixed_in
        .as_ref()
        .map_or("No fixed version is known.".to_owned(), |version| {
            format!("Upgrade to {version}.")
        })
}
