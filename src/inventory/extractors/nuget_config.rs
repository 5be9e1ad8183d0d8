//! Reads `packages.config`, which lists all the packages of an older .NET project.

use super::{Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff, msbuild};
use crate::{
    inventory::{
        Component, Inventory, error::ReadError, limits::Syntax, neighbours::Neighbours, xml,
    },
    model::Ecosystem,
};

const NAME: &str = "packages.config";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::NuGet),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &["packages.*.config"],
        sniff: Sniff::Text(|text| xml::has_root(text, "packages")),
        syntax: Syntax::Xml,
        may_be_empty: false,
        manifests: msbuild::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let mut inventory = Inventory::default();
    for package in &xml::parse(text, "packages")?.children {
        let name = package.attribute("id").ok_or(ReadError::NamelessEntry)?;
        let is_for_development = package.attribute("developmentDependency") == Some("true");
        let component = Component::package(Ecosystem::NuGet, name, package.attribute("version"));
        inventory.push(component.for_development_if(is_for_development));
    }
    Ok(inventory)
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![format!(
        "nuget update packages.config -Id {} -Version {}",
        upgrade.name, upgrade.to
    )]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn every_package_is_read_but_none_in_a_comment() {
        let config = r#"<?xml version="1.0"?><packages><package id="Leaf" version="1.0.0.2"/>
            <!-- <package id="Gone" version="1"/> -->
            <package id="Tool" version="2" developmentDependency="true"/></packages>"#;
        check("packages.config", config, &["Leaf 1.0.0.2", "Tool 2"]);
        check_development("packages.config", config, &["Tool 2"]);
        check_sniffed(config, "packages.config");
        check_refused(
            "packages.config",
            "<packages><package/></packages>",
            "has no name",
        );
        check_refused("packages.config", "<packages>", "cut short");
    }
}
