//! What one mirror tells another about the data that it sends: what is whole, and as of when.

use std::collections::{BTreeMap, BTreeSet};

use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{Archive, Edition, Feed, State, Table, TableSummary, state::LoadedFeed};
use crate::model::{Catalog, age::is_in_future};

/// The part of a team server's state that its data comes with. It has none of its addresses.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    tables: BTreeMap<Table, TableSummary>,
    feeds: BTreeMap<String, LoadedFeed>,
    left_out: BTreeMap<Table, BTreeSet<String>>,
    archives: BTreeMap<String, SharedArchive>,
    kev: Option<SharedEdition>,
    epss: Option<SharedEdition>,
    /// The time up to which each catalog is whole.
    catalogs: BTreeMap<Catalog, Moment>,
}

#[derive(Serialize, Deserialize)]
struct SharedArchive {
    records: u64,
    as_of: Moment,
}

#[derive(Serialize, Deserialize)]
struct SharedEdition {
    records: u64,
    released: Moment,
    confirmed_at: Option<Moment>,
    is_extract: bool,
}

impl Manifest {
    /// Describes a reader's state, of whose tables only these are sent.
    pub fn of(state: &State, tables: &[Table]) -> Self {
        let mut state = state.clone();
        state.tables.retain(|table, _| tables.contains(table));
        state.left_out.retain(|table, _| tables.contains(table));
        state
            .feeds
            .retain(|name, _| tables.iter().any(|&table| Feed::is_named_for(name, table)));
        let as_of = |&catalog| Some((catalog, state.catalogs.as_of(catalog)?));
        let catalogs = Catalog::VARIANTS.iter().filter_map(as_of).collect();
        let archives = state.archives.into_iter();
        Self {
            tables: state.tables,
            feeds: state.feeds,
            left_out: state.left_out,
            archives: archives
                .map(|(name, Archive { records, as_of, .. })| {
                    (name, SharedArchive { records, as_of })
                })
                .collect(),
            kev: state.kev.map(SharedEdition::of),
            epss: state.epss.map(SharedEdition::of),
            catalogs,
        }
    }

    pub fn has_archive(&self, ecosystem_name: &str) -> bool {
        self.archives.contains_key(ecosystem_name)
    }

    pub fn is_whole(&self, table: Table) -> bool {
        let summary = self.tables.get(&table);
        summary.is_some_and(|summary| summary.whole.is_some())
    }

    /// Names some data that the sender has and that `state` has less of, as it cannot if it holds all
    /// of the sender's.
    pub fn shortfall_of(&self, state: &State) -> Option<&'static str> {
        for (&table, summary) in &self.tables {
            if state.table_summary(table).records < summary.records {
                return Some(table.noun());
            }
        }
        for (noun, ours, theirs) in [
            ("KEV entries", &state.kev, &self.kev),
            ("EPSS scores", &state.epss, &self.epss),
        ] {
            let has_all = |theirs: &SharedEdition| {
                ours.as_ref().is_some_and(|ours| {
                    ours.released > theirs.released || ours.records >= theirs.records
                })
            };
            if !theirs.as_ref().is_none_or(has_all) {
                return Some(noun);
            }
        }
        let mut catalogs = self.catalogs.keys();
        let lacking = catalogs.find(|&&catalog| state.catalogs[catalog].is_none());
        lacking.map(|catalog| catalog.title())
    }

    /// Makes `state`, which holds all of the sender's data by now, at least as whole and as new as
    /// the sender. The data is as old as it is there, however lately it was sent.
    pub fn apply_to(&self, state: &mut State) {
        for (table, theirs) in &self.tables {
            let Some(theirs) = theirs.whole else {
                continue;
            };
            let ours = state.tables.entry(*table).or_default();
            let ours = ours.whole.get_or_insert_default();
            ours.as_of = ours.as_of.max(credible(theirs.as_of));
            ours.watermark = ours.watermark.max(credible(theirs.watermark));
            ours.reconciled_at = ours.reconciled_at.max(credible(theirs.reconciled_at));
        }
        for (name, theirs) in &self.feeds {
            let ours = state.feeds.get(name);
            if !is_in_future(theirs.as_of) && ours.is_none_or(|ours| ours.as_of < theirs.as_of) {
                state.feeds.insert(name.clone(), theirs.clone());
            }
        }
        state.left_out.extend(self.left_out.clone());
        for (name, theirs) in &self.archives {
            let archive = Archive {
                records: theirs.records,
                as_of: credible(theirs.as_of),
                is_downloaded: false,
                etag: None,
                address: None,
                watermark: None,
                reconciled_at: None,
            };
            state.put_archive(name, archive);
        }
        for (&catalog, &as_of) in &self.catalogs {
            if let Some(ours) = &mut state.catalogs[catalog] {
                ours.confirmed_at = ours.confirmed_at.max(Some(credible(as_of)));
            }
        }
        for (ours, theirs) in [(&mut state.kev, &self.kev), (&mut state.epss, &self.epss)] {
            if let (Some(ours), Some(theirs)) = (ours, theirs)
                && ours.released == theirs.released
            {
                ours.confirmed_at = ours.confirmed_at.max(theirs.confirmed_at.map(credible));
                ours.is_extract |= theirs.is_extract;
            }
        }
    }
}

impl SharedEdition {
    fn of(edition: Edition) -> Self {
        Self {
            records: edition.records,
            released: edition.released,
            confirmed_at: edition.confirmed_at,
            is_extract: edition.is_extract,
        }
    }
}

/// A time in the future means that a clock is wrong. It leaves the age unknown, which counts as old.
fn credible(time: Moment) -> Moment {
    if is_in_future(time) {
        Moment::default()
    } else {
        time
    }
}
