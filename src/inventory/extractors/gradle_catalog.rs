//! Reads the libraries of a Gradle version catalog.

use serde::Deserialize;
use toml::{Table, Value};

use super::{Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff};
use crate::{
    inventory::{
        self, Component, Inventory, InventoryGap,
        component::{MAX_NAME_CHARACTERS, truncated},
        error::{FormatError, ReadError},
        gap::Unlisted,
        limits::Syntax,
        lines::has_line,
        neighbours::Neighbours,
    },
    model::{Ecosystem, Gap},
};

const NAME: &str = "libs.versions.toml";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Maven),
        lists: Lists::SharedVersions,
        file_names: &[NAME],
        file_patterns: &["*.versions.toml"],
        sniff: Sniff::Text(|text| has_line(text, "[libraries]")),
        syntax: Syntax::Toml,
        may_be_empty: false,
        manifests: &[],
        read,
        upgrade: Some(upgrade),
    }),
};

const HOW_TO_PIN: &str =
    "turn on dependency locking, and run `./gradlew dependencies --write-locks`";

const TRANSITIVE_LIBRARIES: InventoryGap = InventoryGap::Unlisted(&Unlisted {
    label: "(the libraries that its libraries need)",
    reason: Gap::NoVersion,
    detail: "only Gradle can work these out; turn on dependency locking, and run `./gradlew dependencies --write-locks`",
});

#[derive(Debug, thiserror::Error)]
#[error(
    "its library {0} has no group and name. Write it as alias = \"group:name:version\", without a dot in the alias"
)]
struct InvalidLibrary(String);

impl FormatError for InvalidLibrary {}

#[derive(Deserialize)]
struct Catalog {
    #[serde(default)]
    versions: Table,
    #[serde(default)]
    libraries: Table,
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let catalog: Catalog = inventory::toml::parse(text, "version catalog")?;
    let mut inventory = Inventory {
        caveat: Some(
            "A version catalog has the versions that a build asks for. Gradle may choose later ones.".into(),
        ),
        ..Inventory::default()
    };
    for (alias, library) in &catalog.libraries {
        let invalid = || InvalidLibrary(truncated(alias, MAX_NAME_CHARACTERS));
        let string_at = |key: &str| library.get(key)?.as_str();
        let coordinates = library.as_str().or(string_at("module")).unwrap_or_default();
        let mut parts = coordinates.split(':').filter(|part| !part.is_empty());
        let group = parts.next().or(string_at("group")).ok_or_else(invalid)?;
        let artifact = parts.next().or(string_at("name")).ok_or_else(invalid)?;
        let version = parts
            .next()
            .or_else(|| version_of(library.get("version")?, &catalog.versions));
        // `1.0!!` is strictly 1.0, and `[1,2)!!1.5` prefers 1.5.
        let version =
            version.and_then(|version| version.rsplit("!!").find(|part| !part.is_empty()));
        inventory.push(
            Component::package(Ecosystem::Maven, &format!("{group}:{artifact}"), version)
                .pinned_by(HOW_TO_PIN),
        );
    }
    inventory.push(TRANSITIVE_LIBRARIES);
    Ok(inventory)
}

/// Reads a plain version, a reference to one, or a rich one. A preference counts only within a range.
fn version_of<'a>(written: &'a Value, versions: &'a Table) -> Option<&'a str> {
    let written = match written.get("ref").and_then(Value::as_str) {
        Some(alias) => versions.get(alias)?,
        None => written,
    };
    let string_at = |key: &str| written.get(key)?.as_str();
    let demanded = written
        .as_str()
        .or(string_at("strictly"))
        .or(string_at("require"));
    match demanded {
        Some(version) if !version.contains([',', '+']) => Some(version),
        _ => string_at("prefer").or(demanded),
    }
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![upgrade.by_hand("the version catalog")]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn every_way_to_write_a_library_is_read() {
        let catalog = r#"
[versions]
rich = { strictly = "[2, 3[", prefer = "2.5" }
[libraries]
a = "us:a:1.0!!"
b = { module = "us:b", version.ref = "rich" }
c = { group = "us", name = "c", version = { require = "3.0", prefer = "2.0" } }
d = { module = "us:d" }
e = "us:e:1.+"
[plugins]
tool = { id = "us.tool", version = "1" }
"#;
        let gap = "gap: (the libraries that its libraries need)";
        check(
            "deps.versions.toml",
            catalog,
            &["us:a 1.0", "us:b 2.5", "us:c 3.0", "us:d", "us:e 1.+", gap],
        );
        check_refused(
            "libs.versions.toml",
            "[libraries]\nus.a = 'us:a:1'",
            "its library us has no group",
        );
        check_sniffed(catalog, "libs.versions.toml");
    }
}
