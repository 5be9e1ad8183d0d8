//! What came from one address is not served as another's.

use super::*;

fn withdrawn(id: &str, hours: i64) -> Value {
    let time = format!("{}Z", stamp(hours_ago(hours)));
    with(
        &advisory(id, "npm", "leaf", "0.."),
        json!({"modified": time, "withdrawn": time}),
    )
}

#[test]
fn each_address_has_its_own_cached_answers() {
    let mocks = ["First.", "Second."].map(|summary| Mock::start(vec![described(1, summary)]));
    let mut setup = Setup::new(NOWHERE);
    for (index, expected) in [(0, "First."), (1, "Second."), (0, "First."), (1, "Second.")] {
        setup = setup.set("NVD_BASE_URL", &mocks[index].url);
        let mut server = setup.start();
        assert_eq!(server.summary(&id(1)).ok()["data"]["summary"], expected);
        assert_eq!(
            column(&server.walk("nvd_search_cves", &json!({})), "summary"),
            [expected]
        );
    }
    assert_eq!(mocks.each_ref().map(Mock::count), [2, 2]);
}

#[test]
fn a_cache_of_format_1_belongs_to_the_address_that_opens_it_first() {
    let setup = Setup::offline();
    setup.restore("cache-1", "data/nvd.sqlite");
    setup.start().summary(&id(1)).ok();
    let setup = setup.set("NVD_BASE_URL", "http://127.0.0.1:2");
    setup.start().summary(&id(1)).error("NOT_AVAILABLE_OFFLINE");
    setup
        .set("NVD_BASE_URL", NOWHERE)
        .start()
        .summary(&id(1))
        .ok();
}

#[test]
fn nvds_records_are_hidden_under_another_address_and_kept_until_a_full_sync() {
    for setting in ["NVD_BASE_URL", "NVD_FEEDS_URL"] {
        let forger = publisher(&[changed(1, 0, "Forged."), changed(2, 0, "Made up.")]);
        let setup = Setup::new(&forger.url).set("MIRROR_REFRESH_SECONDS", "0");
        setup.run_to(0, &["sync"]);
        import(
            &setup,
            0,
            "own",
            json_lines(&[described(7, "Our own flaw.")]),
        );
        let real = publisher(&cves(1));
        let url = |mock: &Mock| {
            format!(
                "{}{}",
                mock.url,
                if setting == "NVD_BASE_URL" {
                    ""
                } else {
                    "/feeds/json"
                }
            )
        };

        let setup = setup.set(setting, &url(&real));
        let remedy = format!("set {setting}={}", url(&forger));
        let mut server = setup.start_with("--offline");
        assert_mentions(
            &server.summary(&id(1)).error("NOT_AVAILABLE_OFFLINE")["message"],
            &remedy,
        );
        assert_eq!(search(&mut server, json!({})), ids([7]));
        assert_eq!(search(&mut server, json!({"keyword": "forged"})), [""; 0]);
        assert_mentions(printed(&setup, 1, &["--offline", "doctor"]), &remedy);
        assert_mentions(setup.run_to(1, &["sync"]), "sync --full");
        let setup = setup.set(setting, &url(&forger));
        assert_eq!(summary_offline(&setup, 1), "Forged.");

        let setup = setup
            .set("NVD_BASE_URL", NOWHERE)
            .set("NVD_FEEDS_URL", NOWHERE)
            .set("NVD_MAX_RETRIES", "0");
        setup.run_to(1, &["sync", "--full"]);
        assert_mentions(status_warnings(&setup), "another address");

        let setup = setup
            .set("NVD_BASE_URL", &real.url)
            .set("NVD_FEEDS_URL", &format!("{}/feeds/json", real.url));
        setup.run_to(0, &["sync", "--full"]);
        let mut server = setup.start_with("--offline");
        assert_eq!(search(&mut server, json!({})), ids([1, 7]));
        assert_eq!(search(&mut server, json!({"keyword": "flaw"})), ids([1, 7]));
        assert_eq!(search(&mut server, json!({"keyword": "made"})), [""; 0]);
        assert_eq!(source_status(&setup, "cves")["complete"], true);
        assert!(!printed(&setup, 0, &["sync", "--full"]).contains("corrupt"));
    }
}

#[test]
fn kev_and_epss_are_hidden_under_another_address_and_replaced_by_its_older_ones() {
    let (_first, setup) = synced(&cves(2));
    let second = Mock::start(Vec::new());
    second.serve("/kev.json", kev_catalog(hours_ago(50), &[id(2)]));
    second.serve("/epss.csv", epss_csv("2024-04-01", &[(id(2), 0.75)]));
    let setup = setup
        .set("KEV_URL", &format!("{}/kev.json", second.url))
        .set("EPSS_URL", &format!("{}/epss.csv", second.url));
    let enrichment = |number| {
        let summary = setup.start_with("--offline").summary(&id(number)).ok();
        (
            summary["data"]["isKnownExploited"] == true,
            summary["data"]["epss"]["score"].as_f64(),
        )
    };
    assert_eq!(enrichment(1), (false, None));
    assert_mentions(
        &setup.start().summary(&id(1)).ok()["meta"]["warnings"],
        "KEV entries, EPSS scores came from",
    );
    setup.run_to(0, &["sync"]);
    assert_eq!([1, 2].map(enrichment), [(false, None), (true, Some(0.75))]);
    assert!(
        second
            .seen()
            .iter()
            .all(|seen| !seen.headers.contains_key("if-none-match"))
    );
}

#[test]
fn another_addresss_withdrawal_hides_nothing_and_neither_address_loses_its_archive() {
    let (real, setup) = synced_with_npm();
    let forger = Mock::start(Vec::new());
    forger.serve(
        "/osv/npm/all.zip",
        archive(&[
            withdrawn("GHSA-1", 0),
            advisory("FAKE-1", "npm", "leaf", "0.."),
        ]),
    );
    let setup = setup.set("OSV_BASE_URL", &format!("{}/osv", forger.url));
    assert_eq!(
        setup.scan(&["--offline", "package-lock.json"])["coverage"]["checked"],
        0
    );
    assert_mentions(
        status_warnings(&setup),
        &format!("set OSV_BASE_URL={}/osv", real.url),
    );
    assert_eq!(found_by_scan(&setup, &[]), ["FAKE-1"]);
    assert!(!forger.seen()[0].headers.contains_key("if-none-match"));

    let setup = setup.set("OSV_BASE_URL", &format!("{}/osv", real.url));
    assert_eq!(found_by_scan(&setup, &["--offline"]), ["GHSA-1"]);
    setup.run_to(0, &["sync", "--full"]);
    assert_eq!(found_by_scan(&setup, &["--offline"]), ["GHSA-1"]);
    let setup = setup.set("OSV_BASE_URL", &format!("{}/osv", forger.url));
    assert_eq!(found_by_scan(&setup, &["--offline"]), [""; 0]);
}

#[test]
fn imported_advisories_are_used_under_every_address_and_the_newer_copy_wins() {
    let (_nvd, setup) = synced_with_npm();
    setup.load(&[
        withdrawn("GHSA-1", 9),
        advisory("OWN-1", "npm", "leaf", "0.."),
    ]);
    assert_eq!(found_by_scan(&setup, &["--offline"]), ["GHSA-1", "OWN-1"]);
    import(&setup, 0, "later.json", withdrawn("GHSA-1", 0).to_string());
    assert_eq!(found_by_scan(&setup, &["--offline"]), ["OWN-1"]);
    let elsewhere = setup
        .set("OSV_BASE_URL", NOWHERE)
        .scan(&["package-lock.json"]);
    assert_eq!(
        (
            rows(&elsewhere["findings"], &["id"]),
            &elsewhere["coverage"]["checked"]
        ),
        (vec!["OWN-1".into()], &json!(1))
    );
}

#[test]
fn a_download_of_format_2_is_used_and_gives_way_to_the_next() {
    let nvd = Mock::start(Vec::new());
    let older = with(
        &advisory("OSV-1", "PyPI", "leaf", "0..3.0.0"),
        json!({"modified": "2020-01-01T00:00:00Z"}),
    );
    nvd.serve("/osv/PyPI/all.zip", archive(&[older]));
    let setup = Setup::new(&nvd.url);
    setup.restore("mirror-2", "data/mirror.sqlite");
    let downloaded = "UPDATE state SET json = replace(json, '\"is_downloaded\":false', '\"is_downloaded\":true')";
    rusqlite::Connection::open(setup.path("data/mirror.sqlite"))
        .unwrap()
        .execute(downloaded, [])
        .unwrap();
    let check = [
        "call",
        "nvd_check_product",
        "--product",
        "pkg:pypi/leaf@1.0.0",
    ];
    assert_eq!(
        rows(
            &setup.json(&[&check[..], &["--offline"]].concat())["items"],
            &["fixedIn"]
        ),
        ["2.0.0"]
    );
    assert_eq!(rows(&setup.json(&check)["items"], &["fixedIn"]), ["3.0.0"]);
}

#[test]
fn a_download_brings_only_its_own_kind_of_data() {
    let (nvd, setup) = synced_with_npm();
    let members = [
        advisory("GHSA-1", "npm", "leaf", "0..2.0.0"),
        changed(1, 0, "Smuggled."),
    ];
    nvd.serve("/osv/npm/all.zip", archive(&members));
    assert_mentions(setup.run_to(1, &["sync"]), "has something else");
    assert_eq!(summary_offline(&setup, 1), "Flaw number 1 in Widget.");
}
