//! A CVE as tools show it. The generated records call the function that is named after a field.

mod products;
mod scores;

pub use products::{affected_products, assigner_products, children};
pub use scores::{metrics, primary_cvss, sourced_primary_cvss, ssvc};

use super::object;
use crate::{
    model::{
        cwe,
        generated::{
            models::cves as nvd,
            records::{CveDetails, CveSummary, KevEntry},
        },
        nvd::{Cve, Model, Note, Record, View, rules},
    },
    text::words::distinct,
};

/// Parses a record, and puts the KEV entry that is in force into it.
fn read(record: &Record) -> Option<Cve> {
    let mut cve = Cve::read(record.json()).ok()?;
    record.enrichment.apply_kev(&mut cve);
    Some(cve)
}

/// Returns the summary that lists show, or `None` if the record cannot be read.
pub fn summary_view(record: &Record) -> Option<View> {
    let cve = read(record)?;
    let mut summary = CveSummary::from(&cve);
    summary.epss = record.enrichment.epss.clone();
    summary.exploits = record.enrichment.exploits.clone();
    summary.known_ransomware_use = record.enrichment.known_ransomware_use();
    let mut notes = score_notes(&cve);
    notes.extend(truncate(
        &cve,
        "affectedProducts",
        &mut summary.affected_products,
        CveSummary::AFFECTED_PRODUCTS_CUT_AT,
    ));
    if let Some(products) = &mut summary.assigner_products {
        let limit = CveSummary::ASSIGNER_PRODUCTS_CUT_AT;
        notes.extend(truncate(&cve, "assignerProducts", products, limit));
    }
    if summary.affected_products.is_empty() {
        notes.push(Note {
            about: "affectedProducts",
            unless: Some("assignerProducts"),
            text: "Empty affectedProducts means that NVD has no CPE data, not that nothing is \
                   affected. Add assignerProducts to fields."
                .to_owned(),
        });
    }
    Some(View {
        fields: object(&summary),
        notes,
    })
}

/// Cuts the list of a summary's `field` to `limit` items. Returns a warning if any were lost.
fn truncate<T>(cve: &Cve, field: &'static str, items: &mut Vec<T>, limit: usize) -> Option<Note> {
    let count = items.len();
    if count <= limit {
        return None;
    }
    items.truncate(limit);
    let id = &cve.id;
    let text =
        format!("{id}: {field} was truncated to {limit} of {count}. nvd_get_cve has them all.");
    Some(Note::new(field, text))
}

/// Returns the whole CVE with its warnings, or `None` if the record cannot be read.
pub fn details(record: &Record) -> Option<(CveDetails, Vec<Note>)> {
    let cve = read(record)?;
    let mut details = CveDetails::from(&cve);
    details.epss = record.enrichment.epss.clone();
    details.exploits = record.enrichment.exploits.clone();
    details.known_ransomware_use = record.enrichment.known_ransomware_use();
    Some((details, score_notes(&cve)))
}

/// Returns a warning for each family of metrics that cannot be read.
fn score_notes(cve: &Cve) -> Vec<Note> {
    let id = &cve.id;
    let mut notes = Vec::new();
    for family in scores::unreadable_families(cve) {
        let text = format!(
            "{id}: {family} could not be read, so primaryCvss ignores it. It is under \
             metrics.other in nvd_get_cve."
        );
        notes.push(Note::new("primaryCvss", text));
    }
    notes
}

/// Returns the first English description, or else the first in any language.
pub fn description(cve: &Cve) -> Option<String> {
    let texts = || {
        cve.descriptions
            .iter()
            .flatten()
            .filter(|text| text.value.is_some())
    };
    let english = texts().find(|text| text.lang.as_deref().is_some_and(rules::is_english));
    english.or_else(|| texts().next())?.value.clone()
}

/// Returns the description, cut to the length that the spec allows a summary.
pub fn summary(cve: &Cve) -> Option<String> {
    let mut text = description(cve)?;
    if let Some((cut, _)) = text.char_indices().nth(CveSummary::SUMMARY_CUT_AT) {
        text.replace_range(cut.., "... (truncated)");
    }
    Some(text)
}

/// Returns the ids that one source gave, in upper case, with placeholders such as `NVD-CWE-OTHER`.
pub fn weakness_ids(weakness: &nvd::Weakness) -> Vec<String> {
    let texts = weakness.description.iter().flatten();
    texts
        .filter_map(|text| text.value.as_ref())
        .map(|id| id.trim().to_uppercase())
        .collect()
}

/// Returns the numbered CWE ids of all sources, each once.
pub fn cwes(cve: &Cve) -> Vec<String> {
    let ids = cve.weaknesses.iter().flatten().flat_map(weakness_ids);
    distinct(ids.filter(|id| is_numbered_cwe(id)))
}

/// Returns the name of each of [`cwes`], or its id if it has none yet.
pub fn cwe_names(cve: &Cve) -> Vec<String> {
    let name_or_id = |id: String| cwe::name_of(&id).map_or(id, str::to_owned);
    cwes(cve).into_iter().map(name_or_id).collect()
}

fn is_numbered_cwe(id: &str) -> bool {
    let number = id.strip_prefix("CWE-").unwrap_or_default();
    !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns whether the record says that it is in CISA's KEV catalog.
pub fn is_known_exploited(cve: &Cve) -> bool {
    rules::claims_kev_listing(cve.cisa_exploit_add.as_deref())
}

/// Returns the record's KEV entry, if it has one.
pub fn kev(cve: &Cve) -> Option<KevEntry> {
    is_known_exploited(cve).then(|| KevEntry::from(cve))
}

/// Returns how many links the record has.
pub fn reference_count(cve: &Cve) -> u64 {
    cve.references.as_ref().map_or(0, Vec::len) as u64
}
