//! Every CVE that concerns a product, judged for one version of it.

use super::{
    Snapshot, Table,
    index::{flag, kind},
    resolve::{Candidates, Resolution, extends},
    search::Search,
    terms::Set,
};
use crate::{
    matching::{Claims, Finding, Installed, Name, Platforms, Risk, Target, Verdict, short_vendor, upgrade_to},
    nvd::lean::{Cve, english},
    store::StoreError,
};

const EXCERPT_CHARACTERS: usize = 110;

pub struct Question {
    /// An empty vendor is any.
    pub name: Name,
    pub installed: Option<Installed>,
    pub platforms: Platforms,
    /// The one CVE to judge.
    pub only: Option<std::sync::Arc<crate::nvd::Record>>,
}

pub struct Judged {
    pub id: String,
    pub verdict: Verdict,
    pub risk: Risk,
    pub excerpt: String,
    /// Or why there are none.
    claims: Result<Claims, &'static str>,
}

#[derive(Default)]
pub struct Checked {
    pub names: Vec<Name>,
    pub is_ambiguous: bool,
    pub candidates: Candidates,
    /// Without the rejected. Those in range come first, then the unknown, each riskiest first.
    pub judged: Vec<Judged>,
    pub upgrade_to: Option<String>,
}

impl Judged {
    pub fn finding(&self, installed: Option<&Installed>) -> Finding {
        let unknown = |reason: &&str| Finding {
            verdict: Verdict::Unknown,
            evidence: Vec::new(),
            platform: None,
            reason: Some((*reason).to_owned()),
            fixed_in: None,
        };
        self.claims.as_ref().map_or_else(unknown, |claims| claims.finding(installed))
    }
}

impl Snapshot<'_> {
    pub fn check(&self, question: &Question) -> Result<Checked, StoreError> {
        let resolution = self.resolve(&question.name)?;
        let (target, mut judged) = (Target { names: resolution.names.iter().cloned().collect() }, Vec::new());
        let mut judge = |id: &str, json: &str, otherwise| {
            judged.extend(self.judge(id, json, question, &target, otherwise)?);
            Ok::<_, StoreError>(())
        };
        match &question.only {
            _ if resolution.is_ambiguous => {}
            Some(_) if resolution.names.is_empty() => {}
            Some(record) => {
                let why = "It does not name this product. That may still include or be what it names.";
                judge(&record.text("id").unwrap_or_default(), record.json(), why)?;
            }
            None => {
                let mut seen = Set::new();
                for (records, otherwise) in self.concerning(&question.name, &resolution)? {
                    for n in &(records - &seen) {
                        let (id, json) = self.numbered(Table::Cves, n)?;
                        judge(&id, &json, otherwise)?;
                        seen.insert(n);
                    }
                }
            }
        }
        judged.sort_by_cached_key(|cve| {
            (
                std::cmp::Reverse(cve.verdict.min(Verdict::Conditional)),
                cve.risk.rank(),
                std::cmp::Reverse(cve.id.clone()),
            )
        });
        let claims: Vec<&Claims> = judged.iter().filter_map(|cve| cve.claims.as_ref().ok()).collect();
        let needs_fix = judged.first().is_some_and(|cve| cve.verdict.is_in_range());
        let upgrade_to =
            question.installed.as_ref().filter(|_| needs_fix).and_then(|installed| upgrade_to(&claims, installed));
        let Resolution { names, is_ambiguous, candidates, .. } = resolution;
        Ok(Checked { names, is_ambiguous, candidates, judged, upgrade_to })
    }

    /// Sets of records, each with the reason for those in it that turn out to have no range.
    fn concerning(&self, typed: &Name, resolution: &Resolution) -> Result<[(Set, &'static str); 4], StoreError> {
        let main = resolution.names.first().unwrap_or(typed);
        let (mut named, mut repackaged, mut similar, mut has_namesakes) = (Set::new(), Set::new(), Set::new(), false);
        for (name, usage) in &resolution.family {
            if name.product == main.product {
                repackaged |= &usage.repackaged;
            }
            if resolution.names.contains(name) {
                named |= usage.records();
            } else if extends(&name.product, &main.product)
                && short_vendor(&name.vendor) == short_vendor(&main.vendor)
                && usage.by_nvd.is_empty()
            {
                similar |= &usage.alone;
            } else {
                has_namesakes |= name.product == main.product && usage.by_nvd.len() > 1 && name.vendor != main.vendor;
            }
        }
        let mut mentioned = Set::new();
        let vendor = Some(short_vendor(&main.vendor))
            .filter(|vendor| has_namesakes && !vendor.is_empty() && typed.product != main.product);
        for (product, vendor) in crate::nvd::distinct([(&main.product, vendor), (&typed.product, None)]) {
            let mut search = Search::new(self, Table::Cves);
            search.term(kind::IS, [flag::NO_PRODUCT])?;
            for words in [Some(product.as_str()), vendor].into_iter().flatten() {
                search.keywords(Some(&words.replace('_', " ")), true, |_| None)?;
            }
            mentioned |= search.candidates()?;
        }
        Ok([
            (named, "Its list of products cannot be read."),
            (repackaged, "It names only a distribution's package of this product."),
            (similar, "It has no CPE data, and its assigner names a product of this vendor's with a similar name."),
            (mentioned, "It names no product, but its description mentions this one."),
        ])
    }

    fn judge(
        &self,
        id: &str,
        json: &str,
        question: &Question,
        target: &Target,
        otherwise: &'static str,
    ) -> Result<Option<Judged>, StoreError> {
        let read = serde_json::from_str::<Cve>(json);
        let (otherwise, cve) =
            (if read.is_ok() { otherwise } else { "Its record cannot be read." }, read.unwrap_or_default());
        if cve.is_rejected() {
            return Ok(None);
        }
        let claims = Claims::new(&cve, target, &question.platforms).ok_or(otherwise);
        let verdict = claims.as_ref().map_or(Verdict::Unknown, |claims| claims.verdict(question.installed.as_ref()));
        let (mut risk, mut excerpt) = (Risk::default(), String::new());
        if verdict != Verdict::NotAffected || question.only.is_some() {
            risk = Risk::new(&cve, &self.enrichment(id)?);
            excerpt = crate::records::cves::excerpt(&english(&cve.descriptions), EXCERPT_CHARACTERS);
        }
        Ok(Some(Judged { id: id.to_owned(), verdict, risk, excerpt, claims }))
    }
}
