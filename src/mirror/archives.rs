//! Which ecosystems the mirror has all of OSV's advisories for, and as of when.

use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};

use super::State;

/// An ecosystem's archive that was loaded to its end. Other archives may have some of its
/// advisories too.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Archive {
    pub records: u64,
    /// When the archive was last downloaded or updated, or for an import, the time of its newest change.
    pub as_of: Moment,
    /// Whether the archive was downloaded. Scans keep such an archive fresh.
    pub is_downloaded: bool,
    pub etag: Option<String>,
    /// The address that it was downloaded from. Format 2 of the file did not record this.
    #[serde(default)]
    pub address: Option<String>,
    /// For a download, the time of the newest change that it has. The next update reads OSV's list
    /// of changes back to here.
    #[serde(default)]
    pub watermark: Option<Moment>,
    /// When the whole archive was last downloaded, or found unchanged.
    #[serde(default)]
    pub reconciled_at: Option<Moment>,
}

impl Archive {
    /// Returns whether this is a download that format 2 of the file stored, without its address.
    fn is_legacy_download(&self) -> bool {
        self.is_downloaded && self.address.is_none()
    }
}

impl State {
    /// Returns every archive, in use or not, with the name of its ecosystem.
    pub fn all_archives(&self) -> impl Iterator<Item = (&String, &Archive)> {
        let unused = self
            .other_archives
            .iter()
            .map(|(name, archive)| (name, archive));
        self.archives.iter().chain(unused)
    }

    /// Puts one archive of each ecosystem in use: the download from the current address, or else
    /// the archive that has no address.
    pub(super) fn choose_archives_in_use(&mut self) {
        let mut archives = std::mem::take(&mut self.other_archives);
        archives.extend(std::mem::take(&mut self.archives));
        // This puts the downloads first, so that they are preferred.
        archives.sort_by_key(|(_, archive)| archive.address.is_none());
        for (ecosystem, archive) in archives {
            let address = archive.address.as_ref();
            let is_usable = address.is_none_or(|address| *address == self.addresses.osv);
            if is_usable && !self.archives.contains_key(&ecosystem) {
                self.archives.insert(ecosystem, archive);
            } else {
                self.other_archives.push((ecosystem, archive));
            }
        }
    }

    /// Records an ecosystem's archive, in place of the one from the same address and of any
    /// download of format 2.
    ///
    /// Returns whether this is a download that has replaced one of format 2, whose advisories the
    /// caller must then remove.
    pub(super) fn put_archive(&mut self, ecosystem: &str, mut archive: Archive) -> bool {
        self.other_archives
            .extend(self.archives.remove_entry(ecosystem));
        let is_replaced = |(name, old): &mut (String, Archive)| {
            name == ecosystem && (old.address == archive.address || old.is_legacy_download())
        };
        let replaced: Vec<Archive> = self
            .other_archives
            .extract_if(.., is_replaced)
            .map(|(_, old)| old)
            .collect();

        let is_import = archive.address.is_none();
        if is_import {
            // The advisories of the replaced archives stay, so the mirror is as new as they were.
            for old in &replaced {
                archive.as_of = archive.as_of.max(old.as_of);
                archive.is_downloaded |= old.is_downloaded;
            }
            // Imported advisories are used beside those of every address.
            for (name, download) in &mut self.other_archives {
                if name == ecosystem {
                    download.as_of = download.as_of.max(archive.as_of);
                }
            }
        }
        self.other_archives.push((ecosystem.to_owned(), archive));
        self.wanted_archives.remove(ecosystem);
        self.choose_archives_in_use();
        !is_import && replaced.iter().any(Archive::is_legacy_download)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CURRENT: Option<&str> = Some("https://current.example/");
    const OTHER: Option<&str> = Some("https://other.example/");
    const IMPORT: Option<&str> = None;

    /// Loads archives of one ecosystem, each given by its address and its time. Then it compares
    /// the one in use with `expected`.
    #[track_caller]
    fn check(loads: &[(Option<&str>, i64)], expected: Option<(Option<&str>, i64)>) {
        let mut state = State::default();
        state.addresses.osv = CURRENT.unwrap().to_owned();
        for &(address, as_of) in loads {
            let archive = Archive {
                records: 1,
                as_of: as_of.into(),
                is_downloaded: address.is_some(),
                etag: None,
                address: address.map(str::to_owned),
                watermark: None,
                reconciled_at: None,
            };
            state.put_archive("npm", archive);
        }
        let in_use = state.archives.get("npm");
        let found = in_use.map(|archive| (archive.address.as_deref(), archive.as_of.millis()));
        assert_eq!(found, expected);
    }

    #[test]
    fn a_download_from_another_address_is_never_in_use() {
        check(&[(OTHER, 2)], None);
        check(&[(IMPORT, 1), (OTHER, 2)], Some((IMPORT, 1)));
        check(&[(CURRENT, 1), (OTHER, 2)], Some((CURRENT, 1)));
    }

    #[test]
    fn an_import_can_make_the_advisories_newer_but_not_older() {
        check(&[(CURRENT, 1), (IMPORT, 2)], Some((CURRENT, 2)));
        check(&[(CURRENT, 2), (IMPORT, 1)], Some((CURRENT, 2)));
        check(&[(IMPORT, 2), (IMPORT, 1)], Some((IMPORT, 2)));
    }
}
