//! Chooses between what NVD and what an assigner say about one version.

use crate::{
    matching::{
        assigner::AssignerEntry,
        inference::{self, NameInference},
        outcome::Outcome,
        range::Doubt,
    },
    model::{Verdict, generated::records::Evidence},
};

/// NVD's name as a source of evidence.
const NVD: &str = "nvd";

/// What each of the two sources says about one version.
pub struct Outcomes<'a> {
    pub nvd: Option<Outcome<'a>>,
    pub assigner: Option<AssignerOutcome<'a>>,
    /// Whether NVD clears the version only by not having it among some single, newer ones.
    pub is_nvd_weak: bool,
}

/// The weightiest outcome among the assigners' entries, and the entry that gave it.
pub struct AssignerOutcome<'a> {
    pub entry: &'a AssignerEntry,
    pub outcome: Outcome<'a>,
}

impl<'a> Outcomes<'a> {
    /// Returns the outcome whose verdict is the CVE's.
    pub fn deciding(&self) -> Option<&Outcome<'a>> {
        let Some(AssignerOutcome {
            entry,
            outcome: assigner,
        }) = &self.assigner
        else {
            return self.nvd.as_ref();
        };
        let Some(nvd) = &self.nvd else {
            return Some(assigner);
        };
        let is_inferred = entry.name_inference.is_some() || assigner.inference.is_some();
        let assigner_decides = match (nvd.verdict, assigner.verdict) {
            (_, Verdict::Affected | Verdict::NotAffected) if nvd.needs_unfixed_build() => true,
            // What was only inferred fills NVD's gaps, and does not overrule it.
            (Verdict::NotAffected, Verdict::Affected) if is_inferred => {
                self.is_nvd_weak && assigner.range.is_some_and(|range| range.exact().is_none())
            }
            (Verdict::NotAffected | Verdict::Conditional, _) if is_inferred => false,
            // An inference does not clear what NVD may have left out for its age.
            (Verdict::Unknown, Verdict::NotAffected)
                if nvd.doubt == Some(Doubt::OnlyLatestListed) && is_inferred =>
            {
                false
            }
            // An assigner's silence about the platform does not lift NVD's condition. Naming the
            // user's platform, which NVD rules out, does.
            (_, Verdict::Affected) if !nvd.requirements.is_empty() => {
                entry.names_users_platform && nvd.is_off_platform()
            }
            (_, Verdict::Unknown) => false,
            (Verdict::Unknown, _) => true,
            _ => assigner.verdict > nvd.verdict,
        };
        Some(if assigner_decides { assigner } else { nvd })
    }

    pub fn each(&self) -> impl Iterator<Item = &Outcome<'a>> {
        let of_assigner = self.assigner.iter().map(|assigner| &assigner.outcome);
        self.nvd.iter().chain(of_assigner)
    }

    /// Returns what each source says, NVD first.
    pub fn evidence(&self) -> Vec<Evidence> {
        let evidence = |source: &str, outcome: &Outcome, name: Option<&NameInference>| Evidence {
            source: source.to_owned(),
            verdict: outcome.verdict,
            range: outcome.describe_range(),
            inferred: inference::describe(name, outcome.inference),
        };
        let of_nvd = self.nvd.iter().map(|outcome| evidence(NVD, outcome, None));
        let of_assigner = self
            .assigner
            .iter()
            .map(|AssignerOutcome { entry, outcome }| {
                evidence(&entry.source, outcome, entry.name_inference.as_ref())
            });
        of_nvd.chain(of_assigner).collect()
    }
}
