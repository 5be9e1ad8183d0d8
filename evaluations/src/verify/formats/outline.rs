//! What a report says to people. Markdown and the terminal show the same outline.

use strum::IntoEnumIterator;

use crate::verify::{
    finding::Finding,
    history::Comparison,
    report::Report,
    violation::{Category, Level, Violation},
};

/// The titles of the columns in the table of categories.
pub const TABLE_HEADER: [&str; 4] = ["Category", "Score", "Warn", "Fail"];

/// A report in words. Its texts are not escaped yet, and most of them come from the server.
pub struct Outline {
    pub facts: Vec<Fact>,
    /// One row for each category, with the columns of [`TABLE_HEADER`].
    pub table: Vec<[String; 4]>,
    /// The sections that have any items.
    pub sections: Vec<Section>,
    /// The line that says whether the run passed, and if not, why.
    pub result: String,
    pub result_tone: Tone,
}

/// A named value at the top of a report.
pub struct Fact {
    pub name: &'static str,
    pub value: String,
}

/// A list of items under a title.
pub struct Section {
    pub title: &'static str,
    pub items: Vec<Item>,
}

/// One line of a section.
pub struct Item {
    pub label: String,
    pub tone: Tone,
    pub text: String,
}

/// Whether something is good or bad news, which decides its colour.
#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Caution,
    Bad,
}

impl Outline {
    /// Puts a report into words.
    pub fn of(report: &Report) -> Self {
        Self {
            facts: facts(report),
            table: Category::iter()
                .map(|category| table_row(report, category))
                .collect(),
            sections: sections(report),
            result: result_line(report),
            result_tone: if report.summary.pass {
                Tone::Good
            } else {
                Tone::Bad
            },
        }
    }
}

impl Item {
    fn new(label: impl Into<String>, tone: Tone, text: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            tone,
            text: text.into(),
        }
    }
}

fn facts(report: &Report) -> Vec<Fact> {
    let meta = &report.meta;
    let transport = format!("{}, checked in {} mode", meta.transport, meta.check_mode);
    let versions: Vec<_> = meta
        .protocol_versions
        .iter()
        .map(|version| version.name())
        .collect();
    let score = format!("{} / 100", report.conformance.score);
    let counts: Vec<_> = report
        .summary
        .blocker_count
        .iter()
        .map(|(severity, count)| format!("{count} {severity}"))
        .collect();
    let fact = |name, value| Fact { name, value };
    vec![
        fact("Target", meta.target.clone()),
        fact("Transport", transport),
        fact("Protocol", versions.join(", ")),
        fact("Conformance Score", score),
        fact("Security Findings", counts.join(", ")),
    ]
}

fn table_row(report: &Report, category: Category) -> [String; 4] {
    let conformance = &report.conformance;
    let score = match conformance.breakdown.get(category.key()) {
        Some(score) => score.to_string(),
        None => "-".to_owned(),
    };
    [
        category.title().to_owned(),
        score,
        conformance.count(category, Level::Warning).to_string(),
        conformance.count(category, Level::Failure).to_string(),
    ]
}

fn sections(report: &Report) -> Vec<Section> {
    let violations = report.conformance.violations.iter().map(violation_item);
    let findings = report
        .security
        .findings
        .iter()
        .chain(&report.security.suppressed);
    let comparison = report.comparison.iter().flat_map(comparison_items);
    let warnings = report
        .warnings
        .iter()
        .map(|text| Item::new("warning", Tone::Caution, text));
    let section = |title, items| Section { title, items };
    let mut sections = vec![
        section("Violations", violations.collect()),
        section("Findings", findings.map(finding_item).collect()),
        section("Comparison", comparison.collect()),
        section("Warnings", warnings.collect()),
    ];
    sections.retain(|section| !section.items.is_empty());
    sections
}

fn violation_item(violation: &Violation) -> Item {
    let tone = match violation.level {
        Level::Failure => Tone::Bad,
        Level::Warning | Level::Info => Tone::Caution,
    };
    let check_id = violation.check_id;
    let text = format!("{} ({})", violation.description, violation.spec_version);
    match &violation.justification {
        Some(justification) => Item::new(
            format!("suppressed {check_id}"),
            tone,
            format!("{text} Justification: {justification}"),
        ),
        None => Item::new(format!("{} {check_id}", violation.level), tone, text),
    }
}

fn finding_item(finding: &Finding) -> Item {
    let label = format!("{} {}", finding.severity.name(), finding.check_id);
    let text = format!(
        "{}: {} ({}, CVSS {:.1}, {}). {}",
        finding.title,
        finding.component,
        finding.id,
        finding.cvss_score,
        finding.confidence,
        finding.description,
    );
    match &finding.justification {
        Some(justification) => Item::new(
            format!("suppressed {label}"),
            Tone::Caution,
            format!("{text} Justification: {justification}"),
        ),
        None => Item::new(
            label,
            Tone::Bad,
            format!("{text} Fix: {}", finding.remediation),
        ),
    }
}

fn comparison_items(comparison: &Comparison) -> Vec<Item> {
    let scores = format!(
        "{} in the {} run, {} now ({:+}).",
        comparison.previous_score, comparison.against, comparison.current_score, comparison.delta
    );
    let mut items = if comparison.regression {
        vec![Item::new("Regression", Tone::Bad, scores)]
    } else {
        vec![Item::new("Score", Tone::Good, scores)]
    };
    for finding in &comparison.new_findings {
        items.push(Item::new("New", Tone::Bad, finding));
    }
    for finding in &comparison.resolved_findings {
        items.push(Item::new("Resolved", Tone::Good, finding));
    }
    items
}

fn result_line(report: &Report) -> String {
    let summary = &report.summary;
    let verdict = if summary.pass { "PASS" } else { "FAIL" };
    let mut line = format!("Result: {verdict} (exit code {})", summary.exit_code);
    for reason in &summary.reasons {
        line.push(' ');
        line.push_str(reason);
    }
    line
}
