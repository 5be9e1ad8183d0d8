//! Policy files, baselines, and the flags that hide findings.

use super::*;

const DAY: i64 = 24 * HOUR;

/// Returns the date that is this many days from today.
fn day(from_today: i64) -> String {
    stamp(hours_ago(0) + from_today * DAY)[..10].to_owned()
}

/// Writes an exception with these `keys`, which ends in this many days.
pub fn exception(keys: &str, days: i64) -> String {
    format!(
        "[[ignore]]\n{}\nreason = 'It is never called.'\nexpires = {}\n",
        keys.replace(", ", "\n"),
        day(days)
    )
}

/// `leaf`, `twig` and `bud` each have one high flaw, with the first three CVEs. `app` has only `leaf`.
fn team() -> Setup {
    let setup = Setup::offline();
    let flaw = |(number, name): (usize, &str)| {
        let advisory = rated(
            advisory(&format!("GHSA-{number}"), "npm", name, "0..2.0.0"),
            "HIGH",
        );
        with(&advisory, json!({"aliases": [id(number)]}))
    };
    setup.load(&[(1, "leaf"), (2, "twig"), (3, "bud")].map(flaw));
    depend_on(&setup, &["leaf@1.0.0"]);
    setup
}

fn depend_on(setup: &Setup, packages: &[&str]) {
    setup.write("app/package-lock.json", npm_lock(packages));
}

fn put_in_kev(setup: &Setup, number: usize) {
    import(
        setup,
        0,
        "kev.json",
        kev_catalog(hours_ago(0), &[id(number)]),
    );
}

/// Scans with these words as arguments, asserts the exit code, and returns the report.
#[track_caller]
fn scan_to(setup: &Setup, code: i32, words: &str) -> Value {
    let arguments = ["scan", "--format=json"]
        .into_iter()
        .chain(words.split(' '));
    let output = setup.run(&Vec::from_iter(arguments));
    assert_eq!(
        output.status.code(),
        Some(code),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_teams_month() {
    let setup = team();
    let policy = "fail_on = 'high'\n";
    setup.write("app/nvd-mcp.toml", policy);
    // The gate is switched on, and fails on what has always been there.
    setup.run_to(1, &["scan", "app", "--output", "json=baseline.json"]);
    let gate = "app --baseline baseline.json";
    assert_eq!(scan_to(&setup, 0, gate)["findings"][0]["in_baseline"], true);

    depend_on(&setup, &["leaf@1.0.0", "twig@1.0.0"]);
    let report = scan_to(&setup, 1, gate);
    assert_eq!(
        report["failures"],
        json!(["Failed on findings at or above high: 1."])
    );
    assert_mentions(&report["warnings"], "baseline.json: 1 finding and 0 gaps");

    setup.write(
        "app/nvd-mcp.toml",
        policy.to_owned() + &exception("id = 'ghsa-2'", 10),
    );
    let report = scan_to(&setup, 0, gate);
    assert_eq!(report["policy_files"], json!(["app/nvd-mcp.toml"]));
    let expected = json!({"source": "app/nvd-mcp.toml", "status": "excepted", "reason": "It is never called.", "expires": day(10)});
    assert_eq!(report["suppressed"][0]["suppressed"], expected);
    assert_mentions(&report["warnings"], &format!("expires on {}", day(10)));

    // Its last day has passed.
    setup.write(
        "app/nvd-mcp.toml",
        policy.to_owned() + &exception("id = 'ghsa-2'", 0),
    );
    let report = scan_to(&setup, 1, gate);
    assert_eq!(report["suppressed"], json!([]));
    assert_mentions(&report["warnings"], &format!("expired on {}", day(0)));

    depend_on(&setup, &["leaf@1.0.0", "twig@2.0.0"]);
    scan_to(&setup, 0, gate);
}

#[test]
fn an_exception_holds_only_for_what_agrees_with_all_that_it_states() {
    let setup = team();
    depend_on(&setup, &["leaf@1.0.0", "twig@1.0.0"]);
    for (keys, expected) in [
        ("id = 'CVE-2024-0001'", "leaf"),
        ("package = 'Twig'", "twig"),
        ("id = 'GHSA-1', package = 'twig'", ""),
        (
            "package = 'leaf', version = '1.0.0', ecosystem = 'npm', path = 'package-lock.json'",
            "leaf",
        ),
        ("package = 'leaf', version = '1.0.1'", ""),
        ("package = 'leaf', ecosystem = 'PyPI'", ""),
        ("package = 'leaf', path = 'legacy/**'", ""),
        ("package = 'leaf', gap = 'no_version'", ""),
    ] {
        setup.write("app/nvd-mcp.toml", exception(keys, 90));
        let report = setup.scan(&["app/package-lock.json"]);
        assert_eq!(
            column(list(&report["suppressed"]), "package").concat(),
            expected,
            "{keys}"
        );
        let is_reported = report["warnings"].to_string().contains("match nothing");
        assert_eq!(is_reported, expected.is_empty(), "{keys}");
    }
}

#[test]
fn kev_ends_an_exception_and_a_place_in_the_baseline_unless_it_is_known() {
    let setup = team();
    setup.run_to(
        0,
        &["scan", "app", "--format=json", "--output", "before.json"],
    );
    setup.write("app/nvd-mcp.toml", exception("package = 'leaf'", 90));
    scan_to(&setup, 0, "app --fail-on=high");
    assert_mentions(
        &scan_to(&setup, 1, "app --fail-on=kev")["failures"],
        "not loaded",
    );

    put_in_kev(&setup, 1);
    assert_mentions(
        &scan_to(&setup, 1, "app --fail-on=high")["warnings"],
        "1 finding in KEV",
    );
    setup.run_to(
        1,
        &[
            "scan",
            "app",
            "--no-config",
            "--fail-on=urgent",
            "--baseline=before.json",
            "--output=json=after.json",
        ],
    );
    scan_to(
        &setup,
        0,
        "app --no-config --fail-on=urgent --baseline=after.json",
    );
    setup.write(
        "app/nvd-mcp.toml",
        exception("id = 'GHSA-1', kev = true", 90),
    );
    scan_to(&setup, 0, "app --fail-on=high,kev");
}

#[test]
fn malware_is_hidden_by_no_flag_and_by_no_exception_for_its_package() {
    let setup = Setup::offline();
    setup.load(&[advisory("MAL-2024-1", "npm", "leaf", "0..")]);
    setup.write(
        "app/package-lock.json",
        r#"{"packages": {"node_modules/leaf": {"version": "1.0.0", "dev": true}}}"#,
    );
    setup.write("app/nvd-mcp.toml", exception("package = 'leaf'", 90));
    scan_to(&setup, 1, "app --fail-on=critical --no-dev --only-fixed");
}

#[test]
fn an_exception_for_a_gap_passes_the_gate_and_the_gap_stays_listed() {
    let setup = team();
    depend_on(&setup, &["calm@latest", "quiet@next"]);
    for (keys, days, code) in [
        ("gap = 'no_version', package = 'calm'", 9, 1),
        ("gap = 'no_version'", -1, 1),
        ("package = 'calm'", 9, 1),
        ("gap = 'no_version'", 9, 0),
    ] {
        setup.write("app/nvd-mcp.toml", exception(keys, days));
        let report = scan_to(&setup, code, "app --fail-on=low");
        assert_eq!(report["coverage"]["unchecked"], 2);
    }
}

#[test]
fn a_gap_that_is_no_package_is_of_its_files_ecosystem() {
    let setup = Setup::offline();
    setup.write(
        "app/pom.xml",
        "<project><parent><artifactId>far</artifactId></parent></project>",
    );
    for (ecosystem, code) in [("Maven", 0), ("npm", 1)] {
        let keys = format!("gap = 'no_version', ecosystem = '{ecosystem}'");
        setup.write("app/nvd-mcp.toml", exception(&keys, 9));
        scan_to(&setup, code, "app --fail-on=low");
    }
}

#[test]
fn a_policy_file_holds_for_its_own_folder_and_the_command_line_overrides_it() {
    let setup = team();
    setup.write("other/package-lock.json", npm_lock(&["leaf@1.0.0"]));
    setup.write(
        "app/nvd-mcp.toml",
        "fail_on = ['high']\n".to_owned() + &exception("package = 'leaf'", 90),
    );
    scan_to(&setup, 0, "app");
    assert_eq!(
        rows(&scan_to(&setup, 1, "app other")["findings"], &["file"]),
        ["other/package-lock.json"]
    );
    scan_to(&setup, 0, "app other --fail-on=critical");
    scan_to(&setup, 0, "app other --config app/nvd-mcp.toml");
    assert_eq!(
        scan_to(&setup, 1, "app --no-config --fail-on=high")["policy_files"],
        json!([])
    );

    setup.write("app/nvd-mcp.toml", "failon = 'high'");
    assert_mentions(
        setup.run_to(1, &["scan", "app"]),
        "app/nvd-mcp.toml cannot be used: line 1: unknown field `failon`",
    );
    scan_to(&setup, 0, "app --no-config");
    assert_mentions(
        setup.run_to(1, &["scan", "app", "--config=gone.toml"]),
        "gone.toml cannot be used",
    );
}

#[test]
fn the_lists_of_osv_scanner_and_trivy_are_taken_with_their_reasons_and_ends() {
    let setup = team();
    depend_on(&setup, &["leaf@1.0.0", "twig@1.0.0", "bud@1.0.0"]);
    let [past, future] = [day(-1), day(30)];
    let osv_scanner = format!(
        "[[IgnoredVulns]]\nid = 'GHSA-1'\nreason = 'Unused.'\n[[IgnoredVulns]]\nid = 'GHSA-2'\nignoreUntil = {past}T00:00:00Z\n\
         [[PackageOverrides]]\nname = 'bud'\necosystem = 'npm'\nvulnerability.ignore = true\neffectiveUntil = {future}\n\
         [[PackageOverrides]]\nname = 'twig'\nlicense.ignore = true\n[[PackageOverrides]]\ngroup = 'dev'\nignore = true\n"
    );
    let trivy = format!(
        "# Ours.\n\n# Unused.\n{}\n\n{} exp:{past}\nGHSA-3 exp:{future}\nAVD-DS-0002\n",
        id(1),
        id(2)
    );
    let trivy_yaml = format!(
        "vulnerabilities:\n- {{id: GHSA-1, statement: Unused., paths: [app/package-lock.json]}}\n- {{id: GHSA-2, expired_at: {past}}}\n\
         - {{id: GHSA-2, purls: ['pkg:npm/twig@1.0.1']}}\n- {{id: GHSA-3, purls: ['pkg:npm/bud']}}\nsecrets: []\n"
    );
    for (name, written) in [
        ("osv-scanner.toml", osv_scanner),
        (".trivyignore", trivy),
        (".trivyignore.yaml", trivy_yaml),
    ] {
        setup.write(name, format!("\u{feff}{}", written.replace('\n', "\r\n")));
        let report = setup.scan(&["app", "--config", name]);
        assert_eq!(
            column(list(&report["findings"]), "package"),
            ["twig"],
            "{name}"
        );
        let reasons = column(
            list(&report["suppressed"])
                .iter()
                .map(|finding| &finding["suppressed"]),
            "reason",
        );
        assert_eq!(reasons, ["No reason is given.", "Unused."], "{name}");
    }
}

#[test]
fn a_baseline_knows_a_flaw_that_has_moved_and_not_one_that_has_spread() {
    let setup = team();
    let lock = |packages| npm_lock(packages);
    setup.write("app/b/package-lock.json", lock(&["calm@latest"]));
    setup.write("app/c/Podfile.lock", "PODS:");
    setup.run_to(0, &["scan", "./app/", "--output=json=baseline.json"]);
    let gate = "--fail-on=low --baseline=baseline.json";
    depend_on(&setup, &["leaf@1.5.0"]);
    scan_to(&setup, 0, &format!("app {gate}"));
    std::fs::rename(setup.path("app"), setup.path("moved")).unwrap();
    scan_to(&setup, 0, &format!("moved {gate}"));

    std::fs::rename(setup.path("moved"), setup.path("app")).unwrap();
    for (in_b, expected) in [
        (&["leaf@1.0.0"][..], "at or above low: 1"),
        (&["calm@latest", "quiet@next"], "1 (no_version: quiet)"),
    ] {
        setup.write("app/b/package-lock.json", lock(in_b));
        assert_mentions(
            &scan_to(&setup, 1, &format!("app {gate}"))["failures"],
            expected,
        );
    }
    let refusal = setup.run_to(1, &["scan", "app", "--baseline=app/package-lock.json"]);
    assert_mentions(refusal, "it is no report of `scan --format json`");
}

#[test]
fn whatever_a_flag_hides_is_counted() {
    let setup = Setup::offline();
    let flaw = |name: &str, range, rating| {
        rated(
            advisory(&format!("GHSA-{name}"), "npm", name, range),
            rating,
        )
    };
    let unscored = advisory("GHSA-odd", "npm", "odd", "0..2.0.0");
    setup.load(&[
        flaw("tool", "0..2.0.0", "CRITICAL"),
        flaw("stuck", "0..", "HIGH"),
        flaw("mild", "0..2.0.0", "LOW"),
        unscored,
    ]);
    let mut lock: Value = npm_lock(&[
        "tool@1.0.0",
        "loose@latest",
        "stuck@1.0.0",
        "mild@1.0.0",
        "odd@1.0.0",
    ])
    .parse()
    .unwrap();
    for name in ["tool", "loose"] {
        lock["packages"][format!("node_modules/{name}")]["dev"] = true.into();
    }
    setup.write("package-lock.json", lock.to_string());

    let flags = "package-lock.json --no-dev --only-fixed --min-severity=high";
    let report = scan_to(
        &setup,
        0,
        &format!("{flags} --fail-on=high --allow-unscored"),
    );
    assert_eq!(column(list(&report["findings"]), "package"), ["odd"]);
    assert_eq!(column(list(&report["plan"]), "package"), ["odd"]);
    let hidden = &report["hidden"];
    let counts = [
        &hidden["no_dev"]["critical"],
        &hidden["no_dev_unchecked"],
        &hidden["only_fixed"]["high"],
        &hidden["min_severity"]["low"],
    ];
    assert_eq!(counts, [1; 4]);
    assert_mentions(
        &report["warnings"],
        "Hidden by --no-dev: 1 finding, of which 0 exploited and 1 critical.",
    );
    let report = scan_to(
        &setup,
        1,
        &format!("{flags} --fail-on=low --allow-unscored"),
    );
    assert_eq!(report["totals"]["low"], 1);
}

#[test]
fn excluded_paths_are_not_read_and_are_named() {
    let setup = team();
    depend_on(&setup, &["leaf@2.0.0"]);
    setup.write("app/examples/old/package-lock.json", "not JSON");
    setup.write(
        "app/lib/fixtures/package-lock.json",
        npm_lock(&["twig@1.0.0"]),
    );
    setup.write("app/nvd-mcp.toml", "exclude = ['examples/**']");
    let report = scan_to(&setup, 0, "app --fail-on=low --exclude fixtures");
    assert_eq!(
        report["hidden"]["excluded_paths"],
        json!(["app/examples/old", "app/lib/fixtures"])
    );
    scan_to(&setup, 0, "app --fail-on=low --exclude app/lib/*");
    scan_to(&setup, 1, "app --exclude fixtures --no-config");
    assert_mentions(
        &scan_to(&setup, 1, "app --exclude **")["errors"],
        "holds no lock file",
    );
}

#[test]
fn fail_on_exploit_needs_the_indexes_and_fails_on_a_working_one() {
    let setup = team();
    put_in_kev(&setup, 9);
    assert_mentions(
        &scan_to(&setup, 1, "app --fail-on=exploit")["failures"],
        "may have a public exploit",
    );
    import(
        &setup,
        0,
        "files_exploits.csv",
        exploitdb_csv(&[("remote", 2)]),
    );
    import(
        &setup,
        0,
        "modules_metadata_base.json",
        metasploit_json(&[("exploit/linux/widget", 9, &[])]),
    );
    import(&setup, 0, "cves.json", nuclei_lines(&[(1, "Leaf")]));
    scan_to(&setup, 0, "app --fail-on=exploit");
    depend_on(&setup, &["twig@1.0.0"]);
    assert_eq!(
        scan_to(&setup, 1, "app --fail-on=exploit")["failures"],
        json!(["Failed on findings with a public exploit: 1."])
    );
}
