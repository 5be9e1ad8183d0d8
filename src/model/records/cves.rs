mod products;
mod scores;

pub use products::{affected_products, assigner_products, children};
pub use scores::{BANDS, band, metrics, primary_cvss, sourced_primary_cvss, ssvc};

use super::object;
use crate::{
    model::{
        generated::{
            models::cves as nvd,
            records::{CveDetails, CveSummary, KevEntry},
        },
        nvd::{Cve, Model, Note, Record, View},
    },
    text::words::distinct,
};

fn read(record: &Record) -> Option<Cve> {
    let mut cve = Cve::read(record.json()).ok()?;
    record.enrichment.apply_kev(&mut cve);
    Some(cve)
}

pub fn summary_view(record: &Record) -> Option<View> {
    let cve = read(record)?;
    let mut summary = CveSummary {
        epss: record.enrichment.epss.clone(),
        ..CveSummary::from(&cve)
    };
    let mut notes = score_notes(&cve);
    let mut note_cut = |field, count: usize, limit| {
        let note = || {
            format!(
                "{}: {field} was truncated to {limit} of {count}. nvd_get_cve has them all.",
                cve.id
            )
        };
        notes.extend((count > limit).then(|| Note::new(field, note())));
    };
    note_cut(
        "affectedProducts",
        summary.affected_products.len(),
        CveSummary::AFFECTED_PRODUCTS_CUT_AT,
    );
    summary
        .affected_products
        .truncate(CveSummary::AFFECTED_PRODUCTS_CUT_AT);
    if let Some(products) = &mut summary.assigner_products {
        note_cut(
            "assignerProducts",
            products.len(),
            CveSummary::ASSIGNER_PRODUCTS_CUT_AT,
        );
        products.truncate(CveSummary::ASSIGNER_PRODUCTS_CUT_AT);
    }
    if summary.affected_products.is_empty() {
        let text = "Empty affectedProducts means that NVD has no CPE data, not that nothing is affected. Add \
             assignerProducts to fields.";
        notes.push(Note {
            unless: Some("assignerProducts"),
            ..Note::new("affectedProducts", text.to_owned())
        });
    }
    Some(View {
        fields: object(&summary),
        notes,
    })
}

pub fn details(record: &Record) -> Option<(CveDetails, Vec<Note>)> {
    let cve = read(record)?;
    Some((
        CveDetails {
            epss: record.enrichment.epss.clone(),
            ..CveDetails::from(&cve)
        },
        score_notes(&cve),
    ))
}

fn score_notes(cve: &Cve) -> Vec<Note> {
    let note = |family| {
        format!(
            "{}: {family} could not be read, so primaryCvss ignores it. It is under metrics.other in nvd_get_cve.",
            cve.id
        )
    };
    scores::unreadable_families(cve)
        .into_iter()
        .map(|family| Note::new("primaryCvss", note(family)))
        .collect()
}

pub fn description(cve: &Cve) -> Option<String> {
    let texts = || {
        cve.descriptions
            .iter()
            .flatten()
            .filter(|text| text.value.is_some())
    };
    let is_english = |text: &&nvd::LangString| {
        text.lang
            .as_ref()
            .is_some_and(|lang| lang.to_ascii_lowercase().starts_with("en"))
    };
    texts()
        .find(is_english)
        .or_else(|| texts().next())?
        .value
        .clone()
}

pub fn summary(cve: &Cve) -> Option<String> {
    let mut text = description(cve)?;
    if let Some((cut, _)) = text.char_indices().nth(CveSummary::SUMMARY_CUT_AT) {
        text.replace_range(cut.., "... (truncated)");
    }
    Some(text)
}

pub fn weakness_ids(weakness: &nvd::Weakness) -> Vec<String> {
    weakness
        .description
        .iter()
        .flatten()
        .filter_map(|text| Some(text.value.as_ref()?.trim().to_uppercase()))
        .collect()
}

pub fn cwes(cve: &Cve) -> Vec<String> {
    let is_numbered = |id: &String| {
        id.strip_prefix("CWE-").is_some_and(|number| {
            !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
        })
    };
    distinct(
        cve.weaknesses
            .iter()
            .flatten()
            .flat_map(weakness_ids)
            .filter(is_numbered),
    )
}

pub fn is_known_exploited(cve: &Cve) -> bool {
    cve.cisa_exploit_add
        .as_ref()
        .is_some_and(|day| !day.is_empty())
}

pub fn kev(cve: &Cve) -> Option<KevEntry> {
    is_known_exploited(cve).then(|| cve.into())
}

pub fn reference_count(cve: &Cve) -> u64 {
    cve.references.as_ref().map_or(0, Vec::len) as u64
}
