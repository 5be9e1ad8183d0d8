//! The formats in which a report is written as a file.
//!
//! To add one, write a file in `formats/` with a `FORMAT` constant, and list it in [`FORMATS`].
//! `scan --format`, `profile artifact` and the artifacts of a run all follow from that table.

mod cyclonedx;
mod html;
mod json;
mod sarif;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::Report;
use crate::{
    model::generated::records::{Finding, Step, TrendPoint},
    text::terminal::escape_controls,
};

/// Every output format, in the order in which help texts and runs list them.
static FORMATS: &[OutputFormat] = &[html::FORMAT, json::FORMAT, sarif::FORMAT, cyclonedx::FORMAT];

/// One output format.
#[derive(Debug, Clone, Copy)]
pub struct OutputFormat {
    flag: &'static str,
    file_name: &'static str,
    media_type: &'static str,
    /// Returns the whole file. It may be printed, so it must hold nothing that steers a terminal.
    write: fn(&RenderContext) -> String,
}

/// A report, with everything else that a format may show.
pub struct RenderContext<'a> {
    pub report: &'a Report,
    /// The result of [`Report::findings_by_service`], which callers make once for all formats.
    pub findings: &'a [Finding],
    /// What was scanned: a profile's name, or the paths that were given.
    pub title: &'a str,
    /// The profile's runs, oldest first and ending with this one. A lone scan has none.
    pub trend: &'a [TrendPoint],
    /// The plan with its decisions and statuses. A lone scan has none, and the report's own plan
    /// is shown.
    pub marked_steps: &'a [Step],
    /// Returns the text of a scanned file by its path, or `None` if it cannot be read again.
    pub read_file: &'a dyn Fn(&str) -> Option<String>,
}

impl OutputFormat {
    /// Returns every format.
    pub fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().copied()
    }

    /// Finds a format by its value for `--format` or by its name as an artifact.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|format| format.flag == name || format.file_name == name)
    }

    /// Returns its value for `--format`.
    pub fn flag(self) -> &'static str {
        self.flag
    }

    /// Returns its name as an artifact of a run.
    pub fn file_name(self) -> &'static str {
        self.file_name
    }

    /// Returns the `Content-Type` that it is served with.
    pub fn media_type(self) -> &'static str {
        self.media_type
    }

    /// Writes the report in this format, and returns the whole file.
    pub fn write(self, context: &RenderContext) -> String {
        (self.write)(context)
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

/// Writes a document as JSON in which the characters that steer a terminal are escaped.
fn printable_json(document: &impl Serialize) -> String {
    escape_controls(&serde_json::to_string(document).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn no_two_formats_share_a_name() {
        let mut names = OutputFormat::all().flat_map(|format| [format.flag, format.file_name]);
        assert!(names.all_unique());
    }

    #[test]
    fn download_artifact_offers_every_format() {
        let spec = include_str!("../../spec/portfolio.yaml");
        let values = OutputFormat::all().map(OutputFormat::file_name).join(", ");
        assert!(
            spec.contains(&format!("values: [{values}]")),
            "give download_artifact's `path` the values [{values}] in spec/portfolio.yaml"
        );
    }
}
