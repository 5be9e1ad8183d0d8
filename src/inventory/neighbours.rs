//! What a reader may ask about the files around the one that it reads.

use std::path::Path;

pub enum Neighbour {
    Text(String),
    /// It has been handed to this reader before.
    AlreadyRead,
    /// It is not in the repository, nor in a path that the user named.
    OutOfReach,
}

pub trait Neighbours {
    /// The name of the file that is read.
    fn own_name(&self) -> &str;

    /// A file by its path from the folder of the one that is read. The error says why it cannot be read.
    fn file(&mut self, relative: &Path) -> Result<Neighbour, String>;

    /// Whether an absolute path is written to lie in the repository, or in a path that the user named.
    fn is_in_reach(&self, path: &Path) -> bool;

    /// The folder and text of each `package.json` below that of the file, where `is_wanted` holds for the folder.
    fn package_manifests(&mut self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<(String, String)>;
}

/// For text that is not from a file.
pub struct NoNeighbours;

impl Neighbours for NoNeighbours {
    fn own_name(&self) -> &str {
        ""
    }

    fn file(&mut self, _: &Path) -> Result<Neighbour, String> {
        Ok(Neighbour::OutOfReach)
    }

    fn is_in_reach(&self, _: &Path) -> bool {
        false
    }

    fn package_manifests(&mut self, _: &dyn Fn(&str) -> bool) -> Vec<(String, String)> {
        Vec::new()
    }
}
