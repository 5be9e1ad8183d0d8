//! Reads `nvd-mcp.toml`. A key that is not known is an error, since a misspelt one would widen an exception.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvd_mcp_arguments::Moment;
use serde::{Deserialize, de::DeserializeOwned};
use strum::VariantArray;
use toml::{Spanned, Value};

use super::{exceptions::Exception, other_scanners};
use crate::{
    inventory::{InvalidPattern, PathPatterns},
    model::{Ecosystem, Gap},
    report::policy::Level,
    text::words::excerpt,
};

const MAX_BYTES: usize = 1 << 20;
const MAX_REASON_CHARACTERS: usize = 500;

/// A policy file of ours, or another scanner's list of what to ignore.
#[derive(Default)]
pub struct PolicyFile {
    /// The path as the user would write it.
    pub path: String,
    /// The real folder that its exceptions are limited to, if it was only found there.
    pub scope: Option<PathBuf>,
    pub fail_on: Vec<Level>,
    pub exclude: Option<PathPatterns>,
    pub(super) exceptions: Vec<Exception>,
    /// A sentence for each entry of another scanner's list that has no meaning here.
    pub(super) warnings: Vec<String>,
    /// Whether it is no file, but the risks that a profile has accepted. `path` then names the profile.
    pub(super) is_profile: bool,
}

/// Why a policy file was refused. It completes the sentence "X cannot be used:".
#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("it is over {} MB. Remove the exceptions that have expired", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {line}: {cause}")]
    AtLine { line: usize, cause: String },
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Pattern(#[from] InvalidPattern),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    fail_on: Option<Texts>,
    exclude: Option<Texts>,
    #[serde(default)]
    ignore: Vec<Spanned<WrittenException>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "write a text in quotes, or a list of those")]
enum Texts {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenException {
    id: Option<String>,
    gap: Option<String>,
    package: Option<String>,
    version: Option<String>,
    ecosystem: Option<String>,
    path: Option<Texts>,
    #[serde(default)]
    kev: bool,
    reason: String,
    expires: Value,
}

impl Texts {
    fn into_list(self) -> Vec<String> {
        match self {
            Self::One(text) => vec![text],
            Self::Several(texts) => texts,
        }
    }
}

impl PolicyFile {
    /// The name under which a scan finds the file.
    pub const NAME: &str = "nvd-mcp.toml";

    /// Reads a file in the format that its name or its keys show. Its patterns start from `bases`.
    pub fn parse(path: &Path, text: &str, bases: &[PathBuf]) -> Result<Self, PolicyError> {
        if text.len() > MAX_BYTES {
            return Err(PolicyError::TooLarge);
        }
        let mut file = Self {
            path: path.display().to_string(),
            ..Self::default()
        };
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        if name == Self::NAME || !other_scanners::read(&mut file, &name, text, bases)? {
            file.read_own(text, bases)?;
        }
        for exception in &mut file.exceptions {
            exception.reason = excerpt(&exception.reason, MAX_REASON_CHARACTERS);
        }
        Ok(file)
    }

    fn read_own(&mut self, text: &str, bases: &[PathBuf]) -> Result<(), PolicyError> {
        let written: Written = parse_toml(text)?;
        let levels = written.fail_on.map_or(Vec::new(), Texts::into_list);
        for level in levels.iter().flat_map(|list| list.split(',')) {
            self.fail_on
                .push(chosen("fail_on", level, &Level::ALL, Level::name)?);
        }
        self.exclude = written
            .exclude
            .map(|patterns| PathPatterns::new(&patterns.into_list(), bases))
            .transpose()?;
        for entry in written.ignore {
            let offset = entry.span().start;
            let exception = entry.into_inner().checked(bases);
            self.exceptions
                .push(exception.map_err(|error| at_offset(text, offset, error.to_string()))?);
        }
        Ok(())
    }
}

impl WrittenException {
    fn checked(self, bases: &[PathBuf]) -> Result<Exception, PolicyError> {
        let refused = |cause: &str| Err(PolicyError::Invalid(cause.to_owned()));
        if self.reason.trim().is_empty() {
            return refused("the exception's reason is empty. Say why it is acceptable");
        }
        if self.id.is_none() && self.package.is_none() && self.gap.is_none() {
            return refused("the exception names nothing. Give it an id, a package or a gap");
        }
        if self.id.is_some() && self.gap.is_some() {
            return refused("an exception is for an id or for a gap. Write one for each");
        }
        let trimmed = |text: Option<String>| text.map(|text| text.trim().to_owned());
        Ok(Exception {
            id: trimmed(self.id),
            gap: self
                .gap
                .map(|gap| chosen("gap", &gap, Gap::VARIANTS, <&str>::from))
                .transpose()?,
            package: trimmed(self.package),
            version: trimmed(self.version),
            ecosystem: self
                .ecosystem
                .map(|name| ecosystem_named(&name))
                .transpose()?,
            paths: self
                .path
                .map(|patterns| PathPatterns::new(&patterns.into_list(), bases))
                .transpose()?,
            is_only_for_development: false,
            accepts_kev: self.kev,
            reason: self.reason,
            expires: Some(date_in(&self.expires)?),
        })
    }
}

/// Returns the one of `choices` that has the name which is written for `key`.
fn chosen<T: Copy>(
    key: &str,
    written: &str,
    choices: &[T],
    name_of: fn(T) -> &'static str,
) -> Result<T, PolicyError> {
    let found = choices
        .iter()
        .find(|choice| name_of(**choice).eq_ignore_ascii_case(written.trim()));
    found.copied().ok_or_else(|| {
        let names = choices.iter().copied().map(name_of).join(", ");
        PolicyError::Invalid(format!(
            "{key} has {written:?}, which is not one of {names}"
        ))
    })
}

pub(super) fn ecosystem_named(name: &str) -> Result<Ecosystem, PolicyError> {
    Ecosystem::from_osv(name.trim()).map_or_else(
        || chosen("ecosystem", name, Ecosystem::ALL, Ecosystem::name),
        Ok,
    )
}

/// Reads a TOML date, with or without quotes.
pub(super) fn date_in(value: &Value) -> Result<Moment, PolicyError> {
    match value {
        Value::Datetime(date) => date_of(&date.to_string()),
        other => date_of(other.as_str().unwrap_or_default()),
    }
}

pub(super) fn date_of(text: &str) -> Result<Moment, PolicyError> {
    let is_whole_day = text.trim().len() >= "YYYY-MM-DD".len();
    let date = Moment::parse(text.trim()).filter(|_| is_whole_day);
    date.ok_or_else(|| {
        PolicyError::Invalid(
            "the exception's end is no date. Write one such as 2027-03-01".to_owned(),
        )
    })
}

pub(super) fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, PolicyError> {
    toml::from_str(text).map_err(|error| {
        at_offset(
            text,
            error.span().map_or(0, |span| span.start),
            error.message().to_owned(),
        )
    })
}

fn at_offset(text: &str, offset: usize, cause: String) -> PolicyError {
    let line = 1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count();
    PolicyError::AtLine { line, cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_may_not_mean_what_its_writer_did_is_refused() {
        let entry = |keys: &str| format!("# Ours.\n[[ignore]]\n{}", keys.replace(", ", "\n"));
        for (text, expected) in [
            (
                "failon = 'high'".to_owned(),
                "line 1: unknown field `failon`, expected one of `fail_on`",
            ),
            (
                "fail_on = 'severe'".to_owned(),
                "\"severe\", which is not one of low, medium",
            ),
            ("exclude = ['a[']".to_owned(), "\"a[\" is no pattern"),
            (
                entry("id = 'A', reason = 'r'"),
                "line 2: missing field `expires`",
            ),
            (
                entry("id = 'A', expires = 2027-03-01"),
                "missing field `reason`",
            ),
            (
                entry("id = 'A', reason = ' ', expires = 2027-03-01"),
                "line 2: the exception's reason is empty",
            ),
            (entry("reason = 'r', expires = 2027-03-01"), "names nothing"),
            (
                entry("id = 'A', pakage = 'a', reason = 'r', expires = 2027-03-01"),
                "line 4: unknown field `pakage`",
            ),
            (
                entry("id = 'A', reason = 'r', expires = '01/03/2027'"),
                "is no date",
            ),
            (
                entry("id = 'A', reason = 'r', expires = 'never'"),
                "is no date",
            ),
            (
                entry("gap = 'all', reason = 'r', expires = 2027-03-01"),
                "not one of no_version",
            ),
        ] {
            let error = PolicyFile::parse(Path::new(PolicyFile::NAME), &text, &[])
                .err()
                .unwrap();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}
