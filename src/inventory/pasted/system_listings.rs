//! Reads single lines of `dpkg -l`, `apt list --installed`, `rpm -qa` and `apk list -I`.

use crate::{
    inventory::{Component, Origin},
    model::ecosystem::PackageFormat::{Apk, Deb, Rpm},
};

const HEADER_STARTS: [&str; 6] = [
    "Desired=Unknown/",
    "| Status=Not/",
    "|/ Err?=",
    "||/ Name",
    "Listing...",
    "WARNING: apt does not have a stable CLI",
];
const RPM_ARCHITECTURES: [&str; 11] = [
    "noarch",
    "x86_64",
    "x86_64_v2",
    "i386",
    "i586",
    "i686",
    "aarch64",
    "armv7hl",
    "ppc64le",
    "s390x",
    "(none)",
];

/// What a line of a package manager's listing is.
pub enum ListingLine {
    Package(Box<Component>),
    /// A header, a package that has been removed, or one of rpm's keys.
    NamesNothing,
}

/// Returns `None` for a line of any other form.
pub fn read(line: &str) -> Option<ListingLine> {
    if HEADER_STARTS.iter().any(|start| line.starts_with(start)) || line.starts_with("gpg-pubkey-")
    {
        return Some(ListingLine::NamesNothing);
    }
    let words: Vec<&str> = line.split_whitespace().take(8).collect();
    let component = of_dpkg(&words)
        .or_else(|| of_apt(&words))
        .or_else(|| of_rpm(&words))
        .or_else(|| of_apk(&words))?;
    Some(match component.origin {
        Origin::Own => ListingLine::NamesNothing,
        _ => ListingLine::Package(Box::new(component)),
    })
}

fn starts_with_digit(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

/// dpkg and apt print a version whole, with its epoch.
fn deb_package(name: &str, version: &str) -> Component {
    Component::installed(Deb, name, Some(version))
        .with_system_package(|package| package.states_epoch = true)
}

/// Reads `ii  libc6:amd64  2.36-9  amd64  GNU C Library`. The first letter is what is wanted of the
/// package, and the second its state.
fn of_dpkg(words: &[&str]) -> Option<Component> {
    let [status, name, version, rest @ ..] = words else {
        return None;
    };
    let [b'u' | b'i' | b'h' | b'r' | b'p', state] = *status.trim_end_matches('R').as_bytes() else {
        return None;
    };
    // "in" and "hi" may also start a sentence.
    let is_row = b"incUFHWt".contains(&state)
        && (starts_with_digit(version) || *version == "<none>")
        && (*status == "ii" || rest.first().is_some_and(|word| is_deb_architecture(word)));
    let mut component = deb_package(name.split(':').next()?, version);
    if let [_architecture, "Source:", source, version] = rest {
        component = component.built_from(&format!("{source} {version}"));
    }
    if b"nc".contains(&state) {
        component.origin = Origin::Own;
    }
    is_row.then_some(component)
}

fn is_deb_architecture(word: &str) -> bool {
    let starts = [
        "amd64", "arm", "i386", "ppc64", "s390x", "riscv64", "mips", "<none>",
    ];
    word == "all" || starts.iter().any(|start| word.starts_with(start))
}

/// Reads `libc6/stable,now 2.36-9 amd64 [installed,automatic]`.
fn of_apt(words: &[&str]) -> Option<Component> {
    let [name, version, _architecture, state, ..] = words else {
        return None;
    };
    let (name, _suites) = name.split_once('/')?;
    match *state {
        "[residual-config]" => Some(deb_package(name, version).with_origin(Origin::Own)),
        _ => state
            .starts_with("[installed")
            .then(|| deb_package(name, version)),
    }
}

/// Splits `NAME-VERSION-RELEASE` into the name and the rest.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let (hyphen, _) = text.rmatch_indices('-').nth(1)?;
    Some((&text[..hyphen], &text[hyphen + 1..]))
}

/// Reads `glibc-2.34-28.el9_0.x86_64`, which may have the name of its source rpm after it.
fn of_rpm(words: &[&str]) -> Option<Component> {
    let (package, architecture) = words.first()?.rsplit_once('.')?;
    let (name, version) =
        split_name(package).filter(|_| RPM_ARCHITECTURES.contains(&architecture))?;
    let component = Component::installed(Rpm, name, Some(version));
    match words[1..] {
        [] | ["(none)"] => Some(component),
        [source] if source.ends_with(".rpm") => Some(component.built_from(source)),
        _ => None,
    }
}

/// Reads `libssl3-3.3.1-r0 x86_64 {openssl} (Apache-2.0) [installed]`, or only its first word.
fn of_apk(words: &[&str]) -> Option<Component> {
    let (name, version) = split_name(words.first()?)?;
    if !starts_with_digit(version) || !Apk.has_revision(version) {
        return None;
    }
    let component = Component::installed(Apk, name, Some(version));
    match words[1..] {
        [] => Some(component),
        [_architecture, origin, ..] => {
            Some(component.built_from(origin.strip_prefix('{')?.strip_suffix('}')?))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_its_package_and_the_source_if_it_has_one() {
        for (line, expected) in [
            (
                "ii  libc6:amd64   2.36-9   amd64   GNU C Library",
                "deb libc6 2.36-9",
            ),
            (
                "hi  anvil 1:2-1 all Source: forge (2.0-1)",
                "deb anvil 1:2-1 of forge 2.0-1",
            ),
            ("iU  anvil 1-1 arm64 Half installed", "deb anvil 1-1"),
            ("rc  anvil 1-1 amd64 Removed", "nothing"),
            ("||/ Name  Version  Architecture Description", "nothing"),
            (
                "anvil/jammy,now 1-1 amd64 [installed,upgradable to: 1-2]",
                "deb anvil 1-1",
            ),
            ("anvil-libs-3.0-7.el9.x86_64", "rpm anvil-libs 3.0-7.el9"),
            ("a-b-1:3-7.noarch a-3-7.src.rpm", "rpm a-b 1:3-7 of a 3-7"),
            ("gpg-pubkey-3abb34f8-5ffd890e", "nothing"),
            (
                "lib-a-3.3_p1-r0 x86_64 {a} (MIT) [installed]",
                "apk lib-a 3.3_p1-r0 of a 3.3_p1-r0",
            ),
            ("in nginx 1.18.0 there is a flaw", "other"),
            ("nginx-1.18.0", "other"),
        ] {
            let described = match read(line) {
                Some(ListingLine::Package(component)) => {
                    let package = component.system_package.unwrap();
                    let source = package
                        .source
                        .map(|source| format!(" of {} {}", source.name, source.version));
                    let version = component.version.unwrap();
                    format!(
                        "{} {} {version}{}",
                        package.format.purl_type(),
                        component.name,
                        source.unwrap_or_default()
                    )
                }
                Some(ListingLine::NamesNothing) => "nothing".to_owned(),
                None => "other".to_owned(),
            };
            assert_eq!(described, expected, "{line}");
        }
    }
}
