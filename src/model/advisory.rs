//! An advisory in OSV's format, as far as it is read.

use nvd_mcp_arguments::Moment;
use serde::Deserialize;
use serde_json::Value;

use super::Ecosystem;
use crate::model::nvd::lean::{List, Text};

const MALWARE_PREFIX: &str = "MAL-";
const EMBEDDED_MALWARE: &str = "CWE-506";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Advisory<'a> {
    pub id: Text<'a>,
    modified: Text<'a>,
    withdrawn: Text<'a>,
    pub aliases: List<Text<'a>>,
    upstream: List<Text<'a>>,
    related: List<Text<'a>>,
    summary: Text<'a>,
    details: Text<'a>,
    severity: List<Severity<'a>>,
    affected: List<Affected<'a>>,
    database_specific: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Severity<'a> {
    score: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Affected<'a> {
    package: Option<Package<'a>>,
    severity: List<Severity<'a>>,
    pub ranges: List<Range<'a>>,
    pub versions: List<Text<'a>>,
    database_specific: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Package<'a> {
    ecosystem: Text<'a>,
    name: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Range<'a> {
    pub r#type: Text<'a>,
    pub events: List<Event<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Event<'a> {
    pub introduced: Text<'a>,
    pub fixed: Text<'a>,
    pub last_affected: Text<'a>,
    pub limit: Text<'a>,
}

impl Affected<'_> {
    /// `None` for another ecosystem's. A suffix names another registry of the same kind.
    pub fn package(&self) -> Option<(Ecosystem, &str)> {
        let package = self.package.as_ref()?;
        Some((
            Ecosystem::named(package.ecosystem.split(':').next()?)?,
            package.name.given()?,
        ))
    }
}

impl<'a> Advisory<'a> {
    /// `None` where a database writes a placeholder.
    pub fn modified(&self) -> Option<Moment> {
        Moment::parse(&self.modified)
    }

    pub fn is_withdrawn(&self) -> bool {
        !self.withdrawn.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        [&self.id]
            .into_iter()
            .chain(&*self.aliases)
            .filter_map(Text::given)
    }

    /// The CVEs that it repeats for a package which bundles or shares their code. A related CVE counts only for
    /// an advisory without a CVE of its own, as beside one it is another flaw.
    pub fn related_cves(&self) -> impl Iterator<Item = &str> {
        let is_cve = |id: &&str| id.starts_with("CVE-");
        let related: &[Text] = if self.ids().any(|id| is_cve(&id)) {
            &[]
        } else {
            &self.related
        };
        self.upstream
            .iter()
            .chain(related)
            .filter_map(Text::given)
            .filter(is_cve)
    }

    pub fn packages(&self) -> impl Iterator<Item = (Ecosystem, &str)> {
        self.affected.iter().filter_map(Affected::package)
    }

    /// `key` is from [`Ecosystem::key`].
    pub fn about(&self, ecosystem: Ecosystem, key: &str) -> Vec<&Affected<'a>> {
        let is_it = |(its, name): (Ecosystem, &str)| its == ecosystem && ecosystem.key(name) == key;
        self.affected
            .iter()
            .filter(|entry| entry.package().is_some_and(is_it))
            .collect()
    }

    pub fn description(&self) -> &str {
        if self.summary.is_empty() {
            &self.details
        } else {
            &self.summary
        }
    }

    pub fn is_malware(&self) -> bool {
        let weaknesses = self.database_specific["cwe_ids"].as_array();
        self.id.starts_with(MALWARE_PREFIX)
            || weaknesses.is_some_and(|ids| ids.iter().any(|id| id == EMBEDDED_MALWARE))
    }

    /// The highest of its vectors' scores. CVSS 2 counts only where there is no newer vector.
    pub fn score(&self, entries: &[&Affected]) -> Option<f64> {
        let severities = self
            .severity
            .iter()
            .chain(entries.iter().flat_map(|entry| &*entry.severity));
        let vectors = severities.filter_map(|severity| severity.score.parse::<cvss::Cvss>().ok());
        let (old, new): (Vec<_>, Vec<_>) =
            vectors.partition(|vector| matches!(vector, cvss::Cvss::CvssV20(_)));
        let highest =
            |vectors: Vec<cvss::Cvss>| vectors.iter().map(cvss::Cvss::score).reduce(f64::max);
        highest(new).or_else(|| highest(old))
    }

    /// GitHub's word, such as `MODERATE`.
    pub fn rating(&self) -> Option<&str> {
        self.database_specific["severity"].as_str()
    }

    /// RustSec's kind of notice, such as `unmaintained`, if that is all it is.
    pub fn notice<'e>(entries: &[&'e Affected]) -> Option<&'e str> {
        entries
            .iter()
            .map(|entry| entry.database_specific["informational"].as_str())
            .min()
            .flatten()
    }
}
