//! A package of an operating system, and the source package that it is built from.

use serde::{Deserialize, Serialize};

use super::{Component, MAX_NAME_CHARACTERS, MAX_VERSION_CHARACTERS, Origin, truncated};
use crate::{
    matching::distribution::{
        is_third_party_version, kernel::unsigned_source, sources::without_rebuild,
    },
    model::{Purl, PurlKind, StatedSystem, System, UnknownSystem, ecosystem::PackageFormat},
};

/// rpm lists each key that it trusts as a package of this name.
const SIGNING_KEY: &str = "gpg-pubkey";

/// What is known of a distribution's package besides its name and version.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SystemPackage {
    pub format: PackageFormat,
    pub system: StatedSystem,
    /// This is `None` if the inventory does not say, as the output of `dpkg -l` does not.
    pub source: Option<Source>,
    /// The installed packages that the component stands for. An inventory has a component for each,
    /// and a scan joins those of one source.
    pub binaries: Vec<Binary>,
    /// The `name:stream` of its rpm module.
    pub module: Option<String>,
    /// Whether a version without an epoch has none. People and `rpm -qa` leave it off.
    pub states_epoch: bool,
    /// The vendor that an rpm database names, in lower case.
    pub vendor: Option<String>,
}

/// A source package.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    /// rpm does not record a source's epoch, so it is left off.
    pub version: String,
}

/// An installed package. Runs store it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Binary {
    pub name: String,
    pub version: String,
}

impl Source {
    fn new(name: &str, version: &str) -> Self {
        Self {
            name: truncated(name, MAX_NAME_CHARACTERS),
            version: truncated(version, MAX_VERSION_CHARACTERS),
        }
    }

    /// Reads the name of a source rpm, such as `glibc-2.34-28.el9_0.src.rpm`.
    fn of_rpm_file(file: &str) -> Option<Self> {
        let (stem, _architecture) = file.strip_suffix(".rpm")?.rsplit_once('.')?;
        let (hyphen, _) = stem.rmatch_indices('-').nth(1)?;
        Some(Self::new(&stem[..hyphen], &stem[hyphen + 1..]))
    }
}

impl SystemPackage {
    /// Returns whether someone else than the distribution has built it, as far as that shows.
    pub fn is_third_party(&self) -> bool {
        let Ok(system) = &self.system else {
            return false;
        };
        let vendors = system.distribution().vendors;
        let has_other_vendor = (self.vendor.as_ref())
            .is_some_and(|vendor| !vendors.iter().any(|own| vendor.contains(own)));
        let mut versions = self.binaries.iter().map(|binary| &binary.version);
        has_other_vendor || versions.any(|version| is_third_party_version(system, version))
    }

    /// Notes which system it is installed in. A package of another format is not the system's own.
    pub fn set_system(&mut self, system: &StatedSystem) {
        self.system = match system {
            Ok(system) if system.distribution().format != self.format => {
                Err(UnknownSystem::NotStated)
            }
            system => system.clone(),
        };
    }
}

impl Component {
    /// Returns an installed package, as yet without a system or a source.
    pub fn installed(format: PackageFormat, name: &str, version: Option<&str>) -> Self {
        let kind = PurlKind::Distribution(format.purl_type().to_owned());
        let mut component = Self::new(name, version, Some(kind));
        let version = component.version.clone().unwrap_or_default();
        component.system_package = Some(Box::new(SystemPackage {
            format,
            system: Err(UnknownSystem::NotStated),
            source: None,
            states_epoch: version.contains(':'),
            binaries: vec![Binary {
                name: component.name.clone(),
                version,
            }],
            module: None,
            vendor: None,
        }));
        if format == PackageFormat::Rpm && name == SIGNING_KEY {
            component.origin = Origin::Own;
        }
        component
    }

    /// Returns the component that stands for a system as a whole. It has no binaries.
    pub fn of_system(system: &System) -> Self {
        let distribution = system.distribution();
        let component =
            Self::installed(distribution.format, distribution.label, Some(system.line()));
        component.with_system_package(|package| {
            package.system = Ok(system.clone());
            package.binaries.clear();
        })
    }

    /// Returns a component for each of the installed packages that this one stands for.
    pub fn binaries(&self) -> impl Iterator<Item = Self> {
        let binaries = self
            .system_package
            .iter()
            .flat_map(|package| &package.binaries);
        binaries.map(|binary| Self {
            name: binary.name.clone(),
            version: Some(binary.version.clone()),
            ..self.clone()
        })
    }

    /// Lets `change` edit what a distribution's package has, if the component is one.
    pub fn with_system_package(mut self, change: impl FnOnce(&mut SystemPackage)) -> Self {
        if let Some(package) = &mut self.system_package {
            change(package);
        }
        self
    }

    /// Notes the source package as package managers and purls write it: `name`, `name (version)`,
    /// `name@version` or the name of a source rpm. Without a version, it has the component's.
    pub fn built_from(self, written: &str) -> Self {
        let own_version = self.version.clone().unwrap_or_default();
        let (name, version) = written.split_once(['(', '@']).unwrap_or((written, ""));
        let version = match version.trim_end_matches(')').trim() {
            "" => without_rebuild(&own_version),
            version => version,
        };
        let source = match unsigned_source(name.trim()) {
            // Debian numbers the signed source in another way than the kernel in it.
            Some(kernel) => Source::new(&kernel, &own_version),
            None => Source::of_rpm_file(written).unwrap_or_else(|| Source::new(name, version)),
        };
        self.with_system_package(|package| {
            package.source = Some(source).filter(|source| !source.name.is_empty());
        })
    }

    /// Notes the module from a label such as `nodejs:18:8090020231019:a75119d5`.
    pub(in crate::inventory) fn in_module(self, label: &str) -> Self {
        let end = label
            .match_indices(':')
            .nth(1)
            .map_or(label.len(), |(colon, _)| colon);
        let module = truncated(&label[..end], MAX_NAME_CHARACTERS);
        self.with_system_package(|package| package.module = Some(module))
    }

    /// Returns the package that a purl of the type `deb`, `apk` or `rpm` names, and otherwise `None`.
    pub fn of_system_purl(purl: &Purl, version: Option<&str>) -> Option<Self> {
        let format = PackageFormat::of_purl_type(purl.kind.name())?;
        let qualifier = |key: &str| purl.qualifiers.get(key).map(String::as_str);
        let version = version.map(|version| match qualifier("epoch") {
            Some(epoch) if !version.contains(':') => format!("{epoch}:{version}"),
            _ => version.to_owned(),
        });
        let mut component = Self::installed(format, &purl.name, version.as_deref());
        let is_source = matches!(qualifier("arch"), Some("source" | "src"));
        if let Some(source) = qualifier("upstream").or(is_source.then_some(&purl.name)) {
            component = component.built_from(source);
        }
        if let Some(label) = qualifier("rpmmod") {
            component = component.in_module(label);
        }
        let vendor = purl.namespace.as_deref().unwrap_or_default();
        let system = match qualifier("distro").or(qualifier("os_version")) {
            Some(release) if release.starts_with(char::is_alphabetic) => System::of_typed(release)
                .or_else(|reason| match reason {
                    UnknownSystem::NotStated => System::of_os_release(release, ""),
                    reason => Err(reason),
                }),
            release => System::of_os_release(vendor, release.unwrap_or_default()),
        };
        Some(component.with_system_package(|package| package.set_system(&system)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_purl_gives_the_system_the_source_and_the_epoch() {
        for (text, expected) in [
            (
                "pkg:deb/debian/bsdutils@1%3A2.38-5?distro=debian-12&upstream=util-linux%402.38-5",
                "1:2.38-5|Debian:12|util-linux 2.38-5",
            ),
            (
                "pkg:deb/debian/libz@1.2-3%2Bb1?distro=bookworm&upstream=zlib",
                "1.2-3+b1|Debian:12|zlib 1.2-3",
            ),
            (
                "pkg:deb/debian/linux-image@6.1.69-1?os_version=12&upstream=linux-signed-amd64%406.1.69%2B1",
                "6.1.69-1|Debian:12|linux 6.1.69-1",
            ),
            (
                "pkg:rpm/rocky/a-libs@3.0-7.el9?epoch=1&distro=rocky-9.3&upstream=a-b-3.0-7.el9.src.rpm",
                "1:3.0-7.el9|Rocky Linux:9|a-b 3.0-7.el9",
            ),
            (
                "pkg:apk/alpine/musl@1.2-r0?distro=3.20.2",
                "1.2-r0|Alpine:v3.20|",
            ),
            ("pkg:deb/ubuntu/a@1-1?distro=linuxmint-21", "1-1||"),
            ("pkg:rpm/debian/a@1-1?distro=debian-12", "1-1||"),
            ("pkg:deb/debian/a@1-1", "1-1||"),
        ] {
            let purl = Purl::parse(text).unwrap();
            let component = Component::of_system_purl(&purl, purl.version.as_deref()).unwrap();
            let system = component
                .system()
                .map(System::to_string)
                .unwrap_or_default();
            let source = component.system_package.unwrap().source;
            let source = source.map(|source| format!("{} {}", source.name, source.version));
            let version = component.version.unwrap();
            assert_eq!(
                format!("{version}|{system}|{}", source.unwrap_or_default()),
                expected
            );
        }
    }
}
