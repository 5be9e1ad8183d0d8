//! Sketches as docs/portfolio.md describes them, with commands as each package manager takes them.

use super::{SketchMode, commands::PackageEdit, draft};
use crate::{
    inventory::Extractor,
    model::{
        Ecosystem,
        generated::records::{Mark, Sketch},
    },
    report::{
        Exposure, Package, Report,
        fixtures::{package, report},
    },
};

/// Drafts the report's first step, after a decision for the option of this number.
fn sketch(report: &Report, option: Option<u64>, mode: SketchMode) -> Sketch {
    let mut step = report.steps[0].step.clone();
    step.decision = option.map(|_| Mark {
        option,
        ..Mark::default()
    });
    let exposures: Vec<Exposure> = report.exposures().collect();
    draft(report, &step, &exposures, mode)
}

/// Makes a package whose options are 1 to stay on the line, 2 to leave it, and 3 to accept.
fn split() -> Package {
    package("split", "1.0.0")
        .with_flaw("A")
        .with_flaw("B")
        .with_fix("1.4.0", &["A"])
        .with_fix("2.0.0", &["A", "B"])
}

#[track_caller]
fn check(package: Package, option: Option<u64>, title: &str, commands: &[&str]) {
    let report = report([("web", vec![package])]);
    let sketch = sketch(&report, option, SketchMode::Commands);
    let drafted: Vec<&String> = sketch
        .edits
        .iter()
        .flat_map(|edit| &edit.commands)
        .collect();
    assert_eq!(sketch.title, title);
    assert_eq!(drafted, commands);
    assert_eq!(sketch.body, None);
}

#[test]
fn a_sketch_follows_the_recorded_option_or_else_the_fullest_upgrade() {
    let fullest = ["npm install split@2.0.0"];
    check(split(), None, "Upgrade split to 2.0.0", &fullest);
    let on_line = ["npm install split@1.4.0"];
    check(split(), Some(1), "Upgrade split to 1.4.0", &on_line);
    check(split(), Some(3), "split: Accept the risk, with no fix", &[]);
}

#[test]
fn a_package_without_a_fix_has_no_commands() {
    let leaf = package("leaf", "1.0.0").with_flaw("A");
    check(leaf, None, "Remove or replace leaf", &[]);
}

#[test]
fn services_that_take_the_same_commands_share_an_edit() {
    let report = report([("web", vec![split()]), ("api", vec![split()])]);
    let edits = sketch(&report, None, SketchMode::Commands).edits;
    assert_eq!(edits.len(), 1);
    assert_eq!(edits[0].services, ["api", "web"]);
    assert_eq!(edits[0].files, ["api/lock", "web/lock"]);
}

#[test]
fn a_body_says_what_the_upgrade_leaves_and_lets_no_outside_text_be_markup() {
    let mut split = split();
    split.flaws[0].finding.summary = "a|b\n<i> @all".to_owned();
    let report = report([("web", vec![split])]);
    let body = sketch(&report, Some(1), SketchMode::Full).body.unwrap();
    assert!(body.contains("- split 1.0.0 goes to 1.4.0. It does not fix B."));
    assert!(body.contains("| high | 1.4.0 | a\\|b \\<i\\> @\u{2060}all |"));
}

/// Makes an upgrade of the direct dependency `leaf` from 1.0.0 to 1.1.0.
fn edit(ecosystem: Ecosystem, file_format: Option<&'static Extractor>) -> PackageEdit<'static> {
    PackageEdit {
        name: "leaf",
        ecosystem: Some(ecosystem),
        file_format,
        from: "1.0.0",
        to: "1.1.0",
        is_major: false,
        is_direct: true,
        is_for_development: false,
    }
}

#[test]
fn a_development_dependency_stays_one() {
    for (ecosystem, expected) in [
        (Ecosystem::Packagist, "composer require --dev leaf:1.1.0"),
        (Ecosystem::Pub, "dart pub add dev:leaf:1.1.0"),
    ] {
        let of_tool = PackageEdit {
            is_for_development: true,
            ..edit(ecosystem, None)
        };
        check_commands(of_tool, &[expected]);
    }
}

#[track_caller]
fn check_commands(edit: PackageEdit, expected: &[&str]) {
    assert_eq!(edit.commands(), expected);
}

#[test]
fn the_commands_are_those_of_the_file_s_package_manager() {
    check_commands(
        edit(Ecosystem::Crates, None),
        &["cargo update --package leaf@1.0.0 --precise 1.1.0"],
    );
    check_commands(
        edit(Ecosystem::Go, None),
        &["go get leaf@v1.1.0", "go mod tidy"],
    );
    check_commands(
        edit(Ecosystem::PyPi, Extractor::named("uv.lock")),
        &["uv lock --upgrade-package leaf==1.1.0"],
    );
    check_commands(
        edit(Ecosystem::Npm, Extractor::named("pnpm-lock.yaml")),
        &["pnpm update --recursive leaf@1.1.0"],
    );
    check_commands(
        edit(Ecosystem::Npm, Extractor::named("CycloneDX")),
        &["npm install leaf@1.1.0", "# Then make the SBOM again."],
    );
}

#[test]
fn a_name_that_a_shell_would_interpret_gets_no_command() {
    for name in ["a;b", "$(a)", "a b", "--force"] {
        let unusual = PackageEdit {
            name,
            ..edit(Ecosystem::Npm, None)
        };
        check_commands(
            unusual,
            &["# Its name or version has unusual characters, so make this change by hand."],
        );
    }
}
