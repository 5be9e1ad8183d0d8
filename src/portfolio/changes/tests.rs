//! The table of `portfolio_changes` in docs/portfolio.md.

use super::between;
use crate::{
    model::Gap,
    report::{
        Package, Report,
        fixtures::{package, report},
    },
};

/// Checks the changes, each written as `KIND CAUSE ID SERVICES`.
#[track_caller]
fn check(before: Report, after: Report, expected: &[&str]) {
    let changes: Vec<String> = between(&before, &after)
        .iter()
        .map(|change| {
            let services = change.services.join(",");
            format!(
                "{} {} {} {services}",
                change.change, change.cause, change.id
            )
        })
        .collect();
    assert_eq!(changes, expected);
}

fn leaf() -> Package {
    package("leaf", "1.0.0")
}

/// Makes a report whose one service, `web`, has this one package.
fn web(package: Package) -> Report {
    report([("web", vec![package])])
}

fn flawed() -> Report {
    web(leaf().with_flaw("A"))
}

fn empty() -> Report {
    report([("web", vec![])])
}

#[test]
fn a_new_finding_has_its_cause() {
    let other_version = web(package("leaf", "0.9.0"));
    let unchecked = web(leaf().with_gap(Gap::NoEcosystemData));
    let suppressed = flawed().with_first_flaw_suppressed();
    check(web(leaf()), flawed(), &["new new_advisory A web"]);
    check(empty(), flawed(), &["new inventory_changed A web"]);
    check(other_version, flawed(), &["new inventory_changed A web"]);
    check(report([]), flawed(), &["new service_added A web"]);
    check(unchecked, flawed(), &["new coverage_changed A web"]);
    check(suppressed, flawed(), &["new vex A web"]);
}

#[test]
fn a_finding_that_is_gone_has_its_cause() {
    let upgraded = web(package("leaf", "1.0.1"));
    let suppressed = flawed().with_first_flaw_suppressed();
    check(flawed(), upgraded, &["gone inventory_changed A web"]);
    check(flawed(), web(leaf()), &["gone advisory_changed A web"]);
    check(flawed(), report([]), &["gone service_removed A web"]);
    check(flawed(), suppressed, &["gone vex A web"]);
}

#[test]
fn what_can_no_longer_be_checked_is_unverified_and_not_gone() {
    let unpinned = web(package("leaf", "latest").with_gap(Gap::NoVersion));
    let failed = empty().with_first_service_failed();
    let mut manifest_only = empty();
    manifest_only.services[0].inputs[0].path = "web/package.json".to_owned();
    manifest_only.services[0].inputs[0].format = None;
    for after in [unpinned, failed, manifest_only] {
        check(flawed(), after, &["unverified coverage_changed A web"]);
    }
}

#[test]
fn a_finding_that_enters_kev_is_escalated() {
    let exploited = || web(leaf().with_exploited_flaw("A"));
    check(flawed(), exploited(), &["escalated advisory_changed A web"]);
    check(exploited(), exploited(), &[]);
}

#[test]
fn another_affected_version_a_new_id_and_a_notice_are_no_change() {
    check(flawed(), web(package("leaf", "1.0.1").with_flaw("A")), &[]);
    check(flawed(), web(leaf().with_flaw("CVE").with_alias("A")), &[]);
    check(web(leaf()), web(leaf().with_notice("N")), &[]);
}

#[test]
fn new_findings_come_first_then_the_riskiest_and_then_the_causes_by_name() {
    let before = report([
        ("api", vec![leaf()]),
        ("jobs", vec![leaf()]),
        (
            "web",
            vec![package("old", "1.0.0").with_exploited_flaw("C")],
        ),
    ]);
    let twice_flawed = || vec![leaf().with_flaw("A").with_critical_flaw("B")];
    let after = report([
        ("api", twice_flawed()),
        ("jobs", twice_flawed()),
        ("web", twice_flawed()),
    ]);
    let expected = [
        "new inventory_changed B web",
        "new new_advisory B api,jobs",
        "new inventory_changed A web",
        "new new_advisory A api,jobs",
        "gone inventory_changed C web",
    ];
    check(before, after, &expected);
}
