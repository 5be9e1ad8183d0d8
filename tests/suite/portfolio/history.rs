//! What changes between runs, and what carries over.

use super::*;

#[test]
fn a_new_advisory_is_told_from_a_changed_inventory() {
    let setup = shop();
    let mut server = setup.start();
    server.scan();
    assert_eq!(
        server.ask("portfolio_changes", json!({}))["since_run_id"],
        Value::Null
    );
    let mut changed = [
        advisories(),
        vec![advisory("GHSA-new", "npm", "calm", "0..")],
    ]
    .concat();
    changed[0]["withdrawn"] = "2024-06-01T00:00:00Z".into();
    changed[1]["aliases"] = json!([id(2)]);
    setup.load(&changed);
    import(
        &setup,
        0,
        "kev.json",
        kev_catalog(hours_ago(0), &ids([1, 2])),
    );
    setup.write(
        "api/package-lock.json",
        npm_lock(&["split@1.1.0", "unused@1.0.0"]),
    );
    server.scan();
    let expected = [
        r#"new inventory_changed GHSA-unused ["api"]"#,
        r#"new new_advisory GHSA-new ["web"]"#,
        r#"escalated advisory_changed CVE-2024-0002 ["web"]"#,
        r#"escalated advisory_changed CVE-2024-0002 ["api"]"#,
        r#"gone advisory_changed CVE-2024-0001 ["web"]"#,
    ];
    assert_eq!(server.changes(), expected);
}

#[test]
fn what_can_no_longer_be_checked_never_counts_as_fixed() {
    let breakages: [fn(&Setup); 3] = [
        |setup| setup.write("api/package-lock.json", "{"),
        |setup| setup.write("api/package-lock.json", npm_lock(&["split@latest"])),
        |setup| {
            std::fs::rename(
                setup.path("api/package-lock.json"),
                setup.path("api/package.json"),
            )
            .unwrap();
            setup.write("api/go.mod", "module api");
        },
    ];
    for breakage in breakages {
        let setup = shop();
        let mut server = setup.start();
        server.scan();
        breakage(&setup);
        server.scan();
        assert_eq!(
            server.changes(),
            ["GHSA-minor", "GHSA-major"]
                .map(|id| format!(r#"unverified coverage_changed {id} ["api"]"#))
        );
        assert_eq!(
            server.ask("portfolio_trend", json!({}))["direction"],
            "unknown"
        );
    }
}

#[test]
fn a_step_reopens_when_a_merge_did_not_take_or_an_accepted_package_gains_a_finding() {
    let setup = shop();
    let mut server = setup.start();
    let open = |server: &mut Server| {
        rows(
            &server.ask("portfolio_start_here", json!({}))["steps"],
            &["package", "needs_decision", "blocked_by"],
        )
    };
    server.scan();
    server.ask(
        "set_step_status",
        json!({"run_id": "run-1", "rank": 1, "state": "merged"}),
    );
    server.ask(
        "record_decision",
        json!({"run_id": "run-1", "rank": 2, "option": 3}),
    );
    assert_eq!(open(&mut server), [""; 0]);
    server.scan();
    let not_taken =
        r#"exploited false ["It was marked merged on run-1, but this run still finds it."]"#;
    assert_eq!(open(&mut server), [not_taken]);
    setup.load(
        &[
            advisories(),
            vec![advisory("GHSA-new", "npm", "split", "0..2.0.0")],
        ]
        .concat(),
    );
    server.scan();
    assert_mentions(
        &open(&mut server)[1],
        r#"split true ["It was set aside, but this is new since: GHSA-new"#,
    );
    assert_eq!(
        server.ask(
            "record_decision",
            json!({"run_id": "run-3", "rank": 2, "option": 3})
        )["changed"],
        true
    );
    assert_eq!(open(&mut server), [not_taken]);
}

#[test]
fn a_skip_does_not_cover_a_new_service_and_a_changed_profile_is_not_called_unaffected() {
    let setup = shop();
    let mut server = setup.start();
    server.scan();
    server.ask(
        "set_step_status",
        json!({"run_id": "run-1", "rank": 1, "state": "skipped"}),
    );
    setup.write(
        "pay/package-lock.json",
        npm_lock(&["exploited@1.0.0", "unused@1.0.0"]),
    );
    let statement = json!({
        "vulnerability": {"name": id(1)},
        "status": "fixed",
        "products": [{"@id": "pkg:npm/pay@2.0.0"}],
    });
    setup.write("later.json", json!({"statements": [statement]}).to_string());
    setup.run_to(0, &["profile", "add", "shop", "pay", "--vex", "later.json"]);
    let answer = server.ask("portfolio_advisory", json!({"id": "GHSA-unused"}));
    assert_eq!(answer["verdict"], "not_found");
    assert_mentions(&answer["warnings"], "profile has changed");
    server.scan();
    assert_mentions(
        &server.ask("portfolio_next", json!({}))["steps"][0]["blocked_by"],
        "new since: pay",
    );
}

#[test]
fn a_status_ends_with_the_fix_but_outlasts_a_run_that_could_not_see_the_package() {
    let setup = shop();
    let mut server = setup.start();
    let vulnerable = npm_lock(&["exploited@1.0.0"]);
    server.scan();
    server.ask(
        "set_step_status",
        json!({"run_id": "run-1", "rank": 1, "state": "pr_opened"}),
    );
    for (between, status) in [
        ("{".to_owned(), json!("pr_opened")),
        (npm_lock(&["exploited@1.0.1"]), Value::Null),
    ] {
        for lock in [&between, &vulnerable] {
            setup.write("web/package-lock.json", lock);
            server.scan();
        }
        assert_eq!(
            server.ask("get_step", json!({"rank": 1}))["step"]["status"]["value"],
            status
        );
    }
}

#[test]
fn a_status_outlasts_a_run_in_which_a_manifest_has_taken_the_lock_files_place() {
    let setup = shop();
    let mut server = setup.start();
    server.scan();
    server.ask(
        "set_step_status",
        json!({"run_id": "run-1", "rank": 1, "state": "pr_opened"}),
    );
    setup.write(
        "web/package.json",
        r#"{"dependencies": {"exploited": "1"}}"#,
    );
    setup.write("web/go.mod", "module web");
    std::fs::remove_file(setup.path("web/package-lock.json")).unwrap();
    server.scan();
    setup.write("web/package-lock.json", npm_lock(&["exploited@1.0.0"]));
    server.scan();
    assert_eq!(
        server.ask("get_step", json!({"rank": 1}))["step"]["status"]["value"],
        "pr_opened"
    );
}

#[test]
fn a_step_follows_its_decision_and_a_merge_that_landed_is_not_held_against_the_next_upgrade() {
    let setup = shop();
    let mut server = setup.start();
    let step = json!({"run_id": "run-1", "rank": 2});
    server.scan();
    assert_eq!(
        server.ask("record_decision", with(&step, json!({"option": 3})))["step"]["open"],
        false
    );
    assert_eq!(
        server.ask(
            "set_step_status",
            with(&step, json!({"state": "in_progress"}))
        )["step"]["open"],
        true
    );
    let decided = server.ask("record_decision", with(&step, json!({"option": 1})))["step"].take();
    assert_eq!(
        rows(&json!([decided]), &["title", "leaves"]),
        ["Upgrade split to 1.4.0 2"]
    );
    assert_mentions(
        &server.ask("get_sketch", step.clone())["sketches"][0]["body"],
        "It does not fix GHSA-major",
    );
    server.ask("set_step_status", with(&step, json!({"state": "merged"})));
    for service in ["web", "api"] {
        let lock_file = format!("{service}/package-lock.json");
        setup.write(&lock_file, npm_lock(&["split@1.4.0"]));
    }
    server.scan();
    let next = server.ask("portfolio_next", json!({}))["steps"].take();
    assert_eq!(
        rows(&next, &["title", "status", "needs_decision"]),
        ["Upgrade split to 2.0.0 null true"]
    );
}
