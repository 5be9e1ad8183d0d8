//! `nvd-mcp doctor`.

use crate::support::*;

fn healthy() -> (Mock, Setup) {
    let nvd = Mock::start(cves(1));
    nvd.publish(&cves(1), hours_ago(1));
    nvd.publish_chunked("cpe", "cpe", &[cpe(1, false)]);
    nvd.serve("/kev.json", kev_catalog(hours_ago(1), &[id(1)]));
    nvd.serve(
        "/epss_scores-current.csv.gz",
        gzip(&epss_csv(&stamp(hours_ago(1))[..10], &[(id(1), 0.25)])),
    );
    nvd.serve(
        "/feeds/json/cve/2.0/nvdcve-2.0-modified.meta",
        meta(b"", hours_ago(1)),
    );
    nvd.serve("/osv/crates.io/all.zip", Vec::new());
    let setup = Setup::new(&nvd.url).set("NVD_API_KEY", "sesame");
    (nvd, setup)
}

/// The rows that are not `ok`, with single spaces.
#[track_caller]
fn complaints(setup: &Setup, code: i32) -> Vec<String> {
    let output = setup.run(&["doctor"]);
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.code() == Some(code) && !shown.contains("sesame"),
        "{shown}"
    );
    shown
        .lines()
        .skip(1)
        .filter(|row| !row.contains("  ok  "))
        .map(|row| Vec::from_iter(row.split_whitespace()).join(" "))
        .collect()
}

#[track_caller]
fn assert_only(setup: &Setup, code: i32, start: &str, remedy: &str) {
    let rows = complaints(setup, code);
    assert!(
        matches!(&rows[..], [row] if row.starts_with(start) && row.contains(remedy)),
        "{rows:#?}"
    );
}

#[test]
fn a_healthy_machine_has_no_complaint_before_or_after_a_sync() {
    let (_nvd, setup) = healthy();
    assert_eq!(complaints(&setup, 0), [""; 0]);
    setup.run_to(0, &["sync"]);
    setup.key("ci", &[]);
    assert_eq!(complaints(&setup, 0), [""; 0]);
}

#[test]
fn faults_of_the_settings_the_key_and_the_network_come_with_their_remedy() {
    let (nvd, setup) = healthy();
    nvd.fail_next_for(
        "/cves/2.0",
        [Fault::header(404, "message", "Invalid apiKey: sesame")],
    );
    assert_only(&setup, 1, "API key FAILED", "renew the key");
    let setup = setup.unset("NVD_API_KEY");
    assert_only(&setup, 0, "API key warning", "request-an-api-key");
    let setup = setup.set("NVD_API_KEY", "sesame");
    for (target, row, remedy) in [
        ("kev", "KEV", "KEV_URL"),
        ("epss", "EPSS", "EPSS_URL"),
        ("osv", "OSV", "OSV_BASE_URL"),
        (".meta", "NVD's feeds", "NVD_FEEDS_URL"),
    ] {
        nvd.fail_next_for(target, [Fault::status(503, "")]);
        assert_only(&setup, 1, &format!("{row} FAILED"), remedy);
    }
    let setup = setup.set("NVD_BASE_URL", "http://127.0.0.1:1");
    assert_mentions(
        &complaints(&setup, 1)[1],
        "NVD's API FAILED NVD could not be reached",
    );
    assert_mentions(
        &complaints(&setup.set("NVD_MAX_RETRIES", "many"), 1)[0],
        "NVD_MAX_RETRIES must be a whole number",
    );
}

#[test]
fn bad_files_and_old_data_fail_and_offline_nothing_is_asked() {
    let (nvd, setup) = healthy();
    setup.run_to(0, &["sync"]);
    setup.write("data/state.sqlite", "not a database");
    assert_only(&setup, 1, "State file FAILED", "It was left as it is");
    std::fs::remove_file(setup.path("data/state.sqlite")).unwrap();
    let setup = setup.set("MIRROR_MAX_AGE_SECONDS", "1");
    let_the_cache_expire();
    assert_only(
        &setup,
        1,
        &format!("Mirror FAILED {} CVEs as of", 1 + fillers()),
        "nvd-mcp sync",
    );
    setup.write("data/mirror.sqlite", "not a database");
    assert_only(
        &setup,
        1,
        "Mirror FAILED The mirror was not used",
        "nvd-mcp sync",
    );
    setup.write("file", "");
    nvd.take_seen();
    let rows = complaints(
        &setup
            .set("DATA_DIRECTORY", "file/data")
            .set("NVD_MCP_OFFLINE", "1"),
        1,
    );
    assert!(
        rows[0].starts_with("Key and network skipped")
            && rows[1].starts_with("Data directory FAILED"),
        "{rows:#?}"
    );
    assert_eq!(nvd.count(), 0);
}
