//! The table of the formats that inventories are read in.
//!
//! To add a format, write a file under `extractors/` with a constant `EXTRACTOR`, and add the
//! file's name to the table below. Recognising its files, checking their size, accounting for its
//! manifests and naming it in messages all follow from that constant.

pub mod npm_source;
mod sbom_system;
mod spdx_graph;
#[cfg(test)]
pub mod tests;
mod toml_lock;

use serde_json::Value;

use super::{
    Inventory, error::ReadError, limits::Syntax, manifests::Manifest, neighbours::Neighbours,
    pattern::FileName,
};
use crate::model::Ecosystem;

/// Declares each module, and lists its `EXTRACTOR` in `EXTRACTORS`.
///
/// `cargo fmt` does not find a module that a macro declares, so run `rustfmt` on these files.
macro_rules! extractors {
    ($($module:ident,)*) => {
        $(pub mod $module;)*

        static EXTRACTORS: &[Extractor] = &[$($module::EXTRACTOR),*];
    };
}

// Messages list the formats in this order, and the first row that recognises a file reads it.
extractors! {
    cyclonedx,
    spdx2,
    spdx3,
    cargo,
    npm,
    yarn,
    pnpm,
    bun,
    deno,
    poetry,
    uv,
    pipenv,
    pdm,
    pylock,
    requirements,
    conda,
    go_mod,
    pom,
    maven_tree,
    gradle,
    gradle_verification,
    gradle_catalog,
    bundler,
    composer,
    nuget_lock,
    nuget_assets,
    nuget_config,
    nuget_central,
    msbuild,
    dart,
    mix,
    swift,
    renv,
    cabal,
    stack,
    conan,
    workflow,
}

/// One format of inventories.
pub struct Extractor {
    /// The format's name in reports. Stored runs have it too, so it must not change.
    pub name: &'static str,
    pub(super) reads: Reads,
}

/// The two kinds of formats.
pub enum Reads {
    LockFile(LockFile),
    Sbom(Sbom),
}

/// A package manager's own format, which lists packages of one ecosystem.
pub struct LockFile {
    /// This is `None` if the packages are matched as NVD's products.
    pub ecosystem: Option<Ecosystem>,
    pub lists: Lists,
    /// The names that the package manager gives the file, the usual one first. A file with such a
    /// name, in any case, is read in this format even if another table lists it as not read.
    pub file_names: &'static [&'static str],
    /// Patterns for further names, as [`FileName::matches_any`] takes them.
    pub file_patterns: &'static [&'static str],
    /// How a file under any other name is recognised.
    pub sniff: Sniff,
    /// The syntax, by which the text is checked against the limits before `read` gets it.
    pub syntax: Syntax,
    /// Whether the package manager takes an empty file for a list of no packages.
    pub may_be_empty: bool,
    /// The manifests that are no gap if this file is beside them and has what they ask for.
    pub manifests: &'static [Manifest],
    /// Reads the decoded text of a file. It can ask for other files of the same tree.
    pub read: fn(&str, &mut Neighbours) -> Result<Inventory, ReadError>,
    /// Returns the shell lines that upgrade a package, where they are not the ecosystem's usual
    /// ones.
    pub upgrade: Option<fn(&PackageUpgrade) -> Vec<String>>,
}

/// What a package manager's file lists, which decides whether another file can take its place.
#[derive(Clone, Copy, PartialEq)]
pub enum Lists {
    /// It lists what is installed, and is always read.
    Resolved,
    /// It lists what the project asks for. In a folder, it is read unless it is a manifest that a
    /// lock file accounts for.
    Requested,
    /// It has versions for the projects below it. In a folder, it is read unless one of those has
    /// been read with it, or has a lock file.
    SharedVersions,
}

/// How a lock file is recognised by its content.
pub enum Sniff {
    /// The function returns whether a whole text is in this format.
    Text(fn(&str) -> bool),
    /// The format has no mark of its own. A text that no other format claims is read in it, and the
    /// function returns whether the result is to be believed.
    LastResort(fn(&Inventory) -> bool),
}

/// A standard for SBOMs. Its files are recognised by their content, and may be wrapped.
pub struct Sbom {
    /// The syntaxes that are read, for messages, if there are several.
    pub syntaxes: Option<&'static str>,
    /// A file in a folder is opened as an SBOM if one of these texts is near its start.
    pub marks: &'static [&'static str],
    /// Returns whether a JSON document is in this format.
    pub is_document: fn(&Value) -> bool,
    pub other_syntax: Option<OtherSyntax>,
    /// Reads one JSON document.
    pub read: fn(&Value) -> Result<Inventory, ReadError>,
}

/// A syntax besides JSON in which an SBOM may be written.
pub struct OtherSyntax {
    /// Returns whether a whole text, which is not JSON, is in this syntax.
    pub sniff: fn(&str) -> bool,
    /// Puts the text into the shape of the format's JSON.
    pub to_json: fn(&str) -> Result<Value, ReadError>,
}

/// An upgrade to write commands for. The name and the version need no quoting in a shell.
pub struct PackageUpgrade<'a> {
    pub name: &'a str,
    /// The version to upgrade to.
    pub to: &'a str,
    /// Whether the project itself may depend on the package.
    pub is_direct: bool,
}

impl PackageUpgrade<'_> {
    /// Returns a shell comment that tells the user to make the change in `place`.
    fn by_hand(&self, place: &str) -> String {
        format!("# Set {} to {} in {place}.", self.name, self.to)
    }
}

/// Returns whether a group of dependencies has one of the names that projects give to those of their
/// tests and tools. A group with any other name may well be deployed.
fn is_development_group(name: &str) -> bool {
    const NAMES: [&str; 22] = [
        "bench",
        "benchmark",
        "benchmarks",
        "coverage",
        "dev",
        "develop",
        "development",
        "doc",
        "docs",
        "documentation",
        "format",
        "lint",
        "linters",
        "linting",
        "mypy",
        "pre-commit",
        "test",
        "testing",
        "tests",
        "type-check",
        "types",
        "typing",
    ];
    NAMES.contains(&name)
}

/// Returns whether a package is in some groups, and all of them are for development.
fn are_development_groups(names: &[String]) -> bool {
    !names.is_empty() && names.iter().all(|name| is_development_group(name))
}

/// Returns the rows that read lock files.
pub fn lock_files() -> impl Iterator<Item = (&'static Extractor, &'static LockFile)> {
    EXTRACTORS.iter().filter_map(|row| match &row.reads {
        Reads::LockFile(lock_file) => Some((row, lock_file)),
        Reads::Sbom(_) => None,
    })
}

/// Returns the rows that read SBOMs.
pub fn sboms() -> impl Iterator<Item = (&'static Extractor, &'static Sbom)> {
    EXTRACTORS.iter().filter_map(|row| match &row.reads {
        Reads::Sbom(sbom) => Some((row, sbom)),
        Reads::LockFile(_) => None,
    })
}

/// Returns the row that reads the lock files with this name.
pub fn lock_file_called(name: &FileName) -> Option<(&'static Extractor, &'static LockFile)> {
    let is_the_name = |usual: &&str| usual.eq_ignore_ascii_case(&name.lower_case);
    lock_files()
        .find(|(_, lock_file)| lock_file.file_names.iter().any(is_the_name))
        .or_else(|| lock_files().find(|(_, lock_file)| name.matches_any(lock_file.file_patterns)))
}

impl Extractor {
    /// Returns the usual file name of each lock file that is read, for help texts.
    pub fn lock_file_names() -> impl Iterator<Item = &'static str> {
        lock_files().map(|(_, lock_file)| lock_file.file_names[0])
    }

    /// Lists all the formats as a part of a sentence: "CycloneDX (JSON or XML), … or go.mod".
    pub fn supported_formats() -> String {
        let mut formats = Vec::new();
        for (row, sbom) in sboms() {
            formats.push(match sbom.syntaxes {
                Some(syntaxes) => format!("{} ({syntaxes})", row.name),
                None => row.name.to_owned(),
            });
        }
        formats.extend(Self::lock_file_names().map(str::to_owned));
        let last = formats.pop().unwrap_or_default();
        format!("{} or {last}", formats.join(", "))
    }

    /// Returns the ecosystem whose manifests a file in this format can account for.
    pub(super) fn locked_ecosystem(&self) -> Option<Ecosystem> {
        match &self.reads {
            Reads::LockFile(lock_file) if lock_file.lists == Lists::Resolved => lock_file.ecosystem,
            _ => None,
        }
    }

    /// Returns the ecosystem of a lock file's packages. An SBOM has none of its own.
    pub fn ecosystem(&self) -> Option<Ecosystem> {
        match &self.reads {
            Reads::LockFile(lock_file) => lock_file.ecosystem,
            Reads::Sbom(_) => None,
        }
    }

    /// Returns the row with this [`Self::name`].
    pub fn named(name: &str) -> Option<&'static Self> {
        EXTRACTORS.iter().find(|row| row.name == name)
    }

    /// Returns whether files in this format are SBOMs, which must be made again after an upgrade.
    pub fn is_sbom(&self) -> bool {
        matches!(self.reads, Reads::Sbom(_))
    }

    /// Returns the shell lines that make an upgrade in a project with this lock file, or `None` if
    /// the usual commands of the package's ecosystem do it.
    pub fn upgrade_commands(&self, upgrade: &PackageUpgrade) -> Option<Vec<String>> {
        match &self.reads {
            Reads::LockFile(lock_file) => lock_file.upgrade.map(|commands| commands(upgrade)),
            Reads::Sbom(_) => None,
        }
    }
}
