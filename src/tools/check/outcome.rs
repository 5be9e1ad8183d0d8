//! What a check has found, whether among NVD's products or OSV's packages, and the page that shows
//! it.

use std::{cmp::Reverse, sync::Arc};

use serde_json::{Map, Value};

use crate::{
    matching::{JudgedCve, ProductQuery},
    model::{
        Priority, Verdict,
        generated::records::{ProductCheck, ProductFinding},
        records::object,
    },
    scan::severity_of,
};

/// The summary of a check and all its items, in their order.
pub struct Outcome {
    pub summary: ProductCheck,
    pub items: Vec<Item>,
}

/// One CVE or advisory that is to be listed.
pub enum Item {
    /// Explaining a verdict takes time, so that is left until the item is on a page.
    Cve(JudgedCve, Arc<ProductQuery>),
    Advisory(ProductFinding),
}

impl Item {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Cve(cve, _) => cve.verdict,
            Self::Advisory(finding) => finding.verdict,
        }
    }

    /// Returns whether this CVE is the item, or one of its other ids.
    pub fn has_id(&self, id: &str) -> bool {
        match self {
            Self::Cve(cve, _) => cve.id == id,
            Self::Advisory(finding) => finding
                .ids
                .iter()
                .flatten()
                .chain([&finding.id])
                .any(|own| own == id),
        }
    }

    /// Returns a key that puts what applies first, and then the most pressing.
    pub fn urgency(&self) -> (Reverse<Verdict>, Priority) {
        let priority = match self {
            Self::Cve(cve, _) => cve.risk.priority(),
            Self::Advisory(finding) => finding.priority,
        };
        (Reverse(self.verdict().min(Verdict::Conditional)), priority)
    }

    pub fn to_object(&self) -> Map<String, Value> {
        match self {
            Self::Cve(cve, question) => object(&describe(cve, question)),
            Self::Advisory(finding) => object(finding),
        }
    }
}

fn describe(cve: &JudgedCve, question: &ProductQuery) -> ProductFinding {
    let finding = cve.explain(question.installed.as_ref());
    ProductFinding {
        id: cve.id.clone(),
        ids: None,
        verdict: finding.verdict,
        platform: finding.platform,
        reason: finding.reason,
        matches: finding.evidence,
        fixed_in: finding.fixed_in,
        priority: cve.risk.priority(),
        severity: severity_of(&cve.risk),
        score: cve.risk.score,
        is_known_exploited: cve.risk.kev_due.is_some(),
        summary: cve.excerpt.clone(),
    }
}
