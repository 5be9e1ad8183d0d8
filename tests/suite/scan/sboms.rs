//! SBOMs as tools wrap and shape them.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;

fn leaf() -> Value {
    json!({"name": "leaf", "purl": "pkg:npm/leaf@1.0.0"})
}

/// Returns the packages with findings, and then those that are unchecked.
fn outcome(setup: &Setup, document: impl ToString) -> Vec<String> {
    setup.write("repo/saved.json", document.to_string());
    let found = setup.scan(&["repo"]);
    assert_eq!(found["errors"], json!([]));
    [
        rows(&found["findings"], &["package"]),
        rows(&found["unchecked"], &["package", "reason"]),
    ]
    .concat()
}

#[test]
fn an_sbom_is_read_inside_an_attestation_or_a_reply() {
    let setup = with_one_finding();
    let bom: Value = sbom(json!([leaf()])).parse().unwrap();
    let statement = |predicate: Value| json!({"_type": "https://in-toto.io/Statement/v1", "predicateType": "https://kind.example", "predicate": predicate});
    let envelope = |statement: Value| json!({"payloadType": "application/vnd.in-toto+json", "payload": STANDARD.encode(statement.to_string())});
    let provenance = envelope(statement(json!({"builder": {"id": "ci"}})));
    for document in [
        json!({"sbom": bom}).to_string(),
        statement(bom.clone()).to_string(),
        statement(json!({"Data": bom.to_string()})).to_string(),
        envelope(statement(bom.clone())).to_string(),
        json!([{"attestation": {"bundle": {"dsseEnvelope": envelope(statement(bom.clone()))}}}])
            .to_string(),
        format!(
            "{provenance}\n{}\n{}",
            envelope(statement(
                sbom(json!([{"purl": "pkg:npm/top@2.0.0"}])).into()
            )),
            envelope(statement(bom))
        ),
    ] {
        assert_eq!(outcome(&setup, &document), ["leaf"], "{document}");
    }
    setup.write("provenance.json", provenance.to_string());
    assert_mentions(
        setup.run_to(1, &["scan", "provenance.json"]),
        "something else than an SBOM",
    );
}

#[test]
fn every_package_that_an_sbom_names_is_checked_or_named_and_the_project_itself_is_no_gap() {
    let setup = with_one_finding();
    let top = json!({"bom-ref": "t", "name": "top", "purl": "pkg:npm/top@2.0.0"});
    let needing = |references: Value| {
        with(
            &sbom(json!([top])).parse().unwrap(),
            json!({"dependencies": [{"ref": "t", "dependsOn": references}]}),
        )
    };
    let listing = |components: Value| sbom(components).parse::<Value>().unwrap();
    let spdx_3 = |nodes: Value| json!({"@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld", "@graph": nodes});
    let in_spdx_2 = json!({"SPDXID": "l", "name": "leaf", "externalRefs": [{"referenceType": "purl", "referenceLocator": leaf()["purl"]}]});
    for (document, expected) in [
        (
            json!({"bomFormat": "CycloneDX", "metadata": {"component": leaf()}}),
            &["leaf"][..],
        ),
        (
            listing(
                json!([leaf(), {"type": "file", "name": "/yarn.lock"}, {"purl": "pkg:npm/leaf@0.0.0-use.local"}]),
            ),
            &["leaf"],
        ),
        (
            listing(json!([{"type": "file", "name": "app.jar"}])),
            &["app.jar no_version"],
        ),
        (
            needing(json!([leaf()["purl"], "lost"])),
            &["leaf", "lost no_identifier"],
        ),
        (
            spdx_3(
                json!([{"type": "ai_AIPackage", "name": "model", "software_packageVersion": "2"}]),
            ),
            &["model no_identifier"],
        ),
        (
            spdx_3(json!([
                {"type": "software_Package", "name": "leaf", "externalIdentifier": ["i"]},
                {"type": "ExternalIdentifier", "spdxId": "i", "externalIdentifierType": "purl", "identifier": leaf()["purl"]},
            ])),
            &["leaf"],
        ),
        (
            json!({"spdxVersion": "SPDX-2.3", "documentDescribes": ["a"], "packages": [{"SPDXID": "a", "name": "app"}, in_spdx_2]}),
            &["leaf"],
        ),
    ] {
        assert_eq!(outcome(&setup, &document), expected, "{document}");
    }
}

#[test]
fn a_cpe_counts_beside_a_purl_that_has_no_advisories_and_in_its_own_edition() {
    let setup = Setup::offline();
    let name = |version: &str, edition: &str| {
        format!("cpe:2.3:a:example:widget:{version}:*:*:*:{edition}:*:*:*")
    };
    let before = |fix: &str, edition: &str| json!({"vulnerable": true, "criteria": name("*", edition), "versionEndExcluding": fix});
    let flaws = [
        configured(1, vec![before("2.9", "-"), before("2.4.3", "lts")]),
        configured(2, vec![before("3", "enterprise")]),
    ];
    import(&setup, 0, "cves.jsonl", json_lines(&flaws));
    for (version, edition, expected) in [
        (
            "2.4.2",
            "lts",
            &[
                "CVE-2024-0001 affected 2.4.3",
                "CVE-2024-0002 conditional 3",
            ][..],
        ),
        ("2.4.3", "lts", &["CVE-2024-0002 conditional 3"]),
        ("2.5", "-", &["CVE-2024-0001 affected 2.9"]),
        (
            "2.5",
            "*",
            &[
                "CVE-2024-0001 conditional 2.9",
                "CVE-2024-0002 conditional 3",
            ],
        ),
    ] {
        let component = json!({"name": "widget", "purl": "pkg:github/example/widget@release-2", "cpe": name(version, edition)});
        setup.write("bom.json", sbom(json!([component])));
        assert_eq!(
            rows(
                &setup.scan(&["bom.json"])["findings"],
                &["id", "verdict", "fixed_in"]
            ),
            expected
        );
        let mut checked = rows(
            &setup.json(&["check", &name(version, edition), "--json"])["items"],
            &["id", "verdict", "fixedIn"],
        );
        checked.sort();
        assert_eq!(checked, expected);
    }
}

#[test]
fn a_file_past_a_limit_is_refused_with_that_limit() {
    let setup = with_one_finding();
    let mut aliases = format!("lockfileVersion: '9.0'\nl0: &l0 {}\n", "x".repeat(100_000));
    aliases.extend((1..=6).map(|level| {
        format!(
            "l{level}: &l{level} [{}]\n",
            vec![format!("*l{}", level - 1); 9].join(", ")
        )
    }));
    let objects = sbom(json!([leaf()])).replacen(
        '{',
        &format!("{{\"x\": [{}[]], ", "[],".repeat(2_000_000)),
        1,
    );
    let parts = vec!["pkg:npm/a"; 1500];
    let pairs = json!({"statements": [{"vulnerability": {"name": "a", "aliases": parts}, "status": "fixed", "products": parts}]});
    for (name, text, flag, limit) in [
        ("pnpm-lock.yaml", aliases, None, "aliases"),
        ("bom.json", objects, None, "over 2000000 objects"),
        (
            "Cargo.lock",
            "a.".repeat(2_000_001),
            None,
            "over 2000000 objects",
        ),
        (
            "vex.json",
            pairs.to_string(),
            Some("--vex"),
            "over 2000000 pairs",
        ),
    ] {
        setup.write(name, text);
        let arguments: Vec<_> = ["scan", "package-lock.json"]
            .into_iter()
            .chain(flag)
            .chain([name])
            .collect();
        assert_mentions(setup.run_to(1, &arguments), limit);
    }
}
