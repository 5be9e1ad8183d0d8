//! How a scan's time grows with inputs of the shapes that invite a square: each beside a tenth of its size.

use serde_json::{Map, Value, json};

use crate::{
    measuring::{medians, row},
    scan::timed,
    suite::support::*,
};

const ROUNDS: usize = 5;
const PACKAGES: [usize; 2] = [2_000, 20_000];
const PACKAGES_IN_A_WORKSPACE: usize = 20;
/// One package in this many has an advisory.
const VULNERABLE_EVERY: usize = 10;
const FILES: [usize; 2] = [100, 1_000];
const STATEMENTS_FOR_A_FILE: usize = 50;

/// Writes a project of so many packages into a folder.
type Shape = fn(&Setup, &str, usize);

/// The packages that the one of this number needs. Most lead to a few common ones, as in real projects.
fn needs(number: usize) -> impl Iterator<Item = String> {
    [number / 2, number / 3]
        .into_iter()
        .filter(move |other| *other < number)
        .map(|other| format!("p{other}"))
}

fn packages_of(workspace: usize) -> impl Iterator<Item = String> {
    (0..PACKAGES_IN_A_WORKSPACE)
        .map(move |offset| format!("p{}", workspace * PACKAGES_IN_A_WORKSPACE + offset))
}

fn depending_on(names: impl Iterator<Item = String>) -> Value {
    json!({"version": "1.0.0", "dependencies": Map::from_iter(names.map(|name| (name, "1".into())))})
}

fn write_npm_lock(setup: &Setup, folder: &str, packages: Map<String, Value>) {
    setup.write(
        &format!("{folder}/package-lock.json"),
        format!("{:#}", json!({"lockfileVersion": 3, "packages": packages})),
    );
}

fn npm_monorepo(setup: &Setup, folder: &str, size: usize) {
    let mut packages = Map::from_iter((0..size).map(|number| {
        (
            format!("node_modules/p{number}"),
            depending_on(needs(number)),
        )
    }));
    for workspace in 0..size / PACKAGES_IN_A_WORKSPACE {
        let path = format!("packages/w{workspace}");
        let manifest = depending_on(packages_of(workspace));
        setup.write(
            &format!("{folder}/{path}/package.json"),
            manifest.to_string(),
        );
        packages.insert(
            format!("node_modules/w{workspace}"),
            json!({"link": true, "resolved": path}),
        );
        packages.insert(path, manifest);
    }
    write_npm_lock(setup, folder, packages);
}

fn npm_chain(setup: &Setup, folder: &str, size: usize) {
    let needing =
        |number: usize| depending_on((number < size).then(|| format!("p{number}")).into_iter());
    let links = (0..size).map(|number| (format!("node_modules/p{number}"), needing(number + 1)));
    write_npm_lock(
        setup,
        folder,
        links.chain([(String::new(), needing(0))]).collect(),
    );
}

fn cargo_workspace(setup: &Setup, folder: &str, size: usize) {
    let entry = |name: &str, source: &str, needs: Vec<String>| {
        format!(
            "[[package]]\nname = \"{name}\"\nversion = \"1.0.0\"\n{source}dependencies = {needs:?}\n\n"
        )
    };
    let public = "source = \"registry+https://github.com/rust-lang/crates.io-index\"\n";
    let mut lock: String = (0..size)
        .map(|number| entry(&format!("p{number}"), public, needs(number).collect()))
        .collect();
    for workspace in 0..size / PACKAGES_IN_A_WORKSPACE {
        let name = format!("w{workspace}");
        let wanted: String = packages_of(workspace)
            .map(|name| format!("{name} = \"1\"\n"))
            .collect();
        setup.write(
            &format!("{folder}/{name}/Cargo.toml"),
            format!("[package]\nname = \"{name}\"\n[dependencies]\n{wanted}"),
        );
        lock += &entry(&name, "", packages_of(workspace).collect());
    }
    setup.write(&format!("{folder}/Cargo.lock"), lock);
}

fn time_of(setup: &Setup, arguments: &[&str], expected: &str) -> f64 {
    timed(
        setup
            .command(Setup::binary())
            .args(["scan", "--format=json"])
            .args(arguments),
        expected,
    )
}

/// Each file has findings of its own, and a statement on each of them.
fn with_statements(setup: &Setup) {
    let names =
        || (0..STATEMENTS_FOR_A_FILE).map(|number| format!("p{}", number * VULNERABLE_EVERY));
    for files in FILES {
        let mut statements = Vec::new();
        for file in 0..files {
            let packages = Map::from_iter(
                names().map(|name| (format!("node_modules/{name}"), json!({"version": "1.0.0"}))),
            );
            let lock =
                json!({"name": format!("s{file}"), "lockfileVersion": 3, "packages": packages});
            setup.write(
                &format!("files{files}/s{file}/package-lock.json"),
                lock.to_string(),
            );
            statements.extend(names().map(|name| {
                let product =
                    json!({"@id": format!("pkg:npm/s{file}"), "subcomponents": [format!("pkg:npm/{name}@1.0.0")]});
                json!({"vulnerability": format!("OSV-npm-{name}"), "status": "not_affected", "products": [product]})
            }));
        }
        setup.write(
            &format!("vex{files}"),
            json!({"statements": statements}).to_string(),
        );
    }
    let scan = |files| {
        let all_suppressed = format!("\"suppressed\":{}", files * STATEMENTS_FOR_A_FILE);
        time_of(
            setup,
            &[&format!("files{files}"), &format!("--vex=vex{files}")],
            &all_suppressed,
        )
    };
    let [small, large] = medians(ROUNDS, || FILES.map(scan));
    row(
        "1,000 lock files with 50,000 VEX statements",
        "ms",
        large,
        ("a tenth", small),
    );
}

pub fn measure() {
    let setup = Setup::offline();
    for ecosystem in ["npm", "crates.io"] {
        let names = (0..PACKAGES[1])
            .step_by(VULNERABLE_EVERY)
            .map(|number| format!("p{number}"));
        setup.load(&Vec::from_iter(names.map(|name| {
            advisory(
                &format!("OSV-{ecosystem}-{name}"),
                ecosystem,
                &name,
                "0..1.0.1",
            )
        })));
    }
    let shapes: [(&str, Shape); 3] = [
        (
            "An npm monorepo of 1,000 workspaces and 20,000 packages",
            npm_monorepo,
        ),
        ("A Cargo workspace of that size", cargo_workspace),
        ("A chain of 20,000 packages", npm_chain),
    ];
    for (number, (title, write)) in shapes.into_iter().enumerate() {
        let folder = |size: usize| format!("shape{number}-{size}");
        PACKAGES
            .into_iter()
            .for_each(|size| write(&setup, &folder(size), size));
        let all_checked = |size: usize| format!("\"checked\":{size},\"unchecked\":0");
        let [small, large] = medians(ROUNDS, || {
            PACKAGES.map(|size| time_of(&setup, &[&folder(size)], &all_checked(size)))
        });
        row(title, "ms", large, ("a tenth", small));
    }
    with_statements(&setup);
}
