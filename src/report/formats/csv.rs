//! CSV for a spreadsheet, with a row for each finding, gap and failure. `status` tells them apart.

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{OutputFormat, RenderContext, advisory_url, describe_suppression};
use crate::{
    model::{
        Severity,
        generated::records::{Finding, UncheckedComponent},
    },
    report::review::is_exception,
    text::terminal::plain_text,
};

pub(super) const FORMAT: OutputFormat = OutputFormat { flag: "csv", write };

const HEADINGS: [&str; 17] = [
    "status",
    "file",
    "ecosystem",
    "package",
    "version",
    "dev",
    "id",
    "aliases",
    "severity",
    "score",
    "priority",
    "kev",
    "epss",
    "fixed_in",
    "summary",
    "note",
    "url",
];

/// The cells under [`HEADINGS`].
#[derive(Default, Serialize)]
struct Row {
    status: &'static str,
    file: Text,
    ecosystem: Text,
    package: Text,
    version: Text,
    dev: Option<bool>,
    id: Text,
    aliases: Text,
    severity: Text,
    score: Option<f64>,
    priority: Text,
    kev: Option<bool>,
    epss: Option<f64>,
    fixed_in: Text,
    summary: Text,
    note: Text,
    url: Text,
}

/// A cell that a spreadsheet does not take for a formula, whatever it has.
#[derive(Default)]
struct Text(String);

impl Text {
    fn of(text: Option<impl ToString>) -> Self {
        Self(text.map(|text| text.to_string()).unwrap_or_default())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // In many countries a spreadsheet divides cells at semicolons, also inside quotes.
        let text = plain_text(&self.0);
        let mut parts = text.split(';').map(|part| {
            let is_formula = part
                .trim_start_matches([' ', '"'])
                .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
            format!("{}{part}", if is_formula { "'" } else { "" })
        });
        serializer.serialize_str(&parts.join(";"))
    }
}

fn write(context: &RenderContext) -> String {
    let report = context.report;
    let findings = context
        .findings
        .iter()
        .map(|finding| finding_row(finding, report.has_kev));
    let gaps = report
        .services
        .iter()
        .flat_map(|service| report.unchecked_of(service))
        .map(gap_row);
    let sentence_row = |status, sentence| Row {
        status,
        note: Text(sentence),
        ..Row::default()
    };
    let problems = report
        .problems()
        .map(|problem| sentence_row("failed", problem));
    let notes = report
        .review
        .notes
        .iter()
        .map(|note| sentence_row("note", note.clone()));
    to_csv(findings.chain(gaps).chain(problems).chain(notes)).unwrap_or_default()
}

fn to_csv(rows: impl Iterator<Item = Row>) -> Option<String> {
    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(Vec::new());
    writer.write_record(HEADINGS).ok()?;
    for row in rows {
        writer.serialize(row).ok()?;
    }
    let text = String::from_utf8(writer.into_inner().ok()?).ok()?;
    Some(text.trim_end_matches('\n').to_owned())
}

fn finding_row(finding: &Finding, has_kev: bool) -> Row {
    Row {
        status: match &finding.suppressed {
            Some(suppression) if is_exception(suppression) => "excepted",
            Some(_) => "suppressed",
            None if finding.in_baseline == Some(true) => "baseline",
            None if finding.severity == Severity::Informational => "informational",
            None => "open",
        },
        file: Text::of(finding.file.as_ref()),
        ecosystem: Text(finding.ecosystem.clone()),
        package: Text(finding.package.clone()),
        version: Text(finding.version.clone()),
        dev: finding.dev,
        id: Text(finding.id.clone()),
        aliases: Text(finding.ids.iter().filter(|id| **id != finding.id).join(" ")),
        severity: Text(finding.severity.to_string()),
        score: finding.score,
        priority: Text(finding.priority.to_string()),
        kev: (has_kev || finding.kev).then_some(finding.kev),
        epss: finding.epss,
        fixed_in: Text::of(finding.fixed_in.as_ref()),
        summary: Text(finding.summary.clone()),
        note: Text::of(finding.suppressed.as_ref().map(describe_suppression)),
        url: Text(advisory_url(finding)),
    }
}

fn gap_row(gap: UncheckedComponent) -> Row {
    Row {
        status: "unchecked",
        file: Text(gap.file),
        ecosystem: Text::of(gap.ecosystem),
        package: Text(gap.package),
        version: Text::of(gap.version),
        dev: gap.dev,
        summary: Text(format!("{}: {}", gap.reason, gap.detail)),
        note: Text::of(gap.excepted.as_ref().map(describe_suppression)),
        ..Row::default()
    }
}
