//! `pnpm-lock.yaml`, versions 5 to 9.

use serde_json::{Value, json};

use super::{
    Component, Inventory, LACKS_A_PACKAGE, Omission, Origin, Read,
    limits::{MAX_LOCK_FILE_BYTES, too_many},
    npm_source::{self, is_place, split_name},
    text,
};
use crate::model::Ecosystem::Npm;

/// Each takes several hundred bytes once it is parsed.
const MAX_YAML_VALUES: usize = 3_000_000;
/// What pnpm writes before the version of a package that was asked for from the public registry by name.
const PUBLIC_REGISTRY: &str = "npmjs:";
const NEEDS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];
const PROJECT: &str = "";

pub fn read(yaml: &str) -> Read {
    // An alias counts as all that it stands for.
    let budget = serde_saphyr::budget! {
        max_events: 2 * MAX_YAML_VALUES,
        max_nodes: MAX_YAML_VALUES,
        max_total_scalar_bytes: MAX_LOCK_FILE_BYTES
    };
    let options = serde_saphyr::options! { budget: budget, with_snippet: false };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(yaml, options).map_err(|error| {
            match error.to_string().contains("budget") || error.to_string().contains("limit") {
                true => too_many(
                    MAX_YAML_VALUES,
                    "values or 64 MB of text with its aliases written out, or is nested too deeply",
                ),
                false => format!(
                    "its YAML is not valid at line {}",
                    error.location().map_or(1, |place| place.line())
                ),
            }
        })?;
    if documents.is_empty() {
        return Err("it has no lockfileVersion".to_owned());
    }
    let mut inventory = Inventory::default();
    for document in &documents {
        let version = &document["lockfileVersion"];
        let version: f64 = version
            .as_f64()
            .or_else(|| text(version)?.parse().ok())
            .ok_or("it has no lockfileVersion")?;
        let has = |key: &str| document[key].is_object();
        let lacks_a_part =
            version >= 9.0 && (!has("importers") || has("packages") && !has("snapshots"));
        if !add(&mut inventory, document, version < 6.0) || lacks_a_part {
            return Err(LACKS_A_PACKAGE.to_owned());
        }
    }
    Ok(inventory)
}

/// From `/name/1.0.0_peers` in version 5, `/name@1.0.0(peers)` in 6, or `name@1.0.0(peers)`.
fn name_and_version(key: &str, is_old: bool) -> Option<(&str, &str)> {
    let key = key.trim_start_matches('/').split('(').next()?;
    if is_old {
        key.rsplit_once('/')
            .and_then(|(name, version)| Some((name, version.split('_').next()?)))
    } else {
        split_name(key)
    }
}

fn component(key: &str, package: &Value, is_old: bool) -> Component {
    let (name, in_key) = name_and_version(key, is_old)
        .map_or(("(no name)", None), |(name, rest)| (name, Some(rest)));
    let name = text(&package["name"]).unwrap_or(name);
    let in_key = in_key.map(|rest| rest.strip_prefix(PUBLIC_REGISTRY).unwrap_or(rest));
    let resolution = &package["resolution"];
    // The version of a package from a registry that the project has named is such as `work:1.0.0`.
    let named_registry =
        in_key
            .and_then(|rest| rest.split_once(':'))
            .filter(|(protocol, version)| {
                !matches!(*protocol, "file" | "runtime")
                    && version.starts_with(|c: char| c.is_ascii_digit())
            });
    let version = text(&package["version"])
        .or(named_registry.map(|(_, version)| version))
        .or(in_key);
    let place = text(&resolution["tarball"]).or(in_key.filter(|rest| is_place(rest)));
    let origin = match text(&resolution["type"]) {
        Some("directory") => Origin::Own,
        Some("git") => Origin::Git,
        _ if named_registry.is_some() => Origin::OtherRegistry,
        _ => return npm_source::component(name, version, place),
    };
    Component::package(Npm, name, version.filter(|version| !is_place(version))).with_origin(origin)
}

/// False if a registry's package is needed but not listed.
fn add(inventory: &mut Inventory, document: &Value, is_old: bool) -> bool {
    let members = |key: &str| document[key].as_object().into_iter().flatten();
    let reference = |key: &str| {
        name_and_version(key, is_old).map_or(key.to_owned(), |(name, version)| {
            format!("{name}@{version}")
        })
    };
    for (key, package) in members("packages") {
        inventory.add(&reference(key), component(key, package, is_old));
        // What is built only for WebAssembly is not installed on any machine's own processor.
        let is_installed = package["cpu"] != json!(["wasm32"]);
        if is_installed
            && !matches!(
                package["bundledDependencies"],
                Value::Null | Value::Bool(false)
            )
        {
            let name = name_and_version(key, is_old).map_or("a package", |(name, _)| name);
            inventory.omits(
                &format!("the packages that are bundled in {name}"),
                Omission::Unlisted,
            );
        }
    }
    if members("snapshots").any(|(key, _)| inventory.referred_to(&reference(key)).is_none()) {
        return false;
    }
    inventory
        .member_folders
        .extend(members("importers").map(|(folder, _)| folder.clone()));
    let project = inventory.add_root(PROJECT);
    let mut needers = Vec::from_iter(
        members("importers")
            .map(|(_, entry)| entry)
            .chain([document])
            .map(|entry| (project, entry)),
    );
    needers.extend(
        members("packages")
            .chain(members("snapshots"))
            .map(|(key, entry)| (inventory.node(&reference(key)), entry)),
    );
    for (node, entry) in needers {
        for (name, wanted) in NEEDS
            .iter()
            .filter_map(|key| entry[key].as_object())
            .flatten()
        {
            inventory.other_names.insert(name.clone());
            let version = text(wanted)
                .or(text(&wanted["version"]))
                .unwrap_or_default();
            if version.starts_with("link:") {
                continue;
            }
            let direct = reference(&format!(
                "{name}{}{version}",
                if is_old { '/' } else { '@' }
            ));
            // An alias has the real package's whole key in place of a version.
            match [direct, reference(version)]
                .into_iter()
                .find(|other| inventory.referred_to(other).is_some())
            {
                Some(other) => inventory.needs(node, &other),
                None if version.starts_with(|c: char| c.is_ascii_digit()) => return false,
                None => inventory.components.push(Component::not_locked(Npm, name)),
            }
        }
    }
    true
}
