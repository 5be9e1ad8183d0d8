//! rpm's order of versions.

use std::cmp::Ordering;

use super::number::{Number, split_at_digits};

/// A version and its release, without the epoch.
#[derive(Debug, Clone)]
pub struct Version {
    version: Vec<Segment>,
    /// A version without a release comes before the same version with any.
    release: Option<Vec<Segment>>,
}

/// The variants stand in their order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
    Tilde,
    End,
    Caret,
    Letters(String),
    Digits(Number),
}

impl Version {
    pub fn parse(text: &str) -> Self {
        let (version, release) = match text.rsplit_once('-') {
            Some((version, release)) => (version, Some(release)),
            None => (text, None),
        };
        Self {
            version: segments(version),
            release: release.map(|release| segments(&without_module_build(release))),
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        (&self.version, &self.release).cmp(&(&other.version, &other.release))
    }
}

/// Turns `3.module_el8.6.0+2758+4f4474df.1` into `3.module.1`. All the packages of a module are
/// built again whenever one changes, and an advisory lists them all, so that number says nothing of
/// a package's own fixes.
fn without_module_build(release: &str) -> String {
    let Some((before, build)) = release.split_once(".module") else {
        return release.to_owned();
    };
    let from_hash = build.rsplit('+').next().unwrap_or_default();
    let after = from_hash.find('.').map_or("", |dot| &from_hash[dot..]);
    format!("{before}.module{after}")
}

fn segments(text: &str) -> Vec<Segment> {
    let mut segments = Vec::new();
    for piece in text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        segments.extend(split_at_digits(word).map(|run| match Number::parse(run) {
            Some(number) => Segment::Digits(number),
            None => Segment::Letters(run.to_owned()),
        }));
        match &piece[word.len()..] {
            "~" => segments.push(Segment::Tilde),
            "^" => segments.push(Segment::Caret),
            _ => {}
        }
    }
    segments.push(Segment::End);
    segments
}
