//! Records with a mistyped part, and CVEs in KEV whose record cannot be had.

use super::*;

const TRIAGE: &str = "nvd_triage_cves";

fn scored(number: usize, value: f64) -> Value {
    with(
        &cve(number),
        json!({"metrics": {"cvssMetricV31": [score("nvd@nist.gov", "Primary", "3.1", value, None)]}}),
    )
}

fn with_a_mistyped_metric(mut record: Value) -> Value {
    record["metrics"]["cvssMetricV40"] = json!([{"cvssData": {"baseScore": "9.3"}}]);
    record
}

fn mistakes() -> Vec<Value> {
    vec![
        json!({"references": "none"}),
        json!({"references": [{"url": 7}]}),
        json!({"descriptions": [{"lang": "en", "value": ["text"]}]}),
        json!({"weaknesses": {}}),
        json!({"configurations": 1}),
        json!({"affected": [{"affectedData": "all"}]}),
        json!({"vulnStatus": 3}),
        json!({"lastModified": 20240301}),
        json!({"cisaActionDue": 20240422}),
    ]
}

fn triaged(server: &mut Server, number: usize) -> Value {
    server.call(TRIAGE, json!({"cveIds": [id(number)]})).ok()["items"][0].take()
}

#[test]
fn a_mistyped_part_costs_a_rank_only_that_part_live_and_on_the_mirror() {
    let mut records = Vec::new();
    let mut expected = Vec::new();
    for mistake in mistakes() {
        for (mark, priority) in [
            (json!({"cisaExploitAdd": "2024-04-01"}), "urgent"),
            (json!({}), "high"),
        ] {
            records.push(with(
                &with(&scored(records.len() + 1, 9.8), mark),
                mistake.clone(),
            ));
            expected.push(format!("{priority} 9.8"));
        }
    }
    for (value, changes, outcome) in [
        (9.8, json!({"cisaExploitAdd": "2024-04-01"}), "urgent 9.8"),
        (9.8, json!({"cisaExploitAdd": 20240401}), "urgent 9.8"),
        (
            9.8,
            json!({"metrics": "none", "cisaExploitAdd": "2024-04-01"}),
            "urgent null",
        ),
        (7.5, json!({}), "medium 7.5"),
        // The score that cannot be read may be the high one.
        (2.0, json!({}), "unscored null"),
    ] {
        records.push(with(
            &with_a_mistyped_metric(scored(records.len() + 1, value)),
            changes,
        ));
        expected.push(outcome.to_owned());
    }
    let nvd = Mock::start(records.clone());
    for mut server in [Setup::new(&nvd.url).start(), serving(&records)] {
        let items =
            Value::from_iter((1..=records.len()).map(|number| triaged(&mut server, number)));
        assert_eq!(rows(&items, &["priority", "score"]), expected);
        list(&items)
            .iter()
            .for_each(|item| assert_mentions(&item["reasons"], "could not be read in full"));
    }
}

#[test]
fn a_cve_that_the_catalog_lists_is_urgent_without_its_record() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "0");
    import(&setup, 0, "kev", kev_catalog(hours_ago(1), &ids([1, 2])));
    let assert_urgent = |item: Value, reason: &str| {
        assert_eq!(
            (text(&item["priority"]), text(&item["kevDueDate"])),
            ("urgent", "2024-04-22")
        );
        assert_mentions(&item["reasons"], reason);
    };
    let mut server = setup.start();
    // NVD has not copied the listing into this record yet.
    assert_urgent(triaged(&mut server, 1), "in CISA KEV");
    assert_urgent(triaged(&mut server, 2), "NVD has no such CVE");
    nvd.fail_always(Fault::status(503, ""));
    assert_urgent(triaged(&mut server, 2), "could not be fetched");
    assert_urgent(
        triaged(&mut setup.start_with("--offline"), 2),
        "could not be fetched",
    );
    server
        .call(TRIAGE, json!({"cveIds": [id(3)]}))
        .error("UPSTREAM_UNAVAILABLE");
}

#[test]
fn a_cached_cve_is_ranked_although_another_cannot_be_fetched() {
    let nvd = Mock::start(vec![scored(1, 9.8), scored(3, 7.5)]);
    let setup = Setup::new(&nvd.url);
    setup
        .start()
        .call("nvd_get_cves", json!({"cveIds": ids([1, 3])}))
        .ok();
    let answer = setup
        .start_with("--offline")
        .call(TRIAGE, json!({"cveIds": ids(1..=3)}))
        .ok();
    assert_eq!(
        rows(&answer["items"], &["priority"]),
        ["high", "medium", "unchecked"]
    );
    assert_eq!(answer["data"]["uncheckedIds"], json!(ids([2])));
}

#[test]
fn a_mistyped_part_costs_no_verdict_but_an_unreadable_list_of_products_clears_nothing() {
    let widget = |number| configured(number, vec![below("example:widget", "2.0")]);
    let bad_configuration =
        json!({"nodes": [{"cpeMatch": [{"criteria": WIDGET, "versionEndExcluding": 9}]}]});
    let mut partly_configured = widget(3);
    partly_configured["configurations"]
        .as_array_mut()
        .unwrap()
        .push(bad_configuration);
    let mut server = serving(&[
        with(
            &widget(1),
            json!({"weaknesses": 79, "descriptions": "none"}),
        ),
        with(&widget(2), json!({"affected": "all"})),
        partly_configured,
        with(
            &listing(&cve(4), affected_below("2.0")),
            json!({"configurations": "none"}),
        ),
    ]);
    for (number, when_newer) in [
        (1, "not_affected"),
        (2, "unknown"),
        (3, "unknown"),
        (4, "unknown"),
    ] {
        let verdicts = ["1.0", "3.0"].map(|version| {
            let answer = server
                .call(
                    CHECK,
                    json!({"product": "widget", "version": version, "cveId": id(number)}),
                )
                .ok();
            answer["items"][0]["verdict"].clone()
        });
        assert_eq!(verdicts, ["affected", when_newer], "{number}");
    }
}
