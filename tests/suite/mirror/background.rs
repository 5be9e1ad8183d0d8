//! A running server keeps the mirror fresh.

use super::*;

#[test]
fn a_server_updates_an_existing_mirror_by_itself() {
    let (nvd, setup) = synced(&cves(1));
    let mut server = setup.set("MIRROR_REFRESH_SECONDS", "1").start();
    nvd.set("cves", vec![changed(1, 0, "Updated.")]);
    wait_until("the update", || {
        server.summary(&id(1)).ok()["data"]["summary"] == "Updated."
    });
    assert!(
        nvd.seen()
            .iter()
            .all(|seen| !seen.target.contains("/feeds/"))
    );
    server.stop();
    assert!(!server.log().contains("panic"), "{}", server.log());
}

#[test]
fn no_server_downloads_without_a_whole_mirror_or_offline() {
    let nvd = publisher(&cves(1));
    let eager = || Setup::new(&nvd.url).set("MIRROR_REFRESH_SECONDS", "1");
    let (partial, whole) = (eager(), eager());
    import(&partial, 0, "some.jsonl", json_lines(&cves(1)));
    whole.run_to(0, &["sync"]);
    nvd.take_seen();
    let _servers = [
        eager().start(),
        partial.start(),
        whole.set("NVD_MCP_OFFLINE", "1").start(),
    ];
    // A server that does update shows that the others have had their chances.
    let (clock, setup) = synced(&cves(1));
    let _ticking = setup.set("MIRROR_REFRESH_SECONDS", "1").start();
    wait_until("two updates", || {
        clock
            .seen()
            .iter()
            .filter(|seen| seen.target == "/kev.json")
            .count()
            >= 2
    });
    assert_eq!(nvd.count(), 0);
}

#[test]
fn one_process_updates_at_a_time_and_no_call_waits_for_it() {
    let (nvd, setup) = synced(&cves(1));
    nvd.set("cves", cves(2));
    nvd.fail_next_for("lastModStartDate", vec![Fault::Hold; 3]);
    let setup = setup.set("MIRROR_REFRESH_SECONDS", "1");
    let mut servers = [setup.start(), setup.start(), setup.start()];
    nvd.wait_for(1);
    let_the_cache_expire();
    for server in &mut servers {
        assert_eq!(server.summary(&id(1)).ok()["meta"]["source"], "cache");
        assert_eq!(
            server
                .call(
                    "nvd_get_cve_history",
                    json!({"cveId": id(1), "eventName": server.child.id()})
                )
                .ok()["meta"]["source"],
            "nvd"
        );
        assert_eq!(
            server.call("nvd_status", json!({})).ok()["data"]["lastSync"]["finished"],
            false
        );
    }
    assert_eq!(
        nvd.seen()
            .iter()
            .filter(|seen| seen.target.contains("lastModStartDate"))
            .count(),
        1
    );
    servers.iter_mut().for_each(|server| drop(server.stop()));
}

#[test]
fn a_server_leaves_alone_a_source_that_is_fresh_while_it_updates_another() {
    let (nvd, setup) = synced(&cves(1));
    let mirror = rusqlite::Connection::open(setup.path("data/mirror.sqlite")).unwrap();
    let sql = "UPDATE state SET json = json_set(json, '$.attempts.KEV.started_at', 0)";
    mirror.execute(sql, []).unwrap();
    let mut server = setup.unset("MIRROR_REFRESH_SECONDS").start();
    nvd.wait_for(1);
    wait_until("the end of the sync", || {
        server.call("nvd_status", json!({})).ok()["data"]["lastSync"]["finished"] == true
    });
    let targets = Vec::from_iter(nvd.seen().into_iter().map(|seen| seen.target));
    assert_eq!(targets, ["/kev.json"]);
}
