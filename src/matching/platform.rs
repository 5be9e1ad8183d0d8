//! The platform that a CVE needs, against the one that a user has named.

use super::{Installed, name_key, range::Range};

/// Systems that exclude one another, each with the words that name it.
const SYSTEMS: [&[&str]; 8] = [
    &["windows"],
    &[
        "linux", "ubuntu", "debian", "fedora", "rhel", "centos", "opensuse", "alpine",
    ],
    &["macos", "mac", "osx"],
    &["iphone", "ipados"],
    &["freebsd"],
    &["openbsd"],
    &["solaris", "sunos"],
    &["aix"],
];
const LINUX: usize = 1;
/// Names that stand for any release of their system.
const WHOLE_SYSTEMS: [&str; 7] = [
    "windows",
    "linux",
    "linux_kernel",
    "macos",
    "mac_os",
    "mac_os_x",
    "mac",
];
const MAX_SHOWN: usize = 4;

#[derive(Clone, PartialEq)]
pub enum Condition {
    Met,
    /// With what it needs.
    Open(String),
    Refuted(String),
}

impl Condition {
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (refuted @ Self::Refuted(_), _) | (_, refuted @ Self::Refuted(_)) => refuted,
            (Self::Open(one), Self::Open(other)) if one != other => {
                Self::Open(format!("{one} and {other}"))
            }
            (Self::Met, other) | (other, _) => other,
        }
    }

    pub fn any(options: impl IntoIterator<Item = Self>) -> Self {
        let (mut open, mut refuted) = (Vec::new(), Vec::new());
        for option in options {
            let (list, needs) = match option {
                Self::Met => return Self::Met,
                Self::Open(needs) => (&mut open, needs),
                Self::Refuted(needs) => (&mut refuted, needs),
            };
            if list.len() <= MAX_SHOWN && !list.contains(&needs) {
                list.push(needs);
            }
        }
        let listed = |mut list: Vec<String>| {
            list.iter_mut()
                .skip(MAX_SHOWN)
                .for_each(|more| "others".clone_into(more));
            list.join(" or ")
        };
        match (open.is_empty(), refuted.is_empty()) {
            (true, true) => Self::Met,
            (true, false) => Self::Refuted(listed(refuted)),
            (false, _) => Self::Open(listed(open)),
        }
    }
}

pub(super) fn system_of(key: &str) -> Option<usize> {
    let is = |words: &[&str]| key.split('_').any(|word| words.contains(&word));
    // Android is a Linux to some CVEs and not to others, so it excludes only the rest.
    SYSTEMS
        .iter()
        .position(|words| is(words))
        .or(is(&["android"]).then_some(LINUX))
}

/// What the user runs the product on, such as `ubuntu, jdk 17`.
#[derive(Default)]
pub struct Platforms {
    named: Vec<Platform>,
    /// That of the product itself, as a CPE name's `sw_edition` has it.
    pub(super) edition: Option<String>,
}

struct Platform {
    /// With and without its version, as `windows 10` is a product of its own.
    keys: [String; 2],
    /// Java 8 is also 1.8.
    versions: Vec<Installed>,
}

fn platform_key(name: &str) -> String {
    let key = name_key(name);
    Vec::from_iter(key.split('_').map(|word| {
        if matches!(word, "java" | "openjdk") {
            "jdk"
        } else {
            word
        }
    }))
    .join("_")
}

impl Platforms {
    pub fn new(typed: &str) -> Self {
        let platform = |text: &str| {
            let attributes: Vec<&str> = super::cpe::attributes(text).skip(2).take(2).collect();
            let (name, version) = match attributes[..] {
                [product, version] => (product, version),
                [product] => (product, ""),
                _ => text
                    .rsplit_once(' ')
                    .filter(|(_, last)| last.starts_with(|c: char| c.is_ascii_digit()))
                    .unwrap_or((text, "")),
            };
            let keys = [format!("{name} {version}").as_str(), name].map(platform_key);
            let is_java = keys[1].ends_with("jdk") || keys[1].ends_with("jre");
            let old_form = (is_java && matches!(version, "5" | "6" | "7" | "8"))
                .then(|| format!("1.{version}"));
            Platform {
                keys,
                versions: [version]
                    .into_iter()
                    .chain(old_form.as_deref())
                    .filter_map(Installed::parse)
                    .collect(),
            }
        };
        let named = typed
            .split([',', ';'])
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(platform)
            .collect();
        Self {
            named,
            edition: None,
        }
    }

    pub fn in_edition(self, edition: Option<String>) -> Self {
        Self { edition, ..self }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.named.is_empty()
    }

    /// Only another system, or another version of the same platform, refutes a need. `linux` says
    /// nothing about `jdk`.
    pub(super) fn against(&self, vendor: &str, product: &str, range: &Range) -> Condition {
        let name = [vendor, product]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(":")
            .replace('\\', "");
        let needs = if range.contains(None, true) == Ok(true) {
            name
        } else {
            format!("{name} {range}")
        };
        let (key, whole) = (
            platform_key(product),
            platform_key(&format!("{vendor} {product}")),
        );
        let system = system_of(&key);
        let mut is_refuted = false;
        for platform in &self.named {
            let is_named = |its: &String| {
                *its == key || *its == whole || key.strip_suffix("_linux") == Some(its)
            };
            let its_system = system_of(&platform.keys[0]);
            let is_android = platform.keys[1] == "android";
            if platform.keys.iter().any(is_named)
                || system.is_some()
                    && its_system == system
                    && !is_android
                    && WHOLE_SYSTEMS.contains(&key.as_str())
            {
                // Ubuntu's version is not the kernel's.
                let versions = platform
                    .versions
                    .iter()
                    .filter(|_| is_named(&platform.keys[1]))
                    .map(Some);
                let versions = Vec::from_iter(versions);
                let verdict = |version: &Option<&Installed>| match range.contains(*version, true) {
                    Ok(true) => Condition::Met,
                    Ok(false)
                        if !version.is_some_and(|version| range.ends_within(&version.text)) =>
                    {
                        Condition::Refuted(needs.clone())
                    }
                    _ => Condition::Open(needs.clone()),
                };
                match Condition::any(
                    if versions.is_empty() {
                        &[None]
                    } else {
                        &versions[..]
                    }
                    .iter()
                    .map(verdict),
                ) {
                    Condition::Refuted(_) => is_refuted = true,
                    other => return other,
                }
            }
        }
        let systems: Vec<usize> = self
            .named
            .iter()
            .filter_map(|platform| system_of(&platform.keys[0]))
            .collect();
        is_refuted |=
            system.is_some_and(|system| !systems.is_empty() && !systems.contains(&system));
        if is_refuted {
            Condition::Refuted(needs)
        } else {
            Condition::Open(needs)
        }
    }
}
