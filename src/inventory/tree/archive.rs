//! A tar archive on disk whose members can be read in any order, and several at once.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use foldhash::HashMap;

use super::OpenFile;
use crate::inventory::tarball::{Member, MemberKind, for_each_header, link_target};

/// An image has a few members for each layer. An archive with more is a root file system.
const MAX_MEMBERS: usize = 100_000;

/// Where the content of each member lies.
pub struct SeekableArchive {
    file: PathBuf,
    extents: HashMap<String, Extent>,
    /// `docker save` writes a layer that occurs twice as a link.
    links: HashMap<String, String>,
}

struct Extent {
    start: u64,
    size: u64,
}

impl SeekableArchive {
    /// Reads the headers of the members, and skips their contents.
    pub(super) fn index(file: &Path) -> io::Result<Self> {
        let mut archive = Self {
            file: file.to_owned(),
            extents: HashMap::default(),
            links: HashMap::default(),
        };
        for_each_header(File::open(file)?, |member: Member| {
            match member.kind {
                MemberKind::File => {
                    let Member { start, size, .. } = member;
                    archive.extents.insert(member.path, Extent { start, size });
                }
                MemberKind::Link(written) => {
                    let target = link_target(&member.path, &written);
                    archive.links.insert(member.path, target);
                }
                MemberKind::HardLink(target) => {
                    archive.links.insert(member.path, target);
                }
                MemberKind::Folder | MemberKind::Other => {}
            }
            archive.extents.len() + archive.links.len() < MAX_MEMBERS
        })?;
        Ok(archive)
    }

    fn extent(&self, name: &str) -> Option<&Extent> {
        self.extents
            .get(self.links.get(name).map_or(name, String::as_str))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.extent(name).is_some()
    }

    pub fn open(&self, name: &str) -> io::Result<OpenFile<'static>> {
        let extent = self.extent(name).ok_or(io::ErrorKind::NotFound)?;
        let mut file = File::open(&self.file)?;
        file.seek(SeekFrom::Start(extent.start))?;
        Ok(OpenFile {
            size: extent.size,
            reader: Box::new(file.take(extent.size)),
        })
    }
}
