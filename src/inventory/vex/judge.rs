//! Decides which statement has the last word on a finding.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{
    Claim, Effect, ScannedProduct, ScopeId, Vex,
    placing::{FileScopes, Placement, Placer, UNSCANNED_PRODUCTS},
    selector::index_keys,
};
use crate::{inventory::Component, model::generated::records::Suppression, text::words::distinct};

/// The index key of the claims that are about everything in their scope.
const EVERY_COMPONENT: &str = "";

/// Applies the statements of a [`Vex`] to the findings of one scan.
pub struct Judge<'a> {
    vex: &'a Vex,
    /// For each scope, whether it holds.
    placements: Vec<Placement>,
    /// For each scanned file, the scopes that hold in it.
    file_scopes: Vec<FileScopes<'a>>,
    /// The claims that hold somewhere, by scope and vulnerability, and then by an index key of
    /// their component.
    claims: HashMap<(ScopeId, &'a str), HashMap<String, Vec<&'a Claim>>>,
    /// The ids of the vulnerabilities that those claims are about.
    claimed_ids: HashSet<&'a str>,
    /// For a scope and a finding, the deciding claim for each of the finding's flaws.
    decisions: HashMap<(ScopeId, FindingKey), Vec<Option<&'a Claim>>>,
    /// The products that a file without a name was taken to be, where that suppressed a finding.
    pub assumed_products: BTreeSet<&'a str>,
}

/// Numbers of the caller's that are the same wherever the same package has the same finding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FindingKey {
    pub package: usize,
    /// For a source package, the installed package that is judged in its place.
    pub binary: Option<usize>,
    pub finding: usize,
}

/// One finding in one scanned file.
pub struct JudgedFinding<'f> {
    pub key: FindingKey,
    /// The position of the file among the scanned products.
    pub file: usize,
    /// The positions of the projects of the file's workspace that use the component, if those are
    /// known. A statement on only some of them is not enough.
    pub members: &'f [usize],
    pub component: &'f Component,
    /// The ids of each advisory that matched, its own id first.
    pub advisories: &'f [Vec<String>],
}

/// One flaw of a finding. An advisory may cover several CVEs, and a statement on one of them says
/// nothing of the others.
struct Flaw<'a> {
    cve: Option<&'a str>,
    /// The other ids under which a statement is about this flaw for certain.
    ids: Vec<&'a str>,
}

fn cves_in(ids: &[String]) -> impl Iterator<Item = &str> {
    ids.iter()
        .map(String::as_str)
        .filter(|id| id.starts_with("CVE-"))
}

/// Splits a finding into its flaws. `advisories` has the ids of each advisory that matched, its own
/// id first, all in upper case.
fn flaws_of(advisories: &[Vec<String>]) -> Vec<Flaw<'_>> {
    let cves = distinct(advisories.iter().flat_map(|ids| cves_in(ids)));
    if cves.len() <= 1 {
        return vec![Flaw {
            cve: cves.first().copied(),
            ids: advisories.iter().flatten().map(String::as_str).collect(),
        }];
    }
    // OSV joins aliases, so where several advisories list several CVEs, each may be about only one
    // of them.
    let with_several_cves = advisories.iter().filter(|ids| cves_in(ids).count() > 1);
    let is_unambiguous = with_several_cves.count() == 1;

    let mut flaws = Vec::new();
    for cve in cves {
        let mut covering = Vec::new();
        for ids in advisories {
            let lists_cve = cves_in(ids).any(|listed| listed == cve);
            if lists_cve && (is_unambiguous || cves_in(ids).count() == 1) {
                covering.push(ids[0].as_str());
            }
        }
        flaws.push(Flaw {
            cve: Some(cve),
            ids: covering,
        });
    }
    flaws
}

impl<'a> Judge<'a> {
    /// Prepares for a scan of `files`. `components` are all that those list, and `finding_ids` the
    /// ids of all their findings, in upper case.
    pub fn new(
        vex: &'a Vex,
        files: &'a [ScannedProduct],
        components: &[Component],
        finding_ids: &HashSet<String>,
    ) -> Self {
        let mut placer = Placer::new(files, components);
        let placements = vex
            .scopes
            .iter()
            .map(|(scope, id)| placer.place(scope, *id))
            .collect();
        let mut judge = Self {
            vex,
            placements,
            file_scopes: placer.file_scopes,
            claims: HashMap::default(),
            claimed_ids: HashSet::default(),
            decisions: HashMap::default(),
            assumed_products: BTreeSet::new(),
        };
        for claim in &vex.claims {
            judge.index_claim(claim, finding_ids);
        }
        judge
    }

    /// Files a claim under each of its ids that a finding has, unless it does not hold.
    fn index_claim(&mut self, claim: &'a Claim, finding_ids: &HashSet<String>) {
        let scope = match self.placements[claim.scope] {
            Placement::Certain(scope) => scope,
            Placement::Doubtful(scope) if claim.effect == Effect::KeepsOpen => scope,
            Placement::Doubtful(_) | Placement::Nowhere => return,
        };
        for id in &self.vex.statements[claim.statement].ids {
            if !finding_ids.contains(id) {
                continue;
            }
            self.claimed_ids.insert(id);
            let keys = match &claim.component {
                Some(selector) => index_keys(&selector.subject),
                None => vec![EVERY_COMPONENT.to_owned()],
            };
            let by_component = self.claims.entry((scope, id)).or_default();
            for key in keys {
                by_component.entry(key).or_default().push(claim);
            }
        }
    }

    /// Returns whether a statement names a project of this file's workspace.
    pub fn has_claims_on_members(&self, file: usize) -> bool {
        !self.file_scopes[file].by_member.is_empty()
    }

    /// Returns the statement that suppresses a finding, or `None` if the finding stays open. Each
    /// of its flaws must be suppressed in each project that uses the component.
    pub fn suppression(&mut self, finding: &JudgedFinding) -> Option<&'a Suppression> {
        let mut ids = finding.advisories.iter().flatten();
        if !ids.any(|id| self.claimed_ids.contains(id.to_uppercase().as_str())) {
            return None;
        }
        let advisories: Vec<Vec<String>> = finding
            .advisories
            .iter()
            .map(|ids| ids.iter().map(|id| id.to_uppercase()).collect())
            .collect();
        let flaws = flaws_of(&advisories);

        let common_scopes = self.scopes_of_component(finding);
        let mut suppressing = None;
        for member_scopes in self.scopes_of_members(finding) {
            let mut deciding = vec![None; flaws.len()];
            for &scope in common_scopes.iter().chain(&member_scopes) {
                let key = (scope, finding.key);
                if !self.decisions.contains_key(&key) {
                    let decision = self.decide(scope, finding.component, &advisories, &flaws);
                    self.decisions.insert(key, decision);
                }
                for (best, claim) in deciding.iter_mut().zip(&self.decisions[&key]) {
                    *best = self.prevailing(*best, *claim);
                }
            }
            for claim in deciding {
                match claim {
                    Some(claim) if claim.effect == Effect::Suppresses => suppressing = Some(claim),
                    _ => return None,
                }
            }
        }

        let claim = suppressing?;
        if let Placement::Certain(UNSCANNED_PRODUCTS) = self.placements[claim.scope] {
            self.assumed_products
                .insert(&self.vex.product_names[claim.scope]);
        }
        Some(&self.vex.statements[claim.statement].suppression)
    }

    /// Returns the scopes that hold for a finding's component in all of its file.
    fn scopes_of_component(&self, finding: &JudgedFinding) -> Vec<ScopeId> {
        let scopes = &self.file_scopes[finding.file];
        let key = finding.component.key();
        let version = finding.component.version.as_deref();
        let mut holding = scopes.whole_file.clone();
        if let Some(linked) = scopes.by_component.get(&(key.as_str(), version)) {
            holding.extend(linked);
        }
        holding
    }

    /// Returns the scopes of each project that uses a finding's component. If no project is known,
    /// it returns one empty list, which stands for the whole file.
    fn scopes_of_members(&self, finding: &JudgedFinding) -> Vec<Vec<ScopeId>> {
        if finding.members.is_empty() {
            return vec![Vec::new()];
        }
        let by_member = &self.file_scopes[finding.file].by_member;
        finding
            .members
            .iter()
            .map(|member| by_member.get(member).cloned().unwrap_or_default())
            .collect()
    }

    /// Returns the one of two claims that has the last word.
    fn prevailing(&self, first: Option<&'a Claim>, second: Option<&'a Claim>) -> Option<&'a Claim> {
        first
            .into_iter()
            .chain(second)
            .max_by_key(|claim| self.vex.precedence_of(claim))
    }

    /// Returns, for each of the `flaws` of a component, the claim in `scope` that decides it.
    fn decide(
        &self,
        scope: ScopeId,
        component: &Component,
        advisories: &[Vec<String>],
        flaws: &[Flaw],
    ) -> Vec<Option<&'a Claim>> {
        let mut deciding = vec![None; flaws.len()];
        let mut keys = index_keys(component);
        keys.push(EVERY_COMPONENT.to_owned());
        for id in advisories.iter().flatten() {
            let Some(by_component) = self.claims.get(&(scope, id.as_str())) else {
                continue;
            };
            for &claim in keys
                .iter()
                .filter_map(|key| by_component.get(key))
                .flatten()
            {
                let selector = claim.component.as_ref();
                if selector.is_none_or(|selector| selector.matches(component)) {
                    self.weigh(claim, flaws, &mut deciding);
                }
            }
        }
        deciding
    }

    /// Makes a claim the deciding one for each flaw that it is about and has the last word on.
    fn weigh(&self, claim: &'a Claim, flaws: &[Flaw], deciding: &mut [Option<&'a Claim>]) {
        let stated_ids = &self.vex.statements[claim.statement].ids;
        let is_stated = |id: &str| stated_ids.iter().any(|stated| stated == id);
        let states_a_flaws_cve = flaws.iter().any(|flaw| flaw.cve.is_some_and(is_stated));
        for (flaw, best) in flaws.iter().zip(deciding) {
            let is_about_flaw = match flaw.cve {
                Some(cve) if states_a_flaws_cve => is_stated(cve),
                _ if claim.effect == Effect::KeepsOpen => true,
                // The statement is about another CVE, which shares an advisory with this one.
                Some(_) if cves_in(stated_ids).next().is_some() => false,
                _ => flaw.ids.iter().any(|id| is_stated(id)),
            };
            if is_about_flaw {
                *best = self.prevailing(*best, Some(claim));
            }
        }
    }
}
