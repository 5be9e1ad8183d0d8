//! Gives one CVE its verdict.

use serde::de::IgnoredAny;

use super::ProductQuery;
use crate::{
    matching::{
        InstalledVersion, Name, Risk,
        claims::{Claims, Explanation},
        name::ProductNames,
    },
    model::{
        Verdict,
        nvd::{
            Enrichment,
            lean::{Cve, english},
        },
    },
    text::words::excerpt,
};

const EXCERPT_CHARACTERS: usize = 110;

/// Why a CVE that may concern the product has no range for it. Its verdict is then unknown, and
/// users see the message as the reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoClaims {
    #[error("Its record cannot be read.")]
    UnreadableRecord,
    #[error("Its list of products cannot be read.")]
    UnreadableProducts,
    #[error("It names only a distribution's package of this product.")]
    OnlyRepackaged,
    #[error("It has no CPE data, and its assigner names a product that may be this one.")]
    SimilarProduct,
    #[error("It names no product, but its description mentions this one.")]
    OnlyMentioned,
    #[error("It does not name this product, which may still include what it names.")]
    OtherProducts,
}

/// One CVE with its verdict.
pub struct JudgedCve {
    pub id: String,
    pub verdict: Verdict,
    /// This is filled in only for a CVE that is shown: one that may affect the version, or that the
    /// question names.
    pub risk: Risk,
    /// The start of the description. It is filled in whenever `risk` is.
    pub excerpt: String,
    claims: Result<Claims, NoClaims>,
}

impl JudgedCve {
    /// Returns whether the CVE names no product, and only its description mentions this one.
    pub fn is_only_a_mention(&self) -> bool {
        matches!(self.claims, Err(NoClaims::OnlyMentioned))
    }

    /// Returns the verdict on a version together with its grounds and the fix.
    pub fn explain(&self, installed: Option<&InstalledVersion>) -> Explanation {
        match &self.claims {
            Ok(claims) => claims.explain(installed),
            Err(reason) => Explanation {
                verdict: Verdict::Unknown,
                evidence: Vec::new(),
                platform: None,
                reason: Some(reason.to_string()),
                fixed_in: None,
            },
        }
    }

    pub(super) fn claims(&self) -> Option<&Claims> {
        self.claims.as_ref().ok()
    }
}

/// Judges CVEs for one question. Several threads can share it.
pub struct Judge<'a> {
    question: &'a ProductQuery,
    product: ProductNames,
}

impl<'a> Judge<'a> {
    /// `names` are those to which the question's name was resolved.
    pub fn new(question: &'a ProductQuery, names: &[Name]) -> Self {
        Self {
            question,
            product: ProductNames::new(names),
        }
    }

    /// Judges the record `json`, or returns `None` if the CVE was rejected. `if_unnamed` is the
    /// reason to give should the record not name the product.
    pub fn judge(
        &self,
        id: String,
        json: &str,
        enrichment: &Enrichment,
        if_unnamed: NoClaims,
    ) -> Option<JudgedCve> {
        let mut mended = String::new();
        let (cve, if_unnamed) = match Cve::<IgnoredAny>::read(json, &mut mended) {
            Some(cve) => (cve, if_unnamed),
            None => (Cve::default(), NoClaims::UnreadableRecord),
        };
        if cve.is_rejected() {
            return None;
        }
        let mut claims =
            Claims::new(&cve, &self.product, &self.question.platforms).ok_or(if_unnamed);
        let mut verdict = match &claims {
            Ok(claims) => claims.verdict(self.question.installed.as_ref()),
            Err(_) => Verdict::Unknown,
        };
        // The part that was not read may be the one that has this version.
        if cve.has_unread_products() && !verdict.is_in_range() {
            claims = Err(NoClaims::UnreadableProducts);
            verdict = Verdict::Unknown;
        }
        let mut judged = JudgedCve {
            id,
            verdict,
            risk: Risk::default(),
            excerpt: String::new(),
            claims,
        };
        if verdict != Verdict::NotAffected || self.question.only.is_some() {
            judged.risk = Risk::new(&cve, enrichment);
            judged.excerpt = excerpt(&english(&cve.descriptions), EXCERPT_CHARACTERS);
        }
        Some(judged)
    }
}
