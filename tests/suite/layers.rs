//! Holds `src/` to the order of layers and to the rules for I/O that `docs/architecture.md` states.

use std::{fs, path::Path};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

/// Lowest first. A layer uses only itself and those before it, so no circle of imports can
/// cross a folder.
const LAYERS: [&str; 18] = [
    "text",
    "model",
    "matching",
    "inventory",
    "host",
    "mirror",
    "upstream",
    "feeds",
    "source",
    "report",
    "scan",
    "portfolio",
    "tools",
    "team",
    "mcp",
    "http",
    "cli",
    "fuzzing",
];

const WITHOUT_IO: [&str; 5] = ["text", "model", "matching", "inventory", "report"];
/// The file trees are the one part of `inventory` that reads.
const FILE_TREES: [&str; 2] = ["inventory", "tree"];
const WITH_MCP: [&str; 2] = ["mcp", "http"];

/// How the paths start that lead to files, the network, other processes, the environment or
/// the terminal.
const IO_PATHS: &[&str] = &[
    "std::env",
    "std::fs",
    "std::net",
    "std::os",
    "std::process",
    "std::io::stderr",
    "std::io::stdin",
    "std::io::stdout",
    "anstream::AutoStream",
    "anstream::stderr",
    "anstream::stdout",
    "directories",
    "hyper",
    "indicatif",
    "libc",
    "reqwest",
    "rusqlite",
    "rustix",
    "tempfile",
    "tokio",
    "tracing",
    "walkdir",
    "crate::host",
    "crate::mirror",
    "crate::upstream",
    "crate::feeds",
    "crate::source",
    "crate::inventory::read_inventories",
    "crate::inventory::read_text",
];
/// The methods of `Path`, and the macros, that do I/O without any import.
const IO_CALLS: &[&str] = &[
    "canonicalize",
    "exists",
    "is_dir",
    "is_file",
    "is_symlink",
    "metadata",
    "read_dir",
    "read_link",
    "symlink_metadata",
    "try_exists",
    "dbg",
    "eprint",
    "eprintln",
    "print",
    "println",
];

/// What a file's code refers to. Tokens are read, so that paths inside macros count and
/// comments do not.
#[derive(Default)]
struct References {
    /// Each path of two or more segments, with `super` resolved.
    paths: Vec<Vec<String>>,
    /// The names of the methods that are called without arguments, and of the macros.
    calls: Vec<String>,
}

fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

impl References {
    /// Reads code that stands in `module`. Inside the braces of a `use`, `prefix` is the path
    /// before them.
    fn read(&mut self, code: TokenStream, module: &[String], prefix: &[String]) {
        let tokens = Vec::from_iter(code);
        let mut path = prefix.to_vec();
        for (index, token) in tokens.iter().enumerate() {
            let before = |distance: usize| tokens.get(index.checked_sub(distance)?);
            let after = |distance: usize| tokens.get(index + distance);
            match token {
                TokenTree::Ident(name) => {
                    path.push(name.to_string());
                    if is_punct(after(1), ':') && is_punct(after(2), ':') {
                        continue;
                    }
                    let has_no_arguments = matches!(after(1), Some(TokenTree::Group(group)) if group.stream().is_empty());
                    if is_punct(before(1), '.') && has_no_arguments || is_punct(after(1), '!') {
                        self.calls.push(name.to_string());
                    }
                }
                TokenTree::Punct(punct) if punct.as_char() == ':' => continue,
                TokenTree::Group(group)
                    if group.delimiter() == Delimiter::Brace && path.len() > prefix.len() =>
                {
                    self.read(group.stream(), module, &path);
                    path.truncate(prefix.len());
                    continue;
                }
                TokenTree::Group(group) => match (before(2), before(1)) {
                    (Some(TokenTree::Ident(keyword)), Some(name)) if keyword == "mod" => {
                        self.read(group.stream(), &[module, &[name.to_string()]].concat(), &[]);
                    }
                    _ => self.read(group.stream(), module, &[]),
                },
                _ => {}
            }
            if path.len() > prefix.len().max(1) {
                self.paths.push(resolved(&path, module));
            }
            path.truncate(prefix.len());
        }
    }
}

/// The path from the crate's root, if it starts with `super`.
fn resolved(path: &[String], module: &[String]) -> Vec<String> {
    let steps_up = path
        .iter()
        .take_while(|segment| *segment == "super")
        .count();
    if steps_up == 0 {
        return path.to_vec();
    }
    [
        &["crate".to_owned()],
        &module[..module.len().saturating_sub(steps_up)],
        &path[steps_up..],
    ]
    .concat()
}

/// The code before a file's unit tests, which may read their data from disk.
fn without_tests(code: &str) -> &str {
    code.split("#[cfg(test)]\nmod tests {")
        .next()
        .unwrap_or(code)
}

/// A sentence for each rule that a file breaks. `file` is its path under `src/`.
fn violations(file: &str, code: &str) -> Vec<String> {
    let module: Vec<String> = file
        .trim_end_matches(".rs")
        .split('/')
        .map(str::to_owned)
        .collect();
    let layer = module[0].as_str();
    let position = |name: &str| LAYERS.iter().position(|known| *known == name);
    let Some(own_position) = position(layer) else {
        return vec![format!("{file} is in no layer")];
    };
    let references_in = |code: &str| {
        let mut references = References::default();
        references.read(code.parse().unwrap(), &module, &[]);
        references
    };

    let mut found = Vec::new();
    for path in references_in(code).paths {
        if path[0] == "crate" && position(&path[1]).is_some_and(|used| used > own_position) {
            found.push(format!("{file} uses the higher layer {}", path[1]));
        }
        if path[0] == "rmcp" && !WITH_MCP.contains(&layer) {
            found.push(format!("{file} knows MCP"));
        }
    }
    let is_test_file = module.iter().any(|name| name == "tests");
    let is_file_tree = module.iter().take(FILE_TREES.len()).eq(FILE_TREES);
    if WITHOUT_IO.contains(&layer) && !is_test_file && !is_file_tree {
        let References { paths, calls } = references_in(without_tests(code));
        for path in paths.iter().map(|path| path.join("::") + "::") {
            let io_paths = IO_PATHS
                .iter()
                .filter(|start| path.starts_with(&format!("{start}::")));
            found.extend(io_paths.map(|start| format!("{file} does I/O through {start}")));
        }
        let io_calls = calls
            .iter()
            .filter(|call| IO_CALLS.contains(&call.as_str()));
        found.extend(io_calls.map(|call| format!("{file} does I/O through {call}")));
    }
    found.dedup();
    found
}

#[test]
fn each_layer_uses_only_lower_ones_and_the_pure_layers_do_no_io() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files_read = 0;
    let mut found = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let file = path
            .strip_prefix(&root)
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/");
        if file.ends_with(".rs") && !["lib.rs", "main.rs"].contains(&file.as_str()) {
            let code = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
            found.extend(violations(&file, &code));
            files_read += 1;
        }
    }
    assert!(files_read > LAYERS.len());
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn every_way_of_breaking_a_rule_is_noticed() {
    let cases = [
        (
            "model/a.rs",
            "use crate::mirror::Snapshot;",
            "uses the higher layer mirror",
        ),
        (
            "host/a.rs",
            "use crate::{text::words, tools::{self, Call}};",
            "uses the higher layer tools",
        ),
        (
            "host/a.rs",
            "use crate::{cli};",
            "uses the higher layer cli",
        ),
        (
            "host/a/b.rs",
            "use super::super::super::scan::*;",
            "uses the higher layer scan",
        ),
        (
            "host.rs",
            "fn f() { format!(\"{}\", crate::feeds::NAME); }",
            "uses the higher layer feeds",
        ),
        (
            "host.rs",
            "#[cfg(test)]\nmod tests { use super::super::team; }",
            "uses the higher layer team",
        ),
        ("tools/a.rs", "use rmcp::model::Tool;", "knows MCP"),
        (
            "text/a.rs",
            "use std::{fmt, fs::File};",
            "does I/O through std::fs",
        ),
        (
            "matching/a.rs",
            "fn f(path: &Path) -> bool { path.exists() }",
            "does I/O through exists",
        ),
        (
            "inventory/a.rs",
            "fn f() { println!(); }",
            "does I/O through println",
        ),
        (
            "report/a.rs",
            "use crate::mirror::Snapshot;",
            "does I/O through crate::mirror",
        ),
        ("helpers.rs", "", "is in no layer"),
    ];
    for (file, code, expected) in cases {
        let found = violations(file, code);
        assert!(
            found.contains(&format!("{file} {expected}")),
            "{code}: {found:?}"
        );
    }
}

#[test]
fn what_the_rules_allow_passes() {
    let cases = [
        (
            "scan/a.rs",
            "use crate::{mirror::Snapshot, report::Report, scan::b}; use std::fs;",
        ),
        (
            "model/a/b.rs",
            "use super::super::tools; // crate::cli::run",
        ),
        ("inventory/tree/disk.rs", "use std::fs;"),
        ("matching/a.rs", "#[cfg(test)]\nmod tests { use std::fs; }"),
    ];
    for (file, code) in cases {
        assert_eq!(violations(file, code), Vec::<String>::new(), "{code}");
    }
}
