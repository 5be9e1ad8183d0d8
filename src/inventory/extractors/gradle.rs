//! Reads `gradle.lockfile`, and Gradle's older lock files, of which each configuration has one.

use super::{Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory,
        error::ReadError,
        limits::Syntax,
        lines::{has_line, is_comment, numbered_lines},
        manifests::Manifest,
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "gradle.lockfile";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Maven),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &["*.lockfile"],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: &[Manifest::unparsed(
            &["build.gradle", "build.gradle.kts"],
            &[
                "gradle/verification-metadata.xml",
                "../gradle/verification-metadata.xml",
                "../../gradle/verification-metadata.xml",
            ],
            WRITE_LOCKS,
        )],
        read,
        upgrade: Some(upgrade),
    }),
};

/// It writes nothing unless the build has `dependencyLocking { lockAllConfigurations() }`.
const WRITE_LOCKS: &str = "./gradlew dependencies --write-locks";
const HEADER: &str = "# This is a Gradle generated file";
/// How the last line starts, which lists the configurations that have no dependencies.
const LAST_LINE: &str = "empty=";

fn sniff(text: &str) -> bool {
    // `empty==` pins a Python package of that name.
    has_line(text, HEADER) || has_line(text, LAST_LINE) && !has_line(text, "empty==")
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![
        upgrade.by_hand("the build script"),
        format!("./gradlew dependencies --update-locks {}", upgrade.name),
    ]
}

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let mut inventory = Inventory::default();
    for (number, line) in numbered_lines(text) {
        if is_comment(line) || line.trim_start().starts_with(LAST_LINE) {
            continue;
        }
        let (coordinates, configurations) = line.split_once('=').unwrap_or((line, ""));
        let is_of_tests = |name: &str| name.starts_with("test") || name.contains("Test");
        match coordinates.trim().rsplit_once(':') {
            Some((name, version)) if name.contains(':') => {
                let package = Component::package(Ecosystem::Maven, name, Some(version));
                inventory
                    .push(package.for_development_if(configurations.split(',').all(is_of_tests)));
            }
            _ => {
                let expected = "group:artifact:version=configurations";
                return Err(ReadError::BadLine { number, expected });
            }
        }
    }
    let is_generated = text.contains(HEADER) || HEADER.starts_with(text.trim());
    // The older files have other names, no `=`, and no line that marks their end.
    let is_current_layout = text.contains('=') || neighbours.own_name().ends_with(NAME);
    if is_generated && is_current_layout && !text.contains(LAST_LINE) {
        return Err(ReadError::CutShort);
    }
    Ok(inventory)
}

#[cfg(test)]
mod tests {
    use super::HEADER;
    use crate::inventory::extractors::tests::*;

    #[test]
    fn both_layouts_are_read() {
        let current = format!("{HEADER}\norg.us:leaf:1.0=compile,runtime\nempty=test\n");
        check("gradle.lockfile", &current, &["org.us:leaf 1.0"]);
        check_sniffed(&current, "gradle.lockfile");
        let older = format!("{HEADER}\norg.us:leaf:1.0\n");
        check("compileClasspath.lockfile", &older, &["org.us:leaf 1.0"]);
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        for (lines, message) in [
            ("", "it is cut short"),
            ("org.us:leaf:1.0=compile", "it is cut short"),
            ("org.us:le", "line 2 is not group:artifact:version"),
        ] {
            check_refused("gradle.lockfile", &format!("{HEADER}\n{lines}"), message);
        }
    }
}
