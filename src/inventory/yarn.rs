//! `yarn.lock`. Version 1 has a syntax of its own; later ones are YAML of the same layout.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use super::{
    Component, Inventory, LACKS_A_PACKAGE, Origin, Read, bad_line, items, json,
    neighbours::{Neighbour, Neighbours},
    npm_source::{self, alias, is_own_folder, is_place, split_name},
    numbered_lines, text,
};
use crate::model::Ecosystem::Npm;

const WORKSPACE: &str = "workspace:";

#[derive(Default)]
struct Entry<'a> {
    line: usize,
    /// Such as `left-pad@^1.0.0`.
    descriptors: Vec<&'a str>,
    version: Option<&'a str>,
    /// Version 1 gives the URL that the package was downloaded from.
    resolved: Option<&'a str>,
    /// Later versions give the real name, and after it a version or a place.
    resolution: Option<&'a str>,
    needs: Vec<(&'a str, &'a str)>,
}

/// `key "value"`, or `key: value`.
fn pair(line: &str) -> (&str, &str) {
    let (key, value) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    (
        key.trim_end_matches(':').trim_matches('"'),
        value.trim().trim_matches('"'),
    )
}

fn entries(text: &str) -> Result<Vec<Entry<'_>>, String> {
    let (mut entries, mut section, mut first_depth) = (Vec::<Entry>::new(), "", None);
    for (number, line) in
        numbered_lines(text).filter(|(_, line)| !line.trim_start().starts_with('#'))
    {
        // YAML writes a key of over 1,024 characters after `?`, and its colon on the next line.
        let head = line.strip_prefix("? ").or(line.strip_suffix(':'));
        match (
            line.len() - line.trim_start().len(),
            entries.last_mut(),
            head,
        ) {
            (0, Some(_), Some("")) => {}
            (0, _, Some(head)) => {
                let descriptors = head
                    .split(',')
                    .map(|descriptor| descriptor.trim().trim_matches('"'))
                    .collect();
                entries.push(Entry {
                    line: number,
                    descriptors,
                    ..Entry::default()
                });
            }
            (0, ..) | (_, None, _) => return Err(bad_line(number, "part of an entry")),
            (depth, Some(entry), _) if depth <= *first_depth.get_or_insert(depth) => {
                let (key, value) = pair(line);
                section = key;
                let field = match key {
                    "version" => &mut entry.version,
                    "resolved" => &mut entry.resolved,
                    "resolution" => &mut entry.resolution,
                    _ => continue,
                };
                if field.replace(value).is_some() {
                    return Err(format!(
                        "the entry at line {} has its {key} twice. Run yarn install again",
                        entry.line
                    ));
                }
            }
            (_, Some(entry), _) if matches!(section, "dependencies" | "optionalDependencies") => {
                entry.needs.push(pair(line))
            }
            _ => {}
        }
    }
    Ok(entries)
}

impl<'a> Entry<'a> {
    fn named_ranges(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.descriptors
            .iter()
            .map(|descriptor| split_name(descriptor).unwrap_or((descriptor, "")))
    }

    /// The folder of a workspace, from that of the lock file.
    fn workspace(&self) -> Option<&'a str> {
        let mut ranges = self
            .resolution
            .and_then(split_name)
            .into_iter()
            .chain(self.named_ranges());
        ranges.find_map(|(_, range)| range.strip_prefix(WORKSPACE))
    }

    fn component(&self, version: &str) -> Component {
        // A resolution in package.json adds a descriptor, which says what is installed in the first one's place.
        let telling = self
            .named_ranges()
            .find(|(_, range)| alias(range).is_some() || is_own_folder(range));
        let (name, range) = self
            .resolution
            .and_then(split_name)
            .or(telling)
            .or(self.named_ranges().next())
            .unwrap_or_default();
        let patched = range
            .strip_prefix("patch:")
            .map(|rest| percent_encoding::percent_decode_str(rest).decode_utf8_lossy());
        let (name, range) = patched
            .as_deref()
            .and_then(split_name)
            .unwrap_or((name, range));
        let name = alias(range).map_or(name, |(name, _)| name);
        let place = Some(range).filter(|range| {
            is_place(range) && !range.starts_with("npm:") && !range.starts_with("patch:")
        });
        let component = npm_source::component(name, Some(version), self.resolved.or(place));
        // Yarn gives a linked folder a version that no package has.
        if component.origin == Origin::Own {
            Component {
                version: None,
                ..component
            }
        } else {
            component
        }
    }
}

/// Yarn 2 and 3 write `npm:` in an entry's head, but not where it is needed.
fn reference((name, range): (&str, &str)) -> String {
    format!("{name}@{}", range.strip_prefix("npm:").unwrap_or(range))
}

pub fn read(text: &str, neighbours: &mut dyn Neighbours) -> Read {
    let mut inventory = Inventory::default();
    let mut entries = entries(text)?;
    let metadata = entries
        .iter()
        .position(|entry| entry.descriptors == ["__metadata"]);
    match metadata {
        Some(position) => drop(entries.remove(position)),
        None => add_workspaces(&mut inventory, neighbours),
    }
    if metadata.is_some() && entries.is_empty() {
        return Err(LACKS_A_PACKAGE.to_owned());
    }
    let mut nodes = Vec::new();
    for entry in &entries {
        let version = entry
            .version
            .ok_or_else(|| format!("the entry at line {} has no version", entry.line))?;
        let own = format!("line {}", entry.line);
        let node = match entry.workspace() {
            Some(folder) => {
                let node = inventory.add_root(&own);
                let project = Component::package(
                    Npm,
                    entry.named_ranges().next().unwrap_or_default().0,
                    None,
                );
                if folder == "." {
                    inventory.subjects.push(project)
                } else {
                    inventory.members.push((project, node))
                }
                inventory.member_folders.insert(folder.to_owned());
                node
            }
            None => inventory.add(&own, entry.component(version)),
        };
        inventory
            .nodes
            .extend(entry.named_ranges().map(|named| (reference(named), node)));
        inventory
            .other_names
            .extend(entry.named_ranges().map(|(name, _)| name.to_owned()));
        nodes.push(node);
    }
    for (entry, node) in entries.iter().zip(nodes) {
        for &(name, range) in &entry.needs {
            let wanted = reference((name, range));
            if !inventory.other_names.contains(name) {
                return Err(LACKS_A_PACKAGE.to_owned());
            }
            inventory.needs(node, &wanted);
        }
    }
    Ok(inventory)
}

/// Version 1 writes no entry for a project of the workspace, so only `package.json` tells which there are.
fn add_workspaces(inventory: &mut Inventory, neighbours: &mut dyn Neighbours) {
    let Ok(Neighbour::Text(manifest)) = neighbours.file(Path::new("package.json")) else {
        return;
    };
    let manifest: Value = json(&manifest).unwrap_or_default();
    let workspaces = &manifest["workspaces"];
    let patterns = items(workspaces.get("packages").unwrap_or(workspaces))
        .iter()
        .filter_map(text);
    let (excluded, included): (Vec<&str>, Vec<&str>) =
        patterns.partition(|pattern| pattern.starts_with('!'));
    if included.is_empty() {
        return;
    }
    let [excluded, included] = [excluded, included].map(|patterns| globs(&patterns));
    for (folder, manifest) in neighbours
        .package_manifests(&|folder| included.is_match(folder) && !excluded.is_match(folder))
    {
        let manifest: Value = json(&manifest).unwrap_or_default();
        inventory
            .other_names
            .extend(text(&manifest["name"]).map(str::to_owned));
        inventory.member_folders.insert(folder);
    }
}

/// A pattern that is not valid matches nothing, which leaves its projects as gaps.
fn globs(patterns: &[&str]) -> GlobSet {
    let globs = patterns.iter().filter_map(|pattern| {
        let pattern = pattern
            .trim_start_matches('!')
            .trim_start_matches("./")
            .trim_end_matches('/');
        GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .ok()
    });
    GlobSet::new(globs).unwrap_or_default()
}
