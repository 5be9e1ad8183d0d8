//! A CVE as far as indexing and matching read it. These shapes borrow from the JSON and skip the rest,
//! which makes them several times as fast as the generated models.

mod mending;

use std::{borrow::Cow, ops::Deref};

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// A string that is empty if it is absent or null.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] Option<Borrowed<'a>>);

impl Text<'_> {
    pub fn given(&self) -> Option<&str> {
        self.0.as_ref().map(|text| &*text.0)
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.given().unwrap_or_default()
    }
}

/// A list that is empty if it is absent or null.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct List<T>(Option<Vec<T>>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.as_deref().unwrap_or_default()
    }
}

macro_rules! borrowing {
    ($(struct $name:ident { $($field:ident: $held:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
        pub struct $name<'a> { $(pub $field: $held),* }
    )*};
}

/// References are a third of a record, and can be skipped.
#[derive(Default, Deserialize)]
#[serde(
    default,
    rename_all = "camelCase",
    bound(deserialize = "'de: 'a, Links: Deserialize<'de> + Default")
)]
pub struct Cve<'a, Links = List<Reference<'a>>> {
    pub id: Text<'a>,
    pub source_identifier: Text<'a>,
    pub published: Text<'a>,
    pub last_modified: Text<'a>,
    pub vuln_status: Text<'a>,
    pub cisa_exploit_add: Text<'a>,
    pub cisa_action_due: Text<'a>,
    pub cve_tags: List<Tags<'a>>,
    pub descriptions: List<Worded<'a>>,
    pub metrics: Option<Metrics<'a>>,
    pub weaknesses: List<Weakness<'a>>,
    pub configurations: List<Configuration<'a>>,
    pub affected: List<Affected<'a>>,
    pub references: Links,
    /// The keys that [`Cve::read`] could not read, in whole or in part.
    #[serde(skip)]
    pub unread: Vec<String>,
}

borrowing! {
    struct Described { descriptions: List<Worded<'a>> }
    struct Configured { configurations: List<Configuration<'a>> }
    struct Tags { tags: List<Text<'a>> }
    struct Worded { lang: Text<'a>, value: Text<'a> }
    struct Metrics {
        cvss_metric_v40: List<Metric<'a>>,
        cvss_metric_v31: List<Metric<'a>>,
        cvss_metric_v30: List<Metric<'a>>,
        cvss_metric_v2: List<Metric<'a>>,
        ssvc_v203: Option<&'a RawValue>,
    }
    struct Metric { r#type: Text<'a>, base_severity: Text<'a>, cvss_data: Cvss<'a> }
    struct Cvss { vector_string: Text<'a>, base_score: Option<f64>, base_severity: Text<'a> }
    struct Weakness { description: List<Worded<'a>> }
    struct Configuration { operator: Text<'a>, negate: Option<bool>, nodes: List<Node<'a>> }
    struct Node { operator: Text<'a>, negate: Option<bool>, cpe_match: List<Match<'a>>, children: List<Node<'a>> }
    struct Match {
        vulnerable: Option<bool>,
        criteria: Text<'a>,
        match_criteria_id: Text<'a>,
        version_start_including: Text<'a>,
        version_start_excluding: Text<'a>,
        version_end_including: Text<'a>,
        version_end_excluding: Text<'a>,
    }
    struct Affected { source: Text<'a>, affected_data: List<Product<'a>> }
    struct Product {
        vendor: Text<'a>,
        product: Text<'a>,
        package_name: Text<'a>,
        platforms: List<Text<'a>>,
        default_status: Text<'a>,
        versions: List<Versions<'a>>,
    }
    struct Versions {
        version: Text<'a>,
        version_type: Text<'a>,
        less_than: Text<'a>,
        less_than_or_equal: Text<'a>,
        status: Text<'a>,
        changes: List<Change<'a>>,
    }
    struct Change { at: Text<'a>, status: Text<'a> }
    struct Reference { url: Text<'a>, tags: Option<&'a RawValue> }
}

/// What keywords are looked for in.
pub fn english(descriptions: &[Worded]) -> String {
    let english = descriptions
        .iter()
        .filter(|text| text.lang.to_ascii_lowercase().starts_with("en"));
    english
        .map(|text| &*text.value)
        .collect::<Vec<_>>()
        .join(" ")
}

impl<'a> Node<'a> {
    /// Its own entries, then those of the nodes inside it.
    pub fn matches(&self) -> Vec<&Match<'a>> {
        self.cpe_match
            .iter()
            .chain(self.children.iter().flat_map(Node::matches))
            .collect()
    }
}

pub fn matches<'a>(configurations: &'a [Configuration<'a>]) -> impl Iterator<Item = &'a Match<'a>> {
    configurations
        .iter()
        .flat_map(|configuration| &*configuration.nodes)
        .flat_map(Node::matches)
}

impl Match<'_> {
    pub fn is_vulnerable(&self) -> bool {
        self.vulnerable != Some(false)
    }
}

impl Metric<'_> {
    pub fn is_primary(&self) -> bool {
        &*self.r#type == "Primary"
    }

    pub fn severity(&self) -> &str {
        self.cvss_data
            .base_severity
            .given()
            .unwrap_or(&self.base_severity)
    }
}

impl Product<'_> {
    /// Some assigners also list the products that they have checked and found unaffected.
    pub fn is_cleared(&self) -> bool {
        let changes = self
            .versions
            .iter()
            .flat_map(|versions| &*versions.changes)
            .map(|change| &change.status);
        let statuses = self
            .versions
            .iter()
            .map(|versions| &versions.status)
            .chain(changes);
        statuses
            .chain([&self.default_status])
            .all(|status| &**status == "unaffected")
    }
}

impl Reference<'_> {
    pub fn has_tag(&self, tag: &str) -> bool {
        let tags = self
            .tags
            .and_then(|tags| serde_json::from_str::<List<Text>>(tags.get()).ok());
        tags.is_some_and(|tags| tags.iter().any(|its| its.eq_ignore_ascii_case(tag)))
    }
}

impl<'a, Links> Cve<'a, Links> {
    pub fn is_rejected(&self) -> bool {
        &*self.vuln_status == "Rejected"
    }

    /// With their major versions, newest first.
    pub fn families(&self) -> impl Iterator<Item = (&str, &[Metric<'a>])> {
        self.metrics.iter().flat_map(|metrics| {
            let Metrics {
                cvss_metric_v40,
                cvss_metric_v31,
                cvss_metric_v30,
                cvss_metric_v2,
                ..
            } = metrics;
            [
                ("4", &**cvss_metric_v40),
                ("3", cvss_metric_v31),
                ("3", cvss_metric_v30),
                ("2", cvss_metric_v2),
            ]
        })
    }

    /// The score and severity of the summary's `primaryCvss`.
    pub fn score(&self) -> Option<(f64, &str)> {
        let is_readable = |metric: &Metric| {
            metric
                .cvss_data
                .base_score
                .and(metric.cvss_data.vector_string.given())
                .is_some()
        };
        let (_, family) = self
            .families()
            .find(|(_, family)| !family.is_empty() && family.iter().all(is_readable))?;
        let metric = family
            .iter()
            .find(|metric| metric.is_primary())
            .or(family.first())?;
        let score = metric.cvss_data.base_score?;
        Some((
            score,
            Some(metric.severity())
                .filter(|given| !given.is_empty())
                .unwrap_or(crate::model::records::cves::band(score)),
        ))
    }
}
