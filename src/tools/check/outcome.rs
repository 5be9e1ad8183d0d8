//! What a check has found, whether among NVD's products or OSV's packages, and the page that shows
//! it.

use std::{cmp::Reverse, sync::Arc};

use nvd_mcp_arguments::Moment;

use crate::{
    matching::{JudgedCve, ProductQuery, Rank},
    model::{
        Gap, Priority, Severity, Verdict,
        generated::records::{ProductCheck, ProductFinding},
    },
    report::policy::RatedFinding,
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
    Advisory(AdvisoryItem),
}

/// What the advisories of a package say about one flaw.
pub struct AdvisoryItem {
    pub finding: ProductFinding,
    pub rank: Rank,
    pub published: Option<Moment>,
}

impl Item {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Cve(cve, _) => cve.verdict,
            Self::Advisory(item) => item.finding.verdict,
        }
    }

    /// Returns whether this CVE is the item, or one of its other ids.
    pub fn has_id(&self, id: &str) -> bool {
        match self {
            Self::Cve(cve, _) => cve.id == id,
            Self::Advisory(item) => {
                let finding = &item.finding;
                finding.id == id || finding.ids.iter().flatten().any(|own| own == id)
            }
        }
    }

    pub fn rank(&self) -> Rank {
        match self {
            Self::Cve(cve, _) => cve.risk.rank(),
            Self::Advisory(item) => item.rank,
        }
    }

    pub fn is_known_exploited(&self) -> bool {
        match self {
            Self::Cve(cve, _) => cve.risk.kev_due.is_some(),
            Self::Advisory(item) => item.finding.is_known_exploited,
        }
    }

    /// Returns the item as a policy sees it, or `None` if it is only a notice.
    pub fn rated(&self) -> Option<RatedFinding> {
        let (severity, priority, has_exploit) = match self {
            Self::Cve(cve, _) => (
                severity_of(&cve.risk),
                cve.risk.rank().priority,
                RatedFinding::exploit_among(cve.risk.exploits.as_deref(), &cve.id),
            ),
            Self::Advisory(item) => (
                item.finding.severity,
                item.finding.priority,
                RatedFinding::exploit_among(item.finding.exploits.as_deref(), &item.finding.id),
            ),
        };
        (severity != Severity::Informational).then(|| RatedFinding {
            severity,
            priority,
            has_exploit,
            is_known_exploited: self.is_known_exploited(),
        })
    }

    pub fn published(&self) -> Option<Moment> {
        match self {
            Self::Cve(cve, _) => cve.published,
            Self::Advisory(item) => item.published,
        }
    }

    /// Returns a key that puts what applies first, and then the most pressing.
    pub fn urgency(&self) -> (Reverse<Verdict>, Priority) {
        let group = self.verdict().min(Verdict::Conditional);
        (Reverse(group), self.rank().priority)
    }

    /// Returns the item as a page shows it.
    pub fn to_finding(&self) -> ProductFinding {
        match self {
            Self::Cve(cve, question) => describe(cve, question),
            Self::Advisory(item) => item.finding.clone(),
        }
    }
}

impl Outcome {
    /// Counts the items of each verdict that may apply.
    pub fn count_verdicts(&mut self) {
        let count = |verdict| {
            self.items
                .iter()
                .filter(|item| item.verdict() == verdict)
                .count() as u64
        };
        self.summary.affected = count(Verdict::Affected);
        self.summary.conditional = count(Verdict::Conditional);
        self.summary.unknown = count(Verdict::Unknown);
    }

    /// Notes a gap unless there is one already. The end of a line has a key of its own, and gives way.
    pub fn note_gap(&mut self, gap: Gap) {
        let unchecked = &mut self.summary.unchecked;
        if unchecked.is_none_or(|known| known == Gap::EndOfLife) {
            *unchecked = Some(gap);
        }
    }

    /// Returns whether some item is an advisory of which it is unknown whether it is exploited.
    /// NVD's records carry CISA's marks, and OSV's advisories do not.
    pub fn lacks_kev(&self) -> bool {
        let is_advisory = |item: &Item| matches!(item, Item::Advisory(_));
        self.summary.kev_as_of.is_none() && self.items.iter().any(is_advisory)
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
        fix_needs: None,
        distribution_rating: None,
        priority: cve.risk.priority(),
        severity: severity_of(&cve.risk),
        score: cve.risk.score,
        is_known_exploited: cve.risk.kev_due.is_some(),
        known_ransomware_use: cve.risk.known_ransomware_use,
        exploits: cve.risk.exploits.clone(),
        summary: cve.excerpt.clone(),
    }
}
