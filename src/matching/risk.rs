//! The one rule by which CVEs are ranked. docs/triage.md states it.

use nvd_mcp_arguments::Moment;
use serde_json::Value;

use crate::model::nvd::{Enrichment, kev_in_force, lean::Cve};

const HIGH_EPSS: f64 = 0.1;
const MEDIUM_EPSS: f64 = 0.01;

/// Most pressing first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Urgent,
    High,
    Medium,
    Unscored,
    Low,
}

impl Priority {
    pub fn name(self) -> &'static str {
        ["urgent", "high", "medium", "unscored", "low"][self as usize]
    }
}

#[derive(Clone, Default)]
pub struct Risk {
    /// If it is in the KEV catalog, its due date, which may be empty.
    pub kev_due: Option<String>,
    pub is_active: bool,
    has_poc: bool,
    is_automatable: bool,
    is_total: bool,
    pub epss: Option<f64>,
    pub score: Option<f64>,
    /// The record's own word for the score, in lower case. Under CVSS 2, that is not the score's band.
    pub severity: Option<String>,
}

impl Risk {
    pub fn new<Links>(cve: &Cve<Links>, enrichment: &Enrichment) -> Self {
        let own = (!cve.cisa_exploit_add.is_empty()).then(|| cve.cisa_action_due.to_owned());
        let kev_due = match enrichment.kev.as_ref().filter(|listing| own.is_some() || listing.entry.is_some()) {
            Some(listing) => {
                let listed = listing.entry.as_ref().map(|entry| entry.due_date.clone().unwrap_or_default());
                kev_in_force(own, Moment::parse(&cve.last_modified).unwrap_or_default(), listed, listing.released)
            }
            None => own,
        };
        let decisions =
            cve.metrics.as_ref().and_then(|metrics| serde_json::from_str::<Vec<Value>>(metrics.ssvc_v203?.get()).ok());
        let decisions = decisions.unwrap_or_default();
        // Of several decisions, the worst counts.
        let says = |name: &str, expected: &str| {
            let options = decisions.iter().filter_map(|decision| decision["ssvcData"]["options"].as_array()).flatten();
            options.filter_map(Value::as_object).flatten().any(|(key, value)| {
                value.as_str().is_some_and(|value| value.eq_ignore_ascii_case(expected))
                    && key.replace(' ', "").eq_ignore_ascii_case(name)
            })
        };
        Self {
            kev_due,
            is_active: says("exploitation", "active"),
            has_poc: says("exploitation", "poc"),
            is_automatable: says("automatable", "yes"),
            is_total: says("technicalImpact", "total"),
            epss: enrichment.epss.as_ref().map(|epss| epss.score),
            score: cve.score().map(|(score, _)| score),
            severity: cve.score().map(|(_, severity)| severity.to_lowercase()),
        }
    }

    pub fn priority(&self) -> Priority {
        let (epss, score) = (self.epss.unwrap_or(0.0), self.score.unwrap_or(0.0));
        if self.kev_due.is_some() || self.is_active {
            Priority::Urgent
        } else if epss >= HIGH_EPSS || score >= 9.0 || self.has_poc && (self.is_automatable || self.is_total) {
            Priority::High
        } else if epss >= MEDIUM_EPSS || score >= 7.0 || self.has_poc {
            Priority::Medium
        } else if self.score.is_none() {
            Priority::Unscored
        } else {
            Priority::Low
        }
    }

    /// Lower comes first. A CVE that is too new for EPSS counts as at its priority's threshold, so that
    /// it does not sink below every old one.
    pub fn rank(&self) -> [i64; 6] {
        let priority = self.priority();
        let epss = self.epss.unwrap_or(if priority <= Priority::High { HIGH_EPSS } else { MEDIUM_EPSS });
        let [epss, score] = [epss, self.score.unwrap_or(-1.0)].map(|value| (value * 1e9) as i64);
        let [kev, active, poc] = [self.kev_due.is_some(), self.is_active, self.has_poc].map(i64::from);
        [priority as i64, -kev, -active, -poc, -epss, -score]
    }

    pub fn reasons(&self) -> Vec<String> {
        let exploitation =
            self.is_active.then_some("active exploitation").or(self.has_poc.then_some("proof of concept"));
        let ssvc =
            [exploitation, self.is_automatable.then_some("automatable"), self.is_total.then_some("total impact")];
        let ssvc: Vec<&str> = ssvc.into_iter().flatten().collect();
        let reasons = [
            self.kev_due.as_ref().map(|_| "in CISA KEV".to_owned()),
            (!ssvc.is_empty()).then(|| format!("SSVC: {}", ssvc.join(", "))),
            self.epss.map(|epss| format!("EPSS {epss}")),
            Some(self.score.map_or("no CVSS score".to_owned(), |score| format!("CVSS {score:.1}"))),
        ];
        reasons.into_iter().flatten().collect()
    }
}
