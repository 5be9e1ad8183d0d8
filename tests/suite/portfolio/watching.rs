//! `serve` and `watch` run a profile by themselves.

use super::*;

fn watching(setup: Setup) -> Setup {
    setup.set("WATCH_INTERVAL_MS", "20")
}

/// Starts `nvd-mcp watch`, and waits for its first check.
fn watch(setup: &Setup) -> Server {
    let mut command = setup.command(Setup::binary());
    command.arg("watch").env("WATCH_INTERVAL_MS", "20");
    let process = Server::spawn(command);
    wait_until("the first check", || !checks(&process).is_empty());
    process
}

/// For each check so far, whether it was of everything.
fn checks(process: &Server) -> Vec<bool> {
    let log = process.log();
    let lines = log.lines().filter(|line| line.contains("profile_checked"));
    lines.map(|line| line.contains(r#""whole":true"#)).collect()
}

/// Does something, and waits for the check that follows.
fn checked_after(process: &Server, change: impl FnOnce()) {
    let count = checks(process).len();
    change();
    wait_until("a check", || checks(process).len() > count);
}

fn runs(setup: &Setup) -> Vec<String> {
    rows(&setup.ask("list_runs")["runs"], &["run_id", "status"])
}

fn wait_for_findings(setup: &Setup, count: usize) {
    wait_until("the findings", || {
        setup.ask("portfolio_summary")["totals"]["findings"] == count
    });
}

#[test]
fn a_pushed_service_is_watched_the_team_is_told_once_and_an_acceptance_holds_the_gate_until_it_ends()
 {
    let publisher = Mock::start(Vec::new());
    let unused = modified_at(
        advisory("GHSA-unused", "npm", "unused", "0.."),
        hours_ago(48),
    );
    publisher.export_osv("npm", std::slice::from_ref(&unused));
    publisher.serve("/kev.json", kev_catalog(hours_ago(1), &[id(9)]));
    let setup = watching(Setup::new(&publisher.url)).set("MIRROR_REFRESH_SECONDS", "1");
    let receiver = Receiver::start();
    setup.say(0, "profile add shop");
    let secret = setup.notify(&receiver, &[]);
    let key = setup.key("ci", &["--scopes=all", "--profiles=shop"]);
    let mut team = setup.serve(&[]);

    let bom = sbom(&["anvil@1.0.0"]);
    team.send(put("shop/web", &*bom).key(&key)).json(200);
    wait_until("the first run", || {
        team.rest(&key, "portfolio_service", &json!({"service": "web"}))
            .status
            == 200
    });
    assert_eq!(
        team.rest(&key, "portfolio_service", &json!({"service": "web"}))
            .json(200)["status"],
        "clean"
    );

    // Nobody calls the server from here until the message has been delivered.
    receiver.answer_with(503);
    publisher.export_osv(
        "npm",
        &[
            unused,
            rated(advisory("GHSA-anvil", "npm", "anvil", "0..1.0.1"), "HIGH"),
        ],
    );
    wait_until("a try", || !receiver.refused().is_empty());
    team.process.child.kill().unwrap();
    team.process.child.wait().unwrap();
    receiver.answer_with(204);
    let team = setup.serve(&[]);
    let message = receiver.wait_for(1);
    assert!(message.is_signed_with(&secret));
    assert_eq!(
        message.headers["webhook-id"],
        receiver.refused()[0].headers["webhook-id"]
    );
    assert_eq!(message.notices(), ["new_finding GHSA-anvil"]);
    assert_eq!(
        message.json()["data"]["notices"][0]["services"],
        json!(["web"])
    );

    let pipeline = Setup::new(&publisher.url).set("NVD_MCP_KEY", &key);
    pipeline.write("bom.json", bom);
    let gate = format!(
        "scan bom.json --fail-on high --profile shop --service web --url http://{}",
        team.address
    );
    assert_mentions(
        pipeline.say(1, &gate),
        "Failed on findings at or above high: 1",
    );
    let accept = |until: Value| {
        let decision = json!({"run_id": message.json()["data"]["run_id"], "rank": 1, "accept": true, "until": until, "note": "Unused."});
        team.rest(&key, "record_decision", &decision).json(200);
    };
    accept(Value::Null);
    assert_mentions(pipeline.say(0, &gate), "Accepted by ci: Unused.");

    accept(json!(
        (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(4)).to_string()
    ));
    let ended = receiver.wait_for(2);
    assert!(ended.is_signed_with(&secret));
    assert_eq!(ended.notices(), ["acceptance_ended GHSA-anvil"]);
    let printed = pipeline.say(1, &gate);
    assert_mentions(&printed, "no longer holds");
    assert_mentions(&printed, "Failed on findings at or above high: 1");
    assert_eq!((receiver.taken().len(), runs(&setup).len()), (2, 2));
}

#[test]
fn a_check_that_finds_nothing_new_makes_no_run() {
    let setup = shop();
    setup.write("bom.json", sbom(&["split@1.5.0"]));
    setup.say(0, "push bom.json --profile shop --service job");
    let process = watch(&setup);
    let first = setup.ask("portfolio_summary");
    checked_after(&process, || {
        setup.load(
            &[
                advisories(),
                vec![advisory("GHSA-other", "npm", "other", "0..")],
            ]
            .concat(),
        )
    });
    checked_after(&process, || {
        setup.write("api/package-lock.json", npm_lock(&["split@1.0.0"]) + "\n")
    });
    setup.write(
        "bom.json",
        sbom(&["split@1.5.0"]).replace(r#""specV"#, r#""serialNumber":"urn:uuid:1","specV"#),
    );
    setup.say(0, "push bom.json --profile shop --service job");
    wait_until("the push's check", || {
        !setup
            .ask("portfolio_summary")
            .to_string()
            .contains("has changed")
    });
    drop(process);
    drop(watch(&setup));

    assert_eq!(runs(&setup), ["run-1 succeeded"]);
    let last = setup.ask("portfolio_summary");
    assert_eq!(last["scanned_at"], first["scanned_at"]);
    assert!(text(&last["checked_at"]) > text(&first["checked_at"]));
}

#[test]
fn a_changed_file_and_a_new_one_in_a_folder_bring_a_run() {
    let setup = shop();
    let _process = watch(&setup);
    wait_for_findings(&setup, 5);
    setup.write("web/package-lock.json", npm_lock(&["calm@1.0.0"]));
    wait_for_findings(&setup, 2);
    setup.write(
        "api/admin/package-lock.json",
        npm_lock(&["exploited@1.0.0"]),
    );
    wait_for_findings(&setup, 3);
    assert_eq!(setup.ask("get_latest_run")["started_by"], "nvd-mcp:watch");
}

/// Each change is judged from what the watch remembers, and then by a run that reads everything anew.
#[test]
fn judging_only_what_the_data_s_change_concerns_gives_the_result_of_a_whole_run() {
    let setup = shop();
    let statement = json!({"vulnerability": {"name": "GHSA-late"}, "products": [{"@id": "pkg:npm/calm@1.0.0"}], "status": "not_affected", "justification": "component_not_present"});
    setup.write("vex.json", json!({"@context": "https://openvex.dev/ns/v0.2.0", "timestamp": "2024-01-01T00:00:00Z", "statements": [statement]}).to_string());
    setup.say(0, "profile add shop --vex vex.json");
    import(&setup, 0, "first.jsonl", json_lines(&cves(1)));
    let process = watch(&setup);
    let now = |advisory: Value| modified_at(advisory, hours_ago(0));
    let with_cve = |advisory: Value| with(&advisory, json!({"aliases": [id(2)]}));
    let withdrawn = with(
        &advisory("GHSA-minor", "npm", "split", "0..1.4.0"),
        json!({"withdrawn": "2024-01-01T00:00:00Z"}),
    );
    let changes = [
        (
            "new.json",
            with_cve(advisory("GHSA-new", "npm", "calm", "0..1.0.1")).to_string(),
        ),
        (
            "late.json",
            advisory("GHSA-late", "npm", "calm", "0..").to_string(),
        ),
        (
            "moved.json",
            now(advisory("GHSA-major", "npm", "exploited", "0..3.0.0")).to_string(),
        ),
        ("withdrawn.json", now(withdrawn).to_string()),
        (
            "scored.jsonl",
            json_lines(&[with(
                &cve(2),
                json!({"metrics": {"cvssMetricV31": [score("nvd@nist.gov", "Primary", "3.1", 9.8, Some("CRITICAL"))]}}),
            )]),
        ),
    ];
    let result = || {
        let mut findings = setup.json(&["profile", "artifact", "findings.json"]);
        findings["scanned_at"].take();
        // A warning about what the data lacked stays until the next check of everything.
        findings["warnings"].take();
        findings
    };
    let mut results = vec![result()];
    for (name, contents) in changes {
        let run_count = runs(&setup).len();
        import(&setup, 0, name, contents);
        wait_until("a run", || runs(&setup).len() > run_count);
        let refreshed = result();
        assert!(!results.contains(&refreshed), "{name}");
        setup.say(0, "profile run");
        assert_eq!(refreshed, result(), "{name}");
        results.push(refreshed);
    }
    assert!(!checks(&process)[1..].contains(&true));
}

#[test]
fn a_watch_that_goes_blind_says_so_once_and_says_when_it_sees_again() {
    let setup = shop();
    let receiver = Receiver::start();
    setup.say(0, "profile remove shop api");
    setup.say(0, "profile run");
    setup.notify(&receiver, &["--min-priority=urgent"]);
    let process = watch(&setup);
    let lock_file = std::fs::read(setup.path("web/package-lock.json")).unwrap();

    setup.write("web/package-lock.json", "{");
    assert_mentions(
        receiver.wait_for(1).body,
        "The run failed, so new flaws are not seen.",
    );
    checked_after(&process, || setup.write("web/package-lock.json", "{{"));
    setup.write("web/package-lock.json", lock_file);
    assert_eq!(receiver.wait_for(2).notices(), ["restored null"]);
    assert_eq!(
        runs(&setup),
        ["run-3 succeeded", "run-2 failed", "run-1 succeeded"]
    );
    wait_until("the outbox", || {
        setup.ask("portfolio_summary")["undelivered_notifications"] == 0
    });
    drop(process);

    // The advisories are an hour old, so they turn old while nothing else happens.
    let setup = setup.set("MIRROR_MAX_AGE_SECONDS", "3603");
    let _process = watch(&setup);
    let message = receiver.wait_for(3);
    assert_eq!(message.notices(), ["blind null"]);
    assert_mentions(message.body, "this data is old: OSV's npm advisories");
}

#[test]
fn a_list_of_products_is_a_service_and_no_line_of_it_vanishes() {
    let setup = Setup::offline();
    setup.write(
        "network.txt",
        "Apache Log4j 2.14.1\nfrobnicator 9.9\nnginx\n",
    );
    setup.say(0, "--demo profile add shop --products network=network.txt");
    setup.say(
        0,
        "--demo push --products network.txt --profile shop --service pushed",
    );
    setup.say(0, "--demo profile run");
    for service in ["network", "pushed"] {
        let answer = setup.json(&["--demo", "call", "portfolio_service", "--service", service]);
        assert_eq!(
            rows(&answer["findings"], &["id", "kev"])[0],
            "CVE-2021-44228 true"
        );
        assert_eq!(
            rows(&answer["unchecked"], &["package", "reason"]),
            ["frobnicator unknown_product", "nginx no_version"]
        );
    }
}

#[test]
fn thinning_keeps_the_trend_and_every_decision() {
    let setup = shop();
    for version in 0..24 {
        setup.write(
            "api/package-lock.json",
            npm_lock(&["split@1.0.0", &format!("calm@1.0.{version}")]),
        );
        setup.say(0, "profile run");
    }
    setup.say(0, "profile decide split accept --run run-1");
    // The first four become old runs of one month, and the last three of those are of one day.
    let state = rusqlite::Connection::open(setup.path("data/state.sqlite")).unwrap();
    let age = "UPDATE runs SET started_at = 1700000000000 + id + (id > 1) * 86400000 + (id > 3) * 86400000 WHERE id <= 4";
    state.execute(age, []).unwrap();
    let count_parts = || {
        state
            .query_row("SELECT count(*) FROM parts", [], |row| row.get::<_, i64>(0))
            .unwrap()
    };
    let parts_before = count_parts();
    setup.say(0, "profile run");

    assert!(count_parts() < parts_before);
    let artifacts_of = |run: usize| {
        setup.ask(&format!("get_run --run_id {run}"))["artifacts"]
            .as_array()
            .map(Vec::len)
    };
    assert_eq!(
        [1, 2, 3, 4, 5].map(artifacts_of),
        [Some(0), None, Some(0), Some(6), Some(6)]
    );
    assert_mentions(
        setup.say(1, "profile plan --run run-3"),
        "only its totals and decisions are kept",
    );
    assert_mentions(
        setup.say(0, "profile plan --run run-4"),
        "Upgrade exploited",
    );
    let trend = setup.ask("portfolio_trend --period day");
    assert_eq!(
        column(list(&trend["points"]), "run_id")[..3],
        ["run-1", "run-3", "run-4"]
    );
    assert_eq!(
        setup.csv("decisions.csv", &["run_id", "recorded", "outcome"]),
        ["run-1|accept|current"]
    );
    assert!(state.execute("DELETE FROM runs WHERE id = 1", []).is_err());
    assert!(state.execute("UPDATE marks SET json = '{}'", []).is_err());
    setup.say(0, "profile remove shop --purge");
    assert_eq!(count_parts(), 0);
}
