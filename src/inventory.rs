//! Reads lock files, SBOMs, systems, images and VEX documents: what they list, and what depends on what.
//!
//! [`walk`] goes through a file [`tree`], [`recognition`] tells it what each file is, and
//! [`detection`] hands the bytes of an inventory to one of the [`extractors`], which returns an
//! [`Inventory`]. A root file system is a [`system`], whether in a folder or in an [`image`], and
//! [`installed`] reads the packages that it has beside its distribution's. [`pasted`] reads what people paste instead of naming a file. Only `tree` does I/O.

mod component;
mod contents;
mod detection;
mod error;
mod exclusions;
mod extractors;
mod gap;
mod graph;
mod image;
mod installed;
mod json;
mod limits;
mod lines;
mod manifests;
mod neighbours;
mod pasted;
mod pattern;
mod recognition;
mod system;
mod tarball;
mod toml;
mod tree;
pub mod typed;
mod vex;
mod walk;
mod wrappers;
mod xml;
pub mod yaml;

use std::path::Path;

pub use component::{Binary, Component, Origin, Place, SystemPackage};
pub use contents::{Inventory, Item, Node};
pub use error::{FormatError, ReadError};
pub use exclusions::{Exclusions, InvalidPattern, PathPatterns};
pub use extractors::{Extractor, PackageUpgrade};
pub use gap::{InstalledDoubt, InventoryGap};
pub use graph::Graph;
pub use image::{
    BlobKind, Descriptor, IMAGE_FORMAT, ImagePlatform, ImageStore, blob_name, digest_of,
    read_pulled,
};
pub use pasted::{NamedProduct, Pasted, UnreadText};
use tree::DiskTree;
pub use tree::{OpenFile, read_stream, read_text};
pub use vex::{FindingKey, Judge, JudgedFinding, OWN_TOOL, ProductIdentity, ScannedProduct, Vex};
pub use walk::{Input, Outcome, has_lock_file_name};
#[cfg(any(test, feature = "fuzzing"))]
pub use {tree::MemoryTree, walk::read_tree};

/// Reads the files and folders on disk that the user has `named`, and hands each input to `take`.
/// `platform` chooses among an image's. It blocks on the disk.
pub fn read_inventories(
    named: &[String],
    platform: Option<&ImagePlatform>,
    exclusions: &Exclusions,
    take: impl FnMut(Input),
) {
    let paths: Vec<&Path> = named.iter().map(Path::new).collect();
    walk::read_tree(
        &DiskTree::around(&paths, exclusions),
        &paths,
        platform,
        take,
    );
}
