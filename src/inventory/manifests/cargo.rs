//! Reads what a `Cargo.toml` asks for.

use toml::{Table, Value};

use super::{Manifest, Requested, has_dependencies, toml_members};

/// The manifests that a `Cargo.lock` accounts for.
pub const MANIFESTS: &[Manifest] = &[Manifest {
    patterns: &["cargo.toml"],
    other_stand_ins: &[],
    parse: Some(parse),
    lock_command: "cargo generate-lockfile",
}];

fn parse(text: &str) -> Option<Requested> {
    let manifest: Table = text.parse().ok()?;
    let mut required = Vec::new();
    let mut for_development = published_crates(&manifest, "dev-dependencies");
    for name in published_crates(&manifest, "dependencies") {
        // An optional dependency is locked only for a member of the workspace, like one for
        // development.
        if is_optional(&manifest, &name) {
            for_development.push(name);
        } else {
            required.push(name);
        }
    }
    required.extend(published_crates(&manifest, "build-dependencies"));

    let project_name = manifest
        .get("package")
        .and_then(|package| package.get("name")?.as_str());
    Some(Requested {
        is_empty: !has_dependencies(&manifest),
        required,
        for_development,
        project_name: project_name.map(str::to_owned),
    })
}

/// Returns the names under which the crates in one table of dependencies are published.
fn published_crates(manifest: &Table, table: &str) -> Vec<String> {
    let mut names = Vec::new();
    for (name, dependency) in toml_members(manifest.get(table)) {
        // The workspace may give the crate another name, and a path leads to the project's own
        // code.
        if dependency.get("workspace").is_none() && dependency.get("path").is_none() {
            let renamed_from = dependency.get("package").and_then(Value::as_str);
            names.push(renamed_from.unwrap_or(name).to_owned());
        }
    }
    names
}

fn is_optional(manifest: &Table, name: &str) -> bool {
    manifest
        .get("dependencies")
        .and_then(|dependencies| dependencies.get(name)?.get("optional"))
        .is_some()
}
