//! How many of a query's CVEs fall into each group.

use std::{cmp::Reverse, collections::BTreeMap};

use nvd_mcp_arguments::{CweId, DAY_MS, Moment};

use super::{
    Mirrored, Snapshot, Table,
    index::{kind, origin},
    search::Search,
    terms::Set,
};
use crate::{
    host::store::StoreError,
    model::{generated::queries::CvesQuery, nvd::Record},
};

/// The key of the CVEs that have none.
const NO_KEY: &str = "(none)";

pub struct Counts {
    pub total: u64,
    pub groups: Vec<(String, u64)>,
    pub warnings: Vec<String>,
}

impl Snapshot<'_> {
    /// Times ascend; other groups come largest first. `by` is a value of the spec's `groupBy`.
    pub fn count(&self, query: &CvesQuery, by: &str) -> Result<Counts, StoreError> {
        let mut search = Search::new(self, Table::Cves);
        query.narrow(&mut search)?;
        let rows = search.matches()?;
        let groups = match by {
            "year" | "month" => {
                let (mut days, mut groups) =
                    (BTreeMap::<i64, u64>::new(), BTreeMap::<String, u64>::new());
                rows.iter().for_each(|row| {
                    *days
                        .entry(row.created.millis().div_euclid(DAY_MS))
                        .or_default() += 1
                });
                for (day, count) in days {
                    let length = if by == "year" {
                        "YYYY".len()
                    } else {
                        "YYYY-MM".len()
                    };
                    *groups
                        .entry(Moment::from(day * DAY_MS).day()[..length].to_owned())
                        .or_default() += count;
                }
                groups.into_iter().collect()
            }
            _ => self.by_term(by, &rows.iter().map(|row| row.n).collect())?,
        };
        Ok(Counts {
            total: rows.len() as u64,
            groups,
            warnings: search.warnings,
        })
    }

    fn by_term(&self, by: &str, found: &Set) -> Result<Vec<(String, u64)>, StoreError> {
        let kind = match by {
            "severity" => kind::BAND,
            "cwe" => kind::CWE,
            "source" => kind::SOURCE,
            "status" => kind::STATUS,
            _ => kind::PRODUCT,
        };
        let (mut groups, mut keyless) = (BTreeMap::<String, Set>::new(), found.clone());
        super::terms::scan(
            self.connection,
            Table::Cves,
            [kind, ""],
            found,
            |value, records| {
                let key = match (by, &value.split(':').collect::<Vec<_>>()[..]) {
                    ("vendor" | "product", [_, _, origin::SPELLING]) | ("vendor", [_, "", _]) => {
                        return;
                    }
                    ("vendor", [_, vendor, _]) => (*vendor).to_owned(),
                    ("product", [product, vendor, _]) => format!("{vendor}:{product}")
                        .trim_start_matches(':')
                        .to_owned(),
                    ("severity", _) => value.to_uppercase(),
                    ("cwe", _) => value
                        .parse::<CweId>()
                        .map_or_else(|_| value.to_owned(), |id| id.to_string()),
                    _ => value.to_owned(),
                };
                keyless -= &records;
                *groups.entry(key).or_default() |= records;
            },
        )?;
        let mut counted = Vec::new();
        for (key, records) in groups {
            // The index has them in lower case and without spaces.
            let field = [("status", "vulnStatus"), ("source", "sourceIdentifier")]
                .into_iter()
                .find(|(name, _)| *name == by);
            let sample = field
                .and(records.min())
                .map(|n| self.numbered(Table::Cves, n))
                .transpose()?;
            let spelt = field
                .zip(sample)
                .and_then(|((_, field), (_, json))| Record::new(&json).text(field));
            counted.push((spelt.unwrap_or(key), records.len()));
        }
        counted.extend((!keyless.is_empty()).then(|| (NO_KEY.to_owned(), keyless.len())));
        counted.sort_by_key(|(_, count)| Reverse(*count));
        Ok(counted)
    }
}
