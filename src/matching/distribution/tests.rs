//! Judges installed versions by made-up advisories.

use itertools::Itertools;
use serde_json::{Value, json};

use super::*;

/// Makes an advisory about `anvil`. Each entry is an ecosystem and a fix, which may be empty.
fn advisory(id: &str, cves: &[&str], entries: &[(&str, &str)]) -> Value {
    let entry = |(ecosystem, fix): &(&str, &str)| {
        let mut events = vec![json!({"introduced": "0"})];
        events.extend((!fix.is_empty()).then(|| json!({"fixed": fix})));
        json!({
            "package": {"ecosystem": ecosystem, "name": "anvil"},
            "ranges": [{"type": "ECOSYSTEM", "events": events}],
        })
    };
    json!({"id": id, "upstream": cves, "affected": entries.iter().map(entry).collect_vec()})
}

/// `installed` is a version, and may have a space and a module after it.
fn flaws(system: &str, installed: &str, advisories: &[Value]) -> Vec<DistributionFlaw> {
    let system = System::of_typed(system).unwrap();
    let mut words = installed.split(' ');
    let build = Build {
        name: "anvil".to_owned(),
        version: Release::installed(system.ecosystem(), words.next().unwrap()).unwrap(),
        module: words.next().map(str::to_owned),
        has_source_version: true,
    };
    let mut collector = FlawCollector::new(&system);
    for advisory in advisories {
        collector.read(
            &serde_json::from_str(&advisory.to_string()).unwrap(),
            &build,
        );
    }
    collector.into_flaws()
}

/// Compares each flaw as `ID (ADVISORIES) FIX`. A `$` marks a subscription, and a `?` a doubt.
#[track_caller]
fn check(system: &str, advisories: &[Value], cases: &[(&str, &str)]) {
    for (installed, expected) in cases {
        let describe = |flaw: &DistributionFlaw| {
            let fix = flaw.fix.as_ref().map_or("none".to_owned(), |fix| {
                let mark = if fix.needs_subscription { "$" } else { "" };
                format!("{}{mark}", fix.version.text)
            });
            let doubt = if flaw.verdict == Verdict::Unknown {
                "?"
            } else {
                ""
            };
            format!(
                "{}{doubt} ({}) {fix}",
                flaw.id,
                flaw.advisories.keys().join(" ")
            )
        };
        let found = flaws(system, installed, advisories);
        assert_eq!(
            found.iter().map(describe).join("; "),
            *expected,
            "{installed}"
        );
    }
}

#[test]
fn each_cve_is_one_flaw_whichever_bulletins_have_it() {
    let advisories = [
        advisory(
            "DSA-1",
            &["CVE-1", "CVE-2"],
            &[("Debian:12", "1-2"), ("Debian:11", "9-9")],
        ),
        advisory("DEBIAN-CVE-1", &["CVE-1"], &[("Debian:12", "1-2")]),
        advisory("DSA-2", &["CVE-2"], &[("Debian:12", "1-3")]),
        advisory("DEBIAN-CVE-3", &["CVE-3"], &[("Debian:13", "")]),
    ];
    check(
        "debian 12",
        &advisories,
        &[
            (
                "1-1",
                "CVE-1 (DEBIAN-CVE-1 DSA-1) 1-2; CVE-2 (DSA-1 DSA-2) 1-3",
            ),
            ("1-2", "CVE-2 (DSA-2) 1-3"),
            ("1-3", ""),
        ],
    );
}

#[test]
fn a_fix_that_only_a_subscription_has_says_so_and_clears_only_its_own_builds() {
    let [free, pro] = ["Ubuntu:20.04:LTS", "Ubuntu:Pro:20.04:LTS"];
    let advisories = [
        advisory("U-1", &["CVE-1"], &[(free, "")]),
        advisory("USN-1", &["CVE-1"], &[(pro, "1-1+esm2")]),
        advisory("U-2", &["CVE-2"], &[(free, "1-1"), (pro, "1-1+esm1")]),
        advisory("LSN-1", &["CVE-3"], &[(pro, "9-9")]),
    ];
    check(
        "ubuntu 20.04",
        &advisories,
        &[
            ("1-1", "CVE-1 (U-1 USN-1) 1-1+esm2$"),
            ("1-1+esm2", ""),
            ("1-2", "CVE-1 (U-1) none"),
        ],
    );
}

#[test]
fn extended_support_counts_only_on_its_point_release() {
    let advisories = [
        advisory(
            "RHSA-1",
            &["CVE-1"],
            &[("Red Hat:enterprise_linux:9::baseos", "0:1-25.el9_3")],
        ),
        advisory(
            "RHSA-2",
            &["CVE-1"],
            &[("Red Hat:rhel_eus:9.2::baseos", "0:1-18.el9_2")],
        ),
    ];
    let patched = "1-18.el9_2";
    check(
        "rhel 9.2",
        &advisories,
        &[
            ("1-17.el9_2", "CVE-1 (RHSA-1 RHSA-2) 0:1-25.el9_3"),
            (patched, ""),
        ],
    );
    check(
        "rhel 9.3",
        &advisories,
        &[(patched, "CVE-1 (RHSA-1) 0:1-25.el9_3")],
    );
}

#[test]
fn a_modules_fix_is_for_its_own_stream() {
    let fix = "18.2-1.module_el8.9.0+1+a";
    let mut named = advisory("A-1", &["CVE-1"], &[("AlmaLinux:8", fix)]);
    let unnamed = named.clone();
    named["summary"] = "Important: anvil:18 security update".into();
    let found = format!("CVE-1 (A-1) {fix}");
    check(
        "alma 8",
        &[named],
        &[
            ("16.0-1.el8", ""),
            ("16.0-1.module_el8.6.0+1+a", ""),
            ("18.0-1.module_el8.6.0+1+a", &found),
            ("17.0-1.module_el8.6.0+1+a anvil:18", &found),
            ("18.0-1.module_el8.6.0+1+a anvil:stable", ""),
        ],
    );
    let doubtful = format!("CVE-1? (A-1) {fix}");
    check(
        "alma 8",
        &[unnamed],
        &[("16.0-1.module_el8.6.0+1+a", &doubtful)],
    );
}

#[test]
fn a_range_that_starts_after_its_fix_holds_the_versions_before_the_fix() {
    let mut inverted = advisory("A-1", &["CVE-1"], &[("Alpine:v3.20", "5.26.3-r0")]);
    inverted["affected"][0]["ranges"][0]["events"][0]["introduced"] = "5.28.0".into();
    check(
        "alpine 3.20",
        &[inverted],
        &[("5.26.2-r0", "CVE-1 (A-1) 5.26.3-r0"), ("5.38.0-r0", "")],
    );
}

#[test]
fn a_flaw_is_a_notice_only_if_no_advisory_rates_it_as_harmful() {
    let rated = |id, word| {
        let mut advisory = advisory(id, &["CVE-1"], &[("Debian:12", "")]);
        advisory["affected"][0]["ecosystem_specific"] = json!({"urgency": word});
        advisory
    };
    let bug_fix = advisory("ALBA-1", &[], &[("Debian:12", "")]);
    for (advisories, expected) in [
        (
            vec![
                rated("A-1", "unimportant"),
                rated("A-2", "not yet assigned"),
            ],
            Some("unimportant"),
        ),
        (
            vec![rated("A-1", "unimportant"), rated("A-2", "high")],
            None,
        ),
        (vec![bug_fix], Some("bug fix")),
    ] {
        assert_eq!(flaws("debian 12", "1-1", &advisories)[0].notice(), expected);
    }
}
