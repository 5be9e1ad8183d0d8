//! Daily limits, and the account of calls.

use super::*;

#[test]
fn a_limit_counts_calls_of_both_kinds_but_no_protocol_message_and_outlasts_a_restart() {
    let (_nvd, setup, team, other) = team();
    let (key, arguments) = (
        setup.key("small", &["--reads-per-day", "3"]),
        json!({"cveId": id(1)}),
    );
    (0..5).for_each(|_| _ = team.mcp(&key, "tools/list", json!({})).json(200));
    assert!(team.call(&key, "nvd_get_cve", &arguments).payload()["data"].is_object());
    team.rest(&key, "nvd_get_cve", &arguments).json(200);
    activity(&setup, "small", 2);
    drop(team);

    let team = setup.serve(&[]);
    team.rest(&key, "nvd_get_cve", &arguments).json(200);
    let refused = team.rest(&key, "nvd_get_cve", &arguments);
    assert_eq!(
        refused.error(429, "RATE_LIMITED")["details"],
        json!({"limit": "reads", "max": 3})
    );
    assert!((1..=86_400).contains(&refused.headers["retry-after"].parse::<u32>().unwrap()));
    assert_eq!(
        team.call(&key, "nvd_get_cve", &arguments).payload()["code"],
        "RATE_LIMITED"
    );
    assert_eq!(
        team.mcp(&key, "ping", json!({})).json(200)["result"],
        json!({})
    );
    team.rest(&other, "nvd_get_cve", &arguments).json(200);
    activity(&setup, "small", 5);
    assert_eq!(
        setup.json(&["keys", "list", "--json"])[1]["reads"],
        json!({"today": 3, "perDay": 3})
    );
    setup.run_to(0, &["keys", "update", "small", "--reads-per-day", "4"]);
    assert_eq!(
        [(); 2].map(|()| team.rest(&key, "nvd_get_cve", &arguments).status),
        [200, 429]
    );
}

#[test]
fn calls_at_once_do_not_slip_past_a_limit() {
    let (_nvd, setup, team, _) = team();
    let request = summary(1).key(&setup.key("small", &["--reads-per-day", "7"]));
    let sent: Vec<_> = (0..40).map(|_| team.connect().begin(&request)).collect();
    assert_eq!(
        sent.into_iter()
            .map(|mut connection| connection.read().status)
            .filter(|status| *status == 200)
            .count(),
        7
    );
}

#[test]
fn every_call_is_in_its_own_keys_activity_however_it_ended() {
    let (nvd, setup, team, key) = team();
    team.send(summary(1).key(&setup.key("second", &[])));
    team.call(&key, "nvd_get_cve", &json!({"cveId": id(1)}));
    team.send(summary(9).key(&key));
    team.send(summary(1).key(&key).body("{"));
    team.call(&key, "\u{1b}[2Jrm", &json!({"keyword": "x".repeat(5000)}));
    nvd.take_seen();
    nvd.fail_next([Fault::Hold]);
    let leaving = team.connect().begin(&search("slow").key(&key));
    nvd.wait_for(1);
    drop(leaving);
    let calls = activity(&setup, "first", 5);
    assert_eq!(
        column(&calls, "outcome"),
        [
            "ok",
            "CVE_NOT_FOUND",
            "INVALID_INPUT",
            "UNKNOWN_TOOL",
            "REQUEST_CANCELLED"
        ]
    );
    assert_eq!(column(&calls[..2], "via"), ["mcp", "rest"]);
    assert_eq!(
        column(&calls[..2], "tool"),
        ["nvd_get_cve", "nvd_get_cve_summary"]
    );
    assert_eq!(calls[0]["arguments"], json!({"cveId": id(1)}).to_string());
    assert!(text(&calls[3]["arguments"]).len() < 600);
    let table = String::from_utf8(setup.run(&["keys", "activity"]).stdout).unwrap();
    assert_eq!(
        (table.lines().count(), table.contains('\u{1b}')),
        (7, false)
    );
}

#[test]
fn activity_is_bounded_for_each_key_by_count_and_by_age() {
    let (_nvd, setup, team, key) = team_with(|setup| setup.set("ACTIVITY_MAX_CALLS", "3"), &[]);
    let quiet = setup.key("quiet", &[]);
    (0..8).for_each(|word| _ = team.send(search(word).key(&key)));
    team.send(search("once").key(&quiet));
    activity(&setup, "quiet", 1);
    let kept = [5, 6, 7].map(|word| json!({"keyword": word.to_string()}).to_string());
    assert_eq!(column(&activity(&setup, "first", 3), "arguments"), kept);
    drop(team);

    let file = rusqlite::Connection::open(setup.path("data/state.sqlite")).unwrap();
    file.execute(
        "UPDATE activity SET at = at - 91 * 86400000 WHERE key = 1",
        [],
    )
    .unwrap();
    let _team = setup.serve(&[]);
    wait_until("the sweep", || activity(&setup, "first", 0).is_empty());
    assert_eq!(activity(&setup, "quiet", 1).len(), 1);
}
