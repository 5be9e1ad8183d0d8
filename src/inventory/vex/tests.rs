//! Tests of reading statements and judging a finding by them, after the rules in `docs/scan.md`.

use serde_json::{Value, json};

use super::*;
use crate::inventory::{Component, detection::extract, neighbours::Neighbours, pattern::FileName};

const SBOM: &str = r#"{
    "bomFormat": "CycloneDX",
    "serialNumber": "urn:uuid:0a1b",
    "metadata": {"component": {"name": "shop", "purl": "pkg:npm/shop@3.0.0"}},
    "components": [{"bom-ref": "the-leaf", "name": "leaf", "purl": "pkg:npm/leaf@1.0.0"}]
}"#;
const LEAF: &str = "pkg:npm/leaf@1.0.0";
const CVE: &str = "CVE-2020-0001";

/// Returns whether a VEX document suppresses the finding of one advisory, which has these `ids`, in
/// the first component of an inventory.
fn suppresses_in(inventory: &str, ids: &[&str], document: &str) -> bool {
    let mut vex = Vex::default();
    vex.read("ours.vex", document.into()).unwrap();
    let name = FileName::of(Path::new("stdin"));
    let extracted = extract(&name, inventory.into(), &mut Neighbours::default()).unwrap();
    let inventory = extracted.inventory;
    let components: Vec<Component> = inventory.components().cloned().collect();
    let files = [ScannedProduct::new(
        &inventory,
        "web",
        "web",
        "repo/site",
        &vex,
    )];

    let ids: Vec<String> = ids.iter().map(|id| id.to_string()).collect();
    let mut judge = Judge::new(&vex, &files, &components, &ids.iter().cloned().collect());
    let finding = JudgedFinding {
        key: FindingKey {
            binary: None,
            package: 0,
            finding: 0,
        },
        file: 0,
        members: &[],
        component: &components[0],
        advisories: &[ids],
    };
    judge.suppression(&finding).is_some()
}

#[track_caller]
fn check(document: Value, is_suppressed: bool) {
    let text = document.to_string();
    assert_eq!(
        suppresses_in(SBOM, &["GHSA-1", CVE], &text),
        is_suppressed,
        "{text}"
    );
}

fn statement(id: &str, status: &str, product: Value, date: Option<&str>) -> Value {
    json!({
        "vulnerability": {"name": id},
        "status": status,
        "products": [product],
        "timestamp": date,
    })
}

fn openvex(statements: &[Value]) -> Value {
    json!({"statements": statements})
}

fn leaf_in(product: &str) -> Value {
    json!({"@id": product, "subcomponents": [{"@id": LEAF}]})
}

#[test]
fn only_a_status_that_clears_the_component_suppresses() {
    for (status, is_suppressed) in [
        ("not_affected", true),
        ("fixed", true),
        ("affected", false),
        ("under_investigation", false),
        ("", false),
    ] {
        check(
            openvex(&[statement(CVE, status, json!(LEAF), None)]),
            is_suppressed,
        );
    }
}

#[test]
fn a_statement_must_name_the_component_or_the_scanned_product() {
    for (product, is_suppressed) in [
        (json!("pkg:npm/leaf"), true),
        (json!("pkg:npm/leaf@1.0.1"), false),
        (json!("pkg:pypi/leaf@1.0.0"), false),
        (json!("pkg:npm/shop@3.0.0"), true),
        (leaf_in("pkg:npm/shop"), true),
        (leaf_in("web"), true),
        (leaf_in("pkg:npm/shop@2.0.0"), false),
        (leaf_in("pkg:npm/other"), false),
    ] {
        check(
            openvex(&[statement(CVE, "fixed", product, None)]),
            is_suppressed,
        );
    }
}

#[test]
fn a_suppression_wins_only_if_it_is_certainly_the_newer_statement() {
    for (date_of_suppression, is_suppressed) in [
        (Some("2021-01-01T00:00:00Z"), true),
        (Some("2020-01-01T00:00:00Z"), false),
        (Some("2019-01-01T00:00:00Z"), false),
        (Some("2999-01-01T00:00:00Z"), false),
        (Some("soon"), false),
        (None, false),
    ] {
        let affected = statement(CVE, "affected", json!(LEAF), Some("2020-01-01T00:00:00Z"));
        let fixed = statement(CVE, "fixed", json!(LEAF), date_of_suppression);
        check(openvex(&[affected, fixed]), is_suppressed);
    }
}

#[test]
fn each_cve_of_a_finding_needs_a_statement_unless_its_advisory_has_one() {
    let other = "CVE-2020-0002";
    let cases: [(&[&str], bool); 3] = [(&[CVE], false), (&[CVE, other], true), (&["ghsa-1"], true)];
    for (stated_ids, is_suppressed) in cases {
        let statements: Vec<Value> = stated_ids
            .iter()
            .map(|id| statement(id, "fixed", json!(LEAF), None))
            .collect();
        let document = openvex(&statements).to_string();
        assert_eq!(
            suppresses_in(SBOM, &["GHSA-1", CVE, other], &document),
            is_suppressed
        );
    }
}

#[test]
fn a_file_that_names_no_product_may_be_the_one_meant_but_never_an_images_digest() {
    for (product, is_suppressed) in [("pkg:pypi/shop", true), ("pkg:oci/shop@sha256:0a1b", false)] {
        let product = json!({"@id": product, "subcomponents": ["pkg:pypi/leaf"]});
        let document = openvex(&[statement(CVE, "fixed", product, None)]).to_string();
        assert_eq!(suppresses_in("leaf==1.0", &[CVE], &document), is_suppressed);
    }
}

#[test]
fn cyclonedx_names_a_component_by_reference_link_or_range() {
    let in_range = |range: &str| json!({"ref": "pkg:npm/leaf", "versions": [{"range": range}]});
    for (affected, is_suppressed) in [
        (json!({"ref": "the-leaf"}), true),
        (json!({"ref": "urn:cdx:0a1b/1#the-leaf"}), true),
        (json!({"ref": "urn:cdx:ffff/1#the-leaf"}), false),
        (json!({"ref": ""}), false),
        (in_range("vers:npm/>=1.0.0|<2.0.0"), true),
        (in_range("vers:npm/>=2.0.0"), false),
        (in_range("all of them"), false),
        (
            json!({"ref": LEAF, "versions": [{"version": "1.0.0", "status": "affected"}]}),
            false,
        ),
    ] {
        let vulnerability =
            json!({"id": CVE, "analysis": {"state": "not_affected"}, "affects": [affected]});
        check(
            json!({"bomFormat": "CycloneDX", "vulnerabilities": [vulnerability]}),
            is_suppressed,
        );
    }
}

#[test]
fn cyclonedx_is_read_as_xml_too() {
    let document = format!(
        r#"<bom xmlns="http://cyclonedx.org/schema/bom/1.6"><vulnerabilities><vulnerability>
            <id>{CVE}</id><analysis><state>false_positive</state></analysis>
            <affects><target><ref>{LEAF}</ref></target></affects>
        </vulnerability></vulnerabilities></bom>"#
    );
    assert!(suppresses_in(SBOM, &[CVE], &document));
}

#[test]
fn a_file_that_is_not_vex_is_refused() {
    for (text, message) in [
        (SBOM, "it is neither OpenVEX nor CycloneDX"),
        ("<project/>", "it is neither OpenVEX nor CycloneDX"),
        (r#"{"statements": ["#, "its JSON is cut short"),
    ] {
        let error = Vex::default().read("ours.vex", text.into()).unwrap_err();
        assert!(error.to_string().starts_with(message), "{error}");
    }
}
