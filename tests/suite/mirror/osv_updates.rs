//! Updates from OSV's lists of changes, and advisories that leave an archive.

use super::*;

const DAY: i64 = 24 * HOUR;

fn leaf(id: &str, hours: i64) -> Value {
    modified_at(advisory(id, "npm", "leaf", "0..2.0.0"), hours_ago(hours))
}

/// Advisories about other packages, which last changed ten days ago and earlier.
fn others(count: i64) -> Vec<Value> {
    let other = |number| {
        let report = advisory(
            &format!("MAL-2024-{number}"),
            "npm",
            &format!("bad-{number}"),
            "0..",
        );
        modified_at(report, hours_ago(10 * 24 + number))
    };
    (0..count).map(other).collect()
}

/// A mirror of OSV's npm folder with these advisories, and a lock file with `leaf` 1.0.0.
fn following(advisories: &[Value]) -> (Mock, Setup) {
    let nvd = publisher(&cves(1));
    nvd.export_osv("npm", advisories);
    let setup = Setup::new(&nvd.url);
    setup.run_to(0, &["sync", "--osv", "npm"]);
    setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
    nvd.take_seen();
    (nvd, setup)
}

/// Runs `sync`, and returns the names of the files that it asked for in npm's folder, sorted.
#[track_caller]
fn files_of_a_sync(nvd: &Mock, setup: &Setup) -> Vec<String> {
    setup.run_to(0, &["sync"]);
    let requests = nvd.take_seen().into_iter();
    let mut names: Vec<String> = requests
        .filter_map(|seen| Some(seen.target.strip_prefix("/osv/npm/")?.to_owned()))
        .collect();
    names.sort();
    names
}

fn found(setup: &Setup) -> Vec<String> {
    found_by_scan(setup, &["--offline"])
}

#[test]
fn an_update_fetches_the_start_of_the_list_and_only_the_advisories_that_differ() {
    let mut advisories = [others(1000), vec![leaf("GHSA-1", 30), leaf("GHSA-2", 30)]].concat();
    let (nvd, setup) = following(&advisories);
    let before = source_status(&setup, "osv:npm");
    assert_eq!(files_of_a_sync(&nvd, &setup), ["modified_id.csv"]);
    assert!(text(&source_status(&setup, "osv:npm")["asOf"]) > text(&before["asOf"]));

    advisories[1000] = modified_at(advisory("GHSA-1", "npm", "leaf", "0..1.0.0"), hours_ago(1));
    advisories.push(leaf("GHSA-3", 1));
    // This one enters the list with a time from before the last update.
    advisories.push(leaf("GHSA-4", 5 * 24));
    nvd.export_osv("npm", &advisories);
    nvd.take_bytes_sent();
    assert_eq!(
        files_of_a_sync(&nvd, &setup),
        [
            "GHSA-1.json",
            "GHSA-3.json",
            "GHSA-4.json",
            "modified_id.csv"
        ]
    );
    assert!(nvd.take_bytes_sent() < change_list(&advisories).len());
    assert_eq!(found(&setup), ["GHSA-2", "GHSA-3", "GHSA-4"]);
    assert_eq!(source_status(&setup, "osv:npm")["records"], 1004);
}

#[test]
fn the_list_is_read_on_until_it_reaches_what_the_mirror_has() {
    let mut advisories = others(10);
    let (nvd, setup) = following(&advisories);
    // These lines are longer than the first piece of the list.
    let long_id = |number| format!("GHSA-{number:0>80}");
    advisories.extend((0..200).map(|number| leaf(&long_id(number), 2)));
    advisories.push(leaf("GHSA-last", 3));
    nvd.export_osv("npm", &advisories);
    assert!(!files_of_a_sync(&nvd, &setup).contains(&"all.zip".to_owned()));
    assert_eq!(found(&setup).len(), 201);
}

#[test]
fn whatever_is_amiss_with_the_list_or_a_file_leads_to_the_archive() {
    let old = leaf("GHSA-2", 50);
    let oldest_first = format!("2020-01-01T00:00:00Z,A\n{}Z,GHSA-2\n", stamp(hours_ago(1)));
    let not_updated = String::from_utf8(change_list(&others(5))).unwrap();
    let faults = [
        ("modified_id.csv", Fault::status(404, "")),
        ("modified_id.csv", Fault::status(403, "")),
        ("modified_id.csv", Fault::status(503, "")),
        ("modified_id.csv", Fault::status(200, "")),
        (
            "modified_id.csv",
            Fault::status(200, "<html>Sign in</html>"),
        ),
        ("modified_id.csv", Fault::status(200, &oldest_first)),
        ("modified_id.csv", Fault::status(200, &not_updated)),
        ("modified_id.csv", Fault::Cut),
        ("GHSA-2.json", Fault::status(404, "")),
        ("GHSA-2.json", Fault::Cut),
        ("GHSA-2.json", Fault::status(200, "{}")),
        ("GHSA-2.json", Fault::status(200, &old.to_string())),
        (
            "GHSA-2.json",
            Fault::status(200, &leaf("GHSA-9", 0).to_string()),
        ),
    ];
    let mut advisories = [others(5), vec![leaf("GHSA-1", 30)]].concat();
    let (nvd, setup) = following(&advisories);
    for (minutes, (file, fault)) in (0..).zip(faults) {
        let fix = format!("2.0.{minutes}");
        let newer = advisory("GHSA-2", "npm", "leaf", &format!("0..{fix}"));
        advisories.truncate(6);
        advisories.push(modified_at(newer, hours_ago(1) + minutes * 60_000));
        nvd.export_osv("npm", &advisories);
        nvd.recover();
        nvd.fail_always_for(file, fault);
        assert!(
            files_of_a_sync(&nvd, &setup).contains(&"all.zip".to_owned()),
            "{minutes}"
        );
        let report = setup.scan(&["--offline", "package-lock.json"]);
        assert_eq!(
            rows(&report["findings"], &["id", "fixed_in"]),
            ["GHSA-1 2.0.0".to_owned(), format!("GHSA-2 {fix}")]
        );
    }
}

#[test]
fn a_failed_update_leaves_the_age_as_it_was() {
    let (nvd, setup) = following(&[leaf("GHSA-1", 30)]);
    let before = source_status(&setup, "osv:npm")["asOf"].clone();
    nvd.export_osv("npm", &[leaf("GHSA-1", 30), leaf("GHSA-2", 1)]);
    nvd.fail_always_for("GHSA-2.json", Fault::status(503, ""));
    nvd.fail_always_for("all.zip", Fault::status(503, ""));
    assert_mentions(setup.run_to(1, &["sync"]), "npm advisories not updated");
    assert_eq!(source_status(&setup, "osv:npm")["asOf"], before);
    nvd.recover();
    setup.run_to(0, &["sync"]);
    assert_eq!(found(&setup), ["GHSA-1", "GHSA-2"]);
}

#[test]
fn after_a_long_gap_the_archive_comes_in_place_of_many_files() {
    let mut advisories = others(400);
    let (nvd, setup) = following(&advisories);
    advisories.extend((0..301).map(|number| leaf(&format!("GHSA-{number}"), 1)));
    nvd.export_osv("npm", &advisories);
    assert_eq!(
        files_of_a_sync(&nvd, &setup),
        ["all.zip", "modified_id.csv"]
    );
    assert_eq!(found(&setup).len(), 301);
}

#[test]
fn an_id_from_the_list_stays_one_name_in_the_url() {
    let (nvd, setup) = following(&[leaf("GHSA-1", 30)]);
    let odd = leaf("../../kev?x=#", 1);
    nvd.serve("/osv/npm/modified_id.csv", change_list(&[odd]));
    assert!(files_of_a_sync(&nvd, &setup).contains(&"..%2F..%2Fkev%3Fx%3D%23.json".to_owned()));
}

#[test]
fn a_withdrawal_that_has_lost_its_packages_ends_the_finding_without_the_archive() {
    let mut advisories = [others(1000), vec![leaf("GHSA-1", 40), leaf("GHSA-2", 30)]].concat();
    let (nvd, setup) = following(&advisories);
    advisories.pop();
    nvd.export_osv("npm", &advisories);
    let emptied = |id, hours| modified_at(json!({"id": id}), hours_ago(hours));
    // The first of these is older than the mirror's copy, so it has since been taken back.
    nvd.export_osv(EMPTIED, &[emptied("GHSA-1", 41), emptied("GHSA-2", 1)]);
    assert_eq!(files_of_a_sync(&nvd, &setup), ["modified_id.csv"]);
    assert_eq!(found(&setup), ["GHSA-1"]);
}

#[test]
fn an_imported_advisory_ends_only_if_osv_lists_it_as_emptied() {
    let nvd = publisher(&cves(1));
    let setup = Setup::new(&nvd.url);
    setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
    setup.load(&[
        leaf("GHSA-1", 900),
        leaf("GHSA-2", 900),
        leaf("OURS-1", 900),
    ]);
    nvd.export_osv("npm", &[leaf("GHSA-1", 900), leaf("GHSA-3", 1)]);
    nvd.export_osv(
        EMPTIED,
        &[modified_at(json!({"id": "GHSA-2"}), hours_ago(800))],
    );
    setup.run_to(0, &["sync"]);
    assert_eq!(found(&setup), ["GHSA-1", "GHSA-3", "OURS-1"]);
}

#[test]
fn an_advisory_that_leaves_without_a_word_ends_at_a_reconciliation_and_can_come_back() {
    for arguments in [&["sync", "--full"][..], &["sync"]] {
        let all = [others(1000), vec![leaf("GHSA-1", 30), leaf("GHSA-2", 40)]].concat();
        let (nvd, setup) = following(&all);
        nvd.export_osv("npm", &all[..1001]);
        let setup = match arguments.len() {
            1 => setup.set("MIRROR_RECONCILE_SECONDS", "1"),
            _ => setup,
        };
        let_the_cache_expire();
        assert_mentions(setup.run_to(0, arguments), "1001 unchanged, 1 removed");
        assert_eq!(found(&setup), ["GHSA-1"]);
        nvd.export_osv("npm", &all);
        let setup = setup.unset("MIRROR_RECONCILE_SECONDS");
        nvd.take_seen();
        assert_eq!(
            files_of_a_sync(&nvd, &setup),
            ["GHSA-2.json", "modified_id.csv"]
        );
        assert_eq!(found(&setup), ["GHSA-1", "GHSA-2"]);
    }
}

#[test]
fn a_departure_reaches_a_machine_without_a_network_through_an_export() {
    let (nvd, setup) = following(&[leaf("GHSA-1", 30), leaf("GHSA-2", 40)]);
    let copy = Setup::offline();
    copy.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
    for expected in [&["GHSA-1", "GHSA-2"][..], &["GHSA-1"]] {
        setup.run_to(0, &["export", "out"]);
        copy.run_to(0, &["import", setup.path("out").to_str().unwrap()]);
        assert_eq!(found(&copy), expected);
        nvd.export_osv("npm", &[leaf("GHSA-1", 30)]);
        setup.run_to(0, &["sync"]);
    }
}

#[test]
fn an_archive_that_has_lost_many_advisories_clears_none_until_a_full_sync() {
    let all = [others(400), vec![leaf("GHSA-1", 30)]].concat();
    let (nvd, setup) = following(&all);
    nvd.export_osv("npm", &all[..290]);
    assert_mentions(setup.run_to(1, &["sync"]), "lacks 111 advisories");
    assert_eq!(found(&setup), ["GHSA-1"]);
    setup.run_to(0, &["sync", "--full"]);
    assert_eq!(found(&setup), [""; 0]);
}

#[test]
fn an_advisory_whose_package_can_no_longer_be_read_stays_a_finding() {
    let (nvd, setup) = following(&[others(20), vec![leaf("GHSA-1", 30)]].concat());
    let mut garbled = leaf("GHSA-1", 1);
    garbled["affected"][0]["package"]["ecosystem"] = Value::Null;
    nvd.export_osv("npm", &[others(20), vec![garbled]].concat());
    for arguments in [&["sync"][..], &["sync", "--full"]] {
        setup.run_to(0, arguments);
        assert_eq!(found(&setup), ["GHSA-1"]);
    }
}

#[test]
fn an_archive_that_lags_behind_the_list_takes_away_nothing_that_is_listed() {
    let (nvd, setup) = following(&[leaf("GHSA-1", 30)]);
    nvd.export_osv("npm", &[leaf("GHSA-1", 30), leaf("GHSA-2", 1)]);
    nvd.serve("/osv/npm/all.zip", archive(&[leaf("GHSA-1", 30)]));
    let setup = setup.set("MIRROR_RECONCILE_SECONDS", "1");
    let_the_cache_expire();
    assert!(files_of_a_sync(&nvd, &setup).contains(&"all.zip".to_owned()));
    assert_eq!(found(&setup), ["GHSA-1", "GHSA-2"]);
}

#[test]
fn a_malware_report_is_kept_without_its_bulk_and_gives_the_same_finding() {
    let report = with(
        &modified_at(
            advisory("MAL-2024-1", "npm", "leaf", "1.0.0.."),
            hours_ago(0) - DAY,
        ),
        json!({"aliases": ["GHSA-1"], "details": "A long story.", "credits": [{"name": "Finder"}]}),
    );
    let (_nvd, setup) = following(&[report]);
    let findings = setup.scan(&["package-lock.json"])["findings"].clone();
    assert_eq!(
        rows(&findings, &["ids", "range", "summary", "severity"]),
        [r#"["GHSA-1","MAL-2024-1"] >= 1.0.0 A flaw in leaf critical"#]
    );
    setup.run_to(0, &["export", "out"]);
    let exported = fs::File::open(setup.path("out/osv-npm.zip")).unwrap();
    let mut exported = zip::ZipArchive::new(exported).unwrap();
    let kept: Value = serde_json::from_reader(exported.by_index(0).unwrap()).unwrap();
    let keys = Vec::from_iter(kept.as_object().unwrap().keys());
    assert_eq!(keys, ["id", "modified", "aliases", "summary", "affected"]);
}
