//! The dependencies that a scan knows to exist but cannot name.

mod explanation;

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Deserializer, Serialize};

use super::component::{MAX_NAME_CHARACTERS, truncated};
use crate::model::Gap;

/// Something that holds or stands for dependencies which could not be listed. Every one becomes a
/// row of the report's unchecked list, under the name that it displays as.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(into = "DescribedGap")]
pub enum InventoryGap {
    /// A file that lists or holds dependencies in a format that is not read.
    UnreadFile(PathBuf),
    /// A manifest that no lock file accounts for, with the command that would make one.
    UnlockedManifest {
        path: PathBuf,
        command: &'static str,
    },
    /// The file shows that there are dependencies which it does not list.
    Unlisted(&'static Unlisted),
    /// A POM has this module, whose own POM cannot be read.
    MissingModule(String),
    /// A folder with installed packages that no lock file above it lists.
    InstalledPackages(PathBuf),
    /// A link to a folder that is not scanned under its own name.
    LinkedFolder(PathBuf),
    /// A path that leads outside the repository and the paths that the user named.
    OutOfReach(PathBuf),
    LineNotUnderstood(Line),
    /// A line includes a URL, which is not kept because it may hold a password.
    IncludedUrl(Line),
    /// A line includes a kind of file that is not followed.
    IncludeNotFollowed {
        written: String,
        line: Line,
    },
    IncludeOutOfReach {
        written: String,
        line: Line,
    },
    /// A `go.mod` from before Go 1.17 lists only the direct dependencies.
    IndirectGoModules,
    /// A requirements file installs the project itself, whose dependencies are listed elsewhere.
    ProjectDependencies,
    /// A package ships other packages inside itself, which the lock file does not list.
    BundledPackages {
        package: Option<String>,
    },
    /// An SBOM has this reference as a dependency, and never describes it.
    UndescribedReference(String),
    /// A file in a system or among installed packages leaves open what is installed.
    Installed {
        path: String,
        doubt: InstalledDoubt,
    },
    Described(DescribedGap),
}

/// A gap by nothing more than what a report says of it. Every gap is stored so.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DescribedGap {
    pub label: String,
    pub reason: Gap,
    /// The words that complete "not checked:".
    pub detail: String,
}

impl From<DescribedGap> for InventoryGap {
    fn from(gap: DescribedGap) -> Self {
        Self::Described(gap)
    }
}

// A derived implementation would borrow the `'static` texts of the other variants from its input.
impl<'de> Deserialize<'de> for InventoryGap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        DescribedGap::deserialize(deserializer).map(Self::Described)
    }
}

impl From<InventoryGap> for DescribedGap {
    fn from(gap: InventoryGap) -> Self {
        let (reason, detail) = gap.explanation();
        Self {
            label: gap.label(),
            reason,
            detail,
        }
    }
}

/// Dependencies that a format cannot list.
#[derive(Debug, PartialEq, Eq)]
pub struct Unlisted {
    /// The name that they have in a report.
    pub label: &'static str,
    pub reason: Gap,
    /// The words that complete "not checked:", with the command that would list them.
    pub detail: &'static str,
}

/// Why a file does not tell what is installed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InstalledDoubt {
    /// This has the reason why the file cannot be read.
    Unreadable(String),
    /// It belongs to a package manager, or is in a format, that is not read.
    NotRead,
    /// It is the package database of another system inside this one, or holds such systems.
    OtherSystem,
    /// It is a well-known program that no package owns, and whose version is not found.
    UnknownVersion,
    /// The system has a name, but no database lists any package of it.
    NoPackageDatabase,
    /// Nothing at all was recognised in the system.
    NothingFound,
}

/// A line of an inventory, or of a file that the inventory includes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    pub number: usize,
    /// The path of the included file from the inventory's folder, or `None` for the inventory.
    pub file: Option<PathBuf>,
}

impl InventoryGap {
    pub(super) fn installed(path: &str, doubt: InstalledDoubt) -> Self {
        let path = path.to_owned();
        Self::Installed { path, doubt }
    }

    /// Returns the name under which a report shows the gap, cut like a component's name.
    pub fn label(&self) -> String {
        truncated(&self.to_string(), MAX_NAME_CHARACTERS)
    }
}

impl fmt::Display for InventoryGap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unlisted(unlisted) => f.write_str(unlisted.label),
            Self::MissingModule(module) => write!(f, "the module {module}"),
            Self::UnreadFile(path)
            | Self::UnlockedManifest { path, .. }
            | Self::InstalledPackages(path)
            | Self::LinkedFolder(path)
            | Self::OutOfReach(path) => write!(f, "{}", path.display()),
            Self::LineNotUnderstood(line) => write!(f, "{line}"),
            Self::IncludedUrl(line) => write!(f, "the URL that {line} includes"),
            Self::IncludeNotFollowed { written, line }
            | Self::IncludeOutOfReach { written, line } => {
                write!(f, "{written}, which {line} includes")
            }
            Self::IndirectGoModules => {
                f.write_str("(indirect modules, which go.mod lists only from go 1.17)")
            }
            Self::ProjectDependencies => f.write_str("the dependencies of . (the project)"),
            Self::BundledPackages { package } => {
                let package = package.as_deref().unwrap_or("a package");
                write!(f, "the packages that are bundled in {package}")
            }
            Self::UndescribedReference(reference) => f.write_str(reference),
            Self::Installed { path, .. } => f.write_str(path),
            Self::Described(gap) => f.write_str(&gap.label),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.file {
            None => write!(f, "line {}", self.number),
            Some(file) => write!(f, "line {} of {}", self.number, file.display()),
        }
    }
}
