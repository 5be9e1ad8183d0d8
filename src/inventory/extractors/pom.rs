//! Reads the direct dependencies of a `pom.xml`. Nothing is downloaded, so a version is known only if
//! the project's own POMs or those in the user's local repository have it.

mod model;
mod resolve;

use std::{path::PathBuf, rc::Rc};

use foldhash::HashSet;
use model::Pom;
use resolve::Resolver;

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Inventory, InventoryGap,
        error::ReadError,
        gap::Unlisted,
        limits::{MAX_COMPONENTS, Syntax},
        manifests::{Manifest, Requested},
        neighbours::Neighbours,
        xml,
    },
    model::{Ecosystem, Gap},
};

const NAME: &str = "pom.xml";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Maven),
        lists: Lists::Requested,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(|text| xml::has_root(text, "project") && text.contains("artifactId>")),
        syntax: Syntax::Xml,
        may_be_empty: false,
        manifests: &[],
        read,
        upgrade: None,
    }),
};

pub(super) const MANIFESTS: &[Manifest] = &[Manifest {
    patterns: &[NAME],
    other_stand_ins: &[],
    parse: Some(requested),
    lock_command: "mvn dependency:tree -DoutputFile=dependency-tree.txt",
}];

const TRANSITIVE_DEPENDENCIES: InventoryGap = InventoryGap::Unlisted(&Unlisted {
    label: "(its transitive and inherited dependencies)",
    reason: Gap::NoVersion,
    detail: "only Maven can work these out; run `mvn dependency:tree -DoutputFile=dependency-tree.txt`, and scan the folder",
});
const OPTIONAL_PROFILES: &str = "A POM has profiles with dependencies or modules that only -P turns on, and those are not checked. Pass your -P to `mvn dependency:tree`.";
/// The largest projects have two thousand.
const MAX_MODULES: usize = 10_000;

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let are_modules_scanned = neighbours.are_scanned_too;
    let mut resolver = Resolver::new(neighbours);
    let mut inventory = Inventory::default();
    let root = inventory.add_root("");
    let mut unread = vec![Rc::new(Pom::parse(text, Some(PathBuf::new()))?)];
    let mut modules_seen = HashSet::default();
    let mut has_more = false;
    while let Some(pom) = unread.pop() {
        let project = resolver.resolve(&pom);
        has_more |= project.may_have_more;
        if pom.has_optional_parts {
            inventory.caveat = Some(OPTIONAL_PROFILES.into());
        }
        for component in project.dependencies {
            let reference = inventory.items.len().to_string();
            inventory.add(&reference, component);
            inventory.add_dependency(root, &reference);
        }
        for module in &pom.modules {
            let is_found_by_scan =
                are_modules_scanned && !module.starts_with("..") && !module.ends_with(".xml");
            match resolver
                .module_of(&pom, module)
                .filter(|_| modules_seen.len() < MAX_MODULES)
            {
                None => inventory.push(InventoryGap::MissingModule(module.clone())),
                Some(_) if is_found_by_scan => {}
                Some(found) if modules_seen.insert(Rc::as_ptr(&found)) => unread.push(found),
                Some(_) => {}
            }
        }
        if inventory.items.len() > MAX_COMPONENTS {
            break;
        }
    }
    if has_more {
        inventory.push(TRANSITIVE_DEPENDENCIES);
    }
    Ok(inventory)
}

/// Returns the dependencies that a POM plainly names, which a tree of its project must have.
fn requested(text: &str) -> Option<Requested> {
    let pom = Pom::parse(text, None).ok()?;
    let certain = pom
        .dependencies
        .iter()
        .filter(|dependency| !dependency.is_of_profile);
    let names = certain.map(|dependency| format!("{}:{}", dependency.group, dependency.artifact));
    Some(Requested {
        required: names.filter(|name| !name.contains('$')).collect(),
        project_name: Some(format!(
            "{}:{}",
            pom.coordinates.group, pom.coordinates.artifact
        )),
        ..Requested::default()
    })
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const GAP: &str = "gap: (its transitive and inherited dependencies)";

    /// Writes a POM for `us:ARTIFACT:7`, or for the child of `us:parent:7` if `inside` starts with a parent.
    fn pom(artifact: &str, inside: &str) -> String {
        let own = if inside.starts_with("<parent>") {
            ""
        } else {
            "<groupId>us</groupId><version>7</version>"
        };
        format!("<project>{own}<artifactId>{artifact}</artifactId>{inside}</project>")
    }

    /// Writes each of `group:artifact[:version[:scope]]`.
    fn dependencies(written: &[&str]) -> String {
        let element = |written: &&str| {
            let pairs = ["groupId", "artifactId", "version", "scope"]
                .iter()
                .zip(written.split(':'));
            let fields: String = pairs
                .map(|(key, value)| format!("<{key}>{value}</{key}>"))
                .collect();
            format!("<dependency>{fields}</dependency>")
        };
        format!(
            "<dependencies>{}</dependencies>",
            written.iter().map(element).collect::<String>()
        )
    }

    fn managed(written: &[&str]) -> String {
        format!(
            "<dependencyManagement>{}</dependencyManagement>",
            dependencies(written)
        )
    }

    const PARENT: &str =
        "<parent><groupId>us</groupId><artifactId>parent</artifactId><version>7</version></parent>";

    #[test]
    fn a_version_is_never_guessed_and_only_dependencies_count() {
        let inside = [
            "<properties><a>${b}.1</a><b>2</b><loop>${loop}${loop}</loop></properties><name>S&oslash;</name>",
            &managed(&["x:unused:1", "x:managed:3:test"]),
            &dependencies(&[
                "x:a:${a}",
                "x:managed",
                "x:unset:${c}",
                "x:loop:${loop}",
                "x:exact:[4]",
                "x:range:[1,2)",
                "${g}:b:1",
            ]),
            &format!(
                "<build><plugins><plugin>{}</plugin></plugins></build>",
                dependencies(&["x:plugin:1"])
            ),
        ];
        let text = pom("api", &inside.concat());
        check(
            "pom.xml",
            &text,
            &[
                "x:a 2.1",
                "x:managed 3",
                "x:unset",
                "x:loop",
                "x:exact 4",
                "x:range [1,2)",
                "${g}:b",
                GAP,
            ],
        );
        check_development("pom.xml", &text, &["x:managed 3"]);
        check_sniffed(&text, "pom.xml");
        check("pom.xml", &pom("api", ""), &[]);
    }

    #[test]
    fn a_child_overrides_its_parent_and_a_modules_bom_gives_versions() {
        let parent = [
            "<properties><v>1</v></properties><modules><module>bom</module></modules>",
            &managed(&["x:a:${v}", "us:bom:${project.version}:import"]),
            &dependencies(&["x:inherited:5"]),
        ];
        let child = [
            PARENT,
            "<properties><v>2</v></properties>",
            &dependencies(&["x:a", "x:b", "us:core:${project.version}"]),
        ];
        let bom = format!(
            "<properties><v>9</v></properties>{}",
            managed(&["x:a:8", "x:b:${v}"])
        );
        check_among(
            &[
                ("shop/api/pom.xml", &pom("api", &child.concat())),
                ("shop/pom.xml", &pom("parent", &parent.concat())),
                ("shop/bom/pom.xml", &pom("bom", &bom)),
            ],
            &["x:a 2", "x:b 9", "us:core 7 Own", "x:inherited 5", GAP],
        );
    }

    #[test]
    fn a_pom_above_is_the_parent_only_if_it_is_the_one_named() {
        let child = pom("api", &format!("{PARENT}{}", dependencies(&["x:a"])));
        let remote = child.replace("</parent>", "<relativePath/></parent>");
        for (child, artifact_above) in [(&child, "other"), (&remote, "parent")] {
            let above = pom(artifact_above, &managed(&["x:a:1"]));
            check_among(
                &[("shop/api/pom.xml", child), ("shop/pom.xml", &above)],
                &["x:a", GAP],
            );
        }
    }

    #[test]
    fn a_named_pom_brings_its_modules_and_a_missing_one_is_a_gap() {
        let parent = pom(
            "parent",
            "<modules><module>api</module><module>gone</module></modules>",
        );
        let child = pom(
            "api",
            &format!(
                "<modules><module>../api</module></modules>{}",
                dependencies(&["x:a:1"])
            ),
        );
        check_among(
            &[("pom.xml", &parent), ("api/pom.xml", &child)],
            &["gap: the module gone", "x:a 1", GAP],
        );
    }

    #[test]
    fn a_property_has_each_value_that_a_profile_may_give_it() {
        let inside = "<properties><v>2</v></properties><profiles><profile>\
            <activation><jdk>[1.8,)</jdk></activation><properties><v>1</v></properties></profile></profiles>";
        let text = pom(
            "api",
            &format!("{inside}{}", dependencies(&["x:a:${v}", "x:b:3"])),
        );
        check("pom.xml", &text, &["x:a 2", "x:b 3", "x:a 1", GAP]);
    }

    #[test]
    fn a_profile_counts_if_it_can_turn_itself_on() {
        let profiles = format!(
            "<profiles><profile><activation><jdk>17</jdk></activation>{}</profile><profile>{}</profile></profiles>",
            dependencies(&["x:on:1"]),
            dependencies(&["x:off:1"])
        );
        check("pom.xml", &pom("api", &profiles), &["x:on 1", GAP]);
    }
}
