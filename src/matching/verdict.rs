//! One verdict from all that a CVE says about a product, and the versions that fix it.

use std::collections::BTreeMap;

use super::{
    Installed, Name, Platforms, Target,
    affected::Listing,
    configurations::{self, Clause},
    cpe, names_of,
    platform::Condition,
    range::{Doubt, End, Range},
};
use crate::{
    model::{
        Verdict,
        nvd::lean::{self, Cve},
    },
    text::words::distinct,
};

const NVD: &str = "nvd";

impl Verdict {
    pub fn is_in_range(self) -> bool {
        self >= Self::Conditional
    }
}

/// What one part of a record says about one version.
#[derive(Clone)]
pub struct Outcome<'a> {
    pub verdict: Verdict,
    /// The range that has the version, or that leaves it in doubt.
    range: Option<&'a Range>,
    is_outside: bool,
    doubt: Option<Doubt>,
    /// The platforms that it needs, or that rule it out.
    needs: Vec<&'a str>,
    names_users_platform: bool,
}

/// A part that has no range with the version says that it is not affected.
impl Default for Outcome<'_> {
    fn default() -> Self {
        Self {
            verdict: Verdict::NotAffected,
            range: None,
            is_outside: false,
            doubt: None,
            needs: Vec::new(),
            names_users_platform: false,
        }
    }
}

impl<'a> Outcome<'a> {
    pub(super) fn by_default(is_affected: Result<bool, Doubt>) -> Self {
        let verdict = is_affected.map_or(Verdict::Unknown, |is| {
            if is {
                Verdict::Affected
            } else {
                Verdict::NotAffected
            }
        });
        Self {
            verdict,
            doubt: is_affected.err(),
            ..Self::default()
        }
    }

    pub(super) fn new(range: &'a Range, is_affected: Result<bool, Doubt>) -> Self {
        Self {
            range: Some(range),
            ..Self::by_default(is_affected)
        }
    }

    pub(super) fn under(mut self, condition: &'a Condition) -> Self {
        match condition {
            Condition::Open(needs) if self.verdict.is_in_range() => {
                self.verdict = Verdict::Conditional;
                self.needs.push(needs);
            }
            Condition::Refuted(needs) if self.verdict != Verdict::NotAffected => {
                (self.verdict, self.needs) = (Verdict::NotAffected, vec![needs.as_str()]);
            }
            _ => {}
        }
        self
    }

    pub(super) fn negated(self) -> Self {
        let verdict = match self.verdict {
            Verdict::Affected => Verdict::NotAffected,
            Verdict::NotAffected => Verdict::Affected,
            _ => {
                return Self {
                    verdict: Verdict::Unknown,
                    doubt: self.doubt.or(Some(Doubt::Logic)),
                    ..self
                };
            }
        };
        Self {
            verdict,
            is_outside: true,
            needs: Vec::new(),
            ..self
        }
    }

    fn is_off_platform(&self) -> bool {
        self.verdict == Verdict::NotAffected && !self.needs.is_empty()
    }

    /// A product's list in commits says no more than its list in versions, so it weighs least.
    pub(super) fn weight(&self) -> impl Ord + use<> {
        (
            self.doubt != Some(Doubt::Commit),
            self.verdict,
            self.is_off_platform(),
        )
    }

    pub(super) fn or(self, other: Self) -> Self {
        if other.weight() > self.weight() {
            other
        } else {
            self
        }
    }
}

/// What one CVE says about one product on the user's platforms, ready to be asked about any version.
pub struct Claims {
    clauses: Vec<Clause>,
    listings: Vec<Listing>,
}

pub struct Finding {
    pub verdict: Verdict,
    /// Whose word, what it is, and on which range.
    pub evidence: Vec<(String, Verdict, Option<String>)>,
    pub platform: Option<String>,
    pub reason: Option<String>,
    pub fixed_in: Option<String>,
}

impl Claims {
    /// `None` if it does not name the product.
    pub fn new<Links>(cve: &Cve<Links>, target: &Target, platforms: &Platforms) -> Option<Self> {
        let entries = cve.affected.iter().flat_map(|list| {
            list.affected_data
                .iter()
                .map(move |entry| (&*list.source, entry))
        });
        let entries = entries.filter(|(_, entry)| {
            names_of(entry)
                .any(|(name, is_repackaged)| !is_repackaged && target.names.contains(&name))
        });
        let listings: Vec<_> = entries
            .map(|(source, entry)| Listing::new(source, entry, platforms))
            .collect();
        let clauses = configurations::read(&cve.configurations, target, platforms);
        (!clauses.is_empty() || !listings.is_empty()).then_some(Self { clauses, listings })
    }

    /// NVD's outcome, and the assigners' with its source.
    fn outcomes(&self, installed: Option<&Installed>) -> [Option<(&str, Outcome<'_>)>; 2] {
        let nvd = self
            .clauses
            .iter()
            .map(|clause| clause.outcome(installed))
            .reduce(Outcome::or);
        let listed = self.listings.iter().map(|listing| {
            (
                listing.source.as_str(),
                Outcome {
                    names_users_platform: listing.names_users_platform,
                    ..listing.outcome(installed)
                },
            )
        });
        [
            nvd.map(|outcome| (NVD, outcome)),
            listed.reduce(|best, next| {
                if next.1.weight() > best.1.weight() {
                    next
                } else {
                    best
                }
            }),
        ]
    }

    fn deciding<'a, 'b>(outcomes: &'b [Option<(&str, Outcome<'a>)>; 2]) -> Option<&'b Outcome<'a>> {
        let [nvd, assigner] = outcomes
            .each_ref()
            .map(|outcome| outcome.as_ref().map(|(_, outcome)| outcome));
        let (Some(nvd), Some(assigner)) = (nvd, assigner) else {
            return nvd.or(assigner);
        };
        let is_overruled = assigner.names_users_platform && nvd.is_off_platform();
        Some(match (nvd.verdict, assigner.verdict) {
            // An assigner's silence about the platform does not lift NVD's condition.
            (_, Verdict::Affected) if !nvd.needs.is_empty() && !is_overruled => nvd,
            (Verdict::Unknown, decided) if decided != Verdict::Unknown => assigner,
            (_, Verdict::Unknown) => nvd,
            (its, theirs) => {
                if theirs > its {
                    assigner
                } else {
                    nvd
                }
            }
        })
    }

    pub fn verdict(&self, installed: Option<&Installed>) -> Verdict {
        Self::deciding(&self.outcomes(installed))
            .map_or(Verdict::Unknown, |outcome| outcome.verdict)
    }

    /// Some vendors name only the releases that they still support, which says nothing of older ones.
    pub fn lists_only_newer(&self, installed: &Installed) -> bool {
        let mut ranges = self
            .clauses
            .iter()
            .flat_map(|clause| &clause.ranges)
            .map(|(range, _)| range);
        let is_newer = |range: &Range| {
            range
                .start()
                .is_some_and(|listed| listed.version > installed.version)
        };
        ranges
            .clone()
            .all(|range| matches!(range, Range::Exact { .. }))
            && ranges.any(is_newer)
    }

    fn fixes(&self) -> impl Iterator<Item = &End> {
        self.clauses
            .iter()
            .flat_map(Clause::fixes)
            .chain(self.listings.iter().flat_map(Listing::fixes))
    }

    pub fn finding(&self, installed: Option<&Installed>) -> Finding {
        let outcomes = self.outcomes(installed);
        let deciding = Self::deciding(&outcomes).cloned().unwrap_or_default();
        let evidence = |(source, outcome): &(&str, Outcome)| {
            let range = match (outcome.range, outcome.verdict) {
                (_, Verdict::NotAffected) if !outcome.is_off_platform() => None,
                (Some(range), _) => Some(format!(
                    "{}{range}",
                    if outcome.is_outside { "not " } else { "" }
                )),
                (None, Verdict::Unknown) => None,
                (None, _) => Some("all versions that are not listed".to_owned()),
            };
            ((*source).to_owned(), outcome.verdict, range)
        };
        let needs = Some(
            distinct(&deciding.needs)
                .into_iter()
                .copied()
                .collect::<Vec<_>>()
                .join(" and "),
        )
        .filter(|needs| !needs.is_empty());
        Finding {
            verdict: deciding.verdict,
            evidence: outcomes.iter().flatten().map(evidence).collect(),
            reason: match deciding.verdict {
                Verdict::Unknown => deciding.doubt.map(|doubt| doubt.reason().to_owned()),
                _ => deciding
                    .is_off_platform()
                    .then(|| "It needs another platform or edition.".to_owned()),
            },
            platform: needs,
            fixed_in: installed
                .filter(|_| deciding.verdict.is_in_range())
                .and_then(|installed| self.fixed_in(installed, &outcomes)),
        }
    }

    /// Past an "up to and including", the next fix that NVD names is another branch's, so only the
    /// assigner's word counts there.
    fn fixed_in(
        &self,
        installed: &Installed,
        outcomes: &[Option<(&str, Outcome)>; 2],
    ) -> Option<String> {
        let mut matched = outcomes
            .iter()
            .flatten()
            .filter(|(_, outcome)| outcome.verdict.is_in_range());
        let names_none =
            matched.all(|(_, outcome)| outcome.range.is_some_and(Range::ends_included));
        let fixes: Vec<&End> = if names_none {
            self.listings
                .iter()
                .flat_map(Listing::cleared_from)
                .collect()
        } else {
            self.fixes().collect()
        };
        lowest_clear(fixes, installed, |fix| {
            !self.verdict(Some(fix)).is_in_range()
        })
    }
}

fn lowest_clear<'a>(
    fixes: impl IntoIterator<Item = &'a End>,
    above: &Installed,
    mut is_clear: impl FnMut(&Installed) -> bool,
) -> Option<String> {
    let higher = fixes
        .into_iter()
        .filter(|fix| fix.version > above.version && fix.version.is_comparable_to(&above.version));
    let ascending: BTreeMap<_, _> = higher.map(|fix| (&fix.version, &fix.text)).collect();
    ascending
        .into_values()
        .find(|text| Installed::parse(text).is_some_and(|fix| !fix.is_packaged && is_clear(&fix)))
        .cloned()
}

/// The lowest named fix that lies in no CVE's range.
pub fn upgrade_to(all: &[&Claims], installed: &Installed) -> Option<String> {
    // The CVE that ruled out one fix usually rules out the next, so the search goes on from there.
    let mut blocker = 0;
    lowest_clear(
        all.iter().flat_map(|claims| claims.fixes()),
        installed,
        |fix| {
            let found = (blocker..all.len())
                .chain(0..blocker)
                .find(|&index| all[index].verdict(Some(fix)).is_in_range());
            blocker = found.unwrap_or(blocker);
            found.is_none()
        },
    )
}

/// Each product and version that the assigner names as a fix, or else each that NVD does.
pub fn named_fixes(cve: &Cve) -> Vec<String> {
    let mut fixes = Vec::new();
    for entry in cve
        .affected
        .iter()
        .take(1)
        .flat_map(|list| &*list.affected_data)
        .filter(|entry| !entry.is_cleared())
    {
        let listing = Listing::new("", entry, &Platforms::default());
        fixes.extend(names_of(entry).take(1).flat_map(|(name, _)| {
            listing
                .fixes()
                .map(move |fix| format!("{} {}", name.product, fix.text))
        }));
    }
    if fixes.is_empty() {
        for entry in lean::matches(&cve.configurations).filter(|entry| entry.is_vulnerable()) {
            let Name { product, .. } = cpe::name_of(&entry.criteria);
            fixes.extend(
                configurations::range_of(entry)
                    .fix()
                    .map(|fix| format!("{product} {}", fix.text)),
            );
        }
    }
    fixes
        .into_iter()
        .collect::<hashlink::LinkedHashSet<_>>()
        .into_iter()
        .collect()
}
