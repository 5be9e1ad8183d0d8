//! The verdicts of one entry by itself.

use serde_json::{Value, json};

use super::*;
use crate::model::Verdict::{self, Affected, Conditional, NotAffected, Unknown};

/// Checks the verdict on a version, for a user who has named no platform.
fn check(product: Value, version: &str, expected: Verdict) {
    let json = product.to_string();
    let product = serde_json::from_str(&json).unwrap();
    let entry = AssignerEntry::new("", &product, &Platforms::default());
    let installed = InstalledVersion::parse(version);
    assert_eq!(
        entry.verdict_alone(installed.as_ref()),
        expected,
        "{version} in {json}"
    );
}

fn span(status: &str, version: &str, less_than: &str) -> Value {
    json!({"status": status, "version": version, "lessThan": less_than})
}

fn list(default_status: &str, versions: &[&Value]) -> Value {
    json!({"defaultStatus": default_status, "versions": versions})
}

#[test]
fn the_first_range_with_the_version_decides_and_else_the_default() {
    let affected = span("affected", "1.0", "2.0");
    let fixed = span("unaffected", "1.5", "1.6");
    check(list("unaffected", &[&affected, &fixed]), "1.5", Affected);
    check(list("unaffected", &[&fixed, &affected]), "1.5", NotAffected);
    check(list("unaffected", &[&affected]), "2.0", NotAffected);
    check(list("affected", &[&fixed]), "2.0", Affected);
}

#[test]
fn a_version_past_the_fix_is_clear_whatever_the_default() {
    let lines = [
        span("affected", "8.2", "8.2.31"),
        span("affected", "8.4", "8.4.21"),
    ];
    for (default_status, unlisted) in [(json!(null), Unknown), (json!("affected"), Affected)] {
        let product = json!({"defaultStatus": default_status, "versions": lines});
        for (version, expected) in [
            ("8.2.30", Affected),
            ("8.2.31", NotAffected),
            ("8.2.40", NotAffected),
            ("9.0", NotAffected),
            // These lines may be missing only because they are no longer supported.
            ("8.1.5", unlisted),
            ("8.3.5", unlisted),
        ] {
            check(product.clone(), version, expected);
        }
    }
}

#[test]
fn a_version_after_the_last_affected_one_is_clear_only_if_no_default_says_otherwise() {
    let through = json!({"status": "affected", "version": "0", "lessThanOrEqual": "2.0"});
    check(json!({"versions": [through]}), "2.1", NotAffected);
    check(json!({"versions": [through]}), "2.0.5", Unknown);
    check(list("affected", &[&through]), "2.1", Unknown);
    check(list("unknown", &[&through]), "2.1", Unknown);
}

#[test]
fn each_line_has_its_own_fix() {
    let two_lines = [
        span("affected", "0", "1.9.5"),
        span("affected", "0", "2.3.1"),
    ];
    let minor_lines = ["8.2.1", "8.1.8", "7.10.15"].map(|fix| span("affected", "0", fix));
    let nested = [
        span("affected", "1.0", "3.0"),
        span("affected", "1.2.0", "1.2.5"),
    ];
    let fixed_at = |at| json!({"at": at, "status": "unaffected"});
    let mut hotfixes = span("affected", "12.1.0", "12.1.4-h8");
    hotfixes["changes"] = json!(["12.1.4-h8", "12.1.8"].map(fixed_at));
    for (versions, version, expected) in [
        (json!(two_lines), "1.9.4", Affected),
        (json!(two_lines), "1.9.6", NotAffected),
        (json!(two_lines), "2.0", Affected),
        (json!(minor_lines), "7.10.16", NotAffected),
        (json!(minor_lines), "7.11.0", Affected),
        (json!(nested), "1.4.0", Affected),
        (json!([hotfixes]), "12.1.4-h7", Affected),
        (json!([hotfixes]), "12.1.4-h9", NotAffected),
        (json!([hotfixes]), "12.1.5", Affected),
        (json!([hotfixes]), "12.1.8", NotAffected),
    ] {
        check(json!({"versions": versions}), version, expected);
    }
}

#[test]
fn a_careless_default_does_not_decide_a_version_in_another_numbering() {
    let old_numbering = span("affected", "0", "12.8");
    check(list("affected", &[&old_numbering]), "2026.1", Unknown);
    check(list("affected", &[&old_numbering]), "110.0", Unknown);
}

#[test]
fn the_form_of_a_list_says_what_it_leaves_out() {
    let affected = |version| json!({"status": "affected", "version": version});
    let github = json!([affected(">= 2.1.0, < 2.1.9"), affected(">= 2.3.0, < 2.3.2")]);
    let releases = json!(["7.0.1", "7.0.4", "7.2.1"].map(affected));
    let fixes = json!([{"status": "unaffected", "version": "149", "lessThanOrEqual": "*"}]);
    for (versions, version, expected) in [
        (&github, "2.2.0", NotAffected),
        (&github, "1.0", NotAffected),
        (&releases, "7.0.2", Affected),
        (&releases, "7.0.1.1", Unknown),
        (&releases, "7.0.5", Unknown),
        (&fixes, "148.0.2", Affected),
        (&fixes, "149", NotAffected),
    ] {
        check(json!({"versions": versions}), version, expected);
    }
}

#[test]
fn under_semver_whatever_follows_a_hyphen_comes_before_the_release() {
    let mut range = span("affected", "1.0.0", "2.0.0");
    check(list("unaffected", &[&range]), "2.0.0-next.3", NotAffected);
    range["versionType"] = "semver".into();
    check(list("unaffected", &[&range]), "2.0.0-next.3", Affected);
    check(list("unaffected", &[&range]), "2.0.0-p1", NotAffected);
    range["lessThan"] = "1.0.0-728".into();
    check(list("unaffected", &[&range]), "1.0.0-500", Affected);
    check(list("unaffected", &[&range]), "1.0.0", Affected);
    range["lessThan"] = "2.0.0-next.5".into();
    check(list("unaffected", &[&range]), "2.0.0-next.3", Affected);
    check(list("unaffected", &[&range]), "2.0.0", NotAffected);
}

#[test]
fn a_range_that_cannot_be_read_never_clears_a_version() {
    let prose = json!({"status": "affected", "version": "older releases"});
    let commits = span("affected", "e27cca96cd68", "f38ddba7de79");
    let fixed = span("unaffected", "1.5", "1.6");
    check(list("unaffected", &[&prose]), "1.5", Unknown);
    check(list("unaffected", &[&prose, &fixed]), "1.5", Unknown);
    check(list("unaffected", &[&commits, &fixed]), "1.0", Unknown);
    check(list("affected", &[&prose]), "1.5", Affected);
}

#[test]
fn commits_beside_affected_versions_are_ignored() {
    let commits = span("affected", "e27cca96cd68", "f38ddba7de79");
    let affected = span("affected", "1.0", "2.0");
    check(
        list("unaffected", &[&commits, &affected]),
        "2.0",
        NotAffected,
    );
}

#[test]
fn an_update_is_affected_with_its_release_unless_it_is_cleared_by_name() {
    let affected = json!({"status": "affected", "version": "0", "lessThanOrEqual": "7.9"});
    let fixed = json!({"status": "unaffected", "version": "7.9p2"});
    check(list("unaffected", &[&affected, &fixed]), "7.9p1", Affected);
    check(
        list("unaffected", &[&affected, &fixed]),
        "7.9p2",
        NotAffected,
    );
}

#[test]
fn only_a_short_list_of_systems_is_a_condition() {
    for (platforms, expected) in [
        (json!(["Windows"]), Conditional),
        (json!(["Windows", "Linux", "macOS"]), Affected),
        (json!(["Windows", "x86"]), Affected),
    ] {
        check(
            json!({"defaultStatus": "affected", "platforms": platforms}),
            "1",
            expected,
        );
    }
}
