//! Sums up the check of one product or package as a row of the stack.

use std::cmp::Reverse;

use crate::{
    matching::Rank,
    model::{
        Priority, Verdict,
        generated::{
            arguments::NvdCheckStackArgs,
            records::{ProductFinding, StackRow, TopFinding},
        },
    },
    report::policy::RatedFinding,
    tools::check::{Item, Outcome},
};

/// One thing of the stack.
pub struct Row {
    pub record: StackRow,
    /// Its findings as a policy sees them.
    pub findings: Vec<RatedFinding>,
    /// The place of its riskiest finding, or `None` if it has none.
    riskiest: Option<Place>,
}

/// A finding's place among others: those in range first, then the unknown, and each group by its risk.
type Place = (Reverse<Verdict>, Rank);

fn place_of(item: &Item) -> Place {
    let rank = item.rank();
    // A mere notice comes after every real flaw, even one whose verdict is unknown.
    let group = match rank.priority {
        Priority::Informational => Verdict::NotAffected,
        _ => item.verdict().min(Verdict::Conditional),
    };
    (Reverse(group), rank)
}

impl Row {
    /// `notes` are the warnings that the check has given.
    pub(super) fn new(product: String, mut outcome: Outcome, notes: Vec<String>) -> Self {
        let is_kev_known = !outcome.lacks_kev();
        outcome.items.sort_by_cached_key(place_of);
        let Outcome { summary, items } = outcome;
        let exploited = items
            .iter()
            .filter(|item| item.is_known_exploited())
            .count() as u64;
        let (riskiest, others) =
            items.split_at(items.len().min(NvdCheckStackArgs::TOP_SHOWN as usize));
        let shown = riskiest
            .iter()
            .chain(others.iter().filter(|item| item.is_known_exploited()));
        let top = shown
            .take(NvdCheckStackArgs::EXPLOITED_SHOWN as usize)
            .map(|item| abridge(item.to_finding()));
        let record = StackRow {
            product,
            version: summary.version,
            resolved: summary.resolved.into_iter().next(),
            affected: summary.affected,
            conditional: summary.conditional,
            unknown: summary.unknown,
            not_affected: summary.not_affected,
            exploited: is_kev_known.then_some(exploited),
            upgrade_to: summary.upgrade_to,
            end_of_life: summary.end_of_life,
            upgrade_to_end_of_life: summary.upgrade_to_end_of_life,
            unchecked: summary.unchecked,
            candidates: summary
                .candidates
                .map(|others| others.into_iter().map(|other| other.product).collect()),
            top: top.collect(),
            notes: (!notes.is_empty()).then_some(notes),
        };
        Self {
            record,
            findings: items.iter().filter_map(Item::rated).collect(),
            riskiest: items.first().map(place_of),
        }
    }

    /// Returns the product and its version, as messages name the row.
    pub fn label(&self) -> String {
        let StackRow {
            product, version, ..
        } = &self.record;
        match version
            .as_ref()
            .filter(|version| !product.contains(*version))
        {
            Some(version) => format!("{product} {version}"),
            None => product.clone(),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.record
            .end_of_life
            .as_ref()
            .is_some_and(|end| end.ended)
    }

    pub fn is_clean(&self) -> bool {
        self.riskiest.is_none() && self.record.unchecked.is_none()
    }

    /// Returns a key that puts the rows with findings first, then the lines that have ended, then the
    /// other gaps, and the clean rows last.
    pub(super) fn place(&self) -> impl Ord + use<> {
        (
            self.riskiest.is_none(),
            self.riskiest,
            !self.has_ended(),
            self.is_clean(),
        )
    }
}

fn abridge(finding: ProductFinding) -> TopFinding {
    TopFinding {
        id: finding.id,
        verdict: finding.verdict,
        priority: finding.priority,
        score: finding.score,
        is_known_exploited: finding.is_known_exploited,
        known_ransomware_use: finding.known_ransomware_use.filter(|is_known| *is_known),
        exploit: finding
            .exploits
            .iter()
            .flatten()
            .map(|exploit| exploit.kind)
            .min(),
        fixed_in: finding.fixed_in,
    }
}
