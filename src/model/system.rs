//! One release of a distribution, and the ways in which files and people name it.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{
    Ecosystem,
    ecosystem::{Distribution, UpdateStream},
};

const MAX_NAME_CHARACTERS: usize = 60;

/// A release of a distribution whose advisories can be matched. Two lines of one distribution are
/// never equal, so that their advisories never mix.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct System {
    #[serde(deserialize_with = "only_a_distribution")]
    ecosystem: Ecosystem,
    line: String,
    /// Red Hat keeps updating some point releases, such as `9.2`, beside the line.
    point_release: Option<String>,
}

/// Why it is not known whose advisories are about a system's packages.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnknownSystem {
    #[error("nothing says which distribution and release it is of")]
    NotStated,
    #[error("the advisories of {0} are not read")]
    Unsupported(String),
    #[error("nothing says which numbered release of {0} it is of")]
    NoRelease(Ecosystem),
}

/// A system, or the reason why it is not known.
pub type StatedSystem = Result<System, UnknownSystem>;

fn only_a_distribution<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Ecosystem, D::Error> {
    let ecosystem = Ecosystem::deserialize(deserializer)?;
    match ecosystem.distribution() {
        Some(_) => Ok(ecosystem),
        None => Err(de::Error::custom(format!("{ecosystem} is no distribution"))),
    }
}

fn distributions() -> impl Iterator<Item = (Ecosystem, &'static Distribution)> {
    let all = Ecosystem::ALL.iter();
    all.filter_map(|&ecosystem| Some((ecosystem, ecosystem.distribution()?)))
}

impl System {
    /// Reads the `ID` and the `VERSION_ID` of an `os-release` file. A derivative such as Linux Mint
    /// builds packages of its own, and so is not taken for the distribution that it is like.
    pub fn of_os_release(id: &str, version: &str) -> StatedSystem {
        match distributions().find(|(_, distribution)| distribution.has_id(id)) {
            Some((ecosystem, _)) => Self::new(ecosystem, version),
            None if id.is_empty() => Err(UnknownSystem::NotStated),
            None => Err(UnknownSystem::Unsupported(
                id.chars().take(MAX_NAME_CHARACTERS).collect(),
            )),
        }
    }

    fn new(ecosystem: Ecosystem, version: &str) -> StatedSystem {
        let line = ecosystem
            .distribution()
            .and_then(|distribution| (distribution.line_of)(version))
            .ok_or(UnknownSystem::NoRelease(ecosystem))?;
        let has_point_release = ecosystem == Ecosystem::RedHat && version != line;
        Ok(Self {
            ecosystem,
            line,
            point_release: has_point_release.then(|| version.to_owned()),
        })
    }

    /// Finds the system in a text such as `Ubuntu 22.04.3 LTS, jdk 17`, `debian-12` or `bookworm`.
    pub fn of_typed(text: &str) -> StatedSystem {
        let mut reason = UnknownSystem::NotStated;
        for part in text.to_lowercase().split([',', ';']) {
            match Self::of_lower_case_name(part) {
                Ok(system) => return Ok(system),
                Err(UnknownSystem::NotStated) => {}
                Err(other) => reason = other,
            }
        }
        Err(reason)
    }

    fn of_lower_case_name(text: &str) -> StatedSystem {
        let version_start = text.find(|c: char| c.is_ascii_digit());
        let (name, rest) = text.split_at(version_start.unwrap_or(text.len()));
        let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
        let named = distributions().find(|(_, distribution)| {
            let mut ids = distribution.ids.iter();
            ids.any(|id| letters.starts_with(id)) && !letters.contains("micro")
        });
        let words = || text.split(|c: char| !c.is_ascii_alphabetic());
        // Debian's testing calls itself `trixie/sid`, and has not all the fixes of `trixie`.
        let is_unreleased = words().any(|word| word == "sid");
        let by_code_name = distributions().find_map(|(ecosystem, distribution)| {
            let mut code_names = distribution.code_names.iter();
            let (_, line) = code_names.find(|(name, _)| words().any(|word| word == *name))?;
            Some((ecosystem, *line)).filter(|_| !is_unreleased)
        });
        match (named, by_code_name) {
            (Some((ecosystem, _)), Some((owner, line)))
                if rest.is_empty() && owner == ecosystem =>
            {
                Self::new(ecosystem, line)
            }
            (Some((ecosystem, _)), _) => {
                let rest = rest
                    .replace(" sp", ".")
                    .replace("-sp", ".")
                    .replace("sp", ".");
                let mut words =
                    rest.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c));
                Self::new(
                    ecosystem,
                    words.next().unwrap_or_default().trim_end_matches('.'),
                )
            }
            (None, Some((ecosystem, line))) if rest.is_empty() => Self::new(ecosystem, line),
            (None, _) => Err(UnknownSystem::NotStated),
        }
    }

    /// Reads the `ecosystem` of an OSV record, which is also what `Display` writes. Returns the
    /// system with the stream of updates that is meant.
    pub fn of_osv(text: &str) -> Option<(Self, UpdateStream)> {
        let ecosystem = Ecosystem::from_osv(text)?;
        let release = text.split_once(':').map_or("", |(_, release)| release);
        let stream = (ecosystem.distribution()?.stream_of)(release)?;
        let system = Self {
            ecosystem,
            line: stream.line.clone(),
            point_release: None,
        };
        Some((system, stream))
    }

    /// Returns the stream of updates that an advisory's `ecosystem` names, if this system can have it.
    pub fn stream_named(&self, osv_ecosystem: &str) -> Option<UpdateStream> {
        let (named, stream) = Self::of_osv(osv_ecosystem)?;
        let is_on_point_release =
            stream.point_release.is_none() || stream.point_release == self.point_release;
        (self.is_on_line_of(&named) && is_on_point_release).then_some(stream)
    }

    /// Returns whether the two differ in no more than their point releases.
    pub fn is_on_line_of(&self, other: &Self) -> bool {
        self.ecosystem == other.ecosystem && self.line == other.line
    }

    pub fn ecosystem(&self) -> Ecosystem {
        self.ecosystem
    }

    /// Returns the release as far as advisories tell releases apart. It is empty for a rolling one.
    pub fn line(&self) -> &str {
        &self.line
    }

    pub fn distribution(&self) -> &'static Distribution {
        let distribution = self.ecosystem.distribution();
        distribution.expect("a system is only made of a distribution")
    }

    /// Returns the name for a sentence, such as `Ubuntu 22.04`.
    pub fn label(&self) -> String {
        let label = format!("{} {}", self.distribution().label, self.line);
        label.trim_end().to_owned()
    }
}

/// Writes the system as OSV does, such as `Ubuntu:22.04:LTS`.
impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.distribution().osv_release)(&self.line).as_str() {
            "" => write!(f, "{}", self.ecosystem),
            release => write!(f, "{}:{release}", self.ecosystem),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(system: StatedSystem) -> String {
        system.map_or_else(|reason| reason.to_string(), |system| system.to_string())
    }

    #[test]
    fn os_release_gives_the_name_that_advisories_have() {
        for (id, version, expected) in [
            ("debian", "12", "Debian:12"),
            ("ubuntu", "22.04", "Ubuntu:22.04:LTS"),
            ("ubuntu", "25.04", "Ubuntu:25.04"),
            ("alpine", "3.20.2", "Alpine:v3.20"),
            ("rhel", "9.2", "Red Hat:enterprise_linux:9"),
            ("rocky", "8.10", "Rocky Linux:8"),
            ("mariner", "2.0", "Azure Linux:2"),
            ("sles_sap", "15.5", "SUSE:Linux Enterprise Server 15 SP5"),
            ("sles", "12", "SUSE:Linux Enterprise Server 12"),
            ("opensuse-leap", "15.6", "openSUSE:Leap 15.6"),
            ("opensuse-tumbleweed", "20260101", "openSUSE:Tumbleweed"),
            ("wolfi", "20230201", "Wolfi"),
        ] {
            let system = System::of_os_release(id, version).unwrap();
            assert_eq!(system.to_string(), expected);
            assert!(system.stream_named(expected).is_some(), "{expected}");
        }
    }

    #[test]
    fn a_release_is_never_guessed() {
        for (id, version, expected) in [
            ("debian", "", "which numbered release of Debian"),
            ("alpine", "3.21.0_alpha20240807", "which numbered release"),
            (
                "linuxmint",
                "21.3",
                "the advisories of linuxmint are not read",
            ),
            ("", "12", "which distribution and release"),
        ] {
            let text = written(System::of_os_release(id, version));
            assert!(text.contains(expected), "{text}");
        }
    }

    #[test]
    fn a_system_is_found_as_people_and_tools_write_it() {
        for (typed, expected) in [
            ("jdk 17, Ubuntu 22.04.3 LTS", "Ubuntu:22.04:LTS"),
            ("Debian GNU/Linux 12 (bookworm)", "Debian:12"),
            ("debian-12.4", "Debian:12"),
            ("bookworm-slim", "Debian:12"),
            ("ubuntu jammy", "Ubuntu:22.04:LTS"),
            ("Alpine Linux v3.20", "Alpine:v3.20"),
            ("rhel9", "Red Hat:enterprise_linux:9"),
            ("Rocky Linux release 9.3 (Blue Onyx)", "Rocky Linux:9"),
            ("SLES 15 SP5", "SUSE:Linux Enterprise Server 15 SP5"),
            ("openSUSE Tumbleweed", "openSUSE:Tumbleweed"),
        ] {
            assert_eq!(written(System::of_typed(typed)), expected, "{typed}");
        }
        for typed in [
            "ubuntu",
            "ubuntu 22",
            "Debian trixie/sid",
            "linuxmint 21 jammy",
            "jdk 17",
        ] {
            assert!(System::of_typed(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_system_has_only_the_streams_of_its_own_release() {
        // The last column says whether the stream needs a subscription.
        for (typed, named, expected) in [
            ("debian 12", "Debian:11", None),
            ("debian 12", "Ubuntu:12.04:LTS", None),
            ("ubuntu 20.04", "Ubuntu:Pro:20.04:LTS", Some(true)),
            ("ubuntu 20.04", "Ubuntu:Pro:FIPS:20.04:LTS", None),
            ("ubuntu 22.04", "Ubuntu:Pro:22.04:LTS:Realtime:Kernel", None),
            ("ubuntu 26.04", "Ubuntu:26.04", Some(false)),
            (
                "rhel 9.2",
                "Red Hat:enterprise_linux:9::baseos",
                Some(false),
            ),
            ("rhel 9.2", "Red Hat:rhel_eus:9.2::appstream", Some(true)),
            ("rhel 9.4", "Red Hat:rhel_eus:9.2::appstream", None),
            ("rhel 9.2", "Red Hat:openstack:9::el7", None),
            ("rhel 10.0", "Red Hat:enterprise_linux:10.1", Some(false)),
            (
                "sles 15.5",
                "SUSE:Linux Enterprise Module for Python 3 15 SP5",
                Some(false),
            ),
            (
                "sles 15.5",
                "SUSE:Linux Enterprise Server 15 SP5-LTSS",
                Some(true),
            ),
            ("sles 15.5", "SUSE:Linux Enterprise Server 15", None),
        ] {
            let stream = System::of_typed(typed).unwrap().stream_named(named);
            let needs_subscription = stream.map(|stream| stream.needs_subscription);
            assert_eq!(needs_subscription, expected, "{typed}: {named}");
        }
    }
}
