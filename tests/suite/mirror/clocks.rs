//! Times that were stored while the clock was ahead.

use super::*;

const YEAR: i64 = 365 * 24 * HOUR;

fn move_times_ahead(value: &mut Value) {
    let is_time = |key: &str| {
        [
            "as_of",
            "watermark",
            "reconciled_at",
            "released",
            "started_at",
            "newest",
        ]
        .contains(&key)
    };
    for (key, value) in value.as_object_mut().into_iter().flatten() {
        match is_time(key) {
            true => *value = (hours_ago(0) + YEAR).into(),
            false => move_times_ahead(value),
        }
    }
}

/// Makes the mirror as if all of it had been loaded with the clock a year ahead.
fn date_in_the_future(setup: &Setup) {
    let mirror = rusqlite::Connection::open(setup.path("data/mirror.sqlite")).unwrap();
    let mut state: Value = mirror
        .query_row("SELECT json FROM state", [], |row| row.get::<_, String>(0))
        .unwrap()
        .parse()
        .unwrap();
    move_times_ahead(&mut state);
    mirror
        .execute(
            "UPDATE state SET revision = random(), json = ?",
            [state.to_string()],
        )
        .unwrap();
    mirror
        .execute("UPDATE epss SET scored_at = ?", [hours_ago(0) + YEAR])
        .unwrap();
}

#[test]
fn a_scan_refreshes_advisories_that_are_dated_in_the_future() {
    let (nvd, setup) = synced_with_npm();
    date_in_the_future(&setup);
    nvd.serve(
        "/osv/npm/all.zip",
        archive(&["GHSA-1", "GHSA-2"].map(|id| advisory(id, "npm", "leaf", "0.."))),
    );
    assert_eq!(found_by_scan(&setup, &[]), ["GHSA-1", "GHSA-2"]);
    assert!(text(&source_status(&setup, "osv:npm")["asOf"]) < stamp(hours_ago(-1)).as_str());
}

#[test]
fn an_unknown_age_is_old_in_answers_status_doctor_and_metrics() {
    let (_nvd, setup) = synced_with_npm();
    date_in_the_future(&setup);
    let meta = setup.start().summary(&id(1)).ok()["meta"].clone();
    assert!(
        meta["stale"] == true && meta["ageSeconds"].as_i64() > Some(YEAR / 1000),
        "{meta}"
    );
    assert_mentions(&meta["warnings"], "in the future");
    assert_mentions(
        status_warnings(&setup),
        "taken as old: cves, cpes, kev, epss, osv:npm.",
    );
    assert_eq!(
        printed(&setup, 1, &["--offline", "doctor"])
            .matches("in the future")
            .count(),
        4
    );
    let metrics = setup
        .serve(&["--no-auth"])
        .send(Ask::new("GET /metrics"))
        .body;
    for source in ["cves", "kev", "epss", "osv:npm"] {
        assert_eq!(source_status(&setup, source)["ageSeconds"], Value::Null);
        assert_mentions(
            &metrics,
            &format!("nvd_mcp_mirror_age_seconds{{source=\"{source}\"}} inf"),
        );
    }
}

#[test]
fn an_unknown_age_does_not_pass_the_gate() {
    let (_nvd, setup) = synced_with_npm();
    setup.write("package-lock.json", npm_lock(&["leaf@2.0.0"]));
    let commands = [
        ["scan", "package-lock.json"],
        ["check", "pkg:npm/leaf@2.0.0"],
    ]
    .map(|command| [&["--offline"], &command[..], &["--fail-on", "high"]].concat());
    for command in &commands {
        setup.run_to(0, command);
    }
    date_in_the_future(&setup);
    for command in &commands {
        assert_mentions(
            setup.run_to(1, command),
            "of unknown age, as the clock is or was wrong. Run",
        );
    }
}

#[test]
fn a_sync_heals_every_source() {
    let (nvd, setup) = synced_with_npm();
    date_in_the_future(&setup);
    nvd.set("cves", vec![changed(2, 2, "Changed meanwhile.")]);
    nvd.serve("/kev.json", kev_catalog(hours_ago(1), &[id(2)]));
    setup.run_to(0, &["sync"]);
    for source in ["cves", "cpes", "kev", "epss", "osv:npm"] {
        let as_of = source_status(&setup, source)["asOf"].clone();
        assert!(
            ("2024"..stamp(hours_ago(-1)).as_str()).contains(&text(&as_of)),
            "{source}: {as_of}"
        );
    }
    let mut server = setup.start();
    let second = server.summary(&id(2)).ok();
    assert_eq!(
        [
            &second["data"]["summary"],
            &second["data"]["isKnownExploited"],
            &second["meta"]["stale"]
        ],
        [&json!("Changed meanwhile."), &json!(true), &json!(false)]
    );
    assert_eq!(
        server.summary(&id(1)).ok()["data"]["epss"]["date"],
        "2024-05-01"
    );
}

#[test]
fn an_import_heals_too_and_a_date_in_the_future_makes_no_file_fresh() {
    let setup = Setup::offline();
    let dated = |id, time: &str| {
        with(
            &advisory(id, "npm", "leaf", "0.."),
            json!({"modified": time}),
        )
    };
    let advisories = [
        dated("GHSA-1", "2024-05-01T00:00:00Z"),
        dated("GHSA-2", "2999-01-01T00:00:00Z"),
    ];
    setup.load(&advisories);
    assert_eq!(
        source_status(&setup, "osv:npm")["asOf"],
        "2024-05-01T00:00:00.000Z"
    );
    date_in_the_future(&setup);
    setup.load(&advisories);
    assert_eq!(
        source_status(&setup, "osv:npm")["asOf"],
        "2024-05-01T00:00:00.000Z"
    );
    let feed = envelope("cve", &cves(1), hours_ago(0) + YEAR);
    assert_mentions(
        import(&setup, 0, "nvdcve-2.0-2024.json", feed),
        "timestamp is in the future",
    );
    assert_mentions(
        import(&setup, 1, "epss", epss_csv("2999-01-01", &[(id(1), 0.5)])),
        "in the future",
    );
}

#[test]
fn a_cached_answer_from_the_future_does_not_read_as_new() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url);
    setup.start().summary(&id(1)).ok();
    let cache = rusqlite::Connection::open(setup.path("data/nvd.sqlite")).unwrap();
    cache
        .execute("UPDATE entries SET fetched_at = fetched_at + ?", [YEAR])
        .unwrap();
    let meta = setup.start_with("--offline").summary(&id(1)).ok()["meta"].clone();
    assert!(
        meta["stale"] == true && meta["ageSeconds"].as_i64() > Some(YEAR / 1000),
        "{meta}"
    );
}
