//! Reads `poetry.lock`.

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff,
    toml_lock::{IfUnlisted, InventoryBuilder, TomlLock, TomlLockError, edges_between},
};
use crate::{
    inventory::{
        Inventory, Origin,
        error::ReadError,
        limits::Syntax,
        lines::{has_line, numbered_lines},
        manifests,
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "poetry.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::PyPi),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Toml,
        may_be_empty: false,
        manifests: manifests::python::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

/// How the headers of the lists of tables that Poetry writes start.
const KNOWN_LISTS: &[&str] = &["[[package]", "[[package.", "[[metadata."];

pub fn sniff(text: &str) -> bool {
    has_line(text, "content-hash = ")
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![format!("poetry add {}@{}", upgrade.name, upgrade.to)]
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    // Poetry ends the file with its metadata, and writes an empty list of packages for a project
    // that needs nothing.
    let TomlLock {
        packages: Some(packages),
        metadata: Some(_),
    } = TomlLock::parse(text, NAME)?
    else {
        return Err(TomlLockError::NoPackages.into());
    };
    // A package also names what only one of its extras needs, so a dependency may be unlisted. A
    // package that is lost to a damaged header must therefore be noticed by that header.
    check_list_headers(text)?;
    let edges = edges_between(&packages, Ecosystem::PyPi, IfUnlisted::Skip)?;

    // The file does not list the project itself as a rule, so its own folders are only some of
    // what it depends on, and no roots.
    let mut builder = InventoryBuilder::default();
    for (position, package) in packages.iter().enumerate() {
        let component = package.component(Ecosystem::PyPi);
        if package.own_folder() == Some(".") {
            builder.add_subject(position, component);
        } else {
            let origin = package.origin().unwrap_or(Origin::Registry);
            builder.add_package(position, component.with_origin(origin));
        }
    }
    Ok(builder.finish(&packages, &edges))
}

fn check_list_headers(text: &str) -> Result<(), ReadError> {
    for (number, line) in numbered_lines(text) {
        if line.starts_with("[[") && !KNOWN_LISTS.iter().any(|known| line.starts_with(known)) {
            let expected = "the start of a package";
            return Err(ReadError::BadLine { number, expected });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = r#"
[[package]]
name = "top"
version = "2.0"
[package.dependencies]
Green_Leaf = ">=1"
source = "*"

[[package]]
name = "green-leaf"
version = "1.0"
[package.source]
type = "legacy"
url = "https://index.example/simple"

[[package]]
name = "ours"
version = "0.1"
[package.source]
type = "directory"
url = "../ours"

[metadata]
content-hash = "0a1b"
"#;

    #[test]
    fn any_index_counts_as_public_and_an_extras_dependency_may_be_unlisted() {
        check(
            "poetry.lock",
            LOCK,
            &["top 2.0", "green-leaf 1.0", "ours 0.1 Own"],
        );
        check_direct("poetry.lock", LOCK, &["top 2.0"]);
        check_sniffed(LOCK, "poetry.lock");
        check("poetry.lock", "package = []\n[metadata]", &[]);
    }

    #[test]
    fn a_file_that_may_have_lost_packages_is_refused() {
        let (without_end, _) = LOCK.split_once("[metadata]").unwrap();
        check_refused("poetry.lock", without_end, "is cut short");
        let damaged = format!("[[packag]]\n{LOCK}");
        check_refused(
            "poetry.lock",
            &damaged,
            "line 1 is not the start of a package",
        );
    }
}
