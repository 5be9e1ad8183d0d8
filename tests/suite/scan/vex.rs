//! Statements that suppress findings.

use super::*;

fn statement(status: &str, day: u8, product: Value) -> Value {
    json!({"vulnerability": {"name": "ghsa-1"}, "status": status, "timestamp": format!("2024-05-0{day}T00:00:00Z"), "products": [product]})
}

fn is_suppressed(setup: &Setup, vex: impl ToString) -> bool {
    setup.write("vex", vex.to_string());
    let found = setup.scan(&["package-lock.json", "--vex", "vex"]);
    assert_eq!((list(&found["findings"]).len() + list(&found["suppressed"]).len(), &found["errors"]), (1, &json!([])));
    found["totals"]["suppressed"] == 1
}

#[test]
fn openvex_suppresses_only_for_its_own_product_and_version_and_until_a_newer_statement() {
    let setup = with_one_finding();
    let within = |product: &str| json!({"@id": product, "subcomponents": [{"identifiers": {"purl": "pkg:npm/leaf"}}]});
    let leaf = || json!({"@id": "pkg:npm/leaf@1.0.0"});
    for (statements, expected) in [
        (vec![statement("under_investigation", 1, leaf())], false),
        (vec![statement("not_affected", 1, json!({"@id": "pkg:npm/leaf@0.9.0"}))], false),
        (vec![statement("not_affected", 1, json!({"@id": "pkg:pypi/leaf@1.0.0"}))], false),
        (vec![statement("not_affected", 1, within("pkg:npm/another-app"))], false),
        (vec![statement("affected", 2, leaf()), statement("not_affected", 1, leaf())], false),
        (vec![statement("not_affected", 1, within("pkg:npm/app"))], true),
        (vec![statement("not_affected", 1, json!("pkg:npm/app"))], true),
        (vec![statement("fixed", 1, leaf())], true),
    ] {
        assert_eq!(is_suppressed(&setup, json!({"statements": statements})), expected, "{statements:?}");
    }
    let output = setup.run(&["scan", "package-lock.json", "--vex", "vex", "--fail-on", "low"]);
    assert!(output.status.success());
    assert_mentions(String::from_utf8_lossy(&output.stdout), "Suppressed: fixed in vex");
    assert_mentions(
        setup.run_to(1, &["scan", "package-lock.json", "--vex", "package-lock.json"]),
        "neither OpenVEX nor CycloneDX",
    );
}

#[test]
fn our_own_cyclonedx_vex_suppresses_once_its_state_is_changed() {
    let setup = with_one_finding();
    let mut vex = setup.json(&["scan", "package-lock.json", "--format=cyclonedx-vex"]);
    assert!(!is_suppressed(&setup, &vex));
    vex["vulnerabilities"][0]["analysis"]["state"] = "false_positive".into();
    assert!(is_suppressed(&setup, &vex));
    assert!(!is_suppressed(&setup, vex.to_string().replace("\"app\"", "\"another-app\"")));
    for versions in [json!([{"version": "0.9.0"}]), json!([{"version": "1.0.0", "status": "affected"}])] {
        vex["vulnerabilities"][0]["affects"][0]["versions"] = versions;
        assert!(!is_suppressed(&setup, &vex));
    }
    let xml = r#"<bom xmlns="http://cyclonedx.org/schema/bom/1.5"><vulnerabilities><vulnerability><id>CVE-2024-0001</id>
        <analysis><state>not_affected</state></analysis><affects><target><ref>pkg:npm/leaf@1.0.0</ref></target></affects>
        </vulnerability></vulnerabilities></bom>"#;
    assert!(is_suppressed(&setup, xml));
}

#[test]
fn a_link_into_an_sbom_holds_only_for_the_versions_that_it_clears() {
    let setup = with_one_finding();
    let listed = sbom(json!([{"bom-ref": "r", "name": "leaf", "purl": "pkg:npm/leaf@1.0.0"}]));
    setup.write("bom.json", listed.replacen('{', r#"{"serialNumber": "urn:uuid:1", "#, 1));
    for (versions, suppressed) in [
        (json!([]), 1),
        (json!([{"version": "1.0.0"}]), 1),
        (json!([{"version": "0.9.0"}]), 0),
        (json!([{"version": "1.0.0", "status": "affected"}]), 0),
        (json!([{"range": "vers:npm/>=2"}]), 0),
    ] {
        let flaw = json!({"id": id(1), "analysis": {"state": "not_affected"}, "affects": [{"ref": "urn:cdx:1/1#r", "versions": versions}]});
        setup.write("vex", json!({"bomFormat": "CycloneDX", "vulnerabilities": [flaw]}).to_string());
        assert_eq!(setup.scan(&["bom.json", "--vex", "vex"])["totals"]["suppressed"], suppressed, "{versions}");
    }
}

#[test]
fn a_statement_on_one_vendors_product_says_nothing_of_anothers() {
    let setup = Setup::offline();
    import(&setup, 0, "cves", json_lines(&[configured(1, vec![json!({"vulnerable": true, "criteria": WIDGET})])]));
    setup.write("bom.json", sbom(json!([{"name": "widget", "cpe": WIDGET.replacen('*', "1.0", 1)}])));
    for (vendor, suppressed) in [("example", 1), ("other", 0)] {
        let said =
            json!({"vulnerability": id(1), "status": "not_affected", "products": [WIDGET.replace("example", vendor)]});
        setup.write("vex", json!({"statements": [said]}).to_string());
        assert_eq!(setup.scan(&["bom.json", "--vex", "vex"])["totals"]["suppressed"], suppressed, "{vendor}");
    }
}
