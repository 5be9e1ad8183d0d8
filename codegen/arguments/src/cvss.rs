use std::{fmt, str::FromStr};

use crate::text::tidy;

/// A whole or partial CVSS vector. It displays without its `CVSS:3.1/` prefix, as NVD takes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CvssVector {
    major_version: Option<char>,
    metrics: String,
}

impl CvssVector {
    /// The major version that the prefix named, if there was one.
    pub(crate) fn major_version(&self) -> Option<char> {
        self.major_version
    }

    /// `AU:N` is version 4's "not automatable", and `Au:N` version 2's "no authentication".
    pub(crate) fn spell_for_version_2(&mut self) {
        self.metrics = self.metrics.replace("AU:", "Au:");
    }
}

impl FromStr for CvssVector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const PROBLEM: &str =
            "is not a CVSS vector. Use metrics joined by slashes, such as AV:N/AC:L.";
        let text = tidy(text).to_ascii_uppercase();
        // Version 2 vectors are often written in parentheses.
        let mut parts = text
            .trim_matches(['(', ')', '/'])
            .split('/')
            .map(str::trim)
            .peekable();
        let prefix = parts.next_if(|part| part.starts_with("CVSS:"));
        let major_version = match prefix.map(|part| &part.as_bytes()["CVSS:".len()..]) {
            None => None,
            Some([major @ b'2'..=b'4', b'.', b'0'..=b'9']) => Some(char::from(*major)),
            Some(_) => return Err(PROBLEM),
        };
        let metrics: Option<Vec<_>> = parts.map(spelt_as_nvd).collect();
        let metrics = metrics
            .filter(|metrics| !metrics.is_empty())
            .ok_or(PROBLEM)?
            .join("/");
        Ok(Self {
            major_version,
            metrics,
        })
    }
}

/// Metrics are upper case, but for version 4's colours of urgency.
fn spelt_as_nvd(metric: &str) -> Option<String> {
    let (name, value) = metric.split_once(':')?;
    let is_word = |word: &str| {
        (1..=5).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    (is_word(name) && is_word(value)).then(|| match name {
        "U" => format!("U:{}{}", &value[..1], value[1..].to_ascii_lowercase()),
        _ => metric.to_owned(),
    })
}

impl fmt::Display for CvssVector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.metrics)
    }
}
