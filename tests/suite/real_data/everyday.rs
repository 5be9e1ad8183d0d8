//! Common products, by the names that people use and in the versions that the products print.

use serde_json::{Value, json};

use super::shared;
use crate::support::*;

const CHECK: &str = "nvd_check_product";
/// The rows are model-labelled, from the records and before the server was asked.
const PRODUCTS: &str = include_str!("everyday.tsv");

fn server() -> Server {
    let setup = Setup::offline().set("MCP_MAX_OUTPUT_BYTES", "16000000");
    for file in [
        "nvd/corpus/cves.jsonl.gz",
        "osv/npm/all.zip",
        "osv/PyPI/all.zip",
    ] {
        setup.run_to(0, &["import", shared(file).to_str().unwrap()]);
    }
    setup.start()
}

/// Returns a CVE's verdict in the whole list, where one that does not apply is absent.
fn verdict(server: &mut Server, product: &str, version: &str, id: &str) -> String {
    let arguments = json!({
        "product": product,
        "version": version,
        "pageSize": 1000,
        "withSetAside": true,
        "fields": ["id", "verdict"],
    });
    if let Err(error) = server.call(CHECK, arguments.clone()).0 {
        return error["message"].to_string();
    }
    let items = server.walk(CHECK, &arguments);
    let item = items.iter().find(|item| item["id"] == id);
    item.map_or("absent", |item| text(&item["verdict"]))
        .to_owned()
}

fn summary(server: &mut Server, product: &str, version: &str) -> Value {
    server
        .call(CHECK, json!({"product": product, "version": version}))
        .ok()["data"]
        .take()
}

/// The parts share one server, because importing the corpus takes longer than they do.
#[test]
#[ignore = "needs real data"]
fn everyday_questions_get_their_answers() {
    let mut server = server();
    each_product_has_one_cve_and_not_the_other(&mut server);
    vendors_own_ways_of_writing_are_understood(&mut server);
    common_words_bring_no_flood(&mut server);
    a_plain_name_finds_what_its_purl_does(&mut server);
}

fn each_product_has_one_cve_and_not_the_other(server: &mut Server) {
    let rows: Vec<&str> = PRODUCTS
        .lines()
        .filter(|line| !line.starts_with('#') && !line.is_empty())
        .collect();
    assert!(rows.len() >= 40);
    let mut wrong = Vec::new();
    for row in rows {
        let [product, version, applies, does_not] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("not four columns: {row}");
        };
        let found = [applies, does_not].map(|id| verdict(server, product, version, id));
        if !matches!(found[0].as_str(), "affected" | "conditional") || found[1] != "absent" {
            wrong.push(format!("{row}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn vendors_own_ways_of_writing_are_understood(server: &mut Server) {
    for (product, version, id, expected) in [
        ("Java", "17.0.9", "CVE-2024-21235", "affected"),
        ("OpenJDK", "1.8.0_392", "CVE-2024-21235", "affected"),
        ("Temurin", "17.0.9+9", "CVE-2024-21235", "affected"),
        ("JDK", "17.0.13", "CVE-2024-21235", "absent"),
        ("vCenter", "7.0", "CVE-2023-34048", "affected"),
        ("PAN-OS", "10.2.9", "CVE-2024-3400", "affected"),
        ("PAN-OS", "10.2.9-h1", "CVE-2024-3400", "absent"),
        ("Jenkins", "2.426.2", "CVE-2024-23897", "affected"),
        ("Jenkins", "2.426.3", "CVE-2024-23897", "absent"),
        ("Jenkins", "2.441", "CVE-2024-23897", "affected"),
        ("Chrome", "140.0.7339.100", "CVE-2025-10585", "affected"),
        ("php", "8.5.5", "CVE-2026-6735", "affected"),
        ("php", "8.5.6", "CVE-2026-6735", "absent"),
        (
            "tenda:ac10_firmware",
            "16.03.10.09_multi_TDE01",
            "CVE-2026-19924",
            "affected",
        ),
    ] {
        assert_eq!(
            verdict(server, product, version, id),
            expected,
            "{product} {version}"
        );
    }
    let by_build = summary(server, "Windows Server 2019", "17763.5000");
    assert_eq!(
        by_build,
        summary(server, "Windows Server 2019", "10.0.17763.5000")
    );
    for (product, version, release) in [
        ("Windows Server 2019", "17763.5000", "10.0.17763."),
        ("Windows Server 2022", "10.0.20348.1000", "10.0.20348."),
        ("Windows 11", "10.0.22631.3000", "10.0.22631."),
    ] {
        let data = summary(server, product, version);
        assert!(data["affected"].as_u64() > Some(200), "{data}");
        assert!(text(&data["upgradeTo"]).starts_with(release), "{data}");
    }
}

fn common_words_bring_no_flood(server: &mut Server) {
    for (product, version) in [
        ("php", "8.5.6"),
        ("WordPress", "6.4.2"),
        ("Linux kernel", "5.10.100"),
        ("Linux kernel", "6.12.38"),
    ] {
        let data = summary(server, product, version);
        assert!(data["unknown"].as_u64() < Some(57), "{data}");
        assert!(data["setAside"].as_u64() > Some(400), "{data}");
    }
}

fn a_plain_name_finds_what_its_purl_does(server: &mut Server) {
    for (name, version, purl) in [
        ("lodash", "4.17.15", "pkg:npm/lodash"),
        ("requests", "2.23.0", "pkg:pypi/requests"),
    ] {
        let by_purl = server.walk(CHECK, &json!({"product": purl, "version": version}));
        assert!(!by_purl.is_empty(), "{purl}");
        for id in column(&by_purl, "id") {
            assert_eq!(
                verdict(server, name, version, &id),
                "affected",
                "{name} {id}"
            );
        }
    }
}
