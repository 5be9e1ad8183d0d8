//! CPE names, match criteria and change events.

use serde::Deserialize;

use super::{Entry, Indexed, Terms, flag, kind, origin};
use crate::{
    matching::cpe::name_of,
    mirror::words::push_tokens,
    model::nvd::lean::{List, Text},
};

fn upper(id: &Text) -> Option<String> {
    Some(id.trim().to_uppercase()).filter(|id| !id.is_empty())
}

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
    #[serde(alias = "ref")]
    title: Text<'a>,
}

impl CpeName<'_> {
    pub fn title(&self) -> &str {
        self.titles.first().map_or("", |first| &first.title)
    }

    /// What keywords are looked for in.
    pub fn text(&self) -> String {
        self.titles
            .iter()
            .chain(self.refs.iter())
            .map(|text| &*text.title)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Indexed for CpeName<'_> {
    fn id(&self) -> Option<String> {
        upper(&self.cpe_name_id)
    }

    fn dates(&self) -> [&str; 2] {
        [&self.created, &self.last_modified]
    }

    fn describe(&self, entry: &mut Entry, terms: &mut Terms) {
        push_tokens(&mut entry.words, &mut entry.terms, &self.text());
        terms.add_cpe(&self.cpe_name);
        let name = name_of(&self.cpe_name);
        terms.add_product(&name, origin::NVD);
        let newer = self
            .deprecated_by
            .iter()
            .map(|newer| (name.clone(), name_of(&newer.cpe_name)));
        let older = self
            .deprecates
            .iter()
            .map(|older| (name_of(&older.cpe_name), name.clone()));
        for (old, new) in newer.chain(older).filter(|(old, new)| old != new) {
            let [old, new] = [old, new].map(|name| format!("{}:{}", name.product, name.vendor));
            terms.add(kind::RENAMED_TO, &format!("{old}:{new}"));
            terms.add(kind::RENAMED_FROM, &format!("{new}:{old}"));
        }
        if self.deprecated == Some(true) {
            terms.add(kind::IS, flag::DEPRECATED);
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct MatchString<'a> {
    match_criteria_id: Text<'a>,
    pub criteria: Text<'a>,
    created: Text<'a>,
    last_modified: Text<'a>,
    pub matches: List<CpeName<'a>>,
}

impl Indexed for MatchString<'_> {
    fn id(&self) -> Option<String> {
        upper(&self.match_criteria_id)
    }

    fn dates(&self) -> [&str; 2] {
        [&self.created, &self.last_modified]
    }

    fn describe(&self, _: &mut Entry, terms: &mut Terms) {
        terms.add_cpe(&self.criteria);
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Change<'a> {
    cve_change_id: Text<'a>,
    cve_id: Text<'a>,
    event_name: Text<'a>,
    created: Text<'a>,
}

impl Indexed for Change<'_> {
    fn id(&self) -> Option<String> {
        upper(&self.cve_change_id)
    }

    fn dates(&self) -> [&str; 2] {
        [&self.created, &self.created]
    }

    fn describe(&self, _: &mut Entry, terms: &mut Terms) {
        terms.add(kind::CVE, &self.cve_id);
        terms.add(kind::EVENT, &self.event_name);
    }
}
