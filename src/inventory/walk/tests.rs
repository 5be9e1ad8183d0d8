//! Tests of the walk, on trees in memory.

use itertools::Itertools;

use super::*;
use crate::inventory::{Extractor, extractors::tests::describe, tree::MemoryTree};

const NPM_LOCK: &str = r#"{"packages": {"node_modules/top": {"version": "2.0.0"}}}"#;

/// Scans the folder `repo` with these files in it, and returns a line for each input.
fn scan(files: &[(&str, &str)]) -> Vec<String> {
    let mut tree = MemoryTree::default();
    for (path, text) in files {
        tree.insert(Path::new("repo").join(path), *text);
    }
    let mut lines = Vec::new();
    read_tree(
        &tree,
        &[Path::new("repo")],
        None,
        |Input { path, outcome }| {
            let line = match outcome {
                Outcome::Read { format, .. } => format!("{} as {format}", path.display()),
                Outcome::Unread(items) => items.iter().map(describe).join(", "),
                Outcome::Failed(error) => format!("{} fails: {error}", path.display()),
            };
            lines.push(line.replace('\\', "/").replace("repo/", ""));
        },
    );
    lines
}

/// Asserts the inputs that the files add to a folder whose `package-lock.json` lists `top`.
#[track_caller]
fn check(files: &[(&str, &str)], expected: &[&str]) {
    let mut lines = scan(&[&[("package-lock.json", NPM_LOCK)], files].concat());
    lines.retain(|line| line != "package-lock.json as package-lock.json");
    assert_eq!(lines, expected);
}

#[test]
fn files_are_read_in_the_order_of_their_names_and_pins_last() {
    let sbom = r#"{"bomFormat": "CycloneDX", "components": [{"name": "leaf"}]}"#;
    check(
        &[
            ("z/requirements/dev.txt", "leaf"),
            ("a/pins.txt", "leaf==1.0\n"),
            ("b/report.json", sbom),
            (".hidden/go.mod", "module shop"),
        ],
        &[
            ".hidden/go.mod as go.mod",
            "b/report.json as CycloneDX",
            "z/requirements/dev.txt as requirements.txt",
            "a/pins.txt as requirements.txt",
        ],
    );
}

#[test]
fn every_lock_file_that_an_extractor_names_is_read_or_fails_and_is_never_a_mere_gap() {
    for name in Extractor::lock_file_names() {
        let lines = scan(&[(name, "dependencies:\n<<<<<<< HEAD\n")]);
        assert_eq!(
            lines,
            [format!("{name} fails: it has an unresolved merge conflict")]
        );
    }
}

#[test]
fn what_holds_dependencies_and_is_not_read_is_a_gap() {
    for (path, text, gap) in [
        ("lib/leaf.jar", "PK", "lib/leaf.jar"),
        ("new-tool.lock", "some words", "new-tool.lock"),
        (
            "api/Cargo.toml",
            "[dependencies]\nleaf = \"1\"",
            "api/Cargo.toml",
        ),
        ("node_modules/@us/extra/index.js", "", "node_modules"),
        (
            "env/site-packages/leaf-1.0.dist-info/RECORD",
            "",
            "env/site-packages",
        ),
    ] {
        check(&[(path, text)], &[&format!("gap: {gap}")]);
    }
}

#[test]
fn what_is_accounted_for_or_lists_nothing_is_not_mentioned() {
    for (path, text) in [
        (
            "package.json",
            r#"{"dependencies": {"top": "2", "ours": "file:ours"}}"#,
        ),
        ("node_modules/top/yarn.lock", "not read"),
        (".git/requirements.txt", "leaf==1.0"),
        ("tools/pyproject.toml", "[tool.ruff]"),
        ("server.lock", "4242"),
        ("ours.cdx.json", r#"{"statements": []}"#),
    ] {
        check(&[(path, text)], &[]);
    }
}

#[test]
fn a_manifest_is_compared_with_the_lock_file_beside_it() {
    let manifest = r#"{"dependencies": {"top": "2"}, "devDependencies": {"leaf": "1"}}"#;
    check(&[("package.json", manifest)], &["leaf NotLocked"]);
    check(
        &[("sub/package.json", manifest)],
        &["gap: sub/package.json"],
    );
    check(
        &[
            ("requirements.in", "Top\nleaf>=1"),
            ("requirements.txt", "top==2.0"),
        ],
        &["requirements.txt as requirements.txt", "leaf NotLocked"],
    );
}

#[test]
fn a_file_is_not_mentioned_beside_one_that_stands_in_for_it_or_includes_it() {
    check(
        &[("Podfile", ""), ("Podfile.lock", "PODS:")],
        &["gap: Podfile.lock"],
    );
    check(
        &[("build.gradle", ""), ("gradle.lockfile", "empty=")],
        &["gradle.lockfile as gradle.lockfile"],
    );
    check(
        &[
            ("constraints.txt", "leaf==1.0"),
            ("requirements.txt", "-c constraints.txt"),
        ],
        &["requirements.txt as requirements.txt"],
    );
}

#[test]
fn a_folder_fails_without_an_inventory_or_in_the_place_of_one() {
    let lines = scan(&[("README.md", "")]);
    assert!(
        lines[0].starts_with("repo fails: it holds no lock file"),
        "{lines:?}"
    );
    let lines = scan(&[("yarn.lock/inside", "")]);
    assert!(
        lines[0].starts_with("yarn.lock fails: it is a folder"),
        "{lines:?}"
    );
}

#[test]
fn a_project_file_is_read_unless_a_list_of_its_dependencies_accounts_for_it() {
    let pom = "<project><groupId>us</groupId><artifactId>api</artifactId><dependencies>\
        <dependency><groupId>x</groupId><artifactId>leaf</artifactId></dependency></dependencies></project>";
    let tree = "us:api:jar:1\n\\- x:leaf:jar:1:compile\n";
    check(&[("api/pom.xml", pom)], &["api/pom.xml as pom.xml"]);
    check(
        &[("api/pom.xml", pom), ("deps.txt", tree)],
        &["deps.txt as mvn dependency:tree"],
    );
    check(
        &[("pom.xml", pom), ("dependency-tree.txt", "us:api:jar:1\n")],
        &[
            "dependency-tree.txt as mvn dependency:tree",
            "x:leaf NotLocked",
        ],
    );
}

#[test]
fn shared_versions_are_read_only_where_no_project_stands_for_them() {
    let central = ("Directory.Packages.props", "<Project/>");
    let project = ("api/api.csproj", "<Project/>");
    let lock = r#"{"dependencies": {"net": {"Leaf": {"type": "Direct"}}}}"#;
    check(
        &[central],
        &["Directory.Packages.props as Directory.Packages.props"],
    );
    check(&[central, project], &["api/api.csproj as .NET project"]);
    check(
        &[central, project, ("api/packages.lock.json", lock)],
        &["api/packages.lock.json as packages.lock.json"],
    );
    let catalog = ("gradle/libs.versions.toml", "[libraries]");
    check(
        &[catalog],
        &["gradle/libs.versions.toml as libs.versions.toml"],
    );
    check(
        &[catalog, ("api/gradle.lockfile", "empty=")],
        &["api/gradle.lockfile as gradle.lockfile"],
    );
}

#[test]
fn another_tools_yaml_is_no_workflow_and_no_environment() {
    for path in [
        "config/environment.yml",
        "tasks/action.yml",
        "argo/workflows/a.yml",
    ] {
        check(&[(path, "- name: {{ x }}")], &[]);
    }
}

#[test]
fn a_pom_is_read_if_the_tree_beside_it_has_another_version() {
    let pom = "<project><dependencies><dependency>\
        <groupId>x</groupId><artifactId>leaf</artifactId><version>2</version></dependency></dependencies></project>";
    let read = [
        "dependency-tree.txt as mvn dependency:tree",
        "pom.xml as pom.xml",
    ];
    for (version, expected) in [(2, &read[..1]), (1, &read)] {
        let tree = format!("us:api:jar:1\n\\- x:leaf:jar:{version}:compile\n");
        check(
            &[("pom.xml", pom), ("dependency-tree.txt", &tree)],
            expected,
        );
    }
}

#[test]
fn what_a_gemfile_or_a_mix_file_plainly_asks_for_must_be_locked() {
    let gemfile = "gem 'leaf'\ngem \"added\", '1'\ngem 'maybe' if ENV['X']\ngem 'windows', platforms: :mswin\n\
        group :test do\n  gem 'tool'\n  if x\n    gem 'inner'\n  end\nend\nif y\n  gem 'other'\nend\n";
    let lock = "GEM\n  specs:\n    leaf (1)\nDEPENDENCIES\n  leaf\n  windows\n";
    check(
        &[("Gemfile", gemfile), ("Gemfile.lock", lock)],
        &[
            "Gemfile.lock as Gemfile.lock",
            "added NotLocked, tool NotLocked",
        ],
    );
    let mix = "  [{:alias, \"~> 1.0\", hex: :leaf},\n  {:added, \">= 0.0.0\"},\n  {:ok, \"done\"}]";
    let lock = r#"%{"alias": {:hex, :leaf, "1.0.0"}}"#;
    check(
        &[("mix.exs", mix), ("mix.lock", lock)],
        &["mix.lock as mix.lock", "added NotLocked"],
    );
}
