use serde_json::{Value, json};

use super::*;
use crate::{inventory::read_upload, model::Gap};

const LOCK: &str = r#"{"name": "app", "lockfileVersion": 3, "packages": {
    "": {"dependencies": {"anvil": "*"}},
    "node_modules/anvil": {"version": "1.0.0", "dependencies": {"bolt": "*"}},
    "node_modules/bolt": {"version": "2.0.0"}}}"#;

fn packed(name: &str, text: &str) -> Result<PackedInputs, PackError> {
    PackedInputs::of(read_upload("web", name, text.into()))
}

#[test]
fn a_document_of_version_1_is_read_with_its_components_gaps_and_graph() {
    let stored = json!({"version": 1, "files": [{
        "path": "package-lock.json",
        "format": "npm",
        "items": [
            {"component": {"name": "anvil", "version": "1.0.0", "kind": {"package": "npm"}}},
            {"component": {"name": "bolt", "kind": {"package": "npm"}, "origin": "git", "is_for_development": true}},
            {"gap": {"label": "vendor", "reason": "unsupported_file", "detail": "it is not read"}},
        ],
        "item_at": [null, 0, 1],
        "edges": [[0, 1], [1, 2]],
        "roots": [0],
    }]});
    let input = PackedInputs::parse_sent(&stored.to_string())
        .unwrap()
        .into_inputs()
        .next();
    let Outcome::Read { inventory, .. } = input.unwrap().outcome else {
        panic!("it was not read");
    };
    let components = inventory
        .components()
        .map(|each| (each.key(), each.is_for_development));
    assert_eq!(
        components.collect_vec(),
        [("anvil".into(), false), ("bolt".into(), true)]
    );
    assert_eq!(inventory.graph().unwrap().direct, [1]);
    let Item::Gap(gap) = &inventory.items[2] else {
        panic!("it is no gap");
    };
    assert_eq!(
        gap.explanation(),
        (Gap::UnsupportedFile, "it is not read".into())
    );
}

#[test]
fn a_file_that_cannot_be_read_is_not_packed() {
    let error = packed("package-lock.json", &LOCK[..100])
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.starts_with("package-lock.json cannot be read"),
        "{error}"
    );
}

#[test]
fn a_sent_document_that_no_extractor_could_have_made_is_refused() {
    let sound: Value =
        serde_json::from_slice(&packed("package-lock.json", LOCK).unwrap().to_json()).unwrap();
    assert!(PackedInputs::parse_sent(&sound.to_string()).is_ok());
    let npm_as_system = json!({
        "format": "deb", "binaries": [], "states_epoch": false,
        "system": {"Ok": {"ecosystem": "npm", "line": "1"}},
    });
    let component = |fields: Value| json!({"component": fields});
    for (pointer, value, cause) in [
        ("/version", json!(2), "its version is 2"),
        ("/files", json!([]), "no file"),
        ("/files/0/edges", json!([[0, 9]]), "points at nothing"),
        ("/files/0/roots", json!([9]), "points at nothing"),
        ("/files/0/item_at/1", json!(9), "points at nothing"),
        (
            "/files/0/items/0",
            component(json!({"name": "a".repeat(221)})),
            "too long",
        ),
        (
            "/files/0/items/0",
            component(json!({"colour": "red"})),
            "unknown field",
        ),
        (
            "/files/0/items/0",
            component(json!({"system_package": npm_as_system})),
            "no distribution",
        ),
    ] {
        let mut changed = sound.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        let error = PackedInputs::parse_sent(&changed.to_string())
            .err()
            .expect(pointer);
        assert!(error.to_string().contains(cause), "{pointer}: {error}");
    }
}
