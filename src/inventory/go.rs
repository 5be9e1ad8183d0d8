//! `go.mod`.

use foldhash::HashMap;

use super::{Component, Inventory, Node, Omission, Origin, Read, bad_line, numbered_lines};
use crate::{
    matching::Release,
    model::{Ecosystem::Go, go_release},
};

const OTHER_DIRECTIVES: [&str; 5] = ["exclude", "retract", "godebug", "tool", "ignore"];

pub fn read(text: &str) -> Read {
    let (mut inventory, mut block) = (Inventory::default(), None);
    let (mut required, mut replaced, mut language, mut toolchain) =
        (Vec::new(), HashMap::default(), None, None);
    for (number, line) in numbered_lines(text) {
        let (code, comment) = line.split_once("//").unwrap_or((line, ""));
        let words: Vec<&str> = block
            .into_iter()
            .chain(
                code.split_whitespace()
                    .map(|word| word.trim_matches(['"', '`'])),
            )
            .collect();
        match words[..] {
            _ if code.trim().is_empty() => {}
            [_, ")"] if block.is_some() => block = None,
            [directive, "("] => block = Some(directive),
            [directive] if directive.ends_with('(') => block = directive.strip_suffix('('),
            [_, "()"] | [_, "(", ")"] => {}
            ["module", name] => inventory.subjects.push(Component::package(Go, name, None)),
            ["go", version] => language = Some(version),
            ["toolchain", version] => toolchain = Some(version),
            ["require", name, version] => {
                required.push((name, version, comment.trim_start().starts_with("indirect")))
            }
            ["replace", name, "=>", ref by @ ..] => _ = replaced.insert((name, None), by.to_vec()),
            ["replace", name, version, "=>", ref by @ ..] => {
                _ = replaced.insert((name, Some(version)), by.to_vec())
            }
            [directive, ..] if OTHER_DIRECTIVES.contains(&directive) => {}
            _ => return Err(bad_line(number, "a directive of go.mod")),
        }
    }
    if block.is_some() || inventory.subjects.is_empty() {
        return Err("it has no module line, or is cut short".to_owned());
    }
    let root = inventory.add_root("");
    let module = inventory.subjects[0].name.clone();
    let needs_others = !required.is_empty();
    for (name, version, is_indirect) in required {
        let wanted = Component::package(Go, name, Some(version));
        let replacement = replaced
            .get(&(name, Some(version)))
            .or(replaced.get(&(name, None)));
        let component = match replacement.map(Vec::as_slice) {
            None => wanted,
            Some([other, other_version]) => {
                if *other != name {
                    inventory.components.push(wanted.with_origin(Origin::Copy));
                }
                Component::package(Go, other, Some(other_version))
            }
            Some(by) if !matches!(by, [folder, ..] if folder.starts_with(['.', '/']) || folder.contains(':')) =>
            {
                return Err("one of its replace lines names neither a folder nor a version, or is cut short".to_owned());
            }
            Some(_) if is_own(name, version, &module) => wanted.with_origin(Origin::Own),
            Some(_) => wanted.with_origin(Origin::Copy),
        };
        inventory.add(name, component);
        if !is_indirect {
            inventory.needs(root, name);
        }
    }
    let minor =
        language.and_then(|version| version.split(['.', 'r', 'b']).nth(1)?.parse::<u32>().ok());
    if needs_others && minor.is_none_or(|minor| minor < 17) {
        inventory.omits(
            "(indirect modules, which go.mod lists only from go 1.17)",
            Omission::Unlisted,
        );
    }
    add_go_itself(&mut inventory, root, language, toolchain);
    Ok(inventory)
}

/// For a module that a folder replaces: whether it was never published, or is from the same repository as the
/// main module. Otherwise the folder may hold a copy of somebody else's.
fn is_own(name: &str, version: &str, main_module: &str) -> bool {
    let repository = |path| str::split(path, '/').take(3).collect::<Vec<_>>();
    version == "v0.0.0"
        || version.contains("-00010101000000-")
        || repository(name).starts_with(&repository(main_module))
}

/// The module is built by the newer of the releases that its `go` and `toolchain` lines name.
fn add_go_itself(
    inventory: &mut Inventory,
    root: Node,
    language: Option<&str>,
    toolchain: Option<&str>,
) {
    let release = |text: &str| Release::installed(Go, &go_release::as_semver(text)?);
    // `go 1.20` names a version of the language, and no release.
    let line =
        language.filter(|text| text.split('.').count() == 2 && !text.contains(char::is_alphabetic));
    let named = toolchain.and_then(release).filter(|named| {
        let lowest = language.and_then(release);
        line.is_some_and(|line| named.text.starts_with(&format!("{line}.")))
            || lowest.is_none_or(|lowest| named.compare(&lowest).is_ge())
    });
    let both = &[go_release::STDLIB, go_release::TOOLCHAIN][..];
    let (parts, version) = match (named, line, language) {
        (Some(named), ..) => (both, named.text),
        (None, Some(line), _) => (
            &[go_release::STDLIB][..],
            format!("{line}{}", go_release::ANY_PATCH),
        ),
        (None, None, Some(release)) => (both, release.to_owned()),
        (None, None, None) => return,
    };
    for part in parts {
        inventory.add(part, Component::package(Go, part, Some(&version)));
        inventory.needs(root, part);
    }
}
