//! What a name may mean that no CVE has.

use std::cmp::Reverse;

use nvd_mcp_arguments::nearest;

use super::{Candidates, Resolver, is_same_vendor, name_in};
use crate::{
    host::store::StoreError,
    matching::{Name, cpe, name_key},
    mirror::{
        Table,
        index::{CpeName, kind, origin},
        search::Search,
    },
};

const TITLES_READ: usize = 200;

impl Resolver<'_> {
    /// For a name that nothing has: those that it can only mean, and those to suggest.
    pub(super) fn guesses(&self, typed: &Name) -> Result<(Vec<Name>, Candidates), StoreError> {
        let (mut meant, mut suggested, mut alike) =
            (Vec::new(), Candidates::new(), Candidates::new());
        let is_of_vendor =
            |name: &Name| typed.vendor.is_empty() || is_same_vendor(&name.vendor, &typed.vendor);
        self.snapshot.each_value(
            Table::Cves,
            kind::PRODUCT,
            &typed.product.chars().take(2).collect::<String>(),
            |value, records| {
                let name = name_in(&mut value.split(':'));
                if value.ends_with(origin::NVD)
                    && name.product.len().abs_diff(typed.product.len()) <= 2
                {
                    alike.push((name, records.len()));
                }
            },
        )?;
        let closest = nearest(
            &typed.product,
            alike.iter().map(|(name, _)| name.product.as_str()),
        )
        .map(str::to_owned);
        suggested.extend(
            alike
                .into_iter()
                .filter(|(name, _)| Some(&name.product) == closest.as_ref()),
        );
        suggested.extend(self.products_of(&typed.product)?);
        let mut titled = Search::new(self.snapshot, Table::Cpes);
        titled.keywords(Some(&typed.product.replace('_', " ")), true, |_| None)?;
        for n in titled.candidates()?.iter().take(TITLES_READ) {
            let (_, json) = self.snapshot.numbered(Table::Cpes, n)?;
            let Ok(entry) = serde_json::from_str::<CpeName>(&json) else {
                continue;
            };
            let (name, title) = (cpe::name_of(&entry.cpe_name), name_key(entry.title()));
            let rest = title
                .strip_prefix(&typed.product)
                .map(|rest| rest.trim_start_matches('_'));
            match rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with(|c: char| c.is_ascii_digit())
            }) && is_of_vendor(&name)
            {
                true => meant.push(name),
                false => suggested.push((name, 0)),
            }
        }
        suggested.sort_by_key(|(_, count)| Reverse(*count));
        Ok((crate::text::words::distinct(meant), suggested))
    }

    pub(super) fn products_of(&self, vendor: &str) -> Result<Candidates, StoreError> {
        let mut products = Candidates::new();
        self.snapshot.each_value(
            Table::Cves,
            kind::CPE,
            &format!("{vendor}:"),
            |value, records| {
                products.push((cpe::name_of(&format!("cpe:2.3:*:{value}")), records.len()));
            },
        )?;
        products.sort_by_key(|(_, count)| Reverse(*count));
        Ok(products)
    }
}
