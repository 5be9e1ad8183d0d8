//! A revoked key, and a backup from before it was revoked.

use std::fs;

use serde_json::json;

use crate::support::*;

/// By the steps in docs/configuration.md.
fn restore_backup(setup: &Setup) {
    for entry in fs::read_dir(setup.path("data"))
        .unwrap()
        .map(Result::unwrap)
    {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with("state.sqlite")
        {
            fs::remove_file(entry.path()).unwrap();
        }
    }
    fs::copy(setup.path("backup.sqlite"), setup.path("data/state.sqlite")).unwrap();
}

fn standings(setup: &Setup) -> Vec<String> {
    rows(
        &setup.json(&["keys", "list", "--json"]),
        &["name", "status"],
    )
}

#[test]
fn a_key_stays_revoked_when_an_earlier_backup_is_restored_and_its_name_is_free() {
    let setup = Setup::offline();
    let [leaked, other] = ["ci", "other"].map(|name| setup.key(name, &[]));
    setup.run_to(0, &["backup", "backup.sqlite"]);
    setup.run_to(0, &["keys", "revoke", "ci"]);
    let revoked_at = setup.json(&["keys", "list", "--json"])[0]["revokedAt"].clone();
    restore_backup(&setup);
    let team = setup.serve(&[]);
    let status = |key: &str| team.mcp(key, "ping", json!({})).status;
    assert_eq!([status(&leaked), status(&other)], [401, 200]);
    assert_eq!(
        setup.json(&["keys", "list", "--json"])[0]["revokedAt"],
        revoked_at
    );
    assert_eq!([status(&setup.key("ci", &[])), status(&leaked)], [200, 401]);
}

#[test]
fn so_does_a_key_that_release_0_1_revoked() {
    let setup = Setup::offline();
    setup.restore("state-2-marked", "data/state.sqlite");
    setup.restore("state-2-marked", "backup.sqlite");
    let backup = rusqlite::Connection::open(setup.path("backup.sqlite")).unwrap();
    backup
        .execute("UPDATE keys SET revoked_at = NULL", [])
        .unwrap();
    drop(backup);
    assert_eq!(standings(&setup), ["kept active", "ended revoked"]);
    restore_backup(&setup);
    assert_eq!(standings(&setup), ["kept active", "ended revoked"]);
}

#[test]
fn no_key_is_taken_while_the_revocations_cannot_be_read() {
    let setup = Setup::offline();
    setup.key("ci", &[]);
    setup.write("data/revoked-keys", "not a folder");
    assert_mentions(
        setup.run_to(1, &["keys", "list"]),
        "revoked-keys cannot be read",
    );
}
