//! Real lock files and SBOMs, against real advisories.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use super::{StandIn, shared};
use crate::support::*;

/// Returns a scan's findings as the reference answers have them: a line for each package, version
/// and advisory.
fn reference_lines(scan: &Value) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for finding in list(&scan["findings"]) {
        let package = text(&finding["package"]);
        let version = text(&finding["version"]);
        for advisory in list(&finding["advisories"]) {
            lines.insert(format!("{package}\t{version}\t{}", text(advisory)));
        }
    }
    lines
}

#[test]
#[ignore = "needs real data"]
fn the_findings_in_real_lock_files_are_osv_scanners() {
    let setup = Setup::offline();
    for ecosystem in ["crates.io", "Go", "PyPI", "npm"] {
        assert_mentions(
            setup.run_to(
                0,
                &[
                    "import",
                    shared(&format!("osv/{ecosystem}/all.zip"))
                        .to_str()
                        .unwrap(),
                ],
            ),
            &format!("all of OSV's {ecosystem}"),
        );
    }
    let folders: Vec<_> = fs::read_dir(shared("osv/lockfiles"))
        .unwrap()
        .map(|folder| folder.unwrap().path())
        .collect();
    assert_eq!(folders.len(), 6);
    for folder in folders {
        let found = setup.scan(&[folder.to_str().unwrap()]);
        let expected = fs::read_to_string(folder.join("expected.tsv")).unwrap();
        assert_eq!(
            reference_lines(&found),
            // osv-scanner makes up a release for `go 1.19`.
            expected
                .lines()
                .map(|line| line.replace("stdlib\t1.19.99", "stdlib\t1.19.x"))
                .collect()
        );
        assert_eq!(
            found["coverage"]["checked"],
            found["coverage"]["components"]
        );
        let fails = found["totals"]["findings"] != 0;
        setup.run_to(
            i32::from(fails),
            &[
                "scan",
                folder.to_str().unwrap(),
                "--fail-on=low",
                "--max-data-age=unlimited",
            ],
        );
    }
}

#[test]
#[ignore = "needs real data"]
fn the_findings_in_a_real_pipfile_lock_are_osv_scanners() {
    let setup = Setup::offline();
    setup.run_to(0, &["import", shared("osv/PyPI/all.zip").to_str().unwrap()]);
    let folder = shared("manifests/pipfile-requests-html");
    let found = setup.scan(&[folder.to_str().unwrap()]);

    let expected = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    assert_eq!(
        reference_lines(&found),
        expected.lines().map(str::to_owned).collect()
    );
    let packages = fs::read_to_string(folder.join("packages.tsv")).unwrap();
    assert_eq!(found["coverage"]["checked"], packages.lines().count());
    assert_eq!(list(&found["unchecked"]).len(), 0);
}

#[test]
#[ignore = "needs real data"]
fn every_case_of_a_known_fault_holds() {
    let setup = Setup::offline();
    let named = [
        "nvd/corpus/cves.jsonl.gz",
        "nvd/corpus/cpes.jsonl.gz",
        "enrichment/known_exploited_vulnerabilities.json",
        "enrichment/epss_scores-2024-01-13.csv.gz",
    ];
    let archives = fs::read_dir(shared("osv"))
        .unwrap()
        .map(|folder| folder.unwrap().path().join("all.zip"));
    let files = named
        .map(shared)
        .into_iter()
        .chain(archives.filter(|archive| archive.exists()));
    let import = setup
        .command(Setup::binary())
        .arg("import")
        .args(files)
        .output()
        .unwrap();
    assert!(
        import.status.success(),
        "{}",
        String::from_utf8_lossy(&import.stderr)
    );
    let output = setup
        .command("python3")
        .arg(shared("cases/run.py"))
        .arg(Setup::binary())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
#[ignore = "needs real data"]
fn real_sboms_load_whole_and_log4shell_comes_before_all_that_is_not_exploited() {
    let nvd = StandIn::shared();
    let setup = nvd.mirrored();
    let sources = fs::read_to_string(shared("sboms/SOURCES.md")).unwrap();
    let mut with_log4shell = 0;
    // A row is such as "| `name` | Tool; 104 / 0 / 104; ...", or has "70 packages".
    let listed = sources
        .lines()
        .filter_map(|row| row.strip_prefix("| `")?.split_once("` | "))
        .filter(|(name, _)| !name.starts_with("vex/"));
    let listed: Vec<_> = listed
        .map(|(name, rest)| {
            (
                name,
                rest.split("; ").nth(1).unwrap().split(' ').next().unwrap(),
            )
        })
        .collect();
    assert_eq!(listed.len(), 14);
    for (name, count) in listed {
        let found = setup.scan(&[shared(&format!("sboms/{name}")).to_str().unwrap()]);
        assert_eq!(
            rows(&found["inputs"], &["components", "error"]),
            [format!("{count} null")],
            "{name}"
        );
        let plan = list(&found["plan"]);
        if let Some(at) = plan.iter().position(|step| {
            list(&step["finding_ids"])
                .iter()
                .any(|id| id == "CVE-2021-44228")
        }) {
            with_log4shell += 1;
            assert!(
                plan[..=at].iter().all(|step| step["kev"] == true) && plan[at]["leaves"] == 0,
                "{name}"
            );
        }
    }
    assert_eq!(with_log4shell, 2);

    // dep-scan's statements are all in triage or exploitable, and the others are of other products.
    let vex = fs::read_dir(shared("sboms/vex"))
        .unwrap()
        .map(|file| format!("--vex={}", file.unwrap().path().display()));
    let arguments: Vec<_> = vex
        .chain(
            [
                "cdxgen-java.cdx-1.5.json",
                "github-kubernetes.spdx-2.3.json",
            ]
            .map(|name| shared(&format!("sboms/{name}")).display().to_string()),
        )
        .collect();
    let found = setup.scan(&Vec::from_iter(arguments.iter().map(String::as_str)));
    assert_eq!(
        (
            list(&found["errors"]).len(),
            list(&found["suppressed"]).len()
        ),
        (0, 0)
    );
}
