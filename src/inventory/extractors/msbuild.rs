//! Reads the `PackageReference`s of a .NET project. No condition is evaluated, so every item counts.

pub(super) mod project;

use project::Project;

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Inventory, InventoryGap,
        error::ReadError,
        gap::Unlisted,
        limits::Syntax,
        manifests::{Manifest, Requested},
        neighbours::Neighbours,
        xml,
    },
    model::{Ecosystem, Gap},
};

const NAME: &str = ".NET project";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::NuGet),
        lists: Lists::Requested,
        file_names: &["*.csproj"],
        file_patterns: &["*.csproj", "*.fsproj", "*.vbproj"],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Xml,
        may_be_empty: false,
        manifests: &[],
        read,
        upgrade: None,
    }),
};

/// The manifests that any of NuGet's lists accounts for.
pub(super) const MANIFESTS: &[Manifest] = &[Manifest {
    patterns: &["*.csproj", "*.fsproj", "*.vbproj"],
    other_stand_ins: &["obj/project.assets.json"],
    parse: Some(requested),
    lock_command: "dotnet restore --use-lock-file",
}];

pub(super) const TRANSITIVE_PACKAGES: InventoryGap = InventoryGap::Unlisted(&Unlisted {
    label: "(the packages that its packages need)",
    reason: Gap::NoVersion,
    detail: "only NuGet can work these out; run `dotnet restore --use-lock-file`",
});

fn sniff(text: &str) -> bool {
    xml::has_root(text, "Project") && text.contains("<PackageReference")
}

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let project = Project::with_shared_files(&xml::parse(text, "Project")?, neighbours);
    let mut inventory = Inventory::default();
    for component in project.referenced_packages() {
        inventory.push(component);
    }
    if !inventory.items.is_empty() || project.lacks_import {
        inventory.push(TRANSITIVE_PACKAGES);
    }
    Ok(inventory)
}

/// Returns the packages that a project asks for under any conditions.
fn requested(text: &str) -> Option<Requested> {
    let project = xml::parse(text, "Project").ok()?;
    let is_unconditional = |element: &&xml::Element| element.attribute("Condition").is_none();
    let groups = project.all("ItemGroup").filter(is_unconditional);
    let references = groups
        .flat_map(|group| group.all("PackageReference"))
        .filter(is_unconditional);
    let names = references.filter_map(|reference| reference.attribute("Include"));
    // NuGet leaves out what the framework itself has.
    let is_surely_listed =
        |name: &&str| !name.contains(['$', '@', ';']) && !name.starts_with("System.");
    Some(Requested {
        required: names.filter(is_surely_listed).map(str::to_owned).collect(),
        ..Requested::default()
    })
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const GAP: &str = "gap: (the packages that its packages need)";

    #[test]
    fn a_version_is_an_attribute_an_element_or_a_property_and_a_range_is_none() {
        let project = r#"<Project>
            <PropertyGroup><Major>1</Major><LeafVersion>$(major).2</LeafVersion></PropertyGroup>
            <PropertyGroup Condition="'$(OS)' == 'x'"><LeafVersion>1.3</LeafVersion></PropertyGroup>
            <ItemGroup>
                <PackageReference Include="Leaf" Version="$(LeafVersion)"/>
                <PackageReference Include="Exact"><Version>[2.0]</Version></PackageReference>
                <PackageReference Include="Floats" version="3.*"/>
                <PackageReference Include="Unset" Version="$(Nowhere)"/>
                <ProjectReference Include="../ours.csproj"/>
            </ItemGroup></Project>"#;
        check(
            "a.csproj",
            project,
            &[
                "Leaf 1.2",
                "Leaf 1.3",
                "Exact 2.0",
                "Floats 3.*",
                "Unset",
                GAP,
            ],
        );
        check_sniffed(project, ".NET project");
        check("a.fsproj", "<Project/>", &[]);
        let older = r#"<Project><ItemGroup><Reference Include="System"/>
            <Reference Include="Leaf"><HintPath>..\packages\Us.Leaf2.12.0.1\lib\Leaf.dll</HintPath></Reference>
            </ItemGroup></Project>"#;
        check("a.vbproj", older, &["Us.Leaf2 12.0.1", GAP]);
    }

    #[test]
    fn the_shared_files_above_a_project_give_versions_and_further_packages() {
        let project = r#"<Project><ItemGroup>
            <PackageReference Include="leaf"/><PackageReference Include="Top" VersionOverride="9"/>
            <PackageReference Update="Common" Version="5"/>
            </ItemGroup></Project>"#;
        let build = r#"<Project><Import Project="$(MSBuildThisFileDirectory)eng\Versions.props"/>
            <ItemGroup><PackageReference Include="Common" Version="4"/></ItemGroup></Project>"#;
        let versions = "<Project><PropertyGroup><V>1.0</V></PropertyGroup></Project>";
        let central = r#"<Project><ItemGroup>
            <PackageVersion Include="Leaf" Version="$(V)"/><PackageVersion Include="Top" Version="2"/>
            <PackageVersion Include="Unused" Version="3"/><GlobalPackageReference Include="Tool" Version="6"/>
            </ItemGroup></Project>"#;
        check_among(
            &[
                ("shop/src/api/api.csproj", project),
                ("shop/Directory.Build.props", build),
                ("shop/eng/Versions.props", versions),
                ("shop/Directory.Packages.props", central),
            ],
            &["Common 5", "Tool 6", "leaf 1.0", "Top 9", GAP],
        );
    }
}
