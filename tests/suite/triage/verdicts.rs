//! What each way of writing a range says about a version.

use super::*;

const WIDGET: &str = "example:widget";

fn judged(server: &mut Server, number: usize, version: &str, platform: &str) -> Value {
    let arguments =
        json!({"product": "widget", "version": version, "platform": platform, "cveId": id(number)});
    server.call(CHECK, arguments).ok()["items"][0].clone()
}

/// Each case is a record's own keys, and its versions with a letter for the verdict: `a`ffected,
/// `c`onditional, `u`nknown or `n`ot affected. A platform follows an `@`.
#[track_caller]
fn assert_verdicts(cases: &[(Value, &str)]) {
    let records: Vec<_> = cases
        .iter()
        .zip(1..)
        .map(|((record, _), number)| with(record, json!({"id": id(number)})))
        .collect();
    let mut server = serving(&records);
    for ((_, expected), number) in cases.iter().zip(1..) {
        for case in expected.split(", ") {
            let (asked, letter) = case.rsplit_once(' ').unwrap();
            let (version, platform) = asked.split_once('@').unwrap_or((asked, ""));
            let item = judged(&mut server, number, version, platform);
            assert_eq!(
                &text(&item["verdict"])[..1],
                letter,
                "case {number}, {asked}: {item}"
            );
        }
    }
}

fn nvd(name: &str, bounds: Value) -> Value {
    configured(1, vec![entry(&format!("{WIDGET}{name}"), bounds)])
}

#[test]
fn nvds_ranges_and_single_versions() {
    let range = |start: &str, end: &str| {
        nvd(
            "",
            json!({"versionStartIncluding": start, "versionEndExcluding": end}),
        )
    };
    assert_verdicts(&[
        (
            range("1.0.2", "1.0.2zb"),
            "1.0.1u n, 1.0.2 a, 1.0.2k a, 1.0.2zb n, 1.0.2zc n",
        ),
        (
            range("1.0", "1.8.0"),
            "1.0.0 a, 1.0-rc1 a, 1.8.0-beta10 a, 1.8 n, v1.7 a, 2019 u",
        ),
        (range("4.2.0", "4.2.8p18"), "4.2.8 a, 4.2.8p9 a, 4.2.8p18 n"),
        (
            range("1.8.0-beta2", "1.8.0-beta10"),
            "1.8.0-beta1 n, 1.8.0-beta9 a, 1.8.0 n",
        ),
        (
            range(r"12.2\(14\)", r"12.2\(20\)"),
            "12.2(15) a, 12.2(20) n",
        ),
        (range("3.0", "2.0"), "2.5 u"),
        (
            nvd(
                "",
                json!({"versionStartExcluding": "7.0", "versionEndIncluding": "7.9"}),
            ),
            "7.0 n, 7.9 a, 7.9p1 a, 7.9.1 n",
        ),
        (
            nvd(":2.0:beta9", json!({})),
            "2.0-beta9 a, 2.0.0.BETA9 a, 2.0 n, 2.0-beta8 n",
        ),
        (nvd(":7.9:p1", json!({})), "7.9p1 a, 7.9p2 n"),
        (nvd(":1.0.1", json!({})), "1.0.1 a, 1.0.1-rc2 a, 1.0.1g n"),
        (
            nvd(":1.8.0:update471", json!({})),
            "8u471 a, 1.8.0_471-b10 a, 8u481 n",
        ),
        (nvd(":2.0:-", json!({})), "2.0 a, 2.0-rc1 n"),
        (nvd("", json!({})), "0.1 a, 2019 a"),
        (nvd(":-", json!({})), "1.0 u"),
        (
            configured(
                1,
                vec![entry("example:widget:-", json!({})), below(WIDGET, "2")],
            ),
            "1.0 a, 2.0 n",
        ),
    ]);
}

#[test]
fn nvds_logic_and_platforms() {
    let platform =
        |name: &str, bounds: Value| with(&entry(name, bounds), json!({"vulnerable": false}));
    let (own, windows) = (
        json!({"cpeMatch": [below(WIDGET, "2")]}),
        json!({"cpeMatch": [platform("microsoft:windows:-", json!({}))]}),
    );
    let jdk = platform("oracle:jdk", json!({"versionStartIncluding": "9"}));
    let joined = |configuration: Value| with(&cve(1), json!({"configurations": [configuration]}));
    let on = |name| {
        joined(
            json!({"nodes": [{"operator": "AND", "cpeMatch": [below(WIDGET, "2"), platform(name, json!({}))]}]}),
        )
    };
    let on_windows = joined(json!({"operator": "AND", "nodes": [own, windows]}));
    assert_verdicts(&[
        (
            on_windows.clone(),
            "1 c, 2 n, 1@Windows 10 a, 1@ubuntu n, 1@jdk 17 c",
        ),
        (
            joined(json!({"operator": "OR", "nodes": [own, windows]})),
            "1 a, 1@linux a",
        ),
        (
            joined(json!({"nodes": [{"operator": "AND", "cpeMatch": [below(WIDGET, "2"), jdk]}]})),
            "1 c, 1@linux c, 1@jdk c, 1@linux;Java 17 a, 1@jdk 8 n",
        ),
        (
            joined(
                json!({"operator": "AND", "nodes": [own, with(&windows, json!({"negate": true}))]}),
            ),
            "1 c, 1@windows n, 1@macOS a",
        ),
        (
            joined(json!({"nodes": [with(&own, json!({"negate": true}))]})),
            "1 n, 2 a",
        ),
        (joined(json!({"negate": true, "nodes": [own]})), "1 n, 2 a"),
        (
            joined(json!({"negate": true, "operator": "AND", "nodes": [own, windows]})),
            "1 u",
        ),
        (
            joined(json!({"nodes": [{"operator": "AND", "children": [own, windows]}]})),
            "1 c",
        ),
        (
            nvd(":*:*:*:*:*:wordpress", json!({"versionEndExcluding": "2"})),
            "1 c, 1@WordPress a, 2 n",
        ),
        (
            nvd(":*:*:*:*:*:android", json!({})),
            "1@android a, 1@windows n",
        ),
        (
            configured(
                1,
                vec![below("example:other", "9"), platform(WIDGET, json!({}))],
            ),
            "1 u",
        ),
        (
            listing(&on_windows, affected_below("2")),
            "1 c, 1@windows a, 1@linux n",
        ),
        (
            listing(
                &on_windows,
                with(&affected_below("2"), json!({"platforms": ["Linux"]})),
            ),
            "1@linux a, 2@linux n, 1@macOS n",
        ),
        (on("oracle:jdk:1.8.0"), "1@jdk 8 a, 1@java 1.8 a, 1@jdk 7 n"),
        (
            on("oracle:openjdk:17.0.1"),
            "1@jdk 17 c, 1@openjdk 17.0.1 a, 1@jdk 17.0.2 n, 1@jdk 11 n",
        ),
        (
            on("canonical:ubuntu_linux:22.04"),
            "1@ubuntu 22 c, 1@ubuntu 22.04 a, 1@ubuntu 20 n",
        ),
    ]);
}

#[test]
fn an_assigners_lists() {
    let listed = |default: Value, versions: Value| {
        listing(
            &cve(1),
            json!({"defaultStatus": default, "versions": versions}),
        )
    };
    let only = |versions: Value| {
        listed(
            json!("unaffected"),
            json!([with(&json!({"status": "affected"}), versions)]),
        )
    };
    let commits = json!({"version": "a".repeat(40), "lessThan": "b".repeat(40), "versionType": "git", "status": "affected"});
    let changes = json!([{"at": "2.4", "status": "affected"}, {"at": "2.3.1", "status": "unaffected"}, {"at": "2.15", "status": "unaffected"}]);
    let backports = json!([
        {"version": "0", "lessThan": "5.0", "status": "unaffected"},
        {"version": "6.1.78", "lessThanOrEqual": "6.1.*", "status": "unaffected"},
        {"version": "7.2", "lessThanOrEqual": "*", "status": "unaffected"},
    ]);
    assert_verdicts(&[
        (
            only(json!({"version": "4.6.0", "lessThan": "4.6.8"})),
            "4.5 n, 4.6.0 a, 4.6.7 a, 4.6.8 n",
        ),
        (
            only(json!({"version": "n/a", "lessThanOrEqual": "2.5"})),
            "0.1 a, 2.5 a, 2.5.1 n",
        ),
        (
            only(json!({"version": "2.0-beta9", "lessThan": "widget-core*", "changes": changes})),
            "2.0-beta8 n, 2.3 a, 2.3.1 n, 2.4 a, 2.15 n, 9 n",
        ),
        (
            only(json!({"version": ">= 4.1.3, < 4.5.4"})),
            "4.1.2 n, 4.1.3 a, 4.5.4 n",
        ),
        (
            only(json!({"version": "1.2.x"})),
            "1.1 n, 1.2.99 a, 1.3-rc1 n",
        ),
        (
            only(json!({"version": "1.5", "lessThan": "1.5"})),
            "1.4 a, 1.5 n",
        ),
        (
            only(json!({"version": "1.0.0-4.7.1"})),
            "0.9 n, 4.0 a, 4.7.1 a, 4.7.2 n",
        ),
        (
            only(json!({"version": "1.2.3"})),
            "1.2.3-1 a, 1.2.3+build5 a, 1.2.3-rc1 n",
        ),
        (
            only(json!({"version": "2.2.6 and earlier"})),
            "2.2.6 a, 3 n",
        ),
        (
            only(json!({"version": "2.2.6 on some machines"})),
            "2.2.6 u, 3 u",
        ),
        (only(commits.clone()), "1 u"),
        (only(json!({"version": "v1.2.x"})), "1.1 n, 1.2.5 a, 1.3 n"),
        (
            listed(
                json!("affected"),
                json!([{"version": "v1.0", "lessThan": "v1.*", "status": "unaffected"}]),
            ),
            "1.5 n, 2.0 a",
        ),
        (
            listed(
                json!("unaffected"),
                json!([commits, {"version": "0", "lessThan": "5", "status": "unaffected"}]),
            ),
            "4 n, 6 u",
        ),
        (
            listed(
                json!("affected"),
                json!([{"version": "early ones", "status": "affected"}, {"version": "0", "lessThan": "5", "status": "unaffected"}]),
            ),
            "2 u, 6 a",
        ),
        (
            listed(
                json!("unaffected"),
                json!([commits, {"version": "1", "lessThan": "2", "status": "affected"}]),
            ),
            "1 a, 2 n",
        ),
        (
            listed(json!("affected"), backports),
            "4.9 n, 5.0 a, 6.1.77 a, 6.1.78 n, 6.1.200 n, 6.2 a, 7.2 n, 8 n",
        ),
        (
            listed(
                json!(null),
                json!([{"version": "1.0", "status": "affected"}]),
            ),
            "1.0.0 a, 1.1 u",
        ),
        (
            listed(
                json!("affected"),
                json!([{"version": "early ones", "status": "unaffected"}]),
            ),
            "1 u",
        ),
        (
            listing(
                &cve(1),
                with(&affected_below("2"), json!({"platforms": ["Windows"]})),
            ),
            "1 c, 1@linux n",
        ),
        (
            listing(
                &cve(1),
                with(
                    &affected_below("2"),
                    json!({"platforms": ["x64-based Systems"]}),
                ),
            ),
            "1 a",
        ),
        (
            listing(
                &nvd("", json!({"versionEndExcluding": "2"})),
                affected_below("3"),
            ),
            "1 a, 2 a, 3 n",
        ),
        (
            listing(
                &nvd("", json!({"versionEndExcluding": "2"})),
                json!({"versions": [commits]}),
            ),
            "1 a, 2 n",
        ),
        (
            listing(&nvd(":-", json!({})), affected_below("3")),
            "2 a, 3 n",
        ),
    ]);
}

#[test]
fn a_finding_shows_both_sources_and_the_fix_that_satisfies_both() {
    let mut server = serving(&[listing(
        &configured(1, vec![below(WIDGET, "2.0")]),
        affected_below("3.0"),
    )]);
    let item = judged(&mut server, 1, "2.5", "");
    let assigners = json!({"source": "psirt@example.org", "verdict": "affected", "range": "< 3.0"});
    assert_eq!(
        item["matches"],
        json!([{"source": "nvd", "verdict": "not_affected"}, assigners])
    );
    assert_eq!(
        [
            item["fixedIn"].clone(),
            judged(&mut server, 1, "1.0", "")["fixedIn"].clone()
        ],
        ["3.0", "3.0"]
    );
}

#[test]
fn the_upgrade_is_the_lowest_named_fix_outside_every_range() {
    let range = |start: &str, key: &str, end: &str| {
        entry(WIDGET, json!({"versionStartIncluding": start, key: end}))
    };
    let mut server = serving(&[
        configured(1, vec![below(WIDGET, "1.5")]),
        configured(
            2,
            vec![
                range("1.0", "versionEndIncluding", "1.6"),
                range("2.0", "versionEndExcluding", "2.1"),
            ],
        ),
        configured(3, vec![range("2.1", "versionEndExcluding", "2.2")]),
        configured(4, vec![range("3.0", "versionEndIncluding", "3.4")]),
        with(
            &configured(5, vec![entry(WIDGET, json!({}))]),
            json!({"vulnStatus": "Rejected"}),
        ),
        described(6, "A flaw in the WIDGET parser."),
        described(7, "Widgets are no concern of this one."),
    ]);
    let answer = server
        .call(CHECK, json!({"product": "widget", "version": "1.2"}))
        .ok();
    let shown: Vec<_> = list(&answer["items"])
        .iter()
        .map(|item| json!([item["id"], item["verdict"], item["fixedIn"]]))
        .collect();
    assert_eq!(
        shown,
        [
            json!([id(2), "affected", null]),
            json!([id(1), "affected", "1.5"]),
            json!([id(6), "unknown", null])
        ]
    );
    assert_eq!(
        (&answer["data"]["upgradeTo"], &answer["data"]["notAffected"]),
        (&json!("2.2"), &json!(2))
    );
    for version in [json!("3.4"), json!("2.2"), json!(null)] {
        assert!(
            server
                .call(CHECK, json!({"product": "widget", "version": version}))
                .ok()["data"]["upgradeTo"]
                .is_null()
        );
    }
    let packaged = server
        .call(
            CHECK,
            json!({"product": "widget", "version": "1:2.0-6ubuntu14.4"}),
        )
        .ok();
    assert_eq!(packaged["items"][0]["fixedIn"], "2.1");
    assert_mentions(&packaged["meta"]["warnings"], "backport");
    assert_mentions(
        &server
            .call(CHECK, json!({"product": "widget", "cveId": id(5)}))
            .ok()["meta"]["warnings"],
        "rejected",
    );
    for version in ["latest", "2.x", "2.4.*"] {
        server
            .call(CHECK, json!({"product": "widget", "version": version}))
            .error("INVALID_INPUT");
    }
}

#[test]
fn a_mistyped_score_costs_only_its_own_family() {
    let metrics = json!({"cvssMetricV40": [{"cvssData": {"baseScore": "9.8"}}], "cvssMetricV31": [score("a", "Primary", "3.1", 7.5, None)]});
    let item = judged(
        &mut serving(&[with(&nvd("", json!({})), json!({"metrics": metrics}))]),
        1,
        "1",
        "",
    );
    assert_eq!(
        (text(&item["verdict"]), &item["score"]),
        ("affected", &json!(7.5))
    );
}
