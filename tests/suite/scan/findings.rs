//! What counts as a finding, how it is rated, and what the plan makes of it.

use super::*;

/// This vector scores 9.8 by the CVSS 3.1 specification's formula.
const CRITICAL: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";

fn scanned(advisories: &[Value], packages: &[&str]) -> Value {
    let setup = Setup::offline();
    setup.load(advisories);
    setup.write("package-lock.json", npm_lock(packages));
    setup.scan(&["package-lock.json"])
}

#[test]
fn ranges_are_read_as_osv_defines_them() {
    let entry = |name: &str, more: Value| {
        let mut made = advisory(&format!("OSV-{name}"), "npm", name, "0..");
        made["affected"][0] = with(&made["affected"][0], more);
        made
    };
    let ranged = |name, events: Value| {
        entry(
            name,
            json!({"ranges": [{"type": "SEMVER", "events": events}]}),
        )
    };
    let commits = json!([{"type": "GIT", "events": [{"introduced": "0"}, {"fixed": "abc1234"}]}]);
    let advisories = [
        ranged(
            "unsorted",
            json!([{"fixed": "3.0.0"}, {"introduced": "2.0.0"}, {"fixed": "1.0.0"}, {"introduced": "0"}]),
        ),
        ranged(
            "last",
            json!([{"introduced": "2.0.0"}, {"last_affected": "2.0.0"}]),
        ),
        ranged("limited", json!([{"introduced": "0"}, {"limit": "2.0.0"}])),
        entry("listed", json!({"ranges": commits, "versions": ["v2.0.0"]})),
        entry("commits", json!({"ranges": commits})),
        with(
            &entry("withdrawn", json!({})),
            json!({"withdrawn": "2024-01-01T00:00:00Z"}),
        ),
    ];
    for (version, expected) in [
        ("1.0.0", &["commits unknown", "limited affected"][..]),
        (
            "2.0.0",
            &[
                "commits unknown",
                "last affected",
                "listed affected",
                "unsorted affected",
            ],
        ),
        ("3.0.0-rc.1", &["commits unknown", "unsorted affected"]),
        ("3.0.0", &["commits unknown"]),
    ] {
        let packages = [
            "unsorted",
            "last",
            "limited",
            "listed",
            "commits",
            "withdrawn",
        ]
        .map(|name| format!("{name}@{version}"));
        assert_eq!(
            rows(
                &scanned(&advisories, &packages.each_ref().map(String::as_str))["findings"],
                &["package", "verdict"]
            ),
            expected
        );
    }
}

#[test]
fn no_spelling_or_order_of_an_entry_clears_a_version_that_it_has() {
    let setup = Setup::offline();
    let events = |events: Value| json!([{"type": "ECOSYSTEM", "events": events}]);
    let cases = [
        (
            "2.0.1+cpu",
            json!({"ranges": events(json!([{"introduced": "0"}, {"last_affected": "2.0.1"}]))}),
            "affected",
        ),
        ("9.0.0", json!({"versions": ["v9.0"]}), "affected"),
        (
            "2.5",
            json!({"ranges": events(json!([{"introduced": "2"}, {"fixed": "3"}, {"introduced": "1"}, {"fixed": "2"}]))}),
            "affected",
        ),
        (
            "2.5",
            json!({"ranges": events(json!([{"introduced": "1"}, {"last_affected": "2"}, {"introduced": "2"}, {"fixed": "3"}]))}),
            "affected",
        ),
        (
            "2.5",
            json!({"ranges": events(json!([{"fixed": "3"}])), "versions": ["1"]}),
            "unknown",
        ),
        (
            "2.5",
            json!({"ranges": events(json!([{"fixed": "2"}, {"introduced": "2"}]))}),
            "",
        ),
    ];
    for (version, more, verdict) in cases {
        let mut made = advisory("PYSEC-1", "PyPI", "leaf", "0..1");
        made["affected"][0] = with(&made["affected"][0], more);
        setup.load(&[made]);
        setup.write("requirements.txt", format!("leaf=={version}"));
        assert_eq!(
            rows(&setup.scan(&["requirements.txt"])["findings"], &["verdict"]).concat(),
            verdict,
            "{version}"
        );
    }
}

#[test]
fn a_package_is_cleared_of_a_cve_only_by_its_own_advisory() {
    let setup = with_one_finding();
    let verdict = |purl| {
        setup.json(&["check", purl, "--cveId", &id(1), "--json"])["items"][0]["verdict"].take()
    };
    assert_eq!(
        ["pkg:npm/leaf@1.0.1", "pkg:npm/other@1.0.0"].map(verdict),
        ["not_affected", "unknown"]
    );
}

#[test]
fn what_an_sbom_is_of_is_unchecked_without_its_archive_and_the_matchers_caveats_are_passed_on() {
    let setup = with_one_finding();
    let mut document: Value = serde_json::from_str(&sbom(
        json!([{"name": "leaf", "purl": "pkg:npm/leaf@2.0.0"}]),
    ))
    .unwrap();
    document["metadata"] = json!({"component": {"name": "tool", "purl": "pkg:pypi/tool@1.0"}});
    setup.write("bom.json", document.to_string());
    assert_eq!(
        rows(
            &setup.scan(&["bom.json"])["unchecked"],
            &["package", "reason"]
        ),
        ["tool no_ecosystem_data"]
    );
    let newer = configured(
        1,
        vec![json!({"vulnerable": true, "criteria": WIDGET.replacen('*', "9.0", 1)})],
    );
    import(
        &setup,
        0,
        "cves",
        json_lines(&[newer, with(&cve(2), json!({"configurations": 1}))]),
    );
    setup.write(
        "bom.json",
        sbom(json!([{"name": "widget", "cpe": WIDGET.replacen('*', "1.0", 1)}])),
    );
    let warnings = setup.scan(&["bom.json"])["warnings"].take();
    ["newer versions of widget", "could not be read in full"]
        .iter()
        .for_each(|part| assert_mentions(&warnings, part));
}

#[test]
fn aliases_are_one_finding_with_nvds_score_kev_and_epss() {
    let setup = Setup::offline();
    let scored = with(
        &cve(1),
        json!({"metrics": {"cvssMetricV31": [score("nvd@nist.gov", "Primary", "3.1", 5.3, Some("MEDIUM"))]}}),
    );
    import(&setup, 0, "cves.jsonl", json_lines(&[scored]));
    import(&setup, 0, "kev.json", kev_catalog(hours_ago(1), &[id(1)]));
    import(
        &setup,
        0,
        "epss.csv",
        epss_csv("2024-05-01", &[(id(1), 0.25)]),
    );
    let vector = json!({"severity": [{"type": "CVSS_V3", "score": CRITICAL}]});
    setup.load(&[
        with(
            &with(
                &advisory("GHSA-1", "npm", "leaf", "0..1.0.1"),
                vector.clone(),
            ),
            json!({"aliases": [id(1)]}),
        ),
        with(
            &advisory("OSV-1", "npm", "leaf", "0..1.0.2"),
            json!({"aliases": ["GHSA-1"]}),
        ),
        with(&advisory("GHSA-2", "npm", "leaf", "0..1.0.1"), vector),
        rated(advisory("GHSA-3", "npm", "leaf", "0..1.0.1"), "MODERATE"),
        advisory("GHSA-4", "npm", "leaf", "0.."),
        advisory("MAL-1", "npm", "leaf", "1.0.0..1.0.1"),
    ]);
    setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
    let findings = setup.scan(&["package-lock.json"])["findings"].take();
    assert_eq!(findings[0]["ids"], json!([id(1), "GHSA-1", "OSV-1"]));
    assert_eq!(
        rows(
            &findings,
            &[
                "id",
                "severity",
                "score",
                "score_source",
                "kev",
                "epss",
                "priority",
                "fixed_in"
            ]
        ),
        [
            "CVE-2024-0001 medium 5.3 nvd true 0.25 urgent 1.0.2",
            "MAL-1 critical null null false null urgent 1.0.1",
            "GHSA-2 critical 9.8 advisory false null high 1.0.1",
            "GHSA-4 unscored null null false null unscored null",
            "GHSA-3 medium null null false null low 1.0.1",
        ]
    );
}

#[test]
fn every_component_that_cannot_be_checked_says_why() {
    let setup = with_one_finding();
    setup.write(
        "bom.json",
        sbom(json!([
            {"name": "fine", "purl": "pkg:npm/fine@1.0.0", "cpe": WIDGET},
            {"name": "leaf", "purl": "pkg:npm/leaf"},
            {"name": "serde", "purl": "pkg:cargo/serde@1.0.0"},
            {"name": "action", "purl": "pkg:github/a/action@v1"},
            {"name": "widget", "purl": "pkg:deb/debian/widget@1.0-1", "cpe": "cpe:2.3:a:example:widget:1.0"},
            {"name": "widget", "cpe": "cpe:2.3:a:example:widget:1.0"},
            {"name": "bare", "version": "1.0"},
        ])),
    );
    let found = setup.scan(&["bom.json"]);
    let reasons = [
        "no_version",
        "no_ecosystem_data",
        "no_ecosystem_data",
        "distribution_package",
        "no_ecosystem_data",
        "no_identifier",
    ];
    assert_eq!(rows(&found["unchecked"], &["reason"]), reasons);
    assert_eq!(
        (
            &found["coverage"]["checked"],
            &found["coverage"]["unchecked"]
        ),
        (&json!(1), &json!(6))
    );
    assert_mentions(&found["unchecked"][1]["detail"], "sync --osv crates.io");
}

#[test]
fn a_component_with_only_a_cpe_goes_through_the_product_matcher() {
    let setup = Setup::offline();
    let cpe = |product: &str| json!({"name": product, "cpe": format!("cpe:2.3:*:*:{product}:*"), "version": "1.18.0"});
    setup.write("bom.json", sbom(json!([cpe("nginx"), cpe("nginz")])));
    let found = setup.scan(&["--demo", "bom.json"]);
    assert!(
        rows(&found["findings"], &["id", "fixed_in"]).contains(&"CVE-2021-23017 1.20.1".to_owned()),
        "{found}"
    );
    assert_eq!(
        rows(&found["unchecked"], &["package", "reason"]),
        ["nginx end_of_life", "nginz unknown_product"]
    );
}

#[test]
fn a_cpes_upgrade_is_checked_too_and_a_mere_mention_is_a_warning() {
    let setup = Setup::offline();
    let range = |from: &str, to: &str| json!({"vulnerable": true, "criteria": WIDGET, "versionStartIncluding": from, "versionEndExcluding": to});
    let flaws = [
        configured(1, vec![range("1.0", "1.0.5"), range("2.0", "2.3")]),
        configured(2, vec![range("1.0", "2.1")]),
        cve(3),
    ];
    import(&setup, 0, "cves.jsonl", json_lines(&flaws));
    setup.write(
        "bom.json",
        sbom(json!([{"name": "widget", "cpe": "cpe:2.3:a:example:widget:1.0.1"}])),
    );
    let found = setup.scan(&["bom.json"]);
    assert_eq!(column(list(&found["findings"]), "id"), ids([1, 2]));
    assert_eq!(
        rows(&found["plan"][0]["options"], &["title", "leaves"])[..2],
        [
            "Stay on the release line: 1.0.5 1",
            "Take the major version: 2.3 0"
        ]
    );
    assert_mentions(&found["warnings"], "mention widget");
}

#[test]
fn a_step_goes_to_the_lowest_clear_version_and_has_options_only_where_there_is_a_choice() {
    let flaw = |name: &str, number: u8, ranges| {
        rated(
            advisory(&format!("OSV-{name}-{number}"), "npm", name, ranges),
            "HIGH",
        )
    };
    let advisories = [
        flaw("simple", 1, "0..1.1.0 2.0.0..2.0.1"),
        flaw("simple", 2, "0..1.2.0"),
        flaw("trap", 1, "0..1.1.0"),
        flaw("trap", 2, "1.1.0..1.1.2"),
        flaw("split", 1, "0..1.4.0"),
        flaw("split", 2, "0..2.0.0"),
        flaw("zero", 1, "0..0.3.0"),
        flaw("partly", 1, "0..1.1.0"),
        flaw("partly", 2, "0.."),
        flaw("stuck", 1, "0.."),
    ];
    let found = scanned(
        &advisories,
        &[
            "simple@1.0.0",
            "trap@1.0.0",
            "split@1.0.0",
            "zero@0.2.0",
            "partly@1.0.0",
            "stuck@1.0.0",
        ],
    );
    let step = |name: &str| {
        let step = list(&found["plan"])
            .iter()
            .find(|step| step["package"] == name)
            .unwrap();
        [
            rows(&step["upgrades"], &["to"]),
            rows(&step["options"], &["number", "kind", "leaves"]),
        ]
        .concat()
        .join(", ")
    };
    assert_eq!(step("simple"), "1.2.0");
    assert_eq!(step("trap"), "1.1.2");
    assert_eq!(
        step("split"),
        "2.0.0, 1 stay_on_line 1, 2 major_upgrade 0, 3 accept 2"
    );
    assert_eq!(step("zero"), "0.3.0, 1 major_upgrade 0, 2 accept 1");
    assert_eq!(
        step("partly"),
        "1.1.0, 1 upgrade 1, 2 replace 0, 3 accept 2"
    );
    assert_eq!(step("stuck"), "null, 1 replace 0, 2 accept 1");
    // These are two of nine findings of equal weight.
    assert_eq!(found["plan"][0]["risk_removed_percent"], 22.2);
}

#[test]
fn a_purl_is_checked_like_a_product() {
    let setup = with_one_finding();
    let mut server = setup.start();
    let mut check = |arguments: Value| server.call("nvd_check_product", arguments);
    let found = check(json!({"product": "pkg:npm/leaf@1.0.0"})).ok();
    assert_eq!(
        rows(&found["items"], &["id", "verdict", "fixedIn"]),
        ["CVE-2024-0001 affected 1.0.1"]
    );
    assert_eq!(found["data"]["upgradeTo"], "1.0.1");
    let fixed = json!({"product": "pkg:npm/leaf", "version": "1.0.1"});
    assert_eq!(check(fixed.clone()).ok()["data"]["notAffected"], 1);
    for (number, verdict) in [(1, "not_affected"), (2, "unknown")] {
        assert_eq!(
            check(with(&fixed, json!({"cveId": id(number)}))).ok()["items"][0]["verdict"],
            verdict
        );
    }
    assert_mentions(
        &check(json!({"product": "pkg:npm/laef@1.0.0"})).ok()["meta"]["warnings"],
        "Check its spelling",
    );
    check(json!({"product": "pkg:pypi/leaf@1.0.0"})).error("NOT_AVAILABLE_OFFLINE");
    for (product, remedy) in [
        ("pkg:npm/leaf", "one release"),
        ("pkg:deb/debian/leaf@1-1", "backported"),
        ("pkg:npm", "no valid purl"),
    ] {
        assert_mentions(
            check(json!({"product": product})).error("INVALID_INPUT"),
            remedy,
        );
    }
}

#[test]
fn a_jar_is_not_passed_for_a_missing_or_guessed_group_or_for_being_the_sboms_subject() {
    let setup = Setup::offline();
    setup.load(&[
        advisory("OSV-1", "Maven", "org.x:leaf", "0..2"),
        advisory("OSV-2", "Maven", "org.x:leaf-core", "0..2"),
    ]);
    let components = json!([
        {"group": "org.x", "purl": "pkg:maven/leaf@1.1"}, {"purl": "pkg:maven/leaf@1.2"}, {"purl": "pkg:maven/leaf/leaf@1.3"}, {"purl": "pkg:maven/junit/junit@4"},
        {"purl": "pkg:maven/org.x.core/leaf-core@1.4"},
    ]);
    let subject = json!({"metadata": {"component": {"purl": "pkg:maven/org.x/leaf@1.0"}}});
    setup.write(
        "bom.json",
        with(&sbom(components).parse().unwrap(), subject).to_string(),
    );
    let found = setup.scan(&["bom.json"]);
    assert_eq!(rows(&found["findings"], &["version"]), ["1.0", "1.1"]);
    assert_eq!(
        rows(&found["unchecked"], &["version", "reason"]),
        [
            "1.2 no_identifier",
            "1.3 no_identifier",
            "1.4 no_identifier"
        ]
    );
}
