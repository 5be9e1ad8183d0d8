//! CVEs.

use nvd_mcp_arguments::CveId;

use super::{Entry, Indexed, Terms, flag, kind, origin};
use crate::{
    matching::{Name, cpe, names_of, spellings_of},
    mirror::words::push_tokens,
    model::nvd::lean::{Cve, english, matches},
};

/// NVD does not publish how it sets these flags, so they are read from the references.
const FLAGGED_HOSTS: [(&str, &str); 3] = [
    ("us-cert.gov/", flag::CERT_ALERT),
    ("kb.cert.org/", flag::CERT_NOTE),
    ("//oval.", flag::OVAL),
];
const TIE_DIGITS: usize = 13;
/// Ten digits, and one for "no digit here".
const TIE_BASE: i64 = 11;

/// A number that orders ids as their text does. Longer ids than any so far are cut.
pub fn tie_of_id(id: &str) -> i64 {
    let (year, number) = (
        id.get(4..8).and_then(|year| year.parse().ok()),
        id.get(9..).unwrap_or_default(),
    );
    let digits = number
        .bytes()
        .map(|digit| i64::from(digit & 0xf) + 1)
        .chain(std::iter::repeat(0));
    digits
        .take(TIE_DIGITS)
        .fold(year.unwrap_or(0), |tie, digit| tie * TIE_BASE + digit)
}

pub fn id_of_tie(tie: i64) -> String {
    let place = |power: usize| tie / TIE_BASE.pow(power as u32);
    let digits = (0..TIE_DIGITS)
        .rev()
        .map(|power| place(power).rem_euclid(TIE_BASE) as u8)
        .take_while(|&digit| digit > 0);
    format!(
        "CVE-{:04}-{}",
        place(TIE_DIGITS),
        digits
            .map(|digit| char::from(b'0' + digit - 1))
            .collect::<String>()
    )
}

fn add_scores(cve: &Cve, terms: &mut Terms) {
    for (version, family) in cve.families() {
        for metric in family.iter().filter(|metric| metric.is_primary()) {
            terms.add_joined(kind::SEVERITY, &[version, metric.severity()]);
            terms.add_joined(kind::VECTOR, &[version, &metric.cvss_data.vector_string]);
        }
    }
    cve.score()
        .into_iter()
        .for_each(|(_, band)| terms.add(kind::BAND, band));
}

fn add_products(cve: &Cve, terms: &mut Terms) {
    let (mut named, mut last) = (Vec::new(), None);
    for entry in matches(&cve.configurations) {
        // Long runs of entries differ only in their versions.
        if !last.is_some_and(|(start, is_vulnerable)| {
            is_vulnerable == entry.is_vulnerable() && entry.criteria.starts_with(start)
        }) {
            let length = cpe::first_attributes(&entry.criteria)
                .iter()
                .map(|part| part.len() + 1)
                .sum::<usize>();
            last = entry
                .criteria
                .get(.."cpe:2.3:".len() + length)
                .filter(|start| start.starts_with("cpe:2.3:"))
                .map(|start| (start, entry.is_vulnerable()));
            named.push(entry);
        }
    }
    let (has_cpe_data, mut has_names) = (named.iter().any(|entry| entry.is_vulnerable()), false);
    for entry in named {
        terms.add_cpe(&entry.criteria);
        if entry.is_vulnerable() {
            let name = cpe::name_of(&entry.criteria);
            terms.add(kind::VENDOR, &name.vendor);
            terms.add_product(&name, origin::NVD);
        }
    }
    let listed = cve.affected.iter().flat_map(|list| &*list.affected_data);
    let mut listed: Vec<_> = listed.filter(|entry| !entry.is_cleared()).collect();
    listed.dedup_by_key(|entry| (&*entry.vendor, &*entry.product, &*entry.package_name));
    for entry in listed {
        for (name, is_repackaged) in names_of(entry) {
            has_names = true;
            let origins = if is_repackaged {
                [origin::REPACKAGED_ALONE, origin::REPACKAGED]
            } else {
                [origin::ALONE, origin::BESIDE_NVD]
            };
            terms.add_product(&name, origins[usize::from(has_cpe_data)]);
        }
        for whole in spellings_of(entry) {
            let short = whole.shortened();
            [&whole, &short]
                .into_iter()
                .for_each(|name| terms.add(kind::VENDOR, &name.vendor));
            for (vendor, product) in [(&whole, &whole), (&whole, &short), (&short, &whole)] {
                let name = Name {
                    vendor: vendor.vendor.clone(),
                    product: product.product.clone(),
                };
                if name != short {
                    terms.add_product(&name, origin::SPELLING);
                }
            }
        }
    }
    if !has_cpe_data {
        terms.add(
            kind::IS,
            if has_names {
                flag::NO_CPE_DATA
            } else {
                flag::NO_PRODUCT
            },
        );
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
        entry.score = self.score().map(|(score, _)| (score * 10.0).round() as u8);
        push_tokens(
            &mut entry.words,
            &mut entry.terms,
            &english(&self.descriptions),
        );
        terms.add(kind::STATUS, &self.vuln_status.replace(' ', ""));
        terms.add(kind::SOURCE, &self.source_identifier);
        terms.add(kind::KEV, &self.cisa_exploit_add);
        self.cve_tags
            .iter()
            .flat_map(|list| &*list.tags)
            .for_each(|tag| terms.add(kind::TAG, tag));
        let weaknesses = self
            .weaknesses
            .iter()
            .flat_map(|weakness| &*weakness.description);
        weaknesses.for_each(|cwe| terms.add(kind::CWE, cwe.value.trim()));
        for (host, flag) in FLAGGED_HOSTS {
            if self
                .references
                .iter()
                .any(|reference| reference.url.contains(host))
            {
                terms.add(kind::IS, flag);
            }
        }
        add_scores(self, terms);
        add_products(self, terms);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_order_ids_as_text_and_give_them_back() {
        let ids = [
            "CVE-1999-0001",
            "CVE-2024-1000",
            "CVE-2024-10000",
            "CVE-2024-9999",
            "CVE-9999-9999999999999",
        ];
        assert!(
            ids.map(tie_of_id)
                .is_sorted_by(|lower, higher| lower < higher)
        );
        assert_eq!(ids.map(tie_of_id).map(id_of_tie), ids);
    }
}
