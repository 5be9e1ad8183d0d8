//! Reads the output of `mvn dependency:tree` or `dependency:list`, from its file or from Maven's log.

use foldhash::HashSet;

use super::{Extractor, Lists, LockFile, Reads, Sniff, pom};
use crate::{
    inventory::{
        Component, Inventory, Node, Origin, error::ReadError, limits::Syntax,
        lines::numbered_lines, neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "mvn dependency:tree";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Maven),
        lists: Lists::Resolved,
        file_names: &["dependency-tree.txt"],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: pom::MANIFESTS,
        read,
        upgrade: None,
    }),
};

const SCOPES: [&str; 6] = ["compile", "provided", "runtime", "test", "system", "import"];
const BRANCHES: [char; 9] = ['│', '├', '└', '─', '|', '+', '\\', '-', ' '];
const CHARACTERS_PER_LEVEL: usize = 3;
const LIST_HEADING: &str = "The following files have been resolved";

/// What a line names.
struct Artifact<'a> {
    component: Component,
    /// A project has none.
    scope: Option<&'a str>,
}

/// One of the artifacts above the current line.
struct Ancestor {
    node: Node,
    /// Whether its branch was drawn with another below it.
    awaits_sibling: bool,
}

/// Reads `group:artifact:type:version:scope`, which may have a classifier before the version.
fn artifact_of(word: &str) -> Option<Artifact<'_>> {
    let parts: Vec<&str> = word.splitn(7, ':').collect();
    let (group, artifact, version, scope) = match parts[..] {
        [group, artifact, _, version, scope] | [group, artifact, _, _, version, scope]
            if SCOPES.contains(&scope) =>
        {
            (group, artifact, version, Some(scope))
        }
        [group, artifact, packaging, version]
            if packaging
                .chars()
                .all(|c| c.is_ascii_lowercase() || c == '-')
                && !packaging.is_empty() =>
        {
            (group, artifact, version, None)
        }
        _ => return None,
    };
    let component = Component::package(
        Ecosystem::Maven,
        &format!("{group}:{artifact}"),
        Some(version),
    );
    Some(Artifact {
        component: component.for_development_if(scope == Some("test")),
        scope,
    })
}

/// Returns the artifact on a line by itself, as it may be pasted.
pub fn package_on(line: &str) -> Option<Component> {
    let entry = without_level(line)
        .trim_start_matches(BRANCHES)
        .trim_start_matches('(');
    let word = entry.split_whitespace().next()?;
    let artifact = artifact_of(word)?;
    let is_plainly_maven = artifact.scope.is_some()
        || [":jar:", ":war:", ":pom:"]
            .iter()
            .any(|kind| word.contains(kind));
    is_plainly_maven.then_some(artifact.component)
}

/// Drops `[INFO] ` with its colours, and a time before it.
fn without_level(line: &str) -> &str {
    let after_level = line
        .split_once("INFO")
        .and_then(|(_, rest)| rest.split_once(']'));
    after_level.map_or(line, |(_, rest)| rest.strip_prefix(' ').unwrap_or(rest))
}

fn sniff(text: &str) -> bool {
    let is_branch = |line: &str| without_level(line).starts_with(['+', '\\', '├', '└']);
    let has_heading = text.contains(LIST_HEADING);
    text.lines()
        .any(|line| (has_heading || is_branch(line)) && package_on(line).is_some())
}

/// Returns whether a text is nothing but such output from its first line on.
pub fn starts_like_tree(start: &str) -> bool {
    let first = start.trim_start().lines().next().unwrap_or_default();
    (first.contains("INFO")
        || first.starts_with(LIST_HEADING)
        || artifact_of(first.trim()).is_some())
        && sniff(start)
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    if text.contains("BUILD FAILURE") {
        return Err(ReadError::FailedCommand);
    }
    let mut inventory = Inventory::default();
    let mut ancestors: Vec<Ancestor> = Vec::new();
    let mut projects = HashSet::default();
    for (number, line) in numbered_lines(text) {
        let line = without_level(line);
        let entry = line.trim_start_matches(BRANCHES);
        let branch = &line[..line.len() - entry.len()];
        let is_branch =
            branch.ends_with("+- ") || branch.ends_with("\\- ") || branch.ends_with("─ ");
        let word = entry
            .trim_start_matches('(')
            .split([' ', '\x1b'])
            .next()
            .unwrap_or_default();
        let Some(Artifact { component, scope }) =
            artifact_of(word).filter(|artifact| artifact.scope.is_some() || word == line)
        else {
            if is_branch {
                return Err(ReadError::BadLine {
                    number,
                    expected: "group:artifact:type:version:scope",
                });
            }
            continue;
        };
        if scope.is_some() && !is_branch {
            inventory.push(component);
            continue;
        }
        let depth = branch.chars().count() / CHARACTERS_PER_LEVEL;
        if ancestors
            .iter()
            .skip(depth + 1)
            .any(|ancestor| ancestor.awaits_sibling)
        {
            return Err(ReadError::CutShort);
        }
        ancestors.truncate(depth);
        let reference = number.to_string();
        let node = if scope.is_none() {
            projects.insert((component.name.clone(), component.version.clone()));
            inventory.push(component.with_origin(Origin::Own));
            inventory.add_root(&reference)
        } else if entry.starts_with('(') {
            // A verbose tree also shows the versions that lost to another, and are not used.
            inventory.node(&reference)
        } else {
            inventory.add(&reference, component)
        };
        if let Some(parent) = ancestors.last() {
            inventory.add_dependency(parent.node, &reference);
        }
        let awaits_sibling = branch.ends_with("+- ") || branch.ends_with("├─ ");
        ancestors.push(Ancestor {
            node,
            awaits_sibling,
        });
    }

    let is_unfinished_log =
        text.contains("Scanning for projects") && !text.contains("BUILD SUCCESS");
    if inventory.items.is_empty()
        || is_unfinished_log
        || ancestors.iter().any(|ancestor| ancestor.awaits_sibling)
    {
        return Err(ReadError::CutShort);
    }
    for component in inventory
        .items
        .iter_mut()
        .filter_map(|item| item.as_component_mut())
    {
        if projects.contains(&(component.name.clone(), component.version.clone())) {
            component.origin = Origin::Own;
        }
    }
    Ok(inventory)
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const NAME: &str = "dependency-tree.txt";
    const TREE: &str = "\
us:api:bundle:1.0
+- us:top:jar:2.0:compile
|  +- (us:lost:jar:0.1:compile - omitted for conflict with 0.2)
|  \\- us:leaf:jar:linux-x86_64:1.0:runtime (optional)
+- us:core:jar:1.0:compile
\\- us:tool:jar:3.0:test
us:core:jar:1.0
";
    const ITEMS: [&str; 6] = [
        "us:api 1.0 Own",
        "us:top 2.0",
        "us:leaf 1.0",
        "us:core 1.0 Own",
        "us:tool 3.0",
        "us:core 1.0 Own",
    ];

    #[test]
    fn a_tree_has_its_graph_and_its_own_modules() {
        check(NAME, TREE, &ITEMS);
        check_direct(NAME, TREE, &["us:tool 3.0", "us:top 2.0"]);
        check_development(NAME, TREE, &["us:tool 3.0"]);
        check_sniffed(TREE, "mvn dependency:tree");
    }

    #[test]
    fn a_log_and_a_list_are_read_too() {
        let whole = format!(
            "Scanning for projects...\n--- plugin:3:tree (cli) @ api ---\n{TREE}BUILD SUCCESS"
        );
        let log: String = whole
            .lines()
            .map(|line| format!("[\x1b[1;34mINFO\x1b[m] {line}\n"))
            .collect();
        check("stdin", &log, &ITEMS);
        check_refused("stdin", &log.replace("SUCCESS", "FAILURE"), "has failed");
        check_refused("stdin", &log.replace("BUILD SUCCESS", ""), "cut short");
        check(
            "stdin",
            "The following files have been resolved:\n   us:leaf:jar:1.0:compile -- module leaf\n",
            &["us:leaf 1.0"],
        );
    }

    #[test]
    fn a_tree_that_is_cut_short_is_refused() {
        for end in ["|  \\- us:leaf", "\\- us:tool"] {
            check_refused(NAME, TREE.split(end).next().unwrap(), "cut short");
        }
        check_refused(NAME, &TREE[..30], "line 2 is not group:artifact");
    }
}
