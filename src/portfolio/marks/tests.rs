//! The rules of "Decisions and statuses" in docs/portfolio.md, and the stored form of a row.

use nvd_mcp_arguments::Moment;

use super::{
    MarkTimes, Marks,
    row::{MarkRow, RowKind},
};
use crate::{
    model::{
        Gap,
        generated::records::{Mark, Step},
    },
    portfolio::runs::RunId,
    report::{
        Package, Report,
        fixtures::{package, report},
    },
};

const NEEDS_DECISION: &str = "It needs a decision among its options.";

/// Makes a version of `leaf` with the flaw A, which 1.9.0 fixes.
fn leaf(version: &str) -> Package {
    package("leaf", version)
        .with_flaw("A")
        .with_fix("1.9.0", &["A"])
}

/// Makes `leaf` with the flaw A, which only a major version fixes. It needs a decision.
fn leaf_with_options() -> Package {
    package("leaf", "1.0.0")
        .with_flaw("A")
        .with_fix("2.0.0", &["A"])
}

/// Returns the times of a day on which run-1 has not been checked again.
fn on(day: &str) -> MarkTimes {
    MarkTimes {
        now: Moment::parse(day).unwrap(),
        checked_at: Moment::default(),
    }
}

fn web(package: Package) -> Report {
    report([("web", vec![package])])
}

/// Makes the rows of marks with these values, recorded a second apart on the report's first step.
/// That report is run-1.
fn rows(report: &Report, values: &[&str]) -> Vec<MarkRow> {
    let row = |(second, value): (usize, &&str)| {
        let mark = Mark {
            value: serde_json::from_value((*value).into()).unwrap(),
            at: format!("2024-01-01T00:00:0{second}.000Z"),
            by: "ci".to_owned(),
            run_id: "run-1".to_owned(),
            ..Mark::default()
        };
        MarkRow::new(&report.steps[0], mark)
    };
    values.iter().enumerate().map(row).collect()
}

/// Returns the first step of `later`, which is run-2, after marks on the first step of `earlier`.
fn carried(earlier: &Report, values: &[&str], later: &Report) -> Step {
    Marks::new(RunId(2), on("2024-01-02"), rows(earlier, values)).apply(&later.steps[0])
}

#[track_caller]
fn check_open(step: Step, blocked_by: &[&str]) {
    assert!(step.open);
    assert_eq!(step.blocked_by, blocked_by);
}

#[test]
fn a_merged_skipped_or_accepted_step_is_closed() {
    let report = web(leaf_with_options());
    let cases: [(&[&str], bool); 7] = [
        (&["in_progress"], true),
        (&["major_upgrade"], true),
        (&["pr_opened", "merged"], false),
        (&["skipped"], false),
        (&["accept"], false),
        (&["in_progress", "accept"], false),
        (&["accept", "in_progress"], true),
    ];
    for (values, is_open) in cases {
        let step =
            Marks::new(RunId(1), on("2024-01-02"), rows(&report, values)).apply(&report.steps[0]);
        assert_eq!(step.open, is_open, "{values:?}");
    }
}

#[test]
fn a_mark_carries_over_while_the_step_has_one_of_the_same_findings() {
    let earlier = web(leaf("1.0.0"));
    let renamed = web(package("leaf", "1.1.0").with_flaw("CVE").with_alias("A"));
    let status = carried(&earlier, &["pr_opened"], &renamed).status.unwrap();
    assert!(status.carried_over);
    assert_eq!(status.new_findings, None);

    let other_flaw = web(package("leaf", "1.0.0").with_flaw("B"));
    assert_eq!(carried(&earlier, &["pr_opened"], &other_flaw).status, None);
}

#[test]
fn a_merged_step_comes_back_if_a_later_run_finds_the_same_version() {
    let earlier = web(leaf("1.0.0"));
    check_open(
        carried(&earlier, &["merged"], &earlier),
        &["It was marked merged on run-1, but this run still finds it."],
    );
    let moved = carried(&earlier, &["pr_opened", "merged"], &web(leaf("1.1.0")));
    assert_eq!(moved.status, None);
    check_open(moved, &[]);
}

#[test]
fn a_merged_step_that_is_still_found_no_longer_reads_as_merged() {
    let report = web(leaf("1.0.0"));
    let checked_again = MarkTimes {
        checked_at: Moment::parse("2024-01-02").unwrap(),
        ..on("2024-01-02")
    };
    for (run, times, expected) in [
        (1, on("2024-01-02"), ["merged", "current"]),
        (1, checked_again, ["still_found", "still_found"]),
        (2, on("2024-01-02"), ["still_found", "still_found"]),
    ] {
        let marks = Marks::new(RunId(run), times, rows(&report, &["merged"]));
        let status = marks
            .recorded_steps(&report.steps)
            .remove(0)
            .status
            .unwrap();
        assert_eq!(
            [
                status.value.to_string(),
                marks.history(&report.steps)[0].outcome.to_string()
            ],
            expected
        );
    }
}

#[test]
fn an_acceptance_without_an_end_lasts_90_days() {
    let report = web(leaf_with_options());
    let step_on =
        |day| Marks::new(RunId(1), on(day), rows(&report, &["accept"])).apply(&report.steps[0]);
    assert!(!step_on("2024-03-30").open);
    check_open(
        step_on("2024-03-31"),
        &["The acceptance by ci ended on 2024-03-31.", NEEDS_DECISION],
    );
}

#[test]
fn an_acceptance_covers_only_what_was_known_and_ends_only_by_another_decision() {
    let earlier = web(leaf_with_options());
    let clean = || package("leaf", "1.0.0");
    let in_two_services = report([("web", vec![leaf("1.1.0")]), ("api", vec![leaf("1.1.0")])]);
    let cases: [(&[&str], Report, &[bool]); 7] = [
        (&["accept", "pr_opened"], web(leaf_with_options()), &[true]),
        (
            &["accept", "major_upgrade"],
            web(leaf_with_options()),
            &[false],
        ),
        (&["accept", "withdrawn"], web(leaf_with_options()), &[false]),
        (&["skipped"], web(leaf_with_options()), &[false]),
        (
            &["accept"],
            web(clean().with_flaw("A").with_flaw("B")),
            &[true, false],
        ),
        (&["accept"], web(clean().with_exploited_flaw("A")), &[false]),
        (&["accept"], in_two_services, &[true, false]),
    ];
    for (values, later, expected) in cases {
        let acceptances =
            Marks::new(RunId(2), on("2024-01-02"), rows(&earlier, values)).acceptances();
        let covered: Vec<bool> = later
            .exposures()
            .map(|exposure| acceptances.of(&exposure).is_some())
            .collect();
        assert_eq!(covered, expected, "{values:?}");
    }
}

#[test]
fn a_stored_acceptance_of_a_finding_in_kev_holds_only_if_it_has_a_reason() {
    let report = web(package("leaf", "1.0.0").with_exploited_flaw("A"));
    let marks = Marks::new(RunId(1), on("2024-01-02"), rows(&report, &["accept"]));
    assert!(marks.apply(&report.steps[0]).open);
    assert!(
        marks
            .acceptances()
            .of(&report.exposures().next().unwrap())
            .is_none()
    );
}

#[test]
fn a_skipped_step_comes_back_with_a_new_finding_a_new_service_or_kev() {
    let earlier = web(leaf("1.0.0"));
    assert!(!carried(&earlier, &["skipped"], &earlier).open);

    let fixable = |package: Package| web(package.with_fix("1.9.0", &["A", "B"]));
    let clean = || package("leaf", "1.0.0");
    let in_two_services = report([("web", vec![leaf("1.0.0")]), ("api", vec![leaf("1.0.0")])]);
    for (later, addition) in [
        (fixable(clean().with_flaw("A").with_flaw("B")), "B"),
        (fixable(clean().with_exploited_flaw("A")), "A"),
        (in_two_services, "api"),
    ] {
        let reason = format!("It was set aside, but this is new since: {addition}.");
        check_open(carried(&earlier, &["skipped"], &later), &[&reason]);
    }
}

#[test]
fn an_accepted_step_that_gains_a_finding_needs_a_new_decision() {
    let earlier = web(leaf_with_options());
    let later = package("leaf", "1.0.0")
        .with_flaw("A")
        .with_flaw("B")
        .with_fix("2.0.0", &["A", "B"]);
    check_open(
        carried(&earlier, &["accept"], &web(later)),
        &[
            "It was set aside, but this is new since: B.",
            NEEDS_DECISION,
        ],
    );
}

#[test]
fn a_decision_takes_its_option_s_number_in_the_later_run() {
    let earlier = web(leaf_with_options());
    let later = package("leaf", "1.0.0")
        .with_flaw("A")
        .with_flaw("B")
        .with_fix("1.1.0", &["B"])
        .with_fix("2.0.0", &["A", "B"]);
    let step = carried(&earlier, &["major_upgrade"], &web(later));
    assert_eq!(step.decision.unwrap().option, Some(2));
    assert!(!step.needs_decision);
}

#[test]
fn a_status_ends_only_with_a_run_that_proves_the_fix() {
    let earlier = web(leaf("1.0.0"));
    let fixed = || web(package("leaf", "1.9.0"));
    let unpinned = web(package("leaf", "latest").with_gap(Gap::NoVersion));
    let manifest_only = web(package("package.json", "").with_gap(Gap::UnsupportedFile));
    for (between, has_ended) in [
        (fixed(), true),
        (web(leaf("1.1.0")), false),
        (fixed().with_first_service_failed(), false),
        (unpinned, false),
        (manifest_only, false),
    ] {
        let marked = || rows(&earlier, &["accept", "pr_opened"]);
        let clearing =
            Marks::new(RunId(2), on("2024-01-02"), marked()).into_clearing_rows(&between);
        let marks = Marks::new(
            RunId(3),
            on("2024-01-02"),
            marked().into_iter().chain(clearing),
        );
        let step = marks.apply(&earlier.steps[0]);
        assert_eq!(step.status.is_none(), has_ended);
        assert!(step.decision.is_some());
    }
}

const STATUS_ROW: &str = concat!(
    r#"{"kind":"status","key":"npm:leaf","title":"Upgrade leaf to 1.9.0","package":"leaf","#,
    r#""findings":[{"ids":["A"],"kev":false}],"services":["web"],"versions":["1.0.0"],"#,
    r#""mark":{"value":"pr_opened","pr_url":"https://git.example.org/1","by":"ci","#,
    r#""at":"2024-01-01T00:00:00.000Z","run_id":"run-1","carried_over":false}}"#,
);
const CLEARED_ROW: &str = concat!(
    r#"{"kind":"cleared","key":"npm:leaf","title":"Upgrade leaf to 1.9.0","package":"leaf","#,
    r#""findings":[{"ids":["A"],"kev":false}],"services":["web"],"versions":["1.0.0"],"#,
    r#""mark":{"value":"","by":"","at":"","run_id":"","carried_over":false}}"#,
);

fn stored(json: &str) -> MarkRow {
    serde_json::from_str(json).unwrap()
}

#[test]
fn a_stored_cleared_row_with_an_empty_value_is_read_and_ends_the_status() {
    assert_eq!(stored(CLEARED_ROW).kind, RowKind::Cleared);
    let report = web(leaf("1.0.0"));
    let planned = &report.steps[0];
    let before = Marks::new(RunId(1), on("2024-01-02"), [stored(STATUS_ROW)]);
    assert!(before.apply(planned).is_under_way());
    let after = Marks::new(
        RunId(3),
        on("2024-01-02"),
        [stored(STATUS_ROW), stored(CLEARED_ROW)],
    );
    assert_eq!(after.apply(planned).status, None);

    let recorded = after.recorded_steps(&[]).remove(0);
    assert_eq!(recorded.rank, None);
    assert_eq!(recorded.status.unwrap().by, "ci");
}

#[test]
fn rows_are_written_as_the_state_file_s_format_has_them() {
    let status = stored(STATUS_ROW);
    assert_eq!(serde_json::to_string(&status).unwrap(), STATUS_ROW);
    let cleared = status.into_cleared();
    assert_eq!(serde_json::to_string(&cleared).unwrap(), CLEARED_ROW);
}

#[test]
fn a_row_with_an_unknown_value_is_not_taken_for_a_blank_one() {
    let damaged = STATUS_ROW.replace("pr_opened", "pr_opene");
    assert!(serde_json::from_str::<MarkRow>(&damaged).is_err());
}
