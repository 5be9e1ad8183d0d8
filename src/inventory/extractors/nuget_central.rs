//! Reads `Directory.Packages.props`, which has the versions for all the .NET projects below it.

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff,
    msbuild::{TRANSITIVE_PACKAGES, project::Project},
};
use crate::{
    inventory::{Inventory, error::ReadError, limits::Syntax, neighbours::Neighbours, xml},
    model::Ecosystem,
};

const NAME: &str = "Directory.Packages.props";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::NuGet),
        lists: Lists::SharedVersions,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Xml,
        may_be_empty: false,
        manifests: &[],
        read,
        upgrade: Some(upgrade),
    }),
};

fn sniff(text: &str) -> bool {
    xml::has_root(text, "Project") && text.contains("<PackageVersion ")
}

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let project = Project::of_central_versions(&xml::parse(text, "Project")?, neighbours);
    let mut inventory = Inventory {
        caveat: Some(
            "Directory.Packages.props may have versions that no project uses. Scan the projects' folder.".into(),
        ),
        ..Inventory::default()
    };
    for component in project.all_packages() {
        inventory.push(component);
    }
    inventory.push(TRANSITIVE_PACKAGES);
    Ok(inventory)
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![upgrade.by_hand(NAME), "dotnet restore".to_owned()]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn every_central_version_is_read() {
        let central = r#"<Project><PropertyGroup><V>1.0</V></PropertyGroup><ItemGroup>
            <PackageVersion Include="Leaf" Version="$(V)"/><PackageVersion Include="Top" Version="[2,3)"/>
            <GlobalPackageReference Include="Tool" Version="6"/></ItemGroup></Project>"#;
        let name = "Directory.Packages.props";
        check(
            name,
            central,
            &[
                "Leaf 1.0",
                "Top [2,3)",
                "Tool 6",
                "gap: (the packages that its packages need)",
            ],
        );
        check_development(name, central, &["Tool 6"]);
        check_sniffed(central, name);
    }
}
