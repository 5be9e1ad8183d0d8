//! What is made of CVEs that have nothing but a description.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    memory::{MemoryIndex, name},
    records::{by_nvd, described, merged},
};
use crate::{
    matching::{CheckedProduct, InstalledVersion, Platforms, ProductQuery, SetAside, check},
    model::Verdict,
};

fn check_anvil(records: Vec<Value>, version: &str) -> CheckedProduct {
    let installed = InstalledVersion::parse(version);
    let question = ProductQuery::new(name("acme:anvil"), installed, Platforms::default());
    check(&MemoryIndex::of(records), &question).unwrap()
}

/// `expected` has versions, each with a letter: `a`ffected, `n`ot affected, `u`nknown, or `s`et
/// aside.
#[track_caller]
fn assert_verdicts(description: &str, expected: &str) {
    for case in expected.split(", ") {
        let (version, letter) = case.split_once(' ').unwrap();
        let checked = check_anvil(vec![described(description), by_nvd("acme:anvil")], version);
        let cve = checked
            .judged
            .iter()
            .find(|cve| cve.id.ends_with("0000"))
            .unwrap();
        let found = match cve.set_aside {
            Some(_) => "s".to_owned(),
            None => cve.verdict.to_string()[..1].to_owned(),
        };
        assert_eq!(found, letter, "{version} in {description}");
    }
}

#[test]
fn versions_after_the_name_are_the_products() {
    assert_verdicts(
        "In Anvil before 2.4.1, a user can crash it.",
        "2.4 a, 2.4.1 n",
    );
    assert_verdicts("Acme Anvil 2.3 and earlier allows XSS.", "2.3 a, 2.4 n");
    assert_verdicts(
        "Anvil v2.7.0 was discovered to contain a flaw.",
        "2.7 a, 2.6 u, 2.8 u",
    );
    assert_verdicts(
        "XSS in Acme Anvil.This issue affects Anvil: from n/a through 2.0.1.",
        "2 a, 3 n",
    );
    assert_verdicts(
        "Anvil 1.x before 1.9.5 and 3.x before 3.1.2 leaks memory.",
        "1.9.4 a, 1.9.5 n, 2.0 u, 3.1 a, 4.0 n",
    );
    assert_verdicts(
        "It is fixed in Magnet 9.1, Anvil 3.2 and Anvil 2.8.1.",
        "2.8.1 n, 3.1 a, 5 n",
    );
}

#[test]
fn versions_without_a_name_are_those_of_what_the_description_is_about() {
    assert_verdicts(
        "The Anvil plugin for WordPress is vulnerable to XSS in all versions up to, and including, 3.1.",
        "3.1 a, 3.1.1 u, 3.2 n",
    );
    assert_verdicts(
        "Anvil is a build tool. Prior to version 1.2.5, it leaks. This was introduced in 1.1.",
        "1.0 u, 1.2 a, 1.2.5 n",
    );
    assert_verdicts(
        "Anvil is a build tool. Version 2.0.1 contains a patch.",
        "2.0 a, 2.0.1 n",
    );
    assert_verdicts(
        "Magnet is a tool written in Anvil. Prior to 1.2.5, it leaks.",
        "1.0 u, 2.0 u",
    );
}

#[test]
fn the_usual_turns_of_assigners_are_understood() {
    assert_verdicts(
        "acme/anvil parses forms. It is patched in version(s) 1.4.1.",
        "1.4 a, 1.4.1 n",
    );
    assert_verdicts(
        "The Heavy Object SDK (aka anvil) v. 1.2 and earlier leaks.",
        "1.2 a, 1.3 n",
    );
    assert_verdicts(
        "This issue affects Anvil – Forms, Polls: from n/a through 1.5.",
        "1 a, 2 n",
    );
    assert_verdicts(
        "Anvil 22.x through 24.x before 24.2 leaks.",
        "21 u, 23 a, 24.1 a, 24.2 n",
    );
    assert_verdicts(
        "Anvil before 0.10.0 leaks. Version 0.10.0 escapes its output.",
        "0.10 n",
    );
    assert_verdicts(
        "Vulnerability in the Acme Anvil product. Supported versions that are affected are 11.0.24 and 17.0.12.",
        "17.0.9 a, 17.0.12 a",
    );
}

#[test]
fn versions_that_may_be_anothers_decide_nothing() {
    assert_verdicts(
        "Anvil is a tool. Prior to 2.0 of the Magnet gem, it leaks.",
        "1.0 u, 3.0 u",
    );
    assert_verdicts("Anvil Anonymizer before 2.0 leaks.", "1.0 u, 3.0 u");
    assert_verdicts("Globex Anvil before 2.0 leaks.", "1.0 u, 3.0 u");
    assert_verdicts(
        "Anvil leaks. Versions before 2.0 are not affected.",
        "1.0 u, 3.0 u",
    );
    assert_verdicts("Anvil leaks, as the issue was not fixed in 2.0.", "2.0 u");
    assert_verdicts(
        "Anvil before 1.5 leaks, and so does the branch 2.1 there.",
        "1.5 n, 2.2 u",
    );
    assert_verdicts(
        "In Anvil, the following vulnerability has been resolved: it worked in versions before 5.1.",
        "5.0 u, 6.0 u",
    );
}

#[test]
fn what_may_reach_later_versions_keeps_them_from_being_cleared() {
    assert_verdicts(
        "Anvil 1.2.5 and earlier, and 2.0.0 and later, allows XSS.",
        "1.2.6 n, 2.1 u",
    );
    assert_verdicts(
        "Anvil through 1.5 allows XSS. The vendor has not released a fix.",
        "1.6 u",
    );
    assert_verdicts(
        "Anvil before 2.4.1 allows XSS. So do 3.0 through 3.2, but 4.0 is not affected.",
        "2.4.2 n, 3.1 u",
    );
    assert_verdicts(
        "A flaw in the upgrade function of Anvil 2.4.1 allows XSS.",
        "2.4.1 a, 2.5 u",
    );
}

#[test]
fn a_name_that_is_only_a_host_is_set_aside() {
    assert_verdicts(
        "The Magnet plugin for Anvil before 2.0 allows XSS.",
        "1.0 s",
    );
    assert_verdicts("Magnet 1.0 on Anvil allows XSS.", "1.0 s");
}

fn count(checked: &CheckedProduct, set_aside: Option<SetAside>) -> usize {
    let unknown = checked
        .judged
        .iter()
        .filter(|cve| cve.verdict == Verdict::Unknown);
    unknown.filter(|cve| cve.set_aside == set_aside).count()
}

#[test]
fn a_word_that_descriptions_use_for_much_else_counts_only_as_their_subject() {
    let mut records = vec![described("A flaw in Magnet lets users read index.anvil files."); 40];
    records.extend([described("Anvil has a flaw."), by_nvd("acme:anvil")]);
    let checked = check_anvil(records, "9.0");
    assert_eq!(count(&checked, Some(SetAside::InPassing)), 40);
    assert_eq!(count(&checked, None), 1);
}

#[test]
fn of_many_vague_cves_the_riskiest_and_the_most_severe_are_listed() {
    let scored = |score: f64, ssvc: Value| {
        let metrics = json!({"cvssMetricV31": [{"cvssData": {"baseScore": score, "baseSeverity": "HIGH", "vectorString": "CVSS:3.1/AV:N"}}], "ssvcV203": ssvc});
        merged(described("Anvil has a flaw."), json!({"metrics": metrics}))
    };
    let proof =
        json!([{"ssvcData": {"options": [{"exploitation": "poc"}, {"automatable": "yes"}]}}]);
    let mut records = vec![
        scored(8.0, json!([])),
        scored(7.0, json!([])),
        by_nvd("acme:anvil"),
    ];
    records.extend(vec![scored(5.0, proof); 30]);
    let checked = check_anvil(records, "9.0");
    assert_eq!(count(&checked, None), 21);
    assert_eq!(count(&checked, Some(SetAside::Surplus)), 11);
    let most_severe = checked
        .judged
        .iter()
        .find(|cve| cve.risk.score == Some(8.0));
    assert_eq!(most_severe.unwrap().set_aside, None);
}

#[test]
fn a_cve_without_versions_from_long_before_the_release_is_set_aside_unless_it_is_exploited() {
    let of_year = |record, year| {
        merged(
            record,
            json!({"published": format!("{year}-01-01T00:00:00")}),
        )
    };
    let mention = |year| of_year(described("Anvil has a flaw."), year);
    let exploited = merged(mention(2005), json!({"cisaExploitAdd": "2022-01-01"}));
    let records = vec![
        of_year(by_nvd("acme:anvil"), 2025),
        mention(2005),
        mention(2022),
        exploited,
    ];
    let after_the_fix = check_anvil(records.clone(), "2.0");
    assert_eq!(count(&after_the_fix, Some(SetAside::Outdated)), 1);
    assert_eq!(count(&after_the_fix, None), 2);
    assert_eq!(count(&check_anvil(records, "1.0"), None), 3);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_as_a_description_a_name_or_a_version_loses_the_cve(
        text in "((Anvil|Acme|before|from|and|to|of|the|for|plugin|aka|fixed in|earlier|update|v|\
            [012]|[.x*]|99999999999999999999|[-–,:()/<=é+])[ ]?){0,24}"
    ) {
        let versions = json!([{"version": text, "status": "affected"}, {"version": "0", "lessThan": text}]);
        let entries = json!([{"vendor": "Acme", "product": "Anvil", "versions": versions}, {"vendor": text, "product": text}]);
        let listed = merged(described(&text), json!({"affected": [{"affectedData": entries}]}));
        let checked = check_anvil(vec![listed, described(&format!("Anvil {text}"))], "1.0.1");
        prop_assert_eq!(checked.judged.len(), 2);
    }
}
