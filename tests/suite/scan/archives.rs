//! How OSV's archives get into the mirror.

use super::*;

fn publisher() -> (Mock, Setup) {
    let nvd = Mock::start(Vec::new());
    nvd.serve(
        "/osv/npm/all.zip",
        archive(&[with(
            &advisory("GHSA-1", "npm", "leaf", "0..1.0.1"),
            json!({"aliases": [id(1)]}),
        )]),
    );
    nvd.serve(
        "/osv/Go/all.zip",
        archive(&[advisory("GO-1", "Go", "stdlib", "0..1.21.3")]),
    );
    nvd.serve("/kev.json", kev_catalog(hours_ago(2), &[id(1)]));
    nvd.serve(
        "/epss_scores-current.csv.gz",
        gzip(&epss_csv("2024-05-01", &[(id(1), 0.25)])),
    );
    let setup = Setup::new(&nvd.url);
    setup.write(
        "package-lock.json",
        npm_lock(&["leaf@1.0.0", "our-secret-project@1.0.0"]),
    );
    (nvd, setup)
}

fn archives(setup: &Setup) -> Vec<String> {
    let sources = column(
        list(&setup.json(&["status", "--json"])["data"]["sources"]),
        "name",
    );
    sources
        .into_iter()
        .filter(|name| name.starts_with("osv:"))
        .collect()
}

#[test]
fn a_scan_fetches_only_what_it_lacks_and_sends_nothing_of_the_inventory() {
    let (nvd, setup) = publisher();
    assert_eq!(setup.scan(&["--offline", "."])["coverage"]["unchecked"], 2);
    assert_eq!(nvd.count(), 0);
    for expected in [
        &[
            "/osv/npm/all.zip",
            "/kev.json",
            "/epss_scores-current.csv.gz",
        ][..],
        &[],
    ] {
        assert_eq!(
            rows(
                &setup.scan(&["package-lock.json"])["findings"],
                &["id", "kev"]
            ),
            ["CVE-2024-0001 true"]
        );
        assert_eq!(
            Vec::from_iter(nvd.take_seen().into_iter().map(|seen| seen.target)),
            expected
        );
    }
    let setup = setup.set("MIRROR_MAX_AGE_SECONDS", "1");
    let_the_cache_expire();
    nvd.serve(
        "/osv/npm/all.zip",
        archive(&[with(
            &advisory("GHSA-1", "npm", "leaf", "0.."),
            json!({"withdrawn": "2024-06-01T00:00:00Z"}),
        )]),
    );
    assert_eq!(setup.scan(&["package-lock.json"])["findings"], json!([]));
}

#[test]
fn a_failed_or_wrong_download_fails_the_scan_and_counts_as_no_data() {
    let whole = archive(&[advisory("GHSA-1", "npm", "leaf", "0..1.0.1")]);
    for body in [
        b"<html>".to_vec(),
        whole[..whole.len() - 30].to_vec(),
        archive(&[advisory("GO-1", "Go", "leaf", "0..")]),
    ] {
        let (nvd, setup) = publisher();
        nvd.serve("/osv/npm/all.zip", body);
        assert_mentions(
            setup.run_to(1, &["scan", "package-lock.json"]),
            "npm advisories not updated",
        );
        assert_eq!(setup.scan(&["package-lock.json"])["coverage"]["checked"], 0);
    }
}

/// Returns the `Range` header of each request for an archive.
fn ranges_asked(nvd: &Mock) -> Vec<Option<String>> {
    let requests = nvd.take_seen().into_iter();
    requests
        .filter(|seen| seen.target.ends_with("all.zip"))
        .map(|seen| seen.headers.get("range").cloned())
        .collect()
}

#[test]
fn an_archive_that_keeps_breaking_off_goes_on_from_where_it_was_cut() {
    let (nvd, setup) = publisher();
    let setup = setup.set("NVD_MAX_RETRIES", "1");
    let whole = archive(&[advisory("GHSA-1", "npm", "leaf", "0..1.0.1")]);
    let half = whole.len() / 2;
    nvd.serve("/osv/npm/all.zip", whole);
    nvd.fail_next_for("all.zip", vec![Fault::Cut; 4]);
    let report = setup.scan(&["package-lock.json"]);
    assert_eq!(column(list(&report["findings"]), "id"), ["GHSA-1"]);
    let ranges = ranges_asked(&nvd);
    assert_eq!(ranges[..2], [None, Some(format!("bytes={half}-"))]);
    assert_eq!(ranges.len(), 5);
}

#[test]
fn pieces_of_two_editions_of_an_archive_are_not_joined() {
    let (nvd, setup) = publisher();
    let setup = setup.set("NVD_MAX_RETRIES", "2");
    let whole = archive(&[advisory("GHSA-1", "npm", "leaf", "0..1.0.1")]);
    let (length, half) = (whole.len(), whole.len() / 2);
    nvd.serve("/osv/npm/all.zip", whole);
    let headers = vec![
        (
            "Content-Range",
            format!("bytes {half}-{}/{length}", length - 1),
        ),
        ("ETag", "\"another edition\"".to_owned()),
    ];
    let rest_of_another = Fault::Reply(206, headers, vec![0; length - half]);
    nvd.fail_next_for("all.zip", [Fault::Cut, rest_of_another]);
    let report = setup.scan(&["package-lock.json"]);
    assert_eq!(column(list(&report["findings"]), "id"), ["GHSA-1"]);
    assert_eq!(
        ranges_asked(&nvd),
        [None, Some(format!("bytes={half}-")), None]
    );
}

#[test]
fn sync_keeps_the_archives_that_were_asked_for_and_those_that_profiles_need() {
    let (nvd, setup) = publisher();
    nvd.publish(&cves(1), hours_ago(1));
    nvd.publish_chunked("cpe", "cpe", &[cpe(1, false)]);
    assert_mentions(
        setup.run_to(2, &["sync", "--osv", "Debian"]),
        "is not one of",
    );
    setup.run_to(0, &["sync", "--osv", "golang"]);
    assert_eq!(archives(&setup), ["osv:Go"]);
    setup.run_to(0, &["profile", "add", "shop", "web=package-lock.json"]);
    assert_mentions(setup.run_to(0, &["sync"]), "Go advisories");
    assert_eq!(archives(&setup), ["osv:Go", "osv:npm"]);
}

#[test]
fn only_an_ecosystems_own_archive_makes_it_checked_and_an_export_keeps_that() {
    let setup = Setup::offline();
    setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
    let mut shared = advisory("GHSA-1", "Go", "leaf", "0..");
    shared["affected"]
        .as_array_mut()
        .unwrap()
        .push(advisory("", "npm", "leaf", "0..")["affected"][0].take());
    setup.load(&[
        shared,
        advisory("GO-1", "Go", "a", "0.."),
        advisory("GO-2", "Go", "b", "0.."),
    ]);
    assert_mentions(
        import(
            &setup,
            0,
            "one.json",
            advisory("GHSA-2", "npm", "leaf", "0..").to_string(),
        ),
        "does not count",
    );
    assert_mentions(
        import(
            &setup,
            0,
            "extract.zip",
            archive(&[advisory("GO-3", "Go", "c", "0..")]),
        ),
        "where the last one had 3",
    );
    let copy = Setup::offline();
    setup.run_to(0, &["export", "out"]);
    copy.run_to(0, &["import", setup.path("out").to_str().unwrap()]);
    for setup in [&setup, &copy] {
        setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
        let found = setup.scan(&["package-lock.json"]);
        assert_eq!(
            (
                archives(setup),
                list(&found["findings"]).len(),
                &found["coverage"]["checked"]
            ),
            (vec!["osv:Go".into()], 2, &json!(0))
        );
    }
}

#[test]
fn a_first_archive_counts_only_under_osvs_name() {
    let setup = Setup::offline();
    let few = archive(&[advisory("GHSA-1", "npm", "leaf", "0..")]);
    assert_mentions(import(&setup, 0, "ours.zip", &few), "may be an extract");
    assert_mentions(import(&setup, 0, "npm-all (1).zip", &few), "counts as all");
}

#[test]
fn after_kev_has_failed_a_scan_warns_and_does_not_wait_for_it_again() {
    let (nvd, setup) = publisher();
    nvd.fail_next_for("kev.json", [Fault::status(404, "")]);
    assert_mentions(
        setup.run_to(1, &["scan", "package-lock.json"]),
        "KEV not updated",
    );
    nvd.take_seen();
    assert_mentions(
        &setup.scan(&["package-lock.json"])["warnings"],
        "KEV catalog",
    );
    assert_mentions(
        setup.run_to(1, &["scan", "package-lock.json", "--fail-on=kev"]),
        "KEV catalog is not loaded",
    );
    assert_eq!(nvd.count(), 0);
}
