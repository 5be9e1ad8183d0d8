//! Says why something in an inventory was not checked.

use super::Unchecked;
use crate::{
    inventory::{Component, InstalledDoubt, InventoryGap, Origin},
    model::{Gap, ecosystem::PackageFormat},
};

impl Unchecked {
    /// Returns the gap of a component whose version is missing, or is not one release.
    pub fn no_version(component: &Component) -> Self {
        let detail = match component.version {
            Some(_) => "its version is not one release",
            None => "it has no version",
        };
        match component.how_to_pin {
            Some(remedy) => Self::new(Gap::NoVersion, format!("{detail}; {remedy}")),
            None => Self::new(Gap::NoVersion, detail),
        }
    }

    /// Returns the gap of a distribution's package whose source package could not be worked out.
    pub fn no_source(format: PackageFormat) -> Self {
        let command = match format {
            PackageFormat::Deb => {
                "dpkg-query -Wf '${db:Status-Abbrev} ${Package} ${Version} ${Architecture} Source: \
                 ${source:Package} (${source:Version})\\n'"
            }
            PackageFormat::Rpm => "rpm -qa --qf '%{NEVRA} %{SOURCERPM}\\n'",
            PackageFormat::Apk => "apk list -I",
        };
        let detail = format!(
            "advisories name source packages, and none is known to be its; scan the system itself, or \
             check the output of `{command}`"
        );
        Self::new(Gap::NoIdentifier, detail)
    }

    /// Returns the gap of a component from this origin, or `None` if that leaves nothing open.
    pub fn of_origin(origin: Origin) -> Option<Self> {
        let (gap, detail) = match origin {
            Origin::Registry | Origin::Own => return None,
            Origin::Copy => (
                Gap::OtherSource,
                "a folder or a fork stands in for this published version, which has advisories; \
                 review the copy",
            ),
            Origin::Git => (
                Gap::OtherSource,
                "it is from a repository, so it need not be the published package of that name",
            ),
            Origin::Archive => (
                Gap::OtherSource,
                "it is from a file or a URL, so it need not be the published package of that name",
            ),
            Origin::OtherRegistry => (
                Gap::OtherSource,
                "it is from another registry than the public one, which the advisories are about",
            ),
            Origin::NotLocked => (
                Gap::NoVersion,
                "it is needed, but the lock file has no entry for it; make that file again",
            ),
        };
        Some(Self::new(gap, detail))
    }

    /// Returns the gap of dependencies that could not be listed.
    pub fn of_inventory_gap(gap: &InventoryGap) -> Self {
        let (gap, detail) = match gap {
            InventoryGap::UnreadFile(_) | InventoryGap::IncludeNotFollowed { .. } => (
                Gap::UnsupportedFile,
                "it lists or holds dependencies but is not read; add a lock file that is, or an \
                 SBOM",
            ),
            InventoryGap::UnlockedManifest { command, .. } => {
                let detail = format!(
                    "it asks for dependencies, and no lock file lists them; run `{command}`"
                );
                return Self::new(Gap::UnsupportedFile, detail);
            }
            InventoryGap::Unlisted(unlisted) => (unlisted.reason, unlisted.detail),
            InventoryGap::MissingModule(_) => (
                Gap::UnsupportedFile,
                "its pom.xml is missing or cannot be read; check out the whole project",
            ),
            InventoryGap::InstalledPackages(_) => (
                Gap::UnsupportedFile,
                "it holds installed packages that do not describe themselves, and that no lock file \
                 above it lists; add one, or an SBOM",
            ),
            InventoryGap::LinkedFolder(_) => (
                Gap::UnsupportedFile,
                "links to folders are not followed; name that folder too",
            ),
            InventoryGap::OutOfReach(_)
            | InventoryGap::IncludedUrl(_)
            | InventoryGap::IncludeOutOfReach { .. } => (
                Gap::UnsupportedFile,
                "it leads outside the repository and the paths that were named; name what it \
                 leads to",
            ),
            InventoryGap::LineNotUnderstood(_) => (
                Gap::NoIdentifier,
                "the line is not a requirement such as name==1.0; correct it",
            ),
            InventoryGap::IndirectGoModules
            | InventoryGap::ProjectDependencies
            | InventoryGap::BundledPackages { .. } => (
                Gap::NoVersion,
                "the file does not list these; scan a lock file that does",
            ),
            InventoryGap::UndescribedReference(_) => (
                Gap::NoIdentifier,
                "the SBOM has it as a dependency and does not describe it; make the SBOM again",
            ),
            InventoryGap::Installed { doubt, .. } => return Self::of_installed(doubt),
        };
        Self::new(gap, detail)
    }

    fn of_installed(doubt: &InstalledDoubt) -> Self {
        let (gap, detail) = match doubt {
            InstalledDoubt::Unreadable(reason) => (Gap::UnsupportedFile, reason.as_str()),
            InstalledDoubt::NotRead => (
                Gap::UnsupportedFile,
                "it lists or holds installed software but is not read; scan an SBOM of that",
            ),
            InstalledDoubt::OtherSystem => (
                Gap::UnsupportedFile,
                "it belongs to other systems inside this one; scan each by its own root or image",
            ),
            InstalledDoubt::UnknownVersion => (
                Gap::NoVersion,
                "no package owns this program, and its version was not found; ask it, and use \
                 `nvd-mcp check`",
            ),
            InstalledDoubt::NoPackageDatabase => (
                Gap::UnsupportedFile,
                "no package database lists what the system has; scan its base image, or an SBOM",
            ),
            InstalledDoubt::NothingFound => (
                Gap::UnsupportedFile,
                "no package, and no program that lists its dependencies, was found in it; scan an \
                 SBOM or the lock files of its build",
            ),
        };
        Self::new(gap, detail)
    }
}
