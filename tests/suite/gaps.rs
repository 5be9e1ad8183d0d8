//! Searches and lookups whose answer could pass for more than it is.

use serde_json::{Value, json};

use crate::support::*;

const SEARCH: &str = "nvd_search_cves";
const COUNT: &str = "nvd_count_cves";

fn of_product(number: usize, vendor_and_product: &str) -> Value {
    let criteria = format!("cpe:2.3:a:{vendor_and_product}:*:*:*:*:*:*:*:*");
    configured(
        number,
        vec![json!({"vulnerable": true, "criteria": criteria})],
    )
}

fn analysed(number: usize) -> Value {
    let metrics =
        json!({"cvssMetricV31": [score("nvd@nist.gov", "Primary", "3.1", 9.8, Some("CRITICAL"))]});
    let weaknesses = json!([{"description": [{"lang": "en", "value": "CWE-79"}]}]);
    with(
        &of_product(number, "example:widget"),
        json!({"metrics": metrics, "weaknesses": weaknesses}),
    )
}

fn mirror_of(records: &[Value]) -> Setup {
    let setup = Setup::offline();
    import(&setup, 0, "records", json_lines(records));
    setup
}

#[track_caller]
fn assert_every_page_says_what_it_skips(server: &mut Server, tool: &str, filter: &Value) {
    let first = server.call(tool, with(filter, json!({"pageSize": 1}))).ok();
    let second = server
        .call(
            tool,
            with(
                filter,
                json!({"pageSize": 1, "cursor": first["pagination"]["nextCursor"]}),
            ),
        )
        .ok();
    for (number, page) in [(1, first), (2, second)] {
        assert_eq!(
            (list(&page["items"]).len(), &page["pagination"]["page"]),
            (1, &json!(number)),
            "{filter}"
        );
        assert_mentions(&page["meta"]["warnings"], "NVD has not analysed");
    }
}

#[test]
fn a_filter_that_depends_on_nvds_analysis_says_so_on_every_page_live_and_on_the_mirror() {
    let records = [analysed(1), analysed(2)];
    let nvd = Mock::start(records.to_vec());
    nvd.set("cpematch", vec![criteria(1), criteria(2)]);
    let mut live = Setup::new(&nvd.url).start();
    let mut mirrored = mirror_of(&records).start();
    let of_feeds_too = [
        json!({"cpeName": "cpe:2.3:a:example:widget:1"}),
        json!({"cvss": {"version": "3", "severity": "CRITICAL"}}),
        json!({"cvss": {"version": "3", "metrics": "AV:N"}}),
    ];
    let of_searches = [
        json!({"virtualMatchString": "cpe:2.3:a:example:widget"}),
        json!({"cweId": "CWE-79"}),
    ];
    for server in [&mut live, &mut mirrored] {
        for filter in of_feeds_too.iter().chain(&of_searches) {
            assert_every_page_says_what_it_skips(server, SEARCH, filter);
        }
        for filter in &of_feeds_too {
            let filter = with(filter, json!({"start": "2024-03-01", "end": "2024-03-02"}));
            assert_every_page_says_what_it_skips(server, "nvd_get_recent_cves", &filter);
            assert_every_page_says_what_it_skips(server, "nvd_get_modified_cves", &filter);
        }
        assert!(
            !server
                .call(SEARCH, json!({"keyword": "Widget"}))
                .ok()
                .to_string()
                .contains("not analysed")
        );
    }
    assert_every_page_says_what_it_skips(
        &mut live,
        "nvd_search_cpe_matches",
        &json!({"matchStringSearch": WIDGET}),
    );
    for filter in of_feeds_too
        .iter()
        .chain(&of_searches)
        .chain([&json!({"product": "widget"})])
    {
        let count = mirrored
            .call(COUNT, with(filter, json!({"groupBy": "year"})))
            .ok();
        assert_eq!(count["data"]["total"], 2);
        assert_mentions(&count["meta"]["warnings"], "NVD has not analysed");
    }
}

#[test]
fn vendor_and_product_match_whatever_separators_their_names_have() {
    let names = [
        "nodejs:node.js",
        "example:nodejs",
        "red_hat:jboss_a-mq",
        "nodejs:node.js_extras",
    ];
    let records = Vec::from_iter(
        (1..)
            .zip(names)
            .map(|(number, name)| of_product(number, name)),
    );
    let mut server = mirror_of(&records).start();
    for (filter, expected) in [
        (json!({"product": "nodejs"}), vec![1, 2]),
        (json!({"product": "Node.js"}), vec![1, 2]),
        (json!({"product": "nodejs", "vendor": "node.js"}), vec![1]),
        (json!({"product": "jbossamq", "vendor": "RedHat"}), vec![3]),
        (json!({"vendor": "redhat"}), vec![3]),
        (json!({"product": "node"}), vec![]),
        (json!({"vendor": "nobody"}), vec![]),
        (json!({"product": "nodejs", "vendor": "nobody"}), vec![]),
    ] {
        let count = server
            .call(COUNT, with(&filter, json!({"groupBy": "year"})))
            .ok();
        assert_eq!(count["data"]["total"], expected.len(), "{filter}");
        assert_eq!(
            column(&server.walk(SEARCH, &filter), "id"),
            ids(expected),
            "{filter}"
        );
    }
}

#[test]
fn a_search_by_ids_asks_nvd_about_those_that_the_mirror_lacks_or_fails() {
    let nvd = Mock::start(cves(3));
    let setup = Setup::new(&nvd.url)
        .set("MIRROR_REFRESH_SECONDS", "0")
        .set("NVD_MAX_RETRIES", "0");
    for (stem, json) in yearly_feeds(&cves(2), hours_ago(1)) {
        setup.write(&format!("feeds/{stem}.json"), &json);
        setup.write(&format!("feeds/{stem}.meta"), meta(&json, hours_ago(1)));
    }
    setup.run_to(0, &["import", "feeds"]);
    let newer = json!({"cveIds": ids([1, 3])});
    let counted = with(&newer, json!({"groupBy": "year"}));

    let mut offline = setup.start_with("--offline");
    for (tool, arguments) in [(SEARCH, &newer), (COUNT, &counted)] {
        let error = offline
            .call(tool, arguments.clone())
            .error("NOT_AVAILABLE_OFFLINE");
        assert_eq!(error["details"]["uncheckedIds"], json!(ids([3])));
    }

    let mut server = setup.start();
    assert_eq!(
        column(&server.walk(SEARCH, &json!({"cveIds": ids([1, 2])})), "id"),
        ids([1, 2])
    );
    assert_eq!(nvd.count(), 0);
    nvd.fail_next([Fault::status(503, "")]);
    server
        .call(SEARCH, newer.clone())
        .error("UPSTREAM_UNAVAILABLE");
    assert_eq!(
        column(
            &server.walk(SEARCH, &with(&newer, json!({"pageSize": 1}))),
            "id"
        ),
        ids([1, 3])
    );
    for (tool, arguments) in [
        (SEARCH, with(&newer, json!({"sort": "score"}))),
        (COUNT, counted),
    ] {
        assert_mentions(server.call(tool, arguments).error("INVALID_INPUT"), &id(3));
    }
    let page = server
        .call(SEARCH, json!({"cveIds": ids([1, 9]), "sort": "score"}))
        .ok();
    assert_eq!(column(list(&page["items"]), "id"), ids([1]));
    assert_mentions(&page["meta"]["warnings"], &format!("NVD has no {}", id(9)));
}

#[test]
fn match_criteria_that_the_mirror_lacks_are_not_an_empty_page() {
    let setup = Setup::offline();
    import(
        &setup,
        0,
        "criteria",
        envelope("matchString", &[criteria(1)], hours_ago(1)),
    );
    let mut server = setup.start();
    let mut find = |number| {
        server.call(
            "nvd_search_cpe_matches",
            json!({"matchCriteriaId": uuid(number)}),
        )
    };
    assert_eq!(list(&find(1).ok()["items"]).len(), 1);
    find(2).error("NOT_AVAILABLE_OFFLINE");
}

#[test]
fn a_reply_about_other_cpes_does_not_show_that_one_is_missing() {
    let nvd = Mock::start(Vec::new());
    let mut server = Setup::new(&nvd.url).start();
    let by_id = json!({"cpeNameId": uuid(1)});
    server
        .call("nvd_get_cpe", by_id.clone())
        .error("CPE_NOT_FOUND");
    let page = |total| {
        Fault::status(
            200,
            &json!({"totalResults": total, "products": [{"cpe": cpe(2, false)}]}).to_string(),
        )
    };
    nvd.fail_next([page(1)]);
    assert_mentions(
        server
            .call("nvd_get_cpe", by_id)
            .error("UPSTREAM_BAD_RESPONSE"),
        "other entries",
    );
    nvd.fail_next([page(2), page(2)]);
    let by_name = json!({"cpeName": cpe(1, false)["cpeName"]});
    assert_mentions(
        server
            .call("nvd_get_cpe", by_name)
            .error("UPSTREAM_BAD_RESPONSE"),
        "twice",
    );
}
