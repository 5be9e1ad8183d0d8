//! Reads conda's `environment.yml`. Its `pip` list is read as requirements. No database has advisories
//! for conda's own packages, so each of those is a gap.

use super::{Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff, requirements};
use crate::{
    inventory::{
        Component, Inventory,
        error::ReadError,
        json::{items, string},
        limits::Syntax,
        lines::{has_line, is_comment},
        neighbours::Neighbours,
        yaml,
    },
    model::{Ecosystem, PurlKind},
};

const NAME: &str = "environment.yml";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::PyPi),
        lists: Lists::Requested,
        file_names: FILE_NAMES,
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: &[],
        read,
        upgrade: Some(upgrade),
    }),
};

pub const FILE_NAMES: &[&str] = &[NAME, "environment.yaml"];

fn sniff(text: &str) -> bool {
    let is_entry =
        |line: &str| line.trim_start().starts_with("- ") && !line.trim_end().contains(": ");
    let mut after_key = text
        .lines()
        .skip_while(|line| !line.starts_with("dependencies:"))
        .skip(1);
    let first_entry = after_key.find(|line| !line.trim().is_empty() && !is_comment(line));
    first_entry.is_some_and(is_entry)
        && (has_line(text, "channels:") || has_line(text, "name:") || text.contains("- pip"))
}

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let environment = yaml::parse(text)?;
    let entries = environment["dependencies"]
        .as_array()
        .ok_or(ReadError::CutShort)?;
    let of_pip = entries
        .iter()
        .flat_map(|entry| items(&entry["pip"]))
        .filter_map(string);
    let mut inventory = requirements::read(&on_their_lines(of_pip, text), neighbours)?;
    for entry in entries.iter().filter(|entry| entry.get("pip").is_none()) {
        let written = string(entry).ok_or(ReadError::NamelessEntry)?;
        let without_channel = written.rsplit("::").next().unwrap_or(written);
        let mut parts = without_channel
            .split(['=', '<', '>', '!', '~', ' '])
            .filter(|part| !part.is_empty());
        let name = parts.next().unwrap_or_default();
        let version = parts
            .next()
            .filter(|_| !written.contains(['<', '>', '!', '~']));
        inventory.push(Component::new(
            name,
            version,
            Some(PurlKind::Other("conda".to_owned())),
        ));
    }
    Ok(inventory)
}

/// Returns a text that has each requirement on the line that it has in the file, for messages.
fn on_their_lines<'a>(requirements: impl Iterator<Item = &'a str>, file: &str) -> String {
    let mut lines = file.lines();
    let mut text = String::new();
    for requirement in requirements {
        let passed = lines.position(|line| line.contains(requirement));
        text += &"\n".repeat(passed.unwrap_or(0));
        text += requirement;
        text.push('\n');
    }
    text
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![
        upgrade.by_hand("the pip list of environment.yml"),
        "conda env update".to_owned(),
    ]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn the_pip_list_is_read_as_requirements_and_condas_own_packages_are_named() {
        let environment = "\
name: shop
dependencies:
  - python=3.11.2=h0a_1
  - forge::numpy>=1.2
  - pip:
      - leaf==1.0
      - '!!'
      - -r more.txt
";
        check_among(
            &[("environment.yml", environment), ("more.txt", "top==2")],
            &["leaf 1.0", "gap: line 7", "top 2", "python 3.11.2", "numpy"],
        );
        check_sniffed(
            environment.split("      - -r").next().unwrap(),
            "environment.yml",
        );
    }
}
