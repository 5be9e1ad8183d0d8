//! CVEs.

use nvd_mcp_arguments::CveId;
use serde::Deserialize;

use super::{Entry, Indexed, List, Terms, Text, first_attributes, flag, kind};
use crate::{
    matching::{cpe::Criteria, name_key, product_keys, vendor_keys},
    mirror::words::push_tokens,
};

/// NVD does not publish how it sets these flags, so they are read from the references.
const FLAGGED_HOSTS: [(&str, &str); 3] =
    [("us-cert.gov/", flag::CERT_ALERT), ("kb.cert.org/", flag::CERT_NOTE), ("//oval.", flag::OVAL)];
const TIE_DIGITS: usize = 13;
/// Ten digits, and one for "no digit here".
const TIE_BASE: i64 = 11;

macro_rules! borrowing {
    ($($visibility:vis struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
        $visibility struct $name<'a> { $($fields)* }
    )*};
}

borrowing! {
    pub struct Cve {
        id: Text<'a>,
        source_identifier: Text<'a>,
        published: Text<'a>,
        last_modified: Text<'a>,
        vuln_status: Text<'a>,
        cisa_exploit_add: Text<'a>,
        cve_tags: List<Tags<'a>>,
        descriptions: List<Worded<'a>>,
        metrics: Option<Metrics<'a>>,
        weaknesses: List<Weakness<'a>>,
        configurations: List<Configuration<'a>>,
        affected: List<Affected<'a>>,
        references: List<Reference<'a>>,
    }
    pub struct Described { descriptions: List<Worded<'a>> }
    pub struct Configured { configurations: List<Configuration<'a>> }
    struct Tags { tags: List<Text<'a>> }
    struct Worded { lang: Text<'a>, value: Text<'a> }
    struct Metrics {
        cvss_metric_v40: List<Metric<'a>>,
        cvss_metric_v31: List<Metric<'a>>,
        cvss_metric_v30: List<Metric<'a>>,
        cvss_metric_v2: List<Metric<'a>>,
    }
    struct Metric { r#type: Text<'a>, base_severity: Text<'a>, cvss_data: Cvss<'a> }
    struct Cvss { vector_string: Text<'a>, base_score: Option<f64>, base_severity: Text<'a> }
    struct Weakness { description: List<Worded<'a>> }
    struct Configuration { nodes: List<Node<'a>> }
    struct Node { cpe_match: List<Match<'a>>, children: List<Node<'a>> }
    pub struct Match {
        vulnerable: Option<bool>,
        criteria: Text<'a>,
        pub match_criteria_id: Text<'a>,
        version_start_including: Text<'a>,
        version_start_excluding: Text<'a>,
        version_end_including: Text<'a>,
        version_end_excluding: Text<'a>,
    }
    struct Affected { affected_data: List<Product<'a>> }
    struct Product {
        vendor: Text<'a>,
        product: Text<'a>,
        package_name: Text<'a>,
        default_status: Text<'a>,
        versions: List<Versions<'a>>,
    }
    struct Versions { status: Text<'a>, changes: List<Versions<'a>> }
    struct Reference { url: Text<'a> }
}

/// A number that orders ids as their text does. Longer ids than any so far are cut.
pub fn tie_of_id(id: &str) -> i64 {
    let (year, number) = (id.get(4..8).and_then(|year| year.parse().ok()), id.get(9..).unwrap_or_default());
    let digits = number.bytes().map(|digit| i64::from(digit & 0xf) + 1).chain(std::iter::repeat(0));
    digits.take(TIE_DIGITS).fold(year.unwrap_or(0), |tie, digit| tie * TIE_BASE + digit)
}

pub fn id_of_tie(tie: i64) -> String {
    let place = |power: usize| tie / TIE_BASE.pow(power as u32);
    let digits =
        (0..TIE_DIGITS).rev().map(|power| place(power).rem_euclid(TIE_BASE) as u8).take_while(|&digit| digit > 0);
    format!("CVE-{:04}-{}", place(TIE_DIGITS), digits.map(|digit| char::from(b'0' + digit - 1)).collect::<String>())
}

impl Match<'_> {
    pub fn is_vulnerable(&self) -> bool {
        self.vulnerable != Some(false)
    }

    pub fn criteria(&self) -> Criteria<'_> {
        Criteria {
            name: &self.criteria,
            start_including: self.version_start_including.given(),
            start_excluding: self.version_start_excluding.given(),
            end_including: self.version_end_including.given(),
            end_excluding: self.version_end_excluding.given(),
        }
    }
}

/// What keywords are looked for in.
fn english(descriptions: &[Worded]) -> String {
    let english = descriptions.iter().filter(|text| text.lang.to_ascii_lowercase().starts_with("en"));
    english.map(|text| &*text.value).collect::<Vec<_>>().join(" ")
}

fn matches<'a>(configurations: &'a [Configuration<'a>]) -> Vec<&'a Match<'a>> {
    let mut nodes: Vec<&Node> = configurations.iter().flat_map(|configuration| &*configuration.nodes).collect();
    let mut matches = Vec::new();
    while let Some(node) = nodes.pop() {
        matches.extend(&*node.cpe_match);
        nodes.extend(&*node.children);
    }
    matches
}

impl Described<'_> {
    pub fn text(&self) -> String {
        english(&self.descriptions)
    }
}

impl Configured<'_> {
    pub fn matches(&self) -> Vec<&Match<'_>> {
        matches(&self.configurations)
    }
}

impl<'a> Cve<'a> {
    /// With their major versions, newest first.
    fn families(&self) -> impl Iterator<Item = (&str, &[Metric<'a>])> {
        self.metrics.iter().flat_map(|metrics| {
            let Metrics { cvss_metric_v40, cvss_metric_v31, cvss_metric_v30, cvss_metric_v2 } = metrics;
            [("4", &**cvss_metric_v40), ("3", cvss_metric_v31), ("3", cvss_metric_v30), ("2", cvss_metric_v2)]
        })
    }

    /// That of the summary's `primaryCvss`.
    fn score(&self) -> Option<f64> {
        let is_readable =
            |metric: &Metric| metric.cvss_data.base_score.and(metric.cvss_data.vector_string.given()).is_some();
        let (_, family) = self.families().find(|(_, family)| !family.is_empty() && family.iter().all(is_readable))?;
        family.iter().find(|metric| metric.is_primary()).or(family.first())?.cvss_data.base_score
    }

    fn add_scores(&self, terms: &mut Terms) {
        for (version, family) in self.families() {
            for Metric { cvss_data, base_severity, .. } in family.iter().filter(|metric| metric.is_primary()) {
                let band = cvss_data.base_severity.given().unwrap_or(base_severity);
                terms.add(kind::SEVERITY, &[version, band].join(":"));
                terms.add(kind::VECTOR, &[version, &cvss_data.vector_string].join(":"));
            }
        }
    }

    fn add_products(&self, terms: &mut Terms) {
        let mut named = matches(&self.configurations);
        named.dedup_by_key(|entry| (first_attributes(&entry.criteria), entry.is_vulnerable()));
        for entry in named {
            terms.add_cpe(&entry.criteria);
            if entry.is_vulnerable() {
                let [_, vendor, product] = first_attributes(&entry.criteria);
                terms.add_product(&name_key(vendor), &name_key(product));
            }
        }
        let listed = self.affected.iter().flat_map(|list| &*list.affected_data);
        let mut listed: Vec<_> = listed.filter(|entry| !entry.is_cleared()).collect();
        listed.dedup_by_key(|entry| (&*entry.vendor, &*entry.product, &*entry.package_name));
        for entry in listed {
            let vendors = vendor_keys(named_or_empty(&entry.vendor));
            for name in [&entry.product, &entry.package_name] {
                for product in product_keys(named_or_empty(name), &vendors[0]) {
                    vendors.iter().for_each(|vendor| terms.add_product(vendor, &product));
                }
            }
        }
    }
}

fn named_or_empty(name: &str) -> &str {
    if name.trim().eq_ignore_ascii_case("n/a") { "" } else { name }
}

impl Metric<'_> {
    fn is_primary(&self) -> bool {
        &*self.r#type == "Primary"
    }
}

impl Product<'_> {
    fn is_cleared(&self) -> bool {
        let versions = self.versions.iter().flat_map(|version| [version].into_iter().chain(&*version.changes));
        versions.map(|version| &version.status).chain([&self.default_status]).all(|status| &**status == "unaffected")
    }
}

impl Terms {
    fn add_product(&mut self, vendor: &str, product: &str) {
        self.add(kind::VENDOR, vendor);
        if !product.is_empty() {
            self.add(kind::PRODUCT, &[product, vendor].join(":"));
        }
    }
}

impl Indexed for Cve<'_> {
    fn id(&self) -> Option<String> {
        self.id.parse::<CveId>().ok().map(|id| id.to_string())
    }

    fn dates(&self) -> [&str; 2] {
        [&self.published, &self.last_modified]
    }

    fn describe(&self, entry: &mut Entry, terms: &mut Terms) {
        entry.tie = Some(tie_of_id(&entry.id));
        entry.score = self.score().map(|score| (score * 10.0).round() as u8);
        push_tokens(&mut entry.words, &mut entry.terms, &english(&self.descriptions));
        terms.add(kind::STATUS, &self.vuln_status.replace(' ', ""));
        terms.add(kind::SOURCE, &self.source_identifier);
        terms.add(kind::KEV, &self.cisa_exploit_add);
        self.cve_tags.iter().flat_map(|list| &*list.tags).for_each(|tag| terms.add(kind::TAG, tag));
        let weaknesses = self.weaknesses.iter().flat_map(|weakness| &*weakness.description);
        weaknesses.for_each(|cwe| terms.add(kind::CWE, cwe.value.trim()));
        for (host, flag) in FLAGGED_HOSTS {
            if self.references.iter().any(|reference| reference.url.contains(host)) {
                terms.add(kind::IS, flag);
            }
        }
        self.add_scores(terms);
        self.add_products(terms);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_order_ids_as_text_and_give_them_back() {
        let ids = ["CVE-1999-0001", "CVE-2024-1000", "CVE-2024-10000", "CVE-2024-9999", "CVE-9999-9999999999999"];
        assert!(ids.map(tie_of_id).is_sorted_by(|lower, higher| lower < higher));
        assert_eq!(ids.map(tie_of_id).map(id_of_tie), ids);
    }
}
