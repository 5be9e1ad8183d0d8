//! Syncs while NVD's API is slow, breaks off or is down.

use super::*;

const API: &str = "/2.0?";
const CHANGES: &str = "/cves/2.0?";
const DAY_HOURS: i64 = 24;

/// Returns a parameter of each request for changed CVEs since this was last called.
fn asked(nvd: &Mock, parameter: &str) -> Vec<String> {
    let requests = nvd.take_seen().into_iter();
    requests
        .filter(|seen| seen.target.starts_with(CHANGES))
        .map(|seen| seen.parameters()[parameter].clone())
        .collect()
}

fn as_of(setup: &Setup) -> String {
    text(&source_status(setup, "cves")["asOf"]).to_owned()
}

/// A mirror whose sync has stored the first page of 1,500 changes, and has then failed.
fn broken_off() -> (Mock, Setup, Vec<Value>) {
    let nvd = publisher(&cves(1));
    nvd.publish(&cves(1), hours_ago(20));
    let setup = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "0");
    let mut changes = Vec::from_iter((11..=1510).map(|number| changed(number, 15, "New.")));
    changes[0] = changed(11, 5, "New.");
    nvd.set("cves", changes.clone());
    nvd.fail_next_for(CHANGES, [Fault::None, Fault::status(503, "")]);
    setup.run_to(1, &["sync"]);
    assert_eq!(asked(&nvd, "startIndex"), ["0", "1000"]);
    (nvd, setup, changes)
}

#[test]
fn a_window_that_broke_off_goes_on_from_there_and_misses_nothing_that_changed_meanwhile() {
    let (nvd, setup, mut changes) = broken_off();
    // One row enters before the place, and one that was already read changes again.
    changes.push(changed(2, 0, "Meanwhile."));
    changes[1] = changed(12, 0, "Meanwhile.");
    nvd.set("cves", changes);
    let before = stamp(hours_ago(0));
    setup.run_to(0, &["sync"]);
    // The second request is the window of what has changed since the first sync.
    assert_eq!(asked(&nvd, "startIndex"), ["999", "0"]);
    assert_eq!(source_status(&setup, "cves")["records"], 1502 + fillers());
    assert_eq!(
        [2, 12].map(|number| summary_offline(&setup, number)),
        ["Meanwhile."; 2]
    );
    assert!(as_of(&setup) >= before);
}

#[test]
fn a_window_whose_rows_have_moved_down_since_is_read_from_its_start() {
    let (nvd, setup, changes) = broken_off();
    nvd.set("cves", changes[5..].to_vec());
    setup.run_to(0, &["sync"]);
    assert_eq!(asked(&nvd, "startIndex"), ["999", "0", "1000"]);
    assert_eq!(source_status(&setup, "cves")["records"], 1501 + fillers());
}

#[test]
fn a_page_that_times_out_is_asked_for_again_in_a_smaller_size() {
    let (nvd, setup) = synced(&cves(1));
    nvd.set("cves", vec![changed(1, 0, "Slow.")]);
    nvd.fail_next_for(CHANGES, [Fault::Hold, Fault::status(504, "")]);
    let setup = setup.set("NVD_REQUEST_TIMEOUT_MS", "2000");
    setup.run_to(0, &["sync"]);
    assert_eq!(asked(&nvd, "resultsPerPage"), ["1000", "250", "63"]);
    assert_eq!(summary_offline(&setup, 1), "Slow.");

    nvd.fail_always_for(CHANGES, Fault::status(524, ""));
    setup.run_to(1, &["sync"]);
    assert_eq!(asked(&nvd, "resultsPerPage"), ["1000", "250", "63", "16"]);
}

/// An NVD whose API is down, and whose year feeds are 61 days old but for this year's.
fn feeds_only() -> (Mock, Setup) {
    let nvd = publisher(&cves(1));
    nvd.publish(&cves(1), hours_ago(61 * DAY_HOURS));
    let made_at = hours_ago(10);
    let year = &stamp(made_at)[..4];
    let of_this_year = with(&cve(1), json!({"id": format!("CVE-{year}-0001")}));
    nvd.publish_feed(year, &[of_this_year], made_at);
    nvd.fail_always_for(API, Fault::status(503, ""));
    let setup = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "1");
    (nvd, setup)
}

fn feeds_downloaded(nvd: &Mock) -> usize {
    let requests = nvd.take_seen().into_iter();
    requests
        .filter(|seen| seen.target.ends_with(".json.gz"))
        .count()
}

#[test]
fn a_mirror_becomes_and_stays_fresh_on_the_feeds_alone() {
    let (nvd, setup) = feeds_only();
    for (hours, summary) in [(3, "First."), (1, "Second.")] {
        let made_at = hours_ago(hours);
        nvd.publish_feed("modified", &[changed(1, hours + 1, summary)], made_at);
        nvd.take_seen();
        assert_mentions(setup.run_to(0, &["sync"]), "Turning to the feeds for CVEs");
        assert_eq!(as_of(&setup), format!("{}Z", stamp(made_at)));
        let answer = setup.start_with("--offline").summary(&id(1)).ok();
        assert_eq!(answer["data"]["summary"], summary);
        assert_eq!(answer["meta"]["stale"], false);
    }
    assert_eq!(feeds_downloaded(&nvd), 1);

    // Once the API is back, it is asked for the time in which the old feeds only looked unchanged.
    nvd.recover();
    nvd.set("cves", vec![changed(2, 20 * DAY_HOURS, "In no feed.")]);
    setup.run_to(0, &["sync"]);
    assert_eq!(summary_offline(&setup, 2), "In no feed.");
}

#[test]
fn a_year_feed_that_is_shown_to_be_late_leaves_the_mirror_old() {
    let (nvd, setup) = feeds_only();
    // The feed of 2024 should have been remade for this change, and may lack earlier ones.
    let change = changed(1, 5 * DAY_HOURS, "Changed.");
    nvd.publish_feed("modified", &[change], hours_ago(1));
    assert_mentions(
        setup.run_to(1, &["sync"]),
        "The feeds did not make up for it",
    );
    let answer = setup.start_with("--offline").summary(&id(1)).ok();
    assert_eq!(answer["data"]["summary"], "Changed.");
    assert_eq!(answer["meta"]["stale"], true);
    assert!(as_of(&setup) < stamp(hours_ago(29 * DAY_HOURS)));
}

#[test]
fn a_gap_beyond_the_modified_feed_is_closed_by_the_years_that_have_changed() {
    let nvd = publisher(&cves(1));
    let setup = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "0");
    nvd.publish(&cves(1), hours_ago(10 * DAY_HOURS));
    setup.run_to(0, &["sync"]);
    nvd.fail_always_for(API, Fault::status(503, ""));
    let in_the_gap = changed(2, 9 * DAY_HOURS, "In the gap.");
    nvd.publish_feed("2024", &[cve(1), in_the_gap], hours_ago(12));
    nvd.publish_feed("modified", &[changed(1, 2, "Recent.")], hours_ago(1));
    nvd.take_seen();
    setup.run_to(0, &["sync"]);
    assert_eq!(feeds_downloaded(&nvd), 2);
    assert_eq!(
        [1, 2].map(|number| summary_offline(&setup, number)),
        ["Recent.", "In the gap."]
    );
    assert!(as_of(&setup) > stamp(hours_ago(2)));
}

#[test]
fn feeds_that_are_stale_too_leave_the_mirror_as_old_as_they_are() {
    let (nvd, setup) = feeds_only();
    let made_at = hours_ago(3 * DAY_HOURS);
    nvd.publish(&cves(1), hours_ago(4 * DAY_HOURS));
    nvd.publish_feed("modified", &[changed(1, 80, "Changed.")], made_at);
    assert_mentions(setup.run_to(1, &["sync"]), "they have nothing after");
    assert_eq!(as_of(&setup), format!("{}Z", stamp(made_at)));
}
