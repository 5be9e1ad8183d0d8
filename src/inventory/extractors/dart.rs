//! Reads `pubspec.lock`.

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, Origin,
        error::ReadError,
        json::{members, string},
        limits::Syntax,
        lines::has_line,
        manifests::{Manifest, Requested},
        neighbours::Neighbours,
        yaml,
    },
    model::Ecosystem,
};

const NAME: &str = "pubspec.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Pub),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: &[Manifest {
            patterns: &["pubspec.yaml"],
            other_stand_ins: &[],
            parse: Some(requested),
            lock_command: "dart pub get",
        }],
        read,
        upgrade: None,
    }),
};

fn sniff(text: &str) -> bool {
    has_line(text, "packages:")
        && has_line(text, "    dependency: ")
        && has_line(text, "    source: ")
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock = yaml::parse(text)?;
    // The versions of the SDKs end the file.
    if lock.get("packages").is_none() || lock.get("sdks").is_none() {
        return Err(ReadError::CutShort);
    }
    let mut inventory = Inventory::default();
    let project = inventory.add_root("");
    for (name, package) in members(&lock["packages"]) {
        // The file does not tell a private server from a mirror of the public one.
        let origin = match string(&package["source"]) {
            Some("git") => Origin::Git,
            Some("path" | "sdk") => Origin::Own,
            _ => Origin::Registry,
        };
        let kind = string(&package["dependency"]).unwrap_or_default();
        let component = Component::package(Ecosystem::Pub, name, string(&package["version"]));
        inventory.add(
            name,
            component
                .with_origin(origin)
                .for_development_if(kind == "direct dev"),
        );
        if kind.starts_with("direct") {
            inventory.add_dependency(project, name);
        }
    }
    Ok(inventory)
}

fn requested(text: &str) -> Option<Requested> {
    let manifest = yaml::parse(text).ok()?;
    let names_in = |list: &str| {
        members(&manifest[list])
            .map(|(name, _)| name.clone())
            .collect::<Vec<_>>()
    };
    let required = names_in("dependencies");
    let for_development = names_in("dev_dependencies");
    Some(Requested {
        is_empty: required.is_empty() && for_development.is_empty(),
        required,
        for_development,
        project_name: string(&manifest["name"]).map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = r#"packages:
  leaf:
    dependency: transitive
    source: hosted
    version: "1.0.0+2"
  flutter: {dependency: "direct main", source: sdk, version: "0.0.0"}
  fork: {dependency: "direct dev", source: git, version: "2.0.0"}
sdks:
  dart: ">=3.0.0"
"#;

    #[test]
    fn only_a_hosted_package_is_the_registrys() {
        check(
            "pubspec.lock",
            LOCK,
            &["leaf 1.0.0+2", "flutter 0.0.0 Own", "fork 2.0.0 Git"],
        );
        check_development("pubspec.lock", LOCK, &["fork 2.0.0 Git"]);
        check_sniffed(LOCK, "pubspec.lock");
        check_refused(
            "pubspec.lock",
            LOCK.split("sdks").next().unwrap(),
            "cut short",
        );
    }
}
