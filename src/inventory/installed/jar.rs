//! Reads the Maven artifacts in a jar or a war: its own, those shaded into it, and those nested in it.

mod members;

use std::{
    cell::Cell,
    collections::BTreeSet,
    io::{BufRead, BufReader, Read},
};

use itertools::Itertools;
use members::for_each_member;

use super::{InstalledFile, Reader, value_of};
use crate::{
    inventory::{
        Component, Item,
        component::{MAX_NAME_CHARACTERS, Place},
        error::{FormatError, ReadError},
        tree::decode,
    },
    model::Ecosystem,
};

pub(super) const READER: Reader = Reader {
    // These are part of a Java runtime, which is checked as a whole.
    wants: |file| {
        is_archive(file.name) && file.name != "jrt-fs.jar" && !file.path.contains("jre/lib/")
    },
    read: |file, content| read_jar(file.name, content, &[], &Cell::new(0)),
};

const ENDINGS: [&str; 7] = ["jar", "war", "ear", "par", "sar", "hpi", "jpi"];
const MAX_DEPTH: usize = 5;
const MAX_ARTIFACTS: usize = 20_000;
/// The limit on what the nested jars of one file unpack to.
const MAX_NESTED_BYTES: u64 = 4 << 30;
const MAX_DESCRIPTION_BYTES: u64 = 1 << 20;
const MAX_HINTS: usize = 20;
/// A group has rarely more parts than this.
const HINT_PARTS: usize = 4;
/// These keys of a manifest have the name of a Java package or class.
const HINTING_KEYS: [&str; 6] = [
    "Automatic-Module-Name",
    "Bundle-SymbolicName",
    "Bundle-Activator",
    "Implementation-Title",
    "Implementation-Vendor-Id",
    "Main-Class",
];

#[derive(Debug, thiserror::Error)]
enum JarError {
    #[error("it is cut short, or is no jar")]
    NoDirectory,
    #[error("it has a member that is encrypted, or packed in an unusual way")]
    OtherPacking,
    #[error(
        "its jars are nested over {MAX_DEPTH} deep, number over {MAX_ARTIFACTS}, or unpack to over {} GB",
        MAX_NESTED_BYTES >> 30
    )]
    TooLarge,
}

impl FormatError for JarError {}

fn is_archive(name: &str) -> bool {
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    ENDINGS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(ending))
}

/// What the members of one jar have told.
#[derive(Default)]
struct Contents {
    /// The artifacts that have a `pom.properties` in it.
    described: Vec<Component>,
    nested: Vec<Item>,
    has_nested_jars: bool,
    manifest: String,
    java_packages: BTreeSet<String>,
}

/// `way_in` has the paths of the nested jars that lead to this one, and `unpacked` counts their bytes.
fn read_jar(
    file_name: &str,
    content: &mut dyn BufRead,
    way_in: &[&str],
    unpacked: &Cell<u64>,
) -> Result<Vec<Item>, ReadError> {
    let mut contents = Contents::default();
    for_each_member(content, |path, member| {
        let file = InstalledFile::new(path);
        if is_archive(file.name) {
            if way_in.len() == MAX_DEPTH {
                return Err(JarError::TooLarge.into());
            }
            let allowed = MAX_NESTED_BYTES.saturating_sub(unpacked.get());
            let mut inner = BufReader::new(member.open()?.take(allowed));
            let items = read_jar(file.name, &mut inner, &[way_in, &[path]].concat(), unpacked);
            unpacked.set(unpacked.get() + allowed - inner.get_ref().limit());
            if unpacked.get() >= MAX_NESTED_BYTES {
                return Err(JarError::TooLarge.into());
            }
            contents.has_nested_jars = true;
            contents
                .nested
                .extend(items.unwrap_or_else(|error| vec![file.unreadable(error)]));
        } else if file.name == "pom.properties" && file.folder.contains("META-INF/maven/") {
            contents
                .described
                .push(described_artifact(&file, &text_of(member.open()?)?));
        } else if path.eq_ignore_ascii_case("META-INF/MANIFEST.MF") {
            // A line of a manifest goes on after a line break and a space.
            contents.manifest = text_of(member.open()?)?.replace("\n ", "");
        } else if file.name.ends_with(".class") && contents.java_packages.len() < MAX_HINTS {
            contents
                .java_packages
                .insert(file.folder.split('/').take(HINT_PARTS).join("."));
        }
        if contents.described.len() + contents.nested.len() > MAX_ARTIFACTS {
            return Err(JarError::TooLarge.into());
        }
        Ok(())
    })?;

    let undescribed = contents.undescribed_artifact(file_name);
    let place = Place {
        path: way_in.iter().map(|path| format!("!/{path}")).collect(),
        layer: None,
    };
    let own = contents
        .described
        .into_iter()
        .chain(undescribed)
        .map(|mut component| {
            component.place = Some(Box::new(place.clone()));
            Item::Component(component)
        });
    Ok(own.chain(contents.nested).collect())
}

fn text_of(member: impl Read) -> Result<String, ReadError> {
    let mut bytes = Vec::new();
    member.take(MAX_DESCRIPTION_BYTES).read_to_end(&mut bytes)?;
    Ok(decode(bytes)?)
}

/// Reads `META-INF/maven/GROUP/ARTIFACT/pom.properties`.
fn described_artifact(file: &InstalledFile, properties: &str) -> Component {
    let mut folders = file.folders();
    let artifact = value_of(properties, "artifactId", '=').or(folders.next());
    let group = value_of(properties, "groupId", '=').or(folders.next());
    let name = [group, artifact].into_iter().flatten().join(":");
    Component::package(
        Ecosystem::Maven,
        &name,
        value_of(properties, "version", '='),
    )
}

impl Contents {
    /// Returns the jar's own artifact if no `pom.properties` describes it, as Gradle writes none. It
    /// has no group, but hints at one if its file is named as Maven names it.
    fn undescribed_artifact(&self, file_name: &str) -> Option<Component> {
        let stem = file_name
            .rsplit_once('.')
            .map_or(file_name, |(stem, _)| stem);
        let is_version_start = |&hyphen: &usize| {
            let rest = stem[hyphen + 1..].trim_start_matches(|c: char| c.is_ascii_digit());
            rest.len() < stem.len() - hyphen - 1 && (rest.is_empty() || rest.starts_with('.'))
        };
        // `log4j-1.2-api-2.17.1` has a number in its artifact's name, but it has a description too.
        let hyphen = stem
            .match_indices('-')
            .map(|(hyphen, _)| hyphen)
            .find(is_version_start);
        let Some(hyphen) = hyphen else {
            // An application is called what its makers like, and what it holds is what counts.
            let is_explained = self.has_nested_jars || !self.described.is_empty();
            let version = value_of(&self.manifest, "Implementation-Version", ':');
            return (!is_explained).then(|| Component::package(Ecosystem::Maven, stem, version));
        };
        let is_own = |described: &Component| {
            let artifact = described.name.rsplit(':').next().unwrap_or_default();
            let version = described.version.as_deref().unwrap_or_default();
            stem.contains(&format!("{artifact}-{version}"))
        };
        if self.described.iter().any(is_own) {
            return None;
        }
        let version = stem[hyphen + 1..].trim_end_matches("-jar-with-dependencies");
        let mut component = Component::package(Ecosystem::Maven, &stem[..hyphen], Some(version));
        let of_manifest = HINTING_KEYS
            .iter()
            .filter_map(|key| value_of(&self.manifest, key, ':'));
        let of_manifest =
            of_manifest.map(|value| value.split(['.', ';']).take(HINT_PARTS).join("."));
        // The artifact's own name comes first, so that the list is never empty.
        let hints = [component.name.clone()].into_iter().chain(of_manifest);
        let hints = hints.chain(self.java_packages.iter().cloned());
        let short_hints = hints.filter(|hint| hint.len() < MAX_NAME_CHARACTERS);
        component.group_hints = short_hints
            .map(|hint| hint.to_lowercase())
            .unique()
            .collect();
        Some(component)
    }
}
