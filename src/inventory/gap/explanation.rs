//! Says why each kind of gap was not checked, and what would close it.

use super::{InstalledDoubt, InventoryGap};
use crate::model::Gap;

impl InventoryGap {
    /// Returns its reason, and the words that complete "not checked:".
    pub fn explanation(&self) -> (Gap, String) {
        let (gap, detail) = match self {
            Self::UnreadFile(_) | Self::IncludeNotFollowed { .. } => (
                Gap::UnsupportedFile,
                "it lists or holds dependencies but is not read; add a lock file that is, or an \
                 SBOM",
            ),
            Self::UnlockedManifest { command, .. } => {
                let detail = format!(
                    "it asks for dependencies, and no lock file lists them; run `{command}`"
                );
                return (Gap::UnsupportedFile, detail);
            }
            Self::Unlisted(unlisted) => (unlisted.reason, unlisted.detail),
            Self::MissingModule(_) => (
                Gap::UnsupportedFile,
                "its pom.xml is missing or cannot be read; check out the whole project",
            ),
            Self::InstalledPackages(_) => (
                Gap::UnsupportedFile,
                "it holds installed packages that do not describe themselves, and that no lock file \
                 above it lists; add one, or an SBOM",
            ),
            Self::LinkedFolder(_) => (
                Gap::UnsupportedFile,
                "links to folders are not followed; name that folder too",
            ),
            Self::OutOfReach(_) | Self::IncludedUrl(_) | Self::IncludeOutOfReach { .. } => (
                Gap::UnsupportedFile,
                "it leads outside the repository and the paths that were named; name what it \
                 leads to",
            ),
            Self::LineNotUnderstood(_) => (
                Gap::NoIdentifier,
                "the line is not a requirement such as name==1.0; correct it",
            ),
            Self::IndirectGoModules | Self::ProjectDependencies | Self::BundledPackages { .. } => (
                Gap::NoVersion,
                "the file does not list these; scan a lock file that does",
            ),
            Self::UndescribedReference(_) => (
                Gap::NoIdentifier,
                "the SBOM has it as a dependency and does not describe it; make the SBOM again",
            ),
            Self::Installed { doubt, .. } => doubt.explanation(),
            Self::Described(gap) => (gap.reason, gap.detail.as_str()),
        };
        (gap, detail.to_owned())
    }
}

impl InstalledDoubt {
    fn explanation(&self) -> (Gap, &str) {
        match self {
            Self::Unreadable(reason) => (Gap::UnsupportedFile, reason.as_str()),
            Self::NotRead => (
                Gap::UnsupportedFile,
                "it lists or holds installed software but is not read; scan an SBOM of that",
            ),
            Self::OtherSystem => (
                Gap::UnsupportedFile,
                "it belongs to other systems inside this one; scan each by its own root or image",
            ),
            Self::UnknownVersion => (
                Gap::NoVersion,
                "no package owns this program, and its version was not found; ask it, and use \
                 `nvd-mcp check`",
            ),
            Self::NoPackageDatabase => (
                Gap::UnsupportedFile,
                "no package database lists what the system has; scan its base image, or an SBOM",
            ),
            Self::NothingFound => (
                Gap::UnsupportedFile,
                "no package, and no program that lists its dependencies, was found in it; scan an \
                 SBOM or the lock files of its build",
            ),
        }
    }
}
