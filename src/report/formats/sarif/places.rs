//! The line of a lock file or an SBOM that a finding is shown at. All of it blocks.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::{inventory::read_text, model::generated::records::Finding};

/// How far after its name a package's version is looked for, if two lines do not end sooner.
const VERSION_WITHIN_BYTES: usize = 400;

#[derive(Clone, Copy)]
pub struct Place {
    pub line: usize,
    /// Of that line, in the UTF-16 units that SARIF counts.
    pub length: usize,
}

impl Default for Place {
    fn default() -> Self {
        Self { line: 1, length: 0 }
    }
}

/// A file, a package and its version.
type Key<'a> = (&'a str, &'a str, &'a str);

fn is_part_of_name(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// For each finding, the first line that names its package with the version, or else the first that names it.
pub fn find<'a>(listings: &[(&'a Finding, &'a str)]) -> HashMap<Key<'a>, Place> {
    let mut by_file: HashMap<&str, HashSet<Key>> = HashMap::default();
    for (finding, file) in listings {
        by_file
            .entry(file)
            .or_default()
            .insert((file, &finding.package, &finding.version));
    }
    let mut places = HashMap::default();
    // A pipe can be read only once.
    for (file, keys) in by_file
        .into_iter()
        .filter(|(file, _)| Path::new(file).is_file())
    {
        find_in(
            &read_text(Path::new(file)).unwrap_or_default(),
            keys,
            &mut places,
        );
    }
    places
}

/// Goes through the text once, however many packages are looked for.
fn find_in<'a>(text: &str, keys: HashSet<Key<'a>>, places: &mut HashMap<Key<'a>, Place>) {
    let mut wanted: HashMap<&str, Vec<Key>> = HashMap::default();
    for key in keys {
        wanted
            .entry(
                key.1
                    .rsplit(|c| !is_part_of_name(c))
                    .next()
                    .unwrap_or_default(),
            )
            .or_default()
            .push(key);
    }
    let mut line_start = 0;
    for (line, content) in (1..).zip(text.split_inclusive('\n')) {
        let length = std::cell::LazyCell::new(|| content.trim_end().encode_utf16().count());
        let mut word_start = line_start;
        for piece in content.split_inclusive(|c| !is_part_of_name(c)) {
            let word = piece.trim_end_matches(|c| !is_part_of_name(c));
            let (before, after) = text.split_at(word_start + word.len());
            word_start += piece.len();
            let Some(keys) = wanted.get_mut(word).filter(|_| !word.is_empty()) else {
                continue;
            };
            keys.retain(|key @ (_, package, version)| {
                // Maven's group may stand on another line than the artifact.
                if !before.ends_with(package.rsplit(':').next().unwrap_or(package)) {
                    return true;
                }
                let near = &after[..after.floor_char_boundary(VERSION_WITHIN_BYTES)];
                let has_version = near.lines().take(2).any(|line| line.contains(version));
                if has_version || !places.contains_key(key) {
                    places.insert(
                        *key,
                        Place {
                            line,
                            length: *length,
                        },
                    );
                }
                !has_version
            });
        }
        line_start += content.len();
    }
}
