//! Which CVEs a check finds, and the verdicts that it gives them.

use serde_json::{Value, json};

use super::{
    memory::{MemoryIndex, name},
    records::{below, by_assigner, by_nvd, merged, with_matches},
};
use crate::{
    matching::{InstalledVersion, Platforms, ProductQuery, check},
    model::{
        Verdict::{self, Affected, Conditional, NotAffected, Unknown},
        nvd::Record,
    },
};

const ANVIL: &str = "acme:anvil";

fn about_anvil(version: &str, platforms: &str) -> ProductQuery {
    ProductQuery::new(
        name(ANVIL),
        InstalledVersion::parse(version),
        Platforms::new(platforms),
    )
}

/// Checks the verdict that one record gives a version of Anvil.
fn check_verdict(record: &Value, version: &str, platforms: &str, expected: Verdict) {
    let index = MemoryIndex::of([record.clone()]);
    let checked = check(&index, &about_anvil(version, platforms)).unwrap();
    let verdicts: Vec<Verdict> = checked.judged.iter().map(|cve| cve.verdict).collect();
    assert_eq!(
        verdicts,
        [expected],
        "{version} on {platforms:?} in {record}"
    );
}

fn only_on_windows() -> Value {
    let windows = json!({"vulnerable": false, "criteria": "cpe:2.3:o:microsoft:windows:-"});
    let nodes = json!([{"cpeMatch": [below(ANVIL, "2.0")]}, {"cpeMatch": [windows]}]);
    json!({"configurations": [{"operator": "AND", "nodes": nodes}]})
}

#[test]
fn a_version_is_affected_if_either_source_has_it() {
    let both = merged(by_nvd(ANVIL), by_assigner("Acme", "Anvil"));
    for (version, expected) in [
        ("1.9", Affected),
        ("2.5", Affected),
        ("3.0", NotAffected),
        ("", Unknown),
    ] {
        check_verdict(&both, version, "", expected);
    }
}

#[test]
fn a_node_under_and_is_a_condition_that_an_assigners_silence_does_not_lift() {
    let with_assigner = merged(only_on_windows(), by_assigner("Acme", "Anvil"));
    for record in [only_on_windows(), with_assigner] {
        check_verdict(&record, "1.0", "", Conditional);
        check_verdict(&record, "1.0", "windows", Affected);
        check_verdict(&record, "1.0", "ubuntu", NotAffected);
    }
}

#[test]
fn a_flaw_on_every_desktop_system_needs_none() {
    let on = |fixed, systems: &[&str]| {
        let criteria = systems.iter().map(|system| format!("cpe:2.3:o:{system}:-"));
        let systems: Vec<Value> = criteria
            .map(|text| json!({"vulnerable": false, "criteria": text}))
            .collect();
        json!({"operator": "AND", "nodes": [{"cpeMatch": [below(ANVIL, fixed)]}, {"cpeMatch": systems}]})
    };
    let record = json!({"configurations": [
        on("2.0.2", &["microsoft:windows", "apple:macos"]),
        on("2.0.1", &["linux:linux_kernel"]),
    ]});
    check_verdict(&record, "2.0.0", "", Affected);
    check_verdict(&record, "2.0.1", "", Conditional);
    check_verdict(&record, "2.0.0", "freebsd", NotAffected);
}

#[test]
fn an_edition_that_is_not_named_is_a_condition_where_it_matters() {
    let of_edition = |edition, fixed| {
        let mut cpe_match = below(ANVIL, fixed);
        cpe_match["criteria"] = format!("cpe:2.3:a:{ANVIL}:*:*:*:*:{edition}").into();
        cpe_match
    };
    let two_editions = with_matches(&[of_edition("lts", "2.4.3"), of_edition("-", "2.6")]);
    check_verdict(&two_editions, "2.4.2", "", Affected);
    check_verdict(&two_editions, "2.4.3", "", Conditional);
    check_verdict(&two_editions, "2.4.3 LTS", "", NotAffected);
    check_verdict(
        &with_matches(&[of_edition("enterprise", "2")]),
        "1",
        "",
        Conditional,
    );
    check_verdict(&with_matches(&[of_edition("free", "2")]), "1", "", Affected);
}

#[test]
fn a_hotfix_is_not_the_release_that_it_fixes() {
    let release = json!({"vulnerable": true, "criteria": "cpe:2.3:o:acme:anvil:10.2.9:-"});
    let record = with_matches(&[release]);
    check_verdict(&record, "10.2.9", "", Affected);
    check_verdict(&record, "10.2.9-1", "", Affected);
    check_verdict(&record, "10.2.9-h1", "", NotAffected);
}

#[test]
fn the_upgrade_of_windows_stays_in_its_release() {
    const SERVER: &str = "microsoft:windows_server_2022";
    // The first CVE has no end, and so says nothing of builds.
    let fixed_in = |version| with_matches(&[below(SERVER, version)]);
    let index = MemoryIndex::of(["*", "10.0.20348.900", "10.0.22631.5"].map(fixed_in));
    let installed = InstalledVersion::parse("20348.100");
    let question = ProductQuery::new(name("Windows Server"), installed, Platforms::default());
    let checked = check(&index, &question).unwrap();
    let verdicts: Vec<Verdict> = checked.judged.iter().map(|cve| cve.verdict).collect();
    assert_eq!(verdicts, [Affected, Conditional, Unknown]);
    assert_eq!(checked.upgrade_to.as_deref(), Some("10.0.20348.900"));
}

#[test]
fn a_build_of_windows_has_the_cves_that_name_only_its_release() {
    let of_release = |name| {
        with_matches(&[
            json!({"vulnerable": true, "criteria": format!("cpe:2.3:o:microsoft:{name}")}),
        ])
    };
    let fixed_in_build = with_matches(&[below("microsoft:windows_10_1809", "10.0.17763.900")]);
    let index = MemoryIndex::of([
        of_release("windows_10:1809"),
        of_release("windows_10:20h2"),
        fixed_in_build,
    ]);
    for (version, expected) in [
        ("10.0.17763.1000", [Conditional, NotAffected, NotAffected]),
        ("1809", [Affected, Unknown, NotAffected]),
    ] {
        let installed = InstalledVersion::parse(version);
        let question = ProductQuery::new(name("Windows 10"), installed, Platforms::default());
        let judged = check(&index, &question).unwrap().judged;
        assert_eq!(
            Vec::from_iter(judged.iter().map(|cve| cve.verdict)),
            expected,
            "{version}"
        );
    }
}

#[test]
fn negation_inverts_one_range_and_leaves_a_combination_unknown() {
    let mut one_range = by_nvd(ANVIL);
    one_range["configurations"][0]["nodes"][0]["negate"] = true.into();
    check_verdict(&one_range, "1.0", "", NotAffected);
    check_verdict(&one_range, "2.0", "", Affected);
    let mut combination = only_on_windows();
    combination["configurations"][0]["negate"] = true.into();
    check_verdict(&combination, "1.0", "", Unknown);
}

#[test]
fn a_record_that_is_partly_unreadable_clears_no_version() {
    let damaged = merged(by_nvd(ANVIL), json!({"affected": 7}));
    check_verdict(&damaged, "1.0", "", Affected);
    check_verdict(&damaged, "2.0", "", Unknown);
}

#[test]
fn a_cve_that_only_comes_close_to_the_name_is_unknown_and_says_why() {
    let mut repackaged = by_assigner("Red Hat", "Enterprise Linux 9");
    repackaged["affected"][0]["affectedData"][0]["packageName"] = "anvil".into();
    let mention = json!({"descriptions": [{"lang": "en", "value": "A flaw in Anvil."}]});
    for (record, reason) in [
        (repackaged, "only a distribution's package"),
        (by_assigner("Acme", "Anvil Cloud"), "may be this one"),
        (by_assigner("Wile E.", "Anvil"), "may be this one"),
        (mention, "its description mentions"),
    ] {
        let index = MemoryIndex::of([by_nvd(ANVIL), record]);
        let checked = check(&index, &about_anvil("9.0", "")).unwrap();
        let explanation = checked.judged[0].explain(None);
        assert_eq!(checked.judged[0].verdict, Unknown, "{reason}");
        assert!(explanation.reason.unwrap().contains(reason), "{reason}");
    }
}

#[test]
fn a_named_cve_about_another_product_is_unknown() {
    let question = ProductQuery {
        only: Some(Record::new(&by_nvd("globex:forge").to_string())),
        ..about_anvil("1.0", "")
    };
    let checked = check(&MemoryIndex::of([by_nvd(ANVIL)]), &question).unwrap();
    assert_eq!(checked.judged[0].verdict, Unknown);
}

#[test]
fn the_upgrade_avoids_a_cve_that_only_later_versions_have() {
    let mut later = below(ANVIL, "2.1");
    later["versionStartIncluding"] = "2.0".into();
    let index = MemoryIndex::of([by_nvd(ANVIL), with_matches(&[later])]);
    let question = about_anvil("1.0", "");
    let checked = check(&index, &question).unwrap();
    let explanation = checked.judged[0].explain(question.installed.as_ref());
    assert_eq!(explanation.fixed_in.as_deref(), Some("2.0"));
    assert_eq!(checked.upgrade_to.as_deref(), Some("2.1"));
}

#[test]
fn every_one_of_many_records_is_judged_once_except_the_rejected() {
    let mut records = vec![by_nvd(ANVIL); 1100];
    records[600]["vulnStatus"] = "Rejected".into();
    let checked = check(&MemoryIndex::of(records), &about_anvil("1.0", "")).unwrap();
    assert_eq!(checked.judged.len(), 1099);
    assert!(
        checked
            .judged
            .is_sorted_by(|first, second| first.id > second.id)
    );
}

#[test]
fn a_record_that_cannot_be_unpacked_fails_the_check() {
    for count in [1, 100] {
        let mut index = MemoryIndex::of(vec![by_nvd(ANVIL); count]);
        index.records[count - 1] = vec![0xff];
        assert!(check(&index, &about_anvil("1.0", "")).is_err());
    }
}
