//! Go's own releases, which are named in another way than its modules.

/// Go's standard library, as OSV names it.
pub const STDLIB: &str = "stdlib";
/// The `go` command, the compiler and the linker, as OSV names them.
pub const TOOLCHAIN: &str = "toolchain";
/// This ends a version that names a line of releases, such as `1.20.x`, and no single one.
pub const ANY_PATCH: &str = ".x";

/// Returns OSV's name for what a tool has listed as this Go package, or `None` if it is a module
/// and no part of Go itself.
pub fn part_of_go(name: &str, version: &str) -> Option<&'static str> {
    let first_element = name.split('/').next().unwrap_or(name);
    match name {
        STDLIB | "std" | "go" => Some(STDLIB),
        TOOLCHAIN | "cmd" | "golang.org/toolchain" => Some(TOOLCHAIN),
        _ if first_element == "cmd" => Some(TOOLCHAIN),
        // A module's path starts with a host name, so this is a package of the library, such as
        // `net/http`.
        _ if !first_element.contains('.') && version.starts_with("go") => Some(STDLIB),
        _ => None,
    }
}

/// Converts a release of Go to the form of its advisories: `go1.24rc1` is `1.24.0-rc.1`. What a
/// build adds, such as `-X:nodwarf5` or a vendor's name, is left off. Returns `None` if the text
/// names no release.
pub fn as_semver(version: &str) -> Option<String> {
    // The go command downloads a toolchain as the module version `v0.0.1-go1.21.0.linux-amd64`.
    let version = version
        .trim_start_matches('v')
        .trim_start_matches("0.0.1-")
        .trim_start_matches("go");
    let (numbers, rest) = split_where(version, |c| !c.is_ascii_digit() && c != '.');
    if numbers.ends_with('.') && rest == "x" {
        return Some(version.to_owned());
    }
    let mut numbers: Vec<&str> = numbers.split_terminator('.').collect();
    if !(2..=3).contains(&numbers.len()) {
        return None;
    }
    numbers.resize(3, "0");
    let release = numbers.join(".");
    for stage in ["alpha", "beta", "rc"] {
        let Some(after_stage) = rest.trim_start_matches('-').strip_prefix(stage) else {
            continue;
        };
        let (number, _) = split_where(after_stage.trim_start_matches('.'), |c| !c.is_ascii_digit());
        if !number.is_empty() {
            return Some(format!("{release}-{stage}.{number}"));
        }
    }
    Some(release)
}

/// Converts a version of the advisories to the name that the `go` command takes: `1.24.0-rc.1` is
/// `go1.24rc1`.
pub fn as_toolchain_name(semver: &str) -> String {
    match semver.split_once('-') {
        Some((release, stage)) => format!(
            "go{}{}",
            release.trim_end_matches(".0"),
            stage.replace('.', "")
        ),
        None => format!("go{semver}"),
    }
}

/// Splits a text before the first character that passes `is_end`.
fn split_where(text: &str, is_end: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_release_is_one_version() {
        for (written, expected) in [
            ("go1.21.5", Some("1.21.5")),
            ("go1.20", Some("1.20.0")),
            ("go1.24rc1", Some("1.24.0-rc.1")),
            ("1.19beta2", Some("1.19.0-beta.2")),
            ("v1.24.0-rc.2", Some("1.24.0-rc.2")),
            ("v1.26.0-X:nodwarf5", Some("1.26.0")),
            ("go1.25rc3 X:boringcrypto", Some("1.25.0-rc.3")),
            ("go1.22.1-rcbuild", Some("1.22.1")),
            ("v0.0.1-go1.21.0.linux-amd64", Some("1.21.0")),
            ("1.20.x", Some("1.20.x")),
            ("devel go1.23-abcdef", None),
        ] {
            assert_eq!(as_semver(written).as_deref(), expected, "{written}");
        }
        assert_eq!(
            ["1.24.0-rc.1", "1.24.10"].map(as_toolchain_name),
            ["go1.24rc1", "go1.24.10"]
        );
    }
}
