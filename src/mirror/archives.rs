//! Which ecosystems OSV's advisories are whole for, and as of when.

use std::collections::BTreeMap;

use nvd_mcp_arguments::{DAY_MS, Moment, quoted};
use serde::{Deserialize, Serialize};

use super::{
    Load, Problem, State,
    advisories::{self, Prepared},
    frame::Packer,
    salvage,
};
use crate::{
    model::{Advisory, Ecosystem},
    text::words::{counted, distinct},
};

/// An ecosystem's archive that was loaded to its end. Other archives have some of its advisories too.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Archive {
    pub records: u64,
    /// When it was downloaded, or else its newest change.
    pub as_of: Moment,
    /// Scans keep such a one fresh.
    pub is_downloaded: bool,
    pub etag: Option<String>,
    /// Where it was downloaded from. A mirror of format 2 did not say.
    #[serde(default)]
    pub address: Option<String>,
}

impl State {
    /// Puts in use, for each ecosystem, the download from the current address, or else the archive that has no address.
    pub(super) fn arrange_archives(&mut self) {
        let mut all = std::mem::take(&mut self.other_archives);
        all.extend(std::mem::take(&mut self.archives));
        all.sort_by_key(|(_, archive)| archive.address.is_none());
        for (name, archive) in all {
            let is_usable = archive
                .address
                .as_ref()
                .is_none_or(|address| *address == self.addresses.osv);
            if is_usable && !self.archives.contains_key(&name) {
                self.archives.insert(name, archive);
            } else {
                self.other_archives.push((name, archive));
            }
        }
    }

    /// Of every address.
    pub fn all_archives(&self) -> impl Iterator<Item = (&String, &Archive)> {
        self.archives.iter().chain(
            self.other_archives
                .iter()
                .map(|(name, archive)| (name, archive)),
        )
    }

    /// Takes the place of the same address's archive. Says whether it also took that of a download of format 2.
    fn put_archive(&mut self, name: &str, mut archive: Archive) -> bool {
        self.other_archives.extend(self.archives.remove_entry(name));
        let is_of_format_2 = |held: &Archive| held.is_downloaded && held.address.is_none();
        let is_replaced = |(its_name, held): &mut (String, Archive)| {
            its_name == name && (held.address == archive.address || is_of_format_2(held))
        };
        let replaced: Vec<_> = self
            .other_archives
            .extract_if(.., is_replaced)
            .map(|(_, held)| held)
            .collect();
        if archive.address.is_none() {
            for held in &replaced {
                archive.as_of = archive.as_of.max(held.as_of);
                archive.is_downloaded |= held.is_downloaded;
            }
            // Imported advisories are used beside those of every address.
            for (_, held) in self
                .other_archives
                .iter_mut()
                .filter(|(its_name, _)| its_name == name)
            {
                held.as_of = held.as_of.max(archive.as_of);
            }
        }
        let ends_format_2 = archive.address.is_some() && replaced.iter().any(is_of_format_2);
        self.other_archives.push((name.to_owned(), archive));
        self.wanted_archives.remove(name);
        self.arrange_archives();
        ends_format_2
    }
}

/// An account of the advisories in one file.
#[derive(Default)]
pub struct Arrivals {
    pub count: u64,
    newest: Moment,
    withdrawn: u64,
    by_ecosystem: BTreeMap<Ecosystem, u64>,
    /// The ids of those that were loaded without some unreadable part.
    partly_read: Vec<String>,
    /// Those of which not even the packages can be told.
    unreadable: u64,
    first_unreadable: Option<String>,
}

fn read(json: &str) -> Option<Advisory<'_>> {
    let advisory: Advisory = serde_json::from_str(json).ok()?;
    (!advisory.id.is_empty() && !advisory.id.contains(char::is_control)).then_some(advisory)
}

impl Arrivals {
    /// `None` for one of ecosystems that are not matched here, or one that cannot be read.
    pub(super) fn prepare(
        &mut self,
        json: &str,
        packer: &mut Packer,
    ) -> Result<Option<Prepared>, Problem> {
        if let Some(advisory) = read(json) {
            return self.accept(&advisory, json, packer);
        }
        let part = salvage::readable_part(json).unwrap_or_default();
        let Some(advisory) = read(&part) else {
            self.note_unreadable(format!(
                "an advisory is not in OSV's format: {}",
                quoted(json)
            ));
            return Ok(None);
        };
        self.partly_read.push(quoted(&advisory.id));
        self.accept(&advisory, &part, packer)
    }

    fn accept(
        &mut self,
        advisory: &Advisory,
        json: &str,
        packer: &mut Packer,
    ) -> Result<Option<Prepared>, Problem> {
        let ecosystems = distinct(advisory.packages().map(|(ecosystem, _)| ecosystem));
        self.count += 1;
        // One misdated advisory must not make an old archive look fresh.
        let modified = advisory
            .modified()
            .filter(|modified| modified.since(Moment::now()) < DAY_MS);
        self.newest = self.newest.max(modified.unwrap_or_default());
        ecosystems
            .iter()
            .for_each(|ecosystem| *self.by_ecosystem.entry(*ecosystem).or_default() += 1);
        if ecosystems.is_empty() && !advisory.is_withdrawn() {
            return Ok(None);
        }
        self.withdrawn += u64::from(ecosystems.is_empty());
        Ok(Some(Prepared::new(advisory, json, packer)?))
    }

    pub fn note_unreadable(&mut self, problem: String) {
        self.unreadable += 1;
        self.first_unreadable.get_or_insert(problem);
    }

    /// Set if some advisory may be about any package, so that no package can count as checked by this file.
    pub fn unreadable(&self) -> Option<String> {
        let first = self.first_unreadable.as_ref()?;
        Some(format!(
            "{} in it cannot be read, and may be about any package ({first})",
            counted(self.unreadable, "item")
        ))
    }

    pub fn notice_of_partly_read(&self) -> Option<String> {
        (!self.partly_read.is_empty()).then(|| {
            format!(
                "Not in OSV's format, and read in part: {}. Where a package's versions are unreadable, each of its \
                 versions is a finding with the verdict unknown",
                crate::text::words::some(&self.partly_read)
            )
        })
    }

    /// The ecosystem whose archive this is: the one that nine in ten advisories name. If several are, `hint` decides.
    pub fn ecosystem(&self, hint: Option<Ecosystem>) -> Option<Ecosystem> {
        let common = self
            .by_ecosystem
            .iter()
            .filter(|(_, count)| **count * 10 >= (self.count - self.withdrawn) * 9);
        match common.map(|(ecosystem, _)| *ecosystem).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            ref several => hint.filter(|hint| several.contains(hint)),
        }
    }

    /// Says why, if this must be an extract.
    pub fn shortfall(&self, state: &State, ecosystem: Ecosystem) -> Option<String> {
        let held = state
            .archives
            .get(ecosystem.name())
            .filter(|held| held.records > self.count * 2)?;
        Some(format!(
            "it has {} advisories, where the last one had {}",
            self.count, held.records
        ))
    }

    /// Records that this was all of the ecosystem's archive.
    pub fn settle(
        &self,
        load: &mut Load,
        ecosystem: Ecosystem,
        etag: Option<String>,
    ) -> Result<(), Problem> {
        let address = load.address();
        let is_downloaded = address.is_some();
        let as_of = if is_downloaded {
            Moment::now()
        } else {
            self.newest.min(Moment::now())
        };
        let archive = Archive {
            records: self.count,
            as_of,
            is_downloaded,
            etag,
            address,
        };
        if load.state.put_archive(ecosystem.name(), archive) {
            advisories::remove_copies_without_address(load.connection, load.state)?;
        }
        Ok(())
    }
}
