//! Reads `deno.lock`, versions 2 to 5. Only its npm packages have advisories.

use serde_json::Value;

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff,
    npm_source::{self, Descriptor},
};
use crate::{
    inventory::{
        Component, Inventory, InventoryGap,
        error::ReadError,
        gap::Unlisted,
        json::{self, members},
        limits::Syntax,
        manifests::Manifest,
        neighbours::Neighbours,
    },
    model::{Ecosystem, Gap, PurlKind},
};

const NAME: &str = "deno.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Npm),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: &[Manifest::unparsed(
            &["deno.json", "deno.jsonc"],
            &[],
            "deno install",
        )],
        read,
        upgrade: Some(upgrade),
    }),
};

const MODULES_BY_URL: InventoryGap = InventoryGap::Unlisted(&Unlisted {
    label: "(the modules that are imported by URL)",
    reason: Gap::OtherSource,
    detail: "they are from no registry that has advisories; import packages with `deno add npm:NAME`",
});

fn sniff(text: &str) -> bool {
    let has_keys = text.contains("\"specifiers\"") || text.contains("\"remote\"");
    has_keys
        && json::parse::<Value>(text)
            .is_ok_and(|lock| matches!(lock["version"].as_str(), Some("2" | "3" | "4" | "5")))
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock: Value = json::parse(text)?;
    let (npm, jsr, remote) = match lock["version"].as_str() {
        // Version 1 is a bare list of URLs.
        None => (&Value::Null, &Value::Null, &lock),
        Some("2") => (&lock["npm"]["packages"], &Value::Null, &lock["remote"]),
        Some("3") => (
            &lock["packages"]["npm"],
            &lock["packages"]["jsr"],
            &lock["remote"],
        ),
        Some(_) => (&lock["npm"], &lock["jsr"], &lock["remote"]),
    };
    let mut inventory = Inventory::default();
    for (key, _) in members(npm) {
        let Descriptor { name, range } = Descriptor::parse(key).ok_or(ReadError::NamelessEntry)?;
        // The package's peers follow its version.
        inventory.push(npm_source::component(
            Some(name),
            range.split('_').next(),
            None,
        ));
    }
    for (key, _) in members(jsr) {
        let Descriptor { name, range } = Descriptor::parse(key).ok_or(ReadError::NamelessEntry)?;
        inventory.push(Component::new(
            name,
            Some(range),
            Some(PurlKind::Other("jsr".to_owned())),
        ));
    }
    if members(remote).next().is_some() {
        inventory.push(MODULES_BY_URL);
    }
    let specifiers = members(&lock["specifiers"]).chain(members(&lock["packages"]["specifiers"]));
    let has_npm_specifier = specifiers
        .into_iter()
        .any(|(specifier, _)| specifier.starts_with("npm:"));
    if has_npm_specifier && members(npm).next().is_none() {
        return Err(ReadError::MissingPackage);
    }
    let folders = members(&lock["workspace"]["members"]).map(|(folder, _)| folder.clone());
    inventory.member_folders.extend(folders);
    Ok(inventory)
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    if upgrade.is_direct {
        vec![format!("deno add npm:{}@{}", upgrade.name, upgrade.to)]
    } else {
        vec![
            format!(
                "# Upgrade what needs {} to a release that takes {}.",
                upgrade.name, upgrade.to
            ),
            "deno outdated --update".to_owned(),
        ]
    }
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn every_version_gives_its_npm_packages_without_their_peers() {
        let npm = r#"{"@us/green_leaf@1.0.0_peer@2.0.0": {}}"#;
        for (version, lists) in [
            (2, format!(r#""npm": {{"packages": {npm}}}"#)),
            (3, format!(r#""packages": {{"npm": {npm}}}"#)),
            (5, format!(r#""npm": {npm}"#)),
        ] {
            let lock = format!(r#"{{"version": "{version}", "remote": {{}}, {lists}}}"#);
            check("deno.lock", &lock, &["@us/green_leaf 1.0.0"]);
            check_sniffed(&lock, "deno.lock");
        }
    }

    #[test]
    fn what_is_not_from_npm_is_named() {
        let lock = r#"{"version": "4", "jsr": {"@std/a@1.0.0": {}}, "remote": {"https://a.example/a.ts": ""}}"#;
        check(
            "deno.lock",
            lock,
            &[
                "@std/a 1.0.0",
                "gap: (the modules that are imported by URL)",
            ],
        );
    }
}
