//! From a product's name as someone typed it to all the names that NVD and the assigners use for it.

mod guesses;
mod homes;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    Snapshot, Table,
    index::{kind, origin},
    terms::Set,
};
use crate::{
    host::store::StoreError,
    matching::{Name, short_vendor, squashed},
};

/// One reading of a name is taken if it has this many times the CVEs of any other.
const DOMINANCE: u64 = 4;
const MAX_CANDIDATES: usize = 6;
const MAX_WORDS: usize = 8;
const MAX_WORD_BYTES: usize = 24;

/// The CVEs that use one name.
#[derive(Default)]
pub(super) struct Usage {
    pub by_nvd: Set,
    /// By an assigner, in records that have CPE data, and in those that have none.
    pub beside_nvd: Set,
    pub alone: Set,
    /// As a distribution's package, in records without CPE data.
    pub repackaged: Set,
    dictionary_entries: u64,
}

impl Usage {
    pub fn records(&self) -> Set {
        &self.by_nvd | &self.beside_nvd | &self.alone
    }

    /// NVD has used some assigners' names once or twice, by mistake.
    fn is_nvds(&self) -> bool {
        (self.by_nvd.len() + self.dictionary_entries.min(1)) * DOMINANCE > self.beside_nvd.len()
    }
}

/// Names, each with its number of CVEs, most first.
pub type Candidates = Vec<(Name, u64)>;

pub(super) struct Resolution {
    /// The main name first. Empty if the product is unknown or ambiguous.
    pub names: Vec<Name>,
    pub is_ambiguous: bool,
    pub candidates: Candidates,
    pub family: BTreeMap<Name, Usage>,
}

struct Resolver<'a> {
    snapshot: &'a Snapshot<'a>,
    family: BTreeMap<Name, Usage>,
    scanned: BTreeSet<String>,
    /// From a deprecated name to the one that replaced it.
    renamed: BTreeMap<Name, Name>,
}

/// `log4j` starts `log4j2` and `log4j_core`, but not `log4js`.
pub(super) fn extends(longer: &str, start: &str) -> bool {
    longer.strip_prefix(start).is_some_and(|rest| {
        rest.is_empty() || rest.starts_with(|c: char| c == '_' || c.is_ascii_digit())
    })
}

fn name_in<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Name {
    let [product, vendor] = [(); 2].map(|()| parts.next().unwrap_or_default().to_owned());
    Name { vendor, product }
}

fn is_same_vendor(one: &str, other: &str) -> bool {
    squashed(short_vendor(one)).eq(squashed(short_vendor(other)))
}

/// `apache_http_server` may be the product `http_server` of `apache`.
fn splits(key: &str) -> impl Iterator<Item = Name> {
    key.match_indices('_').take(MAX_WORDS).map(|(at, _)| Name {
        vendor: key[..at].to_owned(),
        product: key[at + 1..].to_owned(),
    })
}

/// With one separator more, or with none: `nodejs` may be `node_js`, and the other way round.
fn respellings(key: &str) -> impl Iterator<Item = String> {
    let is_one_word = !key.contains('_') && key.len() <= MAX_WORD_BYTES;
    let parted = key
        .char_indices()
        .skip(1)
        .filter(move |_| is_one_word)
        .map(|(at, _)| format!("{}_{}", &key[..at], &key[at..]));
    parted.chain([key.replace('_', "")])
}

impl Snapshot<'_> {
    /// An empty vendor is any.
    pub(super) fn resolve(&self, typed: &Name) -> Result<Resolution, StoreError> {
        let mut resolver = Resolver {
            snapshot: self,
            family: BTreeMap::new(),
            scanned: BTreeSet::new(),
            renamed: BTreeMap::new(),
        };
        let mut readings = vec![typed.clone(), typed.shortened()];
        readings.extend(splits(&typed.product).filter(|_| typed.vendor.is_empty()));
        readings.extend(respellings(&typed.product).map(|product| Name {
            product,
            ..typed.clone()
        }));
        let mut seeds = resolver.seeds(&readings)?;
        let mut look_alikes = Vec::new();
        if seeds.is_empty() {
            resolver.scan_family(&typed.product)?;
            let meant;
            (meant, look_alikes) = resolver.guesses(typed)?;
            seeds = resolver.seeds(&meant)?;
        }
        for seed in &seeds {
            resolver.scan_family(&seed.product)?;
            resolver.follow_renames(seed, MAX_WORDS)?;
        }
        let mut groups: BTreeMap<Name, (Vec<Name>, Set)> = BTreeMap::new();
        let nvds: Vec<_> = resolver
            .family
            .iter()
            .filter(|(_, usage)| usage.is_nvds())
            .collect();
        let mut homes = BTreeMap::new();
        for (name, usage) in resolver
            .family
            .iter()
            .filter(|(_, usage)| usage.dictionary_entries > 0 || !usage.records().is_empty())
        {
            let home = resolver.home(name, &nvds);
            let (names, records) = groups.entry(home.clone()).or_default();
            names.push(name.clone());
            *records |= usage.records();
            homes.insert(name, home);
        }
        let counted = |names: BTreeSet<&Name>| {
            let mut counted: Candidates = names
                .into_iter()
                .map(|name| {
                    (
                        name.clone(),
                        groups.get(name).map_or(0, |(_, records)| records.len()),
                    )
                })
                .collect();
            counted.sort_by_key(|(_, count)| Reverse(*count));
            counted
        };
        let meant = counted(seeds.iter().filter_map(|seed| homes.get(seed)).collect());
        // "apache" is some small product's name, but far more often a vendor's.
        let as_vendor = if typed.vendor.is_empty() {
            self.having(Table::Cves, kind::VENDOR, &typed.product)?
                .len()
        } else {
            0
        };
        let is_vendor = meant.first().is_some_and(|(name, count)| {
            !is_same_vendor(&name.vendor, &typed.product) && as_vendor > DOMINANCE * count.max(&1)
        });
        if is_vendor {
            look_alikes = resolver.products_of(&typed.product)?;
        }
        let is_ambiguous = is_vendor
            || matches!(meant[..], [(_, most), (_, next), ..] if most < (next * DOMINANCE).max(1));
        let chosen = meant
            .first()
            .filter(|_| !is_ambiguous)
            .map(|(name, _)| name);
        let is_related = |name: &&Name| {
            meant.is_empty()
                || chosen.is_some_and(|chosen| {
                    name.vendor == chosen.vendor && extends(&name.product, &chosen.product)
                })
        };
        let related = counted(
            groups
                .keys()
                .filter(is_related)
                .filter(|name| {
                    !meant.is_empty()
                        || name.product.starts_with(&typed.product)
                        || extends(&typed.product, &name.product)
                })
                .collect(),
        );
        let others = meant
            .iter()
            .cloned()
            .chain(related)
            .chain(look_alikes)
            .filter(|(name, _)| Some(name) != chosen);
        let mut candidates = Candidates::new();
        for candidate in others {
            if candidates.len() < MAX_CANDIDATES
                && candidates.iter().all(|(name, _)| *name != candidate.0)
            {
                candidates.push(candidate);
            }
        }
        let names = chosen.into_iter().flat_map(|chosen| {
            [chosen]
                .into_iter()
                .chain(groups[chosen].0.iter().filter(move |name| *name != chosen))
        });
        Ok(Resolution {
            names: names.cloned().collect(),
            is_ambiguous,
            candidates,
            family: resolver.family,
        })
    }
}

impl Resolver<'_> {
    /// Adds the names whose product starts so and passes the test.
    fn scan(&mut self, start: &str, is_wanted: impl Fn(&str) -> bool) -> Result<(), StoreError> {
        if !self.scanned.insert(start.to_owned()) {
            return Ok(());
        }
        for table in [Table::Cves, Table::Cpes] {
            self.snapshot
                .each_value(table, kind::PRODUCT, start, |value, records| {
                    let mut parts = value.split(':');
                    let (name, from) = (name_in(&mut parts), parts.next().unwrap_or_default());
                    if from == origin::SPELLING || !is_wanted(&name.product) {
                        return;
                    }
                    let usage = self.family.entry(name).or_default();
                    match from {
                        _ if table == Table::Cpes => usage.dictionary_entries = records.len(),
                        origin::NVD => usage.by_nvd = records,
                        origin::BESIDE_NVD => usage.beside_nvd = records,
                        origin::ALONE => usage.alone = records,
                        origin::REPACKAGED_ALONE => usage.repackaged = records,
                        _ => {}
                    }
                })?;
        }
        Ok(())
    }

    /// The product's names, and those that are longer or shorter by whole words or a number.
    fn scan_family(&mut self, product: &str) -> Result<(), StoreError> {
        self.scan(product, |its| extends(its, product))?;
        let unnumbered = product
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .to_owned();
        for part in splits(product)
            .flat_map(|split| [split.vendor, split.product])
            .chain([unnumbered])
        {
            self.scan(&format!("{part}:"), |_| true)?;
        }
        Ok(())
    }

    fn seeds(&mut self, readings: &[Name]) -> Result<Vec<Name>, StoreError> {
        readings
            .iter()
            .try_for_each(|reading| self.scan(&format!("{}:", reading.product), |_| true))?;
        let fits = |name: &Name, reading: &Name| {
            name.product == reading.product
                && (reading.vendor.is_empty() || is_same_vendor(&name.vendor, &reading.vendor))
        };
        let used = self
            .family
            .iter()
            .filter(|(_, usage)| usage.dictionary_entries > 0 || !usage.records().is_empty());
        Ok(used
            .map(|(name, _)| name)
            .filter(|name| readings.iter().any(|reading| fits(name, reading)))
            .cloned()
            .collect())
    }

    /// In both directions. One misfiled entry does not rename a product: most of them must have moved.
    fn follow_renames(&mut self, name: &Name, steps: usize) -> Result<(), StoreError> {
        let mut moves = Vec::new();
        for kind in [kind::RENAMED_TO, kind::RENAMED_FROM]
            .into_iter()
            .filter(|_| steps > 0)
        {
            self.snapshot.each_value(
                Table::Cpes,
                kind,
                &format!("{}:{}:", name.product, name.vendor),
                |value, records| {
                    moves.push((
                        name_in(&mut value.split(':').skip(2)),
                        kind == kind::RENAMED_TO,
                        records.len(),
                    ));
                },
            )?;
        }
        for (other, is_newer, moved) in moves {
            self.scan_family(&other.product)?;
            let (old, new) = if is_newer {
                (name, &other)
            } else {
                (&other, name)
            };
            let entries = self
                .family
                .get(old)
                .map_or(0, |usage| usage.dictionary_entries);
            if moved * 2 > entries
                && !self.renamed.contains_key(old)
                && self.renamed.get(new) != Some(old)
            {
                self.renamed.insert(old.clone(), new.clone());
                [old, new].into_iter().for_each(|name| {
                    let usage = self.family.entry(name.clone()).or_default();
                    usage.dictionary_entries = usage.dictionary_entries.max(1);
                });
                self.follow_renames(&other, steps - 1)?;
            }
        }
        Ok(())
    }
}
