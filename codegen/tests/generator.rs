//! The generator's output, for a small spec and for the project's own.

use std::path::{Path, PathBuf};

use nvd_mcp_codegen::{Spec, SpecFile, check, emit, schema::Folder};

fn here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn load(file: &str, schemas: &str) -> Spec {
    check(
        &SpecFile::read(&here(""), file).unwrap(),
        &mut Folder(here(schemas)),
        None,
    )
    .unwrap()
}

#[test]
fn a_change_to_the_generated_code_shows_in_review() {
    let spec = load("tests/small/spec.yaml", "tests/small");
    let mut code = emit::rust(&spec).unwrap();
    code.extend(emit::dispatch(
        &spec,
        &[syn::parse_quote!(crate::find_bugs)],
    ));
    insta::assert_snapshot!(prettyplease::unparse(&syn::parse2(code).unwrap()));
}

#[test]
fn the_generated_docs_are_not_stale() {
    for (path, text) in emit::documents(&load("../spec/index.yaml", "../spec/nvd")) {
        let saved = std::fs::read_to_string(here("..").join(path)).unwrap_or_default();
        assert!(
            saved.replace("\r\n", "\n") == text,
            "{path} is stale: run `cargo spec docs`"
        );
    }
}
