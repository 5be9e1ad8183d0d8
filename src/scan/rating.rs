//! How much one flaw matters, from NVD's records of its CVEs and from its advisories.

use std::collections::HashMap;

use serde::de::IgnoredAny;

use crate::{
    host::store::StoreError,
    matching::Risk,
    mirror::{Snapshot, Table},
    model::{
        Priority, Severity,
        generated::records::Finding,
        nvd::lean::Cve,
        records::cves::{BANDS, band},
    },
    report::Flaw,
};

/// The most that any of a flaw's advisories says.
#[derive(Default)]
pub struct Claimed {
    pub score: Option<f64>,
    pub rating: Option<f64>,
    pub is_malware: bool,
}

/// For an advisory that gives only the word.
pub fn floor_of(rating: &str) -> Option<f64> {
    let rating = if rating.eq_ignore_ascii_case("moderate") {
        "medium"
    } else {
        rating
    };
    BANDS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(rating))
        .map(|(_, floor)| *floor)
}

/// The lowest score of the record's severity, if it has a score.
fn floor_of_record(risk: &Risk) -> Option<f64> {
    risk.score
        .map(|score| risk.severity.as_deref().and_then(floor_of).unwrap_or(score))
}

/// A score of 0 is low, as a finding has no severity below that.
fn severity_from(floor: Option<f64>) -> Severity {
    let Some(floor) = floor else {
        return Severity::Unscored;
    };
    band(floor).to_lowercase().parse().unwrap_or(Severity::Low)
}

/// The severity of a finding that has just this CVE.
pub fn severity_of(risk: &Risk) -> Severity {
    severity_from(floor_of_record(risk))
}

pub fn highest(scores: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    scores.into_iter().flatten().reduce(f64::max)
}

#[derive(Default)]
pub struct Rater {
    known: HashMap<String, Risk>,
    /// Whether a CVE had no record in the mirror.
    pub has_missed: bool,
    pub has_rated: bool,
}

impl Rater {
    fn cve(&mut self, snapshot: &Snapshot, id: &str) -> Result<Risk, StoreError> {
        if !self.known.contains_key(id) {
            let json = snapshot.json(Table::Cves, id)?;
            let mut mended = String::new();
            let cve = json
                .as_ref()
                .and_then(|json| Cve::<IgnoredAny>::read(json, &mut mended));
            self.has_missed |= cve.is_none();
            let cve = cve.unwrap_or_default();
            self.known
                .insert(id.to_owned(), Risk::new(&cve, &snapshot.enrichment(id)?));
        }
        Ok(self.known[id].clone())
    }

    /// `finding` has its ids, and its notice if all its advisories are only that.
    pub fn rate(
        &mut self,
        snapshot: &Snapshot,
        mut finding: Finding,
        claimed: Claimed,
    ) -> Result<Flaw, StoreError> {
        self.has_rated = true;
        let cves = finding.ids.iter().filter(|id| id.starts_with("CVE-"));
        let cves = cves
            .map(|id| self.cve(snapshot, id))
            .collect::<Result<Vec<_>, _>>()?;
        let of_nvd = highest(cves.iter().map(|risk| risk.score));
        let floor = highest(cves.iter().map(floor_of_record))
            .or(claimed.score)
            .or(claimed.rating);
        let floor = highest([floor, claimed.is_malware.then_some(BANDS[0].1)]);
        let mut risk = cves.into_iter().min_by_key(Risk::rank).unwrap_or_default();
        risk.score = of_nvd.or(claimed.score);
        let mut exploited_relative = None;
        for id in finding.related.iter().flatten() {
            if risk.kev_due.is_none() {
                risk.kev_due = self.cve(snapshot, id)?.kev_due;
                exploited_relative = risk.kev_due.as_ref().map(|_| format!("as {id}"));
            }
        }
        let mut reasons = risk.reasons();
        // KEV is the first reason.
        if let (Some(kev), Some(relative)) = (reasons.first_mut(), exploited_relative) {
            *kev = format!("{kev} {relative}");
        }
        reasons.splice(..0, claimed.is_malware.then(|| "malicious code".to_owned()));
        (finding.score, finding.epss, finding.kev) =
            (risk.score, risk.epss, risk.kev_due.is_some());
        finding.score_source = risk
            .score
            .map(|_| if of_nvd.is_some() { "nvd" } else { "advisory" }.to_owned());
        (risk.score, risk.is_active) = (risk.score.or(floor), risk.is_active || claimed.is_malware);
        let mut rank = risk.rank();
        finding.notice = finding
            .notice
            .filter(|_| risk.priority() != Priority::Urgent);
        (finding.severity, finding.priority) = match &finding.notice {
            Some(notice) => {
                rank.priority = Priority::Informational;
                reasons = vec![notice.clone()];
                (Severity::Informational, Priority::Informational)
            }
            None => (severity_from(floor), risk.priority()),
        };
        Ok(Flaw {
            ids_by_advisory: vec![finding.ids.clone()],
            finding,
            rank,
            reasons,
        })
    }
}
