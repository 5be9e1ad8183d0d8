//! Says why something in an inventory was not checked.

use super::Unchecked;
use crate::{
    inventory::{Component, InventoryGap, Origin},
    model::{Gap, ecosystem::PackageFormat},
};

impl Unchecked {
    /// Returns the gap of a component whose version is missing, or is not one release.
    pub fn no_version(component: &Component) -> Self {
        let detail = match component.version {
            Some(_) => "its version is not one release",
            None => "it has no version",
        };
        match &component.how_to_pin {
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
        let (reason, detail) = gap.explanation();
        Self::new(reason, detail)
    }
}
