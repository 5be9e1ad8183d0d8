//! Why a component was not checked.

use crate::{
    inventory::{Component, Omission, Origin},
    model::Gap,
};

impl Gap {
    pub fn no_version(component: &Component) -> (Self, String) {
        let detail = component
            .version
            .as_ref()
            .map_or("it has no version", |_| "its version is not one release");
        (Self::NoVersion, detail.to_owned())
    }

    /// With what completes "not checked:". `None` where the origin leaves nothing open.
    pub fn of_origin(origin: Origin) -> Option<(Self, String)> {
        let (gap, detail) = match origin {
            Origin::Registry | Origin::Own => return None,
            Origin::Copy => (
                Self::OtherSource,
                "a folder or a fork stands in for this published version, which has advisories; review the copy",
            ),
            Origin::Git => (
                Self::OtherSource,
                "it is from a repository, so it need not be the published package of that name",
            ),
            Origin::Archive => (
                Self::OtherSource,
                "it is from a file or a URL, so it need not be the published package of that name",
            ),
            Origin::OtherRegistry => (
                Self::OtherSource,
                "it is from another registry than the public one, which the advisories are about",
            ),
            Origin::Omitted(omission) => Self::of_omission(omission),
        };
        Some((gap, detail.to_owned()))
    }

    fn of_omission(omission: Omission) -> (Self, &'static str) {
        match omission {
            Omission::UnreadFile => (
                Self::UnsupportedFile,
                "it lists or holds dependencies but is not read; add a lock file that is, or an SBOM",
            ),
            Omission::InstalledPackages => (
                Self::UnsupportedFile,
                "it holds installed packages that no lock file above it lists; add one, or an SBOM",
            ),
            Omission::LinkedFolder => (
                Self::UnsupportedFile,
                "links to folders are not followed; name that folder too",
            ),
            Omission::OutOfReach => (
                Self::UnsupportedFile,
                "it leads outside the repository and the paths that were named; name what it leads to",
            ),
            Omission::LineNotUnderstood => (
                Self::NoIdentifier,
                "the line is not a requirement such as name==1.0; correct it",
            ),
            Omission::Unlisted => (
                Self::NoVersion,
                "the file does not list these; scan a lock file that does",
            ),
            Omission::NotLocked => (
                Self::NoVersion,
                "it is needed, but the lock file has no entry for it; make that file again",
            ),
            Omission::UndescribedReference => (
                Self::NoIdentifier,
                "the SBOM has it as a dependency and does not describe it; make the SBOM again",
            ),
        }
    }
}
