//! Finds a lock file or an SBOM in pasted text, and hands it to the extractors that `scan` uses.

use std::{ops::Range, path::Path};

use itertools::Itertools;

use super::{NumberedLine, Pasted, lines};
use crate::{
    inventory::{
        Inventory,
        detection::extract,
        error::ReadError,
        extractors::{maven_tree, requirements},
        neighbours::Neighbours,
        pattern::FileName,
    },
    model::Gap,
};

/// Reads lines that no code fence divides. They have one document at most.
pub fn read_block(block: &[NumberedLine], pasted: &mut Pasted) {
    let mut range = without_surrounding_talk(block);
    let mut outcome = read_document(&joined(&block[range.clone()]));
    let mut before_json = "";
    if outcome.is_err()
        && let Some((json_lines, start)) = find_json(block)
    {
        let first_line = block[json_lines.start].1;
        before_json = &first_line[..start];
        outcome = read_document(&joined(&block[json_lines.clone()])[start..]);
        range = json_lines;
    } else if matches!(outcome, Err(ReadError::UnknownFormat | ReadError::Empty)) {
        return lines::read(block, pasted);
    }

    let (first_number, first_line) = block[range.start];
    lines::read(&block[..range.start], pasted);
    lines::read(&[(first_number, before_json)], pasted);
    match outcome {
        Ok(inventory) => pasted.documents.push(inventory),
        Err(error) => {
            let detail = format!("The file that starts here cannot be read: {error}.");
            pasted.add_unread(first_number, first_line, Gap::UnsupportedFile, detail);
        }
    }
    lines::read(&block[range.end..], pasted);
}

fn joined(lines: &[NumberedLine]) -> String {
    lines.iter().map(|(_, line)| line).join("\n") + "\n"
}

fn read_document(text: &str) -> Result<Inventory, ReadError> {
    // Other things may be pasted around Maven's output, so it is read line by line.
    if text
        .lines()
        .any(|line| maven_tree::package_on(line).is_some())
    {
        return Err(ReadError::UnknownFormat);
    }
    let nameless = FileName::of(Path::new(""));
    let extracted = extract(
        &nameless,
        text.as_bytes().to_vec(),
        &mut Neighbours::default(),
    )?;
    // pip would read `lodash@4.17.15` as a package that is installed from a URL.
    let is_npm_version = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || c == '^');
    let has_npm_line = || {
        let mut splits = text.lines().filter_map(|line| line.rsplit_once('@'));
        splits.any(|(name, rest)| !name.contains("://") && is_npm_version(rest))
    };
    if extracted.extractor.name == requirements::EXTRACTOR.name && has_npm_line() {
        return Err(ReadError::UnknownFormat);
    }
    Ok(extracted.inventory)
}

/// Returns the lines that are left without the prompts and the sentences at both ends.
fn without_surrounding_talk(block: &[NumberedLine]) -> Range<usize> {
    let is_content = |(_, line): &NumberedLine| {
        !line.trim().is_empty() && !lines::is_prompt(line) && !is_sentence(line)
    };
    let start = block.iter().position(is_content).unwrap_or(0);
    let end = block
        .iter()
        .rposition(is_content)
        .map_or(0, |last| last + 1);
    start..end
}

fn is_sentence(line: &str) -> bool {
    let line = line.trim_end();
    let words = line
        .split(' ')
        .filter(|word| word.starts_with(char::is_alphabetic));
    let is_closed = line.ends_with([':', '?', '.', '!']);
    let is_key_and_value = line
        .split(' ')
        .next()
        .is_some_and(|word| word.ends_with(':'));
    line.starts_with(char::is_alphabetic)
        && !line.contains(['@', '"', '=', '{'])
        && !is_key_and_value
        && words.count() >= if is_closed { 2 } else { 4 }
}

/// Finds the lines of a JSON document, and where it starts in the first of them.
fn find_json(block: &[NumberedLine]) -> Option<(Range<usize>, usize)> {
    let (first, start) = block.iter().enumerate().find_map(|(position, (_, line))| {
        let start = line.find(['[', '{'])?;
        let inside = line[start..]
            .trim_start_matches(['[', ' '])
            .strip_prefix('{')?;
        let inside = inside.trim_start();
        (inside.is_empty() || inside.starts_with('"')).then_some((position, start))
    })?;
    let is_last = |(_, line): &NumberedLine| line.trim_end().ends_with(['}', ']']);
    let last = block[first..].iter().rposition(is_last);
    // What follows the last bracket of a document that is cut short still belongs to it.
    let end = last.map(|last| first + last + 1).filter(|&end| {
        block[end..]
            .iter()
            .all(|(_, line)| !line.trim_start().starts_with('"'))
    });
    Some((first..end.unwrap_or(block.len()), start))
}
