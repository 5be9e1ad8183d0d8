//! The shape of answers.

use serde_json::{Value, json};

use crate::support::*;

fn serving(records: Vec<Value>) -> (Mock, Server) {
    let nvd = Mock::start(records);
    let server = Setup::new(&nvd.url).start();
    (nvd, server)
}

fn full_record() -> Value {
    let os = "cpe:2.3:o:example:os:-:*:*:*:*:*:*:*";
    let v2 = with(
        &score("nvd@nist.gov", "Primary", "2.0", 5.0, None),
        json!({"baseSeverity": "MEDIUM", "impactScore": 2.9, "acInsufInfo": false}),
    );
    with(
        &cve(1),
        json!({
            "sourceIdentifier": "psirt@example.org", "vulnStatus": "Brand New Status", "keyFromTheFuture": [1, {"a": []}],
            "descriptions": [{"lang": "es", "value": "Fallo."}, {"lang": "en-US", "value": "Flaw."}],
            "metrics": {
                "cvssMetricV2": [v2],
                "cvssMetricV31": [score("cna", "Secondary", "3.1", 4.0, Some("MEDIUM")), score("nvd@nist.gov", "Primary", "3.1", 9.8, Some("critical"))],
                "ssvcV203": [{"source": "adp", "ssvcData": {"role": "Coordinator", "options": [{"exploitation": "active"}, {"Technical Impact": "total"}]}}],
                "cvssMetricV50": [{"score": 11}],
            },
            "weaknesses": [{"source": "cna", "description": [{"lang": "en", "value": "cwe-79"}, {"lang": "en", "value": "NVD-CWE-Other"}, {"lang": "en", "value": "CWE-79"}]}],
            "configurations": [{"operator": "AND", "nodes": [
                {"operator": "OR", "cpeMatch": [
                    {"vulnerable": true, "criteria": WIDGET, "versionEndExcluding": "1.5"},
                    {"vulnerable": true, "criteria": WIDGET, "versionStartIncluding": "2.0", "versionEndIncluding": "2.2", "matchCriteriaId": uuid(1)},
                ]},
                {"operator": "OR", "negate": true, "children": [{"cpeMatch": [{"vulnerable": false, "criteria": os}]}]},
            ]}],
            "affected": [{"source": "cna", "affectedData": [{"vendor": "Example", "product": "Widget", "cpes": [], "novel": 1}]}],
            "cveTags": [{"sourceIdentifier": "cna", "tags": ["disputed", "unheard-of"]}],
            "vendorComments": [{"organization": "Example", "comment": "Fixed.", "lastModified": "2024-03-02T00:00:00"}],
            "references": [{"url": "https://example.org/a"}, {"url": "https://example.org/a", "source": "cna", "tags": ["Patch"]}],
            "cisaExploitAdd": "2024-03-05", "cisaActionDue": "2024-03-26",
        }),
    )
}

#[test]
fn a_summary_has_the_contracts_keys_and_every_range() {
    let (_nvd, mut server) = serving(vec![full_record()]);
    assert_eq!(
        server.summary(&id(1)).ok()["data"],
        json!({
            "id": "CVE-2024-0001", "published": "2024-03-01T00:00:01.000", "lastModified": "2024-03-01T01:00:00.000",
            "vulnStatus": "Brand New Status", "summary": "Flaw.",
            "primaryCvss": {"version": "3.1", "score": 9.8, "severity": "CRITICAL", "vector": "CVSS:3.1/AV:N"},
            "cwes": ["CWE-79"],
            "cweNames": ["Improper Neutralization of Input During Web Page Generation ('Cross-site Scripting')"],
            "affectedProducts": [
                {"criteria": WIDGET, "vulnerable": true, "ranges": [{"versionEndExcluding": "1.5"}, {"versionStartIncluding": "2.0", "versionEndIncluding": "2.2"}]},
                {"criteria": "cpe:2.3:o:example:os:-:*:*:*:*:*:*:*", "vulnerable": false, "ranges": []},
            ],
            "isKnownExploited": true, "kevDateAdded": "2024-03-05", "kevDueDate": "2024-03-26", "referenceCount": 2,
        })
    );
}

#[test]
fn details_show_todays_data_and_keep_what_is_unknown() {
    let record = full_record();
    let (_nvd, mut server) = serving(vec![record.clone()]);
    let data = server
        .call("nvd_get_cve", json!({"cveId": id(1), "includeRaw": true}))
        .ok()["data"]
        .clone();
    for key in ["affected", "cveTags", "vendorComments", "descriptions"] {
        assert_eq!(data[key], record[key]);
    }
    assert_eq!(data["raw"], record);
    assert_eq!(
        data["metrics"]["other"],
        json!({"ssvcV203": record["metrics"]["ssvcV203"], "cvssMetricV50": [{"score": 11}]})
    );
    assert_eq!(
        data["metrics"]["cvssMetricV2"],
        json!([{
            "source": "nvd@nist.gov", "type": "Primary", "baseSeverity": "MEDIUM", "exploitabilityScore": null, "impactScore": 2.9,
            "cvssData": {"version": "2.0", "vectorString": "CVSS:2.0/AV:N", "baseScore": 5.0, "baseSeverity": null},
        }])
    );
    assert_eq!(
        data["ssvc"],
        json!([{"source": "adp", "role": "Coordinator", "timestamp": null, "exploitation": "active", "automatable": null, "technicalImpact": "total"}])
    );
    assert_eq!(
        data["weaknesses"],
        json!([{"source": "cna", "type": null, "cwes": ["CWE-79", "NVD-CWE-OTHER", "CWE-79"]}])
    );
    assert_eq!(
        data["kev"],
        json!({"dateAdded": "2024-03-05", "dueDate": "2024-03-26", "requiredAction": null, "vulnerabilityName": null})
    );
    assert_eq!(
        data["references"][0],
        json!({"url": "https://example.org/a", "source": null, "tags": []})
    );
    assert_eq!(
        (
            &data["primaryCvss"]["source"],
            &data["primaryCvss"]["metricType"]
        ),
        (&json!("nvd@nist.gov"), &json!("Primary"))
    );
    let (configuration, bare_node) = (
        &data["configurations"][0],
        &data["configurations"][0]["nodes"][1],
    );
    assert_eq!(
        (&configuration["operator"], &configuration["negate"]),
        (&json!("AND"), &json!(false))
    );
    assert_eq!(
        (
            &bare_node["cpeMatch"],
            &bare_node["negate"],
            &bare_node["children"][0]["cpeMatch"][0]["vulnerable"]
        ),
        (&json!([]), &json!(true), &json!(false))
    );
}

#[test]
fn what_a_record_lacks_is_null_empty_or_absent_as_in_the_contract() {
    let (_nvd, mut server) = serving(vec![
        json!({"id": id(1), "references": [], "configurations": null}),
    ]);
    assert_eq!(
        server.call("nvd_get_cve", json!({"cveId": id(1)})).ok()["data"],
        json!({
            "id": id(1), "sourceIdentifier": "", "published": "", "lastModified": "", "vulnStatus": null, "description": null, "descriptions": [],
            "metrics": {"cvssMetricV2": [], "cvssMetricV30": [], "cvssMetricV31": [], "cvssMetricV40": [], "other": {}}, "primaryCvss": null,
            "weaknesses": [], "cwes": [], "cweNames": [], "affected": [], "ssvc": [], "cveTags": [], "vendorComments": [], "isKnownExploited": false, "kev": null,
        })
    );
}

#[test]
fn the_primary_score_comes_from_the_newest_readable_family() {
    let v31 = json!([score("nvd", "Primary", "3.1", 9.8, Some("CRITICAL"))]);
    let mistyped = json!([{"source": "cna", "cvssData": {"baseScore": "high"}}]);
    let cases = [
        (
            json!({"cvssMetricV31": v31, "cvssMetricV40": [score("cna", "Secondary", "4.0", 2.0, None)]}),
            json!(["4.0", 2.0, "LOW"]),
        ),
        (
            json!({"cvssMetricV40": [], "cvssMetricV30": [score("a", "Secondary", "3.0", 0.0, None), score("b", "Secondary", "3.0", 7.0, None)]}),
            json!(["3.0", 0.0, "NONE"]),
        ),
        (
            json!({"cvssMetricV2": [with(&score("nvd", "Primary", "2.0", 10.0, None), json!({"baseSeverity": "HIGH"}))]}),
            json!(["2.0", 10.0, "HIGH"]),
        ),
        (
            json!({"cvssMetricV31": v31, "cvssMetricV40": [{"source": "cna"}]}),
            json!(["3.1", 9.8, "CRITICAL"]),
        ),
        (
            json!({"cvssMetricV31": v31, "cvssMetricV40": mistyped}),
            json!(["3.1", 9.8, "CRITICAL"]),
        ),
    ];
    let (_nvd, mut server) = serving(
        cases
            .iter()
            .enumerate()
            .map(|(number, (metrics, _))| with(&cve(number), json!({"metrics": metrics})))
            .collect(),
    );
    for (number, (metrics, expected)) in cases.iter().enumerate() {
        let answer = server
            .call("nvd_get_cve", json!({"cveId": id(number)}))
            .ok();
        let (score, is_unreadable) = (&answer["data"]["primaryCvss"], number >= 3);
        assert_eq!(
            &json!([score["version"], score["score"], score["severity"]]),
            expected
        );
        assert_eq!(
            answer["meta"]["warnings"]
                .to_string()
                .contains("cvssMetricV40"),
            is_unreadable
        );
        assert_eq!(
            answer["data"]["metrics"]["other"].get("cvssMetricV40"),
            is_unreadable.then(|| &metrics["cvssMetricV40"])
        );
    }
}

#[test]
fn an_unbounded_range_beside_bounded_ones_is_not_lost() {
    let all = json!({"vulnerable": true, "criteria": WIDGET});
    let (_nvd, mut server) = serving(vec![configured(
        1,
        vec![with(&all, json!({"versionEndExcluding": "2"})), all],
    )]);
    assert_eq!(
        server.summary(&id(1)).ok()["data"]["affectedProducts"][0]["ranges"],
        json!([{"versionEndExcluding": "2"}, {}])
    );
}

#[test]
fn without_cpe_data_a_summary_names_the_assigners_products() {
    let products = json!([
        {"vendor": "n/a", "product": "n/a"}, {"vendor": "Example", "product": "Widget"}, {"vendor": "Example", "product": "Widget"}, {"packageName": "gadget"},
        {"product": "Cleared", "defaultStatus": "unaffected"},
        {"product": "Partly", "defaultStatus": "unaffected", "versions": [{"version": "1", "status": "affected"}]},
    ]);
    let (_nvd, mut server) = serving(vec![with(
        &cve(1),
        json!({"affected": [{"affectedData": products}]}),
    )]);
    let expected = json!([{"vendor": "Example", "product": "Widget"}, {"vendor": null, "product": "gadget"}, {"vendor": null, "product": "Partly"}]);
    assert_eq!(
        server.summary(&id(1)).ok()["data"]["assignerProducts"],
        expected
    );
}

fn wide_record(number: usize) -> Value {
    let matches = (0..60)
        .map(|version| json!({"vulnerable": true, "criteria": format!("cpe:2.3:a:example:widget:{version}")}))
        .collect();
    with(
        &configured(number, matches),
        json!({"descriptions": [{"lang": "en", "value": "é".repeat(2001)}]}),
    )
}

#[test]
fn cuts_are_reported_by_every_tool_that_shows_them() {
    let (_nvd, mut server) = serving(vec![wide_record(1)]);
    let march = json!({"start": "2024-03-01", "end": "2024-03-01"});
    for (tool, arguments) in [
        ("nvd_get_cves", json!({"cveIds": [id(1)]})),
        ("nvd_search_cves", json!({})),
        ("nvd_get_recent_cves", march.clone()),
        ("nvd_get_modified_cves", march),
    ] {
        let page = server.call(tool, arguments.clone()).ok();
        assert_eq!(list(&page["items"][0]["affectedProducts"]).len(), 50);
        assert_eq!(
            page["items"][0]["summary"],
            "é".repeat(2000) + "... (truncated)"
        );
        assert_mentions(
            &page["meta"]["warnings"],
            "affectedProducts was truncated to 50 of 60",
        );
        assert_eq!(
            server
                .call(tool, with(&arguments, json!({"fields": ["id"]})))
                .ok()["meta"]["warnings"],
            json!([])
        );
    }
}

#[test]
fn fields_keep_their_order_and_add_nothing() {
    let (_nvd, mut server) = serving(vec![full_record(), cve(2)]);
    let answer = server
        .call(
            "nvd_get_cve_summary",
            json!({"cveId": id(2), "fields": ["vulnStatus", " cwes", "kevDateAdded", "cwes"]}),
        )
        .ok();
    assert_eq!(
        answer["data"].to_string(),
        r#"{"vulnStatus":null,"cwes":[]}"#
    );
    assert_eq!(
        answer["meta"]["fieldsApplied"],
        json!(["vulnStatus", "cwes", "kevDateAdded"])
    );
    let arguments = json!({"cveId": id(1), "fields": ["raw", "references", "configurations", "id"], "includeReferences": false, "includeConfigurations": false});
    assert_eq!(
        server.call("nvd_get_cve", arguments).ok()["data"],
        json!({"id": id(1)})
    );
}

#[test]
fn a_batch_follows_the_order_asked_and_lists_what_is_missing() {
    let (nvd, mut server) = serving(cves(3));
    let ids = json!({"cveIds": [id(3), id(9), id(1), id(3)]});
    let batch = server.call("nvd_get_cves", ids.clone()).ok();
    assert_eq!(column(list(&batch["items"]), "id"), [id(3), id(1)]);
    assert_eq!(
        (&batch["foundIds"], &batch["missingIds"]),
        (&json!([id(3), id(1)]), &json!([id(9)]))
    );
    assert_eq!(
        ["requested", "found", "missing"].map(|key| batch["meta"][key].as_u64().unwrap()),
        [3, 2, 1]
    );
    assert_mentions(&batch["meta"]["warnings"], "Duplicate");
    assert_eq!(nvd.count(), 1);
    let counts = server
        .call("nvd_get_cves", with(&ids, json!({"metaOnly": true})))
        .ok();
    assert_eq!(
        (&counts["items"], &counts["foundIds"]),
        (&json!([]), &batch["foundIds"])
    );
}

#[test]
fn a_bad_record_costs_itself_and_is_never_called_missing() {
    let (nvd, mut server) = serving(vec![
        cve(1),
        with(&cve(2), json!({"references": "none"})),
        cve(3),
    ]);
    let page = server.call("nvd_search_cves", json!({})).ok();
    assert_eq!(column(list(&page["items"]), "id"), [id(1), id(3)]);
    assert_mentions(&page["meta"]["warnings"], &id(2));
    server.summary(&id(2)).error("UPSTREAM_BAD_RESPONSE");
    let batch = server
        .call("nvd_get_cves", json!({"cveIds": [id(1), id(2), id(9)]}))
        .ok();
    assert_eq!(
        (&batch["missingIds"], &batch["unreadableIds"]),
        (&json!([id(9)]), &json!([id(2)]))
    );
    nvd.fail_next([Fault::page(
        1,
        &[json!({"published": "a record with no id"})],
    )]);
    let batch = server
        .call("nvd_get_cves", json!({"cveIds": [id(8), id(9)]}))
        .ok();
    assert_eq!(
        (&batch["missingIds"], &batch["unreadableIds"]),
        (&json!([]), &json!([id(8), id(9)]))
    );
}

#[test]
fn an_empty_result_names_the_blind_spot_that_may_explain_it() {
    let (_nvd, mut server) = serving(Vec::new());
    let cases = [
        (
            "nvd_search_cves",
            json!({"virtualMatchString": WIDGET}),
            "CPE data",
        ),
        (
            "nvd_get_recent_cves",
            json!({"cpeName": "cpe:2.3:a:example:widget:1"}),
            "CPE data",
        ),
        (
            "nvd_get_modified_cves",
            json!({"cvss": {"version": "4", "severity": "CRITICAL"}}),
            "scored only by their assigner",
        ),
        (
            "nvd_search_cpe_matches",
            json!({"cveId": id(1)}),
            "CPE data",
        ),
        (
            "nvd_search_cves",
            json!({"keyword": "one two three four"}),
            "4 words",
        ),
        (
            "nvd_get_recent_cves",
            json!({"keyword": "one two three four"}),
            "4 words",
        ),
        (
            "nvd_search_cves",
            json!({"keyword": "log4shell"}),
            "only descriptions",
        ),
        (
            "nvd_search_cpes",
            json!({"keyword": "one OR two"}),
            "not operators",
        ),
        (
            "nvd_get_cve_history",
            json!({"cveId": id(1)}),
            "does not know",
        ),
    ];
    for (tool, arguments, phrase) in cases {
        assert_mentions(
            &server.call(tool, arguments).ok()["meta"]["warnings"],
            phrase,
        );
    }
    assert_eq!(
        server
            .call("nvd_search_cves", json!({"noRejected": true}))
            .ok()["meta"]["warnings"],
        json!([])
    );
}

#[test]
fn history_cpes_and_criteria_fill_their_gaps_as_in_the_contract() {
    let (nvd, mut server) = serving(Vec::new());
    let details = json!([{"action": "Added", "type": "Affected", "newValue": [{"a": 1}]}, {"action": "Edited", "oldValue": {"b": 2}, "newValue": "text"}]);
    nvd.set(
        "cvehistory",
        vec![with(
            &change(1),
            json!({"cveChangeId": uuid(1).to_lowercase(), "details": details}),
        )],
    );
    nvd.set("cpes", vec![with(&cpe(1, true), json!({"refs": [{"ref": "https://example.org"}], "deprecatedBy": [{"cpeName": WIDGET, "cpeNameId": uuid(2)}]}))]);
    nvd.set(
        "cpematch",
        vec![with(&criteria(1), json!({"versionEndExcluding": "2"}))],
    );
    assert_eq!(
        server
            .call("nvd_get_cve_history", json!({"cveId": id(1)}))
            .ok()["items"],
        json!([{
            "cveId": id(1), "eventName": "CVE Modified", "changeId": uuid(1), "sourceIdentifier": "psirt@example.org", "created": "2024-03-01T00:00:00.000",
            "details": [{"action": "Added", "type": "Affected", "newValue": "[{\"a\":1}]"}, {"action": "Changed", "type": "Unknown", "oldValue": "{\"b\":2}", "newValue": "text"}],
        }])
    );
    assert_eq!(
        server
            .call("nvd_get_cpe", json!({"cpeNameId": uuid(1)}))
            .ok()["data"],
        with(
            &cpe(1, true),
            json!({
                "created": "", "lastModified": "", "titles": [], "refs": [{"ref": "https://example.org", "type": null}],
                "deprecatedBy": [{"cpeName": WIDGET, "cpeNameId": uuid(2)}], "deprecates": [],
            })
        )
    );
    assert_eq!(
        server
            .call("nvd_search_cpe_matches", json!({"cveId": id(1)}))
            .ok()["items"][0],
        with(
            &criteria(1),
            json!({
                "status": "Unknown", "created": "", "lastModified": "", "cpeLastModified": null, "matches": [],
                "versionStartIncluding": null, "versionStartExcluding": null, "versionEndIncluding": null, "versionEndExcluding": "2",
            })
        )
    );
}

#[test]
fn a_cpe_name_is_looked_for_in_three_pages_and_the_rest_is_owned_up_to() {
    let (nvd, mut server) = serving(Vec::new());
    nvd.set("cpes", (0..350).map(|number| cpe(number, false)).collect());
    assert_eq!(
        server
            .call(
                "nvd_get_cpe",
                json!({"cpeName": "cpe:/a:Example:widget:250"})
            )
            .ok()["data"]["cpeNameId"],
        uuid(250)
    );
    let error = server
        .call(
            "nvd_get_cpe",
            json!({"cpeName": cpe(340, false)["cpeName"]}),
        )
        .error("CPE_NOT_FOUND");
    assert_eq!(
        error["details"],
        json!({"cpeName": cpe(340, false)["cpeName"], "scanned": 300, "totalResults": 350})
    );
    assert_mentions(&error["message"], "may be among the rest");
    assert_eq!(
        server
            .call("nvd_get_cpe", json!({"cpeNameId": uuid(999)}))
            .error("CPE_NOT_FOUND")["details"],
        json!({"cpeNameId": uuid(999)})
    );
}

#[test]
fn a_large_answer_is_whole_and_names_fields() {
    let (_nvd, mut server) = serving((1..=20).map(wide_record).collect());
    let page = server.call("nvd_search_cves", json!({})).ok();
    assert_eq!(list(&page["items"]).len(), 20);
    assert_mentions(&page["meta"]["warnings"], "Pass fields");
}

#[test]
fn the_cap_counts_the_payload_once_and_its_suggestion_fits() {
    let (nvd, mut server) = serving((1..=100).map(wide_record).collect());
    let size = server.summary(&id(1)).ok().to_string().len();
    Setup::new(&nvd.url)
        .set("MCP_MAX_OUTPUT_BYTES", &(size + 5).to_string())
        .start()
        .summary(&id(1))
        .ok();
    let calls = [
        ("nvd_get_cve", json!({"cveId": id(1), "includeRaw": true})),
        ("nvd_search_cves", json!({"pageSize": 50})),
        (
            "nvd_get_recent_cves",
            json!({"start": "2024-03-01", "end": "2024-03-01", "fields": ["summary", "id"]}),
        ),
        (
            "nvd_get_cves",
            json!({"cveIds": (1..=30).map(id).collect::<Vec<_>>()}),
        ),
    ];
    for cap in [1024, 6000] {
        let setup = Setup::new(&nvd.url).set("MCP_MAX_OUTPUT_BYTES", &cap.to_string());
        let mut server = setup.start();
        for (tool, arguments) in &calls {
            let details = server
                .call(tool, arguments.clone())
                .error("RESPONSE_TOO_LARGE")["details"]
                .clone();
            assert!(details["maxBytes"] == cap && details["actualBytes"].as_u64() > Some(cap));
            assert!(
                details["suggestedArguments"].is_object(),
                "{tool} under {cap}"
            );
            server
                .call(tool, with(arguments, details["suggestedArguments"].clone()))
                .ok();
        }
    }
}

#[test]
fn fields_cannot_make_missing_cpe_data_look_like_no_products() {
    let (_nvd, mut server) = serving(cves(3));
    let mut warnings = |fields| {
        list(
            &server
                .call("nvd_search_cves", json!({"fields": fields}))
                .ok()["meta"]["warnings"],
        )
        .to_vec()
    };
    let [warning] = &warnings(["id", "affectedProducts"])[..] else {
        panic!("not one warning")
    };
    assert_mentions(warning, "not that nothing is affected");
    assert_eq!(
        warnings(["affectedProducts", "assignerProducts"]).len() + warnings(["id", "cwes"]).len(),
        0
    );
}

#[test]
fn a_nested_node_that_cannot_be_read_does_not_just_vanish() {
    let nodes = json!([{"children": [{"children": [{"cpeMatch": "all"}]}]}]);
    let (_nvd, mut server) = serving(vec![with(
        &cve(1),
        json!({"configurations": [{"nodes": nodes}]}),
    )]);
    server.summary(&id(1)).error("UPSTREAM_BAD_RESPONSE");
}
