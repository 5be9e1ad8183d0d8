//! Writes the report of a scan for a person.

use itertools::Itertools;

use crate::{
    cli::output::{distribution_notes, score_cell, table, threat_notes},
    model::{
        Verdict,
        generated::records::{Finding, InputFile},
    },
    report::Report,
    text::words::counted,
};

const HEADINGS: [&str; 7] = [
    "Package", "Version", "Advisory", "Severity", "CVSS", "Fixed in", "Note",
];
const STEPS_SHOWN: usize = 5;

/// Returns a table of findings for each input file, the first steps of the plan, and the
/// [`summary`]. `findings` are all those of `report`.
pub fn lines(report: &Report, findings: &[Finding]) -> Vec<String> {
    let mut findings_by_file = findings
        .iter()
        .into_group_map_by(|finding| finding.file.as_ref());
    let mut lines = Vec::new();
    for input in report.services.iter().flat_map(|service| &service.inputs) {
        lines.push(file_heading(input));
        if let Some(findings) = findings_by_file.remove(&Some(&input.path)) {
            lines.extend(table(HEADINGS, findings.into_iter().map(row)));
            lines.push(String::new());
        }
    }
    if !report.steps.is_empty() {
        lines.push("Fix first:".to_owned());
    }
    for planned in report.steps.iter().take(STEPS_SHOWN) {
        lines.push(format!("  {}. {}", planned.step.rank, planned.step.title));
        let commands = planned.step.commands.iter().flatten();
        lines.extend(commands.map(|command| format!("     {command}")));
        let upgrades = planned.step.upgrades.iter();
        let ends = upgrades.filter_map(|upgrade| upgrade.end_of_life.as_ref());
        lines.extend(
            ends.map(|end| format!("     But {}.", end.describe_end()))
                .unique(),
        );
    }
    lines.push(String::new());
    lines.extend(summary(report));
    lines
}

/// Returns the lines that end a scan: its totals, and all that it could not tell.
pub fn summary(report: &Report) -> Vec<String> {
    let totals = report.totals();
    let coverage = report.coverage_of(&report.services);
    let exploited = if report.has_kev {
        totals.kev.to_string()
    } else {
        "?".to_owned()
    };
    let mut lines = vec![
        format!(
            "{}: {exploited} exploited; {} critical, {} high, {} medium, {} low, {} unscored.",
            counted(totals.findings, "finding"),
            totals.critical,
            totals.high,
            totals.medium,
            totals.low,
            totals.unscored
        ),
        format!(
            "Besides, {} informational and {} suppressed.",
            totals.informational, totals.suppressed
        ),
        format!(
            "Checked {} of {}.",
            coverage.checked,
            counted(coverage.components, "component")
        ),
    ];
    lines.extend(report.gap_sentences());
    let ends = report.release_lines().map(|line| line.end_of_life);
    lines.extend(ends.filter_map(|end| end.describe_coming_end()).unique());
    if coverage.failed_service_count > 0 {
        lines.push(format!(
            "{} could not be read at all: {}.",
            coverage.failed_service_count,
            coverage.failed_services.join(", ")
        ));
    }
    lines.extend_from_slice(&report.warnings);
    lines
}

fn file_heading(input: &InputFile) -> String {
    let path = &input.path;
    if let Some(format) = &input.format {
        let components = counted(input.components, "component");
        let mut facts = [format]
            .into_iter()
            .chain(&input.system)
            .chain(&input.platform);
        format!("{path} ({}, {components})", facts.join(", "))
    } else if input.error.is_some() {
        format!("{path}: FAILED, so nothing is known about it")
    } else {
        format!("{path}: not read")
    }
}

fn row(finding: &Finding) -> [String; HEADINGS.len()] {
    [
        finding.package.clone(),
        finding.version.clone(),
        finding.id.clone(),
        finding.severity.to_string(),
        score_cell(finding.score),
        finding.fixed_in.clone().unwrap_or_default(),
        notes(finding).join(" "),
    ]
}

fn notes(finding: &Finding) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(suppression) = &finding.suppressed {
        notes.push(format!(
            "Suppressed: {} in {}.",
            suppression.status, suppression.source
        ));
    }
    if finding.kev {
        notes.push("Exploited (KEV).".to_owned());
    }
    notes.extend(threat_notes(
        finding.known_ransomware_use,
        finding.exploits.as_deref(),
    ));
    if let Some(notice) = &finding.notice {
        notes.push(format!("{notice}."));
    }
    let rating = finding
        .distribution_rating
        .as_deref()
        .filter(|_| finding.notice.is_none());
    notes.extend(distribution_notes(rating, finding.fix_needs.as_deref()));
    if finding.binaries.is_some() && finding.fixed_in.is_none() {
        notes.push("No fix.".to_owned());
    }
    notes.extend(
        finding
            .layer
            .iter()
            .map(|layer| format!("Layer {}.", layer.number)),
    );
    if let (None, Some([first, ..])) = (&finding.binaries, finding.installed_at.as_deref()) {
        notes.push(format!("In {first}"));
    }
    if finding.verdict != Verdict::Affected {
        notes.push(format!("Verdict {}.", finding.verdict));
    }
    match finding.via.as_deref().unwrap_or_default() {
        [] => {}
        [only] => notes.push(format!("Via {only}")),
        [first, ..] => notes.push(format!("Via {first}, ...")),
    }
    notes
}
