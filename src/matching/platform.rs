//! The platform that a CVE needs, against the one that a user has named.

use itertools::Itertools;

use super::{
    InstalledVersion,
    condition::Condition,
    cpe, name_key,
    range::{Leniency, Range},
};

/// Operating systems, which exclude one another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum System {
    Windows,
    Linux,
    MacOs,
    Ios,
    FreeBsd,
    OpenBsd,
    Solaris,
    Aix,
}

/// The words that name each system. The first row that has a word of a name decides.
const SYSTEM_WORDS: [(System, &[&str]); 9] = [
    (System::Windows, &["windows"]),
    (
        System::Linux,
        &[
            "linux", "ubuntu", "debian", "fedora", "rhel", "centos", "opensuse", "alpine",
        ],
    ),
    (System::MacOs, &["macos", "mac", "osx"]),
    (System::Ios, &["iphone", "ipados"]),
    (System::FreeBsd, &["freebsd"]),
    (System::OpenBsd, &["openbsd"]),
    (System::Solaris, &["solaris", "sunos"]),
    (System::Aix, &["aix"]),
    // Android is a Linux to some CVEs and not to others, so it excludes only the rest.
    (System::Linux, &[ANDROID]),
];
const ANDROID: &str = "android";

/// These names stand for any release of their system.
const WHOLE_SYSTEMS: [&str; 7] = [
    "windows",
    "linux",
    "linux_kernel",
    "macos",
    "mac_os",
    "mac_os_x",
    "mac",
];

impl System {
    /// Returns the system that a name mentions. `key` is the name as [`name_key`] spells it.
    pub fn named_in(key: &str) -> Option<Self> {
        let (system, _) = SYSTEM_WORDS
            .iter()
            .find(|(_, words)| key.split('_').any(|word| words.contains(&word)))?;
        Some(*system)
    }
}

/// What the user runs the product on, such as `ubuntu, jdk 17`.
#[derive(Clone, Default)]
pub struct Platforms {
    named: Vec<Platform>,
    /// The edition of the product itself, as the `sw_edition` of a CPE name has it. It is `*` for a
    /// product whose version alone says which edition it is.
    pub(super) edition: Option<String>,
}

/// One platform that the user has named.
#[derive(Clone)]
struct Platform {
    /// The key of its name alone.
    key: String,
    /// The key of its name and version together, as `windows 10` is a product of its own.
    versioned_key: String,
    system: Option<System>,
    /// Every spelling of its version: Java 8 is also 1.8.
    versions: Vec<InstalledVersion>,
}

/// A platform that a CVE needs.
struct Requirement<'a> {
    product_key: String,
    /// The key of the vendor and the product together.
    full_key: String,
    system: Option<System>,
    versions: &'a Range,
    /// The requirement as users see it.
    text: String,
}

impl Platforms {
    /// Reads platforms that are separated by commas or semicolons. Each is a CPE name, or a name
    /// with an optional version after a space.
    pub fn new(typed: &str) -> Self {
        let named = typed
            .split([',', ';'])
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(Platform::parse)
            .collect();
        Self {
            named,
            edition: None,
        }
    }

    /// Sets the edition of the product that the user runs.
    pub fn in_edition(self, edition: Option<String>) -> Self {
        Self { edition, ..self }
    }

    /// Returns the same platforms with one more.
    pub(super) fn and(&self, platform: &str) -> Self {
        let mut extended = self.clone();
        extended.named.push(Platform::parse(platform));
        extended
    }

    /// Returns whether the user has named an operating system.
    pub(super) fn has_system(&self) -> bool {
        self.named.iter().any(|platform| platform.system.is_some())
    }

    /// Returns whether the user has named no platform.
    pub(super) fn is_empty(&self) -> bool {
        self.named.is_empty()
    }

    /// Judges the need for a platform that is given by a name alone, in any version.
    pub(super) fn judge_name(&self, name: &str) -> Condition {
        self.judge("", name, &Range::ALL)
    }

    /// Judges the need for some `versions` of a platform. Only another system, or another version
    /// of the same platform, refutes it: `linux` says nothing about `jdk`.
    pub(super) fn judge(&self, vendor: &str, product: &str, versions: &Range) -> Condition {
        let requirement = Requirement::new(vendor, product, versions);
        let mut has_other_version = false;
        for platform in &self.named {
            match platform.judge(&requirement) {
                None => {}
                Some(Condition::Refuted(_)) => has_other_version = true,
                Some(met_or_open) => return met_or_open,
            }
        }
        let excluded = requirement
            .system
            .is_some_and(|system| self.excludes(system));
        if has_other_version || excluded {
            Condition::Refuted(requirement.text)
        } else {
            Condition::Open(requirement.text)
        }
    }

    /// Returns whether the user has named operating systems, and this is none of them.
    fn excludes(&self, system: System) -> bool {
        let systems = || self.named.iter().filter_map(|platform| platform.system);
        systems().next().is_some() && systems().all(|named| named != system)
    }
}

impl Platform {
    fn parse(text: &str) -> Self {
        let (name, version) = split_name_and_version(text);
        let key = platform_key(name);
        let versioned_key = platform_key(&format!("{name} {version}"));
        let mut versions = Vec::from_iter(InstalledVersion::parse(version));
        let is_java = key.ends_with("jdk") || key.ends_with("jre");
        if is_java && matches!(version, "5" | "6" | "7" | "8") {
            versions.extend(InstalledVersion::parse(&format!("1.{version}")));
        }
        Self {
            system: System::named_in(&versioned_key),
            key,
            versioned_key,
            versions,
        }
    }

    /// Returns whether this platform has the required version, or `None` if the requirement is
    /// about another platform.
    fn judge(&self, requirement: &Requirement) -> Option<Condition> {
        let has_same_name = requirement.is_named(&self.key);
        let is_release_of_system = requirement.system.is_some()
            && self.system == requirement.system
            && self.key != ANDROID
            && WHOLE_SYSTEMS.contains(&requirement.product_key.as_str());
        if !has_same_name && !requirement.is_named(&self.versioned_key) && !is_release_of_system {
            return None;
        }
        // A version counts only under the same name: Ubuntu's version is not the kernel's.
        if !has_same_name || self.versions.is_empty() {
            return Some(requirement.judge_version(None));
        }
        let spellings = self.versions.iter();
        Some(Condition::any(
            spellings.map(|version| requirement.judge_version(Some(version))),
        ))
    }
}

impl<'a> Requirement<'a> {
    fn new(vendor: &str, product: &str, versions: &'a Range) -> Self {
        let mut parts = [vendor, product]
            .into_iter()
            .filter(|part| !part.is_empty());
        let name = parts.join(":").replace('\\', "");
        let product_key = platform_key(product);
        Self {
            system: System::named_in(&product_key),
            product_key,
            full_key: platform_key(&format!("{vendor} {product}")),
            versions,
            text: if versions.is_all() {
                name
            } else {
                format!("{name} {versions}")
            },
        }
    }

    /// Returns whether the user's `key` names this platform. `ubuntu` names NVD's `ubuntu_linux`.
    fn is_named(&self, key: &str) -> bool {
        key == self.product_key
            || key == self.full_key
            || self.product_key.strip_suffix("_linux") == Some(key)
    }

    fn judge_version(&self, version: Option<&InstalledVersion>) -> Condition {
        // Whoever says `jdk 17` may have 17.0.1, so a range that is bounded there stays open.
        let is_too_vague =
            || version.is_some_and(|version| self.versions.has_bound_within(&version.text));
        match self.versions.contains(version, Leniency::Generous) {
            Ok(true) => Condition::Met,
            Ok(false) if !is_too_vague() => Condition::Refuted(self.text.clone()),
            _ => Condition::Open(self.text.clone()),
        }
    }
}

/// Splits `jdk 17`, or a CPE name, into the platform's name and its version, which may be empty.
fn split_name_and_version(text: &str) -> (&str, &str) {
    let mut after_vendor = cpe::attributes(text).skip(2);
    if let Some(product) = after_vendor.next() {
        return (product, after_vendor.next().unwrap_or(""));
    }
    match text.rsplit_once(' ') {
        Some((name, last)) if last.starts_with(|c: char| c.is_ascii_digit()) => (name, last),
        _ => (text, ""),
    }
}

/// Spells a name as [`name_key`] does, with all of Java's names as `jdk`.
fn platform_key(name: &str) -> String {
    name_key(name)
        .split('_')
        .map(|word| match word {
            "java" | "openjdk" => "jdk",
            other => other,
        })
        .join("_")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matching::range::{Bound, Inclusion};

    #[test]
    fn only_another_system_or_another_version_refutes_a_need() {
        for (typed, product, from_version, expected) in [
            ("", "windows", None, "open"),
            ("Windows 10", "windows", None, "met"),
            ("ubuntu", "windows", None, "refuted"),
            ("ubuntu", "ubuntu_linux", None, "met"),
            ("ubuntu 22.04", "linux_kernel", Some("5.0"), "open"),
            ("android", "linux_kernel", None, "open"),
            ("linux", "jdk", None, "open"),
            ("java 17", "jdk", Some("9"), "met"),
            ("jdk 8", "jdk", Some("9"), "refuted"),
            ("jdk 17", "jdk", Some("17.0.1"), "open"),
            ("cpe:2.3:a:oracle:jdk:11", "jdk", Some("9"), "met"),
        ] {
            let lower = from_version.map(|text| Bound::new(text, Inclusion::Included).unwrap());
            let versions = Range::between(lower, None).unwrap();
            let found = match Platforms::new(typed).judge("", product, &versions) {
                Condition::Met => "met",
                Condition::Open(_) => "open",
                Condition::Refuted(_) => "refuted",
            };
            assert_eq!(found, expected, "{typed} for {product}");
        }
    }
}
