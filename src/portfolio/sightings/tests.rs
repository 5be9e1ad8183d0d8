//! The rules of "Owners and time" and "Notifications" in the manual.

use nvd_mcp_arguments::DAY_MS;

use super::*;
use crate::report::{
    Acceptances, Schedule,
    fixtures::{package, report},
};

fn web(package: Package) -> Report {
    report([("web", vec![package])])
}

/// Makes a version of `leaf` with the flaw A, whose priority is medium and which has no fix.
fn leaf(version: &str) -> Package {
    package("leaf", version).with_flaw("A")
}

/// Takes a service through runs, each on its day. Describes the last: its news, its fixes, and the days on which its
/// findings were first seen.
fn follow(runs: impl IntoIterator<Item = (i64, Report)>) -> String {
    let day_of = |moment: Moment| moment.millis() / DAY_MS;
    let mut sightings = Vec::new();
    let mut described = String::new();
    for (day, mut report) in runs {
        let standing = Standing {
            at: Moment::from_millis(day * DAY_MS),
            schedule: Schedule::default(),
            services: Default::default(),
            acceptances: Acceptances::default(),
        };
        date_findings(
            &mut report.services[0],
            &[0],
            &report.packages,
            &sightings,
            standing.at,
        );
        let comparison = compare(&report, &report.services[0], &[0], &sightings, &standing);
        let news = Vec::from_iter(comparison.news.iter().map(|(news, _)| news));
        let fixes = Vec::from_iter(
            comparison
                .fixes
                .iter()
                .map(|fix| (day_of(fix.first_seen), fix.was_in_time)),
        );
        let dates = Vec::from_iter(
            report
                .exposures()
                .filter_map(|exposure| exposure.first_seen())
                .map(day_of),
        );
        described = format!("{news:?} {fixes:?} {dates:?}");
        sightings = comparison.sightings;
    }
    described
}

#[test]
fn each_change_of_a_finding_is_news_once() {
    let clean = || package("leaf", "1.0.0");
    type Change = fn(Package) -> Package;
    let cases: [(Change, i64, &str); 7] = [
        (|clean| clean.with_flaw("A"), 5, "[] [] [1]"),
        (
            |clean| clean.with_flaw("CVE").with_alias("A"),
            5,
            "[] [] [1]",
        ),
        (
            |clean| clean.with_flaw("A").with_flaw("B"),
            5,
            "[New] [] [1, 5]",
        ),
        (
            |clean| clean.with_exploited_flaw("A"),
            5,
            "[EnteredKev] [] [1]",
        ),
        (
            |clean| clean.with_critical_flaw("A"),
            5,
            "[RaisedFrom(Medium)] [] [1]",
        ),
        (
            |clean| clean.with_flaw("A").with_fix("1.1.0", &["A"]),
            5,
            "[FixAvailable] [] [1]",
        ),
        (|clean| clean.with_flaw("A"), 92, "[Overdue] [] [1]"),
    ];
    for (change, day, expected) in cases {
        let runs = || vec![(1, web(leaf("1.0.0"))), (day, web(change(clean())))];
        assert_eq!(follow(runs()), expected);
        let once_more = runs().into_iter().chain([(day + 1, web(change(clean())))]);
        assert!(follow(once_more).starts_with("[] "), "{expected}");
    }
    assert_eq!(
        follow([(1, web(leaf("1.0.0"))), (91, web(leaf("1.1.0")))]),
        "[] [] [1]"
    );
}

#[test]
fn only_an_upgrade_or_a_removal_is_a_fix() {
    for (day, later, expected) in [
        (91, package("leaf", "2.0.0"), "[] [(1, true)] []"),
        (92, package("other", "1.0.0"), "[] [(1, false)] []"),
        (5, package("leaf", "1.0.0"), "[] [] []"),
    ] {
        assert_eq!(
            follow([(1, web(leaf("1.0.0"))), (day, web(later))]),
            expected
        );
    }
    let comes_back = [
        (1, web(leaf("1.0.0"))),
        (2, web(package("leaf", "2.0.0"))),
        (3, web(leaf("1.0.0"))),
    ];
    assert_eq!(follow(comes_back), "[New] [] [3]");
}

#[test]
fn a_finding_that_could_not_be_seen_for_a_while_is_neither_fixed_nor_new() {
    let hiding: [fn() -> Report; 2] = [
        || web(package("other", "1.0.0")).with_first_service_failed(),
        || web(package("leaf", "latest").with_gap(Gap::NoVersion)),
    ];
    for hidden in hiding {
        assert_eq!(follow([(1, web(leaf("1.0.0"))), (2, hidden())]), "[] [] []");
        assert_eq!(
            follow([
                (1, web(leaf("1.0.0"))),
                (2, hidden()),
                (3, web(leaf("1.0.0")))
            ]),
            "[] [] [1]"
        );
    }
}

#[test]
fn a_finding_that_a_statement_no_longer_suppresses_is_news_and_keeps_its_age() {
    let suppressed = || web(leaf("1.0.0")).with_first_flaw_suppressed();
    assert_eq!(follow([(1, suppressed())]), "[] [] [1]");
    assert_eq!(
        follow([(1, suppressed()), (2, web(leaf("1.0.0")))]),
        "[New] [] [1]"
    );
}
