//! `nvd-mcp scan`, and the advisories behind it.

mod advisories;
mod archives;
mod findings;
mod folders;
mod gate;
mod inputs;
mod mutations;
mod outputs;
mod sboms;
mod sources;
mod vex;

use serde_json::{Value, json};

use crate::support::*;

fn sbom(components: Value) -> String {
    json!({"bomFormat": "CycloneDX", "specVersion": "1.6", "components": components}).to_string()
}

/// With `leaf` 1.0.0 in `package-lock.json`, and one high advisory for it.
fn with_one_finding() -> Setup {
    let setup = Setup::offline();
    setup.load(&[with(
        &rated(advisory("GHSA-1", "npm", "leaf", "0..1.0.1"), "HIGH"),
        json!({"aliases": [id(1)]}),
    )]);
    setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
    setup
}
