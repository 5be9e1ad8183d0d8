//! What NVD's `configurations` say about one product.

use super::{
    Installed, Platforms, Target,
    cpe::{ANY, SOFTWARE_EDITION, attributes},
    edition::Editions,
    platform::Condition,
    range::{Doubt, End, Range},
    verdict::Outcome,
};
use crate::model::nvd::lean::{self, Configuration, Match, Node};

const NOT_APPLICABLE: &str = "-";
const TARGET_SOFTWARE: usize = 8;

/// The product's vulnerable entries in one node.
pub struct Clause {
    /// Each with the condition of its `target_sw` and its edition.
    pub ranges: Vec<(Range, Condition)>,
    needs_all: bool,
    is_negated: bool,
    /// What the nodes beside it need.
    condition: Condition,
}

struct Reader<'a> {
    target: &'a Target,
    platforms: &'a Platforms,
    editions: Editions<'a>,
    clauses: Vec<Clause>,
}

pub fn read(
    configurations: &[Configuration],
    target: &Target,
    platforms: &Platforms,
) -> Vec<Clause> {
    // Only a user who has named an edition pays for going through the entries twice.
    let entries = lean::matches(if platforms.edition.is_some() {
        configurations
    } else {
        &[]
    });
    let listed = entries
        .filter(|entry| is_claim(entry, target))
        .map(|entry| parts(entry)[SOFTWARE_EDITION]);
    let editions = Editions::new(platforms.edition.as_deref(), listed);
    let mut reader = Reader {
        target,
        platforms,
        editions,
        clauses: Vec::new(),
    };
    for Configuration {
        operator,
        negate,
        nodes,
    } in configurations
    {
        reader.group(
            &[],
            nodes,
            &**operator == "AND",
            *negate == Some(true),
            &Condition::Met,
        );
    }
    let mut clauses = reader.clauses;
    // Beside real versions, "-" is only the dictionary's entry for the product as such.
    let has_none =
        |(range, _): &(Range, _)| matches!(range, Range::Unreadable(Doubt::NotApplicable, _));
    if !clauses
        .iter()
        .flat_map(|clause| &clause.ranges)
        .all(has_none)
    {
        clauses
            .iter_mut()
            .for_each(|clause| clause.ranges.retain(|range| !has_none(range)));
        clauses.retain(|clause| !clause.ranges.is_empty());
    }
    clauses
}

fn parts<'a>(entry: &'a Match) -> [&'a str; TARGET_SOFTWARE + 1] {
    let mut parts = attributes(&entry.criteria);
    [(); _].map(|()| parts.next().unwrap_or(ANY))
}

pub fn range_of(entry: &Match) -> Range {
    range_in(entry, parts(entry))
}

fn range_in(entry: &Match, [_, _, _, version, update, ..]: [&str; TARGET_SOFTWARE + 1]) -> Range {
    let bound = |[included, excluded]: [Option<&str>; 2],
                 end: fn(&str, bool) -> Result<End, Doubt>| {
        let given = included
            .map(|text| (text, true))
            .or(excluded.map(|text| (text, false)));
        given
            .filter(|(text, _)| *text != ANY)
            .map(|(text, is_included)| end(text, is_included))
            .transpose()
    };
    let starts = [
        entry.version_start_including.given(),
        entry.version_start_excluding.given(),
    ];
    let ends = [
        entry.version_end_including.given(),
        entry.version_end_excluding.given(),
    ];
    let bounds: Vec<&str> = starts.iter().chain(&ends).flatten().copied().collect();
    let read = || match (version, update) {
        _ if version == ANY || !bounds.is_empty() => {
            Range::between(bound(starts, End::lower)?, bound(ends, End::upper)?)
        }
        (NOT_APPLICABLE, _) => Err(Doubt::NotApplicable),
        (_, ANY | NOT_APPLICABLE) => Range::single(version, update == ANY),
        _ => Range::single(&format!("{version}-{update}"), false),
    };
    read().unwrap_or_else(|doubt| {
        Range::Unreadable(
            doubt,
            if bounds.is_empty() {
                version.into()
            } else {
                bounds.join(" to ")
            },
        )
    })
}

fn is_claim(entry: &Match, target: &Target) -> bool {
    let mut parts = attributes(&entry.criteria).skip(1);
    entry.is_vulnerable()
        && parts
            .next()
            .zip(parts.next())
            .is_some_and(|(vendor, product)| target.is_cpe(vendor, product))
}

impl Reader<'_> {
    fn has_claim(&self, node: &Node) -> bool {
        node.cpe_match
            .iter()
            .any(|entry| is_claim(entry, self.target))
            || node.children.iter().any(|child| self.has_claim(child))
    }

    /// Under OR, the other members are other products' affairs. Under AND, they are conditions.
    fn group(
        &mut self,
        entries: &[Match],
        nodes: &[Node],
        needs_all: bool,
        is_negated: bool,
        outer: &Condition,
    ) {
        let (own, others): (Vec<&Match>, Vec<&Match>) = entries
            .iter()
            .partition(|entry| is_claim(entry, self.target));
        let beside = |reader: &Self, place: Option<usize>| {
            let nodes = nodes
                .iter()
                .enumerate()
                .filter(|(index, _)| Some(*index) != place)
                .map(|(_, node)| reader.node_condition(node));
            let members = others
                .iter()
                .map(|entry| reader.entry_condition(entry))
                .chain(nodes);
            members
                .take(if needs_all { usize::MAX } else { 0 })
                .fold(Condition::Met, Condition::and)
        };
        if !own.is_empty() {
            let with_software = |entry: &&Match| {
                let parts = parts(entry);
                let software = match parts[TARGET_SOFTWARE] {
                    ANY | NOT_APPLICABLE => Condition::Met,
                    software => self.platforms.against("", software, &Range::ALL),
                };
                (
                    range_in(entry, parts),
                    software.and(self.editions.condition(parts[SOFTWARE_EDITION])),
                )
            };
            let condition = outer.clone().and(beside(self, None));
            self.clauses.push(Clause {
                ranges: own.iter().map(with_software).collect(),
                needs_all,
                is_negated,
                condition,
            });
        }
        for (index, node) in nodes.iter().enumerate() {
            if !self.has_claim(node) {
                continue;
            }
            if is_negated && nodes.len() > 1 {
                let ranges = vec![(
                    Range::Unreadable(Doubt::Logic, "a negated configuration".into()),
                    Condition::Met,
                )];
                return self.clauses.push(Clause {
                    ranges,
                    needs_all,
                    is_negated: false,
                    condition: Condition::Met,
                });
            }
            let (condition, is_negated) = (
                outer.clone().and(beside(self, Some(index))),
                is_negated != (node.negate == Some(true)),
            );
            self.group(
                &node.cpe_match,
                &node.children,
                &*node.operator == "AND",
                is_negated,
                &condition,
            );
        }
    }

    fn entry_condition(&self, entry: &Match) -> Condition {
        let [_, vendor, product, ..] = parts(entry);
        // A platform without a version is that platform as such.
        let range = Some(range_of(entry))
            .filter(|range| !matches!(range, Range::Unreadable(Doubt::NotApplicable, _)));
        self.platforms
            .against(vendor, product, &range.unwrap_or(Range::ALL))
    }

    fn node_condition(&self, node: &Node) -> Condition {
        let members = node
            .cpe_match
            .iter()
            .map(|entry| self.entry_condition(entry));
        let members = members.chain(node.children.iter().map(|child| self.node_condition(child)));
        let condition = if &*node.operator == "AND" {
            members.fold(Condition::Met, Condition::and)
        } else {
            Condition::any(members)
        };
        match (node.negate == Some(true), condition) {
            (false, condition) => condition,
            (true, Condition::Met) => Condition::Refuted("another platform".into()),
            (true, Condition::Refuted(_)) => Condition::Met,
            (true, Condition::Open(needs)) => Condition::Open(format!("not {needs}")),
        }
    }
}

impl Clause {
    pub fn outcome(&self, installed: Option<&Installed>) -> Outcome<'_> {
        let each = self.ranges.iter().map(|(range, software)| {
            Outcome::new(range, range.contains(installed, true)).under(software)
        });
        let outcome = if self.needs_all {
            each.min_by_key(Outcome::weight)
        } else {
            each.reduce(Outcome::or)
        };
        let outcome = outcome.unwrap_or_default();
        if self.is_negated {
            outcome.negated()
        } else {
            outcome
        }
        .under(&self.condition)
    }

    /// Only of ranges that are vulnerable as they stand.
    pub fn fixes(&self) -> impl Iterator<Item = &End> {
        let applies = |(_, condition): &&(Range, Condition)| {
            !self.is_negated && !matches!(condition, Condition::Refuted(_))
        };
        self.ranges
            .iter()
            .filter(applies)
            .filter_map(|(range, _)| range.fix())
    }
}
