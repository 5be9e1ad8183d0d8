//! What the tools say when the mirror answers.

use super::*;

fn scored(number: usize, kind: &str, value: f64) -> Value {
    with(
        &cve(number),
        json!({"metrics": {"cvssMetricV31": [score("psirt@example.org", kind, "3.1", value, Some("HIGH"))]}}),
    )
}

#[test]
fn every_kind_of_answer_comes_from_the_mirror_and_equals_the_apis() {
    let records: Vec<_> = (2..30)
        .map(|number| {
            dated_cve(
                number,
                MARCH + number as i64 / 3,
                MARCH + (number as i64 * 7) % 5,
            )
        })
        .collect();
    let (nvd, setup) = synced(&records);
    let march = json!({"start": "2024-03-01", "end": "2024-03-02", "pageSize": 6});
    let walks = [
        ("nvd_search_cves", json!({"pageSize": 5})),
        ("nvd_get_recent_cves", march.clone()),
        ("nvd_get_modified_cves", march),
    ];
    let mut server = setup.start();
    let mirrored = walks
        .clone()
        .map(|(tool, arguments)| without_fillers(server.walk(tool, &arguments)));
    let details = server
        .call("nvd_get_cve", json!({"cveId": id(2), "includeRaw": true}))
        .ok();
    assert_eq!(details["data"]["raw"], records[0]);
    assert_eq!(
        (&details["meta"]["source"], &details["meta"]["cacheStatus"]),
        (&json!("cache"), &json!("hit"))
    );
    assert_eq!(
        (
            &details["meta"]["mirror"]["complete"],
            &details["meta"]["warnings"]
        ),
        (&json!(true), &json!([]))
    );
    assert_eq!(
        details["meta"]["mirror"]["asOf"],
        details["meta"]["fetchedAt"]
    );
    assert_eq!(nvd.count(), 0);
    let mut live = Setup::new(&nvd.url).start();
    assert_eq!(
        mirrored,
        walks.map(|(tool, arguments)| live.walk(tool, &arguments))
    );
}

#[test]
fn cpe_names_come_from_the_mirror_with_deprecated_ones_counted_but_hidden() {
    let (nvd, setup) = synced(&cves(1));
    let mut server = setup.start();
    let widget = json!({"cpeMatchString": "cpe:2.3:a:example:wid*"});
    let page = server.call("nvd_search_cpes", widget.clone()).ok();
    assert_eq!(
        column(list(&page["items"]), "cpeNameId"),
        [uuid(1), uuid(3)]
    );
    assert_eq!(
        (
            &page["pagination"]["totalResults"],
            &page["meta"]["filteredOut"]
        ),
        (&json!(3), &json!(1))
    );
    assert_eq!(
        server
            .walk(
                "nvd_search_cpes",
                &with(&widget, json!({"includeDeprecated": true, "pageSize": 1}))
            )
            .len(),
        3
    );
    for arguments in [
        json!({"cpeName": "cpe:/a:example:widget:2"}),
        json!({"cpeNameId": uuid(2)}),
    ] {
        assert_eq!(
            server.call("nvd_get_cpe", arguments).ok()["data"]["deprecated"],
            true
        );
    }
    assert_eq!(nvd.count(), 0);
    // The mirror has neither criteria nor history.
    for (tool, arguments) in [
        ("nvd_search_cpes", json!({"matchCriteriaId": uuid(1)})),
        ("nvd_get_cve_history", json!({"cveId": id(1)})),
    ] {
        assert_eq!(server.call(tool, arguments).ok()["meta"]["source"], "nvd");
    }
}

#[test]
fn an_id_that_the_mirror_lacks_is_asked_of_nvd_and_is_never_missing_without_its_word() {
    let (nvd, setup) = synced(&cves(1));
    nvd.set("cves", cves(2));
    let setup = setup.set("NVD_MAX_RETRIES", "0");
    let mut server = setup.start();
    let batch = server
        .call("nvd_get_cves", json!({"cveIds": ids([3, 2, 1])}))
        .ok();
    assert_eq!(
        (&batch["foundIds"], &batch["missingIds"]),
        (&json!(ids([2, 1])), &json!(ids([3])))
    );
    assert_eq!(
        nvd.take_seen()[0].parameters()["cveIds"],
        ids([3, 2]).join(",")
    );

    let filtered = server
        .call("nvd_search_cves", json!({"cveIds": ids([1, 2])}))
        .ok();
    assert_eq!(column(list(&filtered["items"]), "id"), ids([1, 2]));

    nvd.fail_always(Fault::status(503, ""));
    for (mut server, code) in [
        (server, "UPSTREAM_UNAVAILABLE"),
        (setup.start_with("--offline"), "NOT_AVAILABLE_OFFLINE"),
    ] {
        nvd.take_seen();
        server.summary(&id(3)).error(code);
        let batch = server
            .call("nvd_get_cves", json!({"cveIds": ids([3, 1])}))
            .ok();
        assert_eq!(
            (&batch["uncheckedIds"], &batch["missingIds"]),
            (&json!(ids([3])), &json!([]))
        );
        assert_mentions(&batch["meta"]["warnings"], "neither found nor missing");
    }
    assert_eq!(nvd.count(), 0);
    assert_eq!(
        setup.start_with("--offline").summary(&id(2)).ok()["meta"]["cacheStatus"],
        "hit"
    );
}

#[test]
fn offline_opens_no_connection_and_says_how_much_it_has() {
    let nvd = publisher(&cves(3));
    let setup = Setup::new(&nvd.url);
    let mut server = setup.start_with("--offline");
    assert_mentions(
        &server
            .call("nvd_search_cves", json!({}))
            .error("NOT_AVAILABLE_OFFLINE")["message"],
        "nvd-mcp import",
    );
    assert_mentions(setup.run_to(2, &["sync", "--offline"]), "needs the network");
    import(&setup, 0, "two.jsonl", json_lines(&cves(2)));
    let nothing = server
        .call("nvd_search_cves", json!({"keyword": "absent"}))
        .ok();
    assert_mentions(
        &nothing["meta"]["warnings"],
        "only the 2 CVEs that were loaded",
    );
    assert_eq!(nothing["meta"]["mirror"]["complete"], false);
    assert_mentions(
        &server.summary(&id(3)).error("NOT_AVAILABLE_OFFLINE")["message"],
        "only 2 CVEs",
    );
    server
        .call("nvd_search_cpes", json!({"keyword": "widget"}))
        .error("NOT_AVAILABLE_OFFLINE");
    server
        .call("nvd_get_cve_history", json!({"cveId": id(1)}))
        .error("NOT_AVAILABLE_OFFLINE");
    assert_mentions(
        &server
            .call("nvd_search_cves", json!({"minEpss": 0.1}))
            .error("INVALID_INPUT")["message"],
        "no EPSS",
    );
    assert_eq!(nvd.count(), 0);
}

#[test]
fn an_old_mirror_says_so_and_warns_of_a_window_that_it_cannot_see() {
    let nvd = publisher(&cves(1));
    nvd.publish(&cves(1), hours_ago(72));
    let setup = Setup::new(&nvd.url).set("MIRROR_REFRESH_SECONDS", "0");
    setup.run_to(0, &["sync"]);
    let meta = setup
        .start()
        .call("nvd_get_recent_cves", json!({"days": 1}))
        .ok()["meta"]
        .clone();
    assert_eq!(meta["stale"], true);
    assert_mentions(&meta["warnings"], "3.0 days ago");
    assert_mentions(&meta["warnings"], "before this window starts");
}

#[test]
fn kev_follows_the_newer_of_catalog_and_record_but_silence_undoes_no_listing() {
    let flagged = |record: Value| {
        with(
            &record,
            json!({"cisaExploitAdd": "2024-03-05", "cisaActionDue": "2024-03-26"}),
        )
    };
    let records = [
        cve(1),
        flagged(cve(2)),
        flagged(changed(3, 1, "Newer.")),
        changed(4, 1, "Newer."),
        cve(5),
    ];
    let (_nvd, setup) = synced(&records);
    import(
        &setup,
        0,
        "kev.json",
        kev_catalog(hours_ago(2) + 60_000, &ids([1, 4])),
    );
    import(
        &setup,
        0,
        "older.json",
        kev_catalog(hours_ago(9), &ids([5])),
    );
    let mut server = setup.start();
    let due: Vec<_> = without_fillers(server.walk("nvd_search_cves", &json!({})))
        .iter()
        .map(|item| item["kevDueDate"].clone())
        .collect();
    assert_eq!(
        json!(due),
        json!(["2024-04-22", null, "2024-03-26", "2024-04-22", null])
    );
    assert_eq!(
        search(&mut server, json!({"kev": {"only": true}})),
        ids([1, 3, 4])
    );
    assert_eq!(
        search(&mut server, json!({"kev": {"addedOn": "2024-03-05"}})),
        ids([3])
    );
    let details = server
        .call("nvd_get_cve", json!({"cveId": id(1), "includeRaw": true}))
        .ok()["data"]
        .clone();
    assert_eq!(
        (&details["kev"]["vulnerabilityName"], &details["raw"]),
        (&json!("Widget flaw"), &records[0])
    );
    assert_eq!(
        details["epss"],
        json!({"score": 0.25, "percentile": 0.5, "date": "2024-05-01"})
    );
}

#[test]
fn keywords_are_text() {
    let texts = [
        "A flaw in log4j-core AND more.",
        "Log4j core, or c and d.",
        "The C++ parser's \"NEAR(a\" mode.",
        "In .NET and C#.",
        "Network ÉCLAIR of ASP.NET",
        "One-two three & four",
    ];
    let (_nvd, setup) = synced(
        &texts
            .iter()
            .zip(1..)
            .map(|(text, number)| described(number, text))
            .collect::<Vec<_>>(),
    );
    let mut server = setup.start();
    let cases: [(&str, bool, &[usize]); 17] = [
        ("AND", false, &[1, 2, 4]),
        ("flaw OR core", false, &[]),
        ("log4j-core", false, &[1]),
        ("log4j core", false, &[1, 2]),
        ("c++", false, &[3]),
        ("c#", false, &[4]),
        (".net", false, &[4]),
        ("net", false, &[4, 5]),
        ("net", true, &[4, 5]),
        ("netw", true, &[]),
        ("éclair", false, &[5]),
        ("\"near(a\"", false, &[3]),
        ("parser's", false, &[3]),
        ("log*", false, &[]),
        ("one two", true, &[6]),
        ("two one", true, &[]),
        ("three & four", true, &[6]),
    ];
    for (keyword, is_phrase, expected) in cases {
        let found = search(
            &mut server,
            json!({"keyword": keyword, "keywordExactMatch": is_phrase}),
        );
        assert_eq!(found, ids(expected.iter().copied()), "{keyword}");
    }
    for keyword in ["*", "\"", "- +"] {
        server
            .call("nvd_search_cves", json!({"keyword": keyword}))
            .error("INVALID_INPUT");
        server
            .call("nvd_search_cpes", json!({"keyword": keyword}))
            .error("INVALID_INPUT");
    }
}

#[test]
fn vendor_and_product_read_both_nvds_names_and_the_assigners() {
    let assigned = |number, vendor: &str, product: &str, status: &str| {
        with(
            &cve(number),
            json!({"affected": [{"affectedData": [{"vendor": vendor, "product": product, "defaultStatus": status}]}]}),
        )
    };
    let (_nvd, setup) = synced(&[
        configured(
            1,
            vec![
                json!({"vulnerable": true, "criteria": "cpe:2.3:a:example:web_widget:*:*:*:*:*:*:*:*"}),
            ],
        ),
        configured(
            2,
            vec![
                json!({"vulnerable": false, "criteria": "cpe:2.3:a:example:web_widget:*:*:*:*:*:*:*:*"}),
            ],
        ),
        assigned(
            3,
            "Example Software, Inc.",
            "Example Web Widget",
            "affected",
        ),
        assigned(4, "Example", "Web Widget", "unaffected"),
        assigned(5, "Other", "web-widget", "unknown"),
    ]);
    let mut server = setup.start();
    assert_eq!(
        search(&mut server, json!({"vendor": "EXAMPLE"})),
        ids([1, 3])
    );
    assert_eq!(
        search(&mut server, json!({"product": "Web Widget"})),
        ids([1, 3, 5])
    );
    assert_eq!(
        search(
            &mut server,
            json!({"vendor": "other", "product": "web_widget"})
        ),
        ids([5])
    );
    assert_mentions(
        &server
            .call("nvd_search_cves", json!({"product": "web"}))
            .ok()["meta"]["warnings"],
        "not mean not affected",
    );
}

#[test]
fn scores_filter_and_sort_and_the_unscored_are_accounted_for() {
    let twice = with(
        &scored(4, "Primary", 5.0),
        json!({"descriptions": [{"lang": "en", "value": "Widget, widget."}]}),
    );
    let (_nvd, setup) = synced(&[
        scored(1, "Primary", 7.0),
        scored(2, "Secondary", 9.8),
        changed(3, 5, "A long text on the widget."),
        twice,
    ]);
    import(
        &setup,
        0,
        "epss.csv",
        epss_csv("2024-05-02", &[(id(4), 0.9), (id(2), 0.1)]),
    );
    let mut server = setup.start();
    let cases = [
        (json!({"minScore": 7}), vec![1, 2]),
        (
            json!({"cvss": {"version": "3", "severity": "HIGH"}}),
            vec![1, 4],
        ),
        (json!({"minEpss": "0.25"}), vec![1, 4]),
        (json!({"sort": "published"}), vec![4, 3, 2, 1]),
        (json!({"sort": "modified"}), vec![3, 4, 2, 1]),
        (json!({"sort": "score"}), vec![2, 1, 4, 3]),
        (json!({"sort": "epss"}), vec![4, 1, 2, 3]),
        (
            json!({"sort": "relevance", "keyword": "widget"}),
            vec![4, 2, 1, 3],
        ),
    ];
    for (arguments, expected) in cases {
        assert_eq!(
            search(&mut server, with(&arguments, json!({"pageSize": 1}))),
            ids(expected),
            "{arguments}"
        );
    }
    let meta = server
        .call("nvd_search_cves", json!({"minScore": 9.9, "sort": "score"}))
        .ok()["meta"]
        .clone();
    assert_mentions(
        &meta["warnings"],
        &format!("left out {} CVEs that have no CVSS score", 1 + fillers()),
    );
    assert_eq!(meta["ordering"], "score_desc");
    for arguments in [
        json!({"sort": "relevance"}),
        json!({"minEpss": 50}),
        json!({"minScore": "NaN"}),
    ] {
        server
            .call("nvd_search_cves", arguments)
            .error("INVALID_INPUT");
    }
}

#[test]
fn what_only_the_mirror_can_answer_says_to_run_sync_without_one() {
    let (nvd, setup) = synced(&[scored(1, "Primary", 7.0)]);
    let (mut with_mirror, mut without) = (setup.start(), Setup::new(&nvd.url).start());
    let years = json!({"start": "2020-01-01", "end": "2025-01-01"});
    let searches = [
        json!({"vendor": "x"}),
        json!({"product": "x"}),
        json!({"minScore": 0}),
        json!({"minEpss": 0}),
        json!({"sort": "epss"}),
    ];
    let calls = searches
        .map(|arguments| ("nvd_search_cves", arguments, "INVALID_INPUT"))
        .into_iter()
        .chain([
            (
                "nvd_search_cves",
                json!({"published": years}),
                "DATE_RANGE_TOO_LARGE",
            ),
            ("nvd_get_modified_cves", years, "DATE_RANGE_TOO_LARGE"),
            (
                "nvd_get_recent_cves",
                json!({"days": 9000}),
                "INVALID_INPUT",
            ),
        ]);
    for (tool, arguments, code) in calls {
        assert_mentions(
            &without.call(tool, arguments.clone()).error(code)["message"],
            "`nvd-mcp sync`",
        );
        let expected = usize::from(!arguments.to_string().contains("\"x\""));
        assert_eq!(
            without_fillers(with_mirror.walk(tool, &arguments)).len(),
            expected,
            "{arguments}"
        );
    }
    assert_eq!(nvd.count(), 0);
}

#[test]
fn a_walk_in_publication_order_survives_updates_and_any_other_warns() {
    for (sort, rest) in [
        (json!(null), vec![30, 35, 40, 50]),
        (json!("published"), vec![30, 20, 10, 5]),
        (json!("modified"), vec![]),
    ] {
        let (_nvd, setup) = synced(&[10, 20, 30, 40, 50].map(cve));
        let (mut server, arguments) = (
            setup.start(),
            json!({"sort": sort, "pageSize": 2, "keyword": "widget"}),
        );
        let mut page = server.call("nvd_search_cves", arguments.clone()).ok();
        let updates = [cve(5), cve(35)]
            .into_iter()
            .chain([10, 30, 50].map(|number| changed(number, 0, "Widget, updated.")));
        import(
            &setup,
            0,
            "updates.jsonl",
            json_lines(&updates.collect::<Vec<_>>()),
        );
        let (mut seen, mut warnings) = (Vec::new(), Vec::new());
        while let Some(cursor) = page["pagination"]["nextCursor"].as_str() {
            page = server
                .call(
                    "nvd_search_cves",
                    with(&arguments, json!({"cursor": cursor})),
                )
                .ok();
            seen.extend(column(list(&page["items"]), "id"));
            warnings.extend_from_slice(list(&page["meta"]["warnings"]));
        }
        match sort.as_str() {
            Some("modified") => assert_mentions(json!(warnings), "changed during this walk"),
            Some(_) => assert_eq!(
                (seen, warnings),
                (ids([35].into_iter().chain(rest)), Vec::new())
            ),
            None => assert_eq!((seen, warnings), (ids(rest), Vec::new())),
        }
    }
}

#[test]
fn a_walk_that_began_at_nvd_ends_there() {
    let nvd = publisher(&cves(3));
    let setup = Setup::new(&nvd.url).set("MIRROR_REFRESH_SECONDS", "0");
    let mut server = setup.start();
    let first = server.call("nvd_search_cves", json!({"pageSize": 2})).ok();
    setup.run_to(0, &["sync"]);
    let second = server
        .call(
            "nvd_search_cves",
            json!({"pageSize": 2, "cursor": first["pagination"]["nextCursor"]}),
        )
        .ok();
    assert_eq!(
        (
            column(list(&second["items"]), "id"),
            &second["meta"]["source"]
        ),
        (ids([3]), &json!("nvd"))
    );
}

#[test]
fn a_record_with_a_misshapen_key_is_kept_and_searches_say_that_they_may_miss_it() {
    let (_nvd, setup) = synced(&[
        with(&cve(1), json!({"metrics": {"cvssMetricV31": "high"}})),
        cve(2),
    ]);
    let mut server = setup.start();
    assert_eq!(
        search(&mut server, json!({"keyword": "widget"})),
        ids([1, 2])
    );
    let answer = server
        .call(
            "nvd_search_cves",
            json!({"cvss": {"version": "3", "severity": "HIGH"}}),
        )
        .ok();
    assert_mentions(&answer["meta"]["warnings"], &format!("such as {}", id(1)));
}

#[test]
fn status_gives_counts_ages_and_the_quota_and_makes_no_file() {
    let fresh = Setup::new(NOWHERE);
    assert_mentions(
        String::from_utf8(fresh.run(&["status"]).stdout).unwrap(),
        "There is no mirror",
    );
    assert!(!fresh.folder.path().join("data").exists());
    let (_nvd, setup) = synced(&cves(3));
    let status = setup
        .unset("NVD_MIN_INTERVAL_MS")
        .start()
        .call("nvd_status", json!({}))
        .ok()["data"]
        .clone();
    assert_eq!(
        (
            &status["mode"],
            &status["quota"]["limit"],
            &status["quota"]["used"]
        ),
        (&json!("mirror"), &json!(5), &json!(2))
    );
    let hours: Vec<_> = list(&status["sources"])
        .iter()
        .map(|source| source["ageSeconds"].as_u64().map(|age| age / 3600))
        .collect();
    assert_eq!(hours[..5], [Some(1), Some(1), None, None, Some(2)]);
}

#[test]
fn a_count_by_group_has_only_the_matches_also_when_they_are_the_first_records() {
    let setup = Setup::offline();
    let records = [described(1, "Rare."), cve(2)]
        .map(|record| with(&record, json!({"vulnStatus": "Analyzed"})));
    import(&setup, 0, "cves", json_lines(&records));
    let answer = setup
        .start()
        .call(
            "nvd_count_cves",
            json!({"keyword": "rare", "groupBy": "status"}),
        )
        .ok();
    assert_mentions(answer, r#"{"key":"Analyzed","count":1}"#);
}
