//! Manifests: the files in which a project asks for packages without fixing their versions.
//!
//! A manifest is read only as far as is needed to tell whether a lock file accounts for it.

pub mod cargo;
pub mod node;
pub mod python;

use std::sync::LazyLock;

use super::{extractors, pattern::FileName};
use crate::model::Ecosystem;

/// One kind of manifest.
pub struct Manifest {
    /// The patterns of its names, as [`FileName::matches_any`] takes them.
    pub patterns: &'static [&'static str],
    /// The paths, from its folder, of files that stand in for it although no extractor lists this
    /// manifest for them. Such a file is read, or is a gap, by itself.
    pub other_stand_ins: &'static [&'static str],
    /// Returns what a text asks for, or `None` if it is not understood. A manifest without this
    /// function is not compared with its lock file, which then only has to be there.
    pub parse: Option<fn(&str) -> Option<Requested>>,
    /// The command that makes a file which stands in for it.
    pub lock_command: &'static str,
}

/// What a manifest asks for. The default, for one that is not understood, asks for something
/// unknown.
#[derive(Default)]
pub struct Requested {
    /// Whether it is known to ask for nothing but the project's own code.
    pub is_empty: bool,
    /// The packages that its lock file must have on every platform.
    pub required: Vec<String>,
    /// The packages that its lock file must have too, unless this project is only a dependency of
    /// the one that is locked.
    pub for_development: Vec<String>,
    /// The project's own name, by which alone some lock files know its folder.
    pub project_name: Option<String>,
}

impl Requested {
    /// Returns a request that is empty if the text has none of the `words`, and otherwise unknown.
    pub fn empty_without(words: &[&str], text: &str) -> Self {
        Self {
            is_empty: !words.iter().any(|word| text.contains(word)),
            ..Self::default()
        }
    }
}

impl Manifest {
    /// Returns a manifest whose text is not looked at.
    pub const fn unparsed(
        patterns: &'static [&'static str],
        other_stand_ins: &'static [&'static str],
        lock_command: &'static str,
    ) -> Self {
        Self {
            patterns,
            other_stand_ins,
            parse: None,
            lock_command,
        }
    }
}

/// Manifests that no extractor has to list. If one does list the same name, its row wins.
static OTHER_MANIFESTS: &[Manifest] = &[
    Manifest {
        patterns: &["go.work"],
        other_stand_ins: &[],
        parse: Some(|text| Some(Requested::empty_without(&["replace", "toolchain"], text))),
        lock_command: "go work sync",
    },
    Manifest::unparsed(&["rebar.config"], &["rebar.lock"], "rebar3 get-deps"),
    Manifest::unparsed(&["paket.dependencies"], &["paket.lock"], "paket install"),
    Manifest::unparsed(&["podfile"], &["Podfile.lock"], "pod install"),
    Manifest::unparsed(&["cartfile"], &["Cartfile.resolved"], "carthage update"),
];

/// A kind of manifest, with what all the extractors together say about it.
pub struct ManifestRule {
    pub manifest: &'static Manifest,
    /// The ecosystem of the lock files that the manifest is compared with, if it is compared.
    pub ecosystem: Option<Ecosystem>,
    /// The paths, from its folder, of all the files that are read, or are gaps, in its place.
    pub stand_ins: Vec<&'static str>,
}

static RULES: LazyLock<Vec<ManifestRule>> = LazyLock::new(|| {
    let mut rules: Vec<ManifestRule> = Vec::new();
    for (_, lock_file) in extractors::lock_files() {
        for manifest in lock_file.manifests {
            let earlier = rules
                .iter()
                .position(|rule| rule.manifest.patterns == manifest.patterns);
            let position = earlier.unwrap_or(rules.len());
            if earlier.is_none() {
                let ecosystem = lock_file.ecosystem.filter(|_| manifest.parse.is_some());
                rules.push(ManifestRule::new(manifest, ecosystem));
            }
            rules[position].stand_ins.extend(lock_file.file_names);
        }
    }
    for manifest in OTHER_MANIFESTS {
        rules.push(ManifestRule::new(manifest, None));
    }
    rules
});

impl ManifestRule {
    fn new(manifest: &'static Manifest, ecosystem: Option<Ecosystem>) -> Self {
        Self {
            manifest,
            ecosystem,
            stand_ins: manifest.other_stand_ins.to_vec(),
        }
    }

    /// Returns the rule for a file with this name, or `None` if it is not a manifest.
    pub fn for_file(name: &FileName) -> Option<&'static Self> {
        RULES
            .iter()
            .find(|rule| name.matches_any(rule.manifest.patterns))
    }
}

/// Returns the members of a TOML table, and nothing for any other value.
fn toml_members(value: Option<&toml::Value>) -> impl Iterator<Item = (&String, &toml::Value)> {
    value.and_then(toml::Value::as_table).into_iter().flatten()
}

/// Returns whether any key of a TOML manifest that speaks of dependencies has some, at any depth.
fn has_dependencies(table: &toml::Table) -> bool {
    let is_about_dependencies = |key: &str| key.contains("dependenc");
    table.iter().any(|(key, value)| match value {
        toml::Value::Table(inner) if is_about_dependencies(key) => {
            inner.keys().any(|name| name != "python")
        }
        toml::Value::Table(inner) => has_dependencies(inner),
        // In `pyproject.toml`, this lists the fields that the build tool fills in.
        toml::Value::Array(fields) if key == "dynamic" => fields
            .iter()
            .filter_map(toml::Value::as_str)
            .any(is_about_dependencies),
        toml::Value::Array(list) => is_about_dependencies(key) && !list.is_empty(),
        _ => false,
    })
}
