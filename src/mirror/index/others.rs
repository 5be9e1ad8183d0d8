//! The search keys of CPE names, match criteria and change events.

use itertools::Itertools;
use serde::Deserialize;

use super::{Indexable, SearchKeys, TermList, flag, kind, origin};
use crate::{
    matching::{Name, cpe::name_of},
    mirror::words::push_tokens_and_terms,
    model::nvd::lean::{List, Text},
};

/// Returns an id in upper case, or `None` if it is blank.
fn normalized_id(id: &Text) -> Option<String> {
    let id = id.trim();
    (!id.is_empty()).then(|| id.to_uppercase())
}

/// An entry of the CPE dictionary, as far as the mirror reads it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct CpeName<'a> {
    pub cpe_name_id: Text<'a>,
    pub cpe_name: Text<'a>,
    created: Text<'a>,
    last_modified: Text<'a>,
    deprecated: Option<bool>,
    deprecated_by: List<CpeName<'a>>,
    deprecates: List<CpeName<'a>>,
    titles: List<TitleOrLink<'a>>,
    refs: List<TitleOrLink<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct TitleOrLink<'a> {
    #[serde(rename = "title", alias = "ref")]
    text: Text<'a>,
}

impl CpeName<'_> {
    /// Returns the first title, or an empty string if there is none.
    pub fn title(&self) -> &str {
        self.titles.first().map_or("", |title| &title.text)
    }

    /// Returns the text that keywords are looked for in: the titles and the links.
    pub fn searchable_text(&self) -> String {
        let titles_and_links = self.titles.iter().chain(self.refs.iter());
        titles_and_links
            .map(|item| &*item.text)
            .collect_vec()
            .join(" ")
    }
}

impl Indexable for CpeName<'_> {
    fn id(&self) -> Option<String> {
        normalized_id(&self.cpe_name_id)
    }

    fn created(&self) -> &str {
        &self.created
    }

    fn modified(&self) -> &str {
        &self.last_modified
    }

    fn add_keys(&self, keys: &mut SearchKeys, terms: &mut TermList) {
        push_tokens_and_terms(&mut keys.tokens, &mut keys.terms, &self.searchable_text());
        terms.add_cpe(&self.cpe_name);
        let name = name_of(&self.cpe_name);
        terms.add_product(&name, origin::NVD);
        for successor in self.deprecated_by.iter() {
            add_renaming(&name, &name_of(&successor.cpe_name), terms);
        }
        for predecessor in self.deprecates.iter() {
            add_renaming(&name_of(&predecessor.cpe_name), &name, terms);
        }
        if self.deprecated == Some(true) {
            terms.add(kind::IS, flag::DEPRECATED);
        }
    }
}

/// Adds the terms that lead from each of the two names to the other, if they differ.
fn add_renaming(old: &Name, new: &Name, terms: &mut TermList) {
    if old != new {
        terms.add_joined(
            kind::RENAMED_TO,
            &[&old.product, &old.vendor, &new.product, &new.vendor],
        );
        terms.add_joined(
            kind::RENAMED_FROM,
            &[&new.product, &new.vendor, &old.product, &old.vendor],
        );
    }
}

/// One of NVD's CPE match criteria, as far as the mirror reads it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct MatchString<'a> {
    match_criteria_id: Text<'a>,
    pub criteria: Text<'a>,
    created: Text<'a>,
    last_modified: Text<'a>,
    /// The entries of the dictionary that meet the criteria.
    pub matches: List<CpeName<'a>>,
}

impl Indexable for MatchString<'_> {
    fn id(&self) -> Option<String> {
        normalized_id(&self.match_criteria_id)
    }

    fn created(&self) -> &str {
        &self.created
    }

    fn modified(&self) -> &str {
        &self.last_modified
    }

    fn add_keys(&self, _: &mut SearchKeys, terms: &mut TermList) {
        terms.add_cpe(&self.criteria);
    }
}

/// An event in the history of a CVE, as far as the mirror reads it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ChangeEvent<'a> {
    cve_change_id: Text<'a>,
    cve_id: Text<'a>,
    event_name: Text<'a>,
    created: Text<'a>,
}

impl Indexable for ChangeEvent<'_> {
    fn id(&self) -> Option<String> {
        normalized_id(&self.cve_change_id)
    }

    fn created(&self) -> &str {
        &self.created
    }

    /// An event never changes after it is made.
    fn modified(&self) -> &str {
        &self.created
    }

    fn add_keys(&self, _: &mut SearchKeys, terms: &mut TermList) {
        terms.add(kind::CVE, &self.cve_id);
        terms.add(kind::EVENT, &self.event_name);
    }
}
