//! Owners and tags, ages and due dates, stale services, and the state files of earlier formats.

use super::*;

#[test]
fn answers_can_be_limited_to_an_owner_or_a_tag_and_a_wrong_one_is_no_clean_answer() {
    let setup = shop();
    setup.say(0, "profile run");
    setup.say(0, "profile set shop api --owner Payments --tag pci,eu");
    setup.say(0, "profile set shop web --owner storefront --tag eu");
    // Neither needs a run, and replacing a service's files keeps them.
    setup.say(0, "profile add shop api");
    for (filter, findings, steps) in [
        ("--owner payments", 2, 1),
        ("--tag EU", 5, 2),
        ("--tag eu --owner storefront", 3, 2),
    ] {
        let summary = setup.ask(&format!("portfolio_summary {filter}"));
        assert_eq!(
            (
                &summary["totals"]["findings"],
                &summary["plan"]["total_steps"]
            ),
            (&json!(findings), &json!(steps))
        );
        assert!(!summary.to_string().contains("has changed"));
        for tool in ["portfolio_start_here", "portfolio_next", "get_plan"] {
            assert_eq!(
                list(&setup.ask(&format!("{tool} {filter}"))["steps"]).len(),
                steps,
                "{tool} {filter}"
            );
        }
    }
    let findings = setup.ask("portfolio_advisories --tag pci")["findings"].take();
    assert_eq!(
        rows(&findings, &["id", "owners"]),
        [r#"GHSA-minor ["Payments"]"#, r#"GHSA-major ["Payments"]"#]
    );
    let owners = setup.ask("portfolio_summary")["owners"].take();
    assert_eq!(
        rows(&owners, &["owner", "findings", "overdue"]),
        ["storefront 3 1", "Payments 2 0"]
    );
    assert_mentions(
        setup.say(1, "call portfolio_summary --owner paymants"),
        "Did you mean Payments?",
    );
    assert_mentions(
        setup.say(1, "call portfolio_advisories --owner storefront --tag pci"),
        "NOT_FOUND",
    );
}

#[test]
fn a_finding_keeps_its_first_day_and_is_due_by_the_profile_s_days_or_by_cisa_s() {
    let setup = shop();
    setup.say(0, "profile run");
    let first_seen = setup.ask("portfolio_summary")["scanned_at"].take();
    setup.write("api/package-lock.json", npm_lock(&["split@1.4.0"]));
    setup.say(0, "profile run");
    setup.say(0, "profile set shop --due high=3,medium=40");
    let expected = |id: &str, due: &str, is_overdue: bool| {
        format!("{id} {} 0 {due} {is_overdue}", text(&first_seen))
    };
    let medium = expected("GHSA-major", &day_after(&first_seen, 40), false);
    assert_eq!(
        rows(
            &setup.ask("portfolio_advisories")["findings"],
            &["id", "first_seen", "age_days", "due", "overdue"]
        ),
        [
            expected(&id(1), "2024-04-22", true),
            expected("GHSA-minor", &day_after(&first_seen, 3), false),
            medium.clone(),
            medium
        ]
    );
    assert_eq!(
        rows(
            &setup.ask("portfolio_advisories --overdue")["findings"],
            &["id"]
        ),
        [id(1)]
    );
    assert_eq!(
        rows(
            &setup.ask("get_plan --overdue")["steps"],
            &["package", "overdue"]
        ),
        ["exploited 1"]
    );
    let summary = setup.ask("portfolio_summary");
    let deadlines = json!({"overdue": 1, "overdue_steps": 1, "due_soon": 1, "accepted": 0, "oldest_age_days": 0});
    assert_eq!(summary["deadlines"], deadlines);
    assert_eq!(
        rows(&summary["time_to_fix"], &["priority", "fixed", "in_time"]),
        ["high 1 1"]
    );
    assert_mentions(
        setup.say(0, "profile artifact report.html"),
        "<h2>Overdue</h2>",
    );

    setup.say(0, "profile decide exploited accept --note Sandboxed");
    let deadlines = with(
        &deadlines,
        json!({"overdue": 0, "overdue_steps": 0, "accepted": 1}),
    );
    assert_eq!(setup.ask("portfolio_summary")["deadlines"], deadlines);
    assert_eq!(
        rows(
            &setup.ask("portfolio_advisories --accepted")["findings"],
            &["id"]
        ),
        [id(1)]
    );
}

#[test]
fn a_service_that_has_not_been_pushed_for_long_is_stale_and_never_clean() {
    let setup = shop();
    let receiver = Receiver::start();
    setup.write("bom.json", sbom(&["calm@1.0.0"]));
    setup.say(0, "push bom.json --profile shop --service job");
    setup.say(0, "profile run");
    setup.notify(&receiver, &[]);
    let answers = || {
        let summary = setup.ask("portfolio_summary");
        let verdict = setup.ask("portfolio_advisory --id GHSA-unused")["verdict"].take();
        json!([
            setup.ask("portfolio_service --service job")["status"],
            verdict,
            summary["stale_services"]
        ])
    };
    let state = rusqlite::Connection::open(setup.path("data/state.sqlite")).unwrap();
    let wait_days = |days: i64| {
        state
            .execute(
                "UPDATE inventories SET pushed_at = pushed_at - ? * 86400000",
                [days],
            )
            .unwrap()
    };
    wait_days(29);
    assert_eq!(answers(), json!(["clean", "not_affected", []]));
    wait_days(2);
    assert_eq!(answers(), json!(["stale", "not_found", ["job"]]));
    assert_mentions(
        setup.say(0, "profile artifact report.html"),
        "Not pushed for over 30 days",
    );
    assert_mentions(setup.say(0, "profile list"), "stale, pushed at");
    setup.say(0, "profile run");
    assert_mentions(
        receiver.wait_for(1).body,
        "Not pushed for long, so they may run other versions now: job.",
    );

    setup.say(0, "push bom.json --profile shop --service job");
    assert_eq!(answers(), json!(["clean", "not_affected", []]));
}

#[test]
fn after_an_upgrade_findings_keep_their_ages_and_no_stored_run_is_lost() {
    let setup = Setup::offline();
    setup.restore("state-2", "data/state.sqlite");
    let profile = text(&setup.ask("list_profiles")["profiles"][0]["name"]).to_owned();
    let stored = setup.ask("get_step --rank 1");
    let decision = &stored["step"]["decision"];
    assert_eq!(
        text(&decision["until"])[..10],
        day_after(&decision["at"], 90)
    );
    assert_eq!(setup.ask("portfolio_summary").get("deadlines"), None);
    assert_eq!(
        setup.csv("findings.csv", &["id", "package"])[0],
        "OSV-1|leaf"
    );
    let page = setup.say(0, "profile artifact report.html");
    assert_eq!(
        rows(
            &setup.json(&["keys", "list", "--json"]),
            &["name", "profiles"]
        ),
        ["ci null"]
    );

    setup.load(&[advisory("OSV-1", "PyPI", "leaf", "0..2.0.0")]);
    setup.write("requirements.txt", "leaf==1.0.0\n");
    setup.say(0, &format!("profile add {profile} app=requirements.txt"));
    let state = rusqlite::Connection::open(setup.path("data/state.sqlite")).unwrap();
    for _ in 0..23 {
        setup.say(0, "profile run");
        state
            .execute("UPDATE runs SET started_at = 1700000000000 + id", [])
            .unwrap();
    }
    assert_eq!(
        setup.ask("get_step --rank 1")["findings"][0]["first_seen"],
        stored["scanned_at"]
    );
    assert_eq!(setup.ask("get_run --run_id 2")["code"], "NOT_FOUND");
    assert_eq!(setup.say(0, "profile artifact report.html --run 1"), page);
}

#[test]
fn a_state_file_of_format_1_opens_with_its_keys() {
    let setup = Setup::offline();
    setup.restore("state-1", "data/state.sqlite");
    let keys = setup.json(&["keys", "list", "--json"]);
    assert_eq!(
        rows(&keys, &["name", "status", "scopes", "profiles"]),
        [
            r#"ci active ["nvd:read"] null"#,
            r#"old revoked ["nvd:read"] null"#
        ]
    );
    setup.say(0, "profile add shop");
}
