//! Windows, whose build number says which release, and so which of NVD's products, it is.

use super::{Name, line::Numbers};

const VENDOR: &str = "microsoft";

/// The releases that have one build number.
struct Build {
    /// What stands before the build number in a full version.
    kernel: [u64; 2],
    number: u64,
    /// NVD's product for desktops, which is empty if there is none.
    desktop: &'static str,
    /// NVD's product for servers, which is empty if there is none.
    server: &'static str,
}

impl Build {
    fn is_named(&self, release: &str) -> bool {
        let own = self.desktop.get("windows_10_".len()..).unwrap_or_default();
        self.kernel == [10, 0] && own.eq_ignore_ascii_case(release)
    }
}

const fn nt10(number: u64, desktop: &'static str, server: &'static str) -> Build {
    Build {
        kernel: [10, 0],
        number,
        desktop,
        server,
    }
}

const fn nt6(minor: u64, number: u64, desktop: &'static str, server: &'static str) -> Build {
    Build {
        kernel: [6, minor],
        number,
        desktop,
        server,
    }
}

/// From Microsoft's release information for Windows 10, Windows 11 and Windows Server.
const BUILDS: [Build; 26] = [
    nt6(0, 6003, "windows_vista", "windows_server_2008"),
    nt6(1, 7601, "windows_7", "windows_server_2008"),
    nt6(2, 9200, "windows_8", "windows_server_2012"),
    nt6(3, 9600, "windows_8_1", "windows_server_2012"),
    nt10(10240, "windows_10_1507", ""),
    nt10(10586, "windows_10_1511", ""),
    nt10(14393, "windows_10_1607", "windows_server_2016"),
    nt10(15063, "windows_10_1703", ""),
    nt10(16299, "windows_10_1709", "windows_server_1709"),
    nt10(17134, "windows_10_1803", "windows_server_1803"),
    nt10(17763, "windows_10_1809", "windows_server_2019"),
    nt10(18362, "windows_10_1903", "windows_server_1903"),
    nt10(18363, "windows_10_1909", "windows_server_1909"),
    nt10(19041, "windows_10_2004", "windows_server_2004"),
    nt10(19042, "windows_10_20h2", "windows_server_20h2"),
    nt10(19043, "windows_10_21h1", ""),
    nt10(19044, "windows_10_21h2", ""),
    nt10(19045, "windows_10_22h2", ""),
    nt10(20348, "", "windows_server_2022"),
    nt10(22000, "windows_11_21h2", ""),
    nt10(22621, "windows_11_22h2", ""),
    nt10(22631, "windows_11_23h2", ""),
    nt10(25398, "", "windows_server_2022_23h2"),
    nt10(26100, "windows_11_24h2", "windows_server_2025"),
    nt10(26200, "windows_11_25h2", ""),
    nt10(28000, "windows_11_26h1", ""),
];

/// Besides numbers, only these words follow "Windows" in the name of the system itself.
const SYSTEM_WORDS: [&str; 14] = [
    "server",
    "version",
    "home",
    "pro",
    "professional",
    "enterprise",
    "education",
    "standard",
    "datacenter",
    "essentials",
    "core",
    "edition",
    "ltsc",
    "r2",
];

/// The release that a name and a build number stand for.
pub struct WindowsRelease {
    pub name: Name,
    /// The version in full, as records have it.
    pub version: String,
}

/// Finds the release by its build number, as in `17763.5000` or `10.0.17763.5000`. Returns `None`
/// if the name is not that of Windows, or if the build is not known.
pub fn release_of(name: &Name, version: &str) -> Option<WindowsRelease> {
    let words = words_after_windows(name)?;
    let numbers = Numbers::of(version);
    let (build, revision) = match build_in_full_version(&numbers) {
        Some(build) => (build, numbers.at(3)),
        None => {
            let build = BUILDS.iter().find(|build| build.number == numbers.at(0))?;
            (build, numbers.at(1))
        }
    };
    let is_server = words.contains(&"server") && !build.server.is_empty();
    let product = if is_server || build.desktop.is_empty() {
        build.server
    } else {
        build.desktop
    };
    let [major, minor] = build.kernel;
    Some(WindowsRelease {
        name: Name::of_cpe(VENDOR, product),
        version: format!("{major}.{minor}.{}.{revision}", build.number),
    })
}

/// Finds the release that was given in place of a version, as in `Windows 11` and `23H2`.
pub fn release_named(name: &Name, version: &str) -> Option<Name> {
    let mut words = words_after_windows(name)?;
    words.retain(|word| *word == "server" || !SYSTEM_WORDS.contains(word));
    let release = Name::of_cpe(VENDOR, &format!("windows {} {version}", words.join(" ")));
    is_release(&release).then_some(release)
}

/// Returns the whole name if its end was given in place of a version, as in `Windows` and `10`, or
/// `Windows Server` and `2008 R2 SP1`. Such a text says nothing about the build.
pub fn name_with_version(name: &Name, version: &str) -> Option<Name> {
    let words = words_after_windows(name)?;
    let version = super::name_key(version);
    let parts: Vec<&str> = version
        .split('_')
        .filter(|part| !part.starts_with("sp"))
        .collect();
    let product = match (&words[..], &parts[..]) {
        ([], ["10" | "11"]) => format!("windows {}", parts[0]),
        (["server"], [year, "r2"]) if year.len() == 4 => format!("windows server {year} r2"),
        (["server"], [year]) if year.len() == 4 && year.starts_with("20") => {
            format!("windows server {year}")
        }
        _ => return None,
    };
    Some(Name::of_cpe(&name.vendor, &product))
}

/// Returns whether a name is NVD's for one release of Windows.
pub fn is_release(name: &Name) -> bool {
    let is_named = |build: &Build| [build.desktop, build.server].contains(&name.product.as_str());
    name.vendor == VENDOR && BUILDS.iter().any(is_named)
}

/// Returns `windows_10` for `windows_10_1809`. NVD files older CVEs there, with the release as their
/// version.
pub fn general_name(release: &Name) -> Option<Name> {
    let (general, _) = release.product.rsplit_once('_')?;
    matches!(general, "windows_10" | "windows_11").then(|| Name::of_cpe(VENDOR, general))
}

/// Returns whether a text is the name of a release of Windows 10 or 11, such as `1809` or `22H2`.
pub fn is_release_name(text: &str) -> bool {
    text.len() == "1809".len() && BUILDS.iter().any(|build| build.is_named(text))
}

/// Returns whether the installed version is of the release that a record has as its version, or `None`
/// if one of the two is not Windows's.
pub fn is_of_release(release: &str, installed: &str) -> Option<bool> {
    if !is_release_name(release) {
        return None;
    }
    if is_release_name(installed) {
        return Some(release.eq_ignore_ascii_case(installed));
    }
    Some(build_in_full_version(&Numbers::of(installed))?.is_named(release))
}

/// Returns whether a version is a full build of a known release, such as `10.0.17763.5000`.
pub fn is_build(version: &str) -> bool {
    build_in_full_version(&Numbers::of(version)).is_some()
}

/// Returns whether two versions are builds of different releases of Windows. Neither is then an
/// update of the other, however their numbers compare.
pub fn are_different_releases(left: &str, right: &str) -> bool {
    let build_of = |version| build_in_full_version(&Numbers::of(version)).map(|build| build.number);
    match build_of(right) {
        // A release's name says nothing of builds.
        None if is_release_name(right) => build_of(left).is_some(),
        Some(right) => build_of(left).is_some_and(|left| left != right),
        None => false,
    }
}

fn build_in_full_version(numbers: &Numbers) -> Option<&'static Build> {
    let kernel = [numbers.at(0), numbers.at(1)];
    BUILDS
        .iter()
        .find(|build| build.kernel == kernel && build.number == numbers.at(2))
}

/// Returns the words after "Windows", if the name is that of the system and not of a program for it.
fn words_after_windows(name: &Name) -> Option<Vec<&str>> {
    if !name.vendor.is_empty() && !name.vendor.starts_with(VENDOR) {
        return None;
    }
    let mut words = name.product.split('_').skip_while(|word| *word == VENDOR);
    if words.next()? != "windows" {
        return None;
    }
    let words: Vec<&str> = words.collect();
    let is_of_system =
        |word: &&str| SYSTEM_WORDS.contains(word) || word.starts_with(|c: char| c.is_ascii_digit());
    words.iter().all(is_of_system).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_build_number_says_which_release_it_is() {
        for (name, version, expected) in [
            (
                "Windows Server 2019",
                "17763.5000",
                "windows_server_2019 10.0.17763.5000",
            ),
            (
                "Windows 10 Pro",
                "10.0.17763.5000",
                "windows_10_1809 10.0.17763.5000",
            ),
            (
                "Microsoft Windows 11",
                "10.0.22631.3000",
                "windows_11_23h2 10.0.22631.3000",
            ),
            ("Windows", "20348.1", "windows_server_2022 10.0.20348.1"),
            (
                "Windows Server 2012 R2",
                "9600.2",
                "windows_server_2012 6.3.9600.2",
            ),
            ("Windows Defender", "10.0.22631.1", ""),
            ("Windows 11", "10.0.12345.1", ""),
        ] {
            let release = release_of(&Name::of_cpe("", name), version);
            let found = release.map(|found| format!("{} {}", found.name.product, found.version));
            assert_eq!(found.unwrap_or_default(), expected);
        }
    }

    #[test]
    fn only_two_known_builds_are_different_releases() {
        assert!(are_different_releases("10.0.22631.1", "10.0.20348.9"));
        assert!(!are_different_releases("10.0.20348.1", "10.0.20348.9"));
        assert!(!are_different_releases("10.0.0", "10.0.20348.9"));
        assert!(!are_different_releases("10.0.1600.22", "10.0.6000.29"));
    }
}
