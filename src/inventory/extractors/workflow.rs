//! Reads the actions that a GitHub workflow or a composite action uses.

use std::{collections::HashMap, iter};

use itertools::Itertools;

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, Origin,
        error::ReadError,
        json::{items, members, string},
        limits::Syntax,
        lines::{has_line, is_comment, numbered_lines},
        neighbours::Neighbours,
        yaml,
    },
    model::{Ecosystem, ecosystem::repository_address},
};

const NAME: &str = "GitHub workflow";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::GitHubActions),
        lists: Lists::Requested,
        file_names: &[".github/workflows/*.yml"],
        file_patterns: &[".github/workflows/*.yml", ".github/workflows/*.yaml"],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: true,
        manifests: &[],
        read,
        upgrade: None,
    }),
};

const HOW_TO_PIN: &str =
    "use a tag such as v4.1.7, or its commit with that in a comment, as `pinact run` writes it";
const VERSIONS_FROM_COMMENTS: &str = "The version of an action that is pinned to a commit is taken from the comment beside it, which may be out of date.";
const COMMIT_DIGITS: usize = 40;

pub fn sniff(text: &str) -> bool {
    (has_line(text, "jobs:") || has_line(text, "runs:")) && text.contains("uses:")
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let workflow = yaml::parse(text)?;
    let jobs = members(&workflow["jobs"])
        .map(|(_, job)| job)
        .chain([&workflow["runs"]]);
    let users = jobs.flat_map(|job| iter::once(job).chain(items(&job["steps"])));
    let used: Vec<&str> = users
        .filter_map(|user| string(&user["uses"]))
        .unique()
        .collect();
    // The folder may hold other YAML than workflows, but none of that has a step.
    let is_step = |line: &str| line.trim_start_matches([' ', '-']).starts_with("uses:");
    if used.is_empty()
        && let Some((number, _)) = numbered_lines(text).find(|(_, line)| is_step(line))
    {
        let expected = "in the steps of a job";
        return Err(ReadError::BadLine { number, expected });
    }
    let versions_in_comments = versions_in_comments(text);
    let mut inventory = Inventory::default();
    for written in used {
        // Neither the project's own actions nor images have advisories as actions.
        if written.starts_with("./") || written.starts_with("docker://") {
            continue;
        }
        let (name, reference) = written.split_once('@').unwrap_or((written, ""));
        let is_commit =
            reference.len() == COMMIT_DIGITS && reference.chars().all(|c| c.is_ascii_hexdigit());
        let versions = match versions_in_comments.get(written) {
            Some(versions) if is_commit => {
                inventory.caveat = Some(VERSIONS_FROM_COMMENTS.into());
                versions.iter().copied().unique().collect()
            }
            _ => vec![reference],
        };
        // Other forges take a URL, which may hold a password.
        let (name, origin) = if name.contains("://") {
            (repository_address(name), Origin::Git)
        } else {
            (name.to_owned(), Origin::Registry)
        };
        for version in versions {
            let action = Component::package(Ecosystem::GitHubActions, &name, Some(version));
            inventory.push(action.with_origin(origin).pinned_by(HOW_TO_PIN));
        }
    }
    Ok(inventory)
}

/// Returns, for each value of a `uses` key, the versions in the comments after it. Tools write those as
/// `# v1.2.3`, `# tag=v1.2.3` or `# ratchet:us/leaf@v1.2.3`.
fn versions_in_comments(text: &str) -> HashMap<&str, Vec<&str>> {
    let is_version = |word: &&str| {
        let numbers = word.strip_prefix('v');
        numbers
            .unwrap_or(word)
            .starts_with(|c: char| c.is_ascii_digit())
            && (numbers.is_some() || word.contains('.'))
    };
    let pairs = text
        .lines()
        .filter(|line| !is_comment(line))
        .filter_map(|line| {
            let (value, comment) = line.split_once("uses:")?.1.split_once('#')?;
            let version = comment
                .split([' ', '\t', '=', '@', ',', ';', '(', ')'])
                .find(is_version)?;
            Some((value.trim().trim_matches(['"', '\'']), version))
        });
    pairs.into_group_map()
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn steps_and_jobs_are_read_and_a_commit_has_the_version_of_its_comment() {
        let workflow = "\
on: push
jobs:
  call:
    uses: us/flows/.github/workflows/a.yml@main
  build:
    steps:
      - uses: 'us/leaf@COMMIT' # tag=v1.2.3
      - {uses: us/top/init@v4}
      - uses: us/bare@COMMIT
      - uses: ./ours
      # - uses: us/gone@v1.0.0
      - run: |
          uses: us/text@v1.0.0
";
        let commit = "0a".repeat(20);
        let text = workflow.replace("COMMIT", &commit);
        let expected = [
            "us/flows/.github/workflows/a.yml main",
            "us/leaf v1.2.3",
            "us/top/init v4",
            &format!("us/bare {commit}"),
        ];
        check(".github/workflows/ci.yaml", &text, &expected);
        check_sniffed(&text, "GitHub workflow");
        check_refused(
            ".github/workflows/ci.yml",
            &text.replace("jobs:", "job:"),
            "line 4 is not in the steps",
        );
        check(
            "action.yml",
            "runs:\n  steps:\n    - uses: us/leaf@v1.0.0",
            &["us/leaf v1.0.0"],
        );
    }
}
