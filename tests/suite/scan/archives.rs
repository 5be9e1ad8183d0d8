//! How OSV's archives get into the mirror.

use std::{fs, thread};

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
        setup.run_to(2, &["sync", "--osv", "Gentoo"]),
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
fn a_cut_archive_is_resumed_by_the_next_run_unless_it_has_changed() {
    for has_changed in [false, true] {
        let (nvd, setup) = publisher();
        let setup = setup.set("NVD_MAX_RETRIES", "0");
        let edition = |id| archive(&[advisory(id, "npm", "leaf", "0..1.0.1")]);
        let whole = edition("GHSA-1");
        let length = whole.len();
        nvd.serve("/osv/npm/all.zip", whole);
        nvd.fail_next_for("all.zip", [Fault::Cut]);
        setup.run_to(1, &["scan", "package-lock.json"]);
        let expected = if has_changed {
            nvd.serve("/osv/npm/all.zip", edition("GHSA-2"));
            "GHSA-2"
        } else {
            "GHSA-1"
        };
        let report = setup.scan(&["package-lock.json"]);
        assert_eq!(column(list(&report["findings"]), "id"), [expected]);
        let rest = format!("bytes={}-", length / 2);
        assert_eq!(ranges_asked(&nvd), [None, Some(rest)]);
        let left_behind = fs::read_dir(setup.path("data/downloads")).unwrap();
        assert_eq!(left_behind.count(), 0);
    }
}

#[test]
fn an_archive_is_loaded_without_a_copy_in_the_temporary_folder() {
    let (_nvd, setup) = publisher();
    let nowhere = setup.path("no-such-folder").display().to_string();
    let setup = setup.set("TMPDIR", &nowhere);
    setup.run_to(0, &["scan", "package-lock.json"]);
    setup.load(&[advisory("GO-1", "Go", "leaf", "0..")]);
}

fn requests_for(nvd: &Mock, path: &str) -> usize {
    nvd.seen().iter().filter(|seen| seen.target == path).count()
}

#[test]
fn a_403_for_kev_is_a_warning_is_not_repeated_and_is_tried_again_by_the_next_scan() {
    let (nvd, setup) = publisher();
    nvd.fail_next_for("kev.json", [Fault::status(403, "Access Denied")]);
    let log = setup.run_to(0, &["scan", "package-lock.json", "--format=json"]);
    assert_mentions(&log, "KEV not updated");
    assert_mentions(&log, "exploited findings are not marked");
    assert_eq!(requests_for(&nvd, "/kev.json"), 1);
    nvd.take_seen();
    let report = setup.scan(&["package-lock.json"]);
    assert_eq!(rows(&report["findings"], &["kev"]), ["true"]);
    assert_eq!(nvd.count(), 1);
}

#[test]
fn a_disk_that_takes_no_download_of_kev_does_not_stop_a_scan() {
    let (nvd, setup) = publisher();
    nvd.fail_next_for("kev.json", [Fault::status(403, "")]);
    setup.scan(&["package-lock.json"]);
    fs::remove_dir(setup.path("data/downloads")).unwrap();
    setup.write("data/downloads", "A file is in the way.");
    let report = setup.scan(&["package-lock.json"]);
    assert_eq!(column(list(&report["findings"]), "id"), [id(1)]);
    assert_mentions(&report["warnings"], "KEV and EPSS not updated");
}

#[test]
fn while_kev_keeps_failing_scans_pause_and_a_gate_on_it_fails() {
    let (nvd, setup) = publisher();
    nvd.fail_always_for("kev.json", Fault::status(403, ""));
    for _ in 0..3 {
        assert_mentions(
            setup.run_to(1, &["scan", "package-lock.json", "--fail-on=kev"]),
            "KEV catalog is not loaded",
        );
    }
    assert_eq!(requests_for(&nvd, "/kev.json"), 2);
}

#[test]
fn a_catalog_that_cisa_refuses_comes_from_its_other_copy() {
    for refusal in [Fault::status(403, ""), Fault::status(200, "<html>Blocked")] {
        let (nvd, setup) = publisher();
        nvd.fail_always_for("/kev.json", refusal);
        nvd.serve("/copy.json", kev_catalog(hours_ago(2), &[id(1)]));
        let setup = setup.set("KEV_FALLBACK_URL", &format!("{}/copy.json", nvd.url));
        let report = setup.scan(&["package-lock.json"]);
        assert_eq!(rows(&report["findings"], &["kev"]), ["true"]);
        assert!(!report["warnings"].to_string().contains("KEV"), "{report}");
    }
}

#[test]
fn doctor_says_when_only_the_other_copy_of_kev_answers() {
    let (nvd, setup) = publisher();
    nvd.fail_always_for("/kev.json", Fault::status(403, ""));
    nvd.serve("/copy.json", kev_catalog(hours_ago(2), &[id(1)]));
    let setup = setup.set("KEV_FALLBACK_URL", &format!("{}/copy.json", nvd.url));
    let printed = String::from_utf8(setup.run(&["doctor"]).stdout).unwrap();
    assert_mentions(printed, "copy.json answers, and is used instead");
}

#[test]
fn a_scan_does_not_wait_for_a_sync_and_neither_loses_what_the_other_stored() {
    let (nvd, setup) = publisher();
    nvd.publish(&cves(1), hours_ago(1));
    nvd.publish_chunked("cpe", "cpe", &[cpe(1, false)]);
    nvd.fail_next_for("2010.json.gz", [Fault::Hold]);
    thread::scope(|scope| {
        let sync = scope.spawn(|| setup.run_to(0, &["sync"]));
        wait_until("the held feed", || {
            let is_held = |seen: &Seen| seen.target.ends_with("2010.json.gz");
            nvd.seen().iter().any(is_held)
        });
        let report = setup.scan(&["package-lock.json"]);
        assert_eq!(column(list(&report["findings"]), "id"), [id(1)]);
        assert!(!sync.is_finished());
        nvd.release();
    });
    assert_eq!(archives(&setup), ["osv:npm"]);
    assert_eq!(setup.json(&["status", "--json"])["data"]["mode"], "mirror");
}

#[test]
fn scans_that_start_together_download_an_archive_once() {
    let (nvd, setup) = publisher();
    nvd.fail_next_for("all.zip", [Fault::Hold]);
    thread::scope(|scope| {
        let scans = [(); 3].map(|()| scope.spawn(|| setup.scan(&["package-lock.json"])));
        nvd.wait_for(1);
        let_the_cache_expire();
        nvd.release();
        for scan in scans {
            assert_eq!(rows(&scan.join().unwrap()["findings"], &["kev"]), ["true"]);
        }
    });
    assert_eq!(nvd.count(), 3, "{:?}", nvd.seen());
}

const CHECK: &str = "nvd_check_product";

#[test]
fn a_slow_first_download_tells_how_far_it_is_and_when_to_ask_again() {
    let (nvd, setup) = publisher();
    nvd.fail_next_for("all.zip", [Fault::Trickle]);
    let mut server = setup.set("MCP_TOOL_TIMEOUT_MS", "6000").start();
    let leaf = json!({"product": "pkg:npm/leaf@1.0.0"});
    let error = server.call(CHECK, leaf.clone()).error("REQUEST_TIMEOUT");
    assert_mentions(
        &error["message"],
        "OSV's npm advisories are still being downloaded: ",
    );
    let seconds = error["retryAfterSeconds"].as_u64().unwrap();
    assert_mentions(&error["message"], &format!("again in {seconds} s"));
    let download = &error["details"]["download"];
    let bytes = download["bytes"].as_u64().unwrap();
    assert!(
        (1..download["totalBytes"].as_u64().unwrap()).contains(&bytes),
        "{error}"
    );
    nvd.release();
    wait_until("the answer", || server.call(CHECK, leaf.clone()).0.is_ok());
    assert_eq!(requests_for(&nvd, "/osv/npm/all.zip"), 1);
}

#[test]
fn a_check_at_a_terminal_waits_for_the_download_however_long_a_call_may_take() {
    let (nvd, setup) = publisher();
    nvd.fail_next_for("all.zip", [Fault::Hold]);
    let setup = setup.set("MCP_TOOL_TIMEOUT_MS", "2000");
    thread::scope(|scope| {
        let check = scope.spawn(|| setup.json(&["check", "pkg:npm/leaf@1.0.0", "--json"]));
        nvd.wait_for(1);
        let_the_cache_expire();
        let_the_cache_expire();
        nvd.release();
        assert_eq!(check.join().unwrap()["data"]["affected"], 1);
    });
}

#[test]
fn during_a_slow_update_a_check_answers_from_the_earlier_advisories_and_says_so() {
    let (nvd, setup) = publisher();
    setup.scan(&["package-lock.json"]);
    let setup = setup
        .set("MIRROR_MAX_AGE_SECONDS", "1")
        .set("MCP_TOOL_TIMEOUT_MS", "4000");
    let_the_cache_expire();
    nvd.fail_always(Fault::Hold);
    let answer = setup
        .start()
        .call(CHECK, json!({"product": "pkg:npm/leaf@1.0.0"}))
        .ok();
    assert_eq!(answer["data"]["affected"], 1);
    assert_mentions(&answer["meta"]["warnings"], "from the earlier ones");
    assert_mentions(&answer["meta"]["warnings"], "The data is old");
}
