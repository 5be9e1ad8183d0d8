//! The formats in which a report is written as a file.
//!
//! To add one, write a file in `formats/` with a `FORMAT` constant, and list it in [`FORMATS`], from
//! which `scan --format` and `--output` follow. List it in [`ARTIFACTS`] too if runs are to offer it.

mod csv;
mod cyclonedx;
mod cyclonedx_vex;
mod decisions_csv;
mod gitlab;
mod html;
mod json;
mod junit;
mod markdown;
mod openvex;
mod sarif;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Report, Standing, policy::Policy, review::is_exception};
use crate::{
    model::generated::records::{Decision, Finding, Step, Suppression, TimeToFix, TrendPoint},
    text::terminal::escape_controls,
};

/// Every output format, in the order in which help texts list them.
static FORMATS: &[OutputFormat] = &[
    json::FORMAT,
    markdown::FORMAT,
    html::FORMAT,
    csv::FORMAT,
    sarif::FORMAT,
    gitlab::FORMAT,
    junit::FORMAT,
    cyclonedx::FORMAT,
    cyclonedx_vex::FORMAT,
    openvex::FORMAT,
];

/// The files that can be had of every run of a profile.
static ARTIFACTS: &[ArtifactKind] = &[
    ArtifactKind::new(html::FORMAT, "report.html", "text/html; charset=utf-8"),
    ArtifactKind::new(json::FORMAT, "findings.json", "application/json"),
    ArtifactKind::new(sarif::FORMAT, "findings.sarif", "application/sarif+json"),
    ArtifactKind::new(
        cyclonedx_vex::FORMAT,
        "vex.cdx.json",
        "application/vnd.cyclonedx+json",
    ),
    ArtifactKind::new(csv::FORMAT, "findings.csv", csv::MEDIA_TYPE),
    ArtifactKind::new(decisions_csv::FORMAT, "decisions.csv", csv::MEDIA_TYPE),
];

/// One output format.
#[derive(Debug, Clone, Copy)]
pub struct OutputFormat {
    flag: &'static str,
    /// Returns the whole file. It may be printed, so it must hold nothing that steers a terminal.
    write: fn(&RenderContext) -> String,
}

/// One of the files of a run.
#[derive(Debug, Clone, Copy)]
pub struct ArtifactKind {
    format: OutputFormat,
    file_name: &'static str,
    media_type: &'static str,
}

/// The policy of a scan, and what has come of it.
pub struct GateOutcome<'a> {
    pub policy: &'a Policy,
    /// A sentence for each reason why the scan has failed.
    pub failures: &'a [String],
}

/// What a profile knows beyond the report of one run.
pub struct PortfolioContext<'a> {
    pub standing: &'a Standing,
    /// The profile's runs, oldest first and ending with this one.
    pub trend: Vec<TrendPoint>,
    /// The plan with its decisions, statuses, owners and dates.
    pub steps: Vec<Step>,
    /// Every decision and status on record, oldest first.
    pub decisions: Vec<Decision>,
    pub time_to_fix: Vec<TimeToFix>,
    /// A sentence for each way in which the run may no longer describe the profile.
    pub warnings: Vec<String>,
}

/// A report, with everything else that a format may show.
pub struct RenderContext<'a> {
    pub report: &'a Report,
    /// The result of [`Report::findings_by_service`], which callers make once for all formats.
    pub findings: &'a [Finding],
    /// What was scanned: a profile's name, or the paths that were given.
    pub title: &'a str,
    /// A lone scan has none.
    pub portfolio: Option<&'a PortfolioContext<'a>>,
    /// A run of a profile has no gate.
    pub gate: Option<GateOutcome<'a>>,
    /// Returns the text of a scanned file by its path, or `None` if it cannot be read again.
    pub read_file: &'a dyn Fn(&str) -> Option<String>,
}

impl<'a> RenderContext<'a> {
    fn standing(&self) -> Option<&'a Standing> {
        self.portfolio.map(|portfolio| portfolio.standing)
    }

    /// Returns the plan, with all that a profile knows of its steps.
    fn steps(&self) -> Vec<&'a Step> {
        match self.portfolio {
            Some(portfolio) => portfolio.steps.iter().collect(),
            None => self
                .report
                .steps
                .iter()
                .map(|planned| &planned.step)
                .collect(),
        }
    }

    /// Returns the report's warnings, after those of its profile.
    fn warnings(&self) -> impl Iterator<Item = &'a String> {
        let of_profile = self
            .portfolio
            .into_iter()
            .flat_map(|portfolio| &portfolio.warnings);
        of_profile.chain(&self.report.warnings)
    }
}

impl OutputFormat {
    /// Returns every format.
    pub fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().copied()
    }

    /// Returns its value for `--format`.
    pub fn flag(self) -> &'static str {
        self.flag
    }

    /// Writes the report in this format, and returns the whole file.
    pub fn write(self, context: &RenderContext) -> String {
        (self.write)(context)
    }
}

impl ArtifactKind {
    const fn new(format: OutputFormat, file_name: &'static str, media_type: &'static str) -> Self {
        Self {
            format,
            file_name,
            media_type,
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        ARTIFACTS.iter().copied()
    }

    /// Finds an artifact by its file's name or by its format's.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|artifact| artifact.file_name == name || artifact.format.flag == name)
    }

    pub fn file_name(self) -> &'static str {
        self.file_name
    }

    /// Returns the `Content-Type` that it is served with.
    pub fn media_type(self) -> &'static str {
        self.media_type
    }

    /// Returns the whole file.
    pub fn write(self, context: &RenderContext) -> String {
        self.format.write(context)
    }
}

/// Returns the address of a page where a person can read about the finding.
pub fn advisory_url(finding: &Finding) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
    let site = if finding.id.starts_with("CVE-") {
        "https://nvd.nist.gov/vuln/detail/"
    } else {
        "https://osv.dev/vulnerability/"
    };
    format!("{site}{}", utf8_percent_encode(&finding.id, ESCAPED))
}

/// Returns a sentence that says what to do about the finding.
fn remedy(finding: &Finding) -> String {
    match (&finding.fixed_in, &finding.fix_needs) {
        (Some(version), Some(subscription)) => {
            format!("Upgrade to {version}, which needs {subscription}.")
        }
        (Some(version), None) => format!("Upgrade to {version}."),
        (None, _) => "No fixed version is known.".to_owned(),
    }
}

/// Returns a sentence that says why a finding or a gap does not count.
pub fn describe_suppression(suppression: &Suppression) -> String {
    let Suppression {
        source,
        status,
        reason,
        expires,
    } = suppression;
    let start = match expires {
        Some(day) => format!("Excepted in {source} until {day}."),
        None if is_exception(suppression) => format!("Excepted in {source}."),
        None => format!("Suppressed: {status} in {source}."),
    };
    format!("{start} {reason}").trim_end().to_owned()
}

/// Returns a sentence that says why the finding does not count, or that its risk is accepted.
fn describe_excuse(finding: &Finding) -> Option<String> {
    let exception = finding
        .accepted
        .as_ref()
        .map(|accepted| accepted.as_exception());
    finding
        .suppressed
        .as_ref()
        .or(exception.as_ref())
        .map(describe_suppression)
}

/// Returns whether a format for alerts has the finding. An exception accepts a flaw that is there,
/// whereas a VEX statement says that there is none.
fn is_present(finding: &Finding) -> bool {
    finding.suppressed.as_ref().is_none_or(is_exception)
}

/// Returns a UUID that is the same for the same texts.
pub fn uuid_of(texts: &[&str]) -> String {
    let mut bytes = Sha256::digest(texts.join("\n"));
    // These bits say that it is of version 8, whose other bits are its maker's to choose.
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16];
    groups
        .map(|group| {
            bytes[group]
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .join("")
        })
        .join("-")
}

/// Writes a document as JSON in which the characters that steer a terminal are escaped.
fn printable_json(document: &impl Serialize) -> String {
    escape_controls(&serde_json::to_string(document).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_formats_share_a_name() {
        assert!(OutputFormat::all().map(OutputFormat::flag).all_unique());
        assert!(
            ArtifactKind::all()
                .map(ArtifactKind::file_name)
                .all_unique()
        );
    }

    #[test]
    fn download_artifact_offers_every_artifact() {
        let spec = include_str!("../../spec/portfolio.yaml");
        let values = ArtifactKind::all().map(ArtifactKind::file_name).join(", ");
        assert!(
            spec.contains(&format!("values: [{values}]")),
            "give download_artifact's `path` the values [{values}] in spec/portfolio.yaml"
        );
    }
}
