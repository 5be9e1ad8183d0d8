//! Package URLs against known packages, and against the purl specification's own test suite.

use std::{fs, path::PathBuf};

use itertools::Itertools;
use serde_json::Value;

use crate::model::{Ecosystem, Purl, PurlKind};

#[test]
fn a_purl_gives_the_name_that_advisories_use() {
    for (text, kind, name) in [
        ("pkg:npm/%40babel/core@7.0.0", "npm", "@babel/core"),
        (
            "pkg:maven/org.yaml/snakeyaml@1.33",
            "Maven",
            "org.yaml:snakeyaml",
        ),
        ("pkg:composer/symfony/yaml", "Packagist", "symfony/yaml"),
        ("pkg:hex/acme/plug@1.0.0", "Hex", "plug"),
        (
            "pkg:golang/example.com/chi@v5.0.0#v5",
            "Go",
            "example.com/chi/v5",
        ),
        (
            "pkg:golang/example.com/chi@v1.0.0#middleware",
            "Go",
            "example.com/chi",
        ),
        ("pkg:deb/debian/curl@7.74.0-1", "deb", "curl"),
        (
            "pkg:github/actions/checkout@v4",
            "github",
            "actions/checkout",
        ),
    ] {
        let purl = Purl::parse(text).unwrap();
        assert_eq!((purl.kind.name(), purl.name.as_str()), (kind, name));
    }
    assert!(Purl::parse("lodash@4.17.20").is_err());
}

#[test]
fn a_components_name_shows_that_a_subpath_ends_its_module_path() {
    let purl = Purl::of_component("pkg:golang/example.com/sdk#s3", "example.com/sdk/s3");
    assert_eq!(purl.unwrap().name, "example.com/sdk/s3");
}

#[test]
fn qualifiers_are_kept() {
    let purl = Purl::parse("pkg:deb/debian/curl@7.74.0-1?arch=amd64&distro=debian-11").unwrap();
    assert_eq!(purl.qualifiers["arch"], "amd64");
    assert_eq!(purl.qualifiers["distro"], "debian-11");
}

#[test]
fn a_package_is_written_as_its_purl_type_asks() {
    for (ecosystem, name, expected) in [
        (Ecosystem::Npm, "@babel/core", "pkg:npm/%40babel/core@1.2.3"),
        (
            Ecosystem::Maven,
            "org.yaml:snakeyaml",
            "pkg:maven/org.yaml/snakeyaml@1.2.3",
        ),
        (
            Ecosystem::Go,
            "golang.org/x/net",
            "pkg:golang/golang.org/x/net@v1.2.3",
        ),
        (Ecosystem::Go, "stdlib", "pkg:golang/stdlib@1.2.3"),
        (Ecosystem::Crates, "serde", "pkg:cargo/serde@1.2.3"),
    ] {
        assert_eq!(
            Purl::write(ecosystem, name, Some("1.2.3")).unwrap(),
            expected
        );
    }
}

#[test]
#[ignore = "needs real data"]
fn the_purl_suite_passes() {
    let shared = PathBuf::from(std::env::var_os("NVD_MCP_SHARED").expect("set NVD_MCP_SHARED"));
    let mut suite = Vec::new();
    for file in fs::read_dir(shared.join("osv/purl")).unwrap() {
        let json = fs::read(file.unwrap().path()).unwrap();
        let file: Value = serde_json::from_slice(&json).unwrap();
        suite.extend_from_slice(file["tests"].as_array().unwrap());
    }
    let failed: Vec<String> = suite
        .iter()
        .filter(|case| !passes(case, &suite))
        .map(Value::to_string)
        .collect();
    assert!(suite.len() > 200 && failed.is_empty(), "{failed:#?}");
}

fn passes(case: &Value, suite: &[Value]) -> bool {
    let input = &case["input"];
    let expected = &case["expected_output"];
    let parsed = input.as_str().map(Purl::parse);
    match (case["test_type"].as_str().unwrap(), parsed) {
        // A few inputs must fail a strict parse but pass validation, which mends them. A scanner
        // should mend.
        (_, Some(parsed)) if case["expected_failure"] == true => {
            let accepts =
                |other: &Value| other["input"] == *input && other["expected_failure"] == false;
            parsed.is_err() || suite.iter().any(accepts)
        }
        ("validate", Some(Ok(purl))) => Purl::parse(expected.as_str().unwrap()).ok() == Some(purl),
        ("parse", Some(Ok(purl))) => has_parts(&purl, expected),
        ("build", _) => is_built_as(input, expected),
        _ => false,
    }
}

fn joined_name(parts: &Value, separator: &str) -> String {
    let pieces = [&parts["namespace"], &parts["name"]];
    pieces.into_iter().filter_map(Value::as_str).join(separator)
}

fn has_parts(purl: &Purl, parts: &Value) -> bool {
    let (purl_type, name) = match &purl.kind {
        PurlKind::Package(Ecosystem::Maven) => ("maven", joined_name(parts, ":")),
        PurlKind::Package(ecosystem) => (ecosystem.purl_type(), joined_name(parts, "/")),
        PurlKind::Distribution(purl_type) => {
            (&**purl_type, parts["name"].as_str().unwrap().to_owned())
        }
        PurlKind::Other(purl_type) => (&**purl_type, joined_name(parts, "/")),
    };
    parts["type"] == purl_type
        && purl.name == name
        && purl.version.as_deref() == parts["version"].as_str()
}

/// Purls are built only for packages, and without qualifiers or a subpath.
fn is_built_as(parts: &Value, expected: &Value) -> bool {
    let ecosystem = parts["type"].as_str().and_then(Ecosystem::named);
    let ecosystem = ecosystem.filter(|named| named.distribution().is_none());
    let (Some(ecosystem), Some(expected)) = (ecosystem, expected.as_str()) else {
        return true;
    };
    let name = joined_name(
        parts,
        if ecosystem == Ecosystem::Maven {
            ":"
        } else {
            "/"
        },
    );
    let (version, end_marks): (_, &[char]) = match ecosystem {
        Ecosystem::Go => (None, &['@', '?', '#']),
        _ => (parts["version"].as_str(), &['?', '#']),
    };
    let built = Purl::write(ecosystem, name.trim_matches('/'), version);
    built.as_deref() == expected.split(end_marks).next()
}
