//! Feeds that are empty or too small, and single records that are malformed.

use super::*;

const FEED_OF_2024: &str = "/feeds/json/cve/2.0/nvdcve-2.0-2024";

fn serve_2024(nvd: &Mock, json: &[u8]) {
    nvd.serve(&format!("{FEED_OF_2024}.meta"), meta(json, hours_ago(1)));
    nvd.serve(&format!("{FEED_OF_2024}.json.gz"), gzip(json));
}

fn without_valid_ids() -> [Value; 3] {
    let mut nameless = changed(8, 0, "Nameless.");
    nameless.as_object_mut().unwrap().remove("id");
    [
        with(&changed(9, 0, "Mistyped."), json!({"id": "CVE-20X4-0009"})),
        nameless,
        Value::Null,
    ]
}

#[test]
fn an_empty_feed_is_not_whole() {
    let nvd = publisher(&cves(1));
    serve_2024(&nvd, &envelope("cve", &[], hours_ago(1)));
    nvd.publish_chunked("cpe", "cpe", &[]);
    let (synced, imported) = (Setup::new(&nvd.url), Setup::offline());
    assert_eq!(
        synced
            .run_to(1, &["sync"])
            .matches("not updated: it has no records")
            .count(),
        2
    );
    for (stem, json) in yearly_feeds(&cves(1), hours_ago(1)) {
        imported.write(&format!("feeds/{stem}.json"), json);
    }
    imported.write(
        "feeds/nvdcve-2.0-2024.json",
        envelope("cve", &[], hours_ago(1)),
    );
    imported.write("feeds/nvdcpe-2.0.json", envelope("cpe", &[], hours_ago(1)));
    assert_mentions(
        imported.run_to(0, &["import", "feeds"]),
        "does not count as all of nvdcve-2.0-2024",
    );
    for setup in [synced, imported] {
        assert_eq!(source_status(&setup, "cves")["missingYears"], json!([2024]));
        assert_eq!(source_status(&setup, "cpes")["complete"], false);
    }
}

#[test]
fn a_new_years_feed_may_be_empty_in_january_only() {
    const JANUARY_2: i64 = 1_704_153_600_000;
    for (made_at, verdict) in [(JANUARY_2, "It counts"), (MARCH, "It does not count")] {
        assert_mentions(
            import(
                &Setup::offline(),
                0,
                "nvdcve-2.0-2024.json",
                envelope("cve", &[], made_at),
            ),
            verdict,
        );
    }
}

#[test]
fn a_feed_far_smaller_than_the_mirrors_year_is_not_whole_unless_it_is_that_much_older() {
    let (nvd, setup) = synced(&cves(10));
    let few = envelope("cve", &cves(2), hours_ago(1));
    serve_2024(&nvd, &few);
    assert_mentions(
        setup.run_to(1, &["sync", "--full"]),
        "it has 2 records, where the mirror has 10",
    );
    assert_mentions(
        import(&setup, 0, "nvdcve-2.0-2024.json", few),
        "does not count",
    );
    let early = envelope("cve", &cves(2), MARCH + 2000);
    assert_mentions(
        import(&setup, 0, "nvdcve-2.0-2024.json", early),
        "It counts",
    );
}

#[test]
fn a_malformed_id_in_a_feed_costs_only_its_record_and_is_reported_until_it_is_corrected() {
    let nvd = publisher(&cves(4));
    let feed = envelope(
        "cve",
        &[without_valid_ids().into(), cves(4)].concat(),
        hours_ago(1),
    );
    serve_2024(&nvd, &feed);
    let setup = Setup::new(&nvd.url);
    assert_mentions(
        setup.run_to(0, &["sync"]),
        "4 new, 0 updated, 0 unchanged, 3 left out",
    );
    let answer = setup
        .start()
        .call("nvd_search_cves", json!({"keyword": "flaw"}))
        .ok();
    assert_eq!(
        (
            column(list(&answer["items"]), "id"),
            &answer["meta"]["mirror"]["complete"]
        ),
        (ids(1..=4), &json!(true))
    );
    assert_mentions(&answer["meta"]["warnings"], "CVE-20X4-0009");
    assert_mentions(status_warnings(&setup), "CVE-20X4-0009");
    assert_mentions(
        import(&Setup::offline(), 0, "nvdcve-2.0-2024.json", feed),
        "3 left out for having no valid id. It counts",
    );
    nvd.publish(&cves(4), hours_ago(1));
    setup.run_to(0, &["sync", "--full"]);
    assert_eq!(status_warnings(&setup), "[]");
}

#[test]
fn a_feed_whose_ids_are_mostly_malformed_is_not_whole() {
    let feed = envelope(
        "cve",
        &[without_valid_ids().into(), cves(1)].concat(),
        hours_ago(1),
    );
    assert_mentions(
        import(&Setup::offline(), 0, "nvdcve-2.0-2024.json", feed),
        "only 1 of its 4 records",
    );
}

#[test]
fn a_malformed_id_in_a_window_costs_only_its_record() {
    let (nvd, setup) = synced(&cves(1));
    let as_of = source_status(&setup, "cves")["asOf"].clone();
    let records = [without_valid_ids().into(), vec![changed(1, 0, "Updated.")]].concat();
    nvd.fail_next_for("/cves/2.0?", [Fault::page(4, &records)]);
    assert_mentions(
        setup.run_to(0, &["sync"]),
        "1 updated, 0 unchanged, 3 left out",
    );
    assert_eq!(summary_offline(&setup, 1), "Updated.");
    assert_ne!(source_status(&setup, "cves")["asOf"], as_of);
}

#[test]
fn an_update_whose_time_cannot_be_read_replaces_the_held_copy_and_not_the_other_way_round() {
    let setup = Setup::offline();
    let undated = with(
        &described(1, "Undated."),
        json!({"lastModified": "yesterday"}),
    );
    for record in [changed(1, 5, "Held."), undated, changed(1, 9, "Older.")] {
        import(&setup, 0, "record", record.to_string());
    }
    assert_eq!(summary_offline(&setup, 1), "Undated.");

    setup.write("package-lock.json", npm_lock(&["leaf@1.5.0"]));
    setup.load(&[advisory("GHSA-1", "npm", "leaf", "0..1.0.1")]);
    let wider = with(
        &advisory("GHSA-1", "npm", "leaf", "0..2.0.0"),
        json!({"modified": "yesterday"}),
    );
    for update in [
        wider.clone(),
        with(&wider, json!({"withdrawn": "yesterday"})),
    ] {
        setup.load(&[update]);
        assert_eq!(found_by_scan(&setup, &[]), ["GHSA-1"]);
    }
}

fn scan_of_archive(members: &[(&str, String)]) -> (Value, String) {
    let nvd = publisher(&[]);
    let sound = advisory("GHSA-1", "npm", "leaf", "0..2.0.0").to_string();
    let members = members.iter().map(|(name, json)| (*name, json.as_bytes()));
    nvd.serve(
        "/osv/npm/all.zip",
        zipped(&Vec::from_iter(
            members.chain([("GHSA-1.json", sound.as_bytes())]),
        )),
    );
    let setup = Setup::new(&nvd.url);
    setup.write(
        "package-lock.json",
        npm_lock(&["leaf@1.0.0", "twig@1.0.0", "sound@1.0.0"]),
    );
    let output = setup.run(&["scan", "--format=json", "package-lock.json"]);
    (
        serde_json::from_slice(&output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn a_malformed_advisory_costs_only_its_unreadable_part_and_never_clears_its_package() {
    let twig = advisory("GHSA-2", "npm", "twig", "0..2.0.0");
    let mut without_ranges = twig.clone();
    without_ranges["affected"][0]["ranges"] = "all".into();
    without_ranges["affected"][0]["versions"] = json!(["0.1.0"]);
    let mut undated = twig.clone();
    undated.as_object_mut().unwrap().remove("modified");
    for (flawed, verdict) in [
        (with(&twig, json!({"aliases": 7})), "affected"),
        (undated, "affected"),
        (without_ranges, "unknown"),
    ] {
        let (report, log) = scan_of_archive(&[("GHSA-2.json", flawed.to_string())]);
        let mut findings = rows(&report["findings"], &["id", "verdict"]);
        findings.sort();
        assert_eq!(
            findings,
            ["GHSA-1 affected".to_owned(), format!("GHSA-2 {verdict}")]
        );
        assert_eq!(report["coverage"]["checked"], 3);
        assert_eq!(
            log.contains("read in part"),
            flawed.get("modified").is_some(),
            "{log}"
        );
    }
}

#[test]
fn an_advisory_whose_packages_cannot_be_told_leaves_the_others_findings_and_nothing_clean() {
    let twig = advisory("GHSA-2", "npm", "twig", "0..2.0.0");
    for flawed in [
        twig.to_string()[..60].to_owned(),
        with(&twig, json!({"affected": ["twig"]})).to_string(),
    ] {
        let (report, log) = scan_of_archive(&[("GHSA-2.json", flawed)]);
        assert_eq!(
            (
                rows(&report["findings"], &["id"]),
                &report["coverage"]["checked"]
            ),
            (vec!["GHSA-1".into()], &json!(0))
        );
        assert_mentions(log, "may be about any package");
    }
}
