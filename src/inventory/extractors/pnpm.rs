//! Reads `pnpm-lock.yaml`, versions 5 to 9.

use serde_json::{Value, json};

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff,
    npm_source::{self, Descriptor, is_source},
};
use crate::{
    inventory::{
        Component, Inventory, InventoryGap, Node, Origin,
        error::{FormatError, ReadError},
        json::{members, string},
        limits::Syntax,
        lines::has_line,
        manifests,
        neighbours::Neighbours,
        yaml,
    },
    model::Ecosystem,
};

const NAME: &str = "pnpm-lock.yaml";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Npm),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: manifests::node::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

/// What pnpm writes before the version of a package that was asked for from the public registry by
/// that registry's name.
const PUBLIC_REGISTRY: &str = "npmjs:";
const DEPENDENCY_LISTS: &[&str] = &["dependencies", "devDependencies", "optionalDependencies"];

#[derive(Debug, thiserror::Error)]
enum PnpmError {
    #[error("it has no lockfileVersion")]
    NoVersion,
}

impl FormatError for PnpmError {}

/// How the key of a package is written.
#[derive(Clone, Copy)]
enum KeyStyle {
    /// Version 5 writes `/name/1.0.0_peers`.
    Slash,
    /// Version 6 writes `/name@1.0.0(peers)`, and version 9 leaves out the first slash.
    At,
}

pub fn sniff(text: &str) -> bool {
    has_line(text, "lockfileVersion:")
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    if upgrade.is_direct {
        vec![format!(
            "pnpm update --recursive {}@{}",
            upgrade.name, upgrade.to
        )]
    } else {
        vec![
            upgrade.by_hand("pnpm's overrides"),
            "pnpm install".to_owned(),
        ]
    }
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let documents = yaml::parse_documents(text)?;
    if documents.is_empty() {
        return Err(PnpmError::NoVersion.into());
    }
    let mut inventory = Inventory::default();
    for document in &documents {
        let written = &document["lockfileVersion"];
        let version: f64 = written
            .as_f64()
            .or_else(|| string(written)?.parse().ok())
            .ok_or(PnpmError::NoVersion)?;
        let has = |key: &str| document[key].is_object();
        if version >= 9.0 && (!has("importers") || has("packages") && !has("snapshots")) {
            return Err(ReadError::MissingPackage);
        }
        let style = if version < 6.0 {
            KeyStyle::Slash
        } else {
            KeyStyle::At
        };
        add_packages(&mut inventory, document, style);
        add_graph(&mut inventory, document, style)?;
    }
    Ok(inventory)
}

impl KeyStyle {
    /// Returns the name and the version in a key, without the peers.
    fn parse(self, key: &str) -> Option<Descriptor<'_>> {
        let key = key.trim_start_matches('/').split('(').next()?;
        match self {
            Self::At => Descriptor::parse(key),
            Self::Slash => {
                let (name, with_peers) = key.rsplit_once('/')?;
                let range = with_peers.split('_').next()?;
                Some(Descriptor { name, range })
            }
        }
    }

    fn key_of(self, name: &str, version: &str) -> String {
        match self {
            Self::Slash => format!("{name}/{version}"),
            Self::At => format!("{name}@{version}"),
        }
    }

    /// Returns a reference that is the same for a package whatever its peers are.
    fn reference_of(self, key: &str) -> String {
        match self.parse(key) {
            Some(Descriptor { name, range }) => format!("{name}@{range}"),
            None => key.to_owned(),
        }
    }
}

fn add_packages(inventory: &mut Inventory, document: &Value, style: KeyStyle) {
    for (key, package) in members(&document["packages"]) {
        let in_key = style.parse(key);
        inventory.add(&style.reference_of(key), component_of(in_key, package));

        let has_bundle = !matches!(
            package["bundledDependencies"],
            Value::Null | Value::Bool(false)
        );
        // What is built only for WebAssembly is not installed on any machine's own processor.
        if has_bundle && package["cpu"] != json!(["wasm32"]) {
            let package = in_key.map(|descriptor| descriptor.name.to_owned());
            inventory.push(InventoryGap::BundledPackages { package });
        }
    }
}

/// Returns the package of an entry. Its own fields count before the name and version `in_key`.
fn component_of(in_key: Option<Descriptor>, package: &Value) -> Component {
    let name = string(&package["name"]).or(in_key.map(|descriptor| descriptor.name));
    let range =
        in_key.map(|Descriptor { range, .. }| range.strip_prefix(PUBLIC_REGISTRY).unwrap_or(range));
    let version_in_named_registry = range.and_then(version_in_named_registry);
    let version = string(&package["version"])
        .or(version_in_named_registry)
        .or(range);

    let resolution = &package["resolution"];
    let origin = match string(&resolution["type"]) {
        Some("directory") => Origin::Own,
        Some("git") => Origin::Git,
        _ if version_in_named_registry.is_some() => Origin::OtherRegistry,
        _ => {
            let source = string(&resolution["tarball"]).or(range.filter(|range| is_source(range)));
            return npm_source::component(name, version, source);
        }
    };
    npm_source::as_named(name, version).with_origin(origin)
}

/// Returns the version in a range such as `work:1.0.0`, which is that of a package from a registry
/// that the project has given a name.
fn version_in_named_registry(range: &str) -> Option<&str> {
    let (protocol, version) = range.split_once(':')?;
    let is_registry = !matches!(protocol, "file" | "runtime");
    (is_registry && starts_with_digit(version)).then_some(version)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Adds the dependencies of the projects, which pnpm calls importers, and of the packages. Version
/// 9 has the latter under `snapshots`.
fn add_graph(
    inventory: &mut Inventory,
    document: &Value,
    style: KeyStyle,
) -> Result<(), ReadError> {
    let project = inventory.add_root("");
    for (folder, importer) in members(&document["importers"]) {
        inventory.member_folders.insert(folder.clone());
        add_dependencies(inventory, project, importer, style)?;
    }
    // Without a workspace, the older versions have the project's dependencies at the top.
    add_dependencies(inventory, project, document, style)?;

    for (key, entry) in members(&document["packages"]).chain(members(&document["snapshots"])) {
        let reference = style.reference_of(key);
        if inventory.item_called(&reference).is_none() {
            return Err(ReadError::MissingPackage);
        }
        let node = inventory.node(&reference);
        add_dependencies(inventory, node, entry, style)?;
    }
    Ok(())
}

/// Adds the dependencies that `entry` lists. It fails if a registry's package is among them and has
/// no entry of its own.
fn add_dependencies(
    inventory: &mut Inventory,
    dependent: Node,
    entry: &Value,
    style: KeyStyle,
) -> Result<(), ReadError> {
    let members_of = |list: &'static &str| members(&entry[list]).map(move |member| (*list, member));
    for (list, (name, locked)) in DEPENDENCY_LISTS.iter().flat_map(members_of) {
        inventory.other_names.insert(name.clone());
        let version = string(locked)
            .or(string(&locked["version"]))
            .unwrap_or_default();
        if version.starts_with("link:") {
            continue;
        }
        let mut reference = style.reference_of(&style.key_of(name, version));
        if inventory.item_called(&reference).is_none() {
            // An alias has the real package's whole key in place of a version.
            reference = style.reference_of(version);
        }
        if inventory.item_called(&reference).is_some() {
            inventory.add_project_dependency(dependent, &reference, list == "devDependencies");
        } else if starts_with_digit(version) {
            return Err(ReadError::MissingPackage);
        } else {
            inventory.push(Component::not_locked(Ecosystem::Npm, name));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const VERSION_5: &str = "\
lockfileVersion: 5.4
dependencies: {'@us/top': 2.0.0_leaf@1.0.0}
packages:
  /@us/top/2.0.0_leaf@1.0.0: {dependencies: {leaf: 1.0.0}}
  /leaf/1.0.0: {}
";
    const VERSION_6: &str = "\
lockfileVersion: '6.0'
dependencies: {'@us/top': {version: 2.0.0(leaf@1.0.0)}}
packages:
  /@us/top@2.0.0(leaf@1.0.0): {dependencies: {leaf: 1.0.0}}
  /leaf@1.0.0: {}
";
    const VERSION_9: &str = "\
lockfileVersion: '9.0'
importers:
  .: {dependencies: {alias: {version: '@us/top@2.0.0'}, ours: {version: 'link:../ours'}}}
packages:
  '@us/top@2.0.0': {}
  leaf@1.0.0: {}
snapshots:
  '@us/top@2.0.0(leaf@1.0.0)': {dependencies: {leaf: 1.0.0}}
  leaf@1.0.0: {}
";

    #[test]
    fn every_version_gives_the_same_packages_and_graph() {
        for text in [VERSION_5, VERSION_6, VERSION_9] {
            check("pnpm-lock.yaml", text, &["@us/top 2.0.0", "leaf 1.0.0"]);
            check_direct("pnpm-lock.yaml", text, &["@us/top 2.0.0"]);
            check_sniffed(text, "pnpm-lock.yaml");
        }
    }

    #[test]
    fn other_sources_and_bundles_are_told_apart() {
        let text = "\
lockfileVersion: '6.0'
packages:
  /private@work:1.0.0: {}
  /public@npmjs:1.0.0: {bundledDependencies: [inner]}
  git.example/us/fork/0a1b: {name: fork, version: 2.0.0, resolution: {type: git}}
";
        let items = [
            "private 1.0.0 OtherRegistry",
            "public 1.0.0",
            "gap: the packages that are bundled in public",
            "fork 2.0.0 Git",
        ];
        check("pnpm-lock.yaml", text, &items);
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        for (text, end) in [(VERSION_6, "  /leaf@"), (VERSION_9, "snapshots:")] {
            let (start, _) = text.split_once(end).unwrap();
            check_refused("pnpm-lock.yaml", start, "it lacks a package");
        }
        check_refused(
            "pnpm-lock.yaml",
            "packages: {}",
            "it has no lockfileVersion",
        );
    }
}
