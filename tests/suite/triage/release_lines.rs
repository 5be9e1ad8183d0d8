//! The end of life in checks, stacks and scans.

use super::*;

const LINES: [(&str, &str); 3] = [
    ("3", "2999-01-01"),
    ("2", "2021-01-01"),
    ("1", "2020-01-01"),
];

/// Widget and the package `leaf` each have a flaw below 2.0, and only their line 3 is supported.
fn with_lines() -> Setup {
    let setup = loaded(&[scored_flaw(1, "example:widget", 5.0)]).set("NVD_MCP_OFFLINE", "1");
    setup.load(&[advisory("GHSA-1", "npm", "leaf", "0..2.0.0")]);
    let products = [
        lifecycle("Gadget", "cpe:/a:example:widget", &LINES),
        lifecycle("Foliage", "pkg:npm/leaf", &LINES),
    ];
    import(&setup, 0, "eol", endoflife_json(&products));
    setup
}

#[test]
fn a_check_says_when_its_line_and_that_of_its_upgrade_ended() {
    let mut server = with_lines().start();
    for (product, name) in [("widget", "Gadget"), ("pkg:npm/leaf", "Foliage")] {
        let answer = server
            .call(CHECK, json!({"product": product, "version": "1.5.0"}))
            .ok();
        let end = |line, date| json!({"product": name, "line": line, "ended": true, "date": date, "oldestSupported": "3"});
        assert_eq!(answer["data"]["endOfLife"], end("1", "2020-01-01"));
        assert_eq!(answer["data"]["upgradeToEndOfLife"], end("2", "2021-01-01"));
        assert_mentions(
            &answer["meta"]["warnings"],
            "the oldest supported line is 3",
        );

        let supported = server
            .call(CHECK, json!({"product": product, "version": "3.1.0"}))
            .ok();
        assert_eq!(
            rows(&json!([supported["data"]["endOfLife"]]), &["ended", "date"]),
            ["false 2999-01-01"]
        );
    }
}

#[test]
fn a_line_that_has_ended_is_never_clean_even_without_a_finding() {
    let setup = with_lines();
    for (version, code) in [("2.5.0", 1), ("3.0.0", 0)] {
        let purl = format!("pkg:npm/leaf@{version}");
        setup.write("package-lock.json", npm_lock(&[&format!("leaf@{version}")]));
        for command in [
            &["check", &purl][..],
            &["check", "--file=package-lock.json"],
            &["scan", "package-lock.json"],
        ] {
            let log = setup.run_to(code, &[command, &["--fail-on=low"]].concat());
            assert_eq!(
                log.contains("--allow-unchecked=end_of_life"),
                code == 1,
                "{log}"
            );
            setup.run_to(
                0,
                &[command, &["--fail-on=low", "--allow-unchecked=end_of_life"]].concat(),
            );
        }
    }
    let text = "pkg:npm/leaf@3.0.0, pkg:npm/leaf@2.5.0";
    let stack = setup
        .start()
        .call("nvd_check_stack", json!({"text": text}))
        .ok();
    assert_eq!(
        rows(&stack["items"], &["version", "unchecked"]),
        ["2.5.0 end_of_life", "3.0.0 null"]
    );
    assert_eq!(
        rows(&json!([stack["data"]]), &["clean", "endOfLife"]),
        ["1 1"]
    );
}

#[test]
fn a_scan_lists_the_lines_and_its_plan_says_where_an_upgrade_lands() {
    let setup = with_lines();
    setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
    let report = setup.scan(&["package-lock.json"]);
    assert_eq!(report["release_lines"][0]["end_of_life"]["line"], "1");
    assert_eq!(report["plan"][0]["upgrades"][0]["end_of_life"]["line"], "2");
    assert_eq!(column(list(&report["findings"]), "id"), ["GHSA-1"]);
}

#[test]
fn a_finding_that_an_upgrade_on_an_ended_line_removes_counts_as_gone() {
    let setup = with_lines();
    for version in ["1.0.0", "2.0.0"] {
        setup.write("package-lock.json", npm_lock(&[&format!("leaf@{version}")]));
        if version == "1.0.0" {
            setup.run_to(0, &["profile", "add", "shop", "web=package-lock.json"]);
        }
        setup.run_to(0, &["profile", "run", "shop"]);
    }
    let changes = setup.start().call("portfolio_changes", json!({})).ok();
    assert_mentions(&changes, "\"gone\"");
    assert!(
        !changes.to_string().contains("coverage_changed"),
        "{changes}"
    );
}

#[test]
fn a_name_alone_counts_only_for_the_product_that_people_mean_by_it() {
    let mut records =
        Vec::from_iter((1..=8).map(|number| scored_flaw(number, "example:anvil", 5.0)));
    records.push(scored_flaw(9, "plugins:anvil", 5.0));
    let setup = loaded(&records);
    import(
        &setup,
        0,
        "eol",
        endoflife_json(&[lifecycle("anvil", "pkg:docker/anvil", &LINES)]),
    );
    let mut server = setup.start_with("--offline");
    for (product, expected) in [
        ("example:anvil", json!("1")),
        ("plugins:anvil", json!(null)),
    ] {
        let answer = server
            .call(CHECK, json!({"product": product, "version": "1.0"}))
            .ok();
        assert_eq!(answer["data"]["endOfLife"]["line"], expected, "{product}");
    }
}

#[test]
fn a_check_that_asks_nvd_still_uses_the_catalogs_that_were_imported() {
    let nvd = Mock::start(vec![scored_flaw(1, "example:widget", 5.0)]);
    let setup = Setup::new(&nvd.url);
    import(
        &setup,
        0,
        "eol",
        endoflife_json(&[lifecycle("widget", "pkg:docker/widget", &LINES)]),
    );
    import(&setup, 0, "exploits", exploitdb_csv(&[("remote", 1)]));
    let answer = setup
        .start()
        .call(CHECK, json!({"product": "widget", "version": "1.0"}))
        .ok();
    assert_eq!(answer["data"]["endOfLife"]["date"], "2020-01-01");
    assert_eq!(
        rows(&answer["items"], &["id", "priority"]),
        ["CVE-2024-0001 medium"]
    );
}
