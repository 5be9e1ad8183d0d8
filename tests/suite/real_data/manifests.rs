//! Real projects against their reference answers, and the reports against outside validators.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use super::{
    clients::in_checkout,
    shared,
    systems::{findings_as_in_reference, lines_in, output_of, with_archives},
};
use crate::support::*;

/// A real project, and where its reference is known to be wrong or partial.
struct Project {
    folder: &'static str,
    ecosystem: &'static str,
    /// How many of the reference's packages are not listed here, and how many more are.
    differing: [usize; 2],
    /// The advisories that only one of the two has.
    differing_advisories: &'static [&'static str],
}

const fn project(folder: &'static str, ecosystem: &'static str, differing: [usize; 2]) -> Project {
    Project {
        folder,
        ecosystem,
        differing,
        differing_advisories: &[],
    }
}

const PROJECTS: [Project; 22] = [
    project("actions-scorecard", "GitHub Actions", [0, 0]),
    project("bun-hono", "npm", [0, 0]),
    // Five constraints allow two versions each, which the reference reads as one that ends in `||`.
    project("cabal-cardano-addresses", "Hackage", [5, 10]),
    project("composer-wallabag", "Packagist", [0, 0]),
    project("conan-nmos", "", [0, 0]),
    // The reference leaves out JSR's packages, which are gaps.
    project("deno-fresh", "npm", [0, 34]),
    // The reference takes two vendored copies and a fork for the published gems. The fork is a gap.
    Project {
        differing_advisories: &["GHSA-p6p8-q4pj-f74m"],
        ..project("gemfile-huginn", "RubyGems", [2, 0])
    },
    project("gradle-catalog-retrofit", "Maven", [0, 0]),
    project("gradle-verification-runelite", "Maven", [0, 0]),
    project("mix-changelog", "Hex", [0, 0]),
    // The reference misses an advisory that spells jQuery in lower case.
    Project {
        differing_advisories: &["GHSA-gxr4-xjj5-5px2"],
        ..project("nuget-config-eshop", "NuGet", [0, 0])
    },
    // The reference has the projects, the packages that ship no file, and the runtime under its prefix.
    project("nuget-deps-powershell", "NuGet", [46, 1]),
    project("nuget-lock-bitwarden", "NuGet", [0, 0]),
    project("nuget-props-jellyfin", "NuGet", [0, 0]),
    // The reference spells `jaraco.classes` with a hyphen.
    project("pipfile-requests-html", "PyPI", [1, 1]),
    project("pom-petclinic", "Maven", [0, 0]),
    project("pom-zookeeper", "Maven", [0, 0]),
    // The reference has the four packages of the SDK, at 0.0.0.
    project("pubspec-localsend", "Pub", [4, 0]),
    project("pylock-ldlite", "PyPI", [0, 0]),
    project("renv-shiny-template", "CRAN", [0, 0]),
    // The reference leaves out a package from Git, which is a gap.
    project("stack-postgrest", "Hackage", [0, 1]),
    // The reference takes the names of four branches for versions.
    project("swift-v1-spi", "SwiftURL", [4, 0]),
];

/// The archives are of different days, and so disagree on advisories that they share. Each project gets only its own.
fn with_archives_of(ecosystem: &str) -> Setup {
    let archives = [
        "osv/*/all.zip",
        "manifests/osv/*/all.zip",
        "manifests/osv/*/extra.zip",
    ]
    .map(|path| path.replace('*', ecosystem));
    let present = archives
        .iter()
        .filter(|path| shared("").join(path).is_file());
    with_archives(&Vec::from_iter(present.map(String::as_str)))
}

#[test]
#[ignore = "needs real data"]
fn each_project_gives_its_reference() {
    for project in PROJECTS {
        let setup = with_archives_of(project.ecosystem);
        let folder = shared(&format!("manifests/{}", project.folder));
        let report = setup.scan(&[folder.to_str().unwrap(), "--output=cyclonedx=bom.json"]);

        let bom: Value = fs::read_to_string(setup.path("bom.json"))
            .unwrap()
            .parse()
            .unwrap();
        let with_version = list(&bom["components"])
            .iter()
            .filter(|component| component["version"].is_string());
        let found = BTreeSet::from_iter(with_version.map(|component| {
            format!(
                "{}\t{}",
                text(&component["name"]),
                text(&component["version"])
            )
        }));
        let listed = lines_in(&folder.join("packages.tsv"));
        let listed = BTreeSet::from_iter(
            listed
                .iter()
                .map(|line| line.split_once('\t').unwrap().1.to_owned()),
        );
        let differing = [
            Vec::from_iter(listed.difference(&found)),
            Vec::from_iter(found.difference(&listed)),
        ];
        assert_eq!(
            differing.each_ref().map(Vec::len),
            project.differing,
            "{}: {differing:?}",
            project.folder
        );

        if !project.ecosystem.is_empty() {
            let found = findings_as_in_reference(&report);
            let expected = lines_in(&folder.join("expected.tsv"));
            let differing = found
                .symmetric_difference(&expected)
                .filter_map(|line| line.rsplit('\t').next());
            assert_eq!(
                Vec::from_iter(differing),
                project.differing_advisories,
                "{}",
                project.folder
            );
        }
    }
}

#[test]
#[ignore = "needs real data and the outside validators"]
fn the_reports_on_all_the_projects_are_valid_by_the_published_schemas() {
    let setup = with_archives(&[
        "manifests/osv/NuGet/all.zip",
        "manifests/osv/SwiftURL/all.zip",
        "distros/osv/Debian/all.zip",
    ]);
    setup.write(
        "policy.toml",
        "[[ignore]]\npackage = 'jQuery'\nreason = '<&>'\nexpires = 2999-01-01",
    );
    let [projects, system] =
        ["manifests", "distros/systems/debian-12"].map(|path| shared(path).display().to_string());
    let outputs = [
        "--output=cyclonedx=bom.json",
        "--output=cyclonedx-vex=vex.json",
        "--output=junit=junit.xml",
    ];
    setup.run_to(
        1,
        &[
            &[
                "scan",
                &projects,
                &system,
                "--config=policy.toml",
                "--fail-on=high",
            ],
            &outputs[..],
        ]
        .concat(),
    );

    let [python, script, schema] = [
        "target/interop-venv/bin/python",
        "tests/interop/report_schemas_test.py",
        "target/tools/junit.xsd",
    ]
    .map(|path| in_checkout(path).display().to_string());
    assert_eq!(
        output_of(
            &setup,
            &python,
            &[&script, &schema, "junit.xml", "bom.json", "vex.json"]
        ),
        "3 valid\n"
    );
}

#[test]
#[ignore = "needs pre-commit"]
fn the_pre_commit_hook_stops_a_vulnerable_dependency() {
    let setup = Setup::offline();
    setup.load(&[rated(advisory("GHSA-1", "npm", "leaf", "0..1.0.1"), "HIGH")]);
    fs::copy(
        in_checkout(".pre-commit-hooks.yaml"),
        setup.path("hooks/.pre-commit-hooks.yaml"),
    )
    .unwrap();
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"];
    for command in [
        "init hooks",
        "init app",
        "-C hooks add .",
        "-C hooks commit -m Hooks",
    ] {
        output_of(
            &setup,
            "git",
            &Vec::from_iter(identity.into_iter().chain(command.split(' '))),
        );
    }
    let path = format!(
        "{}:{}",
        Setup::binary().parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    for (package, passes) in [("leaf@1.0.0", false), ("leaf@1.0.1", true)] {
        setup.write("app/package-lock.json", npm_lock(&[package]));
        let mut command = setup.command(in_checkout("target/interop-venv/bin/pre-commit"));
        command
            .args(["try-repo", "../hooks", "nvd-mcp-installed"])
            .env("PATH", &path)
            .current_dir(setup.path("app"));
        let output = command.output().unwrap();
        assert_eq!(output.status.success(), passes, "{output:?}");
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).contains("GHSA-1"),
            !passes,
            "{output:?}"
        );
    }
}
