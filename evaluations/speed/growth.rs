//! Measures how a scan's time grows, on inputs whose shapes invite quadratic work.
//!
//! Each input is timed beside one of a tenth of its size.

use std::ops::Range;

use serde_json::{Map, Value, json};

use crate::{
    measuring::{medians, run_millis},
    suite::support::*,
    table::row,
};

const ROUNDS: usize = 5;
/// The numbers of packages in the small and the large project.
const PACKAGE_COUNTS: [usize; 2] = [2_000, 20_000];
const PACKAGES_PER_WORKSPACE: usize = 20;
/// One package in this many has an advisory.
const VULNERABLE_EVERY: usize = 10;
/// The numbers of lock files in the small and the large scan with VEX statements.
const FILE_COUNTS: [usize; 2] = [100, 1_000];
const STATEMENTS_PER_FILE: usize = 50;
const CRATES_IO_SOURCE: &str = "registry+https://github.com/rust-lang/crates.io-index";

/// A way in which a project's packages depend on each other.
struct Shape {
    title: &'static str,
    write_project: fn(setup: &Setup, folder: &str, package_count: usize),
}

const SHAPES: [Shape; 3] = [
    Shape {
        title: "An npm monorepo of 1,000 workspaces and 20,000 packages",
        write_project: write_npm_monorepo,
    },
    Shape {
        title: "A Cargo workspace of that size",
        write_project: write_cargo_workspace,
    },
    Shape {
        title: "A chain of 20,000 packages",
        write_project: write_npm_chain,
    },
];

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    let setup = Setup::offline();
    for ecosystem in ["npm", "crates.io"] {
        let advisories: Vec<Value> = vulnerable_packages()
            .map(|name| advisory(&advisory_id(ecosystem, &name), ecosystem, &name, "0..1.0.1"))
            .collect();
        setup.load(&advisories);
    }
    for (index, shape) in SHAPES.iter().enumerate() {
        measure_shape(&setup, shape, &format!("shape{index}"));
    }
    measure_vex_statements(&setup);
}

fn measure_shape(setup: &Setup, shape: &Shape, folder_prefix: &str) {
    let folder = |count: usize| format!("{folder_prefix}-{count}");
    for count in PACKAGE_COUNTS {
        (shape.write_project)(setup, &folder(count), count);
    }
    let millis_for = |count: usize| {
        let all_checked = format!("\"checked\":{count},\"unchecked\":0");
        scan_millis(setup, &[&folder(count)], &all_checked)
    };
    let [small, large] = medians(ROUNDS, || PACKAGE_COUNTS.map(millis_for));
    row(shape.title, "ms", large, "a tenth", small);
}

fn measure_vex_statements(setup: &Setup) {
    for count in FILE_COUNTS {
        write_services_with_vex(setup, count);
    }
    let millis_for = |count: usize| {
        let all_suppressed = format!("\"suppressed\":{}", count * STATEMENTS_PER_FILE);
        let folder = format!("files{count}");
        scan_millis(
            setup,
            &[&folder, &format!("--vex=vex{count}")],
            &all_suppressed,
        )
    };
    let [small, large] = medians(ROUNDS, || FILE_COUNTS.map(millis_for));
    row(
        "1,000 lock files with 50,000 VEX statements",
        "ms",
        large,
        "a tenth",
        small,
    );
}

/// Returns the time of a scan, whose report must have the text `expected`.
fn scan_millis(setup: &Setup, arguments: &[&str], expected: &str) -> f64 {
    let mut command = setup.command(Setup::binary());
    command.args(["scan", "--format=json"]).args(arguments);
    run_millis(&mut command, expected)
}

fn package_name(number: usize) -> String {
    format!("p{number}")
}

fn advisory_id(ecosystem: &str, package: &str) -> String {
    format!("OSV-{ecosystem}-{package}")
}

fn vulnerable_packages() -> impl Iterator<Item = String> {
    (0..PACKAGE_COUNTS[1])
        .step_by(VULNERABLE_EVERY)
        .map(package_name)
}

/// Returns what a package depends on. Most lead to a few common ones, as in real projects.
fn dependencies_of_package(number: usize) -> Vec<String> {
    [number / 2, number / 3]
        .into_iter()
        .filter(|dependency| *dependency < number)
        .map(package_name)
        .collect()
}

/// Returns what a workspace depends on. Together, the workspaces name every package once.
fn dependencies_of_workspace(number: usize) -> Vec<String> {
    let first = number * PACKAGES_PER_WORKSPACE;
    (first..first + PACKAGES_PER_WORKSPACE)
        .map(package_name)
        .collect()
}

fn workspace_numbers(package_count: usize) -> Range<usize> {
    0..package_count / PACKAGES_PER_WORKSPACE
}

/// Returns a package's entry in an npm lock file, which also serves as its `package.json`.
fn npm_package(dependencies: Vec<String>) -> Value {
    let ranges: Map<String, Value> = dependencies
        .into_iter()
        .map(|name| (name, json!("1")))
        .collect();
    json!({"version": "1.0.0", "dependencies": ranges})
}

fn write_npm_lock(setup: &Setup, folder: &str, packages: Map<String, Value>) {
    let lock = json!({"lockfileVersion": 3, "packages": packages});
    setup.write(&format!("{folder}/package-lock.json"), format!("{lock:#}"));
}

fn write_npm_monorepo(setup: &Setup, folder: &str, package_count: usize) {
    let mut packages = Map::new();
    for number in 0..package_count {
        let package = npm_package(dependencies_of_package(number));
        packages.insert(format!("node_modules/{}", package_name(number)), package);
    }
    for number in workspace_numbers(package_count) {
        let path = format!("packages/w{number}");
        let manifest = npm_package(dependencies_of_workspace(number));
        setup.write(
            &format!("{folder}/{path}/package.json"),
            manifest.to_string(),
        );
        let link = json!({"link": true, "resolved": path});
        packages.insert(format!("node_modules/w{number}"), link);
        packages.insert(path, manifest);
    }
    write_npm_lock(setup, folder, packages);
}

/// Writes a project that depends on the first package, each of which depends on the next.
fn write_npm_chain(setup: &Setup, folder: &str, package_count: usize) {
    let mut packages = Map::new();
    for number in 0..package_count {
        let is_last = number + 1 == package_count;
        let dependencies = if is_last {
            Vec::new()
        } else {
            vec![package_name(number + 1)]
        };
        packages.insert(
            format!("node_modules/{}", package_name(number)),
            npm_package(dependencies),
        );
    }
    packages.insert(String::new(), npm_package(vec![package_name(0)]));
    write_npm_lock(setup, folder, packages);
}

fn write_cargo_workspace(setup: &Setup, folder: &str, package_count: usize) {
    let mut lock = String::new();
    for number in 0..package_count {
        let dependencies = dependencies_of_package(number);
        lock += &cargo_lock_entry(&package_name(number), Some(CRATES_IO_SOURCE), &dependencies);
    }
    for number in workspace_numbers(package_count) {
        let name = format!("w{number}");
        let dependencies = dependencies_of_workspace(number);
        let mut manifest = format!("[package]\nname = \"{name}\"\n[dependencies]\n");
        for dependency in &dependencies {
            manifest += &format!("{dependency} = \"1\"\n");
        }
        setup.write(&format!("{folder}/{name}/Cargo.toml"), manifest);
        lock += &cargo_lock_entry(&name, None, &dependencies);
    }
    setup.write(&format!("{folder}/Cargo.lock"), lock);
}

/// Returns a package's table in `Cargo.lock`. A member of the workspace has no source.
fn cargo_lock_entry(name: &str, source: Option<&str>, dependencies: &[String]) -> String {
    let mut entry = format!("[[package]]\nname = \"{name}\"\nversion = \"1.0.0\"\n");
    if let Some(source) = source {
        entry += &format!("source = \"{source}\"\n");
    }
    entry + &format!("dependencies = {dependencies:?}\n\n")
}

/// Writes so many lock files, and one VEX document with a statement on each finding in each.
fn write_services_with_vex(setup: &Setup, file_count: usize) {
    let mut statements = Vec::new();
    for number in 0..file_count {
        let service = format!("s{number}");
        let mut packages = Map::new();
        for name in vulnerable_packages().take(STATEMENTS_PER_FILE) {
            packages.insert(format!("node_modules/{name}"), json!({"version": "1.0.0"}));
            statements.push(not_affected_statement(&service, &name));
        }
        let lock = json!({"name": service, "lockfileVersion": 3, "packages": packages});
        setup.write(
            &format!("files{file_count}/{service}/package-lock.json"),
            lock.to_string(),
        );
    }
    setup.write(
        &format!("vex{file_count}"),
        json!({"statements": statements}).to_string(),
    );
}

fn not_affected_statement(service: &str, package: &str) -> Value {
    let product = json!({
        "@id": format!("pkg:npm/{service}"),
        "subcomponents": [format!("pkg:npm/{package}@1.0.0")],
    });
    json!({
        "vulnerability": advisory_id("npm", package),
        "status": "not_affected",
        "products": [product],
    })
}
