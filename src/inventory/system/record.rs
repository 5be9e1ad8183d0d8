//! Decides what one file of a system is, and keeps what it says.

use std::{io::BufRead, path::Path};

use super::{apk, dpkg, ownership::OwnedFiles, rpm};
use crate::{
    inventory::{
        InstalledDoubt, Item,
        detection::extract,
        error::ReadError,
        extractors::{Lists, lock_file_called},
        installed::{InstalledFile, read_bytes, read_text, value_of},
        neighbours::Neighbours,
        pattern::FileName,
    },
    model::{Ecosystem, StatedSystem, System},
};

/// What is kept of one file.
pub enum Record {
    OsRelease(StatedSystem),
    /// An error fails the system, if the file is that system's own database.
    Database(Result<Database, String>),
    /// The files of one package, which dpkg keeps beside its database.
    FileList(OwnedFiles),
    /// Languages' packages, runtimes and gaps.
    Installed(Vec<Item>),
    /// It counts only where its packages are not found installed.
    LockFile(Ecosystem, Vec<Item>),
    /// This has what is written in the link.
    Link(String),
}

/// What a package manager has installed.
#[derive(Default)]
pub struct Database {
    pub items: Vec<Item>,
    pub files: Vec<OwnedFiles>,
}

/// One kind of package database.
pub struct DatabaseFormat {
    /// Where a system has it. A path that ends in a slash is a folder with a file for each package.
    /// The first path that a system has counts, as rpm leaves its old database behind.
    pub paths: &'static [&'static str],
    read: fn(&InstalledFile, u64, &mut dyn BufRead) -> Result<Database, ReadError>,
}

pub const DATABASES: [DatabaseFormat; 5] = [
    DatabaseFormat {
        paths: &["var/lib/dpkg/status"],
        read: dpkg::read_status,
    },
    DatabaseFormat {
        paths: &["var/lib/dpkg/status.d/"],
        read: dpkg::read_status,
    },
    DatabaseFormat {
        paths: &["lib/apk/db/installed", "usr/lib/apk/db/installed"],
        read: apk::read,
    },
    DatabaseFormat {
        paths: &[
            "usr/lib/sysimage/rpm/rpmdb.sqlite",
            "var/lib/rpm/rpmdb.sqlite",
            "usr/lib/sysimage/rpm/Packages.db",
            "var/lib/rpm/Packages.db",
            "usr/lib/sysimage/rpm/Packages",
            "var/lib/rpm/Packages",
            "usr/share/rpm/rpmdb.sqlite",
            "usr/share/rpm/Packages",
        ],
        read: rpm::read,
    },
    DatabaseFormat {
        paths: &["var/lib/rpmmanifest/container-manifest-2"],
        read: rpm::read_manifest,
    },
];

/// The ends of the paths at which other package managers keep their lists.
pub const UNREAD_DATABASES: [&str; 8] = [
    "conda-meta/history",
    "nix/var/nix/db/db.sqlite",
    "usr/lib/opkg/status",
    "var/cache/edb/counter",
    "var/lib/chisel/manifest.wall",
    "var/lib/opkg/status",
    "var/lib/pacman/local/ALPM_DB_VERSION",
    "var/lib/snapd/state.json",
];

/// A lock file below a folder of one of these names came with some package, and describes that
/// package's development.
const PACKAGE_FOLDERS: [&str; 16] = [
    ".cache",
    ".cargo",
    ".npm",
    ".pub-cache",
    ".rustup",
    "dist-packages",
    "gems",
    "include",
    "lib",
    "lib64",
    "mod",
    "node_modules",
    "registry",
    "share",
    "site-packages",
    "vendor",
];

enum Role {
    OsRelease,
    Database(&'static DatabaseFormat),
    FileList,
    /// rpm has not yet moved these changes into its database.
    DatabaseLog,
    UnreadDatabase,
    LockFile(Ecosystem),
}

impl DatabaseFormat {
    /// A database is known by its last two names, so that it is also found where a link leads to it.
    fn has(&self, file: &InstalledFile) -> bool {
        self.paths.iter().any(|path| {
            let usual = InstalledFile::new(path);
            (usual.name.is_empty() || usual.name == file.name)
                && usual.folders().next() == file.folders().next()
        })
    }
}

fn role_of(file: &InstalledFile) -> Option<Role> {
    if file.name.starts_with("os-release") {
        return Some(Role::OsRelease);
    }
    if dpkg::is_file_list(file) {
        return Some(Role::FileList);
    }
    if file.ends_with("rpm/rpmdb.sqlite-wal") {
        return Some(Role::DatabaseLog);
    }
    if let Some(format) = DATABASES.iter().find(|format| format.has(file)) {
        return Some(Role::Database(format));
    }
    if UNREAD_DATABASES.iter().any(|path| file.ends_with(path)) {
        return Some(Role::UnreadDatabase);
    }
    let is_of_package = file.path.starts_with("usr/local/go/")
        || file.folders().any(|name| PACKAGE_FOLDERS.contains(&name));
    if is_of_package {
        return None;
    }
    let (_, lock_file) = lock_file_called(&FileName::of(Path::new(file.path)))?;
    // A POM or a workflow that was copied into a system says nothing of what is installed there.
    let ecosystem = lock_file
        .ecosystem
        .filter(|_| lock_file.lists == Lists::Resolved);
    ecosystem.map(Role::LockFile)
}

/// Returns whether a path ends as that of a package database does.
pub fn is_package_database(path: &str) -> bool {
    let file = InstalledFile::new(path);
    let mut paths = DATABASES.iter().flat_map(|format| format.paths);
    paths.any(|usual| file.ends_with(usual))
}

/// Returns whether a file is read because of its path. Any other file is read only if it is a program.
pub fn is_wanted_by_name(file: &InstalledFile) -> bool {
    role_of(file).is_some() || file.is_wanted()
}

/// Returns whether a file says which distribution a system is, or what that has installed.
pub(super) fn is_of_distribution(file: &InstalledFile) -> bool {
    matches!(
        role_of(file),
        Some(Role::OsRelease | Role::Database(_) | Role::FileList)
    )
}

impl Record {
    /// Reads a file of `size` bytes. Returns `None` if it says nothing of what is installed.
    pub fn read(file: &InstalledFile, size: u64, content: &mut dyn BufRead) -> Option<Self> {
        let gap = |item| Self::Installed(vec![item]);
        Some(match role_of(file) {
            Some(Role::OsRelease) => Self::OsRelease(system_in(&read_text(content).ok()?)),
            Some(Role::Database(format)) => Self::Database(
                (format.read)(file, size, content).map_err(|error| error.to_string()),
            ),
            Some(Role::FileList) => Self::FileList(dpkg::read_file_list(file, content)?),
            Some(Role::DatabaseLog) if size == 0 => return None,
            Some(Role::DatabaseLog) => gap(file.unreadable(rpm::RpmError::PendingChanges)),
            Some(Role::UnreadDatabase) => gap(file.gap(InstalledDoubt::NotRead)),
            Some(Role::LockFile(ecosystem)) => {
                let items = read_lock_file(file, content);
                Self::LockFile(
                    ecosystem,
                    items.unwrap_or_else(|error| vec![file.unreadable(error)]),
                )
            }
            None => Self::Installed(Some(file.read(content)).filter(|items| !items.is_empty())?),
        })
    }

    /// Returns the record of a file that is wanted and cannot be had.
    pub fn unreadable(file: &InstalledFile, error: impl Into<ReadError>) -> Self {
        match role_of(file) {
            Some(Role::Database(_)) => Self::Database(Err(error.into().to_string())),
            _ => Self::Installed(vec![file.unreadable(error)]),
        }
    }

    pub fn items(&self) -> &[Item] {
        match self {
            Self::Database(Ok(Database { items, .. }))
            | Self::Installed(items)
            | Self::LockFile(_, items) => items,
            Self::Database(Err(_)) | Self::OsRelease(_) | Self::FileList(_) | Self::Link(_) => &[],
        }
    }
}

fn system_in(os_release: &str) -> StatedSystem {
    let value = |key| {
        value_of(os_release, key, '=')
            .unwrap_or_default()
            .trim_matches(['"', '\''])
    };
    System::of_os_release(value("ID"), value("VERSION_ID"))
}

fn read_lock_file(file: &InstalledFile, content: &mut dyn BufRead) -> Result<Vec<Item>, ReadError> {
    let name = FileName::of(Path::new(file.path));
    let extracted = extract(&name, read_bytes(content)?, &mut Neighbours::default())?;
    Ok(extracted.inventory.items)
}
