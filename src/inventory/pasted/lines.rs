//! Goes through pasted lines, and gives each to the reader of its form.

use super::{
    NumberedLine, Pasted, listings, nmap, prose,
    system_listings::{self, ListingLine},
    table::Table,
};
use crate::inventory::extractors::maven_tree;
use crate::model::Gap;

/// The commands whose output is read, or that show a file.
const COMMANDS: [&str; 19] = [
    "pip",
    "pip3",
    "python",
    "python3",
    "uv",
    "npm",
    "pnpm",
    "yarn",
    "mvn",
    "./mvnw",
    "nmap",
    "sudo",
    "cat",
    "type",
    "dpkg",
    "dpkg-query",
    "apt",
    "rpm",
    "apk",
];
/// With one of these after it, a command is no product's name, even without a prompt before it.
const ARGUMENT_STARTS: [&str; 6] = ["freeze", "info", "list", "ls", "dependency:", "-"];

/// What the lines before tell about the next one.
enum Context {
    None,
    Table(Table),
    PipList,
}

/// Reads lines that are no part of a lock file or an SBOM.
pub fn read(lines: &[NumberedLine], pasted: &mut Pasted) {
    let has_maven_list = lines
        .iter()
        .any(|(_, line)| maven_tree::package_on(line).is_some());
    let mut context = Context::None;
    for (position, &(number, line)) in lines.iter().enumerate() {
        let line = line.trim_matches(' ');
        if line.trim().is_empty() {
            continue;
        }
        let entries_before = pasted.entry_count();
        let next_line = lines.get(position + 1).map_or("", |(_, line)| line);
        if let Some(listed) = system_listings::read(line) {
            if let ListingLine::Package(package) = listed {
                pasted.add_package(*package);
            }
        } else if is_prompt(line) {
            let lists_python = line.contains("pip") && line.contains(" list");
            context = if lists_python {
                Context::PipList
            } else {
                Context::None
            };
        } else if is_rule(line) || (has_maven_list && listings::is_maven_progress(line)) {
            // These name nothing.
        } else if listings::is_pip_header(line, next_line) {
            context = Context::PipList;
        } else if let Some(table) = Table::of_header(line) {
            context = Context::Table(table);
        } else if !read_in_context(&context, number, line, pasted) {
            context = Context::None;
            read_alone(number, line, pasted);
        }
        if pasted.entry_count() == entries_before {
            pasted.skipped_lines += 1;
        }
    }
}

/// Reads a row of the table that is open, and returns whether the line is one.
fn read_in_context(context: &Context, number: usize, line: &str, pasted: &mut Pasted) -> bool {
    match context {
        Context::None => false,
        Context::Table(table) => table.read_row(number, line, pasted),
        Context::PipList => {
            let package = listings::pip_package(line);
            package.map(|package| pasted.add_package(package)).is_some()
        }
    }
}

fn read_alone(number: usize, line: &str, pasted: &mut Pasted) {
    if let Some(package) = maven_tree::package_on(line).or_else(|| listings::npm_package(line)) {
        pasted.add_package(package);
    } else if listings::is_complaint(line) {
        let detail = "The command has complained, so its list may lack something. Mend that first.";
        pasted.add_unread(number, line, Gap::NoIdentifier, detail);
    } else if !listings::names_nothing(line) && !nmap::read(number, line, pasted) {
        prose::read(number, line, pasted);
    }
}

/// Returns whether the line only draws, as under the header of a table.
fn is_rule(line: &str) -> bool {
    !line.contains(char::is_alphanumeric)
}

/// Returns whether the line is a shell's prompt or a command, such as `me@host:~$ pip freeze`.
pub fn is_prompt(line: &str) -> bool {
    const MAX_WORDS_OF_PROMPT: usize = 4;
    let words: Vec<&str> = line
        .split_whitespace()
        .take(MAX_WORDS_OF_PROMPT + 2)
        .collect();
    let is_command = |words: &[&str]| {
        matches!(words, [command, argument, ..] if COMMANDS.contains(command)
            && ARGUMENT_STARTS.iter().any(|start| argument.starts_with(start) && argument.len() > 1))
    };
    let is_end_of_prompt = |word: &&str| word.ends_with(['$', '#', '%', '>', '❯']);
    let Some(end) = words
        .iter()
        .take(MAX_WORDS_OF_PROMPT)
        .position(is_end_of_prompt)
    else {
        return is_command(&words);
    };
    match &words[end + 1..] {
        [] => !words[end].starts_with('<') && words[end].ends_with(['$', '#', '%']),
        // These marks alone also start a comment, a heading or a quotation.
        command if matches!(words[end], "#" | ">") => is_command(command),
        [command, ..] if COMMANDS.contains(command) => true,
        _ => words[end].ends_with('$') && !line.contains(|c: char| c.is_ascii_digit()),
    }
}
