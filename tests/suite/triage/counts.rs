//! `nvd_count_cves`.

use super::*;

#[test]
fn each_cve_counts_once_in_each_of_its_groups() {
    let rated = |record: &Value, family: &str, severity| {
        with(
            record,
            json!({"metrics": {family: [score("psirt@example.org", "Secondary", "3.1", 10.0, Some(severity))]}}),
        )
    };
    let keys = json!({
        "published": "2023-12-31T23:59:59.999", "vulnStatus": "Awaiting Analysis", "sourceIdentifier": "PSIRT@example.org",
        "weaknesses": [{"description": [{"value": "CWE-79"}, {"value": "NVD-CWE-noinfo"}]}],
    });
    let mut server = serving(&[
        rated(
            &listing(
                &configured(
                    1,
                    vec![below("example:widget", "2"), below("example:gizmo", "2")],
                ),
                affected_below("2"),
            ),
            "cvssMetricV31",
            "CRITICAL",
        ),
        rated(
            &with(&configured(2, vec![below("example:widget", "2")]), keys),
            "cvssMetricV2",
            "HIGH",
        ),
        cve(3),
    ]);
    let cases = [
        (json!({"groupBy": "year"}), "2023=1 2024=2"),
        (
            json!({"groupBy": "month", "minScore": 9}),
            "2023-12=1 2024-03=1",
        ),
        (json!({"groupBy": "severity"}), "CRITICAL=1 HIGH=1 (none)=1"),
        (
            json!({"groupBy": "cwe"}),
            "(none)=2 CWE-79=1 NVD-CWE-noinfo=1",
        ),
        (json!({"groupBy": "vendor"}), "example=2 (none)=1"),
        (
            json!({"groupBy": "product", "vendor": "example"}),
            "example:widget=2 example:gizmo=1",
        ),
        (json!({"groupBy": "source"}), "(none)=2 PSIRT@example.org=1"),
        (
            json!({"groupBy": "status", "keyword": "number 2"}),
            "Awaiting Analysis=1",
        ),
    ];
    for (arguments, expected) in cases {
        let groups = server.walk("nvd_count_cves", &with(&arguments, json!({"pageSize": 2})));
        assert_eq!(
            groups
                .iter()
                .map(|group| format!("{}={}", text(&group["key"]), group["count"]))
                .collect::<Vec<_>>()
                .join(" "),
            expected
        );
    }
    let none = server
        .call(
            "nvd_count_cves",
            json!({"groupBy": "year", "product": "absent"}),
        )
        .ok();
    assert_mentions(&none["meta"]["warnings"], "not mean not affected");
    server
        .call(
            "nvd_count_cves",
            json!({"groupBy": "year", "isVulnerable": true}),
        )
        .error("INVALID_INPUT");
    let refusal = Setup::new("http://127.0.0.1:1")
        .start()
        .call("nvd_count_cves", json!({"groupBy": "year"}))
        .error("INVALID_INPUT");
    assert_mentions(&refusal["message"], "nvd-mcp sync");
}
