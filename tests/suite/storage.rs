//! Every way that the disk fails, by cold, fresh and expired cache.

use std::{fs, path::Path};

use rusqlite::Connection;
use serde_json::json;

use crate::{caching::status, support::*};

const CACHE: &str = "data/nvd.sqlite";

/// Caches CVE 1, does the damage, and expects right answers with a warning whether that copy is
/// fresh or expired. What `damage` returns is held meanwhile. Gives the setups.
fn survives<Held>(phrase: &str, damage: impl Fn(&Path) -> Held) -> [Setup; 2] {
    let nvd = Mock::start(cves(3));
    [false, true].map(|is_expired| {
        let setup = if is_expired {
            Setup::new(&nvd.url).expiring_at_once()
        } else {
            Setup::new(&nvd.url)
        };
        assert!(
            setup
                .run(&["call", "nvd_get_cve", "--cveId", &id(1)])
                .status
                .success()
        );
        is_expired.then(let_the_cache_expire);
        let _held = damage(&setup.path(CACHE));
        let mut server = setup.start();
        let answers = [1, 2].map(|number| server.summary(&id(number)).ok());
        assert_eq!(
            answers
                .each_ref()
                .map(|answer| answer["data"]["id"].clone()),
            [id(1), id(2)]
        );
        assert!(
            answers
                .iter()
                .all(|answer| answer["meta"]["stale"] == false)
        );
        assert_mentions(
            json!(answers.map(|answer| answer["meta"]["warnings"].clone())),
            phrase,
        );
        server.stop();
        setup
    })
}

fn assert_caches(setup: &Setup) {
    assert_eq!(status(&setup.start().summary(&id(2)).ok()).0, "hit");
}

fn files_named(setup: &Setup, part: &str) -> usize {
    fs::read_dir(setup.path("data"))
        .unwrap()
        .filter(|entry| {
            entry
                .as_ref()
                .unwrap()
                .file_name()
                .to_string_lossy()
                .contains(part)
        })
        .count()
}

fn run_sql(path: &Path, sql: &str) -> Connection {
    let connection = Connection::open(path).unwrap();
    connection.execute_batch(sql).unwrap();
    connection
}

/// With the log folded in first, so that the file is the whole database.
fn rewrite(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    drop(run_sql(path, "PRAGMA wal_checkpoint(TRUNCATE)"));
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_corrupt_cache_is_set_aside_and_rebuilt() {
    let damages: [fn(&Path); 4] = [
        |path| rewrite(path, |bytes| bytes.fill(b'x')),
        |path| rewrite(path, |bytes| bytes[4096..].fill(0xff)),
        |path| rewrite(path, |bytes| bytes.truncate(6000)),
        |path| drop(run_sql(path, "DROP TABLE entries")),
    ];
    for damage in damages {
        let [setup, _] = survives("set aside", damage);
        assert!(files_named(&setup, ".corrupt-") > 0);
        assert_caches(&setup);
    }
}

#[test]
fn a_flipped_bit_in_an_entry_is_noticed() {
    survives("corrupt entry", |path| {
        let connection = Connection::open(path).unwrap();
        let mut body: Vec<u8> = connection
            .query_row("SELECT body FROM entries", [], |row| row.get(0))
            .unwrap();
        let middle = body.len() / 2;
        body[middle] ^= 1;
        connection
            .execute("UPDATE entries SET body = ?1", [body])
            .unwrap();
    });
}

#[test]
fn a_locked_cache_costs_a_warning_and_is_not_taken_for_corrupt() {
    for sql in [
        "BEGIN IMMEDIATE",
        "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE",
    ] {
        let [setup, _] = survives("locked", |path| run_sql(path, sql));
        assert_eq!(
            (
                files_named(&setup, ".corrupt-"),
                status(&setup.start().summary(&id(1)).ok()).0
            ),
            (0, "hit")
        );
    }
}

#[test]
fn a_long_busy_timeout_does_not_outlast_the_call() {
    let nvd = Mock::start(cves(2));
    let setup = Setup::new(&nvd.url)
        .set("SQLITE_BUSY_TIMEOUT_MS", "600000")
        .set("MCP_TOOL_TIMEOUT_MS", "8000");
    let mut server = setup.start();
    server.summary(&id(1)).ok();
    let _lock = run_sql(&setup.path(CACHE), "BEGIN IMMEDIATE");
    assert_mentions(
        &server.summary(&id(2)).ok()["meta"]["warnings"],
        "did not respond",
    );
    // More calls than there are threads to get stuck.
    let calls: Vec<_> = (0..30)
        .map(|word| server.begin("nvd_search_cves", json!({"keyword": word})))
        .collect();
    calls
        .into_iter()
        .for_each(|call| _ = server.finish(call).ok());
    server.stop();
}

/// A file in place of the folder fails as a read-only disk does, even for root.
#[test]
fn a_folder_that_cannot_be_written_still_allows_answers_and_paging() {
    let nvd = Mock::start(cves(3));
    let setup = Setup::new(&nvd.url);
    fs::write(setup.path("data"), "").unwrap();
    let mut server = setup.start();
    assert_mentions(
        &server.summary(&id(1)).ok()["meta"]["warnings"],
        "cannot be used",
    );
    assert_eq!(status(&server.summary(&id(1)).ok()).0, "hit");
    assert_eq!(
        server
            .walk("nvd_search_cves", &json!({"pageSize": 1}))
            .len(),
        3
    );
}

#[test]
fn a_cache_that_cannot_be_opened_for_writing_costs_a_warning() {
    survives("cannot be used", |path| {
        let lock = path.with_extension("sqlite.nvd-mcp-lock");
        fs::remove_file(&lock)
            .and_then(|()| fs::create_dir(&lock))
            .unwrap();
    });
}

fn incompressible(number: usize, letters: usize) -> serde_json::Value {
    let mut random = fastrand::Rng::with_seed(number as u64);
    with(
        &cve(number),
        json!({"evaluatorComment": (0..letters).map(|_| random.alphanumeric()).collect::<String>()}),
    )
}

#[cfg(unix)]
#[test]
fn a_full_disk_costs_a_warning_and_loses_nothing_stored() {
    let nvd = Mock::start(vec![cve(1), incompressible(2, 600_000)]);
    for expected in ["hit", "refresh"] {
        let setup = Setup::new(&nvd.url);
        setup.start().summary(&id(1)).ok();
        if expected == "refresh" {
            run_sql(&setup.path(CACHE), "UPDATE entries SET fetched_at = 0");
        }
        let mut limited = setup.command("sh");
        limited
            .args(["-c", "ulimit -f 256; exec \"$0\""])
            .arg(Setup::binary());
        let mut server = Server::spawn(limited).initialized();
        assert_mentions(
            &server.summary(&id(2)).ok()["meta"]["warnings"],
            "cannot be used",
        );
        assert_eq!(status(&server.summary(&id(1)).ok()).0, expected);
        server.stop();
        assert_eq!(
            (keys(&setup).contains(&id(1)), keys(&setup).contains(&id(2))),
            (true, false)
        );
    }
}

#[test]
fn a_file_that_is_not_ours_is_never_altered() {
    let theirs: [fn(&Path); 3] = [
        |path| {
            drop(run_sql(
                path,
                "PRAGMA journal_mode = WAL; CREATE TABLE entries (cve_id TEXT); INSERT INTO entries VALUES ('x')",
            ))
        },
        |path| {
            drop(run_sql(
                path,
                "PRAGMA application_id = 7; PRAGMA user_version = 1; CREATE TABLE t (x)",
            ))
        },
        |path| {
            ["db", "db.lock"]
                .into_iter()
                .for_each(|ending| fs::write(path.with_extension(ending), "a letter").unwrap())
        },
    ];
    let nvd = Mock::start(cves(2));
    for create in theirs {
        let setup = Setup::new(&nvd.url).set("SQLITE_PATH", "data/theirs.db");
        let path = setup.path("data/theirs.db");
        create(&path);
        let before = fs::read(&path).unwrap();
        assert_mentions(
            &setup.start().summary(&id(2)).ok()["meta"]["warnings"],
            "theirs.db.nvd-mcp",
        );
        assert_caches(&setup);
        assert_eq!(
            (fs::read(&path).unwrap(), files_named(&setup, "theirs.db-")),
            (before, 0)
        );
    }
}

#[test]
fn a_newer_releases_cache_is_never_altered() {
    // The new version may be in the file, or so far only in the log of a running process.
    for is_running in [false, true] {
        let before = std::cell::RefCell::new(Vec::new());
        let setups = survives("newer release", |path| {
            let connection =
                Some(run_sql(path, "PRAGMA user_version = 999")).filter(|_| is_running);
            connection.inspect(|connection| {
                _ = connection.set_db_config(
                    rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
                    true,
                )
            });
            before.borrow_mut().push(fs::read(path).unwrap());
        });
        assert!(
            setups
                .iter()
                .map(|setup| fs::read(setup.path(CACHE)).unwrap())
                .eq(before.take())
        );
        assert_caches(&setups[0]);
    }
}

#[test]
fn processes_that_start_together_share_one_new_cache() {
    let nvd = Mock::start(cves(6));
    let setup = Setup::new(&nvd.url).set("SQLITE_BUSY_TIMEOUT_MS", "4000");
    let mut servers: Vec<_> = (0..6).map(|_| setup.start()).collect();
    let calls: Vec<_> = servers
        .iter_mut()
        .map(|server| server.begin("nvd_search_cves", json!({"pageSize": 1})))
        .collect();
    let pages: Vec<_> = servers
        .iter_mut()
        .zip(calls)
        .map(|(server, call)| server.finish(call).ok())
        .collect();
    for page in pages {
        assert_eq!(page["meta"]["warnings"], json!([]));
        servers[0]
            .call(
                "nvd_search_cves",
                json!({"pageSize": 1, "cursor": page["pagination"]["nextCursor"]}),
            )
            .ok();
    }
    assert_eq!(
        files_named(&setup, ".nvd-mcp.") + files_named(&setup, ".corrupt"),
        0
    );
}

fn keys(setup: &Setup) -> String {
    Connection::open(setup.path(CACHE))
        .unwrap()
        .query_row("SELECT group_concat(key) FROM entries", [], |row| {
            row.get(0)
        })
        .unwrap()
}

#[test]
fn expired_copies_stay_until_space_is_needed_or_a_retention_is_set() {
    let nvd = Mock::start(
        (1..=40)
            .map(|number| incompressible(number, 60_000))
            .collect(),
    );
    for (name, value, more, is_kept) in [
        ("CACHE_MAX_SIZE_MB", "1", 2..=3, true),
        ("CACHE_MAX_SIZE_MB", "1", 2..=40, false),
        ("CACHE_STALE_RETENTION_SECONDS", "60", 2..=2, false),
    ] {
        let setup = Setup::new(&nvd.url);
        setup.start().summary(&id(1)).ok();
        run_sql(
            &setup.path(CACHE),
            "UPDATE entries SET fetched_at = 0, expires_at = 1",
        );
        let setup = setup.set(name, value);
        let (mut server, newest) = (setup.start(), *more.end());
        more.for_each(|number| _ = server.summary(&id(number)).ok());
        server.stop();
        assert_eq!(
            (
                keys(&setup).contains(&id(1)),
                keys(&setup).contains(&id(newest))
            ),
            (is_kept, true)
        );
        assert!(fs::metadata(setup.path(CACHE)).unwrap().len() < 1_100_000);
    }
}

#[test]
fn an_oversized_entry_is_served_but_not_stored() {
    let nvd = Mock::start(vec![incompressible(1, 5000)]);
    let setup = Setup::new(&nvd.url).set("CACHE_MAX_ENTRY_BYTES", "1024");
    for _ in 0..2 {
        assert_mentions(
            &setup.start().summary(&id(1)).ok()["meta"]["warnings"],
            "CACHE_MAX_ENTRY_BYTES",
        );
    }
    assert_eq!(nvd.count(), 2);
}

#[test]
fn fifty_kills_during_writes_leave_a_store_with_right_answers() {
    let records: Vec<_> = (1..=100)
        .map(|number| incompressible(number, 2000))
        .collect();
    let nvd = Mock::start(records.clone());
    let setup = Setup::new(&nvd.url).set("NVD_MAX_CONCURRENCY", "4");
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..50 {
        let (mut server, before) = (setup.start(), nvd.count());
        for search in 0..12 {
            // NVD's side ignores this filter, so each search rewrites the same records.
            server.begin(
                "nvd_search_cves",
                json!({"sourceIdentifier": format!("{round}-{search}"), "pageSize": 50, "metaOnly": true}),
            );
        }
        // The first rounds die while the store is being made.
        nvd.wait_for(before + if round < 5 { 0 } else { random.usize(1..12) });
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..8000)));
    }
    nvd.fail_always(Fault::status(404, ""));
    let mut server = setup.start();
    for record in &records[..50] {
        let answer = server
            .call(
                "nvd_get_cve",
                json!({"cveId": record["id"], "includeRaw": true}),
            )
            .ok();
        assert_eq!(
            (&answer["data"]["raw"], &answer["meta"]["warnings"]),
            (record, &json!([]))
        );
    }
    let verdict: String = Connection::open(setup.path(CACHE))
        .unwrap()
        .query_row("PRAGMA integrity_check", [], |row| row.get(0))
        .unwrap();
    assert_eq!(
        (
            verdict.as_str(),
            files_named(&setup, ".corrupt") + files_named(&setup, ".nvd-mcp.")
        ),
        ("ok", 0)
    );
}
