//! Reads Gradle's `verification-metadata.xml`, which has a checksum for each file that a build downloads.

use super::{Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, InventoryGap, error::ReadError, gap::Unlisted, limits::Syntax,
        neighbours::Neighbours, xml,
    },
    model::{Ecosystem, Gap},
};

const NAME: &str = "verification-metadata.xml";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Maven),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(|text| xml::has_root(text, ROOT)),
        syntax: Syntax::Xml,
        may_be_empty: false,
        manifests: &[],
        read,
        upgrade: Some(upgrade),
    }),
};

const ROOT: &str = "verification-metadata";

const TRUSTED: InventoryGap = InventoryGap::Unlisted(&Unlisted {
    label: "(the artifacts that are trusted without a checksum)",
    reason: Gap::NoVersion,
    detail: "the file does not list these; turn on dependency locking, and run `./gradlew dependencies --write-locks`",
});

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let metadata = xml::parse(text, ROOT)?;
    let mut inventory = Inventory {
        caveat: Some(
            "Gradle's verification metadata also has build plugins, and may have versions that are no longer used.".into(),
        ),
        ..Inventory::default()
    };
    for entry in metadata.items_of("components") {
        let (group, artifact) = entry
            .attribute("group")
            .zip(entry.attribute("name"))
            .ok_or(ReadError::NamelessEntry)?;
        inventory.push(Component::package(
            Ecosystem::Maven,
            &format!("{group}:{artifact}"),
            entry.attribute("version"),
        ));
    }
    // IDEs make projects trust the jars of sources and documents, which are no further packages.
    let is_of_documents = |rule: &xml::Element| {
        rule.attribute("file").is_some_and(|file| {
            ["sources", "javadoc", "-src"]
                .iter()
                .any(|word| file.contains(word))
        })
    };
    let trusts_packages = metadata.all("configuration").any(|configuration| {
        configuration.items_of("trusted-keys").next().is_some()
            || !configuration
                .items_of("trusted-artifacts")
                .all(is_of_documents)
    });
    if trusts_packages || inventory.items.is_empty() {
        inventory.push(TRUSTED);
    }
    Ok(inventory)
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![
        upgrade.by_hand("the build script"),
        "./gradlew --write-verification-metadata sha256 help".to_owned(),
    ]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn components_are_read_and_what_is_trusted_instead_is_a_gap() {
        let metadata = r#"<verification-metadata xmlns="https://schema.example">
            <configuration><trusted-artifacts><trust file=".*-sources[.]jar"/></trusted-artifacts></configuration>
            <components><component group="org.us" name="leaf" version="1.0"><artifact/></component></components>
            </verification-metadata>"#;
        let name = "verification-metadata.xml";
        check(name, metadata, &["org.us:leaf 1.0"]);
        check_sniffed(metadata, name);
        let trusting = metadata.replace("file=", "group=");
        check(
            name,
            &trusting,
            &[
                "org.us:leaf 1.0",
                "gap: (the artifacts that are trusted without a checksum)",
            ],
        );
    }
}
