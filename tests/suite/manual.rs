//! What the README, the manual and the registry's file say is so.

use std::{fs, path::Path};

use serde_json::Value;

use crate::support::*;

fn in_checkout(path: impl AsRef<Path>) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// In a `console` block, a command follows `$`, and the lines under it start lines of its output.
#[test]
fn the_offline_commands_run_and_print_what_is_shown() {
    let mut count = 0;
    for page in ["README.md", "docs/getting-started.md", "docs/portfolio.md"] {
        // A reader may start with any page.
        let setup = Setup::offline();
        setup.write(
            "gradle.lockfile",
            "org.apache.logging.log4j:log4j-core:2.14.1=\nempty=",
        );
        let page = fs::read_to_string(in_checkout(page)).unwrap();
        let blocks = page
            .split("```console")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap());
        for example in blocks.flat_map(|block| block.split("$ nvd-mcp ").skip(1)) {
            let mut lines = example.lines();
            let words: Vec<_> = lines
                .next()
                .unwrap()
                .split_whitespace()
                .take_while(|word| *word != "#")
                .collect();
            let output = setup.run(&words);
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(output.status.success(), "{words:?}: {printed}");
            for shown in lines.map(|line| line.trim_end_matches("...").trim_end()) {
                assert!(
                    printed.lines().any(|line| line.starts_with(shown)),
                    "{shown:?} is not in:\n{printed}"
                );
            }
            count += 1;
        }
    }
    assert!(count >= 6, "{count}");
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_the_architecture_names_every_module() {
    let pages = fs::read_dir(in_checkout("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for page in pages.chain([in_checkout("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(
                page.with_file_name(target).exists(),
                "{target} in {}",
                page.display()
            );
        }
    }
    let architecture = fs::read_to_string(in_checkout("docs/architecture.md")).unwrap();
    for module in include_str!("../../src/lib.rs")
        .lines()
        .filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'))
    {
        assert_mentions(&architecture, &format!("`{module}`"));
    }
}

#[test]
fn the_registrys_file_has_this_version() {
    let server: Value = serde_json::from_str(include_str!("../../server.json")).unwrap();
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(
        [
            text(&server["version"]),
            text(&server["packages"][0]["identifier"])
                .rsplit(':')
                .next()
                .unwrap()
        ],
        [version; 2]
    );
    assert!(text(&server["description"]).len() <= 100);
}
