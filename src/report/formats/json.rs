//! The project's own JSON, which has everything that a scan found. docs/scan.md lists its keys.

use serde::Serialize;

use super::{OutputFormat, RenderContext, printable_json};
use crate::model::generated::records::{
    ComponentLine, Coverage, Finding, InputFile, InstalledPackage, Step, Tally, UncheckedComponent,
};
use crate::report::review::{ExceptionOutcome, Hidden};

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "json",
    write,
};

#[derive(Serialize)]
struct Document<'a> {
    scanned_at: String,
    data_as_of: String,
    totals: Tally,
    coverage: Coverage,
    errors: Vec<String>,
    warnings: Vec<&'a String>,
    inputs: Vec<&'a InputFile>,
    findings: Vec<&'a Finding>,
    suppressed: Vec<&'a Finding>,
    unchecked: Vec<UncheckedComponent>,
    release_lines: Vec<ComponentLine>,
    installed: Vec<InstalledPackage>,
    plan: Vec<&'a Step>,
    /// A run of a profile has no policy.
    #[serde(flatten)]
    review: Option<ReviewKeys<'a>>,
}

#[derive(Serialize)]
struct ReviewKeys<'a> {
    policy_files: &'a [String],
    exceptions: &'a [ExceptionOutcome],
    baseline: Option<&'a str>,
    hidden: &'a Hidden,
    /// Why the scan has failed, if it has.
    failures: &'a [String],
}

fn write(context: &RenderContext) -> String {
    let report = context.report;
    let (suppressed, findings) = context
        .findings
        .iter()
        .partition(|finding| finding.suppressed.is_some());
    printable_json(&Document {
        scanned_at: report.scanned_at.to_string(),
        data_as_of: report.data_as_of.to_string(),
        totals: report.totals(),
        coverage: report.coverage(),
        errors: report.problems().collect(),
        warnings: context.warnings().collect(),
        inputs: report.inputs().collect(),
        findings,
        suppressed,
        unchecked: report
            .services
            .iter()
            .flat_map(|service| report.unchecked_of(service))
            .collect(),
        release_lines: report.release_lines().collect(),
        installed: report.installed_packages(),
        plan: context.steps(),
        review: context.gate.as_ref().map(|gate| ReviewKeys {
            policy_files: &report.review.policy_files,
            exceptions: &report.review.exceptions,
            baseline: report.review.baseline.as_deref(),
            hidden: &report.review.hidden,
            failures: gate.failures,
        }),
    })
}
