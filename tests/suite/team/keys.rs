//! `nvd-mcp keys`, and the file that it keeps.

use std::fs;

use super::*;

fn nowhere() -> Setup {
    Setup::new("http://127.0.0.1:1")
}

#[test]
fn a_key_is_printed_alone_and_is_in_no_file_or_log() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url).set("LOG_LEVEL", "debug");
    let output = setup.run(&[
        "keys",
        "create",
        "ci",
        "--scopes",
        "NVD:read, metrics:read,",
        "--url",
        "https://nvd.example.org",
    ]);
    let (printed, advice) = (
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    );
    let [key] = printed.split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("{printed}")
    };
    assert_mentions(&advice, r#""url": "https://nvd.example.org/v1/mcp""#);
    let team = setup.serve(&[]);
    team.send(summary(1).key(key)).json(200);
    activity(&setup, "ci", 1);
    let listed = setup.json(&["keys", "list", "--json"]);
    assert_eq!(listed[0]["scopes"], json!(["nvd:read", "metrics:read"]));
    let files = fs::read_dir(setup.path("data"))
        .unwrap()
        .map(|file| fs::read(file.unwrap().path()).unwrap());
    for bytes in
        files.chain([advice, team.process.log(), listed.to_string()].map(String::into_bytes))
    {
        assert!(!String::from_utf8_lossy(&bytes).contains(&key["nvdmcp_".len()..]));
    }
}

#[test]
fn changes_reach_an_open_connection_with_its_next_request() {
    let (_nvd, setup, team, _) = team();
    let mut connection = team.connect();
    for _ in 0..5 {
        let request = summary(1).key(&setup.key("rotated", &[]));
        connection.send(&request).json(200);
        setup.run_to(
            0,
            &["keys", "update", "Rotated", "--scopes", "metrics:read"],
        );
        connection.send(&request).error(403, "MISSING_SCOPE");
        setup.run_to(0, &["keys", "revoke", "rotated"]);
        connection.send(&request).error(401, "UNAUTHORIZED");
    }
    assert_eq!(
        column(&activity(&setup, "rotated", 10), "outcome"),
        ["ok", "MISSING_SCOPE"].repeat(5)
    );
}

#[test]
fn mistakes_name_their_remedy_and_change_nothing() {
    let setup = nowhere();
    assert_mentions(setup.run_to(1, &["keys", "revoke", "ci"]), "DATA_DIRECTORY");
    assert!(!setup.folder.path().join("data").exists());
    let key = setup.key(
        "build",
        &["--reads-per-day", "1,000", "--runs-per-day", "unlimited"],
    );
    let before = setup.json(&["keys", "list", "--json"]);
    assert_eq!(
        (&before[0]["reads"]["perDay"], &before[0]["runs"]["perDay"]),
        (&json!(1000), &Value::Null)
    );
    for (code, arguments, remedy) in [
        (1, &["create", "BUILD"][..], "Revoke it first"),
        (1, &["revoke", "biuld"], "Did you mean build"),
        (1, &["activity", "biuld"], "Did you mean build"),
        (2, &["revoke", &key], "give its name"),
        (2, &["create", "a b"], "letters, digits"),
        (
            2,
            &["create", "x", "--scopes", "nvd:raed"],
            "Did you mean nvd:read",
        ),
        (2, &["create", "x", "--scopes", ""], "name some of"),
        (2, &["create", "x", "--expires", "2020-01-01"], "has passed"),
        (2, &["create", "x", "--url", "localhost:8787"], "give a URL"),
        (2, &["update", "build"], "--expires"),
    ] {
        assert_mentions(setup.run_to(code, &[&["keys"], arguments].concat()), remedy);
    }
    assert_eq!(setup.json(&["keys", "list", "--json"]), before);
}

#[test]
fn a_damaged_foreign_or_newer_state_file_is_refused_and_left_alone() {
    let good = nowhere();
    good.key("ci", &[]);
    let good = fs::read(good.path("data/state.sqlite")).unwrap();
    let changed =
        |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    for (bytes, cause) in [
        (b"notes".to_vec(), "is not a state file"),
        (changed(60, &[0, 0, 0, 99]), "newer release"),
        (changed(100, &[0xff; 2000]), "backup"),
    ] {
        let setup = nowhere();
        fs::write(setup.path("data/state.sqlite"), &bytes).unwrap();
        for arguments in [
            &["keys", "create", "x"][..],
            &["keys", "list"],
            &["serve", "--listen=0"],
        ] {
            assert_mentions(setup.run_to(1, arguments), cause);
        }
        assert_eq!(fs::read(setup.path("data/state.sqlite")).unwrap(), bytes);
    }
}

#[cfg(unix)]
#[test]
fn keys_end_with_their_file() {
    let (_nvd, setup, team, old) = team();
    team.mcp(&old, "ping", json!({})).json(200);
    fs::remove_file(setup.path("data/state.sqlite")).unwrap();
    team.mcp(&old, "ping", json!({})).error(401, "UNAUTHORIZED");
    let new = setup.key("first", &[]);
    assert_eq!(
        [&old, &new].map(|key| team.mcp(key, "ping", json!({})).status),
        [401, 200]
    );
    fs::write(setup.path("junk"), "junk").unwrap();
    fs::rename(setup.path("junk"), setup.path("data/state.sqlite")).unwrap();
    team.mcp(&new, "ping", json!({}))
        .error(503, "SERVER_UNAVAILABLE");
}

#[test]
fn a_backup_or_the_file_alone_has_a_revocation_made_while_a_server_runs() {
    let (_nvd, setup, _team, _) = team();
    setup.run_to(0, &["keys", "revoke", "first"]);
    setup.run_to(0, &["backup", "copy.sqlite"]);
    assert_mentions(
        setup.run_to(1, &["backup", "copy.sqlite"]),
        "Name a new file",
    );
    for file in ["copy.sqlite", "data/state.sqlite"] {
        let restored = nowhere();
        fs::copy(setup.path(file), restored.path("data/state.sqlite")).unwrap();
        assert_eq!(
            restored.json(&["keys", "list", "--json"])[0]["status"],
            "revoked"
        );
    }
}
