//! What the references of a record show about whose product it is.

use std::cell::OnceCell;

use super::listed::Repository;
use crate::{
    matching::name_key,
    model::nvd::lean::{CveWithRawLinks, List, Reference, read_raw},
};

/// The references of a record, which are read at most once, and only if a name is in doubt.
pub struct RecordLinks<'a> {
    cve: &'a CveWithRawLinks<'a>,
    references: OnceCell<List<Reference<'a>>>,
}

impl<'a> RecordLinks<'a> {
    pub fn of(cve: &'a CveWithRawLinks<'a>) -> Self {
        Self {
            cve,
            references: OnceCell::new(),
        }
    }

    pub(super) fn urls(&self) -> impl Iterator<Item = &str> {
        let references = self
            .references
            .get_or_init(|| read_raw(self.cve.references));
        references.iter().map(|reference| &*reference.url)
    }

    /// Returns whether a reference leads to the code or to the site of a vendor that passes `test`.
    pub fn lead_to_vendor(&self, test: impl Fn(&str) -> bool) -> bool {
        self.urls().any(|url| {
            let owner = Repository::at(url).map(|repository| repository.owner);
            let domain = || url.split('/').nth(2)?.rsplit('.').nth(1);
            owner
                .or_else(domain)
                .is_some_and(|name| test(&name_key(name)))
        })
    }

    /// Returns whether the record is about a plugin, whose vendor is just its author's account.
    pub(super) fn is_about_add_on(&self) -> bool {
        let mut descriptions = self.cve.descriptions.iter();
        descriptions.any(|text| text.value.contains("WordPress") || text.value.contains("Joomla"))
            || self
                .urls()
                .any(|url| url.contains("wordpress") || url.contains("patchstack.com"))
    }

    pub(super) fn has_one_product(&self) -> bool {
        let lists = self.cve.affected.first();
        lists.is_some_and(|list| list.affected_data.len() == 1)
    }
}
