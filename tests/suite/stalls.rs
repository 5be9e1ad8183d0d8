//! A slow download or a hung disk holds up only the calls that need it. Each test keeps its blocker until the other
//! answers have come.

use std::{fs::File, io::Write};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::*;

const CHECK: &str = "nvd_check_product";
const NO_TIME_LIMIT: &str = "3600000";
/// More than the 512 that stdio holds unanswered.
const CROWD: usize = 600;

fn widget() -> Value {
    json!({"product": "pkg:npm/widget@1.0.0"})
}

fn with_a_held_download(time_limit: &str) -> (Mock, Setup) {
    let nvd = Mock::start(cves(2));
    nvd.serve(
        "/osv/npm/all.zip",
        archive(&[advisory("GHSA-aaaa-aaaa-aaaa", "npm", "widget", "0..2.0.0")]),
    );
    nvd.fail_next_for("/osv/npm", [Fault::Hold]);
    let setup = Setup::new(&nvd.url)
        .set("MCP_TOOL_TIMEOUT_MS", time_limit)
        .set("NVD_REQUEST_TIMEOUT_MS", "600000");
    setup.load(&[advisory("PYSEC-2024-1", "PyPI", "gadget", "0..2.0.0")]);
    (nvd, setup)
}

fn downloads(nvd: &Mock) -> usize {
    nvd.seen()
        .iter()
        .filter(|seen| seen.target.starts_with("/osv/"))
        .count()
}

fn assert_others_are_answered(server: &mut Server) {
    server.sync();
    server.summary(&id(1)).ok();
    server.call("nvd_status", json!({})).ok();
    assert_eq!(
        server
            .call(CHECK, json!({"product": "pkg:pypi/gadget@1.0.0"}))
            .ok()["data"]["affected"],
        1
    );
}

#[track_caller]
fn assert_timed_out_on(reply: Reply, cause: &str) {
    let error = reply.error("REQUEST_TIMEOUT");
    assert_mentions(&error, cause);
    assert!(!error.to_string().contains("NVD did not answer"), "{error}");
}

#[test]
fn checks_that_wait_for_a_download_share_it_and_hold_up_no_other_call() {
    let (nvd, setup) = with_a_held_download(NO_TIME_LIMIT);
    let mut server = setup.start();
    let waiting: Vec<_> = (0..40).map(|_| server.begin(CHECK, widget())).collect();
    wait_until("the download", || downloads(&nvd) == 1);
    assert_others_are_answered(&mut server);
    nvd.release();
    for call in waiting {
        assert_eq!(server.finish(call).ok()["data"]["affected"], 1);
    }
    assert_eq!(downloads(&nvd), 1);
}

#[test]
fn more_waiting_checks_than_the_transport_holds_keep_out_no_other_call() {
    let (nvd, setup) = with_a_held_download(NO_TIME_LIMIT);
    let mut server = setup.start();
    let waiting: Vec<_> = (0..CROWD).map(|_| server.begin(CHECK, widget())).collect();
    assert_others_are_answered(&mut server);
    nvd.release();
    let mut answered = 0;
    for call in waiting {
        match server.finish(call) {
            Reply(Ok(answer)) => answered += answer["data"]["affected"].as_u64().unwrap(),
            turned_away => assert_timed_out_on(turned_away, "OSV's npm advisories"),
        }
    }
    assert!(answered >= 100, "{answered}");
}

#[test]
fn checks_that_time_out_name_the_download_which_goes_on_for_the_next() {
    let (nvd, setup) = with_a_held_download("3000");
    let mut server = setup.start();
    for call in Vec::from_iter((0..40).map(|_| server.begin(CHECK, widget()))) {
        assert_timed_out_on(server.finish(call), "OSV's npm advisories");
    }
    assert_others_are_answered(&mut server);
    nvd.release();
    wait_until("the advisories", || server.call(CHECK, widget()).0.is_ok());
    assert_eq!(downloads(&nvd), 1);
}

#[test]
fn over_http_too_waiting_checks_leave_room_for_other_calls() {
    let (nvd, setup) = with_a_held_download(NO_TIME_LIMIT);
    let setup = setup.set("HTTP_MAX_CONNECTIONS", "10");
    let team = setup.serve(&["--no-auth"]);
    let mut waiting =
        Vec::from_iter((0..10).map(|_| team.connect().begin(&Ask::rest(CHECK, &widget()))));
    wait_until("the download", || downloads(&nvd) == 1);
    team.send(Ask::new("GET /healthz")).json(200);
    wait_until("a place", || {
        team.rest("", "nvd_get_cve_summary", &json!({"cveId": id(1)}))
            .status
            == 200
    });
    nvd.release();
    assert!(
        waiting
            .iter_mut()
            .map(|connection| connection.read())
            .any(|answer| answer.status == 200)
    );
}

/// While the connection lasts, opening the file blocks.
fn locked(setup: &Setup, name: &str) -> Connection {
    let connection = Connection::open(setup.path(name)).unwrap();
    connection
        .execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        .unwrap();
    connection
}

/// While these last, a read on a connection that is already open blocks for about 10 s: it finds the header of the
/// log's index half written, and waits for the writer to finish.
fn stuck_in_a_write(setup: &Setup, name: &str) -> (Connection, File) {
    let connection = Connection::open(setup.path(name)).unwrap();
    connection.busy_timeout(PATIENCE).unwrap();
    connection.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut index = File::options()
        .write(true)
        .open(setup.path(&format!("{name}-shm")))
        .unwrap();
    index.write_all(&[0; 48]).unwrap();
    (connection, index)
}

fn with_a_mirror(setup: Setup, time_limit: &str) -> Setup {
    import(&setup, 0, "records", json_lines(&cves(1)));
    setup
        .set("SQLITE_BUSY_TIMEOUT_MS", "600000")
        .set("MCP_TOOL_TIMEOUT_MS", time_limit)
}

#[test]
fn a_mirror_that_hangs_under_the_shortcut_does_not_stop_stdin_from_being_read() {
    let setup = with_a_mirror(Setup::offline(), "3000");
    let mut server = setup.start();
    server.summary(&id(1)).ok();
    let blocker = stuck_in_a_write(&setup, "data/mirror.sqlite");
    let waiting: Vec<_> = (0..30)
        .map(|_| server.begin("nvd_get_cve_summary", json!({"cveId": id(1)})))
        .collect();
    server.sync();
    assert!(server.request("tools/list", json!({}))["result"]["tools"].is_array());
    for call in waiting {
        assert_timed_out_on(server.finish(call), "The mirror's disk");
    }
    drop(blocker);
    wait_until("the mirror", || server.summary(&id(1)).0.is_ok());
    server.summary(&id(1)).ok();
    assert_eq!((server.stop(), server.others.len()), (Vec::new(), 0));
}

#[test]
fn any_number_of_calls_on_a_hung_mirror_keep_out_no_other_call() {
    let setup = with_a_mirror(Setup::offline(), NO_TIME_LIMIT);
    setup.key("makes-the-state-file", &[]);
    let _blocker = locked(&setup, "data/mirror.sqlite");
    let mut server = setup.start();
    for _ in 0..CROWD {
        server.begin("nvd_search_cves", json!({}));
    }
    server.sync();
    assert!(server.request("tools/list", json!({}))["result"]["tools"].is_array());
    server.call("list_profiles", json!({})).ok();
}

#[test]
fn nvd_answers_for_a_hung_mirror_where_it_can_and_the_other_calls_name_the_mirror() {
    let nvd = Mock::start(cves(1));
    let setup = with_a_mirror(Setup::new(&nvd.url), "6000");
    let _blocker = locked(&setup, "data/mirror.sqlite");
    let mut server = setup.start();
    let needing_it = [
        ("nvd_search_cves", json!({"vendor": "example"})),
        ("nvd_count_cves", json!({"groupBy": "year"})),
        (CHECK, widget()),
    ];
    let waiting: Vec<_> = needing_it
        .iter()
        .cycle()
        .take(30)
        .map(|(tool, with)| server.begin(tool, with.clone()))
        .collect();
    assert_mentions(
        &server.summary(&id(1)).ok()["meta"]["warnings"],
        "The mirror was not used: its disk",
    );
    for call in waiting {
        assert_timed_out_on(server.finish(call), "The mirror's disk");
    }
}

#[test]
fn a_hung_state_file_is_named_by_its_own_tools_and_stops_no_others() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url).set("MCP_TOOL_TIMEOUT_MS", "3000");
    setup.key("makes-the-state-file", &[]);
    let _blocker = locked(&setup, "data/state.sqlite");
    let mut server = setup.start();
    let waiting: Vec<_> = (0..40)
        .map(|_| server.begin("list_profiles", json!({})))
        .collect();
    server.summary(&id(1)).ok();
    assert_mentions(server.request("tools/list", json!({})), "list_profiles");
    for call in waiting {
        assert_timed_out_on(server.finish(call), "The state file's disk");
    }
}

#[test]
fn a_key_that_cannot_be_checked_on_a_hung_disk_is_refused_with_the_cause() {
    let setup = Setup::offline().set("MCP_TOOL_TIMEOUT_MS", "3000");
    let key = setup.key("first", &[]);
    let team = setup.serve(&[]);
    team.mcp(&key, "ping", json!({})).json(200);
    let blocker = stuck_in_a_write(&setup, "data/state.sqlite");
    assert_mentions(
        team.mcp(&key, "ping", json!({}))
            .error(503, "SERVER_UNAVAILABLE"),
        "The state file's disk",
    );
    team.send(Ask::new("GET /healthz")).json(200);
    drop(blocker);
    wait_until("the keys", || {
        team.mcp(&key, "ping", json!({})).status == 200
    });
}

/// Reading it blocks for ever.
#[cfg(unix)]
fn make_fifo(setup: &Setup, name: &str) {
    assert!(
        std::process::Command::new("mkfifo")
            .arg(setup.path(name))
            .status()
            .unwrap()
            .success()
    );
}

#[cfg(unix)]
#[test]
fn with_a_hung_quota_file_the_process_counts_alone() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url)
        .set("MCP_TOOL_TIMEOUT_MS", "8000")
        .unset("NVD_MIN_INTERVAL_MS");
    make_fifo(&setup, "data/nvd-quota.json");
    let mut server = setup.start();
    server.summary(&id(1)).ok();
    assert_eq!(
        server.call("nvd_status", json!({})).ok()["data"]["quota"]["used"],
        1
    );
    wait_until("the warning", || {
        server.log().contains("its disk did not respond")
    });
}

#[cfg(unix)]
#[test]
fn a_hung_cursor_secret_is_named_by_the_calls_that_need_it() {
    let nvd = Mock::start(cves(2));
    let setup = Setup::new(&nvd.url).set("MCP_TOOL_TIMEOUT_MS", "3000");
    make_fifo(&setup, "data/cursor.secret");
    let mut server = setup.start();
    assert_timed_out_on(
        server.call("nvd_search_cves", json!({"pageSize": 1})),
        "cursor secret",
    );
    server.summary(&id(1)).ok();
}
