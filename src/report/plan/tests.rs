//! The rules of "The plan" in docs/portfolio.md.

use crate::{
    model::{Verdict, generated::enums::OptionKind},
    report::{
        Package, Report,
        fixtures::{package, report},
    },
};

#[track_caller]
fn check_titles(report: &Report, expected: &[&str]) {
    let steps = report.steps.iter().map(|planned| &planned.step);
    let titles: Vec<&str> = steps.clone().map(|step| step.title.as_str()).collect();
    assert_eq!(titles, expected);
    assert!(steps.map(|step| step.rank).eq(1..=expected.len() as u64));
}

/// Checks the step for one package. An option is written as `NUMBER KIND CLEARS/LEAVES`.
#[track_caller]
fn check(package: Package, title: &str, options: &[&str]) {
    let report = report([("web", vec![package])]);
    check_titles(&report, &[title]);
    let step = &report.steps[0].step;
    let offered: Vec<String> = step
        .options
        .iter()
        .map(|option| {
            let counts = format!("{}/{}", option.clears, option.leaves);
            format!("{} {} {counts}", option.number, option.kind)
        })
        .collect();
    assert_eq!(offered, options);
    assert_eq!(step.needs_decision, !options.is_empty());
}

/// Makes `leaf` 1.0.0 with the flaws A and B.
fn leaf() -> Package {
    package("leaf", "1.0.0").with_flaw("A").with_flaw("B")
}

#[test]
fn a_version_goes_to_the_lowest_fix_that_leaves_the_fewest_findings() {
    let leaf = leaf()
        .with_fix("1.1.0", &["A"])
        .with_fix("1.2.0", &["A", "B"])
        .with_fix("1.3.0", &["A", "B"]);
    check(leaf, "Upgrade leaf to 1.2.0", &[]);
}

#[test]
fn a_fix_that_brings_in_another_advisory_is_passed_over() {
    let leaf = leaf()
        .with_fix("1.1.0", &["A", "B"])
        .introducing("C")
        .with_fix("1.2.0", &["A", "B"]);
    check(leaf, "Upgrade leaf to 1.2.0", &[]);
}

#[test]
fn leaving_the_release_line_needs_a_decision() {
    check(
        leaf()
            .with_fix("1.1.0", &["A"])
            .with_fix("2.0.0", &["A", "B"]),
        "Upgrade leaf to 2.0.0",
        &["1 stay_on_line 1/1", "2 major_upgrade 2/0", "3 accept 0/2"],
    );
    check(
        leaf().with_fix("2.0.0", &["A", "B"]),
        "Upgrade leaf to 2.0.0",
        &["1 major_upgrade 2/0", "2 accept 0/2"],
    );
}

#[test]
fn a_finding_without_a_fix_needs_a_decision() {
    check(
        leaf().with_fix("1.1.0", &["A"]),
        "Upgrade leaf to 1.1.0",
        &["1 upgrade 1/1", "2 replace 2/0", "3 accept 0/2"],
    );
    check(
        leaf(),
        "Replace leaf, or accept it: no version fixes it",
        &["1 replace 2/0", "2 accept 0/2"],
    );
}

#[test]
fn a_package_that_the_data_cannot_judge_is_to_be_reviewed() {
    let mut leaf = package("leaf", "1.0.0").with_flaw("A");
    leaf.flaws[0].finding.verdict = Verdict::Unknown;
    check(
        leaf,
        "Review leaf: the data cannot tell whether it is affected",
        &["1 replace 1/0", "2 accept 0/1"],
    );
}

#[test]
fn a_notice_alone_is_not_worth_leaving_the_release_line() {
    let leaf = package("leaf", "1.0.0")
        .with_flaw("A")
        .with_notice("N")
        .with_fix("1.1.0", &["A"])
        .with_fix("2.0.0", &["A", "N"]);
    check(leaf, "Upgrade leaf to 1.1.0", &[]);
}

#[test]
fn a_suppressed_finding_and_a_notice_without_a_fix_have_no_step() {
    let packages = vec![
        package("leaf", "1.0.0").with_flaw("A"),
        package("old", "1.0.0").with_notice("N"),
    ];
    let report = report([("web", packages)]).with_first_flaw_suppressed();
    check_titles(&report, &[]);
}

#[test]
fn an_exploited_finding_ranks_first_and_risk_is_weighted_by_priority() {
    let packages = [
        package("a", "1.0.0").with_flaw("A"),
        package("b", "1.0.0").with_critical_flaw("A"),
        package("c", "1.0.0").with_exploited_flaw("A"),
    ];
    let fixable = packages.map(|package| package.with_fix("1.0.1", &["A"]));
    let report = report([("web", fixable.into())]);
    check_titles(
        &report,
        &[
            "Upgrade c to 1.0.1",
            "Upgrade b to 1.0.1",
            "Upgrade a to 1.0.1",
        ],
    );
    let shares: Vec<f64> = report
        .steps
        .iter()
        .map(|planned| planned.step.risk_removed_percent)
        .collect();
    assert_eq!(report.risk(), 100 + 20 + 5);
    assert_eq!(shares, [80.0, 16.0, 4.0]);
}

#[test]
fn one_step_covers_every_version_in_every_service() {
    let version = |from, to| package("leaf", from).with_flaw("A").with_fix(to, &["A"]);
    let report = report([
        ("web", vec![version("10.0.0", "10.0.1")]),
        ("api", vec![version("9.0.0", "9.0.1")]),
        ("jobs", vec![version("9.0.0", "9.0.1")]),
    ]);
    check_titles(&report, &["Upgrade leaf to 9.0.1, 10.0.1"]);
    let step = &report.steps[0].step;
    assert_eq!(step.finding_ids, ["A"]);
    assert_eq!(step.service_count, 3);
    assert_eq!(step.removes.findings, 3);
    assert_eq!(step.upgrades[0].service_count, 2);
}

#[test]
fn a_step_follows_the_decision_to_stay_on_the_release_line() {
    let leaf = leaf()
        .with_fix("1.1.0", &["A"])
        .with_fix("2.0.0", &["A", "B"]);
    let report = report([("web", vec![leaf])]);
    let planned = &report.steps[0];
    let staying = planned.step_under(Some(OptionKind::StayOnLine));
    assert_eq!(staying.title, "Upgrade leaf to 1.1.0");
    assert_eq!(staying.risk_removed_percent, 50.0);
    assert_eq!(staying.upgrades[0].left_open, Some(vec!["B".to_owned()]));
    assert_eq!(planned.step_under(Some(OptionKind::Accept)), planned.step);
}
