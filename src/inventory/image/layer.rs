//! Reads one layer as a stream: the records of its files, and what it hides of the layers below.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read},
    sync::Arc,
};

use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use super::{ImageError, manifest::LayerReference};
use crate::inventory::{
    component::ImageLayer,
    error::ReadError,
    installed::InstalledFile,
    limits::{LimitError, MAX_COMPONENTS},
    system::{FileKey, Record, Root, is_wanted_by_name},
    tarball::{self, BUFFER_BYTES, Member, MemberKind, TarError},
    tree::OpenFile,
};

/// A file whose name starts with this removes the rest of that name from the layers below.
const WHITEOUT: &str = ".wh.";
/// A file of this name empties its folder in the layers below.
const OPAQUE_MARK: &str = ".wh..wh..opq";

/// How a layer is known to be whole.
pub enum LayerCheck {
    /// Its bytes must have this digest.
    Stored(String),
    /// The digest of its unpacked bytes is compared with the image's configuration later.
    Unpacked,
    /// It has no digest, so it must end as a tar archive does.
    EndMark,
}

/// Opens the layer. It is asked a second time only for a file that came under another name first.
type Opener<'o, 'a> = &'o dyn Fn() -> Result<OpenFile<'a>, ReadError>;

#[derive(Clone, Default)]
pub struct Layer {
    records: BTreeMap<String, Arc<Record>>,
    item_count: usize,
    /// The paths that it removes or has as something else than a folder, with all that was below them.
    replaced: HashSet<FileKey>,
    folders: HashSet<FileKey>,
    emptied_folders: HashSet<FileKey>,
    /// For each hard link that is wanted, the path of the file that has its content and was not read.
    unread_links: BTreeMap<String, String>,
    has_end_mark: bool,
    /// The digest that [`LayerCheck::Unpacked`] has found.
    unpacked_digest: Option<String>,
    is_verified: bool,
}

/// Passes bytes through, and hashes them if it has a hasher.
struct Hashing<'h, R> {
    input: R,
    hasher: Option<&'h mut Sha256>,
}

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&buffer[..count]);
        }
        Ok(count)
    }
}

fn written_digest(hasher: Sha256) -> String {
    let digits: String = hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("sha256:{digits}")
}

/// Returns the digest of some bytes as images write it.
pub fn digest_of(bytes: &[u8]) -> String {
    written_digest(Sha256::new_with_prefix(bytes))
}

impl Layer {
    pub fn read(open: Opener, check: LayerCheck) -> Result<Self, ReadError> {
        let mut layer = Self::default();
        let mut hasher = Sha256::new();
        let (of_stored, of_unpacked) = match check {
            LayerCheck::Stored(_) => (Some(&mut hasher), None),
            LayerCheck::Unpacked => (None, Some(&mut hasher)),
            LayerCheck::EndMark => (None, None),
        };
        let OpenFile { size, reader } = open()?;
        let stored = BufReader::with_capacity(
            BUFFER_BYTES,
            Hashing {
                input: reader,
                hasher: of_stored,
            },
        );
        let unpacked = Hashing {
            input: tarball::unpacked(stored)?,
            hasher: of_unpacked,
        };
        let ending =
            tarball::for_each_member(unpacked, size, |member, content| layer.add(member, content))?;

        layer.has_end_mark = ending.is_marked;
        match check {
            LayerCheck::Stored(stated) if written_digest(hasher.clone()) != stated => {
                return Err(ImageError::WrongDigest(stated).into());
            }
            LayerCheck::Stored(_) => layer.is_verified = true,
            LayerCheck::Unpacked => layer.unpacked_digest = Some(written_digest(hasher)),
            LayerCheck::EndMark if layer.has_end_mark => {}
            LayerCheck::EndMark => return Err(cut_short().into()),
        }
        layer.read_linked_files(open);
        Ok(layer)
    }

    /// Checks a layer that has no digest in its name against the image's configuration.
    pub fn verify(&self, reference: &LayerReference) -> Result<(), ImageError> {
        match &reference.diff_id {
            _ if self.is_verified => Ok(()),
            Some(stated) if self.unpacked_digest.as_ref() == Some(stated) => Ok(()),
            Some(stated) => Err(ImageError::WrongDigest(stated.clone())),
            None if self.has_end_mark => Ok(()),
            None => Err(ImageError::Layer(cut_short().to_string())),
        }
    }

    fn add(&mut self, member: Member, content: &mut dyn BufRead) -> Result<(), ReadError> {
        let file = InstalledFile::new(&member.path);
        if file.name == OPAQUE_MARK {
            self.emptied_folders.insert(FileKey::of(file.folder));
            return Ok(());
        }
        if let Some(removed) = file.name.strip_prefix(WHITEOUT) {
            // A bare `.wh.` would otherwise remove its own folder.
            if !matches!(removed, "" | "." | "..") {
                self.replaced
                    .insert(FileKey::of(&tarball::plain_path(&format!(
                        "{}/{removed}",
                        file.folder
                    ))));
            }
            return Ok(());
        }
        // Of two members with one path, the later counts.
        self.records.remove(file.path);
        self.unread_links.remove(file.path);
        let record = match member.kind {
            MemberKind::Folder => {
                self.folders.insert(FileKey::of(file.path));
                return Ok(());
            }
            MemberKind::File => Record::read(&file, member.size, content).map(Arc::new),
            MemberKind::Link(written) => Some(Arc::new(Record::Link(written))),
            MemberKind::HardLink(target) => self.record_of_hard_link(&file, target),
            MemberKind::Other => None,
        };
        self.replaced.insert(FileKey::of(file.path));
        self.item_count += record.as_ref().map_or(0, |record| record.items().len());
        if self.item_count > MAX_COMPONENTS {
            return Err(LimitError::TooMany {
                limit: MAX_COMPONENTS,
                what: "components",
            }
            .into());
        }
        self.records
            .extend(record.map(|record| (member.path, record)));
        Ok(())
    }

    /// A file is read by what its name says, so its record holds for a link of the same name. pnpm
    /// keeps each file under its hash, and links it into `node_modules`.
    fn record_of_hard_link(&mut self, link: &InstalledFile, target: String) -> Option<Arc<Record>> {
        let record = self.records.get(&target).cloned();
        let is_read_alike = record.is_some() && InstalledFile::new(&target).name == link.name;
        if is_wanted_by_name(link) && !is_read_alike {
            self.unread_links.insert(link.path.to_owned(), target);
        }
        record
    }

    /// Goes through the layer again, for the contents of [`Self::unread_links`].
    fn read_linked_files(&mut self, open: Opener) {
        let mut links_by_target: HashMap<String, Vec<String>> = HashMap::default();
        for (link, target) in std::mem::take(&mut self.unread_links) {
            links_by_target.entry(target).or_default().push(link);
        }
        if links_by_target.is_empty() {
            return;
        }
        let mut read_again = || {
            let OpenFile { size, reader } = open()?;
            tarball::for_each_member(
                tarball::unpacked(BufReader::new(reader))?,
                size,
                |member, content| {
                    let links = links_by_target.remove(&member.path).unwrap_or_default();
                    let record = links.first().and_then(|link| {
                        Record::read(&InstalledFile::new(link), member.size, content)
                    });
                    if let Some(record) = record.map(Arc::new) {
                        self.records
                            .extend(links.into_iter().map(|link| (link, record.clone())));
                    }
                    Ok(())
                },
            )
        };
        // Whatever has gone wrong, each link that is left becomes a gap.
        let _ = read_again();
        for link in links_by_target.into_values().flatten() {
            let record = || {
                Arc::new(Record::unreadable(
                    &InstalledFile::new(&link),
                    ImageError::HardLink,
                ))
            };
            self.records.entry(link.clone()).or_insert_with(record);
        }
    }

    /// Returns whether it has a package database or an `os-release`.
    pub fn is_of_system(&self) -> bool {
        let mut records = self.records.values();
        records.any(|record| matches!(**record, Record::OsRelease(_) | Record::Database(_)))
    }

    /// Puts the layer on top of `root`. Paths are only compared, so nothing is removed through a link.
    pub fn apply(&self, root: &mut Root, place: Option<ImageLayer>) {
        let hides = |path: &str| {
            let own = FileKey::of(path);
            let ends = path.match_indices('/').map(|(slash, _)| slash);
            let mut above = ends.map(|end| FileKey::of(&path[..end]));
            self.replaced.contains(&own)
                || self.folders.contains(&own)
                || self.emptied_folders.contains(&FileKey::of(""))
                || above.any(|folder| {
                    self.replaced.contains(&folder) || self.emptied_folders.contains(&folder)
                })
        };
        root.apply_layer(place, &self.records, hides);
    }
}

fn cut_short() -> TarError {
    TarError::Damaged(io::ErrorKind::UnexpectedEof.into())
}
