//! The checks that the table tests of every extractor use, and the tests of the table itself.

mod properties;

use std::path::Path;

use itertools::Itertools;

use super::*;
use crate::inventory::{
    Component, Item, Origin,
    detection::{Extracted, extract},
    tree::MemoryTree,
};

/// Writes an item as its name, its version, and its origin unless that is the public registry.
pub fn describe(item: &Item) -> String {
    match item {
        Item::Component(component) => describe_component(component),
        Item::Gap(gap) => format!("gap: {gap}"),
    }
}

fn describe_component(component: &Component) -> String {
    let mut words = vec![component.label().into_owned()];
    words.extend(component.version.clone());
    match component.origin {
        Origin::Registry => {}
        Origin::NotLocked => words.push("NotLocked".to_owned()),
        origin => words.push(format!("{origin:?}")),
    }
    words.join(" ")
}

/// Reads the first of the `files`, each a path with its text, in a tree that has them all.
fn extract_first(files: &[(&str, &str)]) -> Result<Extracted, ReadError> {
    let mut tree = MemoryTree::default();
    for (path, text) in files {
        tree.insert(path, *text);
    }
    let (path, text) = files[0];
    let path = Path::new(path);
    let mut neighbours = Neighbours::of(path, &tree);
    extract(&FileName::of(path), text.into(), &mut neighbours)
}

/// Asserts the items of a file.
#[track_caller]
pub fn check(file_name: &str, text: &str, expected: &[&str]) {
    check_among(&[(file_name, text)], expected);
}

/// Asserts the items of the first of several files.
#[track_caller]
pub fn check_among(files: &[(&str, &str)], expected: &[&str]) {
    let items = extract_first(files).unwrap().inventory.items;
    assert_eq!(items.iter().map(describe).collect_vec(), expected);
}

/// Asserts a file's direct dependencies, in alphabetical order.
#[track_caller]
pub fn check_direct(file_name: &str, text: &str, expected: &[&str]) {
    let inventory = extract_first(&[(file_name, text)]).unwrap().inventory;
    let direct = inventory.graph().unwrap().direct;
    let items = direct.iter().filter_map(|node| inventory.item_of(*node));
    assert_eq!(items.map(describe).sorted().collect_vec(), expected);
}

/// Asserts the components that are only for development, in the order of the file.
#[track_caller]
pub fn check_development(file_name: &str, text: &str, expected: &[&str]) {
    let inventory = extract_first(&[(file_name, text)]).unwrap().inventory;
    let marked = inventory
        .components()
        .filter(|component| component.is_for_development);
    assert_eq!(marked.map(describe_component).collect_vec(), expected);
}

/// Asserts that a file is refused with a message that contains `expected`.
#[track_caller]
pub fn check_refused(file_name: &str, text: &str, expected: &str) {
    match extract_first(&[(file_name, text)]) {
        Ok(_) => panic!("this was read: {text}"),
        Err(error) => assert!(error.to_string().contains(expected), "{error}"),
    }
}

/// Asserts the format that a text is read in when its file name says nothing.
#[track_caller]
pub fn check_sniffed(text: &str, expected: &str) {
    let extracted = extract_first(&[("stdin", text)]).unwrap();
    assert_eq!(extracted.extractor.name, expected);
}

#[test]
fn every_row_has_a_name_of_its_own_and_gets_the_files_that_it_names() {
    assert!(EXTRACTORS.iter().map(|row| row.name).all_unique());
    for (row, lock_file) in lock_files() {
        assert!(!lock_file.file_names.is_empty(), "{}", row.name);
        for name in lock_file.file_names {
            let (chosen, _) = lock_file_called(&FileName::of(Path::new(name))).unwrap();
            assert_eq!(chosen.name, row.name);
        }
    }
}

#[test]
fn a_file_in_no_known_format_is_refused_with_the_list_of_formats() {
    let start = "it is in no known format. Use CycloneDX (JSON or XML), SPDX 2 (JSON or \
        tag-value), SPDX 3, Cargo.lock, package-lock.json, ";
    for text in ["some prose", "{\"a\": 1}", "<recipe/>"] {
        check_refused("notes", text, start);
    }
    for name in Extractor::lock_file_names() {
        check_refused("notes", "some prose", name);
    }
}

#[test]
fn an_empty_or_half_merged_lock_file_is_refused() {
    for (_, lock_file) in lock_files() {
        let name = lock_file.file_names[0];
        check_refused(name, "<<<<<<< HEAD\n", "unresolved merge conflict");
        if !lock_file.may_be_empty {
            check_refused(name, " \n", "it is empty");
        }
    }
}

#[test]
fn a_package_is_for_development_only_if_nothing_else_needs_it() {
    let npm = r#"{"packages": {
        "node_modules/tool": {"version": "1", "dev": true},
        "node_modules/leaf": {"version": "1", "devOptional": true}}}"#;
    let pnpm = "lockfileVersion: '9.0'
importers: {.: {dependencies: {top: {version: '1'}}, devDependencies: {tool: {version: '1'}}}}
packages: {top@1: {}, tool@1: {}, leaf@1: {}}
snapshots: {top@1: {dependencies: {leaf: '1'}}, tool@1: {dependencies: {leaf: '1'}}}";
    let poetry = r#"metadata = {}
package = [{name = "tool", version = "1", groups = ["dev", "test"]},
    {name = "leaf", version = "1", groups = ["dev", "main"]},
    {name = "server", version = "1", groups = ["deploy"]}]"#;
    let uv = r#"package = [{name = "tool", version = "1", dependencies = [{name = "leaf"}]},
    {name = "leaf", version = "1"},
    {name = "us", source = {virtual = "."}, dev-dependencies = {dev = [{name = "tool"}], prod = [{name = "leaf"}]}}]"#;
    let pipenv =
        r#"{"_meta": {}, "develop": {"leaf": "==1", "tool": "==1"}, "default": {"leaf": "==1"}}"#;
    let cyclonedx = r#"{"bomFormat": "CycloneDX", "components": [
        {"purl": "pkg:npm/tool@1", "scope": "excluded"}, {"purl": "pkg:npm/leaf@1", "scope": "optional"}]}"#;
    let of_npm = cyclonedx.replace(
        r#""scope": "excluded""#,
        r#""properties": [{"name": "cdx:npm:package:development", "value": "true"}]"#,
    );
    let packages = ["shop", "tool", "top", "leaf"]
        .map(|name| format!("PackageName: {name}\nSPDXID: {name}\nPackageVersion: 1\n"));
    let spdx = format!(
        "SPDXVersion: SPDX-2.3\n{}Relationship: document DESCRIBES shop\nRelationship: tool DEV_DEPENDENCY_OF shop\n\
         Relationship: shop CONTAINS top\nRelationship: top DEPENDS_ON leaf\nRelationship: tool DEPENDS_ON leaf\n",
        packages.concat()
    );
    for (name, text) in [
        ("bom.spdx", spdx.as_str()),
        ("bom.json", &of_npm),
        ("package-lock.json", npm),
        ("pnpm-lock.yaml", pnpm),
        ("poetry.lock", poetry),
        ("uv.lock", uv),
        ("Pipfile.lock", pipenv),
        ("bom.json", cyclonedx),
    ] {
        check_development(name, text, &["tool 1"]);
    }
    let gradle = "us:tool:1=testRuntime,debugUnitTestRuntime\nus:leaf:1=runtime,testRuntime\n";
    check_development("gradle.lockfile", gradle, &["us:tool 1"]);
}
