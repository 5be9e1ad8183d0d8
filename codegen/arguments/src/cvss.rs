//! CVSS vectors, held in the spelling that NVD's search takes.

use std::{fmt, str::FromStr};

use crate::{ParseError, text::tidy};

const PREFIX: &str = "CVSS:";

/// A whole or partial CVSS vector. It displays without its `CVSS:3.1/` prefix, as NVD takes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CvssVector {
    major_version: Option<char>,
    metrics: String,
}

impl CvssVector {
    /// Returns the major version that the prefix named, if there was a prefix.
    pub(crate) fn major_version(&self) -> Option<char> {
        self.major_version
    }

    /// Respells `AU` as `Au`. Case tells them apart: `AU:N` is version 4's "not automatable", and
    /// `Au:N` is version 2's "no authentication".
    pub(crate) fn spell_for_version_2(&mut self) {
        self.metrics = self.metrics.replace("AU:", "Au:");
    }
}

impl FromStr for CvssVector {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = tidy(text).to_ascii_uppercase();
        // Version 2 vectors are often written in parentheses.
        let text = text.trim_matches(['(', ')', '/']);
        let mut parts = text.split('/').map(str::trim).peekable();
        let major_version = match parts.next_if(|part| part.starts_with(PREFIX)) {
            Some(prefix) => Some(parse_major_version(&prefix[PREFIX.len()..])?),
            None => None,
        };
        let metrics = parts.map(parse_metric).collect::<Result<Vec<_>, _>>()?;
        if metrics.is_empty() {
            return Err(ParseError::NotCvssVector);
        }
        Ok(Self {
            major_version,
            metrics: metrics.join("/"),
        })
    }
}

/// Returns `'3'` for the version `3.1`.
fn parse_major_version(version: &str) -> Result<char, ParseError> {
    match version.as_bytes() {
        [major @ b'2'..=b'4', b'.', b'0'..=b'9'] => Ok(char::from(*major)),
        _ => Err(ParseError::NotCvssVector),
    }
}

/// Checks the shape of an upper-cased metric such as `AV:N`, and spells it as NVD does.
fn parse_metric(metric: &str) -> Result<String, ParseError> {
    let (name, value) = metric.split_once(':').ok_or(ParseError::NotCvssVector)?;
    if !is_short_word(name) || !is_short_word(value) {
        return Err(ParseError::NotCvssVector);
    }
    // Only the values of version 4's urgency, such as `U:Amber`, are not in upper case.
    if name == "U" {
        let (initial, rest) = value.split_at(1);
        return Ok(format!("U:{initial}{}", rest.to_ascii_lowercase()));
    }
    Ok(metric.to_owned())
}

fn is_short_word(word: &str) -> bool {
    (1..=5).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphabetic())
}

impl fmt::Display for CvssVector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.metrics)
    }
}
