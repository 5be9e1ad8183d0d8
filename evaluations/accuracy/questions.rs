//! Turns NVD's analyses into questions whose answers are known.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The CVEs are hidden in this many parts, one after the other.
pub const FOLDS: usize = 3;
const FIRST_YEAR: &str = "2024";
/// These limits keep Windows and the kernel, and the vendors that ship them, from deciding the
/// figures alone.
const MAX_CVES_PER_PRODUCT: usize = 8;
const MAX_PRODUCTS_PER_CVE: usize = 2;

/// What NVD found about one product in one CVE.
pub struct Question {
    pub id: String,
    /// The product as `vendor:product`, without CPE's escapes.
    pub product: String,
    /// A version inside NVD's range.
    pub affected: String,
    /// The version that ends the range, unless NVD has that version as vulnerable too.
    pub fixed: Option<String>,
}

impl Question {
    /// Returns whether the product is in the third that no rule was written for.
    pub fn is_set_aside(&self) -> bool {
        Sha256::digest(&self.product)[0].is_multiple_of(3)
    }
}

/// The CVEs whose CPE data is hidden at one time.
#[derive(Default)]
pub struct Fold {
    /// For each hidden CVE, the vendors that NVD gave it.
    pub vendors_by_cve: BTreeMap<String, BTreeSet<String>>,
    pub questions: Vec<Question>,
}

/// Deals the analysed CVEs that have an assigner's list into folds, in the corpus's order.
pub fn folds(corpus: &[String]) -> [Fold; FOLDS] {
    let mut folds: [Fold; FOLDS] = Default::default();
    let mut asked: BTreeMap<String, usize> = BTreeMap::new();
    let records = corpus.iter().filter_map(|line| analysed_and_listed(line));
    for (position, record) in records.enumerate() {
        let fold = &mut folds[position % FOLDS];
        let id = record["id"].as_str().unwrap();
        let matches = vulnerable_matches(&record);
        let products: Vec<String> = matches.iter().map(|entry| product_of(entry)).collect();
        let vendors = products.iter().map(|product| vendor_of(product).to_owned());
        fold.vendors_by_cve.insert(id.to_owned(), vendors.collect());

        for product in products.iter().unique().take(MAX_PRODUCTS_PER_CVE) {
            let mut of_product = matches.clone();
            of_product.retain(|entry| product_of(entry) == *product);
            let count = asked.entry(product.clone()).or_default();
            if *count < MAX_CVES_PER_PRODUCT
                && let Some(question) = question_about(id, product, &of_product)
            {
                *count += 1;
                fold.questions.push(question);
            }
        }
    }
    folds
}

/// Returns the `apache` of `apache:tomcat`.
pub fn vendor_of(product: &str) -> &str {
    product.split(':').next().unwrap_or_default()
}

fn analysed_and_listed(line: &str) -> Option<Value> {
    // Most records fail this test, and need not be parsed.
    if !line.contains(r#""affectedData""#) || !line.contains(r#""configurations""#) {
        return None;
    }
    let (_, published) = line.split_once(r#""published":""#)?;
    if published < FIRST_YEAR {
        return None;
    }
    let record: Value = line.parse().unwrap();
    (!vulnerable_matches(&record).is_empty()).then_some(record)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn vulnerable_matches(record: &Value) -> Vec<&Value> {
    items(&record["configurations"])
        .flat_map(|configuration| items(&configuration["nodes"]))
        .flat_map(|node| items(&node["cpeMatch"]))
        .filter(|entry| entry["vulnerable"] == true)
        .collect()
}

fn product_of(cpe_match: &Value) -> String {
    let criteria = cpe_match["criteria"].as_str().unwrap();
    let unescaped = criteria.replace(r"\:", "_").replace('\\', "");
    unescaped.split(':').skip(3).take(2).join(":")
}

/// Asks about the first of a product's ranges.
fn question_about(id: &str, product: &str, matches: &[&Value]) -> Option<Question> {
    let ranges: Vec<PlainRange> = matches.iter().copied().filter_map(PlainRange::of).collect();
    let range = ranges.first()?;
    let is_listed_by_itself = |entry: &&Value| {
        let version = entry["criteria"]
            .as_str()
            .and_then(|name| name.split(':').nth(5));
        let version = version.and_then(numbers_of);
        version
            .is_some_and(|version| without_final_zeros(&version) == without_final_zeros(&range.end))
    };
    let is_fixed = !ranges.iter().any(|other| other.contains(&range.end))
        && !matches.iter().any(is_listed_by_itself);
    Some(Question {
        id: id.to_owned(),
        product: product.to_owned(),
        affected: range.version_inside()?.iter().join("."),
        fixed: is_fixed.then(|| range.end.iter().join(".")),
    })
}

/// A range whose bounds are only numbers and dots, so that it needs none of the server's rules.
struct PlainRange {
    start: Vec<u64>,
    end: Vec<u64>,
    includes_end: bool,
}

impl PlainRange {
    fn of(cpe_match: &Value) -> Option<Self> {
        let numbers = |bound: &Value| numbers_of(bound.as_str()?);
        if cpe_match.get("versionStartExcluding").is_some() {
            return None;
        }
        let start = match cpe_match.get("versionStartIncluding") {
            Some(bound) => numbers(bound)?,
            None => Vec::new(),
        };
        let included_end = cpe_match.get("versionEndIncluding");
        Some(Self {
            start,
            end: numbers(included_end.unwrap_or(&cpe_match["versionEndExcluding"]))?,
            includes_end: included_end.is_some(),
        })
    }

    fn contains(&self, version: &[u64]) -> bool {
        let version = without_final_zeros(version);
        let end = without_final_zeros(&self.end);
        without_final_zeros(&self.start) <= version
            && (version < end || (self.includes_end && version == end))
    }

    /// Returns the range's last version if it names one, or else one just before its end, or else
    /// its first.
    fn version_inside(&self) -> Option<Vec<u64>> {
        let mut before_end = self.end.clone();
        *before_end.iter_mut().rfind(|number| **number > 0)? -= 1;
        [self.end.clone(), before_end, self.start.clone()]
            .into_iter()
            .find(|version| !version.is_empty() && self.contains(version))
    }
}

fn numbers_of(version: &str) -> Option<Vec<u64>> {
    version.split('.').map(|part| part.parse().ok()).collect()
}

fn without_final_zeros(mut version: &[u64]) -> &[u64] {
    while let [rest @ .., 0] = version {
        version = rest;
    }
    version
}
