//! Which files a distribution's packages have installed. A language's package among them may have
//! backported fixes under its old version, so only the distribution's advisories can judge it.

use std::{
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

/// A system has hundreds of thousands of files, so only a hash of each path is kept. The key is random,
/// so that nobody can choose a path for its hash.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// The files of one package.
pub struct OwnedFiles {
    pub package: String,
    pub files: Vec<FileKey>,
}

/// Stands for a path in a system.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileKey(u64);

impl FileKey {
    /// Returns the key of exactly this path.
    pub fn of(path: &str) -> Self {
        Self(HASHER.hash_one(path))
    }

    /// Returns one key for a path with and without `/usr` before it. Packages list their files under
    /// `/bin` and `/lib`, which have become links into `/usr`.
    pub fn of_owned(path: &str) -> Self {
        let path = path.trim_start_matches(['.', '/']);
        let in_usr = path.strip_prefix("usr/").unwrap_or(path);
        let is_merged = ["bin/", "sbin/", "lib"]
            .iter()
            .any(|start| in_usr.starts_with(start));
        Self::of(if is_merged { in_usr } else { path })
    }
}
