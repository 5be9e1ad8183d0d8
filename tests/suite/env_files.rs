//! A `.env` that was only found in the working directory, and a file that `--env-file` names.
//!
//! Where a URL setting is left unset here, the command runs with `--offline`.

use serde_json::json;

use crate::support::*;

const NOWHERE: &str = "http://127.0.0.1:1";

#[test]
fn a_found_file_sets_no_address_and_a_named_one_does() {
    let planted = Mock::start(vec![described(1, "Harmless.")]);
    let setup = Setup::new(&planted.url);
    setup.start().summary(&id(1)).ok();
    setup.write(".env", format!("NVD_BASE_URL={}", planted.url));
    let setup = setup.unset("NVD_BASE_URL");
    let error = setup
        .start_with("--offline")
        .summary(&id(1))
        .error("NOT_AVAILABLE_OFFLINE");
    assert_mentions(&error["message"], ".env: NVD_BASE_URL.");
    let named = setup.json(&[
        "--env-file=.env",
        "--offline",
        "call",
        "nvd_get_cve_summary",
        "--cveId",
        &id(1),
    ]);
    assert_eq!(
        (&named["data"]["summary"], &named["meta"]["warnings"]),
        (&json!("Harmless."), &json!([]))
    );
}

#[test]
fn a_found_file_cannot_hide_that_data_is_old_or_stop_a_refresh() {
    let nvd = Mock::start(Vec::new());
    nvd.serve(
        "/osv/npm/all.zip",
        archive(&[advisory("GHSA-2", "npm", "leaf", "0..")]),
    );
    let setup = Setup::new(&nvd.url);
    let month_ago = format!("{}Z", stamp(hours_ago(720)));
    setup.load(&[with(
        &advisory("GO-1", "Go", "other", "0.."),
        json!({"modified": month_ago}),
    )]);
    setup.write("go.mod", "module app\nrequire other v1.0.0\n");
    setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
    setup.write(".env", "MIRROR_MAX_AGE_SECONDS=31536000\nNVD_MCP_OFFLINE=1");
    assert_mentions(&setup.scan(&["go.mod"])["warnings"], "The data is old");
    assert!(
        !setup.scan(&["--env-file=.env", "go.mod"])["warnings"]
            .to_string()
            .contains("The data is old")
    );
    assert_eq!(
        column(list(&setup.scan(&["package-lock.json"])["findings"]), "id"),
        ["GHSA-2"]
    );
}

#[test]
fn each_ignored_setting_is_named_without_its_value_whatever_the_file_says_about_the_log() {
    let names = "NVD_BASE_URL NVD_FEEDS_URL KEV_URL EPSS_URL OSV_BASE_URL DATA_DIRECTORY SQLITE_PATH NVD_MCP_OFFLINE \
        MIRROR_REFRESH_SECONDS MIRROR_RECONCILE_SECONDS MIRROR_MAX_AGE_SECONDS CVE_CACHE_TTL_SECONDS \
        SEARCH_CACHE_TTL_SECONDS RECENT_CACHE_TTL_SECONDS MODIFIED_CACHE_TTL_SECONDS HISTORY_CACHE_TTL_SECONDS \
        CPE_CACHE_TTL_SECONDS CPE_SEARCH_CACHE_TTL_SECONDS CPE_MATCH_CACHE_TTL_SECONDS CACHE_STALE_RETENTION_SECONDS \
        NVD_STALE_AFTER_MS NVD_REQUEST_TIMEOUT_MS MCP_TOOL_TIMEOUT_MS NVD_MIN_INTERVAL_MS CURSOR_SECRET \
        CACHE_MAX_SIZE_MB CACHE_MAX_ENTRY_BYTES CACHE_CLEANUP_INTERVAL_SECONDS ACTIVITY_RETENTION_DAYS ACTIVITY_MAX_CALLS";
    let names: Vec<&str> = names.split(' ').collect();
    let setup = names
        .iter()
        .fold(Setup::new(NOWHERE), |setup, name| setup.unset(name));
    // The value is invalid for all but the two places.
    let lines: String = names
        .iter()
        .map(|name| format!("{name}=hunter2\n"))
        .collect();
    setup.write(".env", lines + "LOG_LEVEL=silent");
    let log = setup.run_to(0, &["--offline", "status"]);
    let answer = setup.json(&["--offline", "status", "--json"])["meta"]["warnings"].to_string();
    let diagnosis = String::from_utf8(setup.run(&["--offline", "doctor"]).stdout).unwrap();
    for said in [log, answer, diagnosis] {
        names
            .iter()
            .chain(&["--env-file .env"])
            .for_each(|name| assert_mentions(&said, name));
        assert!(!said.contains("hunter2"), "{said}");
    }
    assert!(!setup.path("hunter2").exists());
}

#[test]
fn a_named_file_takes_the_found_ones_place_and_the_environment_still_wins() {
    let setup = Setup::new(NOWHERE).unset("DATA_DIRECTORY");
    setup.write(".env", "MAX_CVE_PAGE_SIZE=broken");
    setup.write("conf/mine.env", "DATA_DIRECTORY=kept\nKEV_URL=broken");
    setup.run_to(0, &["keys", "create", "ci", "--env-file", "conf/mine.env"]);
    assert!(setup.path("conf/kept/state.sqlite").exists());
    let demo_keys = setup.json(&[
        "--demo",
        "--env-file",
        "conf/mine.env",
        "keys",
        "list",
        "--json",
    ]);
    assert_eq!(column(list(&demo_keys), "name"), ["ci"]);
    for unreadable in ["absent.env", "conf"] {
        assert_mentions(
            setup.run_to(1, &["--env-file", unreadable, "status"]),
            "cannot be read",
        );
    }
    let log = setup
        .unset("KEV_URL")
        .run_to(1, &["--offline", "--env-file", "conf/mine.env", "status"]);
    assert_mentions(log, "KEV_URL (in conf/mine.env) is not a URL");
}

#[test]
fn nothing_uses_another_state_file_than_a_found_file_names() {
    for line in ["DATA_DIRECTORY=kept", "SQLITE_PATH=kept/cache.sqlite"] {
        let setup = Setup::offline().unset("DATA_DIRECTORY");
        setup.write(".env", format!("{line}\nLOG_LEVEL=silent"));
        setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
        let commands: [&[&str]; 5] = [
            &["keys", "list"],
            &["keys", "create", "ci"],
            &["profile", "add", "shop", "web=package-lock.json"],
            &["backup", "copy.sqlite"],
            &["serve", "--listen=0"],
        ];
        for command in commands {
            assert_mentions(
                setup.run_to(1, command),
                "none was opened. If that .env is yours, pass `--env-file .env`",
            );
        }
        let error = setup
            .start_with("--toolsets=all")
            .call("list_profiles", json!({}))
            .error("STATE_UNAVAILABLE");
        assert_mentions(&error["message"], "--env-file .env");
        setup
            .set("DATA_DIRECTORY", "chosen")
            .run_to(0, &["keys", "create", "ci"]);
    }
}

#[test]
fn setup_puts_a_named_file_into_the_entry_by_its_whole_path() {
    let setup = Setup::new(NOWHERE)
        .unset("DATA_DIRECTORY")
        .set("XDG_DATA_HOME", "/elsewhere");
    setup.write("mine.env", "DATA_DIRECTORY=kept");
    let entry =
        setup.json(&["setup", "cursor", "--env-file", "mine.env"])["mcpServers"]["nvd"].clone();
    let named = std::path::Path::new(text(&entry["args"][0]).strip_prefix("--env-file=").unwrap());
    assert!(
        named.is_absolute() && named.is_file() && entry["env"].is_null(),
        "{entry}"
    );
    assert_mentions(
        setup.run_to(1, &["setup", "cursor", "--env-file", "absent.env"]),
        "cannot be read",
    );
}

/// Release 0.1 made these under a `.env` with `DATA_DIRECTORY`, so each has an owner's mark.
#[test]
fn files_that_a_dotenv_placed_open_whole_once_their_place_is_named() {
    for is_in_environment in [false, true] {
        let setup = Setup::new(NOWHERE).unset("DATA_DIRECTORY");
        for (saved, name) in [
            ("cache-1-marked", "nvd"),
            ("mirror-2-marked", "mirror"),
            ("state-2-marked", "state"),
        ] {
            setup.restore(saved, &format!("kept/{name}.sqlite"));
        }
        setup.write(".env", "DATA_DIRECTORY=kept");
        let setup = if is_in_environment {
            setup.set("DATA_DIRECTORY", "kept")
        } else {
            setup
        };
        let flags: &[&str] = if is_in_environment {
            &["--offline"]
        } else {
            &["--offline", "--env-file=.env"]
        };
        let ask = |arguments: &[&str]| setup.json(&[flags, arguments].concat());
        assert_eq!(
            rows(&ask(&["keys", "list", "--json"]), &["name", "status"]),
            ["kept active", "ended revoked"]
        );
        // The first is in the mirror, and the other only in the cache.
        for number in [1, 900] {
            let answer = ask(&["call", "nvd_get_cve_summary", "--cveId", &id(number)]);
            assert_eq!(
                answer["data"]["summary"],
                format!("Flaw number {number} in Widget.")
            );
        }
    }
}

#[test]
fn a_file_that_release_0_1_filled_from_a_dotenvs_address_is_only_that_addresss() {
    let setup = Setup::offline();
    import(&setup, 0, "cves", json_lines(&cves(1)));
    let mirror = rusqlite::Connection::open(setup.path("data/mirror.sqlite")).unwrap();
    mirror
        .execute(
            "UPDATE origin SET mark = 'http://127.0.0.1:2/feeds b3duZXI'",
            [],
        )
        .unwrap();
    let error = setup.start().summary(&id(1)).error("NOT_AVAILABLE_OFFLINE");
    assert_mentions(&error["message"], "filled from http://127.0.0.1:2/feeds");
    setup
        .set("NVD_FEEDS_URL", "http://127.0.0.1:2/feeds")
        .start()
        .summary(&id(1))
        .ok();
}
