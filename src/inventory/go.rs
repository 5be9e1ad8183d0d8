//! `go.mod`.

use super::{Component, Inventory, Read, bad_line, numbered_lines};
use crate::packages::{Ecosystem::Go, Release, go_release};

const OTHER_DIRECTIVES: [&str; 5] = ["exclude", "retract", "godebug", "tool", "ignore"];

pub fn read(text: &str) -> Read {
    let (mut inventory, mut block) = (Inventory::default(), None);
    let (mut required, mut replaced, mut language, mut toolchain) = (Vec::new(), Vec::new(), None, None);
    for (number, line) in numbered_lines(text) {
        let (code, comment) = line.split_once("//").unwrap_or((line, ""));
        let words: Vec<&str> =
            block.into_iter().chain(code.split_whitespace().map(|word| word.trim_matches(['"', '`']))).collect();
        match words[..] {
            _ if code.trim().is_empty() => {}
            [_, ")"] if block.is_some() => block = None,
            [directive, "("] => block = Some(directive),
            [directive] if directive.ends_with('(') => block = directive.strip_suffix('('),
            [_, "()"] | [_, "(", ")"] => {}
            ["module", name] => inventory.subjects.push(Component::package(Go, name, None)),
            ["go", version] => language = Some(version),
            ["toolchain", version] => toolchain = Some(version),
            ["require", name, version] => required.push((name, version, comment.trim_start().starts_with("indirect"))),
            ["replace", name, "=>", ref by @ ..] => replaced.push((name, None, by.to_vec())),
            ["replace", name, version, "=>", ref by @ ..] => replaced.push((name, Some(version), by.to_vec())),
            [directive, ..] if OTHER_DIRECTIVES.contains(&directive) => {}
            _ => return Err(bad_line(number, "a directive of go.mod")),
        }
    }
    if block.is_some() || inventory.subjects.is_empty() {
        return Err("it has no module line, or is cut short".to_owned());
    }
    inventory.roots.insert(String::new());
    for (name, version, is_indirect) in required {
        let replacement = |only: Option<&str>| {
            replaced.iter().find(|(its_name, its_version, _)| *its_name == name && *its_version == only)
        };
        let component = match replacement(Some(version)).or(replacement(None)).map(|(.., by)| &by[..]) {
            Some([name, version]) => Component::package(Go, name, Some(version)),
            // A folder, whose code may be any version.
            Some(_) => Component::package(Go, name, None),
            None => Component::package(Go, name, Some(version)),
        };
        inventory.add(name, component);
        if !is_indirect {
            inventory.needs("", name);
        }
    }
    let minor = language.and_then(|version| version.split(['.', 'r', 'b']).nth(1)?.parse::<u32>().ok());
    if !inventory.components.is_empty() && minor.is_none_or(|minor| minor < 17) {
        inventory.components.push(Component::package(
            Go,
            "(indirect modules, which go.mod lists only from go 1.17)",
            None,
        ));
    }
    add_go_itself(&mut inventory, language, toolchain);
    Ok(inventory)
}

/// The module is built by the newer of the releases that its `go` and `toolchain` lines name.
fn add_go_itself(inventory: &mut Inventory, language: Option<&str>, toolchain: Option<&str>) {
    let release = |text: &str| Release::installed(Go, &go_release::as_semver(text)?);
    // `go 1.20` names a version of the language, and no release.
    let line = language.filter(|text| text.split('.').count() == 2 && !text.contains(char::is_alphabetic));
    let named = toolchain.and_then(release).filter(|named| {
        let lowest = language.and_then(release);
        line.is_some_and(|line| named.text.starts_with(&format!("{line}.")))
            || lowest.is_none_or(|lowest| named.compare(&lowest).is_ge())
    });
    let both = &[go_release::STDLIB, go_release::TOOLCHAIN][..];
    let (parts, version) = match (named, line, language) {
        (Some(named), ..) => (both, named.text),
        (None, Some(line), _) => (&[go_release::STDLIB][..], format!("{line}{}", go_release::ANY_PATCH)),
        (None, None, Some(release)) => (both, release.to_owned()),
        (None, None, None) => return,
    };
    for part in parts {
        inventory.add(*part, Component::package(Go, part, Some(&version)));
        inventory.needs("", *part);
    }
}
