//! Decides which statement has the last word on a finding.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{
    Claim, Product, Vex,
    named::index_keys,
    placing::{Holding, Placed, Placing, UNCLAIMED},
};
use crate::{inventory::Component, model::generated::records::Suppression};

pub struct Judge<'a> {
    vex: &'a Vex,
    /// For each scope.
    placed: Vec<Placed>,
    /// The products that a file without a name was taken to be, where that suppressed a finding.
    pub assumed: BTreeSet<&'a str>,
    /// For each scanned file.
    holding: Vec<Holding<'a>>,
    /// Those that any claim which holds somewhere has.
    ids: HashSet<&'a str>,
    /// By scope and id, and then by a key of the component. The empty key has those about everything.
    claims: HashMap<(usize, &'a str), HashMap<String, Vec<&'a Claim>>>,
    /// By scope and the caller's key for a finding: the deciding claim for each of its flaws.
    decided: HashMap<(usize, FindingKey), Vec<Option<&'a Claim>>>,
}

/// Two numbers of the caller's, which are the same wherever the same package has the same finding.
type FindingKey = (usize, usize);

/// One flaw of a finding. An advisory may cover several CVEs, and a statement on one says nothing of the others.
struct Flaw<'a> {
    cve: Option<&'a str>,
    /// Other ids under which a statement is about this flaw for certain.
    ids: Vec<&'a str>,
}

fn is_cve(id: &str) -> bool {
    id.starts_with("CVE-")
}

fn cves_in(ids: &[String]) -> impl Iterator<Item = &str> + Clone {
    ids.iter().map(String::as_str).filter(|id| is_cve(id))
}

/// `advisories` has the ids of each advisory that matched, its own first, all in upper case.
fn flaws(advisories: &[Vec<String>]) -> Vec<Flaw<'_>> {
    let cves = crate::text::words::distinct(advisories.iter().flat_map(|ids| cves_in(ids)));
    if cves.len() <= 1 {
        return vec![Flaw {
            cve: cves.first().copied(),
            ids: advisories.iter().flatten().map(String::as_str).collect(),
        }];
    }
    // OSV joins aliases, so where several advisories list several CVEs, each may be about only one of them.
    let is_clear = advisories
        .iter()
        .filter(|ids| cves_in(ids).count() > 1)
        .count()
        == 1;
    let flaw = |cve| {
        let covers = |ids: &&Vec<String>| {
            cves_in(ids).any(|its| its == cve) && (is_clear || cves_in(ids).count() == 1)
        };
        Flaw {
            cve: Some(cve),
            ids: advisories
                .iter()
                .filter(covers)
                .map(|ids| ids[0].as_str())
                .collect(),
        }
    };
    cves.into_iter().map(flaw).collect()
}

impl<'a> Judge<'a> {
    /// `components` are all that the scan lists, and `ids` those of all its findings, in upper case.
    pub fn new(
        vex: &'a Vex,
        files: &'a [Product],
        components: &[Component],
        ids: &HashSet<String>,
    ) -> Self {
        let mut placing = Placing::new(files, components);
        let placed: Vec<Placed> = vex
            .scopes
            .iter()
            .map(|(scope, number)| placing.place(scope, *number))
            .collect();
        let mut claims: HashMap<_, HashMap<String, Vec<&Claim>>> = HashMap::default();
        for claim in &vex.claims {
            let scope = match placed[claim.scope] {
                Placed::Certainly(scope) => scope,
                Placed::Perhaps(scope) if !claim.suppresses => scope,
                Placed::Perhaps(_) | Placed::Nowhere => continue,
            };
            for id in vex.statements[claim.statement]
                .ids
                .iter()
                .filter(|id| ids.contains(*id))
            {
                let by_component = claims.entry((scope, id.as_str())).or_default();
                for key in claim
                    .component
                    .as_ref()
                    .map_or(vec![String::new()], |named| index_keys(&named.subject))
                {
                    by_component.entry(key).or_default().push(claim);
                }
            }
        }
        let ids = claims.keys().map(|(_, id)| *id).collect();
        Self {
            vex,
            placed,
            assumed: BTreeSet::new(),
            holding: placing.holding,
            ids,
            claims,
            decided: HashMap::default(),
        }
    }

    /// Whether a statement names a project of this file's workspace.
    pub fn asks_about_members(&self, file: usize) -> bool {
        !self.holding[file].members.is_empty()
    }

    /// `advisories` has the ids of each advisory that matched, its own first.
    /// `members` are the projects of the file's workspace that use the component, if that is known. Then a statement
    /// on one of them is not enough. `key` is the same for the same finding in every file.
    pub fn suppression(
        &mut self,
        file: usize,
        members: &[usize],
        component: &Component,
        advisories: &[Vec<String>],
        key: FindingKey,
    ) -> Option<&'a Suppression> {
        if !advisories
            .iter()
            .flatten()
            .any(|id| self.ids.contains(id.to_uppercase().as_str()))
        {
            return None;
        }
        let holding = &self.holding[file];
        let linked = holding
            .components
            .get(&(component.key(), component.version.as_deref()));
        let common: Vec<usize> = holding
            .whole
            .iter()
            .chain(linked.into_iter().flatten())
            .copied()
            .collect();
        let of_member = |member| holding.members.get(member).cloned().unwrap_or_default();
        let mut of_members: Vec<Vec<usize>> = members.iter().map(of_member).collect();
        if of_members.is_empty() {
            of_members.push(Vec::new());
        }
        let in_upper_case = |ids: &Vec<String>| ids.iter().map(|id| id.to_uppercase()).collect();
        let advisories = &Vec::from_iter(advisories.iter().map(in_upper_case));
        let flaws = flaws(advisories);
        let mut suppressing = None;
        for own in of_members {
            let mut deciding = vec![None; flaws.len()];
            for &scope in common.iter().chain(&own) {
                if !self.decided.contains_key(&(scope, key)) {
                    self.decided.insert(
                        (scope, key),
                        self.decide(scope, component, advisories, &flaws),
                    );
                }
                for (best, claim) in deciding.iter_mut().zip(&self.decided[&(scope, key)]) {
                    *best = self.last_word(*best, *claim);
                }
            }
            for claim in deciding {
                suppressing = Some(claim.filter(|claim| claim.suppresses)?);
            }
        }
        let claim = suppressing?;
        if matches!(self.placed[claim.scope], Placed::Certainly(UNCLAIMED)) {
            self.assumed.insert(&self.vex.scope_names[claim.scope]);
        }
        Some(&self.vex.statements[claim.statement].said)
    }

    fn last_word(&self, one: Option<&'a Claim>, other: Option<&'a Claim>) -> Option<&'a Claim> {
        one.into_iter()
            .chain(other)
            .max_by_key(|claim| claim.precedence(self.vex))
    }

    fn decide(
        &self,
        scope: usize,
        component: &Component,
        advisories: &[Vec<String>],
        flaws: &[Flaw],
    ) -> Vec<Option<&'a Claim>> {
        let mut deciding = vec![None; flaws.len()];
        let keys: Vec<String> = index_keys(component)
            .into_iter()
            .chain([String::new()])
            .collect();
        for id in advisories.iter().flatten() {
            let Some(by_component) = self.claims.get(&(scope, id.as_str())) else {
                continue;
            };
            let claims = keys
                .iter()
                .filter_map(|key| by_component.get(key))
                .flatten();
            for &claim in claims.filter(|claim| {
                claim
                    .component
                    .as_ref()
                    .is_none_or(|named| named.is(component))
            }) {
                let ids = &self.vex.statements[claim.statement].ids;
                let names = |id: &str| ids.iter().any(|its| its == id);
                let names_a_flaw = flaws.iter().any(|flaw| flaw.cve.is_some_and(names));
                for (flaw, best) in flaws.iter().zip(&mut deciding) {
                    let is_about_it = match flaw.cve {
                        Some(cve) if names_a_flaw => names(cve),
                        _ if !claim.suppresses => true,
                        // It is about another CVE, which shares an advisory with this one.
                        Some(_) if cves_in(ids).next().is_some() => false,
                        _ => flaw.ids.iter().any(|id| names(id)),
                    };
                    *best = self.last_word(*best, Some(claim).filter(|_| is_about_it));
                }
            }
        }
        deciding
    }
}
