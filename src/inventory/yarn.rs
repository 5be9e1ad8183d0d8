//! `yarn.lock`. Version 1 has a syntax of its own; later ones are YAML of the same layout.

use std::collections::HashSet;

use super::{
    Component, Inventory, LACKS_A_PACKAGE, Read, bad_line,
    npm::{alias, split_name},
    numbered_lines,
};
use crate::packages::Ecosystem::Npm;

#[derive(Default)]
struct Entry<'a> {
    line: usize,
    /// Such as `left-pad@^1.0.0`.
    descriptors: Vec<&'a str>,
    version: Option<&'a str>,
    needs: Vec<(&'a str, &'a str)>,
}

/// `key "value"`, or `key: value`.
fn pair(line: &str) -> (&str, &str) {
    let (key, value) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    (key.trim_end_matches(':').trim_matches('"'), value.trim().trim_matches('"'))
}

fn entries(text: &str) -> Result<Vec<Entry<'_>>, String> {
    let (mut entries, mut section, mut first_depth) = (Vec::<Entry>::new(), "", None);
    for (number, line) in numbered_lines(text).filter(|(_, line)| !line.trim_start().starts_with('#')) {
        match (line.len() - line.trim_start().len(), entries.last_mut(), line.strip_suffix(':')) {
            (0, _, Some(head)) => {
                let descriptors = head.split(',').map(|descriptor| descriptor.trim().trim_matches('"')).collect();
                entries.push(Entry { line: number, descriptors, ..Entry::default() });
            }
            (0, ..) | (_, None, _) => return Err(bad_line(number, "part of an entry")),
            (depth, Some(entry), _) if depth <= *first_depth.get_or_insert(depth) => {
                section = pair(line).0;
                entry.version = entry.version.or((section == "version").then(|| pair(line).1));
            }
            (_, Some(entry), _) if matches!(section, "dependencies" | "optionalDependencies") => {
                entry.needs.push(pair(line))
            }
            _ => {}
        }
    }
    Ok(entries)
}

pub fn read(text: &str) -> Read {
    let mut inventory = Inventory::default();
    // Yarn 2 and 3 write `npm:` in an entry's head, but not where it is needed.
    let reference = |(name, range): (&str, &str)| format!("{name}@{}", range.strip_prefix("npm:").unwrap_or(range));
    let entries = entries(text)?;
    let names: HashSet<&str> = entries
        .iter()
        .flat_map(|entry| &entry.descriptors)
        .map(|one| split_name(one).map_or(*one, |(name, _)| name))
        .collect();
    if !entries.iter().flat_map(|entry| &entry.needs).all(|(name, _)| names.contains(name)) {
        return Err(LACKS_A_PACKAGE.to_owned());
    }
    for entry in entries.iter().filter(|entry| entry.descriptors != ["__metadata"]) {
        let descriptors: Vec<_> = entry.descriptors.iter().filter_map(|descriptor| split_name(descriptor)).collect();
        let bare = entry.descriptors.first().map(|name| (*name, ""));
        let Some(((name, range), version)) = descriptors.first().copied().or(bare).zip(entry.version) else {
            return Err(format!("the entry at line {} has no version", entry.line));
        };
        let own = reference((name, range));
        if descriptors.iter().any(|(_, range)| range.starts_with("workspace:")) {
            inventory.subjects.push(Component::package(Npm, name, None));
            inventory.roots.insert(own.clone());
        } else {
            let is_local = ["link:", "portal:"].iter().any(|protocol| range.starts_with(protocol));
            let name = alias(range).map_or(name, |(name, _)| name);
            inventory.add(&own, Component::package(Npm, name, (!is_local).then_some(version)));
            let index = inventory.components.len() - 1;
            inventory.references.extend(descriptors.iter().map(|descriptor| (reference(*descriptor), index)));
        }
        entry.needs.iter().for_each(|needed| inventory.needs(&own, reference(*needed)));
    }
    Ok(inventory)
}
