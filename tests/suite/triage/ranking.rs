//! `nvd_triage_cves`.

use super::*;

const TRIAGE: &str = "nvd_triage_cves";

fn rated(number: usize, value: Option<f64>, exploitation: &str, automatable: &str) -> Value {
    let scores =
        Vec::from_iter(value.map(|value| score("nvd@nist.gov", "Primary", "3.1", value, None)));
    let options = json!([{"exploitation": exploitation}, {"automatable": automatable}, {"technicalImpact": "partial"}]);
    with(
        &cve(number),
        json!({"metrics": {"cvssMetricV31": scores, "ssvcV203": [{"ssvcData": {"options": options}}]}}),
    )
}

#[test]
fn cves_are_ranked_by_the_documented_rule_and_none_is_low_for_want_of_data() {
    let plain = |number, value| rated(number, Some(value), "none", "no");
    let links = json!([{"url": "https://example.org/poc", "tags": ["Exploit"]}, {"url": "https://example.org/news"}]);
    let setup = loaded(&[
        listing(
            &with(&plain(1, 3.0), json!({"references": links})),
            affected_below("2.1"),
        ),
        rated(2, Some(9.9), "active", "no"),
        rated(3, Some(5.0), "poc", "yes"),
        plain(4, 5.0),
        plain(5, 9.0),
        rated(6, Some(2.0), "poc", "no"),
        plain(7, 7.0),
        rated(8, None, "none", "no"),
        plain(9, 6.9),
        with(&cve(10), json!({"vulnStatus": "Rejected"})),
    ]);
    import(&setup, 0, "kev", kev_catalog(hours_ago(1), &ids([1])));
    import(
        &setup,
        0,
        "epss",
        epss_csv("2024-05-01", &[(id(4), 0.5), (id(9), 0.009)]),
    );
    let answer = setup
        .start_with("--offline")
        .call(TRIAGE, json!({"cveIds": ids((1..=11).rev())}))
        .ok();
    let items = list(&answer["items"]);
    assert_eq!(column(items, "id"), ids((1..=9).chain([11, 10])));
    assert_eq!(
        column(items, "priority").join(" "),
        "urgent urgent high high high medium medium unscored low unchecked rejected"
    );
    let first = json!({
        "reasons": ["in CISA KEV", "CVSS 3.0"], "kevDueDate": "2024-04-22", "exploits": ["https://example.org/poc"], "fixes": ["widget 2.1"],
    });
    assert_eq!(with(&items[0], first), items[0]);
    let lists = ["unscoredIds", "uncheckedIds", "rejectedIds", "missingIds"]
        .map(|key| answer["data"][key].clone());
    assert_eq!(json!(lists), json!([ids([8]), ids([11]), ids([10]), []]));
}

#[test]
fn ids_are_picked_from_any_text_and_a_failed_request_leaves_its_ids_unchecked() {
    let nvd = Mock::start(cves(150));
    let mut server = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "0").start();
    let pasted = "│ widget │ cve-2024-0001 │\r\nhttps://example.org/CVE\u{2011}2024\u{2011}0002, CVE-2024-0001;CVE-2024-9999. CVE-24-1 SNYK-JS-WIDGET-1";
    let answer = server.call(TRIAGE, json!({"text": pasted})).ok();
    assert_eq!(
        (
            column(list(&answer["items"]), "id"),
            &answer["data"]["missingIds"]
        ),
        (ids([2, 1, 9999]), &json!(ids([9999])))
    );
    assert_mentions(&answer["meta"]["warnings"], "SNYK-JS-WIDGET-1");
    assert_mentions(&answer["meta"]["warnings"], "EPSS has no score for 2");

    nvd.fail_next([Fault::None, Fault::status(503, "")]);
    let data = server.call(TRIAGE, json!({"cveIds": ids(3..=1002)})).ok()["data"].clone();
    assert_eq!(
        ["unscored", "unchecked", "missing"].map(|key| data[key].clone()),
        [100, 100, 800]
    );
    for text in ["nothing here".to_owned(), ids(1..=1001).join(" ")] {
        server
            .call(TRIAGE, json!({"text": text}))
            .error("INVALID_INPUT");
    }
}

#[test]
fn each_line_of_a_pasted_text_chooses_the_product_whose_fixes_are_shown() {
    let both = |number| {
        configured(
            number,
            vec![
                below("example:anvil", "2.0"),
                below("example:widget", "5.0"),
            ],
        )
    };
    let text = format!("anvil 1.0 {}\r\nwidget 4.0 {}", id(2), id(1));
    let answer = serving(&[both(1), both(2)])
        .call(TRIAGE, json!({"text": text}))
        .ok();
    assert_eq!(
        rows(&answer["items"], &["fixes"]),
        [r#"["anvil 2.0"]"#, r#"["widget 5.0"]"#]
    );
}
