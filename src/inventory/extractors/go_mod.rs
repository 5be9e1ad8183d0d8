//! Reads `go.mod`.

use foldhash::HashMap;

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, InventoryGap, Origin,
        error::{FormatError, ReadError},
        limits::Syntax,
        lines::{has_line, numbered_lines},
        manifests::{Manifest, Requested},
        neighbours::Neighbours,
    },
    matching::Release,
    model::{Ecosystem, go_release},
};

const NAME: &str = "go.mod";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Go),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: &[Manifest {
            patterns: &["go.sum"],
            other_stand_ins: &[],
            parse: Some(|text| Some(Requested::empty_without(&[" v"], text))),
            lock_command: "go mod tidy",
        }],
        read,
        upgrade: None,
    }),
};

/// The directives that do not change which modules are built in.
const IGNORED_DIRECTIVES: &[&str] = &["exclude", "retract", "godebug", "tool", "ignore"];
/// From Go 1.17 on, the file lists the indirect dependencies too.
const FIRST_MINOR_WITH_INDIRECT: u32 = 17;

#[derive(Debug, thiserror::Error)]
enum GoModError {
    #[error("it has no module line, or is cut short")]
    Incomplete,
    #[error("one of its replace lines names neither a folder nor a version, or is cut short")]
    InvalidReplacement,
}

impl FormatError for GoModError {}

/// The directives of one file.
#[derive(Default)]
struct GoMod<'a> {
    modules: Vec<&'a str>,
    /// The version in the `go` line.
    language: Option<&'a str>,
    toolchain: Option<&'a str>,
    requirements: Vec<Requirement<'a>>,
    /// The words after `=>`, by the module that they replace and the version, if one is given.
    replacements: HashMap<(&'a str, Option<&'a str>), Vec<&'a str>>,
}

struct Requirement<'a> {
    name: &'a str,
    version: &'a str,
    is_indirect: bool,
}

fn sniff(text: &str) -> bool {
    has_line(text, "module ") && (has_line(text, "go ") || has_line(text, "require"))
}

fn module(name: &str, version: Option<&str>) -> Component {
    Component::package(Ecosystem::Go, name, version)
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let file = GoMod::parse(text)?;
    let mut inventory = Inventory {
        subjects: file.modules.iter().map(|name| module(name, None)).collect(),
        ..Inventory::default()
    };
    let main_module = inventory.subjects.first().ok_or(GoModError::Incomplete)?;
    let main_module = main_module.name.clone();
    let root = inventory.add_root("");

    for requirement in &file.requirements {
        let required = module(requirement.name, Some(requirement.version));
        let built = match file.replacement_of(requirement) {
            None => required,
            Some([name, version]) => {
                if *name != requirement.name {
                    inventory.push(required.with_origin(Origin::Copy));
                }
                module(name, Some(version))
            }
            Some([folder, ..]) if folder.starts_with(['.', '/']) || folder.contains(':') => {
                required.with_origin(requirement.origin_in_folder(&main_module))
            }
            Some(_) => return Err(GoModError::InvalidReplacement.into()),
        };
        inventory.add(requirement.name, built);
        if !requirement.is_indirect {
            inventory.add_dependency(root, requirement.name);
        }
    }
    if !file.requirements.is_empty() && !file.lists_indirect_modules() {
        inventory.push(InventoryGap::IndirectGoModules);
    }
    for part in file.parts_of_go() {
        let reference = part.name.clone();
        inventory.add(&reference, part);
        inventory.add_dependency(root, &reference);
    }
    Ok(inventory)
}

impl<'a> GoMod<'a> {
    fn parse(text: &'a str) -> Result<Self, ReadError> {
        let mut file = Self::default();
        // Inside `require ( … )`, each line is read as if it started with `require`.
        let mut open_block: Option<&str> = None;
        for (number, line) in numbered_lines(text) {
            let (code, comment) = line.split_once("//").unwrap_or((line, ""));
            if code.trim().is_empty() {
                continue;
            }
            let own_words = code
                .split_whitespace()
                .map(|word| word.trim_matches(['"', '`']));
            let words: Vec<&str> = open_block.into_iter().chain(own_words).collect();
            match words[..] {
                [_, ")"] if open_block.is_some() => open_block = None,
                [directive, "("] => open_block = Some(directive),
                [directive] if directive.ends_with('(') => open_block = directive.strip_suffix('('),
                [_, "()"] | [_, "(", ")"] => {}
                ["module", name] => file.modules.push(name),
                ["go", version] => file.language = Some(version),
                ["toolchain", version] => file.toolchain = Some(version),
                ["require", name, version] => file.requirements.push(Requirement {
                    name,
                    version,
                    is_indirect: comment.trim_start().starts_with("indirect"),
                }),
                ["replace", name, "=>", ref target @ ..] => {
                    file.replacements.insert((name, None), target.to_vec());
                }
                ["replace", name, version, "=>", ref target @ ..] => {
                    file.replacements
                        .insert((name, Some(version)), target.to_vec());
                }
                [directive, ..] if IGNORED_DIRECTIVES.contains(&directive) => {}
                _ => {
                    let expected = "a directive of go.mod";
                    return Err(ReadError::BadLine { number, expected });
                }
            }
        }
        if open_block.is_some() {
            return Err(GoModError::Incomplete.into());
        }
        Ok(file)
    }

    /// Returns the words after `=>` of the `replace` line that applies to a requirement.
    fn replacement_of(&self, requirement: &Requirement<'a>) -> Option<&[&'a str]> {
        let of_version = self
            .replacements
            .get(&(requirement.name, Some(requirement.version)));
        let of_module = self.replacements.get(&(requirement.name, None));
        of_version.or(of_module).map(Vec::as_slice)
    }

    fn lists_indirect_modules(&self) -> bool {
        // The minor version may be followed by a patch, by `rc` or by `beta`.
        let minor = self
            .language
            .and_then(|version| version.split(['.', 'r', 'b']).nth(1));
        minor
            .and_then(|minor| minor.parse::<u32>().ok())
            .is_some_and(|minor| minor >= FIRST_MINOR_WITH_INDIRECT)
    }

    /// Returns the standard library and the toolchain that the module is built by, which are of the
    /// newer of the releases that its `go` and `toolchain` lines name.
    fn parts_of_go(&self) -> Vec<Component> {
        let both_in = |version: &str| {
            vec![
                module(go_release::STDLIB, Some(version)),
                module(go_release::TOOLCHAIN, Some(version)),
            ]
        };
        if let Some(toolchain) = self.toolchain.and_then(release_of)
            && self.allows_toolchain(&toolchain)
        {
            return both_in(&toolchain.text);
        }
        if let Some(line) = self.release_line() {
            let any_release = format!("{line}{}", go_release::ANY_PATCH);
            return vec![module(go_release::STDLIB, Some(&any_release))];
        }
        self.language.map(both_in).unwrap_or_default()
    }

    /// Returns the version in the `go` line if it is such as `1.20`, which names a version of the
    /// language and no release.
    fn release_line(&self) -> Option<&'a str> {
        self.language
            .filter(|text| text.split('.').count() == 2 && !text.contains(char::is_alphabetic))
    }

    /// Returns whether a toolchain is at least as new as the `go` line asks for.
    fn allows_toolchain(&self, toolchain: &Release) -> bool {
        let is_in_line = self
            .release_line()
            .is_some_and(|line| toolchain.text.starts_with(&format!("{line}.")));
        let lowest = self.language.and_then(release_of);
        is_in_line || lowest.is_none_or(|lowest| toolchain.compare(&lowest).is_ge())
    }
}

fn release_of(written: &str) -> Option<Release> {
    Release::installed(Ecosystem::Go, &go_release::as_semver(written)?)
}

impl Requirement<'_> {
    /// Returns the origin of a module that a folder replaces. It is the project's own if it was
    /// never published, or is from the same repository as the main module. Otherwise the folder may
    /// hold a copy of somebody else's.
    fn origin_in_folder(&self, main_module: &str) -> Origin {
        let is_unpublished = self.version == "v0.0.0" || self.version.contains("-00010101000000-");
        if is_unpublished || repository_of(self.name).starts_with(&repository_of(main_module)) {
            Origin::Own
        } else {
            Origin::Copy
        }
    }
}

/// Returns the host, the owner and the repository in a module's path.
fn repository_of(module_path: &str) -> Vec<&str> {
    module_path.split('/').take(3).collect()
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn a_replacement_is_what_is_built() {
        let text = "\
module git.example/us/shop
go 1.21
require (
    git.example/a/top v2.0.0
    git.example/a/leaf v1.0.0 // indirect
    git.example/a/forked v1.0.0 // indirect
    git.example/a/copied v1.0.0 // indirect
    git.example/us/shop/api v1.0.0 // indirect
)
replace git.example/a/leaf => git.example/a/leaf v1.0.1
replace git.example/a/top v1.0.0 => ./unused
replace git.example/a/forked => git.example/b/fork v1.1.0
replace (
    git.example/a/copied => ../copied
    git.example/us/shop/api => ./api
)
";
        let modules = [
            "git.example/a/top 2.0.0",
            "git.example/a/leaf 1.0.1",
            "git.example/a/forked 1.0.0 Copy",
            "git.example/b/fork 1.1.0",
            "git.example/a/copied 1.0.0 Copy",
            "git.example/us/shop/api 1.0.0 Own",
            "stdlib 1.21.x",
        ];
        check("go.mod", text, &modules);
        check_direct(
            "go.mod",
            text,
            &["git.example/a/top 2.0.0", "stdlib 1.21.x"],
        );
        check_sniffed(text, "go.mod");
    }

    #[test]
    fn go_itself_is_the_newer_of_the_go_and_toolchain_lines() {
        for (lines, release) in [
            ("go 1.21.3", "1.21.3"),
            ("go 1.21\ntoolchain go1.22.1", "1.22.1"),
            ("go 1.22.4\ntoolchain go1.22.1", "1.22.4"),
        ] {
            let stdlib = format!("stdlib {release}");
            let toolchain = format!("toolchain {release}");
            check(
                "go.mod",
                &format!("module shop\n{lines}"),
                &[&stdlib, &toolchain],
            );
        }
    }

    #[test]
    fn the_indirect_modules_are_a_gap_before_go_1_17() {
        let gap = "gap: (indirect modules, which go.mod lists only from go 1.17)";
        let text = "module shop\ngo 1.16\nrequire leaf v1.0.0";
        check("go.mod", text, &["leaf 1.0.0", gap, "stdlib 1.16.x"]);
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        for (text, message) in [
            ("go 1.21", "it has no module line"),
            ("module shop\nrequire (\nleaf v1.0.0", "is cut short"),
            ("module shop\nrequire leaf", "line 2 is not a directive"),
            (
                "module shop\nrequire a v1.0.0\nreplace a => b",
                "neither a folder nor a version",
            ),
        ] {
            check_refused("go.mod", text, message);
        }
    }
}
