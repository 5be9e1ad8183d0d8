//! The one rule by which CVEs are ranked. docs/triage.md states it.

use std::cmp::Reverse;

use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;

use crate::model::{
    Priority,
    nvd::{Enrichment, kev_in_force, lean::Cve},
};

const HIGH_EPSS: f64 = 0.1;
const MEDIUM_EPSS: f64 = 0.01;

/// Scores are compared as whole numbers of this many parts, because floats have no total order.
const SCORE_PARTS: f64 = 1e9;

/// A flaw's place among others. The lower rank is the more pressing, and each field only breaks the ties
/// of those above it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "StoredRank", try_from = "StoredRank")]
pub struct Rank {
    pub priority: Priority,
    is_in_kev: Reverse<bool>,
    is_actively_exploited: Reverse<bool>,
    has_proof_of_concept: Reverse<bool>,
    epss: Reverse<i64>,
    score: Reverse<i64>,
}

/// A rank as runs store it: the position of its priority, and then each other field, negated.
#[derive(Serialize, Deserialize)]
struct StoredRank(usize, i64, i64, i64, i64, i64);

#[derive(Debug, thiserror::Error)]
#[error("there is no priority number {0}")]
struct UnknownPriority(usize);

impl From<Rank> for StoredRank {
    fn from(rank: Rank) -> Self {
        Self(
            rank.priority as usize,
            -i64::from(rank.is_in_kev.0),
            -i64::from(rank.is_actively_exploited.0),
            -i64::from(rank.has_proof_of_concept.0),
            -rank.epss.0,
            -rank.score.0,
        )
    }
}

impl TryFrom<StoredRank> for Rank {
    type Error = UnknownPriority;

    fn try_from(
        StoredRank(priority, kev, active, proof, epss, score): StoredRank,
    ) -> Result<Self, Self::Error> {
        Ok(Self {
            priority: *Priority::VARIANTS
                .get(priority)
                .ok_or(UnknownPriority(priority))?,
            is_in_kev: Reverse(kev != 0),
            is_actively_exploited: Reverse(active != 0),
            has_proof_of_concept: Reverse(proof != 0),
            epss: Reverse(epss.saturating_neg()),
            score: Reverse(score.saturating_neg()),
        })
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
        let kev_due = match enrichment
            .kev
            .as_ref()
            .filter(|listing| own.is_some() || listing.entry.is_some())
        {
            Some(listing) => {
                let listed = listing
                    .entry
                    .as_ref()
                    .map(|entry| entry.due_date.clone().unwrap_or_default());
                kev_in_force(
                    own,
                    Moment::parse(&cve.last_modified).unwrap_or_default(),
                    listed,
                    listing.released,
                )
            }
            None => own,
        };
        let decisions = cve
            .metrics
            .as_ref()
            .and_then(|metrics| serde_json::from_str::<Vec<Value>>(metrics.ssvc_v203?.get()).ok());
        let decisions = decisions.unwrap_or_default();
        // Of several decisions, the worst counts.
        let says = |name: &str, expected: &str| {
            let options = decisions
                .iter()
                .filter_map(|decision| decision["ssvcData"]["options"].as_array())
                .flatten();
            options
                .filter_map(Value::as_object)
                .flatten()
                .any(|(key, value)| {
                    value
                        .as_str()
                        .is_some_and(|value| value.eq_ignore_ascii_case(expected))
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
        } else if epss >= HIGH_EPSS
            || score >= 9.0
            || self.has_poc && (self.is_automatable || self.is_total)
        {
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
    pub fn rank(&self) -> Rank {
        let priority = self.priority();
        let epss = self.epss.unwrap_or(if priority <= Priority::High {
            HIGH_EPSS
        } else {
            MEDIUM_EPSS
        });
        Rank {
            priority,
            is_in_kev: Reverse(self.kev_due.is_some()),
            is_actively_exploited: Reverse(self.is_active),
            has_proof_of_concept: Reverse(self.has_poc),
            epss: Reverse((epss * SCORE_PARTS) as i64),
            score: Reverse((self.score.unwrap_or(-1.0) * SCORE_PARTS) as i64),
        }
    }

    pub fn reasons(&self) -> Vec<String> {
        let exploitation = self
            .is_active
            .then_some("active exploitation")
            .or(self.has_poc.then_some("proof of concept"));
        let ssvc = [
            exploitation,
            self.is_automatable.then_some("automatable"),
            self.is_total.then_some("total impact"),
        ];
        let ssvc: Vec<&str> = ssvc.into_iter().flatten().collect();
        let reasons = [
            self.kev_due.as_ref().map(|_| "in CISA KEV".to_owned()),
            (!ssvc.is_empty()).then(|| format!("SSVC: {}", ssvc.join(", "))),
            self.epss.map(|epss| format!("EPSS {epss}")),
            Some(self.score.map_or("no CVSS score".to_owned(), |score| {
                format!("CVSS {score:.1}")
            })),
        ];
        reasons.into_iter().flatten().collect()
    }
}
