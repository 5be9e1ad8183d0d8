//! How the mirror answers each filter of the spec.
//!
//! Every query is taken apart without `..`, and no part may stay unused. So a filter that is added to
//! the spec does not compile until it is answered here.
#![deny(unused_variables)]

use nvd_mcp_arguments::{Cpe, CveId, CvssVector, CweId, Uuid};
use serde::Deserialize;

use super::{
    Found, Order, Slice, Snapshot, Table,
    index::{CpeName, MatchString, flag, kind},
    search::{Narrowed, Search},
};
use crate::{
    host::store::StoreError,
    matching::{cpe, name_key, squashed},
    model::{
        generated::queries::{CpesQuery, CvesQuery, HistoryQuery, MatchesQuery},
        nvd::{
            Query, Record,
            lean::{Configured, Described, english, matches},
        },
    },
};

pub trait Mirrored: Query {
    const TABLE: Table;

    /// A record that a filter names, by its table and id. A mirror that lacks it leaves the query to NVD.
    fn also_reads(&self) -> Option<(Table, &str)> {
        None
    }

    fn filters_by_epss(&self) -> bool {
        false
    }

    fn narrow<'a>(&'a self, search: &mut Search<'a>) -> Narrowed;
}

fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    serde_json::from_str(json).ok()
}

impl Snapshot<'_> {
    pub fn page<Q: Mirrored>(&self, query: &Q, slice: Slice) -> Result<Found, StoreError> {
        let mut search = Search::new(self, Q::TABLE);
        query.narrow(&mut search)?;
        search.page(slice)
    }

    /// The entry with exactly this name.
    pub fn cpe_named(&self, name: &Cpe) -> Result<Option<std::sync::Arc<Record>>, StoreError> {
        let text = name.to_string();
        let mut search = Search::new(self, Table::Cpes);
        products(&mut search, name, cpe::covers)?;
        search.record(|json| Some(read::<CpeName>(json)?.cpe_name.eq_ignore_ascii_case(&text)));
        Ok(search
            .page(Slice {
                order: Order::Api,
                after: None,
                size: 1,
                skips_deprecated: false,
            })?
            .records
            .pop())
    }
}

/// Narrows by part, vendor and product, and says whether the pattern asks for more than those.
fn products(
    search: &mut Search,
    pattern: &Cpe,
    fits: fn(&str, &str) -> bool,
) -> Result<bool, StoreError> {
    let given = |index: usize| {
        pattern
            .attributes()
            .get(index)
            .map_or(cpe::ANY, String::as_str)
    };
    let [part, vendor, product] = [0, 1, 2].map(given);
    // The last ones are for criteria that have a wildcard of their own.
    let starts = match (cpe::stem(vendor), cpe::stem(product)) {
        (Some(stem), _) => vec![stem.to_owned(), "*:".to_owned()],
        (None, Some(stem)) => vec![
            format!("{vendor}:{stem}"),
            format!("{vendor}:*:"),
            "*:".to_owned(),
        ],
        (None, None) => vec![
            format!("{vendor}:{product}:"),
            format!("{vendor}:*:"),
            "*:".to_owned(),
        ],
    };
    let wanted = [vendor, product, part].map(|value| super::index::term("", value).split_off(1));
    search.term_where(kind::CPE, &starts, |value| {
        wanted
            .iter()
            .zip(cpe::attributes(&["::", value].concat()))
            .all(|(pattern, value)| fits(pattern, value))
    })?;
    Ok(pattern
        .attributes()
        .iter()
        .skip(3)
        .any(|value| value != cpe::ANY))
}

/// The keys that a name may have in the index, which differ only in their separators: `nodejs` and `node_js`.
fn spellings(snapshot: &Snapshot, kind: &str, name: &str) -> Result<Vec<String>, StoreError> {
    let select = Table::Cves.sql("SELECT 1 FROM $_terms WHERE term >= ?1 AND term <= ?2 LIMIT 1");
    let key = name_key(name);
    let mut letters = squashed(&key);
    let mut starts = Vec::from_iter(letters.next().map(String::from));
    // Letter by letter, so that only the few starts that some term has are followed.
    for letter in letters {
        for start in std::mem::take(&mut starts) {
            for longer in [format!("{start}{letter}"), format!("{start}_{letter}")] {
                let first = super::index::term(kind, &longer);
                let last = format!("{first}{}", char::MAX);
                if !snapshot.column::<u8>(&select, [first, last])?.is_empty() {
                    starts.push(longer);
                }
            }
        }
    }
    // Never empty, which would be no filter.
    starts.push(key.clone());
    Ok(crate::text::words::distinct(starts))
}

fn vendor_and_product(
    search: &mut Search,
    vendor: Option<&str>,
    product: Option<&str>,
) -> Narrowed {
    let vendors = vendor
        .map(|vendor| spellings(search.snapshot, kind::VENDOR, vendor))
        .transpose()?;
    let Some(product) = product else {
        return search.term(kind::VENDOR, vendors.unwrap_or_default());
    };
    let mut starts = Vec::new();
    for product in spellings(search.snapshot, kind::PRODUCT, product)? {
        match &vendors {
            Some(vendors) => {
                starts.extend(vendors.iter().map(|vendor| format!("{product}:{vendor}:")))
            }
            None => starts.push(format!("{product}:")),
        }
    }
    search.term_where(kind::PRODUCT, &starts, |_| true)
}

fn primary_score(
    search: &mut Search,
    version: &str,
    band: &Option<String>,
    vector: &Option<CvssVector>,
) -> Narrowed {
    search.term(
        kind::SEVERITY,
        band.iter().map(|band| format!("{version}:{band}")),
    )?;
    let Some(wanted) = vector
        .as_ref()
        .map(|vector| vector.to_string().to_lowercase())
    else {
        return Ok(());
    };
    let start = format!("{version}:");
    search.term_where(kind::VECTOR, std::slice::from_ref(&start), |value| {
        wanted
            .split('/')
            .all(|metric| value[start.len()..].split('/').any(|its| its == metric))
    })
}

impl Mirrored for CvesQuery {
    const TABLE: Table = Table::Cves;

    fn filters_by_epss(&self) -> bool {
        self.min_epss.is_some()
    }

    fn narrow<'a>(&'a self, search: &mut Search<'a>) -> Narrowed {
        let Self {
            keyword_search,
            keyword_exact_match,
            cve_ids,
            cpe_name,
            virtual_match_string,
            is_vulnerable,
            cwe_id,
            cve_tag,
            source_identifier,
            vuln_statuses,
            cvss_v2_severity,
            cvss_v3_severity,
            cvss_v4_severity,
            cvss_v2_metrics,
            cvss_v3_metrics,
            cvss_v4_metrics,
            pub_window,
            last_mod_window,
            has_kev,
            kev_window,
            no_rejected,
            has_cert_alerts,
            has_cert_notes,
            has_oval,
            vendor,
            product,
            min_score,
            min_epss,
            // It comes back as the order of the slice.
            sort: _,
        } = self;
        search.keywords(keyword_search.as_deref(), *keyword_exact_match, |json| {
            Some(english(&read::<Described>(json)?.descriptions))
        })?;
        if let Some(ids) = cve_ids {
            // The tool has asked NVD about the ids that the mirror lacks, and says what it learnt.
            let select = Table::Cves.sql("SELECT n FROM $ WHERE id = ?1");
            let mut numbers = Vec::new();
            for id in ids {
                numbers.extend(search.snapshot.column::<u32>(&select, [id.as_str()])?);
            }
            search.among(numbers.into_iter().collect());
        }
        if let Some(pattern) = cpe_name.as_ref().or(virtual_match_string.as_ref())
            && products(search, pattern, cpe::meets)?
        {
            search.record(move |json| {
                let cve = read::<Configured>(json)?;
                let mut counted = matches(&cve.configurations)
                    .filter(|entry| entry.is_vulnerable() || !is_vulnerable);
                Some(counted.any(|entry| cpe::applies_to(entry, pattern.attributes())))
            });
        }
        search.term(kind::CWE, cwe_id.iter().map(CweId::as_str))?;
        search.term(kind::TAG, cve_tag)?;
        search.term(kind::SOURCE, source_identifier)?;
        search.term(kind::STATUS, vuln_statuses.iter().flatten())?;
        primary_score(search, "2", cvss_v2_severity, cvss_v2_metrics)?;
        primary_score(search, "3", cvss_v3_severity, cvss_v3_metrics)?;
        primary_score(search, "4", cvss_v4_severity, cvss_v4_metrics)?;
        for (is_set, flag) in [
            (has_cert_alerts, flag::CERT_ALERT),
            (has_cert_notes, flag::CERT_NOTE),
            (has_oval, flag::OVAL),
        ] {
            search.term(kind::IS, is_set.then_some(flag))?;
        }
        if *has_kev || kev_window.is_some() {
            search.rests_on("KEV", search.snapshot.state.kev.as_ref());
            let mut exploited = search.snapshot.exploited()?;
            exploited.retain(|(_, added)| {
                kev_window.is_none_or(|window| (window.start..=window.end).contains(added))
            });
            search.among(exploited.into_iter().map(|(n, _)| n).collect());
        }
        vendor_and_product(search, vendor.as_deref(), product.as_deref())?;
        if *no_rejected {
            search.without_term(kind::STATUS, "Rejected")?;
        }
        search.created(*pub_window);
        search.modified(*last_mod_window);
        (search.min_score, search.min_epss) = (*min_score, *min_epss);
        Ok(())
    }
}

impl Mirrored for CpesQuery {
    const TABLE: Table = Table::Cpes;

    fn also_reads(&self) -> Option<(Table, &str)> {
        self.match_criteria_id
            .as_ref()
            .map(|id| (Table::Matches, id.as_str()))
    }

    fn narrow<'a>(&'a self, search: &mut Search<'a>) -> Narrowed {
        let Self {
            keyword_search,
            keyword_exact_match,
            cpe_match_string,
            match_criteria_id,
            last_mod_window,
            cpe_name_id,
        } = self;
        search.keywords(keyword_search.as_deref(), *keyword_exact_match, |json| {
            Some(read::<CpeName>(json)?.text())
        })?;
        if let Some(pattern) = cpe_match_string
            && products(search, pattern, cpe::covers)?
        {
            search.record(|json| {
                Some(cpe::covers_name(
                    pattern.attributes(),
                    &read::<CpeName>(json)?.cpe_name,
                ))
            });
        }
        if let Some(id) = match_criteria_id {
            let json = search
                .snapshot
                .json(Table::Matches, id.as_str())?
                .unwrap_or_default();
            let criteria: MatchString = serde_json::from_str(&json).map_err(StoreError::corrupt)?;
            search.ids(criteria.matches.iter().map(|name| &*name.cpe_name_id))?;
        }
        if let Some(id) = cpe_name_id {
            search.ids([id.as_str()])?;
        }
        search.modified(*last_mod_window);
        Ok(())
    }
}

impl Mirrored for MatchesQuery {
    const TABLE: Table = Table::Matches;

    fn also_reads(&self) -> Option<(Table, &str)> {
        let criteria = self
            .match_criteria_id
            .as_ref()
            .map(|id| (Table::Matches, id.as_str()));
        self.cve_id
            .as_ref()
            .map(|id| (Table::Cves, id.as_str()))
            .or(criteria)
    }

    fn narrow<'a>(&'a self, search: &mut Search<'a>) -> Narrowed {
        let Self {
            cve_id,
            match_criteria_id,
            match_string_search,
            last_mod_window,
        } = self;
        if let Some(id) = cve_id {
            let json = search
                .snapshot
                .json(Table::Cves, id.as_str())?
                .unwrap_or_default();
            let cve: Configured = serde_json::from_str(&json).map_err(StoreError::corrupt)?;
            search.ids(matches(&cve.configurations).map(|entry| &*entry.match_criteria_id))?;
        }
        if let Some(id) = match_criteria_id {
            search.ids([Uuid::as_str(id)])?;
        }
        if let Some(pattern) = match_string_search
            && products(search, pattern, cpe::covers)?
        {
            search.record(|json| {
                Some(cpe::covers_name(
                    pattern.attributes(),
                    &read::<MatchString>(json)?.criteria,
                ))
            });
        }
        search.modified(*last_mod_window);
        Ok(())
    }
}

impl Mirrored for HistoryQuery {
    const TABLE: Table = Table::History;

    fn narrow<'a>(&'a self, search: &mut Search<'a>) -> Narrowed {
        let Self {
            cve_id,
            event_name,
            change_window,
        } = self;
        search.term(kind::CVE, cve_id.iter().map(CveId::as_str))?;
        search.term(kind::EVENT, event_name)?;
        search.created(*change_window);
        Ok(())
    }
}
