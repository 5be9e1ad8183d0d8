//! The places that have the files of images: a folder, an archive, a stream, or a registry's cache.

use std::{
    cell::Cell,
    io::{self, BufRead, Read},
    path::Path,
};

use foldhash::HashMap;

use super::{
    Descriptor, ImageError,
    layer::{Layer, LayerCheck},
    manifest::{LayerReference, MAX_DOCUMENT_BYTES},
};
use crate::inventory::{
    error::ReadError,
    tarball::{self, MemberKind, TarError, link_target},
    tree::{OpenFile, SeekableArchive, Tree},
};

const BLOB_FOLDER: &str = "blobs/sha256/";
const DIGEST_PREFIX: &str = "sha256:";
/// The manifests and configurations of a stream are kept until its end says which of them count.
const MAX_KEPT_BYTES: usize = 64 << 20;

/// A registry serves manifests under another address than other blobs.
#[derive(Clone, Copy, PartialEq)]
pub enum BlobKind {
    Manifest,
    Other,
}

/// Files under the names that an OCI layout or `docker save` gives them.
pub trait ImageStore: Sync {
    fn contains(&self, name: &str) -> bool;

    fn open(&self, name: &str) -> Result<OpenFile<'_>, ReadError>;

    /// Returns whether [`Self::fetch`] can get a blob that the store lacks.
    fn can_fetch(&self) -> bool {
        false
    }

    /// Puts a blob into the store, unless it is there. Its digest is a valid one.
    fn fetch(&self, _descriptor: &Descriptor, _kind: BlobKind) -> Result<(), ReadError> {
        Ok(())
    }

    /// Forgets a file that is damaged, if it can be fetched again.
    fn discard(&self, _name: &str) {}

    /// Returns a layer that had to be read as it passed.
    fn passed_layer(&self, _name: &str) -> Option<&Result<Layer, String>> {
        None
    }
}

fn is_sha256(hexadecimal: &str) -> bool {
    hexadecimal.len() == 64
        && hexadecimal
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Returns the name of a blob. The digest is checked, as it becomes part of a path and of a URL.
pub fn blob_name(digest: &str) -> Result<String, ImageError> {
    let hexadecimal = digest
        .strip_prefix(DIGEST_PREFIX)
        .filter(|rest| is_sha256(rest));
    Ok(format!(
        "{BLOB_FOLDER}{}",
        hexadecimal.ok_or(ImageError::OtherDigest)?
    ))
}

/// Returns the digest that a file must have, if it is a blob.
pub fn digest_in_name(name: &str) -> Option<String> {
    let hexadecimal = name
        .strip_prefix(BLOB_FOLDER)
        .filter(|rest| is_sha256(rest))?;
    Some(format!("{DIGEST_PREFIX}{hexadecimal}"))
}

fn check_for(name: &str) -> LayerCheck {
    match digest_in_name(name) {
        Some(digest) => LayerCheck::Stored(digest),
        None => LayerCheck::Unpacked,
    }
}

pub fn read_layer(store: &dyn ImageStore, reference: &LayerReference) -> Result<Layer, ReadError> {
    let name = &reference.name;
    if let Some(outcome) = store.passed_layer(name) {
        return Ok(outcome.clone().map_err(ImageError::Layer)?);
    }
    if let Some(descriptor) = &reference.descriptor {
        if descriptor.size > tarball::MAX_UNPACKED_BYTES {
            return Err(TarError::TooLarge.into());
        }
        store.fetch(descriptor, BlobKind::Other)?;
    }
    if !store.contains(name) {
        return Err(ImageError::Missing.into());
    }
    Layer::read(&|| store.open(name), check_for(name)).inspect_err(|_| store.discard(name))
}

/// An OCI layout, or an unpacked archive.
pub struct FolderStore<'a> {
    pub tree: &'a dyn Tree,
    pub top: &'a Path,
}

impl ImageStore for FolderStore<'_> {
    fn contains(&self, name: &str) -> bool {
        matches!(self.tree.resolve(&self.top.join(name)), Ok(Some(_)))
    }

    fn open(&self, name: &str) -> Result<OpenFile<'_>, ReadError> {
        let real_path = self.tree.resolve(&self.top.join(name))?;
        Ok(self.tree.open(&real_path.ok_or(ImageError::Missing)?)?)
    }
}

impl ImageStore for SeekableArchive {
    fn contains(&self, name: &str) -> bool {
        self.contains(name)
    }

    fn open(&self, name: &str) -> Result<OpenFile<'_>, ReadError> {
        Ok(self.open(name)?)
    }
}

/// An archive that is compressed or comes through a pipe. Its manifest may come last, so every member
/// that may be a layer has been read.
#[derive(Default)]
pub struct StreamedArchive {
    documents: HashMap<String, Vec<u8>>,
    layers: HashMap<String, Result<Layer, String>>,
    links: HashMap<String, String>,
}

/// Returns whether a member lies where tools put the parts of an image.
fn may_be_of_image(path: &str) -> bool {
    !path.contains('/') || path.starts_with(BLOB_FOLDER) || path.ends_with("/layer.tar")
}

impl StreamedArchive {
    /// Reads an archive of `size` bytes, or of an unknown size if that is 0.
    pub fn read(content: impl BufRead, size: u64) -> Result<Self, ReadError> {
        let mut archive = Self::default();
        let mut kept_bytes = 0;
        tarball::for_each_member(tarball::unpacked(content)?, size, |member, content| {
            let path = member.path;
            match member.kind {
                _ if !may_be_of_image(&path) => {}
                MemberKind::Link(written) => drop(
                    archive
                        .links
                        .insert(path.clone(), link_target(&path, &written)),
                ),
                MemberKind::HardLink(target) => drop(archive.links.insert(path, target)),
                MemberKind::File => {
                    let start = content.fill_buf().map_err(TarError::Damaged)?;
                    if tarball::is_tar(start)
                        || !matches!(start.trim_ascii_start().first(), Some(b'{' | b'['))
                    {
                        let layer = read_once(content, member.size, check_for(&path));
                        archive
                            .layers
                            .insert(path, layer.map_err(|error| error.to_string()));
                    } else if kept_bytes <= MAX_KEPT_BYTES {
                        let mut bytes = Vec::new();
                        kept_bytes += content
                            .take(MAX_DOCUMENT_BYTES + 1)
                            .read_to_end(&mut bytes)?;
                        archive.documents.insert(path, bytes);
                    }
                }
                MemberKind::Folder | MemberKind::Other => {}
            }
            Ok(())
        })?;
        Ok(archive)
    }

    fn real_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.links.get(name).map_or(name, String::as_str)
    }
}

fn read_once(content: &mut dyn BufRead, size: u64, check: LayerCheck) -> Result<Layer, ReadError> {
    let unread = Cell::new(Some(content));
    let open = || {
        let reader = Box::new(
            unread
                .take()
                .ok_or(io::Error::other("a stream is read only once"))?,
        );
        Ok(OpenFile { size, reader })
    };
    Layer::read(&open, check)
}

impl ImageStore for StreamedArchive {
    fn contains(&self, name: &str) -> bool {
        let name = self.real_name(name);
        self.documents.contains_key(name) || self.layers.contains_key(name)
    }

    fn open(&self, name: &str) -> Result<OpenFile<'_>, ReadError> {
        let bytes = self
            .documents
            .get(self.real_name(name))
            .ok_or(ImageError::Missing)?;
        Ok(OpenFile {
            size: bytes.len() as u64,
            reader: Box::new(bytes.as_slice()),
        })
    }

    fn passed_layer(&self, name: &str) -> Option<&Result<Layer, String>> {
        self.layers.get(self.real_name(name))
    }
}
