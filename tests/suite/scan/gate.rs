//! `--fail-on` passes only what is known to be below its threshold.

use super::*;

const DAY: i64 = 24;

fn aged(advisory: Value, hours: i64) -> Value {
    with(
        &advisory,
        json!({"modified": format!("{}Z", stamp(hours_ago(hours)))}),
    )
}

#[track_caller]
fn exits(setup: &Setup, code: i32, command: &str) -> String {
    setup.run_to(code, &Vec::from_iter(command.split(' ')))
}

#[test]
fn what_was_not_checked_fails_the_gate_unless_its_reason_is_accepted() {
    let setup = with_one_finding();
    setup.write(
        "repo/package-lock.json",
        npm_lock(&["top@2.0.0", "vague@latest"]),
    );
    setup.write("repo/ivy.xml", "<ivy-module/>");
    let failure = exits(&setup, 1, "scan repo --fail-on critical");
    for part in [
        "no_version: vague",
        "ivy.xml",
        "--allow-unchecked=no_version,unsupported_file",
    ] {
        assert_mentions(&failure, part);
    }
    for (code, flags) in [
        (1, "--fail-on kev"),
        (1, "--fail-on high --allow-unchecked=no_version"),
        (
            0,
            "--fail-on high --allow-unchecked=no_version,unsupported_file",
        ),
        (
            0,
            "--fail-on high --allow-unchecked=no_version --allow-unchecked=UNSUPPORTED_FILE",
        ),
        (0, "--fail-on high --allow-unchecked"),
        (1, "--fail-on-unchecked --allow-unchecked=no_version"),
        (2, "--fail-on high --allow-unchecked=whatever"),
        (0, "--format json"),
    ] {
        exits(&setup, code, &format!("scan {flags} repo"));
    }
    exits(
        &setup,
        1,
        "scan package-lock.json --fail-on high --allow-unchecked",
    );
}

#[test]
fn data_that_is_over_a_week_old_fails_the_gate_unless_that_age_is_accepted() {
    for (hours, code, flags) in [
        (6 * DAY, 0, "--fail-on high"),
        (8 * DAY, 1, "--fail-on high"),
        (8 * DAY, 1, "--fail-on high --allow-unchecked"),
        (8 * DAY, 0, "--fail-on high --max-data-age 9"),
        (900 * DAY, 0, "--fail-on high --max-data-age unlimited"),
        (3 * DAY, 1, "--max-data-age 2"),
        (3 * DAY, 2, "--max-data-age soon"),
    ] {
        let setup = Setup::offline().set("MIRROR_MAX_AGE_SECONDS", "31536000");
        setup.load(&[aged(advisory("OSV-1", "npm", "leaf", "0..1.0.1"), hours)]);
        setup.write("package-lock.json", npm_lock(&["leaf@1.0.1"]));
        for command in ["scan package-lock.json", "check pkg:npm/leaf@1.0.1"] {
            let failure = exits(&setup, code, &format!("{command} {flags}"));
            assert!(code != 1 || failure.contains("--max-data-age"), "{failure}");
        }
    }
}

#[test]
fn an_old_catalog_cannot_tell_that_a_finding_is_not_exploited() {
    for (days, code) in [(1, 0), (10, 1)] {
        let setup = with_one_finding();
        import(
            &setup,
            0,
            "kev.json",
            kev_catalog(hours_ago(days * DAY), &[id(2)]),
        );
        exits(&setup, code, "scan package-lock.json --fail-on kev");
        exits(&setup, code, "check pkg:npm/leaf@1.0.0 --fail-on kev");
        exits(&setup, 0, "check pkg:npm/leaf@1.0.1 --fail-on kev");
    }
}

#[test]
fn a_catalog_that_was_just_downloaded_is_current_although_cisa_had_a_quiet_week() {
    for (days, code) in [(10, 0), (20, 1)] {
        let nvd = Mock::start(Vec::new());
        nvd.serve(
            "/osv/npm/all.zip",
            archive(&[advisory("GHSA-1", "npm", "leaf", "0..1.0.1")]),
        );
        nvd.serve("/kev.json", kev_catalog(hours_ago(days * DAY), &[id(2)]));
        nvd.serve(
            "/epss_scores-current.csv.gz",
            gzip(&epss_csv("2024-05-01", &[(id(2), 0.25)])),
        );
        let setup = Setup::new(&nvd.url);
        setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
        exits(&setup, code, "scan package-lock.json --fail-on kev");
    }
}

#[test]
fn a_check_has_the_same_gate_as_a_scan() {
    let setup = with_one_finding();
    setup.load(&[advisory("MAL-1", "npm", "evil", "0..")]);
    for (code, command) in [
        (0, "check pkg:npm/leaf@1.0.0"),
        (1, "check pkg:npm/leaf@1.0.0 --fail-on high"),
        (1, "check pkg:npm/leaf@1.0.0 --fail-on high --json"),
        (0, "check pkg:npm/leaf@1.0.0 --fail-on critical"),
        (1, "check pkg:npm/leaf@1.0.0 --fail-on kev"),
        (0, "check pkg:npm/leaf@1.0.1 --fail-on low --json"),
        (0, "check pkg:npm/evil"),
        (1, "check pkg:npm/evil --fail-on critical --allow-unchecked"),
        (1, "--demo check log4j 2.14.1 --fail-on kev"),
        (0, "--demo check log4j 2.17.1 --fail-on low"),
        (1, "--demo check nginx 1.25.0-2ubuntu1 --fail-on critical"),
        (
            0,
            "--demo check nginx 1.25.0-2ubuntu1 --fail-on critical --allow-unchecked=distribution_package",
        ),
    ] {
        exits(&setup, code, command);
    }
}

#[test]
fn a_check_on_a_part_of_the_nvd_does_not_pass() {
    let setup = Setup::offline();
    let fixed = json!({"vulnerable": true, "criteria": WIDGET, "versionEndExcluding": "2.0"});
    let fresh = json!({"lastModified": stamp(hours_ago(1))});
    import(
        &setup,
        0,
        "cves.jsonl",
        json_lines(&[with(&configured(1, vec![fixed]), fresh)]),
    );
    assert_mentions(
        exits(&setup, 1, "check widget 2.0 --fail-on high"),
        "no_ecosystem_data",
    );
    exits(
        &setup,
        0,
        "check widget 2.0 --fail-on high --allow-unchecked=no_ecosystem_data",
    );
    assert_mentions(
        exits(
            &setup,
            1,
            "check widget 1.0 --fail-on high --allow-unchecked",
        ),
        "without a severity",
    );
}
