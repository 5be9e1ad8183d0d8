//! One verdict from all that NVD and the assigners say about a product in one CVE.

use itertools::Itertools;

use super::{
    InstalledVersion, Platforms,
    assigner::AssignerEntry,
    configurations::{self, Clause},
    fixes::lowest_clear_fix,
    name::{ProductNames, assigner_names},
    outcome::Outcome,
    range::{Bound, Range},
};
use crate::model::{Verdict, generated::records::Evidence, nvd::lean::Cve};

/// NVD's name as a source of evidence.
const NVD: &str = "nvd";

/// What one CVE says about one product on the user's platforms, ready to be asked about any
/// version.
pub struct Claims {
    nvd_clauses: Vec<Clause>,
    assigner_entries: Vec<AssignerEntry>,
}

/// A verdict as users see it, with its grounds.
pub struct Explanation {
    pub verdict: Verdict,
    /// What NVD says and then what an assigner says, as far as each names the product.
    pub evidence: Vec<Evidence>,
    /// The platform or edition that the CVE needs.
    pub platform: Option<String>,
    /// Why the verdict is unknown, or why a version in range is not affected.
    pub reason: Option<String>,
    pub fixed_in: Option<String>,
}

/// What each of the two sources says about one version.
struct Outcomes<'a> {
    nvd: Option<Outcome<'a>>,
    assigner: Option<AssignerOutcome<'a>>,
}

/// The weightiest outcome among the assigners' entries, and the entry that gave it.
struct AssignerOutcome<'a> {
    entry: &'a AssignerEntry,
    outcome: Outcome<'a>,
}

impl<'a> Outcomes<'a> {
    /// Returns the outcome whose verdict is the CVE's.
    fn deciding(&self) -> Option<&Outcome<'a>> {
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
        let assigner_decides = match (nvd.verdict, assigner.verdict) {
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

    /// Returns each outcome with the name of its source, NVD's first.
    fn by_source(&self) -> impl Iterator<Item = (&str, &Outcome<'a>)> {
        let nvd = self.nvd.iter().map(|outcome| (NVD, outcome));
        let assigner = self.assigner.iter();
        nvd.chain(assigner.map(|assigner| (assigner.entry.source.as_str(), &assigner.outcome)))
    }
}

impl Claims {
    /// Reads what a CVE says about a product, or returns `None` if it does not name the product.
    pub fn new<Links>(
        cve: &Cve<Links>,
        product: &ProductNames,
        platforms: &Platforms,
    ) -> Option<Self> {
        let mut assigner_entries = Vec::new();
        for list in cve.affected.iter() {
            for entry in list.affected_data.iter() {
                let names_product = assigner_names(entry)
                    .any(|listed| !listed.is_repackaged && product.contains(&listed.name));
                if names_product {
                    assigner_entries.push(AssignerEntry::new(&list.source, entry, platforms));
                }
            }
        }
        let nvd_clauses = configurations::read(&cve.configurations, product, platforms);
        if nvd_clauses.is_empty() && assigner_entries.is_empty() {
            return None;
        }
        Some(Self {
            nvd_clauses,
            assigner_entries,
        })
    }

    fn outcomes(&self, installed: Option<&InstalledVersion>) -> Outcomes<'_> {
        let of_clauses = self
            .nvd_clauses
            .iter()
            .map(|clause| clause.outcome(installed));
        let mut assigner: Option<AssignerOutcome> = None;
        for entry in &self.assigner_entries {
            let outcome = entry.outcome(installed);
            if assigner
                .as_ref()
                .is_none_or(|best| outcome.weight() > best.outcome.weight())
            {
                assigner = Some(AssignerOutcome { entry, outcome });
            }
        }
        Outcomes {
            nvd: of_clauses.reduce(Outcome::or),
            assigner,
        }
    }

    /// Returns whether the CVE affects a version. Without one, only a CVE that affects all
    /// versions or none can be decided.
    pub fn verdict(&self, installed: Option<&InstalledVersion>) -> Verdict {
        let outcomes = self.outcomes(installed);
        outcomes
            .deciding()
            .map_or(Verdict::Unknown, |outcome| outcome.verdict)
    }

    /// Returns the verdict on a version together with its grounds and the fix.
    pub fn explain(&self, installed: Option<&InstalledVersion>) -> Explanation {
        let outcomes = self.outcomes(installed);
        let deciding = outcomes
            .deciding()
            .cloned()
            .unwrap_or_else(Outcome::not_affected);
        let evidence = outcomes.by_source().map(|(source, outcome)| Evidence {
            source: source.to_owned(),
            verdict: outcome.verdict,
            range: outcome.describe_range(),
        });
        let platform = deciding.requirements.iter().unique().join(" and ");
        let reason = if deciding.verdict == Verdict::Unknown {
            deciding.doubt.map(|doubt| doubt.to_string())
        } else if deciding.is_off_platform() {
            Some("It needs another platform or edition.".to_owned())
        } else {
            None
        };
        let fixed_in = match installed {
            Some(installed) if deciding.verdict.is_in_range() => {
                self.fixed_in(installed, &outcomes)
            }
            _ => None,
        };
        Explanation {
            verdict: deciding.verdict,
            evidence: evidence.collect(),
            platform: (!platform.is_empty()).then_some(platform),
            reason,
            fixed_in,
        }
    }

    /// Returns whether NVD lists only single versions, some of them newer than the installed one.
    /// Some vendors name only the releases that they still support, which says nothing of older
    /// ones.
    pub fn lists_only_newer(&self, installed: &InstalledVersion) -> bool {
        let ranges = || self.nvd_clauses.iter().flat_map(Clause::ranges);
        ranges().all(|range| matches!(range, Range::Exact { .. }))
            && ranges()
                .filter_map(Range::start)
                .any(|listed| listed.version > installed.version)
    }

    /// Returns every version that NVD or an assigner names as a fix.
    pub fn fixes(&self) -> impl Iterator<Item = &Bound> {
        let of_assigners = self.assigner_entries.iter().flat_map(AssignerEntry::fixes);
        self.nvd_clauses
            .iter()
            .flat_map(Clause::fixes)
            .chain(of_assigners)
    }

    /// Returns the lowest fix above the installed version that this CVE does not itself affect.
    fn fixed_in(&self, installed: &InstalledVersion, outcomes: &Outcomes) -> Option<String> {
        let is_clear = |fix: &InstalledVersion| !self.verdict(Some(fix)).is_in_range();
        let ends_without_fix = outcomes
            .by_source()
            .filter(|(_, outcome)| outcome.verdict.is_in_range())
            .all(|(_, outcome)| outcome.range.is_some_and(Range::includes_upper_bound));
        if ends_without_fix {
            // Past an "up to and including", the next fix that NVD names is another branch's, so
            // only the assigner's word counts there.
            let cleared = self
                .assigner_entries
                .iter()
                .flat_map(AssignerEntry::unaffected_starts);
            return lowest_clear_fix(cleared, installed, is_clear);
        }
        lowest_clear_fix(self.fixes(), installed, is_clear)
    }
}
