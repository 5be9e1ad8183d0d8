//! What a distribution's row in the table of ecosystems can say.
//!
//! A *line* is a release as far as advisories tell releases apart, written as endoflife.date writes
//! it: `12` for Debian 12.4, `3.20` for Alpine 3.20.2, and an empty text for a rolling distribution.

use serde::{Deserialize, Serialize};

/// Everything in which one distribution differs from another.
pub struct Distribution {
    /// The name that stands before a line in a sentence.
    pub label: &'static str,
    /// What `os-release`, purls and people call it, in lower-case letters alone.
    pub ids: &'static [&'static str],
    /// The namespace of the purls that are written for its packages.
    pub purl_namespace: &'static str,
    pub format: PackageFormat,
    pub advisory_names: AdvisoryNames,
    /// Returns the line of a `VERSION_ID`, or `None` if that is no release with advisories.
    pub line_of: fn(&str) -> Option<String>,
    /// Reads what follows the first colon in an advisory's ecosystem. Returns `None` for a variant
    /// or a product whose packages are not the distribution's ordinary ones.
    pub stream_of: fn(&str) -> Option<UpdateStream>,
    /// Writes a line as OSV does after the colon. `stream_of` reads that back.
    pub osv_release: fn(&str) -> String,
    /// The code name of each line that has one.
    pub code_names: &'static [(&'static str, &'static str)],
    /// The name of the product at endoflife.date.
    pub lifecycle_name: &'static str,
    /// For each line, the newest first, the first day on which it gets no free security updates.
    /// A line from before the oldest has ended too.
    pub ends: &'static [(&'static str, &'static str)],
    /// Whether its advisories also name the flaws that it has not fixed. Most announce only updates.
    pub lists_unfixed_flaws: bool,
    /// The name of what has to be bought for the updates of an [`UpdateStream`] that is not free.
    pub subscription: &'static str,
    /// The vendor of one of its own rpm packages has one of these, in any case.
    pub vendors: &'static [&'static str],
    /// The shell line that installs all updates.
    pub upgrade_command: &'static str,
}

/// The package manager's format, which decides how versions are written and ordered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PackageFormat {
    Deb,
    Apk,
    Rpm,
}

/// Which packages a distribution's advisories name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AdvisoryNames {
    /// The source packages, from which the installed ones are built.
    Sources,
    Binaries,
    /// Every installed package that is concerned, and its source.
    Both,
    /// The source, or installed packages, or both.
    Either,
}

/// The updates that an entry of an advisory is about.
#[derive(Debug, PartialEq)]
pub struct UpdateStream {
    pub line: String,
    /// The one point release, such as `9.2`, if the stream is for systems that stay on it.
    pub point_release: Option<String>,
    pub needs_subscription: bool,
}

impl UpdateStream {
    /// Returns the ordinary updates of a line.
    pub(super) fn free(line: impl Into<String>) -> Self {
        Self {
            line: line.into(),
            point_release: None,
            needs_subscription: false,
        }
    }
}

impl PackageFormat {
    pub const fn purl_type(self) -> &'static str {
        match self {
            Self::Deb => "deb",
            Self::Apk => "apk",
            Self::Rpm => "rpm",
        }
    }

    /// Finds the format of a purl type. Early tools wrote `alpine` for `apk`.
    pub fn of_purl_type(purl_type: &str) -> Option<Self> {
        match purl_type {
            "deb" => Some(Self::Deb),
            "apk" | "alpine" => Some(Self::Apk),
            "rpm" => Some(Self::Rpm),
            _ => None,
        }
    }

    /// Returns whether the version that is recorded for a package's source has its epoch.
    pub fn records_source_epoch(self) -> bool {
        self == Self::Deb
    }

    /// Returns whether a version has the revision that a packager adds, and so is no upstream
    /// release.
    pub fn has_revision(self, version: &str) -> bool {
        let revision = version
            .rsplit_once('-')
            .map_or("", |(_, revision)| revision);
        let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        match self {
            Self::Apk => revision.strip_prefix('r').is_some_and(is_number),
            // Debian's own software has no revision, but its updates have such an ending.
            Self::Deb if ["ubuntu", "deb"].iter().any(|mark| version.contains(mark)) => true,
            Self::Deb | Self::Rpm => is_number(revision) || revision.starts_with("lp"),
        }
    }
}

impl Distribution {
    /// Returns whether a name is one of its ids, whatever its case and its punctuation.
    pub fn has_id(&self, name: &str) -> bool {
        let characters = || {
            let characters = name.chars().filter(|c| c.is_alphanumeric());
            characters.map(|c| c.to_ascii_lowercase())
        };
        self.ids.iter().any(|id| id.chars().eq(characters()))
    }
}

/// Returns the first `count` numbers of a version with dots, or `None` if it has fewer, or anything
/// but numbers.
pub(super) fn leading_numbers(version: &str, count: usize) -> Option<String> {
    let numbers: Vec<&str> = version.split('.').collect();
    let is_number =
        |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit()) && !text.is_empty();
    let leading = numbers.get(..count)?;
    numbers.iter().all(is_number).then(|| leading.join("."))
}

/// The `line_of` of a distribution whose point releases all get the same updates.
pub(super) fn major_version(version: &str) -> Option<String> {
    leading_numbers(version, 1)
}

/// The `stream_of` of a distribution whose advisories name only a major version.
pub(super) fn stream_of_major_version(release: &str) -> Option<UpdateStream> {
    major_version(release).map(UpdateStream::free)
}
