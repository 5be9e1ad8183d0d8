//! CSV for a spreadsheet, with a row for each finding, gap and failure. `status` tells them apart.

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{OutputFormat, RenderContext, advisory_url, describe_excuse, describe_suppression};
use crate::{
    model::{
        Severity,
        generated::records::{Finding, UncheckedComponent},
    },
    report::review::is_exception,
    text::terminal::plain_text,
};

pub(super) const FORMAT: OutputFormat = OutputFormat { flag: "csv", write };

pub(super) const MEDIA_TYPE: &str = "text/csv; charset=utf-8";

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

/// The headings that follow for a run of a profile.
const PORTFOLIO_HEADINGS: [&str; 7] = [
    "service",
    "owner",
    "first_seen",
    "age_days",
    "due",
    "overdue",
    "accepted_until",
];

/// The cells under [`PORTFOLIO_HEADINGS`].
#[derive(Default, Serialize)]
struct PortfolioCells {
    service: Text,
    owner: Text,
    first_seen: Text,
    age_days: Option<u64>,
    due: Text,
    overdue: Option<bool>,
    accepted_until: Text,
}

/// A cell that a spreadsheet does not take for a formula, whatever it has.
#[derive(Default)]
pub(super) struct Text(pub String);

impl Text {
    pub fn of(text: Option<impl ToString>) -> Self {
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
    let cells_of_service = |service: &str| PortfolioCells {
        service: Text(service.to_owned()),
        owner: Text::of(
            context
                .standing()
                .and_then(|standing| standing.owner_of(service)),
        ),
        ..PortfolioCells::default()
    };
    let findings = context.findings.iter().map(|finding| {
        let cells = PortfolioCells {
            first_seen: Text::of(finding.first_seen.as_ref()),
            age_days: finding.age_days,
            due: Text::of(finding.due.as_ref()),
            overdue: finding.overdue,
            accepted_until: Text::of(finding.accepted.as_ref().map(|accepted| &accepted.until)),
            ..cells_of_service(&finding.services.concat())
        };
        (finding_row(finding, report.has_kev), cells)
    });
    let gaps = report.services.iter().flat_map(|service| {
        report
            .unchecked_of(service)
            .map(|gap| (gap_row(gap), cells_of_service(&service.name)))
    });
    let sentence_row = |status, sentence| {
        let row = Row {
            status,
            note: Text(sentence),
            ..Row::default()
        };
        (row, PortfolioCells::default())
    };
    let problems = report
        .problems()
        .map(|problem| sentence_row("failed", problem));
    let notes = context
        .warnings()
        .map(|note| sentence_row("note", note.clone()));
    let rows = findings.chain(gaps).chain(problems);
    match context.portfolio {
        Some(_) => to_csv(
            &[&HEADINGS[..], &PORTFOLIO_HEADINGS].concat(),
            rows.chain(notes),
        ),
        None => {
            let of_review = report
                .review
                .notes
                .iter()
                .map(|note| sentence_row("note", note.clone()));
            to_csv(&HEADINGS, rows.chain(of_review).map(|(row, _)| row))
        }
    }
}

/// Writes rows that have a cell for each of the headings.
pub(super) fn to_csv(headings: &[&str], rows: impl Iterator<Item = impl Serialize>) -> String {
    const IN_MEMORY: &str = "rows of one shape can always be written to memory";
    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(Vec::new());
    writer.write_record(headings).expect(IN_MEMORY);
    for row in rows {
        writer.serialize(row).expect(IN_MEMORY);
    }
    let bytes = writer.into_inner().expect(IN_MEMORY);
    String::from_utf8_lossy(&bytes)
        .trim_end_matches('\n')
        .to_owned()
}

fn finding_row(finding: &Finding, has_kev: bool) -> Row {
    Row {
        status: match &finding.suppressed {
            Some(suppression) if is_exception(suppression) => "excepted",
            Some(_) => "suppressed",
            None if finding.accepted.is_some() => "accepted",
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
        note: Text::of(describe_excuse(finding)),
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
