//! Reads `conan.lock` of Conan 1 and 2. No database has advisories for Conan, so its packages are matched
//! as NVD's products.

use serde_json::Value;

use super::{Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory,
        error::ReadError,
        json::{self, items, members, string},
        limits::Syntax,
        manifests::Manifest,
        neighbours::Neighbours,
    },
    matching::Name,
};

const NAME: &str = "conan.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: None,
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: &[Manifest::unparsed(
            &["conanfile.txt", "conanfile.py"],
            &[],
            "conan lock create .",
        )],
        read,
        upgrade: Some(upgrade),
    }),
};

/// NVD's vendors and products for the packages whose names alone would mean something else to it, or nothing.
const PRODUCTS: &[(&str, &[(&str, &str)])] = &[
    (
        "c-ares",
        &[("c-ares", "c-ares"), ("c-ares_project", "c-ares")],
    ),
    ("expat", &[("libexpat_project", "libexpat")]),
    ("flex", &[("westes", "flex"), ("flex_project", "flex")]),
    ("glib", &[("gnome", "glib")]),
    ("libcurl", &[("haxx", "libcurl"), ("haxx", "curl")]),
    ("libjpeg", &[("ijg", "libjpeg")]),
    ("libmount", &[("kernel", "util-linux")]),
    ("libnghttp2", &[("nghttp2", "nghttp2")]),
    ("libpq", &[("postgresql", "postgresql")]),
    ("libselinux", &[("selinux_project", "selinux")]),
    ("m4", &[("gnu", "m4")]),
    ("mbedtls", &[("arm", "mbed_tls")]),
    ("ninja", &[("ninja-build", "ninja")]),
    (
        "protobuf",
        &[("google", "protobuf"), ("google", "protobuf-cpp")],
    ),
    ("sqlite3", &[("sqlite", "sqlite")]),
    ("xz_utils", &[("tukaani", "xz")]),
    ("zstd", &[("facebook", "zstandard")]),
];

fn sniff(text: &str) -> bool {
    let is_of_conan_2 = text.contains("\"build_requires\"") && text.contains("\"python_requires\"");
    is_of_conan_2 || text.contains("\"graph_lock\"")
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock: Value = json::parse(text)?;
    let nodes = &lock["graph_lock"]["nodes"];
    if !nodes.is_object() && !lock["requires"].is_array() {
        return Err(ReadError::CutShort);
    }
    let mut inventory = Inventory::default();
    for (list, is_for_development) in [("requires", false), ("build_requires", true)] {
        for entry in items(&lock[list]) {
            // A lock file with package ids has a list for each, which starts with the reference.
            let reference = items(entry)
                .first()
                .and_then(string)
                .ok_or(ReadError::NamelessEntry)?;
            inventory.push(package_of(reference).for_development_if(is_for_development));
        }
    }
    for (id, entry) in members(nodes) {
        // The first node is the project, and has its recipe's path unless it was installed by reference.
        let node = match string(&entry["ref"]).or(string(&entry["pref"])) {
            Some(reference) if id != "0" || entry.get("path").is_none() => {
                inventory.add(id, package_of(reference))
            }
            _ => inventory.add_root(id),
        };
        for (list, is_for_development) in [("requires", false), ("build_requires", true)] {
            for dependency in items(&entry[list]).iter().filter_map(string) {
                inventory.add_project_dependency(node, dependency, is_for_development);
            }
        }
    }
    Ok(inventory)
}

/// Reads a reference such as `zlib/1.3.1@user/channel#revision`.
fn package_of(reference: &str) -> Component {
    let without_rest = reference.split(['@', '#', ':']).next().unwrap_or_default();
    let (name, version) = without_rest.split_once('/').unwrap_or((without_rest, ""));
    // `cci.20240223` is the day of a commit, and `system` whatever the machine has.
    let is_release = version.starts_with(|c: char| c.is_ascii_digit()) && !version.contains("cci");
    let mut component = Component::new(name, Some(version), None);
    if is_release {
        let known = PRODUCTS.iter().find(|(package, _)| *package == name);
        let products = known.map_or(vec![("", name)], |(_, products)| products.to_vec());
        component.products = products
            .iter()
            .map(|(vendor, product)| Name::of_cpe(vendor, product))
            .collect();
    } else {
        component.how_to_pin =
            Some("require a numbered release, and run `conan lock create .`".into());
    }
    component
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![
        upgrade.by_hand("the conanfile"),
        "conan lock create . --lockfile=\"\" --lockfile-out=conan.lock".to_owned(),
    ]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn both_layouts_are_read_without_the_project() {
        let second = r#"{"version": "0.5", "requires": ["leaf/1.0@us/stable#0a%1.2", "top/cci.20240223#0b"],
            "build_requires": ["tool/3#0c"], "python_requires": []}"#;
        let first = r#"{"graph_lock": {"nodes": {
            "0": {"ref": "ours/1", "path": "conanfile.py", "requires": ["1"], "build_requires": ["3"]},
            "1": {"pref": "leaf/1.0:0a#0", "requires": ["2"]}, "2": {"ref": "top/cci.20240223"}, "3": {"ref": "tool/3"}}}}"#;
        for lock in [first, second] {
            check(
                "conan.lock",
                lock,
                &["leaf 1.0", "top cci.20240223", "tool 3"],
            );
            check_development("conan.lock", lock, &["tool 3"]);
            check_sniffed(lock, "conan.lock");
        }
    }
}
