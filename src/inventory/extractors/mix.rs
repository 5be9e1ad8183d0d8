//! Reads `mix.lock`, an Elixir map with a tuple for each dependency.

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, Origin,
        error::{FormatError, ReadError},
        limits::Syntax,
        manifests::{Manifest, Requested},
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "mix.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Hex),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: &[Manifest {
            patterns: &["mix.exs"],
            other_stand_ins: &["../../mix.lock"],
            parse: Some(requested),
            lock_command: "mix deps.get",
        }],
        read,
        upgrade: None,
    }),
};

/// Mix nests five deep.
const MAX_DEPTH: usize = 16;
const PUBLIC_REPOSITORY: &str = "hexpm";

#[derive(Debug, thiserror::Error)]
#[error("it is cut short, or is no map of tuples. Run mix deps.get again")]
struct InvalidLock;

impl FormatError for InvalidLock {}

/// A value of Elixir, as far as a lock file needs to be told apart.
enum Term<'a> {
    /// A string, an atom or a keyword, without its quotes and colons.
    Word(&'a str),
    /// A tuple or a list. A map has its keys and values in turn.
    Group(Vec<Term<'a>>),
}

impl<'a> Term<'a> {
    fn word_at(&self, position: usize) -> Option<&'a str> {
        match self.items().get(position)? {
            Self::Word(word) => Some(word),
            Self::Group(_) => None,
        }
    }

    fn items(&self) -> &[Self] {
        match self {
            Self::Word(_) => &[],
            Self::Group(items) => items,
        }
    }
}

fn sniff(text: &str) -> bool {
    text.trim_start().starts_with("%{") && (text.contains("{:hex,") || text.contains("{:git,"))
}

fn parse(text: &str) -> Option<Term<'_>> {
    let is_separator = |c: char| c.is_whitespace() || ",:%=>".contains(c);
    let mut open: Vec<Vec<Term>> = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_separator);
        let term;
        (term, rest) = match rest.chars().next()? {
            '#' => (None, rest.split_once('\n')?.1),
            '{' | '[' if open.len() < MAX_DEPTH => {
                open.push(Vec::new());
                (None, &rest[1..])
            }
            '{' | '[' => return None,
            '}' | ']' => (Some(Term::Group(open.pop()?)), &rest[1..]),
            '"' => {
                let (string, after) = rest[1..].split_once('"')?;
                (Some(Term::Word(string)), after)
            }
            _ => {
                let (word, after) =
                    rest.split_at(rest.find(|c| is_separator(c) || "{}[]\"#".contains(c))?);
                (Some(Term::Word(word)), after)
            }
        };
        match (term, open.last_mut()) {
            (Some(term), Some(group)) => group.push(term),
            (Some(term), None) => return rest.trim().is_empty().then_some(term),
            (None, _) => {}
        }
    }
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let map = parse(text).ok_or(InvalidLock)?;
    let mut inventory = Inventory::default();
    for pair in map.items().chunks(2) {
        let [Term::Word(key), entry @ Term::Group(fields)] = pair else {
            return Err(InvalidLock.into());
        };
        // The fields are :hex, the name, the version, a hash, the tools, the dependencies and the repository.
        let component = if entry.word_at(0) == Some("hex") {
            let is_public = entry
                .word_at(6)
                .is_none_or(|repository| repository == PUBLIC_REPOSITORY);
            let origin = if is_public {
                Origin::Registry
            } else {
                Origin::OtherRegistry
            };
            Component::package(
                Ecosystem::Hex,
                entry.word_at(1).ok_or(InvalidLock)?,
                entry.word_at(2),
            )
            .with_origin(origin)
        } else {
            Component::package(Ecosystem::Hex, key, None).with_origin(Origin::Git)
        };
        let node = inventory.add(key, component);
        inventory.other_names.insert((*key).to_owned());
        let dependencies = fields.get(5).map_or(&[][..], Term::items);
        for name in dependencies
            .iter()
            .filter_map(|dependency| dependency.word_at(0))
        {
            inventory.add_dependency(node, name);
        }
    }
    Ok(inventory)
}

/// Returns the packages on the lines of a `mix.exs` that are such as `{:plug, "~> 1.0"}`.
fn requested(text: &str) -> Option<Requested> {
    let package_on = |line: &str| {
        let (name, rest) = line
            .trim_start_matches([' ', '['])
            .strip_prefix("{:")?
            .split_once(", \"")?;
        let is_version = rest
            .trim_start_matches(['~', '>', '=', ' '])
            .starts_with(|c: char| c.is_ascii_digit());
        (is_version && !rest.contains("path:") && !rest.contains("in_umbrella:"))
            .then(|| name.to_owned())
    };
    Some(Requested {
        required: text.lines().filter_map(package_on).collect(),
        ..Requested::default()
    })
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = r#"%{
  "top": {:hex, :real_top, "2.0.0", "0a", [:mix], [{:leaf, "~> 1.0", [hex: :leaf, repo: "hexpm", optional: false]}], "hexpm", "0b"},
  "leaf" =>
    {:hex, :leaf, "1.0.0"},
  "ours": {:hex, :ours, "3.0.0", "0a", [], [], "hexpm:shop", "0b"},
  "fork": {:git, "https://git.example/fork.git", "0a", [branch: "main"]},
}
"#;

    #[test]
    fn a_package_has_the_name_in_its_tuple() {
        check(
            "mix.lock",
            LOCK,
            &[
                "real_top 2.0.0",
                "leaf 1.0.0",
                "ours 3.0.0 OtherRegistry",
                "fork Git",
            ],
        );
        check_direct(
            "mix.lock",
            LOCK,
            &["fork Git", "ours 3.0.0 OtherRegistry", "real_top 2.0.0"],
        );
        check_sniffed(LOCK, "mix.lock");
        check("mix.lock", "%{}", &[]);
        check_refused("mix.lock", &LOCK[..LOCK.len() - 2], "cut short");
    }
}
